"""Resistant lines, against their definition and the finder."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bestreply.agents import Population, Squared
from bestreply.games import Game, NoFit, ResistantLine
from bestreply.sim import Simulator, evaluate, find_manipulation

BOTH = pytest.mark.parametrize("groups", ["thirds", "halves"])


def upper_median(values):
    return np.sort(values)[len(values) // 2]


def theil_sen(x, y):
    x = x[:, 0]
    pairs = [(i, j) for i, j in itertools.combinations(range(len(y)), 2) if x[i] != x[j]]
    slope = upper_median([(y[j] - y[i]) / (x[j] - x[i]) for i, j in pairs] or [0.0])
    return upper_median(y - slope * x) + slope * x


def test_tukeys_line_of_nine_points():
    line = ResistantLine().fit(np.arange(1, 10), [2, 1, 5, 3, 9, 4, 8, 6, 13])
    assert (line.weights[0], line.intercept) == (1, 1)


@BOTH
@given(st.integers(0, 2**32), st.sampled_from([2, 3, 4, 5, 8, 13, 40, 10_000]), st.booleans())
def test_the_median_residual_is_zero_on_each_side(groups, seed, n, tied):
    rng = np.random.default_rng(seed)
    x = rng.choice([0, 1e6]) + rng.permutation(n) ** rng.choice([1.0, 3.0])
    y = rng.integers(0, 3, n) + 0.1 * x if tied else rng.standard_cauchy(n)
    z = evaluate(Game(ResistantLine(groups)), Population(y, x)).predictions
    residuals, size = (y - z)[np.argsort(x)], np.abs(y).max()
    left, right = (round(n / 3),) * 2 if groups == "thirds" else (n - n // 2, n // 2)
    for side in residuals[:left], residuals[-right:]:
        assert abs(upper_median(side)) <= 1e-13 * size
    assert ResistantLine(groups).fit(x, y).predict(x) == pytest.approx(z, abs=1e-9 * size)


def test_rows_with_equal_x_stay_together_whatever_their_order():
    x, y = np.array([0, 1, 1, 1, 4, 5]), np.array([0, 5, 6, 7, 9, 8])
    for order in itertools.permutations(range(1, 4)):
        rows = [0, *order, 4, 5]
        assert ResistantLine().fit(x[rows], y[rows]).predict([1, 4]) == pytest.approx([6, 9])


@BOTH
def test_the_finder_finds_nothing_with_one_row_an_agent(groups):
    rng = np.random.default_rng(0)
    larger = (Population(rng.normal(size=n), rng.normal(size=n)) for n in (7, 9, 12))
    game = Game(ResistantLine(groups))
    assert not find_manipulation(game, max_rows=1, max_fits=3000)
    assert not find_manipulation(game, larger)
    witness = find_manipulation(game, max_rows=3).witness
    assert not evaluate(game, witness.people).guarantees[0].applies


def test_the_finder_breaks_theil_and_sens_line():
    witness = find_manipulation(Game(theil_sen), max_rows=1).witness
    ((before, after),) = witness.replay().values()
    assert after < before - 1e-6


@BOTH
def test_play_with_other_peaks_ends_where_no_report_on_a_grid_helps(groups):
    rng = np.random.default_rng(1)
    x, y, shifts = rng.normal(size=(3, 12))
    people = Population(y, x, preference=[Squared(shift=shift) for shift in shifts])
    game = Game(ResistantLine(groups), (-9, 9))
    run = Simulator(game, people).run()
    assert (run.status, run.certificate.exact, run.moves > 0) == ("equilibrium", True, True)
    for row in range(12):
        for report in np.linspace(-9, 9, 37):
            z = game.mechanism.fit(x, np.where(np.arange(12) == row, report, run.reports)).predict(
                x
            )
            peak = y[row] + shifts[row]
            assert abs(z[row] - peak) >= abs(run.outcome.predictions[row] - peak) - 1e-9


@pytest.mark.parametrize(
    ("groups", "x", "kind", "words"),
    [
        ("thirds", [1, 2, 2, 2, 2, 3], NoFit, "vertical line .* x = 2, on 4 of the 6 rows"),
        ("halves", [1, 2, 2, 3], NoFit, "vertical line"),
        ("halves", [1], NoFit, "vertical line"),
        ("thirds", np.eye(3), ValueError, "exactly one feature, but x has 3"),
        ("quarters", [1, 2], ValueError, '"thirds" or "halves"'),
    ],
)
def test_bad_input_is_named(groups, x, kind, words):
    with pytest.raises(kind, match=words):
        evaluate(Game(ResistantLine(groups)), Population(np.arange(len(x)), x))
