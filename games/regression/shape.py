"""What the solvers need to know of a loss."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...support.arrays import Values
from .losses import HUBER, PINBALL, POWER


@dataclass(frozen=True)
class LossShape:
    """How a loss's force behaves.

    It is `smooth` if the force is continuous and rises with the report, `kinked` if it takes just
    one value on each side of the report, and `rough` otherwise. `linked` says that predictions
    differ from scores, and `by_residual` that the force depends on the residual alone and changes
    sign with it. The force is then constant for residuals beyond `below` and `above`. It grows
    about like the residual to the power `steepness`, or more slowly.
    """

    kind: Literal["smooth", "kinked", "rough"] = "smooth"
    linked: bool = False
    by_residual: bool = True
    below: float = -math.inf
    above: float = math.inf
    steepness: float = 1.0

    @property
    def saturates(self) -> bool:
        """Whether the force is constant somewhere, so that fits can tie."""
        return self.above < math.inf or self.below > -math.inf

    def narrowed(self, peaks: Values, lo: Values, hi: Values) -> tuple[Values, Values]:
        """The bounds, drawn in to the reports that pull as hard on the way to the peak."""
        if not self.saturates:
            return lo, hi
        return np.clip(peaks + self.below, lo, hi), np.clip(peaks + self.above, lo, hi)


def built_in_shape(code: int, parameter: float) -> LossShape:
    """The shape of a built-in loss."""
    if code == POWER:
        return LossShape(steepness=max(parameter - 1, 1.0))
    if code == HUBER:
        return LossShape(below=-parameter, above=parameter)
    return KINKED if code == PINBALL else LossShape(linked=True, by_residual=False)


KINKED = LossShape("kinked", below=0.0, above=0.0)
