import numpy as np
import pytest

from bestreply.scenarios import grouped_regression, shared_items


@pytest.mark.parametrize("generate", [grouped_regression, shared_items])
def test_seeds(generate):
    assert np.array_equal(generate(seed=3).y, generate(seed=3).y)
    assert not np.array_equal(generate(seed=3).y, generate(seed=4).y)


def test_spread_is_between_agents_and_noise_within():
    y = grouped_regression(500, 40, spread=2, noise=0.1).y.reshape(500, 40)
    assert y.mean(axis=1).std() == pytest.approx(2, rel=0.1)
    assert y.std(axis=1, ddof=1).mean() == pytest.approx(0.1, rel=0.05)


def test_each_agent_has_its_own_slope():
    people = grouped_regression(4, 6, d=1, noise=0, intercept=False)
    slopes = (people.y / people.x[:, 0]).reshape(4, 6)
    assert np.ptp(slopes, axis=1).max() < 1e-12 < np.ptp(slopes)
    assert grouped_regression(4, 6, d=3).x.shape == (24, 3)


def test_shared_items():
    people = shared_items(400, 7, ones=1, noise=0, dissent=0.25)
    labels = people.y.reshape(400, 7)
    assert people.x[:14, 0].tolist() == [*range(7)] * 2
    assert not np.ptp(labels, axis=1).any()
    assert labels.mean() == pytest.approx(0.75, abs=0.06)
    assert shared_items(99, 99, ones=0, dissent=0).y.mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    ("generate", "name", "value"),
    [
        (grouped_regression, "rows", 0),
        (grouped_regression, "n", 10**9),
        (grouped_regression, "spread", -1),
        (shared_items, "noise", 2),
        (shared_items, "items", 1.5),
    ],
)
def test_refusals(generate, name, value):
    with pytest.raises(ValueError, match=f"^{name} "):
        generate(**{name: value})
