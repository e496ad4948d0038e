"""A scenario or a user's function, as the jobs of a grid."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...sim import Simulator
from ...sim.results.statistics import Row
from ...support.checks import whole_number
from ..files import Scenario
from ..files.grid import GridPoint, checked_axes, points
from ..files.plan import Plan
from ..files.seeds import short_seed
from ..files.threads import one_thread
from .identity import Describer
from .rows import RESERVED, row_from, row_of
from .store import SCORED, SOURCE, Launch
from .workers import Job


@dataclass(frozen=True)
class Work:
    """For each point of `launch`: the job for its rows, and the whole result of a seed.

    `grid` has the values behind the points' labels.
    """

    launch: Launch
    jobs: list[Job]
    wholes: list[Callable[[int], Any]]
    grid: Sequence[GridPoint] = ()

    def replay(self, labels: list[Any], replication: int) -> Any:
        """The whole result behind a row."""
        position = [known for _, known in self.launch.points].index(labels)
        with one_thread():
            result = self.wholes[position](self.jobs[position].seed(replication))
            return result.run() if isinstance(result, Simulator) else result


def scenario_work(scenario: Scenario) -> Work:
    """The jobs of a scenario."""
    describer, plans = Describer(), scenario.plans
    keys = describer.keys((plan, scenario.seed) for _, plan in scenario.grid)
    # The yardstick depends on the rest of the grid, so one point may have rows on several.
    keys = [
        key if plan is given else f"{key}{SCORED}{plan.play.q},{plan.game.benchmark},{plan.loss_q}"
        for key, plan, (_, given) in zip(keys, plans, scenario.grid, strict=True)
    ]
    labels = [[*point.labels.values()] for point, _ in scenario.grid]
    keyed, axes = list(zip(keys, labels, strict=True)), list(scenario.axes)
    launch = Launch(_record(scenario), axes, keyed, scenario.replications, describer.context())
    jobs = [Job(partial(plan.seed, scenario.seed), partial(_plan_row, plan)) for plan in plans]
    return Work(launch, jobs, [plan.run for plan in plans], [point for point, _ in scenario.grid])


def single_run(scenario: Scenario, plan: Plan, seed: int) -> Launch:
    """One run of a scenario, as a launch that can claim a folder."""
    point, given = scenario.grid[scenario.plans.index(plan)]
    record = _record(scenario) | {"seed": seed, "sweep": point.labels}
    (key,) = Describer().keys([(given, seed)])
    return Launch(record, [], [(key, [])], 1)


def _record(scenario: Scenario) -> dict[str, Any]:
    fingerprints = [table.fingerprint for table in scenario.tables]
    return scenario.as_dict() | ({"the table's data": fingerprints} if fingerprints else {})


def _plan_row(plan: Plan, seed: int) -> Row:
    return row_of(plan.run(seed, trace_limit=0), plan.play.q, plan.loss_q)


def function_work(
    function: Callable[..., Any],
    axes: Mapping[str, Any],
    replications: int,
    seed: int,
    seeds: Callable[[int, int], int] = short_seed,
) -> Work:
    """The jobs that call `function(seed=seeds(seed, replication), **point)`."""
    seed = whole_number(seed, "seed", 0)
    replications = whole_number(replications, "replications", 1)
    axes = checked_axes(axes, replications)
    if taken := axes.keys() & {*RESERVED, "status"}:
        raise ValueError(f"an axis cannot be called {min(taken)!r}: the table has such a column")
    try:
        inspect.signature(function).bind(seed=seed, **axes)
    except TypeError as error:
        keywords = ", ".join(["seed", *axes])
        raise ValueError(f"the function must take the keywords {keywords}: {error}") from None
    describer, grid = Describer(), list(points(axes))
    source = describer.swept(function)
    keys = describer.keys((source, point.values, seed) for point in grid)
    keyed = [(key, [*point.labels.values()]) for key, point in zip(keys, grid, strict=True)]
    name = getattr(function, "__qualname__", type(function).__qualname__)
    record = {"function": name, SOURCE: source, "seed": seed, "sweep": axes}
    launch = Launch(record, list(axes), keyed, replications, describer.context())
    wholes: list[Callable[[int], Any]] = [partial(_call, function, p.values) for p in grid]
    jobs = [Job(partial(seeds, seed), partial(_function_row, w, tuple(axes))) for w in wholes]
    return Work(launch, jobs, wholes, grid)


def _call(function: Callable[..., Any], values: dict[str, Any], seed: int) -> Any:
    return function(seed=seed, **values)


def _function_row(whole: Callable[[int], Any], axes: tuple[str, ...], seed: int) -> Row:
    return row_from(whole(seed), axes)
