"""Balkanski and Zhu's mechanisms with advice."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import EPS, Array, Indices, finite
from ..mechanism import Guarantee
from ..setting import Setting
from .base import CLASSES, TallyMechanism
from .exact import Number, as_fraction
from .groups import Groups
from .labelings import Labelings, Table, checked_labelings
from .lines import REALS, Allowed, Interval, Line
from .space import Chances
from .tallies import SURE, ClampedAdvice, Tally, VoteCount


class Advised(TallyMechanism):
    """A mechanism with `advice`, which it trusts more the smaller `gamma` is."""

    gamma: Fraction
    advice: float
    #: The largest γ, at which the advice is ignored. Robustness is 1 + its square / γ.
    _most = 2

    @property
    def consistency(self) -> float:
        """1 + γ: the worst ratio when the advice is optimal."""
        return float(1 + self.gamma)

    @property
    def robustness(self) -> float:
        """The worst ratio for any advice: 1 + 4/γ, or 1 + 1/γ for RCA."""
        return float(1 + self._most**2 / self.gamma) if self.gamma else math.inf

    @classmethod
    def gamma_for(cls, worst_ratio: Number) -> Fraction:
        """The least γ, so the best consistency, with a robustness of `worst_ratio`."""
        if cls is TwoLabelings:
            raise ValueError("gamma depends on the mechanism: ask CFA.gamma_for or RCA.gamma_for")
        ratio = as_fraction(worst_ratio, "worst_ratio")
        if ratio < 1 + cls._most:
            raise ValueError(
                f"worst_ratio must be at least {1 + cls._most}, the best that {cls.__name__} can"
                f" promise, not {worst_ratio}"
            )
        return cls._most**2 / (ratio - 1)

    def advice_error(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> float:
        """The mean distance from the advice's predictions to the nearest optimum's ÷ least risk.

        It is Balkanski and Zhu's η for a constant, and η · mean|x| for a slope. `y` is the truth.
        """
        return self._error(*self._data(x, y, owner))

    def _error(self, space: Line | Labelings, y: Array) -> float:
        if not (distance := space.distance(self.advice, y)):  # type: ignore[arg-type]
            return 0.0
        least = space.least_risk(y, 1)
        return distance / least if least > 4 * EPS * np.abs(y).mean() else math.inf

    def advised(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        error: float = 0.0,
        below: bool = False,
    ) -> Self:
        """A copy whose advice has that `advice_error` on the true labels `y`: 0 is the optimum.

        The advice lies above the optimum, or `below` it, unless only the other side has room.
        Where the allowed values do not offer that error, it has the next larger one on its side, or
        else the largest. If the best fit is perfect, any other constant or slope has an infinite
        error, and the advice is the optimum.
        """
        if as_fraction(error, "error") < 0:
            raise ValueError(f"error must be at least 0, not {error}")
        space, labels = self._data(x, y, owner)
        unit = 1.0 if self.choices else space.least_risk(labels, 1)
        advice = space.away(labels, float(as_fraction(error)) * unit, below)
        return replace(self, advice=advice)  # type: ignore[type-var]

    def _theorems(self, space: Any, setting: Setting) -> list[Guarantee]:
        error, robust = self._error(space, setting.y), self.robustness
        smooth = min(robust, self.consistency + error)
        return [
            *self._incentives(space, setting),
            Guarantee("consistency", "the advice is optimal", not error, self.consistency),
            Guarantee("robustness", "gamma > 0, any advice", robust < math.inf, _bound(robust)),
            Guarantee(
                "advice error",
                f"1 + gamma + error or robustness, whichever is less, at the error {error:.6g}",
                smooth < math.inf,
                _bound(smooth),
            ),
        ]

    def _keep(self, gamma: Number, advice: Number, allowed: Allowed) -> None:
        exact, value = as_fraction(gamma, "gamma"), float(as_fraction(advice, "advice"))
        if not 0 <= exact <= self._most or (self._random and not exact):
            span = f"{'(' if self._random else '['}0, {self._most}]"
            raise ValueError(f"gamma must be in {span} for {type(self).__name__}, not {gamma}")
        if value not in allowed:
            raise ValueError(f"advice {value:g} is outside the allowed values {allowed}")
        vars(self).update(gamma=exact, advice=int(value) if self.choices else value)

    def __repr__(self) -> str:
        gamma = self.gamma if self.gamma.denominator < 1000 else f"{float(self.gamma):g}"
        values = f", values={self.values}" if isinstance(self, CFA) and self.values else ""
        return f"{type(self).__name__}(gamma={gamma}, advice={self.advice:.15g}{values})"


def _bound(ratio: float) -> float | None:
    return ratio if ratio < math.inf else None


def quantile_shares(gamma: Fraction) -> tuple[Fraction, Fraction]:
    """2/(2 + γ) and γ/(2 + γ): the weight at or above the least and the greatest outcome of CFA."""
    return 2 / (2 + gamma), gamma / (2 + gamma)


@dataclass(frozen=True, init=False, repr=False)
class CFA(Advised):
    """Constant Fit with Advice (Mechanism 1), for γ in [0, 2].

    With bᵢ agent i's own best constant, it returns the largest a among `values` that minimises
    Σ|Sᵢ||a − bᵢ| + λ|S||a − advice|, λ = (2 − γ)/(2 + γ). `values` is all reals, an `Interval`, or
    a finite set.
    """

    gamma: Fraction
    advice: float
    values: Allowed | None

    def __init__(
        self, gamma: Number, advice: Number, values: Interval | Collection[float] | None = None
    ) -> None:
        if values is not None and not isinstance(values, Interval):
            given = finite(list(values) if isinstance(values, Collection) else [], "values")
            if given.ndim != 1 or not len(given):
                raise ValueError("values must be an Interval, or a list of at least one number")
            values = tuple(np.unique(given).tolist())
        vars(self)["values"] = values
        self._keep(gamma, advice, self.values or REALS)

    def _space(self, x: Array, groups: Groups) -> Line:
        return Line(groups, self.values or REALS)

    def _tally(self, space: Line, reports: Array) -> Tally:
        return ClampedAdvice(space, reports, quantile_shares(self.gamma), self.advice)

    def _between_two(self, counts: Indices) -> Chances:
        needed = quantile_shares(self.gamma)[int(self.advice)]
        return [(SURE, int(int(counts[1]) >= needed * int(counts.sum())))]


@dataclass(frozen=True, init=False, repr=False)
class LFA(Advised):
    """Linear Fit with Advice (Mechanism 2), for a line through the origin and γ in [0, 2].

    It is CFA on the values y/x with weights |x|. The advice is a slope.
    """

    gamma: Fraction
    advice: float

    def __init__(self, gamma: Number, advice: Number) -> None:
        self._keep(gamma, advice, REALS)

    takes_items = False

    def _space(self, x: Array, groups: Groups) -> Line:
        return Line(groups, x=x)

    def _tally(self, space: Line, reports: Array) -> Tally:
        return ClampedAdvice(space, reports, quantile_shares(self.gamma), self.advice)


@dataclass(frozen=True, init=False, repr=False)
class RCA(Advised):
    """Random Classification with Advice (Mechanism 3), for γ in (0, 1].

    It is a lottery over all zeros and all ones. The odds are the squares of the shares of rows
    whose agents prefer each, after the advised one's share is divided by γ.
    """

    gamma: Fraction
    advice: int

    choices = CLASSES
    _random = True
    _most = 1

    def __init__(self, gamma: Number, advice: Number) -> None:
        self._keep(gamma, advice, (0, 1))

    def _space(self, x: Array, groups: Groups) -> Labelings:
        return Labelings(groups, x)

    def _tally(self, space: Labelings, reports: Array) -> Tally:
        return VoteCount(space, reports, self._between_two)

    def _between_two(self, counts: Indices) -> Chances:
        odds = [(count * self.gamma.numerator) ** 2 for count in counts.tolist()]
        odds[self.advice] = (int(counts[self.advice]) * self.gamma.denominator) ** 2
        return [(Fraction(odds[choice], sum(odds)), choice) for choice in (0, 1)]


@dataclass(frozen=True, init=False, repr=False)
class TwoLabelings(Advised):
    """CFA or RCA as a choice between two labelings of shared items (Theorem 27).

    The mechanism's advice, 0 or 1, is the position of the advised labeling; `advice` replaces it.
    Each agent votes for the labeling nearer its reports, and on a tie for the second.
    """

    mechanism: CFA | RCA
    labelings: Table

    choices = CLASSES

    def __init__(
        self,
        mechanism: CFA | RCA,
        labelings: Sequence[ArrayLike] | ArrayLike,
        *,
        advice: Number | None = None,
    ) -> None:
        if type(mechanism) not in (CFA, RCA):
            raise ValueError(f"mechanism must be a CFA or an RCA, not {mechanism!r}")
        if advice is not None:
            mechanism = replace(mechanism, advice=advice)  # type: ignore[arg-type]
        if mechanism.advice not in CLASSES:
            raise ValueError(
                f"advice must be 0 or 1, the position of a labeling, not {mechanism.advice:g}"
            )
        values = getattr(mechanism, "values", None) or REALS
        if 0 not in values or 1 not in values:
            raise ValueError(f"values must include 0 and 1 for two labelings, not {values}")
        if len(table := checked_labelings(labelings)) != 2:
            raise ValueError(f"labelings must hold exactly two labelings, not {len(table)}")
        vars(self).update(
            mechanism=mechanism,
            labelings=table,
            gamma=mechanism.gamma,
            advice=int(mechanism.advice),
            _random=mechanism._random,
            _most=mechanism._most,
        )

    def _space(self, x: Array, groups: Groups) -> Labelings:
        return Labelings(groups, x, self.labelings)

    def _tally(self, space: Labelings, reports: Array) -> Tally:
        if self.labelings[0] != self.labelings[1]:
            return VoteCount(space, reports, self.mechanism._between_two)
        unanimous = np.eye(2, dtype=np.intp)[int(self.advice)]
        return VoteCount(space, reports, lambda _: self.mechanism._between_two(unanimous))

    def __repr__(self) -> str:
        return f"TwoLabelings({self.mechanism!r}, {len(self.labelings[0])} items)"
