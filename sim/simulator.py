"""The event loop: rounds of turns, and the changes between them."""

from __future__ import annotations  # so that help shows `ArrayLike` by its name

import copy
import math
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..agents.columns import same_kind
from ..agents.population import People
from ..games import NoFit
from ..games.game import AnyGame
from ..support.arrays import ALL, Array, Indices, Values, frozen
from ..support.checks import as_tuple, require_callable, require_flag, require_number, whole_number
from ..support.figures import counted
from ..support.interrupts import Interruption, at_most
from ..support.progress import Progress
from .core.match import SEARCH_BUDGET, Match
from .play.budget import Budget
from .play.events import Agenda, AnyEvent, Stage, after, described, match_after
from .play.loop import Halt, TurnLoop
from .play.records import TRACE_LIMIT, Census
from .play.referee import Finality, Status
from .play.schedulers import AnyScheduler, RoundRobin, Simultaneous
from .play.views import StrategyState
from .results.run import Phase, Run

#: The seconds past `max_seconds` after which even a turn is broken off.
_GRACE = 0.1
_TOGETHER: dict[type, bool] = {RoundRobin: False, Simultaneous: True}


class Move(NamedTuple):
    """A player changed its report. `Simulator.steps` yields these, and observers get them.

    Attributes:
        round: The round's number, from 1.
        agent: The agent's name. For a coalition, its first member's.
        rows: The position of its row, or an array of several.
        report: Its new report on them.
    """

    round: int
    agent: Hashable
    rows: int | Indices
    report: Values


class RoundEnd(NamedTuple):
    """A round is over.

    Attributes:
        round: The round's number, from 1.
        reports: A copy of all the reports.
    """

    round: int
    reports: Array


class Change(NamedTuple):
    """An event happened.

    Attributes:
        round: How many rounds had passed.
        event: The event.
    """

    round: int
    event: AnyEvent


Step: TypeAlias = Move | RoundEnd | Change


def _first_reports(match: Match, start: ArrayLike | None, seed: int) -> Array:
    setting = match.setting
    if not isinstance(start, str):
        return setting.checked(start, "start")
    if start != "random":
        raise ValueError(f'start must be reports, "random" or None, not {start!r}')
    honest, y = match.players.honest[setting.owner], setting.y
    lo, hi = (np.where(honest, y, end) for end in (setting.lo, setting.hi))  # which may be open
    drawn = replace(setting, lo=lo, hi=hi).draw(np.random.default_rng([seed, 3]))
    return frozen(np.where(honest, y, drawn))


class Simulator:
    """Plays a game round by round. `run()` plays it to the end.

    Args:
        game: A `Game`, or a mechanism, for its default game.
        people: The agents, with their strategies and preferences.
        scheduler: Who moves when. By default everyone in turn.
        start: The first reports: one for each row, or a point for each agent. By default the truth.
            "random" draws each uniformly from those allowed, but honest agents start at the truth.
        seed: All the chance in strategies, schedulers and a random start comes from it.
        tol: The largest gap that counts as none, as a share of the labels' range. By default it
            follows from the accuracy of the mechanism's solver.
        events: Changes to the game or the agents between rounds, such as `Leave`.
        observers: Functions to call with every `Move`, `RoundEnd` and `Change`.
        trace_limit: How many changed reports the trace keeps, at 32 bytes each. By default the
            first 2,000,000. `average` and `rate` do not need the trace.
        search_budget: How many reports a search for a best response may try, for each row. By
            default 200, and at least 16.

    Example:
        >>> from bestreply import Game, LpRegression, Population, Simulator
        >>> game = Game(LpRegression(), bounds=(0, 1))
        >>> run = Simulator(game, Population([0.4, 0.5])).run()
        >>> print(run.status, run.rounds, run.reports)
        equilibrium 4 [0. 1.]
    """

    def __init__(
        self,
        game: AnyGame,
        people: People,
        scheduler: AnyScheduler = RoundRobin(),  # noqa: B008
        start: ArrayLike | Literal["random"] | None = None,
        seed: int = 0,
        tol: float | None = None,
        *,
        events: Iterable[AnyEvent] = (),
        observers: Iterable[Callable[[Step], object]] = (),
        trace_limit: int = TRACE_LIMIT,
        search_budget: int = SEARCH_BUDGET,
    ) -> None:
        require_callable(scheduler, "scheduler", "RoundRobin()")
        self._scheduler, self._observers = scheduler, as_tuple(observers, "observers")
        for observer in self._observers:
            require_callable(observer, "an observer", "print")
        seed, room = whole_number(seed, "seed", 0), whole_number(trace_limit, "trace_limit", 0)
        self._agenda = Agenda(events)
        self._begin(Match(game, people, tol, search_budget), start, seed, room)

    def _begin(self, match: Match, start: ArrayLike | None, seed: int, room: int) -> None:
        self._seed, self._state = seed, StrategyState(seed)
        self._generator: np.random.Generator | None = None
        self._earlier: list[Phase] = []
        self._cause, self._timed_out = "", False
        self._unread: deque[Step] = deque()
        self._loop = self._new_loop(match, _first_reports(match, start, seed), room, 0)
        self._census = Census(match.population, self._state.memory, 0)

    def _restarted(self, seed: int) -> Simulator:
        """The same play with no trace, from a random start. It shares the work on the game."""
        twin = copy.copy(self)
        twin._begin(self._loop.match, "random", seed, 0)
        return twin

    def _new_loop(self, match: Match, start: Array, room: int, clock: int) -> TurnLoop:
        return TurnLoop(match, start, self._scheduler, self._rng, self._state, room, clock)

    def _rng(self) -> np.random.Generator:
        self._generator = self._generator or np.random.default_rng([self._seed, 2])
        return self._generator

    @property
    def reports(self) -> Array:
        """A copy of the standing reports."""
        return self._loop.match.setting.shaped(self._loop.board.reports.copy())

    def __repr__(self) -> str:
        rule, people = self._loop.match.game.mechanism, self._loop.match.population
        played = counted(self._loop.clock, "round")
        return f"<Simulator: {rule!r} on {people.shape_text}, after {played}. Call .run() to play>"

    def run(
        self,
        max_rounds: int | None = None,
        max_seconds: float | None = None,
        until_settled: bool = True,
    ) -> Run:
        """Play until play is over, or the budget ends. A later call goes on from there.

        Ctrl-C stops it after the present turn and raises KeyboardInterrupt. `result()` is then the
        run so far.

        Args:
            max_rounds: The most rounds to play in this call. By default 20,000. Where the game has
                a potential and agents take turns, the default runs on to about ten seconds' worth
                of counted work.
            max_seconds: About how long it may take. By default there is no limit. A search that
                it breaks off starts afresh in the next call.
            until_settled: False plays exactly `max_rounds` rounds, settled or not.

        Returns:
            The `Run`, from the very start.
        """
        if max_seconds is not None and max_seconds != math.inf:
            require_number(max_seconds, "max_seconds", 0)
        deadline = math.inf if max_seconds is None else time.monotonic() + max_seconds
        with Interruption() as interruption, Progress("rounds") as progress:
            pause, told = min(deadline, time.monotonic() + 0.1), bool(self._observers)

            def halt() -> bool:
                return told or interruption.requested or time.monotonic() > pause

            for piece in self._pieces(max_rounds, until_settled, halt, told, deadline):
                self._unread.clear()
                self._timed_out = (now := time.monotonic()) >= deadline
                if interruption.requested or self._timed_out:
                    break
                pause = min(deadline, now + 0.1)
                progress.show(self._loop.clock, f"{self._loop.recorder.count:,} moves")
                piece()
            self._unread.clear()
        return self.result()

    def steps(self, max_rounds: int | None = None, until_settled: bool = True) -> Iterator[Step]:
        """Play a turn at a time, yielding each `Move`, `RoundEnd` and `Change`.

        You may leave off anywhere, and go on later by `steps` or `run`.

        Args:
            max_rounds: As for `run`.
            until_settled: As for `run`.
        """
        yield from self._read()
        for piece in self._pieces(max_rounds, until_settled, lambda: True, True):
            piece()
            yield from self._read()

    def _read(self) -> Iterator[Step]:
        while self._unread:
            yield self._unread.popleft()

    def result(self) -> Run:
        """The run so far. Its status is `budget` unless play is over."""
        phases = (*self._earlier, self._phase())
        return Run._of(phases, self._seed, not self._agenda, self._timed_out)

    def _pieces(
        self,
        max_rounds: int | None,
        until_settled: bool,
        halt: Halt,
        told: bool,
        deadline: float = math.inf,
    ) -> Iterator[Callable[[], None]]:
        """What there is to do, a piece at a time. Do each before asking for the next."""
        require_flag(until_settled, "until_settled")
        budget, agenda = Budget(max_rounds, may_run_on=until_settled), self._agenda
        self._timed_out = False
        while True:
            loop, then = self._loop, agenda.next_time
            finality = loop.referee.finality if loop.between_rounds else Finality.OPEN
            over = finality is not Finality.OPEN
            if agenda and loop.between_rounds and (due := agenda.due(loop.clock, over)):
                yield partial(self._change, due, loop.clock)
            elif until_settled and finality is Finality.FROZEN and then is not None:
                yield partial(self._change, agenda.due(then, True), then)  # nothing till then
            elif (until_settled and over and not agenda) or not (left := budget.rounds_left(loop)):
                return
            else:
                until = loop.clock + left if then is None else min(loop.clock + left, then)
                yield partial(self._advance, until, budget, halt, told, deadline)

    def _advance(self, until: int, budget: Budget, halt: Halt, told: bool, deadline: float) -> None:
        loop, before = self._loop, self._loop.clock
        loop.listener = self._tell_move if told else None
        try:
            if deadline == math.inf:
                loop.advance(until, halt)
            else:
                with at_most(deadline + _GRACE - time.monotonic()):
                    loop.advance(until, halt)
        except NoFit as error:
            if not np.array_equal(loop.board.reports, loop.start):
                error.add_note(
                    "Play led to such reports. Bounds that keep every report strictly inside"
                    " the loss's range would prevent it."
                )
            raise
        budget.charge(loop.clock - before)
        if loop.clock > before:
            self._census.count(self._state.memory, loop.clock)
        if told and loop.clock > before:
            self._unread.append(RoundEnd(loop.clock, self.reports))
        self._notify()

    def _tell_move(self, player: int, rows: int | Indices, report: Values) -> None:
        match = self._loop.match
        name, members = match.by_row.names.item(player), match.players.coalitions.get(player)
        if match.setting.dimensions:
            rows = player if members is None else members
            report = np.reshape(report, (*np.shape(rows), -1))
        self._unread.append(Move(self._loop.clock + 1, name, rows, report))

    def _notify(self) -> None:
        for step in self._unread:
            for observer in self._observers:
                observer(step)

    def _change(self, events: list[AnyEvent], clock: int) -> None:
        old = self._loop.match
        stage = after(events, Stage(old.game, old.population, self.reports))
        match = match_after(events, stage, old.tol, old.search_budget)
        reports = match.setting.per_row(stage.reports, "an event's reports")
        start = frozen(match.setting.nearest_allowed(ALL, reports))
        loop = self._new_loop(match, start, self._loop.recorder.room, clock)

        self._earlier.append(self._phase())
        self._loop, self._cause = loop, described(events)
        self._agenda.drop(len(events))
        was, now = old.by_row, stage.people

        def stays(name: Hashable) -> bool:
            held = [p.strategies[p.positions[name]] for p in (was, now) if name in p.positions]
            return len(held) == 2 and same_kind(*held)

        self._state.memory = {name: m for name, m in self._state.memory.items() if stays(name)}
        self._state.notes.carry_over(was, match.by_row, stays)
        self._census = Census(now, self._state.memory, clock)
        self._unread.extend(Change(clock, event) for event in events)
        self._notify()

    def _phase(self) -> Phase:
        loop, referee = self._loop, self._loop.referee
        status = referee.status if loop.between_rounds and referee.status else Status.BUDGET
        trace, settled = loop.recorder.snapshot(), status in (Status.EQUILIBRIUM, Status.REST)
        return Phase(
            status=status,
            reports=frozen(self.reports),
            rounds=loop.clock - loop.began,
            moves=loop.recorder.count,
            cycle=referee.cycle if status is Status.CYCLE else None,
            start=loop.start,
            began=loop.began,
            cause=self._cause,
            memory=copy.deepcopy(self._state.memory) if self._state.memory else {},
            _match=loop.match,
            _trace=trace,
            _census=self._census.snapshot(),
            _together=_TOGETHER.get(type(self._scheduler)),
            _later_half=None if settled and not trace.dropped else loop.later_half.snapshot(),
            _certificate=referee.certificate if settled else None,
        )
