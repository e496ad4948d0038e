"""What results may and may not say of the agents who were given."""

import math
import time

import networkx as nx
import numpy as np
import pytest

from bestreply import (
    BestResponse,
    Game,
    Honest,
    LpRegression,
    Population,
    Simulator,
    equilibrium,
    evaluate,
    synthetic,
)
from bestreply.agents import (
    Cautious,
    Coalition,
    Damped,
    Hedge,
    Imitator,
    Noisy,
    Squared,
    TruthBiased,
)
from bestreply.games import CFA, ByItem, Impartial, TrimmedMean
from bestreply.sim import NoDirectMethod, Simultaneous

MEAN = Game(LpRegression(), (0, 1))
LIES = " Play began from lies, and from the truth it may end elsewhere."


class Lazy(Damped):
    def __call__(self, view):
        return view.report


@pytest.mark.parametrize(
    "strategy",
    [
        Cautious(10.0),
        Noisy(0.1),
        Imitator(nx.path_graph(2)),
        TruthBiased(),
        Hedge(),
        Damped(2),
        Lazy(),
        lambda view: view.report,
    ],
)
def test_a_direct_solve_refuses_agents_who_need_not_reach_the_equilibrium(strategy):
    with pytest.raises(NoDirectMethod, match="need not reach the equilibrium"):
        equilibrium(MEAN, Population([0.4, 0.5], strategy=[BestResponse(), strategy]))


def test_damped_agents_end_where_the_direct_solve_says():
    people = synthetic(20, 1).mix({Damped(0.5): 0.5, Honest(): 0.5})
    played = Simulator(MEAN, people).run().outcome.predictions
    assert equilibrium(MEAN, people).outcome.predictions == pytest.approx(played, abs=1e-6)


def test_strategyproofness_is_not_claimed_beside_a_coalition_that_gains():
    people = Population([0.1, 0.4, 0.9, 0.6], strategy=[Coalition()] * 2 + [BestResponse()] * 2)
    game = Game(Impartial(TrimmedMean(0)), (0, 1))
    run = Simulator(game, people).run()
    assert run.agents.gain[:2].sum() > 0.01
    assert not run.outcome.guarantees[0].applies
    assert "may pay here" in str(run)
    assert "cannot pay" in str(Simulator(game, people.replace(strategy=BestResponse())).run())


@pytest.mark.parametrize(("transfers", "applies"), [(False, True), (True, False)])
def test_a_guarantee_for_groups_needs_them_not_to_pay_each_other(transfers, applies):
    people = Population([0, 1, 2], strategy=[Coalition(transfers=transfers)] * 2 + [Honest()])
    found = {each.name: each.applies for each in evaluate(CFA(1, 1), people).guarantees}
    assert (found["strategyproof"], found["group-strategyproof"]) == (False, applies)


def test_a_printout_has_one_line_on_guarantees():
    text = str(Simulator(CFA(1, 1), Population([0, 1, 2])).run())
    assert text.count("strategyproof") == 1
    assert "robustness" not in text


def test_every_result_is_scored_at_the_games_exponent():
    game, people = Game(LpRegression(), (0, 1), q=1), Population([0.1, 0.2, 0.9])
    run = Simulator(game, people).run()  # it ends at 1/3, and the best constant is 0.2
    risk = np.abs(people.y - 1 / 3).mean()
    assert run.outcome.ratio == pytest.approx(risk / (0.8 / 3))
    assert run.history.risk.iloc[-1] == pytest.approx(risk)
    assert equilibrium(game.against("constant").under(LpRegression()), people).outcome.q == 1
    assert evaluate(game.at(math.inf), people).risk == pytest.approx(0.5)
    with pytest.raises(ValueError, match="q must be a number, at least 1"):
        game.at(0)


def test_a_result_says_when_other_equilibria_exist():
    people = Population([0.1, 0.3, 0.4, 0.6, 0.9])
    for solve in equilibrium, lambda *given: Simulator(*given).run():
        assert "other equilibria may exist" in str(solve(TrimmedMean(1), people))
        assert "other equilibria" not in str(solve(TrimmedMean(0), people))


@pytest.mark.parametrize(
    ("run", "finding"),
    [
        (
            lambda: Simulator(MEAN, Population([0.4, 0.5])).run(),
            "At equilibrium, 2 of 2 agents lie, and the mean squared error rises from 0.0025 to"
            " 0.005 (by 100%).",
        ),
        (
            lambda: Simulator(MEAN, Population([0.5, 0.5]), start=[0.4, 0.4]).run(),
            "At equilibrium, 2 of 2 agents lie, and the mean squared error stays at 0.",
        ),
        (
            lambda: Simulator(MEAN, Population([0.5, 0.5]), Simultaneous(), [0.4, 0.4]).run(),
            "Play cycles, and on average the mean squared error rises from 0 to 0.01.",
        ),
    ],
)
def test_a_run_states_its_finding(run, finding):
    assert run()._printout().finding.removesuffix(LIES) == finding


def test_a_population_in_words():
    people = synthetic(20, 1)
    assert people.mix({Honest(): 0.7, BestResponse(): 0.3}).words == "6 of 20 agents best-respond"
    assert people.replace(strategy=Honest()).words == "20 agents, all honest"
    mixed = people.replace(strategy={0: Damped()}).words
    assert mixed == "19 of 20 agents best-respond, 1 plays Damped(step=0.5)"


def test_a_time_limit_breaks_into_one_agents_search():
    fits = []

    def slow(x, y):
        fits.append(time.sleep(0.005))
        return np.sort(y)[1:-1].mean()

    marks = np.random.default_rng(0).uniform(size=40)
    judges = Population(
        marks,
        owner=np.tile(range(4), 10),
        item=np.repeat(range(10), 4),
        preference=Squared(shift=1),
    )
    run = Simulator(Game(ByItem(slow), (0, 1)), judges).run(max_seconds=0.2)
    assert run.timed_out
    assert len(fits) < 1000  # one agent's search takes many thousands
