"""What a sweep costs beyond its runs: python benchmarks/sweeps.py [RUNS]

The runs are least-squares games with n = 100 and d = 5. Each sweep writes its store and tables.
It uses only public names, so to compare a release, run it with that release on PYTHONPATH.
"""

import sys
import tempfile

from threadpoolctl import threadpool_limits
from timing import peak_gigabytes, seconds, show

from bestreply.games import Game, LpRegression
from bestreply.scenarios import Scenario, sweep, synthetic
from bestreply.sim import Simulator

SCENARIO = Scenario({"n": 100, "d": 5}, {"bounds": [0, 1]})
FRESH_PROCESS = """
import tempfile
from bestreply.scenarios import Scenario, sweep
with tempfile.TemporaryDirectory() as out:
    sweep(Scenario(game={{"bounds": [0, 1]}}), replications={runs}, out=out)
"""


def bare_loop(seeds):
    game = Game(LpRegression(), (0, 1))
    with threadpool_limits(1, user_api="blas"):
        return [Simulator(game, synthetic(100, 5, seed)).run().outcome.ratio for seed in seeds]


def swept(runs, jobs=1):
    with tempfile.TemporaryDirectory() as out:
        results = sweep(SCENARIO, replications=runs, out=out, jobs=jobs)
    assert results.computed == runs
    assert not results.counts["error"]


def main(runs=20_000):
    swept(10)
    bare = seconds(lambda: bare_loop(range(runs)))
    one, two = seconds(lambda: swept(runs)), seconds(lambda: swept(runs, jobs=2))
    show("a run in a bare loop", 1e3 * bare / runs, "ms")
    show(f"added by a sweep of {runs:,} runs", 1e3 * (one - bare) / runs, "ms a run", at_most=0.38)
    show("two workers against one, their start included", one / two, "× faster", at_least=1.6)
    few, many = (
        1e3 * peak_gigabytes(FRESH_PROCESS.format(runs=count)) for count in (runs // 10, runs)
    )
    show(f"peak memory, {runs // 10:,} runs", few, "MB")
    show(f"peak memory, {runs:,} runs", many, "MB")
    show("its growth, the returned table included", many / few, "×", at_most=1.1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
