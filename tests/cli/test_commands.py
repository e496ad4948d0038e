import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from bestreply.cli import main
from bestreply.games import LpRegression, SolverError
from bestreply.scenarios import Results

SWEEP = """seed = 0
replications = 2

[population]
source = "synthetic"   # or "table", with path (relative to this file), label, features, agent
n = 20
d = 5
strategic = 1.0        # the share that best-responds; the rest are honest

[game]
mechanism = "lp"
p = 2
bounds = [0, 1]

[sweep]
"population.strategic" = [0.1, 0.5, 1.0]
"game.p" = [1.5, 2, 3]
"""


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, in which `toml` becomes the file s.toml."""
    monkeypatch.chdir(tmp_path)

    def call(*words, toml=None, code=0):
        if toml is not None:
            (tmp_path / "s.toml").write_text(toml)
        found = main([str(word) for word in words])
        out, err = capsys.readouterr()
        assert found == code, err
        if "--json" in words and out:
            return json.loads(out, parse_constant=lambda token: pytest.fail(f"JSON has {token}"))
        return err if code else out

    return call


def test_help_and_version_load_nothing_heavy():
    for option, expected in (("--help", "audit"), ("--version", "bestreply 0.")):
        command = [sys.executable, "-X", "importtime", "-m", "bestreply.cli", option]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        assert "argparse" in loaded
        assert expected in done.stdout
        assert not loaded & {"cvxpy", "numba", "pandas", "numpy", "pydantic"}


def test_list_names_scenarios_and_studies(cli):
    assert "tug-of-war" in cli("list")
    assert set(cli("list", "--json")["studies"]) == {
        "hossain-shah",
        "balkanski-zhu",
        "open-questions",
    }


def test_what_show_prints_runs_to_the_same_result(cli):
    saved = cli("run", "s.toml", "--json", toml=cli("show", "tug-of-war"))
    assert saved == cli("run", "tug-of-war", "--json")
    assert (saved["status"], saved["rows"], saved["bounds"]) == ("equilibrium", 20, [0, 1])
    printout = cli("run", "tug-of-war")
    assert f"{saved['rounds']} rounds and {saved['moves']} moves" in printout
    assert f"{saved['ratio']:.5f}" in printout


def test_json_is_strict_where_numbers_are_not_finite(cli):
    cycle = cli("run", "mean-cycle", "--json")
    assert (cycle["status"], cycle["period"], cycle["ratio"]) == ("cycle", 2, "inf")
    toml = "game = { mechanism = 'cfa', gamma = 1, advice = 0 }\nplay.method = 'direct'"
    solved = cli("run", "s.toml", "--json", toml=toml)
    assert (solved["bounds"], solved["rounds"], solved["moves"]) == (None, None, None)


@pytest.mark.parametrize(
    ("file", "label", "ratio", "rows", "note"),
    [
        ("california-housing.csv", "median_house_value", 1.10184, 20433, "207 rows were left out"),
        ("taipei-real-estate.csv", "Y house price of unit area", 1.14990, 414, "'No'"),
    ],
)
def test_housing(cli, data, file, label, ratio, rows, note):
    toml = f"[population]\nsource = 'table'\npath = '{data / file}'\nlabel = '{label}'"
    found = cli("run", "s.toml", "--json", toml=toml)
    assert (found["status"], found["exact"], found["rows"]) == ("equilibrium", True, rows)
    assert round(found["ratio"], 5) == ratio
    assert note in cli("run", "s.toml")


def test_a_sweep_writes_its_rows_and_any_of_them_replays(cli, tmp_path):
    found = cli("run", "s.toml", "--out", "out", "--json", toml=SWEEP)
    assert (found["runs"], found["counts"]["equilibrium"], len(found["summary"])) == (18, 18, 9)
    runs = pd.read_csv(tmp_path / "out" / "runs.csv")
    fixed = ["population.strategic", "game.p", "replication", "status", "rounds", "moves", "ratio"]
    assert set(fixed) <= set(runs)
    assert (tmp_path / "out" / "ratio.png").read_bytes().startswith(b"\x89PNG")
    assert "The grid points" in (tmp_path / "out" / "sweep.html").read_text(encoding="utf-8")
    assert "Reused 18 of 18 runs from the store" in cli("run", "s.toml", "--out", "out")

    at = ["game.p=3", "population.strategic=0.5"]
    again = cli("replay", "s.toml", at[0], "--replication", 1, at[1], "--json")
    row = Results.load(tmp_path / "out").runs.iloc[11]
    assert [again[key] for key in ("seed", "moves", "ratio")] == [*row[["seed", "moves", "ratio"]]]
    assert "one of 1.5, 2, 3" in cli("replay", "s.toml", at[1], code=2)
    before = {file: file.read_bytes() for file in (tmp_path / "out").glob("*.[chp]*")}
    cli("replay", "s.toml", *at, "--out", "out")
    assert before == {file: file.read_bytes() for file in before}


def test_a_run_writes_its_own_files_only(cli, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "fit.png").write_text("mine")
    assert "fit.png was not written there" in cli("run", "mean-cycle", "--out", out, code=2)
    (out / "fit.png").rename(out / "mine.png")
    found = cli("run", "mean-cycle", "--out", out, "--json")
    assert json.loads((out / "run.json").read_text()) == found
    assert len(pd.read_csv(out / "trace.csv")) == found["moves"]
    assert {"run.html", "orbit.png", "rows.csv", "mine.png"} <= set(os.listdir(out))
    edited = cli("run", "s.toml", "--out", out, "--json", toml="play.method = 'direct'")
    assert json.loads((out / "run.json").read_text()) == edited != found
    assert {"trace.csv", "orbit.png", "mine.png"} & set(os.listdir(out)) == {"mine.png"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "tug-of-wa"], "Did you mean tug-of-war?"),
        (["show", "tug"], "no built-in scenario"),
        (["run", "."], "cannot read"),
        (["run", "hossain-shah"], "bestreply study hossain-shah"),
        (["run", "tug-of-war", "--jobs", "0"], "--jobs must be"),
        (["run", "tug-of-war", "--out", ""], "--out must name"),
        (["replay", "honest-vs-strategic", "p"], "KEY=VALUE"),
        (["run", "s.toml", "--out", "out"], "s.toml: game.bound is not a known key"),
    ],
)
def test_bad_input_exits_2_with_a_message(cli, tmp_path, words, message):
    assert message in cli(*words, toml="game.bound = [0, 1]", code=2)
    assert os.listdir(tmp_path) == ["s.toml"]


def test_a_solver_failure_exits_1(cli, monkeypatch):
    def fail(*_):
        print("solver chatter")
        raise SolverError("stuck")

    monkeypatch.setattr(LpRegression, "board", fail)
    assert "SolverError: stuck" in cli("run", "tug-of-war", code=1)
    assert "SolverError: stuck" in cli("run", "s.toml", toml="replications = 3", code=1)


def test_a_sweep_with_some_failed_runs_is_written_and_exits_1(cli, tmp_path):
    toml = "replications = 12\ngame.mechanism = 'logistic'\n"
    toml += "population = { source = 'shares', n = 6, d = 2, trials = 1 }"
    found = cli("run", "s.toml", "--out", "out", "--json", toml=toml, code=1)
    errors = pd.read_csv(tmp_path / "out" / "runs.csv")["error"].dropna()
    assert 0 < found["counts"]["error"] == errors.str.contains("no fit").sum() < 12


@pytest.mark.skipif(os.name != "posix", reason="it sends a POSIX signal")
def test_ctrl_c_says_how_to_go_on(tmp_path):
    (tmp_path / "s.toml").write_text("replications = 1_000_000")
    command = [sys.executable, "-m", "bestreply", "run", "s.toml", "--out", "o", "--jobs", "2"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            deadline, stored = time.monotonic() + 90, 0
            while not stored and time.monotonic() < deadline:
                time.sleep(0.2)
                with suppress(ValueError):
                    stored = len(Results.load(tmp_path / "o").runs)
            os.killpg(process.pid, signal.SIGINT)
            message = process.communicate(timeout=60)[1]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 130
    assert "Run the same command again" in message
    assert "Traceback" not in message
    assert len(Results.load(tmp_path / "o").runs) >= stored > 0


@pytest.mark.parametrize("top", ["", "replications = 2\n"])
def test_a_scenario_that_gave_no_result_can_be_mended_in_its_folder(cli, tmp_path, top):
    mended = top + "population = { source = 'grouped', n = 3 }\n"
    broken = mended + "play.method = 'direct'"
    cli("run", "s.toml", "--out", "out", toml=broken, code=2)
    assert "equilibrium" in cli("run", "s.toml", "--out", "out", toml=mended)
    before = {file: file.read_bytes() for file in (tmp_path / "out").iterdir()}
    cli("run", "s.toml", "--out", "out", toml=broken, code=2)
    assert before == {file: file.read_bytes() for file in (tmp_path / "out").iterdir()}


def test_a_tables_rows_go_by_their_numbers_in_the_file(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,4\n,5\n3,1\n4,6\n5,7\n")
    toml = "population = { source = 'table', path = 't.csv', label = 'y' }\nplay.max_rounds = 0\n"
    assert "value 1 in row 4" in cli("run", "s.toml", toml=toml + "game.bounds = [2, 9]", code=2)
    cli("run", "s.toml", "--out", "out", toml=toml)
    assert pd.read_csv(tmp_path / "out" / "rows.csv")["table_row"].tolist() == [2, 4, 5, 6]


def test_a_replayed_value_may_be_spaced_in_any_way(cli):
    toml = "population.n = 9\n[sweep]\n'game.bounds' = ['default', [-1, 2]]"
    assert cli("replay", "s.toml", "game.bounds=[-1,2]", "--json", toml=toml)["bounds"] == [-1, 2]


def test_a_top_level_key_under_a_table_is_pointed_out(cli):
    assert "Put seed at the top" in cli("run", "s.toml", toml="[population]\nseed = 1", code=2)


def test_a_plot_of_dropped_grid_points_does_not_stay(cli, tmp_path):
    toml = "population.n = 9\n[sweep]\n'population.strategic' = "
    cli("run", "s.toml", "--out", "out", toml=toml + "[0, 1]")
    assert (tmp_path / "out" / "moves.png").exists()
    cli("run", "s.toml", "--out", "out", toml=toml + "[0]")
    assert [file.name for file in (tmp_path / "out").glob("*.png")] == ["ratio.png"]


@pytest.mark.parametrize(
    ("mechanism", "labels", "message"),
    [
        ("logistic", "0 0 1 1", "no fit exists under Logistic(): the reports of 0 or 1 in rows"),
        ("logistic", "0 0 1 1", "As the table numbers its rows, those are 2, 3, 4, 5."),
        ("poisson", "0 0 0 0", "no fit exists under Poisson(): every report is 0"),
        ("logistic", "0 1 7 1", "takes labels from 0 to 1, but 'y' is 7 in row 4"),
        ("poisson", "-2 1 7 1", "but 'y' is -2 in row 2"),
    ],
)
@pytest.mark.parametrize("method", ["simulate", "direct"])
def test_data_that_a_loss_cannot_fit_is_bad_input(
    cli, tmp_path, mechanism, labels, message, method
):
    pd.DataFrame({"y": labels.split(), "x": [0.5, 1.5, 4, 9]}).to_csv("t.csv", index=False)
    toml = "population = { source = 'table', path = 't.csv', label = 'y' }\n"
    toml += f"game.mechanism = '{mechanism}'\nplay.method = '{method}'"
    assert message in cli("run", "s.toml", "--out", "out", toml=toml, code=2)
    assert not [*tmp_path.glob("out/*")]


def test_one_open_end_is_still_bounds(cli):
    toml = "game = { mechanism = 'cfa', gamma = 1, advice = 0, bounds = [0, inf] }"
    for _ in "first", "again":
        assert cli("run", "s.toml", "--json", "--out", "out", toml=toml)["bounds"] == [0, "inf"]


def test_each_phase_names_its_scale(cli):
    toml = "population.n = 9\n[[events]]\nkind = 'change-game'\ngame.mechanism = 'poisson'"
    phases = cli("run", "s.toml", "--json", toml=toml)["phases"]
    assert [phase["risk_name"] for phase in phases] == ["squared error", "Poisson deviance"]


def test_progress_bars_can_be_turned_off(cli, monkeypatch, capsys):
    monkeypatch.setenv("BESTREPLY_PROGRESS", "1")
    monkeypatch.setattr("bestreply.support.progress._DELAY", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    cli("list", toml="replications = 2\npopulation.n = 9")
    for flags in [], ["--no-progress"]:
        assert main(["run", "s.toml", *flags]) == 0
        assert ("runs" in capsys.readouterr().err) == (not flags)


def test_json_has_the_notes_on_stored_rows(cli, tmp_path):
    stores = Path(__file__).parents[1] / "scenarios" / "sweeps" / "stores"
    shutil.copytree(stores / "v1" / "scenario", tmp_path / "old")
    found = cli("run", "old/scenario.toml", "--out", "old/results", "--json")
    assert "another version of bestreply" in found["notes"][1]


def test_list_leads_with_what_people_come_for_and_omits_nothing(cli):
    names = [line.split()[0] for line in cli("list").splitlines() if line.startswith("  ")]
    known = cli("list", "--json")
    assert sorted(names) == sorted([*known["scenarios"], *known["studies"]])
    assert names[0] == "tug-of-war"
    assert names.index("divide-a-fund") < names.index("cfa-consistency")


def test_a_key_on_the_command_line_is_that_key_in_the_file(cli):
    file = "seed = 3\n[population]\nn = 9\nd = 1\nstrategic = 0.3\n[game]\nbounds = [-1, 2]\n"
    file += '[play]\nscheduler = "random-order"'
    changes = "seed=3", "population.n=9", "game.bounds=[-1,2]", "--json"
    assert cli("run", "tug-of-war", *changes, "Play.Scheduler=random-order") == cli(
        "run", "s.toml", "--json", toml=file
    )
    printed = cli("run", "tug-of-war", "population.n=9")
    assert printed.startswith("tug-of-war, with population.n=9\n")  # and not "6 of 20 agents"


def test_a_key_on_the_command_line_ends_or_starts_a_sweep_of_it(cli):
    changes = "population.n=8", "sweep.population.d=[1,2]", "game.p=2", "replications=1"
    found = cli("run", "s.toml", *changes, "--json", toml=SWEEP)
    assert found["axes"] == ["population.strategic", "population.d"]
    row = found["summary"][-1]
    again = cli("replay", "s.toml", *changes, "population.strategic=1", "population.d=2", "--json")
    assert (again["agents"], again["features"], again["ratio"]) == (8, 2, row["ratio"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["game.p"], "is written KEY=VALUE"),
        (["gaem.p=2"], "Did you mean game?"),
        (["game.pp=2"], "game.pp"),
        (["population.n=many"], "population.n must be a whole number"),
        (["seed=1", "seed=2"], "given twice"),
        (["sweep.game.mechanism=['lad']", "game.mechanism.p=3"], "would be ignored"),
        (["sweep.game.p=[2,3]", "game.p=3"], "would be ignored"),
        (["--paper"], "needs --out"),
    ],
)
def test_a_bad_key_on_the_command_line_is_refused(cli, words, message):
    assert message in cli("run", "tug-of-war", *words, code=2)


def test_paper_adds_figures_and_a_table(cli):
    cli("run", "tug-of-war", "sweep.population.n=[5,6]", "--out", "o", "--paper")
    assert {"ratio.pdf", "ratio.tex", "summary-table.tex"} <= {*os.listdir("o")}
    assert "Bounds: " in Path("o/ratio.tex").read_text("utf-8")
