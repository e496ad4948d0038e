"""`bestreply examine`, on files as a user writes them."""

import json
import sys
from pathlib import Path

import pytest

from bestreply.cli.main import main

QUICK = ["--agents", "3", "--budget", "40", "--populations", "2"]
TOP = "print('loaded')\n\ndef top(x, y):\n    return y.max()\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_a_files_only_rule_gets_a_card_and_a_page_only_if_asked(capsys):
    Path("top.html").write_text("mine")
    Path("mine.py").write_text(TOP)
    assert main(["examine", "mine.py", *QUICK]) == 0
    assert capsys.readouterr().out.startswith("top: No profitable lie was found, which is not a")
    assert main(["examine", "mine.py", *QUICK, "--out", "top.html"]) == 2
    assert "top.html is no rule page" in capsys.readouterr().err
    assert Path("top.html").read_text() == "mine"
    assert len([*Path().iterdir()]) == 2


def test_json_holds_the_witnesses(capsys):
    Path("mine.py").write_text(TOP + "\ndef mean(x, y):\n    return y.mean()\n")
    assert main(["examine", "mine.py:mean", *QUICK, "--json", "--out", "page.html"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["lie"]["witness"]["reports"] != record["lie"]["witness"]["y"]
    assert record["worst"]["truthful"]["ratio"] == 1
    assert Path(record["page"]).samefile("page.html")


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (TOP, ["other.py"], "cannot read other.py"),
        (TOP, ["mine.py:tip"], "has nothing called tip: write mine.py:NAME, with one of top"),
        (TOP, ["mine.py", "--out", "mine.py"], "must end in .html"),
        (TOP, ["mine.py", "--out", "mine.py/page.html"], "is not a folder"),
        (TOP + "def low(x, y): return y.min()", ["mine.py"], "holds several rules"),
        ("", ["mine.py"], "defines no function"),
        ("def top(x, y)\n", ["mine.py"], "mine.py, line 1: SyntaxError"),
        ("def top(x, y):\n    return y[7]\n", ["mine.py"], "mine.py, line 2: IndexError"),
        ("def top(x, y):\n    return x[:, 0]\n", ["mine.py"], "agents that each hold 1 number"),
        ("def top(x, y):\n    y.max()\n", ["mine.py"], "returned None"),
    ],
)
def test_bad_input_is_named(source, arguments, message, capsys):
    Path("mine.py").write_text(source)
    assert main(["examine", *arguments, *QUICK]) == 2
    assert message in capsys.readouterr().err


def test_a_rule_for_weighted_ballots(capsys):
    Path("mine.py").write_text("def first(x, y, sample_weight=None):\n    return y[0]\n")
    assert main(["examine", "mine.py", "--ballots", "--max-weight", "3", *QUICK]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "a ballot on 3 projects, with weights from 1 to 3" in printed
