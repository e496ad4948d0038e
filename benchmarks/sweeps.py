"""What a sweep costs beyond its runs, and what tune saves: python benchmarks/sweeps.py [RUNS]

The runs are least-squares games with n = 100 and d = 5. Each sweep writes its store and tables.
It uses only public names, so to compare a release, run it with that release on PYTHONPATH.
"""

import sys
import tempfile

import numpy as np
from threadpoolctl import threadpool_limits
from timing import peak_gigabytes, seconds, show

from bestreply import scenarios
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

    if hasattr(scenarios, "tune"):
        tuned_against_a_grid()


def tuned_against_a_grid(replications=30):
    """Both choices of p are judged on the fresh seeds, which neither has seen."""
    scenario = Scenario({"n": 100, "d": 5, "strategic": 0.3}, play={"method": "direct"})
    grid = sweep(scenario, {"game.p": [1, *np.linspace(1.05, 3, 60).round(3)]}, replications)
    p = grid.summary.sort_values("ratio")["game.p"].iloc[0]
    found = scenarios.tune(scenario, {"game.p": (1, 3)}, budget=10, replications=replications)
    rival = scenarios.tune(scenario, {"game.p": [p]}, replications=replications)
    show("the best p of a grid of 61", p, "")
    show("the p that tune chose", found.best["game.p"], "")
    show(
        "its runs, the fresh ones included",
        found.computed / grid.computed,
        "of the grid's",
        at_most=0.2,
    )
    show("its gain over p = 2", found.gain.value, "in ratio")
    excess, half = (
        found.estimate.value - rival.estimate.value,
        found.estimate.high - found.estimate.value,
    )
    show("its ratio, less that of the grid's p", excess, "", at_most=half)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
