"""Fits in CVXPY under a loss that need not be smooth, with the rule for ties where it applies."""

from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from ....support.arrays import Array, Mask
from ...board import Board, Prospect
from ...mechanism import Mechanism
from ...truthful import peak_reports
from ..boards.kinked import KinkedBoard
from ..solver import Task
from .conic import ConicSolver, failure


class ConicFitSolver(ConicSolver):
    """min loss + penalty, for any convex loss.

    The fit of least variance among the optimal ones is the limit, as δ → 0, of the minimiser with
    δ times the variance added. The path is straight or smooth near its end, so two close points on
    it give the limit.
    """

    @staticmethod
    def supports(task: Task) -> bool:
        return True

    @cached_property
    def _program(self) -> tuple[Any, Any]:
        n, scores = len(self.basis.q), self.basis.q @ self.c
        self._reports, self._x = cp.Parameter(n), cp.Variable(n)
        self._delta, self._tilt = cp.Parameter(nonneg=True), cp.Parameter()
        loss = self.loss_form(self._reports, self._x)
        objective = loss + self.penalty_form
        if self._breaks_ties:
            centred = self.basis.q - self.basis.q.mean(axis=0)
            slant = np.random.default_rng(0).standard_normal(n) @ self.basis.q
            objective += self._delta * cp.sum_squares(np.linalg.qr(centred, mode="r") @ self.c)
            objective += self._tilt * (slant @ self.c)
        placed = scores - self._reports if self.task.shape.by_residual else scores
        return cp.Problem(cp.Minimize(objective), [self._x == placed]), loss

    @property
    def _breaks_ties(self) -> bool:
        return self.task.shape.kind != "rough"

    def _loss_at(self, scores: Array) -> float:
        self._x.value = scores - self._reports.value * self.task.shape.by_residual
        return float(self._program[1].value)

    def _solve(self, delta: float = 0.0, tilt: float = 0.0) -> Array:
        self._delta.value, self._tilt.value = delta, tilt
        for _ in self.attempts(self._program[0]):
            return np.array(self.c.value)
        raise failure("the fit", self._program[0])

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        problem = self._program[0]
        self._reports.value = reports
        if self._breaks_ties:
            return self._least_variance(reports)
        for _ in self.attempts(problem, final=True):
            if self.resists_probes(self._loss_at, c := np.array(self.c.value), reports):
                return c
        raise failure("the fit under this loss", problem)

    def _least_variance(self, reports: Array) -> Array:
        least = self.objective(self._loss_at, self._solve())
        ceiling = least + 1e-10 * (1 + abs(least))
        for delta in (3e-2, 1e-3, 3e-5, 1e-6, 3e-8):  # the larger, the more exact is the solver
            c = self._highest(reports, self._solve(delta))
            rest = c - self._highest(reports, self._solve(2 * delta))
            close = np.abs(self.basis.q @ rest).max() <= 1e-4
            optimal = close and self.objective(self._loss_at, c + rest) <= ceiling
            if optimal and self.resists_probes(self._loss_at, c + rest, reports):
                return c + rest
        raise failure("the fit of least variance among the optimal ones", self._program[0])

    def _highest(self, reports: Array, c: Array) -> Array:
        """`c` with all its scores raised alike, for as long as that costs nothing."""
        design, ones = self.basis.q, np.ones(len(reports))
        way = np.eye(len(c))[0] if self.task.intercept else np.linalg.lstsq(design, ones)[0]
        room = reports - design @ c - self.task.shape.above / self.units.unit
        if not (np.allclose(design @ way, ones, 0, 1e-9) and (room > 1e-9).any()):
            return c
        rise, now = room[room > 1e-9].min(), self.objective(self._loss_at, c)
        free = self.objective(self._loss_at, c + rise * way) <= now + 1e-9 * rise + 1e-14 * abs(now)
        return c + rise * way if free else c

    def is_tied(self, reports: Array) -> bool:
        """A slight slant one way and then the other takes a tied fit across the optimal set."""
        if not (self._breaks_ties and self.task.shape.saturates and self._program):
            return False
        self._reports.value = reports
        apart = self._solve(tilt=1e-7) - self._solve(tilt=-1e-7)
        return bool(np.abs(self.basis.q @ apart).max() > 1e-4)

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        self._program  # noqa: B018  # so that a loss which is not convex is refused before play
        if self.task.shape.kind == "kinked":
            return KinkedBoard(mechanism, self, reports)
        return _RefittingBoard(mechanism, self, reports)

    def equilibrium(self, strategic: Mask) -> Array | None:
        kinked = self.task.shape.kind == "kinked"
        return peak_reports(self.task.setting, strategic) if kinked else None


class _RefittingBoard(Board):
    def __init__(self, mechanism: Mechanism, solver: ConicFitSolver, reports: Array) -> None:
        self._solver = solver
        super().__init__(mechanism, solver.task.setting, reports)

    def refit(self, reports: Array) -> Prospect:
        return [(1.0, self._solver.predict(reports))]
