"""Vary this, repeat it, and keep what is done."""

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ...agents import BestResponse, Honest, Population
from ...sim.results.statistics import Row
from ...support.progress import Progress
from ...tables import write_table
from ..files import Scenario
from ..files.grid import Named
from ..files.values import copied
from .folder import Folder
from .recheck import Disagreement, recheck
from .results import Results, stored_runs
from .store import Launch, Store
from .work import Work, function_work, scenario_work
from .workers import Finished, Task, connected, run_here, run_in_pool, run_on_cluster

MAX_JOBS = 1024
TABLES = ("runs.csv", "summary.csv")


def sweep(
    what: Scenario | Callable[..., Any],
    axes: Mapping[str, Any] | None = None,
    replications: int | None = None,
    seed: int | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    cluster: Any = None,
) -> Results:
    """Run a scenario or a function many times, at each point of a grid.

    The results are the same for any `jobs` or `cluster`. A run that raises does not stop the
    sweep: it becomes a row with the status "error". A sweep may have 10,000 grid points and
    10,000,000 runs.

    Args:
        what: A `Scenario`, or a function that takes `seed` and a keyword for each axis. The
            function returns a `Simulator`, a `Run`, a `Solution`, or a dict of numbers and text.
        axes: A list of values for each key to vary. The grid is every combination. A scenario's
            keys are dotted, as "game.p" is, and are added to those of its own sweep.
        replications: How many runs to make at each point. By default the scenario's, or 1.
        seed: What each replication's seed is made from. By default the scenario's, or 0.
        out: A folder that stores each run as it finishes, and gets `runs.csv` and `summary.csv`.
            Calling again with the same folder computes only what is missing.
        jobs: How many processes share the runs, or -1 for one on each core.
        cluster: In place of `jobs`, a Dask scheduler's address or a Dask client.

    Returns:
        The `Results`.

    Raises:
        ValueError: If `out` holds the results of other work. They are left untouched.
        WorkerLost: If workers keep dying, or the cluster goes out of reach.

    Example:
        >>> from bestreply import Scenario, sweep
        >>> results = sweep(Scenario({"d": 1}), {"population.n": [10, 20]}, replications=3)
        >>> results.headline
        '6 runs: 6 equilibrium'
    """
    if isinstance(what, Scenario):
        what.refuse_evolution()
        work = scenario_work(what.replace(axes, replications, seed))
    elif callable(what):
        repeats = 1 if replications is None else replications
        work = function_work(what, {} if axes is None else axes, repeats, seed or 0)
    else:
        raise ValueError(f"sweep takes a Scenario or a function, not {what!r}: try Scenario.load")
    return carry_out(work, out, jobs, cluster)


def carry_out(work: Work, out: str | os.PathLike[str] | None, jobs: int, cluster: Any) -> Results:
    """Compute what the folder lacks of `work`, and write its tables."""
    results, folder = complete(work, out, jobs, cluster, TABLES)
    if folder:
        with folder.drafts() as drafts:
            write_tables(results, drafts)
    return results


def write_tables(results: Results, folder: Path) -> None:
    """Write the files `TABLES`."""
    for name, table in zip(TABLES, (results.runs, results.summary), strict=True):
        write_table(table, folder / name)


def complete(
    work: Work, out: str | os.PathLike[str] | None, jobs: int, cluster: Any, files: Sequence[str]
) -> tuple[Results, Folder | None]:
    """Compute what the folder lacks of `work`, once it is known that it can take those `files`."""
    jobs = checked_jobs(jobs, cluster)
    with connected(cluster) as client:
        folder = None if out is None else Folder(out, files)
        with closing(folder.open_store() if folder else Store(None)) as store:
            launch, notes = _resumed(work, store, jobs, client)
            computed = _compute(replace(work, launch=launch), store, jobs, client)
            runs, versions = stored_runs(store, launch), tuple(store.versions(launch.edition))
    return Results(launch, computed, versions, tuple(notes), runs, work), folder


def checked_jobs(jobs: int, cluster: Any) -> int:
    """The number of processes to use."""
    if type(jobs) is not int or not (jobs == -1 or 1 <= jobs <= MAX_JOBS):
        raise ValueError(f"`jobs` must be from 1 to {MAX_JOBS}, or -1 for each core, not {jobs!r}")
    if cluster is not None and jobs != 1:
        raise ValueError("give `jobs` or `cluster`, not both: a cluster has its own workers")
    if jobs == -1:
        from joblib import cpu_count

        return int(cpu_count())
    return jobs


def _resumed(work: Work, store: Store, jobs: int, client: Any) -> tuple[Launch, list[str]]:
    """The launch, in an edition whose stored rows can be trusted; and notes on those rows."""
    store.check(work.launch)
    if not (earlier := store.launches()):
        return work.launch, []
    launch = replace(work.launch, edition=earlier[-1].edition)

    def run(wanted: Mapping[str, Sequence[int]]) -> Iterator[tuple[str, int, Row]]:
        batches = _batches(replace(work, launch=launch), wanted, jobs, client)
        with Progress("checks", sum(map(len, wanted.values()))) as progress, closing(batches):
            for done, row in enumerate(chain.from_iterable(batches)):
                progress.show(done)
                yield row

    if earlier[-1].context is None:
        cause = "The stored rows were from bestreply 0.1.0"
    elif isinstance(found := recheck(store, launch, run), Disagreement):
        labels = launch.points[launch.keys.index(found.point)][1]
        at = "".join(f", {key} = {label}" for key, label in zip(launch.axes, labels, strict=True))
        evidence = f"the stored run at replication {found.replication}{at} {found.text}"
        if found.raised or not store.upgraded_since(found.point, found.replication):
            raise store.refusal(f"other work, which differs in its code or data: {evidence}")
        cause = f"Since an upgrade, {evidence}"
    else:
        unchecked = f"Not checked in stored runs, as one seed does not repeat it: {sorted(found)}."
        return launch, [unchecked] * bool(found)
    kept = f"Results.load(folder, edition={launch.edition}) reads the old ones."
    return replace(launch, edition=launch.edition + 1), [f"{cause}, so all were run again. {kept}"]


def _batches(
    work: Work, wanted: Mapping[str, Sequence[int]], jobs: int, client: Any
) -> Generator[Finished, None, None]:
    """Compute the `wanted` replications of each point."""
    pairs = zip(work.launch.keys, work.jobs, strict=True)
    tasks = (Task(key, job, wanted[key]) for key, job in pairs if wanted.get(key))
    if client is not None:
        return run_on_cluster(tasks, client)
    count = sum(map(len, wanted.values()))
    return run_here(tasks) if jobs == 1 or not count else run_in_pool(tasks, min(jobs, count))


def _compute(work: Work, store: Store, jobs: int, client: Any) -> int:
    """Run what the store lacks, and say how many runs that was."""
    launch_id, every = store.begin(work.launch), range(work.launch.replications)
    missing: dict[str, Sequence[int]] = {}
    for key in work.launch.keys:
        finished = {*chain.from_iterable(store.finished(key, len(every)).values())}
        missing[key] = [k for k in every if k not in finished] if finished else every
    total, left = len(missing) * len(every), sum(map(len, missing.values()))
    if not left:
        return 0
    computed, batches = 0, _batches(work, missing, jobs, client)
    with Progress("runs", total) as progress, store.recording(launch_id) as take, closing(batches):
        for rows in batches:
            take(rows)
            computed += len(rows)
            progress.show(total - left + computed)
    return computed


def compare(
    population: Mapping[str, Any] | Population | Callable[..., Population],
    mechanisms: Sequence[Any] | Mapping[str, Any] = ("lp", "lad"),
    shares: Sequence[float] = (0.0, 0.25, 0.5, 0.75, 1.0),
    replications: int = 100,
    seed: int = 0,
    *,
    game: Mapping[str, Any] | None = None,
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
        population: A `Population`. To draw a new one for each replication, give a function of
            `seed`, or the keys of a scenario's `[population]`, such as `{"n": 50, "d": 2}`.
        mechanisms: A dict of mechanisms by the names that tables and legends should use, or a
            list. Each is an object, or a scenario's kind such as "lad".
        shares: The shares of the agents who are strategic. The others are honest. The strategic
            best-respond, unless the population has a strategy of its own besides `Honest`.
        replications: How many runs to make for each mechanism and share.
        seed: What each replication's seed is made from.
        game: Further keys of a scenario's `[game]`, such as `{"bounds": [0, 1]}`.
        play: The keys of a scenario's `[play]`, such as `{"method": "direct"}`.
        out: A folder that stores each run as it finishes, and gets `runs.csv` and `summary.csv`.
            Calling again with the same folder computes only what is missing.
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
    if isinstance(mechanisms, Mapping):
        mechanisms = [Named(name, copied(mechanism)) for name, mechanism in mechanisms.items()]
    axes = {"game.mechanism": mechanisms, "population.strategic": shares}
    scenario = Scenario(population, game, play, sweep=axes, seed=seed, replications=replications)
    results = sweep(scenario, out=out, jobs=jobs, cluster=cluster)
    kinds = population.strategies.kinds if isinstance(population, Population) else ()
    own = [kind for kind in kinds if kind not in (Honest(), BestResponse())]
    notes = [f"The strategic share plays {kind!r}, as in the population given." for kind in own]
    return replace(results, notes=(*results.notes, *notes))
