"""Balkanski and Zhu's mechanisms with advice."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import EPS, Array, finite
from ...support.figures import brief
from ..mechanism import Guarantee
from ..owners import Owners
from ..setting import Setting
from .base import CLASSES, TallyMechanism
from .exact import Exact, Number, as_fraction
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
    #: What it picks, in words.
    _name: str

    @property
    def consistency(self) -> float:
        """The worst ratio when the advice is optimal, which is 1 + γ."""
        return float(1 + self.gamma)

    @property
    def robustness(self) -> float:
        """The worst ratio for any advice, which is 1 + 4/γ, or 1 + 1/γ for RCA."""
        return float(1 + self._most**2 / self.gamma) if self.gamma else math.inf

    @classmethod
    def gamma_for(cls, worst_ratio: Number) -> Fraction:
        """The γ that trusts the advice most, among those that keep the ratio within a limit.

        It is a `Fraction`. For `TwoLabelings`, ask the mechanism inside it.

        Args:
            worst_ratio: The robustness that you need: at least 3 for CFA and LFA, and 2 for
                RCA.
        """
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
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        """How wrong the advice is. The ratio is at most 1 + γ + this error.

        It is the mean distance from the advice's predictions to those of the nearest optimum,
        divided by the least risk.

        Args:
            x: The features, as for `fit`.
            y: The true labels.
            owner: The name of each row's agent. By default each row has its own.
            sample_weight: How much each row counts.
        """
        return self._error(*self._data(x, y, owner, sample_weight))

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
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """A copy whose advice has a chosen `advice_error`.

        Where the allowed values do not offer that error, the copy has the next larger one on its
        side, or else the largest. So any positive error gives RCA the other class. If the best fit
        is perfect, any other constant or slope has an infinite error, and the advice is the
        optimum.

        Args:
            x: The features, as for `fit`.
            y: The true labels.
            owner: The name of each row's agent. By default each row has its own.
            error: The error wanted. 0 gives the optimum.
            below: Whether the advice lies below the optimum, rather than above it. If only one
                side has room, it lies there.
            sample_weight: How much each row counts.
        """
        if as_fraction(error, "error") < 0:
            raise ValueError(f"error must be at least 0, not {error}")
        space, labels = self._data(x, y, owner, sample_weight)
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

    @property
    def words(self) -> str:
        return f"{self._name} with the advice {self.advice:g} and gamma = {float(self.gamma):.4g}"

    def __repr__(self) -> str:
        gamma = self.gamma if self.gamma.denominator < 1000 else f"{float(self.gamma):g}"
        values = getattr(self, "values", None)
        among = f", values={brief(values) if isinstance(values, tuple) else values}" * bool(values)
        return f"{type(self).__name__}(gamma={gamma}, advice={self.advice:.15g}{among})"


def _bound(ratio: float) -> float | None:
    return ratio if ratio < math.inf else None


def quantile_shares(gamma: Fraction) -> tuple[Fraction, Fraction]:
    """2/(2 + γ) and γ/(2 + γ): the weight at or above the least and the greatest outcome of CFA."""
    return 2 / (2 + gamma), gamma / (2 + gamma)


@dataclass(frozen=True, init=False, repr=False)
class CFA(Advised):
    """Constant Fit with Advice: a strategyproof rule that picks one number.

    Each agent votes for the constant that best fits its own reports. The rule returns the largest
    weighted median of those votes and the advice. A vote weighs as much as its agent's rows, and
    the advice (2 − γ)/(2 + γ) of all rows. It is Balkanski and Zhu's Mechanism 1.

    Args:
        gamma: γ, from 0 to 2. A smaller γ trusts the advice more, and 2 ignores it. It may be a
            float, a `Fraction`, or text such as "2/3".
        advice: A guess at the best constant. It must be among `values`.
        values: The constants allowed, as an `Interval` or a list. By default all are. Labels may
            lie outside them.

    Example:
        >>> from bestreply.games import CFA
        >>> CFA(gamma=1, advice=10).fit(y=[1, 2, 3, 4, 5]).intercept
        4.0
    """

    gamma: Fraction
    advice: float
    values: Allowed | None

    _name = "a constant fit"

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

    def _space(self, x: Array, owners: Owners, weight: Array | None) -> Line:
        return Line(owners, weight, self.values or REALS)

    def _tally(self, space: Line, reports: Array) -> Tally:
        return ClampedAdvice(space, reports, quantile_shares(self.gamma), self.advice)

    def _between_two(self, counts: Exact) -> Chances:
        needed = quantile_shares(self.gamma)[int(self.advice)]
        return [(SURE, int(counts[1] >= needed * counts.sum()))]


@dataclass(frozen=True, init=False, repr=False)
class LFA(Advised):
    """Linear Fit with Advice: a strategyproof rule that picks a line through the origin.

    It needs exactly one feature, and is `CFA` on the slopes y/x with the weights abs(x). A row
    with x = 0 counts only in the risk, and if every x is 0 the rule returns the advice. It is
    Balkanski and Zhu's Mechanism 2, and has the same methods as `CFA`.

    Args:
        gamma: γ, from 0 to 2, as for `CFA`.
        advice: A guess at the best slope.

    Example:
        >>> from bestreply.games import LFA
        >>> LFA(gamma=1, advice=2.5).fit(x=[1, 1, 2], y=[1, 3, 4])
        LinearModel(weights=[2], intercept=0)
    """

    gamma: Fraction
    advice: float

    def __init__(self, gamma: Number, advice: Number) -> None:
        self._keep(gamma, advice, REALS)

    takes_items = False
    _name = "a line through the origin"

    def _space(self, x: Array, owners: Owners, weight: Array | None) -> Line:
        return Line(owners, weight, x=x)

    def _tally(self, space: Line, reports: Array) -> Tally:
        return ClampedAdvice(space, reports, quantile_shares(self.gamma), self.advice)


@dataclass(frozen=True, init=False, repr=False)
class RCA(Advised):
    """Random Classification with Advice: a strategyproof lottery between all zeros and all ones.

    Each agent votes for the class of most of its reports. The rule takes the share of rows behind
    each class, divides the advised one by γ, and uses the squares as odds. It is Balkanski and
    Zhu's Mechanism 3, and has the same methods as `CFA`.

    Args:
        gamma: γ, above 0 and at most 1. A smaller γ trusts the advice more, and 1 ignores it.
        advice: A guess at the better class, 0 or 1.

    Example:
        >>> from bestreply.games import RCA
        >>> RCA(gamma="1/2", advice=1).fit(y=[1, 1, 0]).probabilities
        (Fraction(1, 17), Fraction(16, 17))
    """

    gamma: Fraction
    advice: int

    choices = CLASSES
    _random = True
    _most = 1
    _name = "a lottery between two classes"

    def __init__(self, gamma: Number, advice: Number) -> None:
        self._keep(gamma, advice, (0, 1))

    def _space(self, x: Array, owners: Owners, weight: Array | None) -> Labelings:
        return Labelings(owners, weight, x)

    def _tally(self, space: Labelings, reports: Array) -> Tally:
        return VoteCount(space, reports, self._between_two)

    def _between_two(self, counts: Exact) -> Chances:
        odds = [(count * self.gamma.numerator) ** 2 for count in counts.tolist()]
        odds[self.advice] = (counts[self.advice] * self.gamma.denominator) ** 2
        return [(Fraction(odds[choice], sum(odds)), choice) for choice in (0, 1)]


@dataclass(frozen=True, init=False, repr=False)
class TwoLabelings(Advised):
    """`CFA` or `RCA`, as a choice between two ways to label shared items.

    Each agent votes for the labeling nearer its reports, and on a tie for the second. The model is
    a `Labeling`, or under RCA a lottery over both. It has the inner mechanism's γ, bounds on the
    ratio and methods (Balkanski and Zhu, Theorem 27). All of an agent's rows must weigh the same.

    Args:
        mechanism: A `CFA` or an `RCA`. Its advice, 0 or 1, is the advised labeling's position.
        labelings: Two lists, each with a 0 or a 1 for every item, in the items' sorted order.
        advice: Replaces the mechanism's own advice, if given.

    Example:
        >>> from bestreply.games import CFA, TwoLabelings
        >>> rule = TwoLabelings(CFA(gamma=1, advice=0), [[0, 0, 1], [1, 1, 1]])
        >>> rule.fit(y=[1, 1, 1, 0, 0, 0], owner=["a", "a", "a", "b", "b", "b"])
        Labeling([0, 0, 1])
    """

    mechanism: CFA | RCA
    labelings: Table

    choices = CLASSES
    _name = "a choice between two labelings"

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

    def _space(self, x: Array, owners: Owners, weight: Array | None) -> Labelings:
        return Labelings(owners, weight, x, self.labelings)

    def _tally(self, space: Labelings, reports: Array) -> Tally:
        if self.labelings[0] != self.labelings[1]:
            return VoteCount(space, reports, self.mechanism._between_two)
        unanimous = np.eye(2, dtype=object)[int(self.advice)]
        return VoteCount(space, reports, lambda _: self.mechanism._between_two(unanimous))

    def __repr__(self) -> str:
        return f"TwoLabelings({self.mechanism!r}, {len(self.labelings[0])} items)"
