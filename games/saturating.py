"""Boards on which a row can pull as hard as it is able before its report reaches a bound."""

from functools import cached_property

import numpy as np

from ..support.arrays import ALL, Array, Indices, Mask, Rows, Values
from .board import Board, Moves


def spare_force(side: Values, lie: Values, bound: Values, near: Values, far: Values) -> Values:
    """Positive if a row could pull harder towards `side`, which is ±1, and negative if not.

    `lie` and `bound` are its report and its bound on that side, less its prediction. Its force
    changes only between `near` and `far`. Written so that Numba can compile it for scalars.
    """
    return np.minimum(side * (far - lie), side * (bound - near))


class SaturatingBoard(Board):
    """A row's force stops growing once its report is `below` or `above` its prediction.

    Exactly there, and wherever the subclass has its doubts, only a trial shows whether it can move.
    """

    below, above = -np.inf, np.inf
    #: A prediction is known to within this.
    margin = 0.0

    @property
    def needs_bounds(self) -> bool:
        return self.above == np.inf or self.below == -np.inf

    def answer(self, row: int) -> tuple[float, float]:
        """A best report for `row`, which may change nothing, and its prediction after that."""
        raise NotImplementedError

    def may_stick(self, predictions: Values) -> Mask | bool:
        """Where something other than a row's own limits may keep it from moving its prediction."""
        return False

    def _limits(self, rows: Rows) -> tuple[Values, Values]:
        """Which rows surely can pull no harder towards their peaks, and which perhaps cannot."""
        setting, z = self.setting, self.predictions(rows)
        spare = np.inf
        if self.above < np.inf or self.below > -np.inf:
            up = setting.peaks[rows] > z
            near, far = np.where(up, self.below, self.above), np.where(up, self.above, self.below)
            bound = np.where(up, setting.hi[rows], setting.lo[rows])
            spare = spare_force(2.0 * up - 1, self.reports[rows] - z, bound - z, near, far)
        return spare < -self.margin, (spare <= self.margin) | self.may_stick(z)

    @cached_property
    def _negligible(self) -> float:
        """A gap below every default tolerance, which is not worth a trial."""
        return min(self.margin, max(self.setting.rounding, self.noise * self.setting.scale) / 2)

    def _open_gaps(self, rows: Rows) -> tuple[Values, Values]:
        """The gaps that may be real, and which of them need a trial."""
        spent, doubtful = self._limits(rows)
        gaps = super().gaps(rows) * (1 - spent)
        return gaps, doubtful & (gaps > self._negligible)

    def gaps(self, rows: Rows = ALL) -> Values:
        gaps, unsure = self._open_gaps(rows)
        if isinstance(rows, int):
            return 0.0 if unsure and self.aim(rows) is None else gaps
        if unsure.any():
            numbers = np.arange(len(self.reports))[rows][unsure].tolist()
            gaps[unsure] *= [self.aim(row) is not None for row in numbers]
        return gaps

    def aim(self, row: int) -> float | None:
        spent, doubtful = self._limits(row)
        if spent or not self.direction[row]:  # type: ignore[index]
            return None
        report, after = self.answer(row)
        if doubtful:
            z = self.predictions(row)
            # Near an exact fit the tolerance is finer than the margin, and a tiny miss counts.
            least = min(self.margin, abs(self.setting.peaks[row] - z) / 2)
            if report == self.reports[row] or abs(after - z) <= least:
                return None
        return report

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        """Skip the content rows of this pass, on arrays, up to the first that moves."""
        rows = order[first % len(order) :][: last - first]
        for place in np.flatnonzero(self._open_gaps(rows)[0] > tol).tolist():
            row = int(rows[place])
            if (report := self.aim(row)) is not None and report != self.reports[row]:
                self.move(row, report)
                made: Array = np.array([report])
                return Moves(first + place + 1, np.array([first + place]), made)
        return Moves(first + len(rows), rows[:0], np.empty(0))
