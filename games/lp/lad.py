"""Least absolute deviations, with no regulariser or ridge, and its rule for ties.

Among the optimal fits it returns the one whose predictions have the least Euclidean norm.
"""

import numpy as np

from ..arrays import Array
from ..board import SolverError
from . import screening
from .frame import Frame


def predictions(frame: Frame, reports: Array) -> Array:
    """The predictions for `reports`, both in the data's own units."""
    return np.asarray(frame.outward(frame.basis.q @ fit(frame, frame.inward(reports))))


def fit(frame: Frame, reports: Array) -> Array:
    """The coordinates of the fit to `reports`, which are in the frame's units.

    The interior-point method ends inside the set of optimal fits, and its forces describe that set:
    a row whose force is short of ±1 is fitted exactly, and every other stays on its side.
    """
    q = frame.basis.q
    found = screening.solve(frame, reports, np.zeros((2, len(q))), 1e-17)
    if found is None:
        raise frame.failure()
    c, k = found.c, len(found.c)
    miss = reports - q @ c
    exact = (found.slack > 1e-7) & (np.abs(miss) < 1e-4 * found.slack)
    free = np.eye(k)
    if exact.any():
        left, sizes, right = np.linalg.svd(q[exact], full_matrices=exact.sum() < k)
        rank = np.count_nonzero(sizes > 1e-10 * sizes[0])
        c = c + (miss[exact] @ left[:, :rank] / sizes[:rank]) @ right[:rank]
        free = right[rank:].T
    if len(frame.ridge):  # strictly convex in the weights, so only the intercept can tie
        free = np.eye(k)[:, : int(frame.basis.intercept and not exact.any())]
    if free.size:
        sides = np.where(exact, 0.0, np.sign(found.forces))
        slack = np.maximum(sides * (reports - q @ c), 0.0)
        # The frame's origin is not the labels', and it is from the labels' that the norm is taken.
        from_zero = c + frame.origin / frame.unit * q.sum(axis=0)
        c = c + free @ _nearest(-from_zero @ free, sides[:, None] * (q @ free), slack)
    loss = np.abs(miss).sum()
    if not np.abs(reports - q @ c).sum() <= loss + 1e-9 * (loss + len(q)):
        raise SolverError("the least-norm fit among the optimal LAD fits could not be found")
    return c


def _nearest(target: Array, normals: Array, limits: Array) -> Array:
    """The point nearest to `target` with `normals` · x ≤ `limits`, where x = 0 is such a point.

    A primal active-set method, so that a distant target costs no accuracy in the constraints.
    """
    lengths = np.linalg.norm(normals, axis=1)
    real = lengths > 1e-10 * lengths.max()
    normals, limits = normals[real] / lengths[real, None], limits[real] / lengths[real]
    x, active = np.zeros(len(target)), list[int]()
    noise = 1e-13 * (1 + np.linalg.norm(target))
    for _ in range(100 + 50 * len(target)):
        weights = np.linalg.lstsq(normals[active].T, target - x)[0]
        step = target - x - weights @ normals[active]
        if (size := np.linalg.norm(step)) > noise:
            step -= np.linalg.lstsq(normals[active].T, step)[0] @ normals[active]
            rates = normals @ step
            closing = np.flatnonzero(rates > 1e-10 * size)
            times = np.maximum(limits[closing] - normals[closing] @ x, 0.0) / rates[closing]
            if len(closing) and times.min() < 1:
                x = x + times.min() * step
                active.append(int(closing[times.argmin()]))
                continue
            x = x + step
        if not active or weights.min() >= -noise:
            return x
        active.pop(int(weights.argmin()))
    raise SolverError("the least-norm fit among the optimal LAD fits could not be found")
