"""`evolve`: play the deals as a sweep, and read the game of strategies from its rows."""

import inspect
import math
import os
import reprlib
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import Population
from ...agents.strategy import is_honest
from ...games import Game
from ...sim.results.statistics import ERROR
from ...support.checks import whole_number
from ...tables import write_table
from ..files import Scenario
from ..files.evolution import REPLICATIONS, EvolutionSection, by_strategy
from ..files.grid import MAX_RUNS
from ..files.kinds import is_drawn
from ..files.plan import PlaySection
from ..files.seeds import short_seed
from ..files.values import Place
from ..sweeps.identity import Describer, digest
from ..sweeps.rows import costs_name
from ..sweeps.store import Launch
from ..sweeps.sweep import complete
from ..sweeps.work import Work
from ..sweeps.workers import Job
from .contest import Cast, Contest, Dealer
from .design import Design, deal_count, listed_design, mix_of, sampled_design
from .estimates import measure
from .result import Evolution, refuse_clashes

if TYPE_CHECKING:
    import pandas as pd

#: The tables of an `Evolution` that are written to its folder.
TABLES = {f"{name}.csv": name for name in ("payoffs", "switches", "invasions", "runs")}
#: Every deal is listed if that takes no more runs than this.
FEW_RUNS = 4096
#: Where play may draw lots, the list is played at least this often, to show what they change.
LEAST_PASSES = 4


def evolve(
    game: Game,
    people: Population | Callable[..., Population],
    strategies: Mapping[str, Any],
    fees: Mapping[str, float] | None = None,
    replications: int = REPLICATIONS,
    seed: int = 0,
    *,
    steps: int | None = None,
    deals: str = "auto",
    strength: float | None = None,
    play: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    cluster: Any = None,
) -> Evolution:
    """Find which behaviour wins: deal out strategies in every mix, play, and compare their costs.

    Args:
        game: The game that is played.
        people: A population, whose own strategies are replaced, or a function from a seed to one.
        strategies: From 2 to 8 strategies, by name.
        fees: What is added to the cost of a strategy's holders, by its name, in the costs' units.
        replications: How many deals are sampled at each mix, by default 200. If `people` is a
            function, each has a population of its own.
        seed: For the populations, the deals and play.
        steps: Sampled mixes have shares in multiples of 1 / `steps`, and each mix with a lone
            mutant is added. By default every mix is measured if there are at most 101. Past that,
            `steps` is 20 for two strategies, 10 for three, and less for more.
        deals: "listed" plays every deal of a fixed population, and "sampled" draws them. "auto"
            lists them if that takes at most 4,096 runs.
        strength: The strength β of imitation. By default, one over the mean cost of the unmixed
            populations, without fees.
        play: The keys of a scenario's `[play]` table, such as `scheduler` and `max_rounds`.
        out: A folder for the tables. Runs are stored there as they finish, and a new call resumes.
        jobs: A number of processes, or −1 for one for each core.
        cluster: A Dask scheduler's address, or a client.

    Returns:
        An `Evolution`, with the costs at each mix, the stable mixes, and who can invade whom.

    Example:
        >>> from bestreply import BestResponse, Game, Honest, LpRegression, Population, evolve
        >>> game, people = Game(LpRegression(), (0, 1)), Population([0.4, 0.5])
        >>> found = evolve(game, people, {"honest": Honest(), "liar": BestResponse()})
        >>> found.stable[["honest", "liar"]].to_dict("records")
        [{'honest': 0, 'liar': 2}]
        >>> round(found.least_fee().value, 6)
        0.0025
    """
    if isinstance(people, type) or not (isinstance(people, Population) or callable(people)):
        raise ValueError(
            "people must be a Population or a function from a seed to one,"
            f" not {reprlib.repr(people)}"
        )
    given = {"strategies": strategies, "fees": fees, "steps": steps, "deals": deals}
    section = EvolutionSection.check(given | {"strength": strength}, Place())
    seed = whole_number(seed, "seed", 0)
    contest = Contest(
        partial(_draw, game, _generator(people)),
        partial(short_seed, seed),
        isinstance(people, Population),
        section.strategies,
        PlaySection.check({} if play is None else play, Place("play")),
    )
    describer = Describer()
    parts = {"game": game, "people": people, "play": contest.play, "seed": seed}
    record = {key: describer.describe(part) for key, part in parts.items()}
    if callable(people):
        record["people"] = describer.swept(people)
    return _evolve(contest, section, replications, describer, record, out, jobs, cluster)


def evolve_scenario(
    scenario: Scenario,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    cluster: Any = None,
) -> Evolution:
    """`evolve`, for a scenario with an `[evolution]` table.

    Args:
        scenario: From `Scenario.load`, or written in Python.
        out: As for `evolve`.
        jobs: As for `evolve`.
        cluster: As for `evolve`.

    Returns:
        An `Evolution`, with the costs at each mix, the stable mixes, and who can invade whom.
    """
    if not isinstance(scenario, Scenario) or scenario.evolution is None:
        raise ValueError(
            f"scenario must be a Scenario with an [evolution], not {reprlib.repr(scenario)}"
        )
    section, (plan,) = scenario.evolution, scenario.plans
    drawn = plan.population.source, plan.population.preference, plan.game.mechanism
    fixed = not any(map(is_drawn, drawn))
    seed_of = partial(plan.seed, scenario.seed)
    contest = Contest(plan.draw, seed_of, fixed, section.strategies, plan.play)
    describer = Describer()
    parts = {"population": plan.population, "game": plan.game, "play": plan.play}
    record = {key: describer.describe(part) for key, part in parts.items()}
    record["seed"] = scenario.seed
    notes = tuple(plan.table.notes()) if plan.table else ()
    repeats = scenario.replications
    return _evolve(contest, section, repeats, describer, record, out, jobs, cluster, notes)


def _generator(people: Any) -> Any:
    """`people`, which if it is a function will be given its seed by name where it has that name."""
    if isinstance(people, Population):
        return people
    signature = inspect.signature(people)
    by_name = "seed" in signature.parameters
    try:
        signature.bind(seed=0) if by_name else signature.bind(0)
    except TypeError as error:
        raise ValueError(f"people must be a function of the seed alone: {error}") from None
    return partial(_by_name, people) if by_name else people


def _by_name(function: Callable[..., Population], seed: int) -> Population:
    return function(seed=seed)


def _draw(game: Game, people: Any, seed: int) -> tuple[Game, Population]:
    return game, people if isinstance(people, Population) else people(seed)


def _evolve(
    contest: Contest,
    section: EvolutionSection,
    replications: int,
    describer: Describer,
    record: dict[str, Any],
    out: str | os.PathLike[str] | None,
    jobs: int,
    cluster: Any,
    notes: tuple[str, ...] = (),
) -> Evolution:
    """`record` says what is played. With the strategies and deals, it identifies the contest."""
    refuse_clashes(names := tuple(section.strategies))
    if contest.play.q is not None:
        raise ValueError(
            "play.q would be ignored: strategies are compared by the agents' own costs"
        )
    replications = whole_number(replications, "replications", 1)
    contest.rehearse(first := contest.cast(0))
    design, exact, replications = _designed(contest, first, section, replications)
    if (runs := replications * len(design.deals)) > MAX_RUNS:
        raise ValueError(
            f"too many runs: {replications:,} replications of {len(design.deals):,} deals make"
            f" {runs:,}, and the limit is {MAX_RUNS:,}. Lower replications or steps."
        )

    record = record | {
        "strategies": describer.describe([*section.strategies.values()]),
        "its grid of mixes": describer.describe([design.listed, np.array([*design.mixes])]),
    }
    # The sweep has one point, whose replications are the numbered runs.
    launch = Launch(record, [], [(digest(record), [])], runs, describer.context())
    dealer = Dealer(contest, design, len(first.people))
    work = Work(launch, [Job(int, dealer.row)], [dealer.whole])
    results, folder = complete(work, out, jobs, cluster, [*TABLES])

    rows = results.runs
    if len(results.versions) > 1:
        notes += (f"The runs come from {len(results.versions)} sets of library versions.",)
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
        _fees=tuple(by_strategy(section.fees or {}, names, Place("fees"))),
        _strength=section.strength,
        _honest=next(honest, None),
        _measured=measure(rows, design, exact),
        _runs=_named(rows, design, names, contest.seed_of),
        _replay=partial(work.replay, []),
        _launch=launch,
    )
    if folder:
        with folder.drafts() as drafts:
            write_tables(evolution, drafts)
    return evolution


def write_tables(evolution: Evolution, folder: Path) -> None:
    """Write the `TABLES`."""
    for file, table in TABLES.items():
        write_table(getattr(evolution, table), folder / file)


def _designed(
    contest: Contest, first: Cast, section: EvolutionSection, replications: int
) -> tuple[Design, bool, int]:
    """The design, whether it is exact, and how many times it is played."""
    agents, strategies = len(first.people), len(section.strategies)
    if section.deals == "listed" and not contest.fixed:
        raise ValueError('deals = "listed" needs one population, not one drawn from each seed')
    if section.deals == "listed" and section.steps is not None:
        raise ValueError('steps would be ignored: deals = "listed" measures every mix')
    exact = contest.draws_no_lots(first) and not any(map(is_drawn, section.strategies.values()))
    few = deal_count(agents, strategies) * (1 if exact else LEAST_PASSES) <= FEW_RUNS
    free = section.deals == "auto" and contest.fixed and section.steps is None
    if not (section.deals == "listed" or (free and few)):
        return sampled_design(agents, strategies, section.steps), False, replications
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
