import networkx as nx
import numpy as np
import pytest

from bestreply.agents import Exaggerate, Hedge, Honest, Imitator
from bestreply.games import Game, LpRegression
from bestreply.reports import new_axes, plot_regret, plot_shares, save_run_plots
from bestreply.scenarios import synthetic
from bestreply.sim import Simulator, Simultaneous, equilibrium

GAME, PEOPLE = Game(LpRegression(), (0, 1)), synthetic(12, 1)


def names(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_regret_is_drawn_by_strategy_and_says_against_what():
    people = PEOPLE.replace(strategy=[Hedge()] * 8 + [Honest()] * 4)
    run = Simulator(GAME, people, Simultaneous()).run(30)
    ax = plot_regret(run, new_axes())
    assert names(ax) == ["Hedge(levels=11) × 8", "Honest × 4"]
    ends = [line.get_ydata()[-1] for line in ax.lines[:2]]
    assert ends == pytest.approx([run.regret[:8].mean(), run.regret[8:].mean()])
    assert "Against every allowed report" in ax.texts[0].get_text()
    assert "Against 5 evenly spaced" in plot_regret(run, new_axes(), levels=5).texts[0].get_text()
    with pytest.raises(ValueError, match="needs a Run"):
        plot_regret(equilibrium(GAME, PEOPLE), new_axes())


def test_shares_are_drawn_and_saved_when_they_change(tmp_path):
    people = PEOPLE.replace(strategy=Imitator(nx.cycle_graph(12), mutation=0.2))
    run = Simulator(GAME, people).run(10)
    ax = plot_shares(run, new_axes())
    assert names(ax) == ["Honest", "BestResponse"]
    assert ax.lines[0].get_ydata().tolist() == run.history["share_Honest"].tolist()
    assert tmp_path / "shares.png" in save_run_plots(run, tmp_path)


def test_many_strategies_are_gathered():
    run = Simulator(GAME, PEOPLE.replace(strategy=[Exaggerate(k) for k in range(12)])).run()
    ax = plot_shares(run, new_axes())
    assert np.sum([line.get_ydata() for line in ax.lines], axis=0) == pytest.approx(1)
    assert names(ax)[6:] == ["all others"]
    assert names(plot_regret(run, new_axes()))[6:] == ["all others × 6"]
