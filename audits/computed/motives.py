"""What a rule makes of agents who want accurate, lower or higher predictions, and lie a little."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...games import NoFit, Regression, SolverError
from ...games.linear.basis import shared_basis
from ...sim.results.statistics import ERROR
from ...support.arrays import ALL, Array, Indices, Mask
from . import budgets
from .assessment import search_for_accuracy
from .projection import is_projection
from .trial import NOT_PLAYED, Arena, Trial
from .worst import GroupSearch, Worst

ACCURATE, LOWER, HIGHER = MOTIVES = ("accurate", "lower", "higher")
#: The largest lie under which motives are compared, unless another is given.
SMALL_LIE = 0.1
#: How many agents are tried alone when they want lower or higher predictions.
_TRIED_ALONE = 10


@dataclass(frozen=True, kw_only=True)
class ByMotive:
    """The baseline's errors if all agents have one motive, and lies are limited.

    The limit is the audit's `max_lie`, or else 10%. Yes/No labels have no limit by default.

    Attributes:
        rmse, mae: The root mean squared and the mean absolute error, or None if there is no fit.
        shift: The change in the mean prediction.
        worst: The `Worst` found if only some agents need have the motive.
        status: How the game ended, as in a `Verdict`. It is "not_played" if the reports of all
            would leave no fit. Those of fewer may leave one, and `worst` is then among those.
        sampled_rows: If the figures are estimated from play on a sample, its size.
    """

    status: str
    rmse: float | None = None
    mae: float | None = None
    shift: float | None = None
    sampled_rows: int | None = None
    worst: Worst | None = None


def by_motive(
    arena: Arena, motive: str, order: Indices, names: np.ndarray, effort: float
) -> ByMotive:
    """Give `motive` to every agent, and then search for a group that does more harm."""
    attempt: Callable[[Mask], Trial] = (
        (lambda group: arena.play(group, effort * budgets.PLAY / 4))
        if motive == ACCURATE
        else _pushing(arena, 1 if motive == HIGHER else -1)
    )
    try:
        everyone = attempt(arena.everyone)
    except (NoFit, SolverError) as error:
        status = NOT_PLAYED if isinstance(error, NoFit) else ERROR
        if motive == ACCURATE:
            return ByMotive(status=status)
        search = _worst_push(arena, attempt, order, effort, None)
        return ByMotive(status=status, worst=search.result(names))
    if motive == ACCURATE:
        search = search_for_accuracy(arena, everyone, order, effort / 3)[0]
    else:
        people = arena.candidate.people
        weights = np.bincount(people.owner, np.abs(everyone.reports - people.y))
        search = _worst_push(arena, attempt, np.argsort(-weights, kind="stable"), effort, everyone)
    return ByMotive(
        status=everyone.status,
        rmse=everyone.errors.overall(2),
        mae=everyone.errors.overall(1),
        shift=float(np.mean(everyone.predictions - arena.predictions)),
        sampled_rows=None if everyone.sample is None else len(everyone.sample),
        worst=search.result(names),
    )


def _worst_push(
    arena: Arena,
    attempt: Callable[[Mask], Trial],
    order: Indices,
    effort: float,
    everyone: Trial | None,
) -> GroupSearch:
    """Search the groups that push. If `everyone` leaves no fit, start from all but one."""
    search, budget = GroupSearch(arena, attempt), budgets.Allowance(effort * budgets.GROUPS / 4)
    if everyone:
        search.note(everyone)
    for agent in order[:_TRIED_ALONE]:
        alone = search.group([agent])
        for group in [alone] if everyone else [~alone, alone]:
            if search.worst is None or budget.allows(2 * arena.candidate.fit_work):
                budget.left -= search.attempt(group)
    search.explore(order, budget)
    return search


def _pushing(arena: Arena, sign: int) -> Callable[[Mask], Trial]:
    """Agents who want the sum of their predictions high (1) or low (−1) each report a bound.

    Under a linear rule that is their best report, whatever the others do.
    """
    setting = arena.match.setting
    way = sign * _influence(arena)
    lies = np.where(way > 0, setting.hi, np.where(way < 0, setting.lo, setting.y))
    lies = setting.nearest_allowed(ALL, lies)
    return lambda group: arena.score(group, np.where(group[setting.owner], lies, setting.y))


def _influence(arena: Arena) -> Array:
    """How each report moves its agent's predictions in sum, or if not linearly, its own row's."""
    board, people, mechanism = arena.board, arena.candidate.people, arena.candidate.game.mechanism
    if board.linear is None:
        return np.ones(len(people.y)) if board.direction is None else board.direction
    if len(people) == len(people.y):
        return np.asarray(board.linear.slopes)
    if isinstance(mechanism, Regression) and is_projection(mechanism, board):
        q = shared_basis(arena.match.setting, mechanism.fit_intercept).q
        influence = sum(column * np.bincount(people.owner, column)[people.owner] for column in q.T)
    else:
        influence = np.empty(len(people.y))
        for rows in map(people.rows, range(len(people))):
            span, image = board.linear.own_block(rows)
            influence[rows] = span.sum(axis=1) @ image
    return np.where(np.abs(influence) > 1e-12, influence, 0.0)
