"""Codes for no value, and tables with several problems."""

import numpy as np
import pandas as pd
import pytest

from bestreply.scenarios import read_table

AGES = [23, 31, 38, 44, 52, 67, 71, 85]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*AGES, 999, 999], "999"),
        ([*AGES, 998, 998, 999, 999], "998,999"),
        ([*AGES, -999, -999, 9999, 9999], "-999,9999"),
        ([*AGES, *[-200] * 30], "-200"),
        ([1e4, 3e4, 8e4, 2e5, -99, -99], "-99"),
        ([0, 1, 1, 0, 9, 9], "9"),
        ([24.96, 24.97, 24.98, 25.01, 24.93, 0, 0], "0"),
        ([*AGES, -9999], "-9999"),
        ([*AGES, 9999], "9999"),
        ([*AGES, -999, -999, -9999], "-9999,-999"),
        ([*AGES, -200, -200, -9999], "-9999,-200"),
        ([*AGES, -7, -7, -8, -8, -9, -9], "-9,-8,-7"),
        ([*AGES, -7, -8, -9, -9], "-9,-8,-7"),
        ([1, 2, 3, 4, 5, 97, 98, 99, 99], "97,98,99"),
        ([0, 1e4, 3e4, 8e4, 2e5, -1, -1, -999, -999], "-999,-1"),
        ([*AGES, 999, 999, 5230], "999"),
        ([*AGES, 9996, 9997, 9998, 9999], "9996,9997,9998,9999"),
        ([*AGES, *[-991, -992, -993] * 2], "-993,-992,-991"),
        ([41, 44, 50, 55, *[-1, -2, -3, -7, -8, -9] * 2], "-9,-8,-7,-3,-2,-1"),
    ],
)
def test_a_code_stops_the_reading_until_it_is_explained(values, codes):
    frame = pd.DataFrame({"x": values, "y": np.cos(np.arange(len(values)))})
    with pytest.raises(ValueError, match=f"'x' is .*`missing`={codes}. .*`keep`={codes}.$"):
        read_table(frame, "y")
    named = [float(code) for code in codes.split(",")]
    assert read_table(frame, "y", keep=named).people.x[:, 0].tolist() == values
    blanked = read_table(frame, "y", missing=named, drop_incomplete=True)
    assert blanked.people.x[:, 0].tolist() == [value for value in values if value not in named]
    assert len(read_table(frame, "y", exclude="x").rows) == len(values)


@pytest.mark.parametrize(
    "values",
    [
        [*AGES, 5230],
        [*AGES, -9],
        [*AGES, 5230, 5230, 9000, 41000],
        [19, 49, 99, 199, 249, 999],
        [-9, -9, -8, -7, -5, -1, 0, 3, 4, 8, 15],
        [-500, -500, -230, -99, 0, 800, 4000, 90000],
        [0.1, 0.2, 0.3, 0.4, 50, 70, 99, 120],
        [*AGES, 99, 99],
        [*AGES, 0, 0, 0],
        [0] * 9 + [1000, 1001, 1002, 1003],
        [0.1, 1, 10, 100, 1000] * 2,
        [-1, 0, 1] * 3,
        [0, 500] * 3,
    ],
)
def test_real_values_are_not_taken_for_codes(values):
    frame = pd.DataFrame({"x": values, "y": np.sin(np.arange(len(values)))})
    assert read_table(frame, "y").people.x[:, 0].tolist() == values


@pytest.mark.parametrize("rows", [10, 100, 10_000])
def test_heavy_tails_are_real_data(rows):
    rng = np.random.default_rng(0)
    draws = [
        rng.lognormal(3, 2, (rows, 40)),
        rng.pareto(1, (rows, 40)),
        rng.normal(size=(rows, 40)),
    ]
    x = np.column_stack([*draws[:2], 50 * draws[2], 50 * rng.standard_t(2, (rows, 40))]).round()
    table = read_table(pd.DataFrame(x).assign(y=np.sin(np.arange(rows))), "y")
    assert np.array_equal(table.people.x, x)


def test_no_public_table_seems_to_hold_a_code(data):
    for path in data.glob("*.csv"):
        for name, column in pd.read_csv(path).select_dtypes("number").items():
            values = column.dropna().sort_values(ascending=False)
            assert len(read_table(values.to_frame("y"), "y").rows) == len(values), name


def test_one_large_agent_is_no_code():
    frame = pd.DataFrame({"who": [*"abcde"] * 2, "area": [1, 2, 3, 4, 500] * 2, "y": range(10)})
    assert len(read_table(frame, "y", agent="who").rows) == 10


def test_every_column_with_the_code_is_named(read):
    text = "a,b,y\n1,-90,5\n-200,-200,6\n2,400,7\n-200,10,3\n3,20,4\n"
    with pytest.raises(ValueError, match=r"'a' is -200 in 2 of 5 rows.*; 'b' is -200 in 1 of 5"):
        read(text)


def test_missing_words_and_codes_for_one_column(read):
    text = "who,age,kg,y\n99,99,70,1\n99,30,99,2\n99,40,80,Refused\n99,50,60,4\n99,-9.0,61,3\n"
    table = read(text, agent="who", missing=["AGE=99", "refused", -9], drop_incomplete=True)
    assert table.people.x.tolist() == [[30, 99], [50, 60]]
    assert table.left_out_by_column == {"y": 1, "age": 2}
    assert read(text, "age", features=[], agent="who", missing=99).left_out == 1
    assert read("y\nYes\nno\n-9\nY\n", missing=-9).people.y.tolist() == [1, 0, 1]
    single = pd.DataFrame({"y": np.float32([1, 2, 3, -99.9])})
    assert read_table(single, "y", missing=-99.9).left_out == 1


def test_all_problems_come_in_one_message(read):
    rows = ["North,1,1,2", "north,two,2,3", "a,3,-999,?!", "b,4,-999,5", "b,x,3,", "c,6,4,", "d,1"]
    with pytest.raises(ValueError, match="the table has 7 problems") as error:
        read("\n".join(["who,x,z,y", *rows]), features=["x", "z", "w"], agent="who")
    starts = [
        "row 8 has 2 cells",
        "`features`: there is no column 'w'",
        "column 'who' has 'North' in row 2",
        "row 4, column 'y'",
        "row 3, column 'x': 'two'",
        "a value far outside",
        "leaving out rows with blanks would remove 2 of 6 rows: 'y' is blank in 2",
    ]
    for line, start in zip(str(error.value).split("\n- ")[1:], starts, strict=True):
        assert line.startswith(start)
    assert "Likewise row 6 ('x')." in str(error.value)


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        ("-1.000", "-1.000"),
        ("9,999", "9,999"),
        ("9,999", 9.999),
        ("-1.000", -1000),
    ],
)
def test_a_code_may_be_written_as_the_table_writes_it(read, cell, code):
    text = f"x;y\n1;1,5\n2;-1\n3;{cell}\n4;2\n5;9999\n"
    assert read(text, missing=code).people.y.tolist() == [1.5, -1, 2, 9999]
