"""The least risk of any linear model: the denominator of the price of anarchy."""

import numpy as np

from ..arrays import Array
from ..benchmark import LeastRisk, linear_models
from ..setting import Setting
from .basis import shared_basis
from .losses import Loss, Power
from .penalties import number
from .solvers import solver_for
from .solvers.solver import Solver, Task, shape_of


def least_risk(setting: Setting, q: float, intercept: bool) -> float:
    """min mean |y − z|^q over linear fits z to the true labels, with no regulariser."""
    q = number(q, "q", 1)
    least = setting.remember(("least risk", q, intercept), lambda: _least(setting, q, intercept))
    return LeastRisk(least, linear_models(setting.x.shape[1], intercept))


def least_deviance(setting: Setting, loss: Loss, intercept: bool) -> float:
    """The mean deviance of the fit to the true labels under `loss`, with no regulariser."""
    assert loss.deviance is not None
    best = _unpenalised(setting, loss, intercept).predict(setting.y)
    models = linear_models(setting.x.shape[1], intercept)
    return LeastRisk(float(loss.deviance(setting.y, best).mean()), models)


class _AnyPower(Power):
    def __post_init__(self) -> None:
        """A fit needs no certificate, so p has no limits."""


def _unpenalised(setting: Setting, loss: Loss, intercept: bool) -> Solver:
    return solver_for(Task(setting, loss, shape_of(loss, setting), None, intercept, (0.0, 0.0)))


def _least(setting: Setting, q: float, intercept: bool) -> float:
    design = shared_basis(setting, intercept).q
    errors: Array = setting.y - (setting.y[0] if intercept else 0.0)
    errors -= design @ (errors @ design)
    # High powers are approached by doubling, with the largest error scaled to 1 each time.
    power = 2.0
    while power != q and (size := np.abs(errors).max()):
        power = min(q, max(2 * power, 16.0))
        solver = _unpenalised(setting, _AnyPower(power), intercept)
        errors -= size * (design @ solver.fit(errors / size, np.zeros(design.shape[1])))
    with np.errstate(over="ignore"):
        return float(errors @ errors / len(errors) if q == 2 else np.mean(np.abs(errors) ** q))
