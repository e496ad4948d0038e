"""CSV, TSV and other text with a separator."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from math import inf
from pathlib import Path

from .bulk import LARGE, read_bulk
from .grid import Grid, Request, collect
from .header import HEAD, find_header
from .limits import check_limit, check_size


def read_delimited(path: Path, request: Request) -> Grid:
    """Read a text file with the separator under which its header is likeliest."""
    encoding, line_count = _survey(path)
    with path.open(encoding=encoding, newline="") as file:
        lines = [line[: 10**5] for line in islice(file, HEAD)]
        separators = ",;\t|" + " " * (path.suffix.lower() == ".txt")
        heads = {separator: _head(lines, separator) for separator in separators}
        headers = {separator: find_header(head, request.names) for separator, head in heads.items()}
        separator = max(headers, key=headers.__getitem__)
        head, at = heads[separator], -headers[separator].above
        check_size(line_count - at - 1, sum(map(bool, head[at])) if head else 0)
        large = head and line_count >= LARGE and separator == "," and request.decimal != ","
        if large and (grid := read_bulk(file, head, at, request)):
            return grid
        file.seek(0)
        columns, rows = collect(_records(file, separator), at, text=True)
    return Grid(columns, rows, comma_separated=separator == ",")


def _survey(path: Path) -> tuple[str, int]:
    """The file's encoding, and how many lines it has."""
    from charset_normalizer import from_bytes

    data = path.read_bytes()
    lines = max(data.count(b"\n"), data.count(b"\r"))
    check_limit(lines - HEAD, "rows")
    encodings = ["utf_8", "utf_16", "cp1252"]
    # Tables are too unlike prose to be judged by their letters, so every valid reading is kept.
    matches = from_bytes(data, cp_isolation=encodings, threshold=inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: encodings.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise ValueError(
            f"{path} holds binary data (such as NUL bytes), or text in an unknown encoding. "
            "Save it as CSV in UTF-8, or as .xlsx."
        )
    return match.encoding.replace("utf_8", "utf_8_sig"), lines


def _head(lines: list[str], separator: str) -> list[list[str]]:
    head: list[list[str]] = []
    with suppress(csv.Error):  # reported when the file is read, if the separator is the right one
        head.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return head


def _records(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    done = 0
    try:
        for record in reader:
            done += 1
            yield record
    except csv.Error as error:
        raise ValueError(
            f"row {done + 1} cannot be read ({error}). Check that each quotation mark that opens "
            "a cell also closes it."
        ) from None
