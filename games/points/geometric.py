"""The geometric median, and its board.

A report pulls the median with a force as long as its weight, whatever its distance. So an agent can
bring it to just those places where the others' forces add up to no more. That region need not be
convex, so its point nearest to the peak is found only locally.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import ALL, Array, Rows, Values
from ..board import Board, Hint, Prospect
from ..costs import CostTerms
from ..mechanism import STRATEGYPROOF, Guarantee
from ..models import Location
from ..setting import Setting
from ..truthful import TruthfulBoard
from .centres import PointRule, geometric_median, reported_points, upper_median

#: With at most this many agents the region may be far from an ellipse, and is searched as well.
_FEW = 16
#: An equation in which one direction curves this much less than another is left to slower methods.
_FLAT = 1e-6


#: Some rows, as their coordinates and their agents.
_Cells: TypeAlias = tuple[Values, Values]


@dataclass(frozen=True)
class GeometricMedian(PointRule):
    """The point of least total distance from the reported points.

    It is scored by mean distance, so its truthful ratio is 1. It can be manipulated, except on a
    line. If the reports lie on one line and a segment ties, it takes the upper end.

    Example:
        >>> from bestreply.games import GeometricMedian
        >>> GeometricMedian().fit(y=[(-1, 0), (1, 0), (1, 1)])
        Location([0.745431, 0.304504])
    """

    words = "the geometric median"

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Location:
        points, shape, weight = reported_points(y, sample_weight)
        return Location(geometric_median(points, weight).reshape(shape))

    def board(self, setting: Setting, reports: Array) -> Board:
        def median(reports: Array) -> Array:
            return np.full(len(reports), upper_median(reports, setting.weight))

        if (setting.dimensions or 1) == 1:
            return TruthfulBoard(self, setting, reports, median)
        return GeometricMedianBoard(self, setting, reports)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        optimal = Guarantee("approximation", "truthful reports, in any dimension", True, 1.0)
        on_a_line = (setting.dimensions or 1) == 1
        safe = self._strategyproof(setting)
        conditions = f"on a line only; {safe.conditions}"
        return Guarantee(STRATEGYPROOF, conditions, on_a_line and safe.applies), optimal


class _Lie(NamedTuple):
    """A `report` and the `median` that it leads to, which is only a forecast unless `checked`."""

    cells: _Cells
    report: Array
    median: Array
    checked: bool

    def is_same(self, cells: _Cells, report: Values) -> bool:
        return np.array_equal(report, self.report) and all(map(np.array_equal, cells, self.cells))


class GeometricMedianBoard(Board):
    """Refits from the last median, and knows each agent's locally best lie."""

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        #: The reports, as coordinates × agents.
        self._columns = self.setting.shaped(self.reports).T.copy()
        weight = self.setting.sample_weight
        self._weight = None if weight is None else weight.copy()
        self._last: Array | None = None
        self._settled = False
        #: The latest lie that was weighed, with where it takes the median.
        self._lie: _Lie | None = None

    def move(self, rows: Rows, report: Values) -> None:
        cells = self._cells(rows)
        known = self._lie if self._lie and self._lie.is_same(cells, report) else None
        self._last = known.median if known else self._last
        self._settled, self._lie = bool(known and known.checked), None
        super().move(rows, report)
        self._columns[cells] = report

    def _cells(self, rows: Rows) -> _Cells:
        numbers = np.arange(len(self.reports))[rows] if isinstance(rows, slice) else rows
        agents, coordinates = np.divmod(numbers, len(self._columns))
        return coordinates, agents

    def _place(self) -> Array:
        if self._last is None or not self._settled:
            self._last, self._settled = _median_near(self._columns, self._weight, self._last), True
        return self._last

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        place, cells = self._place(), self._cells(rows)
        if report is not None and np.any(report != self.reports[rows]):
            start = self._lie.median if self._lie and self._lie.is_same(cells, report) else place
            try:
                self._columns[cells] = report
                place = _median_near(self._columns, self._weight, start)
            finally:
                self._columns[cells] = self.reports[rows]
            self._lie = _Lie(cells, np.array(report), place, checked=True)
        return [(1.0, place[cells[0]])]

    def hint(self, rows: Rows, terms: CostTerms) -> Hint | None:
        setting, place = self.setting, self._place()
        own = np.atleast_1d(np.asarray(rows))
        if len(own) != len(place) or terms.lie_cost or not terms.quadratic:
            return None
        agent, peak = int(own[0]) // len(place), setting.peaks[own]
        weight = None if self._weight is None else self._weight / self._weight[agent]
        if (found := _nearest_reachable(self._columns, weight, agent, place, peak)) is None:
            return None
        place, pull = found
        report = _along(place, pull, math.dist(place, peak), setting.lo[own], setting.hi[own])
        allowed = np.abs(setting.nearest_allowed(own, report) - report).max() <= setting.rounding
        self._lie = _Lie(self._cells(own), report.copy(), place, checked=False)
        return Hint(report, bool(allowed), elsewhere=self._columns.shape[1] <= _FEW)


def _forces(
    columns: Array, weight: Array | None, place: Array, absent: int = -1
) -> tuple[Array, Array, Array, float] | None:
    """The total distance at `place`, without any `absent` agent. None at a kink, or if it is flat.

    That is its slope, its curvatures with their axes, and the distance to the nearest kink.
    """
    from .pulls import pulls  # only play needs Numba

    slope, hessian, total, nearest = pulls(columns, weight, place, absent)
    if nearest in (0, np.inf):
        return None
    curvatures, axes = np.linalg.eigh(hessian)
    return (slope, curvatures, axes, nearest) if curvatures[0] > _FLAT * total else None


def _median_near(columns: Array, weight: Array | None, start: Array | None) -> Array:
    """The median by plain Newton steps from `start` if they stay clear of kinks, else afresh."""
    place = start
    for _ in range(6):
        if place is None or (forces := _forces(columns, weight, place)) is None:
            break
        slope, curvatures, axes, nearest = forces
        step = axes @ (slope @ axes / curvatures)
        place, size = place - step, math.sqrt(step @ step)
        if size <= 1e-8 * nearest:
            return np.asarray(place)
        if size > nearest:
            break
    return geometric_median(columns.T, weight)


def _nearest_reachable(
    columns: Array, weight: Array | None, agent: int, place: Array, peak: Array
) -> tuple[Array, Array] | None:
    """The place nearest to `peak` that `agent` can reach from `place`, and the pull that holds it.

    The agent weighs 1. Each step takes the others' force to be linear, so the region is an ellipse.
    """
    before, share = math.inf, 1.0
    for _ in range(60):
        if (forces := _forces(columns, weight, place, agent)) is None:
            return None
        slope, curvatures, axes, nearest = forces
        slope = slope @ axes
        pull = _shortened((peak - place) @ axes * curvatures + slope, curvatures**2)
        step = axes @ ((pull - slope) / curvatures)
        if (size := math.sqrt(step @ step)) <= 1e-8 * nearest:
            return place + step, axes @ pull
        share *= 0.5 if size > 0.9 * before else 1.0
        place, before = place + step * min(share, nearest / 2 / size), size
    return None


def _shortened(pull: Array, stiffness: Array) -> Array:
    """`pull` / (1 + λ · `stiffness`), for the least λ ≥ 0 that makes its length at most 1."""
    level = 0.0
    for _ in range(50):  # Newton's method on 1/length, which rises to its root
        shrunk = pull / (divisors := 1 + level * stiffness)
        if (square := shrunk @ shrunk) <= 1 + 1e-14:
            break
        level += float((math.sqrt(square) - 1) * square / (shrunk**2 @ (stiffness / divisors)))
    return np.asarray(shrunk)


def _along(place: Array, direction: Array, length: float, lo: Array, hi: Array) -> Array:
    """The point `length` along a ray from `place`, or the nearest such point within bounds."""
    moving = direction != 0
    ends = (np.array([lo, hi]) - place)[:, moving] / direction[moving]
    enters, leaves = ends.min(axis=0).max(initial=0.0), ends.max(axis=0).min(initial=np.inf)
    return np.asarray(place + direction * max(min(length, leaves), enters))
