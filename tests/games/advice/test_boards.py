"""Boards against refits, and best responses against every report on a grid."""

from itertools import product

import numpy as np
import pytest

from bestreply.agents import Population
from bestreply.games import (
    CFA,
    ERM,
    LFA,
    RCA,
    Board,
    CostTerms,
    Dictator,
    Game,
    Interval,
    ProjectAndFit,
    RandomDictator,
    TwoLabelings,
)
from bestreply.games.advice.lines import Line
from bestreply.scenarios import grouped_regression
from bestreply.sim import Simulator

THREE = [[1, 1, 1], [0, 0, 1], [0, 1, 0], [0, 0, 0]]
KINDS = ERM, ProjectAndFit, Dictator, RandomDictator
MECHANISMS = [
    CFA(0, 1),
    CFA("2/3", 0.5),
    CFA(1, 0, Interval(-1, 0.5)),
    CFA(1, 2, [-2, -0.5, 2]),
    LFA(0.4, -1),
    RCA(0.5, 1),
    TwoLabelings(CFA(1, 1), THREE[1:3]),
    TwoLabelings(RCA(0.5, 0), THREE[:2]),
    *(k(over) for k in KINDS for over in ("constants", "slopes", "classes", "labelings", THREE)),
]
LOSSES = [
    CostTerms(1),
    CostTerms(2),
    CostTerms(1, 3, 1),
    CostTerms(2, 1, 4),
    CostTerms(1, lie_cost=0.1),
]


def random_setting(mechanism, rng, n):
    """Shuffled rows, with tight bounds on some and shifted peaks half of the time."""
    over = getattr(mechanism, "over", "constants")
    if isinstance(mechanism, TwoLabelings) or over not in ("constants", "slopes", "classes"):
        owner, x = np.indices((n, 3)).reshape(2, -1)
    else:
        owner = np.repeat(np.arange(n), rng.integers(1, 4, n))
        x = rng.choice([-2, -1 / 3, 0, 0.5, 2 / 3, 1], len(owner))
    order = rng.permutation(len(owner))
    grid = np.array(mechanism.choices or [-2, -1, 0, 1, 2], dtype=float)
    people = Population(rng.choice(grid, len(x)), x[order], owner[order])
    y, bounds = people.y, None
    if rng.random() < 0.6:
        lo, hi = y + rng.choice([0, 1, 1, 3], (2, len(y))) * [[-1], [1]]
        bounds = lo, hi
    peaks = y + rng.choice([-0.7, 0, 0.4], len(y)) * rng.integers(2)
    setting = Game(mechanism, bounds).setting(people.x, y, people.owner, peaks)
    return setting, grid, setting.nearest_allowed(slice(None), rng.choice(grid, len(y)))


def rows_of(setting, agent):
    rows = np.flatnonzero(setting.owner == agent)
    return int(rows[0]) if len(rows) == 1 else rows


@pytest.mark.parametrize("mechanism", MECHANISMS, ids=repr)
def test_a_board_agrees_with_refitting(mechanism):
    rng = np.random.default_rng(0)
    for n in (1, 4, 14):
        setting, grid, reports = random_setting(mechanism, rng, n)
        board, plain = mechanism.board(setting, reports), Board(mechanism, setting, reports)
        for turn in range(30):
            rows = rows_of(setting, rng.integers(n))
            if turn % 10 == 9:  # a coalition, and then everybody
                rows = np.flatnonzero(setting.owner < 2) if turn < 20 else slice(None)
            report = rng.choice(grid, np.shape(reports[rows]))[()]
            pairs = zip(board.prospect(rows, report), plain.prospect(rows, report), strict=True)
            assert all(p == q and np.array_equal(a, b) for (p, a), (q, b) in pairs)
            if turn % 3:
                board.move(rows, report)
                plain.move(rows, report)
            if turn % 2:
                assert np.array_equal(board.predictions(), plain.predictions())
            assert np.array_equal(board.reports, plain.reports)


@pytest.mark.parametrize("mechanism", MECHANISMS, ids=repr)
def test_no_report_beats_the_best_response(mechanism):
    rng, helped = np.random.default_rng(1), 0
    for loss in LOSSES * 12:
        setting, grid, reports = random_setting(mechanism, rng, 3)
        board = mechanism.board(setting, reports)
        rows = rows_of(setting, rng.integers(2))
        if (reply := board.best_response(rows, loss)) is None:
            assert loss.lie_cost
            continue

        def cost(report, board=board, rows=rows, loss=loss):
            setting = board.setting
            total = loss.lie_cost * np.sum((report - setting.y[rows]) ** 2)
            for chance, z in board.prospect(rows, report):
                e = z - setting.peaks[rows]
                total += chance * np.sum(np.where(e > 0, loss.over, loss.under) * abs(e) ** loss[0])
            return total

        assert setting.allows(rows, reply.report)
        assert np.shape(reply.report) == np.shape(rows)
        corners = product(mechanism.choices or grid[::2], repeat=np.size(rows))
        tried = [np.reshape(corner, np.shape(rows)) for corner in corners]
        if not mechanism.choices:
            tried += [reply.report + rng.normal(size=np.shape(rows)) * s for s in (1e-3, 0.1) * 4]
            tried += [a * setting.x[rows, 0] ** k for a in np.arange(-3, 3.1, 0.5) for k in (0, 1)]
        least = min(cost(setting.nearest_allowed(rows, report)[()]) for report in tried)
        assert cost(reply.report) <= least + 1e-12
        helped += cost(reply.report) < cost(reports[rows]) - 1e-9
    assert helped


@pytest.mark.parametrize("mechanism", [ERM(), ERM("slopes"), CFA(1, 0), LFA(1, 0)], ids=repr)
def test_a_round_does_not_refit_for_each_agent(mechanism, monkeypatch):
    whole, positions = [], Line.positions

    def counted(self, labels, rows=slice(None)):
        whole.append(isinstance(rows, slice))
        return positions(self, labels, rows)

    monkeypatch.setattr(Line, "positions", counted)
    people = grouped_regression(400, rows=3, d=1)
    run = Simulator(Game(mechanism), people, start=people.y + 0.5).run(max_rounds=1)
    assert run.moves > 20
    assert sum(whole) < 15
