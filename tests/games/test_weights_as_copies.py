"""Under means, medians, rules for points and rules with advice, a weight counts as copies."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestreply import Game, Population, Simulator, certify, evaluate
from bestreply.agents import Absolute, BestResponse, Honest, Squared
from bestreply.games import (
    CFA,
    ERM,
    LFA,
    RCA,
    BoundingBox,
    ByItem,
    CoordinateMedian,
    Dictator,
    GeneralizedMedian,
    GeometricMedian,
    LeftRightMiddle,
    MeanPoint,
    MovingPhantoms,
    ProjectAndFit,
    RandomDictator,
    TrimmedMean,
    TwoLabelings,
)

TABLE = [[0, 0, 1], [1, 1, 1], [0, 1, 0]]
BASELINES = ERM, ProjectAndFit, Dictator, RandomDictator
MIDDLES = [TrimmedMean(0), TrimmedMean(0.1), TrimmedMean(0.25), GeneralizedMedian()]
RULES = {
    "numbers": [
        *MIDDLES,
        GeneralizedMedian([0.5, np.inf, -np.inf]),
        GeometricMedian(),
        LeftRightMiddle(),
        CFA("2/3", 0.5),
        CFA(1, 0.5, values=[0, 0.5, 0.75]),
        *(kind("constants") for kind in BASELINES),
    ],
    "items": [*MIDDLES, ByItem(MeanPoint(0.2)), ByItem(CFA(1, 0.5)), ByItem(LeftRightMiddle())],
    "slopes": [LFA(1, 0.5), *(kind("slopes") for kind in BASELINES)],
    "classes": [RCA(0.5, 1), *(kind("classes") for kind in BASELINES)],
    "points": [
        MeanPoint(),
        MeanPoint(0.25),
        GeometricMedian(),
        CoordinateMedian(),
        CoordinateMedian((0.5, 0.1), 0.25),
        BoundingBox((2, 0.5)),
    ],
    "labelings": [
        *(TwoLabelings(inner, TABLE[:2]) for inner in (CFA(1, 0), RCA(0.5, 1))),
        *(kind(over) for kind in BASELINES for over in (TABLE, "labelings")),
    ],
}


def drawn(kind, seed):
    """A population's columns, full of ties, and whole weights for its rows."""
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 8)
    weight, y = rng.integers(1, 5, n), rng.integers(0, 5, (n, 2) if kind == "points" else n) / 4
    if kind == "points":
        return {"y": y}, weight
    if kind == "labelings":
        return {"y": rng.integers(0, 2, 3 * n), "owner": np.arange(n).repeat(3)}, weight.repeat(3)
    columns = {"y": y.round() if kind == "classes" else y, "owner": rng.integers(0, 4, n)}
    if kind == "slopes":
        columns["x"] = rng.choice([0.1, 0.2, 0.3, -1 / 3, 0, 1], n)
    if kind == "items":
        columns["item"] = rng.integers(0, 2, n)
    return columns, weight


def copied(kind, columns, weight):
    """The population of copies, and each row's first copy. Copies of a labeller are agents."""
    rows = np.arange(len(weight)).repeat(weight)
    if kind == "labelings":
        rows = np.arange(len(weight)).reshape(-1, 3).repeat(weight[::3], axis=0).ravel()
        people = Population(columns["y"][rows], owner=np.arange(len(rows)) // 3)
    else:
        people = Population(**{name: column[rows] for name, column in columns.items()})
    return people, np.unique(rows, return_index=True)[1]


@pytest.mark.parametrize("kind", RULES)
@settings(max_examples=12)
@given(st.integers(0, 2**32), st.sampled_from([1, 1.5, 2, np.inf]), st.sampled_from([1, 10, 7]))
def test_whole_weights_give_the_fit_risk_and_benchmark_of_repeated_rows(kind, seed, q, divisor):
    columns, weight = drawn(kind, seed)
    copies, first = copied(kind, columns, weight)
    for rule in RULES[kind]:
        # Tenths and sevenths are no floats, yet ties must hold. Only a phantom has a scale.
        unit = 1 if isinstance(rule, GeneralizedMedian) and len(rule.phantoms) else divisor
        people = Population(**columns, weight=weight / unit)
        ours, theirs = (evaluate(Game(rule), each, q=q) for each in (people, copies))
        assert ours.predictions == pytest.approx(theirs.predictions[first], abs=1e-9), rule
        assert ours.risk == pytest.approx(theirs.risk, abs=1e-9), rule
        assert ours.optimal_risk == pytest.approx(theirs.optimal_risk, abs=1e-9), rule
        fitted = rule.fit(people.x, people.y, people.owner, people.weight).predict(people.x)
        assert fitted == pytest.approx(ours.predictions, abs=1e-9), rule


@pytest.mark.parametrize("kind", ["numbers", "slopes", "classes"])
@settings(max_examples=20)
@given(st.integers(0, 2**32))
def test_exact_risks_and_the_advices_error_are_those_of_repeated_rows(kind, seed):
    columns, weight = drawn(kind, seed)
    people, copies = Population(**columns), copied(kind, columns, weight)[0]
    ours, theirs = ((each.x, each.y, each.owner) for each in (people, copies))
    for rule in (rule for rule in RULES[kind] if hasattr(rule, "exact_risk")):
        assert rule.exact_risk(*ours, sample_weight=weight / 7) == rule.exact_risk(*theirs)
        if hasattr(rule, "advice"):
            error = rule.advice_error(*ours, sample_weight=weight)
            assert error == pytest.approx(rule.advice_error(*theirs))
            advice = rule.advised(*ours, error=0.5, sample_weight=weight).advice
            assert advice == pytest.approx(rule.advised(*theirs, error=0.5).advice)


def test_a_tie_in_weights_is_no_matter_of_rounding():
    assert 0.1 + 0.2 > 0.3
    for rule in GeneralizedMedian(), CFA(2, 0), ERM(), CoordinateMedian(), GeometricMedian():
        assert rule.fit(y=[0, 0, 1], sample_weight=[0.1, 0.2, 0.3]).predict()[0] == 1
    assert LFA(2, 0).fit([3, 1], [0, 1], sample_weight=[0.1, 0.3]).weights == [1]
    lottery = RCA(1, 0).fit(y=[0, 1], sample_weight=[1 / 3, 1 / 7])
    assert lottery.probabilities == (Fraction(49, 58), Fraction(9, 58))


@pytest.mark.parametrize("kind", RULES)
def test_weights_of_one_change_no_digit(kind):
    people = Population(**drawn(kind, 5)[0])
    for rule in RULES[kind]:
        given = people.x, people.y + (kind in ("numbers", "points")) * np.pi, people.owner
        plain, ones = (rule.fit(*given, sample_weight=w) for w in (None, np.ones(len(people.y))))
        assert np.array_equal(plain.predict(people.x), ones.predict(people.x))


@pytest.mark.parametrize("kind", ["numbers", "slopes", "classes", "points", "labelings"])
def test_no_lie_pays_where_a_weighted_rule_says_that_none_does(kind):
    rng, tested = np.random.default_rng(0), 0
    for seed in range(4):
        columns, weight = drawn(kind, seed)
        if seed % 2 and kind != "labelings":
            columns.pop("owner", None)
        people = Population(**columns, weight=weight**2.5)
        x, y, weight = people.x, people.y, people.weight
        for rule in RULES[kind]:
            found = evaluate(Game(rule), people).guarantees
            if not any(each.name == "strategyproof" and each.applies for each in found):
                continue
            for agent in rng.integers(len(people), size=6):
                own, lie, costs = people.owner == agent, y.copy(), []
                lie[own] = rng.choice(rule.choices or np.linspace(-1, 2, 13), lie[own].shape)
                for reports in y, lie:
                    model = rule.fit(x, reports, people.owner, weight)
                    models = getattr(model, "models", [model])
                    errors = [(m.predict(x) - y)[own].reshape(own.sum(), -1) for m in models]
                    each = np.linalg.norm(errors, axis=2) @ weight[own]
                    costs.append(each @ np.array(getattr(model, "probabilities", [1]), float))
                assert costs[1] >= costs[0] - 1e-9, rule
                tested += 1
    assert tested > 50


@pytest.mark.parametrize(
    ("rule", "preference", "expected"),
    [
        (ERM(), Absolute(), 0),
        (ERM(), Squared(), 1.9 / 11),
        (CFA(2, 0, [0, 0.25, 0.6]), Squared(), 0.25),
    ],
)
def test_an_agent_steers_the_fit_by_its_own_weights(rule, preference, expected):
    y, weight = np.array([0, 0.9, 1, 0.5, 0.4]), np.array([9, 1, 1, 5, 5])
    people = Population(y, owner=list("aaabc"), weight=weight, preference=preference)
    run = Simulator(Game(rule, (0, 1)), people).run(1)
    assert run.outcome.predictions[0] == pytest.approx(expected)


def test_a_light_agent_pulls_the_geometric_median():
    rng = np.random.default_rng(0)
    points, weight = rng.random((8, 2)), np.append(1, rng.uniform(5e5, 1e6, 7))
    people = Population(points, weight=weight, strategy=[BestResponse()] + [Honest()] * 7)
    witness = certify(GeometricMedian(), people, None).witness
    lie = np.vstack([witness.report, points[1:]])
    before, after = (GeometricMedian().fit(y=y, sample_weight=weight).point for y in (points, lie))
    gain = np.linalg.norm(before - points[0]) - np.linalg.norm(after - points[0])
    assert gain > 0
    assert witness.gain == pytest.approx(gain, rel=1e-2)


def test_labellers_need_one_weight_each():
    with pytest.raises(ValueError, match=r"cannot take weights: .* row 1 has another"):
        ERM("labelings").fit(y=[0, 1, 1, 1], owner=list("aabb"), sample_weight=[1, 2, 3, 3])


@pytest.mark.parametrize(
    "rule", [TrimmedMean(0), ByItem(MeanPoint()), ERM(), MeanPoint(), MovingPhantoms()]
)
def test_weights_in_another_order_than_the_reports_are_refused(rule):
    y = pd.DataFrame(np.eye(2)) if rule.dimensions else pd.Series([0, 1])
    with pytest.raises(ValueError, match="y and sample_weight have unequal pandas indexes"):
        rule.fit(y=y, sample_weight=pd.Series([9, 1], index=[1, 0]))


def test_many_long_weights_are_added_as_the_decimals_that_they_are():
    rng = np.random.default_rng(0)
    stakes, y = rng.uniform(1e5, 1e6, 3000), rng.integers(0, 2, 3000)
    exact = np.array([Fraction(repr(stake)) for stake in stakes.tolist()])
    lottery = RandomDictator("classes").fit(y=y, sample_weight=stakes)
    assert lottery.probabilities[1] == exact[y == 1].sum() / exact.sum()
    sevenths = np.arange(1, 3001)
    lottery = RandomDictator("classes").fit(y=y, sample_weight=sevenths / 7)
    assert lottery.probabilities[1] == Fraction(int(sevenths @ y), int(sevenths.sum()))
