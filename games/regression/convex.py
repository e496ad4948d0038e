"""Linear regression under a loss that is known only as a CVXPY expression."""

from dataclasses import dataclass
from typing import Any

from ..setting import Setting
from .losses import Loss
from .mechanism import Regression
from .penalties import ConvexFunction, Regularizer, named
from .shape import LossShape


@dataclass(frozen=True)
class _OfResiduals(Loss):
    function: ConvexFunction

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        return self.function(reports - scores)


class ConvexRegression(Regression):
    """A linear fit under a loss that is written in CVXPY, and need not be a sum over rows.

    Best responses to it come from a search, and it has no direct equilibrium. For a loss that is a
    sum over rows, subclass `Loss` instead. If several fits are optimal, CVXPY picks one, and always
    the same one for the same reports.

    Args:
        loss: A function from the CVXPY vector of residuals, reports less predictions, to a convex
            expression.
        regularizer: The penalty on the weights, as for `Regression`. By default none.
        fit_intercept: Whether to fit an intercept, which is never penalised.

    Example:
        The fit whose largest error is least:

        >>> import cvxpy as cp
        >>> from bestreply.games import ConvexRegression
        >>> round(ConvexRegression(cp.norm_inf).fit(y=[0, 1, 10]).intercept, 6)
        5.0
    """

    def __init__(
        self, loss: ConvexFunction, regularizer: Regularizer = None, fit_intercept: bool = True
    ) -> None:
        if not callable(loss):
            raise ValueError(f"loss must be a convex CVXPY function of the residuals: {loss!r}")
        super().__init__(_OfResiduals(loss), regularizer, fit_intercept)

    def _shape(self, setting: Setting) -> LossShape:
        return LossShape("rough")

    def __repr__(self) -> str:
        return self._described(named(getattr(self.loss, "function", None)))
