import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor

from bestreply.scenarios import synthetic, synthetic_counts, synthetic_shares

WEIGHTS = np.random.default_rng(3).uniform(-1, 1, 3)


def coefficients(estimator, people):
    estimator.fit(people.x, people.y)
    return np.append(estimator.intercept_, estimator.coef_)


def test_shares_follow_a_logistic_model():
    found = coefficients(LogisticRegression(C=1e9), synthetic_shares(100_000, 2, 3, trials=1))
    assert found == pytest.approx(2 * WEIGHTS, abs=0.06)
    assert {*(4 * synthetic_shares(500, trials=4).y)} == {0, 1, 2, 3, 4}


def test_counts_follow_a_poisson_model():
    found = coefficients(PoissonRegressor(alpha=0), synthetic_counts(20_000, 2, 3, rate=np.e**3))
    assert found == pytest.approx(np.add(WEIGHTS, [3, 0, 0]), abs=0.02)


def test_all_share_their_features_and_weights():
    people = synthetic(50, 2, 3, noise=0)
    slopes = coefficients(LinearRegression(), people)[1:]
    assert slopes[0] / slopes[1] == pytest.approx(WEIGHTS[1] / WEIGHTS[2])
    assert np.array_equal(people.x, synthetic_counts(50, 2, 3).x)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: synthetic_shares(trials=0), "trials must be a whole number"),
        (lambda: synthetic_shares(trials=10**30), "trials may be at most"),
        (lambda: synthetic_counts(rate=0), "rate must be above 0"),
        (lambda: synthetic_counts(d=20_000), "lower rate or d"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
