"""Weighted means, medians and trimmed shares in play, against solved cases and brute force."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import trim_mean

from bestreply import Game, Population, Simulator, certify, equilibrium, evaluate
from bestreply.agents import Absolute, BestResponse, Honest, Squared
from bestreply.games import ByItem, GeneralizedMedian, MeanPoint, TrimmedMean
from bestreply.sim.core.match import Match
from bestreply.sim.core.responses import respond

CASES = json.loads((Path(__file__).parents[2] / "cases" / "weights.json").read_text())


def of_copies(share, marks, weight):
    """The rule on each row of `marks`, by sorting twenty copies of each unit of weight."""
    copies = np.sort(np.repeat(marks, 20 * weight, axis=-1))
    cut = round(share * (count := copies.shape[-1]))
    return copies[..., cut : max(count - cut, cut + 1)].mean(axis=-1)


@pytest.mark.parametrize("case", [case for case in CASES if case["kind"] == "trimmed mean"])
def test_the_solved_cases(case):
    strategy = [BestResponse() if lies else Honest() for lies in case["strategic"]]
    people = Population(case["y"], weight=case["weight"], strategy=strategy)
    game = Game(TrimmedMean(case["trim"]), tuple(case["bounds"]))
    assert evaluate(game, people).predictions == pytest.approx(case["honest_prediction"])
    found = equilibrium(game, people)
    assert found.certificate.exact
    assert found.outcome.predictions == pytest.approx(case["equilibrium_prediction"])
    assert Simulator(game, people).run().certificate.holds


@settings(max_examples=80)
@given(
    st.integers(0, 2**32),
    st.sampled_from([0, 0.1, 0.25, 0.45, 0.5]),
    st.sampled_from([Squared(), Absolute(), Squared(lie_cost=0.2)]),
)
def test_no_marks_on_a_grid_beat_a_best_response(seed, share, preference):
    rng = np.random.default_rng(seed)
    item, weight = np.array([0, rng.integers(2), 0, 0, 0, 1, 1]), rng.integers(1, 6, 7)
    y, reports = rng.random((2, 7)).round(rng.choice([1, 9]))
    owner = [0, rng.choice([0, 1]), 2, 3, 4, 5, 6]
    people = Population(y, owner=owner, item=item, weight=weight, preference=preference)
    match = Match(Game(TrimmedMean(share) if share < 0.5 else GeneralizedMedian(), (0, 1)), people)
    response, own = respond(match, match.board(reports), 0), np.flatnonzero(people.owner == 0)
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 21)] * len(own)), -1).reshape(-1, len(own))
    tried = np.tile(reports, (len(grid) + 1, 1))
    tried[:, own] = np.vstack([response.report, grid])
    values = np.array([of_copies(share, tried[:, item == k], weight[item == k]) for k in item[own]])
    terms = match.costs.terms(0)
    costs = terms.cost(values.T - y[own], tried[:, own] - y[own]) @ weight[own]
    assert response.exact or terms.lie_cost
    assert costs[0] <= costs.min() + (1e-7 if response.exact else 1e-3)


@pytest.mark.parametrize("trim", [0, 0.2])
@pytest.mark.parametrize("shape", ["numbers", "panel", "points", "twice"])
def test_no_light_agent_is_frozen(trim, shape):
    y = np.append([0.45, 0.46], np.linspace(0.1, 1, 3000))
    weight = np.append([1, 2], np.full(3000, 1e6))
    columns = {"numbers": {}, "points": {}, "panel": {"item": np.zeros(3002)}}
    columns["twice"] = {"item": np.zeros(3002), "owner": np.append(0, np.arange(3001))}
    people = Population(np.c_[y, y] if shape == "points" else y, weight=weight, **columns[shape])
    people = people.replace(strategy=[BestResponse()] + [Honest()] * (len(people) - 1))
    game = Game(TrimmedMean(trim), (0, 1))
    assert certify(game, people, None).gap > 0.05
    assert not Simulator(game, people).run().reports[0].any()


@pytest.mark.parametrize("share", [0, 0.15])
def test_each_coordinate_is_solved_as_the_numbers_are(share):
    rng = np.random.default_rng(1)
    points, weight = rng.random((9, 2)) ** 2, rng.lognormal(size=9)
    found = equilibrium(Game(MeanPoint(share), (0, 1)), Population(points, weight=weight))
    game = Game(TrimmedMean(share), (0, 1))
    alone = [equilibrium(game, Population(y, weight=weight)).model.intercept for y in points.T]
    assert found.model.point == pytest.approx(alone)


def test_a_share_splits_a_mark_and_a_function_counts_marks():
    y, item = np.random.default_rng(0).random(30) ** 3, np.repeat([0, 1, 2], [5, 9, 16])
    x = Population(y, item=item).x
    parts = [y[item == k] for k in range(3)]
    split = [of_copies(0.15, part, 1) for part in parts]
    assert TrimmedMean(0.15).fit(x, y).values == pytest.approx(split)
    counted = [trim_mean(part, 0.15) for part in parts]
    assert TrimmedMean(lambda n: int(0.15 * n)).fit(x, y).values == pytest.approx(counted)
    assert TrimmedMean(0.15).words == "the mean with 15% trimmed from each end"


def test_a_giant_that_is_just_trimmed_leaves_no_trace():
    rule, y = TrimmedMean(0.1), [1e300, 1, 2, 3, -1e300]
    assert rule.fit(y=y, sample_weight=[0.1, 0.3, 0.2, 0.3, 0.1]).intercept == pytest.approx(2)


@pytest.mark.parametrize(("heaviest", "bounded"), [(2, True), (2.1, False)])
def test_influence_is_bounded_for_agents_who_weigh_no_more_than_the_trim(heaviest, bounded):
    people = Population(np.arange(6), weight=[heaviest, 2, 2, 2, 1, 1])
    assert evaluate(TrimmedMean(0.2), people).guarantees[1].applies == bounded


@pytest.mark.parametrize("rule", [TrimmedMean(1), MeanPoint(lambda n: 0), ByItem(TrimmedMean(1))])
def test_a_count_of_marks_refuses_weights(rule):
    with pytest.raises(ValueError, match=r"cannot take weights: .* Trim a share"):
        rule.fit(y=[1, 2, 3], sample_weight=[1, 2, 1])
    with pytest.raises(ValueError, match="cannot take weights"):
        evaluate(rule, Population([1, 2, 3], weight=[2, 2, 2]))


def test_a_function_must_return_a_count():
    with pytest.raises(ValueError, match=r"trim\(3\) must be a whole number"):
        TrimmedMean(lambda n: 0.15 * n).fit(y=[1, 2, 3])
