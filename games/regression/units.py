"""The units that the solvers work in, in which labels and forces are about 1."""

import math

import numpy as np

from ...support.arrays import Array, Values
from ..setting import Setting
from .losses import Loss
from .own_loss import ScaledOwnLoss
from .shape import LossShape


class Units:
    """Labels are (y − `origin`) / `unit`. The scaled `loss` takes those, and its values are the
    true ones divided by exp(`log_size`).

    The unit is about the labels' range, times `shrink`.
    """

    def __init__(
        self, loss: Loss, shape: LossShape, setting: Setting, intercept: bool, shrink: float = 1.0
    ) -> None:
        self.shape, self.origin, self.unit, self.log_size = shape, 0.0, 1.0, 0.0
        if not shape.linked:
            movable = intercept and shape.by_residual
            typical = np.median(setting.y) if shape.saturates and shrink < 1 else setting.y[0]
            self.origin = float(typical) if movable else 0.0
            far = 0.0 if movable else min(shrink, 1e-4) * float(np.abs(setting.y).max())
            self.unit = max(setting.scale * shrink, far)
        if shape.kind == "rough":  # it has only its CVXPY form, which is scaled where it is used
            pass
        elif loss.code() is None:
            loss = own = ScaledOwnLoss(loss, shape, self.unit, self.inward(setting.y))
            self.log_size = math.log(own.size)
        elif shape.by_residual:
            loss, degree = loss.in_units(self.unit)
            self.log_size = degree * math.log(self.unit)
        self.loss = loss

    def inward(self, labels: Values) -> Values:
        """Labels or reports in these units."""
        return (labels - self.origin) / self.unit

    def predictions(self, scores: Values) -> Values:
        """The predictions for scores, in the data's own units."""
        return self.loss.mean(scores) * self.unit + self.origin

    def mean_slopes(self, scores: Array) -> Array:
        """How far each scaled prediction moves for a unit of its score."""
        if not self.shape.linked:
            return np.ones(len(scores))
        return (self.loss.mean(scores + 1e-5) - self.loss.mean(scores - 1e-5)) / 2e-5

    def reports_outward(self, scaled: Array, lo: Array, hi: Array) -> Array:
        """Reports in the data's own units, where one at a bound is exactly that bound."""
        reports = np.clip(scaled * self.unit + self.origin, lo, hi)
        np.copyto(reports, lo, where=scaled == self.inward(lo))
        np.copyto(reports, hi, where=scaled == self.inward(hi))
        return reports

    def targets(self, peaks: Array) -> Array:
        """The scores at scaled peaks: infinite for one that no prediction can reach."""
        if not self.shape.linked:
            return peaks
        with np.errstate(all="ignore"):
            least, greatest = self.loss.mean(np.array([-np.inf, np.inf]))
            scores = np.where(peaks >= greatest, np.inf, self.loss.link(peaks))
        return np.where(peaks <= least, -np.inf, scores)

    def weight(self, weight: float, degree: float) -> float:
        """The `weight` of a penalty of that `degree`, kept where its square is still a float."""
        if not weight:
            return 0.0
        exponent = math.log(weight) + degree * math.log(self.unit) - self.log_size
        return math.exp(min(max(exponent, -340.0), 340.0))
