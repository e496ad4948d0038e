"""From a path or a DataFrame to a grid of cells."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .cells import as_cell, caseless, tidy
from .delimited import read_delimited
from .grid import Column, Grid, Request
from .header import distinct
from .limits import check_limit, check_size
from .workbook import read_workbook


def read_grid(source: object, request: Request) -> Grid:
    """Read a DataFrame, a workbook or a text file."""
    if not isinstance(source, str | os.PathLike):
        grid = _from_frame(source, request.names)
    elif re.match(r"\w{2,}://", str(source)):
        raise ValueError(f"{source} is a URL. Download the table and give the file's path.")
    else:
        path = Path(os.path.expanduser(source))
        try:
            if _is_workbook(path):
                return read_workbook(path, request.names, request.sheet)
            grid = read_delimited(path, request)
        except OSError as error:
            raise ValueError(f"cannot read {path}: {error.strerror or error}.") from None
    if request.sheet is not None:
        raise ValueError("`sheet` is for .xlsx workbooks only. Leave it out.")
    return grid


def _is_workbook(path: Path) -> bool:
    """Tell a workbook from text by its first bytes, and refuse what is neither."""
    size = path.stat().st_size
    if not path.is_file():
        kind = "a folder" if path.is_dir() else "not a regular file"
        raise ValueError(f"{path} is {kind}. Give the path of a CSV, TSV or .xlsx file.")
    if not size:
        raise ValueError(f"{path} is empty. It needs a header row, and data below it.")
    check_limit(size, "bytes", str(path))
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise ValueError(
            f"{path} is an old .xls workbook, or has a password. Save it as plain .xlsx or CSV."
        )
    return start == b"PK\x03\x04" or path.suffix.lower() == ".xlsx"


def _from_frame(frame: object, asked: Sequence[str]) -> Grid:
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"the table must be a path or a DataFrame, not {type(frame).__name__}.")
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
            columns[name] = Column(name, values.to_numpy())
        else:
            pairs = zip(values.tolist(), values.isna().tolist(), strict=True)
            cells = ["" if blank else as_cell(value) for value, blank in pairs]
            columns[name] = Column(name, cells, isinstance(values.dtype, pd.CategoricalDtype))
    return Grid(columns, np.arange(len(frame)))
