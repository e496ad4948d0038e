"""The ℓp-regression mechanism."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, training_data
from ..board import Board
from ..mechanism import Mechanism
from ..models import LinearModel
from ..setting import Setting
from .basis import basis, shared_basis


@dataclass(frozen=True)
class Ridge:
    """l2 · ‖w‖₂²."""

    l2: float


@dataclass(frozen=True)
class LpRegression(Mechanism):
    """Minimises Σ|r − z|^p + R(w)."""

    p: float = 2
    regularizer: Ridge | None = None
    fit_intercept: bool = True

    def __post_init__(self) -> None:
        if self.p != 2:
            raise ValueError("p must be 2")

    @property
    def _l2(self) -> float:
        return self.regularizer.l2 if self.regularizer else 0.0

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> LinearModel:
        design, reports = training_data(x, y)
        span = basis(design, self.fit_intercept, self._l2)
        return span.model(reports @ span.q)

    def board(self, setting: Setting, reports: Array) -> Board:
        from .least_squares import LeastSquaresBoard

        span = shared_basis(setting, self.fit_intercept, self._l2)
        return LeastSquaresBoard(self, setting, reports, span)

    def least_risk(self, setting: Setting, q: float) -> float | None:
        if q != 2:
            return None
        span = shared_basis(setting, self.fit_intercept).q
        return float(np.mean((setting.y - span @ (setting.y @ span)) ** 2))
