"""The cells below the header, by column, whatever kind of source they came from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ..support.arrays import Indices
from .cells import Cell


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
