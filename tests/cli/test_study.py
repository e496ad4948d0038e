import json
import sys

import pandas as pd
import pytest

from bestreply.agents import BestResponse, Honest
from bestreply.cli import main
from bestreply.scenarios import evolve, studies, synthetic

HOSSAIN_SHAH = sys.modules[studies.hossain_shah.__module__]
BALKANSKI_ZHU = sys.modules[studies.balkanski_zhu.__module__]
OPEN = sys.modules[studies.open_questions.__module__]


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
    assert "belongs to other work (the quick study" in capsys.readouterr().err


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


def test_the_open_questions(tmp_path, monkeypatch, capsys):
    plans = {
        "information": OPEN.Extent((30, 1000), 6),
        "sample": OPEN.Extent((30, 1000), 5),
        "fee": OPEN.Extent((5,), 2),
        "learners": OPEN.Extent((3, 40), 2),
        "huber": OPEN.Extent((1e-4, 1.0), 2),
    }
    monkeypatch.setattr(OPEN, "QUICK", plans)
    assert main(["study", "open-questions", "--quick", "--out", "out", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["figures"] == [f"{name}.png" for name in plans]
    assert printed["sweeps"]["learners"]["budget"] == 12
    found = studies.open_questions(tmp_path / "out", quick=True)
    assert [results.computed for results in found.sweeps.values()] == [0] * 5
    assert found.charts["learners"].points["budget"].sum() == 12

    tables = found.tables
    few, many = tables["information"]["difference"]
    assert 0 < many < few / 4  # the noise of private exaggeration averages out in a crowd
    assert 3 < tables["sample"]["miss"][0] / tables["sample"]["miss"][1] < 12  # √(1000/30) = 5.8
    for _, run in found.sweeps["fee"].runs.iterrows():
        strategies = {"honest": Honest(), "liar": BestResponse()}
        played = evolve(OPEN.GAME, synthetic(5, 2, run["seed"]), strategies)
        assert run["fee"] == pytest.approx(played.least_fee().value, rel=1e-6)
    early, late = (part["distance"].to_numpy() for _, part in tables["learners"].groupby("rounds"))
    assert (late < early).all()
    small, large = (row for _, row in tables["huber"].iterrows())
    assert small["ratio"] == pytest.approx(small["lad_ratio"], abs=1e-3)
    assert large["ratio"] == pytest.approx(large["least_squares_ratio"], abs=1e-6)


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
