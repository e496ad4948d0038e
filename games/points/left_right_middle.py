"""Procaccia and Tennenholtz's lottery on a line."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, Rows
from ..board import NATIVE_TOL, Board, Reply
from ..costs import CostTerms
from ..mechanism import STRATEGYPROOF, Guarantee
from ..models import Location, Lottery
from ..setting import Setting
from ..truthful import nearest_to_peak
from .centres import PointRule, reported_points


@dataclass(frozen=True)
class LeftRightMiddle(PointRule):
    """A lottery on a line, among the least report, the greatest and their midpoint.

    It is strategyproof in expectation, and is scored by the expected largest distance (Procaccia
    and Tennenholtz). Weights change neither.

    Example:
        >>> from bestreply.games import LeftRightMiddle
        >>> LeftRightMiddle().fit(y=[0, 1, 4])
        Lottery over 3 models
          0.25    Location(0)
          0.25    Location(4)
          0.5     Location(2)
    """

    q = math.inf
    dimensions = 1
    words = "a lottery among the extreme reports and their midpoint"

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Lottery:
        points, shape, _ = reported_points(y, sample_weight)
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


class LeftRightMiddleBoard(Board):
    """An agent who minds its expected distance can do no better than report its peak."""

    tol = NATIVE_TOL

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        by_distance = terms.power == 1 and terms.over == terms.under and not terms.lie_cost
        if not (by_distance and isinstance(rows, int)):
            return None
        return Reply(nearest_to_peak(self.setting, rows))
