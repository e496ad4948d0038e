"""The firm equilibrium of a monotone rule, which neither side could move even together.

A rule is monotone if each item's value is continuous, and never falls as a report on it rises.
Those who want more report their upper bounds, and those who want less their lower. On each item
at most one row, the pivot, lies between (Renault and Trannoy; Yamamura and Kawasaki).
"""

from collections.abc import Callable

import numpy as np

from ...support.arrays import Array, Indices, Mask
from ..board import Fitting, NoDirectMethod
from ..items import Items
from ..setting import Setting
from ..truthful import peak_reports
from .board import RankedBoard
from .middle import Middle


def take_sides(
    values: Callable[[Array], Array], items: Items, peaks: Array, lo: Array, hi: Array
) -> tuple[Array, Indices]:
    """Each row's bound in the firm equilibrium, and the pivots, which are left at `lo`.

    `values` takes reports to each item's value, and is called about log₂ n times for items of n
    rows. A row that may not lie has `lo` equal to `hi`. The caller raises each pivot until its
    item's value meets its peak, unless the value is above that already.
    """
    order = items.order(-peaks)
    rank = items.ranks(order)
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


def firm_reports(rule: Fitting, setting: Setting, strategic: Mask, middle: Middle) -> Array | None:
    """`Mechanism.equilibrium` for a rule that is a `Middle`. Under a median, all report peaks."""
    items, one_each = middle.items, setting.row_each or setting.dimensions
    if not one_each and items.most_by_one_agent(setting.owner, strategic) > 1:
        return None
    if (median := middle.kept == 1).all():
        return peak_reports(setting, strategic)
    lo, hi = (np.where(strategic, end, setting.y) for end in (setting.lo, setting.hi))
    if np.isinf(lo.min()) or np.isinf(hi.max()):
        raise NoDirectMethod(f"the firm equilibrium of {rule!r} needs finite bounds")
    reports, pivots = take_sides(middle.values, items, setting.peaks, lo, hi)
    pivots = pivots[strategic[pivots]]
    reports[pivots] = RankedBoard(rule, setting, reports, middle).free_marks(pivots)[0]
    if median.any():
        return np.where(median[items.codes], peak_reports(setting, strategic), reports)
    return reports
