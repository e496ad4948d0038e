"""From a path or a frame to a grid of cells. A file's suffix says what it holds."""

import bz2
import csv
import gzip
import io
import json
import lzma
import math
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .cells import Cell, as_cell, caseless, quoted_list, tidy
from .columns import Column, Grid, column_names, distinct
from .problems import LIMITS, check_limit, check_size, likewise, readable
from .rows import HEAD, find_header
from .workbooks import read_workbook

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET, _STATA = (".parquet", ".pq"), ".dta"
_JSON = (".json", ".jsonl", ".ndjson")
_HIDDEN = re.compile(r"/$|(^|/)\.[^./]")  # a folder in an archive, or a file that macOS adds
_BLOCK = 4096  # cells handed to Arrow at a time: few enough to stay in the processor's cache


def read_grid(
    source: object, asked: Sequence[str], sheet: str | None, encoding: str | None
) -> Grid:
    """Read a frame or a file. The columns `asked` for, label first, tell a header from a title."""
    suffix, data = _load(source) if isinstance(source, str | os.PathLike) else (None, b"")
    if sheet is not None and suffix not in _WORKBOOKS:
        raise ValueError("`sheet` is for workbooks only. Leave it out.")
    if encoding is not None and suffix in (None, *_WORKBOOKS, *_PARQUET, _STATA):
        raise ValueError("`encoding` is for text files only. Leave it out.")
    if suffix is None:
        return _read_frame(source, asked)
    if suffix in _WORKBOOKS:
        return read_workbook(data, str(source), asked, sheet)
    if suffix in _PARQUET:
        return _read_frame(_read_parquet(data, str(source)), asked, first=1)
    if suffix == _STATA:
        return _read_stata(data, str(source), asked)
    data = _as_utf8(data, str(source), encoding)
    if suffix in _JSON:
        return _read_frame(_read_json(data, str(source), lines=suffix != ".json"), asked, first=1)
    return _read_delimited(data, asked, spaces=suffix == ".txt")


def _load(source: "str | os.PathLike[str]") -> tuple[str, bytes]:
    """The file's suffix and content: those of the file inside, if it is compressed."""
    if re.match(r"\w{2,}://", str(source)):
        raise ValueError(f"{source} is a URL. Download the table and give the file's path.")
    path = Path(os.path.expanduser(source))
    name = path.name
    try:
        check_limit(path.stat().st_size, "bytes", str(path))
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "not a regular file"
            raise ValueError(f"{path} is {kind}. Give the path of a table, such as a CSV file.")
        data = path.read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror or error}.") from None
    if path.suffix.lower() in (*_OPENERS, ".zip"):
        name, data = _unpack(path, data)
    if not data:
        raise ValueError(f"{path} is empty. It needs a header row, and data below it.")
    return Path(name).suffix.lower(), data


def _unpack(path: Path, packed: bytes) -> tuple[str, bytes]:
    """The name and content of the one file inside."""
    suffix, file = path.suffix.lower(), io.BytesIO(packed)
    with readable(str(path), f"a {suffix} file"):
        archive = zipfile.ZipFile(file) if suffix == ".zip" else None
        names = [n for n in archive.namelist() if not _HIDDEN.search(n)] if archive else [path.stem]
        if len(names) == 1:
            inside = archive.open(names[0]) if archive else _OPENERS[suffix](file)
            data = inside.read(LIMITS["bytes"] + 1)
            check_limit(len(data), "bytes", f"{path}, unpacked,")
            return names[0], data
    held = quoted_list(names) or "no file"
    raise ValueError(f"{path} holds {held}. Unpack it, and give the path of one table.")


def _as_utf8(data: bytes, path: str, encoding: str | None) -> bytes:
    """The text in UTF-8. Without an `encoding` it must be Unicode: a guess can merge names."""
    or_binary = (
        "If it holds binary data, give it the suffix of its kind: "
        f"{', '.join([*_WORKBOOKS, *_PARQUET, _STATA, *_OPENERS])} or .zip."
    )
    try:
        text = data.decode(encoding or json.detect_encoding(data))
    except (LookupError, UnicodeError) as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        fault = f"cannot be read as {encoding!r} ({error})" if encoding else "is not in UTF-8"
        raise ValueError(
            f"{path} {fault}: see line {line:,}. Give its encoding in the option `encoding`. Excel "
            "on Windows saves 'cp1252' for Western European languages, 'cp1250' for Central "
            f"European ones and 'cp1251' for Cyrillic. {or_binary}"
        ) from None
    if "\0" in text:
        raise ValueError(f"{path} holds NUL bytes. If it is text, give its `encoding`. {or_binary}")
    return text.lstrip("\ufeff").encode()


def _read_delimited(utf8: bytes, asked: Sequence[str], spaces: bool) -> Grid:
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


def _read_frame(frame: Any, asked: Sequence[str], first: int = 0) -> Grid:
    """The frame's columns, and the levels of its index that are `asked` for."""
    import narwhals
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        other = narwhals.from_native(frame, pass_through=True)
        if not isinstance(other, narwhals.DataFrame):
            hint = " Collect it first." * isinstance(other, narwhals.LazyFrame)
            kind = type(frame).__name__
            raise ValueError(f"the table must be a path or a DataFrame, not {kind}.{hint}")
        check_size(*other.shape)
        frame = _to_pandas(other.to_arrow())
    check_size(*frame.shape)
    parts = [
        (" ".join(map(str, n)) if isinstance(n, tuple) else str(n), v) for n, v in frame.items()
    ]
    absent = {caseless(name) for name in asked} - {caseless(name) for name, _ in parts}
    for level, title in enumerate(frame.index.names):
        if title is not None and caseless(str(title)) in absent:
            parts.append((str(title), pd.Series(frame.index.get_level_values(level))))
    columns = {}
    for name, (_, values) in zip(distinct([name for name, _ in parts]), parts, strict=True):
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf":
            store = values.to_numpy()
        else:
            pairs = zip(values.tolist(), values.isna().tolist(), strict=True)
            store = ["" if blank else as_cell(value) for value, blank in pairs]
        columns[name] = Column(name, store, isinstance(values.dtype, pd.CategoricalDtype))
    return Grid(columns, np.arange(len(frame)) + first)


def _to_pandas(table: pa.Table) -> Any:
    """Polars numbers its categories without a sign, which older Arrow cannot give to pandas."""
    for k, field in enumerate(table.schema):
        if pa.types.is_dictionary(field.type):
            signed = pa.dictionary(pa.int32(), field.type.value_type)
            table = table.set_column(k, field.name, table[k].cast(signed))
    return table.to_pandas(integer_object_nulls=True)  # floats would round an id


def _read_parquet(data: bytes, path: str) -> Any:
    """A Parquet file as a frame. It is unpacked only as far as the limits."""
    from pyarrow.parquet import ParquetFile

    batches, size = [], 0
    with readable(path, "Parquet"):
        file = ParquetFile(pa.BufferReader(data))
        check_size(file.metadata.num_rows, file.metadata.num_columns)
        for batch in file.iter_batches(2048):  # a repeated text is stored once, whatever its length
            batches.append(batch)
            size += batch.nbytes
            check_limit(size, "bytes", f"{path}, unpacked,")
        table = pa.Table.from_batches(batches, file.schema_arrow)
        # Arrow restores categories of text, but leaves those of numbers as plain numbers.
        for saved in (table.schema.pandas_metadata or {}).get("columns", ()):
            k = table.schema.get_field_index(saved.get("field_name") or "")
            if saved["pandas_type"] == "categorical" and k >= 0:
                table = table.set_column(k, table.field(k).name, table[k].dictionary_encode())
    return table


def _read_stata(data: bytes, path: str, asked: Sequence[str]) -> Grid:
    """A Stata file, with each value's label in its place."""
    from pandas.io.stata import StataReader

    file: Any  # pandas' stubs lack most of its members
    with readable(path, "a Stata file"), StataReader(io.BytesIO(data)) as file:
        frame, labels = file.read(convert_categoricals=False), file.value_labels()
        sets = file._lbllist  # nothing public says which set of labels a column has
    grid = _read_frame(frame, asked, first=1)
    for (name, column), key in zip(grid.columns.items(), sets, strict=True):
        if key in labels:
            grid.columns[name] = _labelled(column, {int(k): v for k, v in labels[key].items()})
    return grid


def _labelled(column: Column, labels: dict[int, str]) -> Column:
    """The column in its labels. It holds categories if all its values have one.

    Otherwise a label may mark a point of a scale, as "Poor" does, or no value, as "Refused" does.
    Only those of a scale stand for their numbers.
    """
    values = {cell for cell in column.coded[0] if not isinstance(cell, str) and cell == cell}
    used = {value: labels[value] for value in labels if value in values}
    times = Counter(map(caseless, used.values()))
    words: dict[Cell, str] = {
        value: label if times[caseless(label)] == 1 else f"{label} ({value})"
        for value, label in used.items()
    }
    cells = [words.get(cell, cell) for cell in column.cells()]
    if not (plain := values - used.keys()):
        return Column(column.name, cells, categorical=True)
    low = max((value for value in labels if value < min(plain)), default=math.nan)
    high = min((value for value in labels if value > max(plain)), default=math.nan)
    is_scale = low in (0, 1, -high) and (high <= 10 or high == 100)
    scale = {words[value]: value for value in used if is_scale and low <= value <= high}
    return Column(column.name, cells, scale=scale)


def _read_json(utf8: bytes, path: str, lines: bool) -> Any:
    """JSON as a frame: an object of columns, or a list of records, bare or under one key."""
    import pandas as pd

    if lines:
        utf8 = b"[" + re.sub(rb"}(?=[ \t\r]*\n\s*\S)", b"},", utf8) + b"]"
    between_records = islice(re.finditer(rb"}\s*,\s*{", utf8), LIMITS["rows"] + 1)
    check_limit(sum(1 for _ in between_records), "rows")
    with readable(path, "JSON"):
        body, names = json.loads(utf8, object_pairs_hook=_record), None
    if isinstance(body, dict):
        lists = [key for key, value in body.items() if isinstance(value, list)]
        rows = body.get(lists[0] if len(lists) == 1 else "data")
        if isinstance(rows, list) and any(isinstance(row, dict | list) for row in rows):
            names, body = body.get("columns"), rows
    parts = list(body.values()) if isinstance(body, dict) else body
    kinds = set(map(type, parts)) if isinstance(parts, list) else set()
    if kinds != {dict} and (kinds != {list} or (parts is body and names is None)):
        raise ValueError(
            f'{path} is not a table. It needs a list of records, as in [{{"x": 1, "y": 2}}], or an '
            'object of columns, as in {"x": [1], "y": [2]}.'
        )
    across = len(set().union(*parts)) if kinds == {dict} else max(map(len, parts))
    check_size(*((len(parts), across) if parts is body else (across, len(parts))))
    with readable(path, "a table"):
        return pd.DataFrame(body, columns=names, dtype=object)


def _record(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise ValueError(f"an object repeats one of its keys {quoted_list(record)}")
    return record
