"""Weights, wide panels, items of several columns, and ballots."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bestreply import read_table

CASES = Path(__file__).parents[1] / "cases" / "tables"
BALLOTS = "voter,stake,park,pool,road\nann,2,50,30,20\nbo,1,,100,\ncy,5,33.3,33.3,33.3\n"


def marks(table):
    people = table.people
    items = people.items[people.x[:, 0].astype(int)].tolist()
    return sorted(zip(people.names[people.owner].tolist(), items, people.y.tolist(), strict=True))


def ballots(read, text=BALLOTS, **options):
    return read(text, None, ballot_columns="*", agent="voter", weight="stake", **options)


def test_a_weight_is_no_feature_and_may_be_far_from_the_rest(read):
    text = "x,w,y\n1,1,2\n2,2,1\n3,3,5\n4,4,3\n5,9999,4\n6,2,\n"
    table = read(text, weight="W")
    assert (table.features, table.weight) == (("x",), "w")
    assert table.people.weight.tolist() == [1, 2, 3, 4, 9999]
    assert table.fingerprint != read(text, exclude="w").fingerprint


@pytest.mark.parametrize(
    ("cell", "fault"),
    [("0", "above 0, not 0"), ("-2", "not -2"), ("", "not blank"), ("inf", "not a finite")],
)
def test_a_bad_weight_is_named_by_its_row(read, cell, fault):
    with pytest.raises(ValueError, match=f"^row 3, column 'w': .*{fault}"):
        read(f"w,y\n1,2\n{cell},1\n3,5\n2,4\n", weight="w")


@pytest.mark.parametrize("columns", ["Judge*", "*", [f"judge{k}" for k in range(1, 8)]])
def test_a_column_for_each_judge(columns):
    table = read_table(CASES / "wide_judges.csv", agent_columns=columns, item="entry")
    long = pd.read_csv(CASES / "wide_judges.csv").drop(columns="average").melt("entry")
    assert marks(table) == marks(read_table(long, "value", agent="variable", item="entry"))
    assert table.notes()[0] == "Read 210 marks by 7 agents on 30 items."


def test_a_blank_is_a_mark_not_given_and_a_row_is_an_item(read):
    table = read("Marks of 2024\n\nJ1,J2,J3\n1,,3\n,,5\n4,2,\n", None, agent_columns="J*")
    assert marks(table) == [("J1", 4, 1), ("J1", 6, 4), ("J2", 6, 2), ("J3", 4, 3), ("J3", 5, 5)]
    assert (table.rows.tolist(), table.left_out) == ([4, 4, 5, 6, 6], 0)


def test_a_column_for_each_item(read):
    text = "bank,day,size,1m,3m\na,mon,2,1,2\nb,mon,5,,4\na,tue,2,5,\n"
    table = read(text, None, item_columns="1m, 3m", agent="bank", item="day", weight="size")
    found = [("a", "mon, 1m", 1), ("a", "mon, 3m", 2), ("a", "tue, 1m", 5), ("b", "mon, 3m", 4)]
    assert marks(table) == found
    assert table.people.weight.tolist() == [2, 2, 5, 2]
    unnamed = read(text, None, item_columns="*m")
    assert marks(unnamed) == [(2, "1m", 1), (2, "3m", 2), (3, "3m", 4), (4, "1m", 5)]


@pytest.mark.parametrize("item", ["year,quarter", ["Year", "Quarter"]])
def test_an_item_may_span_columns(item):
    path = CASES / "two_item_columns.csv"
    table = read_table(path, "forecast", agent="forecaster", item=item)
    assert len(table.people.items) == 8
    assert "mark an item" not in str(table)
    coarse = read_table(path, "forecast", agent="forecaster", item="year")
    assert "Agents mark an item up to 4 times" in coarse.notes()[-1]


def test_commas_in_names_merge_no_items(read):
    assert len(read('a,b,y\n"p, q",r,1\np,"q, r",2\n', item="a,b").people.items) == 2
    assert read('"a,b",y\np,1\nq,2\n', item="a,b").item == "a,b"


def test_a_label_that_is_the_mean_of_features_stops():
    frame = pd.read_csv(CASES / "wide_judges.csv")
    rng = np.random.default_rng(0)
    for table in frame, frame.assign(age=rng.integers(15, 40, 30)), frame.round({"average": 0}):
        with pytest.raises(ValueError, match=r"mean of 'Judge1'.*'Judge7', so.*`agent_columns`"):
            read_table(table, "average")
    noisy = frame.assign(average=(frame["average"] + rng.normal(0, 0.05, 30)).round(2))
    assert len(read_table(noisy, "average").features) == 7


def test_a_pattern_that_takes_in_the_mean_stops():
    frame = pd.read_csv(CASES / "wide_judges.csv").rename(columns={"average": "Judges"})
    with pytest.raises(ValueError, match="'Judges' is the mean of the other marks"):
        read_table(frame, agent_columns="Judge*")
    assert len(read_table(frame, agent_columns="Judge*", exclude="Judges").people) == 7
    with pytest.raises(ValueError, match="hold no marks"):
        read_table(frame.assign(a=np.nan, b=np.nan), agent_columns="a,b")


def test_a_problem_of_many_columns_is_given_once(read):
    with pytest.raises(ValueError, match=r"^row 3, column 'a': 'abs' is not a .* In all, 6 cells"):
        read("a,b,c,d,e\n1,2,3,4,5\nabs,abs,abs,abs,5\n1,2,abs,4,x\n", None, agent_columns="*")


@pytest.mark.parametrize("total", [1, 100])
def test_ballots_know_their_total(total):
    shares = np.array([[50, 30, 20], [np.nan, 100, np.nan], [33.3, 33.3, 33.3]]) * total / 100
    table = read_table(pd.DataFrame(shares, columns=[*"abc"]), ballot_columns="a,b,c")
    assert (table.total, table.people.coordinates) == (total, ("a", "b", "c"))
    assert np.allclose(table.people.y / total, [[0.5, 0.3, 0.2], [0, 1, 0], [1 / 3] * 3], 0, 1e-15)
    assert "Rescaled 1 ballot that" in str(table)


def test_ballots_in_money_keep_their_unit(read):
    table = read("a,b\n$12000,$345\n$45,$12300\n", None, ballot_columns="*")
    assert (table.total, table.people.y.tolist()) == (12345, [[12000, 345], [45, 12300]])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("di,1,60,50,-10", "^row 5, column 'road': a share cannot be negative"),
        ("di,1,,0,", "^row 5: the ballot is empty"),
        ("di,1,50,30,19.4", "^row 5: the ballot adds up to 99.4, not 100"),
        ("bo,1,50,30,20", "^rows 3 and 5 are both ballots of 'bo'"),
    ],
)
def test_a_bad_ballot_is_named_by_its_row(read, line, message):
    assert ballots(read).people.weight.tolist() == [2, 1, 5]
    with pytest.raises(ValueError, match=message):
        ballots(read, BALLOTS + line)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "park", "ballot_columns": "p*"}, "`label` or `ballot_columns`, not both"),
        ({"agent_columns": "p*", "agent": "voter"}, "`agent_columns` or `agent`, not both"),
        ({"ballot_columns": "p*", "item": "voter"}, "`ballot_columns` or `item`, not both"),
        ({"ballot_columns": "q*"}, r"no column matches 'q\*'"),
        ({"ballot_columns": "park,pol"}, "Did you mean 'pool'"),
        ({"ballot_columns": "park"}, "two columns or more"),
        ({"label": "park", "weight": "park"}, "must name different columns"),
    ],
)
def test_options_that_cannot_be_met(read, options, message):
    with pytest.raises(ValueError, match=message):
        read(BALLOTS, **{"label": None} | options)


def test_skating_marks_read_alike_long_and_wide(data):
    frame = pd.read_csv(data / "skating-marks.csv")
    long = marks(read_table(frame, "mark", agent="judge", item="item"))
    by_judge = frame.pivot_table("mark", "item", "judge")
    assert marks(read_table(by_judge, agent_columns="J*", item="item")) == long


def test_real_ballots(data):
    table = read_table(data / "retro-funding-ballots.csv", ballot_columns="*", agent="voter")
    shares = table.people.y / table.total
    assert (table.total, shares.shape) == (100, (108, 16))
    assert np.abs(shares - shares.mean(axis=0)).sum(axis=1).mean() == pytest.approx(
        1.18227, abs=5e-6
    )
