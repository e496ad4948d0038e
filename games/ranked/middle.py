"""The mean of each item's middle marks. A trimmed mean keeps most of them, and a median one."""

import numpy as np

from ...support.arrays import Array, Indices
from ..items import Items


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
