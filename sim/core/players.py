"""Who moves as one. A player is an agent, or a coalition, which goes by its first member."""

from functools import cached_property

import numpy as np

from ...agents import Population
from ...agents.strategy import declared, is_honest
from ...support.arrays import Indices, Mask


class Players:
    """The players among `people`, by position. Each mask has an entry for every agent."""

    def __init__(self, people: Population) -> None:
        self._people, strategies = people, people.strategies
        #: The members of each coalition.
        self.coalitions: dict[int, Indices] = {}
        #: Whether an agent counts in a certificate, on its own or as a coalition's first member.
        self.strategic: Mask = strategies.each(lambda s: bool(declared(s, "strategic")))
        #: Whether an agent leaves its turns to a coalition's first member.
        self.follower: Mask = np.zeros(len(people), dtype=bool)
        #: Whether an agent is in no coalition.
        self.alone: Mask = ~self.follower
        for code, strategy in enumerate(strategies.kinds):
            if declared(strategy, "joint"):
                self._unite(np.flatnonzero(strategies.codes == code))
        row_each = len(people) == len(people.y)
        #: Whether an agent is alone, and holds one row.
        self.one_row: Mask = self.alone if row_each else self.alone & (people.sizes == 1)
        #: Whether all are so. A player's position is then its row.
        self.row_each = row_each and not self.coalitions

    def _unite(self, members: Indices) -> None:
        if len(members) > 1:
            self.coalitions[int(members[0])] = members
            self.follower[members[1:]] = True
            self.strategic[members[1:]] = self.alone[members] = False

    def own_rows(self, agent: int) -> int | Indices:
        """An agent's rows: an int if it has only one."""
        rows = self._people.rows(agent)
        return int(rows[0]) if len(rows) == 1 else rows

    def rows(self, player: int) -> int | Indices:
        """A player's rows. A coalition's come member by member."""
        if self.row_each:
            return player
        if player in self.coalitions:
            return np.concatenate([self._people.rows(agent) for agent in self.members(player)])
        return self.own_rows(player)

    def members(self, player: int) -> list[int]:
        """The agents that make up a player."""
        return self.coalitions[player].tolist() if player in self.coalitions else [player]

    @cached_property
    def strategic_rows(self) -> Mask:
        """The rows of strategic agents, coalitions' members included."""
        return np.asarray((self.strategic | self.follower)[self._people.owner])

    @cached_property
    def honest(self) -> Mask:
        """Which agents always tell the truth."""
        return self._people.strategies.each(is_honest)

    @property
    def honest_or_strategic(self) -> bool:
        """Whether every agent is one or the other, as the analyses without play require."""
        return bool((self.strategic | self.honest).all())
