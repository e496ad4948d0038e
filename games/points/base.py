"""What the rules for points share."""

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, finite
from ..mechanism import Mechanism
from ..setting import Setting
from .centres import least_point_risk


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
