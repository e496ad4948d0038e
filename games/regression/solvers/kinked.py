"""LAD and quantile regression: their native solver, and their board under any solver."""

import numpy as np

from ....support.arrays import Array, Indices, Mask, Rows
from ...board import Board, Hint, SolverError
from ...costs import CostTerms
from ...linear.active_set import balance
from ...linear.basis import root_weights
from ...mechanism import Mechanism
from ...truthful import TruthfulBoard, peak_reports
from ..losses import KINKED, Quantile
from ..numerics.optima import OptimalFits
from ..solver import NativeSolver, Solver, lone_setting


class KinkedSolver(NativeSolver):
    """An optimal fit with its forces, and then the rule for ties."""

    def _some_fit(self, reports: Array) -> tuple[Array, Array, Array]:
        """Coordinates, each row's force, and how far that is from the most that it could be.
        That is measured against the lightest row's force, which may decide between heavy ones.

        A small fit with no penalty compiles nothing, unless agents hold several rows: their
        searches make thousands of fits, which the compiled method does a little sooner.
        """
        q, (_, tau) = self.basis.q, self.units.loss.code() or (0, 0.5)
        small, lightest = q.size <= 1000 and q.shape[1] <= 8, self.weight.min()
        if small and self.setting.row_each and not (self.l1.size or self.ridge.size):
            lo, hi = (2 * tau - 2) * self.weight, 2 * tau * self.weight
            if found := balance(q, reports, lo, hi, curved=False):
                c, forces = found
                return c, forces, np.minimum(hi - forces, forces - lo) / lightest
        from ..numerics import interior

        gap = 1e-17 * lightest / self.weight.max()
        optimum = interior.optimum(self, reports, reports, reports, self.project(reports), gap)
        if optimum is None:
            raise SolverError(f"the fit under {self.loss!r} did not converge")
        optimum.slack[: len(q)] *= self.weight / lightest
        return optimum

    def _optimal(self, reports: Array) -> OptimalFits:
        """The forces of any optimal fit describe all of them.

        A row that pulls less than it could is fitted exactly, and every other stays on its side.
        """
        c, forces, slack = self._some_fit(reports)
        miss = np.concatenate([reports - self.basis.q @ c, -self.lasso @ c])
        exact = (slack > 1e-7) & (np.abs(miss) < 1e-4 * slack)
        sides = np.where(forces > 0, 1.0, -1.0)
        return OptimalFits(self, c, exact, sides, sides * miss, close=True)

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        return self._optimal(reports).chosen()

    def is_tied(self, reports: Array) -> bool:
        return self._optimal(reports).differ()

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        return KinkedBoard(mechanism, self, reports)

    def equilibrium(self, strategic: Mask) -> Array:
        return peak_reports(self.setting, strategic)


class KinkedBoard(TruthfulBoard):
    """An agent with one row reports its peak. One with several has to search."""

    def __init__(self, mechanism: Mechanism, solver: Solver, reports: Array) -> None:
        super().__init__(mechanism, solver.setting, reports, solver.predict, solver.tol)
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
        solver, roots = self._solver, root_weights(self.setting)[rows]
        span, sizes, _ = np.linalg.svd(roots[:, None] * solver.basis.q[rows], full_matrices=False)
        span = span[:, sizes > 1e-9 * sizes.max(initial=0.0)]
        peaks = solver.units.inward(self.setting.peaks[rows])
        best = span @ (roots * peaks @ span) / roots
        if terms.power == 1:
            loss = Quantile(terms.under / (terms.over + terms.under))
            own = lone_setting(span / roots[:, None], peaks, roots**2 if np.ptp(roots) else None)
            best = type(solver)(own, loss, KINKED, None, False).predict(peaks)
        return np.asarray(solver.units.predictions(best))
