import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bestreply.agents import Population
from bestreply.scenarios import Results, Scenario, sweep
from bestreply.scenarios.sweeps.fingerprint import fingerprint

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


def test_another_spelling_is_the_same_study(tmp_path):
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
        ({"sweep": {"population.strategic": [0.1]}}, "sweep"),
        ({"sweep": {"population.strategic": [0.5, 1], "game.p": [2]}}, "sweep.game.p"),
    ],
)
def test_another_study_is_refused_and_changes_nothing(tmp_path, change, named):
    sweep(SCENARIO, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=f"another study, which differs in {named}"):
        sweep(Scenario(**SCENARIO.as_dict() | change), out=tmp_path)
    assert contents(tmp_path) == before


def test_a_changed_table_is_never_reused(tmp_path):
    def run(text):
        (tmp_path / "t.csv").write_text(text)
        people = {"source": "table", "path": "t.csv", "label": "y"}
        return sweep(Scenario(people, folder=tmp_path), out=tmp_path / "out")

    run("y\n1\n2\n4\n")
    assert run("y\r\n1.0\r\n2\r\n4\r\n").computed == 0
    with pytest.raises(ValueError, match="differs in the table's data"):
        run("y\n1\n2\n5\n")


CODE = """
import functools
import numpy as np
WEIGHTS = np.array([1.0, 2.0])
class Rule:
    power = 2
    @staticmethod
    def apply(v):
        return v + 10
@functools.cache
def helper(v):
    return v if v < 20 else helper(v - 1)
def make(shift):
    def measure(seed, scale=30):
        inner = lambda: Rule.apply(Rule.power) * 40
        return {"v": helper(1) + WEIGHTS.sum() + shift * scale + inner() + (seed in {"a", "b"})}
    return measure
measure = make(50)
measure.option = 60
"""


def defined(code):
    exec(code, space := {"__name__": "__main__"})
    return space["measure"]


@pytest.mark.parametrize("part", ["2.0", "power = 2", "10", "20", "30", "40", "50", "60"])
def test_a_changed_function_is_never_reused(tmp_path, part):
    assert sweep(defined(CODE), out=tmp_path).counts["done"] == 1
    assert sweep(defined("# moved down a line\n" + CODE), out=tmp_path).computed == 0
    with pytest.raises(ValueError, match="the function's code or data"):
        sweep(defined(CODE.replace(part, part + "1")), out=tmp_path)


@pytest.mark.parametrize(
    "code",
    ["import mine\ndef measure(): return mine.f()", "def measure():\n import mine\n mine.f()"],
)
def test_a_fingerprint_follows_the_users_modules(tmp_path, monkeypatch, code):
    monkeypatch.syspath_prepend(tmp_path)
    found = set()
    for value in (1, 22, 1):
        (tmp_path / "mine.py").write_text(f"def f(): return {value}")
        found.add(fingerprint(defined(code)))
        sys.modules.pop("mine", None)
    assert len(found) == 2


def test_a_population_has_one_fingerprint_before_and_after_use():
    people = Population([1.0, 2.0, 4.0], owner=["a", "b", "a"])
    before = fingerprint(people)
    Scenario(people).run()
    assert fingerprint(people) == before != fingerprint(people.replace(y=[1, 2, 5]))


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
def test_a_file_that_is_not_the_studys_own_is_kept(tmp_path, own_first):
    if own_first:
        sweep(SCENARIO, out=tmp_path)
    (tmp_path / "runs.csv").write_text("my notes")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"runs\.csv was not written by this study"):
        sweep(SCENARIO, out=tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("CREATE TABLE mine (a)", "another program's database"),
        ("CREATE TABLE t (a); PRAGMA application_id = 1112690764; PRAGMA user_version = 2", "n 2"),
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
