"""The same table with a level for each agent, as a model of a panel would usually have."""

from dataclasses import dataclass, replace

import numpy as np

from ...agents import Population
from .assessment import assess
from .model_check import r_squared
from .plans import draw_rows, on_rows
from .trial import Arena

#: A larger table is sampled down to about this many agents and rows.
_MOST_AGENTS, _MOST_ROWS = 60, 20_000


@dataclass(frozen=True, kw_only=True)
class WithLevels:
    """The baseline's figures if each agent had its own level, and wanted accurate predictions.

    Attributes:
        r_squared: The share of the labels' variance that this model explains, with everyone honest.
        honest_rmse, rmse, worst_rmse, status, worst_status: As in a `Verdict`.
        sampled_rows: If all these figures are for a sample of the table, its size. A table is
            sampled past 60 agents or 20,000 rows.
        played_rows: If `rmse` and `worst_rmse` come from play on still fewer rows, their number.
    """

    status: str
    r_squared: float | None
    honest_rmse: float | None
    rmse: float | None
    worst_rmse: float | None
    sampled_rows: int | None
    played_rows: int | None
    worst_status: str | None


def with_levels(arena: Arena, effort: float) -> WithLevels:
    """Examine the rule of `arena` with those indicators."""
    candidate, whole = arena.candidate, arena.candidate.people
    agents = min(len(whole), _MOST_AGENTS)
    share = min(_MOST_ROWS / (agents * whole.sizes.mean()), 1.0)
    if sampled := agents < len(whole) or share < 1:
        rows = draw_rows(candidate, agents, share, arena.seed)
        candidate = on_rows(candidate, arena.match.setting, rows)
    people, order = candidate.people, np.arange(agents)
    x = np.column_stack([people.x, people.owner[:, None] == order[1:]])
    candidate = replace(candidate, people=Population(people.y, x, people.owner))
    found = assess(candidate, order, order, effort, arena.seed).verdict
    return WithLevels(
        status=found.status,
        r_squared=None if found.honest_rmse is None else r_squared(people.y, found.honest_rmse),
        honest_rmse=found.honest_rmse,
        rmse=found.rmse,
        worst_rmse=found.worst_rmse,
        sampled_rows=len(people.y) if sampled else None,
        played_rows=found.sampled_rows,
        worst_status=found.worst_status,
    )
