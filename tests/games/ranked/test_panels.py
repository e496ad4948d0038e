"""Trimmed means and medians, item by item, against sorting, grids and the skating marks."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

from bestreply.agents import (
    Absolute,
    Asymmetric,
    BestResponse,
    Coalition,
    Honest,
    Population,
    Squared,
)
from bestreply.games import (
    ERM,
    LFA,
    RCA,
    ByItem,
    EquilibriumRule,
    Game,
    GeneralizedMedian,
    LpRegression,
    MeanPoint,
    NoFit,
    ResistantLine,
    TrimmedMean,
    facility_equilibrium,
)
from bestreply.scenarios import read_table
from bestreply.sim import Simulator, Turns, certify, evaluate, find_manipulation

SEEDS = st.integers(0, 2**32)
RULES = [TrimmedMean(0), TrimmedMean(1), TrimmedMean(2)]
RULES += [GeneralizedMedian(), GeneralizedMedian([-np.inf, 0.4, 0.7])]
WANTS = [Squared(), Absolute(shift=0.2), Asymmetric(3, 1, 2, shift=-0.1), Asymmetric(1, 2)]
COSTS = [
    kind(lie_cost=cost, lie_power=power, shift=0.3)
    for kind in (Squared, Absolute)
    for cost in (0.01, 0.3)
    for power in (1, 2)
]
SMALL = Population([1, 2, 6, 4, 5], owner=list("pqrpr"), item=list("aaabb"))


def by_sorting(rule, marks):
    if isinstance(rule, TrimmedMean):
        return np.mean(sorted(marks)[rule.trim : len(marks) - rule.trim])
    votes = sorted([*marks, *rule.phantoms])
    return votes[len(votes) // 2]


def values(rule, people, reports):
    item = people.x[:, 0] if people.items is not None else np.zeros(len(reports))
    return np.array([by_sorting(rule, reports[item == k]) for k in item])


def marks(rng, count):
    """Half the time with many ties."""
    return rng.random(count) if rng.random() < 0.5 else rng.integers(0, 5, count) / 4


def panel(rng, items=3, agents=8, **ways):
    """Each item is marked by 5 or more of the agents, and the rows are shuffled."""
    pairs = [(a, k) for k in range(items) for a in rng.permutation(agents)[: rng.integers(5, 9)]]
    owner, item = rng.permutation(pairs).T
    return Population(marks(rng, len(owner)), owner=owner, item=item, **ways)


def cost(rule, people, reports, rows):
    z = values(rule, people, reports)[rows]
    return people.preferences[0].cost(z, reports[rows], people.y[rows])


def best_move(game, people, reports, movers=(0,)):
    """The reports after the first agent, or a coalition, has made its exact best response."""
    ways = [Coalition(transfers=True) if k in movers else Honest() for k in range(len(people))]
    if len(movers) == 1:
        ways[0] = people.strategies[0]
    people, reports = people.replace(strategy=ways), reports.copy()
    certificate = certify(game, people, reports)
    assert certificate.exact
    if witness := certificate.witness:
        assert witness.gain > 0
        reports[list(witness.rows)] = witness.report
        assert certify(game, people, reports).holds
    return reports


@given(SEEDS, st.sampled_from(RULES))
def test_fits_and_long_runs_of_moves_agree_with_sorting(seed, rule):
    rng = np.random.default_rng(seed)
    people = panel(rng)
    fitted = rule.fit(people.x, people.y).predict(people.x)
    assert fitted == pytest.approx(values(rule, people, people.y), abs=1e-14)
    board = rule.board(Game(rule).setting(people.x, people.y, people.owner, people.y), people.y)
    for _ in range(25):
        rows = rng.permutation(len(people.y))[: rng.integers(1, 4)]
        reports, before = board.reports.copy(), board.predictions()
        reports[rows] = marks(rng, len(rows))
        after = values(rule, people, reports)
        assert board.prospect(rows, reports[rows])[0][1] == pytest.approx(after[rows], abs=1e-14)
        assert np.array_equal(board.predictions(), before)
        board.move(rows, reports[rows])
        assert board.predictions() == pytest.approx(after, abs=1e-14)


@pytest.mark.parametrize("rule", RULES, ids=repr)
@given(SEEDS, st.sampled_from(WANTS + COSTS), st.booleans())
def test_no_mark_on_a_grid_beats_the_best_response(rule, seed, preference, finite):
    rng = np.random.default_rng(seed)
    people = panel(rng, rng.integers(1, 4), preference=preference)
    grid = np.linspace(0, 1, 5 if finite else 41)
    game = Game(rule, (0, 1), [*grid, "truth"] if finite else None)
    start = np.where(rng.random(len(people.y)) < 0.5, people.y, rng.choice(grid, len(people.y)))
    best = best_move(game, people, start)
    for row in people.rows(0):
        for mark in [*grid, people.y[row]]:
            other = best.copy()
            other[row] = mark
            assert cost(rule, people, best, row) <= cost(rule, people, other, row) + 1e-8


@pytest.mark.parametrize("rule", RULES, ids=repr)
@given(SEEDS, st.sampled_from(WANTS), st.booleans())
def test_two_marks_on_one_item_are_solved_together(rule, seed, preference, coalition):
    rng = np.random.default_rng(seed)
    owner = np.arange(7) if coalition else [0, 0, 1, 2, 3, 4, 5]
    people = Population(marks(rng, 7), owner=owner, preference=preference)
    best = best_move(Game(rule, (0, 1)), people, marks(rng, 7), (0, 1) if coalition else (0,))
    least = cost(rule, people, best, [0, 1]).sum()
    for pair in itertools.combinations_with_replacement(np.linspace(0, 1, 11), 2):
        assert least <= cost(rule, people, np.append(pair, best[2:]), [0, 1]).sum() + 1e-8


@pytest.mark.parametrize("rule", RULES, ids=repr)
@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_moves_as_the_plain_loop_does(rule, seed):
    rng = np.random.default_rng(seed)
    people = Population(marks(rng, 18), item=np.arange(18) % 2, preference=Squared(shift=0.1))
    given = {"scheduler": lambda _: [Turns([*range(18), 3, 0, 3])], "start": marks(rng, 18)}
    fast, plain = (
        Simulator(Game(rule, (0, 1)), people.replace(strategy=way), **given).run(max_rounds=5)
        for way in (BestResponse(), lambda view: view.best_response())
    )
    assert fast.moves == plain.moves > 0
    assert fast.trace.to_numpy(float) == pytest.approx(plain.trace.to_numpy(float), abs=1e-12)


def test_ties_leave_several_equilibria():
    people = Population([0.2389, 0.2027, 0.1284, 0.1181, 0.1406, 0.2284, 0.1968])
    game = Game(TrimmedMean(1), (0, 1))
    run = Simulator(game, people).run()
    assert (run.status, run.certificate.exact) == ("equilibrium", True)
    assert run.model.intercept == pytest.approx(0.2027)
    assert certify(game, people, [0.5] * 7).holds


def test_of_equally_good_marks_the_bound_is_taken_and_only_where_it_helps():
    y = [5, 1, 2, 3, 9, 9, 1, 2, 3, 4]
    people = Population(y, owner=[*range(5)] * 2, item=[0] * 5 + [1] * 5)
    best = best_move(Game(TrimmedMean(1), (0, 20)), people, people.y)
    assert best[[0, 5]].tolist() == [20, 9]


def test_the_mean_of_each_item_settles_at_the_median_of_its_peaks_and_phantoms():
    people = panel(np.random.default_rng(3))
    people = people.replace(y=people.y.round(1))
    run = Simulator(Game(TrimmedMean(0), (0, 1)), people).run()
    for rows in (people.x[:, 0] == item for item in range(3)):
        expected = facility_equilibrium(people.y[rows])
        assert run.outcome.predictions[rows] == pytest.approx(expected, abs=1e-7)


def test_ten_thousand_agents_with_huge_labels_settle_where_the_formula_says():
    people = Population(1e9 + np.random.default_rng(0).integers(0, 4, 10_000))
    run = Simulator(Game(TrimmedMean(0)), people).run()
    assert run.status == "equilibrium"
    expected = facility_equilibrium(people.y, bounds=(1e9, 1e9 + 3))
    assert run.model.intercept == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("q", [1, 1.5, 2, 7])
def test_the_benchmark_is_the_best_constant_for_each_item(q):
    people = panel(np.random.default_rng(5))
    least = 0
    for y in (people.y[people.x[:, 0] == item] for item in range(3)):
        found = minimize_scalar(lambda z, y=y: np.sum(abs(y - z) ** q), (0, 1), tol=1e-12)
        least += found.fun / len(people.y)
    own = Game(lambda x, y: y.mean(), benchmark="linear")
    for game in (Game(TrimmedMean(1)), Game(GeneralizedMedian()), own):
        outcome = evaluate(game, people, q=q)
        assert outcome.benchmark == "constant for each item"
        assert outcome.optimal_risk == pytest.approx(least, rel=1e-9)


def test_on_points_they_are_the_mean_and_the_coordinate_median():
    people = Population([[0, 9], [1, 0], [8, 3]])
    assert evaluate(Game(TrimmedMean(0)), people).predictions[0].tolist() == [3, 4]
    assert evaluate(Game(GeneralizedMedian()), people).predictions[0].tolist() == [1, 3]


def test_features_are_not_items():
    people = Population([1, 2, 6], x=[0, 0, 1])
    assert evaluate(Game(TrimmedMean(0)), people).predictions.tolist() == [3, 3, 3]


def test_items_survive_copies_and_reach_a_users_function():
    newcomer = Population([3, 9], owner=["s", "s"], item=["a", "b"])
    own = Game(lambda x, y: TrimmedMean(0).fit(x, y))
    for people, means in (
        (pickle.loads(pickle.dumps(SMALL)), [3, 3, 3, 4.5, 4.5]),
        (SMALL.take([3, 4]), [4.5, 4.5]),
        (SMALL.joined(newcomer), [3, 3, 3, 6, 6, 3, 6]),
    ):
        assert evaluate(own, people).predictions.tolist() == means


def test_any_rule_can_be_applied_by_item():
    people = panel(np.random.default_rng(2))
    for rule, same in ((ERM(), RULES[3]), (LpRegression(), RULES[0])):
        found, expected = (evaluate(Game(each), people, q=2) for each in (ByItem(rule), same))
        assert found.predictions == pytest.approx(expected.predictions, abs=1e-9)
        assert found.ratio == pytest.approx(expected.ratio)
    votes = Population([1, 1, 0, 0, 0, 0, 1], item=list("aaabbbb"))
    apart = [evaluate(Game(RCA(1, 0)), Population(y)).risk * len(y) for y in np.split(votes.y, [3])]
    assert evaluate(Game(ByItem(RCA(1, 0))), votes).risk == pytest.approx(sum(apart) / 7)


def test_guarantees_say_when_they_apply():
    def applying(rule, people):
        return [g.name for g in evaluate(Game(rule), people).guarantees if g.applies]

    five = Population(np.arange(10), owner=[*range(5)] * 2, item=[0] * 5 + [1] * 5)
    twice = Population(five.y, owner=[0, 0, 1, 2, 3] * 2, item=[0] * 5 + [1] * 5)
    assert applying(GeneralizedMedian(), five) == ["strategyproof"]
    assert applying(GeneralizedMedian(), five.replace(preference=Squared(shift=1))) == []
    assert applying(TrimmedMean(2), five) == ["strategyproof", "bounded influence"]
    assert (
        applying(TrimmedMean(2), twice) == applying(TrimmedMean(1), five) == ["bounded influence"]
    )
    for rule in (GeneralizedMedian(), TrimmedMean(0), TrimmedMean(1)):
        assert applying(rule, twice) == []


def test_the_finder_breaks_the_trimmed_mean_but_not_the_median_of_each_item():
    ((before, after),) = (
        find_manipulation(Game(TrimmedMean(1)), max_rows=1).witness.replay().values()
    )
    assert after < before
    panels = [panel(np.random.default_rng(seed)) for seed in range(2)]
    assert find_manipulation(Game(TrimmedMean(1)), panels)
    assert not find_manipulation(Game(GeneralizedMedian()), panels)
    with pytest.raises(NoFit, match="no small population has a fit"):
        find_manipulation(Game(TrimmedMean(9)))


def test_the_skating_marks(data):
    import pandas as pd

    path = data / "skating-marks.csv"
    people = read_table(path, "mark", agent="judge", item="item").people
    official = evaluate(Game(TrimmedMean(1)), people).predictions.round(2)
    assert len(people.items) == 1250
    assert official == pytest.approx(pd.read_csv(path).official.to_numpy(), abs=1e-9)
    for rule, rise in ((RULES[0], 0.2253), (RULES[1], 0.0658), (RULES[3], 0.0492)):
        honest, total = rule.fit(people.x, people.y).predict(people.x), 0
        for own in (people.owner == judge for judge in range(len(people))):
            lied = rule.fit(people.x, np.where(own, 10, people.y)).predict(people.x)
            total += (lied - honest)[own].sum()
        assert total / len(people.y) == pytest.approx(rise, abs=5e-5)


@pytest.mark.parametrize(
    ("attempt", "kind", "words"),
    [
        (lambda: evaluate(Game(TrimmedMean(1)), SMALL), NoFit, "trims 2 .* item 'b' has only 2"),
        (lambda: TrimmedMean(2).fit(y=[1, 2, 3]), NoFit, "the population has only 3"),
        (lambda: evaluate(Game(GeneralizedMedian([np.inf] * 2)), SMALL), NoFit, "item 'b'"),
        (lambda: RULES[0].fit(SMALL.x[:3], [1, 2, 3]).predict(SMALL.x), NoFit, "'b' has no mark"),
        (lambda: evaluate(Game(ByItem(MeanPoint(1))), SMALL), NoFit, "on item 'b'"),
        (lambda: evaluate(Game(ByItem(lambda x, y: y)), SMALL), ValueError, "one value for item"),
        (lambda: ByItem(RULES[0]).fit(SMALL.x, SMALL.y, [0]), ValueError, "owner must name one"),
        (lambda: TrimmedMean(0.5), ValueError, "below 0.5"),
        (lambda: TrimmedMean(-1), ValueError, "from 0"),
        (lambda: certify(Game(RULES[0], (0, np.inf)), SMALL, None), ValueError, "must be finite"),
    ],
)
def test_bad_input_is_named(attempt, kind, words):
    with pytest.raises(kind, match=words):
        attempt()


def test_no_rule_reads_an_items_position_as_a_quantity():
    from sklearn.linear_model import LinearRegression

    rules = [LpRegression(), ResistantLine(), LFA(1, 0), ERM("slopes")]
    rules += [EquilibriumRule(LpRegression(), (0, 9))]
    for rule in rules:
        with pytest.raises(ValueError, match="these rows mark items"):
            rule.fit(SMALL.x, SMALL.y)
    for rule in [*rules, LinearRegression()]:
        with pytest.raises(ValueError, match="these rows mark items"):
            evaluate(Game(rule), SMALL)


def test_by_item_does_not_pair_marks_with_owners_in_another_order():
    marks = pd.Series(SMALL.y)
    with pytest.raises(ValueError, match="y and owner have unequal pandas indexes"):
        ByItem(RULES[0]).fit(SMALL.x, marks, pd.Series(SMALL.owner)[::-1])
