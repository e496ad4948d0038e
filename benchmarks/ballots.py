"""Ballots: the mean's equilibrium against CVXPY, and a fit of moving phantoms against a sort."""

from functools import partial

import cvxpy as cp
import numpy as np
from timing import seconds, show

from bestreply.agents import Population
from bestreply.games import Game, MeanPoint, MovingPhantoms, Simplex
from bestreply.sim import Simulator, equilibrium


def ballots(voters, projects):
    return np.random.default_rng(0).dirichlet(np.ones(projects), voters)


def mean_equilibrium(voters=5000, projects=30):
    y, game = ballots(voters, projects), Game(MeanPoint(), Simplex())
    people, z = Population(y), cp.Variable(projects)
    shortfall = cp.max(y - cp.reshape(z, (1, projects), order="C"), axis=1)
    program = cp.Problem(cp.Minimize(cp.sum_squares(z) / 2 + cp.sum(shortfall) / voters))
    found = equilibrium(game, people).outcome.predictions[0]
    ours, theirs = (
        seconds(partial(equilibrium, game, people), 5),
        seconds(partial(program.solve, cp.CLARABEL)),
    )
    size = f"{voters:,} × {projects}"
    show(f"the mean's equilibrium, {size}, with its certificate", 1e3 * ours, "ms")
    show("  against CVXPY, by Clarabel", theirs / ours, "× as fast", at_least=100)
    show("  largest difference in a share", np.abs(found - z.value).max(), "", at_most=1e-5)
    show("  by play", 1e3 * seconds(lambda: Simulator(game, people).run(), 3), "ms")


def fits(voters=50_000, projects=50):
    y, rule = ballots(voters, projects), MovingPhantoms("markets")
    weight = np.random.default_rng(1).lognormal(size=voters)
    small = seconds(partial(rule.fit, y=y[: voters // 10]), 15)
    fit, sort = seconds(partial(rule.fit, y=y), 7), seconds(partial(np.sort, y, axis=0), 7)
    show(f"a markets fit, {voters:,} × {projects}", fit / sort, "sorts", at_most=3)
    show("  against a tenth of the voters", fit / small, "× the time", at_most=15)
    show("  weighted", seconds(partial(rule.fit, y=y, sample_weight=weight), 3) / sort, "sorts")
    show(
        "  utilitarian", seconds(partial(MovingPhantoms("utilitarian").fit, y=y), 3) / sort, "sorts"
    )


if __name__ == "__main__":
    mean_equilibrium()
    fits()
