"""Least squares in a box with few equations and many unknowns, compiled.

An active-set method in the manner of Stark and Parker's BVLS. It frees every variable that wants
to leave its bound at once, and follows each step along its projection on the box, so one iteration
can fix many variables. It starts from zero, the present report, which late in play is nearly right.
"""

import numpy as np

from .arrays import Array, Indices
from .compiled import compiled


@compiled
def solve(
    columns: Array, target: Array, lo: Array, hi: Array, ridge: float, offset: Array
) -> tuple[Array, bool]:
    """Minimise ‖`columns`ᵀ s − `target`‖² + `ridge` · ‖s + `offset`‖² over `lo` ≤ s ≤ `hi`.

    Needs lo ≤ 0 ≤ hi. Returns s, and whether the method converged.
    """
    step = np.zeros(len(lo))
    norms = np.sqrt((columns * columns).sum(axis=1))
    least_size = np.linalg.norm(target)
    if ridge:  # a step is then found as a whole lie, less the offset, and has its rounding error
        norms += np.sqrt(ridge)
        least_size += norms @ np.abs(offset)
    stalls = 0
    for _ in range(200 + 10 * len(target)):
        miss = target - step @ columns
        pull = columns @ miss - ridge * (step + offset)
        size = least_size + norms @ np.abs(step)  # of the terms that are rounded, not of the box
        noise = 1e-15 * size * norms
        leaves = ((step <= lo) & (pull > noise)) | ((step >= hi) & (pull < -noise))
        inside = (lo < step) & (step < hi)
        if not (leaves & (lo < hi)).any() and not (np.abs(pull) > noise)[inside].any():
            return step, True
        before = step.copy()
        free = np.flatnonzero(inside | (leaves & (lo < hi)))
        while len(free):
            miss = target - step @ columns
            part, lie = columns[free], (step + offset)[free]
            direction = _face_step(part, miss, ridge, lie)
            kept = _follow(part, miss, ridge, lie, direction, free, step, lo, hi)
            if len(kept) == len(free):
                break
            free = kept
        change = step - before
        progress = np.linalg.norm(change @ columns) + np.sqrt(ridge) * np.linalg.norm(change)
        stalls = stalls + 1 if progress <= 1e-14 * size else 0
        if stalls == 3:
            return step, True
    return step, False


@compiled
def _face_step(part: Array, miss: Array, ridge: float, lie: Array) -> Array:
    """The shortest step to the optimum over the free variables, ignoring their bounds."""
    left, values, right = np.linalg.svd(part, full_matrices=False)
    left, right = np.ascontiguousarray(left), np.ascontiguousarray(right)
    gains = np.zeros(len(values))
    for j in range(len(values)):
        if values[j] > 1e-14 * values[0]:
            gains[j] = values[j] / (values[j] ** 2 + ridge)
    step: Array = left @ (gains * (right @ (miss + lie @ part if ridge else miss)))
    return step - lie if ridge else step


@compiled
def _follow(
    part: Array, miss: Array, ridge: float, lie: Array, direction: Array, free: Indices,
    step: Array, lo: Array, hi: Array,
) -> Indices:  # fmt: skip
    """Move `step` to the first minimum along the projected ray. Returns who is still free."""
    hits = np.full(len(free), np.inf)
    for k in range(len(free)):
        i = free[k]
        if direction[k]:
            hits[k] = ((hi[i] if direction[k] > 0 else lo[i]) - step[i]) / direction[k]
    time, end = hits.min(), 1.0
    if time < 1:  # up to the first bound the cost falls, as it does up to 1
        velocity, speed, drift = direction @ part, direction @ direction, direction @ lie
        miss = miss - time * velocity
        for k in np.argsort(hits):
            if hits[k] > time:
                slope, curvature = -ridge * (drift + time * speed), ridge * speed
                for j in range(len(miss)):
                    slope += velocity[j] * miss[j]
                    curvature += velocity[j] ** 2
                end = time + (slope / curvature if slope > 0 and curvature > 0 else 0.0)
                if end < hits[k]:
                    break
            for j in range(len(miss)):
                miss[j] -= (hits[k] - time) * velocity[j]
                velocity[j] -= direction[k] * part[k, j]
            time = end = hits[k]
            speed -= direction[k] ** 2
            drift -= direction[k] * lie[k]
    for k in range(len(free)):
        i = free[k]
        edge = hi[i] if direction[k] > 0 else lo[i]
        step[i] = edge if hits[k] <= end else min(max(step[i] + end * direction[k], lo[i]), hi[i])
    still_free: Indices = free[hits > end]
    return still_free
