"""The model of a loss whose predictions are not its scores."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..models import LinearModel


@dataclass(frozen=True, eq=False)
class LinkedModel(LinearModel):
    """z = `mean`(x·`weights` + `intercept`), such as a chance or a rate."""

    mean: Callable[[Array], Array] = field(default=np.asarray, repr=False)

    def predict(self, x: ArrayLike | None = None) -> Array:
        return self.mean(super().predict(x))
