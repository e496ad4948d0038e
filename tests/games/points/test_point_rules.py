"""The rules for points: their fits, their bounds, and the best point at every q."""

import math

import cvxpy as cp
import numpy as np
import pytest

from bestreply.agents import Population
from bestreply.games import (
    CFA,
    ERM,
    LFA,
    RCA,
    BoundingBox,
    CoordinateMedian,
    Game,
    GeneralizedMedian,
    GeometricMedian,
    LeftRightMiddle,
    Location,
    Lottery,
    LpRegression,
    MeanPoint,
    TrimmedMean,
)
from bestreply.games.points.centres import best_point, risk_at
from bestreply.sim import evaluate

ROOT2 = math.sqrt(2)


def clouds(count, seed=0):
    """Random points: plain, on a grid with repeats, nearly on a line, or in tight clusters."""
    rng = np.random.default_rng(seed)
    for k in range(count):
        points = rng.normal(size=(rng.integers(1, 12), rng.integers(1, 5)))
        if k % 4 == 1:
            points = points.round()
        elif k % 4 == 2:
            points[:, 1:] *= 10.0 ** -rng.integers(2, 14)
        elif k % 4 == 3:
            points = points.round() + 10.0 ** -rng.integers(4, 16) * points[::-1]
        yield points


def wings(count, each, x):
    return Population([(x, 0)] * each + [(-x, 0)] * each + [(0, -1)] * (count - 2 * each))


@pytest.mark.parametrize(("c", "n"), [(0, 4), (0.25, 16), (0.5, 8)])
def test_the_coordinate_median_attains_its_bounds(c, n):
    top = math.sqrt(2 * c * c + 2)
    people = wings(n, int((1 + c) * n / 4), (1 + c) / (1 - c))
    consistent = evaluate(Game(CoordinateMedian((0, -1), c)), people)
    assert (consistent.ratio, consistent.bound) == pytest.approx((top / (1 + c),) * 2, rel=1e-12)
    people = wings(n, int((1 - c) * n / 4), (1 - c) / (1 + c))
    robust = evaluate(Game(CoordinateMedian((0, 0), c)), people)
    assert (robust.ratio, robust.bound) == pytest.approx((top / (1 - c),) * 2, rel=1e-12)
    assert (robust.q, robust.risk_words, robust.benchmark) == (1, "mean distance", "point")


def test_the_box_attains_its_bounds():
    people = Population([(0, 1), (1, 0), (-1 / ROOT2, -1 / ROOT2)])
    for advice, ratio in ((9, 9), 1 + ROOT2), ((0, 0), 1):
        outcome = evaluate(Game(BoundingBox(advice)), people)
        assert (outcome.ratio, outcome.bound) == pytest.approx((ratio, ratio), rel=1e-12)
        assert (outcome.q, outcome.risk_words) == (math.inf, "largest distance")
    outcome = evaluate(Game(BoundingBox(9)), Population([0, 1]))
    assert (outcome.ratio, outcome.bound, outcome.predictions.tolist()) == (2, 2, [1, 1])


@pytest.mark.parametrize("y", [[0, 0.3, 2], [[0], [0.3], [2]]])
def test_a_lottery_is_scored_by_its_expected_largest_distance(y):
    outcome = evaluate(Game(LeftRightMiddle()), Population(y))
    assert (outcome.risk, outcome.ratio, outcome.bound) == pytest.approx((1.5, 1.5, 1.5))
    assert outcome.predictions.shape == np.shape(y)


def test_the_geometric_median_rewards_a_lie():
    people, game = Population([(-1, 0), (1, 0), (1, 1)]), Game(GeometricMedian())
    honest, lied = evaluate(game, people), evaluate(game, people, [(-1, 0), (1, 0), (2, 4)])
    assert honest.ratio == pytest.approx(1, abs=1e-14)
    distances = [math.dist(outcome.predictions[2], (1, 1)) for outcome in (honest, lied)]
    assert distances == pytest.approx([0.740622, 0.729830], abs=1e-6)


def test_the_coordinate_median_is_the_weighted_upper_median():
    rng = np.random.default_rng(1)
    for points in clouds(200):
        advice, tenths = rng.normal(size=points.shape[1]), rng.integers(10)
        votes = np.vstack([points.repeat(10, axis=0), *[advice] * (tenths * len(points))])
        found = CoordinateMedian(advice, tenths / 10).fit(y=points).point
        assert found.tolist() == np.sort(votes, axis=0)[len(votes) // 2].tolist()


def test_no_ratio_exceeds_a_bound_that_applies():
    rng, bounded = np.random.default_rng(2), 0
    for points in clouds(120):
        c = rng.integers(2 * len(points)) / (2 * len(points))  # of whole copies or not
        for q, rule in (1, lambda advice, c=c: CoordinateMedian(advice, c)), (np.inf, BoundingBox):
            for advice in best_point(points, q), 3 * rng.normal(size=points.shape[1]):
                outcome = evaluate(Game(rule(advice)), Population(points))
                if outcome.bound and outcome.ratio:
                    bounded += 1
                    assert 1 - 1e-7 <= outcome.ratio <= outcome.bound * (1 + 1e-7)
    assert bounded > 300


def test_the_medians_bounds_are_not_claimed_beyond_their_conditions():
    plane, space = (Population(np.eye(3)[:, :k]) for k in (2, 3))
    assert evaluate(Game(CoordinateMedian()), plane).bound == ROOT2
    assert evaluate(Game(CoordinateMedian()), plane, q=2).bound is None
    assert evaluate(Game(CoordinateMedian()), space).bound is None


def test_the_medians_bounds_do_not_depend_on_the_unit_of_weight():
    rule, points = CoordinateMedian((5, 5), 0.5), np.eye(3)[:, :2]
    for unit in 1, 2, 0.1:
        assert evaluate(rule, Population(points, weight=[unit] * 3)).bound == 2 * math.sqrt(2.5)


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("q", [1, 1.5, 4, math.inf])
def test_cvxpy_finds_no_better_point(q):
    for points in clouds(40, seed=3):
        place = cp.Variable((1, points.shape[1]))
        distances = cp.norm(points - np.ones((len(points), 1)) @ place, axis=1)
        cp.Problem(cp.Minimize(cp.norm(distances, q))).solve(cp.CLARABEL)
        theirs = risk_at(points, place.value[0], q)
        assert risk_at(points, best_point(points, q), q) <= theirs * (1 + 1e-9) + 1e-14


@pytest.mark.parametrize("q", [1, math.inf])
def test_no_small_step_improves_on_the_best_point(q):
    rng = np.random.default_rng(4)
    for points in clouds(1000, seed=5):
        best = best_point(points, q)
        steps = rng.normal(size=(60, 1, len(best))) * 10.0 ** -rng.integers(1, 9, (60, 1, 1))
        distances = np.linalg.norm(points - best - steps, axis=2)
        risks = distances.mean(axis=1) if q == 1 else distances.max(axis=1)
        assert risk_at(points, best, q) <= risks.min() + 1e-12


@pytest.mark.parametrize("rule", [CoordinateMedian(), GeometricMedian(), MeanPoint()], ids=repr)
@pytest.mark.parametrize("q", [1, 3, math.inf])
def test_a_ratio_does_not_depend_on_units_or_origin(rule, q):
    points = np.random.default_rng(6).random((7, 2))
    ratio = evaluate(Game(rule), Population(points), q=q).ratio
    for moved in 1e-9 * points, 1e12 * points, points + np.array([1e6, -3e5]):
        assert evaluate(Game(rule), Population(moved), q=q).ratio == pytest.approx(ratio, rel=1e-7)


def test_points_that_coincide_have_the_ratio_1():
    for rule in CoordinateMedian(), GeometricMedian(), BoundingBox((9, 9)), MeanPoint():
        assert evaluate(Game(rule), Population([(0.1, 7)] * 3)).ratio == 1


def test_the_mean_and_a_users_rules_take_points():
    people = Population([(0, 0), (0, 0), (3, 4)])
    for mean in LpRegression(2), TrimmedMean(0):
        assert evaluate(Game(mean), people).ratio == pytest.approx(1)
    assert not evaluate(Game(TrimmedMean(1)), people).predictions.any()
    for rule in (
        lambda x, y: y.mean(axis=0),
        lambda x, y: np.tile(y.mean(axis=0), (len(x), 1)),
        lambda x, y: Location(y.mean(axis=0)),
        lambda x, y: Lottery([Location(point) for point in y], [1 / 3] * 3),
    ):
        outcome = evaluate(Game(rule), people)
        assert outcome.ratio == pytest.approx(4 / 3)
        assert outcome.predictions == pytest.approx(np.tile([1, 4 / 3], (3, 1)))
    two = evaluate(Game(lambda x, y: y.mean(axis=0)), Population([(0, 0), (2, 4)]))
    assert two.predictions.tolist() == [[1, 2], [1, 2]]


def test_a_subclass_with_its_own_fit_loses_the_guarantees():
    class First(CoordinateMedian):
        def fit(self, x=None, y=None, owner=None):
            return Location(y[0])

    outcome = evaluate(Game(First()), Population([(3, 4), (0, 0), (0, 0)]))
    assert (outcome.ratio, outcome.guarantees) == (pytest.approx(2), ())


@pytest.mark.parametrize("intercept", [True, False])
def test_the_least_largest_error_of_a_linear_fit(intercept):
    rng = np.random.default_rng(7)
    x, y = rng.normal(size=(400, 3)), 5 + rng.standard_t(3, 400)
    w, b = cp.Variable(3), cp.Variable()
    least = cp.Problem(cp.Minimize(cp.norm_inf(y - x @ w - intercept * b))).solve(cp.CLARABEL)
    outcome = evaluate(Game(LpRegression(2, fit_intercept=intercept)), Population(y, x), q=np.inf)
    assert outcome.optimal_risk == pytest.approx(least, rel=1e-7)
    assert outcome.risk == np.abs(y - outcome.predictions).max()


@pytest.mark.parametrize(
    ("rule", "people", "least"),
    [
        (GeneralizedMedian(), Population([0, 1, 10]), 5),
        (CFA(1, 0), Population([0, 1, 10]), 5),
        (CFA(1, 0, (0, 3, 9)), Population([0, 1, 10]), 7),
        (LFA(1, 0), Population([0, -6, 1], [1, -2, 0]), 2),
        (RCA(1, 0), Population([0, 1, 1, 1], item=[0] * 4), 1),
        (ERM("classes"), Population([1, 1], item=[0, 0]), 0),
    ],
)
def test_the_least_largest_error_of_other_rules(rule, people, least):
    assert evaluate(Game(rule), people, q=np.inf).optimal_risk == pytest.approx(least)


def test_a_users_least_risk_that_cannot_take_inf_is_refused():
    class Rule:
        def fit(self, x, y):
            return y.mean()

        def least_risk(self, setting, q):
            return np.mean(np.abs(setting.y - setting.y.mean()) ** q)

    with pytest.raises(ValueError, match="cannot be a largest error"):
        evaluate(Game(Rule()), Population([0, 0.5]), q=np.inf)


PLANE = Population([(0, 0), (1, 2), (3, 1)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Population([(0, 1), (2, 3), (4,)]), "ragged: row 0 has length 2, but row 2 has 1"),
        (lambda: Population([(0, 1), (2, np.nan)]), "NaN in row 1, column 1"),
        (lambda: Population([[0], [1]], [1, 2]), r"points take no x.*y\.ravel"),
        (lambda: Population(PLANE.y, owner=["a", "b", "a"]), "gives 'a' several"),
        (lambda: PLANE.joined(Population([1])), "hold numbers, not points of dimension 2"),
        (lambda: PLANE.replace(y=[1, 2, 3]), r"keep the shape \(3, 2\)"),
        (lambda: CoordinateMedian(confidence=0.5), "needs advice"),
        (lambda: CoordinateMedian((0, 0), 1), "confidence must be"),
        (lambda: BoundingBox(None), "advice must be one point"),
        (lambda: evaluate(Game(BoundingBox((1, 2, 3))), PLANE), "advice.*dimension 3.*dimension 2"),
        (lambda: evaluate(Game(LeftRightMiddle()), PLANE), "on a line"),
        (lambda: evaluate(Game(LpRegression(1)), PLANE), r"LpRegression\(p=1\) cannot take points"),
        (lambda: evaluate(Game(CFA(1, 0)), PLANE), "CFA.* cannot take points"),
        (lambda: evaluate(Game(lambda x, y: y.mean()), PLANE), "cannot take points.*dimension 2"),
        (lambda: evaluate(Game(MeanPoint(2)), PLANE), "trims 4 marks .* has only 3$"),
        (lambda: evaluate(Game(MeanPoint()), PLANE, PLANE.y.T), r"in shape \(3, 2\)"),
        (lambda: evaluate(Game(MeanPoint()), PLANE, PLANE.y + 1), "in row 1, coordinate 1, outs"),
        (lambda: evaluate(Game(MeanPoint(), (0, (9, 1))), PLANE), "2 of row 1, coordinate 1"),
        (lambda: evaluate(Game(MeanPoint(), (0, (9, 9, 9))), PLANE), "points of dimension 2"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("q", [1, 3, math.inf])
def test_a_few_points_in_many_dimensions_are_scored_as_in_their_own_span(q):
    rng = np.random.default_rng(0)
    points, axes = rng.random((6, 3)), np.linalg.qr(rng.normal(size=(60_000, 3)))[0]
    many, few = (
        evaluate(Game(CoordinateMedian()), Population(y), q=q) for y in (points @ axes.T, points)
    )
    assert many.optimal_risk == pytest.approx(few.optimal_risk, rel=1e-8)


def test_the_geometric_median_of_nearly_collinear_points_is_found():
    corners = [
        [0.6359548930024008, 0.3497769879369228, 0.01426811906067637],
        [0.0, 0.12113160686969338, 0.8788683931303065],
        [0.15865173381980024, 0.17789920231940143, 0.6634490638607984],
        [0.45159016633877175, 0.2834921925506458, 0.26491764111058236],
    ]
    points = np.array(corners)
    # Of four points in convex position, it is where two segments that pair them off cross.
    least = max(
        np.linalg.norm(points[0] - points[a]) + np.linalg.norm(points[b] - points[c])
        for a, b, c in ((1, 2, 3), (2, 1, 3), (3, 1, 2))
    )
    assert 4 * risk_at(points, best_point(points, 1), 1) == pytest.approx(least, rel=1e-14)


def test_a_geometric_median_just_beside_a_heavy_point_is_found():
    rng = np.random.default_rng(0)
    for _ in range(150):
        points, weight = rng.random((5, 2)), 10 ** rng.uniform(0, 4, 5)
        offsets = points[1:] - points[0]
        pull = weight[1:] @ (offsets / np.linalg.norm(offsets, axis=1, keepdims=True))
        weight[0] = np.linalg.norm(pull) * (1 - 10 ** rng.uniform(-10, -6))  # it almost holds
        found = GeometricMedian().fit(y=points, sample_weight=weight).point
        risks = [weight @ np.linalg.norm(points - place, axis=1) for place in (found, *points)]
        assert risks[0] <= min(risks) * (1 + 1e-14)
        assert (found - points[0]) @ pull > 0
