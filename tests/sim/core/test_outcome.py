"""What a ratio is measured against, and when it is given."""

import pickle

import numpy as np
import pytest

from bestreply.agents import BestResponse, Coalition, Honest, Population
from bestreply.games import (
    CFA,
    ERM,
    LFA,
    RCA,
    Game,
    GeneralizedMedian,
    Interval,
    LpRegression,
    Within,
)
from bestreply.scenarios import synthetic
from bestreply.sim import ChangeGame, Leave, NoDirectMethod, Simulator, equilibrium, evaluate

PEOPLE = synthetic(12, 1, 3)


def midrange(x, y):
    return (y.min() + y.max()) / 2


@pytest.mark.parametrize(("benchmark", "degree"), [("constant", 0), ("linear", 1)])
def test_a_benchmark_gives_any_rule_a_ratio(benchmark, degree):
    x, y = PEOPLE.x[:, 0], PEOPLE.y
    least = np.mean((np.polyval(np.polyfit(x, y, degree), x) - y) ** 2)
    outcome = evaluate(Game(midrange, benchmark=benchmark), PEOPLE)
    assert outcome.ratio == pytest.approx(np.mean((midrange(x, y) - y) ** 2) / least)
    assert (outcome.benchmark, outcome.withheld) == (["constant", "linear fit"][degree], "")
    assert evaluate(Game(midrange), PEOPLE).benchmark is None


def test_a_benchmark_outlasts_events():
    game = Game(LpRegression(), (np.zeros(12), 1), benchmark="constant")
    run = Simulator(game, PEOPLE, events=[Leave([0]), ChangeGame(LpRegression(1))]).run()
    assert [phase.outcome.benchmark for phase in run.phases] == ["constant"] * 3
    with pytest.raises(ValueError, match='"constant", "linear" or None'):
        Game(midrange, benchmark="best")


def test_equal_words_mean_an_equal_least_risk():
    class Scaled(LpRegression):
        def least_risk(self, setting, q):
            return 2 * super().least_risk(setting, q)

    rules = [
        LpRegression(),
        LpRegression(1),
        LpRegression(fit_intercept=False),
        LFA(1, 0),
        Scaled(),
    ]
    rules += [CFA(1, 0), CFA(1, 0, Interval(0, 0.1)), CFA(1, 0, [0, 1]), CFA(1, 0, [0, 0.5])]
    rules += [GeneralizedMedian(), ERM(), RCA(1, 0)]
    people, found = PEOPLE.replace(y=PEOPLE.y > 0.3), {}
    for rule in rules:
        outcome = evaluate(Game(rule), people, q=3)
        assert outcome.risk_name == "|error|^3"
        least = found.setdefault(outcome.benchmark, outcome.optimal_risk)
        assert outcome.optimal_risk == pytest.approx(least)
    assert len(found) == 7


def test_a_proved_bound_is_for_the_truth_and_the_mechanisms_own_benchmark():
    people, rule = Population([0, 1, 5], [0, 1, 2]), CFA(1, 1)
    assert evaluate(Game(rule), people).bound == 2
    assert evaluate(Game(rule, benchmark="constant"), people).bound == 2
    assert evaluate(Game(rule, benchmark="linear"), people).bound is None
    lying = evaluate(Game(rule), people, [50, 50, 50])
    assert (lying.bound, lying.ratio > 2) == (None, True)


def test_no_direct_method_gives_its_reason():
    with pytest.raises(NoDirectMethod, match=r"no direct method: agents move in .* Play") as caught:
        equilibrium(Game(LpRegression()), PEOPLE.replace(strategy=Coalition()))
    assert pickle.loads(pickle.dumps(caught.value)).reason == "agents move in coalitions"


def with_a_giant(giant):
    small = synthetic(20, 1, 0)
    x = np.c_[np.r_[small.x[:, 0], 0], np.r_[np.zeros(20), 1]]
    return Population(np.r_[small.y, giant], x)


def played(game, people):
    return Simulator(game, people).run()


@pytest.mark.parametrize("giant", [10, 1e6, 1e7, 1e8])
def test_a_giant_label_freezes_nobody(giant):
    outcome = played(Game(LpRegression(), Within(0.1)), with_a_giant(giant)).outcome
    assert outcome.ratio == pytest.approx(1.00885, abs=1e-5)


@pytest.mark.parametrize("giant", [1e12, 1e15, 1e30])
def test_a_ratio_that_rounding_would_decide_is_withheld(giant):
    outcome = played(Game(LpRegression(), Within(0.1)), with_a_giant(giant)).outcome
    assert (outcome.ratio, outcome.benchmark) == (None, "linear fit")
    assert f"beside labels of up to {giant:.2g}" in outcome.withheld


def test_a_giant_that_is_not_fitted_freezes_nobody_either():
    people = Population(np.r_[PEOPLE.y + 1, 1e7])
    assert played(Game(LpRegression(), Within(0.01)), people).reports[:-1] == pytest.approx(
        0.99 * people.y[:-1]
    )


def test_labels_on_a_line():
    ways = [BestResponse(), BestResponse(), Honest()]
    people, game = Population([0.2, 0.4, 0.6], [0, 1, 2], None, ways), Game(LpRegression(), (0, 1))
    assert Simulator(game, people, start=[0.5, 0.5, 0.6]).run().outcome.ratio == 1
    assert evaluate(game, people, [0.2, 0.400001, 0.6]).ratio == np.inf


@pytest.mark.parametrize("noise", [1e-3, 1e-6, 1e-9])
def test_a_ratio_does_not_depend_on_the_size_of_the_errors(noise):
    errors = np.random.default_rng(1).normal(size=12)

    def ratio(solve, size, slope):
        people = PEOPLE.replace(y=slope * PEOPLE.x[:, 0] + size * errors)
        return solve(Game(LpRegression(), Within(amount=3 * size)), people).outcome.ratio

    assert ratio(played, noise, 1) == pytest.approx(ratio(equilibrium, 1, 0), abs=1e-4)


def test_slow_play_gets_its_ratio_right():
    x = np.array([0, 0.495, 0.505, 1])
    fit = np.polyval(np.polyfit(x, [0, 1, 0, 1], 1), x)
    people = Population([0, fit[1], fit[2], 1], x)
    run = Simulator(Game(LpRegression(), (0, 1)), people).run(10**7)
    assert run.rounds > 10**4
    assert run.outcome.ratio == pytest.approx(1 + 1 / 0.01**2, rel=1e-4)


def test_an_explicit_tol_is_a_share_of_the_range():
    run = Simulator(Game(LpRegression(), Within(0.1)), with_a_giant(1e7), tol=1e-8).run()
    assert (run.moves, run.certificate.tolerance) == (0, pytest.approx(0.1))
