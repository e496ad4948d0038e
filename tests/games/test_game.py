import subprocess
import sys

import numpy as np
import pytest

from bestreply.agents import Population, Squared
from bestreply.games import CFA, Game, LinearMap, LinearModel, Lottery, LpRegression, Ridge, Within
from bestreply.sim import Simulator, certify, evaluate

MEAN = LpRegression()


def allowed(**rules):
    lo, hi = Simulator(Game(MEAN, **rules), Population([-10, 20])).result().bounds
    return lo.tolist(), hi.tolist()


def test_bounds():
    assert allowed() == ([-10, -10], [20, 20])
    assert allowed(bounds=([-11, 0], 25)) == ([-11, 0], [25, 25])
    assert allowed(bounds=Within(0.1)) == ([-11, 18], [-9, 22])
    assert allowed(choices=[[-10, 3], ["truth"]]) == ([-10, 20], [3, 20])


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"bounds": (1, 0)}, "bounds are reversed"),
        ({"bounds": ([0, 30], [1, 25])}, "reversed in row 1"),
        ({"bounds": (-10, 19)}, "exclude the true label 20 of row 1"),
        ({"bounds": (np.nan, 1)}, "bounds must be finite"),
        ({"bounds": (-np.inf, np.inf)}, "bounds must be finite"),
        ({"bounds": (-10, np.inf)}, "not in row 0: an agent who lies for free exaggerates"),
        ({"bounds": (np.inf, np.inf)}, "bounds must be finite, but is inf"),
        ({"bounds": 3}, "pair"),
        ({"bounds": ([-20] * 3, 30)}, "3 entries but there are 2 rows"),
        ({"choices": [0, 20]}, "choices exclude the true label -10 of row 0"),
        ({"choices": ["thruth"]}, "choices must hold numbers"),
    ],
)
def test_bad_rules_are_named(rules, message):
    with pytest.raises(ValueError, match=message):
        allowed(**rules)


@pytest.mark.parametrize("bounds", [(0, np.inf), (-np.inf, 9), (-np.inf, np.inf)])
def test_bounds_may_be_open_where_lies_stay_finite(bounds):
    people = Population([1, 2, 6, 3, 4], owner=[0, 0, 1, 2, 2], preference=Squared(shift=-5))
    for rule in (CFA(1, 2), lambda x, y: np.median(y)):
        run, closed = (
            Simulator(Game(rule, ends), people).run() for ends in (bounds, np.clip(bounds, -99, 99))
        )
        assert run.status == "equilibrium"
        assert run.outcome.predictions == pytest.approx(closed.outcome.predictions, abs=1e-5)
        assert run.reports.min() >= bounds[0]
    fined = Population([0.4, 0.5], preference=Squared(lie_cost=1))
    assert Simulator(Game(MEAN, bounds), fined).run().reports == pytest.approx([0.375, 0.525])


def test_reports_stay_in_the_mechanisms_domain():
    class Shares(LpRegression):
        domain = (0, 1)

    people = Population([0.1, 0.9])
    lo, hi = Simulator(Game(Shares(), Within(amount=0.2)), people).result().bounds
    assert [*lo, *hi] == pytest.approx([0, 0.7, 0.3, 1])
    for rules in ({"bounds": (0, 2)}, {"choices": ["truth", 2]}):
        with pytest.raises(ValueError, match=r"allow the report 2, but .* from 0 to 1"):
            evaluate(Game(Shares(), **rules), people)


def test_a_linear_map_must_fit_the_population():
    with pytest.raises(ValueError, match="square"):
        LinearMap([[1, 2]])
    with pytest.raises(ValueError, match="2 rows but there are 3"):
        evaluate(Game(LinearMap(np.eye(2))), Population([1, 2, 3]))
    assert evaluate(Game(LinearMap(np.eye(2))), Population([1, 2])).ratio is None


def test_a_subclass_with_its_own_fit_is_played_by_that_fit():
    class Constant(LpRegression):
        def fit(self, x=None, y=None, owner=None):
            return LinearModel([], 0.45)

    people = Population([0.4, 0.5])
    assert not certify(Game(MEAN, (0, 1)), people, people.y).holds
    assert certify(Game(Constant(), (0, 1)), people, people.y).holds


def test_a_lottery_is_scored_by_expectation_and_drawn_by_seed():
    lottery = Lottery([LinearModel([], 0.0), LinearModel([], 1.0)], [0.25, 0.75])
    outcome = evaluate(Game(lambda x, y: lottery), Population([0.5, 0.5]))
    assert (outcome.predictions.tolist(), outcome.risk) == ([0.75, 0.75], 0.25)
    draws = [lottery.draw(seed).intercept for seed in range(400)]
    assert draws == [lottery.draw(seed).intercept for seed in range(400)]
    assert 0.68 < np.mean(draws) < 0.82
    with pytest.raises(ValueError, match="sum to 1"):
        Lottery(lottery.models, [0.5, 0.6])


@pytest.mark.parametrize("l2", [0.0, 0.5])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("columns", [[0, 1], [0, 1, 1, 12], list(range(13)), []])
def test_least_squares_agrees_with_lstsq(columns, intercept, l2):
    rng = np.random.default_rng(0)
    x, y = np.c_[rng.normal(size=(9, 12)), np.ones(9)][:, columns], rng.normal(size=9)
    design = np.c_[x, np.full(9, intercept)]
    penalty = l2**0.5 * np.eye(len(columns), len(columns) + 1)
    weights = np.linalg.lstsq(np.r_[design, penalty], np.r_[y, np.zeros(len(columns))])[0]
    game = Game(LpRegression(2, Ridge(l2), intercept))
    assert evaluate(game, Population(y, x)).predictions == pytest.approx(
        design @ weights, abs=1e-12
    )


def test_importing_the_core_loads_no_heavy_library():
    code = "import sys, bestreply.sim; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"cvxpy", "numba", "pandas", "matplotlib"} & set(loaded.stdout.split())
