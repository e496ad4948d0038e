"""The mean of each item's middle marks. A trimmed mean keeps most of them, and a median one."""

from functools import cached_property

import numpy as np

from ...support.arrays import Array, Indices
from ..items import Items

#: The columns of an item's summary: the greatest mark dropped below, the least and greatest kept,
#: the least dropped above, and the sum of those kept. Where none is dropped, the limit is infinite.
BELOW, FIRST, LAST, ABOVE, TOTAL = range(5)


class Middle:
    """Adds `phantoms` to each item's marks, drops the `low` lowest, and keeps the next `kept`."""

    def __init__(self, items: Items, low: Indices, kept: Indices, phantoms: Array) -> None:
        self.items, self.low, self.kept, self._phantoms = items, low, kept, phantoms
        #: How many marks each item has, with its phantoms.
        self.counts = items.counts + len(phantoms)

    @cached_property
    def _padded(self) -> Items:
        return self.items.padded(len(self._phantoms))

    @cached_property
    def zones(self) -> Indices:
        """Items × 4: where in `ranked` its low, kept and high marks start, and where they end."""
        ends = 0 * self.low, self.low, self.low + self.kept, self.counts
        return self._padded.starts[:, None] + np.column_stack(ends)

    def ranked(self, reports: Array) -> tuple[Array, Indices]:
        """All marks, by item and then by size, and the row of each. Phantoms follow the rows."""
        marks = np.append(reports, np.tile(self._phantoms, len(self.counts)))
        order = self._padded.order(marks)
        return marks[order], order

    def summary(self, reports: Array) -> Array:
        """A row for each item, with the columns named above."""
        if len(self.counts) == 1:  # the rows of the marks are not needed, and would be slow to find
            marks = np.append(np.sort(np.append(reports, self._phantoms)), 0.0)
        else:
            marks = np.append(self.ranked(reports)[0], 0.0)
        start, first, top, end = self.zones.T
        with np.errstate(invalid="ignore"):  # the sums between the kept marks are not used
            totals = np.add.reduceat(marks, self.zones[:, 1:3].ravel())[::2]
        below = np.where(first > start, marks[first - 1], -np.inf)
        above = np.where(top < end, marks[top], np.inf)
        return np.column_stack([below, marks[first], marks[top - 1], above, totals])

    def values(self, reports: Array) -> Array:
        """Each item's value."""
        return self.summary(reports)[:, TOTAL] / self.kept
