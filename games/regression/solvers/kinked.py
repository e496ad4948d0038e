"""LAD and quantile regression, with no penalty or an elastic net."""

import numpy as np

from ....support.arrays import Array, Mask
from ...board import Board, SolverError
from ...mechanism import Mechanism
from ...truthful import peak_reports
from ..boards.kinked import KinkedBoard
from ..numerics import screening
from ..numerics.frame import Frame
from ..numerics.ties import OptimalFits
from ..solver import Solver, Task


class KinkedSolver(Solver):
    """The interior-point method, and then the rule for ties."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._frame = frame = Frame(task)
        self.units, self.basis = frame.units, frame.basis

    @staticmethod
    def supports(task: Task) -> bool:
        return task.shape.kind == "kinked" and task.elastic is not None

    def _optimal(self, reports: Array) -> OptimalFits:
        """The method ends inside the set of optimal fits, and its forces describe that set.

        A row that pulls less than it could is fitted exactly, and every other stays on its side.
        """
        frame = self._frame
        found = screening.solve(frame, reports, reports, reports, frame.project(reports), 1e-17)
        if found is None:
            raise SolverError(f"the fit under {self.task.loss!r} did not converge")
        miss = np.append(reports - frame.basis.q @ found.c, -frame.lasso @ found.c)
        exact = (found.slack > 1e-7) & (np.abs(miss) < 1e-4 * found.slack)
        sides = np.where(found.forces > 0, 1.0, -1.0)
        return OptimalFits(frame, found.c, exact, sides, sides * miss, close=True)

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        return self._optimal(reports).chosen()

    def is_tied(self, reports: Array) -> bool:
        return self._optimal(reports).differ()

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        return KinkedBoard(mechanism, self, reports)

    def equilibrium(self, strategic: Mask) -> Array:
        return peak_reports(self.task.setting, strategic)
