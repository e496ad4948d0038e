"""Slips of the pen get a message that names them."""

from dataclasses import dataclass

import numpy as np
import pytest

from bestreply.agents import Honest, Imitator, Noisy, Population, Strategy
from bestreply.games import Game, Huber, LpRegression
from bestreply.sim import (
    Delayed,
    GivenOrder,
    Join,
    Leave,
    RoundRobin,
    Simulator,
    Turns,
    find_manipulation,
)

MEAN, PAIR = Game(LpRegression(), (0, 1)), Population([0.4, 0.5])


def play(**options):
    return Simulator(MEAN, PAIR, **options).run()


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda: play(events=Leave([0])), "events must be a list"),
        (lambda: play(events=[Leave]), "an event must be"),
        (lambda: play(events=[lambda stage: None]), "must return a Stage"),
        (lambda: play(events=[lambda s: s._replace(reports=[0])]), "each of the 2 rows"),
        (lambda: play(events=[lambda s: s._replace(reports=[0, np.nan])]), "NaN in row 1"),
        (lambda: play(events=[Join([0.3])]), "must be a Population"),
        (lambda: play(observers=print), "observers must be a list"),
        (lambda: play(observers=[3]), "an observer must be"),
        (lambda: play(scheduler=lambda round: None), "must yield"),
        (lambda: play(scheduler=lambda round: Turns([0, 1])), "must yield"),
        (lambda: Simulator(MEAN, PAIR).run(max_seconds="3"), "max_seconds"),
        (lambda: Delayed(1, RoundRobin), "schedule must be"),
        (lambda: GivenOrder(3), "names must be a list"),
        (lambda: Noisy(0.1, Honest), "base must be"),
        (lambda: Imitator(3), "graph must be"),
        (lambda: PAIR.mix([Honest()]), "shares must be a dict"),
        (lambda: PAIR.mix({Honest(): 1}, seed=1.5), "seed must be"),
        (lambda: PAIR.take([5]), "rows must be"),
        (lambda: Game(lambda y: y.mean()), r"must take \(x, y\)"),
        (lambda: Game(LpRegression(), choices=3), "choices must be one list"),
        (lambda: Game(LpRegression(), choices=[[1, 2], 0]), "choices must be one list"),
        (lambda: Game(np.median), r"write lambda x, y: median\(y\)"),
        (lambda: Game(Huber(0.1)), r"is a loss.*write Regression\(Huber"),
        (lambda: Game(MEAN), "the mechanism itself, LpRegression.*not a Game"),
        (
            lambda: Simulator(PAIR, MEAN),
            "first argument must be a Game or a mechanism, not a Population",
        ),
        (lambda: Population(np.ones((3, 2)), [1, 2, 3]), "labels come first"),
        (lambda: find_manipulation(MEAN, [0.4, 0.5]), "one Population or many"),
    ],
)
def test_a_slip_is_named(slip, message):
    with pytest.raises(ValueError, match=message):
        slip()


def test_what_only_looks_odd_is_accepted():
    @dataclass(frozen=True)
    class Listed(Strategy):
        reports: list

    assert len(PAIR.replace(strategy=[Listed([0]), Listed([1])]).strategies.kinds) == 2
    assert play(events=[Leave(np.int64(0))]).people.names.tolist() == [1]
    assert sorted(Game(LpRegression(), choices={0, 1}).choices) == [0, 1]
