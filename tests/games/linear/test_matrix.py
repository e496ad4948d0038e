"""The direct equilibrium of a linear map, which is given only if its outcome is unique."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestreply.agents import BestResponse, Honest, Population
from bestreply.games import Game, LinearMap, LpRegression
from bestreply.sim import NoDirectMethod, Simulator, equilibrium, linear_equilibria

TWO_OUTCOMES = np.array([[0.8, -1], [-1.2, 1]])


def solved(matrix, people):
    return equilibrium(Game(LinearMap(matrix), (0, 1)), people)


def test_a_map_on_which_play_cycles_is_solved():
    assert solved([[1, -1], [1, 1]], Population([0, 1])).reports == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("size", [2, 30])
@pytest.mark.parametrize("corner", [TWO_OUTCOMES, [[0, 0], [1, 1]]])
def test_a_map_with_several_outcomes_is_refused(corner, size):
    matrix = np.eye(size)
    matrix[:2, :2] = corner
    assert LinearMap(matrix).many_equilibria
    with pytest.raises(NoDirectMethod, match=r"is not column adequate.*linear_equilibria"):
        solved(matrix, Population(np.zeros(size)))


def test_a_large_map_that_no_test_decides_is_refused():
    """Each agent of a ring of 12 feels the next twice as much as itself."""
    matrix = np.eye(12) - 2 * np.roll(np.eye(12), 1, axis=1)
    with pytest.raises(NoDirectMethod, match="cannot be shown"):
        solved(matrix, Population(np.zeros(12)))


def test_only_the_strategic_agents_can_make_several_outcomes():
    people = Population([0.2, 0.5], strategy=[BestResponse(), Honest()])
    assert solved(TWO_OUTCOMES, people).reports == pytest.approx([0.875, 0.5])


@given(st.integers(0, 10**6))
def test_what_is_solved_is_the_only_outcome_that_all_cases_give(seed):
    rng = np.random.default_rng(seed)
    matrix = rng.integers(-2, 3, (3, 3)) + rng.integers(4) * np.eye(3)
    game, people = Game(LinearMap(matrix), (0, 1)), Population(rng.integers(0, 5, 3) / 4)
    listed = linear_equilibria(game, people)
    assert game.mechanism.many_equilibria == (not listed.column_adequate)
    if listed.column_adequate:
        (only,) = listed.outcomes
        assert equilibrium(game, people).outcome.predictions == pytest.approx(only, abs=1e-8)
    else:
        with pytest.raises(NoDirectMethod, match="linear_equilibria"):
            equilibrium(game, people)


@pytest.mark.parametrize("n", [6, 300])
def test_least_squares_as_a_matrix_has_the_regressions_outcome(n):
    rng = np.random.default_rng(0)
    people = Population(rng.random(n), rng.normal(size=(n, 2)))
    q = np.linalg.qr(np.c_[people.x, np.ones(n)])[0]
    assert not LinearMap(q @ q.T).many_equilibria
    expected = Simulator(Game(LpRegression(), (0, 1)), people).run().outcome.predictions
    assert solved(q @ q.T, people).outcome.predictions == pytest.approx(expected, abs=1e-6)


def test_a_weighted_mean_and_a_kernel_smoother_are_solved_at_any_size():
    rng = np.random.default_rng(0)
    people, x = Population(rng.random(40)), rng.random(40)
    for weights in np.tile(10 ** (4 * x), (40, 1)), np.exp(-10 * np.abs(x - x[:, None])):
        matrix = weights / weights.sum(axis=1, keepdims=True)
        played = Simulator(Game(LinearMap(matrix), (0, 1)), people).run().outcome.predictions
        assert solved(matrix, people).outcome.predictions == pytest.approx(played, abs=1e-6)
