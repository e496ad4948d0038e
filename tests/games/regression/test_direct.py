"""The equilibrium as one convex program."""

import os
import subprocess
import sys
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestreply.agents import Population, Squared
from bestreply.games import (
    Game,
    GroupLasso,
    Lasso,
    LpRegression,
    Ridge,
    facility_equilibrium,
    facility_phantoms,
)
from bestreply.games.linear.active_set import balance
from bestreply.games.linear.basis import basis
from bestreply.games.regression.numerics import equilibrium as direct
from bestreply.games.regression.numerics import interior
from bestreply.games.regression.solvers.smooth import SmoothSolver
from bestreply.sim import Simulator, equilibrium


def assert_lemma_5(rule, setting, reports, strategic, tol=1e-8):
    """Each strategic row is at its peak, or reports the bound on its peak's side."""
    miss = (setting.peaks - rule.fit(setting.x, reports).predict(setting.x)) / setting.scale
    content = (np.abs(miss) <= tol) | (reports == np.where(miss > 0, setting.hi, setting.lo))
    assert content[strategic].all()
    assert (reports == setting.y)[~strategic].all()
    assert setting.allows(slice(None), reports)


@pytest.mark.parametrize("seed", [*range(60), 218, 268, 280, 330, 369, 644, 1849])
def test_awkward_games_are_certified(seed, random_games, crowd):
    game, x, y, strategic = random_games.power_game(seed)
    assert equilibrium(game, crowd(x, y, strategic)).certificate.holds


@pytest.mark.parametrize("p", [1.1, 1.5, 2, 3, 6])
@pytest.mark.parametrize("regularizer", [None, Ridge(0.5)])
def test_native_and_cvxpy_agree_with_peaks_beyond_tight_bounds(p, regularizer, table, setting_of):
    x, y = table(30, 3)
    rng = np.random.default_rng(1)
    room = 0.3 * rng.random((2, 30)) * (np.arange(30) > 3)
    peaks, strategic = y + rng.normal(0, 0.3, 30), rng.random(30) < 0.8
    predictions = []
    for solver, tol in (("auto", 1e-8), ("cvxpy", 1e-6)):
        rule = LpRegression(p, regularizer, solver=solver)
        setting = setting_of(Game(rule, (y - room[0], y + room[1])), x, y, peaks)
        reports = rule.equilibrium(setting, strategic)
        assert_lemma_5(rule, setting, reports, strategic, tol)
        predictions.append(rule.fit(x, reports).predict(x))
    assert predictions[0] == pytest.approx(predictions[1], abs=1e-6)


@pytest.mark.parametrize(("p", "lasso"), [(1.2, None), (1.5, None), (2, Lasso(1)), (3, None)])
@pytest.mark.parametrize("share", [0.3, 1])
def test_screening_alone_solves_a_large_game(p, lasso, share, table, setting_of, monkeypatch):
    for method in "_by_multipliers", "_by_turns":
        monkeypatch.setattr(direct, method, lambda *_: iter(()))
    sizes, follow = [], interior._follow_path
    monkeypatch.setattr(
        interior, "_follow_path", lambda *a: sizes.append(a[1].shape[1]) or follow(*a)
    )
    x, y = table(30_000, 4)
    x = np.c_[x, np.arange(len(y)) < 3]
    rule, strategic = LpRegression(p, lasso), np.random.default_rng(0).random(len(y)) < share
    setting = setting_of(Game(rule), x, y)
    assert_lemma_5(rule, setting, rule.equilibrium(setting, strategic), strategic)
    assert max(sizes) < len(y) / 2


@pytest.mark.parametrize("seed", range(150))
def test_numpy_alone_solves_awkward_least_squares_games(seed, random_games, crowd, monkeypatch):
    game, x, y, strategic = random_games.power_game(seed)
    rule = replace(game.mechanism, p=2)
    monkeypatch.setattr(SmoothSolver, "equilibrium", None)
    assert equilibrium(Game(rule, game.bounds), crowd(x, y, strategic)).certificate.holds


@given(seed=st.integers(0, 10**6), ridge=st.sampled_from([0, 0.5]))
def test_the_active_set_method_reaches_the_least_potential(table, seed, ridge):
    """Least squares' equilibrium minimises ‖Qᵀr‖² / 2 − t·r within the bounds."""
    x, y = table(30, 3, seed)
    q, (lo, hi) = basis(x, True, ridge).q, (y - 0.2 * (y > 0.3), y + 0.5 * (y > 0.1))
    own = cp.Variable(30, bounds=[lo, hi])
    problem = cp.Problem(cp.Minimize(cp.sum_squares(own @ q) / 2 - y @ own))
    least = problem.solve(cp.CLARABEL)
    c, own.value = balance(q, y, lo, hi, curved=True)
    assert problem.objective.value <= least + 1e-8
    assert c == pytest.approx(own.value @ q, abs=1e-12)


def test_like_agents_make_like_reports():
    solved = equilibrium(Game(LpRegression(), (0, 1)), Population([0.2, 0.5, 0.5, 0.9]))
    assert solved.reports == pytest.approx([0, 0.5, 0.5, 1])


def test_a_first_equilibrium_of_least_squares_and_a_small_lad_run_compile_nothing(tmp_path):
    code = """
from bestreply import *
for n in 100, 50_000:
    people = synthetic(n, 5, 0).mix({Honest(): 0.7, BestResponse(): 0.3})
    print(equilibrium(Game(LpRegression()), people))
print(Simulator(Game(LpRegression(1)), synthetic(100, 5, 0)).run())
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True, capture_output=True)
    assert not list(tmp_path.rglob("*.nbi"))


def test_group_lasso_play_reaches_the_direct_solution(table):
    x, y = table(12, 3)
    game, people = Game(LpRegression(1.5, GroupLasso(0.3, [[0, 1], [2]]))), Population(y=y, x=x)
    run = Simulator(game, people).run()
    assert run.status == "equilibrium"
    solved = equilibrium(game, people)
    assert run.outcome.predictions == pytest.approx(solved.outcome.predictions, abs=1e-5)


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize("p", [1.05, 2, 20])
def test_nobody_lies_if_the_fit_is_perfect_or_nobody_is_strategic(p, solver, table, setting_of):
    x, y = table(8, 2)
    rule = LpRegression(p, solver=solver)
    for labels, strategic in ((np.full(8, 0.5), True), (x @ [1, 2.0], True), (y, False)):
        setting = setting_of(Game(rule, (-9, 9)), x, labels)
        assert rule.equilibrium(setting, np.full(8, strategic)) == pytest.approx(labels, abs=1e-12)


@given(
    peaks=st.lists(st.integers(0, 40).map(lambda k: 2 + k / 10), min_size=1, max_size=12),
    p=st.sampled_from([1.05, 1.5, 2, 3, 20]),
)
def test_facility_location_matches_its_closed_form(peaks, p):
    game, people = Game(LpRegression(p), (2, 6)), Population(y=peaks)
    expected = pytest.approx(facility_equilibrium(peaks, p, (2, 6)), abs=1e-7)
    assert equilibrium(game, people).outcome.predictions == expected
    assert Simulator(game, people).run().outcome.predictions == expected


def test_phantoms_are_the_fits_to_extreme_reports():
    assert facility_phantoms(4) == pytest.approx([0, 0.25, 0.5, 0.75, 1])
    fits = [LpRegression(3).fit(y=np.where(np.arange(5) < k, 7, 2)).intercept for k in range(6)]
    assert facility_phantoms(5, 3, (2, 7)) == pytest.approx(fits)


@pytest.mark.parametrize("p", [1.5, 2, 5])
def test_the_worst_facility_game_has_a_price_of_anarchy_of_n(p):
    people = Population(y=[facility_phantoms(6, p)[5]] + [1] * 5)
    assert equilibrium(Game(LpRegression(p), (0, 1)), people).outcome.ratio == pytest.approx(6)


@pytest.mark.parametrize("p", [5, 10])
def test_peaks_all_below_the_bounds_put_everyone_at_the_lower_one(p, table):
    x, y = table(6, 2)
    game = Game(LpRegression(p, GroupLasso(0.05, [[0, 1]])))
    people = Population(y, x, preference=Squared(shift=-2))
    for result in (equilibrium(game, people), Simulator(game, people).run()):
        assert result.certificate.holds
        assert result.outcome.predictions == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("p", [1.5, 2])
@pytest.mark.parametrize("seed", range(4))
def test_cvxpy_copes_with_bounds_far_wider_than_the_labels(p, seed, table):
    x, y = table(20, 3, seed)
    native, general = (
        equilibrium(Game(LpRegression(p, Ridge(0.1), solver=solver), (-2e3, 2e3)), Population(y, x))
        for solver in ("auto", "cvxpy")
    )
    assert general.outcome.predictions == pytest.approx(native.outcome.predictions, abs=1e-5)
