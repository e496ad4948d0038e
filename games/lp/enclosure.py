"""Where the fit must be after some moves, proved without refitting.

Among many rows a move shifts the fit very little, and most moves go to a bound whatever that shift
is. Let the moves since an exact fit c₀ leave a net force G at c₀, and let H be a lower bound on the
loss's curvature within `radius` of c₀. The new fit c₀ + δ then has δᵀHδ ≤ G·δ. That is an ellipsoid
about H⁻¹G / 2, and the argument holds as long as it lies within the radius.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..compiled import compiled, inlined
from . import forces
from .newton import residuals, secants
from .stiff import add, cholesky, dot, gram, solve

force, stiffness = inlined(forces.force), inlined(forces.stiffness)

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


@compiled
def empty(k: int) -> Enclosure:
    """Room for an enclosure in `k` coordinates."""
    return Enclosure(np.zeros((k, k)), np.zeros((k, k)), np.zeros(k), np.zeros(k), np.zeros(3))


@inlined
def _flattest(residual: float, shift: float, p: float) -> float:
    """A residual at which ψ′ is below every chord of ψ from this `residual` to one within `shift`.

    Above p = 2 no chord from e, however long, has a slope below |e|^(p−2) / 2.
    """
    if p < 2:
        return abs(residual) + shift
    return float(max(abs(residual) - shift, abs(residual) * (2 * p - 2) ** (1 / (2 - p))))


@compiled
def _factor(box: Enclosure) -> bool:
    box.lower.fill(0.0)
    for j in range(len(box.net)):
        add(box.lower[j], 1.0, box.hessian[j])
    return cholesky(box.lower) > 1e-8


@compiled
def anchor(box: Enclosure, a: Array, reports: Array, c: Array, p: float, leverage: Array) -> None:
    """Start from `c`, the exact fit of `reports`."""
    k, n = len(c), len(reports)
    e, slope = residuals(a, reports, c)[:n], np.ones(a.shape[1])
    radius = 0.25 * np.sqrt(dot(e, e) / k) / max(p - 1, 1.0)
    for i in range(n):
        e[i] = _flattest(e[i], radius * np.sqrt(leverage[i]), p)
    secants(e, p, 1e-14, slope[:n])
    for i in range(n):
        slope[i] *= p - 1
    gram(a, slope, box.hessian)
    trace = 0.0 if _factor(box) else np.inf
    for j in range(k):
        box.net.fill(0.0)
        box.net[j] = 1.0
        trace += solve(box.lower, box.net)[j]
    box.net.fill(0.0)
    box.numbers[RADIUS], box.numbers[LEAST_CURVATURE] = radius, 1 / trace


@compiled
def widen(box: Enclosure, own: Array, before: float, after: float, p: float) -> bool:
    """Take in a move of the row `own` between two residuals at c₀, and say if the proof holds."""
    leverage, numbers = dot(own, own), box.numbers
    shift = numbers[RADIUS] * np.sqrt(leverage)
    change = stiffness(_flattest(after, shift, p), p) - stiffness(_flattest(before, shift, p), p)
    numbers[LEAST_CURVATURE] += min(change, 0.0) * leverage
    for j in range(len(own)):
        add(box.hessian[j], change * own[j], own)
    add(box.net, force(after, p) - force(before, p), own)
    if not (numbers[LEAST_CURVATURE] > 0 and _factor(box)):
        return False
    box.step.fill(0.0)
    add(box.step, 1.0, solve(box.lower, box.net))
    numbers[REACH] = np.sqrt(dot(box.step, box.net))
    farthest = np.sqrt(dot(box.step, box.step)) + numbers[REACH] / np.sqrt(numbers[LEAST_CURVATURE])
    return bool(farthest / 2 < numbers[RADIUS])


@compiled
def least_pull(box: Enclosure, own: Array, pull: float) -> float:
    """The value nearest to zero that t − z can now have for the row `own`, given `pull` at c₀."""
    centre = pull - dot(own, box.step) / 2
    margin = box.numbers[REACH] * np.sqrt(dot(own, solve(box.lower, own))) / 2 + 1e-9
    return float(np.copysign(max(abs(centre) - margin, 0.0), centre))
