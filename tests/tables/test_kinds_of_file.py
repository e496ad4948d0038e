"""One table in every kind of file and frame, and what is particular to each kind."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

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


def test_an_encoding_is_named_or_else_mentioned(read):
    content = "who,y\nСевер,1\nЮг,2\n".encode("cp1251")
    assert "Windows-1252" in read(content, agent="who").notes()[-1]
    assert read("\ufeffy\n1\n", encoding="utf-8").notes() == read("y\n1\n").notes()
    for encoding in ("utf-8", "klingon"):
        with pytest.raises(ValueError, match=f"`encoding`: cannot read .* as '{encoding}'"):
            read(content, encoding=encoding)
    with pytest.raises(ValueError, match="text files only"):
        read_table(FRAME, "y", encoding="utf-8")
