"""A game and a prior, joined: the facts that every way to a Bayes–Nash equilibrium needs."""

import math
from typing import NamedTuple

import numpy as np

from ....agents import Prior
from ....games import Game, Setting
from ....games.game import AnyGame, as_game
from ....support.arrays import Array, Values
from ...core.certificate import Certificate, Witness
from ...core.precision import Precision


class Risks(NamedTuple):
    """Expected risks, with the standard errors that a sample leaves."""

    risk: float
    honest: float
    least: float | None
    risk_error: float = 0.0
    ratio_error: float = 0.0


class PrivateGame:
    """`lo` and `hi` are agents × types, since a type's bounds may depend on its label.

    `by_type` has a row for each type of each agent, and `setting` a row for each agent. The labels
    of `setting` only set the solvers' scale, and its bounds span those of the agent's types.
    """

    def __init__(self, game: AnyGame, prior: Prior, tol: float | None) -> None:
        game = as_game(game)
        if not isinstance(prior, Prior):
            raise ValueError(f"prior must be a Prior(types), not a {type(prior).__name__}")
        if game.total:
            raise ValueError(
                "bayes_nash cannot take ballots: each of a Prior's types is one number"
            )
        self.game, self.prior, self.tol = game, prior, tol
        self.by_type = by_type = _by_type(game, prior)
        self.precision = Precision(game.mechanism, by_type, tol)
        shape = n, types = prior.types.shape
        self.lo, self.hi = by_type.lo.reshape(shape), by_type.hi.reshape(shape)
        self.choices = None if by_type.choices is None else by_type.choices.reshape(*shape, -1)
        self._ends = self.lo.min(axis=1), self.hi.max(axis=1)
        self.setting = self.setting_of(prior.types[np.arange(n), np.arange(n) % types])

    def setting_of(self, labels: Array) -> Setting:
        """The setting in which the agents have these labels."""
        choices = None if self.choices is None else self.choices.reshape(len(labels), -1)
        return Setting(self.prior.x, labels, np.arange(len(labels)), *self._ends, choices, labels)

    def tolerance(self, default: float) -> float:
        """The largest gap that counts as none. `default` is a share of the types' range."""
        wanted = self.tol * self.by_type.scale if self.tol else default * self.precision.size
        return max(wanted, self.by_type.rounding)

    @property
    def blur(self) -> float:
        """How near a search can come to a best report: comparing costs halves the digits."""
        return math.sqrt(self.by_type.rounding * self.precision.size) * (self.choices is None)

    def require_bounds(self) -> None:
        """Refuse open bounds."""
        if (loose := np.isinf(self._ends).any(axis=0)).any():
            raise ValueError(
                f"bounds must be finite for bayes_nash under {self.game.mechanism!r}, but are not"
                f" for agent {loose.argmax()}: give Game(..., bounds=(lo, hi))"
            )

    def mean(self, values: Values) -> Array:
        """Each agent's expectation of `values`, which are agents × types."""
        return np.asarray(np.einsum("it,it->i", self.prior.probabilities, values))


def _by_type(game: Game, prior: Prior) -> Setting:
    (n, types), labels = prior.types.shape, prior.types.ravel()
    if game.bounds is not None and not callable(game.bounds):
        for end in map(np.asarray, game.bounds):
            if end.ndim and len(end) != n:
                raise ValueError(f"bounds have {len(end)} entries but there are {n} agents")
    if game.choices is not None and game.choices.ndim == 2 and len(game.choices) != n:
        raise ValueError(f"choices has {len(game.choices)} lists but there are {n} agents")
    rows = np.arange(len(labels))
    try:
        return game.on_rows(rows // types).setting(np.empty((len(rows), 0)), labels, rows, labels)
    except ValueError as error:
        meaning = f"row k is type k % {types} of agent k // {types}"
        raise ValueError(f"{error} (in a prior, {meaning})") from None


def certificate_by_type(
    gaps: Array, best: Array, gains: Array, tolerance: float, exact: bool
) -> Certificate:
    """The certificate of each type's gap, best report and gain from it. Each type is a player."""
    agent, kind = map(int, np.unravel_index(gaps.argmax(), gaps.shape))
    gap, witness = float(gaps[agent, kind]), None
    if not gap <= tolerance:
        witness = Witness(agent, (agent,), best[agent, kind, None], float(gains[agent, kind]))
    return Certificate(witness is None, gap, exact, witness, tolerance, gaps.size)
