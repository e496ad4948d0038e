import numpy as np
import pytest

from bestreply.agents import BestResponse, Exaggerate, Honest
from bestreply.games import Game, LpRegression
from bestreply.reports import new_axes, plot_evolution
from bestreply.reports.plots.style import COLOURS
from bestreply.scenarios import evolve, synthetic

GAME, PEOPLE = Game(LpRegression(), (0, 1)), synthetic(4, 1, seed=3)
TWO = {"honest": Honest(), "$liar$": BestResponse()}


def drawn(found):
    """The legend's names, the points marked stable, and the axes."""
    ax = plot_evolution(found, new_axes())
    ax.figure.canvas.draw()
    filled = [line for line in ax.lines if line.get_marker() == "o" and line.get_markersize() == 8]
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    return names, filled[0].get_xydata() if filled else None, ax


def test_two_strategies_are_on_a_line():
    found = evolve(GAME, PEOPLE, TWO)
    names, stable, ax = drawn(found)
    assert names == ["honest", "$liar$", "switching to $liar$ pays", "stable"]
    assert stable[:, 0].tolist() == [4]
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), found.payoffs["cost_$liar$"])


def test_the_honest_strategy_has_the_first_colour_wherever_it_is_listed():
    ax = drawn(evolve(GAME, PEOPLE, {"liar": BestResponse(), "true": Honest()}))[2]
    assert {line.get_label(): line.get_color() for line in ax.lines}["true"] == COLOURS[0]


def test_three_are_on_a_simplex():
    found = evolve(GAME, PEOPLE, TWO | {"loud": Exaggerate(2)}, {"loud": -1})
    names, stable, ax = drawn(found)
    assert "path of imitation" in names
    np.testing.assert_allclose(stable, [[0.5, np.sqrt(3) / 2]])
    np.testing.assert_allclose(ax.lines[1].get_xydata()[-1], stable[0], atol=1e-3)


def test_runs_that_were_cut_short_are_marked():
    names, _, ax = drawn(evolve(GAME, PEOPLE, TWO, play={"max_rounds": 1}))
    assert "runs did not all settle" in names
    assert "were cut short" in " ".join(text.get_text().replace("\n", " ") for text in ax.texts)


def test_four_are_refused():
    with pytest.raises(ValueError, match="two or three strategies can be drawn, not 4"):
        plot_evolution(evolve(GAME, synthetic(2, 0), dict.fromkeys("abcd", Honest())))
