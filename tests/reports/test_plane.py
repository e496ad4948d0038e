"""Plots and replays of points."""

import numpy as np
import pytest

from bestreply.agents import Population
from bestreply.games import BoundingBox, Game, LeftRightMiddle, MeanPoint
from bestreply.reports import new_axes, plot_fit, plot_orbit, plot_reports
from bestreply.reports.panels.replay import replay
from bestreply.scenarios import Scenario, synthetic_points
from bestreply.sim import Simulator, Simultaneous, equilibrium


def drawn(ax):
    """The points of each line, by its name in the legend."""
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    return dict(zip(names, (line.get_xydata() for line in ax.lines), strict=True))


def test_the_plot_shows_the_run_to_scale():
    run = Scenario.load("meeting-point").run()
    lines = drawn(ax := plot_fit(run, new_axes()))
    assert ax.get_aspect() == 1
    assert np.array_equal(lines["truth"], run.people.y)
    assert np.array_equal(lines["report"], run.reports)
    assert lines["honest outcome"][0] == pytest.approx(run.people.y.mean(axis=0))
    assert lines["outcome"][0] == pytest.approx(run.reports.mean(axis=0))
    assert lines["outcome by round"][-1] == pytest.approx(run.reports.mean(axis=0))
    ends = [line.get_ydata()[-1] for line in plot_reports(run, new_axes()).lines[1::2]]
    assert ends == run.reports.ravel().tolist()


def test_the_plot_shows_advice_and_owns_up_to_what_it_leaves_out():
    solved = equilibrium(Game(BoundingBox((2, 0.5, 0))), synthetic_points(2000, 3))
    ax = plot_fit(solved, new_axes())
    assert drawn(ax)["advice"].tolist() == [[2, 0.5]]
    notes = " ".join(ax.texts[0].get_text().split())
    assert "1,500 of the 2,000 agents. The first 2 of 3 coordinates." in notes


def test_points_on_a_line_are_stacked():
    run = Simulator(Game(LeftRightMiddle()), Population([[4], [0], [1]])).run()
    lines = drawn(plot_fit(run, new_axes()))
    assert lines["truth"].tolist() == [[4, 3], [0, 1], [1, 2]]
    assert lines["expected outcome"].tolist() == [[2, 0]]


def test_an_orbit_names_its_coordinates():
    people, start = Population([(0.5, 0.4)] * 4), np.zeros((4, 2))
    run = Simulator(Game(MeanPoint(), (0, 1)), people, Simultaneous(), start).run()
    assert plot_orbit(run, new_axes()).get_ylabel() == "report of agent 0, coordinate 1"


def test_each_frame_of_the_replay_has_the_mean_of_its_reports():
    run = Scenario.load("meeting-point").run()
    frames = replay(run)["frames"]
    assert len(frames) == run.moves + 1
    for frame in frames:
        mean = np.mean([frame["reports_x"], frame["reports"]], axis=1)
        assert frame["fit_x"] + frame["fit"] == pytest.approx(mean, abs=1e-4)
    after_last_move = np.transpose([frames[-1]["reports_x"], frames[-1]["reports"]])
    assert after_last_move == pytest.approx(run.reports, abs=1e-4)
