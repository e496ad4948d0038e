"""One agent as a user writes it, and the rows that it stands for."""

from __future__ import annotations  # so that help shows `ArrayLike` by its name

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from ..games.items import is_panel
from ..support.arrays import Array, checked_weights, common_index, finite
from .preferences import Preference
from .strategy import AnyStrategy, BestResponse


@dataclass(frozen=True, eq=False)
class Agent:
    """One data source. A list of them stands for a `Population` wherever one is wanted.

    Args:
        y: Its true label, or a list with one for each of its rows. A point is `[[a, b]]`.
        x: Its features, a row for each label. By default it has none.
        strategy: How it picks its reports.
        preference: What it wants. By default, a low error by the mechanism's own measure.
        name: What to call it. By default its position.
        item: On a panel, in place of `x`: the name of the item that each label marks.
        weight: How much its rows count: one number for all of them, or one for each.

    Example:
        >>> from bestreply import Agent, Honest, Population
        >>> people = Population([Agent(0.4, name="north"), Agent(0.5, strategy=Honest())])
        >>> people["north"].y
        array([0.4])
    """

    y: ArrayLike
    x: ArrayLike | None = None
    strategy: AnyStrategy = field(default=BestResponse())
    preference: Preference | None = None
    name: Hashable = None
    item: ArrayLike | None = None
    weight: ArrayLike = 1.0


def holds_agents(given: object) -> TypeGuard[Sequence[Agent]]:
    """Whether `given` is a list that starts with an `Agent`."""
    return isinstance(given, list | tuple) and bool(given) and isinstance(given[0], Agent)


def rows_of(agent: Agent, name: Hashable) -> tuple[Array, Array, list[Any], Array]:
    """An agent's labels, its features as rows × features, the items that it marks, and weights."""
    common_index(y=agent.y, x=agent.x, item=agent.item, weight=agent.weight)
    y = np.atleast_1d(finite(agent.y, "an agent's y"))
    if not len(y):
        raise ValueError(f"agent {name!r} needs at least one label")
    items = [] if agent.item is None else np.array(agent.item, object, ndmin=1).tolist()
    if agent.item is not None and len(items) != len(y):
        raise ValueError(f"agent {name!r} has {len(y)} labels but {len(items)} items")
    weight = row_weights(agent.weight, len(y), name)
    if agent.x is None or (items and is_panel(agent.x)):
        return y, np.empty((len(y), 0)), items, weight
    x = finite(agent.x, "an agent's x")
    if x.ndim < 2:  # the features of one row, or one feature of several
        x = x.reshape((1, -1) if len(y) == 1 else (-1, 1)) if x.size else np.empty((len(y), 0))
    if x.ndim > 2 or len(x) != len(y):
        raise ValueError(
            f"x of agent {name!r} has {len(x)} rows but y has {len(y)}: give rows × features"
        )
    return y, x, items, weight


def row_weights(given: ArrayLike, rows: int, name: Hashable) -> Array:
    """One agent's weight on each of its rows. One number serves them all."""
    each = given if np.ndim(given) else np.full(rows, given)
    weight = checked_weights(each, rows, f"the weight of agent {name!r}")
    return np.ones(rows) if weight is None else weight
