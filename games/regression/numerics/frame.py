"""The coordinates in which the native solvers work, where a penalty is just more rows."""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ....support.arrays import Array
from ..basis import Basis, shared_basis, standardised
from ..solver import Task
from ..units import Units
from .forces import KernelLoss


class Frame:
    """A fit as min Σℓ(r, q·c) + ‖`ridge` · c‖² / 2 + Σ `l1` · |`lasso` · c|, with q in `basis`.

    With no lasso, q stacked on `ridge` has columns that are about orthonormal. With one, each
    coordinate is a weight, so that a weight held at zero upsets no other. A kinked loss is solved
    by another method, for which all the rows together are made orthonormal.
    """

    def __init__(self, task: Task) -> None:
        setting, (l1, l2) = task.setting, task.elastic or (0.0, 0.0)
        self._by_weight = by_weight = standardised(setting.x, task.intercept) if l1 else None
        self.basis = by_weight or shared_basis(setting, task.intercept, l2)
        shrink = 1.0 if task.shape.linked else self._shrink(setting.y, task)
        self.units = units = Units(task.loss, task.shape, setting, task.intercept, shrink)
        self.kernel_loss = KernelLoss(units)
        kinked, strength = task.shape.kind == "kinked", 1.0
        if kinked:  # the kernels' forces are 2 apart
            strength = float(np.ptp(units.loss.force(np.array([-1.0, 1.0]), np.zeros(2)))) / 2
        l1, weight = units.weight(l1 / strength, 1), units.weight(l2 / strength, 2)
        if not by_weight and not 0.99 * l2 <= weight <= 1.01 * l2:
            self.basis = shared_basis(setting, task.intercept, weight)
        to_weights = self.basis.to_weights
        self.ridge = (2 * weight) ** 0.5 * to_weights[: None if l2 else 0]
        self.lasso = np.sign(to_weights[: None if by_weight else 0])
        self.l1 = l1 * to_weights[: len(self.lasso)].sum(axis=1)
        if by_weight and kinked:
            self._orthonormalise()

    def _shrink(self, labels: Array, task: Task) -> float:
        """The solvers' tolerances are shares of the unit, so it follows small residuals down.

        Where the force has a limit, a giant label hardly moves the fit, so the others set the unit.
        """
        errors = (labels - (labels[0] if task.intercept else 0.0)) / task.setting.scale
        errors -= self.basis.q @ self.project(errors)
        size = max(errors.max(), -errors.min())
        if size < 1e-13:
            return 1.0
        shrink = float(min(max(100 * size, 1e-4), 1.0))
        if task.shape.saturates and shrink > 1e-4:
            usual = max(task.setting.spread, min(task.shape.above, -task.shape.below))
            shrink = min(shrink, max(1e3 * usual / task.setting.scale, 1e-6))
        return shrink

    def _orthonormalise(self) -> None:
        basis, n = self.basis, len(self.basis.q)
        q, r = np.linalg.qr(np.vstack([basis.q, self.ridge, self.l1[:, None] * self.lasso]))
        to_weights = solve_triangular(r, basis.to_weights.T, trans="T").T
        self.basis = Basis(q[:n], to_weights, basis.centre, basis.intercept)
        self.ridge, self.lasso = np.split(q[n:], [len(self.ridge)])
        self.l1, self._by_weight = np.ones(len(self.l1)), None

    def project(self, scores: Array) -> Array:
        """Coordinates whose scores are near `scores`: a start for the solvers."""
        c = scores @ self.basis.q
        return c if self._by_weight is None else lapack.dpotrs(self._factor, c)[0]

    @cached_property
    def _factor(self) -> Array:
        q = self.basis.q
        return np.asarray(lapack.dpotrf(q.T @ q + 1e-11 * np.eye(q.shape[1]))[0])

    @cached_property
    def columns(self) -> Array:
        """q, `ridge` and `lasso` stacked, and transposed so that loops over rows are contiguous."""
        q, penalty = self.basis.q, np.vstack([self.ridge, self.lasso])
        columns = np.empty((q.shape[1], len(q) + len(penalty)))
        for start in range(0, len(q), 2048):  # block by block, to stay in the cache
            block = q[start : start + 2048]
            columns[:, start : start + len(block)] = block.T
        columns[:, len(q) :] = penalty.T
        return columns
