"""Vary this, repeat it, and keep what is done."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

from ...agents import Population
from ...sim.progress import Progress
from ..files import Scenario
from ..tables import write_table
from .folder import Folder
from .results import Results, stored_runs
from .store import Store
from .work import Work, function_work, scenario_work
from .workers import Task, connected, run_here, run_in_pool, run_on_cluster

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
    """Run a scenario, or `what(seed=…, **point)`, at each grid point, `replications` times.

    `axes` adds to a scenario's sweep; `replications` and `seed` replace its own. A function returns
    a `Run`, `Solution` or `Simulator`, or a dict of measures. With `out`, rows are stored in that
    folder as they finish, and calling again resumes. `jobs` is a number of processes (−1: one for
    each core); `cluster` is a Dask scheduler's address, or a client. Neither changes any result.
    """
    jobs = checked_jobs(jobs, cluster)
    if isinstance(what, Scenario):
        work = scenario_work(what.replace(axes, replications, seed))
    elif callable(what):
        repeats = 1 if replications is None else replications
        work = function_work(what, {} if axes is None else axes, repeats, seed or 0)
    else:
        raise ValueError(f"sweep takes a Scenario or a function, not {what!r}: try Scenario.load")
    with connected(cluster) as client:
        folder = None if out is None else Folder(out, TABLES)
        with closing(folder.open_store() if folder else Store(None)) as store:
            computed = _compute(work, store, jobs, client)
            runs, versions = stored_runs(store, work.study), tuple(store.versions())
    results = Results(tuple(work.study.axes), computed, versions, runs, work.replay)
    if folder:
        with folder.drafts() as drafts:
            for name, table in zip(TABLES, (runs, results.summary), strict=True):
                write_table(table, drafts / name)
    return results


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


def _compute(work: Work, store: Store, jobs: int, client: Any) -> int:
    """Run what the store lacks, and say how many runs that was."""
    launch, wanted = store.launch(work.study), range(work.study.replications)
    job_of = {point: job for (point, _), job in zip(work.study.points, work.jobs, strict=True)}

    def missing(point: str) -> Sequence[int]:
        finished = store.finished(point)
        return [k for k in wanted if k not in finished] if finished else wanted

    def tasks() -> Iterator[Task]:
        for point, job in job_of.items():
            if replications := missing(point):
                yield Task(point, job, work.seed, replications)

    total = len(job_of) * len(wanted)
    if not (left := sum(len(missing(point)) for point in job_of)):
        return 0
    if client is not None:
        batches = run_on_cluster(tasks(), client)
    else:
        batches = run_here(tasks()) if jobs == 1 else run_in_pool(tasks(), min(jobs, left))
    computed = 0
    with Progress("runs", total) as progress, store.recording(launch) as take, closing(batches):
        for rows in batches:
            take(rows)
            computed += len(rows)
            progress.show(total - left + computed)
    return computed


def compare(
    population: Mapping[str, Any] | Population,
    mechanisms: Sequence[Any] = ("lp", "lad"),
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
    """Honest against strategic: `ratio`, `honest_loss` and `strategic_gain` by mechanism and share.

    A replication has the same rows throughout, and its strategic agents at one share are strategic
    at every larger one. `population`, `game` and `play` are as in a `Scenario`.
    """
    axes = {"game.mechanism": mechanisms, "population.strategic": shares}
    scenario = Scenario(population, game, play, sweep=axes, seed=seed, replications=replications)
    return sweep(scenario, out=out, jobs=jobs, cluster=cluster)
