"""Who gains by which change of strategy, once fees are charged, and what follows from that."""

from itertools import pairwise

import numpy as np

from ...support.arrays import Array
from .design import Mix, pure
from .estimates import PAYS, UNDECIDED, Estimate, Measured, verdicts
from .imitation import fixation_probability

STABLE, UNSTABLE = "stable", "unstable"


class Incentives:
    """The differences in cost of `measured`, under `fees`. Strategies are given by position."""

    def __init__(self, measured: Measured, fees: Array) -> None:
        self._measured, self._fees, self._mixes = measured, fees, measured.mixes
        self._agents = int(self._mixes[0].sum())
        #: Each mix's position.
        self.rows: dict[Mix, int] = {tuple(mix): k for k, mix in enumerate(self._mixes.tolist())}
        #: By mix, old strategy and new: whether there is an agent who could make that switch.
        self.possible = (self._mixes > 0)[:, :, None] & ~np.eye(len(fees), dtype=bool)
        self.switching = self._charged(measured.switching)
        self.imitating = self._charged(measured.imitating)
        self._pays = verdicts(self.switching) == PAYS
        content = ((self.switching[..., 1] >= 0) | ~self.possible).all(axis=(1, 2))
        #: Whether each mix is stable.
        self.verdicts = np.select(
            [self._pays.any(axis=(1, 2)), content], [UNSTABLE, STABLE], UNDECIDED
        )

    def _charged(self, differences: Array) -> Array:
        """Differences by mix, old strategy and new, with the fees. One that is only noise is 0."""
        charged = differences + (self._fees - self._fees[:, None])[:, :, None]
        return np.where(np.abs(charged) <= self._measured.noise[:, None, None, None], 0.0, charged)

    def brackets(self) -> list[tuple[int, int]]:
        """For two strategies: the ranges of the second's count into which switching leads."""
        # A mark is a count, and which way switching leads from it. Both ends lead inwards.
        marks = [(-1, "up")]
        counts = self._mixes[:, 1].tolist()
        for count, pays, verdict in zip(counts, self._pays, self.verdicts, strict=True):
            signs = {"down": pays[1, 0], "stay": verdict == STABLE, "up": pays[0, 1]}
            marks += [(count, sign) for sign, shown in signs.items() if shown]
        return [
            (below + 1, above - 1)
            for (below, first), (above, second) in pairwise([*marks, (self._agents + 1, "down")])
            if (first, second) == ("up", "down")
        ]

    def fixation(self, old: int, new: int, strength: float) -> Estimate:
        """The chance that one holder of `new` takes over from the holders of `old`."""
        counts = self._mixes[:, [old, new]]
        edge = np.flatnonzero((counts.sum(axis=1) == self._agents) & counts.all(axis=1))
        edge = edge[np.argsort(counts[edge, 1])]
        value, most, least = (
            fixation_probability(self._agents, counts[edge, 1], excess, strength)
            for excess in self.imitating[edge, old, new].T
        )
        return Estimate(value, least, most)

    def least_fee(self, old: int) -> Estimate:
        """The least fee on every other strategy at which nobody leaves `old`, when all hold it."""
        row = self.rows[pure(self._agents, len(self._fees), old)]
        gains = self._fees[old] - np.delete(self._measured.switching[row, old], old, axis=0)
        fee = gains.max(axis=0)
        value, high, low = np.where(fee <= self._measured.noise[row], 0.0, fee).tolist()
        return Estimate(value, low, high)
