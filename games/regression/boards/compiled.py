"""A smooth loss with an elastic net in play: compiled turns, and the fit's derivative."""

import numpy as np

from ...arrays import Array, Indices, Rows
from ...board import WORK_PER_CALL, Hint, Moves
from ...costs import CostTerms
from ..solvers import turns
from ..solvers.fitter import NewtonFitter
from .smooth import SmoothBoard


class CompiledBoard(SmoothBoard):
    """Hands stretches of turns to a kernel, and takes over for a turn that needs more care."""

    _solver: NewtonFitter

    def _facts(self) -> Array:
        peaks, lo, hi = self.setting.peaks, self.setting.lo, self.setting.hi
        leverage = self._solver.frame.leverage * self.direction  # type: ignore[operator]
        narrowed = self._solver.loss.shape.narrowed(peaks, lo, hi)
        return np.array([peaks, self._targets, lo, hi, *narrowed, leverage])

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        solver, loss, task = self._solver, self._solver.loss, self._solver.task
        if task.shape.linked and task.loss.code() is None:  # the kernel cannot know its mean
            return super().take_turns(order, first, last, tol)
        c, facts = self._fit(), self.setting.remember((solver, "facts"), self._facts)
        last = min(last, first + WORK_PER_CALL // (len(c) + 10))
        fits = 1 + 10 * WORK_PER_CALL // (len(self.reports) * (len(c) + 10) ** 2)
        fits = fits if task.loss.code() else min(fits, 200)
        room = min(last - first, 2 * len(order) + 4096)
        taken, moves = np.empty(room, dtype=np.intp), np.empty(room)
        sticks = bool(solver.frame.l1.size and not task.intercept)
        self._tried, self._c = None, c.copy()
        stop, count, sound = turns.play(
            *solver.arrays, self._scaled, self._c, loss.origin, loss.unit, self.margin, sticks,
            self.reports, facts, order, first, last, tol, fits, taken, moves,
        )  # fmt: skip
        if not sound:
            self._c, self._stale = c, count > 0
        if stop == first:
            return super().take_turns(order, first, first + 1, tol)
        return Moves(stop, taken[:count], moves[:count])

    def hint(self, rows: Rows, terms: CostTerms) -> Hint | None:
        return None
