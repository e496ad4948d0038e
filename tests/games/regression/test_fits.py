"""Fits and least risks, against answers known another way."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import brentq, lsq_linear, minimize_scalar

from bestreply.agents import Population
from bestreply.games import (
    ConvexRegression,
    ElasticNet,
    EquilibriumRule,
    Game,
    GeneralizedMedian,
    GroupLasso,
    Huber,
    Lasso,
    LpRegression,
    Power,
    Regression,
    Ridge,
    SolverError,
)
from bestreply.sim import equilibrium

POWERS = [1.05, 1.3, 1.5, 2, 3, 7, 20]


def location(values, p):
    """The ℓp centre of some numbers, by bisection."""
    low, spread = values.min(), np.ptp(values)

    def pull(z):
        e = (values - low) / spread - z
        return np.sum(np.sign(e) * np.abs(e) ** (p - 1))

    return low + spread * brentq(pull, 0, 1, xtol=1e-14)


@pytest.mark.parametrize("p", POWERS)
def test_each_category_gets_its_own_centre_however_unequal_their_spreads(p):
    rng = np.random.default_rng(0)
    groups = [
        rng.random(9),
        0.3 + 1e-2 * rng.random(5),
        0.7 + 1e-5 * rng.random(4),
        np.array([0.2]),
    ]
    x = np.repeat(np.eye(4), [len(group) for group in groups], axis=0)
    model = LpRegression(p).fit(x, np.concatenate(groups))
    centres = [location(group, p) for group in groups[:3]] + [0.2]
    assert model.predict(np.eye(4)) == pytest.approx(centres, abs=1e-9)


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize("p", [1, 1.05, 3, 20])
def test_degenerate_data(p, solver, table):
    x, y = table(9, 2)
    rule, line = LpRegression(p, solver=solver), x @ [1.0, -2.0] + 3
    wide = np.random.default_rng(0).normal(size=(4, 7))
    for design, labels in [(x, np.full(9, 7.0)), (x, line), (wide, y[:4]), (x[:1], y[:1])]:
        assert rule.fit(design, labels).predict(design) == pytest.approx(labels, abs=1e-8)
    nothing = LpRegression(p, fit_intercept=False, solver=solver)
    assert not nothing.fit(None, y).predict(x).any()
    assert not nothing.fit(0 * x, y).predict(0 * x).any()


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("p", [1, 1.5, 2, 3])
@pytest.mark.parametrize("l1", [0, 0.4])
def test_a_penalty_is_in_the_datas_own_units(p, l1, scale, table):
    x, y = table(15, 1)
    x, y, l1, l2 = 5 * x[:, 0], scale * y, l1 * scale ** (p - 1), 8 * scale ** (p - 2)

    def loss(w):
        return np.sum(np.abs(y - w * x) ** p) + l1 * abs(w) + l2 * w**2

    best = minimize_scalar(loss, bounds=(-scale, scale), options={"xatol": 1e-12 * scale}).x
    model = LpRegression(p, ElasticNet(l1, l2), fit_intercept=False).fit(x, y)
    assert model.weights[0] == pytest.approx(best, abs=1e-7 * scale)


def test_lasso_and_group_lasso_shrink_an_orthonormal_design_by_their_thresholds(table):
    x, y = table(12, 4)
    x = np.linalg.qr(x)[0]
    plain = y @ x
    lasso = np.sign(plain) * np.maximum(np.abs(plain) - 0.2, 0)
    assert LpRegression(2, Lasso(0.4), False).fit(x, y).weights == pytest.approx(lasso, abs=1e-7)
    grouped = plain * np.repeat([max(1 - 0.2 / np.linalg.norm(plain[:3]), 0), 1], [3, 1])
    rule = LpRegression(2, GroupLasso(0.4, [[0, 1, 2]]), False)
    assert rule.fit(x, y).weights == pytest.approx(grouped, abs=1e-6)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_own_regularizers_and_losses_match_the_built_in_ones(scale, table):
    x, y = table(20, 3)
    y, l1 = scale * y, 0.1 * scale**2
    expected = LpRegression(3, Lasso(l1)).fit(x, y).predict(x)
    for rule in (
        LpRegression(3, lambda w: l1 * cp.norm1(w)),
        ConvexRegression(lambda e: cp.sum(cp.abs(e) ** 3), Lasso(l1)),
    ):
        assert rule.fit(x, y).predict(x) == pytest.approx(expected, abs=1e-6 * scale)


@pytest.mark.parametrize(("p", "scale"), [(3, 1e-6), (10, 1e-6), (6, 0.01)])
def test_an_own_norm_that_dwarfs_the_loss_leaves_a_constant(p, scale, table):
    x, y = table(12, 6)
    fitted = LpRegression(p, lambda w: 10 * cp.norm_inf(w)).fit(x, scale * y).predict(x)
    assert fitted / scale == pytest.approx(location(y, p), abs=1e-6)


def test_a_large_own_penalty_keeps_its_shape():
    """Huber's is w² here, but would not be on an argument that was scaled up."""
    x, y = 1e-3 * np.eye(2), np.array([1.0, -0.5])
    for weight in (1e-6, 1e-2):
        rule = LpRegression(2, lambda w, k=weight: k * cp.sum(cp.huber(w, 1e4)), False)
        assert rule.fit(x, y).predict(x) == pytest.approx(y / (1 + 1e6 * weight), abs=1e-7)


def test_a_cvxpy_atom_is_a_regularizer(table):
    x, y = table(20, 3)
    expected = LpRegression(2, Lasso(1)).fit(x, y).weights
    assert LpRegression(2, cp.norm1).fit(x, y).weights == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("scale", [1, 1e3])
def test_an_own_penalty_may_have_variables_of_its_own(scale, table):
    """The least of ‖w − v‖² + ‖v‖² over v is ‖w‖² / 2."""
    x, y = table(20, 3)

    def split(w):
        v = cp.Variable(w.size)
        return cp.sum_squares(w - v) + cp.sum_squares(v)

    expected = LpRegression(2, Ridge(0.5)).fit(x, y).weights
    weights = LpRegression(2, split).fit(x, scale * y).weights
    assert weights / scale == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("p", [5, 20])
def test_an_own_norm_fits_constant_labels(p, table):
    x = table(5, 2)[0]
    assert LpRegression(p, cp.norm_inf).fit(x, np.full(5, 0.4)).predict(x) == pytest.approx(0.4)


@pytest.mark.parametrize("p", [1, 2, 3])
def test_an_own_penalty_of_mixed_degrees_on_huge_labels(p, table):
    x, y = table(20, 3)
    y, l1, l2 = 1e6 * y, 0.1 * 1e6 ** (p - 1), 1e6 ** (p - 2.0)
    expected = LpRegression(p, ElasticNet(l1, l2)).fit(x, y).predict(x)
    own = LpRegression(p, lambda w: l1 * cp.norm1(w) + l2 * cp.sum_squares(w)).fit(x, y)
    assert own.predict(x) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("n", [300, 30_000, 300_000])
def test_a_full_set_of_indicators_beside_the_intercept_counts_as_collinear(n):
    rng = np.random.default_rng(0)
    category = np.sort(rng.choice(4, n, p=[0.65, 0.3, 0.03, 0.02]))
    y = rng.normal(category)
    means = np.bincount(category, y) / np.bincount(category)
    fitted = LpRegression().fit(np.eye(4)[category], y).predict(np.eye(4))
    assert fitted == pytest.approx(means, abs=1e-9)


def test_huber_fit_balances_its_clipped_residuals(table, setting_of):
    x, y = table(40, 3)
    rule = ConvexRegression(lambda e: cp.sum(cp.huber(e, 0.05)))
    board = rule.board(setting_of(Game(rule), x, y), y)
    board.move(3, 1.0)
    errors = board.reports - board.predictions()
    assert (np.abs(errors) > 0.05).sum() > 5
    assert np.clip(errors, -0.05, 0.05) @ np.c_[x, np.ones(40)] == pytest.approx(0, abs=1e-8)


def test_cvxpy_refuses_a_minimum_too_flat_for_it():
    x, y = np.repeat([0.0, 1.0], 3), np.array([0, 0.4, 1, 0.5, 0.501, 0.52])
    with pytest.raises(SolverError, match="flat"):
        LpRegression(20, solver="cvxpy").fit(x, y)


@pytest.mark.parametrize("q", [1, 1.01, 1.2, 2, 5, 60])
def test_least_risk_ignores_the_regularizer(q, table, setting_of):
    x, y = table(30, 2)
    w = cp.Variable(3)
    norm = cp.pnorm(y - np.c_[x, np.ones(30)] @ w, q, approx=False)
    least = cp.Problem(cp.Minimize(norm)).solve(cp.CLARABEL)
    rule = LpRegression(3, Lasso(5))
    risk = rule.least_risk(setting_of(Game(rule), x, y), q)
    assert (30 * risk) ** (1 / q) == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        *[(lambda p=p: LpRegression(p), "p must be") for p in (0.5, np.nan, np.inf, True, "2")],
        *[(lambda p=p: LpRegression(p), "from 1.05 to 20") for p in (1.01, 21)],
        (lambda: Ridge(-1), "l2 must be"),
        (lambda: Lasso(np.nan), "l1 must be"),
        (lambda: ElasticNet(1, -1), "l2 must be"),
        (lambda: GroupLasso(-1, [[0]]), "weight must be"),
        (lambda: GroupLasso(1, [0, 1]), "groups must be"),
        (lambda: LpRegression(2, GroupLasso(1, [[0, 1]])).fit([1, 2], [1, 2]), "column 1"),
        (lambda: LpRegression(2, 0.1), "regularizer must be"),
        (lambda: LpRegression(2, Ridge), "regularizer must be"),
        (lambda: LpRegression(2, lambda w: -cp.norm1(w)).fit([1, 2], [1, 2]), "is convex"),
        (lambda: LpRegression(2, lambda w: w @ "a").fit([1, 2], [1, 2]), "regularizer must"),
        (lambda: LpRegression(fit_intercept="no"), "fit_intercept"),
        (lambda: LpRegression(solver="gurobi"), "solver must be"),
        (lambda: ConvexRegression("huber"), "loss must be"),
        (lambda: ConvexRegression(cp.huber).fit([1, 2], [1, 2]), "one convex"),
        (lambda: EquilibriumRule(LpRegression(1), (0, 1)), "p > 1"),
        (lambda: EquilibriumRule(LpRegression(), None), "fixed in advance"),
        (lambda: EquilibriumRule(LpRegression(), (0, [1, 1])).fit(y=[0.5]), "2 entries"),
        (lambda: GeneralizedMedian([np.nan]), "phantoms must be"),
        (lambda: GeneralizedMedian([np.inf] * 2).fit(y=[0]), "infinite"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    "source",
    [
        "LpRegression(p=1.5, regularizer=Ridge(l2=0.5), fit_intercept=False)",
        "LpRegression(p=3, regularizer=GroupLasso(weight=0.1, groups=((0, 1),)), solver='cvxpy')",
        "LpRegression(p=1, regularizer=Lasso(l1=0.1), solver='cvxpy')",
        "EquilibriumRule(LpRegression(p=2), bounds=(0, 1))",
        "GeneralizedMedian([0, 0.5])",
    ],
)
def test_rules_print_as_written_and_pickle_after_use(source, table, setting_of):
    rule, (x, y) = eval(source), table(8, 2)
    assert repr(rule) == source
    predictions = rule.fit(x, y).predict(x)
    board = rule.board(setting_of(Game(rule), x, y), y)
    assert np.array_equal(
        board.prospect(0, 0.5), pickle.loads(pickle.dumps(board)).prospect(0, 0.5)
    )
    assert np.array_equal(pickle.loads(pickle.dumps(rule)).fit(x, y).predict(x), predictions)


@pytest.mark.parametrize("loss", [Power(2), Power(1.5), Power(1), Huber(0.1)])
def test_a_polynomial_in_the_year_is_fitted_rightly_or_refused_by_column(loss):
    year, rule = np.arange(1995, 2025.0), Regression(loss)
    y = np.sin(year / 4) + np.random.default_rng(0).normal(0, 0.1, 30)
    raw, centred = (np.vander(t, 7)[:, -2::-1] for t in (year, year - 2010))
    expected = rule.fit(centred[:, :3], y).predict(centred[:, :3])
    assert rule.fit(raw[:, :3], y).predict(raw[:, :3]) == pytest.approx(expected, abs=1e-6)
    with pytest.raises(ValueError, match=r"columns .*5 \(from 0\)"):
        rule.fit(raw, y)


@pytest.mark.parametrize("seed", [4, 23, 31])
def test_a_lasso_on_house_prices(seed):
    rng = np.random.default_rng(seed)
    area, beds = rng.lognormal(7.3, 0.35, 60).round(), rng.integers(1, 6, 60)
    year = rng.integers(1920, 2020, 60)
    x = np.c_[area, beds, year, np.eye(12)[rng.integers(0, 12, 60)][:, 1:]]
    price = (150 * area + 8000 * beds + 500 * (year - 1900) + rng.normal(0, 4e4, 60)).round(-2)
    assert equilibrium(Game(LpRegression(2, Lasso(1))), Population(price, x)).certificate.holds


@pytest.mark.parametrize("scale", [1e-7, 1, 1e7])
@pytest.mark.parametrize("wrap", [list, cp.transforms.indicator])
def test_constraints_are_a_regularizer(wrap, scale, table):
    x, y = table(15, 3, 1)
    limits = [-0.1] * 3 + [-np.inf], [0.1] * 3 + [np.inf]
    expected = lsq_linear(np.c_[x, np.ones(15)], y, limits, "bvls").x[:3]
    assert np.abs(expected).max() == pytest.approx(0.1)
    rule = LpRegression(2, lambda w: wrap([cp.abs(w) <= 0.1 * scale]))
    assert rule.fit(x, scale * y).weights / scale == pytest.approx(expected, abs=1e-6)
