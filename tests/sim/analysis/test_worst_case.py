"""The search for worst cases, against proved bounds and ratios worked out by hand."""

import math
import warnings

import numpy as np
import pytest

from bestreply.games import (
    CFA,
    LFA,
    RCA,
    BoundingBox,
    CoordinateMedian,
    Game,
    GeneralizedMedian,
    GeometricMedian,
    LeftRightMiddle,
    LinearMap,
    LpRegression,
    TrimmedMean,
    Within,
)
from bestreply.sim import certify, examine, worst_case
from bestreply.sim.analysis.examining.comparison import _after_play
from bestreply.sim.analysis.examining.instances import Shape
from bestreply.sim.analysis.examining.scoring import Scorer, scored_instances
from bestreply.sim.analysis.examining.worst_case import at_least
from bestreply.support.progress import Progress

BOX = BoundingBox((0, 0))


@pytest.mark.parametrize(
    ("rule", "agents", "options", "bound"),
    [
        (CoordinateMedian(), 4, {"dimensions": 2}, math.sqrt(2)),
        (BOX, 3, {"dimensions": 2, "advice": "any"}, 1 + math.sqrt(2)),
        (BOX, 2, {"dimensions": 1, "advice": "any", "budget": 200}, 2),
        (BOX, 3, {"dimensions": 2, "advice": "optimal", "budget": 200}, 1),
        (CFA(1, 0), 3, {"rows": 2, "advice": "any", "budget": 400}, 5),
        (CFA(1, 0), 3, {"rows": 2, "advice": "optimal", "budget": 400}, 2),
        (RCA(1, 0), 2, {"rows": 2, "advice": "any", "budget": 200}, 2),
        (LeftRightMiddle(), 3, {"budget": 100}, 1.5),
        (LpRegression(), 3, {"features": 0, "strategic": True, "budget": 400}, 3),
        (GeneralizedMedian(), 2, {"items": 2, "budget": 100}, 2),
    ],
    ids=str,
)
def test_it_reaches_a_proved_bound_and_never_passes_it(rule, agents, options, bound):
    found = worst_case(rule, agents, **{"budget": 1200} | options)
    assert 0.99 * bound <= found.ratio <= bound * (1 + 1e-11)
    assert found.replay().ratio == pytest.approx(found.ratio, rel=1e-11)
    assert found.people.y.min() >= 0
    assert found.people.y.max() <= 1
    assert "lower bound" in str(found)
    assert found.notes == []


def test_least_squares_has_a_real_ratio_above_100():
    found = worst_case(LpRegression(), 4, features=1, strategic=True, budget=3000)
    x, y = np.column_stack([found.people.x, np.ones(4)]), found.people.y
    hat = x @ np.linalg.pinv(x)
    z, least = hat @ found.reports, np.mean((y - hat @ y) ** 2)
    assert np.allclose(found.reports, (found.reports + y - z).clip(0, 1), atol=1e-9)
    assert found.ratio == pytest.approx(np.mean((y - z) ** 2) / least)
    assert found.ratio > 100
    assert found.may_be_unbounded
    assert least >= 1e-6 * (1 - 1e-9)


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        (LpRegression(), {"features": 2}),
        (GeometricMedian(), {"dimensions": 2}),
        (lambda x, y: (y + 1e3).mean() - 1e3, {}),
    ],
)
def test_rounding_is_not_reported_as_a_ratio(rule, options):
    assert worst_case(rule, 4, budget=400, **options).ratio == pytest.approx(1, abs=1e-9)


def test_a_rule_that_misses_an_exact_fit_has_an_infinite_ratio():
    found = worst_case(lambda x, y: y.mean() / 2, 3, budget=600)
    assert found.ratio == found.replay().ratio == math.inf
    assert np.ptp(found.people.y) == 0


def test_a_tiny_miss_of_an_exact_fit_is_not_called_infinite():
    assert worst_case(lambda x, y: y.mean() + 1e-5, 2, budget=100).ratio <= 1 + 1e-4 + 1e-9


def test_round_numbers_cost_little_of_the_ratio():
    def worst_off_the_grid(x, y):  # the ratio is 1 + share², which is 2 at the mean 0.4321
        share = 1 - abs(y.mean() - 0.4321) / 2
        return y.mean() + share * np.ptp(y) / 2

    assert 1.997 <= worst_case(worst_off_the_grid, 2, budget=300).ratio <= 2 + 1e-9


def test_play_that_does_not_settle_is_counted_and_never_scored():
    class Unsolved(LinearMap):
        def equilibrium(self, setting, strategic):
            return None

    matrix = np.array([[0.1, 0.9], [-0.9, 0.1]])
    found = worst_case(Unsolved(matrix), 2, strategic=True, budget=300)
    misses = found.people.y - matrix @ found.reports
    assert found.reports == pytest.approx((found.reports + misses).clip(0, 1), abs=1e-7)
    assert 0 < found.unsettled < found.tried
    assert f"did not settle on {found.unsettled} of" in " ".join(str(found).split())


def test_the_last_equilibrium_faces_a_finer_search_for_lies():
    def has_a_narrow_loophole(x, y):
        return 0.5 if abs(y[1] - 0.337) < 0.002 else y[0]

    scorer = Scorer(scored_instances(Game(has_a_narrow_loophole), Shape(2)), True, print)
    quick, fine = (scorer.measure(np.array([0.0, 1.0]), finely) for finely in (False, True))
    assert (quick.ratio, fine.ratio) == (2, 1)


def test_the_progress_bar_stays_within_its_total(monkeypatch):
    shares = []
    monkeypatch.setattr(Progress, "show", lambda bar, done, _="": shares.append(done / bar._total))
    worst_case(lambda x, y: y.max(), 3, budget=50)
    assert shares == sorted(set(shares))
    assert shares[-1] <= 1


def test_the_instance_has_round_numbers_and_follows_the_seed():
    first, again = (worst_case(lambda x, y: y.max(), 4, budget=400, seed=3) for _ in range(2))
    assert (first.ratio, sorted(first.people.y)) == (4, [0, 0, 0, 1])
    assert (first.tried, first.people.y.tolist()) == (again.tried, again.people.y.tolist())
    assert 400 <= first.tried <= 500


def test_an_own_rule_is_scored_at_a_true_equilibrium():
    found = worst_case(lambda x, y: y.mean(), 2, strategic=True, budget=500)
    assert 1.98 <= found.ratio <= 2 * (1 + 1e-6)
    assert certify(Game(TrimmedMean(0), (0, 1)), found.people, found.reports, tol=1e-5)
    assert found.tried < 250  # rounds of play are paid for from the budget too
    assert "no proof" in " ".join(str(found).split())


@pytest.mark.parametrize(
    "options", [{}, {"dimensions": 2}, {"items": 2}, {"features": 1}, {"q": 1}, {"q": math.inf}]
)
def test_following_the_advice_is_consistent_and_not_robust(options):
    def follow(x, y, advice):
        return advice[x[:, 0].astype(int)] if "items" in options else advice

    best = worst_case(follow, 4, advice="optimal", budget=100, **options)
    assert best.ratio == pytest.approx(1, abs=1e-9)
    assert worst_case(follow, 4, advice="any", budget=400, **options).ratio > 20


def test_every_optimum_counts_as_optimal_advice():
    def trusts_only_the_top(x, y, advice):
        return advice if advice >= y.max() else y.max() + np.ptp(y)

    found = worst_case(trusts_only_the_top, 2, advice="optimal", q=1, budget=100)
    assert found.ratio == found.replay().ratio == 3


def test_slopes_and_finite_values_get_advice_that_they_take():
    # With one row each, a third of the weight decides, against two thirds.
    assert 1.98 <= worst_case(LFA(1, 0), 2, features=1, advice="any", budget=400).ratio <= 2
    found = worst_case(CFA(1, 0, values=[0, 0.7]), 3, advice="any", budget=200)
    assert found.failed == 0
    assert found.game.mechanism.advice in (0, 0.7)


def test_populations_with_no_fit_are_counted():
    found = worst_case(lambda x, y: y.max() + 0 / np.ptp(y), 3, budget=300)
    assert 0 < found.failed < found.tried
    assert f"no fit on {found.failed} of" in " ".join(str(found).split())


def test_a_lower_bound_is_never_rounded_up():
    assert [*map(at_least, (1.99999, 5.0, 123456.7, math.inf))] == ["1.9999", "5", "123,450", "inf"]


@pytest.mark.parametrize(
    ("rule", "options", "message"),
    [
        (TrimmedMean(0), {"agents": 0}, "agents must be"),
        (TrimmedMean(0), {"agents": 10_000}, "small populations"),
        (TrimmedMean(0), {"advice": "any"}, "takes no advice"),
        (TrimmedMean(0), {"advice": 0.5}, "advice must be"),
        (TrimmedMean(0), {"budget": 0}, "budget must be"),
        (TrimmedMean(0), {"strategic": "yes"}, "strategic must be"),
        (TrimmedMean(0), {"q": 0.5}, "q must be"),
        (TrimmedMean(0), {"dimensions": 2, "rows": 2}, "one point"),
        (TrimmedMean(0), {"items": 2, "features": 1}, "a panel takes no"),
        (TrimmedMean(2), {}, "trims 4 marks"),
        (Game(TrimmedMean(0), ([0, 0, 0], 1)), {}, "for each row"),
        (Game(TrimmedMean(0), choices=[[0, 1]] * 3), {}, "for each row"),
        (BOX, {"dimensions": 3}, "has dimension 2"),
        (CFA(1, 0), {"dimensions": 2}, "cannot take points"),
        (LFA(1, 0), {"features": 0}, "features=1"),
        (lambda x, y, advice: advice, {}, "needs advice"),
    ],
)
def test_bad_input_is_named(rule, options, message):
    with pytest.raises(ValueError, match=message):
        worst_case(rule, **{"agents": 3} | options)


@pytest.mark.parametrize("seed", range(6))
def test_a_rule_that_draws_lots_unseen_gets_no_ratio(seed):
    rng = np.random.default_rng(seed)
    with pytest.raises(ValueError, match="two fits for the same reports"):
        worst_case(lambda x, y: rng.choice(y), 3, budget=100)


def test_a_rule_that_draws_lots_only_on_ties_gets_no_ratio_either():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="two fits for the same reports"):
        worst_case(lambda x, y: y.max() + rng.random() * (len(set(y)) < len(y)), 3, budget=100)


def test_an_infinite_ratio_is_said_in_words():
    assert "the worst ratio is infinite\n" in str(worst_case(lambda x, y: 0.5, 3, budget=200))


@pytest.mark.parametrize(
    ("rule", "features", "dimensions"),
    [(LpRegression(1), 1, None), (LFA(1, 0), 1, None), (TrimmedMean(0), 0, None), (BOX, 0, 2)],
    ids=repr,
)
def test_a_rule_gets_populations_of_its_own_kind(rule, features, dimensions):
    people = worst_case(rule, 4, budget=5).people
    assert (people.x.shape[1], people.dimensions) == (features, dimensions)


@pytest.mark.parametrize(("lo", "hi"), [(4.5, 10), (0.1, 0.3), (-2e-6, 1e-6), (0, 1e6)])
def test_labels_and_advice_follow_the_bounds_of_a_game(lo, hi):
    found = worst_case(Game(lambda x, y: y.max(), (lo, hi)), 3, budget=200)
    assert found.ratio == 3
    assert sorted(found.people.y) == pytest.approx([lo, lo, hi], rel=1e-12)
    assert not found.may_be_unbounded
    advised = worst_case(Game(CFA(1, 0), (lo, hi)), 3, 2, advice="any", budget=400)
    assert 4.95 <= advised.ratio <= 5 + 1e-9
    assert lo <= advised.game.mechanism.advice <= hi


def test_a_game_gives_its_exponent_its_choices_and_its_limit_on_lies():
    top = Game(lambda x, y: y.max(), q=1)
    # For the labels 0, 0, 0, 1, the top errs by 3 in all, the median by 1, and the middle by 1/2.
    assert worst_case(top, 4, budget=200).replay().ratio == 3
    assert worst_case(top, 4, budget=200, q=math.inf).ratio == 2
    marks = worst_case(Game(TrimmedMean(0), choices=[1, 2, 5]), 2, strategic=True, budget=30)
    assert {*marks.people.y, *marks.reports} <= {1, 2, 5}
    small = worst_case(Game(TrimmedMean(0), Within(amount=0.01)), 3, strategic=True, budget=30)
    assert np.abs(small.reports - small.people.y).max() == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("labels", "published"),
    [([0.4, 0.3, 0.8, 0.8], 0.4), ([0.5, 0.5, 1.0, 0.7], 0.5)],
    ids=["play ends at 0.4, and the firm one is 0.5", "play ends at 0.7, and the firm one is 0.5"],
)
def test_of_many_equilibria_the_worse_of_play_and_the_firm_one_is_scored(labels, published):
    space, y = scored_instances(Game(TrimmedMean(1)), Shape(4)), np.array(labels)
    risk = np.mean((y - published) ** 2)
    assert Scorer(space, True, print).measure(y).ratio == pytest.approx(risk / y.var())
    assert _after_play(*space.build(y), 2) == (pytest.approx(risk), True)


def test_a_worst_case_says_if_there_are_other_equilibria():
    for trim in 0, 1:
        found = worst_case(TrimmedMean(trim), 4, strategic=True, budget=20)
        assert ("other equilibria" in " ".join(found.notes)) == bool(trim)


def test_a_search_leaves_the_filters_of_warnings_alone():
    examine(TrimmedMean(0), 2, budget=5, populations=2)  # an import may add a filter
    seen, before = set(), tuple(warnings.filters)

    def divides_by_zero(x, y):
        seen.add(tuple(warnings.filters))
        return y.max() + 0 / np.ptp(y)

    examine(divides_by_zero, 2, budget=5, populations=2)
    assert seen == {before}
