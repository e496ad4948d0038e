"""The equilibrium of an ℓp game with no regulariser or ridge, found without play."""

from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias

import numpy as np

from ..arrays import Array, Mask
from ..board import NATIVE_TOL, SolverError, report_gap
from ..setting import Setting
from . import screening
from .forces import residual
from .frame import Frame, reports_outward

#: Reports that may be an equilibrium, each with coordinates close to their fit.
Candidates: TypeAlias = Iterator[tuple[Array, Array]]


def equilibrium(frame: Frame, setting: Setting, strategic: Mask) -> Array:
    """Equilibrium reports, checked by a refit. Rows with no influence or no room tell the truth."""
    free = strategic & (frame.leverage > 0) & (setting.lo < setting.hi)
    if not free.any():
        return setting.y.copy()
    limits = [np.where(free, given, setting.y) for given in (setting.peaks, setting.lo, setting.hi)]
    peaks, lo, hi = map(frame.inward, limits)
    tol = NATIVE_TOL * setting.scale / frame.unit
    best, least = peaks, np.inf
    methods = (_by_perfect_fit, _by_interior_point, _by_exaggeration)
    for reports, c in chain.from_iterable(method(frame, peaks, lo, hi) for method in methods):
        pull = peaks - frame.basis.q @ frame.fit(reports, c)
        if (gap := report_gap(pull, reports, lo, hi).max()) < least:
            best, least = reports, gap
        if least <= 0.05 * tol:
            break
    if not least <= max(tol, 1e-13 * max(-lo.min(), hi.max())):
        raise SolverError(f"the direct solver did not reach an equilibrium at p = {frame.p:g}")
    return reports_outward(best, frame.origin, frame.unit, *limits[1:])


def _by_perfect_fit(frame: Frame, peaks: Array, lo: Array, hi: Array) -> Candidates:
    """If one model meets every peak there are no forces to balance, and nobody need lie."""
    c = peaks @ frame.basis.q
    if abs(peaks @ peaks - c @ c) <= 1e-12 * (peaks @ peaks):
        yield np.clip(peaks, lo, hi), c


def _by_interior_point(frame: Frame, peaks: Array, lo: Array, hi: Array) -> Candidates:
    """The quick way: a row off its peak reports a bound, and the others r = z + ψ⁻¹(force)."""
    if found := screening.solve(frame, peaks, np.array([hi - peaks, peaks - lo]), 1e-15):
        miss = peaks - frame.basis.q @ found.c
        reports = np.where(miss > 0, hi, lo)
        held = np.flatnonzero(np.abs(miss) <= np.maximum(1e-3 * found.slack, 1e-12))
        lies = residual(found.forces[held], frame.p)
        reports[held] = np.clip(peaks[held] - miss[held] + lies, lo[held], hi[held])
        yield reports, found.c


def _by_exaggeration(frame: Frame, peaks: Array, lo: Array, hi: Array) -> Candidates:
    """The sure way, for forces too unequal for one barrier parameter to suit them all.

    Each agent overstates its miss t − z by a common gain, as far as its bounds allow. That is a
    smooth convex problem, whose gap is at most the width of the bounds over the gain.
    """
    from . import newton

    n, room = len(peaks), np.array([lo - peaks, hi - peaks])
    c = np.clip(peaks, lo, hi) @ frame.basis.q
    miss = newton.residuals(frame.columns, peaks, c)
    gain, enough = 1.0, 1e10 * max(float((hi - lo).max()), 1.0)
    while gain < enough:
        gain *= 10
        # At a high gain, rounding can keep Newton's method from settling on an answer that is good.
        newton.minimise(frame.columns, miss, c, n, frame.p, -1, room, gain)
        if np.isfinite(miss).all():
            yield np.clip(peaks + (gain - 1) * miss[:n], lo, hi), c
