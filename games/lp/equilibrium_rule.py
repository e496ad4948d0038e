"""The strategyproof rule that plays the game for the agents (Hossain and Shah, Theorem 5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Mask, training_data
from ..board import Board
from ..game import Game
from ..mechanism import Guarantee, Mechanism
from ..models import LinearModel
from ..setting import Setting
from .frame import lone_setting
from .regression import LpRegression
from .truthful import TruthfulBoard, peak_reports, strategyproof


@dataclass(frozen=True, init=False, eq=False, repr=False)
class EquilibriumRule(Mechanism):
    """Takes the reports as peaks, and returns `mechanism`'s fit at the equilibrium for those peaks.

    `bounds` is (lo, hi) in that inner game, each a number or one per row. They are fixed in
    advance: bounds taken from the reports would give agents something to lie for.
    """

    mechanism: LpRegression
    bounds: tuple[Array, Array]

    def __init__(self, mechanism: LpRegression, bounds: Sequence[ArrayLike]) -> None:
        if not isinstance(mechanism, LpRegression) or mechanism.p == 1:
            raise ValueError(f"mechanism must be an LpRegression with p > 1, not {mechanism!r}")
        if bounds is None or callable(bounds):
            raise ValueError("bounds must be a pair (lo, hi) that is fixed in advance")
        object.__setattr__(self, "mechanism", mechanism)
        object.__setattr__(self, "bounds", Game(mechanism, bounds).bounds)

    def _inner(self, x: Array, peaks: Array) -> Setting:
        for end in self.bounds:
            if end.ndim and len(end) != len(peaks):
                raise ValueError(f"bounds have {len(end)} entries but there are {len(peaks)} rows")
        lo, hi = (np.full(len(peaks), end) for end in self.bounds)
        return replace(lone_setting(x, np.clip(peaks, lo, hi)), lo=lo, hi=hi, peaks=peaks)

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> LinearModel:
        """The equilibrium fit when every row is a strategic agent whose peak is its report."""
        inner = self._inner(*training_data(x, y))
        reports = self.mechanism.equilibrium(inner, np.ones(len(inner.y), dtype=bool))
        return self.mechanism.fit(inner.x, reports)

    def board(self, setting: Setting, reports: Array) -> Board:
        inner = self._inner(setting.x, reports)
        tol = self.mechanism.board(inner, inner.y).tol
        return TruthfulBoard(self, setting, reports, partial(self._predict, setting.x), tol)

    def _predict(self, x: Array, reports: Array) -> Array:
        return self.fit(x, reports).predict(x)

    def least_risk(self, setting: Setting, q: float) -> float:
        return self.mechanism.least_risk(setting, q)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array:
        return peak_reports(setting, strategic)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return strategyproof(setting)

    def __repr__(self) -> str:
        lo, hi = self.bounds
        bounds = "per row" if lo.ndim or hi.ndim else f"({lo:g}, {hi:g})"
        return f"{type(self).__name__}({self.mechanism!r}, bounds={bounds})"
