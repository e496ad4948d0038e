"""One game, taken as far as its budget allows, and its errors in the table's own units."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...agents import BestResponse, Honest, Population, Strategy
from ...agents.columns import Shared
from ...games import Game
from ...games.board import Prospect, expected
from ...games.costs import default_power
from ...games.models import FixedPredictions, Model
from ...sim import NoDirectMethod, Run, Simulator, Status, equilibrium
from ...sim.core.match import Match
from ...sim.results.profile import Profile
from ...support.arrays import Array, Indices, Mask
from . import budgets
from .candidates import Candidate, Method
from .plans import SEARCH_BUDGET, affordable_rows, on_rows, plan_of_play

NOT_PLAYED = "not_played"
#: Which of many equilibria a game shows, as `Verdict.which_equilibrium` describes.
FIRM, PLAY, ONLY_PLAY = "firm", "play", "only_play"
#: The least work of a round, since the long run of play that wanders takes fits of its own.
_LEAST_ROUND = 1e-3
#: The same where all agents search: their lies make fits tie, and those are far slower.
_LEAST_SEARCH = 0.4
#: The long run of play on a sample is taken from at most this many rounds.
_SAMPLED_STATES = 5


def loss_power(game: Game) -> int:
    """The exponent of the loss that agents minimise on their own rows."""
    return default_power(game.mechanism.q)


class Errors(NamedTuple):
    """Each agent's mean squared and mean absolute error, expected if the rule draws lots."""

    squared: Array
    absolute: Array
    sizes: Indices

    @classmethod
    def of(cls, prospect: Prospect, people: Population) -> "Errors":
        """The errors of predictions for the rows of `people`."""
        squared, absolute = (
            np.bincount(people.owner, sum(p * np.abs(z - people.y) ** q for p, z in prospect))
            for q in (2, 1)
        )
        return cls(squared / people.sizes, absolute / people.sizes, people.sizes)

    def each(self, power: int) -> Array:
        """Each agent's root mean squared error, or at `power` 1 its mean absolute error."""
        return np.sqrt(self.squared) if power == 2 else self.absolute

    def overall(self, power: int, agents: Mask | slice = slice(None)) -> float:
        """The same on all the rows of `agents`."""
        means = (self.squared if power == 2 else self.absolute)[agents]
        return float(np.average(means, weights=self.sizes[agents]) ** (1 / power))


@dataclass(frozen=True, eq=False)
class Trial:
    """What came of some agents' being `strategic`: in the long run, if play did not settle.

    The errors and predictions are for the whole table, also if the game was played on a `sample`.
    The `reports` are the last ones made in the game.
    """

    strategic: Mask
    errors: Errors
    predictions: Array
    reports: Array
    work: float
    status: str = str(Status.EQUILIBRIUM)
    result: Profile | None = None
    sample: Indices | None = None
    which_equilibrium: str | None = None


class Arena:
    """One rule on one table: its honest fit, and the games that are measured against that."""

    def __init__(self, candidate: Candidate, seed: int) -> None:
        self.candidate, self.seed, self.power = candidate, seed, loss_power(candidate.game)
        self.match = Match(candidate.game, candidate.people, search_budget=SEARCH_BUDGET)
        #: The truthful board, on which nobody moves.
        self.board = self.match.board(candidate.people.y)
        self.predictions = np.array(self.board.predictions())
        self.honest = Errors.of(self.board.prospect(), candidate.people)
        self.tolerance = self.match.tolerance(self.board)
        self.everyone = np.ones(len(candidate.people), dtype=bool)

    def error(self, trial: Trial | None = None) -> float:
        """The overall error at the agents' own loss: in `trial`, or with everyone honest."""
        return (trial.errors if trial else self.honest).overall(self.power)

    def score(self, strategic: Mask, reports: Array) -> Trial:
        """The trial in which agents make these reports, whatever the others do."""
        prospect, work = self.match.board(reports).prospect(), self.candidate.fit_work
        errors = Errors.of(prospect, self.candidate.people)
        return Trial(strategic, errors, np.asarray(expected(prospect)), reports, work)

    def lone_lie(self, agent: int, reports: Array) -> Trial:
        """The trial in which `agent` makes its part of `reports`, and the rest tell the truth."""
        people, liar = self.candidate.people, np.arange(len(self.everyone)) == agent
        return self.score(liar, np.where(people.owner == agent, reports, people.y))

    def play(self, strategic: Mask, budget: float) -> Trial:
        """The trial in which the `strategic` agents want accurate predictions."""
        rows = affordable_rows(self.candidate, budget, self.seed)
        if rows is not None and not isinstance(self._model, FixedPredictions):
            return self._play_sample(strategic, rows, budget)
        result, work, which = solve_or_play(self.candidate, strategic, budget)
        squared, absolute = (result.average_errors(q)[1] for q in (2, 1))
        errors, status = Errors(squared, absolute, self.honest.sizes), str(result.status)
        found = errors, result.average.predictions, result.reports
        return Trial(strategic, *found, work, status, result, which_equilibrium=which)

    @cached_property
    def _model(self) -> Model:
        return fit_to(self.candidate, self.candidate.people.y)

    def _play_sample(self, strategic: Mask, rows: Indices, budget: float) -> Trial:
        """Play on some rows, and move the whole table's fit as far as the sample's moved."""
        people, part = self.candidate.people, on_rows(self.candidate, self.match.setting, rows)
        result, work, which = solve_or_play(
            part, strategic[people.owner[rows][part.people.first_rows]], budget
        )
        states: Iterable[Array | None] = [result.reports]
        if isinstance(result, Run) and result.status is not Status.EQUILIBRIUM:
            later = range(result.rounds // 2 + 1, result.rounds + 1)
            states = result.replay(later[-_SAMPLED_STATES:])
        offset = self.predictions - np.ravel(fit_to(part, part.people.y).predict(people.x))
        moved = [np.ravel(fit_to(part, r).predict(people.x)) for r in states if r is not None]
        domain = part.game.mechanism.domain
        prospect = [(1 / len(moved), np.clip(z + offset, *domain)) for z in moved]
        found = Errors.of(prospect, people), np.asarray(expected(prospect)), result.reports
        work += self.candidate.fit_work
        return Trial(strategic, *found, work, str(result.status), result, rows, which)

    def ratio(self, trial: Trial) -> float | None:
        """The ratio in a trial that was played."""
        assert trial.result is not None
        if trial.sample is None:
            return trial.result.average.ratio
        mechanism, setting = self.candidate.game.mechanism, self.match.setting
        least = mechanism.least_risk(setting, 2) if mechanism.q == 2 else None
        return self.error(trial) ** 2 / least if least else None

    def under(self, game: Game) -> "Arena":
        """The same rule and table, with other reports allowed."""
        return Arena(replace(self.candidate, game=game), self.seed)


def fit_to(candidate: Candidate, reports: Array) -> Model:
    """The rule's fit to `reports`."""
    return candidate.game.mechanism.fit(
        x=candidate.people.x, y=reports, owner=candidate.people.owner
    )


def solve_or_play(
    candidate: Candidate, strategic: Mask, budget: float
) -> tuple[Profile, float, str | None]:
    """The equilibrium if it can be solved directly, or else the end of play, with its work.

    Under a rule with many equilibria it is the worse of the two, and the last part says which.
    """
    game, people = candidate.game, candidate.people
    work = 5e-3 + 4 * candidate.fit_work + 4e-7 * len(people.y)
    many = game.mechanism.many_equilibria and strategic.any()
    try:
        solved = equilibrium(game, _casting(people, strategic, BestResponse()))
    except NoDirectMethod:
        solved = None
    if solved is not None and not many:
        return solved, work, None
    strategy, turn_work = plan_of_play(candidate, budget)
    round_work = 2e-5 + turn_work * np.count_nonzero(strategic)
    if candidate.method is Method.SEARCH:
        round_work = max(round_work, _LEAST_SEARCH * strategic.mean())
    run = play_from_truth(game, _casting(people, strategic, strategy), budget, round_work)
    work += run.rounds * round_work
    if solved is None:
        return run, work, ONLY_PLAY if many else None
    ended = run.status is not Status.BUDGET  # the first rounds overshoot where play will end
    if ended and run.average.risk > solved.outcome.risk * (1 + 1e-9):
        return run, work, PLAY
    return solved, work, FIRM


def _casting(people: Population, strategic: Mask, strategy: Strategy) -> Population:
    cast = Shared((Honest(), strategy), strategic.astype(np.intp))
    return people.replace(strategy=cast.select(slice(None)))


def play_from_truth(game: Game, people: Population, budget: float, round_work: float) -> Run:
    """Round-robin play from the truth, for the rounds that `budget` buys."""
    rounds = max(int(budget / max(round_work, _LEAST_ROUND)), 2)
    simulator = Simulator(game, people, search_budget=SEARCH_BUDGET)
    return simulator.run(rounds, budgets.clock_limit(budget))
