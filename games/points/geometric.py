"""The geometric median."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from ...support.arrays import Array
from ..board import Board
from ..mechanism import STRATEGYPROOF, Guarantee
from ..models import Location
from ..setting import Setting
from .base import PointRule, reported_points
from .centres import geometric_median
from .clipped_advice import CoordinateMedian
from .geometric_board import GeometricMedianBoard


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

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Location:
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
