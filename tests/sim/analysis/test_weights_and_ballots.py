"""The exact analyses follow weights, and refuse ballots by name."""

from itertools import product

import numpy as np
import pytest

from bestreply import Game, LpRegression, Population, sweep
from bestreply.agents import Prior
from bestreply.games import LinearMap, MeanPoint, Simplex
from bestreply.sim import bayes_nash, improvement_graph, linear_equilibria, stability

FUND, BALLOTS = Game(MeanPoint(), Simplex()), Population([[0.2, 0.8], [0.5, 0.5]])


def test_a_graph_lists_the_equilibria_of_the_weighted_mean():
    y, weight, choices = np.array([0.3, 0.4, 0.8]), np.array([5, 2, 1]), [0, 0.3, 0.4, 0.8, 1]

    def cost(reports, agent):
        return abs(weight @ reports / 8 - y[agent])

    stable = [
        now
        for now in product(choices, repeat=3)
        if all(
            cost(now, k) <= cost([*now[:k], other, *now[k + 1 :]], k) + 1e-12
            for k, other in product(range(3), choices)
        )
    ]
    game, people = Game(LpRegression(), choices=choices), Population(y, weight=weight)
    assert improvement_graph(game, people).equilibria == stable
    assert improvement_graph(game, Population(y)).equilibria != stable


def test_a_swept_graph_gives_its_prices():
    game = Game(LpRegression(), choices=[0, "truth", 1])
    runs = sweep(lambda seed: improvement_graph(game, Population([0.4, 0.5])), replications=1).runs
    found = runs[["price_of_stability", "price_of_anarchy", "equilibria"]]
    assert found.iloc[0].tolist() == pytest.approx([1, 2, 3])


@pytest.mark.parametrize(
    ("analysis", "given"),
    [(stability, BALLOTS), (improvement_graph, BALLOTS), (bayes_nash, Prior([[0.4, 0.6]] * 2))],
)
def test_ballots_are_refused_by_name(analysis, given):
    with pytest.raises(ValueError, match=f"{analysis.__name__} cannot take ballots"):
        analysis(FUND, given)


def test_a_linear_map_has_no_weights():
    with pytest.raises(ValueError, match=r"LinearMap.* cannot take weights"):
        linear_equilibria(LinearMap(np.eye(2)), Population([0, 1], weight=[1, 2]))
