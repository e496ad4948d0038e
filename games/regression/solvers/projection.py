"""Least squares and ridge, whose fit is a projection."""

from functools import cached_property

from ....support.arrays import Array, Mask
from ...board import Board
from ...mechanism import Mechanism
from ..basis import shared_basis
from ..losses import POWER
from ..solver import Solver, Task
from ..units import Units


class Projection(Solver):
    """In an orthonormal basis Q, the fit to reports r is Qᵀr."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.basis = shared_basis(task.setting, task.intercept, (task.elastic or (0, 0))[1])

    @staticmethod
    def supports(task: Task) -> bool:
        return task.loss.code() == (POWER, 2) and task.elastic is not None and not task.elastic[0]

    @cached_property
    def units(self) -> Units:  # type: ignore[override]
        return Units(self.task.loss, self.task.shape, self.task.setting, self.task.intercept)

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        return reports @ self.basis.q

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        from ..least_squares.board import LeastSquaresBoard

        return LeastSquaresBoard(mechanism, self.task.setting, reports, self.basis)

    def equilibrium(self, strategic: Mask) -> Array:
        from .smooth import SmoothSolver

        return SmoothSolver(self.task).equilibrium(strategic)
