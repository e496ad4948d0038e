"""How a rule's error changes with the strategic share, and with the size of lie allowed."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...games import NoFit, SolverError, Within
from ...sim.results.statistics import ERROR, STATUSES, Row, statistics
from ...support.arrays import Mask
from .allowed_reports import AllowedReports
from .budgets import Allowance
from .trial import Arena, Trial
from .worst import GroupSearch

SHARES = (0.1, 0.25, 0.5, 0.75)
LIES = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0)
MOST_DRAWS = 20
_CHANGES = ("honest_harm", "strategic_gain")
_MEASURES = ("ratio", "rmse", "mae", *_CHANGES)


class _Measurement(NamedTuple):
    """One game's status, its `_MEASURES`, and the work that it took."""

    status: str
    values: tuple[float, ...]
    work: float


def _measure_group(
    arena: Arena, group: Mask, budget: float, search: GroupSearch | None = None
) -> _Measurement:
    try:
        trial = arena.play(group, budget)
    except (NoFit, SolverError):
        return _Measurement(ERROR, (), 4 * arena.candidate.fit_work)
    if search and group.any():
        search.note(trial)
    return _measured(arena, trial)


def _measured(arena: Arena, trial: Trial) -> _Measurement:
    """Harm and gain are changes in a group's error, at the rule's own loss."""

    def change(group: Mask) -> float:
        if not group.any():
            return np.nan
        return trial.errors.overall(arena.power, group) - arena.honest.overall(arena.power, group)

    ratio, errors = arena.ratio(trial), map(trial.errors.overall, (2, 1))
    changes = change(~trial.strategic), -change(trial.strategic)
    return _Measurement(
        trial.status, (np.nan if ratio is None else ratio, *errors, *changes), trial.work
    )


def _summary(points: list[_Measurement]) -> Row:
    """Counts by status, and each measure's statistics over the games that did not fail."""
    statuses = [one.status for one in points]
    row: Row = {"runs": len(points)}
    row |= {status: statuses.count(status) for status in STATUSES}
    known = [one.values for one in points if one.status != ERROR]
    for k, name in enumerate(_MEASURES):
        least = -math.inf if name in _CHANGES else 0.0
        row |= statistics(name, np.array([values[k] for values in known]), (least, math.inf))
    return row


def by_share(arena: Arena, everyone: Trial, search: GroupSearch, work: float) -> list[Row]:
    """Who is strategic is drawn again while `work` lasts, and `hunt` is shown every draw.

    Within a draw, a larger share contains every agent of a smaller one.
    """
    agents, budget = len(arena.everyone), Allowance(work)
    counts = sorted({round(share * agents) for share in SHARES} - {0, agents})
    points = {0: [_measure_group(arena, ~arena.everyone, work)]}
    known: dict[bytes, _Measurement] = {}  # few agents make few groups
    for draw in range(1, MOST_DRAWS + 1):
        dealt = np.random.default_rng(arena.seed * MOST_DRAWS + draw).permutation(agents)
        for count in counts:
            group = search.group(dealt[:count])
            if (key := group.tobytes()) not in known:
                known[key] = _measure_group(arena, group, work / 2, search)
                budget.left -= known[key].work
            points.setdefault(count, []).append(known[key])
        if not budget.allows((work - budget.left) / draw):
            break
    points[agents] = [_measured(arena, everyone)]
    return [{"share": count / agents} | _summary(found) for count, found in points.items()]


def by_lie(arena: Arena, limits: AllowedReports, work: float) -> list[Row]:
    """All strategic, with each report within a share of its true value and any given bounds."""
    mechanism, y = arena.candidate.game.mechanism, arena.candidate.people.y
    points = {0.0: _measure_group(arena, ~arena.everyone, work)}
    for size in LIES:
        game = replace(limits, lie=Within(size)).game(mechanism, y)
        points[size] = _measure_group(arena.under(game), arena.everyone, work / 2)
    return [{"max_lie": size} | _summary([point]) for size, point in points.items()]
