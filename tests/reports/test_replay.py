"""What a page is given to show: the replay's frames, each agent's harm, and numbers."""

from itertools import pairwise

import numpy as np
import pytest

from bestreply.agents import Population
from bestreply.games import Game, LpRegression
from bestreply.reports import write_run_page, write_sweep_page
from bestreply.reports.panels import agents
from bestreply.reports.panels.columns import typeset
from bestreply.reports.panels.harm import harm_alone
from bestreply.reports.panels.replay import replay
from bestreply.scenarios import Scenario, synthetic
from bestreply.sim import RandomSubsets, Simulator, Simultaneous, Turns, equilibrium, evaluate

GAME = Game(LpRegression(), (0, 1))


def states(run):
    return [frame["reports"] for frame in replay(run)["frames"]]


def test_the_replay_holds_the_real_moves():
    frames = replay(Simulator(GAME, Population([0.4, 0.5])).run())["frames"]
    reports = [frame["reports"] for frame in frames]
    np.testing.assert_allclose(reports[:4], [[0.4, 0.5], [0.3, 0.5], [0.3, 0.7], [0.1, 0.7]])
    fits = [frame["fit"][0] for frame in frames]
    np.testing.assert_allclose(fits, np.mean(reports, axis=1), atol=1e-6)


def test_a_simultaneous_round_is_one_frame():
    frames = replay(Scenario.load("mean-cycle").run())["frames"]
    assert [frame["reports"] for frame in frames[:3]] == [[0.4, 0.4], [0.6, 0.6], [0.4, 0.4]]
    assert frames[0]["caption"] == "The start: 2 of 2 agents away from the truth."
    assert frames[1]["caption"].endswith("by agent 0 and agent 1 at once.")


@pytest.mark.parametrize("scheduler", [Simultaneous(), RandomSubsets()])
@pytest.mark.parametrize(("agents", "limit"), [(5, 1000), (40, 1000), (40, 50)])
def test_only_states_that_occurred_are_shown(scheduler, agents, limit):
    people = Population(np.linspace(0.1, 0.8, agents) ** 2)
    rounds = Simulator(GAME, people, scheduler).run(4).replay(range(5))
    occurred = np.array([*rounds])
    shown = states(Simulator(GAME, people, scheduler, trace_limit=limit).run(4))
    assert len(shown) > 2
    for state in shown:
        assert np.abs(occurred - state).max(axis=1).min() < 1e-5


def test_a_round_may_mix_moves_at_once_and_in_turn():
    def mixed(_):
        yield Turns([0, 1], together=True)
        yield Turns([2, 3])

    run = Simulator(GAME, Population([0.3, 0.4, 0.6, 0.7]), mixed).run(1)
    assert (run.moves, run.phases[0].trace_stops.tolist()) == (4, [2, 3, 4])


def test_moves_too_small_to_see_are_one_last_step():
    run = Scenario.load("timed-events").run().phases[1]
    frames = replay(run)["frames"]
    drawn = [np.append(frame["reports"], frame["fit"]) for frame in frames]
    assert min(np.abs(b - a).max() for a, b in pairwise(drawn)) > 1 / 150
    assert "too small to see" in frames[-1]["caption"]
    np.testing.assert_allclose(sorted(frames[-1]["reports"]), np.sort(run.reports), atol=1e-6)


def test_a_slow_drift_is_not_folded_away():
    run = Simulator(GAME, Population([0.5, 0.5005])).run()
    assert np.abs(np.diff(states(run), axis=0)).max() < 0.1


@pytest.mark.parametrize("p", [2, 1.5])
@pytest.mark.parametrize("rows_each", [1, 3])
def test_harm_alone_is_that_of_a_fresh_fit(p, rows_each):
    data = synthetic(12, 1)
    people = Population(data.y, data.x, np.arange(12) % (12 // rows_each))
    run = Simulator(game := Game(LpRegression(p), (0, 1)), people).run(3)
    alone = (np.where(people.owner == k, run.reports, people.y) for k in range(len(people)))
    errors = [evaluate(game, people, reports).risk for reports in (people.y, *alone)]
    errors = np.array(errors) ** (1 / run.outcome.q)
    np.testing.assert_allclose(harm_alone(run), errors[1:] - errors[0], atol=1e-7)


def test_a_cost_within_the_tolerance_of_play_is_zero():
    run = Simulator(GAME, Population([0.4, 0.5]), start=[0, 1 - 1e-9]).run()
    assert 0 < run.costs[1][1] < 1e-15
    assert run.resolved_costs()[1].tolist() == [pytest.approx(0.01), 0]


def test_exponents_are_typeset_but_names_are_not():
    assert typeset("“1e-05” gains 5.6e-17 <= 1e+20") == "“1e-05” gains 5.6 × 10⁻¹⁷ ≤ 1 × 10²⁰"


def test_past_the_limit_a_page_says_what_it_leaves_out(tmp_path, monkeypatch):
    monkeypatch.setattr(agents, "MOST_AGENTS", 20)
    path = write_run_page(equilibrium(GAME, synthetic(50, 1)), tmp_path / "run.html")
    assert "Only the 20 most affected of the 50 agents" in path.read_text(encoding="utf-8")


def test_a_sweeps_page_needs_a_sweep(tmp_path):
    with pytest.raises(ValueError, match="Results, not a list"):
        write_sweep_page([], tmp_path / "sweep.html")
