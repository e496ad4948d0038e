"""The mean of each item's middle marks. A trimmed mean keeps most of them, and a median one."""

from typing import NamedTuple, TypeAlias

import numpy as np

from ...support.arrays import Array, Indices, Rows, Values, clip
from ..items import Items, item_column


class Middle:
    """Adds `phantoms` to each item's marks, drops the `low` lowest, and averages the next `kept`.

    `phantoms` is one list for all items, or a row for each.

    All the marks lie in one array. Each item has a stretch of it, which rises from −∞ to ∞, so
    that every mark has two neighbours. Stretches of one length lie together, and sort as a table.
    """

    def __init__(
        self, items: Items, low: Indices, kept: Indices, phantoms: Array | None = None
    ) -> None:
        self.items, self.low, self.kept = items, low, kept
        extra = 0 if phantoms is None else phantoms.shape[-1]
        lengths = items.counts + extra + 2
        self._by_length = by_length = np.argsort(lengths, kind="stable")
        #: For each item, where its stretch starts and ends, and where its kept marks do.
        self.end = np.empty_like(lengths)
        self.end[by_length] = lengths[by_length].cumsum()
        self.start = self.end - lengths
        self.first = self.start + 1 + low
        self.top = self.first + kept
        self._edges = np.array([self.first, self.top]).T[by_length].ravel()
        widths, heights = np.unique(lengths, return_counts=True)
        self._tables = list(zip(heights.tolist(), widths.tolist(), strict=True))

        #: The array without the rows' marks, and the place of each row's mark in it.
        self._blank = np.full(lengths.sum(), np.inf)
        self._blank[self.start] = -np.inf
        if extra:
            self._blank[self.end[:, None] - 2 - np.arange(extra)] = phantoms
        self._places: Indices | slice = slice(1, 1 + len(items.codes))
        if len(lengths) > 1:
            self._places = (self.start + 1)[items.codes] + items.ranks(items.grouped)

    def _placed(self, reports: Array) -> Array:
        marks = self._blank.copy()
        marks[self._places] = reports
        return marks

    def ranked(self, reports: Array) -> Array:
        """The array of all marks."""
        marks, done = self._placed(reports), 0
        for height, width in self._tables:
            marks[done : done + height * width].reshape(height, width).sort()
            done += height * width
        return marks

    def means(self, marks: Array) -> Array:
        """Each item's value, from the array of all marks."""
        sums = np.empty(len(self.kept))
        with np.errstate(invalid="ignore"):  # the sums between the kept marks are not used
            sums[self._by_length] = np.add.reduceat(marks, self._edges)[::2]
        return sums / self.kept

    def values(self, reports: Array) -> Array:
        """Each item's value."""
        keeps_all = (self.kept == self.end - self.start - 2).all()
        return self.means(self._placed(reports) if keeps_all else self.ranked(reports))

    def window(self, marks: Array, rows: Rows, mark: Values) -> tuple[Values, Values]:
        """The least and the most that each row's `mark` could count as, among all `marks`."""
        item = self.items.codes[rows]
        below, above = self.first[item] - 1, self.top[item]
        return marks[below + (mark <= marks[below])], marks[above - (mark >= marks[above])]

    def kept_beside(self, rows: Rows) -> Values:
        """How many times each row's weight is kept on its item. Under a median it is 1."""
        return self.kept[self.items.codes[rows]]


class Piled(NamedTuple):
    """The marks by item and size, with the units of weight up to and including each."""

    marks: Array
    through: Indices


class WeighedMiddle:
    """A `Middle` that drops a `share` of each item's weight from each end. Half leaves the median.

    Weights are whole units, so that no sum depends on its order. Each item has a stretch of units
    from `start` to `end`, of which those from `first` to `top` are kept. A median keeps one.
    """

    def __init__(
        self,
        items: Items,
        weight: Array | None,
        share: float,
        phantoms: Array | None = None,
        phantom_weight: float = 1.0,
    ) -> None:
        self.items, self.share, count = items, share, len(items.counts)
        weight = np.ones(len(items.codes)) if weight is None else weight
        extra = np.empty(0) if phantoms is None else phantoms
        self._phantoms = np.broadcast_to(extra, (count, extra.shape[-1])).ravel()
        codes = np.append(items.codes, np.arange(count).repeat(extra.shape[-1]))
        weight = np.append(weight, np.full(len(self._phantoms), phantom_weight))
        column = item_column(codes[:, None].astype(float), np.empty(0))
        #: The items of the rows and then of the phantoms.
        self._all = every = Items(column, len(codes))
        self._shares = weight / np.add.reduceat(weight[every.grouped], every.starts)[codes]
        whole = 1 << 61 - count.bit_length()
        self._units = np.rint(self._shares * whole).astype(np.intp).clip(min=1)
        self._own = self._units[: len(items.codes)]
        totals = np.add.reduceat(self._units[every.grouped], every.starts)
        self.end = totals.cumsum()
        self.start = self.end - totals
        # A little more is dropped than rounding could explain, so that a tie stays one.
        dropped = (share * totals).astype(np.intp) + (every.counts + (whole >> 49)) * (share > 0)
        self.first = self.start + dropped
        self.top = np.maximum(self.end - dropped, self.first + 1)

    def ranked(self, reports: Array) -> Piled:
        """All the marks. The plain mean leaves them as they are."""
        if not self.share:
            return Piled(reports, self._units)
        order = self._all.order(marks := np.append(reports, self._phantoms))
        return Piled(marks[order], self._units[order].cumsum())

    def means(self, piled: Piled) -> Array:
        """Each item's value, from all the marks."""
        starts, counts = self._all.starts, self._all.counts
        if not self.share:
            return np.add.reduceat((piled.marks * self._shares)[self._all.grouped], starts)
        least, most = _mark_at(piled, self.first), _mark_at(piled, self.top - 1)
        if self.share == 0.5:
            return np.asarray(least)
        edges = np.append(0, piled.through)
        first, top = self.first.repeat(counts), self.top.repeat(counts)
        kept = (clip(edges[1:], first, top) - clip(edges[:-1], first, top)) / (top - first)
        return np.asarray(clip(np.add.reduceat(kept * piled.marks, starts), least, most))

    def values(self, reports: Array) -> Array:
        """Each item's value."""
        return self.means(self.ranked(reports))

    def window(self, piled: Piled, rows: Rows, mark: Values) -> tuple[Values, Values]:
        """The marks below and above which all of each row's weight is dropped."""
        if not self.share:
            return -np.inf, np.inf
        item, own = self.items.codes[rows], self._own[rows]

        def among_others(unit: Values) -> Values:
            below = np.where(unit < self.start[item], -np.inf, _mark_at(piled, unit))
            above = np.where(unit + own < self.end[item], _mark_at(piled, unit + own), np.inf)
            return np.where(below < mark, below, above)

        return among_others(self.first[item] - own), among_others(self.top[item] - 1)

    def kept_beside(self, rows: Rows) -> Values:
        """As in `Middle`. Only a median has 1, however much a row weighs."""
        kept = (self.top - self.first)[self.items.codes[rows]] / self._own[rows]
        return np.maximum(kept, 2.0 if 0 < self.share < 0.5 else 1.0)


AnyMiddle: TypeAlias = Middle | WeighedMiddle


def _mark_at(piled: Piled, unit: Values) -> Values:
    return piled.marks.take(piled.through.searchsorted(unit, "right"), mode="clip")
