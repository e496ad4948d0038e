"""Least squares and ridge, whose fit is a projection. Their board is in `games/linear`."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ....support.arrays import EPS, Array, Mask
from ...board import NATIVE_TOL, Board, report_gap
from ...linear.active_set import balance
from ...linear.basis import root_weights, shared_basis
from ...linear.ramps import equilibrium_reports
from ...mechanism import Mechanism
from ..penalties import elastic_weights
from ..solver import Solver, Units

#: Beyond this many coordinates, only the compiled interior-point method is quick.
_WIDE = 64
#: The active-set method is the quicker up to this many entries in the design.
_SMALL = 200_000


class LeastSquaresSolver(Solver):
    """In an orthonormal basis Q, the fit to reports r of weights W is QᵀWr."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        _, l2 = elastic_weights(self.regularizer) or (0.0, 0.0)
        self.basis = shared_basis(self.setting, self.intercept, l2)

    @cached_property
    def units(self) -> Units:  # type: ignore[override]
        return Units(self.loss, self.shape, self.setting, self.intercept)

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        return self.basis.weighed(reports) @ self.basis.q

    def board(self, mechanism: Mechanism, reports: Array) -> Board:
        from ...linear.least_squares import LeastSquaresBoard

        return LeastSquaresBoard(mechanism, self.setting, reports, self.basis)

    def equilibrium(self, strategic: Mask) -> Array:
        """NumPy's answer if a fresh fit confirms it, and otherwise the general solver's."""
        setting, free = self.setting, strategic & (self.basis.leverage > 0)
        lo, hi = np.where(free, setting.lo, setting.y), np.where(free, setting.hi, setting.y)
        # Well within the default tolerance, which follows the errors of the honest fit down.
        error = setting.mean(np.abs(setting.y - self.basis.fitted(setting.y)))
        tol = max(0.1 * NATIVE_TOL * min(setting.ordinary_range, 20 * error), setting.rounding / 4)
        for reports in self._candidates(free, lo, hi, tol):
            gap = report_gap(setting.peaks - self.basis.fitted(reports), reports, lo, hi).max()
            if gap <= max(tol, 1e-13 * setting.ordinary_range, 2 * EPS * np.abs(reports).max()):
                return reports
        from .smooth import SmoothSolver

        return SmoothSolver(*self.arguments).equilibrium(strategic)

    def _candidates(self, free: Mask, lo: Array, hi: Array, tol: float) -> Iterator[Array]:
        setting, q = self.setting, self.basis.q
        if q.shape[1] > _WIDE or not np.isfinite(hi - lo).all():
            return
        origin = setting.y[0] if self.intercept else 0.0
        peaks, roots = setting.peaks - origin, root_weights(setting)
        least, most = roots * (lo - origin), roots * (hi - origin)
        small = q.size <= _SMALL
        if small and (found := balance(self.basis.rooted, roots * peaks, least, most, curved=True)):
            c, forces = found
            inside = forces / roots + origin
            reports = np.where(forces >= most, hi, np.where(forces <= least, lo, inside))
            # If others are at their peaks too, it has put the whole lie on some of like agents.
            at_peak = np.abs(peaks - q @ c) <= tol
            if not (at_peak & (lo < hi) & ((reports == lo) | (reports == hi))).any():
                yield reports
        if (ramped := equilibrium_reports(setting, self.basis, free, tol)) is not None:
            yield ramped
