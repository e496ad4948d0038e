"""Scenario files and sweeps whose agents hold points."""

import json
import math

import numpy as np
import pandas as pd
import pytest

from bestreply.cli import main
from bestreply.games import facility_equilibrium
from bestreply.scenarios import Scenario, sweep, synthetic_points

TOWN = """
[population]
source = "rows"
y = [[0, 0], [4, 0], [0, 3]]
preference = { kind = "distance", shift = [0, 0] }

[game]
mechanism = "bounding-box"
advice = "optimum"
bounds = [[[-1, -1], [0, 0], [0, 0]], [9, inf]]

[play]
start = [[1, 1], [1, 1], [1, 1]]
q = inf

[[events]]
kind = "change-advice"
advice = [9, 9]
"""


def test_a_file_of_points_runs_from_the_command_line(tmp_path, capsys):
    (tmp_path / "town.toml").write_text(TOWN)
    assert not main(["run", str(tmp_path / "town.toml"), "--json", "--out", str(tmp_path / "out")])
    record = json.loads(capsys.readouterr().out)
    assert (record["q"], record["risk_name"]) == ("inf", "largest distance")
    assert record["ratio"] == pytest.approx(2)
    rows = pd.read_csv(tmp_path / "out" / "rows.csv")
    labels = rows.pivot(index="row", columns="coordinate", values="label")
    assert labels.to_numpy().tolist() == [[0, 0], [4, 0], [0, 3]]


def test_the_built_in_scenario():
    run = Scenario.load("meeting-point").run()
    sides = zip(run.people.y.T, (12, 8), strict=True)
    assert run.model.point == pytest.approx(
        [facility_equilibrium(y, 2, (0, hi)) for y, hi in sides]
    )


def test_a_sweep_puts_rules_for_points_on_one_scale(tmp_path):
    rules = ["geometric-median", "lp", {"kind": "bounding-box", "advice": "optimum"}]
    people = {"source": "points", "n": 9, "strategic": 0}
    runs = sweep(Scenario(people, sweep={"game.mechanism": rules}, replications=2)).runs
    assert set(zip(runs["risk_name"], runs["benchmark"], strict=True)) == {("distance", "point")}
    assert set(runs["cost_name"]) == {"distance"}
    assert runs["ratio"][:2].tolist() == pytest.approx([1, 1])
    assert (runs["ratio"][2:] > 1).all()


def test_a_stored_sweep_over_the_advices_error(tmp_path):
    game, errors = {"mechanism": "bounding-box", "advice": "optimum"}, [0, 0.1, 5]
    scenario = Scenario({"source": "points", "n": 9}, game, sweep={"game.advice.error": errors})
    for _ in range(2):
        runs = sweep(scenario, out=tmp_path).runs
        assert runs["q"].tolist() == [math.inf] * 3
        assert runs["bound"].tolist() == [1, 1 + math.sqrt(2), 1 + math.sqrt(2)]
        assert runs["ratio"][0] == pytest.approx(1)
        assert runs["ratio"].is_monotonic_increasing


@pytest.mark.parametrize(
    ("y", "game", "message"),
    [
        ([[0, 1], [2]], {}, "population.*ragged"),
        ([[0, 1]], {"mechanism": "bounding-box", "advice": [1, 2, 3]}, "game.*dimension 3"),
        ([[0, 1]], {"mechanism": "lad"}, "cannot take points"),
        ([0, 1], {"mechanism": "cfa", "gamma": 1, "advice": [1, 2]}, "must be a number"),
    ],
)
def test_bad_input_is_named(y, game, message):
    with pytest.raises(ValueError, match=message):
        Scenario({"source": "rows", "y": y}, game).run()


def test_synthetic_points():
    y = synthetic_points(500, 3, seed=1, spread=2).y
    assert y.shape == (500, 3)
    assert 0 < y.min() < y.max() < 1
    assert np.array_equal(y, synthetic_points(500, 3, seed=1, spread=2).y)
    assert len(np.unique(synthetic_points(clusters=4, spread=0).y, axis=0)) == 4
