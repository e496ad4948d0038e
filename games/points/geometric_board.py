"""The geometric median in play.

A report pulls the median with a force of length 1, whatever its distance. So an agent can bring it
to just those places where the others' forces add up to at most 1. That region need not be convex,
so its point nearest to the peak is found only locally.
"""

import math

import numpy as np

from ..arrays import ALL, Array, Rows, Values
from ..board import Board, Hint, Prospect
from ..costs import CostTerms
from .centres import geometric_median

#: With at most this many agents the region may be far from an ellipse, and is searched as well.
_FEW = 16
#: An equation in which one direction curves this much less than another is left to slower methods.
_FLAT = 1e-6


class GeometricMedianBoard(Board):
    """Refits from the last median, and knows each agent's locally best lie."""

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._last: Array | None = None
        self._settled = False

    def move(self, rows: Rows, report: Values) -> None:
        super().move(rows, report)
        self._settled = False

    def _columns(self) -> Array:
        return self.setting.shaped(self.reports).T.copy()

    def _place(self) -> Array:
        if self._last is None or not self._settled:
            self._last, self._settled = _median_near(self._columns(), self._last), True
        return self._last

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        if isinstance(rows, slice):
            rows = np.arange(len(self.reports))[rows]
        place = self._place()
        agents, coordinates = np.divmod(rows, len(place))
        if report is not None and np.any(report != self.reports[rows]):
            columns = self._columns()
            columns[coordinates, agents] = report
            place = _median_near(columns, place)
        return [(1.0, place[coordinates])]

    def hint(self, rows: Rows, terms: CostTerms) -> Hint | None:
        setting, place = self.setting, self._place()
        own = np.atleast_1d(np.asarray(rows))
        if len(own) != len(place) or terms.lie_cost or not terms.quadratic:
            return None
        others, peak = np.delete(self._columns(), own[0] // len(place), axis=1), setting.peaks[own]
        if (found := _nearest_reachable(others, place, peak)) is None:
            return None
        place, pull = found
        report = _along(place, pull, math.dist(place, peak), setting.lo[own], setting.hi[own])
        allowed = np.abs(setting.nearest_allowed(own, report) - report).max() <= setting.rounding
        return Hint(report, bool(allowed), elsewhere=others.shape[1] < _FEW)


def _forces(columns: Array, place: Array) -> tuple[Array, Array, Array, float] | None:
    """The total distance at `place`, or None where it has a kink or is flat.

    That is its slope, its curvatures with their axes, and the distance to the nearest kink.
    """
    offsets = place[:, None] - columns
    distances = np.sqrt(np.einsum("ij,ij->j", offsets, offsets))
    if (nearest := float(distances.min(initial=np.inf))) in (0, np.inf):
        return None
    weights = 1 / distances
    total, slope = weights.sum(), offsets @ weights
    hessian = total * np.eye(len(place)) - offsets * (weights * weights * weights) @ offsets.T
    curvatures, axes = np.linalg.eigh(hessian)
    return (slope, curvatures, axes, nearest) if curvatures[0] > _FLAT * total else None


def _median_near(columns: Array, start: Array | None) -> Array:
    """The median by plain Newton steps from `start` if they stay clear of kinks, else afresh."""
    place = start
    for _ in range(6):
        if place is None or (forces := _forces(columns, place)) is None:
            break
        slope, curvatures, axes, nearest = forces
        step = axes @ (slope @ axes / curvatures)
        place, size = place - step, math.sqrt(step @ step)
        if size <= 1e-8 * nearest:
            return np.asarray(place)
        if size > nearest:
            break
    return geometric_median(columns.T)


def _nearest_reachable(others: Array, place: Array, peak: Array) -> tuple[Array, Array] | None:
    """The reachable place nearest to `peak`, from `place` on, and the pull that holds it there.

    Each step takes the others' force to be linear, which makes the region an ellipse.
    """
    before, share = math.inf, 1.0
    for _ in range(60):
        if (forces := _forces(others, place)) is None:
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
