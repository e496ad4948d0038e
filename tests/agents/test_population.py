import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestreply.agents import (
    Absolute,
    Agent,
    Asymmetric,
    BestResponse,
    Cautious,
    Damped,
    Honest,
    Learner,
    Noisy,
    Population,
    Squared,
)
from bestreply.scenarios import synthetic


def strategic(people):
    return {agent.name for agent in people if agent.strategy == BestResponse()}


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series])
@pytest.mark.parametrize("owner", [["b", "a", "b", "c"], [7, 3, 7, 5]])
def test_agents_come_in_order_of_first_appearance(wrap, owner):
    ways = [Honest(), BestResponse(), Honest()]
    people = Population([1, 2, 3, 4], [10, 20, 30, 40], wrap(owner), ways)
    assert [agent.name for agent in people] == [owner[0], owner[1], owner[3]]
    assert people[0].y.tolist() == [1, 3]
    assert people[0].x.tolist() == [[10], [30]]
    assert [agent.strategy for agent in people] == ways


def test_names_that_only_look_alike_stay_apart():
    assert len(Population([1, 2, 3], owner=[1, "1", (1,)])) == 3


def test_a_population_owns_its_arrays():
    y = np.array([1.0, 2.0])
    people = Population(y)
    y[0] = 9
    assert people.y[0] == 1
    with pytest.raises(ValueError, match="read-only"):
        people.y[0] = 9
    with pytest.raises(AttributeError):
        people.y = y


def test_agents_round_trip():
    people = Population.of(
        [Agent([1, 2], [[1], [2]], name="a"), Agent(3, [5], Honest(), Absolute())]
    )
    again = pickle.loads(pickle.dumps(Population.of(people)))
    assert again.names.tolist() == ["a", 1]
    assert again.x.tolist() == [[1], [2], [5]]
    assert (again[1].strategy, again[1].preference) == (Honest(), Absolute())
    assert Population.of([Agent([1, 2]), Agent(3)]).x.shape == (3, 0)


def test_items_are_numbered_in_sorted_order():
    people = Population([0, 1, 1, 1], owner=[0, 0, 1, 1], item=["q", "p", "p", "q"])
    assert people.x[:, 0].tolist() == [1, 0, 0, 1]
    assert people.items.tolist() == ["p", "q"]


@given(st.integers(1, 60), st.integers(0, 100), st.integers(0, 100), st.integers(0, 9))
def test_shares_are_exact_and_nested(n, one, other, seed):
    few, many = (
        synthetic(n, 1).mix({Honest(): 1 - k / 100, BestResponse(): k / 100}, seed)
        for k in sorted((one, other))
    )
    assert strategic(few) <= strategic(many)
    assert abs(len(strategic(many)) - n * max(one, other) / 100) <= 0.5 + 1e-9


def test_synthetic_follows_the_published_recipe():
    people = synthetic(20_000, 3, seed=1)
    assert people.x.std() == pytest.approx(0.5, abs=0.01)
    assert (people.y.min(), people.y.max()) == (0, 1)
    assert np.array_equal(people.y, synthetic(20_000, 3, seed=1).y)
    assert not np.array_equal(people.y, synthetic(20_000, 3, seed=2).y)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Population([1, np.nan]), "y must be finite, but is NaN in row 1"),
        (lambda: Population([1, 2], [[1], [np.inf]]), "x .* infinite in row 1, column 0"),
        (lambda: Population(["a"]), "y must hold numbers only"),
        (lambda: Population([1, 2], [1, 2, 3]), "x has 3 rows but y has 2"),
        (lambda: Population([1, 2], owner=[0]), "owner has 1 entries but y has 2"),
        (lambda: Population([1, 2], owner=["a", None]), "owner is missing in row 1"),
        (lambda: Population([1, 2], owner=np.array([np.nan, 1])), "owner is missing in row 0"),
        (lambda: Population([]), "at least one agent"),
        (lambda: Population([1, 2], strategy=[Honest()]), "1 entries but there are 2 agents"),
        (lambda: Population([1], strategy=Honest), r"write Honest\(\)"),
        (lambda: Population([1], strategy="honest"), "a strategy is called with a view"),
        (lambda: Population([1], preference="squared"), "a preference has a cost method"),
        (lambda: Population([1]).mix({Honest(): 0.5, BestResponse(): 0.4}), "sum to 1, not 0.9"),
        (lambda: Population([1]).mix({Honest(): 1.5, BestResponse(): -0.5}), "share of Honest"),
        (lambda: synthetic(0, 1), "n must be a whole number"),
        (lambda: Damped(0), "step must be above 0"),
        (lambda: Noisy(-1), "sd must be at least 0"),
        (lambda: Cautious(np.nan), "radius must be a finite number"),
        (lambda: Learner(levels=0), "levels"),
        (lambda: Squared(lie_cost=-1), "lie_cost"),
        (lambda: Asymmetric(0, 1), "over must be above 0"),
        (lambda: Absolute(lie_power=3), "1 or 2"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
