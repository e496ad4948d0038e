"""A primal-dual interior-point method for the equilibrium program, of which every fit is a case.

    minimise   Σ ℓ(hi, θ − u) + ℓ(lo, θ + v)  +  cᵀ·curvature·c / 2  −  drive·c
    subject to miss − aᵀc = u − v,   u, v ≥ 0.

θ is the score at a row's peak, and `miss` its distance from the score at c = 0. An honest row has
lo = hi. A lasso row has θ = 0 and a constant force. The multiplier of a row's constraint is the
force with which it pulls on the fit. As in Portnoy and Koenker's Frisch–Newton method for LAD, each
iteration is one weighted least-squares problem.

Arrays of length 2n hold the rows' u sides and then their v sides.
"""

import numpy as np

from ....support.arrays import Array
from ....support.compiled import compiled, vectorised
from ..losses import PINBALL
from .algebra import add, cholesky, combine, dot, gram, solve
from .forces import ABOVE, BY_RESIDUAL, CODE, STEEPNESS, evaluate

#: The rows of the array `data`.
HI, LO, PEAK = range(3)
_MAX_STEPS = 80


@vectorised
def _linearise(
    loss: Array, data: Array, l1: float, split: Array, slack: Array,
    most: Array, give: Array, work: Array,
) -> float:  # fmt: skip
    """Write the most force that each side can exert, and how far it gives under a unit more.

    Returns the mean size of those forces.
    """
    n, rows, total = len(split) // 2, data.shape[1], 0.0
    for side in range(2):
        sign, start, peak = 1.0 - 2 * side, side * n, data[PEAK]
        own, spare, force, soft = split[start:], slack[start:], most[start:], give[start:]
        for i in range(rows):
            soft[i] = peak[i] - sign * own[i]
        evaluate(loss, data[side], soft, work)
        for i in range(rows, n):
            work[0, i], work[1, i] = sign * l1, 0.0
        pull, tangent = work[0], work[1]
        for i in range(n):
            force[i] = sign * pull[i]
            total += abs(pull[i])
        for i in range(n):
            soft[i] = own[i] / (spare[i] + own[i] * tangent[i])
    return total / len(split)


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
def _trusted(loss: Array, data: Array, split: Array, d_split: Array) -> float:
    """How much of a step to take where forces soon outgrow their tangents."""
    n, rows, largest, growth = len(split) // 2, data.shape[1], 0.0, 1e-9
    for side in range(2 if loss[BY_RESIDUAL] else 0):
        for i in range(rows):
            largest = max(largest, abs((1 - 2 * side) * data[side, i] + split[side * n + i]))
    for side in range(2):
        for i in range(rows):
            size = abs((1 - 2 * side) * data[side, i] + split[side * n + i]) + 0.3 * largest
            room = (
                size / (loss[STEEPNESS] - 1) if loss[BY_RESIDUAL] else 1 + split[side * n + i] / 4
            )
            if d_split[side * n + i] > growth * room:
                growth = d_split[side * n + i] / room
    return 2 / growth


@compiled
def follow_path(
    loss: Array, a: Array, data: Array, l1: float, miss: Array, copies: Array, curvature: Array,
    drive: Array, gap: float, c: Array, forces: Array, slack: Array,
) -> bool:  # fmt: skip
    """Move `c` from zero to the optimum by Mehrotra's method. Returns whether it got there.

    Row i counts `copies[i]` times. The path ends when the mean complementarity is `gap` of the mean
    force. It writes the `forces`, given as zeros, and each side's `slack` as a share of that mean.
    """
    k, n = a.shape
    split, most, give, work = np.empty(2 * n), np.empty(2 * n), np.empty(2 * n), np.empty((3, n))
    aim, d_split, d_slack = np.empty(2 * n), np.empty(2 * n), np.empty(2 * n)
    weights, counted, lower = np.empty(n), np.empty(n), np.empty((k, k))
    unmet, spread, linear = np.zeros(n), 1e-6, loss[CODE] == PINBALL
    for i in range(data.shape[1]):
        spread += abs(miss[i]) / data.shape[1] / loss[STEEPNESS]
    for i in range(n):
        split[i], split[n + i] = max(miss[i], 0.0) + spread, max(-miss[i], 0.0) + spread
    slack.fill(1.0)
    typical = _linearise(loss, data, l1, split, slack, most, give, work)
    for i in range(2 * n):
        slack[i] = abs(most[i]) + (0.0 if linear else 0.1 * typical)

    infeasible = 1.0  # the share that is left of the start's errors in the linear equations
    for _ in range(_MAX_STEPS):
        _linearise(loss, data, l1, split, slack, most, give, work)
        mean = dot(split, slack) / (2 * n)
        for i in range(n):
            # The small term caps the weight of rows at their peak, and keeps the system regular.
            weights[i] = 1 / (give[i] + give[n + i] + 1e-11 / typical)
            counted[i] = copies[i] * weights[i]
        gram(a, counted, lower)
        unbalanced = drive.copy()
        for j in range(k):
            add(lower[j], 1.0, curvature[j])
            # Without this, rounding error would drive c about a flat face of optima.
            lower[j, j] += 1e-14 * lower[j, j] + (1e-9 * typical if loss[ABOVE] < np.inf else 0.0)
            unbalanced[j] -= dot(c, curvature[j])
        if not (mean < 1e12 * typical and cholesky(lower)):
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
        if loss[STEEPNESS] > 1 or not loss[BY_RESIDUAL]:
            length = min(length, _trusted(loss, data, split, d_split))
        add(c, length, d_c)
        add(forces, length, d_forces)
        add(split, length, d_split)
        add(slack, length, d_slack)

        unmet, total = combine(a, c), 0.0
        for i in range(n):
            unmet[i] = miss[i] - unmet[i] - split[i] + split[n + i]
            total += abs(forces[i])
        if not linear:
            typical = total / n + 1e-3 * typical
        infeasible *= 1 - length
        still = (
            infeasible <= max(gap, 1e-13)
            if linear
            else length > 0.5 and dot(d_c, d_c) <= 1e-2 * gap * n
        )
        if mean <= gap * typical and still:
            for i in range(2 * n):
                slack[i] /= typical
            return True
    return False
