"""A hill-climb over `Instances`, and the rounding of what it finds. It knows nothing of ratios."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ....support.arrays import Array
from .instances import Instances

#: The score of a vector, or −inf if it has none.
Score: TypeAlias = Callable[[Array], float]

#: Each stage's number of climbers, who are the best of the stage before, and its share of the work.
_STAGES = ((12, 0.45), (4, 0.25), (2, 0.15), (1, 0.15))
#: A climb from a start of its own needs about this much work to be worth making.
_LEAST_WORK = 25
#: Grids to round to, by their steps in a unit, from the plainest on.
_GRIDS = (1, 2, 4, 5, 10, 20, 100, 1000, 10_000)


class Summit(NamedTuple):
    """The best vector that a climb has reached."""

    score: float
    values: Array


def climb(
    space: Instances,
    score: Score,
    spent: Callable[[], float],
    rng: np.random.Generator,
    starts: Sequence[Array] = (),
) -> list[Summit]:
    """The ends of several climbs, best first. `spent` gives the used share of the budget."""
    summits = [Summit(score(values), values) for values in starts]
    while not summits or spent() < 0.05:
        values = space.draw(rng, (None, None, 2, 4)[len(summits) % 4])
        summits.append(Summit(score(values), values))
    affordable = max(2, round(len(summits) / 0.05 / 2 / _LEAST_WORK))
    limit = spent()
    left = max(1 - limit, 0.0)
    for count, share in _STAGES:
        summits.sort(key=lambda summit: -summit.score)
        count = min(count, len(summits), affordable)
        for k in range(count):
            limit += left * share / count
            while spent() < limit and summits[0].score < math.inf and summits[k].score < math.inf:
                values = _neighbour(space, summits[k].values, rng)
                if (found := score(values)) >= summits[k].score:  # level ground is crossed too
                    summits[k] = Summit(found, values)
    return sorted(summits, key=lambda summit: -summit.score)


def _neighbour(space: Instances, values: Array, rng: np.random.Generator) -> Array:
    """A vector one or a few moves away."""
    while True:
        moved = values.copy()
        for _ in range(rng.geometric(0.7)):
            _move(space, moved, rng)
        if not np.array_equal(moved := space.allowed(moved), values):
            return moved


def _move(space: Instances, values: Array, rng: np.random.Generator) -> None:
    """Worst cases have ties and extremes, which jitter alone would never hit or keep."""
    k, size = rng.integers(len(values)), 10 ** rng.uniform(-3, 0)
    alike, table = space.sorts == space.sorts[k], space.table(values)
    match rng.integers(10):
        case 0:
            values[k] += size * rng.normal()
        case 1 | 2:
            values[alike & (values == values[k])] += size * rng.normal()
        case 3:
            values += size * rng.normal(size=len(values)) / 3
        case 4:
            values[k] = rng.choice(values[alike])
        case 5:
            values[k] = rng.choice(
                [space.lo[k], space.hi[k], rng.uniform(space.lo[k], space.hi[k])]
            )
        case 6:
            blocks = table.reshape(space.shape.agents, -1) if rng.random() < 0.5 else table
            blocks[rng.integers(len(blocks))] = blocks[rng.integers(len(blocks))]
        case 7:
            twins = (table == table[rng.integers(len(table))]).all(axis=1)
            table[twins] += size * rng.normal(size=table.shape[1])
        case 8:
            values[alike] += size * rng.normal()
        case _:
            chosen = space.labels if space.labels[k] and rng.random() < 0.5 else alike
            values[chosen] = values[k] + (values[chosen] - values[k]) * np.exp(size * rng.normal())


def simplified(space: Instances, score: Score, values: Array, enough: float) -> Array:
    """`values` with as many round numbers as keep a score of `enough`."""

    def first(options: Iterator[Array]) -> Array:
        for option in map(space.allowed, options):
            if np.array_equal(option, values) or score(option) >= enough:
                return option
        return values

    values = first(_stretched(space, values))
    values = first(np.round(values * grid) / grid for grid in _GRIDS)
    for together in True, False:
        for k in range(len(values)):
            near = (space.sorts == space.sorts[k]) & (np.abs(values - values[k]) < 1e-3)
            chosen = near if together else np.arange(len(values)) == k
            values = first(np.where(chosen, round(values[k] * g) / g, values) for g in _GRIDS)
    return values


def _stretched(space: Instances, values: Array) -> Iterator[Array]:
    """The same picture, moved and enlarged to fill the box."""
    table, width = space.table(values), space.shape.dimensions or 1
    if span := np.ptp(table[:, :width], axis=0).max():
        corner = table.min(axis=0)[space.sorts]
        yield np.where(space.labels, (values - corner) / span, values)
