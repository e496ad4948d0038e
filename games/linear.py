"""Games whose predictions are linear in the reports: z = Hr."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .adapters import FixedPredictions
from .arrays import ALL, Array, Indices, Rows, Values, finite, frozen, training_data
from .board import NATIVE_TOL, Board, Prospect, Reply
from .linear_responses import OwnProblem
from .mechanism import Mechanism
from .setting import Loss, Setting


class LinearBoard(Board):
    """Exact play for any z = Hr. Subclasses give the predictions and H's diagonal blocks."""

    tol = NATIVE_TOL
    pools = True

    def own_slope(self, row: int) -> float:
        """Hᵢᵢ."""
        raise NotImplementedError

    def own_block(self, rows: Indices) -> tuple[Array, Array]:
        """Two factors whose product is H on `rows` × `rows`. The first has orthonormal columns."""
        raise NotImplementedError

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        predictions = self.predictions(rows)
        if report is None:
            return [(1.0, predictions)]
        step = report - self.reports[rows]
        if isinstance(rows, int):
            return [(1.0, predictions + self.own_slope(rows) * step)]
        left, right = self.own_block(self._listed(rows))
        return [(1.0, predictions + left @ (right @ step))]

    def best_response(self, rows: Rows, loss: Loss) -> Reply | None:
        setting = self.setting
        report, y, lo, hi = self.reports[rows], setting.y[rows], setting.lo[rows], setting.hi[rows]
        miss = setting.peaks[rows] - self.predictions(rows)
        problem = OwnProblem(miss, report - y, lo - report, hi - report, loss)
        found: tuple[Values, bool] | None
        if isinstance(rows, int):
            found = problem.one_row(self.own_slope(rows))
        else:
            found = problem.several_rows(*self.own_block(self._listed(rows)), setting.scale)
        if found is None:
            return None
        # Adding the step back may miss a bound, or the truth, by rounding.
        step, unique = found
        best = np.where(step == -problem.lie, y, report + step)
        best = np.where(step <= problem.lo, lo, np.where(step >= problem.hi, hi, best))
        return Reply(np.minimum(np.maximum(best, lo), hi), unique)

    def _listed(self, rows: slice | Indices) -> Indices:
        return np.arange(len(self.reports))[rows] if isinstance(rows, slice) else rows

    def aim(self, row: int) -> float | None:
        """clip(r + (t − z)/Hᵢᵢ)."""
        if not (slope := self.own_slope(row)):
            return None
        setting = self.setting
        free = self.reports[row] + (setting.peaks[row] - self.predictions(row)) / slope
        return float(min(max(free, setting.lo[row]), setting.hi[row]))


@dataclass(frozen=True, eq=False, repr=False)
class LinearMap(Mechanism):
    """Predictions = `matrix` @ reports, for any square matrix. It has no ratio."""

    matrix: Array

    def __init__(self, matrix: ArrayLike) -> None:
        square = frozen(finite(matrix, "matrix").copy())
        if square.ndim != 2 or square.shape[0] != square.shape[1]:
            raise ValueError(f"matrix must be square, not of shape {square.shape}")
        object.__setattr__(self, "matrix", square)

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> FixedPredictions:
        """The predictions for these rows. Features play no part."""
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
        self.direction = np.sign(self._matrix.diagonal())

    def predictions(self, rows: Rows = ALL) -> Values:
        return self._matrix[rows] @ self.reports

    def own_slope(self, row: int) -> float:
        return float(self._matrix[row, row])

    def own_block(self, rows: Indices) -> tuple[Array, Array]:
        return np.eye(len(rows)), self._matrix[np.ix_(rows, rows)]
