"""From a scheduler's turns to batches, each of which is played in one way."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from ..games.arrays import Indices, Mask
from ..games.claims import claimed
from .schedulers import AnyScheduler, Round, Scheduler, Turns

#: A shorter run of a kernel's turns among others is quicker in the plain loop.
_SHORTEST_KERNEL_BATCH = 8


class Way(Enum):
    """How a batch is played."""

    IN_TURN = auto()
    TOGETHER = auto()
    BY_KERNEL = auto()


class Batch(NamedTuple):
    """Consecutive turns of a round, by the agents' positions."""

    agents: Indices
    way: Way


class Planner:
    """Asks the scheduler for each round, and leaves out the turns of agents who never move.

    Those are the `idle`, and the `repenting` once they have returned to the truth. A kernel can
    take the turns of the `compilable`.
    """

    def __init__(
        self, scheduler: AnyScheduler, idle: Mask, repenting: Mask, compilable: Mask
    ) -> None:
        self._scheduler, self._compilable = scheduler, compilable
        self._fixed = claimed(scheduler, "fixed", Scheduler)
        self._idle, self._repenting = idle.copy(), repenting.copy()
        self._every_round: list[Batch] | None = None

    @property
    def idle(self) -> Mask:
        """A copy of the mask of agents who will never move."""
        return self._idle.copy()

    @property
    def one_batch_for_ever(self) -> bool:
        """Whether every round is the same single batch, so that a kernel can play many at once."""
        return self._every_round is not None and len(self._every_round) == 1

    def retire(self, agent: int) -> None:
        """Note that an honest agent now reports the truth."""
        self._idle[agent], self._repenting[agent] = True, False

    def batches(self, round: Round) -> Iterator[Batch]:
        """The batches of `round`. Play each before asking for the next."""
        if self._every_round is not None:
            return iter(self._every_round)
        if not isinstance(given := self._scheduler(round), Iterable) or isinstance(given, Turns):
            raise ValueError(f"scheduler {self._scheduler!r} must yield its turns, not return them")
        batches = (batch for turns in given for batch in self._split(turns))
        if self._fixed and not self._repenting.any():
            self._every_round = list(batches)
            return iter(self._every_round)
        return batches

    def _split(self, turns: Turns | int) -> list[Batch]:
        given, together = turns if isinstance(turns, Turns) else ([turns], False)
        agents = np.asarray(given)
        if not agents.size:
            return []
        count = len(self._idle)
        if (
            agents.ndim != 1
            or agents.dtype.kind not in "iu"
            or not (agents.min() >= 0 and agents.max() < count)
        ):
            raise ValueError(
                f"scheduler {self._scheduler!r} must yield positions from 0 to {count - 1},"
                f" or Turns of them, not {turns!r}"
            )
        agents = agents[~self._idle[agents]].astype(np.intp, copy=False)
        if not len(agents):
            return []
        if together:
            return [Batch(agents, Way.TOGETHER)]
        compilable = self._compilable[agents]
        if compilable.all():
            return [Batch(agents, Way.BY_KERNEL)]
        if not compilable.any():
            return [Batch(agents, Way.IN_TURN)]
        edges = np.flatnonzero(np.diff(compilable, prepend=False, append=False)).reshape(-1, 2)
        cuts = edges[edges[:, 1] - edges[:, 0] >= _SHORTEST_KERNEL_BATCH].ravel()
        parts = enumerate(np.split(agents, cuts))
        return [
            Batch(part, Way.BY_KERNEL if k % 2 else Way.IN_TURN) for k, part in parts if len(part)
        ]
