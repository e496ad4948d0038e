"""One equilibrium of any linear rule, under private or full information, by following a path.

Let sᵢ be what the others' mean reports add to agent i's prediction, over Hᵢᵢ. Its own mean report
is then a falling, piecewise linear function mᵢ(sᵢ), and an equilibrium solves s = B · m(s). As in
Lemke's method, add τ · d on the right. For a large τ everyone reports the lower bound. The
solutions form a path of straight pieces, which must reach τ = 0 since the reports are bounded.
"""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Array

#: The path is given up after about this many multiplications.
_MOST_WORK = 5e9


class TypeResponses(NamedTuple):
    """Agents × types: at s, a type of that chance reports clip(`wish` − s, `lo`, `hi`)."""

    wish: Array
    chances: Array
    lo: Array
    hi: Array

    def reports(self, s: Array) -> Array:
        """Each type's report."""
        return np.clip(self.wish - s[:, None], self.lo, self.hi)

    def means(self, s: Array) -> Array:
        """Each agent's mean report."""
        return np.asarray(np.einsum("it,it->i", self.chances, self.reports(s)))

    def slopes(self, s: Array) -> Array:
        """How fast each mean falls: the chance that the agent's report is inside its bounds."""
        wanted = self.wish - s[:, None]
        inside = (self.lo < wanted) & (wanted < self.hi)
        return np.asarray(np.einsum("it,it->i", self.chances, inside))

    def pieces(self) -> tuple[Array, Array]:
        """The ascending s at which each mean bends, and how fast it falls after each."""
        knots = np.hstack([self.wish - self.hi, self.wish - self.lo])
        order = knots.argsort(axis=1) + np.arange(0, knots.size, knots.shape[1])[:, None]
        slopes = np.hstack([self.chances, -self.chances]).take(order).cumsum(axis=1)
        slopes[slopes < 1e-14] = 0.0
        return knots.take(order), slopes


def linear_equilibrium(matrix: Array, peaks: Array, chances: Array, lo: Array, hi: Array) -> Array:
    """Reports, agents × types, for the caller to certify. Where Hᵢᵢ = 0, `lo` must equal `hi`."""
    own = np.where(matrix.diagonal() == 0, 1.0, matrix.diagonal())[:, None]
    others = matrix / own
    np.fill_diagonal(others, 0.0)
    responses = TypeResponses(peaks / own, chances, lo, hi)
    start = others @ responses.means(np.zeros(len(own)))
    s, solved = _newton(others, responses, start)
    for seed in range(0 if solved else 3):
        if (end := _path(others, responses, seed)) is None:
            break
        s, solved = _newton(others, responses, end)
        if solved:
            break
    return responses.reports(s)


def _newton(others: Array, responses: TypeResponses, s: Array) -> tuple[Array, bool]:
    """The best of a few full steps, and whether it is exact. They often suffice."""
    best, least = s, np.inf
    for _ in range(20):
        means, slopes = responses.means(s), responses.slopes(s)
        error = s - others @ means
        if (size := np.abs(error).max()) < least:
            best, least = s, size
        if size <= 1e-13 * (np.abs(others) @ np.abs(means)).max():
            return s, True
        free = np.flatnonzero(slopes)
        pulls = others[:, free] * slopes[free]
        try:
            s = s - error + pulls @ np.linalg.solve(np.eye(len(free)) + pulls[free], error[free])
        except np.linalg.LinAlgError:
            break
    return best, False


def _path(others: Array, responses: TypeResponses, seed: int) -> Array | None:
    """The s at the end of the path along a random d. None if it is too long."""
    n, agents = len(others), np.arange(len(others))
    knots, slopes = responses.pieces()
    ends = np.pad(knots, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    slopes, piece = np.pad(slopes, ((0, 0), (1, 0))), np.full(n, knots.shape[1])
    d, s = np.random.default_rng(seed).uniform(1, 2, n), others @ responses.means(ends[:, -1])
    tau = max(float(((knots[:, -1] - s) / d).max()), 0.0)
    s, way, fall, work = s + tau * d, -d, 1.0, 0.0
    while work < _MOST_WORK:
        with np.errstate(divide="ignore", invalid="ignore"):
            room = np.where(way == 0, np.inf, (ends[agents, piece + (way > 0)] - s) / way)
        step = max(room[bent := int(room.argmin())], 0.0)
        if fall > 0 and tau <= step * fall:
            return np.asarray(s + tau / fall * way)
        if step == np.inf:
            break
        s, tau, side = s + step * way, tau - step * fall, int(np.sign(way[bent]))
        piece[bent] += side
        # The agent that just bent goes on the same way, which fixes the next direction.
        free = np.union1d(np.flatnonzero(slope := slopes[agents, piece]), [bent])
        pulls = np.column_stack([others[:, free] * slope[free], d])
        system = np.vstack(
            [pulls[free] + np.eye(len(free), len(free) + 1), np.append(free, -1) == bent]
        )
        try:
            solved = np.linalg.solve(system, np.append(np.zeros(len(free)), side))
        except np.linalg.LinAlgError:
            break
        way, fall = -pulls @ solved, solved[-1]
        way[free] = solved[:-1]
        work += 2e5 + len(free) ** 3 / 10 + 10 * n * len(free)
    return None
