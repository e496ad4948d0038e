"""Linear regression under a user's own convex loss."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ..arrays import Array, training_data
from ..board import Board, Prospect
from ..mechanism import Mechanism
from ..models import LinearModel
from ..setting import Setting
from .frame import lone_setting, remembered_for
from .regression import check_model, model_arguments
from .regularizers import ConvexFunction, Penalty, Regularizer, named
from .risk import least_risk

if TYPE_CHECKING:
    from .conic_loss import LossFit


@dataclass(frozen=True, repr=False)
class ConvexRegression(Mechanism):
    """Minimises `loss`(r − z) + R(w) over linear fits z, in the data's own units.

    `loss` takes the CVXPY vector of residuals to a convex expression, such as
    `lambda e: cp.sum(cp.huber(e, 0.1))`. Best responses come from a search. If several fits are
    optimal, the solver picks one, and always the same one for the same reports.
    """

    loss: ConvexFunction
    regularizer: Regularizer = None
    fit_intercept: bool = True

    def __post_init__(self) -> None:
        if not callable(self.loss):
            raise ValueError(
                f"loss must be a convex CVXPY function of the residuals: {self.loss!r}"
            )
        check_model(self.regularizer, self.fit_intercept)

    def _program(self, setting: Setting) -> "LossFit":
        from .conic_loss import LossFit

        if isinstance(self.regularizer, Penalty):
            self.regularizer.check(setting.x.shape[1])
        build = partial(LossFit, setting, self.loss, self.regularizer, self.fit_intercept)
        return remembered_for(self, setting, build)

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> LinearModel:
        """The fit to reports `y`."""
        setting = lone_setting(*training_data(x, y))
        program = self._program(setting)
        return program.linear.model(program(setting.y))

    def board(self, setting: Setting, reports: Array) -> Board:
        self._program(setting)  # so that a loss which is not convex is refused before play
        return _LossBoard(self, setting, reports)

    def least_risk(self, setting: Setting, q: float) -> float:
        return least_risk(setting, q, self.fit_intercept)

    def __repr__(self) -> str:
        model = model_arguments(self.regularizer, self.fit_intercept)
        return f"{type(self).__name__}({named(self.loss)}{model})"


class _LossBoard(Board):
    mechanism: ConvexRegression

    def refit(self, reports: Array) -> Prospect:
        program = self.mechanism._program(self.setting)
        return [(1.0, program.linear.predictions(program(reports)))]
