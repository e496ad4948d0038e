"""A rerun never serves stale rows, and never refuses a sweep that is the same."""

import json
import linecache
import runpy
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

from bestreply.agents import Damped, Honest, Imitator, Population
from bestreply.games import Game, LpRegression, Ridge
from bestreply.scenarios import Results, Scenario, sweep
from bestreply.scenarios.sweeps import store
from bestreply.sim import Simulator

STORES = Path(__file__).parent / "stores"
SCENARIO = Scenario({"n": 8, "d": 1}, sweep={"population.strategic": [0.5, 1]}, replications=3)
OTHER = "def f(): return {V}\nX = {V}\nclass C:\n  x = {V}"

#: Ways for `measure` to come by a value V that is then edited. `mine` and v.txt hold it too.
EDITS = {
    "body": "def measure(seed): return row(seed, {V})",
    "lambda": "measure = lambda seed: row(seed, {V})",
    "global": "X = {V}\ndef measure(seed): return row(seed, X)",
    "dict": "X = dict(a={V})\ndef measure(seed): return row(seed, X['a'])",
    "array": "X = np.array([{V}.0])\ndef measure(seed): return row(seed, X[0])",
    "frame": "X = pd.DataFrame(dict(a=[{V}]))\ndef measure(seed): return row(seed, X.a[0])",
    "default": "X = {V}\ndef measure(seed, x=X): return row(seed, x)",
    "helper": "def f(): return {V}\ndef g(): return f()\ndef measure(seed): return row(seed, g())",
    "cached": "@functools.cache\ndef f(): return {V}\ndef measure(seed): return row(seed, f())",
    "closure": "def make(x): return lambda seed: row(seed, x)\nmeasure = make({V})",
    "partial": "def f(x, seed): return row(seed, x)\nmeasure = functools.partial(f, {V})",
    "attribute": "def measure(seed): return row(seed, measure.x)\nmeasure.x = {V}",
    "class": "class C:\n  x = {V}\ndef measure(seed): return row(seed, C.x)",
    "method": "class C:\n  def f(s): return {V}\n  def g(s, seed): return row(seed, s.f())\n"
    "measure = C().g",
    "instance": "class C:\n  def __init__(s, x): s.x = x\n"
    "  def __call__(s, seed): return row(seed, s.x)\nmeasure = C({V})",
    "decorated": "def twice(f): return functools.wraps(f)(lambda seed: f(seed))\n"
    "@twice\ndef measure(seed): return row(seed, {V})",
    "module": "import mine\ndef measure(seed): return row(seed, mine.f())",
    "from module": "from mine import f\ndef measure(seed): return row(seed, f())",
    "module's class": "from mine import C\ndef measure(seed): return row(seed, C.x)",
    "getattr": "import mine\ndef measure(seed): return row(seed, getattr(mine, 'X'))",
    "module as an argument": "import mine\nread = lambda module: module.X\n"
    "def measure(seed): return row(seed, read(mine))",
}
#: These cannot be seen in the code, so only the runs that are tried again can show them.
HIDDEN_EDITS = {
    "inner import": "def measure(seed):\n  from mine import X\n  return row(seed, X)",
    "query": "X = {V}\ndef measure(seed):\n"
    "  return row(seed, len(pd.DataFrame(dict(a=[0, 1, 2])).query('a < @X')))",
    "globals": "X = {V}\ndef measure(seed): return row(seed, globals()['X'])",
    "data file": "def measure(seed): return row(seed, np.loadtxt('v.txt').item())",
    "list": "X = [{V}]\ndef measure(seed): return row(seed, X[0])",
    "private state": "class C:\n  def __init__(s, x): s._y = x\n"
    "  def __call__(s, seed): return row(seed, s._y)\nmeasure = C({V})",
}


@pytest.fixture(params=["script", "notebook", "no source"])
def define(request, tmp_path, monkeypatch):
    """Runs a user's code afresh, and returns its `measure`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(code, value, touched="True"):
        sys.modules.pop("mine", None)
        Path("mine.py").write_text(OTHER.format(V=value))
        Path("v.txt").write_text(str(value))
        text = "import functools, numpy as np, pandas as pd\n"
        text += f"def row(seed, v): return dict(v=v if {touched} else 0)\n{code.format(V=value)}\n"
        name = f"<cell {time.monotonic_ns()}>"
        if request.param == "script":
            (name := tmp_path / "script.py").write_text(text)
        elif request.param == "notebook":
            monkeypatch.setitem(linecache.cache, name, (0, None, text.splitlines(True), name))
        exec(compile(text, name, "exec"), space := {"__name__": "__main__"})
        return space["measure"]

    yield run
    sys.modules.pop("mine", None)


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.mark.parametrize("edit", EDITS | HIDDEN_EDITS)
def test_edited_code_in_a_sweep(define, edit):
    # An edit in plain sight must be caught even if it changes only one run of the five.
    code, touched = (EDITS[edit], "seed == 0") if edit in EDITS else (HIDDEN_EDITS[edit], "True")
    assert sweep(define(code, 1, touched), replications=5, out="out").runs["v"][0] == 1
    before = contents("out")
    with pytest.raises(ValueError, match=r"other work, which differs in .*code or data"):
        sweep(define(code, 2, touched), replications=5, out="out")
    assert contents("out") == before
    assert sweep(define(code, 1, touched), replications=6, out="out").computed == 1


def test_comments_layout_and_harmless_edits_keep_the_rows(define):
    code = "def f(x): return x * 2\ndef measure(seed): return row(seed, f(1))"
    sweep(define(code, 1), replications=3, out="out")
    edited = "# a note\ndef f(x): return x + x\ndef measure(seed):\n 'Why.'\n return row(seed,f(1))"
    assert sweep(define(edited, 1), replications=3, out="out").computed == 0


def test_a_lambda_is_not_its_line(tmp_path):
    sweep(lambda seed: {"v": 1}, replications=2, out=tmp_path)
    assert sweep(lambda seed: {"v": 1}, replications=3, out=tmp_path).computed == 1


def test_one_run_of_each_point_and_status_is_tried(tmp_path):
    calls = []

    def measure(seed, k):
        calls.append((k, seed % 2))
        return {"status": "cycle" if seed % 2 else "rest"}

    sweep(measure, {"k": [1, 2]}, 20, out=tmp_path)
    calls.clear()
    assert sweep(measure, {"k": [1, 2]}, 20, out=tmp_path).computed == 0
    assert sorted(calls) == [(1, 0), (1, 1), (2, 0), (2, 1)]


def test_a_stored_run_that_now_raises_stops_the_sweep(tmp_path):
    def measure(seed):
        return {"v": (tmp_path / "input").read_text()}

    (tmp_path / "input").write_text("5")
    sweep(measure, out=tmp_path / "out")
    (tmp_path / "input").unlink()
    with pytest.raises(ValueError, match="now raises FileNotFoundError"):
        sweep(measure, out=tmp_path / "out")


def test_a_timing_is_no_reason_to_refuse_and_hides_no_edit(tmp_path):
    def measure(seed):
        return {"clock": time.perf_counter_ns(), "v": (tmp_path / "input").read_text()}

    (tmp_path / "input").write_text("5")
    sweep(measure, replications=2, out=tmp_path / "out")
    again = sweep(measure, replications=3, out=tmp_path / "out")
    assert again.computed == 1
    assert "does not repeat it: ['clock']" in str(again)
    (tmp_path / "input").write_text("6")
    with pytest.raises(ValueError, match="had v = '5', and now has '6'"):
        sweep(measure, replications=3, out=tmp_path / "out")


def test_runs_that_the_clock_stopped_are_kept(tmp_path):
    people, play = {"n": 5, "strategy": {"kind": "noisy", "sd": 0.1}}, {"max_seconds": 0.02}
    scenario = Scenario(people | {"d": 1}, play=play | {"max_rounds": 10**9}, replications=2)
    assert sweep(scenario, out=tmp_path).runs["timed_out"].all()
    alter(tmp_path, lambda row: row | {"rounds": 10**8, "ratio": 9.0})
    assert sweep(scenario, out=tmp_path).computed == 0
    alter(tmp_path, lambda row: row | {"bounds_hi": 9.0})
    with pytest.raises(ValueError, match="had bounds_hi"):
        sweep(scenario, out=tmp_path)


def alter(folder, change):
    """Change every stored row, as if other libraries had computed it."""
    with closing(sqlite3.connect(folder / "results.sqlite")) as db, db:
        db.create_function("changed", 1, lambda text: json.dumps(change(json.loads(text))))
        db.execute("UPDATE runs SET measures = changed(measures)")


def upgrade(monkeypatch):
    newer = store.versions() | {"python": "3.99.0", "numpy": "9.0"}
    monkeypatch.setattr(store, "versions", lambda: newer)


@pytest.mark.parametrize("upgraded", [False, True])
def test_rounding_is_no_reason_to_run_again(tmp_path, monkeypatch, upgraded):
    sweep(SCENARIO, out=tmp_path)
    alter(tmp_path, lambda row: row | {"ratio": row["ratio"] * (1 + 1e-9), "gap": 3e-9})
    if upgraded:
        upgrade(monkeypatch)
    again = sweep(SCENARIO, replications=4, out=tmp_path)
    assert (again.computed, len(again.versions)) == (2, 1 + upgraded)


def test_an_upgrade_that_changes_results_runs_all_again_and_keeps_the_old(tmp_path, monkeypatch):
    right = sweep(SCENARIO, out=tmp_path).runs
    alter(tmp_path, lambda row: row | {"ratio": 9.0})
    upgrade(monkeypatch)
    again = sweep(SCENARIO, out=tmp_path)
    assert (again.computed, len(again.versions)) == (6, 1)
    assert "had ratio = 9.0" in str(again)
    pd.testing.assert_frame_equal(again.runs, right)
    assert Results.load(tmp_path, edition=1).runs["ratio"].tolist() == [9] * 6
    assert sweep(SCENARIO, out=tmp_path).computed == 0
    with pytest.raises(ValueError, match=r"editions \[1, 2\], not 3"):
        Results.load(tmp_path, edition=3)


def test_our_class_names_and_modules_are_no_part_of_a_sweep(tmp_path):
    people = Population([0.1, 0.4, 0.9], [1, 2, 4], strategy=[Damped(0.5), Damped(1), Honest()])
    scenario = Scenario(people, {"mechanism": LpRegression(2, Ridge(1))}, replications=2)
    sweep(scenario, out=tmp_path)
    plan = scenario.plan()
    parts = plan, plan.play, plan.game, plan.population, people, people.strategies, Ridge(1)
    names = {kind: (kind.__name__, kind.__module__) for kind in (*map(type, parts), Honest)}
    try:
        for kind in names:
            kind.__name__, kind.__qualname__, kind.__module__ = "New", "New", "bestreply.moved"
        assert sweep(scenario, out=tmp_path).computed == 0
    finally:
        for kind, (name, module) in names.items():
            kind.__name__, kind.__qualname__, kind.__module__ = name, name, module


def test_objects_on_an_axis_keep_their_own_rows(tmp_path):
    def play(seed, strategy):
        return Simulator(Game(LpRegression(), (0, 1)), Population([0.4, 0.5], strategy=strategy))

    axis = [Honest(), Damped(0.5), Damped(0.2), lambda view: 0.0, lambda view: 1.0]
    sweep(play, {"strategy": axis[1:]}, out=tmp_path)
    again = sweep(play, {"strategy": axis}, out=tmp_path)
    assert again.computed == 1
    pd.testing.assert_frame_equal(again.runs, sweep(play, {"strategy": axis}).runs)


@pytest.mark.parametrize(
    "people",
    [
        lambda k: Population([1.0, 2.0, 4.0 + k]),
        lambda k: Population([1.0, 2.0, 4.0], owner=["a", "b", "ab"[k]]),
        lambda k: Population([1.0, 2.0, 4.0], strategy=Imitator(nx.cycle_graph(3 + k))),
    ],
)
def test_other_data_is_other_work(tmp_path, people):
    sweep(Scenario(people(0), play={"max_rounds": 3}), out=tmp_path)
    assert sweep(Scenario(people(0), play={"max_rounds": 3}), out=tmp_path).computed == 0
    with pytest.raises(ValueError, match="other work"):
        sweep(Scenario(people(1), play={"max_rounds": 3}), out=tmp_path)


def test_a_library_on_the_python_path_may_be_upgraded(define, tmp_path, monkeypatch):
    (tmp_path / "libraries" / "theirs-1.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "libraries")
    for body, computed in (("return 2", 2), ("return 1 + 1", 0)):
        (tmp_path / "libraries" / "theirs.py").write_text(f"def measure(seed): {body} and {{}}")
        measure = define("from theirs import measure", 1)
        assert sweep(measure, replications=2, out="out").computed == computed
        del sys.modules["theirs"]


def test_an_edit_is_checked_on_runs_that_a_shorter_sweep_left_aside(define):
    code = "X = {V}\ndef measure(seed): return row(seed, X)"
    second = sweep(lambda seed: {}, replications=2).runs["seed"][1]
    sweep(define(code, 1, f"seed == {second}"), replications=4, out="out")
    sweep(define(code, 2, f"seed == {second}"), replications=1, out="out")
    with pytest.raises(ValueError, match="replication 1 had v = 1, and now has 2"):
        sweep(define(code, 2, f"seed == {second}"), replications=4, out="out")


@pytest.mark.parametrize("name", ["scenario", "function"])
def test_a_store_of_the_first_release_opens_and_reruns(tmp_path, monkeypatch, name):
    def rerun():
        if name == "scenario":
            return sweep(Scenario.load("scenario.toml"), out="results")
        return runpy.run_path("study.py", run_name="__main__")

    monkeypatch.chdir(shutil.copytree(STORES / name, tmp_path / name))
    before, written = contents("results"), pd.read_csv("results/runs.csv")
    old = Results.load("results").runs
    assert contents("results") == before
    pd.testing.assert_frame_equal(old[written.columns[:-1]], written.iloc[:, :-1])
    with pytest.raises(ValueError, match="other work"):
        sweep(Scenario.load(STORES / "scenario" / "scenario.toml"), seed=1, out="results")

    rerun()
    new = Results.load("results").runs
    pd.testing.assert_frame_equal(Results.load("results", edition=1).runs, old)
    same = new["seed"] == old["seed"]
    assert same.sum() == (12 if name == "scenario" else 2)
    assert new["ratio"][same].to_numpy() == pytest.approx(old["ratio"][same].to_numpy())
    rerun()
    with closing(sqlite3.connect("results/results.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (2,)
        assert db.execute("SELECT count(*) FROM runs").fetchone() == (2 * len(old),)
    shutil.rmtree("results")
    rerun()
    pd.testing.assert_frame_equal(Results.load("results").runs, new)
