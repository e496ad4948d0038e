"""The losses as compiled kernels see them: an array of numbers, so that kernels compile once."""

from typing import Any

import numpy as np

from ....support.arrays import Array
from ....support.compiled import compiled, inlined, vectorised
from ..losses import HUBER, LOGISTIC, PINBALL, POISSON, POWER, PYTHON
from ..own_loss import reports_with_force
from ..units import Units
from .callbacks import call_back, callbacks

#: The entries of a loss's array. The last two are its domain, and the four before its shape.
CODE, PARAMETER, BY_RESIDUAL, STEEPNESS, BELOW, ABOVE, LEAST, GREATEST = range(8)


class KernelLoss:
    """Holds the `array` of a scaled loss, or of an object that stands `instead` of it.

    What has no built-in code needs the method `evaluate`, which kernels call for as long as this
    object lives.
    """

    def __init__(self, units: Units, instead: Any = None) -> None:
        self._loss: Any = instead or units.loss
        shape = units.shape
        if instead or not (code := units.loss.code()):
            code, callbacks[id(self)] = (PYTHON, id(self)), self
        reach = shape.below / units.unit, shape.above / units.unit
        domain = map(units.inward, units.loss.domain)
        self.array = np.array(
            [*code, shape.by_residual, shape.steepness, *reach, *domain], dtype=float
        )

    def at(self, reports: Array, scores: Array) -> Array:
        """The forces, tangents and secants of `evaluate`, as three rows."""
        evaluate(self.array, reports, scores, values := np.empty((3, len(reports))))
        return values

    def __call__(self, values: Array, _: Array, first: Array, scores: Array) -> None:
        """Do the work of `evaluate` if `values` has three rows, and else that of `reports_for`."""
        n = len(first)
        with np.errstate(all="ignore"):
            if len(values) == 3:
                values[:, :n] = self._loss.evaluate(first, scores[:n])
            else:
                values[0] = reports_with_force(self._loss, first, scores, *values)


@vectorised
def evaluate(loss: Array, reports: Array, scores: Array, values: Array) -> None:
    """Write each report's force, tangent −∂force/∂score and secant to the rows of `values`.

    The secant is the slope of the chord to where the force would vanish, or a stand-in for that.
    """
    code, parameter, n = loss[CODE], loss[PARAMETER], len(reports)
    force, tangent, secant = values[0], values[1], values[2]
    if code == HUBER or (code == POWER and parameter == 2):
        most = parameter if code == HUBER else 1e300
        for i in range(n):
            error = reports[i] - scores[i]
            chord = 2 * most / max(abs(error), most)
            force[i], secant[i] = 2 * min(max(error, -most), most), chord
            tangent[i] = 2.0 if abs(error) <= most else 1e-14 * chord
    elif code == POWER:
        # Within this of zero the force is taken as linear, so its slope is finite and positive.
        zone = 1e-12 if parameter <= 20 else max(1e-12, 1e-250 ** (1 / (parameter - 1)))
        if parameter == 1.5 or parameter == 3:  # common powers are quicker
            for i in range(n):
                size = max(abs(reports[i] - scores[i]), zone)
                secant[i] = 1.5 / np.sqrt(size) if parameter == 1.5 else 3 * size
        else:
            for i in range(n):
                secant[i] = parameter * max(abs(reports[i] - scores[i]), zone) ** (parameter - 2)
        for i in range(n):
            error = reports[i] - scores[i]
            force[i] = secant[i] * error
            tangent[i] = secant[i] * (parameter - 1 if abs(error) > zone else 1.0)
    elif code == PINBALL:  # scaled so that its forces are ±1 at the median
        for i in range(n):
            force[i] = 2 * (parameter if reports[i] > scores[i] else parameter - 1)
            tangent[i] = 0.0
    elif code == PYTHON:
        call_back(parameter, values, values, reports, scores)
    else:
        for i in range(n):
            if code == POISSON:
                tangent[i] = np.exp(scores[i])
                force[i] = reports[i] - tangent[i]
            else:  # written so that a chance near 1 keeps as many digits as one near 0
                odds = np.exp(-abs(scores[i]))
                rare = odds / (1 + odds)
                force[i] = reports[i] - rare if scores[i] < 0 else rare - (1 - reports[i])
                tangent[i] = rare * (1 - rare)
            tangent[i] = max(tangent[i], 1e-14 * abs(force[i]), 1e-250)
            secant[i] = max(tangent[i], abs(force[i]))


@inlined
def mean(loss: Array, score: float) -> float:
    """The prediction for a score. A loss in Python must have none but the identity."""
    if loss[CODE] == LOGISTIC:
        return float(1 / (1 + np.exp(-score)))
    return float(np.exp(score)) if loss[CODE] == POISSON else score


@compiled
def reports_for(loss: Array, forces: Array, scores: Array, bounds: Array) -> Array:
    """The reports that pull at `scores` with `forces`, or as nearly as `bounds` (2 × n) allow."""
    code, parameter, found = loss[CODE], loss[PARAMETER], np.empty((2, len(forces)))
    for i in range(len(forces)):
        found[0, i], found[1, i] = bounds[0, i], bounds[1, i]
        if code != PYTHON:
            lie = forces[i] / 2 if code == HUBER else forces[i]
            if code == POWER:
                lie = np.copysign((abs(lie) / parameter) ** (1 / (parameter - 1)), lie)
            found[0, i] = min(max(mean(loss, scores[i]) + lie, bounds[0, i]), bounds[1, i])
    if code == PYTHON:
        call_back(parameter, found, found, forces, scores)
    reports: Array = found[0]
    return reports
