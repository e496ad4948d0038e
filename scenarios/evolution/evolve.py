"""Play the deals as a sweep, and read the game of strategies from its rows."""

import math
import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents.strategy import is_honest
from ...games.bounds_words import bounds_words
from ...sim.results.statistics import ERROR
from ...support.checks import require_callable, whole_number
from ...support.figures import counted, joined
from ..sweeps.grid import MAX_RUNS, GridPoint
from ..sweeps.printout import other_equilibria
from ..sweeps.rows import costs_name
from ..sweeps.sweep import complete, write_tables
from ..sweeps.work import Point, Work
from ..sweeps.workers import Job
from .contest import Cast, Contest, Dealer, Terms, by_strategy
from .design import Design, deal_count, listed_design, mix_of, sampled_design
from .estimates import measure
from .result import Evolution, refuse_clashes

if TYPE_CHECKING:
    import pandas as pd

#: The tables of an `Evolution` that are written to its folder.
_TABLES = ("payoffs", "switches", "invasions", "runs")
#: Every deal is listed if that takes no more runs than this.
FEW_RUNS = 4096
#: Where play may draw lots, the list is played at least this often, to show what they change.
LEAST_PASSES = 4


def hold(
    contest: Contest,
    terms: Terms,
    replications: int,
    settings: dict[str, Any],
    out: str | os.PathLike[str] | None,
    jobs: int,
    cluster: Any,
    notes: tuple[str, ...] = (),
) -> Evolution:
    """Hold a contest. A store keeps the `settings`, to tell it from other work."""
    refuse_clashes(names := tuple(terms.strategies))
    replications, first = whole_number(replications, "replications", 1), contest.cast(0)
    for name, strategy in zip(names, first.strategies, strict=True):
        require_callable(strategy, f"the strategy {name}", "Honest()")
        match = contest.play.rehearse(first.game, first.people.replace(strategy=strategy))
    design, exact, replications = _designed(contest, first, terms, replications)
    if (runs := replications * len(design.deals)) > MAX_RUNS:
        raise ValueError(
            f"too many runs: {replications:,} replications of {len(design.deals):,} deals make"
            f" {runs:,}, and the limit is {MAX_RUNS:,}. Lower replications or steps."
        )

    # The sweep has one point, whose replications are the numbered runs.
    dealer = Dealer(contest, design, len(first.people))
    identity = contest, design.listed, np.array([*design.mixes])
    work = Work(
        settings, [Point(GridPoint({}, {}), Job(int, dealer.row), dealer.whole, identity)], runs
    )
    results, folder = complete(work, out, jobs, cluster, "evolution", _TABLES)

    rows, rule = results.runs, match.game.mechanism
    notes += (*other_equilibria([rule.words] * rule.many_equilibria),)
    if len(results.versions) > 1:
        notes += (f"The runs come from {len(results.versions)} sets of library versions.",)
    bounds = bounds_words(match.game, match.setting)
    about = {
        "rule": rule.words,
        "population": f"{counted(len(first.people), 'agent')}, each of them {joined(names, 'or')}",
        "bounds": bounds.clause if contest.fixed else bounds.rule,
    }
    honest = (name for name, kind in zip(names, first.strategies, strict=True) if is_honest(kind))
    evolution = Evolution(
        names=names,
        agents=len(first.people),
        listed=design.listed,
        exact=exact,
        replications=replications,
        cost_name=costs_name(first.game, first.people),
        computed=results.computed,
        notes=notes + results.notes,
        _fees=tuple(by_strategy(terms.fees or {}, names, "fees")),
        _strength=terms.strength,
        _honest=next(honest, None),
        _measured=measure(rows, design, exact, partial(contest.proofs, first)),
        _runs=_named(rows, design, names, contest.seed_of),
        _replay=partial(work.replay, 0),
        _results=results,
        _about=[*about.items()],
    )
    write_tables(folder, _TABLES, partial(getattr, evolution))
    return evolution


def _designed(
    contest: Contest, first: Cast, terms: Terms, replications: int
) -> tuple[Design, bool, int]:
    """The design, whether it is exact, and how many times it is played."""
    agents, strategies = len(first.people), len(terms.strategies)
    if terms.deals == "listed" and not contest.fixed:
        raise ValueError('deals = "listed" needs one population, not one drawn from each seed')
    if terms.deals == "listed" and terms.steps is not None:
        raise ValueError('steps would be ignored: deals = "listed" measures every mix')
    exact = contest.draws_no_lots(first)
    few = deal_count(agents, strategies) * (1 if exact else LEAST_PASSES) <= FEW_RUNS
    free = terms.deals == "auto" and contest.fixed and terms.steps is None
    if not (terms.deals == "listed" or (free and few)):
        return sampled_design(agents, strategies, terms.steps), False, replications
    design = listed_design(agents, strategies)
    passes = math.ceil(replications * len(design.mixes) / len(design.deals))
    return design, exact, 1 if exact else max(passes, LEAST_PASSES)


def _named(
    rows: "pd.DataFrame", design: Design, names: tuple[str, ...], seed_of: Callable[[int], int]
) -> "pd.DataFrame":
    """The stored rows, as a user would read them."""
    import pandas as pd

    replication, position = np.divmod(np.arange(len(rows)), len(design.deals))
    counts = np.array([mix_of(deal, len(names)) for deal in design.deals])[position]
    seeds = np.array([*map(seed_of, range(replication[-1] + 1))])[replication]
    table: dict[str, Any] = dict(zip(names, counts.T, strict=True))
    table |= {"replication": replication, "seed": seeds, "status": rows["status"]}
    table["searched"] = np.equal(rows.get("searched", 0), 1)
    table |= {f"cost_{name}": rows.get(f"cost_{s}", np.nan) for s, name in enumerate(names)}
    return pd.DataFrame(table | {ERROR: rows[ERROR]})
