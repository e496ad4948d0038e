"""`tune`: search on common seeds, then measure the winner on fresh ones."""

import math
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ...support.checks import signature_of, whole_number
from ...support.folder import Folder
from ..files import Scenario
from ..files.kinds import is_drawn
from ..files.scenario import swept_keys
from ..keys import dotted
from ..sweeps import Results
from ..sweeps.grid import MAX_POINTS, MAX_RUNS, GridPoint
from ..sweeps.sweep import checked_jobs, complete
from ..sweeps.work import Point, Work, function_work
from ..sweeps.workers import connected
from .result import AS_GIVEN, Tuning, require_one_scale, scores_of, tuning_of
from .space import Space, Trial

REPLICATIONS = 30


def tune(
    scenario: Scenario | Callable[..., Any],
    space: Mapping[str, Any],
    measure: str = "ratio",
    budget: int = 20,
    replications: int | None = None,
    seed: int | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    cluster: Any = None,
) -> Tuning:
    """Search for the settings at which a measure's mean is least.

    Every setting is tried on the same seeds, and scored on one yardstick. The best of many noisy
    means looks better than it is, so the winner is then measured on fresh seeds, beside the
    scenario as it was given. A setting cannot win if any of its runs failed or lacks the measure.

    Args:
        scenario: A `Scenario` or a function, as for `sweep`.
        space: For each key, a list of choices or a range `(low, high)`, with both ends allowed. A
            range has only whole numbers if the scenario takes no others there, if the function's
            parameter is annotated `int`, or if it is written `range(start, stop)`. A positive one
            whose ends differ by a factor of 30 or more is searched on a log scale.
        measure: A column of the runs, such as "ratio" or "held_out_risk".
        budget: The most settings to try.
        replications: How many runs to make of each setting, and how many fresh seeds to use. By
            default the scenario's if it has several, or 30.
        seed: What each replication's seed is made from. By default the scenario's, or 0.
        out: A folder that stores each run as it finishes. A new call goes on from there, also with
            a larger budget.
        jobs: How many processes share the runs, or -1 for one on each core.
        cluster: In place of `jobs`, a Dask scheduler's address or a Dask client.

    Returns:
        A `Tuning`, with the best settings and what they gain.

    Raises:
        ValueError: For an empty range, an end or a choice that the scenario refuses, or settings
            whose measures are on different scales.

    Example:
        >>> from bestreply.scenarios import tune
        >>> tune(lambda seed, x: {"cost": (x - 3) ** 2}, {"x": range(100)}, "cost").best
        {'x': 3}
    """
    if not (isinstance(space, Mapping) and (space := dict(dotted(space)))):
        raise ValueError("space must be a dict with a range or a list of choices for each key")
    budget = whole_number(budget, "budget", 1, MAX_POINTS)
    if replications is None:
        own = scenario.replications if isinstance(scenario, Scenario) else 1
        replications = own if own > 1 else REPLICATIONS
    whole_number(replications, "replications", 2, MAX_RUNS // budget)
    if isinstance(scenario, Scenario):
        scenario.refuse_evolution()
        scenario, space = scenario.replace(None, replications, seed), swept_keys(space)
        if idle := [key for key in scenario.axes if key not in space]:
            raise ValueError(
                f"the scenario sweeps {idle[0]}, which space lacks. To hold it fixed, give it there"
                " as a list of one value"
            )
        seed, complete_as_given = scenario.seed, not scenario.axes
        searched, work_at = Space(space, partial(_refuses, scenario)), scenario._work_at
    elif callable(scenario):
        seed, parameters = seed or 0, signature_of(scenario).parameters
        defaults = {name for name, p in parameters.items() if p.default is not p.empty}
        whole = {name for name, p in parameters.items() if p.annotation in (int, "int")}
        searched, complete_as_given = Space(space, whole=whole), {*space} <= defaults
        work_at = partial(_function_work, scenario, replications, seed)
    else:
        raise ValueError(f"tune takes a Scenario or a function, not {reprlib.repr(scenario)}")

    checked_jobs(jobs, cluster)
    folder = None if out is None else Folder(out, "tuning").path
    as_given = [GridPoint({}, dict.fromkeys(space, AS_GIVEN))] * complete_as_given
    # The first batch has each choice and the ends of each range, so it fixes the yardstick.
    anchors = [*as_given]
    scores: dict[Trial, float] = {}
    batches: list[Results] = []
    with connected(cluster) as client:

        def swept(grid: Sequence[GridPoint], fresh: bool = False) -> Results:
            work = work_at([*anchors, *grid])
            chosen = work.points[len(anchors) :]
            chosen = [*map(_on_fresh_seeds, chosen)] if fresh else chosen
            work = replace(work, points=chosen, may_fail=bool(batches))
            store = folder and folder / ("fresh" if fresh else "search")
            results, _ = complete(work, store, jobs, client, "tuning", ())
            require_one_scale([*batches, results], measure)
            return results

        for trials in searched.batches(scores, budget, seed):
            grid = [*map(searched.point, trials)]
            anchors += [] if batches else grid
            batches.append(swept(grid[: budget - len(scores)]))
            means = scores_of(batches[-1], measure, required=len(batches) == 1).mean(axis=1)
            for trial, mean in zip(trials, means.tolist(), strict=False):
                scores[trial] = math.inf if math.isnan(mean) else mean
        winner = min(scores, key=scores.__getitem__)
        best = searched.point(winner)
        fresh = swept([best, *as_given], fresh=True) if scores[winner] < math.inf else None
    same_rows = isinstance(scenario, Scenario) and not is_drawn(
        scenario._plan(best).population.source
    )
    return tuning_of(searched, best.values, measure, batches, fresh, bool(folder), same_rows)


def _refuses(scenario: Scenario, at: GridPoint) -> bool:
    try:
        scenario._plan(at)
    except ValueError:
        return True
    return False


def _function_work(
    function: Callable[..., Any], replications: int, seed: int, grid: Sequence[GridPoint]
) -> Work:
    """A sweep of some points, which need not make a whole grid."""
    axes = ({key: [value] for key, value in at.values.items()} for at in grid)
    works = [function_work(function, each, replications, seed) for each in axes]
    points = [work.points[0]._replace(at=at) for work, at in zip(works, grid, strict=True)]
    return replace(works[0], points=points)


def _on_fresh_seeds(point: Point) -> Point:
    return point._replace(job=point.job._replace(seed=partial(_fresh_seed, point.job.seed)))


def _fresh_seed(seed_of: Callable[[int], int], replication: int) -> int:
    """That of a replication which no sweep can reach."""
    return seed_of(MAX_RUNS + replication)
