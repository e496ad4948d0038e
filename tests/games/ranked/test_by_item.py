"""`ByItem(rule)` against the same rule on each item alone."""

import numpy as np
import pytest

from bestreply import Game, Population, Simulator, equilibrium, evaluate
from bestreply.agents import Absolute, Squared
from bestreply.games import (
    CFA,
    ERM,
    ByItem,
    GeneralizedMedian,
    LeftRightMiddle,
    LpRegression,
    MeanPoint,
    TrimmedMean,
)

MARKS = np.random.default_rng(0).random((3, 5))
JUDGES = Population(MARKS.ravel(), owner=[*range(5)] * 3, item=np.repeat(range(3), 5))


@pytest.mark.parametrize(
    ("rule", "preference"),
    [
        (GeneralizedMedian(), Squared(shift=0.2)),
        (MeanPoint(1), Squared()),
        (LpRegression(), Squared()),
        (LpRegression(), Squared(lie_cost=0.05)),
        (ERM(), Absolute(shift=0.2)),
        (LeftRightMiddle(), Absolute(shift=0.2)),
    ],
    ids=repr,
)
def test_play_is_exact_and_ends_as_on_each_item_alone(rule, preference):
    run = Simulator(Game(ByItem(rule), (0, 2)), JUDGES.replace(preference=preference)).run()
    alone = [Simulator(Game(rule, (0, 2)), Population(y, preference=preference)) for y in MARKS]
    assert (run.status, run.certificate.exact) == ("equilibrium", True)
    expected = np.ravel([each.run().outcome.predictions for each in alone])
    assert run.outcome.predictions == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("rule", "trim"), [(LpRegression(), 0), (MeanPoint(1), 1)], ids=repr)
def test_it_is_solved_directly_if_its_rule_is(rule, trim):
    found, known = (equilibrium(Game(r, (0, 1)), JUDGES) for r in (ByItem(rule), TrimmedMean(trim)))
    assert found.reports == pytest.approx(known.reports, abs=1e-7)


def test_the_benchmark_keeps_to_the_values_that_the_rule_allows():
    people = Population([1, 2, 3, 7, 8, 9, 9], item=list("aaabbbb"))
    game = Game(ByItem(CFA(2, 0, [0, 10])))
    outcome = evaluate(game, people)
    assert (outcome.ratio, outcome.optimal_risk) == pytest.approx((1, 13 / 7))
    assert evaluate(game, people, q=np.inf).optimal_risk == 3


def test_a_users_rule_knows_each_judge_by_one_number_on_every_item():
    people = Population([1, 2, 3, 4], owner=list("abba"), item=list("xxyy"))
    first_judge = ByItem(lambda x, y, owner: y[owner == 0][0])
    assert evaluate(Game(first_judge), people).predictions.tolist() == [1, 1, 4, 4]
