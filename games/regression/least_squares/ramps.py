"""The convex program of lies that follow ramps: Newton's method, in the method of multipliers."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ....support.arrays import Array, Indices

#: For each ramp: 0 below its slope, 1 on it, and 2 at its cap.
Pieces: TypeAlias = NDArray[np.int8]
_BLOCK = 4096


class RunsAway(Exception):
    """No fit contents all the steps that have no cap, so lies grow for ever."""


class RampProgram:
    """Find each ramp's size, which is clip(`urge` / `run`, 0, `cap`) at the fit that they all make.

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
