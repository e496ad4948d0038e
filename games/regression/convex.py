"""Linear regression under a loss that is known only as a CVXPY expression."""

from dataclasses import dataclass
from typing import Any

from ..setting import Setting
from .losses import Loss
from .mechanism import Regression
from .penalties import ConvexFunction, Regularizer, named
from .shape import Shape


@dataclass(frozen=True)
class _OfResiduals(Loss):
    function: ConvexFunction

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        return self.function(reports - scores)


class ConvexRegression(Regression):
    """Minimises `loss`(r − z) + R(w) over linear fits z, in the data's own units.

    `loss` takes the CVXPY vector of residuals to a convex expression, such as `cp.norm_inf`. It
    need not be a sum over rows, so best responses come from a search. If several fits are optimal,
    the solver picks one, and always the same one for the same reports.
    """

    def __init__(
        self, loss: ConvexFunction, regularizer: Regularizer = None, fit_intercept: bool = True
    ) -> None:
        if not callable(loss):
            raise ValueError(f"loss must be a convex CVXPY function of the residuals: {loss!r}")
        super().__init__(_OfResiduals(loss), regularizer, fit_intercept)

    def _shape(self, setting: Setting) -> Shape:
        return Shape("rough")

    def __repr__(self) -> str:
        return self._described(named(getattr(self.loss, "function", None)))
