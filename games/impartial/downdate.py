"""Least squares and ridge without each agent, from one factorisation.

In a basis Q with QᵀQ + penalty = I, the fit without the agent whose rows are Qₐ is
(I − QₐᵀQₐ)⁻¹ bₐ, where bₐ sums Qᵢᵀrᵢ over the other agents' rows.
"""

from typing import NamedTuple

import numpy as np

from ..advice.groups import Groups
from ..arrays import Array, Indices

#: Taking an agent of leverage h out of I magnifies rounding error by 1/(1 − h).
_MOST_LEVERAGE = 0.9


class _Batch(NamedTuple):
    """Agents with equally many rows: `rows` is agents × rows, and `q` is agents × rows × rank.

    `left` is I − QₐᵀQₐ for each, or I − QₐQₐᵀ if that is the smaller.
    """

    agents: Indices
    rows: Indices
    q: Array
    left: Array


class Downdate:
    """Predicts each of the `groups` from the others, except the `heavy` agents.

    Those have nearly all the leverage in some direction, so they need a fit of their own. Leverages
    sum to the rank, so they are about that many at most.
    """

    def __init__(self, q: Array, groups: Groups) -> None:
        self._shape = len(groups), q.shape[1]
        self._batches: list[_Batch] = []
        by_size, heavy = np.argsort(groups.sizes, kind="stable"), []
        for agents in np.split(by_size, np.flatnonzero(np.diff(groups.sizes[by_size])) + 1):
            size = groups.sizes[agents[0]]
            rows = groups.order[groups.starts[agents, None] + np.arange(size)]
            own = q.take(rows, axis=0)
            gram = own @ own.mT if size < q.shape[1] else own.mT @ own
            doubtful = np.flatnonzero(np.trace(gram, axis1=1, axis2=2) > _MOST_LEVERAGE)
            leverage = np.linalg.eigvalsh(gram[doubtful]).max(axis=1, initial=0.0)
            unsafe = doubtful[leverage > _MOST_LEVERAGE]
            heavy.append(agents[unsafe])
            gram[unsafe] = 0.0
            self._batches.append(_Batch(agents, rows, own, np.eye(gram.shape[1]) - gram))
        self.heavy: Indices = np.sort(np.concatenate(heavy))

    def predict(self, reports: Array) -> Array:
        """The prediction on every row. Those of the `heavy` agents mean nothing."""
        parts = np.empty(self._shape)
        for batch in self._batches:
            parts[batch.agents] = (reports.take(batch.rows)[:, None] @ batch.q)[:, 0]
        others, predictions = _sums_of_others(parts), np.empty(len(reports))
        for agents, rows, q, left in self._batches:
            total = others[agents, :, None]
            if q.shape[1] < q.shape[2]:
                predictions[rows] = np.linalg.solve(left, q @ total)[..., 0]
            else:
                predictions[rows] = (q @ np.linalg.solve(left, total))[..., 0]
        return predictions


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
