"""One small table, saved in many ways, always gives the same values."""

import unicodedata

import pytest

CLEAN = """\
id,store,area,share,sales
1,Café Nord,1250.5,0.25,15230.75
2,Müller,980,0.07,-9800.5
3,007,2100,0.125,1234567.25
4,Müller,1500.75,0.5,12000
"""
EUROPEAN = """\
id;store;area;share;sales
1;Café Nord;1.250,5;25 %;15.230,75 €
2;Müller;980;7 %;-9.800,50 €
3;007;2.100;12,5 %;1\xa0234\xa0567,25 €
4;Müller;1.500,75;50 %;12.000 €
"""
ACCOUNTS = """\
id,store,area,share,sales
1,Café Nord,"1,250.5",25%,"$15,230.75"
2,Müller,980,7%,"($9,800.50)"
3,007,"2,100",12.5%,"$12,34,567.25"
4,Müller ,1'500.75,50%,"12,000"
"""
LINES = CLEAN.splitlines()
FORMS = {
    "clean": CLEAN,
    "european": EUROPEAN,
    "accounts": ACCOUNTS,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "split accents": unicodedata.normalize("NFD", CLEAN),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "padding": CLEAN.replace(",", " , "),
    "quotes": "\n".join('"' + line.replace(",", '","') + '"' for line in LINES),
    "title": "Sales\n\n" + CLEAN,
    "export details": "Report,Q1,,,\nMeasure,sales,,,\n,,,,\n" + CLEAN,
    "group names": ",,Size,,Sales\n" + CLEAN,
    "capitals": CLEAN.replace(LINES[0], LINES[0].upper()),
    "empty rows": CLEAN.replace("\n2,", "\n,,,,\n \n2,") + ",,,,\n\n",
    "empty columns": "\n".join("," + line.replace(",", ",,", 1) + ",," for line in LINES),
    "other minus": CLEAN.replace("-9800.5", "−9800.5"),
    "minus after": CLEAN.replace("-9800.5", "9800.5-"),
    "exponent": CLEAN.replace("12000", "1.2E+04"),
    "totals": CLEAN + "Total,,5831.25,,1251997.5\n",
    "rounded totals and means": CLEAN + ",Total,5831,,1251998\n,Average,1458,,312999\n",
    "footnotes": CLEAN + "\nSource: head office\n* provisional,,,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_values(read, form):
    table = read(FORMS[form], " Sales", agent="store")
    assert table.people.y.tolist() == [15230.75, -9800.5, 1234567.25, 12000]
    assert table.people.x.tolist() == [[1250.5, 0.25], [980, 0.07], [2100, 0.125], [1500.75, 0.5]]
    assert table.people.names.tolist() == ["Café Nord", "Müller", "007"]
    assert table.people.owner.tolist() == [0, 1, 2, 1]
    assert [name.lower() for name in table.features] == ["area", "share"]
    assert table.left_out == 0
    assert table.fingerprint == read(CLEAN, "sales", agent="store").fingerprint


@pytest.mark.parametrize(("old", "new"), [("980", "981"), ("12000", "12001"), ("007", "Müller")])
def test_the_fingerprint_follows_the_values(read, old, new):
    tables = [read(text, "sales", agent="store") for text in (CLEAN, CLEAN.replace(old, new))]
    assert tables[0].fingerprint != tables[1].fingerprint


def test_rows_are_numbered_as_in_a_spreadsheet(read):
    table = read('Title\n\nnote,y\na,1\n\n"two\nlines",2\nb,\nc,5\nd,4\n')
    assert table.rows.tolist() == [4, 6, 8, 9]


def test_columns_aligned_with_spaces(read):
    table = read("  x    y\n  1  2.5\n 10 -3\n", name="table.txt")
    assert (table.people.x.tolist(), table.people.y.tolist()) == ([[1], [10]], [2.5, -3])


@pytest.mark.parametrize(
    ("text", "options", "y"),
    [
        ("x,y\n1,1.234\n2,5\n", {}, [1.234, 5]),
        ("y\n1.234\n5\n", {}, [1.234, 5]),
        ("y\n1,5\n2,25\n", {}, [1.5, 2.25]),
        ("x;y\n0,5;1.234\n2;5\n", {}, [1234, 5]),
        ("x;y\n0.5;1.234\n2;5\n", {}, [1.234, 5]),
        ("x;y\n1;1,234\n2;0,125\n", {}, [1.234, 0.125]),
        ('x,y\n1.500,"1,234"\n2,5\n', {}, [1234, 5]),
        ("x;y\n1;1.234\n2;5\n", {"decimal": ","}, [1234, 5]),
        ("x;y\n1;1.234\n2;5\n", {"decimal": "."}, [1.234, 5]),
        ("x,y\n1,TRUE\n2,false\n", {}, [1, 0]),
    ],
)
def test_the_decimal_mark_comes_from_the_table_or_the_option(read, text, options, y):
    assert read(text, **options).people.y.tolist() == y


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1;5\n2;1.234\n", r"row 3, column 'y': '1.234' could .*`decimal`"),
        ("x\ty\n1\t1,234\n2\t5\n", r"row 2, column 'y': '1,234' could .*`decimal`"),
        ('x,y\n1,"1,234"\n2,5\n', r"row 2, column 'y': '1,234' could"),
        ('x,y\n1,1.234\n2,"2,5"\n', r"row 2, column 'y': '1.234' could"),
        ("x;y\n1;1,5\n2;2.5\n3;3,5\n", r"row 3, column 'y': '2.5' does not fit"),
        ("x,y\n1,5%\n2,7\n3,6%\n", r"row 3, column 'y': '7' differs"),
        ("x,y\n1,$5\n2,€7\n3,$6\n", r"row 3, column 'y': '€7' differs"),
        ("x,y\n1,5\n2,1,5\n", r"row 3 has 3 cells"),
        ("x,y,z\n1,5,a\n2,7\n", r"row 3 has 2 cells"),
        ('y,note\n1,a\n2,"b\n3,c\n', r"row 3 cannot be read"),
        ("x,y\nm,kg\n1,2\n3,4\n", r"row 2, column 'y': 'kg' is not a number"),
    ],
)
def test_doubt_stops_the_reading(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


BODY = "a,3,10\nb,1,25\nc,4,30\nd,1,45\ne,5,50\n"


@pytest.mark.parametrize(
    ("rows", "row"),
    [
        (BODY + ",14,160\n", 7),
        (BODY + "Yhteensä,,160\n", 7),
        (BODY + "Total,99,999\n", 7),
        (BODY + "Total,99,999\nMean,2.8,32\n", 7),
        (BODY + "Total,14,160\nCount,5,5\n", 7),
        ("Total,14,160\n" + BODY, 2),
        ("a,1,10\nb,2,20\nSubtotal,3,30\nc,1,5\nd,1,6\nSubtotal,2,11\nTotal,5,41\n", 4),
    ],
)
def test_a_doubtful_total_is_never_data(read, rows, row):
    with pytest.raises(ValueError, match=f"row {row} looks like a totals row"):
        read("firm,x,y\n" + rows)


def test_a_skipped_total_is_mentioned(read):
    table = read(f"firm,x,y\n{BODY}Total,14,160\n", agent="firm")
    assert table.rows.tolist() == [2, 3, 4, 5, 6]
    assert "Totals or notes below the data were skipped: row 7." in table.notes()


@pytest.mark.parametrize(
    "rows",
    [
        "Shell,24.97,1000.2\nTotal,24.98,1000.1\nShell,24.96,1000.3\nTotal,24.97,1000.2\n",
        "a,1,1\nb,2,2\nc,3,3\n",
        "a,1,1\nb,1,-1\nc,1,1\nd,1,-1\ne,1,1\nf,1,1\n",
    ],
)
def test_data_that_resembles_a_total_is_kept(read, rows):
    assert len(read("firm,x,y\n" + rows, agent="firm").rows) == rows.count("\n")
