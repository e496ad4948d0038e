"""Weights and ballots in plots, pages and saved tables."""

import numpy as np
import pandas as pd
import pytest

from bestreply import Game, LpRegression, Population, Simulator, read_table, save_results
from bestreply.agents import Prior
from bestreply.games import Logistic, MeanPoint, Regression, Simplex
from bestreply.reports import new_axes, plot_fit, plot_witness, write_run_page
from bestreply.reports.panels.harm import harm_alone
from bestreply.reports.panels.replay import replay
from bestreply.sim import bayes_nash, equilibrium, find_manipulation

VOTES = pd.DataFrame(
    {"stake": [1, 4, 2], "park": [60, 20, 10], "$pool$": [30, 40, 20], "road": [10, 40, 70]},
    index=pd.Index(["ann", "bo", "cy"], name="voter"),
)


def vote(frame=VOTES):
    table = read_table(frame, ballot_columns="*", agent="voter", weight="stake")
    return table, Simulator(Game(MeanPoint(), Simplex(table.total)), table.people).run()


def line(ax, name):
    return next(line for line in ax.lines if line.get_label() == name).get_xydata()


def test_areas_are_in_proportion_to_weights():
    people = Population([0.3, 0.1, 0.9, 0.5], [3, 1, 4, 2], weight=[3, 1, 4, 2])
    run = Simulator(Game(LpRegression(), (0, 1)), people).run()
    for marks in plot_fit(run, new_axes()).collections[-2:]:
        assert marks.get_sizes() / marks.get_sizes()[0] == pytest.approx([1, 2, 3, 4])
    areas = np.square(replay(run)["scenes"][0]["radii"])
    assert areas / areas[0] == pytest.approx([1, 2, 3, 4], rel=0.01)


def test_a_sample_keeps_the_heaviest():
    y, weight = np.random.default_rng(0).random((10_000, 2)), np.ones(10_000)
    weight[::1000] = 1e6
    solved = equilibrium(Game(MeanPoint(), (0, 1)), Population(y, weight=weight))
    drawn = line(plot_fit(solved, new_axes()), "truth")
    assert len(drawn) == 1500
    assert np.isin(y[::1000], drawn).all()


@pytest.mark.parametrize("rule", [LpRegression(), Regression(Logistic())])
def test_fits_and_harms_are_those_of_repeated_rows(rule):
    y, x = np.array([0.2, 0.6, 0.3, 0.9, 0.7]), np.arange(5.0)
    owner, weight = np.array([0, 0, 1, 2, 3]), [3, 1, 2, 5, 1]
    run = Simulator(Game(rule, (0, 1)), Population(y, x, owner, weight=weight)).run()

    def fit(reports):
        return rule.fit(x.repeat(weight)[:, None], reports.repeat(weight))

    across, up = line(plot_fit(run, new_axes()), "fit to the reports").T
    assert up == pytest.approx(fit(run.reports).predict(across[:, None]), abs=1e-6)
    if rule == LpRegression():
        alone = [y, *(np.where(owner == k, run.reports, y) for k in range(4))]
        squares = [(fit(reports).predict(x[:, None]) - y) ** 2 for reports in alone]
        errors = np.sqrt(np.average(squares, 1, weight))
        assert harm_alone(run) == pytest.approx(errors[1:] - errors[0], abs=1e-9)


def test_the_triangle_keeps_distances_and_names():
    table, run = vote()
    drawn = line(ax := plot_fit(run, new_axes()), "truth")
    apart = [np.linalg.norm(p - p[[1, 2, 0]], axis=1) for p in (drawn, table.people.y)]
    assert apart[0] == pytest.approx(apart[1])
    assert line(ax, "honest outcome")[0] == pytest.approx(np.average(drawn, 0, VOTES["stake"]))
    assert {"park", "$pool$", "road"} <= {text.get_text() for text in ax.texts}


def test_bars_show_the_projects_that_change_most():
    y = np.random.default_rng(0).dirichlet(np.append(np.full(229, 0.02), 1), 40)
    solved = equilibrium(Game(MeanPoint(), Simplex()), Population(y))
    honest, bent = y.mean(axis=0), solved.reports.mean(axis=0)
    ax = plot_fit(solved, new_axes())
    shown = [int(label.get_text().split()[1]) for label in ax.get_yticklabels()]
    assert set(shown) == set(np.argsort(-np.abs(bent - honest))[:16])
    assert (bent < honest)[shown].any()
    widths = [bar.get_width() for bar in ax.patches]
    assert widths == pytest.approx(100 * np.append(honest[shown], bent[shown]))


def test_a_lie_among_many_projects_is_drawn():
    people = Population([(0.4, 0.3, 0.2, 0.1), (0.3, 0.3, 0.2, 0.2)])
    lie = find_manipulation(Game(MeanPoint(), Simplex()), people).witness
    ax, [liar] = plot_witness(lie, new_axes()), {*np.nonzero(lie.reports != people.y)[0]}
    assert line(ax, "their reports")[:, 0] == pytest.approx(100 * lie.reports[liar])
    assert line(ax, "strategic division")[:, 0] == pytest.approx(100 * lie.reports.mean(axis=0))


def test_saved_rows_have_weights_projects_and_their_place(tmp_path):
    table, run = vote()
    save_results(run, tmp_path, table=table)
    rows = pd.read_csv(tmp_path / "rows.csv").set_index(["agent", "coordinate"])
    assert rows.loc[("bo", "road"), ["label", "weight", "table_row"]].tolist() == [40, 4, 1]


@pytest.mark.parametrize("frame", [VOTES, VOTES.assign(road=VOTES["road"] - 5, hall=5)])
def test_a_page_lists_a_voters_shares(frame, tmp_path, visit):
    page = visit(write_run_page(vote(frame)[1], tmp_path / "vote.html"))
    page.type("#agents input", "bo")
    page.click("#agents tbody button")
    cells = page.texts("#picked tbody td")
    assert cells[cells.index("$pool$") + 1] == "40"
    assert len(page.all("#stage .truth")) == (3 if frame is VOTES else 1)


def test_a_bayes_nash_page_has_its_title(tmp_path):
    save_results(bayes_nash(LpRegression(), Prior([[0.4, 0.6]] * 2)), tmp_path)
    page = (tmp_path / "bayes-nash.html").read_text("utf-8")
    assert "<title>Bayes–Nash equilibrium</title>" in page
