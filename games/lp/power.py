"""ℓp-regression in play for p ≠ 2, with no regulariser or ridge: Newton from the last fit."""

import numpy as np

from ..arrays import ALL, Array, Indices, Mask, Rows, Values
from ..board import NATIVE_TOL, WORK_PER_SWEEP, Board, Prospect, Stretch
from ..mechanism import Mechanism
from ..setting import Setting
from . import power_kernel as kernel
from .frame import Frame, potential


class PowerBoard(Board):
    """Keeps the last fit's coordinates, and refits from them when predictions are asked for."""

    tol = NATIVE_TOL
    compiled = True

    def __init__(
        self, mechanism: Mechanism, setting: Setting, reports: Array, frame: Frame
    ) -> None:
        self._frame = frame
        self.direction = np.sign(frame.leverage)
        super().__init__(mechanism, setting, reports)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._scaled: Array = self._frame.inward(self.reports)
        self._c: Array | None = None
        self._stale = True
        self._aimed: tuple[int, float, Array] | None = None  # a row, a report and the fit after it

    def move(self, rows: Rows, report: Values) -> None:
        self.reports[rows] = report
        self._scaled[rows] = self._frame.inward(report)
        self._stale = True
        if self._aimed and isinstance(rows, int) and (rows, report) == self._aimed[:2]:
            self._c, self._stale = self._aimed[2], False
        self._aimed = None

    def _fit(self) -> Array:
        if self._stale or self._c is None:
            self._c, self._stale = self._frame.fit(self._scaled, self._c), False
        return self._c

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        frame, c = self._frame, self._fit()
        if report is not None:
            scaled = self._scaled.copy()
            scaled[rows] = frame.inward(report)
            c = frame.fit(scaled, c)
        return [(1.0, frame.outward(frame.basis.q[rows] @ c))]

    def aim(self, row: int) -> float | None:
        frame, setting, c = self._frame, self.setting, self._fit().copy()
        if not frame.leverage[row]:
            return None
        report = kernel.respond(
            frame.columns, self._scaled, c, frame.p, frame.origin, frame.unit,
            row, frame.leverage[row], setting.peaks[row], setting.lo[row], setting.hi[row],
        )  # fmt: skip
        if np.isnan(report):
            raise frame.failure()
        self._aimed = row, report, c
        return report

    def sweep(self, order: Indices, first: int, last: int, tol: float) -> Stretch:
        frame, setting, c = self._frame, self.setting, self._fit()
        last = min(last, first + WORK_PER_SWEEP // (len(c) + 10))
        fits = 1 + 10 * WORK_PER_SWEEP // (len(self.reports) * (len(c) + 10) ** 2)
        room = min(last - first, 2 * len(order) + 4096)
        turns, reports = np.empty(room, dtype=np.intp), np.empty(room)
        self._aimed = None
        stop, count = kernel.sweep(
            frame.columns, frame.basis.q, self._scaled, c, frame.p, frame.origin, frame.unit,
            self.reports, frame.leverage, setting.peaks, setting.lo, setting.hi,
            order, first, last, tol, fits, turns, reports,
        )  # fmt: skip
        if stop < 0:
            self.reset(self.reports)
            raise frame.failure()
        return Stretch(stop, turns[:count], reports[:count])

    def potential(self, strategic: Mask) -> float:
        frame = self._frame
        ridge = frame.ridge @ self._fit()
        penalty = frame.p / 2 * (ridge @ ridge) * np.float64(frame.unit) ** frame.p
        return potential(self, strategic, frame.p, float(penalty))
