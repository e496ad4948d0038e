"""The strategyproof rule that plays the game for the agents (Hossain and Shah, Theorem 5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, Mask
from ...support.claims import keeps
from ..adapters import Wrapper
from ..board import Board
from ..game import Game
from ..mechanism import Guarantee, fit_data
from ..models import LinearModel
from ..setting import Setting
from ..truthful import TruthfulBoard, peak_reports, strategyproof
from .losses import PINBALL
from .mechanism import Regression
from .solver import lone_setting


@dataclass(frozen=True, init=False, eq=False, repr=False)
class EquilibriumRule(Wrapper):
    """A strategyproof rule that lies on the agents' behalf, so that they need not.

    It takes the reports as peaks, finds the equilibrium of a regression game among agents with
    those peaks, and returns that fit. An agent with one row does best to report its peak (Hossain
    and Shah, Theorem 5).

    Args:
        mechanism: The inner game's `Regression`. Its loss must be smooth, so not LAD or a quantile.
        bounds: The inner game's (lo, hi), each a finite number or one for each row. They are fixed
            in advance, since bounds taken from the reports would give agents something to lie for.

    Example:
        >>> from bestreply.games import EquilibriumRule, LpRegression
        >>> rule = EquilibriumRule(LpRegression(p=2), bounds=(0, 1))
        >>> round(rule.fit(y=[0.1, 0.2, 0.3, 0.9]).intercept, 6)
        0.3
    """

    mechanism: Regression
    bounds: tuple[Array, Array]
    takes_items = False

    def __init__(self, mechanism: Regression, bounds: Sequence[ArrayLike]) -> None:
        solved = isinstance(mechanism, Regression) and keeps(mechanism, Regression, "equilibrium")
        if not solved or (mechanism.loss.code() or (None,))[0] == PINBALL:
            raise ValueError(
                f"mechanism must be a Regression under a smooth loss, such as p > 1: {mechanism!r}"
            )
        if bounds is None or callable(bounds):
            raise ValueError("bounds must be a pair (lo, hi) that is fixed in advance")
        super().__init__(mechanism)
        object.__setattr__(self, "bounds", Game(mechanism, bounds).bounds)
        if not all(np.isfinite(end).all() for end in self.bounds):
            raise ValueError("bounds must be finite, or the inner game may have no equilibrium")

    def _inner(self, x: Array, peaks: Array) -> Setting:
        for end in self.bounds:
            if end.ndim and len(end) != len(peaks):
                raise ValueError(f"bounds have {len(end)} entries but there are {len(peaks)} rows")
        lo, hi = (np.full(len(peaks), end) for end in self.bounds)
        return replace(lone_setting(x, np.clip(peaks, lo, hi)), lo=lo, hi=hi, peaks=peaks)

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> LinearModel:
        inner = self._inner(*fit_data(self, x, y))
        reports = self.mechanism.equilibrium(inner, np.ones(len(inner.y), dtype=bool))
        if reports is None:
            raise ValueError(f"mechanism must have a smooth loss, unlike {self.mechanism!r}")
        return self.mechanism.fit(inner.x, reports)

    def board(self, setting: Setting, reports: Array) -> Board:
        inner = self._inner(setting.x, reports)
        tol = self.mechanism.board(inner, inner.y).tol
        return TruthfulBoard(self, setting, reports, partial(self._predict, setting.x), tol)

    def _predict(self, x: Array, reports: Array) -> Array:
        return self.fit(x, reports).predict(x)

    def least_risk(self, setting: Setting, q: float | None) -> float:
        return self.mechanism.least_risk(setting, q)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array:
        return peak_reports(setting, strategic)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return strategyproof(setting)

    def __repr__(self) -> str:
        lo, hi = self.bounds
        bounds = "per row" if lo.ndim or hi.ndim else f"({lo:g}, {hi:g})"
        return f"{type(self).__name__}({self.mechanism!r}, bounds={bounds})"
