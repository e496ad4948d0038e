"""The mechanisms with advice, whose advice may be worked out from the population."""

from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ...agents import Population
from ...games.advice import CFA, LFA, RCA, Interval, TwoLabelings
from ...games.advice.mechanisms import Advised
from ...games.models import weighing
from ...games.points.centres import PointRule, best_point
from ...games.ranked import BoundingBox, CoordinateMedian
from ...support.checks import require_number
from ..keys import spelling
from .kinds import Check, Family
from .values import Place, keyed, typed

_Rule = TypeVar("_Rule", bound=PointRule)


class _Aim(NamedTuple):
    """Advice at that `error` from the optimum: above it, or `below`."""

    error: float
    below: bool


def _optimum(error: float = 0.0, below: bool = False) -> _Aim:
    return _Aim(error, below)


_AIMS = Family("advice", {"optimum": _optimum})


def _advice(value: Any, where: Place) -> Any:
    if isinstance(value, dict):
        return _AIMS.apply({"kind": "optimum"} | keyed(value, where), where)
    if isinstance(value, str) and spelling(value)[:1].isalpha():
        return _AIMS.apply(value, where)
    return typed(value, list[float] if isinstance(value, list) else float | str, where)


def advice_for(mechanism: Advised | PointRule, advice: Any, people: Population) -> Any:
    """`advice` as a value: as given, or worked out from the true labels.

    The best point is moved by the error along the first coordinate.
    """
    if isinstance(advice, list) and isinstance(mechanism, Advised):
        raise ValueError(f"the advice must be a number, not the point {advice}")
    if not isinstance(advice, _Aim):
        return advice
    if isinstance(mechanism, PointRule):
        require_number(advice.error, "error", 0)
        best = best_point(
            people.y.reshape(len(people.y), -1), mechanism.q or 1, people.sample_weight
        )
        best[0] += -advice.error if advice.below else advice.error
        return best
    weights = weighing(people.sample_weight)
    return mechanism.advised(people.x, people.y, people.owner, *advice, **weights).advice


def _advised(mechanism: Any, advice: Any, people: Population, labelings: Any = None) -> Advised:
    whole = mechanism if labelings is None else TwoLabelings(mechanism, labelings)
    advised: Advised = replace(whole, advice=advice_for(whole, advice, people))
    return advised


def cfa(
    people: Population,
    gamma: Any,
    advice: Any,
    values: list[float] | None = None,
    interval: list[float] | None = None,
    labelings: Any = None,
) -> Advised:
    """CFA over the reals, some `values`, an `interval`, or two `labelings`."""
    if sum(option is not None for option in (values, interval, labelings)) > 1:
        raise ValueError("give at most one of values, interval and labelings")
    if interval is not None and len(interval) != 2:
        raise ValueError(f"interval must be [lo, hi], not {interval}")
    allowed = Interval(*interval) if interval else values
    stand_in = min(max(0, interval[0]), interval[1]) if interval else (values or [0])[0]
    return _advised(CFA(gamma, stand_in, allowed), advice, people, labelings)


def lfa(people: Population, gamma: Any, advice: Any) -> Advised:
    """LFA."""
    return _advised(LFA(gamma, 0), advice, people)


def rca(people: Population, gamma: Any, advice: Any, labelings: Any = None) -> Advised:
    """RCA over all zeros and all ones, or two `labelings`."""
    return _advised(RCA(gamma, 0), advice, people, labelings)


def coordinate_median(
    people: Population, advice: Any = None, confidence: float = 0.0
) -> CoordinateMedian:
    """The coordinate median."""
    return _fitting(
        CoordinateMedian(advice_for(CoordinateMedian(), advice, people), confidence), people
    )


def bounding_box(people: Population, advice: Any) -> BoundingBox:
    """The bounding box."""
    return _fitting(BoundingBox(advice_for(BoundingBox(0), advice, people)), people)


def _fitting(rule: _Rule, people: Population) -> _Rule:
    """`rule`, once its advice is known to have the points' dimension."""
    rule.fit(y=people.y[:1])
    return rule


ADVICE = Check(_advice)
