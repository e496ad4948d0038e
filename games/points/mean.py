"""The mean of points, which may be trimmed."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Mask
from ..board import Board, Fitting, NoFit
from ..mechanism import Guarantee
from ..models import Location
from ..setting import Setting
from .base import PointRule, reported_points
from .coordinate_board import CoordinateBoard, Ranked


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


class MeanBoard(CoordinateBoard):
    """Each coordinate is the mean of the reports, without the `trim` least and greatest."""

    def __init__(self, mechanism: Fitting, setting: Setting, reports: Array, trim: int) -> None:
        self._trim, self._count = trim, len(reports) // (setting.dimensions or 1)
        self.slope = 1 / (self._count - 2 * trim)
        super().__init__(mechanism, setting, reports)

    @property
    def needs_bounds(self) -> bool:
        return self.slope < 1

    def _place(self) -> Array:
        return np.asarray(self._sorted[:, self._trim + 1 : -self._trim - 1].mean(axis=1))

    def _window(self, others: Ranked) -> tuple[Array, Array]:
        return others(self._trim - 1), others(self._count - 1 - self._trim)
