"""Least squares and ridge in play: O(d) a turn, with no n × n matrix."""

import numpy as np

from ...arrays import ALL, Array, Indices, Mask, Rows, Values
from ...board import WORK_PER_CALL, Moves
from ...linear import LinearBoard
from ...mechanism import Mechanism
from ...setting import Setting
from ..basis import Basis
from . import least_squares_kernel as kernel


class LeastSquaresBoard(LinearBoard):
    """Keeps c = Qᵀr, so that row i's prediction is qᵢ·c and its leverage is ‖qᵢ‖²."""

    def __init__(
        self, mechanism: Mechanism, setting: Setting, reports: Array, basis: Basis
    ) -> None:
        self._basis = basis
        self._q = basis.q
        self._leverage = setting.remember((basis, "leverage"), lambda: kernel.leverages(basis.q))
        # Measuring from a label keeps precision when the labels are far from zero.
        self._origin = float(setting.y[0]) if basis.intercept else 0.0
        self.direction = np.sign(self._leverage)
        super().__init__(mechanism, setting, reports)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._c = (self.reports - self._origin) @ self._q
        self._age = np.zeros(1, dtype=np.intp)

    def move(self, rows: Rows, report: Values) -> None:
        if isinstance(rows, int):
            kernel.move(self._q, self._c, self.reports, self._origin, self._age, rows, report)
        else:
            self._c += (report - self.reports[rows]) @ self._q.take(self._indices(rows), axis=0)
            self.reports[rows] = report

    def predictions(self, rows: Rows = ALL) -> Values:
        if isinstance(rows, int):
            return kernel.predict(self._q, self._c, self._origin, rows)
        block = self._q[rows] if isinstance(rows, slice) else self._q.take(rows, axis=0)
        return block @ self._c + self._origin

    def own_slope(self, row: int) -> float:
        return float(self._leverage[row])

    def own_block(self, rows: Indices) -> tuple[Array, Array]:
        key = self._basis, rows.tobytes()
        return self.setting.remember(key, lambda: _factors(self._q[rows]))

    def visible(self, rows: Rows, report: Values) -> Values:
        """The projection of `report` on the span of its rows' features, which has the same Qᵀr."""
        if isinstance(rows, int):
            return report
        span = self.own_block(self._indices(rows))[0]
        return span @ (report @ span)

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        setting = self.setting
        last = min(last, first + WORK_PER_CALL // max(1, len(self._c)))
        room = min(last - first, 2 * len(order) + 4096)
        turns, reports = np.empty(room, dtype=np.intp), np.empty(room)
        stop, count = kernel.take_turns(
            self._q, self._c, self.reports, self._origin, self._age, self._leverage,
            setting.peaks, setting.lo, setting.hi, order, first, last, tol, turns, reports,
        )  # fmt: skip
        return Moves(stop, turns[:count], reports[:count])

    def potential(self, strategic: Mask) -> float:
        """Σ_strategic (r − t)² − min L, where min L = ‖r‖² − ‖Qᵀr‖², with ridge too."""
        lies = (self.reports - self.setting.peaks)[strategic]
        centred = self.reports - self._origin
        return float(lies @ lies - (centred @ centred - self._c @ self._c))


def _factors(block: Array) -> tuple[Array, Array]:
    """U and S²Uᵀ, for `block` = USVᵀ without the directions that are lost in rounding."""
    span, values, _ = np.linalg.svd(block, full_matrices=False)
    kept = values > 1e-7 * values.max(initial=0.0)
    return span[:, kept], (span[:, kept] * values[kept] ** 2).T
