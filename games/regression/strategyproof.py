"""Regressions under which an agent with one row does best to report its peak."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, Indices, Mask
from ...support.claims import keeps
from ..adapters import Wrapper
from ..board import Board, NoFit
from ..game import Game
from ..mechanism import Guarantee, Mechanism, fit_data
from ..models import LinearModel, weighing
from ..setting import Setting
from ..truthful import TruthfulBoard, peak_reports, strategyproof
from .losses import PINBALL
from .mechanism import Regression
from .risk import least_risk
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

    @property
    def words(self) -> str:
        return f"the equilibrium rule of {self.mechanism.words}"

    def _inner(self, x: Array, peaks: Array, weight: Array | None) -> Setting:
        for end in self.bounds:
            if end.ndim and len(end) != len(peaks):
                raise ValueError(f"bounds have {len(end)} entries but there are {len(peaks)} rows")
        lo, hi = (np.full(len(peaks), end) for end in self.bounds)
        return replace(lone_setting(x, np.clip(peaks, lo, hi), weight), lo=lo, hi=hi, peaks=peaks)

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> LinearModel:
        inner = self._inner(*fit_data(self, x, y, sample_weight=sample_weight))
        reports = self.mechanism.equilibrium(inner, np.ones(len(inner.y), dtype=bool))
        if reports is None:
            raise ValueError(f"mechanism must have a smooth loss, unlike {self.mechanism!r}")
        return self.mechanism.fit(inner.x, reports, **weighing(inner.weight))

    def board(self, setting: Setting, reports: Array) -> Board:
        inner = self._inner(setting.x, reports, setting.weight)
        tol = self.mechanism.board(inner, inner.y).tol
        return TruthfulBoard(self, setting, reports, partial(self._predict, setting), tol)

    def _predict(self, setting: Setting, reports: Array) -> Array:
        return self.fit(setting.x, reports, **weighing(setting.weight)).predict(setting.x)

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


@dataclass(frozen=True, repr=False)
class ResistantLine(Mechanism):
    """The line whose median residual is zero both on the left of the data and on the right.

    It takes one feature, and is strategyproof if each agent holds one row (Chen, Podimata,
    Procaccia and Shah). Of two middle residuals, the median is the larger. A row with the same x as
    a member of a group joins that group, and the fit raises `NoFit` if one value of x then falls in
    both.

    Args:
        groups: "thirds" for the outer thirds by x, to the nearest row (Tukey). The middle rows then
            play no part. Or "halves", with an odd row on the left (Brown and Mood).

    Example:
        >>> from bestreply.games import ResistantLine
        >>> line = ResistantLine().fit(range(1, 10), [2, 1, 5, 3, 9, 4, 8, 6, 13])
        >>> line.weights.tolist(), line.intercept
        ([1.0], 1.0)
    """

    groups: Literal["thirds", "halves"] = "thirds"

    takes_items = False

    def __post_init__(self) -> None:
        if not (isinstance(self.groups, str) and self.groups in ("thirds", "halves")):
            raise ValueError(f'groups must be "thirds" or "halves", not {self.groups!r}')

    @property
    def words(self) -> str:
        return f"the resistant line of {self.groups}"

    def _sides(self, design: Array) -> tuple[Indices, Indices]:
        """The rows of the left group and of the right."""
        rows, width = design.shape
        if width != 1:
            raise ValueError(f"{self!r} needs exactly one feature, but x has {width}")
        x, ordered = design[:, 0], np.sort(design[:, 0])
        third = max((rows + 1) // 3, 1)
        left, right = (third, third) if self.groups == "thirds" else ((rows + 1) // 2, rows // 2)
        if (edge := ordered[left - 1]) >= ordered[-right]:
            shared = np.flatnonzero(x == edge).tolist()
            raise NoFit(
                f"{self!r} needs a vertical line that separates its left and right groups, but"
                f" x = {edge:g}, on {len(shared):,} of the {rows:,} rows, is in both",
                shared,
                [0],
            )
        return np.flatnonzero(x <= edge), np.flatnonzero(x >= ordered[-right])

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> LinearModel:
        design, reports, _ = fit_data(self, x, y)
        row, slope = _line(design[:, 0], *self._sides(design), reports)
        return LinearModel(np.array([slope]), float(reports[row] - slope * design[row, 0]))

    def board(self, setting: Setting, reports: Array) -> Board:
        sides = setting.remember(("sides", self.groups), lambda: self._sides(setting.x))
        return TruthfulBoard(self, setting, reports, partial(_predict, setting.x[:, 0], *sides))

    def least_risk(self, setting: Setting, q: float) -> float:
        return least_risk(setting, q, intercept=True)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array:
        return peak_reports(setting, strategic)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        (truthful,) = strategyproof(setting)
        conditions = f"a vertical line separates the groups; {truthful.conditions}"
        return (replace(truthful, conditions=conditions),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.groups!r})"


def _predict(x: Array, left: Indices, right: Indices, reports: Array) -> Array:
    row, slope = _line(x, left, right, reports)
    return np.asarray(reports[row] + slope * (x - x[row]))


def _line(x: Array, left: Indices, right: Indices, y: Array) -> tuple[int, float]:
    """A row that the line passes through, and its slope.

    The right group's median residual, less the left's, falls as the slope rises. Each step takes
    the line through the two median rows, as Newton would, or bisects if that would overshoot.
    """
    centred = x - x[left].max()

    def median_row(rows: Indices, slope: float) -> int:
        middle = len(rows) // 2
        return int(rows[np.argpartition(y[rows] - slope * centred[rows], middle)[middle]])

    slope, least, most = 0.0, -np.inf, np.inf
    while True:
        a, b = median_row(left, slope), median_row(right, slope)
        through = float((y[b] - y[a]) / (x[b] - x[a]))
        least, most = (slope, most) if through > slope else (least, slope)
        following = through if least < through < most else (least + most) / 2
        if through == slope or not least < following < most:
            return a, slope
        slope = following
