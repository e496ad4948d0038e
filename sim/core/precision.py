"""How small a gap counts as none, and how far a prediction can be trusted."""

from contextlib import suppress
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from ...games import Board, Mechanism, NoFit, Setting
from ...games.ballots.phantoms import least_ballot_risk
from ...games.board import NATIVE_TOL, SOLVER_TOL, expected
from ...games.items import is_panel, items_of
from ...games.points.centres import least_point_risk
from ...support.arrays import EPS, Indices


class Precision:
    """The tolerances of one match, in the labels' units.

    An explicit `tol` is a share of the labels' range. The default is the board's share of it, or
    less where the range misleads: if the errors of a fit, or most labels' differences, are far
    smaller. It is fixed before play, except that it allows for the rounding of huge reports.
    """

    def __init__(self, mechanism: Mechanism, setting: Setting, tol: float | None) -> None:
        if tol is not None and not (isinstance(tol, Real) and 0 < tol < 1):
            raise ValueError(f"tol is a share of the labels' range, between 0 and 1, not {tol!r}")
        self._mechanism, self._setting, self._tol = mechanism, setting, tol
        self._default: float | None = None
        #: The tolerance, once it is known not to follow the reports.
        self._fixed: float | None = None

    @cached_property
    def size(self) -> float:
        """The labels' range, without what a few giants add to it, be they labels or items."""
        setting = self._setting
        if is_panel(setting.x) or (setting.dimensions and self._mechanism.separable):
            return min(setting.ordinary_range, 100 * items_of(setting).narrowest(setting.y))
        return setting.ordinary_range

    @cached_property
    def nil(self) -> float:
        """The largest mean error that an exact fit may show."""
        return self._setting.rounding + 1e-12 * self.size

    def default(self, board: Board) -> float:
        """The default tolerance, before rounding is allowed for."""
        if self._default is None:
            error = self._least_error(board)
            # Play must come near enough to an exact fit to tell it from an inexact one.
            exact = 1e-12 * self.size if board.tol <= NATIVE_TOL else 0.01 * board.tol * self.size
            usual = board.tol * min(self.size, 20 * error)
            found = exact if error <= max(exact, self.nil) else usual
            self._default = max(found, board.noise * self._setting.scale)
        return self._default

    def _least_error(self, board: Board) -> float:
        """The mean error of the mechanism's best model, or else of its honest fit."""
        mechanism, setting, q = self._mechanism, self._setting, self._mechanism.q
        with np.errstate(over="ignore"), suppress(NoFit):
            if q is not None and (least := own_least_risk(mechanism, setting, q)) is not None:
                return typical_error(least, q)
        honest = board.prospect() if np.array_equal(board.reports, setting.y) else None
        predictions = expected(honest or mechanism.board(setting, setting.y).prospect())
        return setting.mean(setting.shaped(np.abs(setting.y - predictions)))

    def _wanted(self, board: Board) -> float:
        return self._tol * self._setting.scale if self._tol else self.default(board)

    def tolerance(self, board: Board) -> float:
        """The largest gap that counts as none."""
        if self._fixed is not None:
            return self._fixed
        usual = float(max(self._wanted(board), self._setting.rounding))
        if not self.follows_reports(board):
            self._fixed = usual
            return usual
        # Huge reports may excuse only so much.
        return float(max(usual, min(_growth(board) * _rounding_of(board), SOLVER_TOL * self.size)))

    def follows_reports(self, board: Board) -> bool:
        """Whether reports may be so much larger than the labels that they set the tolerance."""
        if self._fixed is not None:
            return False
        usual = max(self._setting.rounding, self._wanted(board))
        return _growth(board) * self.report_rounding > usual

    @cached_property
    def report_rounding(self) -> float:
        """The rounding error that the largest allowed report would bring."""
        return 4 * EPS * float(max(-self._setting.lo.min(), self._setting.hi.max()))

    def noise(self, board: Board, rows: int | Indices) -> float:
        """The change in the predictions on a player's `rows` that may be only a solver's error.

        It is their share of the tolerance, so that a player's own small effect in a crowd counts.
        """
        setting = self._setting
        usual = board.tol * setting.scale if self._tol else self.default(board)
        if setting.weight is None:
            share = np.size(rows) / len(setting.y)
        else:
            share = setting.weight[rows].min() * np.size(rows) / setting.weight.sum()
        return max(usual * min(0.1, share), setting.rounding)

    def fit_error(self, board: Board) -> float:
        """How far the board's predictions may be from those of an exact fit."""
        summed = _rounding_of(board) if board.direction is not None else 0.0
        return max(self._setting.rounding, summed, board.noise * self._setting.scale) / 2


def typical_error(risk: float, q: float) -> float:
    """A risk at the exponent `q`, in the labels' units."""
    return float(risk if q == np.inf else risk ** (1 / q))


def own_least_risk(mechanism: Mechanism, setting: Setting, q: Any) -> float | None:
    """`Mechanism.least_risk`, computed once. For points it is always that of the best point."""
    if setting.total:
        return least_ballot_risk(setting, setting.total) if q == 1 else None
    if setting.dimensions and q is not None:
        return least_point_risk(setting, q)
    return setting.remember(("least risk", q), lambda: mechanism.least_risk(setting, q))


def _growth(board: Board) -> float:
    """By how much the board's solver may magnify the reports' rounding error."""
    return 64.0 if board.noise else 1.0


def _rounding_of(board: Board) -> float:
    return 4 * EPS * float(max(-board.reports.min(), board.reports.max()))
