"""What `evolve` costs beyond the runs that it needs: python benchmarks/evolution.py

The bare loop draws each population once, plays the same mixes, and reads the agents' costs.
`evolve` also stores its runs, and works out and writes its tables.
"""

import statistics
import tempfile
import time
from functools import partial
from itertools import product

from timing import show

from bestreply.agents import BestResponse, Honest
from bestreply.games import Game, LpRegression
from bestreply.scenarios import evolve, synthetic
from bestreply.scenarios.sweeps.workers import one_thread
from bestreply.sim import Simulator

GAME = Game(LpRegression(), (0, 1))
HONEST, LIAR = Honest(), BestResponse()


def played(people):
    return Simulator(GAME, people, trace_limit=0).run().average_costs.mean()


def bare_sample(draw, runs):
    with one_thread():
        for seed, mixes in runs.groupby("seed")["liar"]:
            people = draw(seed)
            for liars in mixes:
                share = liars / len(people)
                played(people.mix({HONEST: 1 - share, LIAR: share}, seed))


def bare_list(people, _):
    with one_thread():
        for deal in product((HONEST, LIAR), repeat=len(people)):
            played(people.replace(strategy=deal))


def evolved(people, replications):
    with tempfile.TemporaryDirectory() as out:
        strategies = {"honest": HONEST, "liar": LIAR}
        found = evolve(GAME, people, strategies, replications=replications, out=out)
    assert found.computed == len(found.runs)
    assert not found.counts["error"]
    return found


def processor_seconds(job, *arguments):
    """Of all threads, so the store's is counted, and other programs on the machine are not."""
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def main():
    for name, people, replications, bare in (
        ("12 agents, every deal", synthetic(12, 2), 1, bare_list),
        ("20 agents, every mix", partial(synthetic, 20, 2), 200, bare_sample),
        ("300 agents, a grid", partial(synthetic, 300, 2), 20, bare_sample),
    ):
        runs = evolved(people, replications).runs
        pairs = [
            (
                processor_seconds(bare, people, runs),
                processor_seconds(evolved, people, replications),
            )
            for _ in range(5)
        ]
        each = statistics.median(alone for alone, _ in pairs) / len(runs)
        show(f"{name}: one of {len(runs):,} bare runs", 1e3 * each, "ms")
        added = statistics.median(whole / alone - 1 for alone, whole in pairs)
        show(f"{name}: added by evolve", 100 * added, "%", at_most=20)


if __name__ == "__main__":
    main()
