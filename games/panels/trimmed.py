"""The trimmed mean, by which panels of judges are scored."""

from dataclasses import dataclass

import numpy as np

from ...support.arrays import Array, Mask
from ...support.checks import whole_number
from ...support.claims import keeps
from ..board import Board, NoFit
from ..items import Items, is_panel
from ..mechanism import Guarantee, Mechanism
from ..points import MeanPoint
from ..regression import LpRegression
from ..setting import Setting
from ..truthful import strategyproof_by_item
from .board import PanelBoard
from .firm import take_sides
from .item_values import items_of, without_features
from .middle import Middle
from .middle_rule import MiddleRule


@dataclass(frozen=True, repr=False)
class TrimmedMean(MiddleRule):
    """The mean of each item's marks without the most extreme, or of all rows if there are no items.

    Trimming limits a lie, but does not remove the reason for it. Features play no part. Its model
    is an `ItemValues`, or with no items a constant `LinearModel`.

    With no items, `TrimmedMean(0)` is least squares with no features. So `equilibrium`,
    `stability` and `bayes_nash` solve it exactly.

    Args:
        trim: How many marks to drop from each end. 0 gives the plain mean. Every item needs more
            than twice as many marks, or the fit raises `NoFit`.

    Example:
        >>> from bestreply.games import TrimmedMean
        >>> TrimmedMean(1).fit(y=[0, 5, 6, 7, 100]).intercept
        6.0
    """

    trim: int

    def __post_init__(self) -> None:
        whole_number(self.trim, "trim, the number of marks to drop from each end,", 0)

    @property
    def many_equilibria(self) -> bool:  # type: ignore[override]
        return self.trim > 0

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

    def _is_least_squares(self, setting: Setting) -> bool:
        """Whether it is the plain mean of all rows, in a game that least squares solves exactly."""
        return not (self.trim or is_panel(setting.x)) and setting.choices is None

    def board(self, setting: Setting, reports: Array) -> Board:
        if self._is_least_squares(setting):
            return LpRegression(2).board(without_features(setting), reports)
        middle = setting.remember(("trimmed", self.trim), lambda: self._middle(items_of(setting)))
        return PanelBoard(self, setting, reports, middle)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        if self._is_least_squares(setting):
            return LpRegression(2).equilibrium(without_features(setting), strategic)
        items = items_of(setting)
        middle, item = self._middle(items), items.codes
        lo, hi = (np.where(strategic, end, setting.y) for end in (setting.lo, setting.hi))
        if np.isinf(hi - lo).any() or items.most_by_one_agent(setting.owner, strategic) > 1:
            return None
        reports, pivots = take_sides(middle.values, items, setting.peaks, lo, hi)
        board = PanelBoard(self, setting, reports, middle)
        reports[pivots] = board._free_marks(pivots)[0].clip(lo[pivots], hi[pivots])
        return np.where(middle.kept[item] == 1, setting.peaks.clip(lo, hi), reports)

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
