"""The largest ratio that a search of small populations finds for a rule."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...agents import Population
from ...games import Game, LinearModel, SolverError
from ...games.adapters import Unrepeatable
from ...games.arrays import Array, frozen
from ...games.checks import whole_number
from ...games.printout import counted, printable
from ..certificate import Certificate, certificate_of
from ..match import Match
from ..outcome import Outcome, evaluate, outcome_of
from ..precision import typical_error
from ..progress import Progress
from ..simulator import Simulator
from ..stopping import Status
from .climb import climb, simplified
from .direct import solve
from .instances import Instances, Shape, advice_of, first_mechanism

BUDGET = 12_000
#: What a rule may raise on an odd population, such as one whose features are all equal.
FAILURES = (ValueError, ArithmeticError, SolverError)
#: The least error of the best fit that a finite ratio is divided by. Labels lie in [0, 1].
LEAST_ERROR = 1e-3
#: The share of the ratio that round numbers may cost.
ROUNDING_COST = 1e-3
_MOST_ROUNDS, _FINE_ROUNDS = 50, 5
#: A rule that fails on this many populations from the start is taken to fail on all.
_FIRST_FAILURES = 20
#: The reports that a searched best response may try. A climb seeks out that search's mistakes, so
#: its end is tested by a far finer one.
QUICK_SEARCH, _FINE_SEARCH = 64, 1000
_FINALISTS = 5
SEARCHED = "At equilibrium, a search found no better report for any agent, which is no proof."


class NoWorstCase(ValueError):
    """No population that was tried has a ratio."""


@dataclass(frozen=True, eq=False)
class WorstCase:
    """The worst instance that a search found. The rule's true worst ratio is at least `ratio`.

    Attributes:
        ratio: The ratio of `evaluate(game, people, reports, q)`. It is infinite if the best fit is
            exact and the rule's is not.
        game: The rule, with the advice that was found, and the bounds [0, 1].
        people: The population.
        reports: The truth, or the equilibrium.
        outcome: The predictions and risks behind the ratio. `outcome.q` is the exponent.
        certificate: The equilibrium's, or None under truthful reports.
        advice: "optimal", "any" or None, as asked for.
        tried: How many populations were tried.
        unsettled: On how many of them play reached no equilibrium.
        failed: On how many the rule had no fit or raised an error.
        failure: The first such error's message.
    """

    ratio: float
    game: Game
    people: Population
    reports: Array
    outcome: Outcome
    certificate: Certificate | None
    advice: str | None
    tried: int
    unsettled: int
    failed: int
    failure: str
    _name: str = field(repr=False)
    _values: Array = field(repr=False)

    def replay(self) -> Outcome:
        """The outcome of `reports`, from a new fit."""
        return evaluate(self.game, self.people, self.reports, self.outcome.q)

    @property
    def conditions(self) -> str:
        """The reports and the advice that were searched under, in words."""
        reports = "truthful reports" if self.certificate is None else "at equilibrium"
        return reports + (f", {self.advice} advice" if self.advice else "")

    @property
    def may_be_unbounded(self) -> bool:
        """Whether the ratio is huge, or is large and grew until the best fit was nearly exact."""
        outcome = self.outcome
        near = _error(outcome.optimal_risk, outcome.q) < 10 * LEAST_ERROR
        return (10 if near else 100) < _error(self.ratio, outcome.q) < math.inf

    @property
    def equilibrium_searched(self) -> bool:
        """Whether the equilibrium rests on a search for better reports, which is no proof."""
        return self.certificate is not None and not self.certificate.exact

    @property
    def notes(self) -> list[str]:
        """Why the ratio is so large, if it is, and what the search left out."""
        notes = []
        if self.ratio == math.inf:
            notes.append("The best fit is exact here, and the rule's is not.")
        if self.may_be_unbounded:
            notes.append("A ratio this large may have no bound.")
        if self.unsettled:
            notes.append(
                f"Play did not settle on {self.unsettled:,} of {self.tried:,} populations."
            )
        if self.failed:
            count = f"{self.failed:,} of {self.tried:,}"
            notes.append(f"The rule gave no fit on {count} populations, first: {self.failure}")
        return notes

    def __str__(self) -> str:
        outcome = self.outcome
        facts = facts_of(self.game, self.people, self.reports)
        facts["risk"] = (
            f"{outcome.risk_words} {outcome.risk:.6g}, against {outcome.optimal_risk:.6g} for the"
            f" best {outcome.benchmark}"
        )
        caveat = (
            f"This is a lower bound, from a search of {counted(self.tried, 'population')}:"
            " worse cases may exist."
        )
        size = "infinite" if self.ratio == math.inf else f"at least {at_least(self.ratio)}"
        lines = [
            f"{self._name}, {self.conditions}: the worst ratio is {size}",
            *(f"  {name:<9}{text}" for name, text in facts.items()),
            textwrap.fill(
                " ".join([caveat, *[SEARCHED] * self.equilibrium_searched, *self.notes]), 100
            ),
        ]
        return printable("\n".join(lines))


def at_least(ratio: float) -> str:
    """A lower bound to five digits, never rounded up."""
    if not 0 < ratio < math.inf:
        return f"{ratio:g}"
    unit = 10.0 ** (math.floor(math.log10(ratio)) - 4)
    return f"{math.floor(ratio / unit + 1e-7) * unit:,.10g}"


def facts_of(game: Game, people: Population, reports: Array) -> dict[str, str]:
    """A small instance in full: its labels and features by agent, its advice and any lies."""

    def by_agent(values: Array) -> str:
        held = (values[people.rows(agent)] for agent in range(len(people)))
        return ", ".join(numbers_text(part.squeeze()) for part in held)

    facts = {"points" if people.dimensions else "labels": by_agent(people.y)}
    if people.x.size and people.items is None:
        facts["features"] = by_agent(people.x)
    if (advice := advice_of(game)) is not None:
        facts["advice"] = numbers_text(advice)
    if not np.array_equal(reports, people.y):
        facts["reports"] = by_agent(reports)
    return facts


def numbers_text(values: Any) -> str:
    """A number, or several in brackets, to six digits."""
    if isinstance(values, LinearModel):
        return f"weights {numbers_text(values.weights)}, intercept {values.intercept:.6g}"
    if np.ndim(values):
        return f"({', '.join(map(numbers_text, values))})"
    if np.asarray(values).dtype.kind not in "fiu":
        return str(values)
    return f"{round(float(values), 12) + 0.0:.6g}"


def worst_case(
    mechanism: Any,
    agents: int,
    rows: int = 1,
    features: int = 0,
    dimensions: int = 1,
    strategic: bool = False,
    advice: str | None = None,
    seed: int = 0,
    *,
    items: int = 0,
    q: float | None = None,
    benchmark: str | None = None,
    budget: int = BUDGET,
) -> WorstCase:
    """Search small populations for a rule's largest ratio. What it finds is a lower bound.

    Labels and reports lie in [0, 1], and features in [−1, 1].

    Args:
        mechanism: Anything that `Game` takes, or a function of (x, y, advice).
        agents: The number of agents.
        rows: How many rows each holds.
        features: How many features a row has.
        dimensions: Above 1, each agent holds a point with that many coordinates.
        strategic: Whether to score a certified equilibrium, and not the truth. It is solved
            directly where it can be, and is otherwise where round robin from the truth ends.
        advice: "optimal" for the rule's consistency, or "any" for its robustness. Either replaces
            the rule's own advice, which None keeps.
        seed: The seed of the search.
        items: Above 0, the agents form a panel, and each marks that many items.
        q: The exponent of the risk, by default the rule's own.
        benchmark: As for `Game`. A rule that has none is measured against the best linear fit, or
            the best constant if there are no features.
        budget: The work allowed. A population costs 1, and so does a round of play on it. If best
            responses need a search, a round costs 1 for each report, or 3 if agents make several.
            Rounding the result takes up to a quarter more, or 300.

    Returns:
        A `WorstCase`, with the `ratio` and the `game`, `people` and `reports` that give it.

    Example:
        >>> from bestreply.games import LpRegression
        >>> found = worst_case(LpRegression(), agents=2, strategic=True, budget=500)
        >>> found.ratio, float(abs(found.people.y[0] - found.people.y[1])) <= 0.5
        (2.0, True)
    """
    if not isinstance(strategic, bool | np.bool_):
        raise ValueError(f"strategic must be True or False, not {strategic!r}")
    points = whole_number(dimensions, "dimensions", 1) > 1 or (
        first_mechanism(mechanism).dimensions and (rows, features, items) == (1, 0, 0)
    )
    shape = Shape(agents, rows, features, dimensions if points else None, items)
    return search(Instances(mechanism, shape, advice, q, benchmark), strategic, seed, budget)


def search(
    space: Instances, strategic: bool, seed: int, budget: int, also: Sequence[WorstCase] = ()
) -> WorstCase:
    """`worst_case` over `space`. It `also` starts from what earlier searches there found."""
    rng = np.random.default_rng(whole_number(seed, "seed", 0))
    with Progress("trials", whole_number(budget, "budget", 1)) as progress, quietly():
        scorer = _Scorer(space, strategic, progress)
        starts = [case._values for case in also]
        peaks = climb(space, scorer.score, lambda: scorer.work / budget, rng, starts)
        best = None
        for peak in peaks[:_FINALISTS]:
            if best is None or peak.score > best.ratio:
                found = scorer.measure(peak.values, finely=True)
                best = found if found and (best is None or found.ratio > best.ratio) else best
        if best is None:
            raise scorer.why_none()
        enough = best.ratio * (1 - ROUNDING_COST)
        scorer.limit = scorer.work + max(budget // 4, 300)
        values = simplified(space, scorer.score, best.values, enough)
        if not np.array_equal(values, best.values):
            plain = scorer.measure(values, finely=True)
            best = plain if plain and plain.ratio >= enough else best
    rounded = float(f"{best.ratio:.8g}")
    return WorstCase(
        rounded if math.isclose(rounded, best.ratio, rel_tol=1e-11) else best.ratio,
        best.match.game,
        best.match.population,
        frozen(best.match.setting.shaped(best.reports.ravel().copy())),
        evaluate(best.match.game, best.match.population, best.reports, space.q),
        best.certificate,
        space.advice,
        scorer.tried,
        scorer.unsettled,
        scorer.failed,
        str(scorer.failure or ""),
        space.name,
        best.values,
    )


@contextmanager
def quietly() -> Iterator[None]:
    """Hide NumPy's warnings on odd populations. A fit that is no number is still an error."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


class _Measured(NamedTuple):
    ratio: float
    values: Array
    match: Match
    reports: Array
    certificate: Certificate | None


class _Scorer:
    """Gives each vector its ratio, and counts the work and the populations that have none."""

    def __init__(self, space: Instances, strategic: bool, progress: Progress) -> None:
        self._space, self._strategic, self._progress = space, strategic, progress
        self.work = self.tried = self.unsettled = self.failed = 0
        self.failure: Exception | None = None
        self.limit, self._best = math.inf, 0.0

    def score(self, values: Array) -> float:
        found = self.measure(values) if self.work < self.limit else None
        if found is None:
            return -math.inf
        self._best = max(self._best, found.ratio)
        self._progress.show(self.work, f"ratio {self._best:.5g}")
        return found.ratio

    def measure(self, values: Array, finely: bool = False) -> _Measured | None:
        self.work += 1
        self.tried += 1
        try:
            return self._measure(values, finely)
        except Unrepeatable:
            raise
        except FAILURES as error:
            self.failed += 1
            self.failure = self.failure or error
            if self.failed == self.tried == _FIRST_FAILURES:
                raise self.why_none() from None
            return None
        except Exception as error:
            error.add_note(f"{self._space.name} was given {self._who}.")
            raise

    @property
    def _who(self) -> str:
        shape = self._space.shape
        return f"{counted(shape.agents, 'agent')} that each hold {shape.holding}"

    def _measure(self, values: Array, finely: bool) -> _Measured | None:
        match = Match(
            *self._space.build(values), search_budget=_FINE_SEARCH if finely else QUICK_SEARCH
        )
        reports, certificate = match.setting.y, None
        if self._strategic:
            reports, certificate = self._equilibrium(match)
            if not certificate:
                self.unsettled += 1
                return None
        outcome = outcome_of(match, match.board(reports), self._space.q, ties=False)
        if outcome.ratio is None:
            return None
        error, least = (_error(risk, outcome.q) for risk in (outcome.risk, outcome.optimal_risk))
        exact = least <= match.precision.nil and (outcome.ratio == 1 or error >= LEAST_ERROR)
        if least < LEAST_ERROR and not exact:
            return None
        return _Measured(outcome.ratio, values, match, match.setting.shaped(reports), certificate)

    def _equilibrium(self, match: Match) -> tuple[Array, Certificate | None]:
        if not isinstance(reports := solve(match), str):
            return reports, certificate_of(match, reports)
        game, people, budget = match.game, match.population, match.search_budget
        run = Simulator(game, people, search_budget=QUICK_SEARCH).run(_MOST_ROUNDS)
        searches = run.reports.size * (1 if match.setting.row_each else 3)
        self.work += (run.rounds + 1) * (1 if run.certificate.exact else searches)
        if budget > QUICK_SEARCH and run.status is Status.EQUILIBRIUM:
            if certificate := certificate_of(match, run.reports.ravel()):
                return run.reports.ravel(), certificate
            run = Simulator(game, people, start=run.reports, search_budget=budget).run(_FINE_ROUNDS)
        return run.reports.ravel(), run.certificate if run.status is Status.EQUILIBRIUM else None

    def why_none(self) -> Exception:
        """The error for a search in which no population had a ratio."""
        if self.failure and self.failed == self.tried:
            self.failure.add_note(f"{self._space.name} failed on every population of {self._who}.")
            return self.failure
        return NoWorstCase(
            f"none of {counted(self.tried, 'population')} of {self._who} had a ratio under"
            f" {self._space.name}: play did not settle on {self.unsettled:,}, and the rule gave no"
            f" fit on {self.failed:,}. Raise the budget"
        )


def _error(risk: float | None, q: float | None) -> float:
    """A risk in the labels' units. A deviance is about a squared error."""
    return typical_error(max(risk or 0.0, 0.0), q or 2.0)
