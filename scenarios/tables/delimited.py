"""CSV, TSV and other text with a separator."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from math import inf
from pathlib import Path

from .grid import Grid, collect
from .header import HEAD, Header, find_header
from .limits import check_limit, check_size


def read_delimited(path: Path, asked: Sequence[str]) -> Grid:
    """Read a text file with the separator under which its header is likeliest."""
    encoding, line_count = _survey(path)
    with path.open(encoding=encoding, newline="") as file:
        lines = [line[: 10**5] for line in islice(file, HEAD)]
        separators = ",;\t|" + " " * (path.suffix.lower() == ".txt")
        headers = {separator: _header(lines, separator, asked) for separator in separators}
        separator = max(headers, key=lambda separator: headers[separator][0])
        header, width = headers[separator]
        check_size(line_count + header.above - 1, width)
        file.seek(0)
        columns, rows = collect(_records(file, separator), -header.above, text=True)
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


def _header(lines: list[str], separator: str, asked: Sequence[str]) -> tuple[Header, int]:
    """The likeliest header under `separator`, and how many names it has."""
    head: list[list[str]] = []
    with suppress(csv.Error):  # reported when the file is read, if the separator is the right one
        head.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    header = find_header(head, asked)
    return header, sum(map(bool, head[-header.above])) if head else 0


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
