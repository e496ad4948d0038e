"""The solved games, by every route."""

import numpy as np
import pandas as pd
import pytest

from bestreply.agents import Population
from bestreply.games import ElasticNet, Game, LpRegression
from bestreply.sim import Simulator, equilibrium, evaluate


@pytest.mark.parametrize("solver", ["auto", "cvxpy"])
def test_fit_play_and_direct_solve_reach_the_known_answers(regression_case, solver, crowd):
    case = regression_case
    x, y = np.array(case["x"]), np.array(case["y"])
    rule = LpRegression(
        case["p"], ElasticNet(case["l1"], case["l2"]), case["fit_intercept"], solver
    )
    game, people = Game(rule, case["bounds"]), crowd(x, y, case["strategic"])
    close = {"abs": 1e-5 * np.ptp(y), "rel": 0}
    assert rule.fit(x, y).predict(x) == pytest.approx(case["honest_predictions"], **close)

    run = Simulator(game, people).run()
    assert run.status == "equilibrium"
    for result in (run, equilibrium(game, people)):
        assert result.certificate.holds
        assert result.certificate.exact
        assert result.outcome.predictions == pytest.approx(case["equilibrium_predictions"], **close)
        assert result.outcome.ratio == pytest.approx(case["ratio"], rel=1e-3)


@pytest.fixture(scope="module")
def california(data):
    houses = pd.read_csv(data / "california-housing.csv").dropna()
    y = houses.pop("median_house_value").to_numpy(float)
    return pd.get_dummies(houses).to_numpy(float), y


def test_taipei(data):
    sales = pd.read_csv(data / "taipei-real-estate.csv").to_numpy(float)
    people = Population(y=sales[:, 7], x=sales[:, 1:7])
    ratio = equilibrium(Game(LpRegression(2)), people).outcome.ratio
    assert ratio == pytest.approx(1.14990, abs=1e-5)
    assert evaluate(Game(LpRegression(1)), people).ratio == pytest.approx(1.02498, abs=1e-5)


def test_california(california):
    x, y = california
    solved = equilibrium(Game(LpRegression(2)), Population(y=y, x=x[:, :8]))
    assert solved.outcome.ratio == pytest.approx(1.10184, abs=1e-5)


@pytest.mark.parametrize("p", [1.05, 1.5, 3, 20])
def test_california_with_a_category_of_five_rows(california, p):
    x, y = california
    assert equilibrium(Game(LpRegression(p)), Population(y=y, x=x)).certificate.holds
