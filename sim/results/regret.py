"""Regret: what an agent would have saved by one fixed report, had the others played as they did."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...agents import Honest
from ...games import Board, NoFit
from ...support.arrays import Array
from ...support.progress import Progress
from ..core.match import Match
from ..core.responses import respond
from ..play.memory import options
from ..play.views import LinearCrowdView, StrategyState

#: How many evenly spaced reports are tried where the best fixed one cannot be solved for.
LEVELS = 21


class Hindsight:
    """Measures every agent alone, coalitions' members too, against fixed reports.

    Those are `levels` options if given, and otherwise all reports, or as many as can be tried.
    """

    def __init__(self, match: Match, levels: int | None = None) -> None:
        alone = match.population.replace(strategy=Honest())
        self._match = match = Match(match.game, alone, match.tol, match.search_budget)
        setting, self._levels = match.setting, levels
        board = match.board(setting.y)
        self._linear = bool(
            board.linear
            and ((match.solved(board) | setting.row_each) & setting.cost_table.built_in).all()
        )
        # A sum of squares under a linear rule is, over many rounds, that at their mean plus a
        # variance which no report of one's own affects.
        self._solved = (
            levels is None
            and self._linear
            and bool((match.solved(board) & setting.cost_table.quadratic).all())
        )
        self._listed = setting.choices is not None and setting.row_each
        open_end = not (np.isfinite(setting.lo) & np.isfinite(setting.hi)).all()
        self._can_respond = self._linear or not (open_end and board.needs_bounds)
        self._everyone = setting.group(np.arange(len(match.by_row)))

    @property
    def against(self) -> str:
        """The fixed reports, in words."""
        if self._solved or self._listed:
            return "every allowed report"
        setting = self._match.setting
        tried = f"{self._levels or LEVELS:,} evenly spaced reports"
        tried = tried if setting.choices is None else "each of the choices"
        if setting.total:
            tried += " on the way to each corner"
        elif not setting.row_each:
            tried += " (the same one on all of an agent's rows)"
        if self._levels:
            return tried
        reply = ", its best response to the others' mean reports" * self._can_respond
        return (
            f"{tried}, the truth{reply} and its last report."
            " Against every allowed report, regret may be larger"
        )

    def regrets(self, states: Callable[[], Iterator[Array]], counts: Sequence[int]) -> Array:
        """For each of `counts`, which ascend, each agent's regret over that many `states()`."""
        match, fixed = self._match, self._fixed_reports(states)
        excess, total = np.zeros((len(fixed), len(match.by_row))), np.zeros(len(match.setting.y))
        found, wanted, board = [], set(counts), None
        with Progress("rounds measured", counts[-1]) as progress:
            for count, reports in enumerate(states(), 1):
                if board is None or not np.array_equal(reports.ravel(), board.reports):
                    board = match.board(reports)
                    saved = match.costs.of_all(board) - self._costs(board, fixed)
                excess += saved
                total += board.reports
                if count in wanted:
                    further = self._gain_over_truth(total / count) if self._solved else 0.0
                    found.append(excess.max(axis=0) / count + further)
                progress.show(count)
        return np.array(found)

    def _fixed_reports(self, states: Callable[[], Iterator[Array]]) -> Array:
        setting = self._match.setting
        if self._solved:
            return setting.y[None]
        spaced = options(setting, np.arange(len(setting.y)), self._levels or LEVELS)
        if self._levels or self._listed:
            return spaced
        total, count = np.zeros(len(setting.y)), 0
        for last in states():
            total, count = total + last.ravel(), count + 1
        mean = setting.nearest_allowed(slice(None), total / count)
        replies = [self._best_responses(self._match.board(mean))] if self._can_respond else []
        return np.vstack([spaced, setting.y, last.ravel(), *replies])

    def _gain_over_truth(self, mean: Array) -> Array:
        board = self._match.board(mean)
        truth, best = self._costs(
            board, np.array([self._match.setting.y, self._best_responses(board)])
        )
        return np.asarray(np.maximum(truth - best, 0.0))

    def _crowd(self, board: Board) -> LinearCrowdView:
        return LinearCrowdView(
            self._match, board, StrategyState(0), 0, self._everyone, board.reports
        )

    def _best_responses(self, board: Board) -> Array:
        match, best = self._match, board.reports.copy()
        if self._linear and match.setting.choices is None:
            best[self._everyone.rows] = self._crowd(board).best_response()
            return best
        for agent in range(len(match.by_row)):
            best[match.players.rows(agent)] = respond(match, board, agent).report
        return best

    def _costs(self, board: Board, fixed: Array) -> Array:
        """Profiles × agents: each agent's cost if it alone made its part of each profile."""
        match, group = self._match, self._everyone
        if self._linear and group.row_each:
            return self._crowd(board).costs(fixed)
        if self._linear:
            crowd = self._crowd(board)
            return np.array([group.by_agent(np.maximum, crowd.cost(r[group.rows])) for r in fixed])
        costs = np.full((len(fixed), len(match.by_row)), np.inf)
        for k, agent in np.ndindex(costs.shape):
            try:
                report = fixed[k, match.players.rows(agent)]
                costs[k, agent] = match.costs.of_player(board, agent, report)
            except NoFit:  # a lie that leaves no fit is no improvement
                continue
        return costs
