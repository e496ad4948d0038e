"""Sums over each agent's rows of a basis `q`, in one pass whatever the order of the rows."""

import numpy as np

from ...support.arrays import Array, Indices
from ...support.compiled import compiled


@compiled
def grams(q: Array, owner: Indices, slots: Indices, count: int) -> Array:
    """QₐᵀQₐ for `count` agents, each in its slot. The others have the slot −1."""
    rank = q.shape[1]
    found = np.zeros((count, rank, rank))
    for row in range(len(q)):
        slot = slots[owner[row]]
        if slot >= 0:
            for j in range(rank):
                weight = q[row, j]
                for k in range(rank):
                    found[slot, j, k] += weight * q[row, k]
    return found


@compiled
def moments(q: Array, owner: Indices, agents: int, reports: Array) -> Array:
    """Qₐᵀrₐ for every agent."""
    found = np.zeros((agents, q.shape[1]))
    for row in range(len(q)):
        agent, report = owner[row], reports[row]
        for k in range(q.shape[1]):
            found[agent, k] += report * q[row, k]
    return found
