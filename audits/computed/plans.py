"""How much of a game a budget buys: how hard agents search, for how long, and on which rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...agents import BestResponse, Strategy
from ...games import Game, Setting
from ...games.regression.mechanism import is_least_squares
from ...sim.core.search import BUDGETED_ROWS, ENUMERATION_LIMIT
from ...support.arrays import Indices
from . import budgets
from .candidates import Candidate, Method
from .lies import SIMPLE_LIES, SimpleLiar

#: The reports that a search tries for each row: the fewest that the simulator takes.
SEARCH_BUDGET = 16
#: About how many fits a descent takes in a turn.
_DESCENT_FITS = 6
#: Agents search only if the budget buys this many rounds of it.
_ROUNDS_OF_SEARCH = 6
#: A table is sampled if the budget buys fewer rounds than this.
_FEWEST_ROUNDS = 4
#: No sample has fewer agents, rows an agent or rows a weight than these.
_FEWEST_AGENTS, _FEWEST_EACH, _FEWEST_A_WEIGHT = 30, 20, 40
#: A fit to fewer rows than this is hardly quicker.
_CHEAP_ROWS = 1000


class TurnPlan(NamedTuple):
    """What strategic agents do on their turn, and the work of one."""

    strategy: Strategy
    turn_work: float


def plan_for(candidate: Candidate, turns: float, budget: float) -> TurnPlan:
    """Best responses, or simple lies if `turns` searches would not fit in `budget`."""
    people = candidate.people
    (rows, width), agents = people.x.shape, len(people)
    if candidate.method is Method.DESCENT:
        return TurnPlan(BestResponse(), _DESCENT_FITS * candidate.fit_work)
    if candidate.method is Method.SEARCH:
        search = SEARCH_BUDGET * min(rows / agents, BUDGETED_ROWS) * candidate.fit_work
        if candidate.game.choices is not None:  # every report is tried, if they are few enough
            search = np.minimum(2.0 ** people.sizes.clip(max=64), ENUMERATION_LIMIT).mean()
            search *= candidate.fit_work
        if turns * search <= budget:
            return TurnPlan(BestResponse(), search)
        return TurnPlan(SimpleLiar(), (SIMPLE_LIES + 2) * candidate.fit_work)
    if is_least_squares(candidate.game.mechanism):
        return TurnPlan(BestResponse(), 5e-6 + 1e-9 * (width + 2) * (width + 50) * rows / agents)
    if agents == rows and people.items is None:
        return TurnPlan(BestResponse(), candidate.fit_work)
    return TurnPlan(BestResponse(), candidate.slowness * (1.2e-4 + 2e-6 * rows / agents))


def plan_of_play(candidate: Candidate, budget: float) -> TurnPlan:
    """The plan for rounds in which every agent has a turn."""
    return plan_for(candidate, _ROUNDS_OF_SEARCH * len(candidate.people), budget)


def affordable_rows(candidate: Candidate, budget: float, seed: int) -> Indices | None:
    """A sample on which a few rounds fit in `budget`, or None to play the whole table."""
    people = candidate.people
    (rows, width), agents = people.x.shape, len(people)
    if candidate.method is Method.EXACT or people.items is not None:
        return None
    fits = _DESCENT_FITS if candidate.method is Method.DESCENT else SIMPLE_LIES + 2
    each = whole = rows / agents

    def too_dear(rounds: int) -> bool:
        fit = candidate.slowness * budgets.fit_work(int(agents * each), width)
        return rounds * agents * fits * fit > budget

    if not too_dear(_FEWEST_ROUNDS):
        return None
    while too_dear(4 * _FEWEST_ROUNDS) and 0.8 * agents * each > _FEWEST_A_WEIGHT * (width + 1):
        if 0.8 * each > max(_FEWEST_EACH, agents / 2, _CHEAP_ROWS / agents):
            each *= 0.8
        elif 0.8 * agents > _FEWEST_AGENTS:
            agents = int(0.8 * agents)
        else:
            break
    return (
        None
        if (agents, each) == (len(people), whole)
        else draw_rows(candidate, agents, each / whole, seed)
    )


def draw_rows(candidate: Candidate, agents: int, share: float, seed: int) -> Indices:
    """About `share` of the rows of each of so many `agents`, drawn at random."""
    rng, people = np.random.default_rng(seed), candidate.people
    parts = [
        rng.choice(own := people.rows(agent), max(round(share * len(own)), 1), replace=False)
        for agent in rng.choice(len(people), agents, replace=False)
    ]
    return np.sort(np.concatenate(parts))


def on_rows(candidate: Candidate, setting: Setting, rows: Indices) -> Candidate:
    """`candidate` on some rows of its `setting`, each with its bounds in the whole table."""
    choices = None if candidate.game.choices is None else candidate.game.choices.tolist()
    game = Game(candidate.game.mechanism, (setting.lo[rows], setting.hi[rows]), choices)
    return replace(candidate, game=game, people=candidate.people.take(rows))
