"""Panels and impartial rules: a round, its growth, the firm equilibrium, and a downdate."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from timing import seconds, show

from bestreply.agents import Population, Squared
from bestreply.games import Game, GeneralizedMedian, Impartial, LpRegression, Ridge, TrimmedMean
from bestreply.scenarios import read_table
from bestreply.sim import Simulator, equilibrium

RULES = TrimmedMean(0), TrimmedMean(1), GeneralizedMedian()


def one_round(rule, people, repeats=3):
    """Seconds for the first round, with its setup, and its moves. Everyone wants a little more."""
    people = people.replace(preference=Squared(shift=0.5))

    def play():
        return Simulator(Game(rule, (0, 10)), people).run(max_rounds=1)

    moves = play().moves
    return seconds(play, repeats), moves


def skating():
    if not (folder := os.environ.get("BESTREPLY_DATA")):
        print("BESTREPLY_DATA is not set, so the skating marks are left out")
        return
    path = Path(folder, "skating-marks.csv")
    people = read_table(path, "mark", agent="judge", item="item").people
    for rule in RULES:
        fit = seconds(partial(rule.fit, people.x, people.y), 51)
        taken, moves = one_round(rule, people, 9)
        show(f"round, skating, {rule!r} ({moves} moves)", taken / fit, "fits", at_most=100)
        show("  a fit", 1e3 * fit, "ms")


def growth(n=1000):
    rng = np.random.default_rng(0)

    def panel(agents, each, marks):
        """Each agent marks `each` items, and each item has `marks` marks."""
        owner = np.concatenate([rng.permutation(agents) for _ in range(each)])
        return Population(
            rng.uniform(1, 9, len(owner)), owner=owner, item=np.arange(len(owner)) // marks
        )

    for name, make in (
        ("10 marks an item", lambda agents: panel(agents, 20, 10)),
        ("all mark 20 items", lambda agents: panel(agents, 20, agents)),
    ):
        small, large = make(n), make(10 * n)
        for rule in RULES[1:]:
            ratio = one_round(rule, large, 1)[0] / one_round(rule, small)[0]
            show(f"round, {rule!r}, {name}, n × 10", ratio, "× the time", at_most=15)


def firm(rows=10**6):
    """The solve alone, and then with its population's checks and its certificate."""
    marks, numbers = np.random.default_rng(0).uniform(size=rows), np.arange(rows)
    sort, game = seconds(partial(np.sort, marks), 5), Game(TrimmedMean(1), (0, 1))
    for name, people in (
        ("one item", Population(marks)),
        ("10 marks an item", Population(marks, owner=numbers % 1000, item=numbers // 10)),
    ):

        def solve(people=people):
            setting = game.setting(people.x, people.y, people.owner, people.y)
            game.mechanism.equilibrium(setting, np.ones(rows, dtype=bool))

        show(f"firm equilibrium, 10⁶ marks, {name}", seconds(solve, 3) / sort, "sorts", at_most=30)
        show("  certified", seconds(partial(equilibrium, game, people)), "s")


def firm_of_others(rows=10**6, agents=1000):
    """The certified firm equilibrium of a weighted share, and of a rule known only by its fits."""
    rng, fits = np.random.default_rng(0), []
    marks = rng.uniform(size=rows)
    people = Population(marks, weight=10 ** rng.uniform(0, 6, rows))
    taken = seconds(partial(equilibrium, TrimmedMean(0.15), people))
    show("firm equilibrium, 10⁶ weighted marks, 15% trimmed, certified", taken, "s")

    def root_mean_square(x, y):
        fits.append(1)
        return np.sqrt(np.mean(y**2))

    root_mean_square.monotone = True
    equilibrium(root_mean_square, Population(marks[:agents]))
    show(
        "firm equilibrium, a user's rule, certified", len(fits) / agents, "fits an agent", at_most=3
    )


def impartial(rows=10**6, agents=10**4):
    rng = np.random.default_rng(0)
    grouped = np.arange(rows) // (rows // agents)
    uneven = rng.choice(agents, rows, p=rng.dirichlet(np.ones(agents)))
    for width in (1, 5, 20):
        x, y = rng.normal(size=(rows, width)), rng.normal(size=rows)
        lstsq = partial(np.linalg.lstsq, np.column_stack([x, np.ones(rows)]), y)
        for name, owner, penalty in (
            ("grouped", grouped, None),
            ("shuffled, uneven", uneven, None),
            ("ridge", grouped, Ridge(1)),
        ):
            fit = partial(Impartial(LpRegression(2, penalty)).fit, x, y, owner)
            fit()
            ratio = np.median([seconds(fit) / seconds(lstsq) for _ in range(5)])
            show(
                f"impartial, 10⁶ rows, 10⁴ agents, d = {width}, {name}", ratio, "× lstsq", at_most=3
            )


if __name__ == "__main__":
    skating()
    firm()
    firm_of_others()
    impartial()
    growth()
