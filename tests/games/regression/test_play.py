"""Best responses and their dynamics."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.reductions.solvers.conic_solvers.clarabel_conif import CLARABEL
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from bestreply.agents import Absolute, Population
from bestreply.games import ConvexRegression, ElasticNet, Game, Lasso, LpRegression, Ridge
from bestreply.games.board import report_gap
from bestreply.sim import RandomOrder, Simulator, equilibrium

powers = st.sampled_from([1.05, 1.2, 1.5, 2, 3, 6, 20])
seeds = st.integers(0, 10**6)


def plain_turns(board, order, rounds, tol):
    """The moves that `sweep` must make, as (turn, report)."""
    setting = board.setting
    for turn, row in enumerate(order.tolist() * rounds):
        pull = setting.peaks[row] - board.predictions(row)
        if report_gap(pull, board.reports[row], setting.lo[row], setting.hi[row]) > tol:
            board.move(row, report := board.aim(row))
            yield turn, report


@pytest.mark.parametrize(
    "rule",
    [
        *[LpRegression(p) for p in (1.05, 1.5, 3, 20)],
        LpRegression(4, Ridge(0.1), fit_intercept=False),
        LpRegression(1.5, Lasso(0.1)),
    ],
    ids=repr,
)
def test_a_best_response_is_what_bisection_finds(rule, table, setting_of):
    x, y = table(7, 2)
    board = rule.board(setting_of(Game(rule, (-0.2, 1.2)), x, y), y)
    for row in range(7):

        def miss(report, row=row):
            return rule.fit(x, np.where(np.arange(7) == row, report, y)).predict(x)[row] - y[row]

        low, high = miss(-0.2), miss(1.2)
        best = -0.2 if low > 0 else 1.2 if high < 0 else brentq(miss, -0.2, 1.2, xtol=1e-8)
        assert miss(board.aim(row)) == pytest.approx(miss(best), abs=1e-7)
        assert board.prospect(row, best)[0][1] - y[row] == pytest.approx(miss(best), abs=1e-7)


@pytest.mark.parametrize(("n", "rounds"), [(25, 8), (700, 3)])
@pytest.mark.parametrize("p", [1.1, 1.5, 2, 3, 10])
@pytest.mark.parametrize("regularizer", [None, Ridge(0.3)])
def test_the_kernel_makes_the_plain_loops_moves(p, regularizer, n, rounds, table, setting_of):
    x, y = table(n, 2)
    x = np.c_[x, np.arange(n) < 3]
    rule = LpRegression(p, regularizer)
    setting, order = setting_of(Game(rule), x, y), np.random.default_rng(0).permutation(n)[2:]
    plain, quick = rule.board(setting, y), rule.board(setting, y)
    expected = dict(plain_turns(plain, order, rounds, 1e-7))
    moves, turn = {}, 0
    while turn < rounds * len(order):
        stretch = quick.take_turns(order, turn, min(turn + 333, rounds * len(order)), 1e-7)
        moves.update(zip(stretch.turns.tolist(), stretch.reports, strict=True))
        turn = stretch.stop
    assert moves == pytest.approx(expected, abs=1e-6)
    assert quick.predictions() == pytest.approx(plain.predictions(), abs=1e-9)


@given(p=powers, seed=seeds, regularizer=st.sampled_from([None, Ridge(0.2)]))
def test_no_move_raises_the_potential(table, setting_of, p, seed, regularizer):
    x, y = table(10, 2, seed)
    rule, strategic = LpRegression(p, regularizer), np.arange(10) < 7
    board = rule.board(setting_of(Game(rule), x, y), y)
    values = [board.potential(strategic)]
    values += [board.potential(strategic) for _ in plain_turns(board, np.arange(7), 5, 1e-8)]
    assert np.diff(values).max(initial=0) <= 1e-12


@pytest.mark.parametrize("penalty", [ElasticNet(0, 0.4), ElasticNet(0.3, 0.4)])
@pytest.mark.parametrize("p", [1.5, 3])
def test_the_potential_is_lies_less_loss(p, penalty, table, setting_of):
    x, y = table(10, 2)
    rule, y = LpRegression(p, penalty), 3 * y + 1
    reports, strategic = y[::-1], np.arange(10) < 7
    model = rule.fit(x, reports)
    loss = np.sum(np.abs(reports - model.predict(x)) ** p)
    loss += penalty.l1 * np.abs(model.weights).sum() + penalty.l2 * model.weights @ model.weights
    potential = rule.board(setting_of(Game(rule), x, y), reports).potential(strategic)
    assert potential == pytest.approx(np.sum(np.abs(reports - y)[:7] ** p) - loss)


@given(p=powers, seed=seeds, scale=st.sampled_from([1e-6, 1e6]))
def test_the_outcome_ignores_start_order_units_and_repeated_columns(table, p, seed, scale):
    x, y = table(9, 2, seed)
    game, rng = Game(LpRegression(p)), np.random.default_rng(seed)
    expected = equilibrium(game, Population(y=y, x=x)).outcome.predictions

    def played(x, y, **options):
        run = Simulator(game, Population(y=y, x=x), **options).run()
        assert run.status == "equilibrium"
        return pytest.approx(run.outcome.predictions, abs=1e-5 * np.ptp(y))

    rows = rng.permutation(9)
    assert expected == played(x, y, scheduler=RandomOrder(), start=rng.random(9), seed=seed)
    assert scale * expected == played(x, scale * y)
    assert expected[rows] == played(x[rows], y[rows])
    assert expected == played(x[:, [0, 1, 0]], y)


def test_play_on_awkward_games_reaches_the_direct_solution(random_games, crowd):
    for seed in range(40):
        game, x, y, strategic = random_games.power_game(seed, most_rows=40)
        people = crowd(x, y, strategic)
        run, solved = Simulator(game, people).run(), equilibrium(game, people)
        assert run.status == "equilibrium", seed
        error = np.abs(run.outcome.predictions - solved.outcome.predictions).max()
        assert error <= 1e-5 * (np.ptp(y) or 1), seed


def test_nobody_moves_who_cannot_cross_the_lassos_threshold(setting_of):
    x, y = np.ones((3, 1)), np.array([0.1, 0.2, 0.3])
    game = Game(LpRegression(2, Lasso(4), fit_intercept=False), (0, 1))
    board = game.mechanism.board(setting_of(game, x, y), y)
    assert not board.gaps().any()
    assert [board.aim(row) for row in range(3)] == [None] * 3
    run = Simulator(game, Population(y=y, x=x)).run()
    assert (run.status, run.moves) == ("equilibrium", 0)
    # Together they can cross it, to the program's equilibrium.
    assert equilibrium(game, Population(y=y, x=x)).outcome.predictions == pytest.approx(
        0.1, abs=1e-6
    )


def test_a_search_under_an_own_loss_reaches_the_native_equilibrium(table):
    x, y = table(5, 1)
    people = Population(y=y, x=x)
    run = Simulator(Game(ConvexRegression(lambda e: cp.sum(cp.huber(e, 2)))), people).run()
    assert (run.status, run.certificate.exact) == ("equilibrium", False)
    expected = equilibrium(Game(LpRegression(2)), people).outcome.predictions
    assert run.outcome.predictions == pytest.approx(expected, abs=1e-5)


def test_cvxpy_answers_owe_nothing_to_earlier_solves(table, setting_of):
    x, y = table(10, 2)
    rule = LpRegression(3, Lasso(0.05), solver="cvxpy")
    setting = setting_of(Game(rule), x, y)
    first = rule.board(setting, y)
    before = first.aim(2), first.predictions().tolist()
    assert list(plain_turns(first, np.arange(10), 1, 1e-6))
    second = rule.board(setting, y)
    assert (second.aim(2), second.predictions().tolist()) == before


@pytest.mark.parametrize(
    ("rule", "preference"),
    [(LpRegression(3, solver="cvxpy"), None), (LpRegression(), Absolute(lie_cost=0.4))],
)
def test_cvxpy_is_quiet_with_no_change_to_the_users_warnings(rule, preference, table, monkeypatch):
    """Filters are shared by all threads, so even a brief change may be left in force."""
    x, y = table(8, 2)
    owner = None if preference is None else np.arange(8) // 4
    seen, solve = [], CLARABEL.solve_via_data
    monkeypatch.setattr(
        CLARABEL,
        "solve_via_data",
        lambda *a, **k: seen.append(warnings.filters[0][0]) or solve(*a, **k),
    )
    with warnings.catch_warnings(action="error"):
        Simulator(Game(rule), Population(y, x, owner, preference=preference)).run(1)
    assert set(seen) == {"error"}
