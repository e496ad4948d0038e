"""Whose turn it is, and what they report: the `Planner` makes batches, and the `Decider` asks."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...agents.strategy import declared, is_best_responder
from ...games import Board
from ...games.board import WORK_PER_CALL, SolvesCosts, TakesTurns, offers
from ...games.setting import Group
from ...support.arrays import Array, Indices, Mask, Values
from ...support.claims import claimed
from ..core.match import MANY, Match
from .schedulers import AnyScheduler, Round, Scheduler, Turns
from .views import AgentView, CrowdView, LinearCrowdView, StrategyState

#: A shorter run of a kernel's turns among others is quicker an agent at a time.
_SHORTEST_KERNEL_BATCH = 8
#: Agents move on a gap a little under the tolerance, so that rounding cannot leave one content in
#: play and yet failing a fresh certificate.
_MARGIN = 0.99
#: A delay may hold back at most this many reports.
MAX_DELAYED_REPORTS = 50_000_000
#: How many agents of a strategy's first crowd are also asked alone.
_PROBES = 4


class Mode(Enum):
    """How a batch is played. Each of the last two is a quicker way to play one of the first two."""

    IN_TURN = auto()
    TOGETHER = auto()
    BY_KERNEL = auto()
    ON_ARRAYS = auto()


class Section(NamedTuple):
    """Agents of one batch and one strategy, who are asked in one call, with their `turns` in it."""

    turns: Indices
    group: Group
    #: Whether a `LinearCrowdView` can be their view.
    linear: bool


class Batch(NamedTuple):
    """Consecutive turns of a round, by the agents' positions.

    On arrays it has `parts`: sections, and the turns of the agents who are in none.
    """

    agents: Indices
    mode: Mode
    parts: Sequence[Section | int] = ()

    @property
    def steps(self) -> int:
        """In how many steps it is played."""
        return len(self.parts or self.agents)


class Planner:
    """Asks the scheduler for each round, and leaves out the turns of agents who never move.

    Those are a coalition's followers, and the honest once they report the truth. `best` marks the
    best responders. `delayed` says that nobody sees this round's moves.
    """

    def __init__(
        self, match: Match, board: Board, scheduler: AnyScheduler, best: Mask, delayed: bool
    ) -> None:
        self._match, self._board, self._scheduler, self._delayed = match, board, scheduler, delayed
        self._fixed, self._best = claimed(scheduler, "fixed", Scheduler), best
        people, honest = match.by_row, match.players.honest
        #: The honest agents who have yet to return to the truth. Only `retire` changes it.
        self.repenting: Mask = np.zeros(len(people), dtype=bool)
        if honest.any():
            self.repenting[people.owner[(board.reports != people.y) & honest[people.owner]]] = True
        self._idle = (match.players.follower | honest) & ~self.repenting
        self._every_round: list[Batch] | None = None
        #: Whether every round is the same single batch of one-row agents, which has a potential.
        self.one_potential_game = False

    @property
    def idle(self) -> Mask:
        """A copy of the mask of agents who will never move."""
        return self._idle.copy()

    def retire(self, agents: int | Indices) -> None:
        """Note that honest agents now report the truth."""
        self._idle[agents], self.repenting[agents] = True, False

    def batches(self, round: Round) -> Iterator[Batch]:
        """The batches of `round`. Play each before asking for the next."""
        if self._every_round is not None:
            return iter(self._every_round)
        if not isinstance(given := self._scheduler(round), Iterable) or isinstance(given, Turns):
            raise ValueError(f"scheduler {self._scheduler!r} must yield its turns, not return them")
        batches = (batch for turns in given for batch in self._split(turns))
        if self._fixed and not self.repenting.any():
            self._every_round = every = list(batches)
            one_row = self._match.players.one_row
            self.one_potential_game = len(every) == 1 and bool(one_row[every[0].agents].all())
            return iter(every)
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
        if not (together or self._delayed):
            return self._in_turn(agents)
        if parts := self._parts(agents):
            return [Batch(agents, Mode.ON_ARRAYS, parts)]
        return [Batch(agents, Mode.TOGETHER if together else Mode.IN_TURN)]

    @cached_property
    def _compilable(self) -> Mask:
        """The agents whose turns the board can take."""
        match, board = self._match, self._board
        able = self._best & match.plain & offers(board, TakesTurns)
        if (self._best & ~able).any() and offers(board, SolvesCosts):
            able = self._best & match.solved(board)
            if np.count_nonzero(able & ~match.players.one_row) < MANY:  # not worth compiling for
                able &= match.players.one_row
        return able

    def _in_turn(self, agents: Indices) -> list[Batch]:
        compilable = self._compilable[agents]
        if compilable.all():
            return [Batch(agents, Mode.BY_KERNEL)]
        if not compilable.any():
            return [Batch(agents, Mode.IN_TURN)]
        edges = np.flatnonzero(np.diff(compilable, prepend=False, append=False)).reshape(-1, 2)
        cuts = edges[edges[:, 1] - edges[:, 0] >= _SHORTEST_KERNEL_BATCH].ravel()
        parts = enumerate(np.split(agents, cuts))
        return [
            Batch(part, Mode.BY_KERNEL if k % 2 else Mode.IN_TURN) for k, part in parts if len(part)
        ]

    @cached_property
    def _crowds(self) -> Indices:
        """For each agent, 2 · its strategy's code, plus 1 if it is `linear`. −1 for no crowd."""
        match, board, strategies = self._match, self._board, self._match.by_row.strategies
        linear = match.solved(board) & match.setting.cost_table.built_in
        basic = match.basic & (board.direction is not None and not self._delayed)
        able = strategies.each(lambda s: bool(declared(s, "elementwise"))) & (linear | basic)
        return np.where(able, 2 * strategies.codes + linear, -1)

    @cached_property
    def _random(self) -> Mask:
        return self._match.by_row.strategies.each(lambda s: not declared(s, "deterministic"))

    def _parts(self, agents: Indices) -> list[Section | int]:
        """The parts of a batch of agents who decide at once, or none if it has no section."""
        if len(agents) < MANY or _repeats(agents):
            return []
        crowds = self._crowds[agents]
        drawers = crowds[self._random[agents]]
        if len(drawers) and drawers.min() < drawers.max():  # they must draw in the order of turns
            crowds[self._random[agents]] = -1
        sections: list[Section | int] = []
        alone = np.ones(len(agents), dtype=bool)
        for crowd in np.flatnonzero(np.bincount(crowds + 1)[1:] >= MANY).tolist():
            turns = np.flatnonzero(crowds == crowd)
            alone[turns] = False
            sections += self._sections(agents, turns, bool(crowd % 2))
        return [*sections, *np.flatnonzero(alone).tolist()] if sections else []

    def _sections(self, agents: Indices, turns: Indices, linear: bool) -> Iterator[Section]:
        """One crowd, in sections small enough for Ctrl-C and time limits to stay responsive."""
        setting = self._match.setting
        rows, width = len(setting.y), setting.x.shape[1] + 10
        if linear:
            each = width if setting.row_each else setting.sizes[agents[turns]].mean() * width**2
        else:
            each = self._board.move_work or rows * width**2
        length = max(MANY, int(WORK_PER_CALL / each))
        for start in range(0, len(turns), length):
            part = turns[start : start + length]
            yield Section(part, setting.group(agents[part]), linear)


def _repeats(agents: Indices) -> bool:
    if agents.max() > 16 * len(agents):
        return len(np.unique(agents)) < len(agents)
    return bool(np.bincount(agents).max() > 1)


class Decider:
    """Shows agents the live `board` or, with a `delay`, one of that many rounds ago.

    It never moves the live board.
    """

    def __init__(self, match: Match, board: Board, state: StrategyState, delay: int | None) -> None:
        if (delay or 0) * (rows := len(board.reports)) > MAX_DELAYED_REPORTS:
            raise ValueError(
                f"a delay of {delay:,} rounds on {rows:,} rows is too long:"
                f" their product may be at most {MAX_DELAYED_REPORTS:,}"
            )
        self._match, self._live, self.state = match, board, state
        #: With a delay, the reports at the end of the last rounds. Agents see the oldest.
        self.past: deque[Array] = deque()
        if delay is not None:
            self.past = deque([board.reports.copy()] * (delay + 1), maxlen=delay + 1)
        self.seen = match.board(board.reports) if self.past else board
        #: Which agents are best responders, and no more.
        self.best: Mask = match.by_row.strategies.each(is_best_responder)
        #: For each strategy tried on arrays, whether it gave what it gives an agent at a time.
        self._agrees: dict[int, bool] = {}
        #: The largest gap on which an agent stays.
        self.ignore = 0.0

    def begin_round(self) -> None:
        """Bring what agents see, and the gap that they ignore, up to date."""
        tolerance = self._match.tolerance(self._live)
        self.ignore = min(_MARGIN * tolerance, tolerance - self._match.setting.rounding / 4)
        if self.past:
            self.seen.reset(self.past[0])

    def end_round(self) -> None:
        """Note the reports that delayed agents will come to see."""
        if self.past:
            self.past.append(self._live.reports.copy())

    def one(self, player: int, rows: int | Indices) -> Values:
        """A player's next report. It knows its own standing one, however old the others are."""
        seen = self.seen
        view = AgentView(self._match, seen, self.state, self.ignore, player, rows)
        if seen is self._live or np.array_equal(seen.reports[rows], self._live.reports[rows]):
            return view.best_response() if self.best[player] else view.checked(view.strategy(view))
        stale = seen.reports[rows]
        seen.move(rows, self._live.reports[rows])
        try:
            return view.checked(view.strategy(view))
        finally:
            seen.move(rows, stale)

    def many(self, section: Section) -> Array:
        """The next reports of a section's agents, on all their rows.

        A strategy that proves not to be elementwise after all is asked an agent at a time.
        """
        agents = section.group.agents
        kind = self._match.by_row.strategies.codes.item(agents.item(0))
        if kind not in self._agrees:
            generator, scale = self.state.rng.bit_generator, self._match.setting.scale
            draws, notes = generator.state, self.state.notes.copy()
            alone = self._each(agents[:_PROBES])
            generator.state, self.state.notes = draws, notes.copy()
            reports = self._at_once(section)
            self._agrees[kind] = np.allclose(reports[: len(alone)], alone, 1e-9, 1e-9 * scale)
            if self._agrees[kind]:
                return reports
            generator.state, self.state.notes = draws, notes
        return self._at_once(section) if self._agrees[kind] else self._each(agents)

    def _each(self, agents: Indices) -> Array:
        rows = self._match.players.rows
        return np.hstack([self.one(agent, rows(agent)) for agent in agents.tolist()])

    def _at_once(self, section: Section) -> Array:
        given = self.state, self.ignore, section.group
        view = (
            LinearCrowdView(self._match, self.seen, *given, self._live.reports)
            if section.linear
            else CrowdView(self._match, self.seen, *given)
        )
        return view.checked(view.strategy(view))
