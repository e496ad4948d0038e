"""Play among agents who hold points."""

import itertools
import math
import pickle

import networkx as nx
import numpy as np
import pytest

from bestreply.agents import (
    Agent,
    Asymmetric,
    BestResponse,
    Cautious,
    Coalition,
    Damped,
    Distance,
    Exaggerate,
    Honest,
    Imitator,
    Learner,
    Noisy,
    Population,
    TruthBiased,
)
from bestreply.games import (
    BoundingBox,
    CoordinateMedian,
    Game,
    GeometricMedian,
    LeftRightMiddle,
    LpRegression,
    MeanPoint,
    Within,
    facility_equilibrium,
)
from bestreply.sim import (
    ChangeAdvice,
    ChangeGame,
    Delayed,
    Join,
    LargestGapFirst,
    Leave,
    Move,
    PoissonClocks,
    RandomOrder,
    RandomSubsets,
    RoundRobin,
    ShiftLabels,
    Simulator,
    Simultaneous,
    certify,
    equilibrium,
    find_manipulation,
    improvement_graph,
)

POINTS = np.random.default_rng(0).random((5, 2))
MEAN = Game(LpRegression(2), bounds=(0, 1))


def settled_mean(points):
    return [facility_equilibrium(column) for column in points.T]


@pytest.mark.parametrize(
    "rule",
    [
        CoordinateMedian(),
        CoordinateMedian((1, 3), 0.4),
        BoundingBox((4, 1)),
        MeanPoint(),
        MeanPoint(1),
    ],
    ids=repr,
)
def test_no_report_on_a_grid_beats_an_exact_best_response(rule):
    rng, game, moved = np.random.default_rng(1), Game(rule, (0, 4)), 0
    grid = list(itertools.product(np.linspace(0, 4, 9), repeat=2))
    for _ in range(25):
        count = rng.integers(3, 7)
        y, reports = rng.integers(0, 5, (2, count, 2)).astype(float)
        shift = rng.integers(-2, 3, 2) / 2
        strategies = [BestResponse()] + [Honest()] * (count - 1)
        people = Population(y, strategy=strategies, preference=Distance(shift=shift))

        def cost(report, reports=reports, peak=y[0] + shift):
            return math.dist(rule.fit(y=[report, *reports[1:]]).point, peak)

        found = certify(game, people, reports)
        best = reports[0] if found.holds else found.witness.report
        assert found.exact
        assert cost(best) <= min(map(cost, grid)) + 1e-12
        if found.witness:
            moved += 1
            assert found.witness.gain == pytest.approx(cost(reports[0]) - cost(best))
            assert found.witness.gain > 0
            assert found.witness.rows == (0,)
    assert moved > 5


@pytest.mark.parametrize(("count", "bounds"), [(3, None), (4, (0, 1)), (6, None), (25, (0, 1))])
def test_no_direction_beats_the_response_to_the_geometric_median(count, bounds):
    rule, rng = GeometricMedian(), np.random.default_rng(count)
    angles = np.linspace(0, 2 * np.pi, 120)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    for _ in range(4):
        y = rng.random((count, 2)) * (1, 0.4)
        people = Population(y, strategy=[BestResponse()] + [Honest()] * (count - 1))

        def cost(report, y=y):
            return math.dist(rule.fit(y=[report, *y[1:]]).point, y[0])

        found = certify(Game(rule, bounds), people, y)
        best = y[0] if found.holds else found.witness.report
        lies = (rule.fit(y=y).point + 0.5 * circle).clip(*bounds or (-9, 9))
        assert not found.exact
        assert cost(best) <= min(map(cost, lies)) + 1e-9
        assert found.holds or found.witness.gain == pytest.approx(
            cost(y[0]) - cost(best), abs=1e-12
        )


def test_left_right_middle_has_exact_best_responses():
    game = Game(LeftRightMiddle())
    for y in np.array([0.0, 1, 4]), np.array([[0.0], [1], [4]]):
        found = certify(game, Population(y, preference=Distance()), y)
        assert found.holds
        assert found.exact
        run = Simulator(game, Population(y), start=y * 0 + 2).run()
        assert run.certificate.exact
        assert run.outcome.ratio == pytest.approx(1.5)


@pytest.mark.parametrize(
    "scheduler", [RoundRobin(), RandomOrder(), LargestGapFirst(), PoissonClocks()], ids=repr
)
def test_the_mean_settles_where_each_coordinate_would(scheduler):
    run = Simulator(MEAN, Population(POINTS), scheduler).run()
    assert run.status == "equilibrium"
    assert run.certificate.exact
    assert run.model.point == pytest.approx(settled_mean(POINTS), abs=1e-7)


def test_a_users_mean_settles_there_by_search():
    run = Simulator(Game(lambda x, y: y.mean(axis=0), (0, 1)), Population(POINTS)).run()
    assert run.status == "equilibrium"
    assert not run.certificate.exact
    assert run.model.point == pytest.approx(settled_mean(POINTS), abs=1e-4)


def test_ten_thousand_agents():
    points = np.random.default_rng(2).beta(2, 5, (10_000, 2))
    people = Population(points)
    solved = equilibrium(MEAN, people)
    assert solved.model.point == pytest.approx(settled_mean(points), abs=1e-9)
    assert certify(MEAN, people, points).gap > 0.1
    assert Simulator(MEAN, people).run().model.point == pytest.approx(solved.model.point, abs=1e-7)
    few = people.mix({Honest(): 0.998, BestResponse(): 0.002})
    assert certify(Game(GeometricMedian()), few, points).witness.gain > 0
    for rule in CoordinateMedian((0.9, 0.9), 0.25), BoundingBox((9, 0.5)):
        run = Simulator(Game(rule), people).run()
        assert (run.status, run.moves, run.certificate.exact) == ("equilibrium", 0, True)
        assert 1 < run.outcome.ratio < run.outcome.bound


def test_results_have_the_shape_of_the_points():
    seen = []
    people = Population(POINTS, owner=list("abcde"))
    run = Simulator(MEAN, people, start=1 - POINTS, observers=[seen.append]).run()
    replayed = list(run.replay(range(run.rounds + 1)))
    for array in run.reports, run.start, run.average.predictions, *run.bounds, *replayed:
        assert array.shape == (5, 2)
    assert run.people is people
    assert np.array_equal(replayed[0], 1 - POINTS)
    from_moves, from_trace = 1 - POINTS, 1 - POINTS
    for move in (step for step in seen if isinstance(step, Move)):
        from_moves[move.rows] = move.report
    for change in run.trace.itertuples():
        assert from_trace[change.row, change.coordinate] == change.previous
        assert change.agent == "abcde"[change.row]
        from_trace[change.row, change.coordinate] = change.report
    for reports in from_moves, from_trace, replayed[-1], pickle.loads(pickle.dumps(run)).reports:
        assert np.array_equal(reports, run.reports)
    assert run.agents["cost"].tolist() == pytest.approx(np.hypot(*(POINTS - run.model.point).T))
    assert run.agents["mean_lie"].tolist() == pytest.approx(np.hypot(*(POINTS - run.reports).T))
    assert run.history["distance"].iloc[-1] < 1e-7
    assert "[0, 1] × [0, 1]" in str(run)
    assert "points of dimension 2" in str(run)
    assert np.array_equal(Population.of(people).y, POINTS)
    assert Population.of([Agent([(1, 2)]), Agent([(3, 4)])]).dimensions == 2


def test_agents_who_move_at_once_cycle():
    run = Simulator(MEAN, Population([(0.5, 0.4)] * 4), Simultaneous(), np.zeros((4, 2))).run()
    assert run.status == "cycle"
    assert run.cycle.states.shape == (2, 4, 2)
    assert run.average.risk == pytest.approx((0.5**2 + 0.4**2 + 0.5**2 + 0.6**2) / 2)
    assert run.average.predictions == pytest.approx(np.full((4, 2), 0.5))


@pytest.mark.parametrize("scheduler", [RoundRobin(), RandomSubsets(), Delayed(2)], ids=repr)
def test_every_strategy_plays(scheduler):
    strategies = [Damped(), Noisy(0.01), TruthBiased(), Cautious(0.01), Exaggerate(2), Learner()]
    strategies += [Imitator(nx.complete_graph(9), BestResponse()), Coalition(), Coalition()]
    people = Population(np.random.default_rng(3).random((9, 2)), strategy=strategies)
    run = Simulator(MEAN, people, scheduler).run(8)
    assert set(run.trace["agent"]) == set(range(9))
    assert run.reports[4] == pytest.approx((2 * people.y[4]).clip(0, 1))
    assert run.average.ratio > 1
    assert "long run" in str(run)


def test_exaggerating_about_a_point():
    people = Population([(1, 2), (3, 1)], strategy=Exaggerate(2, shift=(0, 1), centre=(2, 0)))
    assert Simulator(Game(CoordinateMedian()), people).run().reports.tolist() == [[0, 5], [4, 3]]
    with pytest.raises(ValueError, match="dimension"):
        Simulator(Game(CoordinateMedian()), Population([1, 2], strategy=people[0].strategy)).run()


def test_bounds_are_by_coordinate():
    people = Population([(0, 10), (1, 30), (4, 20)])
    for bounds, lo, hi in (
        (None, [0, 10], [4, 30]),
        (((-1, 0), (5, 50)), [-1, 0], [5, 50]),
        ((people.y - 1, 40), people.y - 1, 40),
        (Within(amount=2), people.y - 2, people.y + 2),
    ):
        run = Simulator(Game(MeanPoint(), bounds), people).run()
        assert (run.bounds[0] == lo).all()
        assert (run.bounds[1] == hi).all()
        solved = equilibrium(run.game, people)
        assert run.outcome.predictions == pytest.approx(solved.outcome.predictions, abs=1e-6)
    with pytest.raises(ValueError, match="bounds must be finite"):
        Simulator(Game(MeanPoint(), (0, np.inf)), people)


def test_other_preferences():
    uneven = Simulator(MEAN, Population(POINTS, preference=Asymmetric(3, 1))).run()
    assert uneven.certificate.exact
    assert uneven.model.point == pytest.approx(settled_mean(POINTS), abs=1e-7)
    # A lie of length d gains d/5 and costs d², so it is 0.1 long, away from the mean.
    people = Population(POINTS * 10, preference=Distance(lie_cost=1))
    fined = Simulator(Game(MeanPoint(), (-9, 19)), people).run()
    assert fined.agents["mean_lie"].tolist() == pytest.approx([0.1] * 5, abs=1e-4)


def test_events():
    events = [
        Join(Population([(0.9, 0.1)])),
        Leave([0, 1]),
        ShiftLabels((0.5, 0), [2]),
        ChangeGame(BoundingBox((0, 0))),
        ChangeAdvice((9, 9)),
    ]
    game = Game(LpRegression(2), ((0, 0), (2, 1)))
    run = Simulator(game, Population(POINTS), events=events).run()
    assert [len(phase.reports) for phase in run.phases] == [5, 6, 4, 4, 4, 4]
    assert run.people.y[0] == pytest.approx(POINTS[2] + (0.5, 0))
    assert run.model.point.tolist() == run.reports.max(axis=0).tolist()
    assert run.status == "equilibrium"
    assert "largest distance" in str(run)


def test_a_coalitions_witness_has_a_point_for_each_member():
    people = Population(POINTS, strategy=[Coalition()] * 2 + [Honest()] * 3)
    witness = certify(MEAN, people, POINTS).witness
    assert witness.rows == (0, 1)
    assert witness.report.shape == (2, 2)


def test_finite_reports():
    game, people = Game(MeanPoint(), choices=[0, "truth", 1]), Population([(0.2, 0.7), (0.6, 0.4)])
    run = Simulator(game, people).run()
    assert run.certificate.exact
    assert run.reports.tolist() == [[0, 1], [1, 0]]
    assert improvement_graph(game, people).equilibria == [(0, 1, 1, 0)]


@pytest.mark.parametrize("people", [None, Population([(-1, 0), (1, 0), (1, 1)])])
def test_the_finder_breaks_the_geometric_median(people):
    witness = find_manipulation(Game(GeometricMedian()), people).witness
    liar = witness.people.position(witness.agents[0])
    before, after = (
        math.dist(GeometricMedian().fit(y=y).point, witness.people.y[liar])
        for y in (witness.people.y, witness.reports)
    )
    assert len(witness.people) == 3
    assert after < before - 1e-4 * np.ptp(witness.people.y) / 2
    assert witness.replay()[witness.agents[0]] == pytest.approx((before, after))


@pytest.mark.parametrize(
    "rule",
    [CoordinateMedian(), CoordinateMedian((1, 3), 0.5), BoundingBox((9, 1)), LeftRightMiddle()],
    ids=repr,
)
def test_the_finder_leaves_the_strategyproof_rules(rule):
    finding = find_manipulation(Game(rule), max_fits=4000)
    assert not finding
    assert finding.groups > 10


def test_the_finder_draws_points_for_a_users_rule():
    finding = find_manipulation(Game(lambda x, y: y.mean(axis=0), (0, 1)), dimensions=3)
    assert finding.witness.reports.shape[1] == 3
