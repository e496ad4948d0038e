from fractions import Fraction
from functools import partial

import numpy as np
import pytest

from bestreply import Game, Population, games
from bestreply.games import CFA, Guarantee, LinearModel, Location, Lottery, TrimmedMean

MEAN = TrimmedMean(0)


class Shrunk(games.Mechanism):
    def __init__(self, factor, table=None, inner=MEAN, unkept=0):
        self.factor, self.table, self.inner = factor, table, inner


def shrunk(x, y, factor):
    return factor * y.mean()


@pytest.mark.parametrize(
    ("thing", "text"),
    [
        (Game(MEAN), "Game(TrimmedMean(0))"),
        (
            Game(MEAN, ([0, -1], np.inf), benchmark="linear"),
            "Game(TrimmedMean(0), bounds=([0, -1], inf), benchmark='linear')",
        ),
        (
            Game(MEAN, (0, np.arange(1, 101))),
            "Game(TrimmedMean(0), bounds=(0, [1, 2, 3, ..., 98, 99, 100]))",
        ),
        (
            Game(MEAN, choices=[[0, 1], ["truth", 2]]),
            "Game(TrimmedMean(0), choices=[[0, 1], ['truth', 2]])",
        ),
        (Game(partial(shrunk, factor=0.5)), "Game(shrunk(factor=0.5))"),
        (Shrunk(0.5, np.eye(9)), "Shrunk(factor=0.5, table=..., inner=TrimmedMean(0))"),
        (games.GeneralizedMedian(), "GeneralizedMedian()"),
        (CFA(1, 0, range(50)), "CFA(gamma=1, advice=0, values=[0, 1, 2, ..., 47, 48, 49])"),
        (LinearModel([1 / 3, -0.0], 2), "LinearModel(weights=[0.333333, 0], intercept=2)"),
        (Guarantee("safe", "one row", True), "<safe: applies. Conditions: one row>"),
        (
            Lottery([Location(0), Location(1)], [Fraction(1, 3), Fraction(2, 3)]),
            "Lottery over 2 models\n  1/3     Location(0)\n  2/3     Location(1)",
        ),
    ],
)
def test_a_repr_says_what_was_given(thing, text):
    assert repr(thing) == text


def test_a_large_model_shows_its_size_and_its_start():
    people = Population(np.arange(2000), item=np.arange(2000))
    assert repr(MEAN.fit(people.x, people.y)).endswith("item 4 is 4, ... (2,000 items)>")
    lines = repr(games.RandomDictator().fit(y=people.y)).splitlines()
    assert (lines[0], lines[-1], len(lines)) == ("Lottery over 2,000 models", "  ...", 10)
