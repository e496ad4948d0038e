"""The event loop: rounds of turns, and the changes between them."""

import copy
import math
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..agents import Population
from ..agents.checks import listed, require_callable, require_number, whole_number
from ..agents.columns import identity
from ..games import Game
from ..games.arrays import ALL, Array, Indices, Values, frozen
from .events import Agenda, AnyEvent, Stage
from .match import SEARCH_BUDGET, Match
from .play import Play
from .progress import Interruption, Progress
from .run import Phase, Run
from .schedulers import AnyScheduler, RoundRobin
from .stopping import Status
from .trace import TRACE_LIMIT, Recorder
from .view import Minds

MAX_ROUNDS = 20_000
_ROUND_ROBIN = RoundRobin()


class Move(NamedTuple):
    """In round `round`, `agent` changed its report on `rows`."""

    round: int
    agent: Hashable
    rows: int | Indices
    report: Values


class RoundEnd(NamedTuple):
    """Round `round` is over."""

    round: int
    reports: Array


class Change(NamedTuple):
    """After round `round`, `event` happened."""

    round: int
    event: AnyEvent


Step: TypeAlias = Move | RoundEnd | Change


class Simulator:
    """Plays `game` among `people`, from the reports `start`, by default the truth.

    `tol` is a share of the labels' range. Each of `observers` is called with every `Move`,
    `RoundEnd` and `Change`. The trace keeps the first `trace_limit` changed reports. A search for
    a best response tries at most `search_budget` reports a row.
    """

    def __init__(
        self,
        game: Game,
        people: Population,
        scheduler: AnyScheduler = _ROUND_ROBIN,
        start: ArrayLike | None = None,
        seed: int = 0,
        tol: float | None = None,
        *,
        events: Iterable[AnyEvent] = (),
        observers: Iterable[Callable[[Step], object]] = (),
        trace_limit: int = TRACE_LIMIT,
        search_budget: int = SEARCH_BUDGET,
    ) -> None:
        require_callable(scheduler, "scheduler", "RoundRobin()")
        self._scheduler, self._seed = scheduler, whole_number(seed, "seed", 0)
        self._generator: np.random.Generator | None = None
        self._minds = Minds(self._seed)
        self._agenda, self._observers = Agenda(events), listed(observers, "observers")
        for observer in self._observers:
            require_callable(observer, "an observer", "print")
        self._earlier: list[Phase] = []
        self._cause = ""
        self._unread: deque[Step] = deque()
        match = Match(game, people, tol, search_budget)
        room = whole_number(trace_limit, "trace_limit", 0)
        self._play = self._new_play(match, match.checked(start, "start"), room, 0)

    def _new_play(self, match: Match, start: Array, room: int, clock: int) -> Play:
        return Play(match, start, self._scheduler, self._rng, self._minds, Recorder(room), clock)

    def _rng(self) -> np.random.Generator:
        self._generator = self._generator or np.random.default_rng([self._seed, 2])
        return self._generator

    @property
    def reports(self) -> Array:
        """A copy of the standing reports."""
        return self._play.board.reports.copy()

    def run(self, max_rounds: int = MAX_ROUNDS, max_seconds: float | None = None) -> Run:
        """Play until it ends, for at most `max_rounds` more rounds and about `max_seconds`.

        After a budget or Ctrl-C, calling it again goes on from the next turn.
        """
        if max_seconds is not None and max_seconds != math.inf:
            require_number(max_seconds, "max_seconds", 0)
        deadline = math.inf if max_seconds is None else time.monotonic() + max_seconds
        with Interruption() as interruption, Progress("rounds") as progress:
            pause, told = time.monotonic(), bool(self._observers)

            def halt() -> bool:
                return told or interruption.requested or time.monotonic() > pause

            for _ in self._loop(max_rounds, halt, told):
                self._unread.clear()
                if interruption.requested or (now := time.monotonic()) >= deadline:
                    break
                pause = min(deadline, now + 0.1)
                progress.show(self._play.clock, f"{self._play.recorder.count:,} moves")
        return self.result()

    def steps(self, max_rounds: int = MAX_ROUNDS) -> Iterator[Step]:
        """Play a turn at a time, yielding what happens. Leave off anywhere, and go on later."""
        for _ in self._loop(max_rounds, lambda: True, True):
            while self._unread:
                yield self._unread.popleft()

    def result(self) -> Run:
        """The run so far. Its status is `budget` unless play is over."""
        return Run.of((*self._earlier, self._phase()), finished=not self._agenda)

    def _loop(self, max_rounds: int, halt: Callable[[], bool], told: bool) -> Iterator[None]:
        """Advance a piece at a time, giving way before and after each."""
        left = whole_number(max_rounds, "max_rounds", 0)
        while True:
            yield
            play, referee = self._play, self._play.referee
            if referee.status and not self._agenda:
                return
            if self._agenda and play.between_rounds:
                if due := self._agenda.due(play.clock, referee.status is not None):
                    self._change(due, play.clock)
                    continue
                if referee.frozen and (then := self._agenda.next_time) is not None:
                    self._change(self._agenda.due(then, True), then)  # nothing happens till then
                    continue
            if not left:
                return
            before, then = play.clock, self._agenda.next_time
            play.listener = self._tell_move if told else None
            play.advance(before + left if then is None else min(before + left, then), halt)
            left -= play.clock - before
            if told and play.clock > before:
                self._unread.append(RoundEnd(play.clock, self.reports))
            self._notify()

    def _tell_move(self, player: int, rows: int | Indices, report: Values) -> None:
        name = self._play.match.people.names.item(player)
        self._unread.append(Move(self._play.clock + 1, name, rows, report))

    def _notify(self) -> None:
        for step in self._unread:
            for observer in self._observers:
                observer(step)

    def _change(self, events: list[AnyEvent], clock: int) -> None:
        old = self._play.match
        stage = Stage(old.game, old.people, self.reports)
        for event in events:
            stage = event(stage)
            if not isinstance(stage, Stage):
                raise ValueError(f"event {event} must return a Stage, not {stage!r}")
        match = Match(stage.game, stage.people, old.tol, old.search_budget)
        reports = match.per_row(stage.reports, "an event's reports")
        start = frozen(match.setting.nearest_allowed(ALL, reports))
        play = self._new_play(match, start, self._play.recorder.room, clock)

        self._earlier.append(self._phase())
        self._play, self._cause = play, "; ".join(getattr(e, "__name__", str(e)) for e in events)
        self._agenda.drop(len(events))
        was, now = old.people, stage.people
        self._minds.drew = False
        self._minds.memory = {
            name: memory
            for name, memory in self._minds.memory.items()
            if name in now.positions
            and identity(now.strategies[now.positions[name]])
            == identity(was.strategies[was.positions[name]])
        }
        self._unread.extend(Change(clock, event) for event in events)
        self._notify()

    def _phase(self) -> Phase:
        play, referee = self._play, self._play.referee
        status = referee.status if play.between_rounds and referee.status else Status.BUDGET
        return Phase(
            status=status,
            reports=frozen(self.reports),
            rounds=play.clock - play.began,
            moves=play.recorder.count,
            cycle=referee.cycle,
            start=play.start,
            began=play.began,
            cause=self._cause,
            memory=copy.deepcopy(self._minds.memory) if self._minds.memory else {},
            _match=play.match,
            _trace=play.recorder.snapshot(),
            _certificate=referee.certificate if status is not Status.BUDGET else None,
        )
