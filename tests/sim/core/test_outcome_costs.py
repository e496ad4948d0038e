"""Each agent's cost on an `Outcome`, and what a notebook shows of results."""

import gc
import pickle
import time
import weakref

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter

from bestreply.agents import Absolute, Noisy, Population, Preference, Squared
from bestreply.games import Game, LinearModel, Lottery, LpRegression
from bestreply.sim import Simulator, certify, equilibrium, evaluate
from bestreply.sim.core import outcome

GAME, PAIR = Game(LpRegression(), (0, 1)), Population([0.4, 0.5])


def test_costs_follow_each_agent_s_own_preference_and_rows():
    people = Population(
        [0, 1, 0.2], None, ["b", "a", "b"], preference=[Absolute(), Squared(lie_cost=2)]
    )
    costs = evaluate(GAME, people, [0, 0.7, 0.2]).costs
    assert costs == pytest.approx([(0.3 + 0.1) / 2, 0.7**2 + 2 * 0.3**2])
    assert not costs.flags.writeable


def test_a_lottery_costs_its_expectation():
    game = Game(lambda x, y: Lottery([LinearModel([], 0), LinearModel([], 1)], [0.5, 0.5]))
    assert evaluate(game, PAIR).costs == pytest.approx([(0.16 + 0.36) / 2, 0.25])


def test_a_run_s_outcomes_have_their_own_costs():
    run = Simulator(GAME, PAIR.replace(strategy=Noisy(0.2))).run(20)
    means = np.mean(run.replay(range(11, 21)), axis=1, keepdims=True)
    assert run.average.costs == pytest.approx(((means - PAIR.y) ** 2).mean(axis=0))
    assert run.outcome.costs == pytest.approx((means[-1] - PAIR.y) ** 2)
    assert run.honest.costs == pytest.approx([0.0025, 0.0025])
    assert pickle.loads(pickle.dumps(run)).average.costs == pytest.approx(run.average.costs)


def test_an_outcome_is_pickled_without_its_population():
    found = evaluate(GAME, PAIR.replace(strategy=lambda view: view.label), [0, 1])
    assert pickle.loads(pickle.dumps(found)).costs == pytest.approx([0.01, 0])


def test_slow_costs_hold_up_neither_evaluate_nor_a_printout(monkeypatch):
    asked = []

    class Slow(Preference):
        def cost(self, predictions, reports, labels):
            asked.append(time.sleep(0.02))
            return abs(predictions - labels)

    monkeypatch.setattr(outcome, "PRINT_SECONDS", 0.01)
    found = evaluate(GAME, PAIR.replace(preference=Slow()))
    assert not asked
    assert "ask for .costs" in str(found)
    assert found.costs == pytest.approx([0.05, 0.05])


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (lambda: Simulator(GAME, PAIR).run(), "2.00000 × the risk"),
        (lambda: Simulator(GAME, PAIR).run().phases[0], "2.00000 × the risk"),
        (lambda: equilibrium(GAME, PAIR), "2.00000 × the risk"),
        (lambda: evaluate(GAME, PAIR), "0.0025, 0.0025"),
        (lambda: certify(GAME, PAIR, [0.4, 0.6]), "agent 0 gains 0.01 by reporting 0.2"),
        (lambda: Population(np.arange(20), np.eye(20)), "and 12 more rows"),
        (lambda: Population([1, 2], item=["waltz", "tango"]), "waltz"),
        (lambda: Population([[1, 2], [3, 4]]), "3, 4"),
    ],
)
def test_a_notebook_shows_a_table(result, words):
    forms, _ = DisplayFormatter().format(result())
    assert "<table>" in forms["text/html"]
    assert words in forms["text/html"]
    assert words in forms["text/plain"]


def test_a_kept_outcome_does_not_keep_its_population():
    people = Population([0.4, 0.5])
    kept, alive = Simulator(GAME, people).run().outcome, weakref.ref(people)
    del people
    gc.collect()
    assert alive() is None
    assert kept.costs == pytest.approx([0.01, 0])
