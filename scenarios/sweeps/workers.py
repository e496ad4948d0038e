"""Where runs are computed: in this process, in a pool of others, or on a Dask cluster."""

import math
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ...sim.results.statistics import Row
from .inputs import Inputs, watching
from .rows import error_row

#: How long a worker computes before it hands in its rows.
BATCH_SECONDS = 0.25
#: How many times a pool is started again after losing a worker.
RESTARTS = 2
CONNECT_SECONDS = 10
#: Words cost time, so only this many replications of a point are described.
_DESCRIBED = 20
_UNSENDABLE = (
    "the scenario or function holds something that cannot be sent to a worker, such as an open"
    " file, a lock, or an annotation that names something undefined and is not in quotes. Take"
    " that out, or use one job."
)
#: For new workers. Apple's BLAS can be limited in no other way.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


class WorkerLost(RuntimeError):
    """A sweep's workers died or went out of reach. With `out`, every finished run is stored."""


class Job(NamedTuple):
    """A grid point's work: from a replication to its seed, and from a seed to its row."""

    seed: Callable[[int], int]
    #: Its second argument asks for the run's setting in words too.
    row: Callable[[int, bool], Row]


class Task(NamedTuple):
    """The replications of a grid point that are still to be run."""

    point: str
    job: Job
    replications: Sequence[int]
    #: Whether to find the files that its runs read.
    watched: bool


class Finished(NamedTuple):
    """A run's row, with the user's files that it read."""

    point: str
    replication: int
    row: Row
    inputs: Inputs


def one_thread() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread, from now until the context, if it is entered, is left.

    A threaded sum is rounded differently for each number of threads.
    """
    import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which must be loaded to be limited
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[Any] = threadpool_limits(1, user_api="blas")
    return limit


def _row(task: Task, replication: int) -> Finished:
    seed, inputs = task.job.seed(replication), Inputs()
    try:
        with watching(inputs) if task.watched else nullcontext():
            row = task.job.row(seed, replication < _DESCRIBED)
    except Exception as error:
        row = error_row(error)
    return Finished(task.point, replication, {"seed": seed} | row, inputs)


def run_here(tasks: Iterator[Task]) -> Generator[list[Finished], None, None]:
    """Compute in this process, a run at a time."""
    with one_thread():
        for task in tasks:
            for replication in task.replications:
                yield [_row(task, replication)]


def _batch(limit_threads: bool, task: Task) -> tuple[list[Finished], float]:
    """In a worker: the rows of as many replications as there is time for, and the time a run."""
    if limit_threads:
        one_thread()  # and never lifted, since a Dask worker's threads share it
    start, rows = time.monotonic(), []
    for replication in task.replications:
        rows.append(_row(task, replication))
        if time.monotonic() - start > 2 * BATCH_SECONDS:
            break
    return rows, (time.monotonic() - start) / len(rows)


class _Batches:
    """Cuts tasks into batches of about `BATCH_SECONDS`, and takes back what was not done."""

    def __init__(self, tasks: Iterator[Task]) -> None:
        self._tasks = tasks
        self._left: list[Task] = []
        self._size = 1

    def _take(self, workers: int) -> Task | None:
        task = self._left.pop() if self._left else next(self._tasks, None)
        if task is None:
            return None
        size = min(self._size, math.ceil(len(task.replications) / workers))
        self._give_back(task, size)
        return task._replace(replications=task.replications[:size])

    def _give_back(self, task: Task, done: int) -> None:
        if len(task.replications) > done:
            self._left.append(task._replace(replications=task.replications[done:]))

    def drain(
        self, submit: Callable[[Task], Future[Any]], workers: Callable[[], int]
    ) -> Generator[list[Finished], None, None]:
        """Keep two batches in hand for each worker. If it fails, it can be called again."""
        flying: dict[Future[Any], Task] = {}
        task = None
        try:
            while True:
                count = workers()
                while len(flying) < 2 * count and (task := self._take(count)):
                    flying[submit(task)], task = task, None
                if not flying:
                    return
                for future in wait(flying, BATCH_SECONDS, FIRST_COMPLETED).done:
                    rows, seconds = future.result()
                    self._give_back(flying.pop(future), len(rows))
                    self._size = max(1, min(int(BATCH_SECONDS / (seconds + 1e-6)), 2000))
                    yield rows
        except Exception:
            for lost in [*flying.values(), *filter(None, [task])]:
                self._give_back(lost, 0)
            raise


def run_in_pool(tasks: Iterator[Task], jobs: int) -> Generator[list[Finished], None, None]:
    """Compute in `jobs` new processes, which see the user's code as it is now."""
    from joblib.externals.loky import ProcessPoolExecutor

    batches = _Batches(tasks)
    for restarts in range(RESTARTS + 1):
        pool = ProcessPoolExecutor(
            jobs, initializer=_enlist, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        try:
            yield from batches.drain(partial(_submit_shielded, pool), lambda: jobs)
            return
        except pickle.PicklingError as error:
            raise ValueError(_UNSENDABLE) from error
        except BrokenExecutor as error:
            if restarts == RESTARTS:
                cause = str(error).strip().splitlines()[0]
                raise WorkerLost(f"a worker was lost {RESTARTS + 1} times. {cause}") from error
        finally:
            pool.shutdown(kill_workers=True)


def _submit_shielded(pool: Any, task: Task) -> Any:
    """Submit with Ctrl-C held back. A worker that this starts inherits that, and stays quiet."""
    if os.name != "posix":
        return pool.submit(_batch, False, task)
    from multiprocessing import resource_tracker

    resource_tracker.ensure_running()  # its own start would lift the mask
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        return pool.submit(_batch, False, task)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _enlist(parent: int) -> None:
    """Set up a worker: it leaves Ctrl-C to the sweep, and does not outlive it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
    one_thread()


@contextmanager
def connected(cluster: Any) -> Iterator[Any]:
    """A Dask client: the one given, or a new one for a scheduler's address or a cluster."""
    if cluster is None or hasattr(cluster, "get_executor"):
        yield cluster
        return
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('a cluster needs Dask: pip install "dask[distributed]"') from None
    if not cluster:
        raise ValueError("cluster must be a Dask scheduler's address, as tcp://host:8786 is")
    try:
        client = Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise ValueError(f"cannot reach a Dask scheduler at {cluster}: {error}") from None
    with client:
        yield client


def run_on_cluster(tasks: Iterator[Task], client: Any) -> Generator[list[Finished], None, None]:
    """Compute on the workers of a Dask client. Dask runs again what a lost worker held."""
    import cloudpickle

    pool = client.get_executor(pure=False)

    # Dask hangs, or loses the worker, on a task that it cannot unpickle. So a batch travels as
    # bytes, to a function that is sent by value and needs none of our modules.
    def unpack_and_run(packed: bytes) -> Any:
        try:
            batch = pickle.loads(packed)
        except (ImportError, AttributeError) as error:
            raise ImportError(str(error)) from None
        return batch()

    def submit(task: Task) -> Any:
        try:
            packed = cloudpickle.dumps(partial(_batch, True, task))
        except (TypeError, pickle.PicklingError) as error:
            raise pickle.PicklingError(str(error)) from error
        return pool.submit(unpack_and_run, packed)

    @lru_cache(maxsize=1)
    def threads(second: int) -> int:
        return max(1, int(sum(client.nthreads().values())))

    try:
        yield from _Batches(tasks).drain(submit, lambda: threads(int(time.monotonic())))
    except pickle.PicklingError as error:
        raise ValueError(_UNSENDABLE) from error
    except ImportError as error:
        raise ValueError(
            f"a worker of the cluster cannot load the runs: {error}. Install the same version of"
            " that module on every worker, or send it there with client.upload_file."
        ) from None
    except Exception as error:
        raise WorkerLost(f"the cluster failed: {type(error).__name__}: {error}") from error
    finally:
        with suppress(Exception):  # the scheduler may be gone
            pool.shutdown(wait=False)
