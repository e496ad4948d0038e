"""Least squares and ridge without each agent, from one factorisation.

In a basis Q with QᵀQ + penalty = I, the fit without the agent whose rows are Qₐ is
(I − QₐᵀQₐ)⁻¹ bₐ, where bₐ sums Qᵢᵀrᵢ over the other agents' rows. Under weights, each row of Q
and each report is multiplied by the root of its weight.
"""

import numpy as np

from ...support.arrays import Array, Indices
from ..linear.basis import Basis
from ..owners import Owners

#: Taking an agent of leverage h out of I magnifies rounding error by 1/(1 − h).
_MOST_LEVERAGE = 0.9


class Downdate:
    """Predicts each of the `owners` from the others, except the `heavy` agents.

    Those have nearly all the leverage in some direction, so they need a fit of their own. Leverages
    sum to the rank, so they are about that many at most.
    """

    def __init__(self, basis: Basis, owners: Owners) -> None:
        from .sums import grams

        self._q = q = np.ascontiguousarray(basis.rooted)
        self._roots = np.sqrt(basis.weight)
        self._owners, self._intercept, sizes = owners, basis.intercept, owners.sizes
        tall = sizes >= q.shape[1]
        self._tall = np.flatnonzero(tall)
        slots = np.where(tall, tall.cumsum() - 1, -1)
        #: I − QₐᵀQₐ for the agents with many rows.
        self._left, heavy = _left_over(grams(q, owners.owner, slots, len(self._tall)))
        found = [self._tall[heavy]]
        #: For the others, by their number of rows: those rows, and the smaller matrix I − QₐQₐᵀ.
        self._short: list[tuple[Indices, Array]] = []
        for size in np.unique(sizes[~tall]):
            agents = np.flatnonzero(sizes == size)
            rows = owners.order[owners.starts[agents, None] + np.arange(size)]
            own = q.take(rows, axis=0)
            left, heavy = _left_over(own @ own.mT)
            self._short.append((rows, left))
            found.append(agents[heavy])
        self.heavy: Indices = np.sort(np.concatenate(found))

    def predict(self, reports: Array) -> Array:
        """The prediction on every row. Those of the `heavy` agents mean nothing."""
        from .sums import moments

        q, owner, agents = self._q, self._owners.owner, len(self._owners)
        # Reports are measured from one of them, which for the first agent must be another's.
        origin, second = self._intercept * reports[[0, (owner != 0).argmax()]]
        fits = _sums_of_others(moments(q, owner, agents, self._roots * (reports - origin)))
        fits[0] = moments(q, owner, agents, self._roots * (reports - second))[1:].sum(axis=0)
        fits[self._tall] = np.linalg.solve(self._left, fits[self._tall, :, None])[..., 0]
        predictions: Array = np.einsum("ij,ij->i", q, fits.take(owner, axis=0))
        for rows, left in self._short:
            predictions[rows] = np.linalg.solve(left, predictions[rows, None])[..., 0]
        predictions /= self._roots
        predictions += np.where(owner, origin, second)
        return predictions


def _left_over(grams: Array) -> tuple[Array, Indices]:
    """I less each of `grams`, and which of them leave too little. For those it is just I."""
    doubtful = np.flatnonzero(np.trace(grams, axis1=1, axis2=2) > _MOST_LEVERAGE)
    leverages = np.linalg.eigvalsh(grams[doubtful]).max(axis=1, initial=0.0)
    heavy = doubtful[leverages > _MOST_LEVERAGE]
    grams[heavy] = 0.0
    return np.eye(grams.shape[1]) - grams, heavy


def _sums_of_others(parts: Array) -> Array:
    """For each row, the sum of all other rows, added in pairs.

    The total less its own would let a huge report into its own prediction, as rounding error.
    """
    if len(parts) == 1:
        return np.zeros_like(parts)
    even = np.vstack([parts, np.zeros((len(parts) % 2, parts.shape[1]))])
    pairs = even.reshape(len(even) // 2, 2, parts.shape[1])
    outside = _sums_of_others(pairs[:, 0] + pairs[:, 1])
    return np.asarray(outside[:, None] + pairs[:, ::-1]).reshape(even.shape)[: len(parts)]
