"""Impartial rules, against a fit for each agent and against exact fractions."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestreply.agents import Asymmetric, Coalition, Honest, Population, Squared
from bestreply.games import (
    RCA,
    Game,
    GeneralizedMedian,
    Impartial,
    Lasso,
    Logistic,
    LpRegression,
    NoFit,
    Regression,
    ResistantLine,
    Ridge,
    TrimmedMean,
)
from bestreply.scenarios import grouped_regression, read_table
from bestreply.sim import Simulator, equilibrium, evaluate, find_manipulation

OLS = Impartial(LpRegression())
PEOPLE = grouped_regression(6, rows=3, d=1)


def by_refits(rule, x, y, owner):
    z = np.empty(len(y))
    for own in (owner == agent for agent in np.unique(owner)):
        z[own] = rule.fit(x[~own], y[~own], owner[~own]).predict(x[own])
    return z


@given(st.integers(0, 2**32), st.integers(0, 4), st.sampled_from([0, 0.01, 30]), st.booleans())
def test_the_downdate_is_a_fit_without_each_agent(seed, width, l2, intercept):
    rng = np.random.default_rng(seed)
    owner = rng.permutation(np.repeat(np.arange(8), rng.integers(1, 8, 8)))
    x = rng.normal(size=(len(owner), width)) * 10.0 ** rng.integers(-1, 2, (len(owner), 1))
    y, intercept = rng.normal(size=len(owner)), intercept or not width
    design = np.column_stack([x, np.full(len(x), float(intercept))])
    penalty, z = l2**0.5 * np.eye(width, width + 1), np.empty(len(y))
    for own in (owner == agent for agent in range(8)):
        target = np.append(y[~own], np.zeros(width))
        z[own] = design[own] @ np.linalg.lstsq(np.vstack([design[~own], penalty]), target)[0]
    rule = Impartial(LpRegression(2, Ridge(l2), intercept))
    assert rule.fit(x, y, owner).predict(x) == pytest.approx(z, rel=1e-9, abs=1e-10)


@pytest.mark.parametrize("far", [30, 1e4, 1e8, 1e12])
@pytest.mark.parametrize("l2", [0, 1])
def test_an_agent_with_nearly_all_the_leverage_costs_no_accuracy(far, l2):
    x, y = np.array([far, 2 * far, 1, 2, 3, 4, 5, 7]), np.array([3.0, 1, 4, 1, 5, 9, 2, 6])
    owner, exact = np.array([0, 0, 1, 1, 2, 3, 4, 4]), []
    for row in range(8):
        a, b = (np.array([*map(Fraction, v[owner != owner[row]])]) for v in (x, y))
        slope = ((a - a.mean()) @ b) / ((a - a.mean()) @ (a - a.mean()) + l2)
        exact.append(float(b.mean() + slope * (Fraction(x[row]) - a.mean())))
    found = Impartial(LpRegression(2, Ridge(l2))).fit(x, y, owner).predict(x)
    assert found == pytest.approx(exact, rel=1e-13)


def test_a_huge_report_does_not_reach_its_own_prediction_even_by_rounding():
    honest = OLS.fit(PEOPLE.x, PEOPLE.y, PEOPLE.owner).predict()
    for own in (PEOPLE.owner == agent for agent in range(6)):
        lied = OLS.fit(PEOPLE.x, np.where(own, 1e18, PEOPLE.y), PEOPLE.owner).predict()
        assert np.array_equal(lied[own], honest[own])


def test_ten_thousand_agents_with_a_row_each_get_their_press_residuals():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(10_000, 3)), rng.normal(size=10_000)
    q = np.linalg.qr(np.column_stack([x, np.ones(len(x))]))[0]
    run = Simulator(Game(OLS), Population(y, x)).run()
    assert (run.status, run.moves) == ("equilibrium", 0)
    press = (y - q @ (q.T @ y)) / (1 - (q**2).sum(axis=1))
    assert y - run.outcome.predictions == pytest.approx(press, abs=1e-12)


@pytest.mark.parametrize(
    "rule",
    [LpRegression(1), LpRegression(3), LpRegression(2, Lasso(1)), ResistantLine(), TrimmedMean(1)],
    ids=repr,
)
def test_any_rule_can_be_made_impartial(rule):
    expected = by_refits(rule, PEOPLE.x, PEOPLE.y, PEOPLE.owner)
    assert evaluate(Game(Impartial(rule)), PEOPLE).predictions == pytest.approx(expected)


def test_a_panel_a_deviance_a_lottery_and_an_estimator():
    from sklearn.linear_model import LinearRegression

    panel = Population([1, 2, 6, 4, 5], owner=list("pqrpr"), item=list("aaabb"))
    assert evaluate(Game(Impartial(TrimmedMean(0))), panel).predictions.tolist() == [
        4,
        3.5,
        1.5,
        5,
        4,
    ]
    shares = evaluate(Game(Impartial(Regression(Logistic()))), Population([0.1, 0.3, 0.8]))
    assert shares.predictions == pytest.approx([0.55, 0.45, 0.2])
    assert shares.risk_name == "Logistic deviance"
    votes = Population([1, 1, 0, 0, 0, 1, 1], owner=[0, 0, 1, 2, 3, 4, 5])
    chances = by_refits(RCA(0.5, 1), votes.x, votes.y, votes.owner)
    outcome = evaluate(Game(Impartial(RCA(0.5, 1))), votes, q=2)
    assert outcome.risk == pytest.approx(abs(chances - votes.y).mean())
    own = evaluate(Game(Impartial(LinearRegression())), PEOPLE).predictions
    assert own == pytest.approx(evaluate(Game(OLS), PEOPLE).predictions)


def test_points_are_placed_by_the_other_agents_points():
    people = Population([[0, 9], [1, 0], [8, 3]])
    run = Simulator(Game(OLS), people).run()
    assert (run.status, run.moves, run.certificate.exact) == ("equilibrium", 0, True)
    for found in run.outcome.predictions, run.model.predict(), OLS.fit(y=people.y).predict():
        assert found == pytest.approx(np.array([[4.5, 1.5], [4, 6], [0.5, 4.5]]))


def test_labels_far_from_zero_lose_no_digits_among_many_rows():
    rng = np.random.default_rng(0)
    x, y, owner = rng.normal(size=300_000), rng.integers(0, 9, 300_000), np.arange(300_000) % 3
    near, far = (OLS.fit(x, y + level, owner).predict() - level for level in (0, 1e9))
    assert np.abs(far - near).max() <= np.spacing(1e9)


def test_each_agent_has_a_model_of_its_own_and_there_is_none_for_all():
    model = pickle.loads(pickle.dumps(OLS.fit([0, 1, 2, 3], [0, 1, 2, 9], list("abcd"))))
    assert model.without("d").predict([10]) == pytest.approx([10])
    with pytest.raises(ValueError, match=r"model\.without\(agent\)"):
        model.predict([3, 2, 1, 0])
    with pytest.raises(ValueError, match="no agent is called 'e'"):
        model.without("e")


@pytest.mark.parametrize(
    "rule", [LpRegression(), LpRegression(2, Ridge(1)), GeneralizedMedian()], ids=repr
)
def test_the_finder_finds_nothing_with_several_rows_and_shifted_peaks(rule):
    wants = [Squared(shift=1), Asymmetric(3, 1, shift=-2), Squared(factor=2)] * 2
    people = PEOPLE.replace(preference=wants)
    game = Game(Impartial(rule), (-20, 20))
    assert find_manipulation(game.under(rule), people)
    assert not find_manipulation(game, people)
    assert not find_manipulation(game, max_fits=1500)
    solved = equilibrium(game, people)
    assert np.array_equal(solved.reports, people.y)
    assert solved.certificate.exact
    assert [g.applies for g in solved.outcome.guarantees] == [True]


def test_a_coalition_still_gains():
    assert find_manipulation(Game(OLS), PEOPLE, coalition=2)
    people = PEOPLE.replace(strategy=[Coalition()] * 2 + [Honest()] * 4)
    honest, here = Simulator(Game(OLS), people).run(max_rounds=3).costs
    assert (here[:2] <= honest[:2] + 1e-12).all()
    assert here[:2].sum() < 0.99 * honest[:2].sum()


def test_a_liar_returns_to_the_truth_only_if_lying_costs_it():
    people = PEOPLE.replace(preference=[Squared(lie_cost=0.1), Squared()] * 3)
    run = Simulator(Game(OLS, (-20, 20)), people, start=PEOPLE.y + 1).run()
    assert run.status == "equilibrium"
    assert run.reports - PEOPLE.y == pytest.approx(PEOPLE.owner % 2)


def test_the_price_on_public_data(data):
    grunfeld = read_table(data / "grunfeld.csv", "invest", ["value", "capital", "year"], "firm")
    teams = read_table(
        data / "garment-teams.csv", "actual_productivity", agent="team", exclude="wip"
    )
    for table, expected, digits in (
        (grunfeld, [89.581, 114.767], 3),
        (teams, [0.151210, 0.155427], 6),
    ):
        errors = [evaluate(Game(rule), table.people).risk ** 0.5 for rule in (OLS.mechanism, OLS)]
        assert np.round(errors, digits).tolist() == expected


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("level", [0, 1e6])
def test_a_feature_that_only_one_agent_has_is_named(p, level):
    lone = level + (PEOPLE.owner == 2) * 1.0
    people = Population(PEOPLE.y, np.column_stack([PEOPLE.x, lone]), PEOPLE.owner)
    with pytest.raises(NoFit, match=r"only one agent has: x's column 1 .* row 6") as caught:
        Simulator(Game(Impartial(LpRegression(p))), people).run()
    assert (caught.value.rows, caught.value.columns) == ([6, 7, 8], [1])
    ridge = LpRegression(2, Ridge(1e-6))
    expected = by_refits(ridge, people.x, people.y, people.owner)
    assert evaluate(Game(Impartial(ridge)), people).predictions == pytest.approx(expected)


def test_features_that_are_collinear_for_everyone_are_no_fault():
    x = np.array([1e5, 1, 2, 3, 4, 5])
    y = np.array([3.0, 1, 4, 1, 5, 9])
    twice = OLS.fit(np.column_stack([x, 2 * x + 1, np.ones(6)]), y).predict()
    assert twice == pytest.approx(OLS.fit(x, y).predict())


@pytest.mark.parametrize(
    ("rule", "people", "kind", "words"),
    [
        (LpRegression(), Population([1, 2], owner=[0, 0]), NoFit, "at least two agents"),
        (TrimmedMean(1), Population([1, 2, 3]), NoFit, "without the agent of row 0: .* only 2"),
        (TrimmedMean(0), Population([1, 2, 3], item=list("aab")), NoFit, "item 'b' has no mark"),
        (LpRegression(), Population([1, 2, 3], item=list("aab")), ValueError, "mark items"),
        (lambda x, y: y, Population([1, 2]), ValueError, "return a model with predict"),
        (lambda x, y: np.random.default_rng().random(), PEOPLE, ValueError, "two fits"),
    ],
)
def test_bad_input_is_named(rule, people, kind, words):
    with pytest.raises(kind, match=words):
        evaluate(Game(Impartial(rule)), people)
