"""Least squares and ridge in play: O(d) a row, with no n × n matrix.

It loads Numba, so import it on first use. A lone move and the compiled turns share their
arithmetic, and so agree to the last digit.
"""

from functools import partial

import numpy as np

from ...support.arrays import ALL, Array, Indices, Mask, Rows, Values
from ...support.compiled import compiled, inlined
from ..board import WORK_PER_CALL, Derivative, Fitting, Moves, report_gap
from ..costs import CostTable
from ..setting import Setting
from .agents import LinearAgents
from .basis import Basis, mean_weight, root_weights
from .board import LinearBoard
from .ramps import equilibrium_reports, ramps_of
from .replies import Blocks, one_row_reply, own_factors, quadratic_reply, ridge_of
from .responses import free_reply, unsettled


class LeastSquaresBoard(LinearBoard):
    """Keeps c = QᵀWr, so that row i's prediction is qᵢ·c and its leverage is wᵢ‖qᵢ‖²."""

    def __init__(self, mechanism: Fitting, setting: Setting, reports: Array, basis: Basis) -> None:
        self.basis = basis
        self._q, self._w, self.slopes = basis.q, basis.weight, basis.leverage
        # Measuring from a label keeps precision when the labels are far from zero.
        self._origin = float(setting.y[0]) if basis.intercept else 0.0
        self.direction = np.sign(self.slopes)
        super().__init__(mechanism, setting, reports)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._c = self.basis.weighed(self.reports - self._origin) @ self._q
        self._age = np.zeros(1, dtype=np.intp)

    def move(self, rows: Rows, report: Values) -> None:
        if isinstance(rows, int):
            _move(self._q, self._w, self._c, self.reports, self._origin, self._age, rows, report)
        else:
            own = self._indices(rows)
            made = np.full(len(own), report, dtype=float)
            _move_each(self._q, self._w, self._c, self.reports, self._origin, self._age, own, made)

    def predictions(self, rows: Rows = ALL) -> Values:
        if isinstance(rows, int):
            return _predict(self._q, self._c, self._origin, rows)
        if isinstance(rows, slice):
            return self._q[rows] @ self._c + self._origin
        own = self._indices(rows)
        _predict_each(self._q, self._c, self._origin, own, found := np.empty(len(own)))
        return found

    def gaps(self, rows: Rows = ALL) -> Values:
        """Many rows take NumPy's product, so that a certificate alone compiles nothing."""
        if isinstance(rows, int | slice):
            return super().gaps(rows)
        setting, z = self.setting, self._q.take(rows, axis=0) @ self._c + self._origin
        pull = np.sign(self.slopes[rows]) * (setting.peaks[rows] - z)
        return report_gap(pull, self.reports[rows], setting.lo[rows], setting.hi[rows])

    @property
    def agents(self) -> LinearAgents:
        setting, factorise = self.setting, partial(_factors, self.basis)
        return setting.remember(
            (self.basis, "agents"), lambda: LinearAgents(setting, self.slopes, factorise)
        )

    def own_block(self, rows: Indices) -> tuple[Array, Array]:
        def factors() -> tuple[Array, Array]:
            span, image = (each[0] for each in _factors(self.basis, rows[None]))
            return span[kept := span.any(axis=1)], image[kept]

        return self.setting.remember((self.basis, rows.tobytes()), factors)

    def derivative(self, rows: Indices) -> Derivative:
        return Derivative(q := self._q[rows], q.T * self._w[rows])

    def visible(self, rows: Rows, report: Values) -> Values:
        """The projection of `report` on the span of its rows' features, with the same QᵀWr."""
        if isinstance(rows, int):
            return report
        span, roots = self.own_block(self._indices(rows))[0], root_weights(self.setting)[rows]
        return span @ (roots * report) @ span / roots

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
        stop, count, stride = _take_turns(
            self._q, self._w, self._c, self.reports, self._origin, self._age, self.slopes,
            setting.y, setting.peaks, setting.lo, setting.hi, setting.owner,
            None if largest == 1 and setting.single_peaked else setting.cost_table,
            None if largest == 1 else self.agents.blocks,
            order, first, last, tol, np.zeros(len(order)), turns, rows, made,
        )  # fmt: skip
        if stop == first:
            raise unsettled()
        return Moves(stop, turns[:count], made[:count], rows[:count], stride)

    def potential(self, strategic: Mask) -> float | None:
        """Σ_strategic w(r − t)² − min L, plus what lying costs, each at full influence.

        min L = rᵀWr − ‖QᵀWr‖², with ridge too.
        """
        setting, fines = self.setting, 0.0
        if not setting.single_peaked:
            ramps = ramps_of(setting, self.slopes, strategic)
            if (charged := ramps.fines(self.reports - setting.y, self._w)) is None:
                return None
            fines = charged
        lies, centred = self.reports - setting.peaks, self.reports - self._origin
        own = self.basis.weighed(lies)[strategic] @ lies[strategic]
        least = self.basis.weighed(centred) @ centred - self._c @ self._c
        return float(own - least + fines) * mean_weight(setting)

    def costly_equilibrium(self, strategic: Mask, tol: float) -> Array | None:
        """As in `SolvesCosts`."""
        return equilibrium_reports(self.setting, self.basis, strategic, tol)


def _factors(basis: Basis, rows: Indices) -> tuple[Array, Array]:
    """Uᵀ and S²Uᵀ for each √W·q[rows[a]] = USVᵀ, with zeros for what is lost in rounding."""
    left, values, _ = np.linalg.svd(basis.rooted[rows], full_matrices=False)
    kept = values > 1e-7 * values.max(axis=1, initial=0.0, keepdims=True)
    span = left.transpose(0, 2, 1) * kept[:, :, None]
    return span, span * values[:, :, None] ** 2


@inlined
def _predict(q: Array, c: Array, origin: float, row: int) -> float:
    """zᵢ = qᵢ·c."""
    total = 0.0
    for j in range(len(c)):
        total += q[row, j] * c[j]
    return total + origin


@inlined
def _update(
    q: Array, w: Array, c: Array, reports: Array, age: Indices, row: int, report: float
) -> bool:
    """Change one report and update c = QᵀWr. Returns whether rounding may have piled up.

    Loops call this and `_refresh` themselves: with both in one function, Numba would count
    references to the arrays on every move, which takes longer than the move.
    """
    step = (report - reports[row]) * w[row]
    reports[row] = report
    for j in range(len(c)):
        c[j] += step * q[row, j]
    age[0] += 1
    return bool(age[0] > 4 * len(reports) + 1000)


@compiled
def _refresh(q: Array, w: Array, c: Array, reports: Array, origin: float, age: Indices) -> None:
    age[0] = 0
    for j in range(len(c)):
        c[j] = 0.0
    for i in range(len(reports)):
        for j in range(len(c)):
            c[j] += (reports[i] - origin) * w[i] * q[i, j]


@compiled
def _move(
    q: Array, w: Array, c: Array, reports: Array, origin: float, age: Indices,
    row: int, report: float,
) -> None:  # fmt: skip
    """Change one report and update c = QᵀWr, afresh now and then."""
    if _update(q, w, c, reports, age, row, report):
        _refresh(q, w, c, reports, origin, age)


@compiled
def _predict_each(q: Array, c: Array, origin: float, rows: Indices, predictions: Array) -> None:
    """Write `_predict` for each of `rows`."""
    for k in range(len(rows)):
        predictions[k] = _predict(q, c, origin, rows[k])


@compiled
def _move_each(
    q: Array, w: Array, c: Array, reports: Array, origin: float, age: Indices,
    rows: Indices, made: Array,
) -> None:  # fmt: skip
    """`_move`, for each of `rows` whose report changes."""
    for k in range(len(rows)):
        if made[k] != reports[rows[k]] and _update(q, w, c, reports, age, rows[k], made[k]):
            _refresh(q, w, c, reports, origin, age)


@compiled
def _take_turns(
    q: Array, w: Array, c: Array, reports: Array, origin: float, age: Indices,
    leverage: Array, y: Array, peaks: Array, lo: Array, hi: Array, owner: Indices,
    costs: CostTable | None, blocks: Blocks | None,
    order: Indices, first: int, last: int, tol: float, content_until: Array,
    turns: Indices, rows: Indices, made: Array,
) -> tuple[int, int, float]:  # fmt: skip
    """`TakesTurns.take_turns`, writing to `turns`, `rows` and `made` for as long as they have room.

    Returns the next turn, the reports changed and the largest move. `costs` is None if all lie for
    free, and `blocks` if each has one row: Numba then compiles nothing for them.

    Most free liars are soon pressed against a bound. One stays so until c has travelled its miss
    over ‖qᵢ‖. `content_until`, given as zeros, notes that distance for each place in `order`.
    """
    count = before_pass = 0
    place, stride, travelled = first % len(order), 0.0, 0.0
    for turn in range(first, last):
        row, size = order[place], 1
        if blocks is not None:
            size = blocks.starts[owner[row] + 1] - blocks.starts[owner[row]]
        if travelled < content_until[place]:
            pass
        elif count + size > len(turns):
            return turn, count, stride
        elif size == 1:
            now, miss = reports[row], peaks[row] - _predict(q, c, origin, row)
            if costs is None:
                best, gap = free_reply(now, miss, leverage[row], lo[row], hi[row])
                margin = (0.99 * abs(miss) - 1000 * tol) * (gap == 0)  # less what may be rounding
                content_until[place] = travelled + margin / np.sqrt(leverage[row] / w[row])
            else:
                best, gap = one_row_reply(
                    costs, owner[row], now, y[row], miss, leverage[row], lo[row], hi[row]
                )
            if gap > tol and best != now:
                if _update(q, w, c, reports, age, row, best):
                    _refresh(q, w, c, reports, origin, age)
                turns[count], rows[count], made[count] = turn, row, best
                count, stride = count + 1, max(stride, abs(best - now))
                travelled += abs(best - now) * np.sqrt(leverage[row] * w[row])
        elif blocks is not None:
            agent = owner[row]
            own = blocks.rows[blocks.starts[agent] : blocks.starts[agent + 1]]
            misses, report = np.empty(size), np.empty(size)
            _predict_each(q, c, origin, own, misses)
            for i in range(size):
                misses[i], report[i] = peaks[own[i]] - misses[i], reports[own[i]]
            span, image = own_factors(blocks, agent)
            ridge = ridge_of(costs, agent)  # type: ignore[arg-type]
            gap, step = quadratic_reply(
                span, image, ridge, own, blocks.roots, y, lo, hi, misses, report
            )
            if np.isnan(gap):
                return turn, count, stride
            if gap > tol:
                for i in range(size):
                    turns[count], rows[count], made[count] = turn, own[i], report[i]
                    count += report[i] != reports[own[i]]
                _move_each(q, w, c, reports, origin, age, own, report)
                stride = max(stride, step)
        place += 1
        if place == len(order):
            if count == before_pass:
                return turn + 1, count, stride
            place, before_pass = 0, count
    return last, count, stride
