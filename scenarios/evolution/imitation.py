"""Where imitation leads: the chance that a mutant takes over, and the replicator equation."""

from collections.abc import Callable
from itertools import permutations

import numpy as np

from ...support.arrays import Array, Indices


def fixation_probability(agents: int, mutants: Indices, excess: Array, strength: float) -> float:
    """The chance that one mutant takes over, under pairwise imitation of that `strength`.

    `excess` is a mutant's cost less a resident's, at those ascending counts of `mutants`. Between
    them it is interpolated.
    """
    from scipy.special import logsumexp

    if agents == 1:
        return 1.0
    if np.isnan(excess).any():
        return np.nan
    climb = strength * np.interp(np.arange(1, agents), mutants, excess).cumsum()
    return float(np.exp(-logsumexp(np.append(0.0, climb))))


class Replicator:
    """The equation ẋᵢ = xᵢ · (mean cost − costᵢ), on shares x.

    `excess` is mixes × i × j: the cost of j less that of i. At a mix that lacks one of the two, it
    is taken from the nearest that hold both. Between the `mixes` it is interpolated.
    """

    def __init__(self, mixes: Indices, excess: Array) -> None:
        self._strategies = mixes.shape[1]
        filled, sizes = np.zeros_like(excess), []
        for i, j in permutations(range(self._strategies), 2):
            if len(both := np.flatnonzero(mixes[:, [i, j]].all(axis=1))):
                filled[:, i, j] = _from_nearest(mixes, mixes[both], excess[both, i, j])
                sizes.append(np.abs(excess[both, i, j]).mean())
        #: The mean size of a difference in costs, and so one over the time in which shares move.
        self.pace = float(np.mean(sizes or [0.0]))
        if np.isnan(self.pace):
            raise ValueError("no path can be followed, since runs failed at some mixes")
        self._excess = _interpolator(mixes / mixes[0].sum(), filled)

    def growth(self, shares: Array) -> Array:
        """ẋᵢ / xᵢ for each strategy."""
        inside = shares + 1e-9 * (1 / self._strategies - shares)  # rounding must not leave the grid
        return np.asarray(self._excess(inside) @ shares)

    def path(self, start: Array, times: Array) -> Array:
        """The shares at each of `times`, which ascend from 0."""
        from scipy.integrate import solve_ivp
        from scipy.special import softmax

        alive = start > 0

        def shares(logs: Array) -> Array:
            return np.asarray(softmax(np.where(alive, logs, -np.inf), axis=-1))

        # In logarithms no share can turn negative, however fast it falls.
        found = solve_ivp(
            lambda _, logs: self.growth(shares(logs)),
            (0.0, float(times[-1])),
            np.log(np.where(alive, start, 1.0)),
            t_eval=times,
            rtol=1e-7,
            atol=1e-7,
        )
        return shares(found.y.T)


def _from_nearest(wanted: Indices, known: Indices, values: Array) -> Array:
    """For each `wanted` mix, the mean of the `values` at the nearest `known` ones."""
    from scipy.spatial.distance import cdist

    distances = cdist(wanted, known, "cityblock")
    nearest = distances == distances.min(axis=1, keepdims=True)
    return np.asarray(nearest @ values / nearest.sum(axis=1))


def _interpolator(shares: Array, values: Array) -> Callable[[Array], Array]:
    """Piecewise linear on the simplex."""
    from scipy.interpolate import LinearNDInterpolator, make_interp_spline

    if shares.shape[1] == 2:
        line = make_interp_spline(shares[:, 1], values, k=1)
        return lambda at: np.asarray(line(at[1]))
    surface = LinearNDInterpolator(shares[:, 1:], values)
    return lambda at: np.asarray(surface(at[1:])[0])
