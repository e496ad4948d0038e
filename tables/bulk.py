"""A short cut for large, regular, comma-separated files, by pandas' compiled parser.

It decides nothing. At the first irregularity it gives up, and the file is read row by row.
"""

import re
from typing import Any, TextIO

import numpy as np

from .cells import caseless, tidy
from .grid import Column, Grid, Request
from .header import distinct

#: With fewer lines, the short cut saves less than importing pandas costs.
LARGE = 50_000

_MISSING = ["", "NA", "NaN", "nan"]
_BARE = re.compile(r"-?[\d.]+([eE][-+]?\d+)?|" + "|".join(_MISSING))


def read_bulk(file: TextIO, head: list[list[str]], at: int, request: Request) -> Grid | None:
    """The grid below the header `head[at]`, or None."""
    import pandas as pd

    header, sample = head[at], head[at + 1 :]
    width, names = len(header), distinct(header)
    if width < 2 or not tidy(header[-1]) or {len(row) for row in sample} != {width}:
        return None
    file.seek(0)
    if any(file.readline().count('"') % 2 for _ in range(at + 1)):
        return None  # a cell with a line break: lines are not rows
    start, commas = file.tell(), 0
    while block := file.read(2**20):
        if '"' in block:
            return None
        commas += block.count(",")
    file.seek(start)

    text = {caseless(tidy(name)) for name in request.as_text}
    bare = [
        caseless(name) not in text and all(_BARE.fullmatch(row[j]) for row in sample)
        for j, name in enumerate(names)
    ]
    options: dict[str, Any] = {
        "dtype": {j: float if bare[j] else object for j in range(width)},
        "na_values": {j: _MISSING for j in range(width) if bare[j]},
    }
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):  # exact by default from then on
        options["float_precision"] = "round_trip"
    try:
        frame = pd.read_csv(
            file, header=None, keep_default_na=False, skip_blank_lines=False, **options
        )
    except ValueError:
        return None
    empty = frame.isna() | frame.eq("")
    if commas != len(frame) * (width - 1) or empty.all(axis=1).any():
        return None  # pandas pads short rows
    columns = {
        name: Column(name, frame[j].to_numpy() if bare[j] else "\0".join(frame[j].tolist()))
        for j, name in enumerate(names)
    }
    return Grid(columns, np.arange(len(frame)) + at + 2, comma_separated=True)
