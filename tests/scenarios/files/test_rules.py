"""Panels, resistant lines and impartial rules in scenario files and comparisons."""

import doctest
import sys

import numpy as np
import pytest

from bestreply.games import (
    ERM,
    ByItem,
    Game,
    GeneralizedMedian,
    Impartial,
    LpRegression,
    ResistantLine,
    TrimmedMean,
)
from bestreply.scenarios import Scenario, compare, sweep, synthetic_panel
from bestreply.sim import evaluate

PANEL = synthetic_panel(6, 4, 5)


@pytest.mark.parametrize(
    ("game", "meant"),
    [
        ({"mechanism": "trimmed-mean", "trim": 1}, TrimmedMean(1)),
        ({"mechanism": "by-item", "rule": "erm"}, ByItem(ERM())),
        ({"mechanism": "resistant-line"}, ResistantLine()),
        ({"mechanism": "resistant-line", "groups": "halves"}, ResistantLine("halves")),
        ({"mechanism": "impartial"}, Impartial(LpRegression())),
        ({"mechanism": "impartial", "rule": {"kind": "lp", "p": 3}}, Impartial(LpRegression(3))),
    ],
)
def test_each_rule_has_a_name(game, meant):
    run = Scenario({"n": 9, "d": 1, "strategic": 0}, game).run()
    assert repr(run.game.mechanism) == repr(meant)


def test_a_panel_is_compared_against_the_best_constant_for_each_item():
    rules = [TrimmedMean(1), ERM(), Impartial(TrimmedMean(0)), lambda x, y: y.mean()]
    runs = compare(PANEL, rules, shares=[0], replications=1).runs
    least = PANEL.y.reshape(4, 5).var(axis=1).mean()
    risks = [evaluate(Game(rule), PANEL, q=2).risk for rule in rules]
    assert runs.ratio.tolist() == pytest.approx(np.array(risks) / least)


PANEL_FILE = """
[population]
source = "panel"
marks = 7

[game]
bounds = [0, 10]

[sweep]
"game.mechanism" = [
  { kind = "trimmed-mean", trim = 0 },
  { kind = "trimmed-mean", trim = 1 },
  "generalized-median",
  { kind = "impartial", rule = { kind = "trimmed-mean", trim = 0 } },
]

[play]
max_rounds = 5
"""


def test_a_sweep_of_rules_for_a_panel(tmp_path):
    (tmp_path / "panel.toml").write_text(PANEL_FILE)
    runs = sweep(Scenario.load(tmp_path / "panel.toml")).runs
    assert (runs.moves > 0).tolist() == [True, True, False, False]


@pytest.mark.parametrize("rule", [ByItem, GeneralizedMedian, Impartial, ResistantLine, TrimmedMean])
def test_the_example_in_a_rules_docstring(rule):
    failed, tried = doctest.testmod(sys.modules[rule.__module__])
    assert tried
    assert not failed


def test_a_synthetic_panel_shares_out_the_items():
    people = synthetic_panel(7, 10, 3)
    assert sorted(people.sizes) == [4] * 5 + [5] * 2
    assert len({*zip(people.owner, people.x[:, 0], strict=True)}) == 30
    for given, words in ({"n": 3, "marks": 4}, "at most 3"), ({"n": 999}, "judges idle"):
        with pytest.raises(ValueError, match=words):
            synthetic_panel(**given)
