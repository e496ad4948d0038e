"""How a rule's error changes with the strategic share, and with the size of lie allowed."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...agents import BestResponse, Honest, Population
from ...games import Game, SolverError, Within
from ...sim.profile import Profile
from ...tables.statistics import ERROR, STATUSES, Row, statistics
from .budgets import solve_work
from .candidates import Candidate
from .trial import loss_power, settle, status_of, work_done

SHARES = (0.1, 0.25, 0.5, 0.75)
LIES = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)
MOST_DRAWS = 20
_CHANGES = ("honest_harm", "strategic_gain")
MEASURES = ("ratio", "rmse", "mae", *_CHANGES)


class Sample(NamedTuple):
    """One game's status, its `MEASURES`, and the work that it took."""

    status: str
    values: tuple[float, ...]
    work: float


def sample(game: Game, people: Population, budget: float) -> Sample:
    """Settle one game and measure it."""
    try:
        return measured(settle(game, people, budget))
    except SolverError:
        return Sample(ERROR, (), solve_work(people))


def measured(result: Profile) -> Sample:
    """Long-run values. Harm and gain are changes in a group's error, at the rule's own loss."""
    game, people, ratio = result.game, result.people, result.average.ratio
    before, after = result.costs[0], result.average_costs
    errors = [
        float(np.average(result.average_errors(q)[1], weights=people.sizes)) ** (1 / q)
        for q in (2, 1)
    ]
    strategic = people.strategies.each(lambda strategy: strategy != Honest())

    def change(group: Any) -> float:
        if not group.any():
            return np.nan
        weights, root = people.sizes[group], 1 / loss_power(game)
        then, now = (np.average(costs[group], weights=weights) for costs in (before, after))
        return float(now**root - then**root)

    values = (np.nan if ratio is None else ratio, *errors, change(~strategic), -change(strategic))
    return Sample(status_of(result), values, work_done(result))


def summary(samples: list[Sample]) -> Row:
    """Counts by status, and each measure's statistics over the games that did not fail."""
    statuses = [one.status for one in samples]
    row: Row = {"runs": len(samples)}
    row |= {status: statuses.count(status) for status in STATUSES}
    known = [one.values for one in samples if one.status != ERROR]
    for k, name in enumerate(MEASURES):
        least = -math.inf if name in _CHANGES else 0.0
        row |= statistics(name, np.array([values[k] for values in known]), (least, math.inf))
    return row


def by_share(rule: Candidate, budget: float, seed: int) -> list[Row]:
    """The shares between none and all. Who is strategic is drawn again while `budget` lasts.

    Within a draw, a larger share contains every agent of a smaller one.
    """
    agents = len(rule.people)
    counts = sorted({round(share * agents) for share in SHARES} - {0, agents})
    samples: dict[int, list[Sample]] = {count: [] for count in counts}
    spent = 0.0
    for draw in range(1, MOST_DRAWS + 1):
        for count in counts:
            shares = {BestResponse(): count / agents, Honest(): 1 - count / agents}
            people = rule.people.mix(shares, seed=seed * MOST_DRAWS + draw)
            samples[count].append(sample(rule.game, people, budget / 2))
            spent += samples[count][-1].work
        if spent * (draw + 1) / draw > budget:
            break
    return [{"share": count / agents} | summary(found) for count, found in samples.items()]


def by_lie(rule: Candidate, budget: float) -> list[Row]:
    """Everyone strategic, with each report within a share of its true value and no other bound."""
    games = {size: Game(rule.game.mechanism, Within(size)) for size in LIES}
    return [
        {"max_lie": size} | summary([sample(game, rule.people, budget / 2)])
        for size, game in games.items()
    ]
