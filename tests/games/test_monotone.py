"""A user's rule that claims to be monotone, against the built-in rules and the firm formula."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestreply import Game, Population, Simulator, certify, equilibrium
from bestreply.agents import Squared
from bestreply.games import ByItem, LinearModel, MeanPoint, Mechanism, Simplex, TrimmedMean
from bestreply.sim import NoDirectMethod


def claiming(rule):
    rule.monotone = True
    return rule


@claiming
def trimmed(x, y):
    return np.sort(y, axis=0)[1:-1].mean(axis=0)


@claiming
def trimmed_panel(x, y):
    return TrimmedMean(1).fit(x, y)


@claiming
def root_mean_square(x, y, sample_weight):
    return np.sqrt(np.average(y**2, weights=sample_weight))


def by_formula(value, peaks):
    reports = np.zeros(len(peaks))
    outcome = value(reports)
    for row in np.argsort(-peaks):
        reports[row] = 1
        outcome = max(outcome, min(peaks[row], value(reports)))
    return outcome


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.sampled_from(["numbers", "points", "panel", "by item", "twice"]))
def test_it_plays_the_moves_of_the_built_in_rule(seed, shape):
    y = np.random.default_rng(seed).random((5, 2))
    panel = Population(y.ravel(), owner=np.arange(10) // 2, item=np.arange(10) % 2)
    rule, people = {
        "numbers": (trimmed, Population(y.ravel())),
        "points": (trimmed, Population(y)),
        "panel": (trimmed_panel, panel),
        "by item": (ByItem(trimmed), panel),
        "twice": (trimmed, Population(y.ravel(), owner=panel.owner)),
    }[shape]
    games = Game(rule, (0, 1)), Game(TrimmedMean(1), (0, 1))
    ours, theirs = (Simulator(game, people, tol=1e-9).run(2) for game in games)
    assert ours.certificate.exact
    assert ours.reports == pytest.approx(theirs.reports, abs=1e-8)
    if shape != "twice":
        ours, theirs = (equilibrium(game, people) for game in games)
        assert ours.reports == pytest.approx(theirs.reports, abs=1e-8)


@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_the_firm_outcome_of_a_curved_rule_with_weights(seed):
    rng = np.random.default_rng(seed)
    peaks, weight = rng.random(9), 10 ** rng.uniform(0, 6, 9)
    found = equilibrium(Game(root_mean_square, (0, 1)), Population(peaks, weight=weight))
    expected = by_formula(lambda y: root_mean_square(None, y, weight), peaks)
    assert found.certificate.exact
    assert found.outcome.predictions == pytest.approx(expected, abs=1e-12)


def test_each_item_is_solved_with_the_judges_own_numbers():
    @claiming
    def by_seniority(x, y, owner):
        return np.average(y, weights=1 + 3 * owner)

    y, owner = np.array([0.2, 0.5, 0.9, 0.3, 0.6]), np.array([0, 1, 2, 2, 1])
    people = Population(y, owner=owner, item=list("aaabb"))
    found = equilibrium(Game(ByItem(by_seniority), (0, 1)), people)
    assert found.model.values[1] == by_formula(lambda r: by_seniority(None, r, owner[3:]), y[3:])


def test_ten_thousand_agents_take_a_few_fits_with_their_certificate():
    fits = []

    class Midhinge(Mechanism):
        monotone = True

        def fit(self, x=None, y=None, owner=None):
            fits.append(1)
            return LinearModel([], np.quantile(y, [0.25, 0.75]).mean())

    peaks = np.random.default_rng(0).random(10_000) ** 2
    found = equilibrium(Game(Midhinge(), (0, 1)), Population(peaks))
    assert found.certificate.exact
    assert found.model.intercept == pytest.approx(np.quantile(peaks, 0.75).clip(max=0.5), abs=1e-3)
    assert len(fits) < 200


@pytest.mark.parametrize(
    ("rule", "witness"),
    [
        (lambda x, y: y.mean() - y.std(), r"moves its value for row \d from .* goes from"),
        (lambda x, y: y[abs(y - np.median(y)) < 0.3].mean(), "moves its value|jumps"),
        (lambda x, y: y.mean().round(1), r"jumps from 0\.\d to 0\.\d when"),
        (lambda x, y: (y + y.mean()) / 2, "gives an item several values"),
    ],
)
def test_a_false_claim_is_refused_with_a_witness(rule, witness):
    game, people = Game(claiming(rule), (0, 1)), Population([0.3, 0.4, 0.45, 0.5, 0.7])
    for attempt in equilibrium, lambda *given: Simulator(*given).run():
        with pytest.raises(ValueError, match=f"claims to be monotone, but it ({witness})"):
            attempt(game, people)


def test_an_item_may_not_depend_on_another():
    shrunk = claiming(lambda x, y: (TrimmedMean(0).fit(x, y).predict(x) + y.mean()) / 2)
    with pytest.raises(ValueError, match="claims to be monotone"):
        equilibrium(shrunk, Population([1, 2, 3, 5], item=list("aabb")))


def test_bisection_is_used_only_where_it_proves_a_best_response():
    people = Population([0.2, 0.3, 0.5, 0.9])
    assert not certify(Game(trimmed, (0, np.inf)), people, None).exact
    assert not certify(trimmed, people.replace(preference=Squared(lie_cost=0.1)), None).exact
    with pytest.raises(NoDirectMethod, match="needs finite bounds"):
        equilibrium(Game(trimmed, (0, np.inf)), people)
    mean, ballots = claiming(lambda x, y: y.mean(axis=0)), Population(np.eye(3) / 2 + 1 / 6)
    assert not certify(Game(mean, Simplex()), ballots, None).exact


def test_the_claim_belongs_to_the_fit_that_it_describes():
    class Other(TrimmedMean):
        def fit(self, x=None, y=None, owner=None):
            return LinearModel([], np.ptp(y))

    rules = trimmed, ByItem(trimmed), MeanPoint(), Other(1), lambda x, y: y.mean()
    mechanisms = [Game(rule).mechanism for rule in rules]
    assert [rule.monotone for rule in mechanisms] == [True, True, True, False, False]
    assert [rule.many_equilibria for rule in mechanisms] == [True, True, False, False, False]
