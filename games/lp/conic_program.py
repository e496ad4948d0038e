"""The equilibrium program in CVXPY, for any p > 1 and convex regulariser.

With no strategic row it is the fit, and with one it is that row's best response.
"""

from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from ..arrays import Array, Indices
from .conic import Linear, attempts, failure
from .interior import force, residual, stiffness

_ACCURACY = 3e-8  # of a prediction, as a share of the labels' range
_MAX_REFINEMENTS = 60


class Answer(NamedTuple):
    """The fit's coordinates, and the strategic rows' reports."""

    c: Array
    reports: Array


class Program:
    """minimise Σ|x|^p + R(w), where x lists r − z for the honest rows, then hi − t + u and
    t − lo + v for the strategic ones, subject to t − z = u − v and u, v ≥ 0.

    It is compiled for a number of strategic rows; which rows they are is a parameter, if there is
    just one. One that is solved only `once` skips the compilation.
    """

    def __init__(self, linear: Linear, p: float, rows: Indices, once: bool = False) -> None:
        self._linear, self._p, self._once = linear, p, once
        n, count = len(linear.design), len(rows)
        self._honest = np.arange(n) if count == 1 else np.setdiff1d(np.arange(n), rows)
        self._x = cp.Variable(len(self._honest) + 2 * count)
        self._offset, self._gain = cp.Parameter(self._x.size), cp.Parameter(self._x.size)
        self._weight = cp.Parameter(nonneg=True)
        parts = [-linear.design[self._honest] @ linear.c] if len(self._honest) else []
        self._constraints = []
        if count:
            u, v = cp.Variable(count, nonneg=True), cp.Variable(count, nonneg=True)
            self._peaks = cp.Parameter(count)
            self._own = cp.Parameter((1, linear.c.size)) if count == 1 else linear.design[rows]
            self._constraints = [self._peaks - self._own @ linear.c == u - v]
            parts += [u, v]
        self._constraints.append(
            self._offset + cp.multiply(self._gain, cp.hstack(parts)) == self._x
        )
        loss = (
            cp.sum_squares(self._x)
            if p == 2
            else cp.sum(cp.power(cp.abs(self._x), p, approx=False))
        )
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

    def solve(self, reports: Array, rows: Indices, peaks: Array, lo: Array, hi: Array) -> Answer:
        """Solve for strategic `rows` with these peaks and bounds, all in the model's units."""
        linear, p, count = self._linear, self._p, len(rows)
        offset = np.concatenate([reports[self._honest], hi - peaks, peaks - lo])
        live = np.ones(len(offset), dtype=bool)
        if count:
            self._peaks.value = peaks
        if count == 1:  # the row's honest term is made a constant
            self._own.value, live[rows] = linear.design[rows], False
        errors = np.abs(reports - linear.span @ (reports @ linear.span))
        size = max(errors.max(), (hi - lo).max(initial=0.0) / 2)
        if size < 1e-13 and not count:
            # A perfect fit is too flat a minimum for any solver, unless the penalty moves it.
            c = np.linalg.lstsq(linear.design, reports)[0]
            if linear.penalty.is_constant() or (
                linear.least_at_zero and not np.ptp(reports) and linear.basis.intercept
            ):
                return Answer(c, peaks)

        def rescale(size: float) -> None:
            self._offset.value, self._gain.value = np.where(live, offset / size, 0.5), live / size
            self._weight.value = size**-p / p

        size = 1.0 if p == 2 else max(size, 0.01 ** (1 / (p - 1)))
        for _ in range(3):
            rescale(size)
            for _ in attempts(self._conic, self._once):
                if self._error(live, rows) * size <= _ACCURACY or self._refine(live, size):
                    return self._answer(rows, peaks, lo, hi, size)
            if self._x.value is None:
                size *= 2
            else:
                size *= max(np.abs(self._x.value[live]).max(), 1e-4 ** (1 / p))
        raise failure(
            "a fit" if not count else "a best response" if count == 1 else "the equilibrium"
        )

    def _error(self, live: Any, rows: Indices) -> float:
        """How far the answer is from optimal: the largest move in a Newton step on its predictions.

        The multipliers balance the penalty. The step answers what they leave unbalanced, and their
        difference from the forces ψ(x). The penalty's curvature could only shorten it.
        """
        if self._conic.status != cp.OPTIMAL:
            return np.inf
        x, span, honest = self._x.value, self._linear.span, len(self._honest)
        point = self._on_graph()
        slope = stiffness(point, self._p) * live
        wrong = (force(point, self._p) + slope * (x - point) - self._multipliers()) * live
        weights, pulls = np.zeros(len(span)), np.zeros(len(span))
        weights[self._honest], pulls[self._honest] = slope[:honest], wrong[:honest]
        weights[rows] += slope[honest:].reshape(2, -1).min(axis=0)
        pulls[rows] += np.abs(wrong[honest:]).reshape(2, -1).max(axis=0)
        values, vectors = np.linalg.eigh((span.T * weights) @ span)
        if not len(values):
            return 0.0
        if values[0] <= 1e-13 * values[-1]:
            return np.inf
        noise = 1e-12 / values[0]
        return float(np.abs(span @ (vectors @ (pulls @ span @ vectors / values))).max() + noise)

    def _multipliers(self) -> Array:
        return np.asarray(self._constraints[-1].dual_value)

    def _on_graph(self) -> Array:
        """Where to linearise ψ. Where it is steep, the multiplier says more than x does."""
        x = np.asarray(self._x.value)
        if self._p >= 2:
            return x
        point = np.where(np.abs(x) < 1e-5, residual(self._multipliers(), self._p), x)
        return np.copysign(np.maximum(np.abs(point), 1e-10), point)

    def _refine(self, live: Any, size: float) -> bool:
        """Take Newton steps, each a solve of the quadratic model, until they no longer matter."""
        problem, linear, root = self._quadratic
        p, weight, design = self._p, self._weight.value, self._linear.design
        for _ in range(_MAX_REFINEMENTS):
            before, point = design @ self._linear.c.value, self._on_graph()
            slope = stiffness(point, p) * live
            typical = min(slope.max(), 1.0)
            linear.value = (force(point, p) - slope * point) * live / typical
            root.value, self._weight.value = np.sqrt(slope / typical), weight / typical
            solved = any(True for _ in attempts(problem, self._once))
            self._weight.value = weight
            if not solved:
                return False
            for constraint in self._constraints:
                constraint.save_dual_value(constraint.dual_value * typical)
            step = np.abs(design @ self._linear.c.value - before).max()
            if step * max(p - 1, 1) <= 10 * _ACCURACY:
                return True
        return False

    def _answer(self, rows: Indices, peaks: Array, lo: Array, hi: Array, size: float) -> Answer:
        c = np.array(self._linear.c.value)
        if not len(rows):
            return Answer(c, peaks)
        z = self._linear.design[rows] @ c
        wanted = z + size * residual(self._constraints[0].dual_value * size, self._p)
        # A multiplier is less exact than the rule that a row off its peak reports a bound.
        off_peak = np.abs(peaks - z) > 10 * _ACCURACY
        return Answer(c, np.where(off_peak, np.where(peaks > z, hi, lo), np.clip(wanted, lo, hi)))
