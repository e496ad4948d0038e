"""A primal-dual interior-point method for the equilibrium program, of which every fit is a case.

    minimise   Σ w · (ℓ(hi, θ − u) + ℓ(lo, θ + v))  +  cᵀ·curvature·c / 2  −  drive·c
    subject to miss − aᵀc = u − v,   u, v ≥ 0.

θ is the score at a row's peak, and `miss` its distance from the score at c = 0. An honest row has
lo = hi. A lasso row has θ = 0 and a constant force. The multiplier of a row's constraint is the
force with which it pulls on the fit, times its weight w. As in Portnoy and Koenker's Frisch–Newton
method for LAD, each iteration is one weighted least-squares problem.

On many rows it uses their preprocessing (1997) too. A sample gives a rough fit. A row far from it
stays on its side of its peak, where its cost is smooth, so all such rows fold into one quadratic.
The rest are solved exactly, and the fold is redone until nothing changes.

The iterations are compiled because searches and sweeps solve small programs by the thousand, which
takes NumPy two or three times as long. Arrays of length 2n hold the u sides and then the v sides.
"""

from typing import NamedTuple

import numpy as np

from ....support.arrays import Array, Indices
from ....support.compiled import compiled, vectorised
from ...linear.basis import sample_by_leverage
from ..losses import PINBALL, POWER
from ..solver import NativeSolver
from .algebra import add, cholesky, combine, dot, gram, solve
from .forces import ABOVE, BY_RESIDUAL, CODE, PARAMETER, STEEPNESS, evaluate

#: The rows of the array `data`.
HI, LO, PEAK = range(3)
_MAX_STEPS = 80


class Optimum(NamedTuple):
    """Coordinates, each row's force, and how far that is from the most that the row could exert.

    The lasso's rows follow the data's.
    """

    c: Array
    forces: Array
    slack: Array


def optimum(
    solver: NativeSolver, targets: Array, lo: Array, hi: Array, start: Array, gap: float
) -> Optimum | None:
    """Solve the program for the scores `targets`, from near `start`, or give up."""
    n, k = solver.basis.q.shape
    if not k:
        return Optimum(np.zeros(0), np.zeros(n), np.zeros(n))
    data = np.array([hi, lo, targets])
    if solver.shape.by_residual:
        data -= targets
    program, size = _ScreenedProgram(solver, targets, data), int((n * k) ** (2 / 3)) + 50
    found = program.screened(start, size, gap) if n > max(3 * size, 1500) else None
    return found or program.on_rows(np.arange(n), start, gap)


class _ScreenedProgram(NamedTuple):
    solver: NativeSolver
    targets: Array
    data: Array

    def on_rows(
        self,
        rows: Indices,
        start: Array,
        gap: float,
        copies: Array | float = 1.0,
        folded: tuple[Array, Array] | None = None,
    ) -> Optimum | None:
        """Solve on some `rows`, with the curvature and the net force of the `folded` rest."""
        solver, data = self.solver, self.data.take(rows, axis=1)
        a, targets, force = solver.columns.take(rows, axis=1), self.targets[rows], 1.0
        weights = copies * solver.weight[rows]
        if len(solver.l1):  # its rows are stretched so that they pull about as hard as the others
            miss = targets - start @ a
            force = float(np.abs(self._pulls(data, miss)[0]).mean()) or 1.0
            a = np.hstack([a, solver.lasso.T * np.minimum(solver.l1 / force, 1e12)])
            targets = np.append(targets, np.zeros(len(solver.l1)))
            weights = np.append(weights, np.ones(len(solver.l1)))
        n, ridge = len(targets), solver.ridge.T @ solver.ridge
        curvature, net = folded or (0.0, 0.0)
        change, forces, slack = np.zeros(len(start)), np.zeros(n), np.empty(2 * n)
        solved = _follow_path(
            solver.kernel_loss.array, np.ascontiguousarray(a), data, force, targets - start @ a,
            weights, ridge + curvature, net - ridge @ start, gap, change, forces, slack,
        )  # fmt: skip
        return Optimum(start + change, forces, np.minimum(slack[:n], slack[n:])) if solved else None

    def _pulls(self, data: Array, miss: Array) -> Array:
        """The forces and tangents of rows that miss their peaks, and so report a bound."""
        reports = np.where(miss > 0, data[HI], data[LO])
        return self.solver.kernel_loss.at(reports, data[PEAK] - miss)[:2]

    def screened(self, start: Array, size: int, gap: float) -> Optimum | None:
        """Solve with about `size` rows at a time, or give up."""
        solver, targets, data = self
        (n, k), loss = solver.basis.q.shape, solver.kernel_loss.array
        leverage, design = solver.basis.leverage, solver.columns[:, :n]
        sample, chance = sample_by_leverage(solver.weight * leverage, size / 3)
        rough = self.on_rows(sample, start, 1e-3, copies=1 / chance)
        if rough is None:
            return None
        c, reach, width = rough.c, np.sqrt(leverage) + 1e-150, size
        miss = targets - c @ design
        fold_is_exact = loss[CODE] == PINBALL or (loss[CODE], loss[PARAMETER]) == (POWER, 2)
        for _ in range(20):
            if 2 * width > n:
                return None
            distance = np.abs(miss) / reach
            every = max(width // 500, 1)  # the cut need not be exact, so a sample can set it
            far = distance > np.partition(distance[::every], width // every)[width // every]
            near, half = np.flatnonzero(~far), np.zeros((k, k))
            forces, tangents = self._pulls(data, miss)
            forces[near] = tangents[near] = 0.0
            if loss[CODE] != PINBALL:
                gram(solver.columns, solver.weight * tangents, half)
            folded = np.tril(half) + np.tril(half, -1).T, design @ (solver.weight * forces)
            if (found := self.on_rows(near, c, gap, folded=folded)) is None:
                width *= 2
                continue
            moved = targets - found.c @ design
            crossings = np.count_nonzero(((moved > 0) != (miss > 0)) & far)
            if not crossings and (fold_is_exact or np.abs(moved - miss).max() <= 1e-7):
                forces, slack = np.append(forces, solver.l1), np.zeros(n + len(solver.l1))
                solved = np.append(near, np.arange(n, len(slack)))
                forces[solved], slack[solved] = found.forces, found.slack
                return Optimum(found.c, forces, slack)
            if crossings <= width:
                c, miss = found.c, moved
            if crossings > width // 10:
                width *= 2
            else:  # what is left to settle is small, so few rows can still cross
                at_peak = np.count_nonzero(np.abs(miss) < 1e-9)
                width = int(max(width // 8, 10 * k + 4 * crossings, 2 * at_peak))
        return None


@vectorised
def _linearise(
    loss: Array, data: Array, l1: float, split: Array, slack: Array,
    limit: Array, stretch: Array, work: Array,
) -> float:  # fmt: skip
    """Write the most force that each side can exert, and how far it stretches under a unit more.

    Returns the mean size of those forces.
    """
    n, rows, total = len(split) // 2, data.shape[1], 0.0
    for side in range(2):
        sign, start, peak = 1.0 - 2 * side, side * n, data[PEAK]
        own, spare, force, soft = split[start:], slack[start:], limit[start:], stretch[start:]
        for i in range(rows):  # the scores, for now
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
    a: Array, lower: Array, weights: Array, stiffness: Array, unbalanced: Array, unmet: Array,
    forces: Array, limit: Array, stretch: Array, aim: Array, d_split: Array,
) -> tuple[Array, Array]:  # fmt: skip
    """The Newton step towards the products `aim` · split: of c, of the forces, and in `d_split`."""
    n = len(forces)
    d_forces, counted, right = np.empty(n), np.empty(n), unbalanced.copy()
    for i in range(n):
        d_split[i] = stretch[i] * (aim[i] - limit[i] + forces[i])
    for i in range(n):
        d_split[n + i] = stretch[n + i] * (aim[n + i] - limit[n + i] - forces[i])
    for i in range(n):
        d_forces[i] = stiffness[i] * (unmet[i] - d_split[i] + d_split[n + i])
    for i in range(n):
        counted[i] = weights[i] * (forces[i] + d_forces[i])
    for j in range(len(right)):
        right[j] += dot(counted, a[j])
    d_c = solve(lower, right)
    shift = combine(a, d_c)
    for i in range(n):
        d_forces[i] -= stiffness[i] * shift[i]
    for i in range(n):
        d_split[i] += stretch[i] * d_forces[i]
    for i in range(n):
        d_split[n + i] -= stretch[n + i] * d_forces[i]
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
def _follow_path(
    loss: Array, a: Array, data: Array, l1: float, miss: Array, weights: Array, curvature: Array,
    drive: Array, gap: float, c: Array, forces: Array, slack: Array,
) -> bool:  # fmt: skip
    """Move `c` from zero to the optimum by Mehrotra's method. Returns whether it got there.

    Row i counts `weights[i]` times. The path ends once the mean complementarity is `gap` of the
    mean force. It writes the `forces`, given as zeros, and each side's `slack` as a share of that.
    """
    k, n = a.shape
    split, limit, stretch = np.empty(2 * n), np.empty(2 * n), np.empty(2 * n)
    aim, d_split, d_slack = np.empty(2 * n), np.empty(2 * n), np.empty(2 * n)
    stiffness, counted, work, lower = np.empty(n), np.empty(n), np.empty((3, n)), np.empty((k, k))
    unmet, spread, linear = np.zeros(n), 1e-6, loss[CODE] == PINBALL
    for i in range(data.shape[1]):
        spread += abs(miss[i]) / data.shape[1] / loss[STEEPNESS]
    for i in range(n):
        split[i], split[n + i] = max(miss[i], 0.0) + spread, max(-miss[i], 0.0) + spread
    slack.fill(1.0)
    typical = _linearise(loss, data, l1, split, slack, limit, stretch, work)
    for i in range(2 * n):
        slack[i] = abs(limit[i]) + (0.0 if linear else 0.1 * typical)

    infeasible = 1.0  # the share that is left of the start's errors in the linear equations
    for _ in range(_MAX_STEPS):
        _linearise(loss, data, l1, split, slack, limit, stretch, work)
        mean = dot(split, slack) / (2 * n)
        for i in range(n):
            # The small term caps the stiffness of rows at their peak, and keeps the system regular.
            stiffness[i] = 1 / (stretch[i] + stretch[n + i] + 1e-11 / typical)
            counted[i] = weights[i] * stiffness[i]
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
        _direction(
            a, lower, weights, stiffness, unbalanced, unmet, forces, limit, stretch, aim, d_split
        )
        length = min(_longest(split, slack, aim, d_split, d_slack), 1.0)
        left = 1 - length + length**2 * dot(d_split, d_slack) / (2 * n * mean)
        target, second_order = max(left**3, 1e-6) * mean, 1.0 if length > 0.1 else length
        for i in range(2 * n):
            aim[i] = (target - second_order * d_split[i] * d_slack[i]) / split[i]
        d_c, d_forces = _direction(
            a, lower, weights, stiffness, unbalanced, unmet, forces, limit, stretch, aim, d_split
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
