"""`evolve`: a contest of strategies, from Python's values or from a scenario."""

import os
import reprlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from ..agents import Population
from ..agents.population import People, as_population, is_people
from ..games import Game, Mechanism
from ..games.game import as_game
from ..support.checks import signature_of, whole_number
from .evolution import Evolution
from .evolution.contest import REPLICATIONS, Contest, Terms
from .evolution.evolve import hold
from .files import Scenario
from .files.behaviour import checked_terms
from .files.kinds import built, is_drawn
from .files.plan import PlaySection
from .files.values import Place
from .sweeps.grid import short_seed


def evolve(
    game: Game | Mechanism | Callable[..., Any],
    people: People | Callable[..., People],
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
        game: The game that is played, or a bare mechanism.
        people: A `Population` or a list of `Agent`, whose own strategies are replaced, or a
            function from a seed to one.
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
    fixed = is_people(people)
    if isinstance(people, type) or not (fixed or callable(people)):
        raise ValueError(
            "people must be a Population, a list of Agent or a function from a seed to one,"
            f" not {reprlib.repr(people)}"
        )
    given = {"strategies": strategies, "fees": fees, "steps": steps, "deals": deals}
    terms = checked_terms(given | {"strength": strength}, Place())
    seed, play = whole_number(seed, "seed", 0), {} if play is None else play
    draw = partial(_draw, as_game(game), as_population(people) if fixed else _generator(people))
    checked = PlaySection.check(play, Place("play"))
    contest = _contest(draw, partial(short_seed, seed), fixed, terms, checked)
    settings = {"seed": seed, "play": play, "steps": steps, "deals": deals}
    return hold(contest, terms, replications, settings, out, jobs, cluster)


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
    terms, (plan,) = scenario.evolution, scenario.plans
    people = plan.population
    drawn = people.source, people.weight, people.preference, plan.game.mechanism
    fixed = not any(map(is_drawn, drawn))
    contest = _contest(plan.draw, partial(plan.seed, scenario.seed), fixed, terms, plan.play)
    settings, notes = scenario.as_dict(), tuple(plan.table.notes()) if plan.table else ()
    settings["evolution"] = {"steps": terms.steps, "deals": terms.deals}  # no run depends on a fee
    return hold(contest, terms, scenario.replications, settings, out, jobs, cluster, notes)


def _contest(
    draw: Callable[[int], tuple[Game, Population]],
    seed_of: Callable[[int], int],
    fixed: bool,
    terms: Terms,
    play: PlaySection,
) -> Contest:
    if play.q is not None:
        raise ValueError(
            "play.q would be ignored: strategies are compared by the agents' own costs"
        )
    kinds = terms.strategies.values()
    makers = [partial(built, kind) for kind in kinds]
    return Contest(draw, seed_of, fixed, makers, not any(map(is_drawn, kinds)), play)


def _generator(people: Any) -> Any:
    """The function `people`, which will be given its seed by name if it has that name."""
    signature = signature_of(people)
    by_name = "seed" in signature.parameters
    try:
        signature.bind(seed=0) if by_name else signature.bind(0)
    except TypeError as error:
        raise ValueError(f"people must be a function of the seed alone: {error}") from None
    return partial(_by_name, people) if by_name else people


def _by_name(function: Callable[..., People], seed: int) -> People:
    return function(seed=seed)


def _draw(game: Game, people: Any, seed: int) -> tuple[Game, Population]:
    if isinstance(people, Population):
        return game, people
    return game, as_population(people(seed), "what `people` returns")
