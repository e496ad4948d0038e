"""The random regression populations of Hossain and Shah's experiments."""

import numpy as np

from ..agents import Population
from ..agents.checks import require_number, whole_number

MAX_CELLS = 200_000_000


def require_room(cells: int, name: str) -> None:
    """Refuse a population that would not fit in memory."""
    if cells > MAX_CELLS:
        raise ValueError(f"{name} may be at most {MAX_CELLS:,}, not {cells:,}")


def synthetic(n: int = 100, d: int = 5, seed: int = 0, noise: float = 0.25) -> Population:
    """`n` one-row agents with `d` features, all best responders, with labels in [0, 1].

    Features are N(0, 0.5²), the weights and the intercept are uniform on [−1, 1], and the noise
    is normal with standard deviation `noise`. Labels are shifted up to 0 if any is negative, and
    then divided by the largest if that exceeds 1.
    """
    for name, value, least in (("n", n, 1), ("d", d, 0), ("seed", seed, 0)):
        whole_number(value, name, least)
    require_number(noise, "noise", 0)
    require_room(n * (d + 1), "n × (d + 1)")
    rng = np.random.default_rng(seed)
    weights = rng.uniform(-1, 1, d + 1)
    x = rng.normal(0, 0.5, (n, d))
    y = x @ weights[1:] + weights[0] + rng.normal(0, noise, n)
    y -= min(y.min(), 0.0)
    return Population(y / max(y.max(), 1.0), x)
