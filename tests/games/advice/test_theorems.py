"""The definitions, by brute force in fractions, against the mechanisms and their guarantees."""

from fractions import Fraction as F
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestreply.agents import Population
from bestreply.games import (
    CFA,
    ERM,
    LFA,
    RCA,
    Dictator,
    Game,
    Interval,
    ProjectAndFit,
    RandomDictator,
    TwoLabelings,
)
from bestreply.games.advice.exact import Weights, as_fraction
from bestreply.games.advice.quantiles import RunningQuantile, upper_quantile
from bestreply.sim import Simulator, evaluate

GAMMAS = st.sampled_from([F(0), F(1, 4), F(2, 5), F(2, 3), F(1), F(6, 5), F(2)])
TENTHS = st.integers(-4, 6).map(lambda k: F(k, 10))
SIZES = st.sampled_from([F(0), F(1, 10), F(-1, 5), F(3, 10), F(1, 3), F(-2, 3), F(1), F(2)])
BITS = st.sampled_from([F(0), F(1)])
ONE = st.just(F(1))


def agents(x, y):
    return st.lists(st.lists(st.tuples(x, y), min_size=1, max_size=4), min_size=1, max_size=5)


def error(a, rows):
    return sum(abs(a * x - y) for x, y in rows)


def best(candidates, cost):
    return min(candidates, key=lambda a: (cost(a), -a))


def defined(data, gamma, advice, candidates):
    """Mechanisms 1 and 2 as defined."""
    votes = [best(candidates, lambda a, own=own: error(a, own)) for own in data]
    pulls = [(vote, sum(abs(x) for x, _ in own)) for vote, own in zip(votes, data, strict=True)]
    if not (total := sum(weight for _, weight in pulls)):
        return advice
    pulls.append((advice, (2 - gamma) / (2 + gamma) * total))
    return best(candidates, lambda a: sum(weight * abs(a - vote) for vote, weight in pulls))


def arrays(data):
    x, y = np.array([row for own in data for row in own], dtype=float).T
    return x, y, [agent for agent, own in enumerate(data) for _ in own]


def check_line(mechanism, data, advice, candidates):
    gamma, rows = mechanism.gamma, [row for own in data for row in own]
    x, y, owner = arrays(data)
    outcome = defined(data, gamma, advice, candidates)
    assert mechanism.fit(x, y, owner).predict([1])[0] == pytest.approx(float(outcome), abs=1e-14)
    assert mechanism.exact_risk(x, y, owner) == error(outcome, rows) / len(rows)

    least = min(error(a, rows) for a in candidates)
    optima = [a for a in candidates if error(a, rows) == least]
    apart = min(abs(a - advice) for a in optima) * sum(abs(x) for x, _ in rows)
    assert error(outcome, rows) <= (1 + gamma) * least + apart
    assert gamma * error(outcome, rows) <= (gamma + 4) * least
    for optimum in optima:
        assert error(defined(data, gamma, optimum, candidates), rows) <= (1 + gamma) * least
    eta = float(apart / least) if least else np.inf if apart else 0
    assert mechanism.advice_error(x, y, owner) == pytest.approx(eta, abs=1e-12)

    run = Simulator(Game(mechanism), Population(y, x, owner)).run()
    assert (run.status, run.moves) == ("equilibrium", 0)
    bound = min(1 + 4 / gamma if gamma else np.inf, 1 + gamma + eta)
    assert (run.outcome.bound or np.inf) == pytest.approx(float(bound))
    unique = all(
        any(x for x, _ in own) and costs.count(min(costs)) == 1
        for own in data
        for costs in [[error(a, own) for a in candidates]]
    )
    assert run.outcome.guarantees[1].applies == unique or not all(x)

    for lie in candidates:  # a report counts only through its vote
        reports = np.where(np.equal(owner, 0), float(lie) * x, y)
        told = mechanism.fit(x, reports, owner).predict([1])[0]
        assert error(F(told), data[0]) >= error(outcome, data[0]) - F(1, 10**13)


@settings(max_examples=150)
@given(agents(ONE, TENTHS), GAMMAS, st.lists(TENTHS, min_size=1, max_size=4), st.integers(0, 2))
def test_cfa(data, gamma, values, kind):
    advice, points = values[0], {y for own in data for _, y in own} | set(values)
    allowed, candidates = [
        (None, points),
        ([float(value) for value in values], set(values)),
        (
            Interval(float(min(values)), float(max(values))),
            {a for a in points if min(values) <= a <= max(values)},
        ),
    ][kind]
    check_line(CFA(float(gamma), float(advice), allowed), data, advice, candidates)


@settings(max_examples=150)
@given(agents(SIZES, TENTHS), GAMMAS, TENTHS)
def test_lfa(data, gamma, advice):
    candidates = {y / x for own in data for x, y in own if x} | {advice}
    check_line(LFA(float(gamma), float(advice)), data, advice, candidates)


@settings(max_examples=100)
@given(agents(ONE, BITS), GAMMAS.filter(lambda g: 0 < g <= 1), st.integers(0, 1))
def test_rca(data, gamma, advice):
    mechanism, rows = RCA(gamma, advice), [row for own in data for row in own]
    x, y, owner = arrays(data)
    share = F(sum(len(own) for own in data if error(1, own) <= error(0, own)), len(rows))
    one, zero = (share / gamma, 1 - share) if advice else (share, (1 - share) / gamma)
    p = one**2 / (one**2 + zero**2)
    assert mechanism.fit(x, y, owner).probabilities == (1 - p, p)

    def risk(p, rows):
        return p * error(1, rows) + (1 - p) * error(0, rows)

    least = min(error(0, rows), error(1, rows))
    bound = 1 + gamma if error(advice, rows) == least else 1 + 1 / gamma
    assert risk(p, rows) <= bound * least
    assert mechanism.exact_risk(x, y, owner) == risk(p, rows) / len(rows)
    for lie in product((0, 1), repeat=len(data[0])):
        told = mechanism.fit(x, [*lie, *y[len(lie) :]], owner).probabilities[1]
        assert risk(told, data[0]) >= risk(p, data[0])
    run = Simulator(Game(mechanism), Population(y, x, owner)).run()
    assert (run.status, run.moves) == ("equilibrium", 0)
    assert run.outcome.ratio - 1e-12 <= run.outcome.bound <= float(bound)


WORDS = st.lists(st.lists(st.integers(0, 1), min_size=4, max_size=4), min_size=2, max_size=4)


@given(WORDS, WORDS, st.integers(0, 1))
def test_labelings(labels, labelings, advice):
    people = Population(np.ravel(labels), owner=np.repeat(range(len(labels)), 4))
    rows, n = (people.x, people.y, people.owner), len(labels)

    def risk(model, among=labels):
        return F(int(np.not_equal(among, model).sum()), 4 * len(among))

    for over, models in ((labelings, labelings), ("labelings", list(product((0, 1), repeat=4)))):
        votes = [min(models[::-1], key=lambda model, own=own: risk(model, [own])) for own in labels]
        projected = min(models[::-1], key=lambda model, votes=votes: risk(model, votes))
        assert ERM(over).exact_risk(*rows) == min(map(risk, models))
        assert ProjectAndFit(over).exact_risk(*rows) == risk(projected)
        assert Dictator(over, 1).exact_risk(*rows) == risk(votes[1])
        assert RandomDictator(over).exact_risk(*rows) == sum(map(risk, votes)) / n
    pairs = [TwoLabelings(kind(0.5, advice), labelings[:2]) for kind in (CFA, RCA)]
    kinds = ERM, ProjectAndFit, Dictator, RandomDictator
    for mechanism in pairs + [kind(over) for kind in kinds for over in (labelings, "labelings")]:
        outcome = evaluate(Game(mechanism), people)
        assert outcome.ratio <= outcome.bound + 1e-12


@given(agents(SIZES, TENTHS))
def test_baselines_on_a_line(data):
    x, y, owner = arrays(data)
    for over, rows in (("slopes", data), ("constants", [[(1, y) for _, y in o] for o in data])):
        pooled = [row for own in rows for row in own]
        candidates = {y / x for x, y in pooled if x} or {0}
        weights = [sum(abs(x) for x, _ in own) for own in rows]
        votes = [
            best(candidates, lambda a, own=own: error(a, own)) if weight else 0
            for own, weight in zip(rows, weights, strict=True)
        ]
        risks = [error(vote, pooled) for vote in votes]
        for mechanism, total in (
            (ERM(over), min(error(a, pooled) for a in candidates)),
            (ProjectAndFit(over), error(defined(rows, F(2), 0, candidates), pooled)),
            (Dictator(over), risks[0]),
            (RandomDictator(over), np.dot(risks, weights) / sum(weights) if any(weights) else None),
        ):
            total = risks[0] if total is None else total
            assert mechanism.exact_risk(x, y, owner) == total / len(pooled)
            outcome = evaluate(Game(mechanism), Population(y, x, owner))
            assert outcome.ratio <= (outcome.bound or np.inf) + 1e-12


@pytest.mark.parametrize("q", [1.5, 2, 4])
@pytest.mark.parametrize("mechanism", [LFA(1, 0), CFA(1, 1, Interval(1, 2)), CFA(1, 1, [-1, 1])])
def test_least_risk_at_other_powers(mechanism, q):
    x, y = np.random.default_rng(0).normal(size=(2, 9))
    grid = np.linspace(-2, 2, 40001)[:, None]
    fits = grid * x if isinstance(mechanism, LFA) else grid[30000:]
    fits = grid[[10000, 30000]] if mechanism == CFA(1, 1, [-1, 1]) else fits
    least = evaluate(Game(mechanism), Population(y, x), q=q).optimal_risk
    assert least == pytest.approx((np.abs(fits - y) ** q).mean(axis=1).min(), rel=1e-7)


def test_how_floats_are_read():
    assert [as_fraction(v) for v in (0.4, 2 / 3, "2/3", 1e10 + 0.1, 0.1 + 0.2)] == [
        F(2, 5),
        F(2, 3),
        F(2, 3),
        F("10000000000.1"),
        F("0.30000000000000004"),
    ]


@pytest.mark.parametrize(
    "pool", [[1, 2, 0], [0.1, 0.2, 0.3], [1 / 3, 2 / 3, 1 / 7, 0], [np.pi, 1e-30, 1e30]]
)
@pytest.mark.parametrize("share", [F(1, 2), F(1, 3), F(1)])
def test_a_running_quantile_is_exact(pool, share):
    rng = np.random.default_rng(0)
    for size in (1, 4, 12, 60):
        sizes, values = rng.choice(pool, size), rng.integers(0, 9, size).astype(float)
        sizes[0] = pool[0]
        exact, weights = np.array([as_fraction(s) for s in sizes.tolist()]), Weights.of(sizes)
        running = RunningQuantile(values, weights, share)
        for _ in range(60):
            for item in rng.integers(size, size=3).tolist():
                values[item] = rng.integers(0, 9)
                running.set(item, values[item])
            right = max(a for a in set(values) if exact[values >= a].sum() >= share * exact.sum())
            assert running.value() == upper_quantile(values, weights, share) == right
