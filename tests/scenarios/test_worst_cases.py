from fractions import Fraction as F

import numpy as np
import pytest

from bestreply.scenarios import worst_cases as worst
from bestreply.sim import Simulator, certify, equilibrium, evaluate


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("t", [4, 50])
@pytest.mark.parametrize("g", [F(1, 4), F(2, 5), F(2, 3), F(1)])
def test_the_bounds_with_advice_are_tight(g, t, exact):
    short = 0 if exact else F(1, 2 * t + 2)
    consistency, robustness = 1 + g - (2 + g) * short, 1 + 4 / g - 2 * (2 + g) / g * short
    for family, ratio, bound in (
        (worst.cfa_consistency, consistency, 1 + g),
        (worst.lfa_consistency, consistency, 1 + g),
        (worst.cfa_robustness, robustness, 1 + 4 / g),
        (worst.lfa_robustness, robustness, 1 + 4 / g),
        (worst.rca_consistency, (1 + g) * (1 - short), 1 + g),
        (worst.rca_robustness, (1 + 1 / g) * (1 - short), 1 + 1 / g),
    ):
        outcome = evaluate(*family(float(g), t, exact))
        assert outcome.ratio == pytest.approx(float(ratio), rel=1e-13)
        assert outcome.bound == pytest.approx(float(bound), rel=1e-13)


def test_erm_falls_to_a_second_choice():
    game, people = worst.three_labelings_erm()
    reports = np.where(people.owner == 2, 1.0, people.y)
    errors = [
        np.abs(evaluate(game, people, told).predictions - people.y)[people.owner == 2].sum()
        for told in (people.y, reports)
    ]
    assert errors == [5, 4]
    certificate = certify(game, people, people.y)
    assert (certificate.holds, certificate.exact) == (False, True)


@pytest.mark.parametrize(("n", "k"), [(3, 2), (3, 40), (12, 5), (50, 300)])
def test_dictators(n, k):
    assert evaluate(*worst.three_labelings_dictator(n)).ratio == pytest.approx(1.5 * n - 1)
    ratio = evaluate(*worst.three_labelings_random_dictator(n, k)).ratio
    assert ratio == pytest.approx(3 - 2 / n - 2 * n / (k + n), rel=1e-13)


@pytest.mark.parametrize(("n", "p"), [(2, 2), (200, 2), (30, 1.5), (9, 1.1), (10, 5)])
def test_facility_location(n, p):
    assert equilibrium(*worst.facility_location(n, p)).outcome.ratio == pytest.approx(n, rel=1e-6)


@pytest.mark.parametrize("epsilon", [0.9, 0.5, 0.1])
def test_unbounded_anarchy(epsilon):
    run = Simulator(*worst.unbounded_anarchy(epsilon), tol=1e-11).run()
    assert run.reports == pytest.approx([0, 1, 0, 1], abs=1e-6)
    assert run.outcome.ratio == pytest.approx(1 + 1 / epsilon**2, rel=1e-6)


@pytest.mark.parametrize("p", [1.5, 3])
def test_unbounded_anarchy_at_other_powers(p):
    assert equilibrium(*worst.unbounded_anarchy(0.5, p)).outcome.ratio == pytest.approx(5)


@pytest.mark.parametrize("keywords", [{}, {"l2": 1e-3, "p": 3}])
def test_a_regulariser_misses_an_exact_line(keywords):
    assert equilibrium(*worst.regularized_anarchy(**keywords)).outcome.ratio == np.inf


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: worst.cfa_consistency(0), "gamma must be above 0"),
        (lambda: worst.cfa_consistency(0.25, t=3), "t must be at least 4"),
        (lambda: worst.cfa_robustness(np.pi / 4), "rows needed"),
        (lambda: worst.facility_location(100, 1.05), "too close"),
        (lambda: worst.unbounded_anarchy(1e-6), "epsilon"),
        (lambda: worst.unbounded_anarchy(1e-4, 1.5), "too close to a line"),
        (lambda: worst.regularized_anarchy(0), "l1 or l2"),
        (lambda: worst.regularized_anarchy(0.01, p=1.05), "too close to the line"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build()
