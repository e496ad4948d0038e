import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bestreply.scenarios import Results, Scenario, sweep

SCENARIO = Scenario({"n": 8, "d": 1}, sweep={"population.strategic": [0.5, 1]}, replications=3)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_resuming_computes_only_what_is_new(tmp_path):
    assert sweep(SCENARIO, out=tmp_path).computed == 6
    assert sweep(SCENARIO, out=tmp_path).computed == 0
    larger = SCENARIO.replace({"population.strategic": [0.25, 0.5, 1.0]}, 4)
    resumed = sweep(larger, out=tmp_path)
    assert resumed.computed == 6
    for runs in (resumed.runs, Results.load(tmp_path).runs):
        pd.testing.assert_frame_equal(runs, sweep(larger).runs, check_exact=True)
    written = pd.read_csv(tmp_path / "runs.csv", dtype=str)
    assert [*map(float, written["ratio"])] == resumed.runs["ratio"].tolist()
    assert resumed.versions[0]["numpy"] == np.__version__


def test_grids_with_no_point_in_common_add_up(tmp_path):
    for shares in [0.5], [1]:
        sweep(SCENARIO, {"population.strategic": shares}, out=tmp_path)
    assert sweep(SCENARIO, out=tmp_path).computed == 0


def test_a_folder_in_which_all_failed_is_free(tmp_path):
    with pytest.raises(ZeroDivisionError):
        sweep(lambda seed, k: 1 / 0, {"k": [1]}, out=tmp_path)
    assert sweep(SCENARIO, out=tmp_path).notes == ("Reused 0 of 6 runs from the store.",)


def test_another_spelling_is_the_same_sweep(tmp_path):
    sweep(SCENARIO, out=tmp_path)
    respelt = {"population": {"D": 1, "n": 8, "noise": 0.25}, "game": {"mechanism": "LP", "p": 2.0}}
    assert sweep(Scenario(**SCENARIO.as_dict() | respelt), out=tmp_path).computed == 0


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"population": {"n": 9, "d": 1}}, "population.n"),
        ({"seed": 1}, "seed"),
        ({"game": {"max_lie": "10%"}}, "game.max_lie"),
        ({"play": {"tol": 0.01}}, "play.tol"),
        ({"events": [{"kind": "leave", "agents": [0]}]}, "events"),
        ({"sweep": {"population.strategic": [0.5, 1], "game.p": [2]}}, "sweep.game.p"),
    ],
)
def test_other_work_is_refused_and_changes_nothing(tmp_path, change, named):
    sweep(SCENARIO, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=f"other work, which differs in {named}"):
        sweep(Scenario(**SCENARIO.as_dict() | change), out=tmp_path)
    assert contents(tmp_path) == before


def test_a_changed_table_is_never_reused(tmp_path):
    def run(text):
        (tmp_path / "t.csv").write_text(text)
        people = {"source": "table", "path": "t.csv", "label": "y"}
        return sweep(Scenario(people, folder=tmp_path), out=tmp_path / "out")

    run("y\n1\n2\n4\n")
    assert run("y\r\n1.0\r\n2\r\n4\r\n").computed == 0
    changed = run("y\n1\n2\n5\n")
    assert (changed.computed, changed.runs["bounds_hi"][0]) == (1, 5)


def test_only_failed_runs_are_tried_again(tmp_path):
    def measure(seed):
        return {"v": float((tmp_path / "input").read_text()) if seed == 0 else 1.0}

    assert sweep(measure, replications=3, out=tmp_path / "out").counts["error"] == 1
    (tmp_path / "input").write_text("5")
    again = sweep(measure, replications=3, out=tmp_path / "out")
    assert (again.computed, again.runs["v"].tolist()) == (1, [5, 1, 1])


def test_a_finished_run_is_committed_while_the_next_is_still_going(tmp_path):
    def measure(seed):
        deadline = time.monotonic() + 20
        while seed and not len(Results.load(tmp_path).runs) and time.monotonic() < deadline:
            time.sleep(0.05)
        return {"stored": len(Results.load(tmp_path).runs)}

    assert sweep(measure, replications=2, out=tmp_path).runs["stored"].tolist() == [0, 1]


@pytest.mark.parametrize("own_first", [False, True])
def test_a_file_that_is_not_the_folders_own_is_kept(tmp_path, own_first):
    if own_first:
        sweep(SCENARIO, out=tmp_path)
    (tmp_path / "runs.csv").write_text("my notes")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"runs\.csv was not written there by bestreply"):
        sweep(SCENARIO, out=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE mine (a)", "another program's database"),
        ("CREATE TABLE t (a); PRAGMA application_id = 1112690764; PRAGMA user_version = 4", "n 4"),
        (None, "not a database"),
    ],
)
def test_a_store_that_cannot_be_read_is_kept(tmp_path, script, message):
    if script:
        with closing(sqlite3.connect(tmp_path / "results.sqlite")) as db:
            db.executescript(script)
    else:
        (tmp_path / "results.sqlite").write_text("my notes " * 100)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=message):
        sweep(SCENARIO, out=tmp_path)
    assert contents(tmp_path) == before


def test_an_unwritable_folder_is_refused_before_any_run(tmp_path):
    (tmp_path / "file").touch()
    for out in (tmp_path / "file", tmp_path / "file" / "below"):
        with pytest.raises(ValueError, match="cannot write to"):
            sweep(lambda seed: pytest.fail("it ran"), out=out)


def test_a_version_1_store_opens(tmp_path):
    with closing(sqlite3.connect(tmp_path / "results.sqlite")) as db:
        db.executescript((Path(__file__).parent / "store-version-1.sql").read_text())
    results = Results.load(tmp_path)
    assert results.axes == ("play.scheduler",)
    assert results.runs["status"].tolist() == ["equilibrium"] * 2 + ["cycle"] * 2
    assert results.summary["moves"][0] == 1
