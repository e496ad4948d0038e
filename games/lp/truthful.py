"""What the strategyproof rules share: a one-row agent can do no better than report its peak."""

from collections.abc import Callable

import numpy as np

from ..arrays import ALL, Array, Mask, Rows, Values
from ..board import NATIVE_TOL, Board, Prospect, Reply
from ..costs import CostTerms
from ..mechanism import STRATEGYPROOF, Guarantee, Mechanism
from ..setting import Setting


class TruthfulBoard(Board):
    """The board of a rule under which zᵢ = clip(rᵢ, a, b), where the others' reports fix a and b.

    `predict` takes reports to predictions, afresh each time.
    """

    def __init__(
        self,
        mechanism: Mechanism,
        setting: Setting,
        reports: Array,
        predict: Callable[[Array], Array],
        tol: float = NATIVE_TOL,
    ) -> None:
        self._predict, self.tol = predict, tol
        super().__init__(mechanism, setting, reports)

    def refit(self, reports: Array) -> Prospect:
        return [(1.0, self._predict(reports))]

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        unchanged = report is None or np.all(report == self.reports[rows])
        return super().prospect(rows, None if unchanged else report)

    def best_response(self, rows: Rows, loss: CostTerms) -> Reply | None:
        setting = self.setting
        peak = setting.peaks[rows]
        if loss.lie_cost or not (isinstance(rows, int) or np.size(peak) == 1):
            return None
        report = np.minimum(np.maximum(peak, setting.lo[rows]), setting.hi[rows])
        return Reply(report, unique=loss.over > 0 and loss.under > 0)


def peak_reports(setting: Setting, strategic: Mask) -> Array:
    """The dominant-strategy equilibrium: each strategic row reports its peak, if it may."""
    return np.where(strategic, np.clip(setting.peaks, setting.lo, setting.hi), setting.y)


def strategyproof(setting: Setting) -> tuple[Guarantee, ...]:
    """The guarantee of a rule with a `TruthfulBoard`."""
    conditions = "each agent holds one row, and has a single peak at its label and no cost of lying"
    peaked = setting.single_peaked and np.array_equal(setting.peaks, setting.y)
    applies = setting.sizes.max() == 1 and peaked
    return (Guarantee(STRATEGYPROOF, conditions, bool(applies)),)
