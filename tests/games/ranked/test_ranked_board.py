"""The one board: its compiled moves, its points, and its choice among equally good marks."""

import subprocess
import sys

import numpy as np
import pytest

from bestreply import Game, Population, Simulator, certify
from bestreply.agents import BestResponse, Coalition, Honest, Squared
from bestreply.games import BoundingBox, CoordinateMedian, GeneralizedMedian, MeanPoint, TrimmedMean
from bestreply.sim.core.match import Match


def own_trimmed_mean(x, y):
    return np.sort(y)[1:-1].mean()


@pytest.mark.parametrize(
    "rule",
    [MeanPoint(), MeanPoint(300), CoordinateMedian((0.2, 9), 0.3), BoundingBox((0.5, 9))],
    ids=repr,
)
def test_compiled_moves_of_points_agree_with_a_fresh_fit(rule):
    rng = np.random.default_rng(0)
    points = rng.random((1100, 2)).round(2)
    board = Match(Game(rule), Population(points)).board(points)
    for agent in rng.integers(0, 1100, 300):
        rows, points[agent] = 2 * agent + np.arange(2), rng.uniform(-1, 2, 2).round(2)
        expected = pytest.approx(rule.fit(y=points).point, abs=1e-13)
        assert board.prospect(rows, points[agent])[0][1] == expected
        board.move(rows, points[agent])
        assert board.predictions(rows) == expected


@pytest.mark.parametrize("rule", [TrimmedMean(2), GeneralizedMedian()], ids=repr)
def test_compiled_turns_are_those_of_the_plain_loop(rule):
    rng = np.random.default_rng(1)
    people = Population(rng.random(90), item=np.arange(90) % 7, preference=Squared(shift=0.1))
    start = rng.random(90).round(1)
    fast, plain = (
        Simulator(Game(rule, (0, 1)), people.replace(strategy=way), start=start).run(max_rounds=4)
        for way in (BestResponse(), lambda view: view.best_response())
    )
    assert fast.moves == plain.moves > 30
    assert fast.trace.to_numpy(float) == pytest.approx(plain.trace.to_numpy(float), abs=1e-12)


def test_small_games_do_not_load_numba():
    program = (
        "import sys; from bestreply import Population, Simulator; from bestreply.games import *;"
        "assert Simulator(TrimmedMean(1), Population([1, 2, 4, 8, 9])).run().moves;"
        "assert Simulator(MeanPoint(), Population([(1, 2), (2, 8), (9, 0)])).run().moves;"
        "assert 'numba' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("choices", [None, np.linspace(0, 1, 9)])
@pytest.mark.parametrize("seed", range(4))
def test_a_users_copy_of_the_trimmed_mean_plays_alike(seed, choices):
    rng = np.random.default_rng(seed)
    tied = seed % 2 or choices is not None
    people = Population(rng.integers(0, 9, 6) / 8 if tied else rng.random(6))
    built_in, copy = (
        Simulator(Game(rule, (0, 1), choices), people).run(max_rounds=3)
        for rule in (TrimmedMean(1), own_trimmed_mean)
    )
    assert built_in.moves
    assert copy.reports == pytest.approx(built_in.reports, abs=1e-6)


@pytest.mark.parametrize(
    "rule", [TrimmedMean(1), MeanPoint(1), own_trimmed_mean], ids=["numbers", "points", "own"]
)
def test_an_agent_who_cannot_reach_its_peak_takes_the_bound_and_not_its_peak(rule):
    people = Population([8, 1, 2, 3, 4], strategy=[BestResponse()] + [Honest()] * 4)
    assert certify(Game(rule, (0, 20)), people, [0, 1, 2, 3, 4]).witness.report == [20]


def test_with_no_bound_it_goes_as_far_as_helps_and_under_a_median_to_its_peak():
    people = Population([8, 1, 2, 3, 4], strategy=[BestResponse()] + [Honest()] * 4)
    for rule, top, mark in (TrimmedMean(1), np.inf, 4), (TrimmedMean(2), 20, 8):
        assert certify(Game(rule, (0, top)), people, [0, 1, 2, 3, 4]).witness.report == [mark]


def test_a_coalition_that_cannot_reach_its_peak_takes_the_bound():
    ways = [Coalition(transfers=True)] * 2 + [Honest()] * 5
    people = Population([8, 8, 1, 2, 3, 4, 5], strategy=ways)
    witness = certify(Game(TrimmedMean(2), (0, 20)), people, [0, 0, 1, 2, 3, 4, 5]).witness
    assert witness.report.tolist() == [20, 20]


def test_a_costly_lie_about_a_point_is_exact():
    ways = [BestResponse(), Honest()]
    people = Population([(0, 0), (4, 8)], strategy=ways, preference=Squared(lie_cost=0.25))
    run = Simulator(Game(MeanPoint(), (-9, 9)), people).run()
    assert run.certificate.exact
    assert run.reports[0] == pytest.approx([-2, -4])  # the least of (r + other)² + r²


def test_boards_of_the_plain_mean_share_their_work():
    match = Match(Game(TrimmedMean(0)), Population([1, 2, 6]))
    shared = match.board(match.setting.y).setting._memo
    before = len(shared), len(match.setting._memo)
    match.board(match.setting.y)
    assert (len(shared), len(match.setting._memo)) == before
