"""What the rules for ballots share, and the normalised median."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import EPS, Array, checked_weights, common_index, finite
from ..board import NoFit
from ..mechanism import Mechanism
from ..models import Location
from ..simplex import checked_ballots

#: Weighted shares are ranked about this many at a time, so that they stay in the processor's cache.
_CACHED = 30_000


class BallotRule(Mechanism, claims={"on_points": ()}):
    """A rule that takes only ballots. A game with no bounds gets the `Simplex` that they lie on."""

    q: float | None = 1.0
    dimensions: int | None = 3

    def on_points(self) -> Mechanism:
        return self

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Location:
        """Divide the ballots' common total.

        Args:
            x: Not used.
            y: The ballots, as voters × projects.
            owner: Not used.
            sample_weight: Each voter's weight. By default 1.
        """
        common_index(y=y, sample_weight=sample_weight)
        ballots, total = checked_ballots(finite([] if y is None else y, "y"), None, "y")
        return Location(self._divide(ballots, checked_weights(sample_weight, len(ballots)), total))

    def _divide(self, ballots: Array, weight: Array | None, total: float) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class NormalizedMedian(BallotRule):
    """Each project's median share, rescaled to the total. It is not strategyproof.

    The median is the largest share with at least half the weight at or above it. If every project's
    is 0, the fit raises `NoFit`. Best responses come from a search.

    Example:
        >>> from bestreply.games import NormalizedMedian
        >>> NormalizedMedian().fit(y=[(60, 40, 0), (20, 10, 70), (10, 50, 40)])
        Location([20, 40, 40])
    """

    words = "the normalised median"

    def _divide(self, ballots: Array, weight: Array | None, total: float) -> Array:
        shares, support = ranked(ballots, weight, total)
        middle = (support >= 0.5 - tie_margin(len(ballots))).argmax(axis=1)
        medians = shares[np.arange(len(shares)), middle]
        if not medians.any():
            raise NoFit(f"{self!r} has nothing to rescale: every project's median share is 0")
        return np.asarray(medians / medians.sum() * total)


def ranked(ballots: Array, weight: Array | None, total: float) -> tuple[Array, Array]:
    """Each project's shares from the largest down, and the share of the weight up to each.

    Both are projects × (1 + voters): first comes the whole total, with no weight.
    """
    shares = np.empty((ballots.shape[1], len(ballots) + 1))
    shares[:, :-1], shares[:, -1] = ballots.T, total
    if weight is None:
        shares.sort(axis=1)
        support = np.arange(len(ballots) + 1) / len(ballots)
        return shares[:, ::-1], np.broadcast_to(support, shares.shape)
    support, weight = np.empty_like(shares), np.append(weight, 0.0)
    step = 1 + _CACHED // len(weight)
    for first in range(0, len(shares), step):
        some, sums = shares[first : first + step], support[first : first + step]
        order = some.argsort(axis=1)[:, ::-1]
        some[:] = some.take(order + len(weight) * np.arange(len(some))[:, None])
        weight.take(order).cumsum(axis=1, out=sums)
        sums /= sums[:, -1:].copy()
    return shares, support


def tie_margin(voters: int) -> float:
    """Two shares of the weight are equal if they differ by no more than this rounding error."""
    return float(4 * EPS * np.sqrt(voters))
