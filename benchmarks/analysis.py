"""Answers without play, each against one least-squares fit to the same rows, and `equilibria`
against its runs.
"""

import numpy as np
from timing import seconds, show

from bestreply.agents import Prior
from bestreply.games import Game, LpRegression, TrimmedMean
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator, bayes_nash, equilibria, influence, stability


def in_fits(job, people, repeats=21):
    design = np.column_stack([np.ones(len(people)), people.x])
    job()
    return seconds(job, 5) / seconds(lambda: np.linalg.lstsq(design, people.y), repeats)


def in_runs(game, people, starts=200):
    """The time of `equilibria`, over that of its runs with nothing asked of them."""

    def runs():
        Simulator(game, people).run()
        for seed in range(starts):
            Simulator(game, people, start="random", seed=seed).run()

    equilibria(game, people, 2)
    return seconds(lambda: equilibria(game, people, starts).table, 3) / seconds(runs, 3)


def main():
    people, rng = synthetic(10**5, 5), np.random.default_rng(0)
    types = np.clip(people.y[:, None] + rng.normal(0, 0.1, (len(people), 10)), 0, 1)
    prior = Prior(types, rng.dirichlet(np.ones(10), len(people)), people.x)
    ratio = in_fits(lambda: bayes_nash(Game(LpRegression(), (0, 1)), prior), people)
    show("bayes_nash, 100,000 agents × 10 types, d = 5", ratio, "lstsq times", at_most=100)
    for p in (2, 1.5):
        ratio = in_fits(lambda p=p: stability(Game(LpRegression(p), (0, 1)), people), people)
        show(f"stability, n = 100,000, d = 5, p = {p:g}", ratio, "lstsq times")
    game, people = Game(LpRegression(), (0, 1)), synthetic(10**6, 10)
    for name in ("row", "feature"):
        ratio = in_fits(lambda name=name: influence(game, people, **{name: 0}).table, people, 5)
        show(f"influence on a {name}, n = 1,000,000, d = 10", ratio, "lstsq times", at_most=3)
    for n in (9, 100):
        ratio = in_runs(Game(TrimmedMean(n // 4), (0, 1)), synthetic(n, 0))
        show(f"equilibria, a trimmed mean of {n} marks", ratio, "times its runs", at_most=1.2)


if __name__ == "__main__":
    main()
