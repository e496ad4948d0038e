"""Private information, against solved cases, closed forms and sums over every profile."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestreply.agents import Prior
from bestreply.games import (
    RCA,
    Game,
    LinearMap,
    LpRegression,
    Ridge,
    SolverError,
    TrimmedMean,
    Within,
)
from bestreply.scenarios import synthetic
from bestreply.sim import bayes_nash, equilibrium

CASES = json.loads((Path(__file__).parents[2] / "cases" / "populations.json").read_text())
CASES = [case for case in CASES if case["kind"] == "bayes_nash"]
OLS = Game(LpRegression(), (0, 1))
TYPES = np.array([[0.3, 0.6], [0.45, 0.5], [0.2, 0.7]])


def prior_of(case):
    return Prior(case["types"], case["probabilities"], case["x"])


def mean_rule(x, y):
    return y.mean()


def by_every_profile(predict, prior, reports, options):
    """The risk, and the most that any type gains by one of its `options`."""
    (n, types), risk = prior.types.shape, 0.0
    costs = np.zeros((n, types, 1 + options.shape[2]))
    for kinds in product(range(types), repeat=n):
        made, labels, chances = (
            a[range(n), kinds] for a in (reports, prior.types, prior.probabilities)
        )
        risk += chances.prod() * np.mean((predict(made) - labels) ** 2)
        for i, kind in enumerate(kinds):
            for k, report in enumerate([made[i], *options[i, kind]]):
                z = predict(np.where(np.arange(n) == i, report, made))[i]
                costs[i, kind, k] += chances.prod() * (z - labels[i]) ** 2
    return risk, (costs[:, :, 0] - costs.min(axis=2)).max()


def options_near(reports, lo, hi):
    steps = np.array([-1, -0.1, -1e-3, 1e-3, 0.1, 1])
    return np.clip(reports[:, :, None] + steps, np.atleast_3d(lo), np.atleast_3d(hi))


@pytest.mark.parametrize("case", CASES)
def test_the_solved_cases(case):
    found = bayes_nash(Game(LpRegression(), case["bounds"]), prior_of(case))
    assert found.reports == pytest.approx(np.array(case["reports"]), abs=1e-8)
    assert (found.risk, found.optimal_risk) == pytest.approx(
        (case["risk"], case["optimal_risk"]), 1e-9
    )
    assert found.certificate.holds
    assert found.certificate.exact
    assert not found.estimate


@pytest.mark.parametrize(("n", "cost"), [(2, 0.052083), (5, 0.077333), (20, 0.082927)])
def test_the_mean_of_uniform_types(n, cost):
    types = (np.arange(2000) + 0.5) / 2000
    found = bayes_nash(OLS, Prior([types] * n))
    assert found.reports[0] == pytest.approx(np.clip(n * types - (n - 1) / 2, 0, 1), abs=1e-7)
    assert found.risk == pytest.approx(cost, abs=1e-6)


@pytest.mark.parametrize("n", [5, 10_000])
def test_one_type_each_is_full_information(n):
    people, game = synthetic(n, 2), Game(LpRegression(2, Ridge(0.3)), (0, 1))
    found = bayes_nash(game, Prior(people.y[:, None], x=people.x))
    assert found.ratio == pytest.approx(equilibrium(game, people).outcome.ratio, rel=1e-7)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(["ridge", "no intercept", "map"]), st.booleans())
def test_no_type_gains_under_a_linear_rule(seed, kind, within):
    rng = np.random.default_rng(seed)
    x, types = rng.integers(-1, 2, (4, 2)), rng.random((4, 2)).round(1)
    prior = Prior(types, rng.multinomial(5, [0.5, 0.5], 4) / 5, x)
    rule = {
        "ridge": LpRegression(2, Ridge(rng.random())),
        "no intercept": LpRegression(fit_intercept=False),
        "map": LinearMap(rng.integers(-2, 3, (4, 4))),
    }[kind]
    matrix = np.array([rule.fit(x, unit).predict(x) for unit in np.eye(4)]).T
    found = bayes_nash(Game(rule, Within(amount=0.3) if within else (0, 1)), prior)
    options = options_near(found.reports, *((types - 0.3, types + 0.3) if within else (0, 1)))
    risk, gain = by_every_profile(matrix.__matmul__, prior, found.reports, options)
    assert gain < 1e-12
    assert found.risk == pytest.approx(risk, abs=1e-12)


@pytest.mark.parametrize(
    ("unit", "origin", "alike"), [(1, 0, True), (1e-6, 0, False), (1, 1e5, False)]
)
def test_a_crowd(unit, origin, alike):
    n, rng = 10_000, np.random.default_rng(0)
    types = np.tile([0.1, 0.45, 0.9], (n, 1)) if alike else rng.random((n, 3))
    x = np.empty((n, 0)) if alike else rng.standard_normal((n, 3))
    game = Game(LpRegression(), (origin, origin + unit))
    reports = (bayes_nash(game, Prior(origin + unit * types, x=x)).reports - origin) / unit
    q, means = np.linalg.qr(np.column_stack([np.ones(n), x]))[0], reports.mean(axis=1)
    expected = (q @ (means @ q))[:, None] + (q**2).sum(axis=1)[:, None] * (reports - means[:, None])
    assert np.abs(np.clip(reports + types - expected, 0, 1) - reports).max() < 1e-8


@pytest.mark.parametrize("seed", range(20))
def test_rare_types_faint_rows_and_wide_bounds(seed):
    rng, room = np.random.default_rng(seed), [0, 100, 1e5][seed % 3]
    types, chances = rng.random((40, 3)), rng.dirichlet([0.05] * 3, 40)
    x = rng.standard_normal(40) * 10.0 ** rng.integers(-12, 1, 40)
    game = Game(LpRegression(fit_intercept=False), (-room, 1 + room))
    reports = bayes_nash(game, Prior(types, chances, x)).reports
    matrix, means = np.outer(x, x) / (x @ x), (chances * reports).sum(axis=1)
    expected = (matrix @ means)[:, None] + matrix.diagonal()[:, None] * (reports - means[:, None])
    assert np.abs(np.clip(types - expected, -room - reports, 1 + room - reports)).max() < 1e-8


def test_a_search_over_listed_profiles_finds_the_exact_answer():
    case = CASES[0]
    found = bayes_nash(Game(mean_rule, (0, 1), benchmark="constant"), prior_of(case))
    assert found.reports == pytest.approx(np.array(case["reports"]), abs=1e-4)
    assert found.ratio == pytest.approx(case["risk"] / case["optimal_risk"], rel=1e-4)
    assert not found.estimate
    assert not found.certificate.exact
    assert "all 81 profiles" in str(found)


@pytest.mark.parametrize(
    "game", [Game(LpRegression(3), (0, 1)), Game(LpRegression(), choices=[0, "truth", 1])]
)
def test_no_type_gains_after_a_search(game):
    prior = Prior([[0.3, 0.6], [0.45, 0.5], [0.2, 0.7]], [0.4, 0.6])
    found = bayes_nash(game, prior)
    options = options_near(found.reports, 0, 1)
    if game.choices is not None:
        options = np.stack(np.broadcast_arrays(0, prior.types, 1), axis=2)
    risk, gain = by_every_profile(
        lambda made: game.mechanism.fit(y=made).predict(prior.x), prior, found.reports, options
    )
    assert gain < 1e-9
    assert found.risk == pytest.approx(risk)
    assert found.certificate.exact == (game.choices is not None)


def test_a_sample_gives_an_estimate_within_its_errors():
    case, game = CASES[0], Game(mean_rule, (0, 1), benchmark="constant")
    found = bayes_nash(game, prior_of(case), profiles=32)
    assert found.estimate
    assert str(found).startswith("estimate")
    assert "on the sample" in str(found)
    assert abs(found.risk - case["risk"]) < 3 * found.risk_error < 0.2 * case["risk"]
    assert abs(found.ratio - case["risk"] / case["optimal_risk"]) < 3 * found.ratio_error < 0.3
    assert (np.abs(found.reports - case["reports"]) <= 4 * found.reports_error + 1e-4).all()


def test_a_strategyproof_rule_gets_the_truth():
    prior = prior_of(CASES[2])
    found = bayes_nash(Game(LpRegression(1)), prior, profiles=32)
    assert np.array_equal(found.reports, prior.types)
    assert found.certificate.exact
    assert found.estimate
    assert found.risk == found.honest_risk
    again, other = (bayes_nash(Game(LpRegression(1)), prior, profiles=32, seed=s) for s in (0, 1))
    assert found.risk == again.risk != other.risk
    lottery = bayes_nash(Game(RCA(gamma=1, advice=1)), Prior([[0, 1]] * 2))
    assert (lottery.risk, lottery.optimal_risk) == pytest.approx((0.25, 0.25))


def test_an_exact_fit_has_the_ratio_1():
    assert bayes_nash(OLS, Prior([[0.2, 0.7], [0.1, 0.4]], x=[0.3, 1])).ratio == 1


def test_it_says_so_when_it_finds_no_equilibrium():
    pennies = Game(LinearMap([[1, -1], [1, 1]]), choices=[0, 1])
    with pytest.raises(SolverError, match="no Bayes–Nash equilibrium was found"):
        bayes_nash(pennies, Prior([[0], [1]]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Prior([[0, 1]] * 2, [[0.5, 0.5], [0.5, 0.4]]), "agent 1's sum to 0.9"),
        (lambda: Prior([[0, 1]], [1.5, -0.5]), "cannot be negative"),
        (lambda: Prior([[0, 1]], [1]), "shape of types"),
        (lambda: Prior([0, 1]), "agents × types"),
        (lambda: Prior([[0, np.nan]]), "types must be finite"),
        (lambda: Prior([[0, 1]], x=[1, 2]), "x has 2 rows"),
        (lambda: bayes_nash(OLS, synthetic(3, 1)), "prior must be a Prior"),
        (lambda: bayes_nash(OLS, Prior([[0, 2]])), "exclude the true label 2 .* type k % 2"),
        (lambda: bayes_nash(Game(mean_rule, ([0] * 3, 1)), Prior([[0, 1]])), "3 entries"),
        (lambda: bayes_nash(Game(LpRegression(), (0, np.inf)), Prior([[0, 1]])), "must be finite"),
        (lambda: bayes_nash(Game(mean_rule), Prior([[0, 1]] * 500)), "too many profiles.*=30 "),
        (lambda: bayes_nash(OLS, Prior([[0, 1]]), profiles=3), "profiles must be"),
        (lambda: bayes_nash(OLS, Prior([[0, 1]]), tol=2), "tol is a share"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("benchmark", [None, "linear"])
def test_the_plain_mean_is_solved_exactly_whatever_the_features(benchmark):
    prior = Prior([[0.3, 0.6], [0.45, 0.5], [0.2, 0.7]], [0.4, 0.6], x=[0, 1, 3])
    found = bayes_nash(Game(TrimmedMean(0), (0, 1), benchmark=benchmark), prior)
    options = options_near(found.reports, 0, 1)
    risk, gain = by_every_profile(lambda r: np.full(3, r.mean()), prior, found.reports, options)
    design = np.vander([0, 1, 3], 2 if benchmark else 1)
    hat = design @ np.linalg.pinv(design)
    least, _ = by_every_profile(hat.__matmul__, prior, prior.types, options)
    assert (found.method, gain < 1e-12) == ("solved exactly", True)
    assert (found.risk, found.optimal_risk) == pytest.approx((risk, least))


def test_a_search_prints_only_digits_that_it_has():
    prior = Prior([[0.3, 0.6], [0.45, 0.5], [0.2, 0.7]], probabilities=[0.4, 0.6])
    exact = bayes_nash(Game(LpRegression(), (0, 1)), prior).ratio
    searched = bayes_nash(Game(lambda x, y: y.mean(), (0, 1), benchmark="constant"), prior)
    printed = str(searched).split("ratio")[1].split()[0]
    assert float(printed) == round(exact, len(printed.split(".")[1]))


def test_narrow_bounds_far_from_zero_are_printed_apart():
    found = bayes_nash(Game(LpRegression()), Prior([[1e6 + 0.25, 1e6 + 1]] * 2))
    assert "[1000000.25, 1000001]" in str(found)


@pytest.mark.parametrize("origin", [0, 1e3, 1e6, 1e8, 1e9, 1e13])
def test_a_search_far_from_zero_gives_the_right_ratio_or_none(origin):
    game = Game(mean_rule, (origin, origin + 1), benchmark="constant")
    found = bayes_nash(game, Prior(origin + TYPES, [0.4, 0.6]))
    if origin <= 1e6:
        assert found.ratio == pytest.approx(1.90315, abs=5e-4)
    else:
        assert found.ratio is None
        assert "withheld (the types are too close" in str(found)


@pytest.mark.parametrize("spread", [1e-2, 1e-3, 1e-5])
def test_a_search_lets_close_types_outbid_each_other_to_the_end(spread):
    prior = Prior(0.5 + spread * (TYPES - 0.5), [0.4, 0.6])
    found = bayes_nash(Game(mean_rule, (0, 1), benchmark="constant"), prior)
    assert found.ratio == pytest.approx(bayes_nash(OLS, prior).ratio, rel=1e-4)


def test_agents_minimise_absolute_error_under_a_rule_that_is_scored_so():
    def mean(x, y):
        return y.mean()

    # Agent 1 reports 0 or 1, so agent 0 aims at the likelier of those, not at their mean 0.3.
    mean.q = 1
    prior = Prior([[0.4, 0.4], [0, 1]], [0.7, 0.3])
    assert bayes_nash(Game(mean, (0, 1)), prior).reports[0] == pytest.approx(0.8, abs=1e-4)
    assert bayes_nash(Game(mean_rule, (0, 1), q=1), prior).reports[0] == pytest.approx(
        0.5, abs=1e-4
    )


@pytest.mark.parametrize("q", [1, np.inf])
def test_the_games_exponent_changes_the_score_and_not_the_reports(q):
    # The reports miss every label by 0.1. The best constant misses by 0 or by 0.1.
    found = bayes_nash(OLS.at(q), Prior([[0.4, 0.6]] * 2))
    assert found.reports == pytest.approx(np.array([[0.3, 0.7]] * 2))
    assert (found.risk, found.optimal_risk, found.ratio) == pytest.approx((0.1, 0.05, 2))
    assert found.certificate.exact
