import json

import pandas as pd
import pytest

from bestreply.cli import main
from bestreply.games import LpRegression, SolverError
from bestreply.scenarios.files import builtin_scenarios

LYING = builtin_scenarios()["does-lying-win"].replace("= 200 ", "= 30 ").replace("n = 20", "n = 8")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(toml, *options, code=0):
        (tmp_path / "s.toml").write_text(toml)
        assert main(["run", "s.toml", *options]) == code
        return capsys.readouterr()

    return call


def test_a_fee_in_the_file_reuses_the_stored_runs(run, tmp_path):
    assert "by switching): all 8 liar." in run(LYING, "--out", "out").out
    written = {file.stem for file in (tmp_path / "out").iterdir()}
    assert written == {
        "payoffs",
        "switches",
        "invasions",
        "runs",
        "evolution",
        "results",
        "written-by-bestreply",
    }
    found = json.loads(run(LYING.replace("liar = 0 ", "liar = 1 "), "--out", "out", "--json").out)
    assert (found["runs"], found["computed"]) == (270, 0)
    assert [mix["honest"] for mix in found["stable"]] == [8]
    assert 0 < found["least_fee"]["low"] < found["least_fee"]["high"] < 1
    other = run(LYING.replace("d = 2", "d = 1"), "--out", "out", code=2)
    assert "differs in population" in other.err


def test_three_behaviours(run):
    found = json.loads(run(builtin_scenarios()["three-behaviours"], "--json").out)
    assert (found["exact"], found["runs"], len(found["payoffs"])) == (True, 3**6, 28)


def test_a_fee_for_an_unknown_strategy(run):
    error = run(LYING.replace("liar = 0 ", "lair = 0 "), code=2).err
    assert "evolution.fees: no strategy is called 'lair'" in error


def test_failed_runs_fail_the_command(run, monkeypatch):
    board = LpRegression.board

    def failing(rule, setting, reports):
        if setting.y[0] > 0.7:
            raise SolverError("stuck")
        return board(rule, setting, reports)

    monkeypatch.setattr(LpRegression, "board", failing)
    out, error = run(LYING, "--out", "out", code=1)
    failed = pd.read_csv("out/runs.csv")["error"].count()
    assert f"{failed} of 270 runs failed" in out
    assert f"{failed} runs failed" in error
