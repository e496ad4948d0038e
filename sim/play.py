"""Taking turns, in one phase: by the plain loop, or a batch at a time by a compiled kernel."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias, cast

import numpy as np

from ..agents.strategy import is_best_responder, is_honest
from ..games.arrays import Array, Indices, Values
from ..games.board import TakesTurns
from ..games.claims import claimed
from .batches import Batch, Planner, Way
from .budget import Work
from .long_run import LaterHalf
from .match import Match
from .responses import gaps
from .schedulers import AnyScheduler, Round, Scheduler
from .stopping import Referee, RoundReport, whole_state
from .trace import Recorder
from .view import StrategyState, Turn

#: Agents move on a gap a little under the tolerance, so that rounding cannot leave one content in
#: play and yet failing a fresh certificate.
_MARGIN = 0.99
#: A delay may hold back at most this many reports.
MAX_DELAYED_REPORTS = 50_000_000

#: A player, its rows and its report.
Decision: TypeAlias = tuple[int, int | Indices, Values]


@dataclass(slots=True)
class _OpenRound:
    """A round under way: `position` turns of `batch` are taken, and `batches` are to come."""

    batches: Iterator[Batch]
    batch: Batch | None = None
    position: int = 0
    #: The decisions of agents who act together, held back until all have decided.
    decided: list[Decision] = field(default_factory=list)
    played: list[Indices] = field(default_factory=list)
    #: The largest move so far.
    stride: float = 0.0
    #: Whether an exception broke in. The scheduler's generator may then be dead.
    broken: bool = False


class _Delay:
    """The reports at the end of the last rounds, and a `board` of the oldest, which agents see."""

    def __init__(self, match: Match, start: Array, rounds: int) -> None:
        if rounds * len(start) > MAX_DELAYED_REPORTS:
            raise ValueError(
                f"a delay of {rounds:,} rounds on {len(start):,} rows is too long:"
                f" their product may be at most {MAX_DELAYED_REPORTS:,}"
            )
        self.past = deque([start] * (rounds + 1), maxlen=rounds + 1)
        self.board = match.board(start)

    def decide(self, view: Turn, rows: int | Indices, standing: Values) -> Values:
        """A decision on old information, but knowing one's own `standing` report."""
        stale = self.board.reports[rows]
        if np.array_equal(stale, standing):
            return view.checked(view.strategy(view))
        self.board.move(rows, standing)
        try:
            return view.checked(view.strategy(view))
        finally:
            self.board.move(rows, stale)


class TurnLoop:
    """One phase in progress. It can stop between any two turns, and go on from there.

    It alone moves the `board`. To play a batch in a new way, add a `Way` that the `Planner` gives,
    and a method for it in `_play_batch`. That method moves the board, tells the `recorder` and the
    `work`, and updates the open round's `position` and `stride`.
    """

    def __init__(
        self,
        match: Match,
        start: Array,
        scheduler: AnyScheduler,
        rng: Callable[[], np.random.Generator],
        state: StrategyState,
        trace_limit: int,
        clock: int,
    ) -> None:
        self.match, self.start, self.board = match, start, match.board(start)
        #: The rounds completed: before this phase, and in all.
        self.began = self.clock = clock
        self.recorder, self.later_half = Recorder(trace_limit, clock), LaterHalf(clock, len(start))
        #: If set, it is told of each move's player, rows and report, and no kernel is used.
        self.listener: Callable[[int, int | Indices, Values], None] | None = None
        self._rng, self._state = rng, state
        self._ignore = self._largest_ignored_gap()
        self._steady_tolerance = not match.precision.follows_reports(self.board)
        self._negligible = 1e-12 * match.setting.scale + match.setting.rounding
        self._round: _OpenRound | None = None

        delay = getattr(scheduler, "delay", None)
        self._delay = None if delay is None else _Delay(match, start, delay)
        self.work = Work(one_at_a_time=delay is None)

        people = match.people
        self._honest, self._best = map(people.strategies.each, (is_honest, is_best_responder))
        repenting = np.zeros(len(people), dtype=bool)
        repenting[people.owner[(start != people.y) & self._honest[people.owner]]] = True
        idle = (match.players.follower | self._honest) & ~repenting
        compilable = (
            self._best & match.basic & (isinstance(self.board, TakesTurns) and delay is None)
        )
        self._planner = Planner(scheduler, idle, repenting, compilable)
        period = claimed(scheduler, "period", Scheduler)
        self.referee = Referee(match, state, period, delay or 0, self._best)

    @property
    def between_rounds(self) -> bool:
        """Whether no round is under way."""
        return self._round is None

    def advance(self, until: int, halt: Callable[[], bool]) -> None:
        """Play out this round, unless `halt()`. A kernel may go on to round `until`."""
        try:
            round = self._round = self._round or self._begin_round()
            while batch := round.batch or next(round.batches, None):
                round.batch = batch
                self._play_batch(round, batch, until, halt)
                if round.position < len(batch.agents):
                    return
                round.played.append(batch.agents)
                round.batch, round.position = None, 0
                if halt():
                    return
            self._end_round(round)
        except BaseException:
            if self._round:
                self._round.broken = True
            self.referee.forget()
            self.later_half.close_log(self.clock)
            self.board.reset(self.board.reports)
            raise

    def _begin_round(self) -> _OpenRound:
        self._ignore = self._largest_ignored_gap()
        if self._delay:
            self._delay.board.reset(self._delay.past[0])
        round = Round(self.clock + 1, self.match.people, self._gaps, self._rng)
        return _OpenRound(self._planner.batches(round))

    def _largest_ignored_gap(self) -> float:
        tolerance = self.match.tolerance(self.board)
        return min(_MARGIN * tolerance, tolerance - self.match.setting.rounding / 4)

    def _gaps(self) -> Array:
        self.work.steps += 1
        found = gaps(self.match, (self._delay or self).board)[0]
        return np.where(found > self._ignore, found, 0.0)

    def _play_batch(
        self, round: _OpenRound, batch: Batch, until: int, halt: Callable[[], bool]
    ) -> None:
        if batch.way is Way.BY_KERNEL and not self.listener:
            self._by_kernel(round, batch.agents, until)
            return
        self.later_half.close_log(self.clock)
        if batch.way is Way.TOGETHER and len(batch.agents) > 1:
            self.work.one_at_a_time = False
        self._take_turns(round, batch, halt)

    def _by_kernel(self, round: _OpenRound, agents: Indices, until: int) -> None:
        rows, length = self.match.people.first_rows[agents], len(agents)
        many = self._planner.one_batch_for_ever and self._steady_tolerance
        last = min(until - self.clock if many else 1, 2**62 // length) * length
        if many:
            self.later_half.open_log(self.clock, self.board.reports)
        board = cast(TakesTurns, self.board)
        stop, turns, reports = board.take_turns(rows, round.position, last, self._ignore)[:3]
        lap, place = np.divmod(turns, length)
        moves = lap + (self.clock + 1), rows[place], reports
        self.recorder.extend(*moves)
        self.work.steps += 1
        self.work.kernel_turns += stop - round.position
        done = (stop - 1) // length
        if done:
            self.clock += done
            round.stride = 0.0
            self.referee.forget()
        if many:
            self.later_half.log(self.clock, *moves)
        if len(lap) and lap[-1] == done:
            round.stride = max(round.stride, self._ignore)  # each moved at least this far
        round.position = stop - done * length

    def _take_turns(self, round: _OpenRound, batch: Batch, halt: Callable[[], bool]) -> None:
        match, delay, state, work = self.match, self._delay, self._state, self.work
        strategies, agents, seen = match.people.strategies, batch.agents, (delay or self).board
        together = batch.way is Way.TOGETHER
        while round.position < len(agents):
            player = agents.item(round.position)
            rows = match.players.rows(player)
            view = Turn(match, seen, state, self._ignore, player, rows)
            if delay:
                report = delay.decide(view, rows, self.board.reports[rows])
            elif self._best[player]:
                report = view.best_response()
            else:
                report = view.checked(strategies[player](view))
            round.position += 1
            work.plain_turns += 1
            if together:
                round.decided.append((player, rows, report))
            else:
                self._commit(round, player, rows, report)
            if round.position < len(agents) and halt():
                return
        decided, round.decided = round.decided, []
        for decision in decided:
            self._commit(round, *decision)

    def _commit(self, round: _OpenRound, player: int, rows: int | Indices, report: Values) -> None:
        if isinstance(rows, int):
            report = float(report)
            if not (size := abs(report - self.board.reports.item(rows))):
                return
            self.board.move(rows, report)
            self.recorder.add(self.clock + 1, rows, report)
        else:
            step = report - self.board.reports[rows]
            if not (changed := step != 0).any():
                return
            size = np.abs(step).max()
            if self._best[player] and self.match.costs.lies_freely(player):
                size = max(np.abs(self.board.visible(rows, step)).max(), self._ignore)
            self.board.move(rows, report)
            self.recorder.add(self.clock + 1, rows[changed], report[changed])
        # A user's rule may chase its rounding error for ever. That is not play going on.
        if size > round.stride and (size > self._negligible or self._best[player]):
            round.stride = size
        if self._honest[player]:
            self._planner.retire(player)
        if self.listener:
            self.listener(player, rows, report)

    def _end_round(self, round: _OpenRound) -> None:
        self._round = None
        self.clock += 1
        self.work.steps += 1
        self.later_half.end_round(self.clock, self.board.reports)
        if self._delay:
            self._delay.past.append(self.board.reports.copy())
        drew, self._state.drew = self._state.drew, False
        report = RoundReport(
            self.clock - self.began, round.stride, round.played, drew, round.broken
        )
        self.referee.end_round(self.board, report, self._planner, self._whole_state)

    def _whole_state(self) -> Array:
        unseen = list(self._delay.past)[:-1] if self._delay else []
        return whole_state(self.match, self.board, self._best, unseen)
