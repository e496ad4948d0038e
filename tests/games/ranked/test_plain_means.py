"""`TrimmedMean(0)` and `MeanPoint` on numbers are linear, and are solved as linear rules are."""

import numpy as np
import pytest

from bestreply import Game, Population, Simulator, equilibrium
from bestreply.agents import Prior, Squared
from bestreply.games import LinearMap, MeanPoint, TrimmedMean
from bestreply.sim import bayes_nash, stability

pytestmark = pytest.mark.parametrize("rule", [TrimmedMean(0), MeanPoint()], ids=repr)


def test_the_equilibrium_and_its_stability_ignore_features(rule):
    game, people = Game(rule, (0, 1)), Population([0.1, 0.45, 0.9], x=[3, 1, 2])
    assert equilibrium(game, people).reports == pytest.approx([0, 0.35, 1])
    found = stability(game, people)
    assert (found.free.tolist(), found.rate, found.largest_step) == ([1], 0, pytest.approx(2))


def test_bayes_nash_is_solved_exactly(rule):
    found = bayes_nash(Game(rule, (0, 1)), Prior([[0.4, 0.6]] * 2, x=[0, 1]))
    assert found.certificate.exact
    assert found.reports == pytest.approx(np.array([[0.3, 0.7]] * 2))
    # Equal types are missed by 0.1, and so are unequal ones, which even the truth would miss.
    assert (found.risk, found.optimal_risk) == pytest.approx((0.01, 0.005))


@pytest.mark.parametrize("rows", [1, 3])
def test_costly_lies_are_those_made_to_its_matrix(rule, rows):
    y = np.random.default_rng(rows).random(24 * rows)
    people = Population(y, owner=np.arange(len(y)) % 24, preference=Squared(lie_cost=0.02))
    matrix = LinearMap(np.full((len(y), len(y)), 1 / len(y)))
    run, known = (Simulator(Game(each, (0, 1)), people).run() for each in (rule, matrix))
    assert run.status == "equilibrium"
    assert run.certificate.exact
    assert run.reports == pytest.approx(known.reports, abs=1e-6)
