"""Least squares and ridge in play: O(d) a row, with no n × n matrix."""

from functools import partial

import numpy as np

from ....support.arrays import ALL, Array, Indices, Mask, Rows, Values
from ...board import WORK_PER_CALL, Derivative, Moves
from ...linear import LinearAgents, LinearBoard
from ...linear.responses import unsettled
from ...mechanism import Mechanism
from ...setting import Setting
from ..basis import Basis
from . import kernel
from .costs import Ramps, equilibrium_lies, ramps_of


class LeastSquaresBoard(LinearBoard):
    """Keeps c = Qᵀr, so that row i's prediction is qᵢ·c and its leverage is ‖qᵢ‖²."""

    def __init__(
        self, mechanism: Mechanism, setting: Setting, reports: Array, basis: Basis
    ) -> None:
        self._basis = basis
        self._q, self.slopes = basis.q, basis.leverage
        # Measuring from a label keeps precision when the labels are far from zero.
        self._origin = float(setting.y[0]) if basis.intercept else 0.0
        self.direction = np.sign(self.slopes)
        super().__init__(mechanism, setting, reports)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._c = (self.reports - self._origin) @ self._q
        self._age = np.zeros(1, dtype=np.intp)

    def move(self, rows: Rows, report: Values) -> None:
        if isinstance(rows, int):
            kernel.move(self._q, self._c, self.reports, self._origin, self._age, rows, report)
        else:
            own = self._indices(rows)
            made = np.full(len(own), report, dtype=float)
            kernel.move_each(self._q, self._c, self.reports, self._origin, self._age, own, made)

    def predictions(self, rows: Rows = ALL) -> Values:
        if isinstance(rows, int):
            return kernel.predict(self._q, self._c, self._origin, rows)
        if isinstance(rows, slice):
            return self._q[rows] @ self._c + self._origin
        own = self._indices(rows)
        kernel.predict_each(self._q, self._c, self._origin, own, found := np.empty(len(own)))
        return found

    @property
    def agents(self) -> LinearAgents:
        setting, factorise = self.setting, partial(_factors, self._q)
        return setting.remember(
            (self._basis, "agents"), lambda: LinearAgents(setting, self.slopes, factorise)
        )

    def own_block(self, rows: Indices) -> tuple[Array, Array]:
        def factors() -> tuple[Array, Array]:
            span, image = (each[0] for each in _factors(self._q, rows[None]))
            return span[kept := span.any(axis=1)], image[kept]

        return self.setting.remember((self._basis, rows.tobytes()), factors)

    def derivative(self, rows: Indices) -> Derivative:
        return Derivative(q := self._q[rows], q.T)

    def visible(self, rows: Rows, report: Values) -> Values:
        """The projection of `report` on the span of its rows' features, which has the same Qᵀr."""
        if isinstance(rows, int):
            return report
        span = self.own_block(self._indices(rows))[0]
        return span @ report @ span

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        """As in `SolvesCosts`."""
        setting, width = self.setting, max(1, len(self._c))
        largest, room = 1, min(last - first, 2 * len(order) + 4096)
        if not setting.row_each:
            sizes = setting.sizes[setting.owner[order]]
            largest = int(sizes.max())
            room = min(room * largest, 2 * int(sizes.sum()) + 4096)
        work = width if largest == 1 else largest * (width + 10) ** 2
        last = min(last, first + 1 + WORK_PER_CALL // work)
        turns, rows, made = np.empty(room, np.intp), np.empty(room, np.intp), np.empty(room)
        stop, count, stride = kernel.take_turns(
            self._q, self._c, self.reports, self._origin, self._age, self.slopes,
            setting.y, setting.peaks, setting.lo, setting.hi, setting.owner,
            None if largest == 1 and setting.single_peaked else setting.cost_table,
            None if largest == 1 else self.agents.blocks,
            order, first, last, tol, np.zeros(len(order)), turns, rows, made,
        )  # fmt: skip
        if stop == first:
            raise unsettled()
        return Moves(stop, turns[:count], made[:count], rows[:count], stride)

    def _ramps(self, strategic: Mask) -> Ramps:
        return ramps_of(self.setting, self.slopes, strategic)

    def potential(self, strategic: Mask) -> float | None:
        """Σ_strategic (r − t)² − min L, plus what lying costs, each at full influence.

        min L = ‖r‖² − ‖Qᵀr‖², with ridge too.
        """
        setting, fines = self.setting, 0.0
        if not setting.single_peaked:
            if (charged := self._ramps(strategic).fines(self.reports - setting.y)) is None:
                return None
            fines = charged
        lies = (self.reports - setting.peaks)[strategic]
        centred = self.reports - self._origin
        return float(lies @ lies - (centred @ centred - self._c @ self._c) + fines)

    def costly_equilibrium(self, strategic: Mask, tol: float) -> Array | None:
        """As in `SolvesCosts`."""
        setting, q = self.setting, self._q
        y, lo, hi = setting.y, setting.lo, setting.hi

        def reports(lies: Array) -> Array:
            return np.where(lies >= hi - y, hi, np.where(lies <= lo - y, lo, y + lies))

        def misses(lies: Array) -> Array:
            centred = (reports(lies) if lies.any() else y) - self._origin
            return np.asarray(setting.peaks - (q @ (centred @ q) + self._origin))

        lies = equilibrium_lies(q, self.slopes, self._ramps(strategic), misses, tol)
        return None if lies is None else reports(lies)


def _factors(q: Array, rows: Indices) -> tuple[Array, Array]:
    """Uᵀ and S²Uᵀ for each `q`[rows[a]] = USVᵀ, with zeros for directions lost in rounding."""
    left, values, _ = np.linalg.svd(q[rows], full_matrices=False)
    kept = values > 1e-7 * values.max(axis=1, initial=0.0, keepdims=True)
    span = left.transpose(0, 2, 1) * kept[:, :, None]
    return span, span * values[:, :, None] ** 2
