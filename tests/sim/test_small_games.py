"""Games whose behaviour is known, most of them after Hossain and Shah's examples."""

import numpy as np
import pytest

from bestreply.agents import Honest, Population, Squared
from bestreply.games import Game, LinearMap, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import RandomOrder, RoundRobin, Simulator, Simultaneous, certify

MEAN = Game(LpRegression(), (0, 1))
SCHEDULERS = [RoundRobin(), RandomOrder(), Simultaneous()]


def play(game, peaks, start=None, scheduler=SCHEDULERS[0]):
    game = game if isinstance(game, Game) else Game(LinearMap(game), (0, 1))
    return Simulator(game, Population(peaks), scheduler, start).run()


def test_the_mean_drives_two_agents_to_the_bounds():
    run = play(MEAN, [0.4, 0.5])
    assert run.status == "equilibrium"
    assert run.reports == pytest.approx([0, 1])
    assert run.outcome.ratio == pytest.approx(2)


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_with_three_reports_the_truth_is_an_equilibrium(scheduler):
    run = play(Game(LpRegression(), choices=[0, "truth", 1]), [0.4, 0.5], None, scheduler)
    assert (run.status, run.moves, run.certificate.exact) == ("equilibrium", 0, True)


def test_one_move_settles_equal_peaks():
    run = play(MEAN, [0.5, 0.5], [0.4, 0.4])
    assert (run.status, run.moves) == ("equilibrium", 1)
    assert run.reports == pytest.approx([0.6, 0.4])


def test_simultaneous_moves_overshoot_for_ever():
    run = play(MEAN, [0.5, 0.5], [0.4, 0.4], Simultaneous())
    assert (run.status, run.cycle.period, run.certificate.holds) == ("cycle", 2, False)
    assert np.sort(run.cycle.states, axis=0) == pytest.approx(np.array([[0.4, 0.4], [0.6, 0.6]]))


def test_slow_drift_is_neither_cycle_nor_rest():
    run = play(MEAN, [0.5, 0.5001])
    assert run.status == "equilibrium"
    assert 2400 < run.rounds < 2600
    assert run.reports == pytest.approx([0, 1])


def test_play_can_circle_an_equilibrium():
    matrix = [[1, -1], [1, 1]]
    run = play(matrix, [0, 1], [0, 0])
    assert (run.status, run.cycle.period) == ("cycle", 2)
    assert certify(run.game, run.people, [0.5, 0.5]).holds


def test_a_dying_oscillation_is_no_cycle():
    run = play([[1, -0.999], [1, 1]], [0.0005, 1], [0.3, 0.3])
    assert run.status == "equilibrium"
    assert run.reports == pytest.approx([0.5, 0.5], abs=1e-7)


def test_a_cycle_that_play_only_approaches():
    # The third agent's report halves its distance to the pair's orbit each round.
    matrix = [[1, -1, 0, 0], [1, 1, 0, 0], [-0.2, 0, 1, -0.9], [0, 0, -0.9, 1]]
    run = play(matrix, [0, 1, 0, 0], [0, 0, 1, 1])
    assert (run.status, run.cycle.period) == ("cycle", 2)
    assert run.rounds > 50


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_a_linear_map_with_two_outcomes(scheduler):
    runs = [play([[0.8, -1], [-1.2, 1]], [0, 0], [r, r], scheduler) for r in (0, 1)]
    assert [(run.status, run.moves) for run in runs] == [("equilibrium", 0)] * 2
    assert runs[1].outcome.predictions - runs[0].outcome.predictions == pytest.approx([-0.2, -0.2])


def test_a_negative_diagonal_reverses_the_lie():
    run = play([[-1, 0], [0, 0]], [0.5, 0.25])
    assert (run.status, run.reports.tolist()) == ("equilibrium", [0, 0.25])


@pytest.mark.parametrize("epsilon", [0.5, 0.2, 0.1])
def test_the_price_of_anarchy_of_least_squares_is_unbounded(epsilon):
    x = np.array([0, (1 - epsilon) / 2, (1 + epsilon) / 2, 1])
    fit = np.polyval(np.polyfit(x, [0, 1, 0, 1], 1), x)
    run = Simulator(MEAN, Population([0, fit[1], fit[2], 1], x)).run()
    assert run.status == "equilibrium"
    assert run.reports == pytest.approx([0, 1, 0, 1], abs=1e-4)
    assert run.outcome.ratio == pytest.approx(1 + 1 / epsilon**2, rel=1e-5)


def test_a_cost_of_lying_stops_short_of_the_bounds():
    run = Simulator(MEAN, Population([0.4, 0.5], preference=Squared(lie_cost=1))).run()
    assert (run.status, run.certificate.exact) == ("equilibrium", True)
    assert run.reports == pytest.approx([0.375, 0.525], abs=1e-8)
    # The gain from mending this profile is only 1e-14.
    assert not certify(MEAN, run.people, run.reports + np.array([1e-7, 0])).holds


def test_truth_in_a_crowd_is_no_equilibrium_though_each_gain_is_tiny():
    people = synthetic(100_000, 1)
    certificate = certify(Game(LpRegression()), people, people.y)
    assert certificate.witness.gain < 1e-4 < 0.1 < certificate.gap


@pytest.mark.parametrize(
    "people",
    [
        Population([3.0] * 4, [1, 2, 4, 8]),
        Population([0.0] * 3),
        Population([5.0]),
        synthetic(4, 9),
        Population(1e9 + 3 * np.arange(9), np.arange(9) + 2000),
        synthetic(30, 2).replace(strategy=Honest()),
    ],
    ids=["constant", "zeros", "alone", "wide", "exact", "honest"],
)
def test_games_in_which_nobody_moves(people):
    run = Simulator(Game(LpRegression()), people).run()
    assert (run.status, run.moves) == ("equilibrium", 0)
    assert run.outcome.ratio == pytest.approx(1, abs=1e-12)
    assert "equilibrium" in str(run)
