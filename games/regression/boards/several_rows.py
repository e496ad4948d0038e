"""A good report on several rows under a smooth loss, found through the fit's derivative.

If the forces of some rows change by g, the coordinates change by about H⁻¹Aᵀg, where A is their
part of the design and H is the objective's curvature. Each step is the best response to that
linear rule, cut back until a refit confirms a gain. So the result is a local optimum at best.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....support.arrays import Array, Indices
from ...board import NoFit, SolverError
from ...costs import CostTerms
from ...linear.own_problem import OwnProblem
from ..numerics import newton
from ..numerics.fitter import NewtonFitter
from ..numerics.forces import reports_for
from .derivative import fit_by_force, force_by_report

_MOST_STEPS, _MOST_CUTS = 40, 12
#: It ends at a step that moves the predictions by this share of the whole way, or less.
_SMALL_STEP = 1e-4


class Position(NamedTuple):
    """Everyone's scaled reports, their fit, and the player's predictions and cost there."""

    reports: Array
    c: Array
    predictions: Array
    cost: float


class Descent:
    """The steps of the player who holds `rows`, between the scaled `bounds` (2 × rows)."""

    def __init__(
        self, solver: NewtonFitter, rows: Indices, terms: CostTerms, bounds: Array
    ) -> None:
        setting = solver.task.setting
        self._solver, self._rows, self._terms, self._bounds = solver, rows, terms, bounds
        self._design, self._peaks = solver.basis.q[rows], setting.peaks[rows]
        self._labels = solver.units.inward(setting.y[rows])

    def run(self, reports: Array, c: Array) -> tuple[Position, bool]:
        """Where it ends from the fit `c` to `reports`, and whether it got stuck on the way."""
        now = start = self._position(reports, c)
        for _ in range(_MOST_STEPS):
            if (step := self._step(now)) is None:
                return now, True
            along, gain = step
            if not gain > 1e-14 * now.cost:
                break
            before, now = now, self._cut_back(now, along, gain)
            if now is before:
                return now, gain > 1e-9 * now.cost
            moved = np.abs(now.predictions - before.predictions).max()
            if moved <= _SMALL_STEP * np.abs(now.predictions - start.predictions).max():
                break
        return now, False

    def _position(self, reports: Array, c: Array) -> Position:
        units = self._solver.units
        predictions = units.predictions(self._design @ c)
        lies = (reports[self._rows] - self._labels) * units.unit
        cost = self._terms.cost(predictions - self._peaks, lies).sum()
        return Position(reports, c, predictions, float(cost))

    def _cut_back(self, now: Position, along: Callable[[float], Array], gain: float) -> Position:
        """The first of ever shorter steps that gains a fair part of what it should, or `now`."""
        share = 1.0
        for _ in range(_MOST_CUTS):
            reports = now.reports.copy()
            reports[self._rows] = along(share)
            try:
                tried = self._position(reports, self._solver.fit(reports, now.c))
                if now.cost - tried.cost > 0.1 * share * gain:
                    return tried
            except NoFit:
                pass
            if (share := share / 3) * gain < 1e-14 * now.cost:
                break
        return now

    def _step(self, now: Position) -> tuple[Callable[[float], Array], float] | None:
        """The reports at each share of the best step under the linear rule, and what it gains.

        Free lies are chosen by their forces, in which the fit is far more nearly linear. A row's
        own curvature then matters only once it meets a bound, so it is taken at the nearer one.
        """
        solver, rows, terms, (lo, hi) = self._solver, self._rows, self._terms, self._bounds
        loss, a, l1 = solver.arrays
        scores, values, own = now.c @ a, np.empty((3, a.shape[1])), now.reports[rows]
        newton.evaluate_rows(loss, l1, now.reports, scores, newton.NO_PIN, values)
        scores, forces, slopes = scores[rows], values[0, rows], values[1]
        if terms.lie_cost:
            lies, least, most = own - self._labels, lo - own, hi - own
            pulls: Array | float = force_by_report(solver, own, scores, slopes[rows])
        else:
            low, high = solver.forces_at(lo, scores), solver.forces_at(hi, scores)
            least, most = np.minimum(low[0] - forces, 0.0), np.maximum(high[0] - forces, 0.0)
            slopes[rows], lies, pulls = np.where(most < -least, high[1], low[1]), 0 * own, 1.0
        floor = 1e-8 * np.median(values[2, : len(now.reports)])
        to_fit = fit_by_force(a, slopes, self._design, floor) * pulls
        left, triangle = np.linalg.qr(self._design * solver.units.mean_slopes(scores)[:, None])
        unit, miss = solver.units.unit, self._peaks - now.predictions
        right, lies = triangle @ to_fit, unit * lies
        try:
            step = OwnProblem(left, right, miss, lies, unit * least, unit * most, terms).solve()
        except SolverError:  # the linear rule is near singular where few rows hold the fit
            step = None
        if step is None:
            return None
        gain = now.cost - float(terms.cost(left @ (right @ step) - miss, lies + step).sum())
        at_lo, at_hi, step = step <= unit * least, step >= unit * most, step / unit
        shift = self._design @ (to_fit @ step)

        def along(share: float) -> Array:
            if terms.lie_cost:
                reports = np.clip(own + share * step, lo, hi)
            else:
                after = forces + share * (step - slopes[rows] * shift)
                reports = reports_for(loss, after, scores + share * shift, self._bounds)
            there = (share == 1) | (step == 0)
            return np.where(there & at_lo, lo, np.where(there & at_hi, hi, reports))

        return along, gain
