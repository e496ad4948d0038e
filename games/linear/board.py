"""The board of any rule whose predictions are linear in the reports: z = Hr."""

import numpy as np

from ...support.arrays import ALL, Array, Indices, Rows, Values
from ..board import NATIVE_TOL, Board, Prospect, Reply
from ..costs import CostTerms
from .agents import LinearAgents
from .basis import root_weights
from .responses import StepProblem, aimed_report, costly_reply, unsettled


class LinearBoard(Board):
    """Exact play for any z = Hr. Subclasses give the predictions and H's diagonal blocks."""

    tol = NATIVE_TOL
    move_work = 200.0
    #: H's diagonal.
    slopes: Array

    @property
    def linear(self) -> "LinearBoard":
        """Itself. Any other board gives None."""
        return self

    @property
    def agents(self) -> LinearAgents:
        """Its agents on arrays, shared among the boards of one setting."""
        raise NotImplementedError

    def own_block(self, rows: Indices) -> tuple[Array, Array]:
        """A span and an image, with span · spanᵀ = I. On `rows` × `rows`, SHS⁻¹ is spanᵀ · image,
        where S holds the `root_weights`.
        """
        raise NotImplementedError

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        predictions = self.predictions(rows)
        if report is None:
            return [(1.0, predictions)]
        return [(1.0, predictions + self.shift(rows, report - self.reports[rows]))]

    def shift(self, rows: Rows, step: Values) -> Values:
        if isinstance(rows, int):
            return self.slopes.item(rows) * step
        span, image = self.own_block(self._indices(rows))
        roots = root_weights(self.setting)[rows]
        return image @ (roots * step) @ span / roots

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        if not isinstance(rows, int):
            return self.joint_response(self._indices(rows), terms)
        setting, slope, report = self.setting, self.slopes.item(rows), self.reports.item(rows)
        miss = float(setting.peaks.item(rows) - self.predictions(rows))
        ends = setting.lo.item(rows), setting.hi.item(rows)
        best, gap = costly_reply(report, setting.y.item(rows), miss, slope, *ends, *terms)
        return Reply(np.float64(best), True, gap)

    def joint_response(
        self, rows: Indices, terms: CostTerms, members: Indices | None = None
    ) -> Reply | None:
        """As in `SolvesCoalitions`."""
        setting, report, (span, image) = self.setting, self.reports[rows], self.own_block(rows)
        miss, roots = setting.peaks[rows] - self.predictions(rows), root_weights(setting)
        if terms.quadratic and members is None:
            from .replies import quadratic_reply

            given = self._indices(rows), roots, setting.y, setting.lo, setting.hi, miss
            gap = quadratic_reply(span, image, terms.lie_cost / terms.over, *given, report)[0]
            if np.isnan(gap):
                raise unsettled()
            return Reply(report, True, gap)
        y, lo, hi = setting.y[rows], setting.lo[rows], setting.hi[rows]
        problem = StepProblem(span.T, image, miss, report - y, lo - report, hi - report, terms)
        if (step := problem.solve_weighted(roots[rows], members)) is None:
            return None
        # Adding the step back may miss a bound, or the truth, by rounding.
        best = np.where(step == -problem.lie, y, report + step)
        best = np.where(step <= problem.lo, lo, np.where(step >= problem.hi, hi, best))
        return Reply(np.minimum(np.maximum(best, lo), hi))

    def _indices(self, rows: slice | Indices) -> Indices:
        """`rows` as the one type of array that kernels are compiled for."""
        if isinstance(rows, slice):
            return np.arange(len(self.reports))[rows]
        return rows if rows.flags.carray and rows.dtype == np.intp else rows.astype(np.intp)

    def aim(self, row: int) -> float | None:
        setting, slope = self.setting, self.slopes.item(row)
        miss = float(setting.peaks.item(row) - self.predictions(row))
        ends = setting.lo.item(row), setting.hi.item(row)
        return aimed_report(self.reports.item(row), miss, slope, *ends) if slope else None
