"""Workbooks, large files, limits, and files that are not tables."""

import datetime
import io
import subprocess
import sys
import zipfile
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bestreply.scenarios import read_table

reusing_a_file = settings(suppress_health_check=list(HealthCheck))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        for row in rows:
            page.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def edited(content, old, new):
    with zipfile.ZipFile(io.BytesIO(content)) as a, zipfile.ZipFile(file := io.BytesIO(), "w") as b:
        for name in a.namelist():
            b.writestr(name, a.read(name).replace(old, new))
    assert any(new in zipfile.ZipFile(file).read(name) for name in a.namelist())
    return file.getvalue()


DAY = datetime.datetime(2024, 1, 31)
SHEET = [
    ["Quarterly figures"],
    [],
    [None, "who", "day", "x", "y"],
    [None, 7, DAY, 1.234, "=D4*2"],
    [None, "007", DAY, "1.234,5", 4],
    [],
    [None, "7", DAY, 3, 9],
    [None, "Total", None, None, "=SUM(E4:E7)"],
]


def test_a_workbook_with_a_title_dates_formulas_and_notes(read):
    content = workbook(Notes=[["y", "what was reported"], ["x", "size"]], Data=SHEET)
    read = partial(read, name="a.xlsx")
    with pytest.raises(ValueError, match="row 4, column 'y': the formula has no saved result"):
        read(content, agent="who")
    calculated = edited(content, b"<f>D4*2</f><v />", b"<f>D4*2</f><v>2.468</v>")
    table = read(edited(calculated, b'ref="A1:E8"', b'ref="A1:E4"'), agent="who")
    assert table.people.y.tolist() == [2.468, 4, 9]
    assert table.people.x.tolist() == [[1.234], [1234.5], [3]]
    assert table.people.names.tolist() == ["7", "007"]
    assert table.rows.tolist() == [4, 5, 7]
    assert table.unused["day"] == "date"
    assert "The table is on the sheet 'Data'." in table.notes()


@pytest.mark.parametrize("above", [1, 150])
@pytest.mark.parametrize(("serial", "value"), [(b"-1e20", DAY), (b"1e15", datetime.timedelta(7))])
def test_an_impossible_date_is_refused_with_its_row(read, above, serial, value):
    content = workbook(A=[["y", "day"], *[[1, None]] * above, [2, value]])
    content = edited(content, b"<v>45322<" if value is DAY else b"<v>7<", b"<v>" + serial + b"<")
    with pytest.raises(
        ValueError, match=f"^row {above + 2} of the sheet 'A' holds an impossible d"
    ):
        read(content, name="a.xlsx")


def test_two_sheets_that_fit_need_a_choice(read):
    content = workbook(May=[["y"], [1]], June=[["y"], [2]])
    read = partial(read, name="a.XLSX")
    with pytest.raises(ValueError, match=r"'May', 'June' each .*`sheet`"):
        read(content)
    with pytest.raises(ValueError, match="Did you mean 'June'"):
        read(content, sheet="Juni")
    assert read(content, sheet="june").people.y.tolist() == [2]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "a.csv", "is empty"),
        (b"\n ,\n", "a.csv", "is empty"),
        (b"\xef\xbb\xbf", "a.csv", "is empty"),
        (b"x,y\n", "a.csv", "no rows"),
        (b"x,y\n1,\n", "a.csv", "'y' is blank in 1"),
        (bytes(range(256)), "a.csv", "binary"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "a.xls", "cannot be read as a workbook"),
        (b"x,y\n1,2\n", "a.xlsx", "cannot be read as a workbook"),
        (workbook(A=SHEET)[:900], "a.xlsx", "damaged"),
        (edited(workbook(A=SHEET), b"</sheetData>", b"<<"), "a.xlsx", "damaged"),
        (workbook(A=[]), "a.xlsx", "is empty"),
        (b"y\n" + b"1\n" * 5_000_001, "a.csv", "rows, and the limit is 5,000,000"),
        (b"y" + b",x" * 1000 + b"\n", "a.csv", "columns, and the limit is 1,000"),
        (b"y" + b",x" * 999 + b"\n" * 60_000, "a.csv", "cells, and the limit is 50,000,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_refused(read, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(content, name=name)


def test_sources_that_are_not_files(tmp_path):
    cases = {tmp_path: "folder", tmp_path / "a.csv": "No such file", None: "path or a DataFrame"}
    for source, message in (cases | {(tmp_path / "a.csv").as_uri(): "is a URL"}).items():
        with pytest.raises(ValueError, match=message):
            read_table(source, "y")


def test_the_limit_on_categories():
    frame = pd.DataFrame({"c": [f"c{i}" for i in range(201)], "y": 1.0})
    assert len(read_table(frame[:200], "y", ["c"]).features) == 199
    with pytest.raises(ValueError, match="'c' has at least 201 categories"):
        read_table(frame, "y", ["c"])


@reusing_a_file
@given(st.lists(st.sampled_from([*'xy12.,,;\t"\n\n\r %-(\xe9', "Total", "1.234", "NA"])))
def test_any_text_gives_a_table_or_a_message(read, pieces):
    try:
        outcome = np.isfinite(read("x,y\n" + "".join(pieces)).people.y).all()
    except ValueError as error:
        outcome = str(error).endswith(".")  # one of ours, not a library's
    assert outcome


@reusing_a_file
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_floats_are_exact(read, values):
    text = "y\n" + "\n".join(map(repr, values))
    assert read(text).people.y.tolist() == values
    european = text.replace(".", ",").replace("\n", ";\n€")
    assert read(european, decimal=",").people.y.tolist() == values


VALUES = np.random.default_rng(0).normal(size=(1200, 2)) * [1, 1e-30]
REGULAR = "Title\nwho,town,x,y\n" + "".join(
    f"{'0' * (i % 2)}7,Oslo,{x!r},{y!r}\n" for i, (x, y) in enumerate(VALUES.tolist())
)


def test_a_long_file_keeps_every_digit_and_row_number(read):
    table = read(REGULAR + "\n,,,\n7,a,?,1\n7,a,1,2\n", agent="who")
    assert np.array_equal(table.people.x[:-1, 0], VALUES[:, 0])
    assert np.array_equal(table.people.y[:-1], VALUES[:, 1])
    assert table.rows.tolist() == [*range(3, 1203), 1206]


def test_importing_loads_no_table_library():
    heavy = {"pandas", "pyarrow", "python_calamine", "narwhals"}
    code = f"import sys, bestreply.scenarios; sys.exit(bool({heavy} & {{*sys.modules}}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
