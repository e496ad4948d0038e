"""The cells below the header, by column, whatever kind of source they came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..games.arrays import Indices
from .cells import Cell, tidy
from .header import distinct
from .limits import check_size

_BLOCK = 500  # rows turned into columns at a time: few enough to stay in the processor's cache


class Request(NamedTuple):
    """What the options say about a source, before it is read."""

    names: list[str]  # every column asked for, label first: they tell the header from a title
    as_text: list[str]  # those that hold names, even if they look like numbers
    sheet: str | None
    decimal: str | None


@dataclass(frozen=True)
class Column:
    """A column as written. A text file's is one string with NUL between cells, to save memory."""

    name: str
    store: str | list[Cell] | NDArray[Any]
    categorical: bool = False

    def cells(self) -> list[Cell]:
        """Every cell."""
        if isinstance(self.store, str):
            return [*self.store.split("\0")]
        return self.store if isinstance(self.store, list) else list(self.store.tolist())

    def tail(self, count: int) -> Sequence[Cell]:
        """The last `count` cells."""
        if isinstance(self.store, str):
            return self.store.rsplit("\0", count)[-count:]
        return list(self.store[-count:])


@dataclass(frozen=True)
class Grid:
    """Columns by name, and the number by which a person knows each row."""

    columns: dict[str, Column]
    rows: Indices
    comma_separated: bool = False
    sheet: str | None = None


def collect(
    records: Iterable[Sequence[Any]], header_at: int, text: bool
) -> tuple[dict[str, Column], Indices]:
    """The columns and row numbers below the header, without empty rows.

    In a `text` file a row of another length is refused, since its cells may have shifted.
    """
    numbered = islice(enumerate(records, 1), header_at, None)
    _, header = next(numbered, (0, []))
    width = max((j + 1 for j, cell in enumerate(header) if tidy(cell)), default=0)
    if not width:
        raise ValueError("the table is empty. It needs a header row, and data below it.")
    blocks: list[list[Any]] = [[] for _ in range(width)]
    rows: list[int] = []
    while batch := list(islice(numbered, _BLOCK)):
        check_size(batch[-1][0] - header_at - 1, width)
        kept = []
        for at, row in batch:
            if "".join(row).strip() if text else any(map(tidy, row[:width])):
                rows.append(at)
                kept.append(row if len(row) == width else _fitted(row, width, at, text))
        for block, cells in zip(blocks, zip(*kept, strict=True), strict=False):
            block.append("\0".join(cells) if text else cells)
    columns = {}
    for name, block in zip(distinct(header[:width]), blocks, strict=True):
        columns[name] = Column(name, "\0".join(block) if text else list(chain(*block)))
        block.clear()
    return columns, np.array(rows, dtype=np.intp)


def _fitted(row: Sequence[Cell], width: int, at: int, text: bool) -> list[Cell]:
    short = len(row) < width and any(map(tidy, row[1:]))
    if text and (short or any(map(tidy, row[width:]))):
        raise ValueError(
            f"row {at} has {len(row)} cells but the header names {width}. Give each row a cell for "
            "every column, put quotes round a value that holds the separator, or delete the row."
        )
    return [*row[:width], *[""] * (width - len(row))]
