"""The trimmed mean, by which panels of judges are scored."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from ..arrays import Array
from ..board import Board, NoFit
from ..claims import keeps
from ..items import Items
from ..mechanism import Guarantee, Mechanism
from ..points import MeanPoint
from ..setting import Setting
from ..truthful import strategyproof_by_item
from .board import PanelBoard
from .item_values import items_of
from .middle import Middle
from .middle_rule import MiddleRule


@dataclass(frozen=True, repr=False)
class TrimmedMean(MiddleRule):
    """The mean of each item's marks without the most extreme, or of all rows if there are no items.

    Features play no part. Best responses are exact, and of equally good marks an agent takes the
    one nearest its present mark.

    Args:
        trim: How many marks to drop from each end. 0 gives the plain mean. Every item needs more
            than twice as many marks.

    Example:
        >>> TrimmedMean(1).fit(y=[0, 5, 6, 7, 100]).intercept
        6.0
    """

    trim: int

    def __post_init__(self) -> None:
        if isinstance(self.trim, bool) or not isinstance(self.trim, Integral) or self.trim < 0:
            raise ValueError(
                "trim is how many marks to drop from each end: a whole number, at least 0,"
                f" not {self.trim!r}"
            )

    def _middle(self, items: Items) -> Middle:
        if (few := items.counts <= 2 * self.trim).any():
            item, others = int(few.argmax()), np.count_nonzero(few) - 1
            raise NoFit(
                f"{self!r} trims {2 * self.trim} marks and needs one more to keep, but"
                f" {items.name(item)} has only {items.counts[item]}"
                + f" (and {others:,} more of the items have too few)"
                * bool(others),
                rows=np.flatnonzero(items.codes == item).tolist(),
            )
        low = np.full(len(items.counts), self.trim, dtype=np.intp)
        return Middle(items, low, items.counts - 2 * low, np.empty(0))

    def board(self, setting: Setting, reports: Array) -> Board:
        middle = setting.remember(("trimmed", self.trim), lambda: self._middle(items_of(setting)))
        return PanelBoard(self, setting, reports, middle)

    def on_points(self) -> Mechanism | None:
        plain = keeps(self, TrimmedMean, "fit", "_middle")
        return MeanPoint(self.trim) if plain else super().on_points()

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        items = items_of(setting)
        most = items.most_by_one_agent(setting.owner)
        median = bool((items.counts == 2 * self.trim + 1).all())
        truthful = strategyproof_by_item(setting, most)
        conditions = f"trimming leaves one mark an item; {truthful.conditions}"
        truthful = Guarantee(truthful.name, conditions, median and truthful.applies)
        if not self.trim:
            return (truthful,)
        conditions = (
            f"no agent gives an item more marks than the {self.trim} trimmed from each end;"
            " a lone liar then cannot take its value outside the others' marks"
        )
        return truthful, Guarantee("bounded influence", conditions, most <= self.trim)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.trim})"
