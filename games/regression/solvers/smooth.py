"""Best responses and equilibria under any smooth loss, with no penalty or an elastic net."""

import numpy as np

from ....support.arrays import Array, Mask
from ...board import Board
from ...mechanism import Mechanism
from ..boards.newton import NewtonBoard
from ..numerics import direct, turns
from ..numerics.fitter import NewtonFitter


class SmoothSolver(NewtonFitter):
    """A best response is a fit with one score held, and an equilibrium is one convex program."""

    def respond(
        self, reports: Array, c: Array, row: int, target: float, lo: float, hi: float
    ) -> tuple[float, Array]:
        after, leverage = c.copy(), self.basis.leverage[row]
        report = turns.respond(*self.arrays, reports, after, row, leverage, target, lo, hi)
        moved = reports.copy()
        if np.isnan(report):  # the direct solver is slower, but surer
            lows, highs, targets = reports.copy(), reports.copy(), np.full(len(reports), np.inf)
            lows[row], highs[row], targets[row] = lo, hi, target
            if np.isinf(target):
                lows[row] = highs[row] = hi if target > 0 else lo
            moved = direct.equilibrium(self, targets, lows, highs)
            return float(moved[row]), self.fit(moved, c)
        moved[row] = report
        return report, self.settled(moved, after)

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        return NewtonBoard(mechanism, self, reports)

    def equilibrium(self, strategic: Mask) -> Array:
        units, (targets, lo, hi) = self.units, self.strategic_limits(strategic)
        if np.array_equal(lo, hi):
            return lo
        found = direct.equilibrium(self, targets, units.inward(lo), units.inward(hi))
        return units.reports_outward(found, lo, hi)
