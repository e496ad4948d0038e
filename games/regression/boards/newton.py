"""A smooth loss with an elastic net in play: compiled turns, and the fit's derivative."""

import numpy as np

from ....support.arrays import Array, Indices, Rows
from ...board import WORK_PER_CALL, Hint, Moves
from ...costs import CostTerms
from ..numerics import turns
from ..numerics.fitter import NewtonFitter
from .several_rows import Descent
from .smooth import SmoothBoard


class NewtonBoard(SmoothBoard):
    """Hands stretches of turns to a kernel, and takes over for a turn that needs more care."""

    _solver: NewtonFitter

    def _facts(self) -> Array:
        peaks, lo, hi = self.setting.peaks, self.setting.lo, self.setting.hi
        leverage = self._solver.basis.leverage * self.direction  # type: ignore[operator]
        narrowed = self._solver.units.shape.narrowed(peaks, lo, hi)
        return np.array([peaks, self._targets, lo, hi, *narrowed, leverage])

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        solver, units, task = self._solver, self._solver.units, self._solver.task
        if task.shape.linked and task.loss.code() is None:  # the kernel cannot know its mean
            return super().take_turns(order, first, last, tol)
        c, facts = self._fit(), self.setting.remember((solver, "facts"), self._facts)
        last = min(last, first + WORK_PER_CALL // (len(c) + 10))
        fits = 1 + 10 * WORK_PER_CALL // (len(self.reports) * (len(c) + 10) ** 2)
        fits = fits if task.loss.code() else min(fits, 200)
        room = min(last - first, 2 * len(order) + 4096)
        taken, moves = np.empty(room, dtype=np.intp), np.empty(room)
        may_stick = bool(solver.frame.l1.size and not task.intercept)
        self._tried, self._c = None, c.copy()
        stop, count, sound = turns.play(
            *solver.arrays, self._scaled, self._c, units.origin, units.unit, self.margin, may_stick,
            self.reports, facts, order, first, last, tol, fits, taken, moves,
        )  # fmt: skip
        if not sound:
            self._c, self._stale = c, count > 0
        if stop == first:
            return super().take_turns(order, first, first + 1, tol)
        return Moves(stop, taken[:count], moves[:count])

    def hint(self, rows: Rows, terms: CostTerms) -> Hint | None:
        """A cost of lying, a steep loss and a kink in the fit each make rival optima common."""
        if isinstance(rows, slice) or not len(c := self._fit()):
            return None
        setting, units, own = self.setting, self._solver.units, np.atleast_1d(rows)
        bounds = np.array([setting.lo[own], setting.hi[own]])
        if not terms.lie_cost:  # then the force is flat far out, and any report there will do
            far = setting.peaks[own] + np.array([[self.below], [self.above]])
            bounds = np.where(np.isinf(bounds), far + np.sign(bounds) * 10 * setting.scale, bounds)
        end, stuck = Descent(self._solver, own, terms, units.inward(bounds)).run(self._scaled, c)
        elsewhere = bool(stuck or terms.lie_cost or units.shape.steepness > 2)
        if end.c is c:
            return Hint(self.reports[rows], True, elsewhere)
        report = units.reports_outward(end.reports[own], *bounds)
        report = report[0] if isinstance(rows, int) else report
        self._tried = rows, report, end.c
        return Hint(report, True, elsewhere)
