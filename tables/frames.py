"""Sources with named, typed columns: pandas, Polars and Arrow frames, Parquet, Stata and JSON."""

import io
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from .cells import as_cell, caseless, quoted_list, tidy
from .grid import Column, Grid
from .header import distinct
from .limits import check_limit, check_size
from .problems import readable


def read_frame(frame: Any, asked: Sequence[str], first: int = 0) -> Grid:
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
        frame = other.to_arrow().to_pandas(integer_object_nulls=True)  # floats would round an id
    check_size(*frame.shape)
    parts = [
        (" ".join(map(str, n)) if isinstance(n, tuple) else str(n), v) for n, v in frame.items()
    ]
    absent = {caseless(tidy(name)) for name in asked} - {caseless(tidy(name)) for name, _ in parts}
    for level, title in enumerate(frame.index.names):
        if title is not None and caseless(tidy(str(title))) in absent:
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


def read_parquet(data: bytes, path: str) -> Any:
    """A Parquet file as a frame. Its size is checked before it is unpacked."""
    from pyarrow.parquet import ParquetFile

    with readable(path, "Parquet"):
        file = ParquetFile(pa.BufferReader(data))
    check_size(file.metadata.num_rows, file.metadata.num_columns)
    sizes = (file.metadata.row_group(i).total_byte_size for i in range(file.num_row_groups))
    check_limit(sum(sizes), "bytes", f"{path}, unpacked,")
    with readable(path, "Parquet"):
        return file.read()


def read_stata(data: bytes, path: str) -> Any:
    """A Stata file as a frame. Values that have labels become categories."""
    import pandas as pd

    with readable(path, "a Stata file"):
        return pd.read_stata(io.BytesIO(data))


def read_json(utf8: bytes, path: str, lines: bool) -> Any:
    """JSON as a frame: a list of records or an object of columns, bare or under "data"."""
    import pandas as pd

    if lines:
        check_limit(utf8.count(b"\n"), "rows")
        utf8 = b"[" + b",\n".join(line for line in utf8.splitlines() if line.strip()) + b"]"
    with readable(path, "JSON"):
        body, names = json.loads(utf8, object_pairs_hook=_record), None
    rows = body.get("data") if isinstance(body, dict) else None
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
