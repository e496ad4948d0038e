"""Which columns and rows are used, and what is said about the rest."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

from bestreply.scenarios import read_table


def table_with(name, values):
    return f"{name},w,y\n" + "".join(f"{v},{i}.5,{7 - i}\n" for i, v in enumerate(values))


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("No", [1, 2, 3], "row number"),
        ("No", [17, 4, 90], "row number"),
        ("rownames", [3, 1, 2], "row number"),
        ("", [0, 1, 2], "row number"),
        ("Unnamed: 0", [0, 5, 9], "row number"),
        ("index", [0, 5, 9], "row number"),
        ("Order No.", [1007, 1003, 1100], "row number"),
        ("storeId", [4, 4, 9], "identifier"),
        ("StaffNumber", [1, 3, 5], "row number"),
        ("STAFFNUMBER", [1, 3, 5], "row number"),
        ("storeid", [4, 4, 9], "identifier"),
        ("DEPTCODE", [4, 4, 9], "code"),
        ("store_no", [4, 4, 9], "identifier"),
        ("ID_shop", [4, 4, 9], "identifier"),
        ("Postcode", [3758, 2922, 5863], "code"),
        ("ZIPCode", [3758, 2922, 5863], "code"),
        ("icd code", [250.01, 401.9, 250.01], "code"),
        ("dept", ["001", "02A", "113"], "code"),
        ("town", ["a", "b", "c"], "text"),
        ("day", ["31.01.2024", "01.02.2024", "02.02.2024"], "date"),
        ("Order date", [45296, 45327, 45297], "date"),
        ("gap", ["", "NA", ""], "empty"),
    ],
)
def test_columns_that_are_not_features(read, name, values, reason):
    table = read(table_with(name, values))
    assert table.features == ("w",)
    assert list(table.unused.values()) == [reason]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("x", [1, 2, 3]),
        ("week", [1, 2, 3]),
        ("lines_of_code", [120, 40, 7]),
        ("week number", [1, 1, 2]),
        ("paid", [5, 2, 9]),
        ("sale date", [2012.5, 2013, 2013.25]),
        ("no_of_workers", [1, 2, 3]),
        ("price index", [100, 103, 110]),
        ("number", [12, 40, 7]),
        ("rows", [12, 40, 7]),
        ("rowers", [2, 4, 4]),
        ("NO", [0.3, 1.5, 2]),
        ("no", [4, 4, 9]),
    ],
)
def test_real_features_are_not_taken_for_row_numbers(read, name, values):
    assert read(table_with(name, values)).people.x[:, 0].tolist() == values


def test_features_by_name(read):
    text = "No,region,x,y\n1,south,5,1\n2,north ,6,2\n3,NA,7,4\n4,north,8,3\n"
    table = read(text, features=["X", "region", "no"])
    assert table.features == ("x", "region=north", "region=south", "No")
    assert table.people.x.tolist() == [[5, 0, 1, 1], [6, 1, 0, 2], [7, 0, 0, 3], [8, 1, 0, 4]]
    assert "The baseline of 'region' is 'NA'." in table.notes()
    assert read(text, features=[]).people.x.shape == (4, 0)
    assert read(text, features="x").features == ("x",)
    assert read(text, exclude=["x"]).unused["x"] == "excluded"


def test_agents_and_items_stay_text(read):
    table = read("who,q,y\nNA,1,1\n007,01,0\n7,1,0\n 7 ,01,1\n", agent="who", item="q")
    assert table.people.names.tolist() == ["NA", "007", "7"]
    assert table.people.items.tolist() == ["01", "1"]
    assert (table.features, table.unused) == ((), {"who": "agent", "q": "item"})


def test_repeated_headers(read):
    text = "x,x,X,y\n1,2,3,4\n5,6,7,9\n"
    assert read(text).features == ("x (1)", "x (2)", "X")
    assert read(text, features=["x (2)", "X"]).people.x.tolist() == [[2, 3], [6, 7]]
    for text in ("x,x,y\n1,2,3\n", "x,x,X,y\n1,2,3,4\n"):
        with pytest.raises(ValueError, match=r"several columns .* 'x \(1\)', 'x \(2\)'"):
            read(text, features=["x"])


@pytest.mark.parametrize("word", ["about 3", "inf", "-Infinity", "1e999", "#DIV/0!", "1_0", "10²"])
def test_a_stray_cell_is_an_error_unless_its_column_is_unused(read, word):
    text = f"x,y\n1,2\n{word},3\n4,9\n"
    with pytest.raises(ValueError, match=r"row 3, column 'x'.*`exclude`"):
        read(text)
    assert read(text, exclude=["x"]).people.y.tolist() == [2, 3, 9]


@pytest.mark.parametrize("mark", ["", " ", "NA", "n/a", "#N/A", "NaN", "null", "-", "?"])
def test_blanks_are_counted(read, mark):
    table = read(f"x,y\n1,2\n{mark},3\n4,9\n5,1\n")
    assert (table.left_out, table.left_out_by_column) == (1, {"x": 1})
    assert table.rows.tolist() == [2, 4, 5]
    assert "1 row was left out because 'x' is blank." in table.notes()


@pytest.mark.parametrize(
    ("rows", "message", "kept"),
    [
        ("a,1,2\na,2,2\nb,,3\nc,4,9\nc,5,1\n", "agent 'b': 'x' is blank in 1.*`exclude`", 4),
        ("a,1,2\na,,2\nc,,3\nc,4,9\nc,5,1\n", "2 of 5 rows: 'x'.*`drop_incomplete`", 3),
        ("a,1,2\na,2,2\nc,4,9\nc,5,1\nb,,\n", "agent 'b'", 4),
    ],
)
def test_a_serious_loss_needs_consent(read, rows, message, kept):
    with pytest.raises(ValueError, match=message):
        read("who,x,y\n" + rows, agent="who")
    assert len(read("who,x,y\n" + rows, agent="who", drop_incomplete=True).rows) == kept


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "sale"}, "`label`: there is no column 'sale'. Did you mean 'sales'"),
        ({"features": ["aera"]}, "`features`: .* Did you mean 'area'"),
        ({"exclude": ["zzz"]}, "`exclude`: .* The columns are 'shop', 'day', 'area', 'sales'"),
        ({"label": "shop"}, "the label 'shop' holds text, such as 'North', 'north'"),
        ({"agent": "shop"}, "'North' in row 2 and 'north' in row 3"),
        ({"agent": ["shop", "day"]}, "`agent` must be the name of one column, as text, not list"),
        ({"agent": "sales"}, "different columns"),
        ({"features": ["sales"]}, "is the label"),
        ({"features": ["day"]}, "'day' holds dates"),
        ({"features": ["area"], "item": "day"}, "not both"),
        ({"decimal": "comma"}, "`decimal` must be"),
        ({"sheet": "A"}, "workbooks only"),
    ],
)
def test_bad_options(read, options, message):
    text = "shop,day,area,sales\nNorth,2024-01-31,1,2\nnorth,2024-02-01,3,5\n"
    with pytest.raises(ValueError, match=message):
        read(text, **{"label": "sales", **options})


def test_a_dataframe():
    frame = pd.DataFrame(
        {
            "team": [2**60 + 1, 2**60, 7, 7, 7],
            "size": pd.array([1, None, 3, 4, 6], dtype="Int64"),
            "grade": pd.Categorical([1, 2, 2, 1, 3]),
            "day": pd.date_range("2024-01-01", periods=5),
            2024: ["$1.50", "2", 3.125, np.int64(4), 0],
            "y": [0.1, 0.2, 0.7, 0.4, 0.5],
        }
    ).set_index("team")
    before = frame.copy()
    table = read_table(frame, "y", agent="team", drop_incomplete=True)
    assert table.rows.tolist() == [0, 2, 3, 4]
    assert table.people.x.tolist() == [[1, 1.5], [3, 3.125], [4, 4], [6, 0]]
    assert table.people.names.tolist() == [str(2**60 + 1), "7"]
    assert table.unused == {"grade": "text", "day": "date", "team": "agent"}
    assert read_table(frame, "y", ["grade"]).features == ("grade=2", "grade=3")
    pd.testing.assert_frame_equal(frame, before)


def test_a_table_is_frozen_and_can_be_pickled(read):
    table = pickle.loads(pickle.dumps(original := read("t,y\na,1\nb,3\n")))
    assert (table.unused, table.notes()) == ({"t": "text"}, original.notes())
    with pytest.raises(dataclasses.FrozenInstanceError):
        table.label = "t"
    with pytest.raises(TypeError):
        table.unused["t"] = ""
    assert not original.rows.flags.writeable


def test_california(data):
    table = read_table(data / "california-housing.csv", "median_house_value")
    frame = pd.read_csv(data / "california-housing.csv", converters={"median_income": float})
    assert table.people.x.shape == (20433, 8)
    assert np.array_equal(table.people.x, frame.dropna().iloc[:, :8])
    assert "207 rows were left out because 'total_bedrooms' is blank." in table.notes()


def test_taipei(data):
    text, book = (
        read_table(data / f"taipei-real-estate.{kind}", "Y house price of unit area")
        for kind in ("csv", "xlsx")
    )
    assert text.people.x.shape == (414, 6)
    assert text.unused == book.unused == {"No": "row number"}
    assert np.array_equal(text.people.y, book.people.y)
    assert np.array_equal(text.people.x[:, 1:], book.people.x[:, 1:])
    assert np.array_equal(text.people.x[:, 0], book.people.x[:, 0].round(3))  # as the CSV has it


def test_grunfeld(data):
    table = read_table(data / "grunfeld.csv", "invest", agent="firm")
    assert (table.features, len(table.people)) == (("value", "capital", "year"), 11)


def test_garment_teams(data):
    options = {"label": "actual_productivity", "agent": "team"}
    with pytest.raises(ValueError, match="'wip' is blank in 506"):
        read_table(data / "garment-teams.csv", **options)
    table = read_table(data / "garment-teams.csv", exclude=["wip"], **options)
    assert (table.people.x.shape, len(table.people)) == ((1197, 8), 12)
    table = read_table(data / "garment-teams.csv", features=["department"], **options)
    assert table.features == ("department=sewing",)


@pytest.mark.parametrize("error", ["#REF!", "#NAME?", "#DIV/0!", "#VALUE!"])
@pytest.mark.parametrize("options", [{"agent": "who"}, {"item": "who"}, {"features": "who"}])
def test_failed_formulas_do_not_share_a_name(read, error, options):
    text = f"who,y\na,1\n{error},5\nb,2\n{error},9\nc,4\n"
    with pytest.raises(ValueError, match=r"row 3, column 'who'.* is a failed formula"):
        read(text, **options)
    assert len(read(text.replace(error, "#1!"), **options).rows) == 5


@pytest.mark.parametrize("name", ["1.23457e+17", "1E+17", "1.2345678901234568e+17"])
def test_a_rounded_identifier_stops_however_it_is_spelt(read, name):
    with pytest.raises(ValueError, match="may have lost its last digits"):
        read(f"a,y\n{name},1\n{name},2\n5,4\n", agent="a")
