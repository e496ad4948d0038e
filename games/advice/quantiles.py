"""Weighted quantiles with exact ties: once, for each agent, and kept up as values change."""

import math
from fractions import Fraction
from heapq import heappop, heappush

import numpy as np

from ...support.arrays import Array
from ..owners import Owners
from .exact import Weights, rounding_slack

HALF = Fraction(1, 2)


def upper_quantile(values: Array, weights: Weights, share: Fraction = HALF) -> float:
    """The largest number with at least `share` of the weight at or above it. 0 with no weight."""
    from .selection import select

    if not share:
        return math.inf
    if need := -(-share.numerator * int(weights.units.sum()) // share.denominator):
        value, above, reach = select(values.copy(), weights.units.copy(), need)
        if min(reach - need, need - above) >= weights.slack:
            return value
    missing = share * weights.exact.sum()
    if missing:
        for place in np.argsort(-values).tolist():
            if (missing := missing - weights.exact[place]) <= 0:
                return float(values[place])
    return 0.0


def upper_medians(values: Array, weights: Weights, owners: Owners) -> Array:
    """`upper_quantile` at one half, for each agent's rows."""
    from .selection import medians

    found, margins, totals = medians(values, weights.units, owners.owner, owners.sizes)
    if weights.slack:
        for agent in np.flatnonzero(margins < rounding_slack(owners.sizes, totals)).tolist():
            rows = owners.rows(agent)
            found[agent] = upper_quantile(values[rows], weights.take(rows))
    return found


class RunningQuantile:
    """`upper_quantile` as values change, for a share above 0 and some weight.

    One heap holds the fewest top values that reach the share, and another the rest. A change costs
    O(log n) for itself and for each value that the quantile passes.
    """

    def __init__(self, values: Array, weights: Weights, share: Fraction) -> None:
        self._values: list[float] = values.tolist()
        self._source, self._share = weights, share
        self._build(weights.units.tolist(), weights.slack)

    def _build(self, weights: list[int], slack: int) -> None:
        values, total = self._values, sum(weights)
        self._weights, self._slack = weights, slack
        self._surplus = -math.ceil(self._share * total)
        order = np.argsort(values).tolist()
        # An entry is (key, item, version), and is void once its item has a later version.
        self._versions, self._on_top = [0] * len(values), [False] * len(values)
        self._top: list[tuple[float, int, int]] = []
        while self._surplus < 0:
            item = order.pop()
            self._top.append((values[item], item, 0))
            self._on_top[item] = True
            self._surplus += weights[item]
        self._rest = sorted((-values[item], item, 0) for item in reversed(order))
        self._top.sort()

    def set(self, item: int, value: float) -> None:
        """Give `item` a new value."""
        if value == self._values[item]:
            return
        self._values[item] = value
        self._versions[item] += 1
        if self._on_top[item]:
            self._on_top[item] = False
            self._surplus -= self._weights[item]
        self._place(item, bool(self._tidy(self._top)) and value >= self._top[0][0])

    def value(self) -> float:
        """The quantile now."""
        if len(self._top) + len(self._rest) > 3 * len(self._values) + 64:
            self._build(self._weights, self._slack)
        while self._surplus < 0:
            self._place(heappop(self._tidy(self._rest))[1], True)
        while self._surplus >= (weight := self._weights[self._tidy(self._top)[0][1]]):
            item = heappop(self._top)[1]
            self._surplus -= weight
            self._place(item, False)
        if min(self._surplus, weight - self._surplus) < self._slack:
            self._build(self._source.exact.tolist(), 0)
        return self._top[0][0]

    def _place(self, item: int, on_top: bool) -> None:
        self._on_top[item] = on_top
        if on_top:
            self._surplus += self._weights[item]
            heappush(self._top, (self._values[item], item, self._versions[item]))
        else:
            heappush(self._rest, (-self._values[item], item, self._versions[item]))

    def _tidy(self, heap: list[tuple[float, int, int]]) -> list[tuple[float, int, int]]:
        while heap and heap[0][2] != self._versions[heap[0][1]]:
            heappop(heap)
        return heap
