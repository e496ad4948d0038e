"""Exact best responses to the rules that treat each coordinate by itself."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ...support.arrays import ALL, Array, Indices, Rows, Values, clip
from ..board import NATIVE_TOL, Board, Fitting, Prospect, Reply
from ..setting import Setting

#: Gives the reports of one rank, from 0, in each coordinate. Past the ends they are infinite.
Ranked: TypeAlias = Callable[[int], Array]
#: Agents who stay are asked in blocks of this many, which costs hardly more than asking one.
_BLOCK = 64


class CoordinateBoard(Board):
    """A rule that picks each coordinate from that coordinate's sorted reports.

    An agent moves it by `slope` times its own move inside a window that the others' reports fix,
    and not at all outside. So it can bring every coordinate nearest its peak at once.
    """

    tol = NATIVE_TOL
    move_work = 50_000
    slope = 1.0

    def __init__(self, mechanism: Fitting, setting: Setting, reports: Array) -> None:
        self._width = setting.dimensions or 1
        self._peaks, self._lo, self._hi = map(self._points, (setting.peaks, setting.lo, setting.hi))
        super().__init__(mechanism, setting, reports)

    def _place(self) -> Array:
        """The point that the rule picks."""
        raise NotImplementedError

    def _window(self, others: Ranked) -> tuple[Array, Array]:
        """The ends of an agent's window."""
        raise NotImplementedError

    def _points(self, values: Array) -> Array:
        return values.reshape(-1, self._width)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        ends = np.full((self._width, 1), np.inf)
        columns = np.sort(self._points(self.reports).T)
        self._sorted = np.ascontiguousarray(np.hstack([-ends, columns, ends]))
        self._forget()

    def _forget(self) -> None:
        self._now: Array | None = None
        self._block: tuple[int, Array, Array] | None = None

    def move(self, rows: Rows, report: Values) -> None:
        if np.size(self.reports[rows]) > _BLOCK or isinstance(rows, slice):
            self.reports[rows] = report
            self.reset(self.reports)
            return
        before = np.atleast_1d(self.reports[rows]).tolist()
        self.reports[rows] = report
        for row, old in zip(np.atleast_1d(rows).tolist(), before, strict=True):
            _replace_sorted(self._sorted[row % self._width], old, self.reports.item(row))
        self._forget()

    @property
    def _current(self) -> Array:
        if self._now is None:
            self._now = self._place()
        return self._now

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        if isinstance(rows, slice):
            rows = np.arange(len(self.reports))[rows]
        place, coordinates = self._current, rows % self._width
        if report is not None:
            first = int(np.min(rows)) // self._width
            if np.max(rows) // self._width != first:
                return super().prospect(rows, report)
            own = self._points(self.reports)[first]
            new, (low, high) = own.copy(), self._own_window(own)
            new[coordinates] = report
            place = place + self.slope * (new.clip(low, high) - own.clip(low, high))
        return [(1.0, place[coordinates])]

    def _own_window(self, own: Array) -> tuple[Array, Array]:
        def others(rank: int) -> Array:
            at = self._sorted[:, rank + 1]
            return np.where(at < own, at, self._sorted[:, rank + 2])

        return self._window(others)

    def nearest_replies(self, agents: Indices | slice) -> tuple[Array, Array]:
        """Each agent's best point to report, and its gap. Where it is indifferent, it stays."""
        own, peaks = self._points(self.reports)[agents], self._peaks[agents]
        low, high = self._own_window(own)
        pull, counted = peaks - self._current, clip(own, low, high)
        wanted = peaks if self.slope == 1 else clip(counted + pull / self.slope, low, high)
        best = clip(wanted, self._lo[agents], self._hi[agents])
        gaps = np.minimum(np.abs(pull), np.abs(clip(best, low, high) - counted))
        return np.where(gaps > self.setting.rounding / 16, best, own), gaps.max(axis=1)

    def nearest_reply(self, agent: int) -> Reply:
        """`nearest_replies`, for one agent."""
        if self._block is None or not 0 <= agent - self._block[0] < _BLOCK:
            self._block = agent, *self.nearest_replies(slice(agent, agent + _BLOCK))
        first, reports, gaps = self._block
        report = reports[agent - first]
        return Reply(report.copy() if self._width > 1 else report[0], gap=gaps.item(agent - first))


def _replace_sorted(values: Array, old: float, new: float) -> None:
    was, place = int(values.searchsorted(old)), int(values.searchsorted(new))
    if place > was:
        values[was : place - 1] = values[was + 1 : place]
        values[place - 1] = new
    else:
        values[place + 1 : was + 1] = values[place:was]
        values[place] = new
