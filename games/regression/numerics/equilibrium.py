"""The equilibrium under a smooth loss and an elastic net, found without play."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from ....support.arrays import EPS, Array
from ...board import NATIVE_TOL, SolverError, report_gap
from ..solver import NativeSolver
from . import interior, newton, turns
from .forces import KernelLoss

#: The scores at the peaks, and the least and greatest reports.
Limits: TypeAlias = tuple[Array, Array, Array]
#: Reports that may be an equilibrium, each with coordinates close to their fit.
Candidates: TypeAlias = Iterator[tuple[Array, Array]]


def equilibrium_reports(solver: NativeSolver, targets: Array, lo: Array, hi: Array) -> Array:
    """Equilibrium reports, checked by a refit, where the rows with lo < hi want the scores
    `targets`. All are in the solver's units.
    """
    units, setting = solver.units, solver.setting
    peaks = np.where(lo < hi, units.loss.mean(targets), lo)
    sincere = np.clip(peaks, lo, hi)
    c = solver.guess(sincere) if units.shape.by_residual else solver.fit(sincere)
    targets = peaks if units.shape.by_residual else np.where(lo < hi, targets, solver.basis.q @ c)
    span = setting.scale / units.unit
    size = span if units.shape.linked else min(span, span**-0.5)
    best, least = sincere, np.inf
    for method in (_by_sincerity, _by_interior_point, _by_multipliers, _by_turns):
        for reports, near in method(solver, (targets, lo, hi), best, c):
            fitted = solver.fit(reports, near)
            pull = peaks - units.loss.mean(solver.basis.q @ fitted)
            if (gap := report_gap(pull, reports, lo, hi).max()) < least:
                best, least, c = reports, gap, fitted
            rounding = EPS * max(-best.min(), best.max(), abs(units.origin) / units.unit)
            # The default tolerance follows the errors down, to nothing if a fit can be exact.
            error = setting.mean(np.abs(pull)) if len(pull) > 2 * len(c) else 0.0
            wanted = 0.05 * NATIVE_TOL * min(size, 10 * error)
            if least <= max(wanted, 0.3 * solver.noise * span, rounding):
                return best
    if not least <= max(NATIVE_TOL * span, 500 * rounding):
        raise SolverError(f"the direct solver did not reach an equilibrium under {solver.loss!r}")
    return best


def _by_sincerity(solver: NativeSolver, _: Limits, sincere: Array, c: Array) -> Candidates:
    """If one model meets every peak there are no forces to balance, and nobody need lie."""
    few = slice(None, None, max(len(sincere) // 100, 1))
    if np.allclose(solver.units.loss.mean(solver.basis.q[few] @ c), sincere[few], 1e-9, 1e-9):
        yield sincere, c


def _by_interior_point(solver: NativeSolver, limits: Limits, _: Array, start: Array) -> Candidates:
    """The quick way: a row off its peak reports a bound, and the rest whatever has their force."""
    targets, lo, hi = limits
    if found := interior.optimum(solver, targets, lo, hi, start, 1e-15):
        miss = targets - solver.basis.q @ found.c
        reports = np.where(miss > 0, hi, lo)
        held = np.flatnonzero(np.abs(miss) <= np.maximum(1e-3 * found.slack[: len(miss)], 1e-12))
        scores, bounds = targets[held] - miss[held], np.array([lo[held], hi[held]])
        reports[held] = solver.kernel_loss.reports_for(found.forces[held], scores, bounds)
        yield reports, found.c


class _Overstating:
    """The loss of rows that move their `reports` by `gain` times their miss, within their bounds.

    It is given scores that are measured from the `targets`, so that a tiny miss keeps its digits.
    """

    def __init__(self, solver: NativeSolver, targets: Array, lo: Array, hi: Array) -> None:
        self._solver, self._targets, self._lo, self._hi = solver, targets, lo, hi
        self._mean_slopes = solver.units.mean_slopes(targets)
        self.reports, self.gain = lo, 1.0

    def moved(self, scores: Array) -> Array:
        return np.clip(self.reports - self.gain * self._mean_slopes * scores, self._lo, self._hi)

    def evaluate(self, _: Array, scores: Array) -> Array:
        reports = self.moved(scores)
        if self._solver.shape.by_residual:
            values = self._solver.kernel_loss.at(reports - self._targets, scores)
        else:
            values = self._solver.kernel_loss.at(reports, scores + self._targets)
        inside = (self._lo < reports) & (reports < self._hi)
        values[1] *= np.where(inside, 1 + self.gain, 1.0)
        return values


def _by_multipliers(solver: NativeSolver, limits: Limits, reports: Array, c: Array) -> Candidates:
    """The sure way, for forces too unequal for one barrier parameter to suit them all.

    It is the method of multipliers. Each agent adds its miss, times a common gain, to its report.
    That is a smooth convex problem, whose reports are the start of the next, at a higher gain.
    """
    (targets, lo, hi), (_, a, l1, weight), n = limits, solver.arrays, len(reports)
    loss, c = _Overstating(solver, targets, lo, hi), c.copy()
    kernel_loss = KernelLoss(solver.units.loss, solver.shape, solver.units.unit, loss.evaluate)
    scores = c @ a
    scores[:n] -= targets
    while loss.gain < 1e12 * max(float((hi - lo).max()), 1.0):
        loss.reports, loss.gain = reports, 10 * loss.gain
        # At a high gain, rounding can keep Newton's method from settling on an answer that is good.
        newton.minimise(kernel_loss.array, a, l1, weight, reports, scores, c, -1, 0.0, 200)
        if not np.isfinite(scores).all():
            return
        yield (reports := loss.moved(scores[:n])), c.copy()


def _by_turns(solver: NativeSolver, limits: Limits, reports: Array, c: Array) -> Candidates:
    """For the last digits: a few best responses, each by the row that is furthest from content."""
    (targets, lo, hi), mean = limits, solver.units.loss.mean
    for _ in range(30):
        reports, c = reports.copy(), c.copy()
        row = int(report_gap(mean(targets) - mean(solver.basis.q @ c), reports, lo, hi).argmax())
        own = solver.weight[row] * solver.basis.leverage[row], targets[row], lo[row], hi[row]
        reports[row] = turns.report_towards(*solver.arrays, reports, c, row, *own)
        if np.isnan(reports[row]):
            return
        yield reports, c
