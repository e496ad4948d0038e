"""Fits in CVXPY under a loss that need not be smooth: regularised LAD, and a user's own."""

from typing import Any

import cvxpy as cp
import numpy as np

from ..arrays import Array
from ..setting import Setting
from .conic import Linear, attempts, convex, failure
from .regularizers import ConvexFunction, Regularizer


class LadFit:
    """min Σ|r − z| + R(w), and among the optimal fits the one with the least ‖z‖.

    That fit is the limit as δ → 0 of the minimiser with δ‖z‖² added. The path is straight or smooth
    near its end, so two points on it give the limit.
    """

    def __init__(self, setting: Setting, regularizer: Regularizer, intercept: bool) -> None:
        self.linear = linear = Linear(setting, regularizer, intercept, 1.0)
        self._reports, self._delta = cp.Parameter(len(setting.y)), cp.Parameter(nonneg=True)
        z = linear.design @ linear.c
        self._loss = cp.norm1(self._reports - z) + linear.penalty
        self._zero = -linear.origin / linear.unit
        tie = cp.sum_squares(z) - 2 * self._zero * cp.sum(z)
        self._problem = cp.Problem(cp.Minimize(self._loss + self._delta * tie))

    def _solve(self, delta: float) -> Array:
        self._delta.value = delta
        for _ in attempts(self._problem):
            return np.array(self.linear.c.value)
        raise failure("the LAD fit")

    def __call__(self, reports: Array) -> Array:
        """The coordinates of the fit to `reports`."""
        self._reports.value = self.linear.inward(reports)
        self._solve(0.0)
        least = float(self._loss.value)
        for share in (1e-4, 1e-5, 1e-6, 1e-7):
            delta = share / (1 + abs(self._zero))
            self.linear.c.value = c = 2 * self._solve(delta) - self._solve(2 * delta)
            if self._loss.value <= least + 1e-10 * (1 + abs(least)):
                return c
        raise failure("the least-norm LAD fit")

    def predictions(self, reports: Array) -> Array:
        """The predictions for `reports`."""
        return self.linear.predictions(self(reports))


class LossFit:
    """min loss(r − z) + R(w), for a user's convex `loss`."""

    def __init__(
        self, setting: Setting, loss: ConvexFunction, regularizer: Regularizer, intercept: bool
    ) -> None:
        n = len(setting.y)
        self.linear = linear = Linear(setting, regularizer, intercept, 0.0)
        self._reports, errors = cp.Parameter(n), cp.Variable(n)
        total = convex(loss, linear.unit * errors, "loss")
        self._balance = self._reports - linear.design @ linear.c == errors
        objective = (total + linear.penalty) / _size(total, errors)
        self._problem = cp.Problem(cp.Minimize(objective), [self._balance])

    def __call__(self, reports: Array) -> Array:
        """The coordinates of the fit to `reports`."""
        self._reports.value = self.linear.inward(reports)
        earlier = None
        for _ in attempts(self._problem):
            c = np.array(self.linear.c.value)
            # Short of its tolerances, the solver is believed only if other settings agree with it.
            agrees = earlier is not None and np.abs(self.linear.design @ (c - earlier)).max() < 2e-7
            if agrees or (
                self._problem.status == cp.OPTIMAL and self._balance.residual.max() < 1e-9
            ):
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
