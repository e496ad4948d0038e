"""The coordinate median and the bounding box. Each clips its advice between two ranked reports."""

import math
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, finite
from ..board import Board
from ..items import Items, coordinates
from ..mechanism import Guarantee
from ..models import Location
from ..points.centres import PointRule, least_point_risk, reported_points, risk_at
from ..setting import Setting
from .board import board_of
from .middle import AnyMiddle, Middle, WeighedMiddle


def _checked_advice(advice: Any) -> float | tuple[float, ...]:
    point = np.empty(0) if advice is None else finite(advice, "advice")
    if point.ndim > 1 or not point.size:
        raise ValueError(f"advice must be one point, such as (0.5, 2), not {advice!r}")
    return tuple(point.tolist()) if point.ndim else float(point)


@lru_cache(maxsize=4)
def _among_copies(items: Items, advice: tuple[float, ...], first: int, last: int) -> Middle:
    """Advice that is clipped between two ranks is the later rank, once copies of it are added."""
    low, copies = np.full(len(advice), last), np.outer(advice, np.ones(last - first))
    return Middle(items, low, np.ones_like(low), copies)


class _ClippedAdvice(PointRule):
    """In each coordinate, the advice clipped to lie between the reports of two ranks."""

    advice: Any
    monotone = True
    many_equilibria = False

    @property
    def dimensions(self) -> int:  # type: ignore[override]
        return 2 if self.advice is None else int(np.size(self.advice))

    def _ranks(self, count: int) -> tuple[int, int]:
        raise NotImplementedError

    def _weighed(self, weight: Array, dimensions: int) -> WeighedMiddle | None:
        """The rule on points of these weights, or None if they change nothing."""
        return None

    def _advice_in(self, dimensions: int) -> Array:
        advice = np.zeros(dimensions) if self.advice is None else np.atleast_1d(self.advice)
        if len(advice) != dimensions:
            raise ValueError(
                f"the advice of {self!r} has dimension {len(advice)},"
                f" but the points have dimension {dimensions}"
            )
        return advice

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Location:
        points, shape, weight = reported_points(y, sample_weight)
        if weight is not None and (middle := self._weighed(weight, points.shape[1])):
            return Location(middle.values(points.ravel()).reshape(shape))
        ranks = self._ranks(len(points))
        ends = np.partition(points, ranks, axis=0)[list(ranks)]
        return Location(self._advice_in(points.shape[1]).clip(*ends).reshape(shape))

    def _middle_of(self, setting: Setting) -> AnyMiddle:
        advice = self._advice_in(setting.dimensions or 1)
        if (weight := setting.sample_weight) is not None:
            middle = setting.remember((self, "middle"), lambda: self._weighed(weight, len(advice)))
            if middle:
                return middle
        items = coordinates(len(setting.y), len(advice))
        return _among_copies(items, tuple(advice.tolist()), *self._ranks(items.counts.item(0)))

    def board(self, setting: Setting, reports: Array) -> Board:
        return board_of(self, setting, reports, self._middle_of(setting))

    def _advice_is_optimal(self, setting: Setting, q: float) -> bool:
        advice = self._advice_in(setting.dimensions or 1)
        risk = risk_at(setting.y.reshape(-1, len(advice)), advice, q, setting.sample_weight)
        return risk <= least_point_risk(setting, q) * (1 + 1e-11) + setting.rounding


@dataclass(frozen=True)
class CoordinateMedian(_ClippedAdvice):
    """The median of each coordinate of the reported points. It can lean towards advice.

    Of two middle values it takes the larger. It is strategyproof, and is scored by mean distance.

    Args:
        advice: A guess at the best point. It is needed if `confidence` is above 0.
        confidence: The advice's weight c, from 0 up to but not 1. It joins the reports, and
            weighs c times as much as all of them.

    Example:
        >>> from bestreply.games import CoordinateMedian
        >>> CoordinateMedian().fit(y=[(0, 5), (1, 3), (9, 4)])
        Location([1, 4])
    """

    advice: Any = None
    confidence: float = 0.0

    def __post_init__(self) -> None:
        c = self.confidence
        if isinstance(c, bool) or not isinstance(c, Real) or not 0 <= c < 1:
            raise ValueError(f"confidence must be at least 0 and below 1, not {c!r}")
        if self.advice is not None:
            object.__setattr__(self, "advice", _checked_advice(self.advice))
        elif c:
            raise ValueError(f"a confidence of {c} needs advice: give the point to trust")

    @property
    def words(self) -> str:
        return "the median of each coordinate" + ", leaning towards advice" * bool(self.confidence)

    def _ranks(self, count: int) -> tuple[int, int]:
        copies = float(self.confidence * count)
        if math.isclose(copies, round(copies), rel_tol=1e-12):
            copies = round(copies)
        return int((count - copies) // 2), min(int((count + copies) // 2), count - 1)

    def _weighed(self, weight: Array, dimensions: int) -> WeighedMiddle:
        items = coordinates(len(weight) * dimensions, dimensions)
        advice, trust = self._advice_in(dimensions), float(self.confidence * weight.sum())
        phantoms = advice[:, None] if trust else None
        return WeighedMiddle(items, weight.repeat(dimensions), 0.5, phantoms, trust)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        c, dimensions = float(self.confidence), setting.dimensions or 1
        where = "on a line" if dimensions == 1 else "in the plane"
        applies = dimensions <= 2
        top = 1 + c if dimensions == 1 else math.sqrt(2 * c * c + 2)
        robust = Guarantee("robustness", f"any advice, {where}", applies, top / (1 - c))
        if self.advice is None:
            return self._strategyproof(setting), Guarantee("approximation", where, applies, top)
        applies = applies and self._advice_is_optimal(setting, 1)
        consistent = Guarantee("consistency", f"optimal advice, {where}", applies, top / (1 + c))
        return self._strategyproof(setting), consistent, robust

    def __repr__(self) -> str:
        given = f"advice={self.advice}, confidence={float(self.confidence):g}"
        return f"{type(self).__name__}({'' if self.advice is None else given})"


@dataclass(frozen=True)
class BoundingBox(_ClippedAdvice):
    """The advice, moved into the smallest box around the reported points.

    It is strategyproof, and is scored by the largest distance. Weights change neither.

    Args:
        advice: A guess at the centre of the smallest ball around the true points.

    Example:
        >>> from bestreply.games import BoundingBox
        >>> BoundingBox(advice=(9, 0.5)).fit(y=[(0, 0), (2, 1)])
        Location([2, 0.5])
    """

    advice: Any
    q = math.inf
    words = "the advice, moved into the box around the reports"

    def __post_init__(self) -> None:
        object.__setattr__(self, "advice", _checked_advice(self.advice))

    def _ranks(self, count: int) -> tuple[int, int]:
        return 0, count - 1

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        optimal = self._advice_is_optimal(setting, math.inf)
        return (
            self._strategyproof(setting),
            Guarantee("consistency", "optimal advice", optimal, 1.0),
            Guarantee("robustness", "any advice", True, 1 + math.sqrt(setting.dimensions or 1)),
        )
