"""Populations built and changed an `Agent` at a time."""

import numpy as np
import pandas as pd
import pytest

from bestreply import (
    Agent,
    BestResponse,
    Game,
    Honest,
    LpRegression,
    Population,
    Simulator,
    certify,
    equilibrium,
    evaluate,
)
from bestreply.agents import Absolute
from bestreply.games import TrimmedMean
from bestreply.sim import Join

MEAN = Game(LpRegression(), (0, 1))
PAIR = [Agent(0.4, name="north"), Agent(0.5, name="south")]
PANEL = Population([0.1, 0.2, 0.5, 0.6], owner=list("abab"), item=list("xxzz"))


def test_a_list_of_agents_stands_for_a_population():
    assert Population(PAIR).names.tolist() == ["north", "south"]
    assert Simulator(MEAN, PAIR).run().reports == pytest.approx([0, 1])
    assert equilibrium(MEAN, PAIR).reports == pytest.approx([0, 1])
    assert certify(MEAN, PAIR, [0, 1])
    assert evaluate(MEAN, PAIR).risk == pytest.approx(0.0025)
    run = Simulator(MEAN, PAIR, events=[Join([Agent(0.9, name="east")])]).run()
    assert run.reports == pytest.approx([0, 0.5, 1])


def test_a_bare_mechanism_stands_for_its_default_game():
    assert Simulator(LpRegression(), Population([0, 0.2, 1])).run().reports == pytest.approx(
        [0, 0, 1]
    )
    assert evaluate(lambda x, y: y.max(), PAIR).predictions.tolist() == [0.5, 0.5]


def test_replace_changes_agents_by_name():
    people = Population([1, 2, 3], owner=["a", "b", "a"]).replace(
        y={"a": [7, 8]}, strategy={"b": Honest()}, preference={"a": Absolute()}
    )
    assert people.y.tolist() == [7, 2, 8]
    assert list(people.strategies) == [BestResponse(), Honest()]
    assert list(people.preferences) == [Absolute(), None]
    assert Population([[0, 1], [2, 3]]).replace(y={1: [4, 5]}).y.tolist() == [[0, 1], [4, 5]]


@pytest.mark.parametrize("key", ["y", "weight"])
def test_replace_does_not_pair_a_column_by_name_with_other_agents(key):
    people, column = Population([1, 2], owner=["a", "b"]), pd.Series({"b": 5, "a": 3})
    with pytest.raises(ValueError, match="names in another order"):
        people.replace(**{key: column})
    for given in column.to_dict(), column.sort_index(), pd.Series([3, 5], index=[7, 4]):
        assert getattr(people.replace(**{key: given}), key).tolist() == [3, 5]


def test_a_panel_survives_being_taken_apart():
    again = Population(list(PANEL))
    assert again.items.tolist() == ["x", "z"]
    assert evaluate(TrimmedMean(0), again).predictions == pytest.approx([0.15, 0.55, 0.15, 0.55])
    assert again["b"].item.tolist() == ["x", "z"]


@pytest.mark.parametrize(
    ("agent", "x"),
    [
        (Agent(1, [2, 3]), [[2, 3]]),
        (Agent([1, 2], [3, 4]), [[3], [4]]),
        (Agent([1, 2], [[3, 4], [5, 6]]), [[3, 4], [5, 6]]),
        (Agent(1, 5), [[5]]),
    ],
)
def test_features_keep_their_rows(agent, x):
    assert Population([agent]).x.tolist() == x


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: Population.of([Agent([1, 2, 3], [[1, 2, 3], [4, 5, 6]])]), "2 rows but y has 3"),
        (lambda: Population.of([Agent([1, 2], [1, 2, 3, 4])]), "4 rows but y has 2"),
        (lambda: Population([Agent(1), 2]), "must be an Agent, not 2"),
        (lambda: Population(PAIR, strategy=Honest()), "list of Agent alone"),
        (lambda: Population([Agent(1, item="x"), Agent(2)]), "agent 1 names no item"),
        (lambda: Population(PAIR).replace(y={"west": 1}), "no agent is called 'west'"),
        (lambda: Population(PAIR).replace(y={"north": [1, 2]}), "keep its 1 number"),
        (lambda: Population(PAIR).replace(strategy={Honest(): 1}), "for shares use mix"),
        (lambda: PANEL.joined(Population([0.3], [1])), "must mark items"),
    ],
)
def test_a_slip_is_named(slip, message):
    with pytest.raises(ValueError, match=message):
        slip()


@pytest.mark.parametrize(
    "newcomers",
    [Population([4, 5, 6]).take([0, 1]), [Agent(4), Agent([5, 6])]],
    ids=["take", "list"],
)
def test_newcomers_without_names_are_numbered_on(newcomers):
    assert Population([1, 2, 3]).joined(newcomers).names.tolist() == [0, 1, 2, 3, 4]


def test_newcomers_to_a_panel_mark_any_items():
    late = [Agent(0.8, name="c", item="z"), Agent([0.3, 0.9], name="d", item=["x", "y"])]
    both = PANEL.joined(late)
    assert both.items[both.x[:, 0].astype(int)].tolist() == list("xxzzzxy")
    means = evaluate(TrimmedMean(0), both).predictions
    assert np.allclose(means, [0.2, 0.2, 1.9 / 3, 1.9 / 3, 1.9 / 3, 0.2, 0.9])
    run = Simulator(Game(TrimmedMean(0), (0, 1)), PANEL, events=[Join(late)]).run()
    assert run.status == "equilibrium"
