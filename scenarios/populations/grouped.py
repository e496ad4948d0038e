"""Random populations whose agents hold many rows."""

import numpy as np
from numpy.typing import ArrayLike

from ...agents import Population
from ...support.checks import require_number, whole_number
from .generators import require_cells


def grouped_regression(
    n: int = 20,
    rows: int = 11,
    d: int = 0,
    seed: int = 0,
    spread: float = 0.5,
    noise: float = 0.25,
    intercept: bool = True,
) -> Population:
    """Agents who each hold several rows, drawn from a linear model of their own.

    Features are standard normal. The common model's weights and intercept are uniform on [−1, 1].

    Args:
        n: The number of agents.
        rows: How many rows each holds.
        d: The number of features. 0 suits `CFA`, and 1 with `intercept=False` suits `LFA`.
        seed: The source of all randomness.
        spread: The standard deviation of an agent's weights and intercept around the common ones.
        noise: The standard deviation of a label around its agent's model.
        intercept: Whether the models have an intercept.

    Example:
        >>> from bestreply.scenarios import grouped_regression
        >>> grouped_regression(n=4, rows=5, d=2).x.shape
        (20, 2)
    """
    for name, count, least in (("n", n, 1), ("rows", rows, 1), ("d", d, 0), ("seed", seed, 0)):
        whole_number(count, name, least)
    require_number(spread, "spread", 0)
    require_number(noise, "noise", 0)
    require_cells(n * rows * (d + 1), "n × rows × (d + 1)")
    rng = np.random.default_rng(seed)
    models = rng.uniform(-1, 1, d + 1) + spread * rng.normal(size=(n, d + 1))
    x = rng.normal(size=(n, rows, d))
    y = np.einsum("ard,ad->ar", x, models[:, 1:]) + noise * rng.normal(size=(n, rows))
    if intercept:
        y += models[:, :1]
    return Population(y.ravel(), x.reshape(n * rows, d), np.repeat(np.arange(n), rows))


def shared_items(
    n: int = 20,
    items: int = 21,
    seed: int = 0,
    ones: float = 0.6,
    noise: float = 0.2,
    dissent: float = 0.25,
) -> Population:
    """Agents who each give the same items a label, 0 or 1.

    Args:
        n: The number of agents.
        items: The number of items.
        seed: The source of all randomness.
        ones: The chance that an item is 1 in the common view.
        noise: The chance that an agent flips any one of its labels.
        dissent: The chance that an agent starts from the opposite view of every item.
    """
    for name, count, least in (("n", n, 1), ("items", items, 1), ("seed", seed, 0)):
        whole_number(count, name, least)
    for name, chance in (("ones", ones), ("noise", noise), ("dissent", dissent)):
        require_number(chance, name, 0, 1)
    require_cells(2 * n * items, "2 × n × items")
    rng = np.random.default_rng(seed)
    views = (rng.random(items) < ones) ^ (rng.random((n, 1)) < dissent)
    return labelled(views ^ (rng.random((n, items)) < noise))


def labelled(labels: ArrayLike) -> Population:
    """The population in which agent i gives item j the label `labels[i][j]`."""
    owner, item = np.indices(np.shape(labels)).reshape(2, -1)
    return Population(np.ravel(labels).astype(float), owner=owner, item=item)


def synthetic_panel(
    n: int = 12,
    items: int = 30,
    marks: int = 5,
    seed: int = 0,
    bias: float = 0.5,
    noise: float = 0.5,
) -> Population:
    """A panel of judges who mark items from 0 to 10. Each item has a merit from 2 to 8.

    Args:
        n: The number of judges. Each marks equally many items, to within one.
        items: The number of items.
        marks: How many judges mark each item.
        seed: The source of all randomness.
        bias: The standard deviation of what a judge adds to all its marks.
        noise: The standard deviation of what is added to each mark.

    Returns:
        A population with `items` · `marks` rows.
    """
    for name, count, least in (("n", n, 1), ("items", items, 1), ("seed", seed, 0)):
        whole_number(count, name, least)
    if items * whole_number(marks, "marks", 1, n) < n:
        raise ValueError(f"{items} items with {marks} marks each leave some of {n} judges idle")
    require_number(bias, "bias", 0)
    require_number(noise, "noise", 0)
    require_cells(2 * items * marks, "2 × items × marks")
    rng = np.random.default_rng(seed)
    item, owner = np.repeat(np.arange(items), marks), np.arange(items * marks) % n
    y = rng.uniform(2, 8, items)[item] + rng.normal(0, bias, n)[owner]
    return Population(rng.normal(y, noise).clip(0, 10), owner=owner, item=item)
