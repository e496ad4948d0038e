"""Medians: one number for everyone, or one for each item."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, finite, frozen
from ...support.checks import require_number, whole_number
from ...support.claims import keeps
from ...support.figures import brief, counted
from ..board import NoFit
from ..items import Items, items_of
from ..mechanism import Guarantee, Mechanism
from ..setting import Setting
from ..truthful import strategyproof, strategyproof_by_item
from .clipped_advice import CoordinateMedian
from .item_values import MiddleRule
from .middle import AnyMiddle, Middle, WeighedMiddle


@dataclass(frozen=True, init=False, eq=False, repr=False)
class GeneralizedMedian(MiddleRule):
    """The median of each item's marks, or of all rows if there are no items.

    Of two middle values it takes the larger, since their mean could be manipulated. It is
    strategyproof if each agent marks an item at most once, wants its own marks, and lies for free.
    Features play no part. Its model is an `ItemValues`, or with no items a constant `LinearModel`.

    Args:
        phantoms: Fixed votes, which join the reports on every item, and each weigh 1. They may be
            infinite, but the fit raises `NoFit` if that makes a median infinite.

    Example:
        >>> from bestreply.games import GeneralizedMedian
        >>> GeneralizedMedian(phantoms=[0, 0]).fit(y=[3, 5, 9]).intercept
        3.0
    """

    phantoms: Array

    def __init__(self, phantoms: ArrayLike = ()) -> None:
        try:
            values = np.array(phantoms, dtype=float)
        except (TypeError, ValueError):
            values = np.array(np.nan)
        if values.ndim != 1 or np.isnan(values).any():
            raise ValueError(f"phantoms must be a list of numbers, not {phantoms!r}")
        object.__setattr__(self, "phantoms", frozen(np.sort(values)))

    def _middle(self, items: Items, weight: Array | None) -> AnyMiddle:
        middle: AnyMiddle
        if weight is None:
            low = (items.counts + len(self.phantoms)) // 2
            middle = Middle(items, low, np.ones_like(low), self.phantoms)
        else:
            middle = WeighedMiddle(items, weight, 0.5, self.phantoms)
        if np.isfinite(self.phantoms).all():
            return middle
        lost = np.isinf(middle.values(np.zeros(len(items.codes))))
        if lost.any():
            item = int(lost.argmax())
            raise NoFit(
                f"so many phantoms are infinite that the median of {items.name(item)} is too:"
                " use fewer",
                rows=np.flatnonzero(items.codes == item).tolist(),
            )
        return middle

    @property
    def words(self) -> str:
        count = len(self.phantoms)
        return f"the median with {counted(count, 'fixed vote')}" if count else "the median"

    def on_points(self) -> Mechanism | None:
        plain = keeps(self, GeneralizedMedian, "fit", "_middle") and not len(self.phantoms)
        return CoordinateMedian() if plain else super().on_points()

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        if not (items := items_of(setting)).named:
            return strategyproof(setting)
        return (strategyproof_by_item(setting, items.most_by_one_agent(setting.owner)),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({brief(self.phantoms) if len(self.phantoms) else ''})"


def facility_phantoms(n: int, p: float = 2, bounds: Sequence[float] = (0, 1)) -> Array:
    """The phantoms whose median with the peaks is the ℓp game's outcome, if there are no features.

    Phantom k is the fit when k agents report the upper bound and the rest the lower. On [0, 1] that
    is kᵉ / (kᵉ + (n − k)ᵉ), with e = 1 / (p − 1) (Hossain and Shah, §3).

    Args:
        n: The number of agents.
        p: The exponent of the regression's loss, above 1.
        bounds: The least and the greatest report.

    Returns:
        The n + 1 phantoms, in rising order.
    """
    whole_number(n, "n", 1)
    require_number(p, "p", 1)
    if p == 1:
        raise ValueError("p must be above 1: at p = 1 the fit is a median of the reports alone")
    ends = finite(bounds, "bounds")
    if ends.shape != (2,) or ends[0] > ends[1]:
        raise ValueError(f"bounds must be two numbers (lo, hi) with lo <= hi, not {bounds!r}")
    k = np.arange(n + 1.0)
    with np.errstate(divide="ignore", over="ignore"):
        share = 1 / (1 + ((n - k) / k) ** (1 / (p - 1)))
    return np.asarray(ends[0] * (1 - share) + ends[1] * share)


def facility_equilibrium(peaks: ArrayLike, p: float = 2, bounds: Sequence[float] = (0, 1)) -> float:
    """Where the ℓp game with no features settles, if every agent is strategic.

    It is the median of the peaks and of `facility_phantoms`.

    Args:
        peaks: The value that each agent wants.
        p: The exponent of the regression's loss, above 1.
        bounds: The least and the greatest report.

    Example:
        >>> from bestreply.games import facility_equilibrium
        >>> facility_equilibrium([0.1, 0.2])
        0.2
    """
    values = finite(peaks, "peaks")
    if values.ndim != 1 or not len(values):
        raise ValueError("peaks must hold one number for each agent, and at least one")
    median = GeneralizedMedian(facility_phantoms(len(values), p, bounds))
    return float(median.fit(y=values).predict()[0])
