"""The regression mechanism, which hands its work to the first solver that supports it."""

from dataclasses import FrozenInstanceError, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Mask, training_data
from ..board import Board
from ..mechanism import Guarantee, Mechanism, check_items, checked_labels
from ..models import LinearModel
from ..points import MeanPoint
from ..setting import Setting
from ..truthful import strategyproof
from .losses import Loss, Power
from .penalties import Penalty, Regularizer, check_regularizer, elastic_weights, named
from .risk import least_deviance, least_risk
from .shape import Shape
from .solvers import solver_for
from .solvers.solver import Solver, Task, lone_setting, shape_of


class Regression(Mechanism):
    """Minimises Σ loss(r, η) + R(w) over linear scores η = x·w + b, in the data's own units.

    `loss` is a `Power`, `Huber`, `Quantile`, `Logistic` or `Poisson`, or your own `Loss`.
    `regularizer` is a `Ridge`, `Lasso`, `ElasticNet` or `GroupLasso`, or a function from a CVXPY
    vector w to a convex expression or to constraints. The first three have native solvers. The
    others, and anything with `solver="cvxpy"`, go through CVXPY. Of tied fits it returns the one
    whose predictions have the least variance, and then the largest mean. The exception is an own
    loss whose force jumps or pauses away from the report: there CVXPY picks one, always the same.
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
        if not isinstance(fit_intercept, bool | np.bool_):
            raise ValueError(f"fit_intercept must be True or False, not {fit_intercept!r}")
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

    def _shape(self, setting: Setting) -> Shape:
        return shape_of(self.loss, setting)

    def _solver(self, setting: Setting) -> Solver:
        def choose() -> Solver:
            checked_labels(self, setting.y)
            features, regularizer = setting.x.shape[1], self.regularizer
            if isinstance(regularizer, Penalty):
                regularizer.check(features)
            elastic = elastic_weights(regularizer if features else None)
            elastic = elastic if self.solver == "auto" else None
            shape, intercept = self._shape(setting), bool(self.fit_intercept)
            return solver_for(Task(setting, self.loss, shape, regularizer, intercept, elastic))

        # A user's loss or penalty need not be hashable, so the key is an id. The rule is kept with
        # the solver, so that its id cannot pass to another.
        return setting.remember(("solver", id(self)), lambda: (self, choose()))[1]

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> LinearModel:
        """The fit to reports `y`. With no `x` it is a constant: facility location."""
        check_items(self, x)
        setting = lone_setting(*training_data(x, y))
        solver = self._solver(setting)
        return solver.model(solver.fit(solver.loss.inward(setting.y)))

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
    """`Regression(Power(p), ...)`: least squares at p = 2, and least absolute deviations at 1."""

    p: float = 2
    regularizer: Regularizer = None
    fit_intercept: bool = True
    solver: str = "auto"

    def __post_init__(self) -> None:
        Regression.__init__(self, Power(self.p), self.regularizer, self.fit_intercept, self.solver)

    def __repr__(self) -> str:
        return self._described(f"p={float(self.p):g}")
