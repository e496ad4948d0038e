"""The equilibrium program in CVXPY, for any smooth loss and convex penalty.

With no strategic row it is the fit, and with one it is that row's best response. The solver's
answer is only a start: Newton's method, with CVXPY for each step, must confirm it.
"""

from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from ....support.arrays import Array, Indices
from ...linear.basis import shared_basis
from ..penalties import Penalty
from ..user_loss import reports_with_force
from .conic_model import ConicModel, failure

_ACCURACY = 3e-8  # of a score, as a share of the labels' range
_MAX_STEPS = 60


class Question(NamedTuple):
    """Everyone's reports, and the strategic rows with their targets and bounds, in scaled units."""

    reports: Array
    rows: Indices
    targets: Array
    lo: Array
    hi: Array


class ConicProgram:
    """minimise Σℓ(s, x), by weight, + R(w) subject to θ − η = u − v and u, v ≥ 0, where (s, x)
    lists (r, η) for the honest rows, then (hi, θ − u) and (lo, θ + v) for the strategic ones.

    If just one row is strategic, which one is a parameter. A program that is solved only `once` is
    not compiled for other questions. Under a loss of residuals x is measured from s, and under a
    power of them in a unit that brings its largest entry near 1.
    """

    def __init__(self, model: ConicModel, rows: Indices, once: bool = False) -> None:
        self._model, self._once, self._shape = model, once, model.shape
        self._loss, design = model.units.loss, model.basis.q
        n, count = len(design), len(rows)
        self._honest = np.arange(n) if count == 1 else np.setdiff1d(np.arange(n), rows)
        self._x = x = cp.Variable(len(self._honest) + 2 * count)
        self._offset, self._gain = cp.Parameter(x.size), cp.Parameter(x.size)
        self._stated, self._weight = cp.Parameter(x.size), cp.Parameter(nonneg=True)
        parts = [design[self._honest] @ model.c] if len(self._honest) else []
        self._constraints = []
        if count:
            u, v = cp.Variable(count, nonneg=True), cp.Variable(count, nonneg=True)
            self._targets = cp.Parameter(count)
            self._own: Any = cp.Parameter((1, model.c.size)) if count == 1 else design[rows]
            self._constraints = [self._targets - self._own @ model.c == u - v]
            parts += [-u, v]
        self._constraints.append(self._offset + cp.multiply(self._gain, cp.hstack(parts)) == x)
        self._own_weight = cp.Parameter(nonneg=True)
        self._conic = self._problem(self._loss_form(rows))
        self._degree = 0.0  # of a loss that is the same in every unit, and is not a square
        if self._shape.by_residual and model.loss.code():
            same, degree = self._loss.in_units(2.0)
            self._degree = degree if same == self._loss and degree != 2 else 0.0

    def _entries(self, by_row: Array, rows: Indices) -> Array:
        """Values by row, for each entry of x."""
        return np.concatenate([by_row[self._honest], by_row[rows], by_row[rows]])

    def _loss_form(self, rows: Indices) -> Any:
        form, stated, x = self._model.loss_form, self._stated, self._x
        if (weight := self._model.setting.weight) is None or len(rows) != 1:
            return form(stated, x, None if weight is None else self._entries(weight, rows))
        self._once |= not self._shape.by_residual  # CVXPY compiles no product of two parameters
        own = self._own_weight * form(stated[-2:], x[-2:], None)
        return form(stated[:-2], x[:-2], weight) + own

    def _problem(self, loss: Any) -> Any:
        penalty = self._weight * self._model.penalty_form
        return cp.Problem(cp.Minimize(loss + penalty), self._constraints)

    @cached_property
    def _quadratic(self) -> tuple[Any, Any, Any]:
        """The same program with a quadratic model of the loss, and that model's parameters."""
        linear, root = cp.Parameter(self._x.size), cp.Parameter(self._x.size)
        model = linear @ self._x + cp.sum_squares(cp.multiply(root, self._x)) / 2
        return self._problem(model), linear, root

    @cached_property
    def _span(self) -> Array:
        return shared_basis(self._model.setting, self._model.intercept, 1e-300, weighed=False).q

    def solve(self, question: Question) -> tuple[Array, Array]:
        """The fit's coordinates, and the strategic rows' reports."""
        model, (reports, rows, targets, lo, hi) = self._model, question
        sincere, design = reports.copy(), model.basis.q
        sincere[rows] = np.clip(self._loss.mean(targets), lo, hi)
        size = 1.0
        if self._shape.by_residual:
            c = np.asarray(np.linalg.lstsq(design, sincere)[0], float)
            size = np.abs(sincere - design @ c).max()
            if size < 1e-13 and (free := self._at_no_penalty(sincere, c)) is not None:
                return free, sincere[rows]  # a perfect fit is too flat a minimum for the solver

        self._question, self._live = question, np.ones(self._x.size, dtype=bool)
        self._counts = self._entries(model.weight, rows)
        self._own_weight.value = self._counts[-1] * model.units.mean_weight
        if len(rows):
            self._targets.value = targets
        if len(rows) == 1:  # the row's honest term becomes a constant
            self._own.value, self._live[rows] = design[rows], False
        # A side that starts exactly where its force levels off would cost the solver digits.
        beyond = [bound / model.units.unit for bound in (self._shape.below, self._shape.above)]
        low, high = (
            b + (b - targets) * np.isclose(b - targets, e, 1e-9, 0)
            for b, e in zip((lo, hi), beyond, strict=True)
        )
        stated = np.concatenate([reports[self._honest], high, low])
        offset = np.concatenate([np.zeros(len(self._honest)), targets, targets])
        offset -= stated * self._shape.by_residual
        self._stated.value = stated * (not self._shape.by_residual)
        size = max(size, (hi - lo).max(initial=0.0) / 2, 0.01 ** (1 / self._shape.steepness))
        self._size = size if self._degree else 1.0
        for _ in range(3 if self._degree else 1):
            self._offset.value = np.where(self._live, offset / self._size, 0.5)
            self._gain.value = self._live / self._size
            self._weight.value, growth = self._size**-self._degree, 2.0
            for _ in model.attempts(self._conic, self._once):
                self._read(1.0)
                growth = max(
                    np.abs(self._x.value[self._live]).max(), 1e-4 ** (1 / max(self._degree, 2))
                )
                if self._refine() and self._confirmed():
                    return self._c, self._reports
            self._size *= growth
        what = ["a fit", "a best response", "the equilibrium"][min(len(rows), 2)]
        raise failure(what, self._conic)

    def _at_no_penalty(self, scores: Array, c: Array) -> Array | None:
        """The coordinates of a model known to give these `scores` at the least penalty."""
        model = self._model
        if model.penalty_form.is_constant():
            return c
        level = np.eye(len(c))[0] * scores[0] * model.intercept
        constant = (scores == level[0]).all() and model.penalty_form.is_nonneg()
        return level if constant and model.penalty(level) == 0 else None

    def _read(self, unit: float) -> None:
        """Take the solver's answer, whose objective was measured in `unit`."""
        size, (reports, rows, targets, lo, hi) = self._size, self._question
        self._c, self._reports = np.array(self._model.c.value), targets
        self._multipliers = self._constraints[-1].dual_value * unit / self._counts
        scores, reports = self._model.basis.q @ self._c, reports.copy()
        if len(rows):
            forces = self._constraints[0].dual_value * unit * size**self._degree
            forces /= self._model.weight[rows]
            at_peak = reports_with_force(self._loss, forces, scores[rows], lo, hi)
            # A multiplier is less exact than the rule that a row off its peak reports a bound.
            miss = targets - scores[rows]
            off_peak = np.where(miss > 0, hi, lo)
            reports[rows] = self._reports = np.where(abs(miss) > 10 * _ACCURACY, off_peak, at_peak)
        self._slopes = self._curvature(reports / size, scores / size)

    def _curvature(self, reports: Array, scores: Array) -> Array:
        return np.asarray(self._loss.curvature(reports, scores))

    def _confirmed(self) -> bool:
        """Whether the answer survives direct probes. Only a user's penalty can need them."""
        model, reports = self._model, self._question.reports.copy()
        reports[self._question.rows] = self._reports
        if isinstance(model.regularizer, Penalty) or not model.penalised:
            return True
        return model.resists_probes(
            lambda z: float(model.weight @ self._loss.value(reports, z)), self._c, reports
        )

    def _tangents(self) -> tuple[Array, Array]:
        """The intercept and slope of the tangent to ∂ℓ/∂x, for each entry of x."""
        point, stated = np.array(self._x.value), self._stated.value
        if 0 < self._degree < 2 and (tiny := np.abs(point) < 1e-5).any():
            # Where the force is steep, the multiplier says more about x than x does.
            ends, forces = np.ones(tiny.sum()), -self._multipliers[tiny]
            errors = reports_with_force(self._loss, forces, 0 * ends, -ends, ends)
            point[tiny] = -np.copysign(np.maximum(np.abs(errors), 1e-10), errors)
        forces, slope = self._loss.force(stated, point), self._curvature(stated, point)
        if self._shape.saturates:  # keeps a step along a flat stretch finite
            slope = np.maximum(slope, 1e-4 * np.abs(forces))
        return (-forces - slope * point) * self._live, slope * self._live

    def _refine(self) -> bool:
        """Take Newton steps until they no longer matter, and say if the answer can be trusted."""
        for _ in range(_MAX_STEPS):
            if (step := self._step()) * self._shape.steepness <= 10 * _ACCURACY:
                break
            if step == np.inf:
                return False
        else:
            return False
        span, copies = self._span, self._model.weight / self._model.weight.min()
        values, vectors = np.linalg.eigh((span.T * np.minimum(self._slopes, 1e6) * copies) @ span)
        flat = values < 1e-4 * self._typical_slope()
        if self._shape.saturates or not flat.any():
            return True
        # The solver cannot see the loss in a flat direction, so the answer stands only if something
        # else holds it there: a push 100 times the solver's tolerance must barely move it.
        pushes, answer = span @ vectors[:, flat].sum(axis=1), (self._c, self._reports)
        own = pushes[self._question.rows]
        push = 1e-10 * np.concatenate([pushes[self._honest], own, own]) / np.abs(pushes).max()
        held = self._step(push) <= 100 * _ACCURACY and self._step(-push) <= 200 * _ACCURACY
        self._c, self._reports = answer
        return held

    def _typical_slope(self) -> float:
        largest = float(self._slopes.max()) or 1.0
        return min(largest, 1.0) if self._shape.by_residual else largest

    def _step(self, push: Array | float = 0.0) -> float:
        """Solve the quadratic model at the last answer. Returns the scores' largest move.

        It is scaled so that the solver's tolerance holds for the lightest row.
        """
        problem, linear, root = self._quadratic
        before, weight, typical = self._c, self._weight.value, self._typical_slope()
        (intercept, slope), lightest = self._tangents(), self._model.weight.min()
        # A bound that is far too stiff to be reached need only stay so.
        unit = np.maximum(typical, 1e-4 * slope) if self._shape.steepness > 1 else typical
        unit = unit * lightest / self._counts
        linear.value, root.value = intercept / unit + push * self._live, np.sqrt(slope / unit)
        self._weight.value = weight / (typical * lightest)
        solved = any(True for _ in self._model.attempts(problem, self._once))
        self._weight.value = weight
        if not solved:
            return np.inf
        self._read(typical * lightest)
        return float(np.abs(self._model.basis.q @ (self._c - before)).max())
