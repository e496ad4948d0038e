"""Telling a cycle from drift and from a dying oscillation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...support.arrays import EPS, Array, frozen

#: A state has recurred if it is this share of the path travelled since, or less, from its past.
RECURRENCE = 1e-9
#: Rounding can keep a dying oscillation alive at up to this share of the reports' size a round.
ROUNDING_FLOOR = 1000 * EPS
#: A cycle keeps at most this many reports.
STATES_LIMIT = 10_000_000


@dataclass(frozen=True, eq=False)
class Cycle:
    """Play that repeats for ever.

    Attributes:
        period: After how many rounds it repeats.
        states: The reports at the end of each of them, on a first axis. A cycle of over 10⁷
            reports keeps its first states only.
    """

    period: int
    states: Array


class CycleFinder:
    """Brent's method: compare each state with an anchor that is renewed at doubling intervals.

    A recurrence becomes the next anchor, and must then happen again after the same period. Both
    distance and path are in the largest-coordinate norm, so that a crowd's oscillation cannot
    hide one agent's drift.
    """

    def __init__(self, schedule_period: int, memory: Callable[[], object]) -> None:
        self._schedule_period, self._memory = schedule_period, memory
        self._patience = schedule_period
        self._anchor: Array | None = None

    def _drop_anchor(self, state: Array, suspected: int | None) -> None:
        self._anchor = self._last = state
        self._anchor_memory = self._memory()
        self._suspected, self._age, self._path = suspected, 0, 0.0
        self._states: list[Array] = []

    def see(self, state: Array, stride: float, reports: Array) -> Cycle | None:
        """Take the state after a round whose largest move was at least `stride`: 0 if none."""
        if self._anchor is None:
            self._drop_anchor(state, None)
            return None
        self._age += 1
        if stride:
            self._path += max(stride, float(np.abs(state - self._last).max()))
        self._last = state
        if self._suspected and len(self._states) * len(reports) < STATES_LIMIT:
            self._states.append(reports.copy())
        if (
            self._path
            and not self._age % self._schedule_period
            and np.abs(state - self._anchor).max() <= RECURRENCE * self._path
            and self._path > ROUNDING_FLOOR * self._age * np.abs(state).max()
            and self._memory() == self._anchor_memory
        ):
            if self._age == self._suspected:
                return Cycle(self._age, frozen(np.array(self._states)))
            self._drop_anchor(state, self._age)
        elif self._age >= (self._suspected or self._patience):
            self._patience *= 1 if self._suspected else 2
            self._drop_anchor(state, None)
        return None
