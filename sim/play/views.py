"""The simulator's side of `agents.View`, for one player or a crowd. It computes only on request."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from typing import Any, NoReturn, cast

import numpy as np

from ...agents.strategy import AnyStrategy, strategy_name
from ...games import Board
from ...games.board import expected
from ...games.setting import Group
from ...support.arrays import Array, Indices, Mask, Values
from ...support.interrupts import check_time
from ..core.match import Match
from ..core.responses import respond
from .memory import RowNotes, options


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
    def weight(self) -> Values:
        weight = self._match.setting.weight
        return np.ones(np.shape(self._rows))[()] if weight is None else weight[self._rows]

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
    def total(self) -> float | None:
        return self._match.setting.total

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
        if setting.total:
            return np.outer([self.cost(each) for each in options], np.ones(np.size(row)))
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


class CrowdView(RowsView):
    """`agents.View` for a `group` with one elementwise strategy, each as in the basic game.

    What takes a refit is still found an agent at a time.
    """

    _rows: Indices

    def __init__(
        self, match: Match, board: Board, state: StrategyState, ignore: float, group: Group
    ) -> None:
        self._match, self._board, self._state, self._ignore = match, board, state, ignore
        self._setting, self._group, self._rows = match.setting, group, group.rows

    @property
    def strategy(self) -> AnyStrategy:
        return self._match.by_row.strategies[self._group.agents.item(0)]

    @cached_property
    def _standing(self) -> Array:
        return self._board.reports.take(self._rows)

    @cached_property
    def _predicted(self) -> Values:
        return self._board.predictions(self._rows)

    @property
    def report(self) -> Array:
        return self._standing.copy()

    @property
    def prediction(self) -> Array:
        return np.array(self._predicted)

    def what_if(self, report: Values) -> Array:
        return np.array([view.what_if(own) for view, own in self._views(self.shaped(report))])

    def cost(self, report: Values = None) -> Values:
        views = self._views(self._standing if report is None else self.shaped(report))
        return np.array([view.cost(None if report is None else own) for view, own in views])

    def costs(self, options: Values) -> Array:
        views = self._views(np.transpose(options))
        return np.column_stack([view.costs(own.T) for view, own in views])

    def best_response(self, only_if: Values = True) -> Array:
        best = self.report
        asked = np.flatnonzero(np.broadcast_to(only_if, best.shape))
        for place in asked[self._board.gaps(self._rows[asked]) > self._ignore].tolist():
            check_time()
            if (aimed := self._board.aim(self._rows.item(place))) is not None:
                best[place] = aimed
        return best

    @property
    def name(self) -> Hashable:
        self._refuse("name")

    @property
    def memory(self) -> dict[Any, Any]:
        self._refuse("memory")

    def peer(self, name: Hashable) -> None:
        self._refuse("peer")

    def _refuse(self, member: str) -> NoReturn:
        raise ValueError(
            f"strategy {strategy_name(self.strategy)} uses view.{member}, which is one agent's own,"
            " so it cannot be elementwise"
        )

    def _views(self, values: Array) -> Iterator[tuple[AgentView, Values]]:
        """Each agent's own view, with its part of `values`."""
        match, end = self._match, 0
        for agent in self._group.agents.tolist():
            rows = match.players.rows(agent)
            start, end = end, end + np.size(rows)
            own = values[start] if isinstance(rows, int) else values[start:end]
            yield AgentView(match, self._board, self._state, self._ignore, agent, rows), own

    def shaped(self, report: Any) -> Array:
        try:
            if report is None or isinstance(report, str):
                raise TypeError
            values: Array = np.broadcast_to(np.asarray(report, dtype=float), self._rows.shape)
        except (TypeError, ValueError):
            raise ValueError(
                f"strategy {strategy_name(self.strategy)} is elementwise, but gave {report!r},"
                f" not a number for each of {len(self._rows):,} rows"
            ) from None
        if not np.isfinite(values).all():
            for view, own in self._views(values):
                view.shaped(own)
        return values

    def checked(self, report: Any) -> Array:
        """`report`, once it is known to be allowed."""
        values = self.shaped(report)
        if self._setting.allows(self._rows, values):
            return values
        nearest: Array = self._setting.nearest_allowed(self._rows, values)
        if np.abs(nearest - values).max() > self._setting.rounding:
            for view, own in self._views(values):
                view.checked(own)
        return nearest


class LinearCrowdView(CrowdView):
    """The view of any agents with built-in costs that a linear board has solved: all on arrays.

    They see the others' reports on `board`, which may be old, and their own in `standing`.
    """

    def __init__(
        self,
        match: Match,
        board: Board,
        state: StrategyState,
        ignore: float,
        group: Group,
        standing: Array,
    ) -> None:
        super().__init__(match, board, state, ignore, group)
        self._agents, self._is_stale = board.linear.agents, standing is not board.reports
        self._standing = standing.take(group.rows)

    @cached_property
    def _predicted(self) -> Values:
        seen = self._board.predictions(self._rows)
        if not self._is_stale:
            return seen
        since = self._standing - self._board.reports.take(self._rows)
        return seen + self._agents.shifts(self._group, since)

    def what_if(self, report: Values) -> Array:
        steps = self.shaped(report) - self._standing
        return np.asarray(self._predicted + self._agents.shifts(self._group, steps))

    def cost(self, report: Values = None) -> Values:
        group = self._group
        made = self._standing if report is None else self.shaped(report)
        errors = (self._predicted if report is None else self.what_if(made)) - self.peak
        terms = self._setting.cost_table.of(group.by_row(group.agents))
        costs = terms.cost(errors, made - self.label)
        if group.row_each:
            return np.asarray(costs)
        total, weight = (group.by_agent(np.add, each * self.weight) for each in (costs, 1.0))
        return np.asarray(group.by_row(total / weight))

    def costs(self, options: Values) -> Array:
        group, terms = self._group, self._setting.cost_table.of(self._group.agents)
        if group.row_each:
            errors = self._agents.shifts(group, options - self._standing)
            errors += self._predicted - self.peak
            lies = options - self.label if np.any(terms.lie_cost) else 0.0
            return np.asarray(terms.cost(errors, lies))
        sizes, costs = cast(Indices, group.sizes), np.empty(np.shape(options))
        places = np.arange(len(self._rows)) - group.by_row(sizes.cumsum() - sizes)
        for place in range(sizes.max()):  # every agent changes its row in that place
            changed = places == place
            for k, option in enumerate(options):
                costs[k, changed] = self.cost(np.where(changed, option, self._standing))[changed]
        return costs

    def best_response(self, only_if: Values = True) -> Array:
        group = self._group
        best: Array = self._agents.replies(group, self._standing, self._predicted, self._ignore)[0]
        if only_if is True:
            return best
        asked: Mask = group.by_agent(np.logical_or, np.broadcast_to(only_if, best.shape))
        return np.where(group.by_row(asked), best, self._standing)
