"""The part of the reports that matters. Several rows can lie in many ways to the same effect."""

from functools import cached_property

import numpy as np

from ...games import Board
from ...games.setting import Group
from ...support.arrays import Array, Mask
from ..core.match import MANY, Match


class Visible:
    """Of a `best` responder with several rows and free lies, only what can affect a fit counts."""

    def __init__(self, match: Match, board: Board, best: Mask) -> None:
        self._match, self._board = match, board
        players, costs = match.players, match.costs
        #: The players of whose reports a part may not count.
        self.partly = best & players.strategic & ~players.one_row & costs.single_peaked
        for leader in players.coalitions:
            self.partly[leader] &= costs.lies_freely(leader)

    @cached_property
    def _split(self) -> tuple[Group | None, list[int]]:
        """Those who are taken at once, and the others."""
        at_once = (
            self.partly & self._match.solved(self._board) if self.partly.any() else self.partly
        )
        if np.count_nonzero(at_once) < MANY:
            return None, np.flatnonzero(self.partly).tolist()
        group = self._match.setting.group(np.flatnonzero(at_once))
        return group, np.flatnonzero(self.partly & ~at_once).tolist()

    def of(self, reports: Array) -> Array:
        """What counts of a whole profile, as a new array."""
        board, profile, (group, others) = self._board, reports.copy(), self._split
        if group:
            profile[group.rows] = board.linear.agents.visible(group, profile.take(group.rows))
        for rows in map(self._match.players.rows, others):
            profile[rows] = board.visible(rows, profile[rows])
        return profile
