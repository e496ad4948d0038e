import html
import json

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
from bestreply.cli import main
from bestreply.reports import save_results, write_sweep_page
from bestreply.scenarios import Results, evolve_scenario


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix != ".sqlite"}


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
    with pytest.raises(ValueError, match="holds the results of other work"):
        save_results(solution, "command")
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
    assert names == ["___up-1.png", "runs.csv", "summary.csv", "sweep.html"]
    assert contents(own) == contents(new)
    assert sweep(measure, {"k": [1, 2]}, 3, out=own).computed == 0
    with pytest.raises(ValueError, match="holds no runs"):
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


def test_a_save_replaces_the_last_one_whole_and_a_refused_one_leaves_nothing(tmp_path):
    results = sweep(lambda seed, k: {"score": k + seed % 3}, {"k": [1, 2]}, 2)
    (mine := tmp_path / "score.png").write_text("mine")
    with pytest.raises(ValueError, match="not written there by bestreply"):
        save_results(results, tmp_path)
    assert [*tmp_path.iterdir()] == [mine]

    mine.rename(tmp_path / "mine.png")
    save_results(Simulator(Game(LpRegression()), Population([0.4, 0.5])).run(), tmp_path)
    written = save_results(results, tmp_path)
    assert {*contents(tmp_path)} == {"mine.png", *(path.name for path in written)}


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
    assert contents(tmp_path / "call") == contents(tmp_path / "command")

    # Its own folder takes it under other fees, and keeps the runs.
    save_results(found.with_fees({"liar": 1}), "command")
    assert pd.read_csv("command/payoffs.csv")["cost_liar"].min() >= 1
    assert evolve_scenario(Scenario.load("s.toml"), out="command").computed == 0
    with pytest.raises(ValueError, match="has no page"):
        save_results(found, "call", "A title")


def test_what_is_no_result_is_refused(tmp_path):
    with pytest.raises(ValueError, match="not a Scenario"):
        save_results(Scenario(), tmp_path / "out")
    assert not [*tmp_path.iterdir()]


def test_a_sweeps_page_lists_every_name_as_it_was_written(tmp_path):
    names = ["a <= 1e-05", *(f"{'long ' * 10}{k}" for k in range(2))]
    page = write_sweep_page(sweep(lambda seed, name: {}, {"name": names}), tmp_path / "s.html")
    assert f"<dd>{html.escape(', '.join(names))}</dd>" in page.read_text(encoding="utf-8")
