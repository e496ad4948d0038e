"""Costs of lying under least squares and ridge, for agents with one row.

At a best response an agent's lie is a rising function of its miss, t − z: one ramp upwards and one
downwards, each of which may be a step. So the equilibrium's coordinates c minimise a strongly
convex, piecewise quadratic function, whose gradient is c − Qᵀr(c). On many rows, a sample first
tells which ramps are in doubt, as in Portnoy and Koenker's method for LAD.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....support.arrays import EPS, Array, Indices, Mask
from ...costs import INDIFFERENCE
from ...setting import Setting
from ..basis import sample_by_leverage
from .ramps import RampProgram, RunsAway

_SIDES = np.array([[1.0], [-1.0]])


class Ramps(NamedTuple):
    """A row lies upwards by clip((miss − `threshold`) / `run`, 0, `cap`), and downwards likewise.

    Each array is 2 × rows, with the upward ramps first. A run of zero is a step.
    """

    threshold: Array
    run: Array
    cap: Array

    def fines(self, lies: Array) -> float | None:
        """What `lies` add to the potential. None while one is larger than any best response."""
        sizes = np.maximum(_SIDES * lies, 0.0)
        if (sizes > self.cap * (1 + 1e-9)).any():
            return None
        return float((sizes * (2 * self.threshold + self.run * sizes)).sum())

    def program(self, q: Array, miss: Array, chosen: Mask) -> RampProgram:
        """The program of the `chosen` ramps, while the others stay as they are."""
        places, upward = np.flatnonzero(chosen), np.count_nonzero(chosen[0])
        rows = places.copy()
        rows[upward:] -= len(q)
        a, urge = q.take(rows, axis=0), miss.take(rows)
        a[upward:] *= -1
        urge[upward:] *= -1
        urge -= self.threshold.take(places)
        return RampProgram(a, urge, self.run.take(places), self.cap.take(places))


def ramps_of(setting: Setting, leverage: Array, strategic: Mask) -> Ramps:
    """Each row's ramps. Those of a row that is not `strategic`, or has no influence, are flat."""
    power, over, under, lie_cost, lie_power = setting.cost_table.of(setting.owner)
    cap, threshold, run = np.zeros((3, 2, len(leverage)))
    moves = strategic & (leverage > 0)
    np.subtract(setting.hi, setting.y, out=cap[0], where=moves)
    np.subtract(setting.y, setting.lo, out=cap[1], where=moves)
    for side, weight in enumerate((under, over)):
        price = np.zeros(len(leverage))  # of a lie, at full influence
        np.divide(lie_cost / weight, leverage, out=price, where=moves & (lie_cost > 0))
        np.multiply(price, (power == 2) * (lie_power == 1) / 2, out=threshold[side])
        np.multiply(price, (power == 2) * (lie_power == 2), out=run[side])
        if np.any(power == 1):  # the reward is then constant, and only limits the lie
            with np.errstate(divide="ignore"):
                worth = np.where(price <= 1 + INDIFFERENCE, np.inf, 0.0)
                limit = np.where(lie_power == 2, 1 / (2 * price), worth)
            np.minimum(cap[side], limit, out=cap[side], where=power == 1)
    return Ramps(threshold, run, cap)


def equilibrium_lies(
    q: Array, leverage: Array, ramps: Ramps, misses: Callable[[Array], Array], tol: float
) -> Array | None:
    """Each row's lie, with gaps within `tol` if rounding allows. None if there is no equilibrium.

    `misses` gives each row's miss under some lies, from a fresh fit.
    """
    miss, (n, k) = misses(np.zeros(len(q))), q.shape
    try:
        if n > 8 * (width := int((n * k) ** (2 / 3)) + 500):
            sizes, doubtful = _screened(q, leverage, miss, ramps, width, tol)
        else:
            sizes, doubtful = np.zeros((2, n)), ramps.cap > 0
            sizes[doubtful] = ramps.program(q, miss, doubtful).solve(np.zeros(k), tol)
        # Huge lies, if only on the way, leave rounding error in the fit. So go on from a fresh one.
        for _ in range(8 if 1e4 * EPS * ramps.cap.max() > tol else 0):
            sizes -= sizes.min(axis=0)  # a row needs only one of its ramps
            before = sizes[doubtful]
            program = ramps.program(q, misses(sizes[0] - sizes[1]), doubtful)
            if (after := program.solve(np.zeros(k), tol, before)) is before:
                break
            sizes[doubtful] = after
    except RunsAway:
        return None
    return np.asarray(sizes[0] - sizes[1])


def _screened(
    q: Array, leverage: Array, miss: Array, ramps: Ramps, width: int, tol: float
) -> tuple[Array, Mask]:
    """Solve for about `width` ramps that are near their slopes, and any on them, while the others
    stay level. Returns the sizes of all, and which were solved for.
    """
    c, reach = _rough_fit(q, leverage, miss, ramps, width // 4), np.sqrt(leverage) + 1e-150
    miss = miss - q @ c
    urge = _SIDES * miss - ramps.threshold
    with np.errstate(invalid="ignore"):  # a step with no cap never levels off
        distance = np.fmax(-urge, urge - ramps.run * ramps.cap)
    distance /= reach
    movable, capped = ramps.cap > 0, urge > 0
    few: Indices = np.flatnonzero(movable.ravel()[:: (every := 1 + len(q) // 20_000)]) * every
    level = np.sort((found := distance.take(few))[found > 0])
    while True:
        cut = level[width // every] if width // every < len(level) else np.inf
        doubtful = (distance <= cut) & movable
        sizes = np.where(capped & ~doubtful, ramps.cap, 0.0)
        program = ramps.program(q, miss, doubtful)
        sizes[doubtful] = program.solve(c - (sizes[0] - sizes[1]) @ q, tol)
        if np.linalg.norm(change := (sizes[0] - sizes[1]) @ q - c) <= cut:
            return sizes, doubtful
        if (doubtful | ~movable | (np.abs(q @ change) / reach <= distance)).all():
            return sizes, doubtful
        width *= 3


def _rough_fit(q: Array, leverage: Array, miss: Array, ramps: Ramps, size: int) -> Array:
    """About how the equilibrium's coordinates differ from the truth's, from a sample."""
    rows, share = sample_by_leverage(leverage, size)
    copied = Ramps(ramps.threshold[:, rows], ramps.run[:, rows] * share, ramps.cap[:, rows] / share)
    program = copied.program(q[rows], miss[rows], copied.cap > 0)
    program.solve(np.zeros(q.shape[1]), 0.0, stages=3)
    return program.change
