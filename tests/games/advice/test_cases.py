"""Solved cases, real data, and what users see."""

import json
import pickle
from dataclasses import replace
from fractions import Fraction as F
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bestreply.agents import Population, Squared
from bestreply.games import (
    CFA,
    ERM,
    LFA,
    RCA,
    Dictator,
    Game,
    Interval,
    Lottery,
    RandomDictator,
    TwoLabelings,
)
from bestreply.sim import Simulator, certify, equilibrium, evaluate

CASES = json.loads((Path(__file__).parents[2] / "cases" / "advice.json").read_text())


def population(labels, x=None, **keywords):
    owner = [agent for agent, own in enumerate(labels) for _ in own]
    return Population(np.concatenate(labels), x and np.concatenate(x), owner, **keywords)


def applying(mechanism, people):
    return {g.name: g.bound for g in evaluate(Game(mechanism), people).guarantees if g.applies}


@pytest.mark.parametrize("read", [str, F, lambda text: float(F(text))], ids=["str", "F", "float"])
@pytest.mark.parametrize(
    ("kind", "case"),
    [pytest.param(kind, case, id=case["name"]) for kind in CASES for case in CASES[kind]],
)
def test_solved_case(kind, case, read):
    people = population(case["labels"], case.get("x"))
    rows = people.x, people.y, people.owner
    build = {"cfa": CFA, "lfa": LFA, "rca": RCA}[case.get("mechanism", kind)]
    extra = {"values": case["values"]} if kind == "cfa" else {}
    mechanism = build(read(case["gamma"]), case["advice"], **extra)
    if kind == "two_labelings":
        mechanism = TwoLabelings(mechanism, case["labelings"])
    fitted = mechanism.fit(*rows)
    if isinstance(fitted, Lottery):
        assert fitted.probabilities[1] == F(case.get("p_one") or case["p_second"])
    elif kind == "two_labelings":
        assert fitted.labels.tolist() == case["labelings"][int(case["p_second"])]
    else:
        assert fitted.predict([1.0])[0] == float(F(case["outcome"]))
    assert mechanism.exact_risk(*rows) == F(case["risk"])
    outcome = evaluate(Game(mechanism), people)
    assert outcome.risk == pytest.approx(float(F(case["risk"])), abs=1e-13)
    assert outcome.optimal_risk == pytest.approx(float(F(case["optimal_risk"])), abs=1e-13)
    assert outcome.bound is None or outcome.ratio <= outcome.bound + 1e-12


def test_cfa_has_a_bad_equilibrium_and_rca_has_none():
    people = population([[0], [0]])
    stuck = Simulator(Game(CFA(2, 0)), people, start=[1, 1]).run()
    assert (stuck.status, stuck.moves, stuck.certificate.exact) == ("equilibrium", 0, True)
    assert stuck.outcome.ratio == np.inf
    assert Simulator(Game(RCA(1, 1)), people, start=[1, 1]).run().reports.tolist() == [0, 0]


def test_an_agent_moves_the_pooled_median():
    people = population([[0, 0, 1], [1]])
    run = Simulator(Game(ERM()), people).run()
    assert evaluate(Game(ERM()), people).predictions[0] == 1
    assert (run.reports.tolist(), run.outcome.predictions[0]) == ([0, 0, 0, 1], 0)
    assert run.certificate.exact


def test_guarantees_follow_their_conditions():
    odd, even = population([[0, 1, 5], [0]]), population([[0, 1], [0]])
    assert applying(CFA(1, 0), odd) == {
        "strategyproof": None,
        "group-strategyproof": None,
        "consistency": 2,
        "robustness": 5,
        "advice error": 2,
    }
    assert applying(CFA(1, 4), even).keys() == {"strategyproof", "robustness", "advice error"}
    assert "group-strategyproof" not in applying(RCA(1, 0), even)
    assert "group-strategyproof" in applying(CFA(1, 0, Interval(-1, 0)), even)
    tied = population([[0, 0, 2]], [[0.1, 0.2, 0.3]])
    assert "group-strategyproof" not in applying(LFA(1, 0), tied)
    assert "strategyproof" not in applying(CFA(1, 0), odd.replace(preference=Squared()))
    assert applying(ERM(), odd) == {"approximation": 1}
    assert "strategyproof" in applying(ERM(), Population([0, 1, 2]))
    assert evaluate(Game(CFA(0, 1)), population([[0]])).bound is None
    assert evaluate(Game(CFA(0, 2.5)), odd).bound == 2


def test_the_error_term_of_a_slope_grows_with_x():
    # Dividing by mean|x|, as Lemma 21 is printed, would promise 2.3.
    outcome = evaluate(Game(LFA(0.5, 1)), population([[0], [1]], [[4], [1]]))
    assert (outcome.ratio, outcome.bound) == (4, 6.5)


@pytest.mark.parametrize("mechanism", [CFA(1, 0), LFA(1, 0)])
@pytest.mark.parametrize("error", [0, 0.3, 7])
def test_advice_at_a_chosen_error(mechanism, error):
    x, y = np.random.default_rng(1).normal(size=(2, 30))
    above, below = (mechanism.advised(x, y, error=error, below=side) for side in (False, True))
    assert above.advice_error(x, y) == pytest.approx(error)
    assert below.advice_error(x, y) == pytest.approx(error)
    assert below.advice < above.advice or not error


def test_advice_among_few_values():
    y = [1, 1, 0]
    assert [RCA(1, 0).advised(y=y, error=e).advice for e in (0, 0.01)] == [1, 0]
    assert CFA(1, 0, {0, 1}).advised(y=y, error=0.1).advice == 0
    assert CFA(1, 0, [0, 1, 2, 9]).advised(y=y, error=4).advice == 9
    assert CFA(1, 0, Interval(0, 2)).advised(y=y, error=40).advice == 2
    pair = TwoLabelings(RCA(1, 0), [[0, 0, 1], [1, 1, 0]]).advised(y=y, owner=[0, 0, 0])
    assert (pair.advice, pair.mechanism.advice, replace(pair, advice=0).advice) == (1, 1, 0)


def test_gamma_for_a_worst_ratio():
    assert (CFA.gamma_for(7), LFA.gamma_for(3), RCA.gamma_for(5)) == (F(2, 3), 2, F(1, 4))
    assert CFA(CFA.gamma_for(4.5), 0).robustness == 4.5


@pytest.mark.parametrize(
    "owner",
    [
        ["b", "a", "b", "b", "a"],
        [(1, 2), (1, 3), (1, 2), (1, 2), (1, 3)],
        [1, "1", 1, 1, "1"],
        np.array([7, -3, 7, 7, -3], dtype=np.int8),
        np.array([10**15, 0, 10**15, 10**15, 0]),
        pd.Series(list("babba"), dtype="category"),
    ],
)
def test_owners_are_any_names(owner):
    y = [0, 1, 0, 1, 1]
    assert CFA(2, 0).fit(y=y, owner=owner).intercept == 0
    assert Dictator(agent=1).fit(y=y, owner=owner).intercept == 1
    assert CFA(2, 0).fit(y=y).intercept == 1


def test_items_come_from_x_or_from_the_order_of_rows():
    fitted = ERM("labelings").fit(y=[1, 1, 0, 0, 1, 0], owner=list("ababab"))
    assert fitted.predict().tolist() == [1, 0, 1]
    assert fitted.predict(np.empty((6, 0))).tolist() == [1, 1, 0, 0, 1, 1]
    coded = Dictator("labelings").fit([2, 0, 1], [0, 1, 1], [0, 0, 0])
    assert coded.predict([2, 1]).tolist() == [0, 1]


def test_a_subclass_with_its_own_fit_is_scored_by_it():
    class Contrary(RCA):
        def fit(self, x=None, y=None, owner=None):
            return super().fit(x, 1 - np.asarray(y), owner)

    assert not certify(Game(Contrary(1, 0)), Population([0, 0]), None).holds
    with pytest.raises(ValueError, match="its own fit"):
        Contrary(1, 0).exact_risk(y=[0, 0])


def test_a_lottery_is_drawn_by_seed():
    lottery = RCA(0.5, 1).fit(y=[1, 0])
    draws = [lottery.draw(seed).intercept for seed in range(400)]
    assert draws[:20] == [lottery.draw(seed).intercept for seed in range(20)]
    assert np.mean(draws) == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(
    "mechanism", [CFA(0.4, 1, {1, 2}), TwoLabelings(RCA(1, 0), [[0], [1]]), Dictator("classes", 2)]
)
def test_mechanisms_are_values(mechanism):
    copy = pickle.loads(pickle.dumps(mechanism))
    assert (copy, hash(copy), copy.choices) == (mechanism, hash(mechanism), mechanism.choices)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: CFA(2.1, 0), r"gamma must be in \[0, 2\]"),
        (lambda: LFA(-1, 0), "gamma must be in"),
        (lambda: RCA(0, 0), r"gamma must be in \(0, 1\]"),
        (lambda: RCA(1.5, 0), "gamma must be in"),
        (lambda: CFA(np.nan, 0), "gamma must be a finite number"),
        (lambda: CFA("1/0", 0), "gamma must be a finite number"),
        (lambda: LFA(1, np.inf), "advice must be a finite number"),
        (lambda: CFA(1, 3, [0, 10]), "advice 3 is outside"),
        (lambda: CFA(1, 3, Interval(0, 1)), "advice 3 is outside"),
        (lambda: RCA(1, 0.5), "advice 0.5 is outside"),
        (lambda: CFA(1, 0, []), "values must"),
        (lambda: Interval(1, 0), "lo <= hi"),
        (lambda: TwoLabelings(CFA(1, 2), [[0], [1]]), "advice must be 0 or 1"),
        (lambda: TwoLabelings(LFA(1, 0), [[0], [1]]), "CFA or an RCA"),
        (lambda: TwoLabelings(RCA(1, 0), [[0, 1], [1]]), "equal length"),
        (lambda: TwoLabelings(RCA(1, 0), [[0], [1], [1]]), "exactly two"),
        (lambda: ERM([[0, 2]]), "binary"),
        (lambda: ERM([0, 1]), "list of lists"),
        (lambda: ERM("medians"), "over must be"),
        (lambda: CFA.gamma_for(2.9), "worst_ratio must be at least 3"),
        (lambda: CFA(1, 0).advised(y=[1], error=-1), "error must be at least 0"),
        (lambda: CFA(1, 0).fit(y=[1, 2], owner=[0]), "owner must name"),
        (lambda: CFA(1, 0).fit(y=[1, 2], owner=["a", None]), "owner is missing in row 1"),
    ],
)
def test_bad_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()


PAIR = TwoLabelings(CFA(1, 0), [[0, 0], [1, 1]])


@pytest.mark.parametrize(
    ("mechanism", "x", "y", "owner", "message"),
    [
        (RCA(1, 0), None, [0, 2], [0, 1], r"binary.*row 1 has 2"),
        (PAIR, None, [0, 0.5], [0, 0], "binary"),
        (PAIR, None, [0, 1, 1], [0, 0, 1], "labelled different items"),
        (PAIR, [0, 1, 0, 2], [0, 1, 1, 1], [0, 0, 1, 1], "labelled different items"),
        (PAIR, [0, 0], [0, 1], [0, 0], "item 0 once"),
        (PAIR, [0, 0.5], [0, 1], [0, 0], "must number the 2 items"),
        (PAIR, None, [0, 1, 1], [0, 0, 0], "have 2 items, but each agent labelled 3"),
        (RandomDictator("labelings"), [0, 1], [0, 1], [0, 1], "labelled different items"),
        (LFA(1, 0), None, [1], [0], "exactly one feature"),
        (LFA(1, 0), [1e-300], [1e300], [0], "does not fit a float"),
        (Dictator(agent=1), None, [1], [0], "agent is 1"),
    ],
)
def test_bad_data(mechanism, x, y, owner, message):
    with pytest.raises(ValueError, match=message):
        mechanism.fit(x, y, owner)
    with pytest.raises(ValueError, match=message):
        evaluate(Game(mechanism), Population(y, x, owner))


@pytest.mark.parametrize("slopes", [False, True])
def test_grunfeld(data, slopes):
    table = pd.read_csv(data / "grunfeld.csv")
    people = Population(table.invest, table.value, table.firm)
    x, y = table.value.to_numpy() if slopes else np.ones(len(table)), table.invest.to_numpy()
    least = min(np.abs(a * x - y).mean() for a in y / x)
    for error in (0, 0.5, 20):
        mechanism = (LFA if slopes else CFA)(1, 0).advised(people.x, y, table.firm, error)
        run = Simulator(Game(mechanism), people).run()
        assert (run.status, run.moves, run.certificate.exact) == ("equilibrium", 0, True)
        assert run.outcome.optimal_risk == pytest.approx(least, rel=1e-12)
        assert run.outcome.ratio <= run.outcome.bound == pytest.approx(min(5, 2 + error))
        assert np.array_equal(equilibrium(Game(mechanism), people).reports, y)
    over = "slopes" if slopes else "constants"
    run = Simulator(Game(ERM(over)), people).run()
    assert (run.status, run.certificate.exact) == ("equilibrium", True)
    assert run.moves > 0
    assert not certify(Game(ERM(over)), people, y).holds
    for firm, slope in product(range(11), [0, 1e9, *np.quantile(y / x, np.linspace(0, 1, 21))]):
        own = people.owner == firm
        told = np.where(own, slope * x, run.reports) / x
        fit = -np.quantile(-told, 0.5, weights=x, method="inverted_cdf") * x
        assert abs(fit - y)[own].sum() >= abs(run.outcome.predictions - y)[own].sum() - 1e-8


def test_bluebirds(data):
    table = pd.read_csv(data / "bluebirds.csv")
    people = Population(table.answer, owner=table.worker, item=table.question)
    assert (len(people), len(people.items)) == (39, 108)
    run = Simulator(Game(RandomDictator("labelings")), people).run()
    assert (run.status, run.moves, run.certificate.exact) == ("equilibrium", 0, True)
    assert run.outcome.ratio == pytest.approx(1.3235, abs=5e-5)
    share, ones = (table.groupby("worker").answer.mean() >= 0.5).mean(), table.answer.mean()
    for advice, odds in enumerate((share / (2 * (1 - share)), 2 * share / (1 - share))):
        run = Simulator(Game(RCA(0.5, advice)), people).run()
        p = odds**2 / (1 + odds**2)
        assert (run.status, run.moves, run.certificate.exact) == ("equilibrium", 0, True)
        assert run.outcome.risk == pytest.approx(p * (1 - ones) + (1 - p) * ones)
        assert run.outcome.ratio <= run.outcome.bound
