"""Sweeps in real processes: a script's own classes, kills, a second writer, and a cluster."""

import os
import runpy
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import pandas as pd
import pytest

from bestreply.scenarios import Results, Scenario, sweep
from bestreply.scenarios.sweeps import WorkerLost

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the tests send POSIX signals")

# Logs every run that it starts, and holds a third of them up while the file `hold` exists.
# It does not name that file, which would make it an input.
LOGGING = """
import os, sys, time
from bestreply.scenarios import sweep

def measure(seed, k):
    with open("log", "a") as log:
        log.write(f"{os.getpid()} {seed} {k}\\n")
    while k == 2 and os.path.exists("HOLD".lower()):
        time.sleep(0.02)
    return {"v": seed % 1000 * k, "even": seed % 2 == 0}

sweep(measure, {"k": [0, 1, 2]}, 40, out=sys.argv[1], jobs=int(sys.argv[2]))
"""

OWN_CLASSES = """
import sys
from dataclasses import dataclass
from bestreply.agents import Strategy
from bestreply.scenarios import Scenario, sweep

@dataclass(frozen=True)
class Jittery(Strategy):
    sd: float
    def __call__(self, view):
        return view.allowed(view.best_response() + view.rng.normal(0, self.sd))

scenario = Scenario(
    {"n": 12, "d": 2, "strategic": 0.5, "strategy": Jittery},
    play={"scheduler": "random-order", "max_rounds": 5},
    sweep={"population.strategy.sd": [0.01, 0.1]},
    replications=6,
)
sweep(scenario, out="one")
sweep(scenario, out="two", jobs=2)
sweep(scenario, out="cluster", cluster=sys.argv[1])
"""


@contextmanager
def script(folder, code, *arguments):
    if not (file := folder / "script.py").exists():
        file.write_text(code)
    command = [sys.executable, file, *arguments]
    with subprocess.Popen(command, cwd=folder, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def finish_here(folder):
    """Run `LOGGING` in this process, which has the libraries loaded."""
    (folder / "script.py").write_text(LOGGING)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "argv", ["script.py", "out", "1"])
        runpy.run_path("script.py", run_name="__main__")


def wait_until(condition):
    deadline = time.monotonic() + 90
    while time.monotonic() < deadline:
        with suppress(ValueError, FileNotFoundError):
            if condition():
                return
        time.sleep(0.05)
    pytest.fail("it did not happen in time")


def started(folder):
    return [tuple(map(int, line.split())) for line in (folder / "log").read_text().splitlines()]


def alive(pid):
    psutil = pytest.importorskip("psutil")
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    finish_here(folder := tmp_path_factory.mktemp("unbroken"))
    return (folder / "out" / "runs.csv").read_bytes()


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_killed_sweep_resumes_and_repeats_one_stored_run_a_point(tmp_path, unbroken, jobs):
    (tmp_path / "hold").touch()
    with script(tmp_path, LOGGING, "out", jobs) as process:
        wait_until(lambda: len(Results.load(tmp_path / "out").runs) >= 40)
        process.kill()
        process.wait()
        wait_until(lambda: not any(map(alive, {pid for pid, _, _ in started(tmp_path)})))
    stored = Results.load(tmp_path / "out").runs
    (tmp_path / "hold").unlink()
    (tmp_path / "log").unlink()
    finish_here(tmp_path)
    again = {(seed, k) for _, seed, k in started(tmp_path)}
    checked = again & {*zip(stored["seed"], stored["k"], strict=True)}
    assert len(again - checked) == 120 - len(stored)
    assert sorted(k for _, k in checked) == sorted({*stored["k"]})
    assert (tmp_path / "out" / "runs.csv").read_bytes() == unbroken


def test_a_sweep_survives_a_killed_worker(tmp_path, unbroken):
    (tmp_path / "hold").touch()
    with script(tmp_path, LOGGING, "out", "2") as process:
        wait_until(lambda: any(k == 2 for _, _, k in started(tmp_path)))
        stored, before = Results.load(tmp_path / "out").runs, started(tmp_path)
        os.kill(next(pid for pid, _, k in before if k == 2), signal.SIGKILL)
        (tmp_path / "hold").unlink()
        assert process.wait(120) == 0
    again = {(seed, k) for _, seed, k in started(tmp_path)[len(before) :]}
    assert again.isdisjoint(zip(stored.get("seed", []), stored["k"], strict=True))
    assert (tmp_path / "out" / "runs.csv").read_bytes() == unbroken


def test_a_run_that_always_kills_its_worker_stops_the_sweep(monkeypatch):
    monkeypatch.setattr("bestreply.scenarios.sweeps.workers.RESTARTS", 0)
    with pytest.raises(WorkerLost):
        sweep(lambda seed: os._exit(9), jobs=2)


def test_two_writers_at_once_leave_one_sound_table(tmp_path, unbroken):
    (tmp_path / "hold").touch()
    with script(tmp_path, LOGGING, "out", "1") as one, script(tmp_path, LOGGING, "out", "1") as two:
        wait_until(lambda: len({pid for pid, _, k in started(tmp_path) if k == 2}) == 2)
        (tmp_path / "hold").unlink()
        assert (one.wait(120), two.wait(120)) == (0, 0)
    assert (tmp_path / "out" / "runs.csv").read_bytes() == unbroken


def test_runs_see_one_blas_thread_and_the_caller_keeps_its_own():
    from threadpoolctl import threadpool_info, threadpool_limits

    def threads(seed):
        return {"n": max(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")}

    with threadpool_limits(2):
        before = threads(0)
        assert sweep(threads).runs["n"][0] == 1
        assert threads(0) == before


@pytest.fixture(scope="module")
def client():
    cluster = pytest.importorskip("distributed").LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, cluster.get_client() as client:
        yield client


def test_one_worker_two_workers_and_a_cluster_give_identical_tables(tmp_path, monkeypatch, client):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["script.py", client.scheduler.address])
    (tmp_path / "script.py").write_text(OWN_CLASSES)
    runpy.run_path("script.py", run_name="__main__")
    tables = {(tmp_path / name / "runs.csv").read_bytes() for name in ("one", "two", "cluster")}
    assert len(tables) == 1
    assert pd.read_csv(tmp_path / "one" / "runs.csv")["ratio"].nunique() == 12

    scenario = Scenario({"n": 20}, replications=4)
    assert sweep(scenario, cluster=client).runs.equals(sweep(scenario).runs)
    assert sweep(lambda seed: {"pid": os.getpid()}, cluster=client).runs["pid"][0] != os.getpid()


def test_a_module_that_a_cluster_cannot_import_is_named(tmp_path, monkeypatch, client):
    # The worker has started already, so it does not know this folder.
    (tmp_path / "only_here.py").write_text("def measure(seed): return {'v': 1}")
    monkeypatch.syspath_prepend(tmp_path)
    import only_here

    with pytest.raises(ValueError, match="No module named 'only_here'"):
        sweep(only_here.measure, replications=9, cluster=client)
    assert sweep(lambda seed: {"v": 1}, cluster=client).counts["done"] == 1


def test_a_pools_workers_start_with_one_thread_of_apples_blas():
    found = sweep(lambda seed: {"n": os.environ["VECLIB_MAXIMUM_THREADS"]}, jobs=2)
    assert found.runs["n"][0] == "1"
