"""The explorer's states and frames, with no browser."""

import time
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from bestreply import Game, LpRegression, Population, Scenario, equilibrium
from bestreply.agents import Damped, Honest, Squared
from bestreply.games import CFA, Huber, MovingPhantoms, Regression, Ridge, TrimmedMean, Within
from bestreply.reports.explorer import frame as frames
from bestreply.reports.explorer.frame import Frame
from bestreply.reports.explorer.state import State
from bestreply.reports.plots.ballots import CORNERS

KINDS = {
    "stake-weighted-vote": "number",
    "tug-of-war": "line",
    "meeting-point": "plane",
    "divide-a-fund": "ballots",
}
PAIR = Population([0.4, 0.5])


def opened(game, people=None):
    return State.of(Scenario.load(game) if people is None else Scenario(people, game))


def saved(frame):
    """The run of a frame's file, once that is known to end in the frame's reports and ratio."""
    run = Scenario(**tomllib.loads(frame.scenario())).run()
    assert run.reports == pytest.approx(frame.result.reports, abs=1e-12)
    assert run.outcome.ratio == pytest.approx(frame.result.outcome.ratio)
    assert run.status == frame.result.status
    return run


def test_a_drag_moves_the_equilibrium_and_stops_at_the_bounds():
    state = opened(Game(LpRegression(), (0, 1)), PAIR).selected(1)
    frame = Frame(state.dragged(np.array([0.9, 0.8])))
    assert frame.result.reports == pytest.approx([0, 1])  # so the mean is 0.5, and not 0.6
    assert frame.figures["ratio"] == f"{(0.1**2 + 0.3**2) / (2 * 0.2**2):.3f}"
    assert frame.gains.tolist() == [1, -1]
    assert state.dragged(np.array([0.9, 7])).people.y.tolist() == [0.4, 1]
    assert state.people.y.tolist() == [0.4, 0.5]


def test_a_ballot_lands_where_it_is_dropped_or_on_the_nearest_edge():
    state = opened("divide-a-fund")
    assert state.dragged([0.2, 0.3, 0.5] @ CORNERS).people.y[0] == pytest.approx([0.2, 0.3, 0.5])
    assert state.dragged([0.55, 0.5, -0.05] @ CORNERS).people.y[0] == pytest.approx(
        [0.525, 0.475, 0]
    )


@pytest.mark.parametrize("name", KINDS)
def test_every_rule_mode_and_change_of_agents_saves_to_what_is_shown(name):
    state = opened(name)
    assert state.drawing == KINDS[name]
    state = state.selected(2).removed().added().dragged(state.window.mean(axis=0))
    assert len(state.people) == len(opened(name).people)
    if name == "stake-weighted-vote":
        assert saved(Frame(state)).people.weight.tolist() == [45, 15, 10, 8, 5, 3, 2, 8]
    for rule in state.rules.keys() - {"Geometric median", "Normalised median"}:  # searched, slowly
        changed = state.with_rule(rule)
        for key, (_, lo, _, step) in changed.settings().items():
            changed = changed.with_setting(key, lo + 5 * step)
            assert changed.settings()[key][0] == pytest.approx(lo + 5 * step)
        saved(Frame(changed))
    mixed = state.with_strategy("Learns by Hedge").with_scheduler("In random order")
    assert saved(Frame(replace(mixed, seed=5).in_mode("play", 3))).rounds == 3
    saved(Frame(state.in_mode("liar").dragged(state.window[1])))


@pytest.mark.parametrize(
    "game",
    [
        Game(Regression(Huber(0.123456789), Ridge(0.3)), Within(0.5), q=1),
        Game(CFA(1 / 3, 0.25)),
        Game(LpRegression(), choices=[0, "truth", 1], benchmark="constant"),
    ],
    ids=["huber", "cfa", "choices"],
)
def test_ready_objects_are_saved_by_name(game):
    tastes = [Squared(shift=0.01), Squared(), Squared()]
    people = Population(
        [0.2, 0.5, 0.9], strategy=[Damped(0.7), Honest(), Damped(0.7)], preference=tastes
    )
    run = saved(Frame(opened(game, people)))
    assert repr(run.game.mechanism) == repr(game.mechanism)
    assert [*run.people.strategies, *run.people.preferences] == [*people.strategies, *tastes]


def test_names_stay_text_in_the_file():
    names = ['"]\n[game]\np = 9 #', "\\u0041 '''\x7f\x00", "007", "😀 né"]
    ballots = pd.DataFrame([[50, 50, 0], [10, 20, 70], [0, 0, 100], [5, 90, 5]], columns=names[:3])
    run = saved(Frame(opened(MovingPhantoms(), Population(ballots, owner=names))))
    assert (run.people.names.tolist(), run.people.coordinates) == (names, tuple(names[:3]))
    assert run.game.total == 100


def test_a_users_rule_is_played_called_a_search_and_passed_in_as_the_file_says():
    def midrange(x, y):
        return np.full(len(y), (y.min() + y.max()) / 2)

    frame = Frame(opened(Game(midrange, (0, 1)), Population([0.2, 0.7])))
    assert frame.result.reports == pytest.approx([0, 1], abs=1e-4)
    assert "search finds no better report" in frame.words[0]
    assert "ther equilibria may exist" in " ".join(frame.words)
    assert '#   data["game"]["mechanism"] = my_mechanism\n' in frame.scenario()
    data = tomllib.loads(frame.scenario())
    data["game"]["mechanism"] = midrange
    assert Scenario(**data).run().reports == pytest.approx(frame.result.reports)


def test_one_of_several_equilibria_is_called_so():
    people = Population([0.1, 0.3, 0.4, 0.6, 0.9])
    assert "one of several" in Frame(opened(Game(TrimmedMean(1), (0, 1)), people)).words[0]


def test_steps_follow_play_and_its_gap():
    state = opened(Game(LpRegression(), (0, 1)), PAIR)
    frame = Frame(state.in_mode("play", 2))
    assert frame.result.reports == pytest.approx([0.1, 0.9])
    assert np.array(frame.marks["gaps"]) == pytest.approx(np.array([[0, 0.05], [1, 0.1], [2, 0.1]]))
    assert not frame.settled
    assert "stopped before it was over" in frame.words[0]
    assert Frame(state.in_mode("play", 4)).settled


def test_play_cut_short_says_so_and_saves_to_the_same_round(monkeypatch):
    monkeypatch.setattr(frames, "PLAY_SECONDS", 0.02)
    frame = Frame(opened("linear-spiral"))
    assert "stopped before it was over" in frame.words[0]
    assert saved(frame).rounds == frame.result.rounds


def test_the_liar_sees_its_cost_against_its_best_response_and_the_truth():
    state = opened(Game(LpRegression(), (0, 1)), Population([0.4, 0.45])).in_mode("liar")
    state = state.selected(1).dragged(np.array([0.5, 0.9]))
    frame = Frame(state)  # the other answers 0, so the mean is 0.45; to the truth it answers 0.35
    assert frame.result.reports == pytest.approx([0, 0.9])
    assert frame.figures == {"your cost": "0", "with the truth": "0.0025", "best response": "0"}
    assert frame.words[0] == "Your lie pays."
    frame = Frame(state.dragged(np.array([0.5, 0.2])))  # the other answers 0.6
    assert frame.marks["best"][0, 1] == pytest.approx(0.3)
    assert frame.words[0] == "Your lie gains you nothing."


@pytest.mark.parametrize(
    ("name", "rule"),
    [("tug-of-war", "Least absolute deviations"), ("divide-a-fund", "Independent markets")],
)
def test_no_liar_wins_under_a_strategyproof_rule(name, rule):
    state, rng = opened(name).with_rule(rule).in_mode("liar"), np.random.default_rng(0)
    verdicts = {
        Frame(state.selected(row).dragged(rng.uniform(*state.window))).words[0] for row in range(12)
    }
    assert verdicts == {"Your lie gains you nothing.", "Your lie backfires."}


def test_the_liar_sees_a_cost_below_zero():
    class Paid:
        def cost(self, predictions, reports, labels):
            return -predictions

    people = Population([0.4, 0.6], strategy=Honest(), preference=Paid())
    figures = Frame(opened(Game(LpRegression(), (0, 1)), people).in_mode("liar")).figures
    assert [*figures.values()] == ["-0.5", "-0.5", "-0.8"]


def test_bounds_are_widened_to_hold_every_truth():
    state = opened(LpRegression(), PAIR).with_bounds(0.45, 2)
    expected = equilibrium(Game(LpRegression(), (0.4, 2)), PAIR)
    assert Frame(state).result.reports == pytest.approx(expected.reports)


def test_a_rule_that_fails_or_takes_too_long_is_a_message(monkeypatch):
    def slow(x, y):
        time.sleep(0.01)
        return np.full(len(y), y.mean())

    failed = Frame(opened(lambda x, y: 1 / 0, PAIR))
    assert (failed.result, failed.figures) == (None, {})
    assert "ZeroDivisionError" in failed.problem
    monkeypatch.setattr(frames, "PATIENCE", 0.05)
    assert "took over 0.05 seconds" in Frame(opened(slow, PAIR).in_mode("play", 50)).problem


def test_what_is_not_on_offer_is_refused():
    state = opened(LpRegression(), PAIR)
    for change in state.with_rule, state.with_strategy, state.with_scheduler:
        with pytest.raises(ValueError, match="choose one of"):
            change("print(1)")
    with pytest.raises(ValueError, match="at least one agent"):
        state.removed().removed()
    with pytest.raises(ValueError, match=r"at most one feature.*not 3 agents"):
        opened(LpRegression(), Population([1, 2, 3], np.eye(3)[:, :2]))


def test_a_lie_and_the_truth_are_answered_alike_where_equilibria_are_many():
    state = opened(Game(TrimmedMean(1), (0, 1)), Population([0.4, 0.1, 0.1, 0.2, 0.1]))
    figures = Frame(state.in_mode("liar")).figures  # the firm equilibrium would cost it 0.0711
    assert figures["your cost"] == figures["with the truth"] == "0.04"
