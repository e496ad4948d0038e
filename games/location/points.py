"""Rules that pick one point from the points that agents report."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Mask, finite
from ..board import Board, NoFit
from ..mechanism import STRATEGYPROOF, Guarantee, Mechanism
from ..models import Location, Lottery
from ..setting import Setting
from ..truthful import peak_reports
from .centres import geometric_median, least_point_risk, risk_at
from .geometric_board import GeometricMedianBoard
from .point_boards import ClippedAdviceBoard, LeftRightMiddleBoard, MeanBoard


class PointRule(Mechanism, claims={"on_points": ()}):
    """A rule for points. It also takes labels that are numbers, as points on a line."""

    q: float | None = 1.0
    bounded = False
    dimensions: int | None = 2

    def on_points(self) -> Mechanism:
        return self

    def least_risk(self, setting: Setting, q: float) -> float:
        return least_point_risk(setting, q)


def reported_points(y: ArrayLike | None) -> tuple[Array, tuple[int, ...]]:
    """The `y` given to `fit` as agents × coordinates, and the shape of one of its entries."""
    given = np.empty(0) if y is None else finite(y, "y")
    if given.ndim not in (1, 2) or not given.size:
        raise ValueError(f"y must hold a point in each row, and at least one, not {given.shape}")
    return given.reshape(len(given), -1), given.shape[1:]


def _checked_advice(advice: Any) -> float | tuple[float, ...]:
    point = np.empty(0) if advice is None else finite(advice, "advice")
    if point.ndim > 1 or not point.size:
        raise ValueError(f"advice must be one point, such as (0.5, 2), not {advice!r}")
    return tuple(point.tolist()) if point.ndim else float(point)


def _one_point_each(setting: Setting) -> bool:
    return bool(setting.dimensions or setting.row_each)


class _ClippedAdvice(PointRule):
    """In each coordinate, the advice clipped to lie between the reports of two ranks."""

    advice: Any

    @property
    def dimensions(self) -> int:  # type: ignore[override]
        return 2 if self.advice is None else int(np.size(self.advice))

    def _ranks(self, count: int) -> tuple[int, int]:
        raise NotImplementedError

    def _advice_in(self, dimensions: int) -> Array:
        advice = np.zeros(dimensions) if self.advice is None else np.atleast_1d(self.advice)
        if len(advice) != dimensions:
            raise ValueError(
                f"the advice of {self!r} has dimension {len(advice)},"
                f" but the points have dimension {dimensions}"
            )
        return advice

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Location:
        """The point for the reports `y`, which are agents × coordinates."""
        points, shape = reported_points(y)
        ranks = self._ranks(len(points))
        ends = np.partition(points, ranks, axis=0)[list(ranks)]
        return Location(self._advice_in(points.shape[1]).clip(*ends).reshape(shape))

    def board(self, setting: Setting, reports: Array) -> Board:
        advice = self._advice_in(setting.dimensions or 1)
        ranks = self._ranks(len(reports) // len(advice))
        return ClippedAdviceBoard(self, setting, reports, advice, ranks)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array:
        return peak_reports(setting, strategic)

    def _advice_is_optimal(self, setting: Setting, q: float) -> bool:
        advice = self._advice_in(setting.dimensions or 1)
        risk = risk_at(setting.y.reshape(-1, len(advice)), advice, q)
        return risk <= least_point_risk(setting, q) * (1 + 1e-11) + setting.rounding

    def _strategyproof(self, setting: Setting) -> Guarantee:
        known = setting.row_each or setting.cost_table.built_in.all()
        peaked = setting.single_peaked and known and np.array_equal(setting.peaks, setting.y)
        applies = _one_point_each(setting) and (setting.default_preferences or peaked)
        conditions = "each agent holds one point, wants every coordinate near it, and lies for free"
        return Guarantee(STRATEGYPROOF, conditions, bool(applies))


@dataclass(frozen=True)
class CoordinateMedian(_ClippedAdvice):
    """Each coordinate's upper median, with `confidence` · n copies of the `advice` added.

    It is strategyproof, and is scored by mean distance. In the plane, for a whole number c·n of
    copies, its ratio is at most √(2c² + 2)/(1 + c) with optimal advice and √(2c² + 2)/(1 − c) with
    any (Agrawal, Balkanski, Gkatzelis, Ou and Tan). On a line those are 1 and (1 + c)/(1 − c).

    Args:
        advice: A guess at the best point. It is needed if `confidence` is above 0.
        confidence: The advice's weight c as a share of the agents, from 0 up to but not 1.

    Example:
        >>> CoordinateMedian().fit(y=[(0, 5), (1, 3), (9, 4)]).point
        array([1., 4.])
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

    def _copies(self, count: int) -> float:
        copies = float(self.confidence * count)
        return round(copies) if math.isclose(copies, round(copies), rel_tol=1e-12) else copies

    def _ranks(self, count: int) -> tuple[int, int]:
        copies = self._copies(count)
        return int((count - copies) // 2), min(int((count + copies) // 2), count - 1)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        c, dimensions = float(self.confidence), setting.dimensions or 1
        where = "on a line" if dimensions == 1 else "in the plane"
        where += ", with a whole number of copies of the advice" * bool(c)
        applies = dimensions <= 2 and not self._copies(len(setting.y) // dimensions) % 1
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
    """The `advice`, clipped to the reports' range in each coordinate.

    It is strategyproof, and is scored by the largest distance. Its ratio is 1 with optimal advice.
    With any, it is at most 1 + √k in k dimensions: 2 on a line, and 1 + √2 in the plane.

    Args:
        advice: A guess at the centre of the smallest ball around the points.

    Example:
        >>> BoundingBox(advice=(9, 0.5)).fit(y=[(0, 0), (2, 1)]).point
        array([2. , 0.5])
    """

    advice: Any
    q = math.inf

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


@dataclass(frozen=True)
class GeometricMedian(PointRule):
    """The point of least total distance. Its ratio is 1, but it can be manipulated.

    If the reports lie on one line and a segment ties, it takes the upper end.

    Example:
        >>> GeometricMedian().fit(y=[(-1, 0), (1, 0), (1, 1)]).point.round(6)
        array([0.745431, 0.304504])
    """

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Location:
        """The point for the reports `y`, which are agents × coordinates."""
        points, shape = reported_points(y)
        return Location(geometric_median(points).reshape(shape))

    def board(self, setting: Setting, reports: Array) -> Board:
        if (setting.dimensions or 1) == 1:
            return CoordinateMedian().board(setting, reports)
        return GeometricMedianBoard(self, setting, reports)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        optimal = Guarantee("approximation", "truthful reports, in any dimension", True, 1.0)
        on_a_line = (setting.dimensions or 1) == 1
        safe = CoordinateMedian().guarantees(setting)[0]
        conditions = f"on a line only; {safe.conditions}"
        return Guarantee(STRATEGYPROOF, conditions, on_a_line and safe.applies), optimal


@dataclass(frozen=True)
class LeftRightMiddle(PointRule):
    """On a line: the least report, the greatest or their midpoint, with chances ¼, ¼ and ½.

    It is strategyproof in expectation, and its expected largest distance is 3/2 times the least
    (Procaccia and Tennenholtz).

    Example:
        >>> [float(model.point) for model in LeftRightMiddle().fit(y=[0, 1, 4]).models]
        [0.0, 4.0, 2.0]
    """

    q = math.inf
    dimensions = 1

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Lottery:
        """The lottery for the reports `y`."""
        points, shape = reported_points(y)
        if points.shape[1] > 1:
            raise ValueError(
                f"{self!r} takes points on a line, but these have dimension {points.shape[1]}"
            )
        left, right = points.min(), points.max()
        places = left, right, left / 2 + right / 2
        return Lottery([Location(np.full(shape, place)) for place in places], (0.25, 0.25, 0.5))

    def board(self, setting: Setting, reports: Array) -> Board:
        self.fit(y=setting.shaped(reports))
        return LeftRightMiddleBoard(self, setting, reports)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        conditions = "in expectation; each agent holds one point, and its cost is its distance"
        applies = setting.row_each and setting.default_preferences
        safe = Guarantee(STRATEGYPROOF, conditions, applies)
        return safe, Guarantee("approximation", "on a line", True, 1.5)


@dataclass(frozen=True)
class MeanPoint(PointRule):
    """The mean of the points, scored by mean squared distance. Anyone can drag it.

    `LpRegression(2)` and `TrimmedMean(trim)` become this rule when they are given points.

    Args:
        trim: How many reports to drop from each end of each coordinate.
    """

    trim: int = 0
    q = 2.0
    bounded = True

    def __post_init__(self) -> None:
        if isinstance(self.trim, bool) or not isinstance(self.trim, Integral) or self.trim < 0:
            raise ValueError(f"trim must be a whole number, at least 0, not {self.trim!r}")

    def _check_count(self, count: int) -> None:
        if count <= 2 * self.trim:
            raise NoFit(f"a trim of {self.trim} from each end leaves none of {count} points")

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Location:
        """The point for the reports `y`, which are agents × coordinates."""
        points, shape = reported_points(y)
        self._check_count(len(points))
        kept = np.sort(points, axis=0)[self.trim : len(points) - self.trim]
        return Location(kept.mean(axis=0).reshape(shape))

    def board(self, setting: Setting, reports: Array) -> Board:
        self._check_count(len(reports) // (setting.dimensions or 1))
        return MeanBoard(self, setting, reports, self.trim)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        if self.trim:
            return None
        lo, hi = (np.where(strategic, end, setting.y) for end in (setting.lo, setting.hi))
        columns = (v.reshape(-1, setting.dimensions or 1).T for v in (setting.peaks, lo, hi))
        return np.column_stack([*map(_tug_of_war, *columns)]).ravel()

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return (Guarantee("approximation", "truthful reports, none trimmed", not self.trim, 1.0),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({f'trim={self.trim}' if self.trim else ''})"


def _tug_of_war(peaks: Array, lo: Array, hi: Array) -> Array:
    """The mean's equilibrium on a line: from the highest peak down, each pulls while it gains."""
    order = np.argsort(-peaks, kind="stable")
    room = (hi - lo)[order]
    total_before = lo.sum() + np.cumsum(room) - room
    reports = np.empty(len(peaks))
    reports[order] = lo[order] + (len(peaks) * peaks[order] - total_before).clip(0, room)
    return reports
