"""What each agent could gain by misreporting alone, while all the others tell the truth."""

from collections.abc import Iterator

import numpy as np

from ...games import Board
from ...games.arrays import Array, Indices
from ...games.linear import LinearBoard
from ...sim.match import Match
from ...sim.responses import respond
from . import budgets
from .candidates import Candidate

_SIMPLE_LIES = 7


def lone_costs(rule: Candidate, match: Match, board: Board, order: Indices, budget: float) -> Array:
    """Each agent's least cost on the truthful `board`. NaN for those in `order` beyond `budget`.

    Without exact best responses it is the least under a few simple lies.
    """
    people = match.people
    if len(people) == len(people.y) and isinstance(board, LinearBoard):
        return _linear_costs(match, board)
    if not rule.exact:
        each = _SIMPLE_LIES * budgets.fit_work(people)
    elif len(people) == len(people.y):
        each = budgets.fit_work(people)
    else:
        each = budgets.round_work(match.game, people) / len(people)
    costs = np.full(len(people), np.nan)
    for agent in order[: max(int(budget / each), 1)].tolist():
        if rule.exact or (match.basic[agent] and board.direction is not None):
            lies = [respond(match, board, agent).report]
        else:
            lies = list(simple_lies(match, board, agent))
        costs[agent] = min(match.costs.of_player(board, agent, lie) for lie in [None, *lies])
    return costs


def _linear_costs(match: Match, board: LinearBoard) -> Array:
    """All one-row agents at once: a report r moves one's own prediction by Hᵢᵢ · (r − y)."""
    setting, slopes = match.setting, board.slopes
    miss = setting.y - board.predictions()
    reach = np.clip(miss, slopes * (setting.lo - setting.y), slopes * (setting.hi - setting.y))
    return np.asarray((miss - reach) ** 2)


def simple_lies(match: Match, board: Board, agent: int) -> Iterator[Array]:
    """Lies that need no search, each cut down to the bounds.

    They are: the lowest or highest report throughout; each row's miss overstated a little or
    wholly; every row shifted by the mean miss, once or four times; and one's own least-squares fit.
    """
    setting, rows = match.setting, match.players.rows(agent)
    own = np.atleast_1d(rows)
    y = setting.y[own]
    miss, far = y - board.predictions(own), 10 * setting.scale
    design = np.column_stack([np.ones(len(y)), setting.x[own] - setting.x[own].mean(axis=0)])
    own_fit = design @ np.linalg.lstsq(design, y)[0]
    shifts = (-far, far, miss, far * np.sign(miss), miss.mean(), 4 * miss.mean(), own_fit - y)
    for shift in shifts:
        lie = setting.nearest_allowed(own, y + shift)
        yield lie[0] if isinstance(rows, int) else lie
