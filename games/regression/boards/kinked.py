"""LAD and quantile regression in play."""

import numpy as np

from ....support.arrays import Array, Indices, Rows
from ...board import Hint
from ...costs import CostTerms
from ...mechanism import Mechanism
from ...truthful import TruthfulBoard
from ..losses import Quantile
from ..solver import Solver, Task, lone_setting


class KinkedBoard(TruthfulBoard):
    """An agent with one row reports its peak. One with several has to search."""

    def __init__(self, mechanism: Mechanism, solver: Solver, reports: Array) -> None:
        super().__init__(mechanism, solver.task.setting, reports, solver.predict, solver.tol)
        self._solver, self.margin = solver, solver.margin
        self.move_work = solver.fit_work

    @property
    def tied(self) -> bool:
        return self._solver.is_tied(self._solver.units.inward(self.reports))

    def hint(self, rows: Rows, terms: CostTerms) -> Hint | None:
        """The predictions of the player's own best model. Reports that lie on one model all pull
        the fit towards it, as hard as they can.
        """
        if isinstance(rows, int | slice):
            return None
        key = self._solver, rows.tobytes(), terms
        return Hint(self.setting.remember(key, lambda: self._own_model(rows, terms)))

    def _own_model(self, rows: Indices, terms: CostTerms) -> Array:
        solver, task = self._solver, self._solver.task
        span, sizes, _ = np.linalg.svd(solver.basis.q[rows], full_matrices=False)
        span = span[:, sizes > 1e-9 * sizes.max(initial=0.0)]
        peaks = solver.units.inward(self.setting.peaks[rows])
        best = span @ (peaks @ span)
        if terms.power == 1:
            loss = Quantile(terms.under / (terms.over + terms.under))
            own = Task(lone_setting(span, peaks), loss, task.shape, None, False, (0.0, 0.0))
            best = type(solver)(own).predict(peaks)
        return np.asarray(solver.units.predictions(best))
