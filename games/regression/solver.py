"""What every solver offers, and what the native ones share."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from ...support.arrays import ALL, EPS, Array, Indices, Mask, Rows, Values
from ..board import NATIVE_TOL, Board, Derivative
from ..linear.basis import Basis, mean_weight, shared_basis, standardised
from ..mechanism import Mechanism
from ..models import LinearModel
from ..setting import Setting
from .losses import LinkedModel, Loss, LossShape
from .penalties import Regularizer, elastic_weights
from .user_loss import ScaledUserLoss

if TYPE_CHECKING:
    from .numerics.forces import KernelLoss


def lone_setting(x: Array, y: Array, weight: Array | None = None) -> Setting:
    """The setting of a fit outside any game: an agent a row, with no room to lie."""
    return Setting(x, y, np.arange(len(y)), y, y, None, y, weight=weight)


class Units:
    """The units that the solvers work in, in which labels and forces are about 1.

    Labels are (y − `origin`) / `unit`. The scaled `loss` takes those, and its values are the true
    ones divided by exp(`log_size`). The unit is about the labels' range, times `shrink`. Rows'
    weights are divided by their mean, and so are penalties.
    """

    def __init__(
        self, loss: Loss, shape: LossShape, setting: Setting, intercept: bool, shrink: float = 1.0
    ) -> None:
        self.shape, self.origin, self.unit, self.log_size = shape, 0.0, 1.0, 0.0
        self.mean_weight = mean_weight(setting)
        if not shape.linked:
            movable = intercept and shape.by_residual
            typical = np.median(setting.y) if shape.saturates and shrink < 1 else setting.y[0]
            self.origin = float(typical) if movable else 0.0
            far = 0.0 if movable else min(shrink, 1e-4) * float(np.abs(setting.y).max())
            self.unit = max(setting.scale * shrink, far)
        if shape.kind == "rough":  # it has only its CVXPY form, which is scaled where it is used
            pass
        elif loss.code() is None:
            loss = scaled = ScaledUserLoss(loss, shape, self.unit, self.inward(setting.y))
            self.log_size = math.log(scaled.size)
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
        exponent = (
            math.log(weight / self.mean_weight) + degree * math.log(self.unit) - self.log_size
        )
        return math.exp(min(max(exponent, -340.0), 340.0))


class Solver:
    """Fits reports on a setting's rows. It takes them in its `units`, and gives a fit as its
    coordinates c in `basis`.
    """

    #: The first two are as on a `Board`, and the third is its `move_work`.
    tol, noise = NATIVE_TOL, 0.0
    fit_work: float | None = None
    units: Units
    basis: Basis

    def __init__(
        self,
        setting: Setting,
        loss: Loss,
        shape: LossShape,
        regularizer: Regularizer,
        intercept: bool,
    ) -> None:
        self.setting, self.loss, self.shape = setting, loss, shape
        self.regularizer, self.intercept = regularizer, intercept

    @property
    def arguments(self) -> tuple[Setting, Loss, LossShape, Regularizer, bool]:
        """What it was made from, for another solver of the same regression."""
        return self.setting, self.loss, self.shape, self.regularizer, self.intercept

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        """The fit to scaled `reports`. `start`, a fit to similar ones, changes only its speed."""
        raise NotImplementedError

    def is_tied(self, reports: Array) -> bool:
        """Whether fits with other predictions are as good for scaled `reports`."""
        return False

    def report_towards(
        self, reports: Array, c: Array, row: int, target: float, lo: float, hi: float
    ) -> tuple[float, Array]:
        """Under a smooth loss, from the fit `c` to `reports`: the report from `lo` to `hi` that
        takes a row's score nearest to `target`, and the fit after it. All are scaled.
        """
        raise NotImplementedError

    def penalty(self, c: Array) -> float:
        """The scaled penalty of the fit `c`."""
        raise NotImplementedError

    def derivative(self, reports: Array, c: Array, rows: Indices) -> Derivative | None:
        """`Board.derivative` under a smooth loss, at the fit `c` to `reports`, which are in the
        data's own units.
        """
        return None

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        """A fresh board."""
        raise NotImplementedError

    def equilibrium(self, strategic: Mask) -> Array | None:
        """Equilibrium reports, if it has a direct method."""
        return None

    @cached_property
    def weight(self) -> Array:
        """Each row's weight, scaled to a mean of 1."""
        given = self.setting.weight
        return np.ones(len(self.setting.y)) if given is None else given / mean_weight(self.setting)

    @cached_property
    def margin(self) -> float:
        """The error of a prediction is below this, in the data's own units."""
        setting = self.setting
        unit = min(self.units.unit, setting.scale) if self.shape.by_residual else setting.scale
        return float(max(0.01 * self.tol * unit, 8 * EPS * np.abs(setting.y).max()))

    @cached_property
    def influential(self) -> Mask:
        """The rows whose reports can matter."""
        x = self.setting.x
        return np.ones(len(x), dtype=bool) if self.intercept else np.asarray(x.any(axis=1))

    def predictions(self, c: Array, rows: Rows = ALL) -> Values:
        """The predictions of the fit `c`, in the data's own units."""
        return self.units.predictions(self.basis.q[rows] @ c)

    def predict(self, reports: Array) -> Array:
        """The predictions for `reports`, both in the data's own units."""
        return np.asarray(self.predictions(self.fit(self.units.inward(reports))))

    def model(self, c: Array) -> LinearModel:
        """The model of the fit `c`, in the data's own units."""
        model = self.basis.model(c * self.units.unit, self.units.origin)
        if self.shape.linked:
            return LinkedModel(model.weights, model.intercept, mean=self.loss.mean)
        return model

    def strategic_limits(self, strategic: Mask) -> tuple[Array, Array, Array]:
        """For the equilibrium program: the scaled scores at the peaks, and the useful reports.

        A row that is not `strategic`, or has no influence, has only its label. One whose peak is
        out of reach has only the bound on that side.
        """
        setting, units = self.setting, self.units
        free = strategic & self.influential
        targets = units.targets(units.inward(setting.peaks))
        lo, hi = units.shape.narrowed(setting.peaks, setting.lo, setting.hi)
        if units.shape.linked:
            lo, hi = np.where(targets == np.inf, hi, lo), np.where(targets == -np.inf, lo, hi)
        return targets, np.where(free, lo, setting.y), np.where(free, hi, setting.y)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self.arguments  # what it has built need not pickle


class NativeSolver(Solver):
    """A solver that needs no CVXPY. To it a penalty, which is an elastic net, is just more rows.

    A fit is min Σwℓ(r, q·c) + ‖`ridge` · c‖² / 2 + Σ `l1` · |`lasso` · c|, with q in `basis`. With
    no lasso, q stacked on `ridge` has columns that are about orthonormal. With one, each coordinate
    is a weight, so that a weight held at zero upsets no other. A kinked loss is solved by another
    method, for which all the rows together are made orthonormal.

    The rows' weights w scale their forces and stay out of the basis, so that a tolerance on c holds
    for a light row's score too.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        setting, (l1, l2) = self.setting, elastic_weights(self.regularizer) or (0.0, 0.0)
        self._by_weight = by_weight = standardised(setting.x, self.intercept) if l1 else None
        self.basis = by_weight or shared_basis(setting, self.intercept, l2, weighed=False)
        shrink = 1.0 if self.shape.linked else self._shrink()
        self.units = units = Units(self.loss, self.shape, setting, self.intercept, shrink)
        kinked, strength = self.shape.kind == "kinked", 1.0
        if kinked:  # the kernels' forces are 2 apart
            strength = float(np.ptp(units.loss.force(np.array([-1.0, 1.0]), np.zeros(2)))) / 2
        l1, weight = units.weight(l1 / strength, 1), units.weight(l2 / strength, 2)
        if not by_weight and not 0.99 * l2 <= weight <= 1.01 * l2:
            self.basis = shared_basis(setting, self.intercept, weight, weighed=False)
        to_weights = self.basis.to_weights
        self.ridge = (2 * weight) ** 0.5 * to_weights[: None if l2 else 0]
        self.lasso = np.sign(to_weights[: None if by_weight else 0])
        self.l1 = l1 * to_weights[: len(self.lasso)].sum(axis=1)
        if by_weight and kinked:
            self._orthonormalise()

    def _shrink(self) -> float:
        """The solvers' tolerances are shares of the unit, so it follows small residuals down.

        Where the force has a limit, a giant label hardly moves the fit, so the others set the unit.
        """
        labels = self.setting.y
        errors = (labels - (labels[0] if self.intercept else 0.0)) / self.setting.scale
        errors -= self.basis.q @ self.project(errors)
        size = max(errors.max(), -errors.min())
        if size < 1e-13:
            return 1.0
        shrink = float(min(max(100 * size, 1e-4), 1.0))
        if self.shape.saturates and shrink > 1e-4:
            usual = max(self.setting.spread, min(self.shape.above, -self.shape.below))
            shrink = min(shrink, max(1e3 * usual / self.setting.scale, 1e-6))
        return shrink

    def _orthonormalise(self) -> None:
        basis, n = self.basis, len(self.basis.q)
        q, r = np.linalg.qr(np.vstack([basis.q, self.ridge, self.l1[:, None] * self.lasso]))
        to_weights = solve_triangular(r, basis.to_weights.T, trans="T").T
        self.basis = Basis(q[:n], to_weights, basis.centre, basis.intercept)
        self.ridge, self.lasso = np.split(q[n:], [len(self.ridge)])
        self.l1, self._by_weight = np.ones(len(self.l1)), None

    def project(self, scores: Array) -> Array:
        """Coordinates whose scores are near `scores`: a start for the solvers."""
        c = scores @ self.basis.q
        return c if self._by_weight is None else lapack.dpotrs(self._factor, c)[0]

    def guess(self, reports: Array) -> Array:
        """Coordinates near the fit to `reports`."""
        if self.shape.linked:
            reports = self.units.targets((reports + reports.mean()) / 2)
            reports = np.nan_to_num(reports, posinf=5.0, neginf=-5.0)
        return self.project(reports)

    @cached_property
    def _factor(self) -> Array:
        q = self.basis.q
        return np.asarray(lapack.dpotrf(q.T @ q + 1e-11 * np.eye(q.shape[1]))[0])

    @cached_property
    def columns(self) -> Array:
        """q, `ridge` and `lasso` stacked, and transposed so that loops over rows are contiguous."""
        q, penalty = self.basis.q, np.vstack([self.ridge, self.lasso])
        columns = np.empty((q.shape[1], len(q) + len(penalty)))
        for start in range(0, len(q), 2048):  # block by block, to stay in the cache
            block = q[start : start + 2048]
            columns[:, start : start + len(block)] = block.T
        columns[:, len(q) :] = penalty.T
        return columns

    @cached_property
    def kernel_loss(self) -> "KernelLoss":
        """The scaled loss, as the kernels take it. Asking for it loads Numba."""
        from .numerics.forces import KernelLoss

        return KernelLoss(self.units.loss, self.shape, self.units.unit)

    @property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """The loss, the design, the lasso and the rows' weights, as the kernels take them.

        The last is empty if all are 1, which costs neither time nor a second compilation.
        """
        weight = np.empty(0) if self.setting.weight is None else self.weight
        return self.kernel_loss.array, self.columns, self.l1, weight

    def lasso_pulls(self, reports: Array, c: Array) -> Array:
        """The other rows' net force on each weight, as a share of the most that the lasso holds."""
        q = self.basis.q
        forces = self.weight * self.kernel_loss.at(reports, q @ c)[0]
        net = forces @ q - self.ridge @ c @ self.ridge
        return np.asarray(self.lasso @ net / self.l1)
