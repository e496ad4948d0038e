"""Best responses under the mean of ballots, compiled. The loop over turns allocates nothing."""

import numpy as np

from ...support.arrays import Array, Indices, Mask
from ...support.compiled import compiled, inlined


@inlined
def _step(ballot: Array, wants: Array, rate: float, total: float, out: Array) -> None:
    """Write to `out` the projection of `ballot` + `rate` · `wants` on the simplex (Michelot)."""
    most, level = -np.inf, -np.inf
    for j in range(len(out)):
        most = max(most, wants[j])
    for j in range(len(out)):
        out[j] = ballot[j] + rate * (wants[j] - most)  # so that a huge rate loses no digits
        level = max(level, out[j] - total)
    funded = len(out) + 1
    while True:
        count, asked = 0, 0.0
        for j in range(len(out)):
            if out[j] > level:
                count, asked = count + 1, asked + out[j]
        if count >= funded:
            break
        funded, level = count, max(level, (asked - total) / count)
        if count == 1:
            break
    for j in range(len(out)):
        out[j] = min(max(out[j] - level, 0.0), total) if funded > 1 else total * (out[j] > level)


@inlined
def _gap(ballot: Array, wants: Array, by_l1: bool, total: float, spare: Array) -> float:
    """How far an agent would move if its ballot had full influence."""
    gap = 0.0
    if by_l1:  # it gains only by moving its share from a project above its peak to one below
        short = 0.0
        for j in range(len(ballot)):
            gap, short = max(gap, min(ballot[j], -wants[j])), max(short, wants[j])
        return min(gap, short)
    _step(ballot, wants, 1.0, total, spare)
    for j in range(len(ballot)):
        gap = max(gap, abs(spare[j] - ballot[j]))
    return gap


@compiled
def reply(
    ballots: Array, mean: Array, peaks: Array, shares: Array, by_l1: Mask, total: float,
    agents: Indices, tol: float, play: bool, gaps: Array, best: Array, steps: Array,
) -> None:  # fmt: skip
    """Note the gap of each of `agents`. If it exceeds `tol`, note its best ballot and the step.

    With `play` it also casts that ballot, which changes `ballots` and `mean` for those after it.
    `shares` are the agents' shares of the weight.
    """
    wants, spare = np.empty(len(mean)), np.empty(len(mean))
    for turn, agent in enumerate(agents):
        ballot = ballots[agent]
        for j in range(len(mean)):
            wants[j] = peaks[agent, j] - mean[j]
        gaps[turn] = _gap(ballot, wants, by_l1[agent], total, spare)
        if gaps[turn] <= tol:
            continue
        _step(ballot, wants, 1 / shares[agent], total, spare)
        for j in range(len(mean)):
            best[turn, j], steps[turn, j] = spare[j], spare[j] - ballot[j]
            if play:
                mean[j] += shares[agent] * steps[turn, j]
                ballot[j] = spare[j]
