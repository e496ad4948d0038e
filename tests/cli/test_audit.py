import json

import pandas as pd
import pytest

from bestreply.cli import main

TAIPEI = "Y house price of unit area"
CLEAN = (
    'store,"area, m2",sales\n=1+1,1.5,1200.5\n=1+1,2.5,1900\nb,3,2100\nb,4.5,4000\nc,7,3900.25\n'
)
UNTIDY = (
    "Sales by store\n\n Store ;Area, m2;SALES\n=1+1;1,5;1.200,5 €\n=1+1;2,5;1.900 €\n;;\n"
    "b;3;2.100 €\nb;4,5;4.000 €\nc;7;3.900,25 €\n"
)


@pytest.fixture
def table(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN)
    return tmp_path / "t.csv"


@pytest.fixture
def audited(capsys):
    def run(path, label, *options):
        command = ["audit", path, "--label", label, "--effort", "0.05", *options, "--json"]
        assert main([*map(str, command)]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


def ratio(found, key="ols"):
    assert found["mechanisms"][key]["status"] == "equilibrium"
    return round(found["mechanisms"][key]["ratio"], 4)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_taipei(audited, data, suffix):
    found = audited(data / f"taipei-real-estate.{suffix}", TAIPEI)
    assert (found["rows"], found["agents"], len(found["features"])) == (414, 414, 6)
    assert (ratio(found), ratio(found, "lad")) == (1.1499, 1.0250)


def test_taipei_with_small_lies(audited, data):
    assert ratio(audited(data / "taipei-real-estate.csv", TAIPEI, "--max-lie", "10%")) == 1.0026


def test_california(audited, data):
    found = audited(data / "california-housing.csv", "median_house_value")
    assert (ratio(found), found["left_out_by_column"]) == (1.1018, {"total_bedrooms": 207})


def test_grunfeld(audited, data):
    found = audited(data / "grunfeld.csv", "invest", "--agent=firm", "--features=value,capital")
    assert (ratio(found), found["rows"], found["agents"]) == (1.2077, 220, 11)


def test_grunfeld_with_its_default_features(audited, data):
    found = audited(data / "grunfeld.csv", "invest", "--agent=firm")
    limited = audited(
        data / "grunfeld.csv", "invest", "--agent=firm", "--max-lie=10%", "--effort=.01"
    )
    worst, rules = found["worst"], found["mechanisms"]
    assert (round(worst["rmse"], 1), worst["who"], worst["agents"]) == (137.9, "one", ["US Steel"])
    assert worst["rmse"] >= 137.88
    assert "“US Steel” alone" in found["headline"]
    for motive, sign in ("lower", -1), ("higher", 1):
        pushed = limited["by_motive"][motive]
        assert (round(pushed["rmse"], 3), round(pushed["shift"], 3)) == (92.541, sign * 13.331)
    assert round(rules["impartial"]["rmse"], 3) == 114.767
    assert "least squares, at an error of 114.8" in found["findings"]["Which rule would stop it?"]
    assert not {"not_played", "error"} & {rule["status"] for rule in rules.values()}


def test_skating_marks(audited, data):
    path = data / "skating-marks.csv"
    rules = audited(path, "mark", "--agent=judge", "--item=item")["mechanisms"]
    marks = pd.read_csv(path)
    official = ((marks["mark"] - marks["official"]) ** 2).mean() ** 0.5
    assert rules["trim1"]["honest_rmse"] == pytest.approx(official, abs=1e-4)
    assert rules["mean"]["best_gain"] > rules["trim1"]["best_gain"] > rules["median"]["best_gain"]


def test_a_motive_leads_and_both_limits_apply(audited, table):
    options = "--agent=store", "--motive=higher", "--max-lie=10%", "--bounds", "0", "4000"
    found = audited(table, "sales", *options)
    assert "to get higher predictions" in found["headline"]
    assert found["worst"] == found["by_motive"]["higher"]["worst"]
    assert found["bounds"] == pytest.approx([1080.45, 4000])


def test_garment_teams_stop_at_first(audited, data, capsys):
    path, label = data / "garment-teams.csv", "actual_productivity"
    assert main(["audit", str(path), "--label", label, "--agent", "team"]) == 2
    assert "leave out 'wip' with the option --exclude" in capsys.readouterr().err
    assert ratio(audited(path, label, "--agent", "team", "--exclude", "wip")) == 1.0309


def test_bluebirds(audited, data):
    found = audited(data / "bluebirds.csv", "answer", "--agent", "worker", "--item", "question")
    assert (ratio(found, "erm"), ratio(found, "random_dictator")) == (1, 1.3235)


def test_an_untidy_file_gives_the_clean_ones_result(audited, table):
    untidy = table.with_name("untidy.csv")
    untidy.write_bytes(UNTIDY.encode("utf-8-sig"))
    options = "sales", "--agent", "store", "--features", '"area, m2"'
    assert audited(untidy, *options)["mechanisms"] == audited(table, *options)["mechanisms"]


def test_no_features_is_a_constant(audited, table):
    found = audited(table, "sales", "--features", "", "--advice", "2000", "--holdout", "0.2")
    assert found["features"] == []
    assert found["mechanisms"]["cfa"]["held_out"]["status"] == "equilibrium"


def test_the_printout_and_the_files(table, capsys):
    page, agents = table.parent / "new" / "a.html", table.with_name("agents.csv")
    options = ["--agent", "store", "--out", str(page), "--agents-out", str(agents), "--effort=.05"]
    assert main(["audit", str(table), "--label", "sales", *options]) == 0
    printed = capsys.readouterr().out
    assert "(by " in " ".join(printed.split("\n\n")[0].split())
    assert max(len(line) for line in printed.splitlines() if "Wrote" not in line) <= 100
    assert "Audit of t.csv" in page.read_text(encoding="utf-8")
    assert list(pd.read_csv(agents)["agent"]) == ["'=1+1", "b", "c"]


@pytest.mark.parametrize(("option", "name"), [("--out", "a.html"), ("--agents-out", "a.csv")])
def test_an_audit_replaces_its_own_output_and_no_other_file(table, option, name):
    file = table.with_name(name)
    words = ["audit", str(table), "--label", "sales", "--effort=.01", option, str(file)]
    assert [main(words), main(words)] == [0, 0]
    for mine in file.read_bytes().replace(b"rows", b"note,rows", 1), b"mine":
        file.write_bytes(mine)
        assert (main(words), file.read_bytes()) == (2, mine)


def test_an_anonymous_page_names_neither_agents_nor_the_file(table, capsys):
    page = table.with_name("a.html")
    words = ["audit", str(table), "--label=sales", "--agent=store", "--effort=.01", "--anonymous"]
    assert main([*words, "--out", str(page)]) == 0
    text = page.read_text(encoding="utf-8") + capsys.readouterr().out
    assert [name for name in ("=1+1", "t.csv", "1,200.5") if name in text] == []
    assert main([*words, "--agents-out", str(table.with_name("a.csv"))]) == 2


@pytest.mark.parametrize("option", ["--out", "--agents-out"])
def test_the_table_is_never_overwritten(table, capsys, option):
    link = table.with_name("link.html" if option == "--out" else "link.csv")
    link.symlink_to(table)
    for target in (table, link, table.parent / "absent" / ".." / "t.csv"):
        assert main(["audit", str(table), "--label", "sales", option, str(target)]) == 2
        assert "overwrite the table" in capsys.readouterr().err
    assert table.read_text() == CLEAN


def test_an_unusable_output_is_refused_before_the_table_is_read(table, capsys):
    for target, message in ((table / "a.html", "cannot write"), (table.parent, "ends in .html")):
        assert main(["audit", "absent.csv", "--label", "y", "--out", str(target)]) == 2
        assert message in capsys.readouterr().err


def test_a_table_past_a_limit_is_refused(tmp_path, capsys):
    pd.DataFrame({"y": range(300), "kind": [f"k{k}" for k in range(300)]}).to_csv(
        tmp_path / "t.csv"
    )
    assert main(["audit", str(tmp_path / "t.csv"), "--label", "y", "--features", "kind"]) == 2
    assert "limit is 200" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--max-lie=lots", "--max-lie must be"),
        ("--gamma=1", "needs --advice"),
        ("--features=aera", "--features: there is no column"),
    ],
)
def test_messages_spell_options_as_they_are_typed(table, capsys, option, message):
    assert main(["audit", str(table), "--label", "sales", option]) == 2
    assert message in capsys.readouterr().err
