"""The least risk of any linear model: the denominator of the price of anarchy."""

import numpy as np

from ...support.arrays import Array
from ...support.checks import require_number
from ..board import SolverError
from ..linear.basis import shared_basis
from ..mechanism import LeastRisk, linear_models
from ..setting import Setting
from .losses import Loss, Power
from .solver import Solver
from .solvers import solver_for
from .user_loss import shape_of


def least_risk(setting: Setting, q: float, intercept: bool) -> float:
    """min mean |y − z|^q, by weight, over linear fits z to the true labels, with no regulariser.

    If `q` is infinite, it is min max |y − z|.
    """
    if q not in (2, np.inf):
        require_number(q, "q", 1)
    least = setting.remember(("least risk", q, intercept), lambda: _least(setting, q, intercept))
    return LeastRisk(least, linear_models(setting.x.shape[1], intercept), intercept)


def least_deviance(setting: Setting, loss: Loss, intercept: bool) -> float:
    """The mean deviance of the fit to the true labels under `loss`, with no regulariser."""
    assert loss.deviance is not None
    best = _unpenalised(setting, loss, intercept).predict(setting.y)
    models = linear_models(setting.x.shape[1], intercept, by_deviance=True)
    return LeastRisk(setting.mean(loss.deviance(setting.y, best)), models, intercept)


class _AnyPower(Power):
    def __post_init__(self) -> None:
        """A fit needs no certificate, so p has no limits."""


def _unpenalised(setting: Setting, loss: Loss, intercept: bool) -> Solver:
    return solver_for(setting, loss, shape_of(loss, setting), None, intercept)


def _least(setting: Setting, q: float, intercept: bool) -> float:
    basis = shared_basis(setting, intercept, weighed=q == 2)
    design = basis.q
    errors: Array = setting.y - (setting.y[0] if intercept else 0.0)
    errors -= design @ (basis.weighed(errors) @ design)
    if q == 2:
        return float(np.vdot(basis.weighed(errors), errors)) / len(errors)
    if q == np.inf:
        return _least_largest(design, errors)
    # High powers are approached by doubling, with the largest error scaled to 1 each time.
    power = 2.0
    while power != q and (size := np.abs(errors).max()):
        power = min(q, max(2 * power, 16.0))
        solver = _unpenalised(setting, _AnyPower(power), intercept)
        errors -= size * (design @ solver.fit(errors / size, np.zeros(design.shape[1])))
    with np.errstate(over="ignore"):
        return setting.mean(np.abs(errors) ** q)


def _least_largest(design: Array, errors: Array) -> float:
    """Chebyshev's fit: a linear program on the worst rows, with more added until none is worse."""
    from scipy.optimize import linprog

    size, width = float(np.abs(errors).max()), design.shape[1]
    if not (size and width):
        return size
    x, y = design * np.sqrt(len(design)), errors / size
    misses, rows = np.abs(y), np.arange(0)
    while True:
        rows = np.union1d(rows, np.argsort(-misses)[: 50 + 10 * width])
        sides = np.column_stack([np.vstack([x[rows], -x[rows]]), -np.ones(2 * len(rows))])
        tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
        goal, limits = np.eye(width + 1)[-1], np.append(y[rows], -y[rows])
        found = linprog(goal, sides, limits, bounds=(None, None), options=tight)  # type: ignore[call-overload]
        if not found.success:
            raise SolverError(f"the least largest error was not found: {found.message}")
        misses = np.abs(y - x @ found.x[:-1])
        if misses.max() <= misses[rows].max():
            return size * float(misses.max())
