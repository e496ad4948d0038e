"""Asking strategies for their reports, on present or on delayed information."""

from collections import deque

import numpy as np

from ...agents.strategy import is_best_responder
from ...games.board import Board
from ...support.arrays import Array, Indices, Mask, Values
from ..core.match import Match
from .batches import Section
from .crowd import CrowdView, LinearCrowdView
from .view import AgentView, StrategyState

#: Agents move on a gap a little under the tolerance, so that rounding cannot leave one content in
#: play and yet failing a fresh certificate.
_MARGIN = 0.99
#: A delay may hold back at most this many reports.
MAX_DELAYED_REPORTS = 50_000_000
#: How many agents of a strategy's first crowd are also asked alone.
_PROBES = 4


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
