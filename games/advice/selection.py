"""Weighted selection in linear time, compiled."""

import numpy as np

from ...support.arrays import Array, Indices
from ...support.compiled import compiled
from .exact import Whole


@compiled
def select(values: Array, units: Whole, need: int) -> tuple[float, int, int]:
    """The largest value with `need` units at or above it, the units above it, and at or above it.

    Needs 1 ≤ need ≤ Σ units. It is quickselect, and overwrites both arrays.
    """
    size, passed, state = len(values), 0, 1
    while True:
        state = (state * 48271) % 2147483647
        a, b, c = values[0], values[state % size], values[size - 1]
        pivot = max(min(a, b), min(max(a, b), c)) if state & 48 else b
        above, level = passed, 0
        for k in range(size):
            above += units[k] * (values[k] > pivot)
            level += units[k] * (values[k] == pivot)
        if above < need <= above + level:
            return pivot, above, above + level
        side = 1.0
        if above < need:
            side, passed = -1.0, above + level
        kept, edge = 0, side * pivot
        for k in range(size):
            value = values[k]
            values[kept], units[kept] = value, units[k]
            kept += side * value > edge
        size = kept


@compiled
def medians(
    values: Array, units: Whole, owner: Indices, sizes: Indices
) -> tuple[Array, Whole, Whole]:
    """Each agent's upper weighted median, the margin in units by which it won, and its total."""
    ends = np.cumsum(sizes) - sizes
    pairs = np.empty((len(values), 2))  # side by side, so that a row costs one cache miss
    whole = pairs.view(np.int64)
    for row in range(len(values)):
        place = ends[owner[row]]
        ends[owner[row]] = place + 1
        pairs[place, 0], whole[place, 1] = values[row], units[row]
    own, weights = np.empty(sizes.max()), np.empty(sizes.max(), dtype=np.int64)
    found = np.zeros(len(sizes))
    margins, totals = np.zeros(len(sizes), dtype=np.int64), np.zeros(len(sizes), dtype=np.int64)
    for agent in range(len(sizes)):
        size, total = sizes[agent], 0
        start = ends[agent] - size
        for k in range(size):
            own[k], weights[k] = pairs[start + k, 0], whole[start + k, 1]
            total += weights[k]
        if total:
            need = (total + 1) // 2
            found[agent], above, reach = select(own[:size], weights[:size], need)
            margins[agent], totals[agent] = min(reach - need, need - above), total
    return found, margins, totals
