"""Random agents: those of Hossain and Shah's experiments, or with other labels."""

import numpy as np

from ...agents import Population
from ...support.arrays import Array
from ...support.checks import require_number, whole_number

MAX_CELLS = 200_000_000
#: The most trials, and the largest rate. A float holds counts of 1,000 times as much exactly.
MAX_COUNT = 10**12
#: Keeps the draw of weights apart from other uses of a seed.
_WEIGHING = 13


def require_cells(cells: int, name: str) -> None:
    """Refuse a population that would not fit in memory."""
    if cells > MAX_CELLS:
        raise ValueError(f"{name} may be at most {MAX_CELLS:,}, not {cells:,}")


def synthetic(n: int = 100, d: int = 5, seed: int = 0, noise: float = 0.25) -> Population:
    """Draw agents around a random linear model, as in Hossain and Shah's experiments.

    Each agent holds one row, and best-responds. Features are N(0, 0.5²), and the weights and the
    intercept are uniform on [−1, 1]. A label is its row's linear score plus normal noise. Labels
    are shifted up to 0 if any is negative, and then divided by the largest if that exceeds 1.

    Args:
        n: The number of agents.
        d: The number of features, which may be 0.
        seed: The seed of all draws.
        noise: The noise's standard deviation, before labels are scaled.

    Returns:
        A population whose labels lie in [0, 1].

    Example:
        >>> from bestreply import synthetic
        >>> synthetic(n=20, d=3).x.shape
        (20, 3)
    """
    require_number(noise, "noise", 0)
    rng, x, scores = _linear(n, d, seed)
    y = scores + rng.normal(0, noise, n)
    y -= min(y.min(), 0.0)
    return Population(y / max(y.max(), 1.0), x)


def synthetic_shares(n: int = 100, d: int = 5, seed: int = 0, trials: int = 20) -> Population:
    """Draw agents for a logistic fit, whose labels are shares of successes.

    The features and the linear score are those of `synthetic`. A trial succeeds with the chance
    1 / (1 + exp(−2 · score)).

    Args:
        n: The number of agents.
        d: The number of features.
        seed: The seed of all draws.
        trials: The trials behind each label. With one, the labels are the classes 0 and 1.
    """
    whole_number(trials, "trials", 1, MAX_COUNT)
    rng, x, scores = _linear(n, d, seed)
    return Population(rng.binomial(trials, (1 + np.tanh(scores)) / 2) / trials, x)


def synthetic_counts(n: int = 100, d: int = 5, seed: int = 0, rate: float = 10.0) -> Population:
    """Draw agents for a Poisson fit, whose labels are counts.

    The features and the linear score are those of `synthetic`. A label's mean is
    `rate` · exp(score).

    Args:
        n: The number of agents.
        d: The number of features.
        seed: The seed of all draws.
        rate: The mean count at a score of 0.
    """
    require_number(rate, "rate", 0, MAX_COUNT, open_=True)
    rng, x, scores = _linear(n, d, seed)
    means = np.exp(np.log(rate) + scores)
    if means.max() > 1000 * MAX_COUNT:
        raise ValueError(f"a mean count of {means.max():.2g} is too large: lower rate or d")
    return Population(rng.poisson(means), x)


def synthetic_points(
    n: int = 100, d: int = 2, seed: int = 0, clusters: int = 3, spread: float = 0.1
) -> Population:
    """Agents at random points of the unit cube, gathered around a few centres.

    Args:
        n: The number of agents, all best responders.
        d: The points' dimension.
        seed: The seed of all draws.
        clusters: How many centres there are. They are uniform, and each agent picks one at random.
        spread: The standard deviation about a centre. What leaves the cube is reflected into it.

    Returns:
        A population whose `y` is `n` × `d`.
    """
    for name, value, least in (
        ("n", n, 1),
        ("d", d, 1),
        ("seed", seed, 0),
        ("clusters", clusters, 1),
    ):
        whole_number(value, name, least)
    require_number(spread, "spread", 0)
    require_cells(max(n, clusters) * d, "n × d")
    rng = np.random.default_rng(seed)
    points = rng.normal(rng.random((clusters, d))[rng.integers(clusters, size=n)], spread)
    return Population(1 - np.abs(1 - points % 2))


def synthetic_ballots(
    n: int = 100,
    projects: int = 3,
    seed: int = 0,
    blocs: int = 3,
    cohesion: float = 10.0,
    inequality: float = 0.0,
) -> Population:
    """Voters who each divide a fund of 1 among projects, gathered in a few blocs.

    Args:
        n: The number of voters, all best responders.
        projects: The number of projects.
        seed: The seed of all draws.
        blocs: How many blocs there are. Their ideal divisions are uniform, and each voter joins one
            at random.
        cohesion: How near its bloc's ideal a ballot lies: the concentration of its Dirichlet
            distribution. Near 0, each voter wants one project only.
        inequality: The standard deviation of the logarithm of a voter's weight. At 0, all weigh 1.

    Returns:
        A population whose `y` is `n` × `projects`, for a game on a `Simplex`.
    """
    for name, value, least in (
        ("n", n, 1),
        ("projects", projects, 2),
        ("seed", seed, 0),
        ("blocs", blocs, 1),
    ):
        whole_number(value, name, least)
    require_number(cohesion, "cohesion", 1e-6, 1e12)
    require_cells(max(n, blocs) * projects, "n × projects")
    rng = np.random.default_rng(seed)
    ideals, bloc = rng.dirichlet(np.ones(projects), blocs), rng.integers(blocs, size=n)
    ballots = np.empty((n, projects))
    for k in np.unique(bloc):
        ballots[bloc == k] = rng.dirichlet(cohesion * ideals[k], np.sum(bloc == k))
    people = Population(ballots)
    return people.replace(weight=lognormal_weights(people, seed, inequality))


def lognormal_weights(people: Population, seed: int, inequality: float = 1.0) -> Array:
    """A weight for each row, the same on all of an agent's. Their mean over agents is 1."""
    require_number(inequality, "inequality", 0, 5)
    weights = np.exp(inequality * np.random.default_rng([seed, _WEIGHING]).normal(size=len(people)))
    return np.asarray(weights / weights.mean())[people.owner]


def _linear(n: int, d: int, seed: int) -> tuple[np.random.Generator, Array, Array]:
    """Random features with their linear scores, and the generator for further draws."""
    for name, value, least in (("n", n, 1), ("d", d, 0), ("seed", seed, 0)):
        whole_number(value, name, least)
    require_cells(n * (d + 1), "n × (d + 1)")
    rng = np.random.default_rng(seed)
    weights = rng.uniform(-1, 1, d + 1)
    x = rng.normal(0, 0.5, (n, d))
    return rng, x, x @ weights[1:] + weights[0]
