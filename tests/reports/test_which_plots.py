"""The plots and pages of `equilibria` and `influence` show their tables."""

import json

import numpy as np
import pytest

from bestreply import Game, LpRegression, Population, equilibria, influence, save_results
from bestreply.games import Impartial, LinearMap, TrimmedMean
from bestreply.reports import new_axes, plot_equilibria, plot_influence

JUDGES = Population([6, 7, 7, 8, 8, 9, 9], owner=["<b>$A$", *"BCDEFG"])


def test_few_outcomes_are_drawn_with_their_shares():
    found = equilibria(Game(TrimmedMean(2), (0, 10)), JUDGES, 5)
    ax = plot_equilibria(found, new_axes())
    assert ax.lines[0].get_xydata().tolist() == found.table[["risk", "share"]].to_numpy().tolist()
    marked = {line.get_label(): line.get_xdata()[0] for line in ax.lines}
    assert marked["firm"] == found.firm.outcome.risk
    assert marked["from the truth"] == found.from_truth.outcome.risk


def test_many_outcomes_are_drawn_as_a_distribution():
    found = equilibria(Game(Impartial(TrimmedMean(0)), (0, 10)), JUDGES, 10)
    risks, shares = plot_equilibria(found, new_axes()).lines[0].get_data()
    ends = np.repeat(found.table.risk, found.reached)
    assert list(shares) == pytest.approx([np.mean(ends >= risk) for risk in risks])


def test_a_search_that_finds_nothing_has_a_page(tmp_path):
    game = Game(LinearMap([[0.8, -1], [-1.2, 1]]), (0, 1))
    found = equilibria(game, Population([0.1, 0.1]), 2, max_rounds=0)
    assert (found.best, len(found.table)) == (None, 0)
    save_results(found, tmp_path)
    assert "Play reached no equilibrium" in (tmp_path / "equilibria.html").read_text("utf-8")


def test_searched_changes_are_hollow_and_names_stay_text(tmp_path):
    found = influence(Game(LpRegression(1), (0, 10)), JUDGES, 2)
    up, hollow = plot_influence(found, new_axes()).lines[:2]
    assert up.get_ydata().tolist() == pytest.approx([8, 8, 9])
    assert (hollow.get_markerfacecolor(), list(hollow.get_xdata())) == ("white", [1, 2])
    save_results(influence(Game(TrimmedMean(0), (0, 10)), JUDGES, 1), tmp_path)
    assert json.loads((tmp_path / "influence.json").read_text())["table"][0]["who_up"] == ["<b>$A$"]
    assert "<b>$A" not in (tmp_path / "influence.html").read_text("utf-8")
