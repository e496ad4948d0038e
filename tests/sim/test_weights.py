"""Weights in populations, costs and risks, under rules of a user's own."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from bestreply import Agent, BestResponse, Game, Honest, Population, Simulator, evaluate
from bestreply.agents import Coalition
from bestreply.games import LinearMap, ResistantLine
from bestreply.sim import Join, Leave


def mean(x, y, sample_weight):
    return sample_weight @ y / sample_weight.sum()


def test_weights_follow_their_rows():
    people = Population([Agent([1, 2], name="a", weight=[2, 3]), Agent(3, name="b", weight=5)])
    assert people.agent_weights.tolist() == [5, 5]
    assert people.take([2, 0]).weight.tolist() == [5, 2]
    assert people.joined([Agent(4)]).weight.tolist() == [2, 3, 5, 1]
    assert people.replace(weight={"a": 7}).weight.tolist() == [7, 7, 5]
    assert Population(list(people)).weight.tolist() == [2, 3, 5]
    assert people.replace(weight=[1, 1, 1]).sample_weight is None


@pytest.mark.parametrize("bad", [0, -1, np.nan, np.inf])
def test_a_bad_weight_is_named_by_its_row(bad):
    with pytest.raises(ValueError, match=r"weight must be .* in row 1"):
        Population([1, 2], weight=[1, bad])


@pytest.mark.parametrize("rule", [mean, LinearRegression()], ids=["function", "estimator"])
def test_a_weight_counts_as_copies(rule):
    y, x, owner, weight = np.array([[0, 1, 4, 2], [0, 1, 2, 5], [0, 0, 1, 1], [3, 1, 2, 5]])
    weighted = evaluate(rule, Population(y, x, owner, weight=weight))
    copied = evaluate(rule, Population(*(each.repeat(weight) for each in (y, x, owner))))
    assert weighted.risk == pytest.approx(copied.risk)
    assert weighted.costs == pytest.approx(copied.costs)


@pytest.mark.parametrize(
    "rule", [lambda x, y: y.mean(), KNeighborsRegressor(1), LinearMap(np.eye(3)), ResistantLine()]
)
def test_a_rule_that_cannot_weigh_refuses(rule):
    with pytest.raises(ValueError, match="cannot take weights"):
        evaluate(rule, Population([1, 2, 3], [1, 2, 3], weight=[1, 2, 3]))


@pytest.mark.parametrize("strategies", [None, [Coalition(transfers=True)] * 2 + [Honest()]])
def test_a_player_wants_the_weighted_mean_of_its_labels(strategies):
    owner = [0, 1, 2] if strategies else [0, 0, 1]
    strategies = strategies or [BestResponse(), Honest()]
    people = Population([0.2, 0.6, 0.5], owner=owner, weight=[3, 1, 1], strategy=strategies)
    run = Simulator(Game(mean, (0, 1)), people).run()
    assert run.outcome.predictions[0] == pytest.approx(0.3, abs=1e-5)


def test_a_light_agent_is_not_frozen():
    people = Population([0.3, 0.6, 0.9], weight=[1e6, 1e6, 1])
    assert Simulator(Game(mean, (0, 1)), people).run().reports == pytest.approx([0, 1, 1])


def test_weights_pass_through_events():
    people = Population([0, 1], weight=[1, 3], strategy=Honest())
    events = [Join([Agent(0.5, strategy=Honest(), weight=4)]), Leave([0])]
    run = Simulator(Game(mean, (0, 1)), people, events=events).run()
    assert [p.outcome.predictions[0] for p in run.phases] == pytest.approx([3 / 4, 5 / 8, 5 / 7])
    assert run.agents.weight.tolist() == [3, 4]
