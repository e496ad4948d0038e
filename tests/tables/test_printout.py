"""A table and an audit show themselves, in a console and in a notebook."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd

from bestreply.scenarios import audit, read_table

HOSTILE = "<script>alert(1)</script>"


def cells(result):
    page = ElementTree.fromstring(result._repr_html_())
    assert page.find(".//script") is None
    return [["".join(cell.itertext()) for cell in row] for row in page.iter("tr")]


def test_a_table_shows_its_first_rows_as_they_were_read(tmp_path):
    text = f"who;size;y\n{HOSTILE};1.250,5;7 €\nb;;8 €\nb;2;9 €\n" + "a;3;1 €\n" * 4
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    table = read_table(tmp_path / "t.csv", "y", agent="who")
    assert cells(table)[:3] == [
        ["row", "who", "y", "size"],
        ["2", HOSTILE, "7", "1250.5"],
        ["4", "b", "9", "2"],
    ]
    assert len(cells(table)) == 6
    assert all(note in str(table) for note in table.notes())
    finding = "Read 6 rows, with label 'y', agent 'who'. 1 more had blanks."
    assert table._printout().finding == finding
    assert dict(table._printout().about.pairs)["population"] == "3 agents, 6 rows, 1 feature"


def test_a_panel_shows_its_items_by_name():
    frame = pd.DataFrame({"judge": list("zab"), "dive": list("yxy"), "mark": [1, 2, 3.5]})
    table = read_table(frame, "mark", agent="judge", item="dive")
    assert cells(table)[1:] == [["0", "z", "y", "1"], ["1", "a", "x", "2"], ["2", "b", "y", "3.5"]]


def test_a_wide_table_says_that_it_shows_only_some_features():
    table = read_table(pd.DataFrame(np.arange(27.0).reshape(3, 9), columns=[*"yabcdefgh"]), "y")
    assert cells(table)[0] == ["row", *"yabcdef"]
    assert "the first 6 features" in str(table)


def test_an_audit_shows_its_findings_and_a_row_for_each_rule():
    found = audit(pd.DataFrame({HOSTILE: [40, 50]}), HOSTILE, bounds=(0, 100), effort=0.02)
    rows = cells(found)
    assert rows[1] == ["Least squares", "5", "7.071", "7.071", "2.0000", "5", "equilibrium"]
    assert {row[0] for row in rows} == {"Rule", *(rule.name for rule in found.mechanisms.values())}
    said = "".join(ElementTree.fromstring(found._repr_html_()).itertext())
    assert all(text in said for text in (found.headline(), *found.findings().values()))
