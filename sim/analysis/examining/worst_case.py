"""The largest ratio that a search of small populations finds for a rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ....agents import Population
from ....games import Game, LinearModel
from ....support.arrays import Array, frozen
from ....support.checks import require_flag, whole_number
from ....support.figures import counted
from ....support.printout import Facts, Part, Printable, Printout
from ....support.progress import Progress
from ...core.certificate import Certificate
from ...core.outcome import Outcome, evaluate
from .climb import climb, simplified
from .instances import Instances, Shape, advice_of, game_of
from .scoring import LEAST_ERROR, Scorer, error_of, scored_instances

#: The share of the ratio that round numbers may cost.
_ROUNDING_COST = 1e-3
_FINALISTS = 5
SEARCHED = "At equilibrium, a search found no better report for any agent, which is no proof."


@dataclass(frozen=True, eq=False, repr=False)
class WorstCase(Printable):
    """The worst instance that a search found. The rule's true worst ratio is at least `ratio`.

    Attributes:
        ratio: The ratio of `evaluate(game, people, reports)`. It is infinite if the best fit is
            exact and the rule's is not.
        game: The rule, with the advice that was found, its bounds and its risk.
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
    _space: Instances
    _values: Array

    def replay(self) -> Outcome:
        """The outcome of `reports`, from a new fit."""
        return evaluate(self.game, self.people, self.reports)

    @property
    def conditions(self) -> str:
        """The reports and the advice that were searched under, in words."""
        reports = "truthful reports" if self.certificate is None else "at equilibrium"
        return reports + (f", {self.advice} advice" if self.advice else "")

    @property
    def may_be_unbounded(self) -> bool:
        """Whether the ratio is huge, or is large and grew until the best fit was nearly exact."""
        outcome = self.outcome
        near = error_of(outcome.optimal_risk, outcome.q) < 10 * LEAST_ERROR * self._space.unit
        return (10 if near else 100) < error_of(self.ratio, outcome.q) < math.inf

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
        if self.certificate is not None and self.game.mechanism.many_equilibria:
            notes.append("This rule may have other equilibria, and worse ones.")
        if self.unsettled:
            notes.append(
                f"Play did not settle on {self.unsettled:,} of {self.tried:,} populations."
            )
        if self.failed:
            count = f"{self.failed:,} of {self.tried:,}"
            notes.append(f"The rule gave no fit on {count} populations, first: {self.failure}")
        return notes

    @property
    def _size(self) -> str:
        return "infinite" if self.ratio == math.inf else f"at least {at_least(self.ratio)}"

    @property
    def headline(self) -> str:
        """The first line of the printout."""
        return f"{self._space.name}, {self.conditions}: the worst ratio is {self._size}"

    def __repr__(self) -> str:
        return f"<WorstCase: {self.headline}>"

    def _printout(self) -> Printout:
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
        notes = " ".join([caveat, *[SEARCHED] * self.equilibrium_searched, *self.notes])
        parts: list[Part] = [Facts([*facts.items()]), notes]
        finding = f"The worst ratio ({self.conditions}) is {self._size}."
        about = self._space.about(self._space.shape.words)
        return Printout(self.headline, parts, wrap=True, finding=finding, about=about)


def worst_case(
    mechanism: Any,
    agents: int,
    rows: int = 1,
    features: int | None = None,
    dimensions: int | None = None,
    strategic: bool = False,
    advice: str | None = None,
    seed: int = 0,
    *,
    items: int = 0,
    max_weight: int = 1,
    q: float | None = None,
    benchmark: str | None = None,
    budget: int = 12_000,
) -> WorstCase:
    """Search small populations for a rule's largest ratio. What it finds is a lower bound.

    Labels and reports lie in [0, 1], unless a `Game` says otherwise. Features lie in [−1, 1].

    Args:
        mechanism: A `Game`, anything that `Game` takes, or a function of (x, y, advice). Labels are
            drawn within a game's fixed bounds, or among its choices.
        agents: The number of agents. A population may hold at most 200 numbers in all.
        rows: How many rows each holds.
        features: How many features a row has. By default 1 for a built-in regression or an
            estimator, and otherwise 0.
        dimensions: Above 1, each agent holds a point with that many coordinates, as it does by
            default under a built-in rule for points. Ballots have 3 projects by default.
        strategic: Whether to score a certified equilibrium, and not the truth. It is solved
            directly where it can be, and is otherwise where round robin from the truth ends.
            Under a rule with many equilibria, such as a trimmed mean, it is the worse of the two.
        advice: "optimal" for the rule's consistency, or "any" for its robustness. Either replaces
            the rule's own advice, which None keeps.
        seed: The seed of the search.
        items: Above 0, the agents form a panel, and each marks that many items.
        max_weight: Above 1, each row also has a weight: a whole number from 1 to this.
        q: The exponent of the risk, by default the game's.
        benchmark: As for `Game`. A rule that has none is measured against the best linear fit, or
            the best constant if there are no features.
        budget: The work allowed. It is counted, not timed, so a slow machine gives the same
            result. A population costs 1, and so does a round of play on it. If best responses
            need a search, a round costs 1 for each report, or 3 if agents make several. Rounding
            the result takes up to a quarter more, or 300.

    Returns:
        A `WorstCase`, with the `ratio` and the `game`, `people` and `reports` that give it.

    Raises:
        ValueError: No population had a ratio, or the rule draws lots without returning a
            `Lottery`.

    Example:
        >>> from bestreply.sim import worst_case
        >>> found = worst_case(lambda x, y: y.max(), agents=3, budget=200)
        >>> found.ratio, sorted(found.people.y.tolist())
        (3.0, [0.0, 0.0, 1.0])
    """
    require_flag(strategic, "strategic")
    game = game_of(mechanism)
    on_points = game.mechanism.dimensions or game.total
    if dimensions == 1 and (rows != 1 or features or items or not on_points):
        dimensions = None  # a point on a line is a number
    shape = Shape.suiting(game, agents, rows, features, dimensions, items, max_weight)
    return search(scored_instances(game, shape, advice, q, benchmark), strategic, seed, budget)


def search(
    space: Instances, strategic: bool, seed: int, budget: int, also: Sequence[WorstCase] = ()
) -> WorstCase:
    """`worst_case` over `space`. It `also` starts from what earlier searches there found."""
    rng = np.random.default_rng(whole_number(seed, "seed", 0))
    for_rounding = max(whole_number(budget, "budget", 1) // 4, 300)
    with Progress("trials", total := budget + for_rounding) as progress, np.errstate(all="ignore"):
        scorer = Scorer(space, strategic, lambda work, note: progress.show(min(work, total), note))
        starts = [case._values for case in also]
        summits = climb(space, scorer.score, lambda: scorer.work / budget, rng, starts)
        best = None
        for summit in summits[:_FINALISTS]:
            if best is None or summit.score > best.ratio:
                found = scorer.measure(summit.values, finely=True)
                best = found if found and (best is None or found.ratio > best.ratio) else best
        if best is None:
            raise scorer.why_none()
        enough = best.ratio * (1 - _ROUNDING_COST)
        scorer.limit = scorer.work + for_rounding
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
        evaluate(best.match.game, best.match.population, best.reports),
        best.certificate,
        space.advice,
        scorer.tried,
        scorer.unsettled,
        scorer.failures.count,
        scorer.failures.message,
        space,
        best.values,
    )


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

    held = "ballots" if game.total else "points" if people.dimensions else "labels"
    facts = {held: by_agent(people.y)}
    if people.sample_weight is not None:
        facts["weights"] = by_agent(people.weight)
    if people.x.size and people.items is None:
        facts["features"] = by_agent(people.x)
    if (advice := advice_of(game)) is not None:
        facts["advice"] = numbers_text(advice)
    if not np.array_equal(reports, people.y):
        facts["reports"] = by_agent(reports)
    return facts


def instance_text(game: Game, people: Population, reports: Array) -> str:
    """A small instance in full, in sentences."""
    facts = facts_of(game, people, reports)
    return " ".join(f"{name.capitalize()} {text}." for name, text in facts.items())


def numbers_text(values: Any) -> str:
    """A number, or several in brackets, to six digits."""
    if isinstance(values, LinearModel):
        return f"weights {numbers_text(values.weights)}, intercept {values.intercept:.6g}"
    if np.ndim(values):
        return f"({', '.join(map(numbers_text, values))})"
    if np.asarray(values).dtype.kind not in "fiu":
        return str(values)
    return f"{round(float(values), 12) + 0.0:.6g}"
