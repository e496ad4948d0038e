"""Items and coordinates are played each on its own scale, and searched each by itself."""

import numpy as np
import pytest

from bestreply import Game, Population, Simulator, certify
from bestreply.agents import BestResponse, Honest
from bestreply.games import (
    ByItem,
    Guarantee,
    LinearModel,
    MeanPoint,
    Mechanism,
    TrimmedMean,
    facility_equilibrium,
)

SMALL = np.array([0.1, 0.2, 0.3, 0.4, 0.9])


@pytest.mark.parametrize("owner", [None, [*range(5)] * 2], ids=["apart", "on both"])
@pytest.mark.parametrize("rule", [TrimmedMean(0), ByItem(lambda x, y: y.mean())], ids=repr)
def test_a_small_item_settles_beside_a_large_one(rule, owner):
    people = Population(np.r_[1e8 * SMALL, SMALL], owner=owner, item=[0] * 5 + [1] * 5)
    run = Simulator(Game(rule, (0, np.repeat([1e8, 1], 5))), people).run()
    assert run.status == "equilibrium"
    expected = facility_equilibrium(SMALL) * np.array([1e8, 1])
    assert run.outcome.predictions[[0, 5]] == pytest.approx(expected, rel=1e-6)


def test_a_small_coordinate_settles_beside_a_large_one():
    run = Simulator(Game(MeanPoint(), (0, (1e8, 1))), Population(np.outer(SMALL, (1e8, 1)))).run()
    assert run.model.point == pytest.approx([4e7, 0.4], rel=1e-6)


def test_a_users_trimmed_mean_of_each_item_plays_as_the_built_in_one():
    marks = np.random.default_rng(0).random(15)
    people = Population(marks, owner=[*range(5)] * 3, item=np.repeat(range(3), 5))
    built_in, copy = (
        Simulator(Game(rule, (0, 1)), people).run(max_rounds=2)
        for rule in (TrimmedMean(1), ByItem(lambda x, y: np.sort(y)[1:-1].mean()))
    )
    assert copy.reports == pytest.approx(built_in.reports, abs=1e-6)


def test_a_search_under_a_rule_known_to_be_strategyproof_gives_the_peak():
    class Median(Mechanism):
        def fit(self, x=None, y=None, owner=None):
            return LinearModel([], np.median(y))

        def guarantees(self, setting):
            return (Guarantee("strategyproof", "one row each", True),)

    people = Population([8, 1, 2], strategy=[BestResponse(), Honest(), Honest()])
    assert certify(Game(Median(), (0, 20)), people, [0, 1, 2]).witness.report == [8]
