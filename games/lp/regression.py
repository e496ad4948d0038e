"""The ℓp-regression mechanism, which hands each job to the solver that suits it."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Mask, training_data
from ..board import SOLVER_TOL, Board
from ..mechanism import Guarantee, Mechanism
from ..models import LinearModel
from ..setting import Setting
from . import direct, lad
from .basis import shared_basis
from .frame import Frame, lone_setting, remembered_for, shared_frame
from .regularizers import Penalty, Regularizer, check_regularizer, elastic_weights, named, number
from .risk import least_risk
from .truthful import TruthfulBoard, peak_reports, strategyproof

if TYPE_CHECKING:
    from .conic_loss import LadFit

LEAST_P, GREATEST_P = 1.05, 20.0


def check_model(regularizer: Any, fit_intercept: Any) -> None:
    """Check the arguments that all the linear mechanisms share."""
    check_regularizer(regularizer)
    if not isinstance(fit_intercept, bool | np.bool_):
        raise ValueError(f"fit_intercept must be True or False, not {fit_intercept!r}")


def model_arguments(regularizer: Regularizer, fit_intercept: bool) -> str:
    """Those arguments for a repr, where they are not the defaults."""
    penalty = "" if regularizer is None else f", regularizer={named(regularizer)}"
    return penalty + ("" if fit_intercept else ", fit_intercept=False")


@dataclass(frozen=True, repr=False)
class LpRegression(Mechanism):
    """Minimises Σ|r − z|^p + R(w) over linear fits z = x·w + b, in the data's own units.

    `p` is from 1.05 to 20, or 1 for least absolute deviations (LAD), which breaks ties by the least
    Euclidean norm of the predictions. `regularizer` is a `Ridge`, `Lasso`, `ElasticNet` or
    `GroupLasso`, or a function from a CVXPY vector w to a convex expression. The solvers are native
    with no regulariser or ridge, and for LAD with a lasso or elastic net too. Otherwise, or with
    `solver="cvxpy"`, they go through CVXPY.
    """

    p: float = 2
    regularizer: Regularizer = None
    fit_intercept: bool = True
    solver: str = "auto"

    def __post_init__(self) -> None:
        p = number(self.p, "p", 1)
        if p != 1 and not LEAST_P <= p <= GREATEST_P:
            raise ValueError(
                f"p must be 1, or from {LEAST_P:g} to {GREATEST_P:g}, not {self.p!r}:"
                " beyond that range an equilibrium cannot be certified in floating point"
            )
        check_model(self.regularizer, self.fit_intercept)
        if self.solver not in ("auto", "cvxpy"):
            raise ValueError(f'solver must be "auto" or "cvxpy", not {self.solver!r}')

    def _native(self, setting: Setting) -> tuple[float, float] | None:
        """The penalty's (l1, l2) for the native solvers, or None if the job is CVXPY's."""
        if isinstance(self.regularizer, Penalty):
            self.regularizer.check(setting.x.shape[1])
        weights = elastic_weights(self.regularizer) if setting.x.shape[1] else (0.0, 0.0)
        if self.solver == "cvxpy" or weights is None or (weights[0] and self.p > 1):
            return None
        return weights

    def _frame(self, setting: Setting) -> Frame | None:
        if (weights := self._native(setting)) is None:
            return None
        if self.p == 1:
            return lad.lad_frame(setting, self.fit_intercept, *weights)
        return shared_frame(setting, self.p, self.fit_intercept, weights[1])

    def _conic_lad(self, setting: Setting) -> "LadFit":
        from .conic_loss import LadFit

        build = partial(LadFit, setting, self.regularizer, self.fit_intercept)
        return remembered_for(self, setting, build)

    def _predict_conic_lad(self, setting: Setting, reports: Array) -> Array:
        program = self._conic_lad(setting)
        return program.linear.predictions(program(reports))

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> LinearModel:
        """The fit to reports `y`. With no `x` it is a constant: facility location."""
        setting = lone_setting(*training_data(x, y))
        if frame := self._frame(setting):
            reports = frame.inward(setting.y)
            return frame.model(lad.fit(frame, reports) if self.p == 1 else frame.fit(reports))
        if self.p == 1:
            program = self._conic_lad(setting)
            return program.linear.model(program(setting.y))
        from . import conic_board

        return conic_board.fit(self, setting)

    def board(self, setting: Setting, reports: Array) -> Board:
        if self.p == 2 and (weights := self._native(setting)):
            from .least_squares import LeastSquaresBoard

            span = shared_basis(setting, self.fit_intercept, weights[1])
            return LeastSquaresBoard(self, setting, reports, span)
        frame = self._frame(setting)
        if self.p == 1 and frame:
            return TruthfulBoard(self, setting, reports, partial(lad.predictions, frame))
        if self.p == 1:
            predict = partial(self._predict_conic_lad, setting)
            return TruthfulBoard(self, setting, reports, predict, SOLVER_TOL)
        if frame:
            from .power import PowerBoard

            return PowerBoard(self, setting, reports, frame)
        from .conic_board import ConicBoard

        return ConicBoard(self, setting, reports)

    def least_risk(self, setting: Setting, q: float) -> float:
        return least_risk(setting, q, self.fit_intercept)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array:
        if self.p == 1:
            return peak_reports(setting, strategic)
        if frame := self._frame(setting):
            return direct.equilibrium(frame, setting, strategic)
        from . import conic_board

        return conic_board.equilibrium(self, setting, strategic)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return strategyproof(setting) if self.p == 1 else ()

    def __repr__(self) -> str:
        solver = "" if self.solver == "auto" else f", solver={self.solver!r}"
        model = model_arguments(self.regularizer, self.fit_intercept)
        return f"{type(self).__name__}(p={float(self.p):g}{model}{solver})"
