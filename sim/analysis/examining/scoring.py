"""The ratio of each instance that a search tries, at the truth or at an equilibrium."""

import math
from collections.abc import Callable
from typing import NamedTuple

from ....games import Game
from ....games.adapters import BlackBox
from ....games.advice.replacing import advised_part
from ....support.arrays import Array
from ....support.figures import counted
from ...core.certificate import Certificate, certificate_of
from ...core.match import Match
from ...core.outcome import outcome_of
from ...core.precision import typical_error
from ...direct import Solution
from ...play.referee import Status
from ...results.profile import Profile
from ...simulator import Simulator
from ..equilibria import worse_end
from .instances import Failures, Instances, Shape, label_range

#: The most labels, coordinates and features that a population may hold in all.
MOST_NUMBERS = 200
#: A finite ratio counts only if the best fit errs by this share of the labels' range.
LEAST_ERROR = 1e-3
#: The reports that a searched best response may try. A climb seeks out that search's mistakes, so
#: its end is tested by a far finer one.
QUICK_SEARCH, _FINE_SEARCH = 64, 1000
_MOST_ROUNDS, _FINE_ROUNDS = 50, 5
#: A rule that fails on this many populations from the start is taken to fail on all.
_FIRST_FAILURES = 20


class NoWorstCase(ValueError):
    """No population that was tried has a ratio."""


def scored_instances(
    game: Game,
    shape: Shape,
    advice: str | None = None,
    q: float | None = None,
    benchmark: str | None = None,
) -> Instances:
    """The instances of `game`, which gets bounds and a benchmark if it has none.

    A `q` or a `benchmark` replaces the game's own.
    """
    rule = game.mechanism
    if (numbers := shape.length * shape.width) > MOST_NUMBERS:
        raise ValueError(
            f"a search takes small populations, of at most {MOST_NUMBERS} numbers, but these"
            f" would hold {numbers:,}: use fewer agents"
        )
    if (
        not advice
        and isinstance(rule, BlackBox)
        and getattr(advised_part(rule), "advice", 0) is None
    ):
        raise ValueError(f'{rule!r} needs advice: give advice="optimal" or "any"')
    game = game if q is None else game.at(q)
    game = game if benchmark is None else game.against(benchmark)
    if shape.ballots and game.q not in (None, 1):
        raise ValueError(f"ballots have a ratio only at q = 1, not at {game.q:g}")
    if game.bounds is None and game.choices is None and not shape.ballots:
        game = Game(rule, label_range(game, shape.dimensions), None, game.benchmark, game.q)
    space = Instances(game, shape, advice)
    if space.yardstick.benchmark is None:
        return Instances(game.against("linear" if shape.features else "constant"), shape, advice)
    return space


class Scored(NamedTuple):
    """An instance, with its ratio and the reports that give it."""

    ratio: float
    values: Array
    match: Match
    reports: Array
    certificate: Certificate | None


class Scorer:
    """Gives each vector its ratio, and counts the work and the populations that have none.

    It tells `show` how much work is done, with a note for a progress bar.
    """

    def __init__(self, space: Instances, strategic: bool, show: Callable[[int, str], None]) -> None:
        self._space, self._strategic, self._show = space, strategic, show
        reports = "at equilibrium" if strategic else "truthful"
        self._what = f"{counted(space.shape.agents, 'agent')}, {reports}"
        self.work = self.tried = self.unsettled = 0
        self.failures = Failures()
        self.limit, self._best = math.inf, 0.0

    def score(self, values: Array) -> float:
        """The ratio, or −inf if there is none or the work is past its `limit`."""
        found = self.measure(values) if self.work < self.limit else None
        if found is None:
            return -math.inf
        self._best = max(self._best, found.ratio)
        self._show(self.work, f"{self._what}: ratio about {self._best:.3g}")
        return found.ratio

    def measure(self, values: Array, finely: bool = False) -> Scored | None:
        """The instance, if it has a ratio. `finely` tests its equilibrium by a finer search."""
        self.work += 1
        self.tried += 1
        try:
            with self.failures:
                return self._measure(values, finely)
        except Exception as error:
            error.add_note(f"{self._space.name} was given {self._space.shape.words}.")
            raise
        if self.failures.count == self.tried == _FIRST_FAILURES:
            raise self.why_none()
        return None

    def _measure(self, values: Array, finely: bool) -> Scored | None:
        match = Match(
            *self._space.build(values), search_budget=_FINE_SEARCH if finely else QUICK_SEARCH
        )
        reports, certificate = match.setting.y, None
        if self._strategic:
            end = worse_end(match, lambda: self._played(match), self._space.q)
            if end.status is not Status.EQUILIBRIUM:
                self.unsettled += 1
                return None
            reports, certificate = end.reports.ravel(), end.certificate
        outcome = outcome_of(match, match.board(reports), ties=False)
        if outcome.ratio is None:
            return None
        error, least = (error_of(risk, outcome.q) for risk in (outcome.risk, outcome.optimal_risk))
        enough = LEAST_ERROR * self._space.unit
        exact = least <= match.precision.nil and (outcome.ratio == 1 or error >= enough)
        if least < enough and not exact:
            return None
        return Scored(outcome.ratio, values, match, match.setting.shaped(reports), certificate)

    def _played(self, match: Match) -> Profile:
        game, people, budget = match.game, match.population, match.search_budget
        run = Simulator(game, people, search_budget=QUICK_SEARCH).run(_MOST_ROUNDS)
        searches = run.reports.size * (1 if match.setting.row_each else 3)
        self.work += (run.rounds + 1) * (1 if run.certificate.exact else searches)
        if budget > QUICK_SEARCH and run.status is Status.EQUILIBRIUM:
            if certificate := certificate_of(match, run.reports.ravel()):
                return Solution(reports=run.reports.ravel(), _match=match, _certificate=certificate)
            run = Simulator(game, people, start=run.reports, search_budget=budget).run(_FINE_ROUNDS)
        return run

    def why_none(self) -> Exception:
        """The error for a search in which no population had a ratio."""
        failed, first = self.failures.count, self.failures.first
        if first and failed == self.tried:
            first.add_note(
                f"{self._space.name} failed on every population of {self._space.shape.words}."
            )
            return first
        return NoWorstCase(
            f"none of {counted(self.tried, 'population')} of {self._space.shape.words} had a ratio"
            f" under {self._space.name}: play did not settle on {self.unsettled:,}, and the rule"
            f" gave no fit on {failed:,}. Raise the budget"
        )


def error_of(risk: float | None, q: float | None) -> float:
    """A risk in the labels' units. A deviance is about a squared error."""
    return typical_error(max(risk or 0.0, 0.0), q or 2.0)
