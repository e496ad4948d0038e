"""A regression under a smooth loss in play, whichever solver fits it."""

from functools import cached_property

import numpy as np

from ....support.arrays import ALL, Array, Indices, Mask, Rows, Values
from ...board import Derivative, Prospect
from ...mechanism import Mechanism
from ...saturating import SaturatingBoard
from ..numerics.fitter import NewtonFitter
from ..penalties import elastic_weights
from ..solver import Solver
from .derivative import fit_derivative


class SmoothBoard(SaturatingBoard):
    """Keeps the last fit's coordinates, and refits from them when predictions are asked for."""

    def __init__(self, mechanism: Mechanism, solver: Solver, reports: Array) -> None:
        task, self._solver, self.tol = solver.task, solver, solver.tol
        self.below, self.above = task.shape.below, task.shape.above
        self.margin, self.noise = solver.margin, solver.noise
        self.move_work = solver.fit_work
        self.direction = solver.influential.astype(float)
        super().__init__(mechanism, task.setting, reports)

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
        """Known under an elastic net, whoever fits it. CVXPY gives no penalty's curvature."""
        if isinstance(solver := self._solver, NewtonFitter):
            return fit_derivative(solver, self._scaled, self._fit(), rows)
        if (elastic := elastic_weights(solver.task.regularizer)) is None:
            return None
        native = NewtonFitter(solver.task._replace(elastic=elastic))
        scaled = native.units.inward(self.reports)
        return fit_derivative(native, scaled, native.fit(scaled), rows)

    def may_stick(self, predictions: Values) -> Mask | bool:
        """With no intercept to move, a row may be unable to cross a penalty's threshold."""
        task = self._solver.task
        if task.intercept or (task.elastic is not None and not task.elastic[0]):
            return False
        at_zero = np.abs(predictions - self._solver.units.predictions(0.0)) <= self.margin
        return at_zero | (task.elastic is None)  # type: ignore[no-any-return]

    @cached_property
    def _targets(self) -> Array:
        units = self._solver.units
        return units.targets(units.inward(self.setting.peaks))

    def respond(self, row: int) -> tuple[float, float]:
        solver, setting, units = self._solver, self.setting, self._solver.units
        lo, hi = units.shape.narrowed(setting.peaks[row], setting.lo[row], setting.hi[row])
        low, high = units.inward(lo), units.inward(hi)
        best, c = solver.respond(self._scaled, self._fit(), row, self._targets[row], low, high)
        report = min(max(best * units.unit + units.origin, lo), hi)
        report = float(lo if best == low else hi if best == high else report)
        self._tried = row, report, c
        return report, solver.predictions(c, row)

    def potential(self, strategic: Mask) -> float | None:
        """Φ = Σ_strategic ℓ(r, θ) − min L, where θ is the score at the peak.

        A row whose peak is out of reach counts as a fixed one, once it is at its bound.
        """
        solver, setting, units, c = self._solver, self.setting, self._solver.units, self._fit()
        beyond = strategic & np.isinf(self._targets)
        if (self.reports != np.where(self._targets > 0, setting.hi, setting.lo))[beyond].any():
            return None
        rows = strategic & ~beyond
        lies = units.loss.value(self._scaled[rows], self._targets[rows]).sum()
        least = units.loss.value(self._scaled, solver.basis.q @ c).sum() + solver.penalty(c)
        return float((lies - least) * np.exp(units.log_size))
