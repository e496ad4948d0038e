"""The reports that an audit allows: bounds, a largest lie, or both."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...games import Game, Mechanism, Within
from ...support.arrays import Array


@dataclass(frozen=True, eq=False)
class AllowedReports:
    """`bounds` on every report, and the largest `lie`. With neither, the labels' range."""

    bounds: Sequence[ArrayLike] | None
    lie: Within | None

    def game(
        self, mechanism: Mechanism, y: Array, choices: tuple[float, ...] | None = None
    ) -> Game:
        """The game of `mechanism` on the labels `y`, with the reports that both limits allow."""
        if self.bounds is None:
            return Game(mechanism, self.lie or (None if mechanism.bounded else _range), choices)
        lo, hi = (np.clip(end, *mechanism.domain) for end in self.bounds)
        if self.lie is not None:
            least, most = self.lie(y)
            lo, hi = np.maximum(lo, least), np.minimum(hi, most)
        return Game(mechanism, (lo, hi), choices)


def _range(y: Array) -> tuple[float, float]:
    return y.min(), y.max()
