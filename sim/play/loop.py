"""Taking turns, in one phase: an agent at a time, many on arrays, or by a compiled kernel."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias, cast

import numpy as np

from ...games import Board
from ...games.board import TakesTurns
from ...games.setting import Group
from ...support.arrays import Array, Indices, Mask, Values
from ...support.claims import claimed
from ..core.match import MANY, Match
from ..core.responses import gaps
from .records import LaterHalf, Recorder
from .referee import Referee, RoundReport
from .schedulers import AnyScheduler, Round, Scheduler
from .turns import Batch, Decider, Mode, Planner, Section
from .views import StrategyState

#: A player, its rows and its report.
Decision: TypeAlias = tuple[int, int | Indices, Values]
#: Reports that will change: the turn in its batch, the row and the new report of each.
Changes: TypeAlias = tuple[Indices, Indices, Array]
Halt: TypeAlias = Callable[[], bool]


@dataclass(slots=True)
class Work:
    """What a phase has done so far, besides its moves."""

    #: Whether everyone so far has moved alone, and seen the present reports.
    one_at_a_time: bool
    #: Rounds judged, kernel calls, and other passes through Python over whole arrays.
    steps: int = 0
    single_turns: int = 0
    kernel_turns: int = 0


@dataclass(slots=True)
class _OpenRound:
    """A round under way: `position` steps of `batch` are taken, and `batches` are to come."""

    batches: Iterator[Batch]
    batch: Batch | None = None
    position: int = 0
    #: The decisions of agents who act together, held back until all have decided.
    decided: list[Decision] = field(default_factory=list)
    changes: list[Changes] = field(default_factory=list)
    played: list[Indices] = field(default_factory=list)
    #: The largest move so far.
    stride: float = 0.0
    #: Whether an exception broke in. The scheduler's generator may then be dead.
    broken: bool = False


class TurnLoop:
    """One phase in progress. It can stop between any two turns, and go on from there.

    The `Planner` says who is next, the `Decider` what they report, and the `Referee` whether play
    is over. The loop alone moves the `board`. Each `Mode` of a batch has a method here, which moves
    the board, tells the `recorder` and the `work`, and updates the round's `position` and `stride`.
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
        self._rng = rng
        self._round: _OpenRound | None = None

        delay, period = getattr(scheduler, "delay", None), claimed(scheduler, "period", Scheduler)
        self.work = Work(one_at_a_time=delay is None)
        self._decider = decider = Decider(match, self.board, state, delay)
        self._planner = Planner(match, self.board, scheduler, decider.best, delay is not None)
        self._visible = Visible(match, self.board, decider.best)
        self.referee = Referee(match, state, period, delay or 0, decider.best)

    @property
    def between_rounds(self) -> bool:
        """Whether no round is under way."""
        return self._round is None

    def advance(self, until: int, halt: Halt) -> None:
        """Play out this round, unless `halt()`. A kernel may go on to round `until`."""
        try:
            round = self._round = self._round or self._begin_round()
            while batch := round.batch or next(round.batches, None):
                round.batch = batch
                self._play_batch(round, batch, until, halt)
                if round.position < batch.steps:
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
        self._decider.begin_round()
        round = Round(self.clock + 1, self.match.population, self._gaps, self._rng)
        return _OpenRound(self._planner.batches(round))

    def _gaps(self) -> Array:
        self.work.steps += 1
        found = gaps(self.match, self._decider.seen)[0]
        return np.where(found > self._decider.ignore, found, 0.0)

    def _play_batch(self, round: _OpenRound, batch: Batch, until: int, halt: Halt) -> None:
        if batch.mode is Mode.BY_KERNEL and not self.listener:
            self._by_kernel(round, batch.agents, until)
            return
        self.later_half.close_log(self.clock)
        first = self.recorder.count
        if together := batch.mode in (Mode.TOGETHER, Mode.ON_ARRAYS) and len(batch.agents) > 1:
            self.work.one_at_a_time = False
        if batch.mode is Mode.ON_ARRAYS:
            self._on_arrays(round, batch, halt)
        else:
            self._singly(round, batch, halt)
        if together:
            self.recorder.join(first)

    def _by_kernel(self, round: _OpenRound, agents: Indices, until: int) -> None:
        match, length, ignore = self.match, len(agents), self._decider.ignore
        # The referee may miss rounds only if they cannot cycle, and the tolerance stays as it is.
        many = self._planner.one_potential_game and not match.precision.follows_reports(self.board)
        last = min(until - self.clock if many else 1, 2**62 // length) * length
        if many:
            self.later_half.open_log(self.clock, self.board.reports)
        order = match.by_row.first_rows[agents]
        made = cast(TakesTurns, self.board).take_turns(order, round.position, last, ignore)
        lap = made.turns // length
        rows = order[made.turns - lap * length] if made.rows is None else made.rows
        moves = lap + (self.clock + 1), rows, made.reports
        self.recorder.extend(*moves, None if match.players.row_each else made.turns)
        self.work.steps += 1
        self.work.kernel_turns += made.stop - round.position
        done = (made.stop - 1) // length
        if done:
            self.clock += done
            round.stride = 0.0
            self.referee.forget()
        if many:
            self.later_half.log(self.clock, *moves)
        if len(lap) and lap[-1] == done:  # each moved at least as far as is ignored
            round.stride = max(round.stride, ignore, 0.0 if many else made.stride)
        round.position = made.stop - done * length

    def _singly(self, round: _OpenRound, batch: Batch, halt: Halt) -> None:
        agents, rows_of, decide = batch.agents, self.match.players.rows, self._decider.one
        together, work = batch.mode is Mode.TOGETHER, self.work
        while round.position < len(agents):
            player = agents.item(round.position)
            report = decide(player, rows := rows_of(player))
            round.position += 1
            work.single_turns += 1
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
            size = self._size(player, rows, step)
            self.board.move(rows, report)
            self.recorder.add(self.clock + 1, rows[changed], report[changed])
        if size > round.stride:
            self._note_stride(round, player, size)
        if self._planner.repenting[player]:
            self._planner.retire(player)
        if self.listener:
            self.listener(player, rows, report)

    def _size(self, player: int, rows: Indices, step: Array) -> float:
        if not self._visible.partly[player]:
            return float(np.abs(step).max())
        return max(float(np.abs(self.board.visible(rows, step)).max()), self._decider.ignore)

    def _note_stride(self, round: _OpenRound, player: int, size: float) -> None:
        """A user's rule may chase its rounding error for ever. That is not play going on."""
        setting = self.match.setting
        if self._decider.best[player] or size > 1e-12 * setting.scale + setting.rounding:
            round.stride = max(round.stride, size)

    def _on_arrays(self, round: _OpenRound, batch: Batch, halt: Halt) -> None:
        while round.position < len(batch.parts):
            part = batch.parts[round.position]
            if isinstance(part, Section):
                self._decide_section(round, part)
            else:
                self._decide_one(round, part, batch.agents.item(part))
            round.position += 1
            if round.position < len(batch.parts) and halt():
                return
        changes, round.changes = round.changes, []
        if len(changes) > 1:
            turns, rows, reports = map(np.concatenate, zip(*changes, strict=True))
            order = np.argsort(turns, kind="stable")
            changes = [(turns[order], rows[order], reports[order])]
        if changes:
            self._commit_all(batch.agents, *changes[0])

    def _decide_one(self, round: _OpenRound, turn: int, player: int) -> None:
        rows = self.match.players.rows(player)
        report, rows = np.atleast_1d(self._decider.one(player, rows)), np.atleast_1d(rows)
        step = report - self.board.reports[rows]
        if len(changed := step.nonzero()[0]):
            self._note_stride(round, player, self._size(player, rows, step))
            round.changes.append((np.full(len(changed), turn), rows[changed], report[changed]))

    def _decide_section(self, round: _OpenRound, section: Section) -> None:
        group, reports = section.group, self._decider.many(section)
        step = reports - self.board.reports.take(group.rows)
        if not len(changed := np.flatnonzero(step != 0)):
            return
        size = 0.0
        if not group.row_each and (partly := self._visible.partly[group.agents]).any():
            visible = self.board.linear.agents.visible(group, step)
            step, size = np.where(group.by_row(partly), visible, step), self._decider.ignore
        self._note_stride(round, group.agents.item(0), max(size, step.max(), -step.min()))
        found = group.by_row(section.turns), group.rows, reports
        whole = len(changed) == len(step)
        round.changes.append(found if whole else cast(Changes, tuple(a[changed] for a in found)))

    def _commit_all(self, agents: Indices, turns: Indices, rows: Indices, reports: Array) -> None:
        players = self.match.players
        self.board.move(rows, reports)
        rounds = np.full(len(rows), self.clock + 1)
        self.recorder.extend(rounds, rows, reports, None if players.row_each else turns)
        if self._planner.repenting.any():
            self._planner.retire(agents[self._planner.repenting[agents]])
        for player in agents[np.unique(turns)].tolist() if self.listener else ():
            own = players.rows(player)
            report = self.board.reports[own]
            self.listener(player, own, float(report) if isinstance(own, int) else report)  # type: ignore[misc]

    def _end_round(self, round: _OpenRound) -> None:
        self._round, state = None, self._decider.state
        self.clock += 1
        self.work.steps += 1
        self.later_half.end_round(self.clock, self.board.reports)
        self._decider.end_round()
        drew, state.drew = state.drew, False
        report = RoundReport(
            self.clock - self.began, round.stride, round.played, drew, round.broken
        )
        self.referee.end_round(self.board, report, self._planner, self._whole_state)

    def _whole_state(self) -> Array:
        """What must recur in a cycle: the reports, and those that a delay still hides."""
        now, past = self._visible.of(self.board.reports), self._decider.past
        return np.concatenate([now, *map(self._visible.of, list(past)[:-1])]) if past else now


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
