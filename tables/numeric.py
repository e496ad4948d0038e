"""Columns as numbers: which decimal mark they use, and which cells are not numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..games.arrays import Array, Indices
from .cells import MISSING, UNCALCULATED, Cell, number, quoted_list, tidy
from .grid import Column, Grid

_SAMPLE = 2000  # cells of each column, with a point or comma in them, that may show the mark
_NAN = dict.fromkeys([*MISSING, *map(str.upper, MISSING)], "nan")
_FAILED = re.compile(r"[-+−]?(inf(inity)?|∞)|#[a-z/0]+[!?]|#{3,}", re.IGNORECASE)


class Fault(IntEnum):
    """Why a cell gave no number. Only a WORD suggests that its column is text."""

    NONE = 0
    WORD = 1
    FAILED = 2
    AMBIGUOUS = 3
    MARK = 4
    UNIT = 5


_WHY = {
    Fault.WORD: "is not a number. Correct or empty the cell, or delete the row if it is not data",
    Fault.FAILED: "is not a finite number. Correct or empty the cell",
    Fault.AMBIGUOUS: "could have decimals or thousands, and nothing in the table tells which. "
    "Set the option `decimal` to '.' or ',', whichever comes before decimals",
    Fault.MARK: "does not fit the decimal mark {mark!r}. Correct the cell, or set the option "
    "`decimal` to the other mark",
    Fault.UNIT: "differs from the rest of the column in its currency or percent sign. "
    "Write the whole column in one unit",
}


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers. A value is NaN where the cell is missing or has a fault."""

    column: Column
    values: Array
    faults: NDArray[np.int8]
    mark: str | None = None

    def first(self, count: int) -> "Numbers":
        """The first `count` rows."""
        return Numbers(self.column, self.values[:count], self.faults[:count], self.mark)

    @property
    def empty(self) -> bool:
        """Whether every cell is missing."""
        return not self.faults.any() and bool(np.isnan(self.values).all())

    @property
    def text(self) -> bool:
        """Whether words outnumber numbers."""
        words = self.faults == Fault.WORD
        filled = ~np.isnan(self.values) | (self.faults != Fault.NONE)
        return bool(2 * words.sum() > filled.sum())

    def checked(self, rows: Indices, or_else: str = "") -> Array:
        """The values, or an error that names the first cell with a fault."""
        if not self.faults.any():
            return self.values
        i = int(np.flatnonzero(self.faults)[0])
        cell = tidy(self.column.cells()[i])
        what = f"{quoted_list([cell])} {_WHY[Fault(self.faults[i])].format(mark=self.mark)}"
        if cell == UNCALCULATED:
            what = "the formula has no saved result. Open the workbook in a spreadsheet and save it"
        raise ValueError(f"row {rows[i]}, column {self.column.name!r}: {what}.{or_else}")


def read_numbers(grid: Grid, decimal: str | None) -> dict[str, Numbers]:
    """Read every column, by `decimal`, or else by the mark that it or the whole table shows."""
    votes = {name: _votes(column) for name, column in grid.columns.items() if not decimal}
    shown = {mark for vote in votes.values() for mark in ".," if vote[mark]}
    if not shown and grid.comma_separated and any(vote["?."] for vote in votes.values()):
        shown = {"."}

    def mark_of(vote: Counter[str]) -> str | None:
        marks = [mark for mark in ".," if vote[mark]] or shown
        mark = max(marks, key=vote.__getitem__) if len(marks) == 1 or vote["."] else None
        # Between commas a bare 1.234 is nearly always a decimal: it is never taken for 1234.
        return None if mark == "," and grid.comma_separated and vote["?."] else mark

    return {n: _read(c, decimal or mark_of(votes[n])) for n, c in grid.columns.items()}


def _votes(column: Column) -> Counter[str]:
    """Count cells by the decimal mark they show. 1.234 counts as "?." and 1,234 as "?,"."""
    votes: Counter[str] = Counter()
    if isinstance(column.store, np.ndarray):
        return votes
    cells = column.cells()
    marked = (cell for cell in cells if isinstance(cell, str) and ("." in cell or "," in cell))
    for cell in islice(marked, _SAMPLE):
        point, comma = number(cell, "."), number(cell, ",")
        if point is None or comma is None:
            votes["." if point else "," if comma else "word"] += 1
        elif point != comma:
            votes["?." if "." in cell else "?,"] += 1
    return Counter() if 2 * votes["word"] > votes.total() else votes


def _read(column: Column, mark: str | None) -> Numbers:
    values = _plain(column.store, mark)
    if values is None:
        values, faults = _cell_by_cell(column.cells(), mark)
    else:
        faults = np.zeros(len(values), dtype=np.int8)
    faults[np.isinf(values)] = Fault.FAILED
    values[faults != Fault.NONE] = np.nan
    return Numbers(column, values, faults, mark)


def _plain(store: str | list[Cell] | NDArray[Any], mark: str | None) -> Array | None:
    """The values of a column of bare numbers, at the speed of `float`. None for any other."""
    if isinstance(store, np.ndarray):
        return store.astype(float)
    if isinstance(store, str) and not any(sign in store for sign in "_.," if sign != mark):
        cells = store.replace(",", ".").split("\0")
        for attempt in (cells, map(_NAN.get, cells, cells)):
            with suppress(ValueError):
                return np.fromiter(map(float, attempt), float, len(cells))
    return None


def _cell_by_cell(cells: Sequence[Cell], mark: str | None) -> tuple[Array, NDArray[np.int8]]:
    distinct, codes = factorize(cells)
    found, kinds, units = zip(*(_cell(cell, mark) for cell in distinct), strict=True)
    values, faults = np.array(found, float)[codes], np.array(kinds, np.int8)[codes]
    # A currency sign on some rows only is common in accounts. 5% beside 7 has two readings.
    unit, counted = np.array(units)[codes], np.abs(values) > 0
    if "%" not in units:
        counted &= unit != ""
    if counted.any():
        usual = Counter(unit[counted].tolist()).most_common(1)[0][0]
        faults[counted & (unit != usual)] = Fault.UNIT
    return values, faults


def _cell(cell: Cell, mark: str | None) -> tuple[float, int, str]:
    found = number(cell, mark or ".")
    if found is None or mark is None:
        other = number(cell, "." if mark == "," else ",")
        if found is None and other is None:
            return np.nan, Fault.FAILED if _FAILED.fullmatch(tidy(cell)) else Fault.WORD, ""
        if mark:
            return np.nan, Fault.MARK, ""
        if found and other and abs(found[0] - other[0]) > 0:
            return np.nan, Fault.AMBIGUOUS, ""
        found = found or other
    assert found is not None
    return found[0], Fault.NONE, found[1]


def factorize(cells: Sequence[Cell]) -> tuple[list[Cell], Indices]:
    """The distinct cells in order of first appearance, and each cell's position among them."""
    position = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
    return list(position), np.fromiter(map(position.__getitem__, cells), np.intp, len(cells))
