"""Means and trimmed means: of the marks of a panel of judges, and of points."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, Mask
from ...support.checks import whole_number
from ...support.claims import keeps
from ..board import Board, NoFit
from ..items import Items, coordinates, is_panel, items_of
from ..mechanism import Guarantee, Mechanism
from ..models import Location
from ..points.centres import PointRule, reported_points
from ..setting import Setting
from ..truthful import strategyproof_by_item
from .board import RankedBoard
from .firm import firm_reports
from .item_values import MiddleRule
from .middle import Middle


@dataclass(frozen=True, repr=False)
class TrimmedMean(MiddleRule):
    """The mean of each item's marks without the most extreme, or of all rows if there are no items.

    Trimming limits a lie, but does not remove the reason for it. Features play no part. Its model
    is an `ItemValues`, or with no items a constant `LinearModel`.

    If it trims, it has many equilibria, and `equilibrium` gives the firm one. With no items,
    `TrimmedMean(0)` is least squares with no features, which `stability` and `bayes_nash` solve
    exactly.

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

    @property
    def words(self) -> str:
        return _mean_in_words("the mean", self.trim)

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
        return _trimmed(items, self.trim)

    def board(self, setting: Setting, reports: Array) -> Board:
        if self.trim or is_panel(setting.x) or setting.choices is not None:
            return super().board(setting, reports)
        return _mean_board(self, setting, reports)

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


@dataclass(frozen=True)
class MeanPoint(PointRule):
    """The mean of the reported points, which anyone can drag.

    It is scored by mean squared distance. `LpRegression(2)` and `TrimmedMean(trim)` become this
    rule when they are given points.

    Args:
        trim: How many reports to drop from each end of each coordinate.

    Example:
        >>> from bestreply.games import MeanPoint
        >>> MeanPoint().fit(y=[(0, 5), (1, 3), (8, 4)])
        Location([3, 4])
    """

    trim: int = 0
    q = 2.0
    bounded = True
    monotone = separable = True

    def __post_init__(self) -> None:
        whole_number(self.trim, "trim, the number of reports to drop from each end,", 0)

    @property
    def many_equilibria(self) -> bool:  # type: ignore[override]
        return self.trim > 0

    @property
    def words(self) -> str:
        return _mean_in_words("the mean point", self.trim)

    def _check_count(self, count: int) -> None:
        if count <= 2 * self.trim:
            raise NoFit(f"a trim of {self.trim} from each end leaves none of {count} points")

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Location:
        points, shape, _ = reported_points(y)
        self._check_count(len(points))
        kept = np.sort(points, axis=0)[self.trim : len(points) - self.trim]
        return Location(kept.mean(axis=0).reshape(shape))

    def _middle_of(self, setting: Setting) -> Middle:
        items = coordinates(len(setting.y), setting.dimensions or 1)
        self._check_count(items.counts.item(0))
        return _trimmed_coordinates(items, self.trim)

    def board(self, setting: Setting, reports: Array) -> Board:
        if self.trim or setting.dimensions or setting.choices is not None:
            return RankedBoard(self, setting, reports, self._middle_of(setting))
        return _mean_board(self, setting, reports)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        return firm_reports(self, setting, strategic, self._middle_of(setting))

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return (Guarantee("approximation", "truthful reports, none trimmed", not self.trim, 1.0),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({f'trim={self.trim}' if self.trim else ''})"


def _trimmed(items: Items, trim: int) -> Middle:
    low = np.full(len(items.counts), trim, dtype=np.intp)
    return Middle(items, low, items.counts - 2 * low)


_trimmed_coordinates = lru_cache(maxsize=4)(_trimmed)


def _mean_in_words(mean: str, trim: int) -> str:
    return f"{mean} with {trim} trimmed from each end" if trim else mean


def _mean_board(rule: Mechanism, setting: Setting, reports: Array) -> Board:
    """The plain mean of numbers plays as least squares, so that it is known to be linear."""
    from ..linear.basis import shared_basis
    from ..linear.least_squares import LeastSquaresBoard

    bare = setting.remember("no features", lambda: replace(setting, x=np.empty((len(reports), 0))))
    return LeastSquaresBoard(rule, bare, reports, shared_basis(bare, intercept=True))
