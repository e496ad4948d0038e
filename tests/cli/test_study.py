import json
import sys

import pandas as pd
import pytest

from bestreply.cli import main
from bestreply.scenarios import studies

HOSSAIN_SHAH = sys.modules[studies.hossain_shah.__module__]
BALKANSKI_ZHU = sys.modules[studies.balkanski_zhu.__module__]


@pytest.fixture(autouse=True)
def tiny(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    values = {"n": [10, 100], "d": [5], "p": [2.0, 3.0], "strategic": [0.5, 1.0]}
    monkeypatch.setattr(HOSSAIN_SHAH, "QUICK", values)
    monkeypatch.setitem(HOSSAIN_SHAH.REPLICATIONS, True, (40, 1))
    monkeypatch.setitem(BALKANSKI_ZHU.REPLICATIONS, True, (2, 2))


def test_the_command_writes_tables_and_figures_and_the_study_resumes(tmp_path, capsys):
    assert main(["study", "hossain-shah", "--quick", "--json"]) == 0
    found, out = json.loads(capsys.readouterr().out), tmp_path / "hossain-shah-quick"
    assert found["sweeps"]["synthetic"]["computed"] == 4 * 40  # the default point is run once
    assert all((out / name).read_bytes().startswith(b"\x89PNG") for name in found["figures"])
    assert "q-ratio.png" in found["figures"]

    # The paper's means over 1,000 instances, at its defaults and at p = 3.
    default, cubic = (row for _, row in pd.read_csv(out / "p.csv").iterrows())
    published = [(default, "moves", 151.33), (default, "ratio", 1.2264), (cubic, "ratio", 1.5549)]
    for row, name, mean in [*published, (cubic, "lad_ratio", 1.0354), (cubic, "moves", 140.26)]:
        assert row[f"{name}_low"] < mean < row[f"{name}_high"]

    assert studies.hossain_shah(out, quick=True).sweeps["synthetic"].computed == 0
    assert main(["study", "balkanski-zhu", "--quick", "--out", str(out)]) == 2
    assert "another study" in capsys.readouterr().err


def test_the_housing_studies(data, monkeypatch):
    monkeypatch.setitem(HOSSAIN_SHAH.REPLICATIONS, True, (1, 1))
    files = data / "california-housing.csv", data / "taipei-real-estate.csv"
    found = studies.hossain_shah(None, True, *files)
    for name, ratios in (("california", [1.81981, 1.09821]), ("taipei", [1.05943, 1.14990])):
        everyone = found.tables[name].query("strategic == 1")
        assert everyone["ratio"].round(5).tolist() == ratios
    assert found.tables["taipei"]["lad_ratio"][0] == pytest.approx(1.02498, abs=5e-6)


def test_balkanski_zhu_stays_under_its_bounds(tmp_path):
    assert main(["study", "balkanski-zhu", "--quick", "--out", "out"]) == 0
    frontier = pd.read_csv(tmp_path / "out" / "frontier.csv")
    for proved, advice in (("consistency", "right"), ("robustness", "wrong")):
        assert (frontier[f"worst_with_{advice}_advice"] / frontier[proved]).between(0.95, 1).all()
    for name in ("cfa", "lfa", "rca"):
        runs = pd.read_csv(tmp_path / "out" / f"advice-{name}" / "runs.csv")
        assert (runs["ratio"] <= runs["bound"]).all()
        assert ((runs["advice_error"] > 0) == (runs["game.advice.error"] > 0)).all()
    assert (tmp_path / "out" / "samples-gain.png").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["hossain"], "Did you mean hossain-shah?"),
        (["hossain-shah", "--taipei", "absent.csv"], "cannot read absent.csv"),
        (["balkanski-zhu", "--taipei", "t.csv"], "are for the study hossain-shah"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, capsys, words, message):
    assert main(["study", *words]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
