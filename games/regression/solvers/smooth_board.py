"""A regression under a smooth loss in play, whichever solver fits it."""

from functools import cached_property

import numpy as np

from ....support.arrays import ALL, Array, Indices, Mask, Rows, Values
from ...board import WORK_PER_CALL, Derivative, Hint, Moves, Prospect
from ...costs import CostTerms
from ...mechanism import Mechanism
from ...saturating import SaturatingBoard
from ..numerics import enclosure, turns
from ..numerics.derivative import Descent
from ..penalties import GroupLasso, elastic_weights
from ..solver import NativeSolver, Solver


class SmoothBoard(SaturatingBoard):
    """Keeps the last fit's coordinates, and refits from them when predictions are asked for.

    Under a native solver it hands stretches of turns to a kernel, and takes over for a turn that
    needs more care.
    """

    def __init__(self, mechanism: Mechanism, solver: Solver, reports: Array) -> None:
        self._solver, self.tol = solver, solver.tol
        self.below, self.above = solver.shape.below, solver.shape.above
        self.margin, self.noise = solver.margin, solver.noise
        self.move_work = solver.fit_work
        self.direction = solver.influential.astype(float)
        super().__init__(mechanism, solver.setting, reports)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._scaled: Array = self._solver.units.inward(self.reports)
        self._c: Array | None = None
        self._stale = True
        self._tried: tuple[Rows, Values, Array] | None = None  # rows, a report, the fit after it

    def move(self, rows: Rows, report: Values) -> None:
        self.reports[rows] = report
        self._scaled[rows] = self._solver.units.inward(report)
        known, self._tried = self._fit_after(rows, report), None
        self._c, self._stale = (self._c, True) if known is None else (known, False)

    def _fit_after(self, rows: Rows, report: Values) -> Array | None:
        if self._tried and not isinstance(rows, slice):
            tried_rows, tried_report, c = self._tried
            if np.array_equal(rows, tried_rows) and np.array_equal(report, tried_report):  # type: ignore[arg-type]
                return c
        return None

    def _fit(self) -> Array:
        if self._stale or self._c is None:
            self._c, self._stale = self._solver.fit(self._scaled, self._c), False
        return self._c

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        solver, c = self._solver, self._fit()
        if report is not None:
            if (known := self._fit_after(rows, report)) is None:
                scaled = self._scaled.copy()
                scaled[rows] = solver.units.inward(report)
                known = solver.fit(scaled, c)
                self._tried = rows, np.array(report), known
            c = known
        return [(1.0, solver.predictions(c, rows))]

    @property
    def tied(self) -> bool:
        return self._solver.is_tied(self._scaled)

    def derivative(self, rows: Indices) -> Derivative | None:
        return self._solver.derivative(self.reports, self._fit(), rows)

    def may_stick(self, predictions: Values) -> Mask | bool:
        """With no intercept to move, a row may be unable to cross a penalty's threshold."""
        solver, penalty = self._solver, self._solver.regularizer
        elastic = elastic_weights(penalty)
        if solver.intercept or (elastic and not elastic[0]):
            return False
        if not elastic and type(penalty) is not GroupLasso:  # a user's may have a kink anywhere
            return True
        margin = self.margin if isinstance(solver, NativeSolver) else self.tol * self.setting.scale
        at_zero: Mask = np.abs(predictions - solver.units.predictions(0.0)) <= margin
        return at_zero

    @cached_property
    def _targets(self) -> Array:
        units = self._solver.units
        return units.targets(units.inward(self.setting.peaks))

    def answer(self, row: int) -> tuple[float, float]:
        solver, setting, units = self._solver, self.setting, self._solver.units
        lo, hi = units.shape.narrowed(setting.peaks[row], setting.lo[row], setting.hi[row])
        low, high = units.inward(lo), units.inward(hi)
        best, c = solver.report_towards(
            self._scaled, self._fit(), row, self._targets[row], low, high
        )
        report = min(max(best * units.unit + units.origin, lo), hi)
        report = float(lo if best == low else hi if best == high else report)
        self._tried = row, report, c
        return report, solver.predictions(c, row)

    def potential(self, strategic: Mask) -> float | None:
        """Φ = Σ_strategic wℓ(r, θ) − min L, where θ is the score at the peak.

        A row whose peak is out of reach counts as a fixed one, once it is at its bound.
        """
        solver, setting, units, c = self._solver, self.setting, self._solver.units, self._fit()
        beyond = strategic & np.isinf(self._targets)
        if (self.reports != np.where(self._targets > 0, setting.hi, setting.lo))[beyond].any():
            return None
        rows = strategic & ~beyond
        own = solver.weight[rows] * units.loss.value(self._scaled[rows], self._targets[rows])
        losses = solver.weight * units.loss.value(self._scaled, solver.basis.q @ c)
        least = losses.sum() + solver.penalty(c)
        return float((own.sum() - least) * np.exp(units.log_size) * units.mean_weight)

    def _per_row(self) -> Array:
        """The table that `turns.play` reads."""
        peaks, lo, hi = self.setting.peaks, self.setting.lo, self.setting.hi
        leverage = self._solver.basis.leverage * self.direction  # type: ignore[operator]
        narrowed = self._solver.units.shape.narrowed(peaks, lo, hi)
        return np.array([peaks, self._targets, lo, hi, *narrowed, leverage, self._solver.weight])

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        solver, units = self._solver, self._solver.units
        users_mean = solver.shape.linked and solver.loss.code() is None  # which no kernel can know
        if users_mean or not isinstance(solver, NativeSolver):
            return super().take_turns(order, first, last, tol)
        c, per_row = self._fit(), self.setting.remember((solver, "per row"), self._per_row)
        last = min(last, first + WORK_PER_CALL // (len(c) + 10))
        fits = 1 + 10 * WORK_PER_CALL // (len(self.reports) * (len(c) + 10) ** 2)
        fits = fits if solver.loss.code() else min(fits, 200)
        room = min(last - first, 2 * len(order) + 4096)
        taken, moves = np.empty(room, dtype=np.intp), np.empty(room)
        may_stick = bool(solver.l1.size and not solver.intercept)
        many_rows = len(self.reports) > 50 * len(c) and solver.loss.code()
        box = enclosure.empty(len(c)) if many_rows else None
        self._tried, self._c = None, c.copy()
        stop, count, sound = turns.play(
            *solver.arrays, self._scaled, self._c, units.origin, units.unit, self.margin, may_stick,
            self.reports, per_row, order, first, last, tol, fits, box, taken, moves,
        )  # fmt: skip
        if not sound:
            self._c, self._stale = c, count > 0
        if stop == first:
            return super().take_turns(order, first, first + 1, tol)
        return Moves(stop, taken[:count], moves[:count])

    def hint(self, rows: Rows, terms: CostTerms) -> Hint | None:
        """A cost of lying, a steep loss and a kink in the fit each make rival optima common."""
        solver = self._solver
        if not isinstance(solver, NativeSolver) or isinstance(rows, slice):
            return None
        if not len(c := self._fit()):
            return None
        setting, units, own = self.setting, solver.units, np.atleast_1d(rows)
        bounds = np.array([setting.lo[own], setting.hi[own]])
        if not terms.lie_cost:  # then the force is flat far out, and any report there will do
            far = setting.peaks[own] + np.array([[self.below], [self.above]])
            bounds = np.where(np.isinf(bounds), far + np.sign(bounds) * 10 * setting.scale, bounds)
        end, stuck = Descent(solver, own, terms, units.inward(bounds)).run(self._scaled, c)
        elsewhere = bool(stuck or terms.lie_cost or units.shape.steepness > 2)
        if end.c is c:
            return Hint(self.reports[rows], True, elsewhere)
        report = units.reports_outward(end.reports[own], *bounds)
        report = report[0] if isinstance(rows, int) else report
        self._tried = rows, report, end.c
        return Hint(report, True, elsewhere)
