"""How a fit under a smooth loss follows its reports: ∂z/∂r = M · A · C⁻¹ · Aᵀ · V.

A is the design, V each force's slope in its report, and M each prediction's slope in its score.
C = AᵀWA + ∇²R is the objective's curvature, where W is minus each force's slope in its score.
"""

import numpy as np

from ....support.arrays import Array, Indices, Values
from ...board import Derivative, NoDerivative
from ..numerics.fitter import NewtonFitter

#: A derivative is given only if moving the scaled scores by `_NUDGE` changes it by less than this.
_STEADY, _NUDGE = 1e-4, 1e-9


def fit_by_force(columns: Array, slopes: Array, design: Array, floor: Values) -> Array:
    """C⁻¹ · `design`ᵀ: how the coordinates follow the forces of some rows.

    `columns` and `slopes` cover every row, a penalty's too. `floor` is added to C's diagonal.
    """
    curvature = (columns * slopes) @ columns.T
    curvature.flat[:: len(columns) + 1] += floor
    return np.asarray(np.linalg.solve(curvature, design.T))


def force_by_report(solver: NewtonFitter, reports: Array, scores: Array, tangents: Array) -> Array:
    """V, for rows whose forces have these `tangents`."""
    if solver.task.shape.by_residual:
        return tangents
    step = 1e-7 * (np.abs(reports) + 1)
    lower, upper = np.clip([reports - step, reports + step], *solver.units.loss.domain)
    rise = solver.forces_at(upper, scores)[0] - solver.forces_at(lower, scores)[0]
    return np.asarray(rise / (upper - lower))


def fit_derivative(solver: NewtonFitter, reports: Array, c: Array, rows: Indices) -> Derivative:
    """∂z/∂r on `rows`, at the fit `c` to scaled `reports`. Raises NoDerivative at a kink.

    A weight that a lasso holds at zero stays there, and so drops out.
    """
    if solver.is_tied(reports):
        raise NoDerivative("several fits are equally good, and a tie rule chooses among them")
    (_, a, l1), frame, n = solver.arrays, solver.frame, len(reports)
    a = a[:, : a.shape[1] - len(l1)]
    scores, design = c @ a, solver.basis.q[rows]
    left = design * solver.units.mean_slopes(scores[rows])[:, None]
    secants = solver.forces_at(reports, scores[:n])[2]
    at_zero = np.abs(frame.lasso @ c) <= _NUDGE
    on_the_verge = at_zero & (np.abs(solver.lasso_pulls(reports, c)) >= 1 - 1e-6)

    def right(nudge: float, held: Values) -> Array:
        _, tangents, chords = solver.forces_at(reports, scores[:n] + nudge)
        tangents[tangents < 1e-12 * chords] = 0.0  # the kernels' stand-in for a flat force
        slopes, free = np.append(tangents, np.ones(len(scores) - n)), ~frame.lasso[held].any(axis=0)
        found = np.zeros(design.shape[::-1])
        found[free] = fit_by_force(a[free], slopes, design[:, free], 1e-14 * np.median(secants))
        return found * force_by_report(solver, reports[rows], scores[rows] + nudge, tangents[rows])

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
        below, above = (solver.forces_at(reports, scores[:n] + s)[1] for s in (-_NUDGE, _NUDGE))
        raise NoDerivative(
            f"row {np.abs(above - below).argmax()} is at a kink of {solver.task.loss!r},"
            " where the loss's curvature jumps, vanishes or is infinite"
        )
    return Derivative(left, found)
