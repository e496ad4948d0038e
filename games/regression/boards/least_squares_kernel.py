"""The compiled turns of least squares. The plain loop calls the same `predict` and `move`."""

import numpy as np

from ...arrays import Array, Indices
from ...compiled import compiled, inlined, report_gap


@compiled
def leverages(q: Array) -> Array:
    """‖qᵢ‖² for each row: how far its prediction follows its own report."""
    squares = np.zeros(len(q))
    for row in range(len(q)):
        for j in range(q.shape[1]):
            squares[row] += q[row, j] * q[row, j]
    return squares


@inlined
def predict(q: Array, c: Array, origin: float, row: int) -> float:
    """zᵢ = qᵢ·c."""
    total = 0.0
    for j in range(len(c)):
        total += q[row, j] * c[j]
    return total + origin


@inlined
def move(
    q: Array, c: Array, reports: Array, origin: float, age: Indices, row: int, report: float
) -> None:
    """Change one report and update c = Qᵀr, afresh now and then lest rounding pile up."""
    step = report - reports[row]
    reports[row] = report
    for j in range(len(c)):
        c[j] += step * q[row, j]
    age[0] += 1
    if age[0] > 4 * len(reports) + 1000:
        age[0] = 0
        c[:] = 0.0
        for i in range(len(reports)):
            for j in range(len(c)):
                c[j] += (reports[i] - origin) * q[i, j]


@compiled
def take_turns(
    q: Array, c: Array, reports: Array, origin: float, age: Indices, leverage: Array,
    peaks: Array, lo: Array, hi: Array, order: Indices, first: int, last: int, tol: float,
    turns: Indices, moves: Array,
) -> tuple[int, int]:  # fmt: skip
    """`take_turns`, writing to `turns` and `moves`. Returns the next turn and the moves made."""
    count = before_pass = 0
    place = first % len(order)
    for turn in range(first, last):
        row = order[place]
        pull = peaks[row] - predict(q, c, origin, row)
        if report_gap(pull, reports[row], lo[row], hi[row]) > tol and leverage[row] > 0:
            report = min(max(reports[row] + pull / leverage[row], lo[row]), hi[row])
            if report != reports[row]:
                move(q, c, reports, origin, age, row, report)
                turns[count], moves[count] = turn, report
                count += 1
                if count == len(turns):
                    return turn + 1, count
        place += 1
        if place == len(order):
            if count == before_pass:
                return turn + 1, count
            place, before_pass = 0, count
    return last, count
