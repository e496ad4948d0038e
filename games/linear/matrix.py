"""The mechanism that multiplies the reports by a given matrix."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import ALL, Array, Indices, Rows, Values, finite, frozen, training_data
from ..board import Board, Derivative
from ..mechanism import Mechanism
from ..models import FixedPredictions
from ..setting import Setting
from .agents import LinearAgents
from .board import LinearBoard


@dataclass(frozen=True, eq=False, repr=False)
class LinearMap(Mechanism):
    """The mechanism whose predictions are a matrix times the reports.

    Least squares is one such map. Others can cycle, or have several equilibria. Features play no
    part, and there is no ratio unless the `Game` is given a `benchmark`.

    Args:
        matrix: Rows × rows. Entry (i, j) is how far prediction i moves for a unit of report j.

    Example:
        >>> from bestreply.games import LinearMap
        >>> LinearMap([[0.75, 0.25], [0.25, 0.75]]).fit(y=[0, 4]).predict().tolist()
        [1.0, 3.0]
    """

    matrix: Array

    def __init__(self, matrix: ArrayLike) -> None:
        square = frozen(finite(matrix, "matrix").copy())
        if square.ndim != 2 or square.shape[0] != square.shape[1]:
            raise ValueError(f"matrix must be square, not of shape {square.shape}")
        object.__setattr__(self, "matrix", square)

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> FixedPredictions:
        reports = training_data(x, y)[1]
        self._check(len(reports))
        return FixedPredictions(self.matrix @ reports)

    def board(self, setting: Setting, reports: Array) -> Board:
        self._check(len(reports))
        return _MatrixBoard(self, setting, reports)

    def _check(self, rows: int) -> None:
        if rows != len(self.matrix):
            raise ValueError(f"matrix has {len(self.matrix)} rows but there are {rows} reports")

    def __repr__(self) -> str:
        return f"LinearMap({len(self.matrix)} × {len(self.matrix)})"


class _MatrixBoard(LinearBoard):
    def __init__(self, mechanism: LinearMap, setting: Setting, reports: Array) -> None:
        super().__init__(mechanism, setting, reports)
        self._matrix = mechanism.matrix
        self.slopes = self._matrix.diagonal().copy()
        self.direction = np.sign(self.slopes)

    def predictions(self, rows: Rows = ALL) -> Values:
        return self._matrix[rows] @ self.reports

    def derivative(self, rows: Indices) -> Derivative:
        span, image = self.own_block(rows)
        return Derivative(span.T, image)

    @property
    def agents(self) -> LinearAgents:
        setting, factorise = self.setting, partial(_factors, self._matrix)
        return setting.remember(
            (id(self._matrix), "agents"), lambda: LinearAgents(setting, self.slopes, factorise)
        )

    def own_block(self, rows: Indices) -> tuple[Array, Array]:
        span, image = _factors(self._matrix, rows[None])
        return span[0], image[0]


def _factors(matrix: Array, rows: Indices) -> tuple[Array, Array]:
    image = matrix[rows[:, :, None], rows[:, None, :]]
    return np.eye(rows.shape[1]) + np.zeros_like(image), image
