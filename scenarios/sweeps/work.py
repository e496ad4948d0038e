"""A scenario or a user's function, as the jobs of a grid."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...agents.checks import whole_number
from ...sim import Simulator
from ..files import Scenario
from ..files.grid import checked_axes, points, replication_seed
from ..files.plan import Plan
from ..files.threads import one_thread
from .fingerprint import fingerprint
from .rows import RESERVED, Row, row_from, row_of
from .store import Study
from .workers import Job


@dataclass(frozen=True)
class Work:
    """For each point of `study`, functions of a seed: one for its row, one for its whole result."""

    study: Study
    seed: int
    jobs: list[Job]
    wholes: list[Callable[[int], Any]]

    def replay(self, labels: list[Any], replication: int) -> Any:
        """The whole result behind a row."""
        position = [known for _, known in self.study.points].index(labels)
        with one_thread():
            result = self.wholes[position](replication_seed(self.seed, replication))
            return result.run() if isinstance(result, Simulator) else result


def scenario_work(scenario: Scenario) -> Work:
    """The jobs of a scenario."""
    known: dict[int, Any] = {}
    keyed = [
        (fingerprint((plan, scenario.seed), known), [*point.labels.values()])
        for point, plan in scenario.grid
    ]
    plans = [plan for _, plan in scenario.grid]
    study = Study(_record(scenario), list(scenario.axes), keyed, scenario.replications)
    jobs: list[Job] = [partial(_plan_row, plan) for plan in plans]
    return Work(study, scenario.seed, jobs, [plan.run for plan in plans])


def single_run(scenario: Scenario, plan: Plan, seed: int) -> Study:
    """One run of a scenario, as a study that can claim a folder."""
    labels = next(point.labels for point, known in scenario.grid if known is plan)
    record = _record(scenario) | {"seed": seed, "sweep": labels}
    return Study(record, [], [(fingerprint((plan, seed)), [])], 1)


def _record(scenario: Scenario) -> dict[str, Any]:
    fingerprints = [table.fingerprint for table in scenario.tables]
    return scenario.as_dict() | ({"the table's data": fingerprints} if fingerprints else {})


def _plan_row(plan: Plan, seed: int) -> Row:
    return row_of(plan.run(seed, trace_limit=0), plan.play.q)


def function_work(
    function: Callable[..., Any], axes: Mapping[str, Any], replications: int, seed: int
) -> Work:
    """The jobs that call `function(seed=…, **point)`."""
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
    known: dict[int, Any] = {}
    code, grid = fingerprint(function, known), list(points(axes))
    keyed = [
        (fingerprint((code, sorted(point.values.items()), seed), known), [*point.labels.values()])
        for point in grid
    ]
    name = getattr(function, "__qualname__", type(function).__qualname__)
    record = {"function": name, "the function's code or data": code, "seed": seed, "sweep": axes}
    wholes: list[Callable[[int], Any]] = [partial(_call, function, p.values) for p in grid]
    jobs: list[Job] = [partial(_function_row, whole, tuple(axes)) for whole in wholes]
    return Work(Study(record, list(axes), keyed, replications), seed, jobs, wholes)


def _call(function: Callable[..., Any], values: dict[str, Any], seed: int) -> Any:
    return function(seed=seed, **values)


def _function_row(whole: Callable[[int], Any], axes: tuple[str, ...], seed: int) -> Row:
    return row_from(whole(seed), axes)
