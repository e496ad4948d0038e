"""Agents with several rows, or a cost of lying, when the fit is not linear in the reports."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from bestreply.agents import BestResponse, Honest, Population, Squared
from bestreply.games import (
    CostTerms,
    Game,
    Huber,
    Lasso,
    Logistic,
    LpRegression,
    Poisson,
    Quantile,
    Regression,
    Ridge,
)
from bestreply.sim import Simulator, certify

SMOOTH = [
    LpRegression(1.5),
    LpRegression(3, fit_intercept=False),
    LpRegression(2, Lasso(0.3)),
    Regression(Huber(0.15)),
    Regression(Logistic(), Ridge(0.1)),
    Regression(Poisson()),
]


@pytest.mark.parametrize(("p", "ratio"), [(1.5, 1.07972), (3, 4.73698)])
def test_grunfeld_by_firm(p, ratio, data):
    firms = pd.read_csv(data / "grunfeld.csv")
    people = Population(firms.invest, firms[["value", "capital"]], firms.firm)
    run = Simulator(Game(LpRegression(p)), people).run()
    assert (run.status, run.certificate.exact) == ("equilibrium", False)
    assert run.outcome.ratio == pytest.approx(ratio, abs=1e-5)


@pytest.mark.parametrize("lie_cost", [0, 0.05])
@pytest.mark.parametrize("rule", SMOOTH, ids=repr)
def test_the_derivative_does_as_well_as_a_general_optimiser(rule, lie_cost, table):
    x, y = table(16, 1, 3)
    rows, terms = np.arange(3), CostTerms(lie_cost=lie_cost)
    board = rule.board(Game(rule, (0, 1)).setting(x, y, np.arange(16) // 3, y), y)

    def cost(report):
        errors = rule.fit(x, np.r_[report, y[3:]]).predict(x[:3]) - y[:3]
        return errors @ errors + lie_cost * np.sum((report - y[:3]) ** 2)

    best = minimize(cost, y[:3], method="SLSQP", bounds=[(0, 1)] * 3, options={"ftol": 1e-12}).fun
    gain = cost(y[:3]) - best
    assert gain > 1e-4
    report = board.hint(rows, terms).report
    if lie_cost and isinstance(rule.loss, Huber):  # it has a rival optimum, for the search to find
        strategies = [BestResponse()] + [Honest()] * 5
        people = Population(y, x, np.arange(16) // 3, strategies, Squared(lie_cost=lie_cost))
        report = Simulator(Game(rule, (0, 1)), people).run().reports[:3]
    assert cost(report) <= best + 1e-4 * gain


def test_an_outlier_beyond_hubers_threshold_is_drawn_back_in():
    """Its derivative is zero there. The agent's two rows should pull by 0.05 in all, not by 0.2."""
    rule, y = Regression(Huber(0.1)), np.array([0.425, 0.625, 0.5, 0.5])
    setting = Game(rule, (0, 1)).setting(np.empty((4, 0)), y, np.array([0, 0, 1, 2]), y)
    report = rule.board(setting, np.array([1, 1, 0.5, 0.5])).hint(np.arange(2), CostTerms()).report
    assert rule.fit(y=np.r_[report, 0.5, 0.5]).intercept == pytest.approx(0.525, abs=1e-8)


def test_huber_needs_no_bounds_on_several_rows(table):
    x, y = table(12, 1)
    people = Population(y, x, np.arange(12) // 3, [BestResponse()] + [Honest()] * 3)
    free, wide = (
        Simulator(Game(Regression(Huber(0.1)), bounds), people).run()
        for bounds in [(-np.inf, np.inf), (-5, 5)]
    )
    assert (free.status, free.moves > 0) == ("equilibrium", True)
    assert free.outcome.predictions == pytest.approx(wide.outcome.predictions, abs=1e-6)


@pytest.mark.parametrize("rule", [LpRegression(1.5), Regression(Poisson())], ids=repr)
@pytest.mark.parametrize(("rows", "lie_cost"), [(2, 0), (1, 1e-6)])
def test_the_gap_does_not_shrink_in_a_crowd(rule, rows, lie_cost):
    y = np.random.default_rng(0).random(20_000)
    y[:2] = 0.8
    strategies = [BestResponse()] + [Honest()] * (20_000 // rows - 1)
    people = Population(y, None, np.arange(20_000) // rows, strategies, Squared(lie_cost=lie_cost))
    game = Game(rule, (0, 1))
    assert certify(game, people, y).gap == pytest.approx(0.2, abs=0.01)
    assert Simulator(game, people).run().reports[:rows] == pytest.approx(1)


@pytest.mark.parametrize("rule", [LpRegression(1), Regression(Quantile(0.4))], ids=repr)
def test_under_a_kinked_loss_an_agent_with_most_rows_imposes_its_own_model(rule, table):
    x, y = table(40, 3)
    owner = np.maximum(np.arange(40) - 31, 0)
    people = Population(y, x, owner, [BestResponse()] + [Honest()] * 8)
    run = Simulator(Game(rule, (-1, 2)), people).run()
    own = LpRegression().fit(x[:32], y[:32]).predict(x)
    assert (run.status, run.certificate.exact) == ("equilibrium", False)
    assert run.outcome.predictions == pytest.approx(own, abs=1e-7)
