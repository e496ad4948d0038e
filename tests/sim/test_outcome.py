"""What a ratio is measured against, and when it is given."""

import pickle

import numpy as np
import pytest

from bestreply.agents import Coalition, Population
from bestreply.games import CFA, ERM, LFA, RCA, Game, GeneralizedMedian, Interval, LpRegression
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
