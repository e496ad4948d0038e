"""An impartial rule in play: no lone move changes the mover's predictions."""

from typing import cast

import numpy as np

from ...support.arrays import ALL, Array, Indices, Rows, Values
from ..board import NATIVE_TOL, Board, Prospect, Reply
from ..costs import CostTerms
from ..mechanism import Mechanism
from ..models import possible_models
from ..setting import Setting
from .folds import Folds
from .model import ImpartialModel


class ImpartialBoard(Board):
    """An agent stays where it is, unless lying costs it. Only a coalition has to search."""

    def __init__(
        self, mechanism: Mechanism, setting: Setting, reports: Array, folds: Folds
    ) -> None:
        self._folds, self.direction = folds, np.zeros(len(reports))
        if folds.downdate:
            self.tol = NATIVE_TOL
        super().__init__(mechanism, setting, reports)

    @property
    def needs_bounds(self) -> bool:
        return False

    def refit(self, reports: Array) -> Prospect:
        models = possible_models(self._folds.fit(self.setting.shaped(reports)))
        return [(chance, cast(ImpartialModel, model).predict().ravel()) for chance, model in models]

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        alone = report is None or not np.ptp(self.setting.owner[rows])
        return super().prospect(rows, None if alone else report)

    def gaps(self, rows: Rows = ALL) -> Values:
        return np.zeros_like(self.reports[rows])

    def aim(self, row: int) -> float | None:
        return None

    def nearest_reply(self, agent: int) -> Reply:
        """An agent with a point stays too."""
        return Reply(self.setting.shaped(self.reports)[agent].copy(), gap=0.0)

    def nearest_replies(self, agents: Indices) -> tuple[Array, Array]:
        """The same for many."""
        return self.setting.shaped(self.reports)[agents], np.zeros(len(agents))

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        report = self.setting.y[rows] if terms.lie_cost else self.reports[rows]
        return Reply(report, unique=True, gap=float(np.abs(report - self.reports[rows]).max()))
