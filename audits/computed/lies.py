"""Lies that need no search, for games in which a search would take too long."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...agents import Strategy, View
from ...support.arrays import Array, Values

#: How many lies `simple_lies` gives.
SIMPLE_LIES = 7


def simple_lies(x: Array, y: Array, predictions: Array, scale: float) -> Iterator[Array]:
    """Reports on an agent's rows, not yet cut down to the bounds.

    They are: the lowest or highest report throughout; each row's miss overstated a little or
    wholly; every row shifted by the mean miss, once or four times; and one's own least-squares fit.
    """
    miss, far = y - predictions, 10 * scale
    design = np.column_stack([np.ones(len(y)), x - x.mean(axis=0)])
    for shift in (-far, far, miss, far * np.sign(miss), miss.mean(), 4 * miss.mean()):
        yield y + shift
    yield design @ np.linalg.lstsq(design, y)[0]


@dataclass(frozen=True)
class SimpleLiar(Strategy):
    """Makes the best of the simple lies and the truth, if that is better than its report."""

    strategic = False  # or else each quiet round would end in a full search
    deterministic = True

    def __call__(self, view: View) -> Values:
        y = np.atleast_1d(view.label)
        lies = simple_lies(np.atleast_2d(view.x), y, view.prediction, view.scale)
        best, least = view.report, view.cost() * (1 - 1e-6)
        for lie in map(view.allowed, [y, *lies]):
            if (cost := view.cost(lie)) < least:
                best, least = lie, cost
        return best
