"""Costs of lying under least squares and ridge, for agents with one row.

At a best response an agent's lie is a rising function of its miss, t − z: one ramp upwards and one
downwards, each of which may be a step. So the equilibrium's coordinates c minimise a strongly
convex, piecewise quadratic function, whose gradient is c − Qᵀr(c). Newton's method finds the
minimum. Steps are smoothed by the method of multipliers, and on many rows a sample first tells
which ramps are in doubt.
"""

from typing import NamedTuple

import numpy as np

from ...arrays import Array, Indices, Mask
from ...costs import INDIFFERENCE
from ...setting import Setting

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


def ramps_of(setting: Setting, leverage: Array, strategic: Mask) -> Ramps:
    """Each row's ramps. Those of a row that is not `strategic`, or has no influence, are flat."""
    power, over, under, lie_cost, lie_power = setting.cost_table.of(setting.owner)
    cap, threshold, run = np.empty((3, 2, len(leverage)))
    np.subtract(setting.hi, setting.y, out=cap[0])
    np.subtract(setting.y, setting.lo, out=cap[1])
    moves = strategic & (leverage > 0)
    cap[:, ~moves] = 0.0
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
    q: Array, leverage: Array, miss: Array, ramps: Ramps, tol: float
) -> Array | None:
    """Each row's lie, to within gaps of `tol`, given its `miss` at the truth.

    None if there is no equilibrium.
    """
    (n, k), (threshold, run, cap) = q.shape, ramps
    c, width = np.zeros(k), int((n * k) ** (2 / 3)) + 500
    if n > 8 * width:
        # Sampling by leverage keeps rare rows that decide a coordinate, such as a small category.
        chance = np.minimum(width / 4 * (1 / n + leverage / (leverage.sum() or 1.0)), 1.0)
        rows = np.flatnonzero(np.random.default_rng(0).random(n) < chance)
        share = chance[rows]
        copied = Ramps(threshold[:, rows], run[:, rows] * share, cap[:, rows] / share)
        sample = _Program.of(
            q[rows], _SIDES * miss[rows] - copied.threshold, copied, copied.cap > 0
        )
        if sample.solve(np.zeros(k), 1e-3 * float(np.abs(miss[rows]).mean()), 4) is None:
            return None
        c, miss = sample.change, miss - q @ sample.change
    else:
        width = 2 * n

    urge = _SIDES * miss - threshold
    with np.errstate(invalid="ignore"):  # a step with no cap never levels off
        distance = np.maximum(-urge, np.fmax(urge - run * cap, -np.inf))
    distance /= np.sqrt(leverage) + 1e-150
    np.copyto(distance, np.inf, where=cap == 0)
    flat = distance.ravel()[:: 1 + n // 20_000]
    flat = np.sort(flat[flat > 0])
    while True:  # solve for the ramps near their slopes, and check that the others stay level
        place = width * (1 + len(flat)) // n // 2
        near = distance <= (flat[place] if place < len(flat) else np.inf)
        near &= cap > 0
        sizes = np.where(near | (urge <= 0), 0.0, cap)
        program = _Program.of(q, urge, ramps, near)
        if (found := program.solve(c - (sizes[0] - sizes[1]) @ q, tol)) is None:
            return None
        moved = np.abs(q @ program.change) / (np.sqrt(leverage) + 1e-150)
        if (near | (moved <= distance)).all():
            sizes[near] = found
            return np.asarray(sizes[0] - sizes[1])
        width *= 3


class _Program:
    """Some ramps, each with a size of lie to be found.

    A ramp's lie adds its size times its row of `a` to the fit. Its `urge` is its miss less its
    threshold, and is kept up to date as the fit makes its `change`, so that a tiny urge keeps its
    digits.
    """

    def __init__(self, a: Array, urge: Array, run: Array, cap: Array) -> None:
        self._a, self._urge, self._run, self._cap = a, urge, run, cap
        self.change = np.zeros(a.shape[1])

    @classmethod
    def of(cls, q: Array, urge: Array, ramps: Ramps, chosen: Mask) -> "_Program":
        places = np.flatnonzero(chosen)
        a = q.take(places, axis=0, mode="wrap")
        a[np.count_nonzero(chosen[0]) :] *= -1
        return cls(a, urge.take(places), ramps.run.take(places), ramps.cap.take(places))

    def solve(self, excess: Array, tol: float, stages: int = 40) -> Array | None:
        """The sizes at equilibrium, where the fit now has an `excess` that no other lie explains.

        Each stage makes every ramp at least as gentle as `least_run`, about the last sizes.
        """
        a, run, cap = self._a, self._run, self._cap
        best = sizes = np.zeros(len(a))
        few, least_gap = slice(None, None, 1 + len(a) // 1000), np.inf
        if not (urges := np.abs(self._urge[few])).any():
            urges = np.array([float(np.abs(self._urge).max(initial=tol))])
        caps = cap[few][np.isfinite(cap[few])]
        least_run = 0.3 * float(urges.mean() / np.median(caps)) if len(caps) else 0.01
        least_run = min(least_run, 0.1)
        floor = 1e-12 * float(np.square(a[few]).sum(axis=1).max(initial=0.0))
        for _ in range(stages):
            runs = np.maximum(run, max(least_run, floor))
            wanted = (self._urge + (runs - run) * sizes) / runs
            sizes, excess = self._newton(wanted, 1 / runs, sizes, excess, tol)
            pull = (self._urge + a @ excess - run * sizes) / (1 + run)
            if (gap := np.abs(pull.clip(-sizes, cap - sizes)).max(initial=0.0)) < least_gap:
                best, least_gap = sizes, gap
            if gap <= tol:
                return sizes
            least_run /= 10
        return None if self._runs_away(sizes) else best

    def _newton(
        self, wanted: Array, slopes: Array, sizes: Array, excess: Array, tol: float
    ) -> tuple[Array, Array]:
        """Move the fit until the sizes, `wanted` within their caps, explain it."""
        a, cap, identity = self._a, self._cap, np.eye(len(excess))
        pieces = _pieces(wanted, cap)
        for _ in range(100):
            before, sizes = sizes, wanted.clip(0.0, cap)
            excess = excess - (sizes - before) @ a
            if not len(excess) or np.abs(excess).max() <= 0.01 * tol:
                break
            sloping = np.flatnonzero(pieces == 1)
            part = a.take(sloping, axis=0)
            part *= np.sqrt(slopes.take(sloping))[:, None]
            curvature = part.T @ part
            step = np.linalg.solve(curvature + (1 + 1e-15 * curvature.trace()) * identity, -excess)
            shift = a @ step
            fall = slopes * shift
            bends = np.flatnonzero(_pieces(wanted - fall, cap) != pieces)
            length = _length(-float(step @ excess), wanted, fall, shift, cap, pieces, bends)
            wanted = wanted - length * fall
            self._urge -= length * shift
            self.change += length * step
            excess = excess + length * step
            pieces[bends] = _pieces(wanted[bends], cap[bends])
            if not len(bends):
                before, sizes = sizes, wanted.clip(0.0, cap)
                return sizes, excess - (sizes - before) @ a
        return sizes, excess

    def _runs_away(self, sizes: Array) -> bool:
        """Whether no fit contents all the steps that have no cap, so that lies grow for ever."""
        from scipy.optimize import linprog

        endless = np.flatnonzero((self._run == 0) & np.isinf(self._cap) & (sizes > 0))
        endless = endless[np.argsort(-sizes[endless])[:5000]]
        if not (size := np.abs(self._urge[endless]).max(initial=0.0)):
            return False
        a, urge = self._a[endless], self._urge[endless] / size
        return bool(linprog(np.zeros(a.shape[1]), -a, -urge, bounds=(None, None)).status == 2)


def _pieces(wanted: Array, cap: Array) -> "np.ndarray[tuple[int, ...], np.dtype[np.int8]]":
    """0 below a ramp's slope, 1 on it, and 2 at its cap."""
    return (wanted > 0).view(np.int8) + (wanted >= cap).view(np.int8)


def _length(
    descent: float, wanted: Array, fall: Array, shift: Array, cap: Array,
    pieces: "np.ndarray[tuple[int, ...], np.dtype[np.int8]]", bends: Indices,
) -> float:  # fmt: skip
    """How much of a Newton step to take. Only the ramps that it `bends` can shorten it."""
    from scipy.optimize import brentq

    wanted, fall, shift, cap = wanted[bends], fall[bends], shift[bends], cap[bends]
    start, expected = wanted.clip(0.0, cap), fall * (pieces[bends] == 1)

    def slope(length: float) -> float:
        surprise = (wanted - length * fall).clip(0.0, cap) - start + length * expected
        return (length - 1) * descent - float(shift @ surprise)

    if descent <= 0 or slope(1.0) <= 0:
        return 1.0
    return float(brentq(slope, 0.0, 1.0, xtol=1e-300, rtol=1e-10, maxiter=200, disp=False))
