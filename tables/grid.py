"""The cells below the header, by column, whatever kind of source they came from."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from ..games.arrays import Indices
from .cells import Cell, tidy
from .header import distinct
from .limits import check_size
from .problems import likewise

_BLOCK = 500  # rows turned into columns at a time: few enough to stay in the processor's cache


@dataclass(frozen=True)
class Column:
    """A column as written: an Arrow array of text, a NumPy array of numbers, or a list of both."""

    name: str
    store: Any
    categorical: bool = False

    def cells(self, start: int = 0, stop: int | None = None) -> list[Cell]:
        """The cells between two positions."""
        part = self.store[start:stop]
        return part if isinstance(part, list) else list(part.tolist())

    @cached_property
    def coded(self) -> tuple[list[Cell], Indices]:
        """The distinct cells in order of first appearance, and each cell's position among them."""
        if isinstance(self.store, pa.Array):
            found = self.store.dictionary_encode()
            return found.dictionary.tolist(), found.indices.to_numpy()
        position: dict[Cell, int] = {}
        codes = [position.setdefault(cell, len(position)) for cell in self.cells()]
        return list(position), np.array(codes, dtype=np.intp)


@dataclass
class Grid:
    """Columns by name, and the number by which a person knows each row."""

    columns: dict[str, Column]
    rows: Indices
    comma_separated: bool = False
    remarks: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def collect(header: Sequence[Cell], body: Iterable[Sequence[Any]], first: int, text: bool) -> Grid:
    """The `body`, whose rows are numbered from `first`, without its empty rows.

    In a `text` file a row of another length is a problem, since its cells may have shifted.
    """
    width = max((j + 1 for j, cell in enumerate(header) if tidy(cell)), default=0)
    if not width:
        raise ValueError("the table is empty. It needs a header row, and data below it.")
    check_size(0, width)
    rows: list[int] = []
    ragged: dict[int, int] = {}

    def records() -> Iterator[Sequence[Any]]:
        for at, row in enumerate(body, first):
            if not ("".join(row).strip() if text else any(map(tidy, row[:width]))):
                continue
            if len(row) != width:
                if text and any(map(tidy, row[width:] or row[1:])):
                    ragged[at] = len(row)
                    continue
                row = [*row[:width], *[""] * (width - len(row))]
            rows.append(at)
            yield row

    blocks: list[list[Any]] = [[] for _ in range(width)]
    regular = records()
    while batch := list(islice(regular, _BLOCK)):
        check_size(len(rows), width)
        for block, cells in zip(blocks, zip(*batch, strict=True), strict=True):
            block.append(pa.array(cells, pa.large_string()) if text else cells)
    grid = Grid({}, np.array(rows, dtype=np.intp))
    for name, block in zip(distinct(header[:width]), blocks, strict=True):
        store = pa.concat_arrays(block) if text and rows else list(chain(*block))
        grid.columns[name] = Column(name, store)
        block.clear()
    for at in islice(ragged, 1):
        grid.problems.append(
            f"row {at} has {ragged[at]} cells but the header names {width}. Give each column a "
            "name and each row a cell for it, put quotes round a value that holds the separator, "
            f"or delete the row.{likewise(list(ragged))}"
        )
    return grid
