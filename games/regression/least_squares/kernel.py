"""The compiled turns of least squares. The Python loop calls the same `predict` and `move`."""

import numpy as np

from ....support.arrays import Array, Indices
from ....support.compiled import compiled, inlined
from ...costs import CostTable
from ...linear.kernel import Blocks, one_row_reply, own_factors, quadratic_reply, ridge_of
from ...linear.responses import free_reply


@inlined
def predict(q: Array, c: Array, origin: float, row: int) -> float:
    """zᵢ = qᵢ·c."""
    total = 0.0
    for j in range(len(c)):
        total += q[row, j] * c[j]
    return total + origin


@inlined
def _update(q: Array, c: Array, reports: Array, age: Indices, row: int, report: float) -> bool:
    """Change one report and update c = Qᵀr. Returns whether rounding may have piled up.

    Loops call this and `_refresh` themselves: with both in one function, Numba would count
    references to the arrays on every move, which takes longer than the move.
    """
    step = report - reports[row]
    reports[row] = report
    for j in range(len(c)):
        c[j] += step * q[row, j]
    age[0] += 1
    return bool(age[0] > 4 * len(reports) + 1000)


@compiled
def _refresh(q: Array, c: Array, reports: Array, origin: float, age: Indices) -> None:
    age[0] = 0
    for j in range(len(c)):
        c[j] = 0.0
    for i in range(len(reports)):
        for j in range(len(c)):
            c[j] += (reports[i] - origin) * q[i, j]


@compiled
def move(
    q: Array, c: Array, reports: Array, origin: float, age: Indices, row: int, report: float
) -> None:
    """Change one report and update c = Qᵀr, afresh now and then."""
    if _update(q, c, reports, age, row, report):
        _refresh(q, c, reports, origin, age)


@compiled
def predict_each(q: Array, c: Array, origin: float, rows: Indices, predictions: Array) -> None:
    """Write `predict` for each of `rows`."""
    for k in range(len(rows)):
        predictions[k] = predict(q, c, origin, rows[k])


@compiled
def move_each(
    q: Array, c: Array, reports: Array, origin: float, age: Indices, rows: Indices, made: Array
) -> None:
    """`move`, for each of `rows` whose report changes."""
    for k in range(len(rows)):
        if made[k] != reports[rows[k]] and _update(q, c, reports, age, rows[k], made[k]):
            _refresh(q, c, reports, origin, age)


@compiled
def take_turns(
    q: Array, c: Array, reports: Array, origin: float, age: Indices, leverage: Array,
    y: Array, peaks: Array, lo: Array, hi: Array, owner: Indices,
    costs: CostTable | None, blocks: Blocks | None,
    order: Indices, first: int, last: int, tol: float, asleep: Array,
    turns: Indices, rows: Indices, made: Array,
) -> tuple[int, int, float]:  # fmt: skip
    """`TakesTurns.take_turns`, writing to `turns`, `rows` and `made` for as long as they have room.

    Returns the next turn, the reports changed and the largest move. `costs` is None if all lie for
    free, and `blocks` if each has one row: Numba then compiles nothing for them.

    Most free liars are soon pressed against a bound. One stays so until c has travelled its miss
    over √leverage. `asleep`, given as zeros, notes that distance for each place in `order`.
    """
    count = before_pass = 0
    place, stride, travelled = first % len(order), 0.0, 0.0
    for turn in range(first, last):
        row, size = order[place], 1
        if blocks is not None:
            size = blocks.starts[owner[row] + 1] - blocks.starts[owner[row]]
        if travelled < asleep[place]:
            pass
        elif count + size > len(turns):
            return turn, count, stride
        elif size == 1:
            now, miss = reports[row], peaks[row] - predict(q, c, origin, row)
            if costs is None:
                best, gap = free_reply(now, miss, leverage[row], lo[row], hi[row])
                margin = (0.99 * abs(miss) - 1000 * tol) * (gap == 0)  # less what may be rounding
                asleep[place] = travelled + margin / np.sqrt(leverage[row])
            else:
                best, gap = one_row_reply(
                    costs, owner[row], now, y[row], miss, leverage[row], lo[row], hi[row]
                )
            if gap > tol and best != now:
                if _update(q, c, reports, age, row, best):
                    _refresh(q, c, reports, origin, age)
                turns[count], rows[count], made[count] = turn, row, best
                count, stride = count + 1, max(stride, abs(best - now))
                travelled += abs(best - now) * np.sqrt(leverage[row])
        elif blocks is not None:
            agent = owner[row]
            own = blocks.rows[blocks.starts[agent] : blocks.starts[agent + 1]]
            misses, report = np.empty(size), np.empty(size)
            predict_each(q, c, origin, own, misses)
            for i in range(size):
                misses[i], report[i] = peaks[own[i]] - misses[i], reports[own[i]]
            span, image = own_factors(blocks, agent)
            ridge = ridge_of(costs, agent)  # type: ignore[arg-type]
            gap, step = quadratic_reply(span, image, ridge, own, y, lo, hi, misses, report)
            if np.isnan(gap):
                return turn, count, stride
            if gap > tol:
                for i in range(size):
                    turns[count], rows[count], made[count] = turn, own[i], report[i]
                    count += report[i] != reports[own[i]]
                move_each(q, c, reports, origin, age, own, report)
                stride = max(stride, step)
        place += 1
        if place == len(order):
            if count == before_pass:
                return turn + 1, count, stride
            place, before_pass = 0, count
    return last, count, stride
