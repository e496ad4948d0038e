"""Sources with named, typed columns: pandas, Polars and Arrow frames, Parquet, Stata and JSON."""

import io
import json
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from .cells import as_cell, caseless, quoted_list
from .grid import Column, Grid
from .header import distinct
from .limits import LIMITS, check_limit, check_size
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


def read_parquet(data: bytes, path: str) -> Any:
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
    return pa.Table.from_batches(batches, file.schema_arrow)


def read_stata(data: bytes, path: str) -> Any:
    """A Stata file as a frame. A column holds categories if all its values have labels."""
    import pandas as pd

    with readable(path, "a Stata file"):
        frame = pd.read_stata(io.BytesIO(data))
    categorical = frame.select_dtypes("category").items()
    mixed = [
        name for name, column in categorical if column.cat.categories.inferred_type != "string"
    ]
    return frame.astype(dict.fromkeys(mixed, object))  # such as ages, with "Refused" for −9


def read_json(utf8: bytes, path: str, lines: bool) -> Any:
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
