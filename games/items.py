"""Panels: rows that mark shared items. The items travel as the one column of x."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..support.arrays import ALL, EPS, Array, Indices, Mask, features
from .setting import Setting


class ItemColumn(np.ndarray[Any, np.dtype[np.float64]]):
    """An x whose one column holds positions in `names`, so that a rule can tell it from a feature.

    A selection of its rows is one too. Arithmetic on it gives a plain array.
    """

    names: NDArray[Any]

    def __array_finalize__(self, source: Any) -> None:
        self.names = getattr(source, "names", np.empty(0))

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __reduce__(self) -> tuple[Any, ...]:
        return item_column, (np.asarray(self), self.names)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def item_column(x: Array, names: NDArray[Any] | None) -> Array:
    """`x`, marked as holding positions in `names` if there are any."""
    if names is None:
        return x
    column = x.view(ItemColumn)
    column.names = names
    return column


def is_panel(x: object) -> bool:
    """Whether `x` is the column of a population with items."""
    return isinstance(x, ItemColumn) and x.shape[1:] == (1,)


class Items:
    """The items of `rows` rows, numbered from 0. With no item column, all rows mark one item."""

    def __init__(self, x: ArrayLike | None, rows: int) -> None:
        self._names = x.names if isinstance(x, ItemColumn) and is_panel(x) else None
        #: Each row's item, and the number of marks on each item.
        self.codes: Indices = np.zeros(rows, dtype=np.intp)
        self.counts: Indices = np.array([rows])
        #: Each item's number in x.
        self.positions: Indices = np.zeros(1, dtype=np.intp)
        if self._names is not None:
            given = np.asarray(x)[:, 0].astype(np.intp)
            counts = np.bincount(given)
            self.positions = np.flatnonzero(counts)
            self.codes, self.counts = (np.cumsum(counts > 0) - 1)[given], counts[self.positions]

    @property
    def named(self) -> bool:
        """Whether there is an item column."""
        return self._names is not None

    @cached_property
    def starts(self) -> Indices:
        """Where each item's marks start, once rows are in order of their items."""
        return np.asarray(self.counts.cumsum() - self.counts)

    @cached_property
    def grouped(self) -> Indices:
        """The rows by item."""
        return self._by_item(self.codes)

    def order(self, marks: Array) -> Indices:
        """The rows by item, and within an item from the lowest mark to the highest."""
        by_mark = np.argsort(marks)
        return by_mark if len(self.counts) == 1 else by_mark[self._by_item(self.codes[by_mark])]

    def _by_item(self, codes: Indices) -> Indices:
        small = codes.astype(np.min_scalar_type(len(self.counts)))  # for a radix sort
        return np.argsort(small, kind="stable")

    def ranks(self, order: Indices) -> Indices:
        """Each row's place among those of its item, in an `order` that goes by item."""
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order)) - np.repeat(self.starts, self.counts)
        return ranks

    def split(self, rows: Indices) -> dict[int, list[int]]:
        """For each item that `rows` mark, which of them do, as positions in `rows`."""
        places: dict[int, list[int]] = {}
        for place, item in enumerate(self.codes[rows].tolist()):
            places.setdefault(item, []).append(place)
        return places

    def most_by_one_agent(self, owner: Indices, rows: Mask | slice = ALL) -> int:
        """The most marks that any agent gives to one item, among `rows`."""
        pairs = (owner * len(self.counts) + self.codes)[rows]
        return int(np.unique(pairs, return_counts=True)[1].max(initial=0))

    def narrowest(self, marks: Array) -> float:
        """The least range of an item's marks, among items whose marks differ beyond rounding."""
        grouped = marks[self.grouped]
        least, most = (end.reduceat(grouped, self.starts) for end in (np.minimum, np.maximum))
        differ = most - least > 16 * EPS * np.maximum(-least, most)
        return float((most - least).min(where=differ, initial=np.inf))

    def name(self, item: int) -> str:
        """An item, in words."""
        return "the population" if self._names is None else self._called(self.positions[item])

    def _called(self, position: Any) -> str:
        known = self._names is not None and position in range(len(self._names))
        return f"item {self._names.item(int(position)) if known else position!r}"  # type: ignore[union-attr]

    def find(self, x: ArrayLike | None) -> tuple[Indices, str | None]:
        """The item of each row of another `x`, and the first that is not among these."""
        design = features(x)
        if design.shape[1] != 1:
            raise ValueError("x must be one column: each row's position in the sorted items")
        found = np.searchsorted(self.positions, design[:, 0]).clip(max=len(self.positions) - 1)
        missing = design[self.positions[found] != design[:, 0], 0]
        return found, self._called(missing.item(0)) if len(missing) else None


@lru_cache(maxsize=4)  # searches and sweeps play thousands of small games of one shape
def coordinates(rows: int, dimensions: int) -> Items:
    """An item for each coordinate of points that lie end to end in `rows` rows."""
    items = Items(None, 0)
    items.positions = np.arange(dimensions)
    items.codes = np.tile(items.positions, rows // dimensions)
    items.counts = np.full(dimensions, rows // dimensions)
    return items


def items_of(setting: Setting) -> Items:
    """A setting's items, or the coordinates of its points, numbered once."""
    if setting.dimensions:
        return coordinates(len(setting.y), setting.dimensions)
    return setting.remember("items", lambda: Items(setting.x, len(setting.y)))
