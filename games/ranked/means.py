"""Means and trimmed means: of the marks of a panel of judges, and of points."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, Indices, Mask
from ...support.checks import whole_number
from ...support.claims import keeps
from ..board import Board, NoFit
from ..items import Items, coordinates, is_panel, items_of
from ..mechanism import Guarantee, Mechanism, no_weights
from ..models import Location
from ..points.centres import PointRule, reported_points
from ..setting import Setting
from ..truthful import strategyproof, strategyproof_by_item
from .board import board_of
from .item_values import MiddleRule
from .middle import AnyMiddle, Middle, WeighedMiddle

Trim = float | Callable[[int], int]


class _Trims(Mechanism):
    """What the two means share: a `trim` that is a count, a share or a function."""

    trim: Trim

    def __post_init__(self) -> None:
        trim = self.trim
        number = isinstance(trim, Real) and not isinstance(trim, bool) and trim >= 0
        if not (callable(trim) or (number and (isinstance(trim, Integral) or trim < 0.5))):
            raise ValueError(
                "trim must be a whole number of marks to drop from each end, a share from 0 to"
                f" below 0.5, or a function from the number of marks to a count, not {trim!r}"
            )

    @property
    def _share(self) -> float | None:
        """The share of the weight that it drops from each end, or None if it counts marks."""
        return None if callable(self.trim) or self.trim >= 1 else float(self.trim)

    def check_weights(self) -> None:
        super().check_weights()
        if self._share is None:
            raise no_weights(self, "it drops a number of marks. Trim a share, such as 0.1")

    def _dropped(self, counts: Indices, weight: Array | None) -> Indices | None:
        """How many of `counts` marks it drops from each end. None if it may split a row."""
        if weight is not None:
            self.check_weights()
            return None
        if callable(trim := self.trim):
            sizes, places = np.unique(counts, return_inverse=True)
            low = [whole_number(trim(n), f"trim({n})", 0) for n in sizes.tolist()]
            return np.array(low)[places]
        if not self._share:
            return np.full(len(counts), int(trim))
        whole = np.rint(marks := self._share * counts).astype(np.intp)
        unsplit = (abs(marks - whole) <= 1e-15 * marks) & (2 * whole < counts)
        return whole if unsplit.all() else None

    def _middle(self, items: Items, weight: Array | None) -> AnyMiddle:
        if (low := self._dropped(items.counts, weight)) is None:
            return WeighedMiddle(items, weight, self._share or 0.0)
        self._check_counts(items, low)
        return Middle(items, low, items.counts - 2 * low)

    def _check_counts(self, items: Items, low: Indices) -> None:
        if not (few := items.counts <= 2 * low).any():
            return
        item, rows, others = int(few.argmax()), np.arange(items.counts[0]), 0
        if items.named:
            rows, others = np.flatnonzero(items.codes == item), int(few.sum()) - 1
        more = f" (and {others:,} more of the items have too few)" if others else ""
        raise NoFit(
            f"{self!r} trims {2 * low[item]} marks and needs one more to keep, but"
            f" {items.name(item)} has only {items.counts[item]}{more}",
            rows=rows.tolist(),
        )

    def _in_words(self, mean: str) -> str:
        if callable(self.trim):
            return f"{mean} with {self._shown}(n) of n trimmed from each end"
        amount = f"{100 * self._share:.4g}%" if self._share else self.trim
        return f"{mean} with {amount} trimmed from each end" if self.trim else mean

    @property
    def _shown(self) -> str:
        return getattr(self.trim, "__name__", "trim") if callable(self.trim) else str(self.trim)


@dataclass(frozen=True, repr=False)
class TrimmedMean(_Trims, MiddleRule):
    """The mean of each item's marks without the most extreme, or of all rows if there are no items.

    Trimming limits a lie, but does not remove the reason for it. Features play no part. Its model
    is an `ItemValues`, or with no items a constant `LinearModel`.

    If it trims, it has many equilibria, and `equilibrium` gives the firm one. With no items,
    `TrimmedMean(0)` is least squares with no features, which `stability` and `bayes_nash` solve
    exactly.

    Args:
        trim: What to drop from each end; 0 gives the plain mean. A share below 0.5 drops exactly
            that share of an item's weight, and may split a mark. A whole number drops that many
            marks, and a function is given an item's number of marks and returns how many. These
            two refuse weights, and raise `NoFit` if they leave an item no mark.

    Example:
        >>> from bestreply.games import TrimmedMean
        >>> TrimmedMean(1).fit(y=[0, 5, 6, 7, 100]).intercept
        6.0
        >>> TrimmedMean(0.25).fit(y=[0, 4, 8], sample_weight=[1, 1, 2]).intercept
        6.0
    """

    trim: Trim

    @property
    def many_equilibria(self) -> bool:  # type: ignore[override]
        return self.trim != 0

    @property
    def words(self) -> str:
        return self._in_words("the mean")

    def board(self, setting: Setting, reports: Array) -> Board:
        if self.trim or is_panel(setting.x) or setting.choices is not None:
            return super().board(setting, reports)
        return _mean_board(self, setting, reports)

    def on_points(self) -> Mechanism | None:
        plain = keeps(self, TrimmedMean, "fit", "_middle")
        return MeanPoint(self.trim) if plain else super().on_points()

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        items = items_of(setting)
        low = self._dropped(items.counts, setting.weight)
        median = bool((items.counts == (1 if low is None else 2 * low + 1)).all())
        most = items.most_by_one_agent(setting.owner)
        by_item = strategyproof_by_item(setting, most)
        truthful = by_item if items.named else strategyproof(setting)[0]
        lone = "trimming leaves one mark" if self.trim else "there is just one mark"
        conditions = f"{lone}{' an item' * items.named}; {truthful.conditions}"
        truthful = Guarantee(truthful.name, conditions, median and truthful.applies)
        if not self.trim:
            return (truthful,)
        pair = np.arange(len(items.codes))  # of an agent and an item
        if most > 1:
            keys = setting.owner * len(items.counts) + items.codes
            pair = np.unique(keys, return_inverse=True)[1]
        if low is None:
            low = np.bincount(items.codes, setting.weight) * (self._share or 0.0) * (1 + 1e-15)
        small = (np.bincount(pair, setting.weight)[pair] <= low[items.codes]).all()
        conditions = (
            "no agent's marks on an item weigh more than is trimmed from each end;"
            " a lone liar then cannot take its value outside the others' marks"
        )
        return truthful, Guarantee("bounded influence", conditions, bool(small))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._shown})"


@dataclass(frozen=True)
class MeanPoint(_Trims, PointRule):
    """The mean of the reported points, which anyone can drag.

    It is scored by mean squared distance. `LpRegression(2)` and `TrimmedMean(trim)` become this
    rule when they are given points. On a `Simplex` it is the mean ballot.

    Args:
        trim: What to drop from each end of each coordinate, as for `TrimmedMean`.

    Example:
        >>> from bestreply.games import MeanPoint
        >>> MeanPoint().fit(y=[(0, 5), (1, 3), (8, 4)])
        Location([3, 4])
    """

    trim: Trim = 0
    q = 2.0
    bounded = True
    monotone = True

    @property
    def many_equilibria(self) -> bool:  # type: ignore[override]
        return self.trim != 0

    @property
    def words(self) -> str:
        return self._in_words("the mean point")

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Location:
        points, shape, weight = reported_points(y, sample_weight)
        items = coordinates(points.size, points.shape[1])
        if (low := self._dropped(items.counts, weight)) is None:
            by_row = None if weight is None else weight.repeat(points.shape[1])
            return Location(self._middle(items, by_row).values(points.ravel()).reshape(shape))
        self._check_counts(items, low)
        kept = np.sort(points, axis=0)[low[0] : len(points) - low[0]]
        return Location(kept.mean(axis=0).reshape(shape))

    def _middle_of(self, setting: Setting) -> AnyMiddle:
        items = coordinates(len(setting.y), setting.dimensions or 1)
        if setting.weight is None:
            return _trimmed_coordinates(self, items, None)
        return setting.remember((self, "middle"), lambda: self._middle(items, setting.weight))

    def board(self, setting: Setting, reports: Array) -> Board:
        if self.trim or setting.dimensions or setting.choices is not None:
            return board_of(self, setting, reports, self._middle_of(setting))
        return _mean_board(self, setting, reports)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        return board_of(self, setting, setting.y, self._middle_of(setting)).firm(strategic)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return (Guarantee("approximation", "truthful reports, none trimmed", not self.trim, 1.0),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({f'trim={self._shown}' if self.trim else ''})"


_trimmed_coordinates = lru_cache(maxsize=4)(_Trims._middle)


def _mean_board(rule: Mechanism, setting: Setting, reports: Array) -> Board:
    """The plain mean of numbers plays as least squares, so that it is known to be linear."""
    from ..linear.basis import shared_basis
    from ..linear.least_squares import LeastSquaresBoard

    bare = setting.remember("no features", lambda: replace(setting, x=np.empty((len(reports), 0))))
    return LeastSquaresBoard(rule, bare, reports, shared_basis(bare, intercept=True))
