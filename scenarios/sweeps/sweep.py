"""Vary this, repeat it, and keep what is done."""

import os
import shutil
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, Protocol, runtime_checkable

from ...games import Game, Mechanism
from ...sim.results.statistics import ERROR
from ...support.figures import counted
from ...support.folder import Folder
from ...support.progress import Progress
from ...tables import write_table
from .inputs import Inputs, fingerprint
from .results import Results, stored_rows
from .resume import identified, resumed
from .store import STORE, Launch, Store
from .work import Work, function_work
from .workers import Finished, Task, connected, one_thread, run_here, run_in_pool, run_on_cluster

MAX_JOBS = 1024
#: After this many failures and no success, as many more runs decide whether to go on.
PATIENCE = 20


@runtime_checkable
class Sweepable(Protocol):
    """What makes its own functions of a seed, as a `Scenario` does."""

    def _work(
        self, axes: Mapping[str, Any] | None, replications: int | None, seed: int | None
    ) -> Work: ...


def sweep(
    what: Sweepable | Callable[..., Any],
    axes: Mapping[str, Any] | None = None,
    replications: int | None = None,
    seed: int | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    jobs: int = 1,
    cluster: Any = None,
) -> Results:
    """Run a scenario or a function many times, at each point of a grid.

    The results are the same for any `jobs` or `cluster`. A run that raises becomes a row with the
    status "error". If no run succeeds, the sweep soon stops and raises that error itself. A sweep
    may have 10,000 grid points and 10,000,000 runs.

    Args:
        what: A `Scenario`, or a function that takes `seed` and a keyword for each axis. The
            function returns a `Simulator`, any result such as a `Run`, or a dict of numbers and
            text.
        axes: A list of values for each key to vary. The grid is every combination. A scenario's
            keys are dotted, as "game.p" is, and are added to those of its own sweep.
        replications: How many runs to make at each point. By default the scenario's, or 1.
        seed: What each replication's seed is made from. By default the scenario's, or 0.
        out: A folder that stores each run as it finishes, and gets `runs.csv` and `summary.csv`.
            Calling again with the same folder computes only what is missing, unless the code or
            data has changed: then all is run again, and the old rows are kept.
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
    if isinstance(what, Sweepable):
        work = what._work(axes, replications, seed)
    elif isinstance(what, Game | Mechanism):
        raise ValueError("a sweep needs agents too: give it Scenario(people, game), or use compare")
    elif callable(what):
        repeats = 1 if replications is None else replications
        work = function_work(what, {} if axes is None else axes, repeats, seed or 0)
    else:
        raise ValueError(f"sweep takes a Scenario or a function, not {what!r}: try Scenario.load")
    return carry_out(work, out, jobs, cluster)


def carry_out(work: Work, out: str | os.PathLike[str] | None, jobs: int, cluster: Any) -> Results:
    """Compute what the folder lacks of `work`, and write its tables."""
    tables = ("runs", "summary")
    results, folder = complete(work, out, jobs, cluster, "sweep", tables)
    write_tables(folder, tables, partial(getattr, results))
    return results


def write_tables(folder: Folder | None, names: Sequence[str], table: Callable[[str], Any]) -> None:
    """Write the table of each name as CSV, if there is a folder.

    If they change, the page and the plots that were saved beside them are out of date, and go.
    """
    if not folder:
        return
    files = [str(folder.path / f"{name}.csv") for name in names]
    before = [fingerprint(file) for file in files if os.path.exists(file)]
    with folder.drafts() as drafts:
        for name in names:
            write_table(table(name), drafts / f"{name}.csv")
    if before and before != [*map(fingerprint, files)]:
        with folder.drafts(whole=True) as drafts:
            for file in files:
                shutil.copy(file, drafts)


def complete(
    work: Work,
    out: str | os.PathLike[str] | None,
    jobs: int,
    cluster: Any,
    kind: str,
    tables: Sequence[str],
) -> tuple[Results, Folder | None]:
    """Compute what the folder lacks of `work`, once it is known that it can take those `tables`."""
    jobs = checked_jobs(jobs, cluster)
    with connected(cluster) as client:
        folder = None if out is None else Folder(out, kind, [f"{name}.csv" for name in tables])
        crew = _Crew(work, jobs, client, watched=folder is not None)
        with closing(Store(folder.path if folder else None)) as store:
            launch, inputs = work.launch(map(str, range(len(work.points)))), Inputs()
            if folder:
                launch, inputs = identified(work, folder.path / STORE)
            launch, notes = resumed(launch, store, crew.checks)
            computed = _compute(crew, launch, inputs, store)
            rows, versions = stored_rows(store, launch), tuple(store.versions(launch.edition))
    if folder:
        total = len(work.points) * work.replications
        notes.insert(0, f"Reused {total - computed:,} of {counted(total, 'run')} from the store.")
    if launch.opaque:
        notes.append(f"No run is reused while the job holds a {launch.opaque}: it will not pickle.")
    return Results(launch, computed, versions, tuple(notes), rows, work), folder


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


@dataclass(frozen=True)
class _Crew:
    """Who computes the runs of `work`: this process, a pool of `jobs`, or a Dask `client`."""

    work: Work
    jobs: int
    client: Any
    watched: bool

    def batches(
        self, launch: Launch, wanted: Mapping[str, Sequence[int]]
    ) -> Generator[list[Finished], None, None]:
        """Compute the `wanted` replications of each point."""
        pairs = zip(launch.keys, self.work.points, strict=True)
        tasks = (Task(key, p.job, wanted[key], self.watched) for key, p in pairs if wanted.get(key))
        if self.client is not None:
            return run_on_cluster(tasks, self.client)
        if self.jobs == 1 or not (count := sum(map(len, wanted.values()))):
            return run_here(tasks)
        return run_in_pool(tasks, min(self.jobs, count))

    def checks(self, launch: Launch, wanted: Mapping[str, Sequence[int]]) -> Iterator[Finished]:
        """The same, a run at a time and under a bar of their own."""
        batches = self.batches(launch, wanted)
        with Progress("checks", sum(map(len, wanted.values()))) as progress, closing(batches):
            for done, run in enumerate(chain.from_iterable(batches)):
                progress.show(done)
                yield run


def _compute(crew: _Crew, launch: Launch, inputs: Inputs, store: Store) -> int:
    """Run what the store lacks, and say how many runs that was."""
    launch_id, every = store.begin(launch, inputs), range(launch.replications)
    missing: dict[str, Sequence[int]] = {}
    for key in launch.keys:
        finished = {*chain.from_iterable(store.finished(key, len(every)))}
        missing[key] = [k for k in every if k not in finished] if finished else every
    total, left = len(missing) * len(every), sum(map(len, missing.values()))
    if not left:
        return 0
    computed, batches = 0, crew.batches(launch, missing)
    any_succeeded = left < total or crew.work.may_fail
    with Progress("runs", total) as progress, store.recording(launch_id) as take, closing(batches):
        for runs in batches:
            take(runs)
            any_succeeded = any_succeeded or any(run.row["status"] != ERROR for run in runs)
            if not any_succeeded and computed < min(PATIENCE, total) <= computed + len(runs):
                _raise_if_all_fail(crew.work)
            computed += len(runs)
            progress.show(total - left + computed)
    if not any_succeeded:  # they fail only in the workers, or not every time
        raise ValueError(f"every run of the sweep failed, the last with {runs[-1].row[ERROR]}")
    return computed


def _raise_if_all_fail(work: Work) -> None:
    """Try runs at every point and with many seeds. Here, so that the error has its traceback."""
    count, errors = len(work.points), []
    tries = [divmod(k, count) for k in range(max(count, PATIENCE))]
    with one_thread():
        for position, back in dict.fromkeys((p, (lap + p) % work.replications) for lap, p in tries):
            job = work.points[position].job
            try:
                job.row(job.seed(work.replications - 1 - back), False)
            except Exception as error:
                errors.append(error)
            else:
                return
    errors[0].add_note("The sweep stopped, since every run that it tried has failed.")
    raise errors[0]
