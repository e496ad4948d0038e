"""A robust fit is the same however far out an outlier lies, and so is its game."""

import numpy as np
import pytest
from scipy.optimize import linprog

from bestreply.agents import BestResponse, Honest, Population, Squared
from bestreply.games import EquilibriumRule, Game, Huber, Lasso, Power, Quantile, Regression
from bestreply.sim import Simulator, certify, equilibrium

ROBUST = [Huber(0.1), Power(1), Quantile(0.3)]


def with_outlier(size, row):
    rng = np.random.default_rng(row)
    x, y = 1 + rng.random((11, 1)), rng.random(11)
    y[row] = size
    strategies = [Honest() if i == row else BestResponse() for i in range(11)]
    return Population(y, x, strategy=strategies, preference=Squared(shift=0.1))


@pytest.mark.parametrize("giant", [1e8, 1e10, -1e12])
@pytest.mark.parametrize(
    ("row", "penalty", "intercept"), [(0, None, True), (5, Lasso(0.05), True), (3, None, False)]
)
@pytest.mark.parametrize("loss", ROBUST)
def test_a_giant_outlier_counts_as_a_modest_one(loss, row, penalty, intercept, giant):
    rule, found = Regression(loss, penalty, intercept), []
    for size in (np.copysign(100, giant), giant):
        people = with_outlier(size, row)
        game = Game(rule, (np.minimum(people.y, 0), np.maximum(people.y, 1)))
        played = Simulator(game, people).run(500)
        assert played.status == "equilibrium"
        solved, fit = equilibrium(game, people), rule.fit(people.x, people.y)
        found.append([fit.predict(people.x), solved.outcome.predictions])
    rounding = 16 * np.finfo(float).eps * abs(giant)
    assert np.array(found[1]) == pytest.approx(np.array(found[0]), abs=1e-6 + rounding)


@pytest.mark.parametrize("seed", range(10))
def test_lad_still_follows_giants_that_are_many(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(15, 2)), rng.random(15)
    y[np.argsort(x[:, 0])[-6:]] *= 1e12
    design = np.column_stack([x, np.ones(15)])
    least = -linprog(-y / 1e12, A_eq=design.T, b_eq=np.zeros(3), bounds=(-1, 1)).fun
    errors = Regression(Power(1)).fit(x, y).predict(x) - y
    assert np.abs(errors).sum() / 1e12 == pytest.approx(least, rel=1e-8)


@pytest.mark.parametrize(
    "rule", [Regression(Power(1)), EquilibriumRule(Regression(Power(2)), (-1e8, 1e8))]
)
def test_a_giant_hides_no_gain_from_the_certificate(rule):
    """The median agent wants 0.8, and gets from 0.3 to 0.305 by saying so."""
    people = Population(
        [0.1, 0.2, 0.3, 0.305, 1e8],
        strategy=[Honest(), Honest(), BestResponse(), Honest(), Honest()],
        preference=Squared(shift=0.5),
    )
    certificate = certify(Game(rule), people, people.y)
    assert certificate.witness.report == pytest.approx(0.8)
    assert not certificate.holds


def test_a_threshold_lost_in_rounding_is_refused(table):
    x, y = table(12, 2)
    with pytest.raises(ValueError, match=r"threshold of 1\.4, which is too small"):
        Regression(Huber(1.4)).fit(x, 1e12 * y)
