"""CSV, TSV and other text with a separator."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa

from .cells import tidy
from .grid import Column, Grid
from .header import HEAD, column_names, find_header
from .limits import check_limit, check_size
from .problems import likewise

_BLOCK = 4096  # cells handed to Arrow at a time: few enough to stay in the processor's cache


def read_delimited(utf8: bytes, asked: Sequence[str], spaces: bool) -> Grid:
    """Read text with the separator under which its header is likeliest."""
    line_count = max(utf8.count(b"\n"), utf8.count(b"\r"))
    check_limit(line_count - HEAD, "rows")
    file = io.TextIOWrapper(io.BytesIO(utf8), "utf-8", newline="")
    lines = [line[: 10**5] for line in islice(file, HEAD)]
    heads: dict[str, list[list[str]]] = {separator: [] for separator in ",;\t|" + " " * spaces}
    for separator, head in heads.items():
        with suppress(ValueError):  # reported below, if the separator is the right one
            head.extend(_records(lines, separator, strict=False))
    headers = {separator: find_header(head, asked) for separator, head in heads.items()}
    separator = max(headers, key=headers.__getitem__)
    head, at = heads[separator], -headers[separator].above
    file.seek(0)
    records = islice(_records(file, separator, strict=True), at, None)
    header = next(records, [])
    check_size(line_count - at - 1, sum(map(bool, header)))
    row_names = _has_row_names(header, head[at + 1 :], lines[at + 1 :])
    grid = _collect(column_names(["rownames"] * row_names + header), records, first=at + 2)
    grid.comma_separated = separator == ","
    return grid


def _has_row_names(header: list[str], rows: list[list[str]], lines: list[str]) -> bool:
    """Whether each row starts with a quoted name of its own that has no header, as R writes."""
    rows, lines = [row for row in rows if row], [line for line in lines if line.strip()]
    return (
        {len(row) for row in rows} == {len(header) + 1}
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and all(line.startswith('"') for line in lines)
        and any(line.count('"') < 2 * (len(header) + 1) for line in lines)  # R quotes no number
    )


def _collect(names: list[str], records: Iterable[list[str]], first: int) -> Grid:
    """The filled rows, numbered from `first`. One of another length may have shifted."""
    width = len(names)
    rows: list[int] = []
    ragged: dict[int, int] = {}
    cells: list[str] = []
    blocks = []
    for at, row in enumerate(records, first):
        if not "".join(row).strip():
            continue
        if len(row) != width:
            if any(map(tidy, row[width:] or row[1:])):
                ragged[at] = len(row)
                continue
            row = [*row[:width], *[""] * (width - len(row))]
        rows.append(at)
        cells += row
        if len(cells) > _BLOCK:
            check_size(len(rows), width)
            blocks.append(pa.array(cells, pa.large_string()))
            cells.clear()
    check_size(len(rows), width)
    text = pa.concat_arrays([*blocks, pa.array(cells, pa.large_string())])
    blocks.clear()
    starts = np.arange(len(rows)) * width
    columns = {name: Column(name, text.take(starts + j)) for j, name in enumerate(names)}
    grid = Grid(columns, np.array(rows, dtype=np.intp))
    for at in islice(ragged, 1):
        grid.problems.append(
            f"row {at} has {ragged[at]} cells but the header names {width}. Give each column a "
            "name and each row a cell for it, put quotes round a value that holds the separator, "
            f"or delete the row.{likewise(list(ragged))}"
        )
    return grid


def _records(lines: Iterable[str], separator: str, strict: bool) -> Iterator[list[str]]:
    done = 0
    try:
        for record in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            done += 1
            yield record
    except csv.Error as error:
        raise ValueError(
            f"row {done + 1} cannot be read ({error}). Check that each quotation mark that opens "
            "a cell also closes it."
        ) from None
