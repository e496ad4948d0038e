"""The firm equilibrium of a monotone rule, which neither side could move even together.

A rule is monotone if each item's value is continuous, and never falls as a report on it rises.
Those who want more report their upper bounds, and those who want less their lower. On each item
at most one row, the pivot, lies between (Renault and Trannoy; Yamamura and Kawasaki).
"""

from collections.abc import Callable

import numpy as np

from ...support.arrays import Array, Indices
from ..items import Items


def take_sides(
    values: Callable[[Array], Array], items: Items, peaks: Array, lo: Array, hi: Array
) -> tuple[Array, Indices]:
    """Each row's bound in the firm equilibrium, and the pivots, which are left at `lo`.

    `values` takes reports to each item's value, and is called about log₂ n times for items of n
    rows. A row that may not lie has `lo` equal to `hi`. The caller raises each pivot until its
    item's value meets its peak, unless the value is above that already.
    """
    order = items.order(-peaks)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - np.repeat(items.starts, items.counts)
    # Bisect every item at once, for how many can push up and not pass the last one's peak.
    least, most = np.zeros_like(items.counts), items.counts
    while (undecided := least < most).any():
        pushing = (least + most + 1) // 2
        reached = values(np.where(rank < pushing[items.codes], hi, lo))
        short = reached <= peaks[order[items.starts + pushing - 1]]
        least = np.where(undecided & short, pushing, least)
        most = np.where(undecided & ~short, pushing - 1, most)
    pivots = order[(items.starts + least)[least < items.counts]]
    return np.where(rank < least[items.codes], hi, lo), pivots
