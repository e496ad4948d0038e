"""`influence` against brute force through `evaluate`, closed forms and public data."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestreply import Game, Honest, LpRegression, Population, Regression, evaluate, influence
from bestreply.games import (
    CFA,
    ByItem,
    CoordinateMedian,
    GeneralizedMedian,
    GeometricMedian,
    Huber,
    Impartial,
    Lasso,
    LeftRightMiddle,
    LinearMap,
    MeanPoint,
    MovingPhantoms,
    NormalizedMedian,
    Ridge,
    Simplex,
    TrimmedMean,
    Within,
)
from bestreply.games.models import weighing

RNG = np.random.default_rng(5)
Y, X, WEIGHT = RNG.random(6), RNG.normal(size=(6, 2)), [1, 7, 2, 1, 4, 3]
ROWS, HEAVY = Population(Y, X), Population(Y, X, weight=WEIGHT)
FIRMS = Population(Y, X, owner=list("abcabd"))
MARKS, STAKES = Population(Y), Population(Y, weight=WEIGHT)
PANEL = Population(RNG.random(8), owner=list("abcdabce"), item=list("ppppqqqq"))
TWICE = Population(RNG.random(6), owner=list("aabcdd"))
POINTS = Population(RNG.random((4, 2)))
BALLOTS = Population(RNG.dirichlet(np.ones(3), 4), weight=[1, 3, 2, 2])
UNIT, NEAR = (0, 1), Within(0.8)


def by_position(x, y):
    """It is monotone, but does not treat its agents alike: the last two count most."""
    return 0.1 * y.mean() + 0.9 * y[-2:].min()


by_position.monotone = True


def number(game, people, reports, row=None, item=None, feature=None, coordinate=None):
    if feature is not None:
        weights = weighing(people.sample_weight)
        return game.mechanism.fit(people.x, reports, people.owner, **weights).weights[feature]
    z = evaluate(game, people, reports).predictions
    if item is not None:
        return z[people.items[people.x[:, 0].astype(int)] == item].mean()
    if coordinate is not None:
        return z[0, coordinate]
    return np.average(z, weights=people.weight) if row is None else z[row]


def brute_force(game, people, size, target):
    """The largest changes, over every group and all its reports at the corners or the truth."""
    y, values = people.y, []
    if isinstance(game.bounds, Simplex):
        options = [[*np.eye(3), ballot] for ballot in y]
    else:
        lo, hi = game.bounds(y) if callable(game.bounds) else (0 * y, 0 * y + 1)
        options = [*zip(lo, hi, strict=True)]
    for group in combinations(range(len(people)), size):
        rows = np.flatnonzero(np.isin(people.owner, group))
        for made in product(*(options[row] for row in rows)):
            reports = y.copy()
            reports[rows] = made
            values.append(number(game, people, reports, **target))
    honest = number(game, people, y, **target)
    return max(*values, honest) - honest, min(*values, honest) - honest


def check_reports(found, game, people, target):
    assert found.honest == pytest.approx(number(game, people, people.y, **target), abs=1e-9)
    for row, direction in product(found.table.itertuples(), ("up", "down")):
        reports = found.reports(row.agents, direction)
        change = number(game, people, reports, **target) - found.honest
        assert change == pytest.approx(getattr(row, direction), abs=1e-9)
        lied = (reports != people.y).reshape(len(reports), -1).any(axis=1)
        who = getattr(row, f"who_{direction}")
        assert set(people.names[people.owner[lied]].tolist()) == set(who)
        assert len(who) <= row.agents


EXACT = {
    "mean prediction": (Game(LpRegression(), UNIT), ROWS, {}),
    "prediction": (Game(LpRegression(), NEAR), FIRMS, {"row": 2}),
    "ridge": (Game(LpRegression(2, Ridge(0.7)), UNIT), FIRMS, {"feature": 1}),
    "origin": (Game(LpRegression(fit_intercept=False), UNIT), ROWS, {"feature": 0}),
    "weighted coefficient": (Game(LpRegression(2, Ridge(0.7)), UNIT), HEAVY, {"feature": 0}),
    "weighted prediction": (Game(LpRegression(), UNIT), HEAVY, {"row": 3}),
    "map": (Game(LinearMap(RNG.normal(size=(6, 6))), UNIT), MARKS, {"row": 1}),
    "impartial": (Game(Impartial(LpRegression()), UNIT), ROWS, {"row": 0}),
    "weighted mean": (Game(TrimmedMean(0), UNIT), STAKES, {}),
    "panel's mean": (Game(TrimmedMean(0), UNIT), PANEL, {}),
    "by item": (Game(ByItem(LpRegression()), UNIT), PANEL, {"item": "q"}),
    "trimmed": (Game(TrimmedMean(1), UNIT), MARKS, {}),
    "trimmed, own bounds": (Game(TrimmedMean(1), NEAR), MARKS, {}),
    "trimmed, two marks": (Game(TrimmedMean(1), UNIT), TWICE, {}),
    "trimmed by weight": (Game(TrimmedMean(0.2), UNIT), STAKES, {}),
    "weighted median": (Game(GeneralizedMedian(), UNIT), STAKES, {}),
    "item": (Game(TrimmedMean(1), UNIT), PANEL, {"item": "q"}),
    "panel's medians": (Game(GeneralizedMedian(), UNIT), PANEL, {}),
    "own rule": (Game(by_position, UNIT), MARKS, {}),
    "coordinate": (Game(CoordinateMedian(), UNIT), POINTS, {"coordinate": 1}),
    "mean ballot": (Game(MeanPoint(), Simplex()), BALLOTS, {"coordinate": 2}),
}
SEARCHED = {
    "LAD": (Game(LpRegression(1), UNIT), ROWS, {"feature": 0}),
    "Huber": (Game(Regression(Huber(0.1)), UNIT), FIRMS, {"row": 1}),
    "Huber by item": (Game(ByItem(Regression(Huber(0.1))), UNIT), PANEL, {"row": 5}),
    "lasso": (Game(LpRegression(2, Lasso(0.3)), UNIT), ROWS, {"feature": 1}),
    "advice": (Game(CFA(1, 0.5), UNIT), TWICE, {}),
    "falling": (Game(lambda x, y: -np.median(y), UNIT), MARKS, {}),
    "lottery": (Game(LeftRightMiddle(), UNIT), Population(Y[:, None]), {"coordinate": 0}),
    "geometric": (Game(GeometricMedian(), UNIT), POINTS, {"coordinate": 0}),
    "phantoms": (Game(MovingPhantoms("markets"), Simplex()), BALLOTS, {"coordinate": 0}),
    "normalised": (Game(NormalizedMedian(), Simplex()), BALLOTS, {"coordinate": 1}),
}


@pytest.mark.parametrize("name", EXACT)
def test_an_exact_change_is_that_of_brute_force(name):
    game, people, target = EXACT[name]
    found = influence(game, people, 2, **target)
    check_reports(found, game, people, target)
    for row in found.table.itertuples():
        assert row.exact
        assert (row.up, row.down) == pytest.approx(
            brute_force(game, people, row.agents, target), abs=1e-10
        )


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([1e-9, 1, 1e9]), st.booleans(), st.booleans())
def test_tied_marks_of_any_size_and_weight(seed, size, weighted, near):
    rng = np.random.default_rng(seed)
    people = Population(size * rng.integers(1, 5, 5), weight=10 ** rng.integers(0, 1 + weighted, 5))
    game = Game(TrimmedMean(0.25), Within(0.5) if near else lambda y: (0 * y, 0 * y + 5 * size))
    last = influence(game, people, 2).table.iloc[-1]
    assert last.exact
    assert (last.up, last.down) == pytest.approx(brute_force(game, people, 2, {}), abs=1e-12 * size)


@pytest.mark.parametrize("name", SEARCHED)
def test_a_search_does_as_well_as_every_corner_of_a_small_game(name):
    game, people, target = SEARCHED[name]
    found = influence(game, people, 2, **target)
    check_reports(found, game, people, target)
    last, (up, down) = found.table.iloc[-1], brute_force(game, people, 2, target)
    assert last.up >= up - 1e-9
    assert last.down <= down + 1e-9
    if not game.mechanism.monotone:
        assert not found.table.exact.any()
        assert "at least" in str(found)


def test_the_best_lie_need_not_be_at_a_bound():
    game, people = Game(LpRegression(4), UNIT), Population([0, 0.1, 0.8, 0.2, 0], [0, 2, 4, 2, 1])
    lo, hi = people.y.copy(), people.y.copy()
    lo[3], hi[3] = 0, 1
    found = influence(Game(game.mechanism, (lo, hi)), people, 1, feature=0)
    grid = np.linspace(0, 1, 101)
    slopes = [number(game, people, [0, 0.1, 0.8, r, 0], feature=0) for r in grid]
    assert 0.7 < grid[np.argmax(slopes)] < 0.9
    assert found.honest + found.table.up[0] == pytest.approx(max(slopes), abs=1e-5)


def test_a_monotone_rule_with_too_many_groups_is_searched_and_says_so():
    rng = np.random.default_rng(1)
    game, people = Game(TrimmedMean(2), NEAR), Population(rng.random(16))
    every, some = influence(game, people).table, influence(game, people, fits=100).table
    assert every.exact.all()
    assert some.exact.tolist() == [True, False, False]
    assert some[["up", "down"]].to_numpy() == pytest.approx(every[["up", "down"]].to_numpy())


def test_one_item_is_refitted_alone():
    calls = []

    def midrange(x, y):
        calls.append(0)
        return (y.min() + y.max()) / 2

    marks = np.random.default_rng(0).random(1500)
    people = Population(marks, owner=np.arange(1500) % 5, item=np.arange(1500) // 5)
    found = influence(Game(ByItem(midrange), UNIT), people, 1, item=7)
    assert len(calls) < 10 * 300
    assert found.table.up[0] > 0


def test_a_search_on_many_rows_makes_few_fits():
    rng, calls = np.random.default_rng(2), []

    def line(x, y):
        calls.append(0)
        return np.polyval(np.polyfit(x[:, 0], y, 1), x[:, 0])

    people = Population(rng.random(10_000), rng.normal(size=10_000))
    found = influence(Game(line, UNIT), people, row=7, fits=60).table
    exact = influence(Game(LpRegression(), UNIT), people, row=7).table
    assert len(calls) < 6 * 60
    assert found.up.tolist() == pytest.approx(exact.up.tolist())
    assert found.who_down.map(set).tolist() == exact.who_down.map(set).tolist()


@pytest.mark.parametrize(
    "name", ["ridge", "weighted mean", "trimmed", "weighted median", "own rule", "mean ballot"]
)
def test_fewest_looks_beyond_the_table(name):
    game, people, target = EXACT[name]
    short, whole = (influence(game, people, k, **target) for k in (1, len(people)))
    assert short.fewest(0) == 0
    for changes in whole.table.up, whole.table.down:
        for change in [*changes[changes != 0], *(0.999 * changes[changes != 0])]:
            assert short.fewest(change) == 1 + np.argmax(changes.abs() >= abs(change) - 1e-14)
        assert short.fewest(1.001 * changes.iloc[-1]) is None


def test_fewest_is_exact_only_where_smaller_groups_are_ruled_out():
    """With 100 fits, every single liar and every group of 15 can be tried, but not every pair."""
    game, people = Game(TrimmedMean(2), NEAR), Population(np.random.default_rng(1).random(16))
    found = influence(game, people, 1, fits=100)
    changes = influence(game, people).table.up
    assert found.table.exact.all()
    assert [found.fewest(change) for change in changes] == [1, 2, 3]
    assert [found.fewest_is_exact(change) for change in changes] == [True, True, False]
    assert (found.fewest(5), found.fewest_is_exact(5)) == (None, True)
    searched = influence(Game(LpRegression(4), UNIT), ROWS, 1, fits=10)
    assert (searched.fewest(5), searched.fewest_is_exact(5)) == (None, False)


def test_a_claim_that_was_never_checked_makes_nothing_exact():
    def hump(x, y):
        return np.mean(4 * y * (1 - y))

    hump.monotone, choices = True, [0, 0.5, 1, "truth"]
    found = influence(Game(ByItem(hump), choices=choices), PANEL, 1, item="p")
    marks = PANEL.y[:4]
    assert found.table.up[0] == pytest.approx(max(1 - 4 * marks * (1 - marks)) / 4)
    assert not found.table.exact.any()
    assert not found.by_item.exact.any()
    built_in = influence(Game(ByItem(TrimmedMean(1)), choices=choices), PANEL)
    assert built_in.table.exact.all()
    assert "as it claims" not in str(built_in)
    assert "as it claims" in str(influence(Game(by_position, UNIT), MARKS))


def test_rounding_makes_a_liar_of_nobody():
    """Row 0 has a dummy of its own, so its prediction is its report."""
    found = influence(Game(LpRegression(), UNIT), Population(Y, np.eye(6)[:, :1]), row=0)
    assert {*found.table.who_up, *found.table.who_down} == {(0,)}


def test_vast_bounds_hide_no_mark():
    people = Population([7, 3, 5, 9, 4, 8, 6], item=["p"] * 7)
    found = influence(Game(GeneralizedMedian(), (-1e20, 1e20)), people)
    assert found.table.up.tolist() == found.by_item.up.tolist() == [1, 2, 3]
    assert found.table.down.tolist() == found.by_item.down.tolist() == [-1, -2, -3]


def test_fewest_is_not_misled_by_the_rounding_of_large_labels():
    people = Population([9000.1, 9000.2, 9000.3, 9000.4, 9000.5])
    found = influence(Game(GeneralizedMedian(), (0, 10_000)), people)
    assert [*map(found.fewest, (-0.1, 0.1, -0.2, 0.2, -0.1001))] == [1, 1, 2, 2, 2]


def test_fewest_in_a_crowd():
    people = Population(np.full(10_000, 0.25), strategy=Honest())
    assert influence(Game(TrimmedMean(0), UNIT), people).fewest(0.3) == 4000
    assert influence(Game(GeneralizedMedian(), UNIT), people).fewest(-0.1) == 5001


@pytest.mark.parametrize(
    "game",
    [Game(TrimmedMean(1), UNIT), Game(TrimmedMean(1), NEAR), Game(GeneralizedMedian(), NEAR)],
)
@pytest.mark.parametrize("owner", ["abcdeabcdef", "aabcdabbcde"])
def test_each_items_figure_is_its_own_influence(game, owner):
    marks = np.random.default_rng(3).random(11)
    people = Population(marks, owner=list(owner), item=list("qqqqqpppppp"))
    table = influence(game, people).by_item
    assert table.exact.all()
    for item, rows in table.groupby("item"):
        alone = influence(game, people, item=item)
        assert rows.honest.tolist() == pytest.approx([alone.honest] * 3)
        assert rows[["up", "down"]].to_numpy() == pytest.approx(
            alone.table[["up", "down"]].to_numpy()
        )


def test_items_that_are_not_fitted_apart_are_moved_one_at_a_time():
    def shrunk(x, y):
        codes = x[:, 0].astype(int)
        return (np.bincount(codes, y) / np.bincount(codes))[codes] / 2 + y.mean() / 2

    table = influence(Game(shrunk, UNIT), PANEL, 1).by_item
    assert not table.exact.any()
    assert table.up.tolist() == pytest.approx((1 - PANEL.y.reshape(2, 4).min(axis=1)) * 3 / 16)


def test_grunfeld(data):
    firms = pd.read_csv(data / "grunfeld.csv")
    people = Population(firms.invest, firms[["value", "capital"]], firms.firm)
    found = influence(Game(LpRegression(), Within(0.1)), people, feature=1)
    assert found.honest == pytest.approx(0.227514, abs=1e-6)
    assert found.table.up.tolist() == pytest.approx([0.054199, 0.062375, 0.065774], abs=1e-6)
    assert found.table.who_up[0] == ("General Motors",)
    assert found.fewest(-found.honest) is None


@pytest.mark.parametrize(
    ("rule", "raised"),
    [
        (TrimmedMean(0), [0.2846, 0.545378, 0.791333]),
        (TrimmedMean(1), [0.1148, 0.431029, 0.731771]),
        (GeneralizedMedian(), [0.0886, 0.1826, 0.3012]),
    ],
)
def test_skating(data, rule, raised):
    marks = pd.read_csv(data / "skating-marks.csv")
    people = Population(marks.mark, owner=marks.judge, item=marks["item"])
    found = influence(Game(rule), people, item=(name := marks["item"][100]))
    table = found.by_item
    assert table.exact.all()
    assert table.groupby("agents").up.mean().tolist() == pytest.approx(raised, abs=1e-6)
    assert table[table["item"] == name].up.tolist() == pytest.approx(found.table.up.tolist())


def test_a_project_is_known_by_its_name():
    people = Population(pd.DataFrame({"park": [60, 20], "pool": [40, 80]}))
    found = influence(Game(MeanPoint(), Simplex(100)), people, 1, coordinate="pool")
    assert (found.honest, found.table.up[0], found.table.down[0]) == pytest.approx((60, 30, -40))
    assert "the share of project “pool”" in str(found)


def test_it_says_who_reports_what():
    people = Population([4, 5, 9], owner=["ann", "bo", "cy"])
    found = influence(Game(TrimmedMean(0), (0, 10)), people, 2)
    assert found.lies.to_numpy().tolist() == [
        [1, "up", "ann", 0, 4, 10],
        [2, "up", "ann", 0, 4, 10],
        [2, "up", "bo", 1, 5, 10],
        [1, "down", "cy", 2, 9, 0],
        [2, "down", "cy", 2, 9, 0],
        [2, "down", "bo", 1, 5, 0],
    ]
    assert found._printout().finding.startswith(
        "The mean prediction is 6 if all are honest. 1 liar can raise it by 2, or lower it by 3."
    )


@pytest.mark.parametrize(
    ("game", "people", "asked", "message"),
    [
        (LpRegression(), ROWS, {"feature": 2}, "feature 2 is unknown: there are 2 features"),
        (LpRegression(), ROWS, {"feature": "size"}, "feature 'size' is unknown"),
        (LpRegression(), ROWS, {"row": -1}, "row -1 is unknown"),
        (LpRegression(), ROWS, {"item": "p"}, "marks no items"),
        (LpRegression(), ROWS, {"coordinate": 0}, "coordinate 0 is unknown"),
        (LpRegression(), ROWS, {"row": 0, "feature": 0}, "give one of"),
        (LpRegression(), ROWS, {"agents": 7}, "7 liars among 6 agents"),
        (LpRegression(), ROWS, {"agents": 0}, "agents must be"),
        (TrimmedMean(0), ROWS, {"feature": 0}, "publishes no coefficient"),
        (TrimmedMean(1), PANEL, {"item": "r"}, "no item called 'r'"),
        (TrimmedMean(1), PANEL, {"feature": 0}, "feature 0 is unknown"),
        (MeanPoint(), POINTS, {}, "give a coordinate"),
        (CFA(1, 0.5), MARKS, {}, "row 0 is unbounded"),
    ],
)
def test_bad_input_is_named(game, people, asked, message):
    with pytest.raises(ValueError, match=message):
        influence(game, people, **asked)
