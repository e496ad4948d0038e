"""The model of a loss whose predictions are not its scores."""

from collections.abc import Callable
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from ...support.arrays import Array
from ..models import LinearModel


@dataclass(frozen=True, eq=False, repr=False)
class LinkedModel(LinearModel):
    """What a logistic or Poisson regression fits: a chance or a rate that follows a linear score.

    Attributes:
        weights: The score's slope in each feature.
        intercept: The score where every feature is 0.
        mean: The function from scores to predictions.
    """

    mean: Callable[[Array], Array] = field(kw_only=True)

    def predict(self, x: ArrayLike | None = None) -> Array:
        return self.mean(super().predict(x))
