"""Rates without play, against solved cases, differences of refits, and play itself."""

import json
from pathlib import Path

import numpy as np
import pytest

from bestreply.agents import BestResponse, Damped, Exaggerate, Honest, Population, Squared
from bestreply.games import (
    ElasticNet,
    Game,
    GroupLasso,
    Huber,
    Lasso,
    LinearMap,
    Logistic,
    Loss,
    LpRegression,
    Poisson,
    Regression,
    Ridge,
    TrimmedMean,
)
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator, Simultaneous, certify, stability

CASES = json.loads((Path(__file__).parents[2] / "cases" / "populations.json").read_text())
OLS = Game(LpRegression(), (0, 1))


class LogCosh(Loss):
    def value(self, reports, scores):
        return np.logaddexp(reports - scores, scores - reports)

    def force(self, reports, scores):
        return np.tanh(reports - scores)


RULES = [
    LpRegression(),
    LpRegression(2, Ridge(0.5)),
    LpRegression(1.5),
    LpRegression(3, Ridge(0.1), fit_intercept=False),
    LpRegression(2, Lasso(1.0)),
    Regression(Huber(0.45), ElasticNet(0.6, 0.1)),
    Regression(Logistic()),
    Regression(Poisson(), Ridge(0.1)),
    Regression(LogCosh()),
]


def slow_game(rule):
    """The first population on which play is slow enough to time, and any lasso holds a weight."""
    game = Game(rule, (0, 1))
    for seed in range(50):
        people = synthetic(30, 4, seed)
        found = stability(game, people)
        sparse = not rule.fit(people.x, found.reports).weights.all()
        lasso = isinstance(rule.regularizer, Lasso | ElasticNet)
        if found.rate and 0.5 < found.rate < 0.97 and sparse == lasso:
            return game, people, found
    raise AssertionError("no population has a rate to measure")


def nudged(found, size=1e-4):
    start = found.reports.copy()
    start[found.free] += size * np.random.default_rng(0).standard_normal(len(found.free))
    return start


@pytest.mark.parametrize("case", [case for case in CASES if case["kind"] == "stability"])
def test_the_solved_cases(case):
    found = stability(Game(LpRegression(), case["bounds"]), Population(case["y"], case["x"]))
    assert found.rate == pytest.approx(case["rate"], abs=1e-10)
    assert found.largest_step == pytest.approx(case["largest_step"], abs=1e-10)


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_the_derivative_is_that_of_refits(rule):
    game, people, found = slow_game(rule)
    rows, reports = found.free, found.reports
    setting = game.setting(people.x, people.y, people.owner, people.y)
    left, right = rule.board(setting, reports).derivative(rows)
    steps = 1e-5 * np.eye(len(reports))[rows]
    ends = [
        [rule.fit(people.x, reports + s * e).predict(people.x)[rows] for e in steps]
        for s in (1, -1)
    ]
    assert left @ right == pytest.approx(np.subtract(*ends).T / 2e-5, abs=1e-5)


@pytest.mark.parametrize("rule", RULES, ids=repr)
def test_play_converges_at_the_rate_and_below_the_largest_step_only(rule):
    game, people, found = slow_game(rule)
    run = Simulator(game, people, start=nudged(found), tol=1e-10).run()
    assert run.status == "equilibrium"
    assert np.log(run.rate) == pytest.approx(np.log(found.rate), rel=0.1)

    def error_after_play(step):
        crowd = people.replace(strategy=Damped(step))
        run = Simulator(game, crowd, Simultaneous(), nudged(found, 1e-5)).run(250)
        return np.abs(run.reports - found.reports).max()

    assert error_after_play(0.98 * found.largest_step) < 1e-5
    assert error_after_play(1.02 * found.largest_step) > 1e-4


def test_the_rate_of_simultaneous_play():
    game, people, found = slow_game(LpRegression())
    crowd = people.replace(strategy=Damped(0.3))
    run = Simulator(game, crowd, Simultaneous(), tol=1e-11).run()
    assert np.log(run.rate) == pytest.approx(np.log(found.simultaneous_rate(0.3)), rel=0.02)
    assert found.simultaneous_rate(found.largest_step) == pytest.approx(1)


def test_a_crowd():
    people = synthetic(200_000, 3, 1).mix({Honest(): 0.2, BestResponse(): 0.8})
    found = stability(OLS, people)
    run = Simulator(OLS, people, start=nudged(found, 1e-3), tol=1e-13).run(60)
    errors = [np.abs(r - found.reports).max() for r in run.replay([4, 10])]
    assert (errors[1] / errors[0]) ** (1 / 6) == pytest.approx(found.rate, rel=0.1)


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (1e6, 0), (1, 1e4)])
def test_units_do_not_matter(unit, origin):
    _, people, found = slow_game(LpRegression(1.5))
    game = Game(LpRegression(1.5), (origin, origin + unit))
    moved = stability(game, people.replace(y=origin + unit * people.y))
    assert moved.rate == pytest.approx(found.rate, rel=1e-5)


def test_an_elastic_net_has_the_same_rate_through_cvxpy():
    _, people, found = slow_game(LpRegression(2, Lasso(1.0)))
    other = stability(Game(LpRegression(2, Lasso(1.0), solver="cvxpy"), (0, 1)), people)
    assert other.rate == pytest.approx(found.rate, rel=1e-6)


def test_linear_maps_with_known_behaviour():
    def of(matrix, peaks, **more):
        return stability(Game(LinearMap(matrix), (0, 1)), Population(peaks), **more)

    spiral = of([[1, -0.999], [1, 1]], [0.0005, 1])
    assert (spiral.rate, spiral.largest_step) == pytest.approx((0.999, 2 / 1.999))
    assert "does not converge" in str(of([[1, -1], [1, 1]], [0, 1]))
    rivals = [[1, 2], [2, 1]]
    game, people = Game(LinearMap(rivals), (-1, 1)), Population([0.1, 0.2])
    assert "3 equilibrium outcomes" in stability(game, people).undefined
    saddle = stability(game, people, [0.1, 0.0])
    assert (saddle.rate, saddle.largest_step) == pytest.approx((4, 0))


@pytest.mark.parametrize("seed", range(6))
def test_a_large_linear_map_of_any_kind_gets_an_equilibrium(seed):
    rng = np.random.default_rng(seed)
    game = Game(LinearMap(rng.standard_normal((14, 14)) + seed * np.eye(14)), (-1, 1))
    found = stability(game, people := Population(rng.uniform(-1, 1, 14)))
    assert certify(game, people, found.reports)
    assert seed > 2 or "may have other equilibria" in str(found)


@pytest.mark.parametrize(
    ("game", "people", "reports", "reason"),
    [
        (OLS, Population([0.5, 0.5]), [0.4, 0.6], "singular"),
        (OLS, Population(np.full(100_000, 0.5)), None, "singular"),
        (OLS, Population([0.4, 0.5]), None, "row 1 is both at its peak and at a bound"),
        (
            Game(Regression(Huber(0.1)), (0, 1)),
            Population([0.5, 0.4, 0.48, 0.57], strategy=[BestResponse()] + [Honest()] * 3),
            None,
            "row 1 is at a kink of Huber",
        ),
        (
            Game(LpRegression(2, Lasso(0.4)), (0, 1)),
            Population([0.5, 0.3, 0.5], [1, 0, 1], strategy=[BestResponse(), Honest(), Honest()]),
            None,
            "feature 0 is at the lasso's kink",
        ),
    ],
)
def test_it_says_why_the_figures_are_undefined(game, people, reports, reason):
    found = stability(game, people, reports)
    assert found.rate is found.largest_step is found.simultaneous_rate() is None
    assert reason in found.undefined
    assert reason in str(found)


@pytest.mark.parametrize(
    ("game", "changes", "reports", "message"),
    [
        (Game(LpRegression(1)), {}, None, "smooth loss"),
        (Game(LpRegression(2, GroupLasso(0.1, [[0, 1]]))), {}, None, "Ridge, Lasso or ElasticNet"),
        (Game(lambda x, y: y.mean()), {}, None, "smooth loss"),
        (OLS, {"preference": Squared(lie_cost=0.1)}, None, "lie for free"),
        (OLS, {"strategy": Exaggerate(2)}, None, "reports=run.reports"),
        (OLS, {}, np.zeros(8), "must be an equilibrium"),
    ],
)
def test_other_games_are_refused(game, changes, reports, message):
    with pytest.raises(ValueError, match=message):
        stability(game, synthetic(8, 2).replace(**changes), reports)


def test_overshooting_alone_lowers_the_potential_of_least_squares_and_may_cycle_at_2():
    run = Simulator(OLS, synthetic(12, 2).replace(strategy=Damped(1.7))).run()
    assert run.status == "equilibrium"
    assert np.diff(run.history["potential"]).max() < 1e-12
    alone = Population([0.4, 0.5], strategy=[Damped(2), Honest()])
    assert Simulator(OLS, alone).run().cycle.period == 2
    with pytest.raises(ValueError, match="step must be above 0 and at most 2"):
        Damped(2.1)


def test_the_mean_is_linear_whatever_the_features():
    game = Game(TrimmedMean(0), (0, 1))
    people = Population([0.1, 0.45, 0.9], x=[3, 1, 2])
    found = stability(game, people)
    assert found.reports == pytest.approx([0, 0.35, 1])
    assert (found.rate, found.largest_step, found.free.tolist()) == (0, 2, [1])
    assert stability(game, people, [0, 0.35, 1]).simultaneous_rate(1.5) == pytest.approx(0.5)
    for rule, item in (TrimmedMean(1), None), (TrimmedMean(0), ["a", "a", "b"]):
        with pytest.raises(ValueError, match="the mean of all rows"):
            stability(game.under(rule), Population(people.y, item=item))


def test_an_agent_who_heads_for_a_bound_nears_it_by_its_step():
    game, people = Game(TrimmedMean(0), (0, 1)), Population([0.2, 0.8], strategy=Damped(0.3))
    found = stability(game, people)
    reports = [*Simulator(game, people, Simultaneous()).run(12).replay([10, 11])]
    left = [np.abs(each - found.reports).max() for each in reports]
    assert found.simultaneous_rate(0.3) == pytest.approx(left[1] / left[0])
    assert found.simultaneous_rate(0.3) == pytest.approx(0.7)
