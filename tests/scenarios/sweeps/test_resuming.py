"""A rerun never serves stale rows, and never recomputes a sweep that is the same."""

import dataclasses
import json
import os
import runpy
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from bestreply.agents import BestResponse, Damped, Honest, Imitator, Population
from bestreply.games import Game, LpRegression
from bestreply.reports import save_results
from bestreply.scenarios import Results, Scenario, evolve, sweep
from bestreply.scenarios.files import builtin_scenarios
from bestreply.scenarios.sweeps import resume, store
from bestreply.scenarios.sweeps.identity import Digester
from bestreply.sim import Simulator

STORES = Path(__file__).parent / "stores"
SCENARIO = Scenario({"n": 8, "d": 1}, sweep={"population.strategic": [0.5, 1]}, replications=3)
OTHER = "def f(): return {V}\nX = {V}\nclass C:\n  x = {V}"

#: Ways for `measure` to come by a value V that is then edited. `mine`, $V and files hold it too.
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
    "inner import": "def measure(seed):\n  from mine import X\n  return row(seed, X)",
    "query": "X = {V}\ndef measure(seed):\n"
    "  return row(seed, len(pd.DataFrame(dict(a=[0, 1, 2])).query('a < @X')))",
    "globals": "X = {V}\ndef measure(seed): return row(seed, globals()['X'])",
    "data file": "def measure(seed): return row(seed, np.loadtxt('v.txt').item())",
    "list": "X = [{V}]\ndef measure(seed): return row(seed, X[0])",
    "private state": "class C:\n  def __init__(s, x): s._y = x\n"
    "  def __call__(s, seed): return row(seed, s._y)\nmeasure = C({V})",
    "classmethod": "class C:\n  @classmethod\n  def f(c): return {V}\n"
    "def measure(seed): return row(seed, C.f())",
    "property": "class C:\n  x = property(lambda s: {V})\n"
    "def measure(seed): return row(seed, C().x)",
    "nested": "from types import SimpleNamespace as N\nX = N(m=N(v={V}))\n"
    "def measure(seed): return row(seed, X.m.v)",
    "list beside a log": "X = [{V}]\ndef measure(seed):\n  [].append(1)\n  return row(seed, X[0])",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass C:\n  x: int = {V}\n"
    "def measure(seed): return row(seed, C().x)",
    "enum": "import enum\nclass C(enum.Enum):\n  X = {V}\n"
    "def measure(seed): return row(seed, C.X.value)",
    "keyword": "def f(k1=0, k2=0): return k1 + 2 * k2\n"
    "def measure(seed): return row(seed, f(k{V}=1))",
    "set in a module": "import other\nother.X = {V}\n"
    "def measure(seed):\n  import other\n  return row(seed, other.X)",
    "import by name": "import importlib, mine\n"
    "def measure(seed): return row(seed, importlib.import_module('mi' + str('ne')).X)",
    "environment": "import os\ndef measure(seed): return row(seed, int(os.environ['V']))",
    "variable named elsewhere": "import os\nKEY = 'V'\nread = lambda key: int(os.getenv(key))\n"
    "def measure(seed): return row(seed, read(KEY))",
    "named partial": "def f(seed, x=0): return row(seed, x)\n"
    "measure = functools.update_wrapper(functools.partial(f, x={V}), f)",
    "built path": "def measure(seed): return row(seed, int(open('v.' + str('txt')).read()))",
    "cached file": "@functools.cache\ndef f(end): return int(open('v.' + end).read())\nf('txt')\n"
    "def measure(seed): return row(seed, f('txt'))",
    "file that Arrow opens": "import pyarrow as pa\n"
    "def measure(seed): return row(seed, int(pa.OSFile('v.txt').read()))",
    "folder that Arrow opens": "import pyarrow as pa\n"
    "def measure(seed): return row(seed, int(pa.OSFile('data/' + str(0)).read()))",
    "file tested for": "from os.path import exists\n"
    "def measure(seed): return row(seed, 1 + exists('man' + str('y/1')))",
    "path tested for": "from pathlib import Path\n"
    "def measure(seed): return row(seed, 1 + (Path('man' + str('y')) / '1').is_file())",
    "folder made if missing": "import os\ndef measure(seed):\n"
    "  os.makedirs(d := 'MANY'.lower(), exist_ok=True)\n  return row(seed, len(os.listdir(d)))",
    "listing": "import os\ndef measure(seed): return row(seed, len(os.listdir('man' + str('y'))))",
}


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Runs a user's code afresh, as a notebook would, and returns its `measure`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(code, value, touched="True"):
        sys.modules.pop("mine", None)
        monkeypatch.setenv("V", str(value))
        shutil.rmtree("many", ignore_errors=True)
        for name in ("data/0", *(f"many/{k}" for k in range(value))):
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(str(value))
        Path("other.py").touch()
        Path("mine.py").write_text(OTHER.format(V=value))
        Path("v.txt").write_text(str(value))
        text = "import functools, numpy as np, pandas as pd\n"
        text += f"def row(seed, v): return dict(v=v if {touched} else 0)\n{code.format(V=value)}\n"
        exec(text, space := {"__name__": "__main__"})
        return space["measure"]

    yield run
    sys.modules.pop("mine", None)
    sys.modules.pop("other", None)


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


@pytest.mark.parametrize("edit", EDITS)
def test_edited_code_in_a_sweep(define, edit):
    def run(value, replications):
        # The edit changes only the first run, which is not among those that are tried again.
        return sweep(define(EDITS[edit], value, "seed == 0"), replications=replications, out="out")

    assert run(1, 4).runs["v"].tolist() == [1, 0, 0, 0]
    edited = run(2, 4)
    assert (edited.computed, edited.runs["v"].tolist()) == (4, [2, 0, 0, 0])
    assert "has changed. Results.load(folder, edition=1)" in str(edited)
    assert Results.load("out", edition=1).runs["v"].tolist() == [1, 0, 0, 0]
    undone = run(1, 5)
    assert (undone.computed, undone.runs["v"][0]) == (1, 1)
    assert undone.notes == ("Reused 4 of 5 runs from the store.",)


def test_a_file_that_one_run_wrote_and_others_read_is_an_input(define):
    def measure(seed):
        if not os.path.exists("memo"):
            Path("memo").write_text("1")
        return {"v": int(Path("memo").read_text()) * (seed == 0)}

    assert [sweep(measure, replications=3, out="out").computed for _ in range(2)] == [3, 0]
    Path("memo").write_text("2")
    assert sweep(measure, replications=3, out="out").runs["v"].tolist() == [2, 0, 0]


@pytest.mark.parametrize("call", ["subprocess.getoutput('cat v*')", "os.popen('cat v*').read()"])
def test_no_row_is_reused_if_the_users_code_starts_a_process(define, call):
    code = f"import os, subprocess\ndef measure(seed): return row(seed, int({call}))"
    sweep(define(code, 1, "seed == 0"), replications=3, out="out")
    edited = sweep(define(code, 2, "seed == 0"), replications=3, out="out")
    assert edited.runs["v"].tolist() == [2, 0, 0]
    assert "the job starts a process" in str(edited)


def test_a_librarys_process_and_a_folder_that_runs_make_cost_no_rows(define):
    library = {"__name__": "library", "__file__": "site-packages/library.py"}
    exec("import os\ndef probe(): os.system('exit')", library)
    probe = library["probe"]

    def measure(seed):
        probe()
        if not os.path.isdir(logs := "LOGS".lower()):
            os.makedirs(logs)
        Path(logs, str(seed)).resolve().write_text("done")
        return {"v": seed}

    stat = os.stat
    assert [sweep(measure, replications=n, out="out").computed for n in (3, 4, 4)] == [3, 1, 0]
    assert os.stat is stat


def test_a_saved_page_goes_when_its_tables_change(define):
    def run(value):
        return sweep(define(EDITS["body"], value), out="out")

    save_results(run(1), "out")
    Path("out/mine.txt").touch()
    run(1)
    assert "sweep.html" in contents("out")
    run(2)
    kept = {"mine.txt", "results.sqlite", "runs.csv", "summary.csv", "written-by-bestreply.txt"}
    assert {*contents("out")} == kept


def test_the_note_names_what_has_changed(define):
    for value in 1, 2:
        notes = [sweep(define(EDITS[e], value), out=e).notes[-1] for e in ("global", "data file")]
    assert "`X` has changed" in notes[0]
    assert "v.txt has changed" in notes[1]


def test_comments_and_layout_keep_the_rows(define):
    code = (
        "import mine\ndef f(x):\n 'A.'\n return x*2\ndef measure(seed): return row(seed, f(mine.X))"
    )
    sweep(define(code, 1), replications=3, out="out")
    measure = define("# a note\n\nunused = 5\n" + code.replace("*", " * ").replace("A.", "B."), 1)
    Path("mine.py").write_text("# a note\n" + Path("mine.py").read_text())
    assert sweep(measure, replications=3, out="out").computed == 0


SCRIPT = """
import dataclasses, logging, threading, typing
import networkx as nx, numba, numpy as np, pandas as pd
from scipy.stats import norm
from bestreply import Game, Population, sweep
from bestreply.games import Mechanism

@dataclasses.dataclass(frozen=True)
class Rule(Mechanism):
    shift: float = 0.0
    def fit(self, x=None, y=None, owner=None): ...

class Pair(typing.NamedTuple):
    a: int

HELD = [
    {"a", "b", "c", "d"}, pd.DataFrame({"name": ["a", None], "y": [1.0, 2]}), nx.cycle_graph(3),
    logging.getLogger("mine"), threading.Lock(), open("log", "a"), norm(0, 1), Pair(1),
    numba.njit(lambda x: x), Game(Rule()), Population([1, 2], owner=["a", "b"]),
]

def measure(seed, k):
    import mine
    with open("written", "a") as log:
        print(len(HELD), file=log)
    return {"v": mine.X * k * float(np.loadtxt("v" + str(k)[:0] + ".txt")) * (seed == 0)}

found = sweep(measure, {"k": GRID}, REPLICATIONS, out="out")
print(found.computed, found.runs["v"].sum())
"""


def test_a_script_in_new_processes(tmp_path):
    def run(folder, grid, replications):
        text = SCRIPT.replace("GRID", grid).replace("REPLICATIONS", replications)
        (folder / "study.py").write_text(text)
        command = [sys.executable, "-B", "study.py"]
        return subprocess.check_output(command, cwd=folder, text=True).split()

    (first := tmp_path / "first").mkdir()
    (first / "mine.py").write_text("X = 1")
    (first / "v.txt").write_text("1")
    assert run(first, "[1]", "3") == ["3", "1.0"]
    assert run(first, "np.linspace(1, 2, 2)", "4") == ["5", "3.0"]
    copy = shutil.copytree(first, tmp_path / "copy")
    (copy / "v.txt").write_text("2")
    assert run(copy, "[1, 2]", "4") == ["8", "6.0"]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are not yet lazy")
def test_annotations_that_name_something_undefined(tmp_path):
    def measure(size):
        @dataclasses.dataclass
        class Box:
            value: Undefined = size  # noqa: F821

        def read(seed: Undefined):  # noqa: F821
            return {"v": Box().value}

        return read

    computed = [sweep(measure(k), replications=2, out=tmp_path).computed for k in (1, 1, 2)]
    assert computed == [2, 0, 2]
    with pytest.raises(ValueError, match="annotation that names something undefined"):
        sweep(measure(1), replications=4, jobs=2)


def test_a_file_that_only_workers_open(define):
    code = EDITS["built path"]
    sweep(define(code, 1, "seed == 0"), replications=4, out="out", jobs=2)
    assert sweep(define(code, 1, "seed == 0"), replications=4, out="out").computed == 0
    assert sweep(define(code, 2, "seed == 0"), replications=4, out="out").runs["v"][0] == 2


def test_a_file_that_is_edited_while_the_sweep_goes_on(tmp_path):
    def measure(seed):
        value = int((tmp_path / "input").read_text())
        if seed == 0:
            os.system(f"echo 22 > {tmp_path / 'input'}")
        return {"v": value}

    (tmp_path / "input").write_text("1")
    assert sweep(measure, replications=3, out=tmp_path / "out").runs["v"].tolist() == [1, 22, 22]
    assert sweep(measure, replications=3, out=tmp_path / "out").runs["v"].tolist() == [22] * 3


def test_a_job_that_cannot_be_pickled_is_never_reused(tmp_path):
    with closing(sqlite3.connect(":memory:")) as db:
        for _ in range(2):
            found = sweep(lambda seed: {"v": db.total_changes}, replications=2, out=tmp_path)
            assert found.computed == 2
            assert "while the job holds a Connection" in str(found)


def test_a_value_in_a_loop_counts_from_wherever_it_is_reached():
    def digests(value):
        outer = [value]
        outer.append(inner := [outer])
        digester = Digester()
        return digester.digest(outer), digester.digest(inner), Digester().digest(inner)

    one, two = digests(1), digests(2)
    assert one[1] == one[2] != two[1]


@pytest.mark.parametrize(
    "name", ["mean-cycle", "meeting-point", "imitators", "timed-events", "cfa-bad-equilibrium"]
)
def test_play_leaves_the_digest_of_its_game_and_people_alone(name):
    scenario = Scenario.load(name)
    plan = scenario.plans[0]
    game, people = plan.draw(0)
    before = (digester := Digester()).digest((plan, game, people))
    str(plan.play.run(game, people, 0))
    assert (Digester().digest((plan, game, people)), digester.opaque) == (before, "")


def test_every_built_in_scenario_has_a_digest():
    for name in builtin_scenarios():
        one, two = (Digester().digest(Scenario.load(name).plans) for _ in range(2))
        assert one == two, name


def test_a_lambda_is_not_its_line(tmp_path):
    sweep(lambda seed: {"v": 1}, replications=2, out=tmp_path)
    assert sweep(lambda seed: {"v": 1}, replications=3, out=tmp_path).computed == 1


def test_one_run_of_each_point_and_status_is_tried(tmp_path, capsys):
    def measure(seed, k):
        print(f"{k},{seed % 2}")
        return {"status": "cycle" if seed % 2 else "rest"}

    sweep(measure, {"k": [1, 2]}, 20, out=tmp_path)
    capsys.readouterr()
    assert sweep(measure, {"k": [1, 2]}, 20, out=tmp_path).computed == 0
    assert sorted(capsys.readouterr().out.split()) == ["1,0", "1,1", "2,0", "2,1"]


def test_a_stored_run_that_now_raises_is_kept_but_not_reused(tmp_path, monkeypatch):
    def measure(seed):
        return {"v": np.hidden}  # a library's state is no part of a digest

    monkeypatch.setattr(np, "hidden", 5, raising=False)
    sweep(measure, out=tmp_path)
    monkeypatch.delattr(np, "hidden")
    with pytest.raises(AttributeError, match="hidden"):
        sweep(measure, out=tmp_path)
    assert Results.load(tmp_path, edition=1).runs["v"].tolist() == [5]


def test_a_timing_is_no_reason_to_run_again_and_hides_no_change(tmp_path, monkeypatch):
    def measure(seed):
        return {"clock": time.perf_counter_ns(), "v": np.hidden}

    monkeypatch.setattr(np, "hidden", 5, raising=False)
    sweep(measure, replications=2, out=tmp_path)
    again = sweep(measure, replications=3, out=tmp_path)
    assert again.computed == 1
    assert "does not repeat it: ['clock']" in str(again)
    monkeypatch.setattr(np, "hidden", 6)
    again = sweep(measure, replications=3, out=tmp_path)
    assert again.runs["v"].tolist() == [6] * 3
    assert "had v = 5, and now has 6" in str(again)


def test_runs_that_the_clock_stopped_are_kept(tmp_path):
    people, play = {"n": 5, "strategy": {"kind": "noisy", "sd": 0.1}}, {"max_seconds": 0.02}
    scenario = Scenario(people | {"d": 1}, play=play | {"max_rounds": 10**9}, replications=2)
    assert sweep(scenario, out=tmp_path).runs["timed_out"].all()
    alter(tmp_path, lambda row: row | {"rounds": 10**8, "ratio": 9.0})
    assert sweep(scenario, out=tmp_path).computed == 0
    alter(tmp_path, lambda row: row | {"bounds_hi": 9.0})
    again = sweep(scenario, out=tmp_path)
    assert (again.computed, "had bounds_hi" in str(again)) == (2, True)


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


def test_other_source_of_bestreply_runs_all_again(tmp_path, monkeypatch):
    sweep(SCENARIO, out=tmp_path)
    monkeypatch.setattr(resume, "own_source", lambda: "edited")
    again = sweep(SCENARIO, out=tmp_path)
    assert (again.computed, "another version of bestreply" in str(again)) == (6, True)


def test_an_edited_object_on_an_axis_makes_a_new_edition(tmp_path):
    def measure(seed, rule):
        return {"v": rule()}

    sweep(measure, {"rule": [lambda: 1, int]}, out=tmp_path)
    assert sweep(measure, {"rule": [lambda: 2, int]}, out=tmp_path).computed == 2
    assert Results.load(tmp_path, edition=1).runs["v"].tolist() == [1, 0]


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
def test_other_data_is_run_again(tmp_path, people):
    sweep(Scenario(people(0), play={"max_rounds": 3}), out=tmp_path)
    assert sweep(Scenario(people(0), play={"max_rounds": 3}), out=tmp_path).computed == 0
    assert sweep(Scenario(people(1), play={"max_rounds": 3}), out=tmp_path).computed == 1


def test_a_library_on_the_python_path_may_be_upgraded(define, tmp_path, monkeypatch):
    (tmp_path / "libraries" / "theirs-1.0.dist-info").mkdir(parents=True)
    (tmp_path / "libraries" / "theirs-1.0.dist-info" / "RECORD").write_text("theirs.py,,\n")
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
    longer = sweep(define(code, 2, f"seed == {second}"), replications=4, out="out")
    assert longer.runs["v"].tolist() == [0, 2, 0, 0]


@pytest.mark.parametrize("name", ["scenario", "function"])
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_store_of_an_earlier_release_opens_and_reruns(tmp_path, monkeypatch, name, version):
    def rerun():
        if name == "scenario":
            return sweep(Scenario.load("scenario.toml"), out="results")
        return runpy.run_path("study.py", run_name="__main__")

    monkeypatch.chdir(shutil.copytree(STORES / version / name, tmp_path / name))
    before, written = contents("results"), pd.read_csv("results/runs.csv")
    old = Results.load("results").runs
    assert contents("results") == before
    written = written.iloc[:, :-1].drop(columns="withheld", errors="ignore")  # it is all blank
    pd.testing.assert_frame_equal(old[written.columns], written)
    assert "the mean squared error averages 1." in Results.load("results")._printout().finding
    with pytest.raises(ValueError, match="other work"):
        sweep(Scenario.load(STORES / version / "scenario" / "scenario.toml"), seed=1, out="results")

    rerun()
    new = Results.load("results").runs
    pd.testing.assert_frame_equal(Results.load("results", edition=1).runs, old)
    same = new["seed"] == old["seed"]
    assert same.sum() == (2 if (name, version) == ("function", "v1") else len(old))
    assert new["ratio"][same].to_numpy() == pytest.approx(old["ratio"][same].to_numpy())
    rerun()
    with closing(sqlite3.connect("results/results.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (3,)
        assert db.execute("SELECT count(*) FROM runs").fetchone() == (2 * len(old),)
    shutil.rmtree("results")
    rerun()
    pd.testing.assert_frame_equal(Results.load("results").runs, new)


def test_an_evolution_of_the_second_release_reruns(tmp_path):
    out = shutil.copytree(STORES / "v2" / "evolution", tmp_path / "out")
    old = pd.read_csv(out / "payoffs.csv")
    strategies = {"honest": Honest(), "liar": BestResponse()}
    found = evolve(Game(LpRegression(), (0, 1)), Population([0.4, 0.5]), strategies, out=out)
    assert found.computed == len(Results.load(out, edition=1).runs) == 4
    np.testing.assert_allclose(found.payoffs["cost_liar"], old["cost_liar"], atol=1e-9)
