"""What every solver offers."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import ALL, EPS, Array, Mask, Rows, Values
from ..board import NATIVE_TOL, Board
from ..mechanism import Mechanism
from ..models import LinearModel
from ..setting import Setting
from .basis import Basis
from .linked import LinkedModel
from .losses import Loss
from .penalties import Regularizer
from .probing import probed_shape
from .shape import LossShape, built_in_shape
from .units import Units


class Task(NamedTuple):
    """A regression on one setting's rows.

    `elastic` is the penalty's (l1, l2) if the native solvers may be used, and otherwise None.
    """

    setting: Setting
    loss: Loss
    shape: LossShape
    regularizer: Regularizer
    intercept: bool
    elastic: tuple[float, float] | None


def shape_of(loss: Loss, setting: Setting) -> LossShape:
    """The shape of a built-in loss, or what probing shows of a user's own."""
    return built_in_shape(*code) if (code := loss.code()) else probed_shape(loss, setting)


def lone_setting(x: Array, y: Array) -> Setting:
    """The setting of a fit outside any game: an agent a row, with no room to lie."""
    return Setting(x, y, np.arange(len(y)), y, y, None, y)


class Solver:
    """Fits one task's reports, in its `units`, as coordinates c in `basis`."""

    #: The first two are as on a `Board`, and the third is its `move_work`.
    tol, noise = NATIVE_TOL, 0.0
    fit_work: float | None = None
    units: Units
    basis: Basis

    def __init__(self, task: Task) -> None:
        self.task = task

    @staticmethod
    def supports(task: Task) -> bool:
        """Whether it can do the task."""
        raise NotImplementedError

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        """The fit to scaled `reports`. `start`, a fit to similar ones, changes only its speed."""
        raise NotImplementedError

    def is_tied(self, reports: Array) -> bool:
        """Whether fits with other predictions are as good for scaled `reports`."""
        return False

    def respond(
        self, reports: Array, c: Array, row: int, target: float, lo: float, hi: float
    ) -> tuple[float, Array]:
        """Under a smooth loss, from the fit `c` to `reports`: the report from `lo` to `hi` that
        takes a row's score nearest to `target`, and the fit after it. All are scaled.
        """
        raise NotImplementedError

    def penalty(self, c: Array) -> float:
        """The scaled penalty of the fit `c`."""
        raise NotImplementedError

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        """A fresh board."""
        raise NotImplementedError

    def equilibrium(self, strategic: Mask) -> Array | None:
        """Equilibrium reports, if it has a direct method."""
        return None

    @cached_property
    def margin(self) -> float:
        """The error of a prediction is below this, in the data's own units."""
        setting = self.task.setting
        unit = min(self.units.unit, setting.scale) if self.task.shape.by_residual else setting.scale
        return float(max(0.01 * self.tol * unit, 8 * EPS * np.abs(setting.y).max()))

    @cached_property
    def influential(self) -> Mask:
        """The rows whose reports can matter."""
        x = self.task.setting.x
        return np.ones(len(x), dtype=bool) if self.task.intercept else np.asarray(x.any(axis=1))

    def predictions(self, c: Array, rows: Rows = ALL) -> Values:
        """The predictions of the fit `c`, in the data's own units."""
        return self.units.predictions(self.basis.q[rows] @ c)

    def predict(self, reports: Array) -> Array:
        """The predictions for `reports`, both in the data's own units."""
        return np.asarray(self.predictions(self.fit(self.units.inward(reports))))

    def model(self, c: Array) -> LinearModel:
        """The model of the fit `c`, in the data's own units."""
        model = self.basis.model(c * self.units.unit, self.units.origin)
        if self.task.shape.linked:
            return LinkedModel(model.weights, model.intercept, mean=self.task.loss.mean)
        return model

    def strategic_limits(self, strategic: Mask) -> tuple[Array, Array, Array]:
        """For the equilibrium program: the scaled scores at the peaks, and the useful reports.

        A row that is not `strategic`, or has no influence, has only its label. One whose peak is
        out of reach has only the bound on that side.
        """
        setting, units = self.task.setting, self.units
        free = strategic & self.influential
        targets = units.targets(units.inward(setting.peaks))
        lo, hi = units.shape.narrowed(setting.peaks, setting.lo, setting.hi)
        if units.shape.linked:
            lo, hi = np.where(targets == np.inf, hi, lo), np.where(targets == -np.inf, lo, hi)
        return targets, np.where(free, lo, setting.y), np.where(free, hi, setting.y)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.task,)  # what it has built need not pickle
