"""The outcomes of small linear maps, against known games and against play from many starts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bestreply.agents import BestResponse, Honest, Population
from bestreply.games import Game, LinearMap, LpRegression
from bestreply.sim import Simulator, linear_equilibria


def listed(matrix, peaks, bounds=(0, 1), **more):
    return linear_equilibria(Game(LinearMap(matrix), bounds), Population(peaks, **more))


@pytest.mark.parametrize(
    ("matrix", "peaks", "outcomes", "adequate"),
    [
        ([[0.8, -1], [-1.2, 1]], [0, 0], [[0, 0], [-0.2, -0.2]], False),
        ([[1, -1], [1, 1]], [0, 1], [[0, 1]], True),
        ([[-1, 0.5], [0, 1]], [0, 0.5], [[0, 0.5]], True),
        (np.full((3, 3), 1 / 3), [0.5] * 3, [[0.5] * 3], True),
        (np.full((10, 10), 0.1), [0.55] * 10, [[0.55] * 10], True),
    ],
)
def test_known_games(matrix, peaks, outcomes, adequate):
    found = listed(matrix, peaks)
    assert found.outcomes == pytest.approx(np.array(outcomes), abs=1e-12)
    assert (found.continuum, found.column_adequate) == (False, adequate)


def test_a_continuum():
    # Two agents can trade reports at no cost to themselves, and the third feels it.
    matrix, ways = [[1, 1, 0], [1, 1, 0], [1, 0, 1]], [BestResponse(), BestResponse(), Honest()]
    found = listed(matrix, [1, 1, 0.5], strategy=ways)
    assert found.continuum
    assert found.column_adequate is False
    assert sorted(found.outcomes[:, 2]) == pytest.approx([0.5, 1.5])
    assert not listed(matrix, [1, 0.9, 0.5], strategy=ways).continuum
    assert listed([[0, 1], [1, 1]], [0.5, 0.5]).continuum  # the first is content with any report


def test_rounding_leaves_a_computed_projection_undecided():
    q = np.linalg.qr(np.random.default_rng(0).standard_normal((5, 2)))[0]
    found = listed(q @ q.T, [0.1, 0.9, 0.4, 0.3, 0.6])
    assert len(found.outcomes) == 1
    assert found.column_adequate is None


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(2, 4))
def test_play_ends_only_at_listed_outcomes(seed, n):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-2, 3, (n, n)).astype(float)
    np.fill_diagonal(matrix, rng.choice([-1, 1, 2, 3], n))
    game, people = Game(LinearMap(matrix), (-1, 1)), Population(rng.integers(-2, 3, n) / 2)
    found = linear_equilibria(game, people)
    if found.column_adequate:
        assert len(found.outcomes) == 1
        assert not found.continuum
    for start in rng.uniform(-1, 1, (0 if found.continuum else 5, n)):
        run = Simulator(game, people, start=start).run(200)
        if run.status == "equilibrium":
            assert np.abs(found.outcomes - matrix @ run.reports).max(axis=1).min() < 1e-5


def test_refusals():
    with pytest.raises(ValueError, match=r"3\^11 cases"):
        listed(np.eye(11), np.linspace(0, 1, 11))
    with pytest.raises(ValueError, match="needs a LinearMap"):
        linear_equilibria(Game(LpRegression()), Population([0, 1]))
