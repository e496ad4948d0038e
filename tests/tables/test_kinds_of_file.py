"""One table in every kind of file and frame, and what is particular to each kind."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text

from bestreply.scenarios import read_table
from bestreply.tables.problems import LIMITS

COLUMNS = {
    "who": ["Müller", "007", "7", "Müller", "NA", "7"],
    "x": [0.1 + 0.2, 1.234, 3e-9, None, 5.0, 6.0],
    "y": [10, 25, -3, 40, 1234567, 8],
}
FRAME = pd.DataFrame(COLUMNS)
CSV = FRAME.to_csv(index=False).encode()
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
ROWS = [list(COLUMNS), *(list(record.values()) for record in RECORDS)]


def saved(write, **options):
    write(file := io.BytesIO(), **options)
    return file.getvalue()


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def xls(rows, merged=()):
    page = (book := xlwt.Workbook()).add_sheet("A", cell_overwrite_ok=True)
    for top, left, bottom, right in merged:
        page.merge(top, bottom, left, right)
    for i, row in enumerate(rows):
        for j, value in enumerate(row):
            page.write(i, j, value)
    return saved(book.save)


def xlsx(rows, merged=()):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        page = book.add_worksheet()
        for area in merged:
            page.merge_range(*area, "")
        for i, row in enumerate(rows):
            for j, value in enumerate(row):
                page.write(i, j, *(value if isinstance(value, tuple) else [value]))
    return file.getvalue()


def ods(rows, merged=()):
    spans = {(t, j): (b - t + 1, r - j + 1) for t, j, b, r in merged}
    book = opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(table.Table(name="Empty"))
    book.spreadsheet.addElement(page := table.Table(name="A"))
    for i, row in enumerate(rows):
        page.addElement(line := table.TableRow())
        for j, value in enumerate(row):
            down, across = spans.get((i, j), (1, 1))
            said = {"numberrowsspanned": down, "numbercolumnsspanned": across}
            if isinstance(value, str):
                said |= {"formula": value} if value[0] == "=" else {"valuetype": "string"}
            elif value is not None:
                said |= {"valuetype": "float", "value": repr(value)}
            line.addElement(cell := table.TableCell(**said))
            if "valuetype" in said:
                cell.addElement(text.P(text=str(value)))
    return saved(book.write)


FILES = {
    "t.csv.gz": gzip.compress(CSV),
    "t.CSV.BZ2": bz2.compress(CSV),
    "t.tsv.xz": lzma.compress(CSV.replace(b",", b"\t")),
    "t.zip": zipped({"data/": "", "data/t.csv": CSV, "__MACOSX/data/._t.csv": b"\0"}),
    "t.parquet": saved(FRAME.to_parquet),
    "indexed.parquet": saved(FRAME.set_index("who").to_parquet),
    "t.dta": saved(FRAME.to_stata, write_index=False, version=118),
    "records.json": json.dumps(RECORDS),
    "columns.json": json.dumps(COLUMNS, ensure_ascii=False).encode("utf-16"),
    "keyed.json": json.dumps(FRAME.to_dict()),
    "split.json": json.dumps(FRAME.to_dict("split")),
    "wrapped.json.gz": gzip.compress(json.dumps({"count": 6, "shops": RECORDS}).encode()),
    "t.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "t.xls": xls(ROWS),
    "t.ods": ods(ROWS),
    "ods.zip": zipped({"t.ods": ods(ROWS)}),
}
FRAMES = {"pandas": FRAME, "polars": pl.DataFrame(COLUMNS), "arrow": pa.table(COLUMNS)}


@pytest.mark.parametrize("name", [*FILES, *FRAMES])
def test_every_kind_gives_the_same_values(read, name):
    if name in FILES:
        found = read(FILES[name], name=name, agent="who")
    else:
        found = read_table(FRAMES[name], "y", agent="who")
    assert found.people.y.tolist() == [10, 25, -3, 1234567, 8]
    assert found.people.x[:, 0].tolist() == [0.1 + 0.2, 1.234, 3e-9, 5, 6]
    assert found.people.names.tolist() == ["Müller", "007", "7", "NA"]
    assert (found.features, found.left_out) == (("x",), 1)


def test_a_polars_frame_keeps_long_ids_and_categories():
    columns = {"who": [2**60, 2**60 + 1, None, 7, 7], "c": [*"12121"], "y": [3, 1, 4, 1, 5]}
    frame = pl.DataFrame(columns, schema_overrides={"c": pl.Categorical})
    found = read_table(frame, "y", ["c"], "who")
    assert (len(found.people), found.features) == (3, ("c=2",))
    with pytest.raises(ValueError, match="Collect it first"):
        read_table(frame.lazy(), "y")


@pytest.mark.parametrize("kind", [xlsx, xls, ods])
def test_merged_cells_are_filled(read, kind):
    _ = None
    rows = [
        [],
        [_, "Y"],
        [_, "who", "y", "size"],
        [_, _, _, "a", "b"],
        [_, "north", 3, 1, 7],
        [_, _, 5, 2, _],
        [_, "south", 4, 9, _],
        [_, "Source: head office"],
    ]
    merged = [(1, 1, 1, 4), (2, 1, 3, 1), (2, 2, 3, 2), (2, 3, 2, 4), (4, 1, 5, 1), (4, 4, 5, 4)]
    content = kind(rows, [*merged, (6, 3, 6, 4), (7, 1, 7, 4)])
    for agent in (None, "who"):
        found = read(content, name=f"t.{kind.__name__}", agent=agent)
        assert (found.features, found.rows.tolist()) == (("a", "b"), [5, 6, 7])
        assert found.people.x.tolist() == [[1, 7], [2, 7], [9, 9]]
    assert found.people.owner.tolist() == [0, 0, 1]


@pytest.mark.parametrize("kind", [xlsx, ods])
def test_formulas_that_were_never_calculated(read, kind):
    content, name = kind([["y", "x"], [1, "=A2*2"], [5, "=A3*2"]]), f"t.{kind.__name__}"
    with pytest.raises(ValueError, match=r"row 2, column 'x'.*never calculated.*Likewise row 3"):
        read(content, name=name)
    assert read(content, name=name, exclude="x").people.y.tolist() == [1, 5]


def test_a_last_row_of_lost_results_is_not_taken_for_an_empty_one(read):
    with pytest.raises(ValueError, match=r"row 4, column 'y'.*never calculated"):
        read(ods([["y"], [1], [5], ["=A3*2"]]), name="t.ods")


def test_a_last_row_of_errors_is_not_taken_for_a_merged_note(read):
    with pytest.raises(ValueError, match="row 4, column 'y': '#REF!'"):
        read("x,y\n1,2\n2,7\n#REF!,#REF!\n")


def test_stata_numbers_stay_numbers_when_only_a_code_has_a_label(read):
    frame = pd.DataFrame({"y": [1, 2, 5, 7], "sex": [1, 2, 1, 2], "age": [30, -9, 40, 55]})
    labels = {"sex": {1: "m", 2: "f"}, "age": {-9: "Refused"}}
    content = saved(frame.to_stata, write_index=False, value_labels=labels)
    with pytest.raises(ValueError, match="row 2, column 'age': 'Refused' is not a number"):
        read(content, name="t.dta")
    found = read(content, name="t.dta", features=["age", "sex"], missing="refused")
    assert found.people.x.tolist() == [[30, 1], [40, 1], [55, 0]]


def stata(columns, **labels):
    return saved(pd.DataFrame(columns).to_stata, write_index=False, value_labels=labels)


def test_stata_values_with_one_label_stay_apart(read):
    towns = {1: "Springfield", 2: "Springfield", 3: "Other", 4: "Other"}
    content = stata({"town": [1, 2, 3, 1], "age": [20, 30, 45, 40], "y": [2, 1, 5, 3]}, town=towns)
    assert read(content, name="t.dta").features == ("age",)
    found = read(content, name="t.dta", agent="town")
    assert found.people.names.tolist() == ["Springfield (1)", "Springfield (2)", "Other"]


def test_a_stata_scale_with_labelled_ends_gives_its_codes(read):
    labels = {1: "Poor", 3: "Average", 5: "Excellent", 9: "No answer"}
    found = read(content := stata({"y": [1, 2, None, 4, 5, 3]}, y=labels), name="t.dta")
    assert found.people.y.tolist() == [1, 2, 4, 5, 3]
    assert "In 'y', 'Poor' is 1, 'Average' is 3 and 'Excellent' is 5." in found.notes()
    for code in ("poor", 1):
        rest = read(content, name="t.dta", missing=code, drop_incomplete=True)
        assert rest.people.y.tolist() == [2, 4, 5, 3]
    with pytest.raises(ValueError, match="row 4, column 'y': 'No answer' is not a number"):
        read(stata({"y": [1, 2, 4, 9]}, y=labels), name="t.dta")
    with pytest.raises(ValueError, match="'Refused' is not a number"):
        read(stata({"y": [0, 1, 2, -1]}, y={-1: "Refused", 3: "Unsure"}), name="t.dta")


@pytest.mark.parametrize(
    "ids",
    [
        [f"12345678901234567{k}" for k in range(3)],
        [f"{'9' * 36}{k}" for k in range(3)],
        [f"0.1234567890123456789{k}" for k in range(1, 4)],
        ["7", "8", "1000000000000000000"],
    ],
)
def test_decimal_identifiers_keep_every_digit(read, ids):
    frame = pd.DataFrame({"who": map(Decimal, ids), "y": map(Decimal, ["1.234", "0.100", "7.000"])})
    parquet = read(saved(frame.to_parquet), name="t.parquet", agent="who")
    for found in (parquet, read_table(frame, "y", agent="who")):
        assert found.people.names.tolist() == ids
        assert found.people.y.tolist() == [1.234, 0.1, 7]


def test_identifiers_that_were_rounded_before_they_came_are_refused(read):
    ids = [123456789012345670, 123456789012345671]
    single = pd.DataFrame({"who": np.float32([20240001, 20240000]), "y": [1, 2]})
    for name, content in {
        "t.xlsx": xlsx([["who", "y"], [ids[0], 1], [ids[1], 2]]),
        "t.csv": "who,y\n1.23457E+17,1\n1.23457E+17,2\n",
        "t.dta": saved(single.to_stata),
    }.items():
        with pytest.raises(ValueError, match=r"column 'who': .* may have lost its last digits"):
            read(content, name=name, agent="who")
    assert len(read("who,y\n1e+05,1\n12E3,2\n", agent="who").people) == 2


@pytest.mark.parametrize("region", [[1, 1, 2, None, 3], [0.5, 0.5, 2, 2, 3], [*"aabbc"]])
def test_parquet_keeps_a_frames_categories(read, region):
    frame = pd.DataFrame({"y": [1, 4, 2, 6, 9], "x": range(5), "region": pd.Categorical(region)})
    for features in (None, ["region"]):
        found = read(saved(frame.to_parquet), name="t.parquet", features=features)
        assert found.fingerprint == read_table(frame, "y", features).fingerprint
        assert len(found.features) == (2 if features else 1)


def test_saved_results_and_errors_of_formulas(read):
    rows = [["y"], [("=1-1", None, 0)], [("=1+1", None, 2)]]
    assert read(xlsx(rows), name="t.xlsx").people.y.tolist() == [0, 2]
    with pytest.raises(ValueError, match="row 4, column 'y': '#DIV/0!' is not a finite"):
        read(xlsx([*rows, [("=1/0", None, "#DIV/0!")]]), name="t.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv.gz", CSV, "cannot be read as a .gz file"),
        ("t.csv.xz", lzma.compress(CSV)[:-20], "cannot be read as a .xz file"),
        ("t.zip", zipped({"a.csv": CSV, "b.csv": CSV}), "holds 'a.csv', 'b.csv'"),
        ("t.parquet", CSV, "cannot be read as Parquet"),
        ("t.dta", CSV, "cannot be read as a Stata file"),
        ("t.ods", FILES["t.ods"][:300], "cannot be read as a workbook"),
        (
            "t.xlsx",
            xlsx([["y"], *[[]] * 99_998, [None] * 999 + [1]]),
            "row 100,000 and column 1,000",
        ),
        ("t.csv", FILES["t.parquet"], "binary data.*suffix"),
        ("t.json", CSV, "cannot be read as JSON.*line 1"),
        ("t.jsonl", '{"y": 1}\n\n{"y": }', "line 3"),
        ("t.json", "[1, 2]", "is not a table"),
        ("t.json", '[{"y": 1, "y": 2}]', "repeats one of its keys"),
        ("t.json", '{"x": [1], "y": [1, 2]}', "same length"),
        ("t.json", json.dumps([{i: 1} for i in range(2000)]), "2,000 columns"),
        ("t.txt", "x y\n1 2 3\n2 5 6\n", "row 2 has 3 cells"),
        ("t.csv", '"x","y"\n"1","2","3"\n"2","5","6"\n', "row 2 has 3 cells"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_for_its_own_fault(read, name, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, name=name)


LONG = b"y\n" + b"1\n" * 100_000


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.gz", gzip.compress(LONG)),
        ("t.zip", zipped({"t.csv": LONG})),
        ("t.xlsx", xlsx([["y"]] + [[1]] * 1000)),
        ("t.parquet", saved(pd.DataFrame({"y": ["1" * 500] * 100}).to_parquet)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_limit_is_on_the_unpacked_size(read, monkeypatch, name, content):
    monkeypatch.setitem(LIMITS, "bytes", 20_000)
    with pytest.raises(ValueError, match=r"unpacked.* the limit is 20,000"):
        read(content, name=name)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1250", ["Šťastný", "Žák", "Čák"]),
        ("cp1251", ["Север", "Юг"]),
        ("cp1252", ["Müller", "Möller"]),
        ("shift_jis", ["東京", "大阪"]),
    ],
)
@pytest.mark.parametrize("name", ["t.csv", "t.json"])
def test_other_encodings_are_read_only_by_name(read, monkeypatch, name, encoding, names):
    for extra in ("bs4", "chardet", "charset_normalizer"):  # a plain install has none of them
        monkeypatch.setitem(sys.modules, extra, None)
    frame = pd.DataFrame({"who": names, "y": range(len(names))})
    text = frame.to_csv() if name == "t.csv" else frame.to_json(force_ascii=False)
    with pytest.raises(ValueError, match=r"is not in UTF-8: see line [12].*`encoding`"):
        read(text.encode(encoding), name=name, agent="who")
    found = read(text.encode(encoding), name=name, agent="who", encoding=encoding)
    assert found.people.names.tolist() == names


def test_a_header_in_another_encoding_is_not_called_missing(read):
    with pytest.raises(ValueError, match=r"line 1.*`encoding`"):
        read("город;продажи\nОмск;24\n".encode("cp1251"), "продажи")


def test_an_encoding_must_fit_the_file(read):
    content = "who,y\nСевер,1\nЮг,2\n".encode("cp1251")
    assert read("\ufeffy\n1\n", encoding="utf-8").notes() == read("y\n1\n").notes()
    for encoding in ("ascii", "klingon"):
        with pytest.raises(ValueError, match=f"cannot be read as '{encoding}'.*`encoding`"):
            read(content, encoding=encoding)
    with pytest.raises(ValueError, match="text files only"):
        read_table(FRAME, "y", encoding="utf-8")
