"""When play is over, and what it has come to: an equilibrium, a rest or a cycle."""

import pickle
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, IntEnum, StrEnum, auto
from typing import NamedTuple

import numpy as np

from ...agents.strategy import AnyStrategy, declared, rule_in_use
from ...games import Board
from ...support.arrays import EPS, Array, Indices, Mask, frozen
from ..core.certificate import Certificate, certificate_of
from ..core.match import Match
from .turns import Planner
from .views import StrategyState

#: A state has recurred if it is this share of the path travelled since, or less, from its past.
RECURRENCE = 1e-9
#: Rounding can keep a dying oscillation alive at up to this share of the reports' size a round.
ROUNDING_FLOOR = 1000 * EPS
#: A cycle keeps at most this many reports.
STATES_LIMIT = 10_000_000
#: How many quiet rounds a strategy gets that creeps, draws lots, or whose memory is changing.
PATIENCE = 100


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


class Status(StrEnum):
    """How play ended. Each equals its name in lower case, as in `run.status == "equilibrium"`."""

    #: The certificate holds, and no strategy shows any sign of moving again.
    EQUILIBRIUM = "equilibrium"
    #: The whole state recurs, and goes on recurring.
    CYCLE = "cycle"
    #: Nobody will move again, but the certificate fails.
    REST = "rest"
    #: Rounds or time ran out. Play can be continued.
    BUDGET = "budget"


class Finality(IntEnum):
    """How final a status is."""

    #: Play goes on. A status holds only if the budget ends here.
    OPEN = auto()
    #: There is no reason to play on.
    OVER = auto()
    #: It is proved that nobody will move again.
    FROZEN = auto()


class RoundReport(NamedTuple):
    """The phase's round `number`, in which `played` had turns. `stride` is its largest move."""

    number: int
    stride: float
    played: list[Indices]
    #: Whether a strategy drew lots that could have affected play.
    drew: bool
    #: Whether an exception broke in, so that the round is no evidence of anything.
    broken: bool


class _Memory(Enum):
    """What the strategies' memory did in a quiet round."""

    STEADY = auto()
    #: That of a strategic agent changed. It may be biding its time, and is waited for a while.
    BIDING = auto()
    #: That of a habit or of a random strategy changed. No certificate speaks for those.
    UNSETTLED = auto()


class _Heard(Enum):
    """Who has had a turn, on present information, and stayed."""

    TOO_FEW = auto()
    #: The others are plain best responders, who stay just when the certificate holds.
    ENOUGH_TO_CERTIFY = auto()
    EVERYONE = auto()


@dataclass(slots=True)
class _Lull:
    """The evidence gathered since the last move."""

    rounds: int = 0
    #: The present hearing of all agents: its rounds so far, and who has had a turn.
    hearing: int = 0
    heard: Mask | None = None
    #: The memory after the last round: that which is waited for a while, and for ever.
    notes: tuple[object, object] | None = None
    #: The last certificate, with the reports that it tested.
    tested: tuple[Certificate, Array] | None = None
    #: The reports from which moves too small to count are measured.
    anchor: Array | None = None
    waited: int = 0


class Referee:
    """Watches the end of each round, and gives a status only on evidence.

    `period` and `delay` are the scheduler's, and `best` marks the plain best responders.
    """

    def __init__(
        self, match: Match, state: StrategyState, period: int | None, delay: int, best: Mask
    ) -> None:
        self._match, self._state, self._period, self._delay = match, state, period, delay
        self._best = best & match.players.strategic
        self._declared = all(declared(s, "deterministic") for s in match.by_row.strategies.kinds)
        #: Whether a strategy has drawn lots in this phase, and in the last round.
        self._random = self._drew = False
        #: Whether someone moved after play seemed over, by chance from a source of its own.
        self._relapsed = False
        #: A memory that cannot be compared proves nothing.
        self._comparable = True
        self.forget()

    def forget(self) -> None:
        """Drop all evidence: rounds went by unseen, or one was broken off."""
        self._finder: CycleFinder | None = None
        self._lull = _Lull()
        self.cycle: Cycle | None = None
        self._rule(None)

    def _rule(self, status: Status | None, finality: Finality = Finality.OPEN) -> None:
        self.status, self.finality = (
            (Status.CYCLE, Finality.OVER) if self.cycle else (status, finality)
        )

    @property
    def certificate(self) -> Certificate | None:
        """The certificate behind the status `equilibrium` or `rest`."""
        tested = self._lull.tested
        return tested[0] if tested and self.status in (Status.EQUILIBRIUM, Status.REST) else None

    def predictable(self) -> bool:
        """Whether the rules now in use are all deterministic, and none drew in the last round."""
        if self._drew or not self._comparable:
            return False
        if self._declared:
            return True
        people = self._match.by_row
        unsure = ~people.strategies.each(lambda s: bool(declared(s, "deterministic")))
        names = people.names[unsure].tolist()
        return all(declared(self._in_use(n), "deterministic") for n in names)

    def _in_use(self, name: Hashable) -> AnyStrategy:
        people = self._match.by_row
        strategy = people.strategies[people.positions[name]]
        return rule_in_use(strategy, self._state.memory.get(name, {}))

    def end_round(
        self, board: Board, round: RoundReport, planner: Planner, state: Callable[[], Array]
    ) -> None:
        """Judge a round."""
        self._drew = round.drew
        self._random |= round.drew
        if round.broken:
            self.forget()
            return
        if round.stride:
            if self.finality is Finality.OVER and not (self._declared or self.cycle):
                self._relapsed = self._random = True
            self._lull = _Lull()
            self._rule(None)
        elif self.finality is not Finality.FROZEN and not self.cycle:
            self._end_quiet_round(board, round, planner)
        if self._random and self.cycle:
            self.forget()
        if self.status is None and self._period and self._declared and not self._random:
            self._finder = self._finder or CycleFinder(self._period, self._notes)
            cycle = self._finder.see(state(), round.stride, board.reports)
            if cycle and self._comparable:
                self.cycle = cycle
                self._rule(Status.CYCLE)

    def _end_quiet_round(self, board: Board, round: RoundReport, planner: Planner) -> None:
        lull, memory = self._lull, self._watch_memory()
        lull.rounds += 1
        if round.drew or self._relapsed or memory is _Memory.UNSETTLED:
            lull.hearing, lull.heard = 0, None
            long = self._random and lull.rounds >= max(PATIENCE, round.number / 2)
            self._rule(Status.EQUILIBRIUM if long and self._certify(board).holds else None)
            return
        heard = self._listen(round.played, planner)
        if heard is _Heard.TOO_FEW:
            return
        steady = memory is _Memory.STEADY
        if self._certify(board).holds:
            lull.waited += 1
            if steady:
                final = Finality.FROZEN if self.predictable() else Finality.OVER
                self._rule(Status.EQUILIBRIUM, final)
                return
            if lull.waited >= PATIENCE:
                self._rule(Status.EQUILIBRIUM, Finality.OVER)
        elif heard is not _Heard.EVERYONE:
            return
        elif self._stands_still(board) and steady and self.predictable():
            self._rule(Status.REST, Finality.FROZEN)
        lull.hearing, lull.heard = self._delay, None

    def _watch_memory(self) -> _Memory:
        if not (self._state.memory or self._state.notes.tables):
            return _Memory.STEADY
        before, now = self._lull.notes, self._notes()
        self._lull.notes = now
        if before is None or before[1] != now[1]:
            return _Memory.UNSETTLED
        return _Memory.STEADY if before[0] == now[0] else _Memory.BIDING

    def _listen(self, played: list[Indices], planner: Planner) -> _Heard:
        lull = self._lull
        lull.hearing += 1
        if lull.hearing <= self._delay:
            return _Heard.TOO_FEW
        if lull.heard is None:
            lull.heard = planner.idle
        for agents in played:
            lull.heard[agents] = True
        repeated = self._period is not None and lull.hearing >= self._period + self._delay
        if repeated or lull.heard.all():
            return _Heard.EVERYONE
        return _Heard.ENOUGH_TO_CERTIFY if (lull.heard | self._best).all() else _Heard.TOO_FEW

    def _certify(self, board: Board) -> Certificate:
        lull = self._lull
        if lull.tested is None or not np.array_equal(board.reports, lull.tested[1]):
            lull.tested = certificate_of(self._match, board.reports), board.reports.copy()
        return lull.tested[0]

    def _stands_still(self, board: Board) -> bool:
        """Whether everyone, asked again, stays. Moves too small to count may yet add up."""
        lull = self._lull
        board.reset(board.reports)  # it may have strayed from the fresh fit
        drift = np.inf if lull.anchor is None else np.abs(board.reports - lull.anchor).max()
        if drift > self._match.setting.rounding:
            lull.anchor, lull.waited = board.reports.copy(), 0
            return False
        lull.waited += 1
        return not drift or lull.waited >= PATIENCE

    def _notes(self) -> tuple[object, object]:
        """The memory that may foretell a move: that which `_Memory` calls biding, and the rest."""
        biding: list[object] = []
        others: list[object] = []
        (others if self._random else biding).extend(self._state.notes.tables.values())
        for name, memory in self._state.memory.items():
            rule = self._in_use(name)
            kept = {key: value for key, value in memory.items() if value is not rule}
            if declared(rule, "deterministic"):
                (biding if declared(rule, "strategic") and not self._random else others).append(
                    kept
                )
            elif self._random:
                others.append(kept)
        try:
            return pickle.dumps(biding), pickle.dumps(others)
        except (pickle.PicklingError, TypeError, AttributeError):
            self._comparable = False
            return None, object() if self._random else None
