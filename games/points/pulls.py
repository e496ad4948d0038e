"""The sums over all reports that each step towards a geometric median needs, compiled."""

import numpy as np

from ...support.arrays import Array
from ...support.compiled import vectorised


@vectorised
def pulls(
    columns: Array, weight: Array | None, place: Array, absent: int
) -> tuple[Array, Array, float, float]:
    """The total distance from `place` to the `columns`, without column `absent` unless it is −1.

    Returns its slope, its Hessian, the sum of weight/distance, and the least distance.
    """
    width, count = columns.shape
    inverse = np.zeros(count)
    for a in range(width):
        row, at = columns[a], place[a]
        for k in range(count):
            inverse[k] += (at - row[k]) ** 2
    if absent >= 0:
        inverse[absent] = np.inf
    least, total = np.inf, 0.0
    for k in range(count):
        if inverse[k] < least:
            least = inverse[k]
    for k in range(count):
        inverse[k] = 1 / np.sqrt(inverse[k])
        total += inverse[k] * (1.0 if weight is None else weight[k])
    slope, hessian = np.empty(width), np.empty((width, width))
    for a in range(width):
        row, at, pull = columns[a], place[a], 0.0
        for k in range(count):
            pull += (at - row[k]) * inverse[k] * (1.0 if weight is None else weight[k])
        slope[a] = pull
        for b in range(a + 1):
            other, there, bend = columns[b], place[b], 0.0
            for k in range(count):
                mass = 1.0 if weight is None else weight[k]
                bend += (at - row[k]) * (there - other[k]) * inverse[k] ** 3 * mass
            hessian[a, b] = hessian[b, a] = total * (a == b) - bend
    return slope, hessian, total, np.sqrt(least)
