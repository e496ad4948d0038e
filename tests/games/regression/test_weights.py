"""Weighted rows: a weight counts as copies, and a light agent still moves."""

import json
from itertools import combinations
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge as ScikitRidge

from bestreply.agents import Absolute, BestResponse, Coalition, Honest, Population, Squared
from bestreply.games import (
    ConvexRegression,
    ElasticNet,
    EquilibriumRule,
    Game,
    GroupLasso,
    Huber,
    Impartial,
    Lasso,
    Logistic,
    Loss,
    LpRegression,
    Poisson,
    Quantile,
    Regression,
    Ridge,
)
from bestreply.sim import Simulator, equilibrium, evaluate, stability
from bestreply.sim.core.match import Match

CASES = json.loads((Path(__file__).parents[2] / "cases" / "weights.json").read_text())


class Expectile(Loss):
    def force(self, reports, scores):
        return 2 * np.where(reports > scores, 3, 1) * (reports - scores)

    def value(self, reports, scores):
        return self.force(reports, scores) * (reports - scores) / 2

    def cvxpy(self, reports, scores):
        return cp.sum_squares(reports - scores) + 2 * cp.sum_squares(cp.pos(reports - scores))


def root_of_squares(residuals, sample_weight=1.0):
    return cp.norm2(cp.multiply(sample_weight**0.5, residuals))


SMOOTH = [
    LpRegression(2),
    LpRegression(2, Ridge(0.5), fit_intercept=False),
    LpRegression(2, Lasso(0.2)),
    LpRegression(1.5, ElasticNet(0.1, 0.3)),
    LpRegression(3),
    Regression(Huber(0.1)),
    Regression(Logistic(), Ridge(0.1)),
    Regression(Poisson()),
    Regression(Expectile()),
]
NATIVE = [
    *SMOOTH,
    LpRegression(1),
    Regression(Quantile(0.3), ElasticNet(0.2, 0.1)),
    EquilibriumRule(LpRegression(2), (0, 1)),
    Impartial(LpRegression(2, Ridge(0.1))),
    Impartial(LpRegression(1.5)),
]
CONIC = [
    LpRegression(1, solver="cvxpy"),
    LpRegression(1.5, GroupLasso(0.3, [[0, 1]])),
    Regression(Logistic(), lambda w: cp.norm2(w) / 10),
    Regression(Expectile(), Lasso(0.1), solver="cvxpy"),
    ConvexRegression(root_of_squares, Ridge(0.3)),
]


def uneven(n, seed=0):
    """Weights from 1 to 10⁶."""
    return np.random.default_rng(seed).permutation(np.logspace(0, 6, n))


def copied(people):
    counts = people.weight.astype(int)
    columns = (each.repeat(counts, axis=0) for each in (people.y, people.x, people.owner))
    return Population(*columns), counts.cumsum() - 1


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize("case", [case for case in CASES if case["kind"] == "regression"])
def test_the_solved_games(case, solver, crowd):
    x, y, weight = (np.array(case[name]) for name in ("x", "y", "weight"))
    rule = LpRegression(case["p"], ElasticNet(case["l1"], case["l2"]), solver=solver)
    game, people = Game(rule, case["bounds"]), crowd(x, y, case["strategic"]).replace(weight=weight)
    fitted = rule.fit(x, y, sample_weight=weight).predict(x)
    assert fitted == pytest.approx(case["honest_predictions"], abs=2e-6)
    played = [Simulator(game, people).run()] if solver == "auto" else []
    for found in (equilibrium(game, people), *played):
        assert found.certificate.holds
        assert found.outcome.predictions == pytest.approx(case["equilibrium_predictions"], abs=2e-6)


@pytest.mark.parametrize("rule", NATIVE + CONIC, ids=repr)
def test_whole_weights_are_copies(rule, table):
    @settings(max_examples=8 if rule in NATIVE else 2)
    @given(seed=st.integers(0, 10**6), q=st.sampled_from([None, 1, 3, np.inf]))
    def check(seed, q):
        (x, y), rng = table(12, 2, seed), np.random.default_rng(seed)
        people = Population(y, x, np.arange(12) // 2, weight=rng.integers(1, 6, 12))
        (copies, rows), game = copied(people), Game(rule, q=q)
        weighted, plain = evaluate(game, people), evaluate(game, copies)
        assert weighted.predictions == pytest.approx(plain.predictions[rows], abs=1e-6)
        assert weighted.risk == pytest.approx(plain.risk, rel=1e-5)
        assert weighted.optimal_risk == pytest.approx(plain.optimal_risk, rel=1e-8)

    check()


@pytest.mark.parametrize("rule", NATIVE + CONIC[:2], ids=repr)
def test_weights_of_one_change_no_digit(rule, table):
    x, y = table(12, 2)
    weighted = rule.fit(x, y, sample_weight=np.ones(12))
    assert np.array_equal(weighted.predict(x), rule.fit(x, y).predict(x))


@pytest.mark.parametrize("unit", [1e-12, 1e18])
@pytest.mark.parametrize("p", [1, 1.5, 2])
def test_only_the_penalty_knows_the_unit_of_weight(p, unit, table):
    (x, y), weight = table(12, 2), np.arange(1.0, 13)
    plain, scaled = (
        equilibrium(LpRegression(p, Ridge(k)), Population(y, x, weight=k * weight))
        for k in (1, unit)
    )
    assert scaled.outcome.predictions == pytest.approx(plain.outcome.predictions, abs=1e-8)


@pytest.mark.parametrize("collinear", [False, True])
def test_ridge_is_scikit_learns(collinear, table):
    (x, y), weight = table(5000, 3), uneven(5000)
    x = np.c_[x, x[:, :collinear] + 1e4]
    ours, theirs = (
        rule.fit(x, y, sample_weight=weight)
        for rule in (LpRegression(2, Ridge(1e3)), ScikitRidge(1e3, solver="svd"))
    )
    assert ours.weights == pytest.approx(theirs.coef_, abs=1e-9)
    assert ours.predict(x) == pytest.approx(theirs.predict(x), abs=1e-9)


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_ties_go_to_the_least_weighted_variance(solver):
    """The group at x = 2 may lie anywhere from 0 to 1, and goes to the others' weighted mean."""
    x, y = np.eye(3)[[0, 1, 2, 2], 1:], [0.2, 0.6, 0, 1]
    model = LpRegression(1, solver=solver).fit(x, y, sample_weight=[3, 1, 2, 2])
    assert model.predict(x) == pytest.approx([0.2, 0.6, 0.3, 0.3], abs=1e-6)


@pytest.mark.parametrize("several_rows", [False, True], ids=["numpy", "compiled"])
@pytest.mark.parametrize("heavy", [1e6, 1e9])
@pytest.mark.parametrize("light", [0.0, 0.4, 1.0])
def test_a_light_row_decides_between_heavy_ones(light, heavy, several_rows):
    owner = [0, 0, 1] if several_rows else None
    people = Population([0, 1, light], owner=owner, weight=[heavy, heavy, 1])
    assert evaluate(LpRegression(1), people).predictions[0] == pytest.approx(light, abs=1e-9)


@given(seed=st.integers(0, 10**6), several_rows=st.booleans())
def test_lad_is_the_best_plane_through_three_rows(table, seed, several_rows):
    (x, y), weight = table(8, 2, seed), uneven(8, seed)
    design = np.c_[np.ones(8), x]
    planes = [design @ np.linalg.solve(design[[*k]], y[[*k]]) for k in combinations(range(8), 3)]
    best = min(planes, key=lambda z: weight @ np.abs(y - z))
    people = Population(y, x, np.arange(8) // (1 + several_rows), weight=weight)
    assert evaluate(LpRegression(1), people).predictions == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize("rule", [*SMOOTH, *CONIC[1:3]], ids=repr)
def test_no_light_agent_is_frozen(rule, table):
    """Whoever is off its peak reports a bound, and the weighted forces balance."""
    (x, y), weight = table(7, 2), uneven(7)
    game, people = Game(rule, (0.01, 0.99)), Population(y := 0.2 + 0.6 * y, x, weight=weight)
    for found in (equilibrium(game, people), Simulator(game, people).run()):
        assert found.certificate.holds
        z = found.outcome.predictions
        scores, off = rule.loss.link(z), np.abs(y - z) > 1e-5
        forces = rule.loss.force(found.reports, scores)
        assert off[weight.argmin()]
        hardest = rule.loss.force(np.where(y > z, 0.99, 0.01), scores)
        assert forces[off] == pytest.approx(hardest[off], abs=1e-5)
        if rule.regularizer is None:
            assert (weight * forces) @ np.c_[np.ones(7), x] == pytest.approx(np.zeros(3), abs=1e-3)


@pytest.mark.parametrize("p", [1.5, 2, 3])
def test_a_light_agent_has_the_last_word(p):
    """Two heavy agents cancel out, so the light one brings the result to its peak."""
    game = Game(LpRegression(p), (0, 1))
    people = Population([0.2, 0.8, peak := 0.5 + 5e-8], weight=[1e6, 1e6, 1])
    force = 1e6 * (peak ** (p - 1) - (1 - peak) ** (p - 1))
    for found in (equilibrium(game, people), Simulator(game, people).run()):
        assert found.reports == pytest.approx([0, 1, peak + force ** (1 / (p - 1))], abs=2e-3)


@pytest.mark.parametrize("penalty", [None, GroupLasso(0.1, [[0]])], ids=repr)
def test_a_light_agent_moves_although_cvxpy_cannot_see_its_effect(penalty):
    game = Game(LpRegression(2, penalty, fit_intercept=False, solver="cvxpy"), (0.39, 1))
    ways = [BestResponse()] + [Honest()] * 99
    people = Population([0.4] + [0.6] * 99, np.ones(100), weight=[1] + [1e6] * 99, strategy=ways)
    assert Simulator(game, people).run().reports[0] == 0.39


class Plainly(BestResponse):
    """No kernel takes its turns."""

    def __call__(self, view):
        return view.best_response()


@pytest.mark.parametrize(
    ("rule", "n", "size", "preference"),
    [
        *[(rule, 30, 1, None) for rule in SMOOTH],
        (LpRegression(3), 400, 1, None),
        (LpRegression(2), 30, 3, None),
        (LpRegression(2), 30, 3, Squared(lie_cost=0.05)),
        (LpRegression(2), 30, 1, Squared(lie_cost=0.05)),
    ],
    ids=repr,
)
def test_compiled_and_plain_play_agree(rule, n, size, preference, table):
    (x, y), weight = table(n, 2), uneven(n) ** 0.4
    people = Population(y, x, np.arange(n) // size, weight=weight, preference=preference)
    quick, plain = (
        Simulator(Game(rule, (0, 1)), people.replace(strategy=way)).run(3).reports
        for way in (BestResponse(), Plainly())
    )
    assert quick == pytest.approx(plain, abs=1e-6)


def test_agents_on_arrays_see_what_each_would_alone(table):
    (x, y), step = table(60, 2), np.random.default_rng(0).random(60)
    people = Population(y, x, np.arange(60) // 5, weight=uneven(60) ** 0.4)
    board, own = Match(LpRegression(2), people).board(y), people.owner == people.owner[:, None]
    hat, group = hat_of(x, people.weight), board.setting.group(np.arange(12))
    assert board.agents.shifts(group, step) == pytest.approx(hat * own @ step)
    visible = board.agents.visible(group, step)
    assert hat @ visible == pytest.approx(hat @ step)
    assert visible[:5] == pytest.approx(board.visible(np.arange(5), step[:5]))
    assert board.shift(np.arange(5), step[:5]) == pytest.approx(hat[:5, :5] @ step[:5])


def hat_of(x, weight):
    design = np.c_[np.ones(len(x)), x]
    return design @ np.linalg.solve(design.T * weight @ design, design.T * weight)


@pytest.mark.parametrize("together", [False, True], ids=["agent", "coalition"])
@pytest.mark.parametrize(
    "preference",
    [Squared(), Squared(lie_cost=0.02), Absolute(), Absolute(lie_cost=0.02)],
    ids=repr,
)
def test_a_player_with_unequal_rows_minimises_its_weighted_cost(preference, together, table):
    (x, y), weight = table(10, 2), uneven(10) ** 0.3
    owner = np.arange(10) if together else np.maximum(np.arange(10) - 3, 0)
    ways = [Coalition(transfers=True)] * 4 if together else [BestResponse()]
    people = Population(
        y, x, owner, weight=weight, preference=preference, strategy=ways + [Honest()] * 6
    )
    power, _, _, fine, fine_power = preference.terms()
    own = cp.Variable(4, bounds=[0, 1])
    errors = hat_of(x, weight)[:4] @ cp.hstack([own, y[4:]]) - y[:4]
    cost = weight[:4] @ (cp.abs(errors) ** power + fine * cp.abs(own - y[:4]) ** fine_power)
    least = cp.Problem(cp.Minimize(cost)).solve(cp.CLARABEL)
    run = Simulator(Game(LpRegression(2), (0, 1)), people).run()
    own.value = run.reports[:4]
    assert run.certificate.holds
    assert run.certificate.exact
    assert cost.value == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize("p", [1.5, 2])
def test_an_agent_with_several_rows_does_as_well_as_its_copies(p, table):
    x, y = table(12, 1)
    people = Population(y, x, np.arange(12) // 4, weight=np.arange(12) % 5 + 1)
    copies, rows = copied(people)
    ways, game = [BestResponse(), Honest(), Honest()], LpRegression(p)
    weighted, plain = (
        Simulator(game, each.replace(strategy=ways)).run(1).outcome for each in (people, copies)
    )
    assert weighted.predictions == pytest.approx(plain.predictions[rows], abs=1e-4)


@pytest.mark.parametrize("n", [9, 30_000])
def test_costs_of_lying_follow_the_weighted_leverage(n, table):
    (x, y), weight, fine = table(n, 2), uneven(n), 1 / n
    people = Population(y, x, weight=weight, preference=Squared(lie_cost=fine))
    found, design = equilibrium(Game(LpRegression(2), (0, 1)), people), np.c_[np.ones(n), x]
    leverage = weight * (design @ np.linalg.inv(design.T * weight @ design) * design).sum(axis=1)
    best = np.clip(y + leverage * (y - found.outcome.predictions) / fine, 0, 1)
    assert found.reports == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("p", [1, 1.5, 2])
def test_many_rows_are_screened_by_weight(p, table):
    (x, y), weight = table(6000, 2), np.arange(6000) % 3 + 1
    people = Population(y + 0.1 * weight, x, weight=weight)
    copies, rows = copied(people)
    weighted, plain = (
        equilibrium(LpRegression(p, Lasso(5)), each).outcome.predictions
        for each in (people, Population(copies.y, copies.x))
    )
    assert weighted == pytest.approx(plain[rows], abs=1e-8)


@pytest.mark.parametrize("p", [2, 3])
def test_the_potential_and_the_derivative_are_by_weight(p, table):
    (x, y), weight, rule = table(8, 2), uneven(8) ** 0.3, LpRegression(p, Ridge(0.4))
    board = Match(rule, Population(y, x, weight=weight)).board(reports := y[::-1])
    model = rule.fit(x, reports, sample_weight=weight)
    loss = weight @ np.abs(reports - model.predict(x)) ** p + 0.4 * model.weights @ model.weights
    lies = weight[:5] @ np.abs(reports - y)[:5] ** p
    assert board.potential(np.arange(8) < 5) == pytest.approx(lies - loss)
    nudged = [rule.fit(x, reports + step, None, weight).predict(x) for step in 1e-6 * np.eye(8)]
    slopes = (nudged - model.predict(x)).T / 1e-6
    assert np.matmul(*board.derivative(np.arange(8))) == pytest.approx(slopes, abs=1e-4)


@pytest.mark.parametrize("p", [2, 3])
def test_stability_gives_the_rate_of_weighted_play(p, table):
    x, y = table(10, 2, 1)
    people = Population(y, x, weight=uneven(10) ** 0.2)
    rate = stability(LpRegression(p), people).rate
    assert rate > 0.05
    assert rate == pytest.approx(Simulator(LpRegression(p), people).run().rate, rel=0.02)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_impartial_least_squares_is_a_weighted_fit_to_the_others(size, table):
    (x, y), weight, owner = table(30, 2), uneven(30), np.arange(30) // size
    found = Impartial(LpRegression(2)).fit(x, y, owner, weight).predict()
    design, roots = np.c_[np.ones(30), x], np.sqrt(weight) * (owner != owner[:, None])
    fits = [np.linalg.lstsq(design * each[:, None], y * each)[0] for each in roots]
    assert found == pytest.approx((design * fits).sum(axis=1), abs=1e-10)


def test_a_loss_of_all_residuals_must_take_the_weights():
    rule = ConvexRegression(cp.norm2)
    with pytest.raises(ValueError, match=r"ConvexRegression\(norm2\) cannot take weights"):
        rule.fit(y=[1, 2], sample_weight=[1, 2])
    with pytest.raises(ValueError, match="cannot take weights"):
        Impartial(rule).fit(y=[1, 2, 3], sample_weight=[1, 2, 3])


@pytest.mark.parametrize("rule", [NATIVE[0], *NATIVE[-3:-1]], ids=repr)
def test_a_bad_weight_is_named_by_its_row(rule):
    with pytest.raises(ValueError, match="sample_weight must be above 0, but is 0 in row 1"):
        rule.fit(y=[0, 1, 1], sample_weight=[1, 0, 1])


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_light_rows_set_the_slope_through_a_giant(solver, table):
    (x, y), weight = table(9, 2), np.append(1e6, np.ones(8))
    people = Population(y, x, weight=weight)
    found = equilibrium(Game(LpRegression(2, solver=solver), (-1, 2)), people)
    z = hat_of(x, weight) @ found.reports
    assert found.outcome.predictions == pytest.approx(z, abs=1e-7)
    assert found.reports == pytest.approx(np.clip(found.reports + y - z, -1, 2), abs=1e-6)


def test_a_giant_weight_costs_the_light_rows_no_digits(table):
    """The fit goes through two giants, and the light rows decide what that leaves open."""
    x, y = table(9, 2)
    design = np.c_[np.ones(9), x]
    system = np.block([[design[2:].T @ design[2:], design[:2].T], [design[:2], np.zeros((2, 2))]])
    limit = design @ np.linalg.solve(system, np.append(y[2:] @ design[2:], y[:2]))[:3]
    model = LpRegression(2).fit(x, y, sample_weight=[1e12] * 2 + [1] * 7)
    assert model.predict(x) == pytest.approx(limit, abs=1e-8)


@pytest.mark.parametrize(("p", "giant"), [(1, 1e10), (2, 1e16)])
def test_weights_that_rounding_would_lose_are_refused(p, giant):
    with pytest.raises(ValueError, match=r"row 1 weighs over .* times as much as row 2"):
        LpRegression(p).fit([0, 1, 2], [0, 1, 0], sample_weight=[2, giant, 1])


def test_weights_compile_nothing_more(table):
    from bestreply.games.linear import least_squares, replies
    from bestreply.games.regression.numerics import interior, newton, turns

    kernels = [least_squares._take_turns, replies.quadratic_reply]
    kernels += [interior._follow_path, newton.minimise, turns.play]
    (x, y), counts = table(12, 2), []
    for weight in None, np.arange(1.0, 13):
        for p, size in (2, 1), (2, 2), (3, 1):
            people = Population(y, x, np.arange(12) // size, weight=weight)
            Simulator(LpRegression(p), people).run(3)
        equilibrium(LpRegression(3), people)
        counts.append([len(kernel.signatures) for kernel in kernels])
    assert counts[0] == counts[1]
