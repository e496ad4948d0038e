"""The simplex and the rules that divide a total, against solved cases and their definitions."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from bestreply import Game, Honest, Population, Simulator, certify, equilibrium, evaluate
from bestreply.agents import Absolute, BestResponse, Distance, Squared
from bestreply.games import (
    CoordinateMedian,
    GeometricMedian,
    Impartial,
    LpRegression,
    MeanPoint,
    MovingPhantoms,
    NoFit,
    NormalizedMedian,
    Simplex,
)

CASES = json.loads((Path(__file__).parents[1] / "cases" / "ballots.json").read_text())
PHANTOMS = {name: MovingPhantoms(name) for name in ("markets", "ladder", "utilitarian")}
RULES = {"normalized_median": NormalizedMedian(), **PHANTOMS}
MEAN = Game(MeanPoint(), Simplex())
THREE = np.array([(0.6, 0.3, 0.1), (0.2, 0.4, 0.4), (0.0, 0.1, 0.9)])


def division(game, people):
    try:
        return evaluate(game, people).predictions[0]
    except NoFit:
        return None


@pytest.mark.parametrize("total", [1, 3.7e6])
def test_the_solved_cases_hold(total):
    for case in CASES:
        strategies = [BestResponse() if lies else Honest() for lies in case["strategic"]]
        y = total * np.array(case["y"])
        people = Population(y, weight=case["weight"], strategy=strategies)
        for name, rule in RULES.items():
            found = division(rule, people)
            assert (found is None) == (case[name] is None)
            assert found is None or found / total == pytest.approx(case[name], abs=2e-6)
        game = Game(MeanPoint(), Simplex(total))
        for end in equilibrium(game, people), Simulator(game, people).run():
            assert end.certificate.holds
            assert end.certificate.exact
            assert end.model.point / total == pytest.approx(case["mean_equilibrium"], abs=2e-6)


def test_real_ballots_give_the_known_risks_and_funded_projects(data):
    table = pd.read_csv(data / "retro-funding-ballots.csv", index_col="voter")
    people, mean = Population(table), Game(MeanPoint(), Simplex(100))
    end = equilibrium(mean, people)
    outcomes = {name: evaluate(rule, people) for name, rule in RULES.items()}
    outcomes |= {"mean": end.honest, "equilibrium": end.outcome}
    found = {
        name: (round(each.risk / 100, 5), np.count_nonzero(each.predictions[0] > 1e-9))
        for name, each in outcomes.items()
    }
    assert found == {
        "utilitarian": (1.12701, 9),
        "ladder": (1.14902, 14),
        "mean": (1.18227, 16),
        "equilibrium": (1.22182, 16),
        "markets": (1.24035, 16),
        "normalized_median": (1.35524, 3),
    }
    assert {round(each.optimal_risk, 3) for each in outcomes.values()} == {112.701}
    moved = np.abs(end.outcome.predictions[0] - end.honest.predictions[0]).sum() / 2
    assert moved == pytest.approx(9.429, abs=5e-4)
    assert end.people.coordinates == tuple(table.columns)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(2, 5), st.sampled_from([1, 0.1, 7e5]))
def test_whole_weights_in_any_unit_are_repeated_ballots(seed, voters, projects, unit):
    rng = np.random.default_rng(seed)
    y = rng.multinomial(10, rng.dirichlet(np.ones(projects)), voters) / 10
    copies = rng.integers(1, 5, voters)
    weighted, repeated = Population(y, weight=copies * unit), Population(y.repeat(copies, axis=0))
    for game in MEAN, *RULES.values():
        if division(game, repeated) is None:
            assert division(game, weighted) is None
            continue
        one, other = evaluate(game, weighted), evaluate(game, repeated)
        assert one.predictions[0] == pytest.approx(other.predictions[0], abs=1e-12)
        assert (one.risk, one.optimal_risk) == pytest.approx((other.risk, other.optimal_risk))
    one, other = (equilibrium(MEAN, people).model.point for people in (weighted, repeated))
    assert one == pytest.approx(other, abs=1e-10)


@pytest.mark.parametrize("voters", [2, 32, 33, 1100])
def test_phantoms_are_the_median_among_ballots_and_phantoms(voters):
    y = np.random.default_rng(voters).dirichlet([0.2, 0.5, 1, 3], voters)
    support = np.arange(voters + 1) / voters

    def bent(time, support):
        return min(time * 2 * support**2 + time**3 * support, 1)

    for rule, place in (
        (PHANTOMS["markets"], lambda time: time * support),
        (PHANTOMS["ladder"], lambda time: np.maximum(time - 1 + support, 0)),
        (MovingPhantoms(bent), lambda time: np.array([bent(time, each) for each in support])),
    ):
        early, late = 0.0, 1.0
        for _ in range(50):
            time = (early + late) / 2
            medians = np.median(np.vstack([y, np.tile(place(time)[:, None], 4)]), axis=0)
            early, late = (time, late) if medians.sum() < 1 else (early, time)
        assert rule.fit(y=y).point == pytest.approx(medians, abs=1e-12)


def test_the_benchmark_is_the_least_risk_of_a_linear_program():
    rng = np.random.default_rng(0)
    y, weight = rng.dirichlet([0.3] * 5, 9), 10 ** rng.uniform(0, 2, 9)
    each, errors = np.tile(np.eye(5), (9, 1)), np.eye(45)
    least = linprog(
        np.append(np.zeros(5), weight.repeat(5) / weight.sum()),
        np.block([[each, -errors], [-each, -errors]]),
        np.append(y, -y),
        [[1] * 5 + [0] * 45],
        [1],
    ).fun
    people = Population(y, weight=weight)
    for rule in MeanPoint(), GeometricMedian(), LpRegression(2), *PHANTOMS.values():
        outcome = evaluate(Game(rule, Simplex()), people)
        distances = np.abs(y - outcome.predictions).sum(axis=1)
        assert outcome.risk == pytest.approx(np.average(distances, weights=weight))
        assert outcome.optimal_risk == pytest.approx(least)
        assert (outcome.risk_words, outcome.benchmark) == ("mean L1 distance", "division")
    assert (outcome.ratio, outcome.bound) == (pytest.approx(1), 1)
    squared = evaluate(MEAN, people, q=2)
    assert squared.ratio is None
    assert "only at q = 1" in squared.withheld


def test_costs_are_euclidean_under_the_mean_and_l1_under_the_others_unless_asked():
    for game, default in (
        (MEAN, 2),
        (PHANTOMS["ladder"], 1),
        (Game(GeometricMedian(), Simplex()), 1),
    ):
        for preference, norm in (None, default), (Distance(), 2), (Distance(norm=1), 1):
            outcome = evaluate(game, Population(THREE, preference=preference))
            lengths = np.linalg.norm(THREE - outcome.predictions, norm, axis=1)
            assert outcome.costs == pytest.approx(lengths)


@pytest.mark.parametrize(
    ("preference", "strategyproof", "unique"),
    [
        (None, True, True),
        ([Distance(norm=1), Absolute(), Absolute()], True, False),
        (Distance(), False, True),
        (Squared(), False, True),
        (Distance(norm=1, shift=(0.1, 0, -0.1)), False, False),
        (Distance(norm=1, lie_cost=0.1), False, False),
    ],
)
def test_guarantees_apply_only_under_their_conditions(preference, strategyproof, unique):
    people = Population(THREE, preference=preference)
    assert evaluate(PHANTOMS["markets"], people).guarantees[0].applies is strategyproof
    assert [each.applies for each in evaluate(MEAN, people).guarantees] == [unique]
    assert evaluate(NormalizedMedian(), people).guarantees == ()


def test_ballots_that_nearly_add_up_are_rescaled_and_the_others_keep_every_digit():
    y = np.array([(33.3, 33.3, 33.3), (10.1, 20.2, 69.7), (0, 50.2, 50.2), (50, 25, 25)])
    for game in Game(MeanPoint(), Simplex(100)), PHANTOMS["markets"]:
        end = equilibrium(game, Population(y, strategy=Honest()))
        assert end.people.y[[0, 2]] == pytest.approx(np.array([[100 / 3] * 3, [0, 50, 50]]))
        assert (end.people.y[[1, 3]] == y[[1, 3]]).all()
        assert end.bounds_words.line == "any division of 100 among 3 projects"
        assert evaluate(game, Population(y), reports=y).risk == end.outcome.risk


@pytest.mark.parametrize(
    ("ballot", "message"),
    [
        ((0.5, 0.6, -0.1), "negative share -0.1 in row 1, column 2"),
        ((0, 0, 0), "empty ballot in row 1"),
        ((0.5, 0.3, 0.206), "row 1 that adds up to 1.006, not 1"),
        ((0.5, np.nan, 0.5), "NaN in row 1"),
    ],
)
def test_a_bad_ballot_is_refused_by_its_row(ballot, message):
    y = [THREE[0], ballot, THREE[2]]
    for call in (
        lambda: evaluate(MEAN, Population(y)),
        lambda: evaluate(NormalizedMedian(), Population(y)),
        lambda: PHANTOMS["ladder"].fit(y=y),
        lambda: certify(MEAN, Population(THREE), y),
        lambda: Simulator(MEAN, Population(THREE), start=y),
    ):
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Game(MeanPoint(), Simplex), r"write Simplex\(\), with brackets"),
        (lambda: Simplex(0), "total must be above 0"),
        (lambda: Game(MeanPoint(), Simplex(), choices=[0, 1]), "Simplex or choices"),
        (lambda: evaluate(MEAN, Population(100 * THREE)), r"write Simplex\(100\)"),
        (lambda: evaluate(MEAN, Population([0.5, 0.5])), "a ballot in each row"),
        (
            lambda: evaluate(Game(NormalizedMedian(), (0, 1)), Population(THREE)),
            "give it a Simplex",
        ),
        (lambda: NormalizedMedian().fit(y=np.eye(3)), "every project's median share is 0"),
        (lambda: MovingPhantoms("market"), "phantoms must be one of"),
        (lambda: MovingPhantoms(lambda time, support: support), "must be 0 at time 0"),
        (lambda: MovingPhantoms(lambda time, support: time * support / 2), "reach the support"),
        (lambda: MovingPhantoms(lambda time, support: time * (2 - support)), "support rises"),
        (lambda: MovingPhantoms(lambda time, support: time > 0.5).fit(y=THREE), "not continuous"),
        (lambda: Distance(norm=3), "norm must be 1 or 2"),
    ],
)
def test_what_is_no_game_of_ballots_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "rule",
    [CoordinateMedian(), MeanPoint(1), lambda x, y: y.max(axis=0), lambda x, y: 2 * y[0] - y[1]],
)
def test_a_rule_whose_outcome_leaves_the_simplex_is_refused(rule):
    with pytest.raises(ValueError, match="leaves the simplex"):
        Simulator(Game(rule, Simplex()), Population(THREE)).run()


def test_many_weighted_ballots_give_the_division_of_their_copies():
    rng = np.random.default_rng(0)
    ballots, weight = rng.dirichlet(np.ones(11), 7000), rng.integers(1, 4, 7000)
    copies = MovingPhantoms().fit(y=ballots.repeat(weight, axis=0)).point
    assert MovingPhantoms().fit(y=ballots, sample_weight=weight).point == pytest.approx(copies)


def test_a_wrapped_rule_for_ballots_is_still_played_on_their_simplex():
    rule, people = Impartial(MovingPhantoms()), Population(100 * np.array(THREE))
    bare, bounded = evaluate(rule, people), evaluate(Game(rule, Simplex(100)), people)
    assert (bare.risk_name, bare.ratio) == ("L1 distance", bounded.ratio)
