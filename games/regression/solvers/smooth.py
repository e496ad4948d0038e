"""Any loss whose force is continuous, with no penalty or an elastic net."""

import math
from typing import Any

import numpy as np

from ....support.arrays import Array, Indices, Mask
from ...board import Board, Derivative, SolverError
from ...mechanism import Mechanism
from ...models import LinearModel
from ..numerics import interior, newton, turns
from ..numerics.derivative import fit_derivative
from ..numerics.equilibrium import equilibrium_reports
from ..numerics.forces import ABOVE, BELOW
from ..numerics.optima import OptimalFits, require_fit
from ..solver import NativeSolver
from .smooth_board import SmoothBoard


class SmoothSolver(NativeSolver):
    """Fits by Newton's method, with the interior-point method for a start that is too far off.

    A best response is a fit with one score held, and an equilibrium is one convex program.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        zone, setting = self.shape.above - self.shape.below, self.setting
        narrow = zone < 20 * newton.MARGIN * self.units.unit
        if narrow and not (self.intercept and setting.lo.min() == setting.hi.max()):  # all alike
            raise ValueError(
                f"{self.loss!r} has a threshold of {zone / 2:.2g}, which is too small to compute"
                f" with beside labels on a scale of {setting.scale:.2g}. A threshold is in the"
                " labels' units: raise it, or use its limit, Power(1)"
            )
        size = np.abs(setting.y).max() if self.shape.linked else self.units.unit
        self.noise = float(1e-11 * size / setting.scale)

    def _newton(self, reports: Array, c: Array, steps: int) -> bool:
        held = newton.fit(*self.arrays, reports, c, newton.NO_PIN, 0.0, steps)
        return not math.isnan(held)

    def _some_fit(self, reports: Array, start: Array | None) -> Array:
        shape = self.shape
        c = self.guess(reports) if start is None else start.copy()
        may_crawl = shape.linked or shape.saturates or self.l1.size
        steps = newton.FEW_STEPS if may_crawl else newton.MANY_STEPS
        if self._newton(reports, c, steps):
            return c
        self._require_fit(reports, c)
        c = self.guess(reports)
        kinks = reports if shape.by_residual else self.basis.q @ c
        if found := interior.optimum(self, kinks, reports, reports, c, 1e-13):
            c = found.c
        if not self._newton(reports, c, newton.MANY_STEPS):
            raise SolverError(f"the fit under {self.loss!r} did not converge")
        return c

    def _require_fit(self, reports: Array, c: Array) -> None:
        if self.shape.linked:
            q, penalised = self.basis.q, self.l1.size or self.ridge.size
            free = q[:, : int(self.intercept)] if penalised else q
            require_fit(self.loss, free, reports, q @ c)

    def _optimal(self, reports: Array, c: Array) -> OptimalFits:
        """A row whose force is short of its limit keeps its score, and others stay past theirs.

        Whether the lasso is at its limit is read from the pull that it holds. A weight near zero
        has too few digits to tell.
        """
        below, above = self.arrays[0][[BELOW, ABOVE]]
        errors, weights = reports - self.basis.q @ c, self.lasso @ c
        room, pulls = np.maximum(errors - above, below - errors), self.lasso_pulls(reports, c)
        at_zero = np.abs(weights) < newton.MARGIN
        fixed = np.append(room < -newton.MARGIN, at_zero & (np.abs(pulls) < 1 - 1e-7))
        sides = np.sign(np.append(errors, -np.where(at_zero, pulls, weights)))
        return OptimalFits(self, c, fixed, sides, np.append(room, np.abs(weights)))

    def settled(self, reports: Array, c: Array) -> Array:
        """An optimum, once it is known to be finite, and with any tie broken."""
        shape = self.shape
        if not (shape.linked or shape.saturates) or newton.is_firm(*self.arrays[:3], reports, c):
            return c
        self._require_fit(reports, c)
        return self._optimal(reports, c).chosen() if shape.saturates else c

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        return self.settled(reports, self._some_fit(reports, start))

    def is_tied(self, reports: Array) -> bool:
        if not self.shape.saturates:
            return False
        return self._optimal(reports, self._some_fit(reports, None)).differ()

    def penalty(self, c: Array) -> float:
        ridge = self.ridge @ c
        return float(ridge @ ridge / 2 + self.l1 @ np.abs(self.lasso @ c))

    def model(self, c: Array) -> LinearModel:
        held = np.abs(self.lasso @ c) <= newton.ZONE
        return super().model(np.where(self.lasso[held].any(axis=0), 0.0, c))

    def report_towards(
        self, reports: Array, c: Array, row: int, target: float, lo: float, hi: float
    ) -> tuple[float, Array]:
        after, leverage = c.copy(), self.weight[row] * self.basis.leverage[row]
        report = turns.report_towards(*self.arrays, reports, after, row, leverage, target, lo, hi)
        moved = reports.copy()
        if np.isnan(report):  # the direct solver is slower, but surer
            lows, highs, targets = reports.copy(), reports.copy(), np.full(len(reports), np.inf)
            lows[row], highs[row], targets[row] = lo, hi, target
            if np.isinf(target):
                lows[row] = highs[row] = hi if target > 0 else lo
            moved = equilibrium_reports(self, targets, lows, highs)
            return float(moved[row]), self.fit(moved, c)
        moved[row] = report
        return report, self.settled(moved, after)

    def derivative(self, reports: Array, c: Array, rows: Indices) -> Derivative:
        return fit_derivative(self, self.units.inward(reports), c, rows)

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        return SmoothBoard(mechanism, self, reports)

    def equilibrium(self, strategic: Mask) -> Array:
        units, (targets, lo, hi) = self.units, self.strategic_limits(strategic)
        if np.array_equal(lo, hi):
            return lo
        found = equilibrium_reports(self, targets, units.inward(lo), units.inward(hi))
        return units.reports_outward(found, lo, hi)
