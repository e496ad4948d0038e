"""Taking turns, in one phase: by the plain loop, or a stretch at a time by a compiled kernel."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..agents.strategy import is_best_responder, is_honest
from ..games.arrays import Array, Indices, Values
from ..games.claims import claimed
from .match import Match
from .responses import gaps
from .schedulers import AnyScheduler, Round, Scheduler, Turns
from .stopping import Referee, whole_state
from .trace import Recorder
from .view import Minds, Turn

#: Agents move on a gap a little under the tolerance, so that rounding cannot leave one content in
#: play and yet failing a fresh certificate.
_MARGIN = 0.99
#: A shorter stretch of plain turns among others is quicker in the plain loop.
_SHORTEST_STRETCH = 8


class _Stretch(NamedTuple):
    agents: Indices
    together: bool
    compiled: bool


class Play:
    """One phase in progress. It can stop between any two turns, and go on from there."""

    def __init__(
        self,
        match: Match,
        start: Array,
        scheduler: AnyScheduler,
        rng: Callable[[], np.random.Generator],
        minds: Minds,
        recorder: Recorder,
        clock: int,
    ) -> None:
        self.match, self.start, self.recorder = match, start, recorder
        self.board = match.board(start)
        #: The rounds completed: before this phase, and in all.
        self.began = self.clock = clock
        #: If set, it is told of each move's player, rows and report, and no kernel is used.
        self.listener: Callable[[int, int | Indices, Values], None] | None = None
        self._scheduler, self._rng, self._minds = scheduler, rng, minds
        self._ignore = self._largest_ignored_gap()
        self._negligible = 1e-12 * match.setting.scale + match.rounding

        people = match.people
        self._honest, self._best = map(people.strategies.each, (is_honest, is_best_responder))
        self._idle = match.follower | self._honest
        self._idle[people.owner[(start != people.y) & self._honest[people.owner]]] = False
        self._compilable = self._best & match.basic & self.board.compiled

        delay = getattr(scheduler, "delay", None)
        self._past = None if delay is None else deque([start] * (delay + 1), maxlen=delay + 1)
        self._seen = self.board if delay is None else match.board(start)
        period = claimed(scheduler, "period", Scheduler)
        self.referee = Referee(match, minds, period, delay or 0, self._idle, self._best)

        self._every_round: list[_Stretch] | None = None
        self._plan: Iterator[_Stretch] | None = None
        self._stretch: _Stretch | None = None
        self._position = 0
        self._decided: list[tuple[int, int | Indices, Values]] = []
        self._played: list[Indices] = []
        self._stride = 0.0
        self._broken = False

    @property
    def between_rounds(self) -> bool:
        """Whether no round is under way."""
        return self._plan is None

    def advance(self, until: int, halt: Callable[[], bool]) -> None:
        """Play out this round, unless `halt()`. A kernel may go on to round `until`."""
        try:
            if self._plan is None:
                self._plan = self._begin_round()
            while stretch := self._stretch or next(self._plan, None):
                self._stretch = stretch
                if stretch.compiled and not self.listener:
                    self._sweep(stretch.agents, until)
                else:
                    self._take_turns(stretch, halt)
                if self._position < len(stretch.agents):
                    return
                self._played.append(stretch.agents)
                self._stretch, self._position = None, 0
                if halt():
                    return
            self._end_round()
        except BaseException:
            # The scheduler's generator may be dead, so this round is no evidence of anything.
            self._broken = True
            self.board.reset(self.board.reports)
            raise

    def _begin_round(self) -> Iterator[_Stretch]:
        self._ignore = self._largest_ignored_gap()
        if self._past:
            self._seen.reset(self._past[0])
        if self._every_round is not None:
            return iter(self._every_round)
        round = Round(self.clock + 1, self.match.people, self._gaps, self._rng)
        if not isinstance(given := self._scheduler(round), Iterable) or isinstance(given, Turns):
            raise ValueError(f"scheduler {self._scheduler!r} must yield its turns, not return them")
        plan = (part for turns in given for part in self._split(turns))
        if claimed(self._scheduler, "fixed", Scheduler) and not (self._honest & ~self._idle).any():
            self._every_round = list(plan)
            return iter(self._every_round)
        return plan

    def _largest_ignored_gap(self) -> float:
        tolerance = self.match.tolerance(self.board)
        return min(_MARGIN * tolerance, tolerance - self.match.rounding / 4)

    def _gaps(self) -> Array:
        found = gaps(self.match, self._seen)[0]
        return np.where(found > self._ignore, found, 0.0)

    def _split(self, turns: Turns | int) -> list[_Stretch]:
        """Drop the turns of idle agents, and mark the stretches that a kernel can play."""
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
        plain = self._compilable[agents]
        if together or self._past or not plain.any():
            return [_Stretch(agents, together, False)] if len(agents) else []
        if plain.all():
            return [_Stretch(agents, False, True)]
        edges = np.flatnonzero(np.diff(plain, prepend=False, append=False)).reshape(-1, 2)
        cuts = edges[edges[:, 1] - edges[:, 0] >= _SHORTEST_STRETCH].ravel()
        parts = enumerate(np.split(agents, cuts))
        return [_Stretch(part, False, k % 2 == 1) for k, part in parts if len(part)]

    def _sweep(self, agents: Indices, until: int) -> None:
        rows, length = self.match.people.first_rows[agents], len(agents)
        whole_round = self._every_round is not None and len(self._every_round) == 1
        laps = until - self.clock if whole_round and not self.match.roomy else 1
        last = min(laps, 2**62 // length) * length
        stop, turns, reports = self.board.sweep(rows, self._position, last, self._ignore)
        lap, place = np.divmod(turns, length)
        self.recorder.extend(lap + (self.clock + 1), rows[place], reports)
        done = (stop - 1) // length
        if done:
            self.clock += done
            self._stride = 0.0
            self.referee.forget()
        if len(lap) and lap[-1] == done:
            self._stride = max(self._stride, self._ignore)  # each moved at least this far
        self._position = stop - done * length

    def _take_turns(self, stretch: _Stretch, halt: Callable[[], bool]) -> None:
        match, board, seen, minds = self.match, self.board, self._seen, self._minds
        strategies, agents = match.people.strategies, stretch.agents
        while self._position < len(agents):
            player = agents.item(self._position)
            rows = match.rows(player)
            view = Turn(match, seen, minds, self._ignore, player, rows)
            if seen is not board:
                report = self._decide_late(view, rows)
            elif self._best[player]:
                report = view.best_response()
            else:
                report = view.checked(strategies[player](view))
            self._position += 1
            if stretch.together:
                self._decided.append((player, rows, report))
            else:
                self._commit(player, rows, report)
            if self._position < len(agents) and halt():
                return
        decided, self._decided = self._decided, []
        for move in decided:
            self._commit(*move)

    def _decide_late(self, view: Turn, rows: int | Indices) -> Values:
        """A decision on old information, but knowing one's own present report."""
        stale = self._seen.reports[rows]
        if np.array_equal(stale, self.board.reports[rows]):
            return view.checked(view.strategy(view))
        self._seen.move(rows, self.board.reports[rows])
        try:
            return view.checked(view.strategy(view))
        finally:
            self._seen.move(rows, stale)

    def _commit(self, player: int, rows: int | Indices, report: Values) -> None:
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
            if self._best[player] and not self.match.lying_may_cost(player):
                size = max(np.abs(self.board.visible(rows, step)).max(), self._ignore)
            self.board.move(rows, report)
            self.recorder.add(self.clock + 1, rows[changed], report[changed])
        # A user's rule may chase its rounding error for ever. That is not play going on.
        if size > self._stride and (size > self._negligible or self._best[player]):
            self._stride = size
        if self._honest[player]:
            self._idle[player] = True
        if self.listener:
            self.listener(player, rows, report)

    def _end_round(self) -> None:
        stride, played, broken = self._stride, self._played, self._broken
        self._plan, self._stride, self._played, self._broken = None, 0.0, [], False
        self.clock += 1
        if self._past:
            self._past.append(self.board.reports.copy())
        if broken:
            self.referee.forget()
        else:
            self.referee.end_round(self.board, stride, played, self._state)

    def _state(self) -> Array:
        return whole_state(self.match, self.board, self._best, list(self._past or ())[:-1])
