"""The simulator's side of `agents.View`. Nothing is computed until a strategy asks."""

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any

import numpy as np

from ...agents.strategy import AnyStrategy, strategy_name
from ...games import Board
from ...games.board import expected
from ...support.arrays import Array, Indices, Values
from ..core.match import Match
from ..core.responses import respond
from .options import options
from .row_notes import RowNotes


class StrategyState:
    """What strategies keep between turns and phases: each agent's memory, and the generator."""

    def __init__(self, seed: int) -> None:
        self.memory: dict[Hashable, dict[Any, Any]] = {}
        self.notes = RowNotes()
        #: Whether a strategy has drawn lots in this round, whatever it declares.
        self.drew = False
        self._seed = seed

    @cached_property
    def rng(self) -> np.random.Generator:
        """The strategies' generator, apart from the scheduler's so neither shifts the other."""
        return np.random.default_rng([self._seed, 1])


class RowsView:
    """What the view of one player and that of a crowd have in common."""

    __slots__ = ("_board", "_ignore", "_match", "_rows", "_state")

    _match: Match
    _board: Board
    _state: StrategyState
    #: The largest gap on which an agent stays.
    _ignore: float
    _rows: int | Indices

    @property
    def x(self) -> Values:
        return self._match.setting.x.take(self._rows, axis=0)

    @property
    def label(self) -> Values:
        return self._match.setting.y[self._rows]

    @property
    def peak(self) -> Values:
        return self._match.setting.peaks[self._rows]

    @property
    def bounds(self) -> tuple[Values, Values]:
        return self._match.setting.lo[self._rows], self._match.setting.hi[self._rows]

    @property
    def scale(self) -> float:
        return self._match.setting.scale

    @property
    def dimensions(self) -> int | None:
        return self._match.setting.dimensions

    @property
    def rng(self) -> np.random.Generator:
        self._state.drew = True
        return self._state.rng

    def rng_if(self, matters: Callable[[], bool]) -> np.random.Generator:
        self._state.drew = self._state.drew or matters()
        return self._state.rng

    def options(self, levels: int) -> Array:
        return options(self._match.setting, self._rows, levels)

    def recall(self, key: Hashable, count: int) -> Array:
        return self._state.notes.read(key, count, self._rows, len(self._board.reports))

    def remember(self, key: Hashable, notes: Array) -> None:
        self._state.notes.write(key, notes, self._rows, len(self._board.reports))

    def allowed(self, report: Values) -> Values:
        return self._match.setting.nearest_allowed(self._rows, self.shaped(report))

    def shaped(self, report: Any) -> Values:
        """`report` as finite numbers, one for each row. A single number serves every row."""
        raise NotImplementedError


class AgentView(RowsView):
    """One player's view. `agents.View` documents each member."""

    __slots__ = ("_player",)

    def __init__(
        self,
        match: Match,
        board: Board,
        state: StrategyState,
        ignore: float,
        player: int,
        rows: int | Indices,
    ) -> None:
        self._match, self._board, self._state = match, board, state
        self._ignore, self._player, self._rows = ignore, player, rows

    @property
    def name(self) -> Hashable:
        name: Hashable = self._match.by_row.names.item(self._player)
        return name

    @property
    def strategy(self) -> AnyStrategy:
        return self._match.by_row.strategies[self._player]

    @property
    def report(self) -> Values:
        return self._board.reports[self._rows]

    @property
    def prediction(self) -> Values:
        return self._board.predictions(self._rows)

    @property
    def memory(self) -> dict[Any, Any]:
        return self._state.memory.setdefault(self.name, {})

    def what_if(self, report: Values) -> Values:
        return expected(self._board.prospect(self._rows, self.shaped(report)))

    def cost(self, report: Values = None) -> float:
        asked = None if report is None else self.shaped(report)
        return self._match.costs.of_player(self._board, self._player, asked)

    def costs(self, options: Values) -> Array:
        board, row, setting = self._board, self._rows, self._match.setting
        options, terms = np.asarray(options, dtype=float), self._match.costs.terms(self._player)
        if not isinstance(row, int):
            now, places = self.report, np.arange(len(row))
            return np.array(
                [[self.cost(np.where(places == k, each, now)) for k in places] for each in options]
            )
        if terms is None or not board.linear:
            return np.array([self.cost(each) for each in options.tolist()])
        errors = self.prediction - setting.peaks[row] + board.shift(row, options - self.report)
        return np.asarray(terms.cost(errors, options - setting.y[row]))

    def best_response(self, only_if: Values = True) -> Values:
        if only_if is not True and not np.any(only_if):
            return self.report
        return respond(self._match, self._board, self._player, self._ignore).report

    def peer(self, name: Hashable) -> "AgentView | None":
        match = self._match
        if (other := match.by_row.positions.get(name)) is None:
            return None
        return AgentView(
            match, self._board, self._state, self._ignore, other, match.players.rows(other)
        )

    def shaped(self, report: Any) -> Values:
        single = isinstance(self._rows, int)
        if single and isinstance(report, float) and report - report == 0:
            return report
        try:
            if report is None or isinstance(report, str) or np.ma.is_masked(report):
                raise TypeError
            values = np.empty(np.size(self._rows))
            values[:] = report
        except (TypeError, ValueError):
            raise self._refusal(f"{report!r}, not a number for each of its rows") from None
        if not np.isfinite(values).all():
            raise self._refusal("NaN" if np.isnan(values).any() else "an infinite report")
        return values[0] if single else values

    def checked(self, report: Any) -> Values:
        """`report`, once it is known to be allowed."""
        report, setting = self.shaped(report), self._match.setting
        if setting.allows(self._rows, report):
            return report
        nearest = setting.nearest_allowed(self._rows, report)
        off = np.atleast_1d(abs(nearest - report))
        if off.max() <= setting.rounding:
            return nearest
        row = np.atleast_1d(self._rows)[off.argmax()]
        value = np.atleast_1d(report)[off.argmax()]
        raise self._refusal(f"{value} in {setting.place(row)}, {setting.refusal(row)}")

    def _refusal(self, what: str) -> ValueError:
        name = strategy_name(self.strategy)
        return ValueError(f"strategy {name} of agent {self.name!r} gave {what}")
