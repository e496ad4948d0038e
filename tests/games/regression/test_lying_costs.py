"""Costs of lying under least squares and ridge: play, the direct solve and CVXPY agree."""

import json
from dataclasses import replace
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestreply.agents import Absolute, Asymmetric, BestResponse, Honest, Population, Squared
from bestreply.games import Game, LpRegression, Ridge, Within
from bestreply.scenarios import synthetic
from bestreply.sim import NoDirectMethod, RandomOrder, Simulator, certify, equilibrium

CASES = json.loads((Path(__file__).parents[2] / "cases" / "populations.json").read_text())
CASES = [case for case in CASES if case["kind"] == "lying_cost"]
GAME = Game(LpRegression(), (0, 1))
PREFERENCES = [
    Squared(),
    Squared(lie_cost=0.02, shift=0.05),
    Squared(lie_cost=1e-6),
    Squared(lie_cost=0.01, lie_power=1),
    Absolute(lie_cost=0.5, factor=1.1),
    Absolute(lie_cost=0.15, lie_power=1),
    Asymmetric(3, 1, power=2, lie_cost=0.05),
    Asymmetric(1, 4, power=2, lie_cost=0.02, lie_power=1),
    Asymmetric(1, 3, lie_cost=0.3, lie_power=1),
]
mixes, seeds = st.lists(st.sampled_from(PREFERENCES), min_size=1, max_size=3), st.integers(0, 10**6)


def population(mix, seed, n=14):
    rng = np.random.default_rng(seed)
    strategies = [Honest() if draw < 0.2 else BestResponse() for draw in rng.random(n)]
    preferences = [mix[k] for k in rng.integers(len(mix), size=n)]
    return Population(rng.random(n), rng.normal(size=(n, 2)), None, strategies, preferences)


@pytest.mark.parametrize("case", CASES, ids=lambda c: f"{c['lie_cost']}^{c['lie_power']}")
def test_the_solved_cases(case):
    preference = Squared(**{key: case[key] for key in ("shift", "lie_cost", "lie_power")})
    game = Game(LpRegression(), case["bounds"])
    people = Population(case["y"], case["x"], preference=preference)
    run = Simulator(game, people).run()
    assert run.status == "equilibrium"
    for found in (run, equilibrium(game, people)):
        assert found.certificate.exact
        assert found.reports == pytest.approx(case["reports"], abs=1e-6)


def test_the_mean_game_with_a_squared_cost():
    solution = equilibrium(GAME, Population([0.4, 0.5], preference=Squared(lie_cost=1)))
    assert solution.reports == pytest.approx([0.375, 0.525], abs=1e-10)


@given(mixes, seeds, st.sampled_from([0, 0.7]))
def test_play_and_the_direct_solve_agree_and_cvxpy_finds_no_better_report(mix, seed, ridge):
    people = population(mix, seed)
    game = Game(LpRegression(2, Ridge(ridge) if ridge else None), (0, 1))
    solution = equilibrium(game, people)
    run = Simulator(game, people, RandomOrder(), start=people.y[::-1]).run()
    assert run.status == "equilibrium"
    assert run.outcome.predictions == pytest.approx(solution.outcome.predictions, abs=1e-6)

    design = np.c_[people.x, np.ones(len(people))]
    hat = design @ np.linalg.solve(design.T @ design + np.diag([ridge, ridge, 0]), design.T)
    own, total, y = cp.Variable(len(people), bounds=[0, 1]), 0, people.y
    alone = hat @ solution.reports + cp.multiply(hat.diagonal(), own - solution.reports)
    for row, agent in enumerate(people):
        if agent.strategy == BestResponse():
            power, over, under, fine, fine_power = agent.preference.terms()
            error = alone[row] - agent.preference.peak(y[row])
            total += over * cp.pos(error) ** power + under * cp.neg(error) ** power
            total += fine * cp.abs(own[row] - y[row]) ** fine_power
    least = cp.Problem(cp.Minimize(total)).solve(cp.CLARABEL)
    own.value = solution.reports
    assert total.value <= least + 1e-7


@given(mixes, seeds)
def test_no_move_raises_the_potential(mix, seed):
    history = Simulator(GAME, population(mix, seed)).run(12).history
    assert np.diff(history.potential.to_numpy()).max() <= 1e-12
    assert np.isfinite(history.distance).all()


def test_the_potential_falls_by_each_movers_gain_at_full_influence():
    people = Population([0.1, 0.5, 0.9, 0.7], None, None, [BestResponse()] + [Honest()] * 3)
    for preference in PREFERENCES[1:4]:
        run = Simulator(GAME, people.replace(preference=preference), start=[0.6, 0.5, 0.9, 0.7])
        run = run.run(1)
        ends = np.array([0.6, run.reports[0]])
        costs = preference.cost((ends + 2.1) / 4, ends, 0.1)
        assert np.diff(run.history.potential) == pytest.approx(4 * np.diff(costs))


def test_slow_play_runs_on_past_the_usual_budget():
    people = Population([0.5, 0.50001], preference=Squared(lie_cost=1e-6, lie_power=1))
    run = Simulator(GAME, people).run()
    assert (run.status, run.rounds > 20_000) == ("equilibrium", True)
    assert run.reports == pytest.approx(equilibrium(GAME, people).reports, abs=1e-6)


@pytest.mark.parametrize("share", [0.99, 1.01])
def test_the_least_fine_that_keeps_everyone_honest(share):
    people = synthetic(50, 2)
    q = np.linalg.qr(np.c_[people.x, np.ones(50)])[0]
    least = (2 * (q * q).sum(axis=1) * abs(people.y - q @ (people.y @ q))).max()
    fined = people.replace(preference=Squared(lie_cost=share * least, lie_power=1))
    lies = equilibrium(Game(LpRegression(), (-1, 2)), fined).reports - people.y
    assert np.count_nonzero(lies) == (share < 1)


@pytest.mark.parametrize("lie_power", [1, 2])
@pytest.mark.parametrize("bounds", [(0, 1), Within(0.05), (-1e3, 1e3)])
def test_a_crowd_with_a_rare_category(lie_power, bounds):
    data, n = synthetic(40_000, 2), 40_000
    preference = Squared(lie_cost=1e-6, lie_power=lie_power)
    people = Population(data.y, np.c_[data.x, np.arange(n) < 3], preference=preference)
    game = Game(LpRegression(), bounds)
    solution = equilibrium(game, people)
    assert not certify(game, people, None).holds

    q = np.linalg.qr(np.c_[people.x, np.ones(n)])[0]
    pull = (q * q).sum(axis=1) * (people.y - q @ (solution.reports @ q)) / 1e-6
    lo, hi = bounds(people.y) if callable(bounds) else bounds
    if lie_power == 2:
        assert solution.reports[3:] == pytest.approx(np.clip(people.y + pull, lo, hi)[3:], abs=1e-5)
    else:
        stepped = np.where(pull > 0.5, hi, np.where(pull < -0.5, lo, people.y))
        off = solution.reports != stepped
        assert abs(pull[off]) == pytest.approx(0.5, abs=1e-2)
        assert off.sum() <= 4


@pytest.mark.parametrize("seed", range(4))
def test_a_crowd_too_alike_for_a_sample_to_place(seed):
    y = 1 + 1e-6 * np.random.default_rng(seed).normal(size=30_000)
    preference = Asymmetric(1, 3, power=2, shift=0.1, lie_cost=5e-10, lie_power=1)
    people = Population(y, preference=preference).mix({Honest(): 0.5, BestResponse(): 0.5})
    solution = equilibrium(Game(LpRegression(), (y.min(), 10)), people)
    assert solution.outcome.predictions == pytest.approx(1.1, abs=1e-5)


@pytest.mark.parametrize("preference", PREFERENCES[1:])
def test_an_exact_fit_under_very_wide_bounds(preference):
    x = np.random.default_rng(0).normal(size=(5, 8))
    people = Population(x[:, 0], x, preference=replace(preference, shift=0.1, lie_cost=1e-5))
    game = Game(LpRegression(), (-1e6, 1e6))
    played = Simulator(game, people).run().reports
    assert equilibrium(game, people).reports == pytest.approx(played, abs=1e-10)


def test_unbounded_lies_have_an_equilibrium_only_if_they_cost_enough():
    game = Game(LpRegression(), (-np.inf, np.inf))

    def solved(**cost):
        return equilibrium(game, Population([0.4, 0.5], preference=Squared(**cost))).reports

    assert solved(lie_cost=1e-3) == pytest.approx([-24.6, 25.5])
    assert solved(lie_cost=0.06, lie_power=1) == pytest.approx([0.4, 0.5])
    with pytest.raises(NoDirectMethod, match="there is no equilibrium"):
        solved(lie_cost=0.04, lie_power=1)


def test_a_row_with_no_influence_tells_the_truth():
    people = Population([0.2, 0.9, 0.4], [0, 1, 2], preference=Squared(lie_cost=0.1))
    game = Game(LpRegression(fit_intercept=False), (0, 1))
    run = Simulator(game, people, start=[1, 0, 0]).run()
    assert run.reports[0] == 0.2
    assert equilibrium(game, people).reports == pytest.approx(run.reports, abs=1e-7)
