"""The equilibrium program in CVXPY, for any p > 1 and convex regulariser.

With no strategic row it is the fit, and with one it is that row's best response.
"""

from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from ..arrays import Array, Indices
from .conic import Linear, attempts, failure
from .forces import force, residual, stiffness

_ACCURACY = 3e-8  # of a prediction, as a share of the labels' range
_MAX_REFINEMENTS = 60


class Question(NamedTuple):
    """Everyone's reports, and the strategic rows with their peaks and bounds, in scaled units."""

    reports: Array
    rows: Indices
    peaks: Array
    lo: Array
    hi: Array


class Program:
    """minimise Σ|x|^p + R(w), where x lists r − z for the honest rows, then hi − t + u and
    t − lo + v for the strategic ones, subject to t − z = u − v and u, v ≥ 0.

    If just one row is strategic, which one is a parameter. A program that is solved only `once` is
    not compiled for other questions. Inside, x is in units that bring its largest entry near 1.
    """

    def __init__(self, linear: Linear, p: float, rows: Indices, once: bool = False) -> None:
        self._linear, self._p, self._once = linear, p, once
        n, count = len(linear.design), len(rows)
        self._honest = np.arange(n) if count == 1 else np.setdiff1d(np.arange(n), rows)
        self._x = x = cp.Variable(len(self._honest) + 2 * count)
        self._offset, self._gain = cp.Parameter(x.size), cp.Parameter(x.size)
        self._weight = cp.Parameter(nonneg=True)
        parts = [-linear.design[self._honest] @ linear.c] if len(self._honest) else []
        self._constraints = []
        if count:
            u, v = cp.Variable(count, nonneg=True), cp.Variable(count, nonneg=True)
            self._peaks = cp.Parameter(count)
            self._own: Any = cp.Parameter((1, linear.c.size)) if count == 1 else linear.design[rows]
            self._constraints = [self._peaks - self._own @ linear.c == u - v]
            parts += [u, v]
        self._constraints.append(self._offset + cp.multiply(self._gain, cp.hstack(parts)) == x)
        loss = cp.sum_squares(x) if p == 2 else cp.sum(cp.power(cp.abs(x), p, approx=False))
        self._conic = self._problem(loss / p)

    def _problem(self, loss: Any) -> Any:
        penalty = self._weight * self._linear.penalty
        return cp.Problem(cp.Minimize(loss + penalty), self._constraints)

    @cached_property
    def _quadratic(self) -> tuple[Any, Any, Any]:
        """The same program with a quadratic model of the loss, and that model's parameters."""
        linear, root = cp.Parameter(self._x.size), cp.Parameter(self._x.size)
        model = linear @ self._x + cp.sum_squares(cp.multiply(root, self._x)) / 2
        return self._problem(model), linear, root

    def solve(self, question: Question) -> tuple[Array, Array]:
        """The fit's coordinates, and the strategic rows' reports."""
        linear, p, (reports, rows, peaks, lo, hi) = self._linear, self._p, question
        sincere = reports.copy()
        sincere[rows] = np.clip(peaks, lo, hi)
        size = np.abs(sincere - linear.span @ (sincere @ linear.span)).max()
        if size < 1e-13 and linear.is_free(sincere):
            # A perfect fit is too flat a minimum for the solver to find.
            return np.asarray(np.linalg.lstsq(linear.design, sincere)[0], float), sincere[rows]

        self._question, self._live = question, np.ones(self._x.size, dtype=bool)
        if len(rows):
            self._peaks.value = peaks
        if len(rows) == 1:  # the row's honest term becomes a constant
            self._own.value, self._live[rows] = linear.design[rows], False
        offset = np.concatenate([reports[self._honest], hi - peaks, peaks - lo])
        size = max(size, (hi - lo).max(initial=0.0) / 2, 0.01 ** (1 / max(p - 1, 1)))
        self._size = 1.0 if p == 2 else size
        for _ in range(3):
            self._offset.value = np.where(self._live, offset / self._size, 0.5)
            self._gain.value, self._weight.value = self._live / self._size, self._size**-p / p
            growth = 2.0
            for _ in attempts(self._conic, self._once):
                self._read(1.0)
                growth = max(np.abs(self._x.value[self._live]).max(), 1e-4 ** (1 / max(p, 2)))
                if (self._error() <= _ACCURACY or self._refine()) and self._confirmed():
                    return self._c, self._reports
            self._size *= growth
        raise failure(["a fit", "a best response", "the equilibrium"][min(len(rows), 2)])

    def _read(self, unit: float) -> None:
        """Take the solver's answer, whose objective was measured in `unit`."""
        p, size, (reports, rows, peaks, lo, hi) = self._p, self._size, self._question
        self._c, self._reports = np.array(self._linear.c.value), peaks
        self._multipliers = self._constraints[-1].dual_value * unit
        z = self._linear.design @ self._c
        self._lies = (reports - z) / size
        if len(rows):
            lies = size * residual(self._constraints[0].dual_value * unit * size, p)
            # A multiplier is less exact than the rule that a row off its peak reports a bound.
            miss = peaks - z[rows]
            at_peak = np.clip(z[rows] + lies, lo, hi)
            self._reports = np.where(
                abs(miss) > 10 * _ACCURACY, np.where(miss > 0, hi, lo), at_peak
            )
            self._lies[rows] = (self._reports - z[rows]) / size

    def _confirmed(self) -> bool:
        """Whether the answer survives direct probes. Only a user's penalty can need them."""
        linear, reports = self._linear, self._question.reports.copy()
        reports[self._question.rows] = self._reports

        def loss(z: Array) -> float:
            return float((np.abs(reports - z) ** self._p).sum())

        known = linear.built_in or linear.penalty.is_constant()
        return known or linear.resists_probes(loss, self._c, reports)

    def _tangents(self) -> tuple[Array, Array]:
        """The intercept and slope of ψ's tangent for each entry of x."""
        point, p = np.asarray(self._x.value), self._p
        if p < 2:  # where ψ is steep, the multiplier says more about x than x does
            point = np.where(np.abs(point) < 1e-5, residual(self._multipliers, p), point)
            point = np.copysign(np.maximum(np.abs(point), 1e-10), point)
        slope = stiffness(point, p)
        return (force(point, p) - slope * point) * self._live, slope * self._live

    def _curvature(self) -> tuple[Array, Array]:
        """The eigenvalues and eigenvectors of the loss's Hessian, on orthonormal coordinates."""
        span = self._linear.span
        return np.linalg.eigh((span.T * np.minimum(stiffness(self._lies, self._p), 1e6)) @ span)

    def _error(self) -> float:
        """How far the predictions are from optimal: the largest move in a Newton step.

        The solver's multipliers balance the penalty, and the step answers their difference from the
        forces ψ(x). The penalty's own curvature could only shorten it.
        """
        if self._conic.status != cp.OPTIMAL:
            return np.inf
        span, honest = self._linear.span, len(self._honest)
        intercept, slope = self._tangents()
        wrong = (intercept + slope * self._x.value - self._multipliers) * self._live
        pulls = np.zeros(len(span))
        pulls[self._honest] = wrong[:honest]
        pulls[self._question.rows] += np.abs(wrong[honest:]).reshape(2, -1).max(axis=0)
        values, vectors = self._curvature()
        if (flattest := values.min(initial=1.0)) <= 1e-4:
            return np.inf
        step = span @ (vectors @ (pulls @ span @ vectors / values))
        return float(np.abs(step).max() + 1e-12 / flattest) * self._size

    def _refine(self) -> bool:
        """Take Newton steps until they no longer matter, and say if the answer can be trusted."""
        for _ in range(_MAX_REFINEMENTS):
            if (step := self._step()) * max(self._p - 1, 1) <= 10 * _ACCURACY:
                break
            if step == np.inf:
                return False
        else:
            return False
        values, vectors = self._curvature()
        flat = values < 1e-4 * self._typical_slope()
        if not flat.any():
            return True
        # The solver cannot see the loss in a flat direction, so the answer stands only if something
        # else holds it there: a push 100 times the solver's tolerance must barely move it.
        pushes, answer = self._linear.span @ vectors[:, flat].sum(axis=1), (self._c, self._reports)
        own = pushes[self._question.rows]
        push = 1e-10 * np.concatenate([pushes[self._honest], own, -own]) / np.abs(pushes).max()
        held = self._step(push) <= 100 * _ACCURACY and self._step(-push) <= 200 * _ACCURACY
        self._c, self._reports = answer
        return held

    def _typical_slope(self) -> float:
        return min(float(stiffness(self._lies, self._p).max()), 1.0)

    def _step(self, push: Array | float = 0.0) -> float:
        """Solve the quadratic model at the last answer. Returns the predictions' largest move."""
        problem, linear, root = self._quadratic
        before, weight, typical = self._c, self._weight.value, self._typical_slope()
        intercept, slope = self._tangents()
        # A bound that is far too stiff to be reached need only stay so.
        unit = np.maximum(typical, 1e-4 * slope) if self._p > 2 else typical
        linear.value, root.value = intercept / unit + push * self._live, np.sqrt(slope / unit)
        self._weight.value = weight / typical
        solved = any(True for _ in attempts(problem, self._once))
        self._weight.value = weight
        if not solved:
            return np.inf
        self._read(typical)
        return float(np.abs(self._linear.design @ (self._c - before)).max())
