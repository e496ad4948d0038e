"""CFA and LFA: a fit beside a sort of the labels, and how a round of play grows."""

import math
from functools import partial

import numpy as np
from timing import seconds, show

from bestreply.games import CFA, ERM, LFA, Game
from bestreply.scenarios import grouped_regression
from bestreply.sim import Simulator


def fits(rows=10**7, agents=10**5):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, rows))
    grouped = np.repeat(np.arange(agents), rows // agents)
    for layout, owner in (("grouped", grouped), ("shuffled", rng.permutation(grouped))):
        for mechanism, design in ((CFA(1, 0.5), None), (LFA(1, 0.5), x)):
            fit = partial(mechanism.fit, design, y, owner)
            fit()
            ratio = seconds(fit, 5) / seconds(partial(np.sort, y), 5)
            name = type(mechanism).__name__
            show(f"{name} fit, 10⁷ rows, 10⁵ agents, {layout}", ratio, "× sort", at_most=10)


def one_round(mechanism, n, shift):
    """Seconds for the first round, from reports `shift` above the truth, and its moves."""
    people = grouped_regression(n, rows=5, d=1, intercept=False)
    start = people.y + shift

    def play():
        return Simulator(Game(mechanism), people, start=start).run(max_rounds=1)

    moves = play().moves
    return seconds(play, 3), moves


def rounds(n=2000):
    # Ten times the agents: n log n takes about 13 times as long, and a refit per agent 100 times.
    allowed = 1.5 * 10 * math.log(10 * n) / math.log(n)
    for name, mechanism, shift in (
        ("CFA from the truth", CFA(1, 0.5), 0),
        ("CFA from lies", CFA(1, 0.5), 0.25),
        ("LFA from lies", LFA(1, 0.5), 0.25),
        ("pooled median", ERM(), 0),
        ("pooled slope", ERM("slopes"), 0),
    ):
        (small, _), (large, moves) = (one_round(mechanism, size, shift) for size in (n, 10 * n))
        job = f"round, {name} ({moves:,} moves), n × 10"
        show(job, large / small, "× the time", at_most=round(allowed))
        show(f"  a turn at n = {10 * n:,}", 1e6 * large / (10 * n), "µs")


if __name__ == "__main__":
    fits()
    rounds()
