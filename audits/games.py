"""One game of an audit, taken as far as its budget allows, and its errors in the table's units."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..agents import BestResponse, Honest, Population, Strategy, View
from ..agents.columns import Shared
from ..games import Board, Mechanism, NoFit, Regression
from ..games.board import Prospect, expected
from ..games.costs import default_power
from ..games.linear.basis import root_weights, shared_basis
from ..games.models import FixedPredictions
from ..games.regression.mechanism import is_least_squares
from ..sim import NoDirectMethod, Run, Simulator, Status
from ..sim.analysis.equilibria import worse_end
from ..sim.core.match import Match
from ..sim.core.outcome import exponent
from ..sim.core.responses import respond
from ..sim.core.search import BUDGETED_ROWS, ENUMERATION_LIMIT
from ..sim.direct import solve
from ..sim.results.profile import Profile
from ..sim.results.statistics import Row
from ..support.arrays import ALL, Array, Indices, Mask, Values
from .rules import Limits, Method, Rule, fit_work

#: Which way each motive wants its predictions to move.
MOTIVES = {"accurate": 0, "lower": -1, "higher": 1}
ACCURATE, NOT_PLAYED = "accurate", "not_played"
#: The work for the game with everyone strategic, at an effort of 1.
PLAY = 4.0
#: At that effort, play that has not settled after so many rounds is taken to wander.
_MOST_ROUNDS = {Method.EXACT: 4000, Method.DESCENT: 24, Method.SEARCH: 3}
#: The reports that a search tries for each row: the fewest that the simulator takes.
_SEARCH_BUDGET = 16
#: About how many fits a turn takes, by descent and by simple lies.
_FITS = {Method.DESCENT: 6, Method.SEARCH: 9}
#: The least work of a round in which all agents search: their lies make fits tie, which is slow.
_LEAST_SEARCH = 0.3
#: Agents search only if the budget buys this many rounds of it.
_ROUNDS_OF_SEARCH = 10
#: A table is sampled if the budget buys fewer rounds than this.
_FEWEST_ROUNDS = 4
#: No sample has fewer agents, rows an agent, rows a weight or rows than these.
_FEWEST_AGENTS, _FEWEST_EACH, _FEWEST_A_WEIGHT, _CHEAP_ROWS = 30, 20, 40, 1000


class Allowance:
    """The work `left` for one task. The clock stops it only if the estimate is far too low."""

    def __init__(self, work: float) -> None:
        self.left, self.seconds = work, 4 * work + 60  # with time to compile
        self._deadline = time.monotonic() + self.seconds

    def allows(self, work: float) -> bool:
        """Whether there is room for `work` more."""
        return work <= self.left and time.monotonic() < self._deadline


class Errors(NamedTuple):
    """Each agent's mean squared and mean absolute error, expected if the rule draws lots."""

    squared: Array
    absolute: Array
    weights: Array

    @classmethod
    def of(cls, prospect: Prospect, people: Population) -> "Errors":
        """The errors of predictions for the rows of `people`. A ballot's is its L1 distance."""
        means = np.zeros((2, len(people.y)))
        for chance, z in prospect:
            sizes = np.abs(z - people.y.ravel()).reshape(len(people.y), -1).sum(axis=1)
            means += chance * sizes**2, chance * sizes
        return cls(people.by_agent(means[0]), people.by_agent(means[1]), people.agent_weights)

    def each(self, power: int) -> Array:
        """Each agent's root mean squared error, or at `power` 1 its mean absolute error."""
        return np.sqrt(self.squared) if power == 2 else self.absolute

    def overall(self, power: int, agents: Mask | slice = ALL) -> float:
        """The same on all the rows of `agents`. NaN if there are none."""
        means, weights = (
            (self.squared if power == 2 else self.absolute)[agents],
            self.weights[agents],
        )
        return float(means @ weights / weights.sum()) ** (1 / power) if len(means) else np.nan

    def cells(self) -> Row:
        """Both overall errors, by their names in the table of games."""
        return {"rmse": self.overall(2), "mae": self.overall(1)}


@dataclass(frozen=True, eq=False)
class Trial:
    """What came of some agents' being `strategic`: in the long run, if play did not settle.

    The errors and predictions are for the whole table, also if `result` is for a `sample`.
    """

    strategic: Mask
    errors: Errors
    predictions: Array
    result: Profile
    work: float
    status: str = str(Status.EQUILIBRIUM)
    which_equilibrium: str | None = None
    sample: Indices | None = None


class Arena:
    """One rule and motive on one table: the `honest` fit, and the games measured against it."""

    def __init__(self, rule: Rule, motive: str, effort: float, seed: int) -> None:
        self.rule, self.motive, self.effort, self.seed = rule, motive, effort, seed
        self.sign, self.people = MOTIVES[motive], rule.people
        self.match = Match(rule.game, rule.people, search_budget=_SEARCH_BUDGET)
        #: The exponent of the loss by which agents judge their errors.
        self.power = 1 if rule.game.total else default_power(rule.mechanism.q)
        self.everyone = np.ones(len(rule.people), dtype=bool)
        self.honest = self.score(~self.everyone, self.match.setting.y)
        self.board = self.honest.result._board
        self.tolerance = self.match.tolerance(self.board)

    def error(self, trial: Trial) -> float:
        """The overall error, at the agents' own loss."""
        return trial.errors.overall(self.power)

    def gains(self, errors: Errors, predictions: Array) -> Array:
        """By agent, the cut in its error, or how far its predictions move the way that it wants."""
        if self.sign:
            return self.sign * self.people.by_agent(predictions - self.honest.predictions)
        return self.honest.errors.each(self.power) - errors.each(self.power)

    def score(self, strategic: Mask, reports: Array) -> Trial:
        """The trial in which these agents make their part of `reports`, and the rest are honest."""
        reports = np.where(strategic[self.match.setting.owner], reports, self.match.setting.y)
        result = Profile(reports=reports, status=Status.REST, _match=self.match, _certificate=None)
        return self._settled(strategic, result, self.rule.fit_work)

    def _settled(self, strategic: Mask, result: Profile, work: float) -> Trial:
        prospect = result._board.prospect()
        errors = Errors.of(prospect, self.people)
        return Trial(strategic, errors, np.array(expected(prospect)), result, work)

    def trial(self, strategic: Mask, budget: float) -> Trial:
        """The game in which these agents have the motive, and the rest are honest."""
        if self.sign:
            return self.score(strategic, self.pushes)
        rows = _affordable_rows(self.rule, budget, self.seed)
        if rows is not None and not isinstance(self.honest.result.model, FixedPredictions):
            return self._on_sample(strategic, rows, budget)
        result, work, which = self._solve_or_play(strategic, budget)
        if result.status is Status.EQUILIBRIUM:
            return replace(self._settled(strategic, result, work), which_equilibrium=which)
        squared, absolute = (result.average_errors(q)[1] for q in (2, 1))
        errors, z = Errors(squared, absolute, self.people.agent_weights), result.average.predictions
        return Trial(strategic, errors, z.ravel(), result, work, str(result.status), which)

    def _solve_or_play(self, strategic: Mask, budget: float) -> tuple[Profile, float, str | None]:
        """The game's `worse_end`, its work, and which of many equilibria that is."""
        match = Match(self.rule.game, self._cast(strategic, BestResponse()))
        work = 1e-3 + 3 * self.rule.fit_work + 4e-7 * self.people.y.size

        def play() -> Run:
            nonlocal work
            run, played = self.play(strategic, budget)
            work += played
            return run

        end = worse_end(match, play, exponent(match.game))
        if not match.game.mechanism.many_equilibria:
            return end, work, None
        if not isinstance(end, Run):
            return end, work, "firm"
        try:
            solve(match)
        except NoDirectMethod:
            return end, work, "only_play"
        return end, work, "play"

    def _cast(self, strategic: Mask, strategy: Strategy) -> Population:
        cast = Shared((Honest(), strategy), strategic.astype(np.intp))
        return self.people.replace(strategy=cast.select(ALL))

    def play(self, strategic: Mask, budget: float) -> tuple[Run, float]:
        """Play in turn from the truth, for the rounds that `budget` buys, and their work."""
        strategy, turn_work = self.plan(_ROUNDS_OF_SEARCH * len(strategic), budget)
        count = int(strategic.sum())
        round_work = 1e-4 * min(count + 1, 12) + turn_work * count
        if self.rule.method is Method.SEARCH:
            round_work = max(round_work, _LEAST_SEARCH * strategic.mean())
        rounds = int(max(min(budget / round_work, self.effort * _MOST_ROUNDS[self.rule.method]), 2))
        people = self._cast(strategic, strategy)
        simulator = Simulator(self.rule.game, people, search_budget=_SEARCH_BUDGET)
        run = simulator.run(rounds, Allowance(budget).seconds)
        return run, run.rounds * round_work

    def plan(self, turns: float, budget: float) -> tuple[Strategy, float]:
        """What agents do, and a turn's work: simple lies if `turns` searches pass the `budget`."""
        rule, people = self.rule, self.people
        each, width = people.y.size / len(people), people.x.shape[1]
        if rule.method is Method.SEARCH:
            fits = _SEARCH_BUDGET * min(each, BUDGETED_ROWS)
            if rule.choices:  # every report is tried, if they are few enough
                fits = np.minimum(2.0 ** people.sizes.clip(max=64), ENUMERATION_LIMIT).mean()
            if turns * fits * rule.fit_work > budget:
                return SimpleLiar(), _FITS[rule.method] * rule.fit_work
            return BestResponse(), fits * rule.fit_work
        if rule.method is Method.DESCENT:
            return BestResponse(), _FITS[rule.method] * rule.fit_work
        if is_least_squares(rule.mechanism) or people.dimensions:
            per_row = 1e-9 * (width + 2) * (4 if each == 1 else width + 50)
            return BestResponse(), 5e-6 * (each > 1) + per_row * each
        if each == 1 and people.items is None:
            return BestResponse(), rule.fit_work
        return BestResponse(), rule.slowness * (1.2e-4 + 2e-6 * each)

    def _on_sample(self, strategic: Mask, rows: Indices, budget: float) -> Trial:
        """Play on some rows, and move the whole table's fit as far as the sample's moved."""
        people, setting = self.people, self.match.setting
        limits = Limits((setting.lo[rows], setting.hi[rows]))
        part = Arena(replace(self.rule.on_rows(rows), limits=limits), ACCURATE, self.effort, 0)
        liars = strategic[people.owner[rows][part.people.first_rows]]
        result, work, which = part._solve_or_play(liars, budget)
        states = [result.reports]
        if isinstance(result, Run) and result.status is not Status.EQUILIBRIUM:
            later = range(result.rounds // 2 + 1, result.rounds + 1)[-_FEWEST_ROUNDS:]
            states = [reports for reports in result.replay(later) if reports is not None]
        before, *after = (
            np.ravel(result.fit_to(reports).predict(people.x))
            for reports in (part.people.y, *states)
        )
        moved = np.clip(self.honest.predictions + after - before, *self.rule.mechanism.domain)
        errors = Errors.of([(1 / len(moved), z) for z in moved], people)
        work, status = work + len(moved) * self.rule.fit_work, str(result.status)
        return Trial(strategic, errors, moved.mean(axis=0), result, work, status, which, rows)

    @cached_property
    def pushes(self) -> Array:
        """What agents report if they want their predictions low or high: on each row, a bound.

        Under a linear rule that is their best report, whatever the others do.
        """
        board, people, setting = self.board, self.people, self.match.setting
        mechanism = self.rule.mechanism
        if board.linear is None:
            pull = np.ones(len(setting.y)) if board.direction is None else board.direction
        elif setting.row_each:
            pull = board.linear.slopes
        elif isinstance(mechanism, Regression) and is_projection(mechanism, board):
            basis, owner = shared_basis(setting, mechanism.fit_intercept), setting.owner
            pull = np.sum([q * np.bincount(owner, basis.weighed(q))[owner] for q in basis.q.T], 0)
        else:
            pull, roots = np.empty(len(setting.y)), root_weights(setting)
            for rows in map(people.rows, range(len(people))):
                span, image = board.linear.own_block(rows)
                pull[rows] = span @ roots[rows] @ image
        way = self.sign * pull
        lies = np.where(way > 1e-12, setting.hi, np.where(way < -1e-12, setting.lo, setting.y))
        return np.asarray(setting.nearest_allowed(ALL, lies))

    def best_lie(self, agent: int, responds: bool) -> Values:
        """An agent's best report while the rest are honest. A search tries the simple lies too."""
        match, board, setting = self.match, self.board, self.match.setting
        rows, own = match.players.rows(agent), match.by_row.rows(agent)
        if self.sign:
            return self.pushes[rows]
        lies = [respond(match, board, agent, self.tolerance).report] if responds else []
        if self.rule.method is Method.SEARCH:
            known = setting.x[own], setting.y[own], self.honest.predictions[own], setting.scale
            for lie in _simple_lies(*known):
                allowed = setting.nearest_allowed(own, lie)
                lies.append(allowed[0] if isinstance(rows, int) else allowed)
        best, least = setting.y[rows], match.costs.of_player(board, agent)
        for lie in lies:
            try:
                cost = match.costs.of_player(board, agent, lie)
            except NoFit:
                continue
            if cost < least * (1 - 1e-9):
                best, least = lie, cost
        return best

    def cells(self, trial: Trial) -> Row:
        """What the table of games says of a trial."""
        group, result, power, people = trial.strategic, trial.result, self.power, self.people
        moved = self.match.setting.shaped(trial.predictions - self.honest.predictions)
        moved[np.abs(moved) <= self.tolerance] = 0.0
        played = people.owner if trial.sample is None else people.owner[trial.sample]
        lies = np.abs(result.reports - result.people.y)[group[played]]
        ratio = result.average.ratio
        if trial.sample is not None:
            least = self.honest.result.outcome.optimal_risk if result.outcome.q == 2 else None
            ratio = self.error(trial) ** 2 / least if least else None
        before, after = self.honest.errors, trial.errors
        shares = trial.predictions[: people.dimensions or 0]
        return trial.errors.cells() | {
            "count": int(group.sum()),
            "status": trial.status,
            "ratio": ratio,
            "shift": self.match.setting.mean(moved),
            "mean_move": self.match.setting.mean(np.abs(moved)),
            "largest_move": float(np.abs(moved).max()),
            "mean_lie": float(lies.sum() / max(lies.size, 1)),
            "largest_lie": float(lies.max(initial=0.0)),
            "honest_harm": after.overall(power, ~group) - before.overall(power, ~group),
            "strategic_gain": before.overall(power, group) - after.overall(power, group),
            "funded": int((shares > self.tolerance).sum()) or None,
            "rounds": result.rounds if isinstance(result, Run) else None,
            "which_equilibrium": trial.which_equilibrium,
            "simple_lies": SimpleLiar() in result.people.strategies.kinds,
            "sampled_rows": None if trial.sample is None else len(trial.sample),
        }


def is_projection(rule: Mechanism, board: Board) -> bool:
    """Whether it is plain least squares, whose errors are orthogonal to all that a lie moves."""
    plain = isinstance(rule, Regression) and rule.regularizer is None and rule.q == 2
    return plain and is_least_squares(rule) and board.linear is not None


def _simple_lies(x: Array, y: Array, predictions: Array, scale: float) -> Iterator[Array]:
    """Reports on an agent's rows, not yet cut down to the bounds.

    They are: the lowest or highest report throughout; each row's miss overstated a little or
    wholly; every row shifted by the mean miss, once or four times; and one's own least-squares fit.
    """
    miss, far = y - predictions, 10 * scale
    sides = np.sign(miss) * (np.abs(miss) > 1e-9 * scale)
    design = np.column_stack([np.ones(len(y)), x - x.mean(axis=0)])
    for shift in (-far, far, miss, far * sides, miss.mean(), 4 * miss.mean()):
        yield y + shift
    yield design @ np.linalg.lstsq(design, y)[0]


@dataclass(frozen=True)
class SimpleLiar(Strategy):
    """Makes the best of the simple lies and the truth, if that is better than its report."""

    strategic = False  # or else each quiet round would end in a full search
    deterministic = True

    def __call__(self, view: View) -> Values:
        y = np.atleast_1d(view.label)
        x = np.reshape(view.x, (len(y), np.size(view.x) // len(y)))
        best, least = view.report, view.cost() * (1 - 1e-6)
        for lie in map(view.allowed, [y, *_simple_lies(x, y, view.prediction, view.scale)]):
            if (cost := view.cost(lie)) < least:
                best, least = lie, cost * (1 - 1e-6)
        return best


def _affordable_rows(rule: Rule, budget: float, seed: int) -> Indices | None:
    """A sample on which a few rounds fit in `budget`, or None to play the whole table."""
    people = rule.people
    if rule.method is Method.EXACT or people.items is not None or people.dimensions:
        return None
    (rows, width), agents = people.x.shape, len(people)
    each = whole = rows / agents

    def too_dear(rounds: int) -> bool:
        fit = rule.slowness * fit_work(int(agents * each), width)
        return rounds * agents * _FITS[rule.method] * fit > budget

    if not too_dear(_FEWEST_ROUNDS):
        return None
    while too_dear(4 * _FEWEST_ROUNDS) and 0.8 * agents * each > _FEWEST_A_WEIGHT * (width + 1):
        if 0.8 * each > max(_FEWEST_EACH, agents / 2, _CHEAP_ROWS / agents):
            each *= 0.8
        elif 0.8 * agents > _FEWEST_AGENTS:
            agents = int(0.8 * agents)
        else:
            break
    smaller = (agents, each) != (len(people), whole)
    return draw_rows(people, agents, each / whole, seed) if smaller else None


def draw_rows(people: Population, agents: int, share: float, seed: int) -> Indices:
    """About `share` of the rows of each of so many `agents`, drawn at random."""
    rng = np.random.default_rng(seed)
    parts = [
        rng.choice(own := people.rows(agent), max(round(share * len(own)), 1), replace=False)
        for agent in rng.choice(len(people), agents, replace=False)
    ]
    return np.sort(np.concatenate(parts))
