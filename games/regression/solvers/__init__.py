"""The ways to compute a regression, and the choice among them."""

from ...setting import Setting
from ..losses import POWER, Loss, LossShape
from ..penalties import Regularizer, elastic_weights
from ..solver import Solver
from .kinked import KinkedSolver
from .least_squares import LeastSquaresSolver


def solver_for(
    setting: Setting,
    loss: Loss,
    shape: LossShape,
    regularizer: Regularizer,
    intercept: bool,
    by_cvxpy: bool = False,
) -> Solver:
    """The quickest solver that can do the job. CVXPY and Numba are loaded only if needed."""
    regularizer = regularizer if setting.x.shape[1] else None
    widest = 1e9 if shape.kind == "kinked" and setting.x.shape[1] else 1e15
    if (weight := setting.weight) is not None and weight.max() > widest * weight.min():
        raise ValueError(
            f"row {weight.argmax()} weighs over {widest:.0e} times as much as row"
            f" {weight.argmin()}, so rounding may decide the fit. Raise or drop the least weights"
        )
    arguments = setting, loss, shape, regularizer, intercept
    elastic = elastic_weights(regularizer)
    if by_cvxpy or elastic is None or shape.kind == "rough":
        from .conic import ConicSolver

        return ConicSolver(*arguments)
    if shape.kind == "kinked":
        return KinkedSolver(*arguments)
    if loss.code() == (POWER, 2) and not elastic[0]:
        return LeastSquaresSolver(*arguments)
    from .smooth import SmoothSolver

    return SmoothSolver(*arguments)
