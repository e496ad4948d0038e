"""LAD with its tie rule, the equilibrium rule, and generalised medians."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from bestreply.agents import Population, Preference
from bestreply.games import (
    CostTerms,
    ElasticNet,
    EquilibriumRule,
    Game,
    GeneralizedMedian,
    Lasso,
    Logistic,
    LpRegression,
    Regression,
    Ridge,
    facility_equilibrium,
)
from bestreply.games.regression.solvers.kinked import KinkedSolver
from bestreply.sim import Simulator, certify, equilibrium, evaluate

STRATEGYPROOF = [
    LpRegression(1),
    LpRegression(1, fit_intercept=False),
    LpRegression(1, Ridge(0.5)),
    LpRegression(1, Lasso(1)),
    EquilibriumRule(LpRegression(2), (-2, 2)),
    EquilibriumRule(LpRegression(3, Ridge(0.5)), (-1, 1)),
    GeneralizedMedian(),
    GeneralizedMedian([-np.inf, 0.5, 1]),
]


def largest_gain(rule, games):
    """The most that one agent gains by a lie, over small games that are full of ties."""
    rng, gain = np.random.default_rng(0), 0.0
    for _ in range(games):
        x, y = rng.integers(-1, 2, (4, 1)).astype(float), rng.integers(-2, 3, 4).astype(float)
        honest = np.abs(rule.fit(x, y).predict(x) - y)
        for row, lie in product(range(4), [-3, -2, -1, -0.5, 0, 0.5, 1, 2, 3]):
            z = rule.fit(x, np.where(np.arange(4) == row, lie, y)).predict(x)
            gain = max(gain, honest[row] - abs(z[row] - y[row]))
    return gain


@pytest.mark.parametrize("rule", STRATEGYPROOF, ids=repr)
def test_brute_force_finds_no_profitable_lie(rule):
    assert largest_gain(rule, 20) <= 1e-8


def test_brute_force_finds_one_under_least_squares():
    assert largest_gain(LpRegression(2), 3) > 0.1


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize(
    ("y", "median"),
    [([1, 3], 3), ([-3, -1], -1), ([-1, 3], 3), ([101, 102, 105, 109], 105), ([2e-6, 5e-6], 5e-6)],
)
def test_a_tied_median_is_the_upper_one(y, median, solver):
    fitted = LpRegression(1, solver=solver).fit(y=y).intercept
    assert fitted == pytest.approx(median, abs=(1e-12 if solver == "auto" else 1e-6) * np.ptp(y))


@given(seed=st.integers(0, 10**6), n=st.integers(2, 14), shift=st.sampled_from([0, 2, -50]))
@pytest.mark.parametrize("l1", [0, 1])
def test_lad_is_the_optimal_fit_of_least_variance_and_then_largest_mean(l1, seed, n, shift):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 2, (n, 3)).astype(float), rng.integers(-3, 4, n) + float(shift)
    model, design = LpRegression(1, Lasso(l1)).fit(x, y), np.c_[np.ones(n), x]
    z, m = model.predict(x), n + 3
    program = {
        "A_eq": np.c_[np.r_[design, l1 * np.eye(4)[1:]], np.eye(m), -np.eye(m)],
        "b_eq": np.r_[y, 0, 0, 0],
        "bounds": [(None, None)] * 4 + [(0, None)] * 2 * m,
    }
    loss = np.r_[np.zeros(4), np.ones(2 * m)]
    least = linprog(loss, **program).fun
    assert np.abs(y - z).sum() + l1 * np.abs(model.weights).sum() == pytest.approx(least, abs=1e-9)
    # Centred, z has the least norm in a convex set exactly when z·z′ ≥ z·z for every z′ in it.
    z = z - z.mean()
    rival = linprog(np.r_[z @ design, np.zeros(2 * m)], [loss], [least + 1e-10], **program)
    assert rival.fun >= z @ z - 1e-6
    assert np.abs(y - model.predict(x) - 1e-4).sum() > np.abs(y - model.predict(x)).sum() + 1e-5


def test_lad_on_many_rows_takes_each_categorys_median_nearest_the_others():
    rng = np.random.default_rng(0)
    sizes = [20_000, 9_001, 4, 2]
    groups = [rng.normal(level, 1, size) for level, size in zip([5, 0, -9, 7], sizes, strict=True)]
    model = LpRegression(1).fit(np.repeat(np.eye(4), sizes, axis=0), np.concatenate(groups))
    medians = [np.clip(3.4, *np.sort(g)[[(len(g) - 1) // 2, len(g) // 2]]) for g in groups]
    assert model.predict(np.eye(4)) == pytest.approx(medians, abs=1e-10)


@pytest.mark.parametrize("regularizer", [None, Ridge(2), Lasso(2), ElasticNet(2, 1)])
def test_native_lad_matches_cvxpy(regularizer, table):
    x, y = table(40, 3)
    native, general = (LpRegression(1, regularizer, solver=s).fit(x, y) for s in ("auto", "cvxpy"))
    assert native.predict(x) == pytest.approx(general.predict(x), abs=1e-6)


@pytest.mark.parametrize("rule", STRATEGYPROOF, ids=repr)
def test_nobody_moves_from_the_truth(rule, table):
    x, y = table(12, 2)
    game, people = Game(rule), Population(y=y, x=x)
    run = Simulator(game, people).run()
    assert (run.status, run.moves, run.certificate.exact) == ("equilibrium", 0, True)
    assert np.array_equal(equilibrium(game, people).reports, y)


def test_certifying_the_truth_does_not_refit_for_each_agent(table, monkeypatch):
    fits, fit = [], KinkedSolver.fit
    monkeypatch.setattr(KinkedSolver, "fit", lambda *given: fits.append(1) or fit(*given))
    x, y = table(200, 2)
    assert certify(Game(LpRegression(1)), Population(y=y, x=x), y).holds
    assert len(fits) <= 2


@pytest.mark.parametrize("rule", STRATEGYPROOF[::2], ids=repr)
def test_the_guarantee_and_the_exact_response_need_one_row_an_agent(rule, table):
    x, y = table(4, 1)
    game = Game(rule, (0, 1))
    (guarantee,) = rule.guarantees(game.setting(x, y, np.arange(4), y))
    assert (guarantee.name, guarantee.applies) == ("strategyproof", True)
    assert not rule.guarantees(game.setting(x, y, np.array([0, 0, 1, 2]), y))[0].applies
    if isinstance(rule, GeneralizedMedian):
        return  # it has exact responses for several rows too
    board = rule.board(game.setting(x, y, np.array([0, 0, 1, 2]), np.full(4, 1.5)), y)
    assert board.best_response(3, CostTerms()).report == 1
    assert board.best_response(3, CostTerms(lie_cost=0.1)) is None
    assert board.best_response(np.array([0, 1]), CostTerms()) is None


def test_least_squares_has_no_guarantee(table, setting_of):
    assert LpRegression().guarantees(setting_of(Game(LpRegression()), *table(4, 1))) == ()


def test_the_equilibrium_rule_returns_what_play_would(table):
    x, y = table(15, 2)
    rule = EquilibriumRule(LpRegression(3), (-1, 2))
    run = Simulator(Game(LpRegression(3), (-1, 2)), Population(y=y, x=x)).run()
    assert rule.fit(x, y).predict(x) == pytest.approx(run.outcome.predictions, abs=1e-6)
    for peaks in (y, y + 5, np.array([-7, 0.5, 9])):
        assert rule.fit(y=peaks).intercept == pytest.approx(facility_equilibrium(peaks, 3, (-1, 2)))


def test_no_guarantee_is_claimed_for_agents_with_no_peak():
    class Higher(Preference):
        def cost(self, predictions, reports, labels):
            return -predictions

    game, people = Game(LpRegression(1)), Population([0, 1, 2], preference=Higher())
    assert certify(game, people, people.y).witness.gain == pytest.approx(1)
    assert not evaluate(game, people).guarantees[0].applies


def test_the_equilibrium_rule_refuses_a_label_that_its_loss_cannot_take():
    game = Game(EquilibriumRule(Regression(Logistic()), (0, 1)))
    with pytest.raises(ValueError, match="from 0 to 1, but row 1 has 4"):
        evaluate(game, Population([0.5, 4, 0.2]))
