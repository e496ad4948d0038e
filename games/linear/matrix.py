"""The mechanism that multiplies the reports by a given matrix."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import ALL, Array, Indices, Mask, Rows, Values, finite, frozen, training_data
from ..board import Board, Derivative, NoDirectMethod
from ..mechanism import Mechanism
from ..models import FixedPredictions
from ..setting import Setting
from .adequacy import MOST_ROWS, column_adequate, has_one_outcome
from .agents import LinearAgents
from .board import LinearBoard
from .path import linear_equilibrium


@dataclass(frozen=True, eq=False, repr=False)
class LinearMap(Mechanism):
    """The mechanism whose predictions are a matrix times the reports.

    Least squares is one such map. Others can cycle, or have several equilibria. Features play no
    part, and there is no ratio unless the `Game` is given a `benchmark`. `equilibrium` solves a map
    that has one outcome for all peaks and bounds, and `linear_equilibria` lists those of any other.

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

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array:
        self._check(len(setting.y))
        free = strategic & (setting.lo < setting.hi)
        if not (unique := has_one_outcome(self.matrix, np.flatnonzero(free))):
            verdict = "is not" if unique is False else "cannot be shown to be"
            raise NoDirectMethod(
                f"the map {verdict} column adequate, so it may have several equilibrium outcomes."
                f" For up to {MOST_ROWS} strategic agents, linear_equilibria lists them"
            )
        free &= self.matrix.diagonal() != 0
        lo, hi = (np.where(free, end, setting.y)[:, None] for end in (setting.lo, setting.hi))
        peaks, chances = setting.peaks[:, None], np.ones_like(lo)
        return linear_equilibrium(self.matrix, peaks, chances, lo, hi)[:, 0]

    @property
    def many_equilibria(self) -> bool:  # type: ignore[override]
        """Whether it is known not to be column adequate."""
        if len(self.matrix) > MOST_ROWS:  # a proof of the opposite would be slow, and is not needed
            return column_adequate(self.matrix) is False
        return _has_many_outcomes(tuple(map(tuple, self.matrix.tolist())))

    @property
    def words(self) -> str:
        return f"a {len(self.matrix):,} × {len(self.matrix):,} linear map"

    def _check(self, rows: int) -> None:
        if rows != len(self.matrix):
            raise ValueError(f"matrix has {len(self.matrix)} rows but there are {rows} reports")

    def __repr__(self) -> str:
        return f"LinearMap({len(self.matrix)} × {len(self.matrix)})"


@lru_cache
def _has_many_outcomes(rows: tuple[tuple[float, ...], ...]) -> bool:
    return has_one_outcome(np.array(rows), np.arange(len(rows))) is False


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
