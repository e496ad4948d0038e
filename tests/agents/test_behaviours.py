import networkx as nx
import numpy as np
import pytest

from bestreply.agents import (
    Absolute,
    Asymmetric,
    BestResponse,
    Cautious,
    Coalition,
    Damped,
    Exaggerate,
    Honest,
    Imitator,
    Learner,
    Noisy,
    Population,
    Preference,
    Squared,
    TruthBiased,
)
from bestreply.games import Game, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator, Simultaneous, certify

OLS = Game(LpRegression(), (0, 1))
PEOPLE = synthetic(20, 2, 1)


def play(game=OLS, people=PEOPLE, rounds=20_000, **changes):
    return Simulator(game, people.replace(**changes)).run(rounds)


@pytest.mark.parametrize("p", [1.5, 2, 3])
def test_damping_cures_a_simultaneous_cycle(p):
    game, people = Game(LpRegression(p), (0, 1)), Population([0.45, 0.5, 0.5, 0.5, 0.55])
    plain, damped = (
        Simulator(game, people.replace(strategy=way), Simultaneous(), [0.3] * 5).run()
        for way in (BestResponse(), Damped(0.15))
    )
    assert (plain.status, damped.status) == ("cycle", "equilibrium")
    assert damped.outcome.predictions == pytest.approx(0.5, abs=1e-8)


@pytest.mark.parametrize(
    "changes",
    [
        {"strategy": Cautious(0)},
        {"preference": Squared(lie_cost=0)},
        {"preference": Absolute()},
        {"preference": Asymmetric(1, 5)},
    ],
)
def test_these_are_plain_best_response(changes):
    assert play(**changes).trace.equals(play().trace)


@pytest.mark.parametrize("lie_power", [1, 2])
def test_dearer_lies_tend_to_honesty(lie_power):
    runs = [play(preference=Squared(lie_cost=k, lie_power=lie_power)) for k in (1e-3, 0.01, 1e4)]
    lies = [run.agents["mean_lie"].mean() for run in runs]
    assert {run.status for run in runs} == {"equilibrium"}
    assert lies[0] > lies[1] > 1e-5 > lies[2]


def test_great_caution_is_honesty():
    assert play(strategy=Cautious(1)).moves == 0


def test_a_shifted_peak_is_aimed_at_but_the_truth_is_scored():
    people = Population([0.4, 0.4], strategy=[BestResponse(), Honest()])
    run = play(people=people, preference=Squared(shift=0.05, factor=1.25))
    assert run.outcome.predictions == pytest.approx([0.55, 0.55])
    assert (run.outcome.risk, run.outcome.ratio) == (pytest.approx(0.15**2), np.inf)


def test_a_users_preference_is_searched_unless_it_is_single_peaked():
    class Logarithmic(Preference):
        def cost(self, predictions, reports, labels):
            return np.log1p(abs(predictions - labels))

    class Declared(Logarithmic):
        single_peaked = True

    people = Population([0.2, 0.5, 0.6])
    searched, exact = (play(people=people, preference=kind()) for kind in (Logarithmic, Declared))
    assert (searched.certificate.exact, exact.certificate.exact) == (False, True)
    assert searched.reports == pytest.approx(exact.reports, abs=1e-6)


def test_truth_bias_undoes_only_useless_lies():
    game = Game(lambda x, y: np.median(y), (0, 1))
    for way, reports in ((BestResponse(), [0, 0.5, 1]), (TruthBiased(), [0.2, 0.5, 0.8])):
        run = Simulator(game, Population([0.2, 0.5, 0.8], strategy=way), start=[0, 0.5, 1]).run()
        assert (run.status, run.reports.tolist()) == ("equilibrium", reports)
    assert play(strategy=TruthBiased()).reports == pytest.approx(play().reports)


def test_a_fixed_exaggeration_is_answered_but_not_certified():
    people = Population([0.6, 0.5], strategy=[Exaggerate(3, centre=0.5), BestResponse()])
    run = play(people=people)
    assert (run.status, run.certificate.players) == ("equilibrium", 1)
    assert run.reports == pytest.approx([0.8, 0.2])


def test_noise_never_settles():
    run = play(people=Population([0.5] * 200), rounds=5, strategy=Noisy(0.01, Honest()))
    assert run.status == "budget"
    assert run.reports.std() == pytest.approx(0.01, rel=0.2)


def test_a_learner_finds_the_lie_that_pays():
    people = Population([0.2, 0.9, 0.9], strategy=[Learner(explore=0), Honest(), Honest()])
    run = play(people=people, rounds=50)
    assert (run.status, run.reports[0]) == ("equilibrium", 0)
    assert play(strategy=Learner(), rounds=50).status == "budget"


def test_imitation_spreads_along_edges_from_the_better_off():
    graph = nx.Graph([(0, 1), (2, 3)])
    people = Population([0.45, 0.1, 0.9, 0.6], strategy=[BestResponse()] + [Imitator(graph)] * 3)
    run = play(people=people, rounds=30)
    assert run.status == "rest"
    assert [run.memory[k]["strategy"] for k in (1, 2, 3)] == [BestResponse(), Honest(), Honest()]
    with pytest.raises(ValueError, match="agent 4 imitates, but is not a node"):
        play(strategy=Imitator(graph))


def test_a_coalition_with_transfers_is_one_agent_with_its_members_rows():
    ways = [Coalition("cartel", transfers=True)] * 5 + [BestResponse()] * 15
    merged = Population(PEOPLE.y, PEOPLE.x, np.maximum(np.arange(20), 4))
    run = play(strategy=ways)
    assert (run.status, run.certificate.exact, run.certificate.players) == ("equilibrium", True, 16)
    assert run.outcome.predictions == pytest.approx(play(people=merged).outcome.predictions)


def test_a_coalition_hurts_no_member_and_can_do_what_none_can_alone():
    game, labels = Game(lambda x, y: y[0] * y[1] * y[2], (0, 1)), [0.6, 0.9, 1.0]
    alone = Population(labels, strategy=[BestResponse(), BestResponse(), Honest()])
    together = alone.replace(strategy=[Coalition(), Coalition(), Honest()])
    assert certify(game, alone, [0, 0, 1]).holds
    assert certify(game, together, [0, 0, 1]).witness.agent == (0, 1)
    # Both gain up to the first one's peak. Beyond it, only transfers would serve.
    assert certify(game, together, [0.6, 1, 1]).holds
    pooled = alone.replace(strategy=[Coalition(transfers=True)] * 2 + [Honest()])
    assert not certify(game, pooled, [0.6, 1, 1]).holds


def test_a_learners_rate_is_the_weight_of_its_latest_cost():
    costs = iter([1.0, 5.0, 7.0, 2.0])

    class Scripted(Preference):
        def cost(self, predictions, reports, labels):
            return next(costs)

    # It tries its three options, goes back to the first, and then sees that cost 2.
    run = play(
        people=Population([0.5]), rounds=5, strategy=Learner(1, 0, 0.1), preference=Scripted()
    )
    assert sorted(run.memory[0]["costs"].values()) == pytest.approx([1.1, 5, 7])
