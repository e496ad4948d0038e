"""Columns that look like numbers in order, but are not."""

import numpy as np
import pandas as pd
import pytest

from bestreply.agents import Agent, BestResponse, Honest, Population
from bestreply.games import CFA, Game, LpRegression
from bestreply.sim import Simulator, certify

TABLE = pd.DataFrame(
    {
        "y": [1.0, 5, 3],
        "x": [1.0, 5, 3],
        "who": [*"cab"],
        "way": [Honest(), BestResponse(), Honest()],
    }
)
SORTED = TABLE.sort_values("y")
MASKED = np.ma.masked_equal([1, -999.0, 2], -999)
TIMES = pd.Series(pd.to_timedelta([1, None, 3], unit="D"))
DATES = pd.Series(pd.to_datetime(["2020-01-01", None, "2020-01-03"]))
GAME, PEOPLE = Game(LpRegression(), (-1e19, 1e19)), Population([1, 2, 3])


@pytest.mark.parametrize(
    ("build", "names"),
    [
        (lambda: Population(SORTED.y, TABLE[["x"]]), "y and x"),
        (lambda: Population(SORTED.y, owner=TABLE.who), "y and owner"),
        (lambda: Population([1, 2, 3], SORTED.x, TABLE.who), "x and owner"),
        (lambda: Population(SORTED.y, item=TABLE.who), "y and item"),
        (lambda: Population(SORTED.y, strategy=TABLE.way), "strategy"),
        (
            lambda: Population(TABLE.y, None, TABLE.who, TABLE.groupby("who").way.first()),
            "strategy",
        ),
        (lambda: Population.of([Agent(SORTED.y, TABLE.x)]), "y and x"),
        (lambda: LpRegression().fit(TABLE.x, SORTED.y), "y and x"),
        (lambda: CFA(1, 0).fit(None, SORTED.y, TABLE.who), "y and owner"),
    ],
)
def test_unequal_indexes_are_refused_by_name(build, names):
    with pytest.raises(ValueError, match=f"^{names} ha.* pandas index"):
        build()


def test_equal_indexes_and_plain_arrays_are_paired_by_position():
    people = Population(SORTED.y, SORTED[["x"]], SORTED.who, SORTED.way)
    assert (people.y.tolist(), people.strategies[2]) == ([1, 3, 5], BestResponse())
    assert Population(SORTED.y, TABLE.x.to_numpy()).x[:, 0].tolist() == [1, 5, 3]
    by_name = SORTED.set_index("who").way
    assert people.replace(strategy=by_name).strategies[2] == BestResponse()
    with pytest.raises(ValueError, match="pandas index"):
        people.replace(strategy=by_name.sort_index())


@pytest.mark.parametrize(
    ("values", "cause"),
    [(MASKED, "masked in row 1"), (TIMES, "NaT"), (DATES, "NaT"), (DATES.to_numpy(), "NaT")],
)
@pytest.mark.parametrize(
    "use",
    [
        Population,
        lambda values: Population([1, 2, 3], values),
        lambda values: Population.of([Agent(values)]),
        lambda values: PEOPLE.replace(y=values),
        lambda values: LpRegression().fit(y=values),
        lambda values: Simulator(GAME, PEOPLE, start=values),
        lambda values: certify(GAME, PEOPLE, values),
        lambda values: Game(LpRegression(), (values, 1e30)),
    ],
)
def test_missing_values_are_not_taken_for_numbers(use, values, cause):
    with pytest.raises(ValueError, match=cause):
        use(values)


def test_masks_are_seen_wherever_they_hide_a_value():
    with pytest.raises(ValueError, match="owner is masked in row 1"):
        Population([1, 2, 3], owner=MASKED.astype(int))
    with pytest.raises(ValueError, match="x is masked in row 1"):
        Population([1, 2], [np.ones(3), MASKED])
    with pytest.raises(ValueError, match="gave masked"):
        Simulator(GAME, PEOPLE.replace(strategy=lambda view: MASKED[1])).run()
    assert Population(np.ma.masked_equal([1, 2], 0)).y.tolist() == [1, 2]
