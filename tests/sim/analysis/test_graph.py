import itertools
import shlex

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quantecon.game_theory import NormalFormGame, pure_nash_brute

from bestreply.agents import BestResponse, Honest, Population
from bestreply.games import Game, LinearMap, LpRegression
from bestreply.scenarios import synthetic
from bestreply.sim import certify, improvement_graph


@given(st.integers(2, 4), st.integers(0, 10**6))
def test_equilibria_agree_with_quantecon_and_with_certificates(n, seed):
    rng = np.random.default_rng(seed)
    matrix, peaks = rng.integers(-2, 3, (n, n)) / 2, rng.integers(1, 8, n) / 8
    payoffs = np.empty((3,) * n + (n,))
    options = np.c_[np.zeros(n), peaks, np.ones(n)]
    for profile in itertools.product(range(3), repeat=n):
        payoffs[profile] = -((matrix @ options[range(n), profile] - peaks) ** 2)
    theirs = {tuple(options[range(n), p]) for p in pure_nash_brute(NormalFormGame(payoffs))}

    game, people = Game(LinearMap(matrix), choices=[0, "truth", 1]), Population(peaks)
    ours = improvement_graph(game, people)
    assert set(ours.equilibria) == theirs
    assert {node for node in ours.graph if certify(game, people, node).holds} == theirs


def test_prices_of_anarchy_and_stability():
    found = improvement_graph(Game(LpRegression(), choices=[0, "truth", 1]), Population([0.4, 0.5]))
    assert set(found.equilibria) == {(0.4, 0.5), (0, 1), (1, 0)}
    assert (found.price_of_stability, found.price_of_anarchy) == pytest.approx((1, 2))
    assert found.cycles() == []


def test_a_game_with_only_a_cycle():
    found = improvement_graph(
        Game(LinearMap([[1, -1], [1, 1]]), choices=[0, 1]), Population([0, 1])
    )
    assert (found.equilibria, found.price_of_anarchy) == ([], None)
    assert [len(part) for part in (*found.sinks, *found.cycles())] == [4, 4]


def test_gambit_export_lists_the_first_players_strategy_fastest(tmp_path):
    game = Game(LpRegression(), choices=[[0, 1], [0, 0.5, 1], [0.5]])
    people = Population([0, 1, 0.5], None, ['a "b"', "c", "d"], [BestResponse()] * 2 + [Honest()])
    improvement_graph(game, people).write_nfg(tmp_path / "game.nfg")
    words = shlex.split((tmp_path / "game.nfg").read_text())
    assert words[:8] == ["NFG", "1", "R", "bestreply", "{", 'a "b"', "c", "}"]
    assert words[8:19] == ["{", "{", "0.0", "1.0", "}", "{", "0.0", "0.5", "1.0", "}", "}"]
    means = [(a + b + 0.5) / 3 for b in (0, 0.5, 1) for a in (0, 1)]
    expected = [-((mean - peak) ** 2) for mean in means for peak in (0, 1)]
    assert [*map(float, words[19:])] == pytest.approx(expected)


def test_large_and_continuous_games_are_refused():
    with pytest.raises(ValueError, match="limit is 50,000"):
        improvement_graph(Game(LpRegression(), choices=[0, "truth", 1]), synthetic(100_000, 1))
    with pytest.raises(ValueError, match="edges"):
        improvement_graph(Game(LpRegression(), choices=np.linspace(0, 1, 200)), Population([0, 1]))
    with pytest.raises(ValueError, match="finite"):
        improvement_graph(Game(LpRegression()), synthetic(3, 1))


def test_an_export_that_cannot_be_written_says_so(tmp_path):
    graph = improvement_graph(Game(LpRegression(), choices=[0, 1]), Population([0, 1]))
    with pytest.raises(ValueError, match="cannot write"):
        graph.write_nfg(tmp_path / "absent" / "game.nfg")
