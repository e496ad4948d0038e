"""ℓp-regression through CVXPY, for p > 1 and any convex regulariser."""

from typing import TYPE_CHECKING

import numpy as np

from ..arrays import ALL, Array, Indices, Mask, Rows, Values
from ..board import Board, Prospect, report_gap
from ..models import LinearModel
from ..setting import Setting
from .conic import Linear, failure
from .conic_program import Program, Question
from .frame import potential, remembered_for, reports_outward
from .regularizers import ridge_weight

if TYPE_CHECKING:
    from .regression import LpRegression

_NOBODY = np.empty(0, dtype=np.intp)
_MAX_CORRECTIONS = 50


def _solve(
    program: Program, linear: Linear, setting: Setting, reports: Array, rows: Indices
) -> tuple[Array, Array]:
    """The fit's coordinates, and the reports of the strategic `rows` in the data's own units."""
    lo, hi = setting.lo[rows], setting.hi[rows]
    peaks, low, high = map(linear.inward, (setting.peaks[rows], lo, hi))
    c, best = program.solve(Question(linear.inward(reports), rows, peaks, low, high))
    return c, reports_outward(best, linear.origin, linear.unit, lo, hi)


def _linear(rule: "LpRegression", setting: Setting) -> Linear:
    return Linear(setting, rule.regularizer, rule.fit_intercept, rule.p)


def _influence(rule: "LpRegression", setting: Setting) -> Mask:
    return np.asarray(setting.x.any(axis=1) | rule.fit_intercept)


def fit(rule: "LpRegression", setting: Setting) -> LinearModel:
    """The fit to a setting's labels."""
    linear = _linear(rule, setting)
    program = Program(linear, rule.p, _NOBODY, once=True)
    return linear.model(_solve(program, linear, setting, setting.y, _NOBODY)[0])


def equilibrium(rule: "LpRegression", setting: Setting, strategic: Mask) -> Array:
    """Equilibrium reports from one solve, checked by a refit. Powerless rows tell the truth.

    Under wide bounds the reports of rows at their peaks lose digits, which a few best responses
    restore.
    """
    rows = np.flatnonzero(strategic & _influence(rule, setting) & (setting.lo < setting.hi))
    reports, linear = setting.y.copy(), _linear(rule, setting)
    if not len(rows):
        return reports
    program = Program(linear, rule.p, rows, once=True)
    reports[rows] = _solve(program, linear, setting, reports, rows)[1]
    board = ConicBoard(rule, setting, reports)
    for _ in range(_MAX_CORRECTIONS):
        pull = setting.peaks - board.predictions()
        gaps = report_gap(pull, board.reports, setting.lo, setting.hi)[rows]
        if gaps.max() <= board.tol * setting.scale:
            return board.reports
        row = int(rows[gaps.argmax()])
        if (report := board.aim(row)) is None:
            break
        board.move(row, report)
        board.reset(board.reports)  # a certificate will see a fresh fit, so judge by one
    raise failure("the equilibrium")


class ConicBoard(Board):
    """Two programs, compiled once for the setting: the fit, and one row's best response."""

    mechanism: "LpRegression"

    def __init__(self, rule: "LpRegression", setting: Setting, reports: Array) -> None:
        self.direction = _influence(rule, setting).astype(float)
        self._sticky = not rule.fit_intercept and ridge_weight(rule.regularizer) is None
        super().__init__(rule, setting, reports)

    @property
    def _linear(self) -> Linear:
        rule, setting = self.mechanism, self.setting
        return remembered_for(rule, setting, lambda: _linear(rule, setting))

    def _solve(self, reports: Array, rows: Indices = _NOBODY) -> tuple[Array, Array]:
        linear, p = self._linear, self.mechanism.p
        program = self.setting.remember((linear, len(rows)), lambda: Program(linear, p, rows))
        return _solve(program, linear, self.setting, reports, rows)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._c: Array | None = None
        self._aimed: tuple[int, float, Array] | None = None  # a row, a report and the fit after it

    def move(self, rows: Rows, report: Values) -> None:
        super().move(rows, report)
        self._c = None
        if self._aimed and isinstance(rows, int) and (rows, report) == self._aimed[:2]:
            self._c = self._aimed[2]
        self._aimed = None

    def _fit(self) -> Array:
        if self._c is None:
            self._c = self._solve(self.reports)[0]
        return self._c

    def refit(self, reports: Array) -> Prospect:
        c = self._fit() if reports is self.reports else self._solve(reports)[0]
        return [(1.0, self._linear.predictions(c))]

    def gaps(self, rows: Rows = ALL) -> Values:
        gaps = np.array(super().gaps(rows))
        if self._sticky:  # a row may be unable to cross the penalty's threshold alone
            numbers = np.arange(len(self.reports))[rows]
            for place in np.flatnonzero(gaps):
                gaps.flat[place] *= self.aim(int(numbers.flat[place])) is not None
        return gaps[()]

    def aim(self, row: int) -> float | None:
        if not self.direction[row]:  # type: ignore[index]
            return None
        c, (report,) = self._solve(self.reports, np.array([row]))
        if self._sticky and abs(self._linear.design[row] @ (c - self._fit())) <= 1e-9:
            return None
        self._aimed = row, float(report), c
        return float(report)

    def potential(self, strategic: Mask) -> float:
        linear, p = self._linear, self.mechanism.p
        penalty = linear.penalty_at(self._fit()) * np.float64(linear.unit) ** p
        return potential(self, strategic, p, penalty)
