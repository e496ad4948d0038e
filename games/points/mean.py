"""The mean of points, which may be trimmed."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import ALL, Array, Indices, Mask, Rows, Values
from ...support.checks import whole_number
from ..board import Board, Derivative, Fitting, NoFit, Prospect
from ..linear import LinearAgents, LinearBoard
from ..mechanism import Guarantee
from ..models import Location
from ..setting import Setting
from .base import PointRule, reported_points
from .coordinate_board import CoordinateBoard, Ranked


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

    def __post_init__(self) -> None:
        whole_number(self.trim, "trim, the number of reports to drop from each end,", 0)

    def _check_count(self, count: int) -> None:
        if count <= 2 * self.trim:
            raise NoFit(f"a trim of {self.trim} from each end leaves none of {count} points")

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Location:
        points, shape = reported_points(y)
        self._check_count(len(points))
        kept = np.sort(points, axis=0)[self.trim : len(points) - self.trim]
        return Location(kept.mean(axis=0).reshape(shape))

    def board(self, setting: Setting, reports: Array) -> Board:
        self._check_count(len(reports) // (setting.dimensions or 1))
        if not (self.trim or setting.dimensions):
            return MeanOfNumbersBoard(self, setting, reports)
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


class MeanOfNumbersBoard(LinearBoard):
    """The plain mean of labels that are numbers. It is linear, and every entry of H is 1/n."""

    move_work = MeanBoard.move_work

    def __init__(self, mechanism: Fitting, setting: Setting, reports: Array) -> None:
        self.direction = np.ones(len(reports))
        self.slopes = self.direction / len(reports)
        super().__init__(mechanism, setting, reports)

    def refit(self, reports: Array) -> Prospect:
        return [(1.0, np.broadcast_to(reports.mean(), len(reports)))]

    def predictions(self, rows: Rows = ALL) -> Values:
        return Board.prospect(self, rows)[0][1].copy()

    def derivative(self, rows: Indices) -> Derivative:
        column = np.sqrt(self.slopes[rows, None])
        return Derivative(column, column.T)

    def visible(self, rows: Rows, report: Values) -> Values:
        return report if isinstance(rows, int) else np.full(len(report), report.mean())

    @property
    def agents(self) -> LinearAgents:
        setting, factorise = self.setting, partial(_factors, len(self.reports))
        return setting.remember("mean", lambda: LinearAgents(setting, self.slopes, factorise))

    def own_block(self, rows: Indices) -> tuple[Array, Array]:
        span, image = _factors(len(self.reports), rows[None])
        return span[0], image[0]


def _factors(count: int, rows: Indices) -> tuple[Array, Array]:
    agents, size = rows.shape
    span = np.full((agents, 1, size), size**-0.5)
    return span, span * size / count
