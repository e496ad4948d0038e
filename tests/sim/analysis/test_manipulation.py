import numpy as np
import pytest

from bestreply.agents import Agent, Population
from bestreply.games import (
    CFA,
    ERM,
    LFA,
    RCA,
    Game,
    LinearMap,
    LinearModel,
    Logistic,
    Lottery,
    LpRegression,
    Regression,
    Ridge,
    TrimmedMean,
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
        (Game(lambda x, y: y.mean(), (0, np.inf)), 0, 1),
        (Game(lambda x, y: y.mean(), (-np.inf, -1)), -2, -1),
        (Game(Regression(Logistic(), Ridge(1))), 0, 1),
    ],
)
def test_drawn_labels_are_ones_that_the_game_takes(game, lo, hi):
    labels = find_manipulation(game).witness.people.y
    assert lo <= labels.min() <= labels.max() <= hi


def test_agents_in_a_list_are_one_population():
    agents = [Agent(0.0), Agent(0.4), Agent(0.5)]
    for people in agents, [agents[:1], agents]:
        assert find_manipulation(LpRegression(), people).witness.reports.tolist() == [0, 0.5, 0.5]


@pytest.mark.parametrize(
    ("rule", "features"),
    [(LpRegression(), 1), (TrimmedMean(0), 0), (lambda x, y: x[:, 0] * y.mean(), 1)],
)
def test_what_may_be_a_regression_gets_a_feature_unasked(rule, features):
    assert find_manipulation(rule).witness.people.x.shape[1] == features


def test_finding_nothing_says_what_was_drawn_and_what_was_left_out():
    finding = find_manipulation(LinearMap(np.eye(3)), max_rows=1, max_fits=300)
    assert 0 < finding.failed < finding.populations
    assert "2 to 5 agents that each hold 1 number" in str(finding)
    assert f"no fit on {finding.failed} of" in str(finding)


@pytest.mark.parametrize(
    ("game", "people", "message"),
    [
        (LpRegression(), iter([]), "nothing to search"),
        (Game(LpRegression(), (0, np.inf)), None, "^bounds must be finite"),
        (Game(LpRegression(), ([0, 0], 1)), None, "for each row"),
    ],
)
def test_a_search_that_could_try_nothing_is_refused(game, people, message):
    with pytest.raises(ValueError, match=message):
        find_manipulation(game, people)
