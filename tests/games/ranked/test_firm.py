"""The firm equilibrium, against its formula, its phantoms and the skating marks."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestreply import Game, Population, Simulator, equilibrium
from bestreply.agents import BestResponse, Honest, Squared
from bestreply.games import ByItem, GeneralizedMedian, MeanPoint, TrimmedMean
from bestreply.games.items import Items
from bestreply.games.monotone import take_sides
from bestreply.scenarios import read_table, synthetic_panel
from bestreply.sim import NoDirectMethod


def by_formula(rule, peaks, lo, hi):
    """max(f₀, max over k of min(tₖ, fₖ)), trying every k."""
    reports = lo.copy()
    outcome = rule(reports)
    for row in np.argsort(-peaks):
        reports[row] = hi[row]
        outcome = max(outcome, min(peaks[row], rule(reports)))
    return outcome


def trimmed(trim):
    return lambda marks: np.sort(marks)[trim : len(marks) - trim].mean()


@given(st.integers(0, 2**32), st.integers(0, 2), st.sampled_from([0, 0.3, -0.1]))
def test_each_item_has_the_formulas_value_with_honest_judges_and_bounds_by_row(seed, trim, shift):
    rng = np.random.default_rng(seed)
    pairs = [(a, k) for k in range(3) for a in rng.permutation(8)[: rng.integers(5, 9)]]
    owner, item = rng.permutation(pairs).T
    y = rng.random(len(item)).round(rng.choice([1, 9]))
    people = Population(y, owner=owner, item=item, preference=Squared(shift=shift))
    lying = rng.random(len(people)) < 0.7
    people = people.replace(strategy=[BestResponse() if lies else Honest() for lies in lying])
    lo, hi = y - rng.random(len(y)), y + rng.random(len(y))
    found = equilibrium(Game(TrimmedMean(trim), (lo, hi)), people)
    assert found.certificate.exact
    lo, hi = (np.where(lying[people.owner], end, y) for end in (lo, hi))
    for rows in (item == k for k in range(3)):
        expected = by_formula(trimmed(trim), y[rows] + shift, lo[rows], hi[rows])
        assert found.outcome.predictions[rows] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("trim", [0, 1, 3])
def test_each_coordinate_has_the_formulas_value(trim):
    points = np.random.default_rng(trim).random((9, 3)) ** 3
    found = equilibrium(Game(MeanPoint(trim), (0, 1)), Population(points))
    expected = [by_formula(trimmed(trim), peaks, np.zeros(9), np.ones(9)) for peaks in points.T]
    assert found.model.point == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_with_common_bounds_it_is_a_median_of_the_peaks_and_phantoms(offset):
    n, trim = 50_000, 5000
    peaks = offset + np.random.default_rng(0).random(n) ** 2
    found = equilibrium(Game(TrimmedMean(trim), (offset, offset + 1)), Population(peaks))
    phantoms = offset + ((np.arange(n + 1) - trim) / (n - 2 * trim)).clip(0, 1)
    expected = np.median(np.append(peaks, phantoms))
    assert found.model.intercept == pytest.approx(expected, rel=4e-15, abs=1e-12)


def test_any_monotone_rule_takes_sides_at_its_firm_outcome():
    rng = np.random.default_rng(0)
    peaks, weights, lo, hi = rng.random(12), rng.random(12), np.zeros(12), np.ones(12)

    def rule(marks):
        return np.sqrt(np.average(marks**2, weights=weights))

    reports, (pivot,) = take_sides(lambda marks: rule(marks)[None], Items(None, 12), peaks, lo, hi)
    assert max(rule(reports), peaks[pivot]) == pytest.approx(by_formula(rule, peaks, lo, hi))


def test_liars_who_are_all_trimmed_change_nothing():
    people = Population([1] * 5 + [1.5] * 2, strategy=[Honest()] * 5 + [BestResponse()] * 2)
    assert equilibrium(Game(TrimmedMean(2), (0, 10)), people).model.intercept == 1


def test_a_trim_that_leaves_a_median_is_told_the_truth():
    people = Population([1, 2, 6, 1, 2, 3, 4, 9], item=list("aaabbbbb"))
    assert equilibrium(Game(TrimmedMean(1)), people).reports[:3].tolist() == [1, 2, 6]


def test_a_trimmed_mean_does_not_look_safe():
    game, judges = Game(TrimmedMean(1)), synthetic_panel()
    assert equilibrium(game, judges).outcome.ratio == pytest.approx(1.27462, abs=5e-6)
    assert Simulator(game, judges).run().outcome.ratio == pytest.approx(1.27, abs=0.01)


def test_the_skating_marks(data):
    people = read_table(data / "skating-marks.csv", "mark", agent="judge", item="item").people
    games = [Game(TrimmedMean(trim), (4.5, 10)) for trim in range(3)]
    firm = [equilibrium(game, people).outcome.risk ** 0.5 for game in games]
    assert firm == pytest.approx([0.387419, 0.373738, 0.365615], abs=5e-7)
    # Real marks tie, and the fourth digit of play depends on how rounding settles that.
    assert Simulator(games[1], people).run().outcome.risk ** 0.5 == pytest.approx(0.3715, abs=5e-4)


def test_it_is_refused_without_bounds_or_with_two_marks_on_an_item():
    with pytest.raises(NoDirectMethod, match="needs finite bounds"):
        equilibrium(Game(TrimmedMean(1), (0, np.inf)), Population([1, 2, 4, 8]))
    twice = Population([1, 2, 4, 8, 9], owner=list("aabcd"))
    for rule in TrimmedMean(1), GeneralizedMedian(), ByItem(MeanPoint()):
        with pytest.raises(NoDirectMethod):
            equilibrium(Game(rule), twice)


def test_rules_that_trim_say_that_they_have_many_equilibria():
    many = TrimmedMean(1), MeanPoint(2), ByItem(TrimmedMean(1))
    others = TrimmedMean(0), MeanPoint(), ByItem(TrimmedMean(0)), GeneralizedMedian()
    assert [rule.many_equilibria for rule in many + others] == [True] * 3 + [False] * 4
