"""Fits in CVXPY under a loss that need not be smooth: regularised LAD, and a user's own."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..arrays import Array
from ..setting import Setting
from .conic import Linear, attempts, failure, in_units
from .frame import label_units
from .regularizers import ConvexFunction, Regularizer


class LadFit:
    """min Σ|r − z| + R(w), and among the optimal fits the one with the least ‖z‖.

    That fit is the limit as δ → 0 of the minimiser with δ‖z‖² added. The path is straight or smooth
    near its end, so two close points on it give the limit.
    """

    def __init__(self, setting: Setting, regularizer: Regularizer, intercept: bool) -> None:
        self.linear = linear = Linear(setting, regularizer, intercept, 1.0)
        self._reports, self._delta = cp.Parameter(len(setting.y)), cp.Parameter(nonneg=True)
        z = linear.design @ linear.c
        self._zero = -linear.origin / linear.unit
        tie = cp.sum_squares(z) - 2 * self._zero * cp.sum(z)
        objective = cp.norm1(self._reports - z) + linear.penalty + self._delta * tie
        self._problem = cp.Problem(cp.Minimize(objective))

    def _solve(self, delta: float) -> Array:
        self._delta.value = delta
        for _ in attempts(self._problem):
            return np.array(self.linear.c.value)
        raise failure("the LAD fit")

    def __call__(self, reports: Array) -> Array:
        """The coordinates of the fit to `reports`."""
        linear = self.linear
        self._reports.value = scaled = linear.inward(reports)

        def loss(z: Array) -> float:
            return float(np.abs(scaled - z).sum())

        least = linear.objective(loss, self._solve(0.0))
        for share in (3e-2, 1e-3, 3e-5, 1e-6, 3e-8):  # the larger, the more exact is the solver
            delta = share / (1 + abs(self._zero))
            c = self._solve(delta)
            rest = c - self._solve(2 * delta)
            close = np.abs(linear.design @ rest).max() <= 1e-4
            optimal = linear.objective(loss, c + rest) <= least + 1e-10 * (1 + abs(least))
            if close and optimal and linear.resists_probes(loss, c + rest, scaled):
                return c + rest
        raise failure("the least-norm LAD fit")


class LossFit:
    """min loss(r − z) + R(w), for a user's convex `loss`."""

    def __init__(
        self, setting: Setting, loss: ConvexFunction, regularizer: Regularizer, intercept: bool
    ) -> None:
        n = len(setting.y)
        self._reports, self._errors = cp.Parameter(n), cp.Variable(n)
        total = in_units(loss, self._errors, label_units(setting, intercept)[1], "loss")
        size = _size(total, self._errors)
        self.linear = linear = Linear(setting, regularizer, intercept, 0.0, 1 / size)
        self._loss = total / size
        balance = self._reports - linear.design @ linear.c == self._errors
        self._problem = cp.Problem(cp.Minimize(self._loss + linear.penalty), [balance])

    def _loss_at(self, z: Array) -> float:
        self._errors.value = self._reports.value - z
        return float(self._loss.value)

    def __call__(self, reports: Array) -> Array:
        """The coordinates of the fit to `reports`."""
        linear, earlier = self.linear, None
        self._reports.value = scaled = linear.inward(reports)
        for _ in attempts(self._problem):
            c = np.array(linear.c.value)
            # Short of its tolerances, the solver is believed only if other settings agree with it.
            agrees = earlier is not None and np.abs(linear.design @ (c - earlier)).max() < 2e-7
            solved = agrees or self._problem.status == cp.OPTIMAL
            if solved and linear.resists_probes(self._loss_at, c, scaled):
                return c
            earlier = c
        raise failure("the fit under this loss")


def _size(loss: Any, errors: Any) -> float:
    """What a row adds to the loss at a typical error, by which the objective is divided."""
    errors.value = np.zeros(errors.size)
    with np.errstate(all="ignore"):
        at_zero = loss.value
        errors.value = np.resize([0.25, -0.25], errors.size)
        size = abs(float(loss.value - at_zero)) / errors.size
    return size if 0 < size < np.inf else 1.0
