"""What each agent could gain, and what harm it would do, if all the others told the truth."""

from typing import NamedTuple

import numpy as np

from ...agents import BestResponse
from ...games import NoFit
from ...sim.core.responses import respond
from ...support.arrays import Array, Indices, Values
from .budgets import Allowance
from .candidates import Method
from .lies import simple_lies
from .plans import plan_for
from .projection import added_squares, is_projection
from .trial import Arena


class Alone(NamedTuple):
    """By agent: the cut in its own error, and the rise in the overall one. NaN if not tried.

    `reports` holds the lie of each agent that was tried, and otherwise the truth.
    """

    gains: Array
    harms: Array
    reports: Array

    @property
    def order(self) -> Indices:
        """The agents, starting with those who gain most or do most harm."""
        ranks = [np.argsort(np.argsort(-each, kind="stable")) for each in (self.gains, self.harms)]
        return np.argsort(np.minimum(*ranks), kind="stable")


def each_alone(arena: Arena, order: Indices, budget: Allowance) -> Alone:
    """Try the agents in `order`, at least the first and then while `budget` lasts."""
    candidate, board, people = arena.candidate, arena.board, arena.candidate.people
    costs, errors = np.full((2, len(people)), np.nan)
    reports, projection = people.y.copy(), is_projection(candidate.game.mechanism, board)
    total = float(arena.honest.squared @ people.sizes)
    if at_once := len(people) == len(people.y) and board.linear is not None:
        reports, moves = _linear_lies(arena, board.linear.slopes)
        costs = (people.y - arena.predictions - moves) ** 2
        if projection:
            errors = np.sqrt((total + (reports - people.y) * moves) / len(people.y))
    plan = plan_for(candidate, len(people), budget.left)
    work = 1e-4 + plan.turn_work + (1e-4 if projection else candidate.fit_work)
    for count, agent in enumerate([] if at_once and projection else order):
        if count and not budget.allows(work):
            break
        budget.left -= work
        rows = arena.match.players.rows(int(agent))
        if not at_once:
            reports[rows], costs[agent] = _best_lie(
                arena, int(agent), plan.strategy == BestResponse()
            )
        if projection:
            added = added_squares(board, rows, reports[rows] - people.y[rows])
            errors[agent] = np.sqrt((total + added) / len(people.y))
        else:
            errors[agent] = arena.error(arena.lone_lie(int(agent), reports))
    gains = arena.honest.each(arena.power) - costs ** (1 / arena.power)
    harms = errors - arena.error()
    gains[gains <= arena.tolerance] = harms[np.abs(harms) <= arena.tolerance] = 0.0
    return Alone(gains, harms, reports)


def _linear_lies(arena: Arena, slopes: Array) -> tuple[Array, Array]:
    """All one-row agents' best reports, and how far each moves its own prediction: Hᵢᵢ · lie."""
    setting = arena.match.setting
    steps = np.divide(setting.y - arena.predictions, slopes, out=0 * slopes, where=slopes != 0)
    reports = np.clip(setting.y + steps, setting.lo, setting.hi)
    return reports, slopes * (reports - setting.y)


def _best_lie(arena: Arena, agent: int, responds: bool) -> tuple[Values, float]:
    """The best report found, with its cost. Where none is exact, the simple lies are tried too."""
    match, board, setting = arena.match, arena.board, arena.match.setting
    rows, own = match.players.rows(agent), arena.candidate.people.rows(agent)
    lies = [respond(match, board, agent, arena.tolerance).report] if responds else []
    if arena.candidate.method is Method.SEARCH:
        for lie in simple_lies(
            setting.x[own], setting.y[own], arena.predictions[own], setting.scale
        ):
            allowed = setting.nearest_allowed(own, lie)
            lies.append(allowed[0] if isinstance(rows, int) else allowed)
    best, least = setting.y[rows], match.costs.of_player(board, agent)
    for lie in lies:
        try:
            cost = match.costs.of_player(board, agent, lie)
        except NoFit:
            continue
        if cost < least * (1 - 1e-12):
            best, least = lie, cost
    return best, least
