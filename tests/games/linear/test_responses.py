import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear

from bestreply.agents import (
    Absolute,
    Asymmetric,
    BestResponse,
    Coalition,
    Honest,
    Population,
    Squared,
)
from bestreply.games import Game, LinearMap, LpRegression, Ridge
from bestreply.games.linear.box_least_squares import solve
from bestreply.sim import Simulator, certify


def test_box_least_squares_is_no_worse_than_scipy():
    rng = np.random.default_rng(0)
    for trial in range(400):
        count, rank = rng.integers(1, 40), rng.integers(1, 8)
        columns = rng.normal(size=(count, rank)) * 10 ** rng.uniform(-4 * (trial % 3 == 0), 0, rank)
        columns = columns[rng.integers(0, count, count)] if trial % 5 == 0 else columns
        columns = columns.round() if trial % 7 == 0 else columns
        target = rng.normal(size=rank) * 10 ** rng.uniform(-3, 2)
        report = rng.choice([0, 1, 0.3, 0.7], count)
        ridge, lie = trial % 2 * 10 ** rng.uniform(-6, 1), report - rng.random(count)
        step, done = solve(columns, target, -report, 1 - report, ridge, lie)
        a, b = np.r_[columns.T, ridge**0.5 * np.eye(count)], np.r_[target, -(ridge**0.5) * lie]
        theirs = lsq_linear(a, b, (-report, 1 - report), "bvls", 1e-15, max_iter=1000).x
        assert done
        assert ((-report <= step) & (step <= 1 - report)).all()
        same = np.abs(a @ (step - theirs)).max() <= 1e-9
        assert same or np.linalg.norm(a @ step - b) <= np.linalg.norm(a @ theirs - b)


def test_box_least_squares_settles_on_many_rows_whose_features_barely_vary():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        columns = np.linalg.qr(rng.normal(size=(300, 8)))[0] * 10 ** rng.uniform(-11, 0, 8)
        report = rng.choice([0, 1, 0.3, 0.7], 300)
        target = (rng.random(300) - report) @ columns + 1e-6 * rng.normal(size=8)
        step, done = solve(columns, target, -report, 1 - report, 0.0, report)
        theirs = lsq_linear(columns.T, target, (-report, 1 - report), "bvls", 1e-15, max_iter=999).x
        assert done
        assert np.linalg.norm(step @ columns - target) <= 1e-13 + np.linalg.norm(
            theirs @ columns - target
        )


PREFERENCES = [
    (Squared(shift=0.1), 4),
    (Squared(lie_cost=0.05), 4),
    (Absolute(), 4),
    (Asymmetric(1, 3, lie_cost=0.1, lie_power=1), 4),
    (Squared(lie_cost=0.02, lie_power=1), 4),
    (Asymmetric(3, 1, power=2), 4),
    (Asymmetric(2, 1, power=2, lie_cost=0.1), 4),
    (Absolute(lie_cost=0.4), 4),
    (Squared(lie_cost=0.02, lie_power=1), 1),
    (Asymmetric(2, 1, power=2, lie_cost=0.1), 1),
    (Absolute(lie_cost=0.4), 1),
    (Asymmetric(1, 3, lie_cost=0.3, lie_power=1), 1),
]


@given(st.sampled_from(PREFERENCES), st.booleans(), st.integers(0, 10**6))
def test_best_responses_are_as_good_as_cvxpys(case, any_map, seed):
    (preference, rows), rng = case, np.random.default_rng(seed)
    x, y, start = rng.normal(size=(7, 2)), rng.random(7), rng.random(7)
    design = np.c_[x, np.ones(7)]
    hat = design @ np.linalg.solve(design.T @ design + np.diag([0.3, 0.3, 0]), design.T)
    hat = rng.normal(size=(7, 7)) if any_map else hat
    game = Game(LinearMap(hat) if any_map else LpRegression(2, Ridge(0.3)), (0, 1))
    people = Population(y, x, np.maximum(np.arange(7) - rows + 1, 0), preference=preference)

    power, over, under, lie_cost, lie_power = preference.terms()
    own = cp.Variable(rows, bounds=[0, 1])
    error = hat[:rows, :rows] @ own + hat[:rows, rows:] @ start[rows:] - preference.peak(y[:rows])
    cost = over * cp.pos(error) ** power + under * cp.neg(error) ** power
    problem = cp.Problem(cp.Minimize(cp.sum(cost + lie_cost * cp.abs(own - y[:rows]) ** lie_power)))
    least = problem.solve(cp.CLARABEL)

    own.value = Simulator(game, people, start=start).run(1).reports[:rows]
    assert problem.objective.value <= least + 1e-7
    assert certify(game, people, start).exact


@pytest.mark.parametrize("lie_cost", [0, 0.1])
def test_a_response_under_unequal_squares_has_all_its_digits(lie_cost):
    """The best mean z solves 3(z − .1) + (z − .8) + 12.5κ(z − .49) = 0."""
    wants = Asymmetric(3, 1, power=2, lie_cost=lie_cost)
    strategies = [BestResponse()] + [Honest()] * 3
    people = Population([0.1, 0.8, 0.5, 0.5, 0.55], None, [0, 0, 1, 2, 3], strategies, wants)
    run = Simulator(Game(LpRegression(), (-5, 5)), people).run(1)
    expected = (1.1 + 12.5 * lie_cost * 0.49) / (4 + 12.5 * lie_cost)
    assert run.outcome.predictions == pytest.approx(expected, abs=1e-14)


def check_a_random_coalition(seed, coalition_by_cvxpy):
    """Members of up to three kinds and sizes, under any linear rule and any width of bounds."""
    rng, owner = np.random.default_rng(seed), np.array([0, 1, 1, 2, 2, 2, 3, 3, 3])
    x, y = rng.normal(size=(9, 2)), rng.random(9)
    design, ridge = np.c_[x, np.ones(9)], rng.choice([0, 0.5])
    hat = design @ np.linalg.solve(design.T @ design + np.diag([ridge, ridge, 0]), design.T)
    rule = LpRegression(2, Ridge(ridge) if ridge else None)
    if rng.random() < 0.3:
        rule = LinearMap(hat := rng.normal(size=(9, 9)))
    room, transfers = rng.choice([0, 1e4, np.inf]), rng.random() < 0.5

    def preference():
        fine = 10 ** rng.uniform(-3, 0) * (room == np.inf or rng.random() < 0.7)
        power, lie_power = rng.integers(1, 3, 2)
        return Asymmetric(1, rng.choice([1, 3]), power, lie_cost=fine, lie_power=lie_power)

    kinds = [preference()] * 3 if rng.random() < 0.4 else [preference() for _ in range(3)]
    least, costs = coalition_by_cvxpy(hat, y, owner, kinds, (-room, 1 + room), transfers)

    strategies = [Coalition(transfers=transfers)] * 3 + [Honest()]
    people = Population(y, x, owner, strategies, [*kinds, None])
    run = Simulator(Game(rule, (-room, 1 + room)), people).run(10)
    assert (run.status, run.certificate.exact) == ("equilibrium", True)
    before, after = costs(y), costs(run.reports)
    assert after.sum() <= least + 1e-5 * (1 + least)
    assert transfers or (after <= before + 1e-8).all()


@pytest.mark.parametrize("seed", [*range(8), 17, 22, 44])  # on the last three, long steps stall
def test_a_random_coalition_does_as_well_as_cvxpy(seed, coalition_by_cvxpy):
    check_a_random_coalition(seed, coalition_by_cvxpy)


@pytest.mark.parametrize(
    ("file", "label", "agent", "unused", "preference", "rounds", "ratio"),
    [
        ("grunfeld", "invest", "firm", ["rownames", "year"], None, 11, 1.2077),
        ("grunfeld", "invest", "firm", ["rownames", "year"], Absolute(), 9, 1.1193),
        ("garment-teams", "actual_productivity", "team", ["team", "wip"], None, 24, 1.0309),
    ],
)
def test_agents_with_many_rows_on_real_data(
    data, file, label, agent, unused, preference, rounds, ratio
):
    table = pd.read_csv(data / f"{file}.csv")
    x = table.select_dtypes("number").drop(columns=[label, *unused])
    people = Population(table[label], x, table[agent], preference=preference)
    run = Simulator(Game(LpRegression()), people).run()
    assert (run.status, run.rounds, run.certificate.exact) == ("equilibrium", rounds, True)
    assert run.outcome.ratio == pytest.approx(ratio, abs=5e-5)


@pytest.mark.parametrize("bound", [1e3, 1e12, 1e18])
def test_wide_bounds_do_not_hide_a_better_report(bound):
    people = Population([0, 0.8002, 0.3, 0.5], owner=[0, 0, 1, 1])
    certificate = certify(Game(LpRegression(), (-bound, bound)), people, None)
    assert not certificate.holds
    assert certificate.gap == pytest.approx(5e-5)
