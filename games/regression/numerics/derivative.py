"""How a fit under a smooth loss follows its reports, and a good report found by following that.

The derivative is ∂z/∂r = M · A · C⁻¹ · Aᵀ · V. A is the design, V each force's slope in its report,
and M each prediction's slope in its score. C = AᵀWA + ∇²R is the objective's curvature, where W is
minus each force's slope in its score. A row's weight multiplies its entries of V and W.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....support.arrays import Array, Indices, Values
from ...board import Derivative, NoDerivative, NoFit, SolverError
from ...costs import CostTerms
from ...linear.basis import root_weights
from ...linear.responses import StepProblem
from ..solver import NativeSolver
from . import newton

#: A derivative is given only if moving the scaled scores by `_NUDGE` changes it by less than this.
_STEADY, _NUDGE = 1e-4, 1e-9
_MOST_STEPS, _MOST_CUTS = 40, 12
#: A descent ends at a step that moves the predictions by this share of the whole way, or less.
_SMALL_STEP = 1e-4


def _fit_by_force(
    columns: Array, slopes: Array, weight: Array, rows: Indices, floor: Values
) -> Array:
    """C⁻¹Aᵀ by weight: how the coordinates follow the forces of some `rows`.

    `columns` and `slopes` cover every row, a penalty's too. `floor` is added to C's diagonal.
    """
    slopes = np.append(weight * slopes[: len(weight)], slopes[len(weight) :])
    curvature = (columns * slopes) @ columns.T
    curvature.flat[:: len(columns) + 1] += floor * weight.min()
    return np.asarray(np.linalg.solve(curvature, columns[:, rows] * weight[rows]))


def _force_by_report(solver: NativeSolver, reports: Array, scores: Array, tangents: Array) -> Array:
    """V, for rows whose forces have these `tangents`."""
    if solver.shape.by_residual:
        return tangents
    step = 1e-7 * (np.abs(reports) + 1)
    lower, upper = np.clip([reports - step, reports + step], *solver.units.loss.domain)
    rise = solver.kernel_loss.at(upper, scores)[0] - solver.kernel_loss.at(lower, scores)[0]
    return np.asarray(rise / (upper - lower))


def fit_derivative(solver: NativeSolver, reports: Array, c: Array, rows: Indices) -> Derivative:
    """∂z/∂r on `rows`, at the fit `c` to scaled `reports`. Raises NoDerivative at a kink.

    A weight that a lasso holds at zero stays there, and so drops out.
    """
    if solver.is_tied(reports):
        raise NoDerivative("several fits are equally good, and a tie rule chooses among them")
    (_, a, l1, _), n = solver.arrays, len(reports)
    a = a[:, : a.shape[1] - len(l1)]
    scores, design = c @ a, solver.basis.q[rows]
    left = design * solver.units.mean_slopes(scores[rows])[:, None]
    secants = solver.kernel_loss.at(reports, scores[:n])[2]
    at_zero = np.abs(solver.lasso @ c) <= _NUDGE
    on_the_verge = at_zero & (np.abs(solver.lasso_pulls(reports, c)) >= 1 - 1e-6)

    def right(nudge: float, held: Values) -> Array:
        _, tangents, chords = solver.kernel_loss.at(reports, scores[:n] + nudge)
        tangents[tangents < 1e-12 * chords] = 0.0  # the kernels' stand-in for a flat force
        slopes, free = (
            np.append(tangents, np.ones(len(scores) - n)),
            ~solver.lasso[held].any(axis=0),
        )
        found = np.zeros(design.shape[::-1])
        found[free] = _fit_by_force(
            a[free], slopes, solver.weight, rows, 1e-14 * np.median(secants)
        )
        return found * _force_by_report(solver, reports[rows], scores[rows] + nudge, tangents[rows])

    if not len(rows):
        return Derivative(left, left.T)
    found, triangle = right(0.0, at_zero), np.linalg.qr(left, mode="r")

    def differs(other: Array) -> bool:
        change, size = (np.abs(triangle @ each).max(initial=0.0) for each in (other - found, found))
        return not change <= _STEADY * size

    if on_the_verge.any() and differs(right(0.0, at_zero & ~on_the_verge)):
        raise NoDerivative(
            f"the weight of feature {on_the_verge.argmax()} is at the lasso's kink:"
            " it is zero, and on the verge of leaving zero"
        )
    if differs(right(-_NUDGE, at_zero)) or differs(right(_NUDGE, at_zero)):
        below, above = (
            solver.kernel_loss.at(reports, scores[:n] + s)[1] for s in (-_NUDGE, _NUDGE)
        )
        raise NoDerivative(
            f"row {np.abs(above - below).argmax()} is at a kink of {solver.loss!r},"
            " where the loss's curvature jumps, vanishes or is infinite"
        )
    return Derivative(left, found)


class Position(NamedTuple):
    """Everyone's scaled reports, their fit, and the player's predictions and cost there."""

    reports: Array
    c: Array
    predictions: Array
    cost: float


class Descent:
    """The steps of the player who holds `rows`, between the scaled `bounds` (2 × rows).

    Each is the best response to the linear rule that the derivative gives, cut back until a refit
    confirms a gain. So the result is a local optimum at best.
    """

    def __init__(
        self, solver: NativeSolver, rows: Indices, terms: CostTerms, bounds: Array
    ) -> None:
        setting = solver.setting
        self._solver, self._rows, self._terms, self._bounds = solver, rows, terms, bounds
        self._design, self._peaks = solver.basis.q[rows], setting.peaks[rows]
        self._roots, self._costs = root_weights(setting)[rows], setting.weighed(terms, rows)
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
        cost = self._costs.cost(predictions - self._peaks, lies).sum()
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
        (loss, a, l1, weight), roots = solver.arrays, self._roots
        scores, values, own = now.c @ a, np.empty((3, a.shape[1])), now.reports[rows]
        newton.evaluate_rows(loss, l1, weight[:0], now.reports, scores, newton.NO_PIN, values)
        scores, forces, slopes = scores[rows], values[0, rows], values[1]
        if terms.lie_cost:
            lies, least, most = own - self._labels, lo - own, hi - own
            pulls: Array | float = _force_by_report(solver, own, scores, slopes[rows])
        else:
            low, high = solver.kernel_loss.at(lo, scores), solver.kernel_loss.at(hi, scores)
            least, most = np.minimum(low[0] - forces, 0.0), np.maximum(high[0] - forces, 0.0)
            slopes[rows], lies, pulls = np.where(most < -least, high[1], low[1]), 0 * own, 1.0
        floor = 1e-8 * np.median(values[2, : len(now.reports)])
        to_fit = _fit_by_force(a, slopes, solver.weight, rows, floor) * pulls
        rises = roots * solver.units.mean_slopes(scores)
        left, triangle = np.linalg.qr(self._design * rises[:, None])
        unit, miss = solver.units.unit, self._peaks - now.predictions
        right, lies = triangle @ to_fit / roots, unit * lies
        problem = StepProblem(left, right, miss, lies, unit * least, unit * most, terms)
        try:
            step = problem.solve_weighted(roots)
        except SolverError:  # the linear rule is near singular where few rows hold the fit
            step = None
        if step is None:
            return None
        errors = left @ (right @ (roots * step)) / roots - miss
        gain = now.cost - float(self._costs.cost(errors, lies + step).sum())
        at_lo, at_hi, step = step <= unit * least, step >= unit * most, step / unit
        shift = self._design @ (to_fit @ step)

        def along(share: float) -> Array:
            if terms.lie_cost:
                reports = np.clip(own + share * step, lo, hi)
            else:
                after = forces + share * (step - slopes[rows] * shift)
                reports = solver.kernel_loss.reports_for(
                    after, scores + share * shift, self._bounds
                )
            there = (share == 1) | (step == 0)
            return np.where(there & at_lo, lo, np.where(there & at_hi, hi, reports))

        return along, gain
