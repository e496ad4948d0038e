"""Any smooth loss with any convex penalty, through CVXPY."""

from functools import cached_property

import numpy as np

from ....support.arrays import Array, Mask
from ...board import Board, SolverError
from ...mechanism import Mechanism
from ..boards.smooth import SmoothBoard
from ..solver import Task
from .conic_fit import ConicFitSolver
from .conic_program import ConicProgram, Question
from .smooth import SmoothSolver

_NOBODY, _NOTHING = np.empty(0, dtype=np.intp), np.empty(0)
_MAX_CORRECTIONS = 50


class ConicSmoothSolver(ConicFitSolver):
    """Two programs, compiled once for the setting: the fit, and one row's best response."""

    @staticmethod
    def supports(task: Task) -> bool:
        return task.shape.kind == "smooth"

    @cached_property
    def _fitting(self) -> ConicProgram:
        return ConicProgram(self, _NOBODY)

    @cached_property
    def _responding(self) -> ConicProgram:
        return ConicProgram(self, np.zeros(1, dtype=np.intp))

    def _answer(self, program: ConicProgram, question: Question) -> tuple[Array, Array]:
        try:
            return program.solve(question)
        except SolverError:
            if self.task.shape.linked and not len(question.rows):  # there may be no fit to find
                SmoothSolver(self.task._replace(elastic=(0.0, 0.0))).fit(question.reports)
            raise

    def _untied(self, reports: Array, c: Array) -> Array:
        shape, unit = self.task.shape, self.units.unit
        if not shape.saturates:
            return c
        errors = reports - self.basis.q @ c
        inside = (shape.below / unit + 1e-6 < errors) & (errors < shape.above / unit - 1e-6)
        rank = np.linalg.matrix_rank
        firm = inside.any() and rank(self.basis.q[inside], 1e-8) == rank(self.basis.q, 1e-8)
        return c if firm else super().fit(reports)

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        question = Question(reports, _NOBODY, _NOTHING, _NOTHING, _NOTHING)
        return self._untied(reports, self._answer(self._fitting, question)[0])

    def respond(
        self, reports: Array, c: Array, row: int, target: float, lo: float, hi: float
    ) -> tuple[float, Array]:
        moved = reports.copy()
        if np.isinf(target):
            moved[row] = hi if target > 0 else lo
            return float(moved[row]), self.fit(moved)
        question = Question(reports, np.array([row]), *np.array([[target], [lo], [hi]]))
        c, (moved[row],) = self._answer(self._responding, question)
        return float(moved[row]), self._untied(moved, c)

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        self._fitting  # noqa: B018  # so that a loss with no CVXPY form is refused before play
        return SmoothBoard(mechanism, self, reports)

    def equilibrium(self, strategic: Mask) -> Array:
        """One solve, checked by a refit. Under wide bounds the reports of rows at their peaks lose
        digits, which a few best responses restore.
        """
        units, setting = self.units, self.task.setting
        targets, lo, hi = self.strategic_limits(strategic)
        rows, scaled = np.flatnonzero(lo < hi), units.inward(lo)
        if not len(rows):
            return lo
        question = Question(scaled, rows, targets[rows], scaled[rows], units.inward(hi[rows]))
        scaled[rows] = self._answer(ConicProgram(self, rows, once=True), question)[1]
        board = SmoothBoard(Mechanism(), self, units.reports_outward(scaled, lo, hi))
        for _ in range(_MAX_CORRECTIONS):
            gaps = board.gaps(rows)
            row = int(rows[gaps.argmax()])
            if gaps.max() <= 0.1 * self.tol * setting.scale or (report := board.aim(row)) is None:
                break
            board.move(row, report)
            board.reset(board.reports)  # a certificate will see a fresh fit, so judge by one
        if board.gaps(rows).max() > self.tol * setting.scale:
            raise SolverError("CVXPY could not find the equilibrium to the accuracy needed")
        return board.reports
