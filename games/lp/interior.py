"""A primal-dual interior-point method for the equilibrium program, of which LAD is a case.

    minimise   Σ (|above + u|^p + |below + v|^p) / p  +  cᵀ·curvature·c / 2  −  drive·c
    subject to t − aᵀc = u − v,   u, v ≥ 0.

`room` is (above, below) = (hi − t, t − lo), and 0 for an honest row. The multiplier of a row's
constraint is the force with which it pulls on the fit. As in Portnoy and Koenker's Frisch–Newton
method for LAD, each iteration is one weighted least-squares problem.

Arrays of length 2n hold the rows' u sides and then their v sides.
"""

import numpy as np

from ..arrays import Array
from ..compiled import compiled, vectorised
from .newton import secants
from .stiff import add, cholesky, combine, dot, gram, solve

_MAX_STEPS = 80


@vectorised
def _linearise(
    p: float, room: Array, split: Array, slack: Array, most: Array, give: Array
) -> tuple[float, float]:
    """Write the most force that each side can exert, and how far it gives under a unit more.

    Returns the means of the complementarity products and of the forces' sizes.
    """
    for i in range(len(split)):
        most[i] = room[i] + split[i]
    secants(most, p, 1e-200 ** (1 / max(p - 1, 1.0)), give)
    total = 0.0
    for i in range(len(split)):
        most[i] *= give[i]
        give[i] = split[i] / (slack[i] + split[i] * (p - 1) * give[i])
        total += abs(most[i])
    return dot(split, slack) / len(split), total / len(split)


@vectorised
def _direction(
    a: Array, lower: Array, copies: Array, weights: Array, unbalanced: Array, unmet: Array,
    forces: Array, most: Array, give: Array, aim: Array, d_split: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """The Newton step towards the products `aim` · split: of c, of the forces, and in `d_split`."""
    n = len(forces)
    d_forces, counted, right = np.empty(n), np.empty(n), unbalanced.copy()
    for i in range(n):
        d_split[i] = give[i] * (aim[i] - most[i] + forces[i])
    for i in range(n):
        d_split[n + i] = give[n + i] * (aim[n + i] - most[n + i] - forces[i])
    for i in range(n):
        d_forces[i] = weights[i] * (unmet[i] - d_split[i] + d_split[n + i])
    for i in range(n):
        counted[i] = copies[i] * (forces[i] + d_forces[i])
    for j in range(len(right)):
        right[j] += dot(counted, a[j])
    d_c = solve(lower, right)
    shift = combine(a, d_c)
    for i in range(n):
        d_forces[i] -= weights[i] * shift[i]
    for i in range(n):
        d_split[i] += give[i] * d_forces[i]
    for i in range(n):
        d_split[n + i] -= give[n + i] * d_forces[i]
    return d_c, d_forces


@vectorised
def _longest(split: Array, slack: Array, aim: Array, d_split: Array, d_slack: Array) -> float:
    """Write the slacks' step, and return how much of the step keeps everything positive."""
    rates = np.empty(len(split))
    for i in range(len(split)):
        shrink = d_split[i] / split[i]
        d_slack[i] = aim[i] - slack[i] * (1 + shrink)
        rates[i] = min(shrink, d_slack[i] / slack[i])
    fastest = -1e-9
    for rate in rates:
        if rate < fastest:
            fastest = rate
    return -1 / fastest


@compiled
def _trusted(p: float, room: Array, split: Array, d_split: Array) -> float:
    """How much of a step to take above p = 2, where forces soon outgrow their tangents."""
    largest, growth = 0.0, 1e-9
    for i in range(len(split)):
        largest = max(largest, abs(room[i] + split[i]))
    for i in range(len(split)):
        size = abs(room[i] + split[i]) + 0.3 * largest
        if d_split[i] > growth * size:
            growth = d_split[i] / size
    return 2 / (p - 2) / growth


@compiled
def follow_path(
    p: float, a: Array, peaks: Array, room: Array, copies: Array, curvature: Array, drive: Array,
    gap: float, c: Array, forces: Array, slack: Array,
) -> bool:  # fmt: skip
    """Move `c` to the optimum by Mehrotra's predictor and corrector. Returns whether it got there.

    Row i counts `copies[i]` times. The path ends when the mean complementarity is `gap` of the mean
    force. It writes the `forces`, given as zeros, and each side's `slack` as a share of that mean.
    """
    k, n = a.shape
    split, most, give = np.empty(2 * n), np.empty(2 * n), np.empty(2 * n)
    aim, d_split, d_slack = np.empty(2 * n), np.empty(2 * n), np.empty(2 * n)
    weights, counted, lower = np.empty(n), np.empty(n), np.empty((k, k))
    unmet, spread = combine(a, c), 1e-6
    for i in range(n):
        unmet[i] = peaks[i] - unmet[i]
        spread += abs(unmet[i]) / n / max(p - 1, 1.0)
    for i in range(n):
        split[i], split[n + i] = max(unmet[i], 0.0) + spread, max(-unmet[i], 0.0) + spread
        unmet[i] = 0.0
    slack.fill(1.0)
    typical = _linearise(p, room, split, slack, most, give)[1]
    for i in range(2 * n):
        slack[i] = abs(most[i]) + (0.1 * typical if p > 1 else 0.0)

    infeasible = 1.0  # the share that is left of the start's errors in the linear equations
    for _ in range(_MAX_STEPS):
        mean = _linearise(p, room, split, slack, most, give)[0]
        for i in range(n):
            # The small term caps the weight of rows at their peak, and keeps the system regular.
            weights[i] = 1 / (give[i] + give[n + i] + 1e-11 / typical)
            counted[i] = copies[i] * weights[i]
        gram(a, counted, lower)
        unbalanced = drive.copy()
        for j in range(k):
            add(lower[j], 1.0, curvature[j])
            # Without this, rounding error would drive c about a flat face of optima.
            lower[j, j] += 1e-14 * lower[j, j] + (1e-9 if p == 1 else 0.0)
            unbalanced[j] -= dot(c, curvature[j])
        if not (mean < 1e12 * typical and cholesky(lower) > 0):
            return False

        aim.fill(0.0)
        _direction(a, lower, copies, weights, unbalanced, unmet, forces, most, give, aim, d_split)
        length = min(_longest(split, slack, aim, d_split, d_slack), 1.0)
        left = 1 - length + length**2 * dot(d_split, d_slack) / (2 * n * mean)
        target, second_order = max(left**3, 1e-6) * mean, 1.0 if length > 0.1 else length
        for i in range(2 * n):
            aim[i] = (target - second_order * d_split[i] * d_slack[i]) / split[i]
        d_c, d_forces = _direction(
            a, lower, copies, weights, unbalanced, unmet, forces, most, give, aim, d_split
        )
        length = min(0.9995 * _longest(split, slack, aim, d_split, d_slack), 1.0)
        if p > 2:
            length = min(length, _trusted(p, room, split, d_split))
        add(c, length, d_c)
        add(forces, length, d_forces)
        add(split, length, d_split)
        add(slack, length, d_slack)

        unmet, total = combine(a, c), 0.0
        for i in range(n):
            unmet[i] = peaks[i] - unmet[i] - split[i] + split[n + i]
            total += abs(forces[i])
        if p > 1:
            typical = total / n + 1e-3 * typical
        infeasible *= 1 - length
        still = (
            infeasible <= max(gap, 1e-13)
            if p == 1
            else length > 0.5 and dot(d_c, d_c) <= 1e-2 * gap * n
        )
        if mean <= gap * typical and still:
            for i in range(2 * n):
                slack[i] /= typical
            return True
    return False


@vectorised
def fold(
    p: float, a: Array, miss: Array, room: Array, far: Array, forces: Array, curvature: Array
) -> None:
    """Write the forces and the curvature of the rows where `far` is 1, which miss their peaks."""
    n = len(miss)
    slope = np.empty(n)
    for i in range(n):
        forces[i] = miss[i] + (room[i] if miss[i] > 0 else -room[n + i])
    secants(forces, p, 1e-14, slope)
    for i in range(n):
        forces[i] *= slope[i] * far[i]
        slope[i] *= (p - 1) * far[i]
    if p > 1:
        gram(a, slope, curvature)
