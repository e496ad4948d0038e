"""The equilibrium of least squares and ridge among agents with one row, who may pay for lying.

At a best response an agent's lie is a rising function of its miss, t − z: one ramp upwards and one
downwards, each of which is a step if lying is free. So the equilibrium's coordinates c minimise a
strongly convex, piecewise quadratic function, whose gradient is c − Qᵀr(c). On many rows, a sample
first tells which ramps are in doubt, as in Portnoy and Koenker's method for LAD.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...support.arrays import EPS, Array, Indices, Mask
from ..costs import INDIFFERENCE
from ..setting import Setting
from .basis import Basis, root_weights, sample_by_leverage

#: For each ramp: 0 below its slope, 1 on it, and 2 at its cap.
Pieces: TypeAlias = NDArray[np.int8]
_BLOCK = 4096
_SIDES = np.array([[1.0], [-1.0]])


class Ramps(NamedTuple):
    """A row lies upwards by clip((miss − `threshold`) / `run`, 0, `cap`), and downwards likewise.

    Each array is 2 × rows, with the upward ramps first. A run of zero is a step.
    """

    threshold: Array
    run: Array
    cap: Array

    def fines(self, lies: Array, weight: Array) -> float | None:
        """What `lies` add to the potential. None while one is larger than any best response."""
        sizes = np.maximum(_SIDES * lies, 0.0)
        if (sizes > self.cap * (1 + 1e-9)).any():
            return None
        return float((weight * sizes * (2 * self.threshold + self.run * sizes)).sum())

    def program(self, q: Array, miss: Array, chosen: Mask) -> "RampProgram":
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


def equilibrium_reports(
    setting: Setting, basis: Basis, strategic: Mask, tol: float
) -> Array | None:
    """`equilibrium_lies` for the agents of a `setting`, as reports.

    Weights drop out once each row's lie and miss are multiplied by the root of its weight.
    """
    y, lo, hi, roots = setting.y, setting.lo, setting.hi, root_weights(setting)
    least, most = roots * (lo - y), roots * (hi - y)

    def reports(lies: Array) -> Array:
        return np.where(lies >= most, hi, np.where(lies <= least, lo, y + lies / roots))

    def misses(lies: Array) -> Array:
        return roots * (setting.peaks - basis.fitted(reports(lies) if lies.any() else y))

    ramps = ramps_of(setting, basis.leverage, strategic)
    ramps.threshold[:] *= roots
    ramps.cap[:] *= roots
    lies = equilibrium_lies(basis.rooted, basis.leverage, ramps, misses, tol * roots.min())
    return None if lies is None else reports(lies)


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


class RunsAway(Exception):
    """No fit contents all the steps that have no cap, so lies grow for ever."""


class RampProgram:
    """Find each ramp's size, which is clip(`urge` / `run`, 0, `cap`) at the fit that they all make.

    It is Newton's method, within the method of multipliers.

    A ramp adds its size times its row of `a` to the fit. The urges are kept up to date as the fit
    makes its `change`, and never computed anew, so that a tiny one keeps its digits.
    """

    def __init__(self, a: Array, urge: Array, run: Array, cap: Array) -> None:
        self._a, self._urge, self._run, self._cap = a, urge, run, cap
        self.change = np.zeros(a.shape[1])

    def solve(
        self, excess: Array, tol: float, start: Array | None = None, stages: int = 40
    ) -> Array:
        """The sizes at equilibrium: `start`, by default zeros, if its gaps are within `tol`.

        The fit now has an `excess` over what the lies explain. Each stage makes the ramps that are
        too steep gentler, about their last sizes, and the next makes them less so.
        """
        a, run, cap = self._a, self._run, self._cap
        best = sizes = np.zeros(len(a)) if start is None else start
        if (least_gap := self._gap(sizes, excess)) <= 0.9 * tol:
            return sizes
        few = slice(None, None, 1 + len(a) // 1000)
        caps = cap[few][np.isfinite(cap[few])]
        gentlest = 0.1
        if start is None and len(caps):
            gentlest = min(gentlest, 0.3 * np.abs(self._urge[few]).mean() / np.median(caps))
        steepest = 1e-12 * float(np.square(a[few]).sum(axis=1).max())
        for stage in range(stages):
            runs = np.maximum(run, max(gentlest / 10**stage, steepest))
            wanted = (self._urge + (runs - run) * sizes) / runs
            sizes, excess = self._newton(wanted, 1 / runs, sizes, excess, tol)
            stalled = (gap := self._gap(sizes, excess)) > least_gap / 2
            if gap < least_gap:
                best, least_gap = sizes, gap
            if least_gap <= tol * (0.5 if stalled else 0.01):
                return best
        self._check_bounded(sizes)
        return best

    def _gap(self, sizes: Array, excess: Array) -> float:
        pull = self._a @ excess
        pull += self._urge
        pull -= self._run * sizes
        pull /= 1 + self._run
        np.minimum(np.maximum(pull, -sizes, out=pull), self._cap - sizes, out=pull)
        return float(np.abs(pull, out=pull).max(initial=0.0))

    def _newton(
        self, wanted: Array, slopes: Array, sizes: Array, excess: Array, tol: float
    ) -> tuple[Array, Array]:
        """Move the fit until the sizes, `wanted` within their caps, explain it."""
        a, cap, identity = self._a, self._cap, np.eye(len(excess))
        pieces, settled = _pieces(wanted, cap), False
        curvature = self._curvature(np.flatnonzero(pieces == 1), slopes)
        for _ in range(100):
            before, sizes = sizes, _within(wanted, cap)
            excess = excess - (sizes - before) @ a
            if settled or np.abs(excess).max() <= 1e-3 * tol:
                break
            step = np.linalg.solve(curvature + (1 + 1e-15 * curvature.trace()) * identity, -excess)
            shift = a @ step
            fall = slopes * shift
            bends = np.flatnonzero(_pieces(wanted - fall, cap) != pieces)
            bent = (array[bends] for array in (wanted, fall, shift, cap))
            if (length := _length(-float(step @ excess), *bent)) < 1:
                step, shift, fall = length * step, length * shift, length * fall
            wanted -= fall
            self._urge -= shift
            self.change += step
            excess, settled = excess + step, not len(bends)
            was_on = pieces[bends] == 1
            pieces[bends] = _pieces(wanted[bends], cap[bends])
            if np.count_nonzero(on := pieces == 1) < 4 * len(bends):
                curvature = self._curvature(np.flatnonzero(on), slopes)
            else:
                curvature += self._curvature(bends[on[bends]], slopes)
                curvature -= self._curvature(bends[was_on], slopes)
        return sizes, excess

    def _curvature(self, ramps: Indices, slopes: Array) -> Array:
        """Σ slope · a aᵀ over some ramps, in blocks that stay in the cache."""
        total = np.zeros((len(self.change), len(self.change)))
        for start in range(0, len(ramps), _BLOCK):
            part = self._a.take(block := ramps[start : start + _BLOCK], axis=0)
            total += (part.T * slopes.take(block)) @ part
        return total

    def _check_bounded(self, sizes: Array) -> None:
        endless = np.flatnonzero((self._run == 0) & np.isinf(self._cap) & (sizes > 0))
        endless = endless[np.argsort(-sizes[endless])[:5000]]
        if size := np.abs(self._urge[endless]).max(initial=0.0):
            from scipy.optimize import linprog

            a, urge = self._a[endless], self._urge[endless] / size
            if linprog(np.zeros(a.shape[1]), -a, -urge, bounds=(None, None)).status == 2:
                raise RunsAway


def _within(wanted: Array, cap: Array) -> Array:
    sizes = np.minimum(wanted, cap)
    return np.maximum(sizes, 0.0, out=sizes)


def _pieces(wanted: Array, cap: Array) -> Pieces:
    return (wanted > 0).view(np.int8) + (wanted >= cap).view(np.int8)


def _length(descent: float, wanted: Array, fall: Array, shift: Array, cap: Array) -> float:
    """How much of a Newton step to take, given the ramps that it takes to another piece."""
    from scipy.optimize import brentq

    start, expected = _within(wanted, cap), fall * (_pieces(wanted, cap) == 1)

    def slope(length: float) -> float:
        surprise = _within(wanted - length * fall, cap) - start + length * expected
        return (length - 1) * descent - float(shift @ surprise)

    if descent <= 0 or slope(1.0) <= 0:
        return 1.0
    return float(brentq(slope, 0.0, 1.0, xtol=1e-300, rtol=1e-10, maxiter=200, disp=False))
