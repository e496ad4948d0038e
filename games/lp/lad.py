"""Least absolute deviations, with no regulariser or an elastic net, and its rule for ties.

Among the optimal fits it returns the one whose predictions have the least Euclidean norm.
"""

import numpy as np
from scipy.linalg import null_space, pinv, solve_triangular

from ..arrays import Array
from ..board import SolverError
from ..setting import Setting
from . import screening
from .basis import Basis, standardised
from .frame import Frame, label_units, rescaled, shared_frame

_ROUNDING = 1e-10  # a singular value this small, among ones of about 1, is zero
_NO_TIE_BREAK = "the least-norm fit among the optimal LAD fits could not be found"


def lad_frame(setting: Setting, intercept: bool, l1: float, l2: float) -> Frame:
    """The frame of Σ|r − z| + `l1` · ‖w‖₁ + `l2` · ‖w‖₂², computed once.

    The lasso's terms are further rows, one for each weight, whose label is 0.
    """

    def with_lasso_rows() -> Frame:
        (origin, unit), plain = label_units(setting, intercept), standardised(setting.x, intercept)
        ridge = rescaled(2 * l2, unit, 1) ** 0.5 * plain.to_weights[: None if l2 else 0]
        q, r = np.linalg.qr(np.vstack([plain.q, l1 * plain.to_weights, ridge]))
        to_weights, rows = solve_triangular(r, plain.to_weights.T, trans="T").T, len(q) - len(ridge)
        return Frame(
            1.0, Basis(q[:rows], to_weights, plain.centre, intercept), q[rows:], origin, unit
        )

    if not l1:
        return shared_frame(setting, 1, intercept, l2)
    return setting.remember(("lasso frame", intercept, l1, l2), with_lasso_rows)


def predictions(frame: Frame, reports: Array) -> Array:
    """The predictions for `reports`, both in the data's own units."""
    c = fit(frame, frame.inward(reports))
    return np.asarray(frame.outward(frame.basis.q[: len(reports)] @ c))


def fit(frame: Frame, reports: Array) -> Array:
    """The coordinates of the fit to `reports`, which are in the frame's units.

    The interior-point method ends inside the set of optimal fits, and its forces describe that set:
    a row whose force is short of ±1 is fitted exactly, and every other stays on its side.
    """
    q, n = frame.basis.q, len(reports)
    labels = np.concatenate([reports, np.zeros(len(q) - n)])
    found = screening.solve(frame, labels, np.zeros((2, len(q))), 1e-17)
    if found is None:
        raise frame.failure()
    c, k = found.c, len(found.c)
    miss = labels - q @ c
    exact = (found.slack > 1e-7) & (np.abs(miss) < 1e-4 * found.slack)
    free = np.eye(k)
    if exact.any():
        left, sizes, right = np.linalg.svd(q[exact], full_matrices=exact.sum() < k)
        rank = np.count_nonzero(sizes > _ROUNDING)
        c = c + (miss[exact] @ left[:, :rank] / sizes[:rank]) @ right[:rank]
        free = right[rank:].T
    if len(frame.ridge):  # strictly convex in the weights, so only the intercept can tie
        free = np.eye(k)[:, : int(frame.basis.intercept and not exact[:n].any())]
    if free.size:
        sides, z, shifts = np.where(exact, 0.0, np.sign(found.forces)), q @ c, q @ free
        span, triangle = np.linalg.qr(shifts[:n])
        # The frame's origin is not the labels', and it is from the labels' that the norm is taken.
        target = -(z[:n] + frame.origin / frame.unit) @ span
        limits = np.maximum(sides * (labels - z), 0.0)
        c = c + free @ _least_squares_within(triangle, target, sides[:, None] * shifts, limits)
    loss = np.abs(miss).sum()
    if not np.abs(labels - q @ c).sum() <= loss + 1e-9 * (loss + len(q)):
        raise SolverError(_NO_TIE_BREAK)
    return c


def _least_squares_within(matrix: Array, target: Array, normals: Array, limits: Array) -> Array:
    """argmin ‖`matrix` · x − `target`‖ subject to `normals` · x ≤ `limits`, which x = 0 meets.

    A primal active-set method, so that a distant target costs no accuracy in the constraints.
    """
    lengths = np.linalg.norm(normals, axis=1)
    real = lengths > _ROUNDING
    normals, limits = normals[real] / lengths[real, None], limits[real] / lengths[real]
    x, active = np.zeros(matrix.shape[1]), list[int]()
    noise = 1e-13 * (1 + np.linalg.norm(target))
    for _ in range(100 + 50 * len(x)):
        along = null_space(normals[active]) if active else np.eye(len(x))
        if along.size:
            step = along @ pinv(matrix @ along, atol=_ROUNDING) @ (target - matrix @ x)
            rates = normals @ step
            closing = np.flatnonzero(rates > _ROUNDING * np.linalg.norm(step) + noise)
            times = np.maximum(limits[closing] - normals[closing] @ x, 0.0) / rates[closing]
            if len(closing) and times.min() < 1:
                x = x + times.min() * step
                active.append(int(closing[times.argmin()]))
                continue
            x = x + step
        multipliers = np.linalg.lstsq(normals[active].T, (target - matrix @ x) @ matrix)[0]
        if not active or multipliers.min() >= -10 * noise:
            return x
        active.pop(int(multipliers.argmin()))
    raise SolverError(_NO_TIE_BREAK)
