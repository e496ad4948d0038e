"""What the strategyproof rules share: a one-row agent can do no better than report its peak."""

from collections.abc import Callable

import numpy as np

from ..support.arrays import ALL, Array, Mask, Rows, Values, clip
from .board import NATIVE_TOL, Prospect, Reply
from .costs import CostTerms
from .mechanism import STRATEGYPROOF, Guarantee, Mechanism
from .saturating import SaturatingBoard
from .setting import Setting


class TruthfulBoard(SaturatingBoard):
    """The board of a rule under which zᵢ = clip(rᵢ, a, b), where the others' reports fix a and b.

    `predict` takes reports to predictions, afresh each time.
    """

    below = above = 0.0

    def __init__(
        self,
        mechanism: Mechanism,
        setting: Setting,
        reports: Array,
        predict: Callable[[Array], Array],
        tol: float = NATIVE_TOL,
    ) -> None:
        self._predict, self.tol = predict, tol
        size = setting.scale if tol > NATIVE_TOL else setting.ordinary_range
        self.margin = max(0.1 * tol * size, setting.rounding / 2)
        self.noise = 0.1 * tol * (tol > NATIVE_TOL)
        self.direction = np.ones(len(reports))
        super().__init__(mechanism, setting, reports)

    def refit(self, reports: Array) -> Prospect:
        return [(1.0, self._predict(reports))]

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        unchanged = report is None or np.all(report == self.reports[rows])
        return super().prospect(rows, None if unchanged else report)

    def may_stick(self, predictions: Values) -> Mask:
        return np.True_  # type: ignore[return-value]  # a may equal b

    def _open_gaps(self, rows: Rows) -> tuple[Values, Values]:
        gaps, unsure = super()._open_gaps(rows)
        elsewhere = self.reports[rows] != nearest_to_peak(self.setting, rows)
        return gaps * elsewhere, unsure & elsewhere

    def answer(self, row: int) -> tuple[float, float]:
        report = float(nearest_to_peak(self.setting, row))
        return report, self.prospect(row, report)[0][1]

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        if terms.lie_cost or np.size(self.reports[rows]) > 1:
            return None
        return Reply(nearest_to_peak(self.setting, rows), unique=terms.over > 0 and terms.under > 0)


def nearest_to_peak(setting: Setting, rows: Rows) -> Values:
    """The report within bounds that is nearest the peak, on each of `rows`."""
    return clip(setting.peaks[rows], setting.lo[rows], setting.hi[rows])


def peak_reports(setting: Setting, strategic: Mask) -> Array:
    """The dominant-strategy equilibrium: each strategic row reports its peak, if it may."""
    return np.where(strategic, nearest_to_peak(setting, ALL), setting.y)


def strategyproof(setting: Setting) -> tuple[Guarantee, ...]:
    """The guarantee of a rule with a `TruthfulBoard`."""
    conditions = "each agent holds one row, and has a single peak at its label and no cost of lying"
    applies = setting.sizes.max() == 1 and _wants_the_truth(setting)
    return (Guarantee(STRATEGYPROOF, conditions, bool(applies)),)


def strategyproof_by_item(setting: Setting, most_on_an_item: int) -> Guarantee:
    """The guarantee of a median of each item, if no agent gives one more than that many marks."""
    conditions = (
        "each agent marks an item at most once, and has a single peak at each of its labels and no"
        " cost of lying"
    )
    return Guarantee(STRATEGYPROOF, conditions, most_on_an_item == 1 and _wants_the_truth(setting))


def _wants_the_truth(setting: Setting) -> bool:
    return setting.single_peaked and np.array_equal(setting.peaks, setting.y)
