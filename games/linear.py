"""Games whose predictions are linear in the reports: z = Hr."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .adapters import FixedPredictions
from .arrays import ALL, Array, Indices, Rows, Values, finite, frozen, training_data
from .board import NATIVE_TOL, Board, Prospect, Reply
from .costs import CostTerms, best_report
from .linear_responses import OwnProblem
from .mechanism import Mechanism
from .setting import Setting


class LinearBoard(Board):
    """Exact play for any z = Hr. Subclasses give the predictions and H's diagonal blocks."""

    tol = NATIVE_TOL
    move_work = 200.0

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
        return [(1.0, predictions + self.shift(rows, report - self.reports[rows]))]

    def shift(self, rows: Rows, step: Values) -> Values:
        if isinstance(rows, int):
            return self.own_slope(rows) * step
        left, right = self.own_block(self._indices(rows))
        return left @ (right @ step)

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        if not isinstance(rows, int):
            return self.joint_response(self._indices(rows), terms)
        setting, slope, report = self.setting, self.own_slope(rows), self.reports.item(rows)
        miss = float(setting.peaks.item(rows) - self.predictions(rows))
        given, ends = (report, setting.y.item(rows), miss), (setting.lo[rows], setting.hi[rows])
        best = best_report(*given, slope, *ends, *terms)
        size = abs(slope) or 1.0
        full = terms._replace(lie_cost=terms.lie_cost / size)
        gap = abs(best_report(*given, slope / size, *ends, *full) - report)
        return Reply(np.float64(best), True, max(gap, abs(slope * (best - report))))

    def joint_response(
        self, rows: Indices, terms: CostTerms, members: Indices | None = None
    ) -> Reply | None:
        """As in `SolvesCoalitions`."""
        setting = self.setting
        report, y, lo, hi = self.reports[rows], setting.y[rows], setting.lo[rows], setting.hi[rows]
        miss = setting.peaks[rows] - self.predictions(rows)
        left, right = self.own_block(rows)
        problem = OwnProblem(left, right, miss, report - y, lo - report, hi - report, terms)
        if (step := problem.solve(members)) is None:
            return None
        # Adding the step back may miss a bound, or the truth, by rounding.
        best = np.where(step == -problem.lie, y, report + step)
        best = np.where(step <= problem.lo, lo, np.where(step >= problem.hi, hi, best))
        return Reply(np.minimum(np.maximum(best, lo), hi), terms.quadratic and members is None)

    def _indices(self, rows: slice | Indices) -> Indices:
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
