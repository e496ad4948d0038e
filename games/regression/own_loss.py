"""What the solvers must work out for a user's own loss, from its value and its force alone."""

import math

import numpy as np

from ...support.arrays import Array
from .losses import PINBALL, Loss
from .shape import LossShape

_LINEAR_ZONE = 1e-12


class ScaledOwnLoss(Loss):
    """`loss` of reports and scores that are measured in `unit`, divided by a typical `size`."""

    def __init__(self, loss: Loss, shape: LossShape, unit: float, labels: Array) -> None:
        self._loss, self._shape, self._unit, self.size = loss, shape, unit, 1.0
        self.domain = loss.domain[0] / unit, loss.domain[1] / unit
        with np.errstate(all="ignore"):
            reports = np.array([-1.0, 1.0]) if shape.by_residual else labels
            scores = np.full(len(reports), self.link(reports.mean(keepdims=True)))
            size = float(np.abs(self.force(reports, scores)).mean())
        self.size = size if 0 < size < math.inf else 1.0

    def value(self, reports: Array, scores: Array) -> Array:
        return self._loss.value(self._unit * reports, self._unit * scores) / self.size

    def force(self, reports: Array, scores: Array) -> Array:
        unit = self._unit
        return self._loss.force(unit * reports, unit * scores) * (unit / self.size)

    def curvature(self, reports: Array, scores: Array) -> Array:
        unit = self._unit
        if (given := self._loss.curvature(unit * reports, unit * scores)) is not None:
            return given * (unit**2 / self.size)
        if self._shape.by_residual:
            reports, scores = reports - scores, np.zeros(len(scores))
        step = 1e-6 * (np.abs(reports) + 1e-12 if self._shape.by_residual else np.abs(scores) + 1)
        return (self.force(reports, scores - step) - self.force(reports, scores + step)) / step / 2

    def mean(self, scores: Array) -> Array:
        return self._loss.mean(scores)

    def link(self, predictions: Array) -> Array:
        return self._loss.link(predictions)

    def code(self) -> tuple[int, float] | None:
        """A kinked loss is a quantile loss, whoever wrote it."""
        if self._shape.kind != "kinked":
            return None
        return PINBALL, float(self.force(np.ones(1), np.zeros(1))[0]) / 2

    def evaluate(self, reports: Array, scores: Array) -> tuple[Array, Array, Array]:
        """The forces, tangents and secants of `forces.evaluate`."""
        if self._shape.by_residual:
            errors, scores = reports - scores, np.zeros(len(scores))
            reports = np.copysign(np.maximum(np.abs(errors), _LINEAR_ZONE), errors)
        forces, tangents = self.force(reports, scores), self.curvature(reports, scores)
        if self._shape.by_residual:
            secants = np.maximum(forces / reports, 1e-250)
            forces, tangents = secants * errors, np.where(reports == errors, tangents, secants)
        else:
            secants = np.maximum(np.maximum(tangents, np.abs(forces)), 1e-250)
        return forces, np.maximum(tangents, 1e-14 * secants), secants


def reports_with_force(loss: Loss, forces: Array, scores: Array, lo: Array, hi: Array) -> Array:
    """The reports from `lo` to `hi` that pull at `scores` most nearly with `forces`.

    It narrows a bracket, by many levels at a time if the rows are few.
    """
    shares = np.linspace(0, 1, max(3, 256 // max(len(forces), 1)))[:, None]
    rows, least, most = np.arange(len(forces)), lo, hi
    for _ in range(int(80 / math.log2(len(shares) - 1))):
        levels = np.clip(lo + shares * (hi - lo), least, most)
        pulls = loss.force(levels.ravel(), np.tile(scores, len(shares))).reshape(levels.shape)
        first = np.clip((pulls < forces).sum(axis=0), 1, len(shares) - 1)
        lo, hi = levels[first - 1, rows], levels[first, rows]
    found = np.where(loss.force(most, scores) <= forces, most, hi)
    return np.where(loss.force(least, scores) >= forces, least, found)
