"""Tables that misled an audit, and those with weights or ballots, against independent answers."""

import base64
import itertools
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bestreply import Game, LpRegression, Population, audit, equilibrium, save_results
from bestreply.agents import BestResponse, Honest
from bestreply.cli import main

CASES = Path(__file__).parents[1] / "cases" / "tables"
REMEDY, BEND = "Which rule would stop it?", "How far could they bend the fit?"


def rise(found):
    return found.worst.rmse / found.mechanisms[found.baseline].honest_rmse


def firms(rows=24, agents=6, seed=2):
    rng = np.random.default_rng(seed)
    x, who = rng.standard_t(3, rows), np.arange(rows) % agents
    y = 2 * x + rng.normal(0, 2, agents)[who] + rng.normal(0, 2, rows)
    return pd.DataFrame({"who": [f"firm{k}" for k in who], "x": x, "y": y})


@pytest.mark.parametrize(
    ("line", "status", "printed"),
    [
        ("cp1250_names.csv --label sales --agent shop", 2, "--encoding"),
        ("cp1250_names.csv --label sales --agent shop --encoding cp1250", 0, '"agents": 6,'),
        ("cp1251_hdr.csv --label продажи", 2, "--encoding"),
        ("decimal_ids.parquet --label y --agent account", 0, '"agents": 6,'),
        ("categories.parquet --label y", 0, r'"features": \[\s*"x"\s*\]'),
        ("repeated_value_labels.dta --label y --features age", 0, '"rows": 8,'),
        ("labelled_ends.dta --label rating", 0, r'"bounds": \[\s*1.0,\s*5.0\s*\]'),
        ("code_masked.csv --label sales", 2, r"(?=.*-999\b)(?=.*-9999)"),
        ("code_three_codes.csv --label sales", 2, "(?=.*-7)(?=.*-8)(?=.*-9)"),
        ("code_once.csv --label sales", 2, "-9999"),
        ("wide_judges.csv --label average", 2, "is the mean of .*--agent-columns"),
        ("wide_judges.csv --agent-columns Judge* --item entry", 0, "210 marks by 7 agents"),
        (
            "two_item_columns.csv --label forecast --agent forecaster --item year",
            0,
            "up to 4 times",
        ),
        (
            "two_item_columns.csv --label forecast --agent forecaster --item year,quarter",
            0,
            r'"figure": "200\d, \d"(?!.*up to 4 times)',
        ),
    ],
)
def test_what_the_command_reads(capsys, only, line, status, printed):
    only("ols", "mean")
    name, *options = line.split()
    assert main(["audit", str(CASES / name), *options, "--effort=.002", "--json"]) == status
    assert re.search(printed, "".join(capsys.readouterr()), re.DOTALL)


@pytest.mark.parametrize(
    ("name", "label", "options", "value", "rows"),
    [
        ("one_typo", "rate", {"agent": "bank", "item": "day"}, 33.2, "1 row with 33.2 (row 102)"),
        ("code_zeros", "sales", {}, 0, "5 rows with 0 (rows 14, 15, 16, 17, 18)"),
    ],
)
def test_rows_that_decide_the_audit_lead_it(only, name, label, options, value, rows):
    only("ols", "mean")
    found = audit(CASES / f"{name}.csv", label, effort=0.1, **options)
    frame = pd.read_csv(CASES / f"{name}.csv")
    clean = audit(frame[frame[label] != value], label, effort=0.1, **options)
    assert found.headline().startswith(f"Nearly all of the error comes from {rows}. Without")
    assert found.outliers["worst_rmse"] == pytest.approx(clean.worst.rmse)
    assert re.search(r"rise from .*?%\)", clean.headline())[0] in found.headline()
    assert clean.outliers is None


def test_a_typo_inside_the_range_is_found_and_a_far_row_on_the_line_sets_only_the_bounds(only):
    only("ols")
    x = np.arange(40.0)
    frame = pd.DataFrame({"x": x, "y": x + np.sin(x)})
    typo = audit(frame.assign(y=frame["y"].mask(x == 3, 31)), "y", effort=0.01)
    assert (typo.outliers["rows"], typo.outliers["values"]) == ([3], [31])
    frame.loc[40] = 200, 200
    far = audit(frame, "y", effort=0.01)
    assert far.headline().startswith("The bounds are set by 1 row with 200 (row 40)")
    assert audit(frame, "y", bounds=(-9, 300), effort=0.01).outliers is None


def test_a_true_zero_may_lie(only):
    only("ols")
    frame = pd.read_csv(CASES / "zero_rates.csv")
    lies = np.minimum(0.006, frame["rate"] + 0.03)
    for shifted in frame, frame.assign(rate=frame["rate"] + 100):
        found = audit(shifted, "rate", agent="bank", motive="lower", effort=0.02)
        assert rise(found) == pytest.approx(np.hypot(1, lies.mean() / frame["rate"].std(ddof=0)))


def test_every_default_figure_obeys_the_bounds(only):
    only("ols")
    found = audit(CASES / "narrow_rates.csv", "rate", agent="bank", effort=0.05)
    assert max(each.worst.largest_lie for each in found.by_motive.values()) == pytest.approx(0.006)
    assert found.games["largest_lie"].max() <= 0.06 + 1e-12
    assert found.by_lie["rmse"].iloc[-1] == pytest.approx(found.mechanisms["ols"].rmse)


def test_the_advice_is_the_best_rule_of_the_table(only):
    only("ols", "ridge", "lad", "impartial")
    found = audit(CASES / "ridge_advice.csv", "price", agent="district", effort=0.1)
    assert found.comparison["worst_rmse"].idxmin() == found.as_dict()["advised"] == "lad"
    assert found.findings()[REMEDY].startswith("Least absolute deviations")
    assert "idge" not in found.headline() + found.findings()[REMEDY]


def test_the_advised_rule_is_searched_until_it_meets_the_worst_of_all_groups(only):
    only("ols", "huber")
    found = audit(firms(8, seed=3), "y", effort=0.1)
    game, people = found.rules["huber"].game, found.table.people
    fits = (
        equilibrium(game, people.replace(strategy=list(cast))).outcome.predictions
        for cast in itertools.product((Honest(), BestResponse()), repeat=8)
    )
    worst = max(np.sqrt(np.mean((fit - people.y) ** 2)) for fit in fits)
    assert found.mechanisms["huber"].worst_rmse == pytest.approx(worst)
    assert f"Under Huber's rule the worst found is {worst:.4g}," in found.headline()


def test_no_rule_is_advised_for_an_error_that_only_lies_would_give_it(only):
    only("ols", "huber")
    found = audit(firms(8, seed=3), "y", effort=0.02)
    assert found.as_dict()["advised"] == "huber"
    poor = {"rmse": 2 * found.worst.rmse}
    games = [
        row | poor if (row["mechanism"], row["group"]) == ("huber", "honest") else row
        for row in found._games
    ]
    assert replace(found, _games=tuple(games)).as_dict()["advised"] is None


def test_two_firms_together_bend_a_slow_rule_more_than_all(only, data):
    only("ols", "p3")
    found = audit(data / "grunfeld.csv", "invest", agent="firm")
    assert found.mechanisms["p3"].worst_rmse > 200 > found.mechanisms["p3"].rmse


def test_a_panels_headline_takes_about_sixty_words():
    found = audit(CASES / "wide_judges.csv", agent_columns="Judge*", item="entry", effort=0.05)
    assert "The median would stop any lone liar" in found.headline()
    assert len(found.headline().split()) <= 62


def test_the_table_follows_the_motive(only):
    only("ols", "lad", "impartial")
    found = audit(pd.DataFrame({"y": [0, 4, 5, 7, 10]}), "y", motive="higher", effort=0.05)
    y, rules = found.table.people.y, found.mechanisms
    assert rules["ols"].rmse == pytest.approx(np.sqrt(np.mean((y - 6.0) ** 2)))
    assert rules["lad"].rmse == pytest.approx(np.sqrt(np.mean((y - 6.0) ** 2)))
    assert [rule.strategyproof for rule in rules.values()] == [False, False, True]
    np.testing.assert_allclose(found.agents["gain_alone"], [0.2] * 4 + [0])
    assert "under each rule, if agents want higher predictions" in str(found)


@pytest.mark.parametrize(("agent", "motive"), [("who", "accurate"), (None, "lower")])
def test_neither_origin_nor_unit_changes_a_percentage(only, agent, motive):
    only("ols", "ridge", "huber", "impartial")
    frame = firms()
    first, second = (
        audit(frame.assign(y=y), "y", agent=agent, motive=motive, effort=0.15)
        for y in (frame["y"], 1000 * frame["y"] + 70_000)
    )
    percentages = [re.findall(r"[\d.]+%", str(found)) for found in (first, second)]
    assert percentages[0] == percentages[1]
    assert len(percentages[0]) > 5
    for name in "by_lie", "by_share", "comparison":
        np.testing.assert_allclose(*(getattr(a, name)["ratio"] for a in (first, second)), 1e-5)


def test_the_climb_finds_the_worst_of_all_groups_without_trying_them(only):
    only("ols")
    frame = firms(9, seed=5)
    people, game = Population(frame["y"], frame[["x"]]), Game(LpRegression())
    worst = max(
        equilibrium(game, people.replace(strategy=list(cast))).outcome.risk
        for cast in itertools.product((Honest(), BestResponse()), repeat=9)
    )
    found = audit(frame, "y", effort=0.08)
    assert found.worst.groups_tried < 200
    assert "%) or more." in found.headline()
    assert found.worst.rmse == pytest.approx(worst**0.5)


def test_a_tilt_does_more_harm_than_either_side_of_the_fit(only):
    only("ols")
    rng = np.random.default_rng(1)
    x = rng.standard_t(3, (200, 3))
    frame = (
        pd.DataFrame(x).add_prefix("x").assign(y=x @ rng.normal(size=3) + rng.standard_t(3, 200))
    )
    found = audit(frame, "y", effort=0.2)
    people = found.table.people
    misses = people.y - LpRegression().fit(people.x, people.y).predict(people.x)
    for side in misses > 0, misses < 0:
        cast = people.replace(strategy=[BestResponse() if lies else Honest() for lies in side])
        assert equilibrium(LpRegression(), cast).outcome.risk ** 0.5 < 0.99 * found.worst.rmse


def test_the_bend_is_the_worst_cases_and_one_figure_has_its_liars(only, data):
    only("ols")
    found = audit(data / "grunfeld.csv", "invest", agent="firm", effort=0.05)
    assert "321 at most" in found.findings()[BEND]
    people, row = found.table.people, found.table.rows == found.influence["figure"][0]
    design = np.column_stack([np.ones(220), people.x])
    pulls = (design[row] @ np.linalg.pinv(design))[0]
    room = np.maximum(*(pulls * (end - people.y) for end in (people.y.min(), people.y.max())))
    most = np.sort(np.bincount(people.owner, room))[::-1].cumsum()[:3]
    np.testing.assert_allclose(found.influence["up"], most)


@pytest.mark.parametrize("wide", [None, "agent_columns"])
def test_skating_marks_long_or_wide(only, data, wide):
    only("mean", "trim1", "trim2", "median")
    marks, options = pd.read_csv(data / "skating-marks.csv"), {"label": "mark", "agent": "judge"}
    if wide:
        marks, options = marks.pivot(index="item", columns="judge", values="mark"), {wide: "J*"}
    found = audit(marks.reset_index(drop=not wide), item="item", effort=0.002, **options)
    errors = [found.mechanisms[key].rmse for key in ("mean", "trim1", "trim2")]
    assert errors == pytest.approx([0.387419, 0.373738, 0.365615], abs=1e-6)
    assert found.mechanisms["trim1"].worst_rmse >= errors[1]
    rises = found.influence.groupby("mechanism")["mean_up"].agg(list)
    assert rises["mean"] == pytest.approx([0.2846, 0.545378, 0.791333], abs=1e-6)
    assert rises["trim1"] == pytest.approx([0.1148, 0.431029, 0.731771], abs=1e-6)
    assert rises["median"] == pytest.approx([0.0886, 0.1826, 0.3012], abs=1e-6)


def test_retro_funding_ballots(data):
    found = audit(
        data / "retro-funding-ballots.csv", agent="voter", ballot_columns="*", effort=0.01
    )
    rules = found.comparison.loc[["utilitarian", "ladder", "mean", "markets", "median"]]
    distances = [112.701, 114.902, 118.227, 124.035, 135.524]
    np.testing.assert_allclose(rules["honest_mae"], distances, atol=1e-3)
    assert rules["mae"]["mean"] == pytest.approx(122.182, abs=1e-3)
    assert rules["funded"].tolist() == [9, 14, 16, 16, 3]
    assert "9.4% if all lie" in found.findings()[BEND]
    assert "The utilitarian rule would stop any lone liar" in found.headline()


def test_weighted_ballots_in_closed_form():
    # The heavy voter gets its 0.6 by reporting 0.8, against the light one's 0.
    ballots = pd.DataFrame({"a": [0.6, 0.2], "b": [0.4, 0.8], "stake": [3, 1]})
    found = audit(ballots, ballot_columns="a,b", weight="stake", effort=0.02)
    mean = found.mechanisms["mean"]
    assert (mean.honest_mae, mean.mae) == pytest.approx((0.3, 0.2))
    assert found.influence["up"][0] == pytest.approx(0.3)


@pytest.mark.parametrize("option", [{"motive": "higher"}, {"max_lie": 1}, {"holdout": 0.5}])
def test_ballots_refuse_what_has_no_meaning_for_them(option):
    with pytest.raises(ValueError, match="ballots take no"):
        audit(pd.DataFrame({"a": [0.2, 0.5], "b": [0.8, 0.5]}), ballot_columns="*", **option)


@pytest.mark.parametrize("motive", ["accurate", "higher"])
def test_a_weight_is_so_many_copies(only, motive):
    only("ols", "ridge", "impartial")
    frame = firms(12, 3).assign(w=np.arange(12) % 4 + 1)
    options = {"features": ["x"], "agent": "who", "motive": motive, "effort": 0.05}
    weighed = audit(frame, "y", weight="w", **options)
    copied = audit(frame.loc[frame.index.repeat(frame["w"])], "y", **options)
    columns = ["honest_rmse", "rmse", "worst_rmse", "best_gain"]
    np.testing.assert_allclose(weighed.comparison[columns], copied.comparison[columns], 1e-5)
    np.testing.assert_allclose(weighed.agents.iloc[:, 1:], copied.agents.iloc[:, 1:], 1e-5, 1e-6)
    assert weighed.r_squared == pytest.approx(copied.r_squared)
    assert weighed.menu.huber_threshold == pytest.approx(copied.menu.huber_threshold)


@pytest.mark.parametrize(
    ("judges", "weight", "trims"),
    [(5, None, "1 2"), (30, None, "1 2 10% 25% 40%"), (5, "w", "10% 25% 40%")],
)
def test_trims_suit_the_panel(judges, weight, trims):
    frame = pd.DataFrame({"who": range(judges), "dive": "a", "y": np.sin(range(judges)), "w": 2})
    found = audit(frame, "y", agent="who", item="dive", weight=weight, effort=0.002)
    assert list(found.mechanisms) == ["mean", *(f"trim{k}" for k in trims.split()), "median"]


@pytest.mark.parametrize("options", [{"agent_columns": "SECRET*", "item": "entry"}, {}])
def test_an_anonymous_audit_holds_no_name_and_no_row(tmp_path, only, options):
    only("mean", "trim2", "ols", "impartial")
    values = np.random.default_rng(0).uniform(100, 200, (8, 3)).round(3)
    values[2, 1] = 987.654
    frame = (
        pd.DataFrame(values).add_prefix("SECRET").assign(entry=[f"SECRET {k}" for k in range(8)])
    )
    if not options:
        frame = frame.melt("entry").rename(columns={"variable": "who"}).drop(columns="entry")
        options = {"label": "value", "agent": "who", "features": ["who"]}
    found = audit(frame, effort=0.02, **options)
    assert "SECRET" in str(found)
    assert "987.654" in str(found)
    written = save_results(found.anonymous(), tmp_path)
    text = "".join(p.read_text("utf-8") for p in written if p.suffix != ".png")
    text += "".join(base64.b64decode(p).decode() for p in re.findall(r"base64,([^\"]+)", text))
    assert not re.search(
        r"SECRET|987\.654|id=\"(drawn|frames|agents)\"", text + str(found.anonymous())
    )
    assert not {"agents.csv", "fit.png"} & {path.name for path in written}
    record = json.loads((tmp_path / "audit.json").read_text("utf-8"))
    assert (record["worst"]["rmse"], record["outliers"]["count"]) == (found.worst.rmse, 1)
