"""Huber, quantile, logistic and Poisson regression, against answers known another way."""

import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq, linprog
from sklearn.metrics import log_loss, mean_poisson_deviance

from bestreply.agents import Population
from bestreply.games import (
    ElasticNet,
    Game,
    GroupLasso,
    Huber,
    Lasso,
    Logistic,
    LpRegression,
    NoFit,
    Poisson,
    Power,
    Quantile,
    Regression,
    Ridge,
)
from bestreply.sim import Simulator, certify, equilibrium, evaluate

CASES = json.loads((Path(__file__).parents[2] / "cases" / "losses.json").read_text())
LOSSES = {
    "squared": lambda _: Power(2),
    "huber": Huber,
    "quantile": Quantile,
    "logistic": lambda _: Logistic(),
    "poisson": lambda _: Poisson(),
}
SMOOTH = [Power(2), Power(1.5), Huber(0.1), Logistic(), Poisson()]
PENALTIES = [None, Ridge(0.3), Lasso(0.2), ElasticNet(0.1, 0.2)]


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize("case", CASES, ids=[f"{c['loss']}-{k}" for k, c in enumerate(CASES)])
def test_fit_play_and_direct_solve_reach_the_known_answers(case, solver, crowd):
    x, y = np.array(case["x"]), np.array(case["y"])
    loss = LOSSES[case["loss"]](case["parameter"])
    rule = Regression(loss, ElasticNet(case["l1"], case["l2"]), solver=solver)
    game, people = Game(rule, case["bounds"]), crowd(x, y, case["strategic"])
    assert rule.fit(x, y).predict(x) == pytest.approx(case["honest_predictions"], abs=1e-5)
    run = Simulator(game, people).run()
    assert run.status == "equilibrium"
    for result in (run, equilibrium(game, people)):
        assert result.certificate.holds
        assert result.certificate.exact
        expected = case["equilibrium_predictions"]
        assert result.outcome.predictions == pytest.approx(expected, abs=1e-5)


def has_no_fit(rule, x, y):
    """Whether some direction moves only labels at an edge of the domain, each towards its own."""
    least, greatest = rule.domain
    sides = 1.0 * (y == greatest) - (y == least)
    design = np.c_[x[:, : 0 if rule.regularizer else None], np.full(len(y), rule.fit_intercept)]
    design = design / np.maximum(np.abs(design).max(axis=0), 1e-9)
    gains, inner = sides[:, None] * design, design[sides == 0]
    best = linprog(-gains.sum(axis=0), -gains, 0 * y, inner, np.zeros(len(inner)), (-1, 1))
    return best.fun < -1e-6


@pytest.mark.parametrize(
    "seed", [*range(150), 743, 1238, 1258, 5322, 7024, 9181, 9827, 19027, 19489, 20317, 20950]
)
def test_awkward_games_are_certified_or_have_no_fit(seed, random_games, crowd):
    game, x, y, strategic = random_games.any_game(seed)
    if has_no_fit(game.mechanism, x, y):
        with pytest.raises(NoFit, match="no fit exists"):
            equilibrium(game, crowd(x, y, strategic))
    else:
        assert equilibrium(game, crowd(x, y, strategic)).certificate.holds


@pytest.mark.parametrize(
    ("x", "y", "earlier", "l1"),
    [
        ([[2, 1, 2], [0, 0, 2]], [3, 8, 10], [0, 7, 6], 0.39),
        ([[2, 1, 1], [2, 2, 0]], [8, 10, 6], [3, 3, 2], 0.38),
        ([[0, 1, 2], [2, 1, 1]], [10, 2, 8], [0, 3, 4], 0.13),
        ([[1, 0, 2], [0, 1, 0]], [0, 2, 0], [5, 5, 9], 0.27),
        ([[1, 1, 0, 2, 1, 0], [0, 2, 0, 0, 1, 2]], [9, 3, 8, 4, 2, 8], [5, 10, 4, 8, 9, 10], 0.5),
        ([[2, 2, 1, 0, 1, 1, 0]], [2, 9, 2, 5, 6, 0, 0], [8, 2, 7, 5, 7, 8, 10], 0.09),
    ],
)
def test_a_fit_goes_on_where_a_weight_has_just_left_zero(x, y, earlier, l1, setting_of):
    """The next step is tiny there, but only because the lasso is steep near zero."""
    x, y, rule = np.array(x, float).T, np.array(y) / 10, Regression(Huber(0.1), Lasso(l1))
    expected = Regression(Huber(0.1), Lasso(l1), solver="cvxpy").fit(x, y).predict(x)
    assert rule.fit(x, y).predict(x) == pytest.approx(expected, abs=1e-5)
    board = rule.board(setting_of(Game(rule, (0, 1)), x, y), np.array(earlier) / 10)
    board.predictions()
    board.move(np.arange(len(y)), y)
    assert board.predictions() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", [11, 26, 81, 396])
def test_the_rule_for_ties_keeps_huber_with_a_lasso_optimal(seed, random_games):
    _, x, y, _ = random_games.any_game(seed, most_rows=60)
    x, y, delta, l1 = x / np.abs(x).max(axis=0).clip(1), y / np.ptp(y), 0.01, 0.0212
    w, b = cp.Variable(x.shape[1]), cp.Variable()
    objective = cp.sum(cp.huber(y - x @ w - b, delta)) + l1 * cp.norm1(w)
    least = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
    model = Regression(Huber(delta), Lasso(l1)).fit(x, y)
    w.value, b.value = model.weights, model.intercept
    assert objective.value <= least + 1e-9


def test_play_on_awkward_games_reaches_the_direct_solution(random_games, crowd):
    compared = 0
    for seed in range(60):
        game, x, y, strategic = random_games.any_game(seed, most_rows=300)
        rule = game.mechanism
        if len(y) > 40 or not rule.fit_intercept or isinstance(rule.loss, Huber):
            continue  # the last two can have several equilibria
        people, compared = crowd(x, y, strategic), compared + 1
        run, solved = Simulator(game, people).run(), equilibrium(game, people)
        assert run.status == "equilibrium", seed
        error = np.abs(run.outcome.predictions - solved.outcome.predictions).max()
        assert error <= 1e-5 * (np.ptp(y) or 1), seed
    assert compared >= 15


@pytest.mark.parametrize("penalty", [None, Lasso(0.2)])
@pytest.mark.parametrize("loss", SMOOTH[2:])
def test_a_best_response_is_what_bisection_finds(loss, penalty, table, setting_of):
    (x, y), rule = table(9, 2), Regression(loss, penalty)
    board = rule.board(setting_of(Game(rule, (0, 1)), x, y), y)
    for row in range(9):

        def miss(report, row=row):
            return rule.fit(x, np.where(np.arange(9) == row, report, y)).predict(x)[row] - y[row]

        best = 0 if miss(0) > 0 else 1 if miss(1) < 0 else brentq(miss, 0, 1, xtol=1e-9)
        aimed = board.aim(row)
        assert miss(y[row] if aimed is None else aimed) == pytest.approx(miss(best), abs=1e-7)


@given(
    loss=st.sampled_from(SMOOTH),
    penalty=st.sampled_from(PENALTIES),
    n=st.sampled_from([12, 400]),
    seed=st.integers(0, 10**6),
)
def test_compiled_play_makes_the_plain_loops_moves(table, loss, penalty, n, seed):
    x, y = table(n, 2, seed)
    game, people = Game(Regression(loss, penalty), (0, 1)), Population(y, x)
    quick = Simulator(game, people).run(2)
    plain = Simulator(game, people.replace(strategy=lambda view: view.best_response())).run(2)
    assert quick.reports == pytest.approx(plain.reports, abs=1e-6)


@given(loss=st.sampled_from(SMOOTH), penalty=st.sampled_from(PENALTIES), seed=st.integers(0, 10**6))
def test_every_move_lowers_the_potential(table, setting_of, loss, penalty, seed):
    x, y = table(10, 2, seed)
    rule, strategic = Regression(loss, penalty), np.arange(10) < 7
    board = rule.board(setting_of(Game(rule, (0, 1)), x, 0.1 + 0.8 * y), 0.1 + 0.8 * y)
    values = [board.potential(strategic)]
    for row in [*range(7)] * 3:
        if (report := board.aim(row)) is not None:
            board.move(row, report)
            values.append(board.potential(strategic))
    assert np.diff(values).max() <= 1e-11
    assert values[-1] < values[0]


@pytest.mark.parametrize("bounds", [(-1, 2), (-1e6, 1e6), (-np.inf, np.inf)])
def test_huber_with_wide_bounds_settles_at_the_lad_fit(bounds, table):
    x, y = table(31, 3)
    game, people = Game(Regression(Huber(0.1)), bounds), Population(y, x)
    lad = LpRegression(1, solver="cvxpy").fit(x, y).predict(x)
    for result in (Simulator(game, people).run(), equilibrium(game, people)):
        assert result.certificate.holds
        assert result.outcome.predictions == pytest.approx(lad, abs=1e-6)


@pytest.mark.parametrize(
    ("y", "x"), [([0.7, 0.4, 0.1], [[1, 0], [1, 1], [0, 2]]), ([0.5, 0.9], [0, 2])]
)
def test_huber_settles_at_the_edge_of_its_threshold_where_a_fit_can_be_exact(y, x):
    """The tolerance is then finer than the margin within which a row counts as unable to pull."""
    game = Game(Regression(Huber(0.1), Ridge(1)), (0, 1))
    run, solved = Simulator(game, Population(y, x)).run(), equilibrium(game, Population(y, x))
    assert run.status == "equilibrium"
    assert run.outcome.predictions == pytest.approx(solved.outcome.predictions, abs=1e-9)


@given(
    seed=st.integers(0, 10**6),
    loss=st.sampled_from([Huber(0.1), Power(1)]),
    nudge=st.sampled_from([1e-12, 3e-11, 1e-9]),
)
def test_a_row_with_a_gap_has_a_move(setting_of, seed, loss, nudge):
    """Play would otherwise come to rest where its certificate fails."""
    rng = np.random.default_rng(seed)
    y = np.full(3, 0.5)
    reports = y + rng.choice([-0.1, 0, 0.1], 3) + nudge * rng.integers(-1, 2, 3)
    game = Game(Regression(loss), (0, 1))
    board = game.mechanism.board(setting_of(game, np.empty((3, 0)), y), reports)
    for row in np.flatnonzero(board.gaps() > max(board.noise, 1e-12)).tolist():
        assert board.aim(row) not in (None, reports[row])


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (LpRegression(), "least squares"),
        (LpRegression(1, Ridge(0), False), "least absolute deviations through the origin"),
        (LpRegression(1.5, cp.norm_inf), "L1.5 regression with the penalty norm_inf"),
        (Regression(Huber(0.1), Lasso(2)), "Huber regression (threshold 0.1) with a lasso of 2"),
        (
            Regression(Logistic(), ElasticNet(1, 2)),
            "logistic regression with a lasso of 1 and a ridge of 2",
        ),
        (Regression(type("Own", (Poisson,), {"force": None})()), "regression under the loss Own()"),
    ],
)
def test_rules_in_words(rule, words):
    assert rule.words == words


def test_least_squares_with_wide_bounds_nears_a_quantile_fit(table):
    x, y = table(31, 2)
    solved = equilibrium(Game(LpRegression(), (-7e5, 3e5)), Population(y, x))
    quantile = Regression(Quantile(0.3)).fit(x, y).predict(x)
    assert solved.outcome.predictions == pytest.approx(quantile, abs=1e-6)


@pytest.mark.parametrize("loss", [Huber(0.1), Quantile(0.3), Logistic(), Poisson()])
@pytest.mark.parametrize(("n", "d"), [(6000, 3), (200, 70), (15, 30)])
def test_long_and_wide_tables_match_cvxpy(loss, n, d, table):
    x, y = table(n, d)
    native = Regression(loss, ElasticNet(0.05, 0.02))
    w, b = cp.Variable(d), cp.Variable()
    penalty = 0.05 * cp.norm1(w) + 0.02 * cp.sum_squares(w)
    problem = cp.Problem(cp.Minimize(loss.cvxpy(y, x @ w + b) + penalty))
    least = problem.solve(cp.CLARABEL)
    model = native.fit(x, y)
    w.value, b.value = model.weights, model.intercept
    assert problem.objective.value <= least + 1e-7 * abs(least)
    assert equilibrium(Game(native), Population(y, x)).certificate.holds


@pytest.mark.parametrize("loss", [Huber(0.2), Logistic(), Poisson()])
@pytest.mark.parametrize("penalty", [GroupLasso(0.2, [[0, 1]]), lambda w: [w >= 0]])
def test_other_penalties_play_to_their_direct_solution(loss, penalty, table):
    x, y = table(9, 2, 1)
    game, people = Game(Regression(loss, penalty), (0, 1)), Population(y, x)
    run, solved = Simulator(game, people).run(), equilibrium(game, people)
    assert (run.status, run.certificate.exact) == ("equilibrium", True)
    assert run.outcome.predictions == pytest.approx(solved.outcome.predictions, abs=1e-5)


def test_the_risk_of_a_linked_loss_is_its_deviance(table):
    x, y = table(60, 2)
    rng = np.random.default_rng(0)
    classes, counts = 1.0 * (rng.random(60) < y), 1.0 * rng.poisson(5 * y)
    for loss, labels, deviance in (
        (Logistic(), classes, lambda *given: 2 * log_loss(*given)),
        (Poisson(), counts, mean_poisson_deviance),
    ):
        found = evaluate(Game(Regression(loss, Ridge(3))), Population(labels, x))
        best = Regression(loss, solver="cvxpy").fit(x, labels).predict(x)
        assert found.risk == pytest.approx(deviance(labels, found.predictions))
        assert found.optimal_risk == pytest.approx(deviance(labels, best))
        assert found.ratio > 1.001


def test_classes_are_peaks_out_of_reach_so_nobody_lies(table):
    x, y = table(40, 2)
    people = Population(1.0 * (np.random.default_rng(0).random(40) < y), x)
    run = Simulator(Game(Regression(Logistic())), people).run()
    assert (run.status, run.moves, run.outcome.ratio) == ("equilibrium", 0, pytest.approx(1))


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_hubers_tie_goes_to_the_largest_fit_and_is_played_under_that_rule(solver):
    game, people = Game(Regression(Huber(0.1), solver=solver), (0, 1)), Population([0.2, 0.8])
    truth = evaluate(game, people)
    assert truth.predictions == pytest.approx(0.7, abs=1e-6)
    assert truth.tied
    witness = certify(game, people, people.y).witness
    assert (witness.agent, witness.report) == (1, pytest.approx(0.9, abs=1e-5))
    for result in (Simulator(game, people).run(), equilibrium(game, people)):
        assert result.certificate.holds
        assert result.outcome.predictions == pytest.approx(0.8, abs=1e-5)
    assert not evaluate(game, Population([0.2, 0.5, 0.8])).tied


@given(
    loss=st.sampled_from([Power(1), Quantile(0.25), Huber(0.25)]),
    seed=st.integers(0, 10**6),
    zero=st.sampled_from([273.15, -40.0]),
)
def test_tied_fits_move_with_the_labels_origin_and_match_cvxpy(loss, seed, zero):
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 2, (8, 2)), rng.integers(-3, 4, 8)
    fitted = Regression(loss).fit(x, y).predict(x)
    assert Regression(loss).fit(x, y + zero).predict(x) - zero == pytest.approx(fitted, abs=1e-9)
    assert Regression(loss, solver="cvxpy").fit(x, y).predict(x) == pytest.approx(fitted, abs=1e-4)


def test_celsius_and_kelvin_have_one_ratio():
    y = np.array([-6.0, -2.0, 3.0, 5.0])
    for zero in (0, 273.15):
        ratio = evaluate(Game(LpRegression(1)), Population(y + zero)).ratio
        assert ratio == pytest.approx(np.mean((y - 3) ** 2) / y.var())


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
@pytest.mark.parametrize(
    ("loss", "x", "y", "cause"),
    [
        (Logistic(), [0, 1, 2, 3], [0, 0, 1, 1], "separable"),
        (Logistic(), [0, 0, 0, 1], [0, 1, 0.5, 1], "in row 3 "),
        (Logistic(), [0, 1, 2, 3], [1, 1, 1, 1], "every report is 1"),
        (Poisson(), [0, 0, 1, 1], [2, 3, 0, 0], "in rows 2, 3 "),
        (Poisson(), [0, 1, 2, 3], [0, 0, 0, 0], "every report is 0"),
    ],
)
def test_a_fit_that_does_not_exist_is_refused_with_its_cause(loss, x, y, cause, solver):
    with pytest.raises(NoFit, match=f"no fit exists.*{cause}"):
        Regression(loss, solver=solver).fit(x, y)


def test_a_penalty_gives_separable_classes_a_fit():
    slope = Regression(Logistic(), Ridge(0.01)).fit([-1, 1], [0, 1]).weights[0]
    assert slope == pytest.approx(brentq(lambda w: 1 / (1 + np.exp(w)) - 0.01 * w, 0, 9))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Huber(0), "threshold must be"),
        (lambda: Huber(np.inf), "threshold must be"),
        (lambda: Quantile(1), "tau must be"),
        (lambda: Regression("huber"), "loss must be"),
        (lambda: Regression(Logistic), "loss must be"),
        (lambda: Regression(Logistic()).fit(y=[0, 1, 2]), "row 2"),
        (lambda: evaluate(Game(Regression(Poisson())), Population([3, -1])), "row 1"),
        (lambda: equilibrium(Game(Regression(Logistic()), (0, 2)), Population([0, 1])), "bounds"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
