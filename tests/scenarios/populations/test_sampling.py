from itertools import product

import numpy as np
import pytest

from bestreply.games import CFA, ERM, LFA, RCA, Game, LpRegression
from bestreply.scenarios import Source, learning_curve, sample, sample_size


def test_sample_size():
    assert sample_size(0.1, 0.05, 5) == 1060  # 200 ln 200
    assert sample_size(0.2, 0.05, 5, spread=2) == 1060


@pytest.mark.parametrize("mechanism", [CFA(1, 0.9), RCA(0.5, 0)])
def test_the_promise_holds_at_the_sample_size(mechanism):
    curve = learning_curve(mechanism, sizes=[3, sample_size(0.1, 0.05, 5)], replications=20)
    few, many = (part for _, part in curve.groupby("m"))
    assert curve.exact.all()
    assert many.gain.max() <= many.epsilon.max() <= 0.1
    assert (many.risk <= many.risk_bound).all()
    assert many.gain.mean() < few.gain.mean() / 10


@pytest.mark.parametrize("mechanism", [CFA(1, 0), CFA(2, 0, [0, 3]), LFA(1, 2), ERM()], ids=repr)
def test_risk_and_gain_against_every_report(mechanism):
    x, chances = np.array([1.0, 2, 4]), [[0.6, 0.1, 0.3], [0.2, 0.45, 0.35], [0.1, 0.1, 0.8]]
    labels = [lambda x: x % 4, lambda x: 3 - x / 2, lambda x: x * x / 4]
    sources = [Source(x, *pair) for pair in zip(labels, chances, strict=True)]
    curve = learning_curve(mechanism, sources, sizes=[1], replications=8, seed=5)
    assert curve.gain.max() > 0
    for row in curve.itertuples():
        people = sample(sources, 1, [5, 1, row.replication])

        def risks(reports, people=people):
            z = mechanism.fit(people.x, reports).predict(x)
            return np.array([s.probabilities @ np.abs(z - s.label(x)) for s in sources])

        honest = risks(people.y)
        gains = [
            honest[agent] - risks(np.where(people.owner == agent, lie, people.y))[agent]
            for agent, lie in product(range(3), np.arange(0, 10.1, 0.25))
        ]
        assert (row.risk, row.gain) == pytest.approx((honest.mean(), max(gains)), abs=1e-12)


def test_a_drawn_distribution_is_marked_as_estimated():
    sources = [Source(lambda rng, count: rng.random(count), lambda x: x)]
    curve = learning_curve(CFA(1, 0), sources, sizes=[9], replications=2)
    assert not curve.exact.any()
    assert curve.epsilon.isna().all()
    assert curve.optimal_risk[0] == pytest.approx(0.25, abs=0.003)
    assert learning_curve(LFA(1, 0), sizes=[3], replications=1).risk_bound.isna().all()


def test_more_sizes_change_no_row():
    short = learning_curve(CFA(1, 0), sizes=[7], replications=2)
    longer = learning_curve(CFA(1, 0), sizes=[3, 7], replications=3)
    assert short.risk.tolist() == longer.risk[3:5].tolist()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: sample_size(0, 0.1, 3), "epsilon"),
        (lambda: sample_size(0.1, 2, 3), "delta"),
        (lambda: Source([1, 2], abs, [0.5, 0.6]), "probabilities"),
        (lambda: sample([Source([1, 2], np.sum)], 3), "a label for each"),
        (lambda: learning_curve(LpRegression()), "a constant, a slope or a class"),
        (lambda: learning_curve(CFA(1, 0), spread=0.1), "spread"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build()


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ({"mechanism": "cfa"}, "mechanism"),
        ({"sources": [1, 2]}, "sources"),
        ({"sizes": 5}, "sizes"),
        ({"sizes": []}, "sizes"),
    ],
)
def test_a_learning_curve_names_an_argument_of_the_wrong_kind(arguments, name):
    with pytest.raises(ValueError, match=f"^{name} must"):
        learning_curve(**{"mechanism": CFA(1, 0), **arguments})


def test_a_learning_curve_takes_a_game_unless_it_would_ignore_part_of_it():
    bare, game = (learning_curve(rule, None, [5], 2) for rule in (CFA(1, 0.4), Game(CFA(1, 0.4))))
    assert bare.equals(game)
    with pytest.raises(ValueError, match="would ignore"):
        learning_curve(Game(CFA(1, 0.4), (0, 1)))
