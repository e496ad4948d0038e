import html
import json
import warnings

import pandas as pd
import pytest

from bestreply import (
    Game,
    LpRegression,
    Population,
    Scenario,
    Simulator,
    equilibrium,
    read_table,
    sweep,
)
from bestreply.agents import Prior
from bestreply.cli import main
from bestreply.games import LinearMap
from bestreply.reports import (
    new_axes,
    plot_fit,
    plot_reports,
    save_results,
    save_run_plots,
    write_run_page,
    write_sweep_page,
)
from bestreply.reports.page import picture
from bestreply.reports.panels.columns import typeset
from bestreply.reports.plots.legend import add_legend
from bestreply.scenarios import Results, audit, evolve_scenario
from bestreply.sim import (
    bayes_nash,
    find_manipulation,
    improvement_graph,
    linear_equilibria,
    stability,
    worst_case,
)
from bestreply.support.folder import LEDGER
from bestreply.support.printout import Printable, Printout, Table


def contents(folder):
    return {
        file.name: file.read_bytes()
        for file in folder.iterdir()
        if file.name not in ("results.sqlite", LEDGER)
    }


def test_a_saved_run_is_what_the_command_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("x,y\n1,4\n,5\n3,1\n4,6\n5,7\n")
    (tmp_path / "s.toml").write_text("[population]\nsource = 'table'\npath = 't.csv'\nlabel = 'y'")
    assert main(["run", "s.toml", "--out", "command"]) == 0
    table, game = read_table("t.csv", "y"), Game(LpRegression())
    paths = save_results(Simulator(game, table.people).run(), "call", "s", table=table)
    theirs, ours = contents(tmp_path / "command"), contents(tmp_path / "call")
    assert {path.name for path in paths} == {*ours}
    assert ours == theirs

    # A second result takes the place of the first, and of nothing else.
    solution = equilibrium(game, table.people.take([0, 1, 2]))
    with pytest.raises(ValueError, match="this run's population came from"):
        save_results(solution, "call", table=table)
    save_results(solution, "call")
    assert len(pd.read_csv("call/rows.csv")) == 3
    assert not {"trace.csv", "gap.png"} & {*contents(tmp_path / "call")}
    (tmp_path / "call" / "rows.csv").write_text("edited")
    with pytest.raises(ValueError, match="has been edited"):
        save_results(solution, "call")


def test_a_sweep_is_saved_to_its_own_folder_or_a_new_one(tmp_path):
    def measure(seed, k):
        return {"../up": k + seed % 3}

    own, new = tmp_path / "own", tmp_path / "new"
    results = sweep(measure, {"k": [1, 2]}, 3, out=own)
    save_results(Results.load(own), own)
    names = [path.name for path in save_results(results, new)]
    assert names == ["___up-1.png", "runs.csv", "summary.csv", "sweep.html", "sweep.json"]
    assert all(contents(own)[name] == contents(new)[name] for name in names[:3])
    assert sweep(measure, {"k": [1, 2]}, 3, out=own).computed == 0
    with pytest.raises(ValueError, match="holds no"):
        Results.load(new)
    with pytest.raises(ValueError, match="other work"):
        save_results(sweep(measure, {"k": [7]}), own)


def test_a_sweeps_folder_takes_no_other_rows_of_the_same_grid(tmp_path):
    (data := tmp_path / "data.txt").write_text("1")

    def measure(seed, k):
        return {"score": k + float(data.read_text())}

    sweep(measure, {"k": [1, 2]}, 3, out=tmp_path / "own")
    before, fewer = contents(tmp_path / "own"), sweep(measure, {"k": [1, 2]}, 1)
    data.write_text("2")
    for other in (fewer, sweep(measure, {"k": [1, 2]}, 3)):
        with pytest.raises(ValueError, match="other work"):
            save_results(other, tmp_path / "own")
    assert contents(tmp_path / "own") == before


def test_a_save_leaves_other_kinds_alone_and_a_refused_one_leaves_nothing(tmp_path):
    results = sweep(lambda seed, k: {"score": k + seed % 3}, {"k": [1, 2]}, 2)
    (mine := tmp_path / "score.png").write_text("mine")
    with pytest.raises(ValueError, match="not written there by bestreply"):
        save_results(results, tmp_path)
    assert [*tmp_path.iterdir()] == [mine]

    mine.rename(tmp_path / "mine.png")
    save_results(Simulator(Game(LpRegression()), Population([0.4, 0.5])).run(), tmp_path)
    before = contents(tmp_path)
    save_results(results, tmp_path)
    assert "trace.csv" in before
    assert before.items() < contents(tmp_path).items()


def test_a_saved_run_names_the_seed_that_repeats_it(tmp_path):
    run = Simulator(Game(LpRegression()), Population([0.4, 0.5]), seed=7).run()
    save_results(run, tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["seed"] == 7


def test_a_saved_evolution_is_what_the_command_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.toml").write_text(
        "[population]\nsource = 'rows'\ny = [0.4, 0.5]\n[game]\nbounds = [0, 1]\n"
        "[evolution.strategies]\nhonest = 'honest'\nliar = 'best-response'"
    )
    assert main(["run", "s.toml", "--out", "command"]) == 0
    found = evolve_scenario(Scenario.load("s.toml"))
    assert "evolution.png" in [path.name for path in save_results(found, "call")]
    ours, theirs = contents(tmp_path / "call"), contents(tmp_path / "command")
    assert {*ours} == {*theirs}
    assert all(ours[name] == theirs[name] for name in ours if name.endswith((".csv", ".png")))

    # Its own folder takes it under other fees, and keeps the runs.
    save_results(found.with_fees({"liar": 1}), "command")
    assert pd.read_csv("command/payoffs.csv")["cost_liar"].min() >= 1
    assert evolve_scenario(Scenario.load("s.toml"), out="command").computed == 0


def test_what_is_no_result_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a Scenario"):
        save_results(Scenario(), tmp_path / "out")
    assert not [*tmp_path.iterdir()]


def test_a_sweeps_page_lists_every_name_as_it_was_written(tmp_path):
    names = ["a <= 1e-05", *(f"{'long ' * 10}{k}" for k in range(2))]
    page = write_sweep_page(sweep(lambda seed, name: {}, {"name": names}), tmp_path / "s.html")
    text = page.read_text(encoding="utf-8")
    assert all(f"<td>{html.escape(name)}</td>" in text for name in names)


def test_a_measure_whose_name_an_axis_took_is_still_plotted(tmp_path):
    def play(seed, ratio):
        return equilibrium(GAME, Population([0.4, 0.4 + ratio]))

    written = save_results(sweep(play, {"ratio": [0.1, 0.2]}), tmp_path)
    assert "result_ratio.png" in [path.name for path in written]


GAME = Game(LpRegression(), (0, 1))
PAIR = Population([0.4, 0.5])
#: By the stem of its files: how to make a result, and a key of its JSON with the right value.
RESULTS = {
    "run": (lambda: Simulator(GAME, PAIR).run().phases[0], "risk", 0.005),
    "outcome": (lambda: equilibrium(GAME, PAIR).outcome, "predictions", [0.5, 0.5]),
    "stability": (lambda: stability(GAME, Population([0.1, 0.4, 0.9])), "reports", [0, 0.2, 1]),
    "bayes-nash": (lambda: bayes_nash(GAME, Prior([[0.4], [0.5]])), "risk", 0.005),
    "worst-case": (lambda: worst_case(LpRegression(), 3, budget=20), "ratio", 1),
    "lie": (lambda: find_manipulation(GAME, PAIR), "populations", 1),
    "linear-equilibria": (
        lambda: linear_equilibria(Game(LinearMap([[1, 0], [0, 1]]), (0, 1)), PAIR),
        "continuum",
        False,
    ),
    "graph": (
        lambda: improvement_graph(Game(LpRegression(), choices=[0, "truth", 1]), PAIR),
        "price_of_anarchy",
        2,
    ),
    "audit": (lambda: audit(pd.DataFrame({"y": [1, 2, 9]}), "y", effort=0.01), "rows", 3),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_has_a_page_that_opens_with_its_finding_and_its_json(tmp_path, name):
    make, key, value = RESULTS[name]
    written = save_results(make(), tmp_path, notes="A note.")
    record = json.loads((tmp_path / f"{name}.json").read_text())
    page = html.unescape((tmp_path / f"{name}.html").read_text(encoding="utf-8"))
    assert record[key] == pytest.approx(value, rel=1e-5)
    assert record["notes"] == ["A note."]
    assert f"<h1>{typeset(record['finding'])}" in page
    assert name == "outcome" or {"rule", "population", "bounds"} <= {*record["about"]}
    assert page.count("<img") == sum(path.suffix == ".png" for path in written)


def test_a_new_result_needs_only_its_printout(tmp_path):
    class TallyMark(Printable):
        def _printout(self):
            rows = Table(["k"], [[f"row {k}"] for k in range(50)])
            return Printout("a tally", [rows], finding="It is <3.", about=[("rule", "mine")])

    page, record = (
        path.read_text(encoding="utf-8") for path in save_results(TallyMark(), tmp_path)
    )
    assert all(text in page for text in ("<h1>It is &lt;3.", "<dd>mine", "first 40 of 50"))
    assert "row 49" in json.loads(record)["printout"]


def test_a_plot_is_drawn_once_for_the_page_and_its_file(tmp_path, monkeypatch):
    calls = []

    def counting(run, ax):
        calls.append(run)
        return plot_fit(run, ax)

    monkeypatch.setattr("bestreply.reports.contents.plot_fit", counting)
    save_results(equilibrium(GAME, PAIR), tmp_path)
    assert len(calls) == 1


def test_a_lone_page_or_plot_replaces_only_its_like(tmp_path):
    solved, page = equilibrium(GAME, PAIR), tmp_path / "index.html"
    page.write_text('<footer class="small">Made with bestreply.</footer>')  # as in 0.2.0
    for title in "First", "Second":
        assert title in write_run_page(solved, page, title).read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="is no sweep page"):
        write_sweep_page(sweep(lambda seed: {}), page)
    for file, write in (page, write_run_page), (tmp_path / "fit.png", save_run_plots):
        file.write_text("mine")
        with pytest.raises(ValueError, match="bestreply"):
            write(solved, page if file is page else tmp_path)
        assert file.read_text() == "mine"


def test_a_page_measures_any_letter_in_silence_and_leaves_other_warnings_on(tmp_path, monkeypatch):
    run = Simulator(GAME, Population([0.4, 0.5], owner=["東", "西"])).run()
    plot = plot_reports(run, new_axes())
    with warnings.catch_warnings(record=True) as caught, monkeypatch.context() as patch:
        warnings.simplefilter("always")
        patch.delattr(warnings, "catch_warnings")  # which, in threads, restores the wrong filters
        add_legend(plot, [])
        picture(plot, "")
        assert not caught
        plot.figure.savefig(tmp_path / "reports.png")
    assert "Glyph" in str(caught[0].message)
