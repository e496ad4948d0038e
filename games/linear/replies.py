"""Best responses under a linear rule, compiled. One agent's turn and a crowd's use the same code.

An agent's own block of H is spanᵀ · image, once reports and predictions are multiplied by the roots
of their rows' weights. Both have a column for each of its rows, and the rows of `span` are
orthonormal.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from ...support.arrays import Array, Indices
from ...support.compiled import compiled, inlined
from ..board import report_gap
from ..costs import CostTable, best_report, quadratic_share
from .box_least_squares import minimise, times, transposed_times
from .responses import aimed_report, costly_reply, free_reply

for _function in (report_gap, best_report, quadratic_share, aimed_report, free_reply, costly_reply):
    register_jitable(error_model="numpy")(_function)


class Blocks(NamedTuple):
    """Every agent's rows, from `starts`, and its two factors, flattened, from `places`."""

    rows: Indices
    starts: Indices
    places: Indices
    ranks: Indices
    factors: Array
    roots: Array


@inlined
def own_factors(blocks: Blocks, agent: int) -> tuple[Array, Array]:
    """An agent's span and image."""
    size = blocks.starts[agent + 1] - blocks.starts[agent]
    rank, place = blocks.ranks[agent], blocks.places[agent]
    both = blocks.factors[place : place + 2 * rank * size].reshape(2 * rank, size)
    return both[:rank], both[rank:]


@inlined
def one_row_reply(
    costs: CostTable, agent: int, report: float, label: float, miss: float, slope: float,
    lo: float, hi: float,
) -> tuple[float, float]:  # fmt: skip
    """The best report and the gap of an agent with one row."""
    terms, kind = costs.terms, costs.kinds[agent]
    if not terms[kind, 3]:
        return free_reply(report, miss, slope, lo, hi)
    return costly_reply(
        report, label, miss, slope, lo, hi,
        terms[kind, 0], terms[kind, 1], terms[kind, 2], terms[kind, 3], terms[kind, 4],
    )  # fmt: skip


@inlined
def ridge_of(costs: CostTable, agent: int) -> float:
    """The weight of an agent's squared lies, against its squared errors."""
    return float(costs.terms[costs.kinds[agent], 3] / costs.terms[costs.kinds[agent], 1])


@compiled
def quadratic_reply(
    span: Array, image: Array, ridge: float, rows: Indices, roots: Array,
    y: Array, lo: Array, hi: Array, miss: Array, report: Array,
) -> tuple[float, float]:  # fmt: skip
    """Replace `report`, on `rows`, by the best one for squared errors and squared lies.

    Returns the gap, or NaN if the solver fails, and the size of the part of the move that matters.
    """
    rank, size = span.shape
    work, target = np.zeros((6, size)), np.empty(rank)
    step, lie, floor, ceiling, shift, want = work[0], work[1], work[2], work[3], work[4], work[5]
    for i in range(size):
        row, root = rows[i], roots[rows[i]]
        lie[i], want[i] = root * (report[i] - y[row]), root * miss[i]
        floor[i], ceiling[i] = root * (lo[row] - report[i]), root * (hi[row] - report[i])
    times(span, want, target)
    if not minimise(image, target, floor, ceiling, ridge, lie, step):
        return np.nan, 0.0
    stride = 0.0
    for i in range(size):
        if step[i]:  # adding the step back may miss a bound, or the truth, by rounding
            row, root = rows[i], roots[rows[i]]
            best = min(max(report[i] + step[i] / root, lo[row]), hi[row])
            best = y[row] if step[i] == -lie[i] else best
            best = lo[row] if step[i] <= floor[i] else hi[row] if step[i] >= ceiling[i] else best
            stride = max(stride, abs(best - report[i]))
            step[i], report[i] = root * (best - report[i]), best
    if not stride:
        return 0.0, 0.0
    if not ridge:
        times(span, step, target)
        transposed_times(span, target, shift)
        stride = 0.0
        for i in range(size):
            stride = max(stride, abs(shift[i]) / roots[rows[i]])
    times(image, step, target)
    transposed_times(span, target, shift)
    change = fall = shifts = steps = 0.0
    for i in range(size):
        change = max(change, abs(shift[i]) / roots[rows[i]])
        fall += want[i] * shift[i] - ridge * lie[i] * step[i]
        shifts += shift[i] ** 2
        steps += ridge * step[i] ** 2
    if stride <= change:
        return change, stride
    influence = change / stride if change else 1.0
    return max(change, stride * quadratic_share(fall, shifts, steps, influence)), stride


@compiled
def replies(
    costs: CostTable, blocks: Blocks | None, slopes: Array, y: Array, lo: Array, hi: Array,
    agents: Indices, rows: Indices, miss: Array, reports: Array, tol: float, gaps: Array,
) -> None:  # fmt: skip
    """Write the `agents`' gaps, and their best responses over `reports` where those exceed `tol`.

    `rows`, `miss` and `reports` go agent by agent. `blocks` is None if each has one row.
    """
    end = 0
    for k in range(len(agents)):
        agent, start, end = agents[k], end, end + 1
        if blocks is not None and blocks.starts[agent + 1] - blocks.starts[agent] > 1:
            span, image = own_factors(blocks, agent)
            end = start + span.shape[1]
            report = reports[start:end].copy()
            gaps[k] = quadratic_reply(
                span, image, ridge_of(costs, agent), rows[start:end], blocks.roots,
                y, lo, hi, miss[start:end], report,
            )[0]  # fmt: skip
            for i in range(len(report) if gaps[k] > tol else 0):
                reports[start + i] = report[i]
            continue
        row = rows[start]
        best, gaps[k] = one_row_reply(
            costs, agent, reports[start], y[row], miss[start], slopes[row], lo[row], hi[row]
        )
        reports[start] = best if gaps[k] > tol else reports[start]


@compiled
def project(blocks: Blocks, slopes: Array, agents: Indices, values: Array, shift: bool) -> None:
    """Replace each agent's `values` by their part in its span or, if `shift`, by H times them."""
    end = 0
    for agent in agents:
        span, image = own_factors(blocks, agent)
        start, end = end, end + span.shape[1]
        if end - start > 1:
            coordinates, rows = np.empty(len(span)), blocks.rows[blocks.starts[agent] :]
            for i in range(end - start):
                values[start + i] *= blocks.roots[rows[i]]
            times(image if shift else span, values[start:end], coordinates)
            transposed_times(span, coordinates, values[start:end])
            for i in range(end - start):
                values[start + i] /= blocks.roots[rows[i]]
        elif shift:
            values[start] *= slopes[blocks.rows[blocks.starts[agent]]]
