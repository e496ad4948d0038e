"""Where the fit must be after some moves, proved without refitting.

Among many rows a move shifts the fit very little, and most moves go to a bound whatever that shift
is. Let the moves since an exact fit c₀ leave a net force G at c₀, and let H be a lower bound on the
loss's curvature within `radius` of c₀. The new fit c₀ + δ then has δᵀHδ ≤ G·δ. That is an ellipsoid
about H⁻¹G / 2, and the argument holds as long as it lies within the radius. A lasso, being convex,
can only make δ smaller.
"""

from typing import NamedTuple

import numpy as np

from ....support.arrays import Array
from ....support.compiled import compiled
from ..losses import POWER
from .algebra import add, cholesky, combine, dot, gram, solve
from .forces import ABOVE, BY_RESIDUAL, CODE, PARAMETER, STEEPNESS, evaluate

RADIUS, LEAST_CURVATURE, REACH = range(3)


class Enclosure(NamedTuple):
    """H's lower triangle and its factor, G, H⁻¹G, and the three numbers named above.

    The reach is √(GᵀH⁻¹G), and the least curvature is at most H's least eigenvalue.
    """

    hessian: Array
    lower: Array
    net: Array
    step: Array
    numbers: Array


def empty(k: int) -> Enclosure:
    """Room for an enclosure in `k` coordinates."""
    return Enclosure(np.zeros((k, k)), np.zeros((k, k)), np.zeros(k), np.zeros(k), np.zeros(3))


@compiled
def _least_slopes(loss: Array, reports: Array, scores: Array, shifts: Array, out: Array) -> None:
    """Write a slope below that of every chord of each force, from its score to within its shift.

    A built-in loss's curvature is least at one end, except that above p = 2 it has a valley. There
    no chord from a residual e, however long, has a slope below the tangent at a fixed share of e.
    """
    n, p = len(reports), loss[PARAMETER]
    values, ends = np.empty((3, n)), np.empty(n)
    for side in range(1 if loss[BY_RESIDUAL] else 2):
        for i in range(n):
            size = abs(reports[i] - scores[i])
            ends[i] = reports[i] - size - shifts[i]
            if not loss[BY_RESIDUAL]:
                ends[i] = scores[i] + (2 * side - 1) * shifts[i]
            elif loss[CODE] == POWER and p > 2:
                ends[i] = reports[i] - max(size - shifts[i], size * (2 * p - 2) ** (1 / (2 - p)))
        evaluate(loss, reports, ends, values)
        for i in range(n):
            out[i] = min(out[i], values[1, i]) if side else values[1, i]


@compiled
def _factor(box: Enclosure) -> bool:
    box.lower.fill(0.0)
    for j in range(len(box.net)):
        add(box.lower[j], 1.0, box.hessian[j])
    sound = cholesky(box.lower)
    for j in range(len(box.net)):
        sound = sound and box.lower[j, j] ** 2 > 1e-8 * max(box.hessian[j, j], box.hessian[0, 0])
    return sound


@compiled
def anchor(
    box: Enclosure, loss: Array, a: Array, l1: Array, weight: Array,
    reports: Array, c: Array, leverage: Array,
) -> None:  # fmt: skip
    """Start from `c`, the exact fit of `reports`."""
    k, n = len(c), len(reports)
    scores, shifts, slope = combine(a, c), np.empty(n), np.ones(a.shape[1] - len(l1))
    for i in range(n):  # about how far each score can move before its curvature changes much
        shifts[i] = min(abs(reports[i] - scores[i]), loss[ABOVE]) if loss[BY_RESIDUAL] else 1.0
    radius = 0.25 * np.sqrt(dot(shifts, shifts) / k) / loss[STEEPNESS]
    for i in range(n):
        shifts[i] = radius * np.sqrt(leverage[i])
    _least_slopes(loss, reports, scores, shifts, slope)
    for i in range(len(weight)):
        slope[i] *= weight[i]
    gram(a, slope, box.hessian)
    trace = 0.0 if _factor(box) else np.inf
    for j in range(k if trace == 0 else 0):
        box.net.fill(0.0)
        box.net[j] = 1.0
        trace += solve(box.lower, box.net)[j]
    box.net.fill(0.0)
    box.numbers[RADIUS], box.numbers[LEAST_CURVATURE] = radius, 1 / trace


@compiled
def widen(
    box: Enclosure, loss: Array, own: Array, weight: float,
    score: float, before: float, after: float,
) -> bool:  # fmt: skip
    """Take in a move of the row `own`, whose score at c₀ is given. Returns if the proof holds."""
    leverage, numbers, work = dot(own, own), box.numbers, np.empty((7, 2))
    reports, scores, shifts, slopes, values = work[0], work[1], work[2], work[3], work[4:]
    reports[0], reports[1] = before, after
    scores.fill(score)
    shifts.fill(numbers[RADIUS] * np.sqrt(leverage))
    _least_slopes(loss, reports, scores, shifts, slopes)
    evaluate(loss, reports, scores, values)
    change = weight * (slopes[1] - slopes[0])
    numbers[LEAST_CURVATURE] += min(change, 0.0) * leverage
    for j in range(len(own)):
        add(box.hessian[j], change * own[j], own)
    add(box.net, weight * (values[0, 1] - values[0, 0]), own)
    if not (numbers[LEAST_CURVATURE] > 0 and _factor(box)):
        return False
    box.step.fill(0.0)
    add(box.step, 1.0, solve(box.lower, box.net))
    numbers[REACH] = np.sqrt(dot(box.step, box.net))
    farthest = np.sqrt(dot(box.step, box.step)) + numbers[REACH] / np.sqrt(numbers[LEAST_CURVATURE])
    return bool(farthest / 2 < numbers[RADIUS])


@compiled
def score_range(box: Enclosure, own: Array, score: float) -> tuple[float, float]:
    """The least and the greatest that the row `own` can now score, given its `score` at c₀."""
    centre = score + dot(own, box.step) / 2
    margin = box.numbers[REACH] * np.sqrt(dot(own, solve(box.lower, own))) / 2 + 1e-9
    return centre - margin, centre + margin
