"""`compare`: a ready-made sweep over mechanisms and the strategic share."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..agents import BestResponse, Honest, Population
from ..agents.agent import holds_agents
from ..agents.population import People, as_population
from ..games import Game
from .files import Scenario
from .keys import copied
from .sweeps import Results, sweep
from .sweeps.grid import Named


def compare(
    population: Mapping[str, Any] | People | Callable[..., People],
    mechanisms: Sequence[Any] | Mapping[str, Any] = ("lp", "lad"),
    shares: Sequence[float] = (0.0, 0.25, 0.5, 0.75, 1.0),
    replications: int = 100,
    seed: int = 0,
    *,
    game: Mapping[str, Any] | Game | None = None,
    play: Mapping[str, Any] | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    cluster: Any = None,
) -> Results:
    """Find what lying costs under several mechanisms, as the strategic share grows.

    This is a sweep over "game.mechanism" and "population.strategic". Its main measures are
    `ratio`, `honest_loss` and `strategic_gain`. All mechanisms are scored by one loss against one
    least risk, which the printout names. A replication has the same rows at every point.

    Args:
        population: A `Population`, or a list of `Agent`. To draw a new one for each replication,
            give a function of `seed`, or the keys of a scenario's `[population]`, such as
            `{"n": 50, "d": 2}`.
        mechanisms: A dict of mechanisms by the names that tables and legends should use, or a
            list. Each is an object, a `Game` with bounds of its own, or a scenario's kind such as
            "lad".
        shares: The shares of the agents who are strategic. The others are honest. The strategic
            best-respond, unless the population has a strategy of its own besides `Honest`.
        replications: How many runs to make for each mechanism and share.
        seed: What each replication's seed is made from.
        game: Further keys of a scenario's `[game]`, such as `{"bounds": [0, 1]}`. Or a `Game`,
            whose mechanism each of the `mechanisms` replaces.
        play: The keys of a scenario's `[play]`, such as `{"method": "direct"}`.
        out: A folder that stores each run as it finishes, as for `sweep`.
        jobs: How many processes share the runs, or -1 for one on each core.
        cluster: In place of `jobs`, a Dask scheduler's address or a Dask client.

    Returns:
        The `Results`.

    Example:
        >>> from bestreply import LpRegression, compare
        >>> rules = {"least squares": LpRegression(2), "LAD": LpRegression(1)}
        >>> found = compare({"n": 20, "d": 1}, rules, shares=[1], replications=3)
        >>> found.summary["game.mechanism"].tolist()
        ['least squares', 'LAD']
    """
    if holds_agents(population):
        population = as_population(population)
    if isinstance(mechanisms, Mapping):
        mechanisms = [Named(name, copied(mechanism)) for name, mechanism in mechanisms.items()]
    axes = {"game.mechanism": mechanisms, "population.strategic": shares}
    scenario = Scenario(population, game, play, sweep=axes, seed=seed, replications=replications)
    results = sweep(scenario, out=out, jobs=jobs, cluster=cluster)
    kinds = population.strategies.kinds if isinstance(population, Population) else ()
    own = [kind for kind in kinds if kind not in (Honest(), BestResponse())]
    notes = [f"The strategic share plays {kind!r}, as in the population given." for kind in own]
    return replace(results, notes=(*results.notes, *notes))
