"""The view of many agents who decide at once. Each value has an entry for each of their rows."""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any, NoReturn, cast

import numpy as np

from ...agents.strategy import AnyStrategy, strategy_name
from ...games import Board
from ...games.setting import Group
from ...support.arrays import Array, Indices, Mask, Values
from ...support.interrupts import check_time
from ..core.match import Match
from .view import AgentView, RowsView, StrategyState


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
        total = group.by_agent(np.add, terms.cost(errors, made - self.label))
        return np.asarray(group.by_row(total if group.sizes is None else total / group.sizes))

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
