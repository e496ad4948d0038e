"""Games whose predictions are linear in the reports: z = Hr."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .arrays import ALL, Array, Indices, Rows, Values, finite, frozen, training_data
from .board import NATIVE_TOL, Board, Derivative, Prospect, Reply
from .costs import CostTerms
from .linear_agents import LinearAgents
from .linear_responses import OwnProblem, aimed_report, costly_reply, unsettled
from .mechanism import Mechanism
from .models import FixedPredictions
from .setting import Setting


class LinearBoard(Board):
    """Exact play for any z = Hr. Subclasses give the predictions and H's diagonal blocks."""

    tol = NATIVE_TOL
    move_work = 200.0
    #: H's diagonal.
    slopes: Array

    @property
    def agents(self) -> LinearAgents:
        """Its agents on arrays, shared among the boards of one setting."""
        raise NotImplementedError

    def own_block(self, rows: Indices) -> tuple[Array, Array]:
        """A span and an image: H on `rows` × `rows` is spanᵀ · image, and span · spanᵀ = I."""
        raise NotImplementedError

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        predictions = self.predictions(rows)
        if report is None:
            return [(1.0, predictions)]
        return [(1.0, predictions + self.shift(rows, report - self.reports[rows]))]

    def shift(self, rows: Rows, step: Values) -> Values:
        if isinstance(rows, int):
            return self.slopes.item(rows) * step
        span, image = self.own_block(self._indices(rows))
        return image @ step @ span

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        if not isinstance(rows, int):
            return self.joint_response(self._indices(rows), terms)
        setting, slope, report = self.setting, self.slopes.item(rows), self.reports.item(rows)
        miss = float(setting.peaks.item(rows) - self.predictions(rows))
        ends = setting.lo.item(rows), setting.hi.item(rows)
        best, gap = costly_reply(report, setting.y.item(rows), miss, slope, *ends, *terms)
        return Reply(np.float64(best), True, gap)

    def joint_response(
        self, rows: Indices, terms: CostTerms, members: Indices | None = None
    ) -> Reply | None:
        """As in `SolvesCoalitions`."""
        setting, report, (span, image) = self.setting, self.reports[rows], self.own_block(rows)
        miss = setting.peaks[rows] - self.predictions(rows)
        if terms.quadratic and members is None:
            from .linear_kernel import quadratic_reply

            given = self._indices(rows), setting.y, setting.lo, setting.hi, miss
            gap = quadratic_reply(span, image, terms.lie_cost / terms.over, *given, report)[0]
            if np.isnan(gap):
                raise unsettled()
            return Reply(report, True, gap)
        y, lo, hi = setting.y[rows], setting.lo[rows], setting.hi[rows]
        problem = OwnProblem(span.T, image, miss, report - y, lo - report, hi - report, terms)
        if (step := problem.solve(members)) is None:
            return None
        # Adding the step back may miss a bound, or the truth, by rounding.
        best = np.where(step == -problem.lie, y, report + step)
        best = np.where(step <= problem.lo, lo, np.where(step >= problem.hi, hi, best))
        return Reply(np.minimum(np.maximum(best, lo), hi))

    def _indices(self, rows: slice | Indices) -> Indices:
        """`rows` as the one type of array that kernels are compiled for."""
        if isinstance(rows, slice):
            return np.arange(len(self.reports))[rows]
        return rows if rows.flags.carray and rows.dtype == np.intp else rows.astype(np.intp)

    def aim(self, row: int) -> float | None:
        setting, slope = self.setting, self.slopes.item(row)
        miss = float(setting.peaks.item(row) - self.predictions(row))
        ends = setting.lo.item(row), setting.hi.item(row)
        return aimed_report(self.reports.item(row), miss, slope, *ends) if slope else None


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
