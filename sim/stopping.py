"""When play is over, and what it has come to."""

import pickle
from collections.abc import Callable
from enum import StrEnum

import numpy as np

from ..agents.strategy import declared
from ..games import Board
from ..games.arrays import Array, Indices, Mask
from .certificate import Certificate, certificate_of
from .cycles import Cycle, CycleFinder
from .match import Match
from .view import Minds

#: How many quiet turns a strategy gets that creeps, or whose memory is changing.
PATIENCE = 100


class Status(StrEnum):
    """How play ended."""

    #: The certificate holds, and no deterministic strategy would move.
    EQUILIBRIUM = "equilibrium"
    #: The whole state recurs, and goes on recurring.
    CYCLE = "cycle"
    #: Nobody will move again, but the certificate fails.
    REST = "rest"
    #: Rounds or time ran out. Play can be continued.
    BUDGET = "budget"


class Referee:
    """Watches the end of each round, and gives a status only on evidence.

    `period` and `delay` are the scheduler's. `idle` marks the agents known never to move, and
    `best` the plain best responders, who stay exactly when the certificate holds.
    """

    def __init__(
        self, match: Match, minds: Minds, period: int | None, delay: int, idle: Mask, best: Mask
    ) -> None:
        self._match, self._minds, self._period, self._delay = match, minds, period, delay
        self._idle, self._best = idle, best & match.strategic
        kinds = match.people.strategies.kinds
        self._declared = all(declared(strategy, "deterministic") for strategy in kinds)
        self.status: Status | None = None
        self.cycle: Cycle | None = None
        #: Whether it is proved that nobody will move again.
        self.frozen = False
        self.forget()

    def forget(self) -> None:
        """Drop all evidence: rounds went by unseen, or one was broken off."""
        self._finder: CycleFinder | None = None
        self.cycle = self.status = None
        self._stir()

    def _stir(self) -> None:
        self.certificate: Certificate | None = None
        self._quiet = 0
        self._heard: Mask | None = None
        self._notes: tuple[bytes, bytes] | None = None
        self._tested: Array | None = None
        self._anchor: Array | None = None
        self._waited = 0

    @property
    def _deterministic(self) -> bool:
        return self._declared and not self._minds.drew

    def end_round(
        self, board: Board, stride: float, played: list[Indices], state: Callable[[], Array]
    ) -> None:
        """Judge a round in which `played` had turns. `stride` is its largest move, or 0 if none."""
        if stride:
            self._stir()
            self.status = Status.CYCLE if self.cycle else None
        else:
            self._end_quiet_round(board, played)
        if self.status is None and self._period and self._deterministic:
            self._finder = self._finder or CycleFinder(self._period, self._fingerprint)
            cycle = self._finder.see(state(), stride, board.reports)
            if cycle and self._deterministic:
                self.cycle, self.status = cycle, Status.CYCLE

    def _end_quiet_round(self, board: Board, played: list[Indices]) -> None:
        # A strategy whose memory is changing may be biding its time.
        biding = habit_biding = False
        if self._minds.memory:
            before, self._notes = self._notes, (self._fingerprint(), self._fingerprint(True))
            biding = before is None or before[0] != self._notes[0]
            habit_biding = before is None or before[1] != self._notes[1]
        if habit_biding:
            self._quiet, self._heard = 0, None
            return
        self._quiet += 1
        if self._quiet <= self._delay:
            return
        if self._heard is None:
            self._heard = self._idle.copy()
        for agents in played:
            self._heard[agents] = True
        repeated = self._period is not None and self._quiet >= self._period + self._delay
        if not (repeated or (self._heard | self._best).all()):
            return
        reports = board.reports
        if self.certificate is None or not np.array_equal(reports, self._tested):  # type: ignore[arg-type]
            self.certificate, self._tested = certificate_of(self._match, reports), reports.copy()
        certain = self._deterministic and not biding
        if self.certificate.holds:
            self._waited += 1
            if not self.cycle and (not biding or self._waited >= PATIENCE):
                self.status, self.frozen = Status.EQUILIBRIUM, certain
            if not biding:
                return
        elif not (repeated or self._heard.all()):
            return
        elif self._stands_still(board) and certain:
            self.status, self.frozen = Status.REST, True
        self._quiet, self._heard = self._delay, None

    def _stands_still(self, board: Board) -> bool:
        """Whether everyone, asked again, stays. Moves too small to count may yet add up."""
        board.reset(board.reports)  # it may have strayed from the fresh fit
        drift = np.inf if self._anchor is None else np.abs(board.reports - self._anchor).max()
        if drift > self._match.rounding:
            self._anchor, self._waited = board.reports.copy(), 0
            return False
        self._waited += 1
        return not drift or self._waited >= PATIENCE

    def _fingerprint(self, habits_only: bool = False) -> bytes:
        """The memory of deterministic strategies, or of those among them that are not strategic."""
        people, kept = self._match.people, []
        for name, memory in self._minds.memory.items():
            strategy = people.strategies[people.positions[name]]
            if declared(strategy, "deterministic") and not (
                habits_only and declared(strategy, "strategic")
            ):
                kept.append(memory)
        try:
            return pickle.dumps(kept)
        except (pickle.PicklingError, TypeError, AttributeError):
            self._declared = False  # a memory that cannot be compared proves nothing
            return b""


def whole_state(match: Match, board: Board, best: Mask, past: list[Array]) -> Array:
    """What must recur in a cycle: the reports, and those that delayed agents have yet to see.

    Of a best responder's several rows it takes only what the mechanism can see.
    """
    profiles = [board.reports.copy(), *(profile.copy() for profile in past)]
    if len(match.people) < len(board.reports) or match.coalitions:
        for player in np.flatnonzero(best & match.strategic & ~match.basic).tolist():
            if not match.lying_may_cost(player):
                rows = match.rows(player)
                for profile in profiles:
                    profile[rows] = board.visible(rows, profile[rows])
    return np.concatenate(profiles) if past else profiles[0]
