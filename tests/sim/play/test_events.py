import numpy as np
import pytest

from bestreply.agents import BestResponse, Honest, Learner, Population
from bestreply.games import CFA, Game, Logistic, LpRegression, Regression, Within
from bestreply.scenarios import synthetic
from bestreply.sim import (
    Change,
    ChangeAdvice,
    ChangeGame,
    Join,
    Leave,
    ShiftLabels,
    Simulator,
    Simultaneous,
    Switch,
    equilibrium,
)

MEAN = Game(LpRegression(), (0, 1))
PAIR = Population([0.4, 0.5])


def test_play_settles_again_after_each_event():
    events = [
        Join(synthetic(5, 2, 9)),
        Leave([0, 21]),
        Switch(Honest(), range(1, 8)),
        ShiftLabels(0.1, [3, 12]),
        ChangeGame(LpRegression(3)),
    ]
    seen, game = [], Game(LpRegression(), (0, 1.2))
    run = Simulator(game, synthetic(20, 2), events=events, observers=[seen.append]).run()
    assert [len(phase.people) for phase in run.phases] == [20, 25, 23, 23, 23, 23]
    assert [step.event for step in seen if isinstance(step, Change)] == events
    for phase in run.phases:
        assert phase.status == "equilibrium"
        exact = equilibrium(phase.game, phase.people).outcome.predictions
        assert phase.outcome.predictions == pytest.approx(exact, abs=1e-6)
    assert run.trace["move"].tolist() == list(range(run.moves))
    assert run.history.groupby("phase")["moves"].sum().tolist() == [p.moves for p in run.phases]
    assert "2 agents left" in str(run)


def test_an_equilibrium_with_events_to_come_ends_only_a_phase():
    people = PAIR.replace(strategy=Honest())
    events = [Switch(BestResponse(), at=10**9), ShiftLabels(0.1, at=50)]
    simulator = Simulator(MEAN, people, events=events)
    assert simulator.run(0).status == "budget"
    run = simulator.run()
    assert [phase.began for phase in run.phases] == [0, 50, 10**9]
    assert run.phases[1].reports == pytest.approx([0.5, 0.6])
    assert (run.status, run.rounds < 20) == ("equilibrium", True)
    assert "idle ones before events" in str(run)


def test_a_timed_event_cuts_compiled_play_short():
    run = Simulator(MEAN, Population([0.5, 0.5001]), events=[Leave([1], at=7)]).run()
    assert (run.phases[0].status, run.phases[0].rounds) == ("budget", 7)
    assert run.reports == pytest.approx([0.5])


@pytest.mark.parametrize(("at", "report"), [(40, 0.4), (41, 0.6)])
def test_a_cycle_goes_on_turning_until_the_event(at, report):
    events = [Switch(Honest(), at=at)]
    run = Simulator(MEAN, Population([0.5, 0.5]), Simultaneous(), [0.4, 0.4], events=events).run()
    assert (run.phases[0].status, run.status) == ("cycle", "equilibrium")
    assert run.phases[0].reports == pytest.approx([report, report])


def test_rows_keep_their_bounds_when_others_leave():
    game = Game(LpRegression(), ([0, 0.3, 0.45], [1, 0.5, 0.7]))
    run = Simulator(game, Population([0.1, 0.4, 0.6]), events=[Leave([0])]).run()
    assert run.reports.tolist() == [0.3, 0.7]
    assert run.agents.index.tolist() == [1, 2]


def test_reports_follow_bounds_that_move():
    run = Simulator(Game(LpRegression(), Within(0.1)), PAIR, events=[ShiftLabels(1)]).run()
    assert run.start == pytest.approx([1.26, 1.35])


def test_advice_can_change():
    game = Game(CFA(0.5, 2.5))
    run = Simulator(game, Population([0, 1, 4, 9]), events=[ChangeAdvice(3)]).run()
    assert [phase.outcome.predictions[0] for phase in run.phases] == [2.5, 3]


def test_memory_follows_its_agent_and_ends_with_a_switch():
    people = Population([0.1, 0.4, 0.9], owner=list("abc"), strategy=Learner())
    events = [Leave(["a"], at=3), Switch(Learner(2), "c", at=3)]
    run = Simulator(MEAN, people, events=events).run(4)
    assert {name: len(memory["costs"]) for name, memory in run.memory.items()} == {"b": 3, "c": 0}


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (Leave([5]), "no agent is called 5"),
        (Leave([0, 1]), "every agent would leave"),
        (Join(Population([0.5], [1])), "1 features, not 0"),
        (Join(Population([0.5], owner=[1])), "newcomer is called 1"),
        (ShiftLabels(0.55), "exclude the true label 1.05 of row 1"),
        (ShiftLabels(np.zeros(3)), "3 entries but 2 rows"),
        (ChangeAdvice(1), "takes no advice"),
    ],
)
def test_a_bad_event_is_named_and_loses_nothing(event, message):
    simulator = Simulator(MEAN, PAIR, events=[event])
    with pytest.raises(ValueError, match=message):
        simulator.run()
    assert simulator.result().reports == pytest.approx([0, 1])


@pytest.mark.parametrize(("rule", "named"), [(Regression(Logistic()), 1), (LpRegression(3), 0)])
def test_phases_on_different_scales_name_them(rule, named):
    people = Population([0.2, 0.7, 0.6], [0, 1, 3])
    text = str(Simulator(Game(LpRegression()), people, events=[ChangeGame(rule)]).run())
    for risk, fit in ("squared error", "linear"), ("logistic deviance", "generalised linear"):
        assert text.count(f"(in mean {risk}, against the best {fit} fit)") == named
