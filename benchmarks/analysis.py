"""Answers without play, each against one least-squares fit to the same rows."""

import numpy as np
from timing import seconds, show

from bestreply.agents import Prior
from bestreply.games import Game, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import bayes_nash, stability


def in_fits(job, people):
    design = np.column_stack([np.ones(len(people)), people.x])
    job()
    return seconds(job, 5) / seconds(lambda: np.linalg.lstsq(design, people.y), 21)


def main():
    people, rng = synthetic(10**5, 5), np.random.default_rng(0)
    types = np.clip(people.y[:, None] + rng.normal(0, 0.1, (len(people), 10)), 0, 1)
    prior = Prior(types, rng.dirichlet(np.ones(10), len(people)), people.x)
    ratio = in_fits(lambda: bayes_nash(Game(LpRegression(), (0, 1)), prior), people)
    show("bayes_nash, 100,000 agents × 10 types, d = 5", ratio, "lstsq times", at_most=100)
    for p in (2, 1.5):
        ratio = in_fits(lambda p=p: stability(Game(LpRegression(p), (0, 1)), people), people)
        show(f"stability, n = 100,000, d = 5, p = {p:g}", ratio, "lstsq times")


if __name__ == "__main__":
    main()
