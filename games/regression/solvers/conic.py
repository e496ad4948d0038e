"""Any convex loss with any convex penalty, through CVXPY."""

from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from ....support.arrays import Array, Indices, Mask
from ...board import SOLVER_TOL, Board, Derivative, Prospect, SolverError
from ...mechanism import Mechanism
from ...truthful import peak_reports
from ..penalties import elastic_weights
from ..solver import Solver
from .conic_model import ConicModel, failure
from .conic_program import ConicProgram, Question
from .kinked import KinkedBoard
from .smooth import SmoothSolver
from .smooth_board import SmoothBoard

_NOBODY, _NOTHING = np.empty(0, dtype=np.intp), np.empty(0)
_MAX_CORRECTIONS = 50


class ConicSolver(Solver):
    """Under a smooth loss it has two `ConicProgram`s, compiled once for the setting: the fit, and
    one row's best response. Under any other loss, and where fits tie, it minimises loss + penalty.

    The fit of least variance among the optimal ones is the limit, as δ → 0, of the minimiser with
    δ times the variance added. The path is straight or smooth near its end, so two close points on
    it give the limit.
    """

    tol, noise, fit_work = SOLVER_TOL, 0.1 * SOLVER_TOL, 1e7

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._model = ConicModel(self)
        self.units, self.basis = self._model.units, self._model.basis

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        if self.shape.kind != "smooth":
            return self._general_fit(reports)
        question = Question(reports, _NOBODY, _NOTHING, _NOTHING, _NOTHING)
        return self._untied(reports, self._answer(self._fitting, question)[0])

    def report_towards(
        self, reports: Array, c: Array, row: int, target: float, lo: float, hi: float
    ) -> tuple[float, Array]:
        moved = reports.copy()
        if np.isinf(target):
            moved[row] = hi if target > 0 else lo
            return float(moved[row]), self.fit(moved)
        question = Question(reports, np.array([row]), *np.array([[target], [lo], [hi]]))
        c, (moved[row],) = self._answer(self._responding, question)
        return float(moved[row]), self._untied(moved, c)

    def penalty(self, c: Array) -> float:
        return self._model.penalty(c)

    def derivative(self, reports: Array, c: Array, rows: Indices) -> Derivative | None:
        """Known under an elastic net. CVXPY gives no other penalty's curvature."""
        if elastic_weights(self.regularizer) is None:
            return None
        native = SmoothSolver(*self.arguments)
        return native.derivative(reports, native.fit(native.units.inward(reports)), rows)

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        smooth = self.shape.kind == "smooth"
        _ = self._fitting if smooth else self._program  # so that a bad form is refused before play
        if smooth:
            return SmoothBoard(mechanism, self, reports)
        if self.shape.kind == "kinked":
            return KinkedBoard(mechanism, self, reports)
        return _RefittingBoard(mechanism, self, reports)

    def equilibrium(self, strategic: Mask) -> Array | None:
        if self.shape.kind == "smooth":
            return self._smooth_equilibrium(strategic)
        return peak_reports(self.setting, strategic) if self.shape.kind == "kinked" else None

    def _smooth_equilibrium(self, strategic: Mask) -> Array:
        """One solve, checked by a refit. Under wide bounds the reports of rows at their peaks lose
        digits, which a few best responses restore.
        """
        units, setting = self.units, self.setting
        targets, lo, hi = self.strategic_limits(strategic)
        rows, scaled = np.flatnonzero(lo < hi), units.inward(lo)
        if not len(rows):
            return lo
        question = Question(scaled, rows, targets[rows], scaled[rows], units.inward(hi[rows]))
        scaled[rows] = self._answer(ConicProgram(self._model, rows, once=True), question)[1]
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

    @cached_property
    def _fitting(self) -> ConicProgram:
        return ConicProgram(self._model, _NOBODY)

    @cached_property
    def _responding(self) -> ConicProgram:
        return ConicProgram(self._model, np.zeros(1, dtype=np.intp))

    def _answer(self, program: ConicProgram, question: Question) -> tuple[Array, Array]:
        try:
            return program.solve(question)
        except SolverError:
            if self.shape.linked and not len(question.rows):  # there may be no fit to find
                unpenalised = self.setting, self.loss, self.shape, None, self.intercept
                SmoothSolver(*unpenalised).fit(question.reports)
            raise

    def _untied(self, reports: Array, c: Array) -> Array:
        shape, unit = self.shape, self.units.unit
        if not shape.saturates:
            return c
        errors = reports - self.basis.q @ c
        inside = (shape.below / unit + 1e-6 < errors) & (errors < shape.above / unit - 1e-6)
        rank = np.linalg.matrix_rank
        firm = inside.any() and rank(self.basis.q[inside], 1e-8) == rank(self.basis.q, 1e-8)
        return c if firm else self._general_fit(reports)

    @cached_property
    def _program(self) -> tuple[Any, Any]:
        n, scores = len(self.basis.q), self.basis.q @ self._model.c
        self._reports, self._x = cp.Parameter(n), cp.Variable(n)
        self._delta, self._tilt = cp.Parameter(nonneg=True), cp.Parameter()
        loss = self._model.loss_form(self._reports, self._x, self.setting.weight)
        objective = loss + self._model.penalty_form
        if self._breaks_ties:
            centred = self.basis.q - np.average(self.basis.q, 0, self.weight)
            centred *= np.sqrt(self.weight)[:, None]
            slant = np.random.default_rng(0).standard_normal(n) @ self.basis.q
            variance = cp.sum_squares(np.linalg.qr(centred, mode="r") @ self._model.c)
            objective += self._delta * variance
            objective += self._tilt * (slant @ self._model.c)
        placed = scores - self._reports if self.shape.by_residual else scores
        return cp.Problem(cp.Minimize(objective), [self._x == placed]), loss

    @property
    def _breaks_ties(self) -> bool:
        return self.shape.kind != "rough"

    def _loss_at(self, scores: Array) -> float:
        self._x.value = scores - self._reports.value * self.shape.by_residual
        return float(self._program[1].value)

    def _objective(self, c: Array) -> float:
        return self._model.objective(self._loss_at, c)

    def _solve(self, delta: float = 0.0, tilt: float = 0.0) -> Array:
        self._delta.value, self._tilt.value = delta, tilt
        for _ in self._model.attempts(self._program[0]):
            return np.array(self._model.c.value)
        raise failure("the fit", self._program[0])

    def _general_fit(self, reports: Array) -> Array:
        problem = self._program[0]
        self._reports.value = reports
        if self._breaks_ties:
            return self._least_variance(reports)
        for _ in self._model.attempts(problem, final=True):
            c = np.array(self._model.c.value)
            if self._model.resists_probes(self._loss_at, c, reports):
                return c
        raise failure("the fit under this loss", problem)

    def _least_variance(self, reports: Array) -> Array:
        least = self._objective(self._solve())
        ceiling = least + 1e-10 * (1 + abs(least))
        for delta in (3e-2, 1e-3, 3e-5, 1e-6, 3e-8):  # the larger, the more exact is the solver
            c = self._highest(reports, self._solve(delta))
            rest = c - self._highest(reports, self._solve(2 * delta))
            close = np.abs(self.basis.q @ rest).max() <= 1e-4
            optimal = close and self._objective(c + rest) <= ceiling
            if optimal and self._model.resists_probes(self._loss_at, c + rest, reports):
                return c + rest
        raise failure("the fit of least variance among the optimal ones", self._program[0])

    def _highest(self, reports: Array, c: Array) -> Array:
        """`c` with all its scores raised alike, for as long as that costs nothing."""
        design, ones = self.basis.q, np.ones(len(reports))
        way = np.eye(len(c))[0] if self.intercept else np.linalg.lstsq(design, ones)[0]
        room = reports - design @ c - self.shape.above / self.units.unit
        if not (np.allclose(design @ way, ones, 0, 1e-9) and (room > 1e-9).any()):
            return c
        rise, now = room[room > 1e-9].min(), self._objective(c)
        free = self._objective(c + rise * way) <= now + 1e-9 * rise + 1e-14 * abs(now)
        return c + rise * way if free else c

    def is_tied(self, reports: Array) -> bool:
        """A slight slant one way and then the other takes a tied fit across the optimal set."""
        if not (self._breaks_ties and self.shape.saturates and self._program):
            return False
        self._reports.value = reports
        apart = self._solve(tilt=1e-7) - self._solve(tilt=-1e-7)
        return bool(np.abs(self.basis.q @ apart).max() > 1e-4)


class _RefittingBoard(Board):
    def __init__(self, mechanism: Mechanism, solver: ConicSolver, reports: Array) -> None:
        self._solver = solver
        super().__init__(mechanism, solver.setting, reports)

    def refit(self, reports: Array) -> Prospect:
        return [(1.0, self._solver.predict(reports))]
