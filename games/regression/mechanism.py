"""The regression mechanisms, which hand their work to a solver."""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass
from typing import Any

from numpy.typing import ArrayLike

from ...support.arrays import Array, Mask
from ...support.checks import require_flag, signature_of
from ...support.claims import keeps
from ..board import Board
from ..mechanism import Guarantee, Mechanism, checked_labels, fit_data, no_weights
from ..models import LinearModel, weighing
from ..ranked import MeanPoint
from ..setting import Setting
from ..truthful import strategyproof
from .losses import POWER, Loss, LossShape, Power
from .penalties import ConvexFunction, Penalty, Regularizer, check_regularizer, named, penalty_words
from .risk import least_deviance, least_risk
from .solver import Solver, lone_setting
from .solvers import solver_for
from .user_loss import shape_of


class Regression(Mechanism):
    """The mechanism that fits a linear model to the reports, under any convex loss and penalty.

    It gives each row the score η = x·w + b, with the w and b that minimise Σ loss(r, η) + R(w) in
    the data's own units. A row of weight 3 counts as three. With no features it fits a constant,
    which is facility location.

    Of equally good fits it returns the one whose predictions have the least variance, and of those
    the one with the largest mean. With collinear features the weights are not unique, so compare
    predictions.

    Args:
        loss: `Power`, `Huber`, `Quantile`, `Logistic`, `Poisson`, or your own `Loss`.
        regularizer: The penalty R(w): None, `Ridge`, `Lasso`, `ElasticNet` or `GroupLasso`. Or a
            function from a CVXPY vector w to a convex expression or to constraints, such as
            `lambda w: [w >= 0]`.
        fit_intercept: Whether to fit b, which is never penalised. False fixes it at 0.
        solver: "auto" uses the native solvers under no penalty, ridge, lasso or elastic net, and
            CVXPY otherwise. "cvxpy" always uses CVXPY, which is slower but makes a second opinion.

    Example:
        >>> from bestreply.games import Quantile, Regression
        >>> model = Regression(Quantile(0.5)).fit(x=[0, 1, 2, 3, 4], y=[1, 3, 50, 7, 9])
        >>> model.predict([2, 10]).round(6).tolist()
        [5.0, 21.0]
    """

    loss: Loss
    regularizer: Regularizer
    fit_intercept: bool
    solver: str
    takes_items = False

    def __init__(
        self,
        loss: Loss,
        regularizer: Regularizer = None,
        fit_intercept: bool = True,
        solver: str = "auto",
    ) -> None:
        if not isinstance(loss, Loss):
            raise ValueError(
                "loss must be Power(p), Huber(threshold), Quantile(tau), Logistic(), Poisson() or"
                f" an instance of your own subclass of Loss, not {loss!r}"
            )
        check_regularizer(regularizer)
        require_flag(fit_intercept, "fit_intercept")
        if solver not in ("auto", "cvxpy"):
            raise ValueError(f'solver must be "auto" or "cvxpy", not {solver!r}')
        vars(self).update(
            loss=loss, regularizer=regularizer, fit_intercept=fit_intercept, solver=solver
        )

    @property
    def q(self) -> float | None:  # type: ignore[override]
        """Squared error, unless the loss has a deviance."""
        return 2.0 if self.loss.deviance is None else None

    @property
    def domain(self) -> tuple[float, float]:  # type: ignore[override]
        return self.loss.domain

    @property
    def words(self) -> str:
        penalty = penalty_words(self.regularizer)
        origin = "" if self.fit_intercept else " through the origin"
        return f"{self.loss.words}{origin}{penalty and f' with {penalty}'}"

    def _shape(self, setting: Setting) -> LossShape:
        return shape_of(self.loss, setting)

    def _solver(self, setting: Setting) -> Solver:
        def choose() -> Solver:
            checked_labels(self, setting.y)
            if setting.weight is not None:
                self.check_weights()
            if isinstance(self.regularizer, Penalty):
                self.regularizer.check(setting.x.shape[1])
            shape, intercept = self._shape(setting), bool(self.fit_intercept)
            by_cvxpy = self.solver == "cvxpy"
            return solver_for(setting, self.loss, shape, self.regularizer, intercept, by_cvxpy)

        # A user's loss or penalty need not be hashable, so the key is an id. The rule is kept with
        # the solver, so that its id cannot pass to another.
        return setting.remember(("solver", id(self)), lambda: (self, choose()))[1]

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> LinearModel:
        """Fit the reports once, outside any game.

        Args:
            x: The features, rows × features. With None the fit is a constant.
            y: One report for each row.
            owner: Ignored.
            sample_weight: How many copies each row counts as, above 0. By default 1.

        Returns:
            A `LinearModel`, or a `LinkedModel` if the loss's predictions are not its scores.

        Raises:
            NoFit: If no fit exists, or if features are so nearly collinear that rounding error
                would decide it.
        """
        setting = lone_setting(*fit_data(self, x, y, sample_weight=sample_weight))
        solver = self._solver(setting)
        return solver.model(solver.fit(solver.units.inward(setting.y)))

    def board(self, setting: Setting, reports: Array) -> Board:
        return self._solver(setting).board(self, reports)

    def row_risks(self, labels: Array, predictions: Array) -> Array:
        assert self.loss.deviance is not None
        return self.loss.deviance(labels, predictions)

    @property
    def deviance_name(self) -> str:
        return f"{repr(self.loss).removesuffix('()')} deviance"

    def on_points(self) -> Mechanism | None:
        """With no features, least squares is the mean."""
        return MeanPoint() if self.loss == Power(2) and self.fit_intercept else None

    def least_risk(self, setting: Setting, q: float | None) -> float:
        if q is None:
            return least_deviance(setting, self.loss, self.fit_intercept)
        return least_risk(setting, q, self.fit_intercept)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        return self._solver(setting).equilibrium(strategic)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return strategyproof(setting) if self._shape(setting).kind == "kinked" else ()

    def _arguments(self) -> tuple[Any, ...]:
        return self.loss, self.regularizer, self.fit_intercept, self.solver

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._arguments() == other._arguments()

    def __hash__(self) -> int:
        return hash(self._arguments())

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("loss", "regularizer", "fit_intercept", "solver"):
            raise FrozenInstanceError(f"cannot assign to field {name!r}")
        super().__setattr__(name, value)

    def _described(self, first: str) -> str:
        parts = [first]
        parts += [f"regularizer={named(self.regularizer)}"] * (self.regularizer is not None)
        parts += ["fit_intercept=False"] * (not self.fit_intercept)
        parts += [f"solver={self.solver!r}"] * (self.solver != "auto")
        return f"{type(self).__name__}({', '.join(parts)})"

    def __repr__(self) -> str:
        return self._described(repr(self.loss))


@dataclass(frozen=True, repr=False)
class LpRegression(Regression):
    """Regression under the loss `|residual|^p`: the same rule as `Regression(Power(p), ...)`.

    Args:
        p: 2 for least squares, 1 for least absolute deviations (LAD), or any number from 1.05 to
            20.
        regularizer: The penalty on the weights, as for `Regression`. By default none.
        fit_intercept: Whether to fit an intercept, which is never penalised.
        solver: "auto" or "cvxpy", as for `Regression`.

    Example:
        Two agents pull on a mean, and end up reporting the two bounds:

        >>> from bestreply import Game, LpRegression, Population, equilibrium
        >>> game = Game(LpRegression(p=2), bounds=(0, 1))
        >>> equilibrium(game, Population([0.4, 0.6])).reports.tolist()
        [0.0, 1.0]
    """

    p: float = 2
    regularizer: Regularizer = None
    fit_intercept: bool = True
    solver: str = "auto"

    def __post_init__(self) -> None:
        Regression.__init__(self, Power(self.p), self.regularizer, self.fit_intercept, self.solver)

    def __repr__(self) -> str:
        return self._described(f"p={float(self.p):g}")


@dataclass(frozen=True)
class _OfResiduals(Loss):
    function: Callable[..., Any]

    @property
    def words(self) -> str:
        return f"regression under the loss {named(self.function)}"

    def cvxpy(self, reports: Any, scores: Any, sample_weight: Array | None = None) -> Any:
        return self.function(reports - scores, **weighing(sample_weight))


class ConvexRegression(Regression):
    """A linear fit under a loss that is written in CVXPY, and need not be a sum over rows.

    Best responses to it come from a search, and it has no direct equilibrium. For a loss that is a
    sum over rows, subclass `Loss` instead. If several fits are optimal, CVXPY picks one, and always
    the same one for the same reports.

    Args:
        loss: A function from the CVXPY vector of residuals, reports less predictions, to a convex
            expression. To take weighted rows, it needs a parameter `sample_weight`.
        regularizer: The penalty on the weights, as for `Regression`. By default none.
        fit_intercept: Whether to fit an intercept, which is never penalised.

    Example:
        The fit whose largest error is least:

        >>> import cvxpy as cp
        >>> from bestreply.games import ConvexRegression
        >>> round(ConvexRegression(cp.norm_inf).fit(y=[0, 1, 10]).intercept, 6)
        5.0
    """

    loss: _OfResiduals

    def __init__(
        self, loss: ConvexFunction, regularizer: Regularizer = None, fit_intercept: bool = True
    ) -> None:
        if not callable(loss):
            raise ValueError(f"loss must be a convex CVXPY function of the residuals: {loss!r}")
        super().__init__(_OfResiduals(loss), regularizer, fit_intercept)

    def _shape(self, setting: Setting) -> LossShape:
        return LossShape("rough")

    def check_weights(self) -> None:
        super().check_weights()
        if "sample_weight" not in signature_of(self.loss.function).parameters:
            raise no_weights(self, "its loss has no parameter sample_weight")

    def __repr__(self) -> str:
        return self._described(named(self.loss.function))


def is_least_squares(rule: Mechanism) -> bool:
    """Whether `rule` is least squares with any penalty, and the built-in solvers fit it."""
    if not isinstance(rule, Regression) or not keeps(rule, Regression, "fit", "_solver"):
        return False
    return rule.solver == "auto" and rule.loss.code() == (POWER, 2)
