"""A round of many learners who move at once, against one least-squares fit to the same rows."""

import numpy as np
from timing import seconds, show

from bestreply.agents import FictitiousPlay, GradientPlay, Hedge
from bestreply.games import Game, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator, Simultaneous

ROUNDS = 20


def round_in_fits(strategy):
    people = synthetic(10**4, 5).replace(strategy=strategy)
    design = np.column_stack([np.ones(len(people)), people.x])

    def play():
        Simulator(Game(LpRegression(), (0, 1)), people, Simultaneous()).run(ROUNDS, None, False)

    def fits():
        for _ in range(10 * ROUNDS):
            np.linalg.lstsq(design, people.y)

    play()
    return np.median([10 * seconds(play) / seconds(fits) for _ in range(7)])


def main():
    for strategy, target in ((Hedge(10), 20), (FictitiousPlay(), None), (GradientPlay(), None)):
        job = f"a round of 10,000 {strategy}, d = 5"
        show(job, round_in_fits(strategy), "lstsq times", at_most=target)


if __name__ == "__main__":
    main()
