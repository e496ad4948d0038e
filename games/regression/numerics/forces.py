"""The losses as compiled kernels see them: an array of numbers, so that kernels compile once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import register_jitable

from ....support.arrays import Array
from ....support.compiled import compiled, inlined, vectorised
from .. import losses
from ..losses import HUBER, LOGISTIC, PINBALL, POISSON, POWER, PYTHON, LossShape
from ..user_loss import LINEAR_ZONE, reports_with_force
from .algebra import call_back, callbacks

for _formula in (losses.power, losses.huber, losses.pinball, losses.logistic, losses.poisson):
    register_jitable(error_model="numpy")(_formula)

#: The entries of a loss's array: its code, its shape, its domain, and the keys of two callbacks.
CODE, PARAMETER, BY_RESIDUAL, STEEPNESS, BELOW, ABOVE, LEAST, GREATEST, FORCES, REPORTS = range(10)


class KernelLoss:
    """Holds the `array` of a `loss` that is scaled to `unit`.

    For a user's loss, kernels call back to its method `evaluate`, for as long as this object lives.
    They call `stand_in` instead, if it is given.
    """

    def __init__(
        self,
        loss: Any,
        shape: LossShape,
        unit: float,
        stand_in: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        def forces(values: Array, _: Array, reports: Array, scores: Array) -> None:
            n = len(reports)
            with np.errstate(all="ignore"):
                values[:, :n] = (stand_in or loss.evaluate)(reports, scores[:n])

        def reports(bounds: Array, _: Array, pulls: Array, scores: Array) -> None:
            with np.errstate(all="ignore"):
                pulls[:] = reports_with_force(loss, pulls, scores, *bounds)

        self._callbacks = forces, reports
        if stand_in or not (code := loss.code()):
            code = PYTHON, 0.0
            callbacks[id(forces)], callbacks[id(reports)] = self._callbacks
        shaped = shape.by_residual, shape.steepness, shape.below / unit, shape.above / unit
        self.array = np.array([*code, *shaped, *loss.domain, id(forces), id(reports)], dtype=float)

    def at(self, reports: Array, scores: Array) -> Array:
        """The forces, tangents and secants of `evaluate`, as three rows."""
        evaluate(self.array, reports, scores, values := np.empty((3, len(reports))))
        return values

    def reports_for(self, forces: Array, scores: Array, bounds: Array) -> Array:
        """The reports that `to_reports` gives."""
        to_reports(self.array, found := forces.copy(), scores, bounds)
        return found


@vectorised
def evaluate(loss: Array, reports: Array, scores: Array, values: Array) -> None:
    """Write each report's force, tangent −∂force/∂score and secant to the rows of `values`.

    The secant is the slope of the chord to where the force would vanish, or a stand-in for that.
    Neither slope is ever quite zero.
    """
    code, parameter, n = loss[CODE], loss[PARAMETER], len(reports)
    force, tangent, secant = values[0], values[1], values[2]
    if code == PYTHON:
        call_back(loss[FORCES], values, values, reports, scores)
    elif code == PINBALL:  # scaled so that its forces are ±1 at the median
        for i in range(n):
            force[i], tangent[i] = 2 * losses.pinball(reports[i] - scores[i], parameter), 0.0
    elif code in (LOGISTIC, POISSON):
        for i in range(n):
            force[i], curvature = _linked(code, reports[i], scores[i])
            tangent[i] = max(curvature, max(1e-14 * abs(force[i]), 1e-250))
            secant[i] = max(tangent[i], abs(force[i]))
    elif code == HUBER or parameter == 2:  # least squares is Huber's loss with no threshold
        limit = parameter if code == HUBER else np.inf
        for i in range(n):
            force[i], tangent[i], secant[i] = _huber(reports[i] - scores[i], limit)
    elif parameter == 1.5:  # a common power is far quicker as a constant
        for i in range(n):
            force[i], tangent[i], secant[i] = _power(reports[i] - scores[i], 1.5, LINEAR_ZONE)
    elif parameter == 3:
        for i in range(n):
            force[i], tangent[i], secant[i] = _power(reports[i] - scores[i], 3.0, LINEAR_ZONE)
    else:
        zone = max(LINEAR_ZONE, 1e-250 ** (1 / (parameter - 1)))  # or the force would underflow
        for i in range(n):
            force[i], tangent[i], secant[i] = _power(reports[i] - scores[i], parameter, zone)


@compiled
def _huber(error: float, threshold: float) -> tuple[float, float, float]:
    force, curvature = losses.huber(error, threshold)
    secant = curvature or force / error
    return force, max(curvature, 1e-14 * secant), secant


@inlined
def _power(error: float, p: float, zone: float) -> tuple[float, float, float]:
    size = max(abs(error), zone)
    force, curvature = losses.power(size, p)
    secant = force / size
    return secant * error, curvature if size > zone else secant, secant


@compiled
def _linked(code: float, report: float, score: float) -> tuple[float, float]:
    return losses.logistic(report, score) if code == LOGISTIC else losses.poisson(report, score)


@compiled
def mean(loss: Array, score: float) -> float:
    """The prediction for a score. A user's loss must have none but the identity."""
    if loss[CODE] in (LOGISTIC, POISSON):
        return -_linked(loss[CODE], 0.0, score)[0]  # the force is the report less the prediction
    return score


@compiled
def to_reports(loss: Array, forces: Array, scores: Array, bounds: Array) -> None:
    """Replace `forces` by the reports that pull so at `scores`, as `bounds` (2 × n) allow."""
    code, parameter = loss[CODE], loss[PARAMETER]
    if code == PYTHON:
        call_back(loss[REPORTS], bounds, bounds, forces, scores)
        return
    for i in range(len(forces)):
        lie = forces[i] / 2 if code == HUBER else forces[i]
        if code == POWER:
            lie = np.copysign((abs(lie) / parameter) ** (1 / (parameter - 1)), lie)
        forces[i] = min(max(mean(loss, scores[i]) + lie, bounds[0, i]), bounds[1, i])
