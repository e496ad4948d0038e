import numpy as np
import pytest

from bestreply.agents import Population
from bestreply.games import (
    CFA,
    ERM,
    LFA,
    RCA,
    Game,
    LinearModel,
    Logistic,
    Lottery,
    LpRegression,
    Regression,
    Ridge,
)
from bestreply.sim import evaluate, find_manipulation


class PrintedRCA(RCA):
    """Mechanism 3 as Balkanski and Zhu print it, where P counts the agents who prefer 0."""

    def fit(self, x=None, y=None, owner=None):
        share = np.mean(np.bincount(owner, y) / np.bincount(owner) <= 0.5)
        one = (share / float(self.gamma)) ** 2
        one /= one + (1 - share) ** 2
        return Lottery([LinearModel([], 0.0), LinearModel([], 1.0)], [1 - one, one])


@pytest.mark.parametrize("mechanism", [LpRegression(), ERM(), PrintedRCA(0.5, 1)], ids=repr)
def test_manipulable_rules_are_broken_by_a_small_witness(mechanism):
    witness = find_manipulation(Game(mechanism)).witness
    people, (liar,) = witness.people, witness.agents
    own = people.owner == people.position(liar)
    assert len(people) <= 3
    assert np.array_equal(witness.reports[~own], people.y[~own])
    before, after = (
        np.mean(
            abs(evaluate(witness.game, people, reports).predictions - people.y)[own] ** mechanism.q
        )
        for reports in (people.y, witness.reports)
    )
    assert after < before - 1e-6
    assert witness.replay() == {liar: pytest.approx((before, after))}


@pytest.mark.parametrize("mechanism", [CFA(0.5, 1), LFA(1, -1), RCA(0.5, 1)], ids=repr)
def test_nothing_is_found_for_single_agents_under_advice(mechanism):
    finding = find_manipulation(Game(mechanism), max_fits=6000)
    assert (bool(finding), finding.out_of_budget, finding.populations > 4) == (False, True, True)
    assert "not a proof" in str(finding)
    assert "strategyproof" not in str(finding)


def test_a_coalition_breaks_cfa_when_an_optimum_is_not_unique():
    game, people = Game(CFA(2, 0)), Population([0, 1, 0], owner=["a", "a", "b"])
    assert not find_manipulation(game, people)
    witness = find_manipulation(game, people, coalition=2).witness
    assert witness.replay() == {"a": (0.5, 0.5), "b": (1, 0)}
    assert find_manipulation(game, coalition=2)


def test_the_pooled_median_is_safe_with_one_row_each():
    assert not find_manipulation(Game(ERM()), max_rows=1, max_fits=2000)


@pytest.mark.parametrize(
    ("game", "lo", "hi"),
    [
        (Game(lambda x, y: y.mean(), (0, np.inf)), 0, 4),
        (Game(lambda x, y: y.mean(), (-np.inf, -1)), -5, -1),
        (Game(Regression(Logistic(), Ridge(1))), 0, 1),
    ],
)
def test_drawn_labels_are_ones_that_the_game_takes(game, lo, hi):
    labels = find_manipulation(game).witness.people.y
    assert lo <= labels.min() <= labels.max() <= hi
