"""The same small jobs here and under earlier releases, each in a process of its own.

python benchmarks/releases.py PATH ...

A PATH is a folder that holds a release, as `pip install --no-deps --target PATH` makes it.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import partial

import numpy as np
from timing import seconds, show


def jobs():
    """By name: what to time, on which populations. It uses only names that 0.1.0 has."""
    from bestreply.agents import Population
    from bestreply.games import CFA, Game, LpRegression
    from bestreply.scenarios import synthetic
    from bestreply.sim import Simulator, equilibrium, evaluate

    def play(rule, people):
        assert Simulator(Game(rule), Population(people.y, people.x)).run().certificate.holds

    def solve(rule, people):
        return equilibrium(Game(rule), Population(people.y, people.x))

    def score(rule, people):
        return evaluate(Game(rule), Population(people.y, people.x))

    small, large = [synthetic(100, 5, seed) for seed in range(41)], [synthetic(10**4, 10, 0)]
    return {
        "a run, n = 100": (partial(play, LpRegression()), small),
        "a run, n = 10,000": (partial(play, LpRegression()), large),
        "a run at p = 1.5, n = 100": (partial(play, LpRegression(1.5)), small[:11]),
        "a direct solve, n = 100": (partial(solve, LpRegression()), small),
        "a direct solve, n = 10,000": (partial(solve, LpRegression()), large),
        "a direct solve at p = 1.5, n = 10,000": (partial(solve, LpRegression(1.5)), large),
        "a LAD fit and its ratio, n = 100": (partial(score, LpRegression(1)), small),
        "a CFA fit and its ratio, n = 10,000": (partial(score, CFA(1, 0.5)), large),
    }


def measure():
    times = {}
    for name, (job, populations) in jobs().items():
        with suppress(ValueError):  # that release cannot do it
            job(populations[0])
            times[name] = np.median([seconds(partial(job, each), 7) for each in populations])
    print(json.dumps(times))


def times_under(path=None):
    environment = os.environ | ({"PYTHONPATH": os.path.abspath(path)} if path else {})
    command = [sys.executable, __file__, "--measure"]
    return json.loads(subprocess.check_output(command, env=environment))


if __name__ == "__main__":
    if sys.argv[1:] == ["--measure"]:
        measure()
    else:
        ours = times_under()
        for path in sys.argv[1:]:
            print(f"Against {path}")
            for name, theirs in times_under(path).items():
                show(f"  {name}: {1e3 * ours[name]:.2f} ms", ours[name] / theirs, "×")
