"""The made-up tables in `cases/tables`, through the command line and scenario files."""

import re
from pathlib import Path

import pytest

from bestreply.cli import main
from bestreply.scenarios import Scenario, read_table

CASES = Path(__file__).parents[1] / "cases" / "tables"


@pytest.mark.parametrize(
    ("name", "label", "agent", "features", "rows", "agents"),
    [
        ("yes_no.csv", "left", "team", ("age",), 24, 4),
        ("codes_as_features.csv", "score", "district", ("size",), 24, 4),
        ("code_with_letter.csv", "score", "district", ("size",), 24, 4),
        ("merged_agents.xlsx", "sales", "store", ("area",), 15, 3),
        ("two_row_header.xlsx", "sales", "store", ("area",), 15, 3),
        ("r_row_names.txt", "sales", "store", ("area",), 15, 3),
        ("table.json", "sales", "shop", ("temp",), 24, 4),
        ("table.dta", "sales", "shop", ("temp",), 24, 4),
        ("table.csv.zip", "sales", "shop", ("temp",), 24, 4),
    ],
)
def test_what_is_read(name, label, agent, features, rows, agents):
    table = read_table(CASES / name, label, agent=agent)
    assert (table.features, len(table.rows), len(table.people)) == (features, rows, agents)
    if same := {"shop": "panel.csv", "store": "merged_agents.xlsx"}.get(agent):
        assert table.fingerprint == read_table(CASES / same, label, agent=agent).fingerprint


def test_yes_is_one():
    assert read_table(CASES / "yes_no.csv", "left").people.y[:4].tolist() == [0, 0, 1, 0]


def test_a_code_with_letters_is_a_category_when_named():
    table = read_table(CASES / "code_with_letter.csv", "score", ["dept_code"])
    assert table.features == ("dept_code=013", "dept_code=02A", "dept_code=075")


@pytest.mark.parametrize(
    ("line", "status", "printed"),
    [
        ("sentinel.csv --label gas", 2, "'gas' is -200 in 4 .* --missing=-200"),
        ("sentinel.csv --label gas --missing=-200", 0, r"0\.2226.*0\.2559"),
        ("sentinel.csv --label gas --keep=-200", 0, r"74\.55.*74\.56"),
        ("codes_as_features.csv --label score --agent district", 0, r"7\.413.*8\.74"),
        ("uncalculated.xlsx --label sales --features sqft", 2, "never calculated"),
        ("cyrillic.csv --label sales --agent store --encoding cp1251", 0, "Север|Юг|Запад"),
    ],
)
def test_audits(capsys, line, status, printed):
    name, *options = line.split()
    assert main(["audit", str(CASES / name), *options, "--effort", "0.1"]) == status
    assert re.search(printed, "".join(capsys.readouterr()), re.DOTALL)


def test_a_scenario_takes_the_same_options():
    source = {"source": "table", "path": str(CASES / "sentinel.csv"), "label": "gas"}
    options = {"missing": [-200, "refused"], "keep": 999, "encoding": "ascii"}
    assert Scenario(population=source | options).tables[0].left_out == 4
