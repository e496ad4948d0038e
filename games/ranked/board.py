"""Means, trimmed means and medians in play. A coordinate of a point is played as an item.

The others' marks on an item fix a window [a, b], and a mark r counts as clip(r, a, b). The item's
value is linear in that, unless a trim may split a row's weight.
"""

from functools import cached_property
from typing import Any

import numpy as np

from ...support.arrays import ALL, Array, Indices, Mask, Rows, Values, clip
from ..board import NATIVE_TOL, WORK_PER_CALL, Fitting, Moves, Prospect, Reply, report_gap
from ..costs import CostTerms, best_report
from ..monotone import MonotoneBoard
from ..setting import Setting
from ..truthful import peak_reports
from . import turns
from .middle import AnyMiddle, Middle

#: Up to this many rows, turns are taken without compiling anything.
_FEW_TURNS = 50
#: Up to this many, a move sorts every mark afresh, which needs no compiling either.
_FEW_MARKS = 2000
#: Agents that stay are asked in blocks of this many, which costs hardly more than asking one.
_BLOCK = 64


def board_of(rule: Fitting, setting: Setting, reports: Array, middle: AnyMiddle) -> "MiddleBoard":
    """The quickest board that is right for `middle`."""
    if isinstance(middle, Middle):
        return RankedBoard(rule, setting, reports, middle)
    kind = ClippedBoard if middle.share in (0, 0.5) else MiddleBoard
    return kind(rule, setting, reports, middle)


class MiddleBoard(MonotoneBoard):
    """The board of any middle. It knows each row's window, so a gap costs no fit.

    Under a median, of equally good marks an agent takes its peak.
    """

    tol = NATIVE_TOL

    def __init__(self, mechanism: Fitting, setting: Setting, reports: Array, middle: Any) -> None:
        self._middle = middle
        self.move_work: float = 200_000 + 60 * len(reports)
        super().__init__(mechanism, setting, reports, middle.items)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._marks = self._middle.ranked(self.reports)
        self._values = self._middle.means(self._marks)
        self._block: tuple[int, Array, Array] | None = None

    def move(self, rows: Rows, report: Values) -> None:
        self.reports[rows] = report
        self.reset(self.reports)

    @cached_property
    def needs_bounds(self) -> bool:
        return bool((self._kept(ALL) > 1).any())

    def values(self, reports: Array) -> Array:
        return np.asarray(self._middle.values(reports))

    def _kept(self, rows: Rows) -> Values:
        return self._middle.kept_beside(rows)

    def predictions(self, rows: Rows = ALL) -> Values:
        return self._values[self._item[rows]]

    def _counted(self, rows: Rows) -> tuple[Values, Values, Values]:
        """What each row's mark counts as, and the least and the most that it could count as."""
        a, b = self._middle.window(self._marks, rows, mark := self.reports[rows])
        return clip(mark, a, b), a, b

    def _reach(self, rows: Rows) -> tuple[Values, Values, Values]:
        """`_counted`, within each row's bounds."""
        now, a, b = self._counted(rows)
        return now, clip(self.setting.lo[rows], a, b), clip(self.setting.hi[rows], a, b)

    def gaps(self, rows: Rows = ALL) -> Values:
        return report_gap(self.setting.peaks[rows] - self.predictions(rows), *self._reach(rows))

    _gaps_apart = gaps

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        """Skip a block of content rows, on arrays, up to the first that moves."""
        rows = order[first % len(order) :][: min(last - first, 8 * _BLOCK)]
        for place in np.flatnonzero(self.gaps(rows) > tol).tolist():
            row = int(rows[place])
            if (report := self.aim(row)) is not None and report != self.reports[row]:
                self.move(row, report)
                return Moves(first + place + 1, np.array([first + place]), np.array([report]))
        return Moves(first + len(rows), rows[:0], np.empty(0))

    def firm(self, strategic: Mask) -> Array | None:
        """Under a median, all report their peaks."""
        setting, median = self.setting, self._kept(ALL) == 1
        if median.all():
            return peak_reports(setting, strategic) if self._mark_once(strategic) else None
        if (reports := super().firm(strategic)) is None or not median.any():
            return reports
        return np.where(median, peak_reports(setting, strategic), reports)


class ClippedBoard(MiddleBoard):
    """Each value is linear in each clipped mark, so best responses have a closed form."""

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        if report is None:
            return [(1.0, self.predictions(rows))]
        if self._distinct(rows):
            (now, a, b), kept = self._counted(rows), self._kept(rows)
            return [(1.0, (self.predictions(rows) * kept - now + clip(report, a, b)) / kept)]
        standing, values = self.reports[rows].copy(), self.predictions(rows)
        try:
            self.move(rows, report)
            return [(1.0, self.predictions(rows))]
        finally:
            self.move(rows, standing)
            self._values[self._item[rows]] = values  # to the last digit

    def shift(self, rows: Rows, step: Values) -> Values | None:
        if not self._distinct(rows):
            return None
        now, a, b = self._counted(rows)
        return (clip(self.reports[rows] + step, a, b) - now) / self._kept(rows)

    def free_marks(self, rows: Rows) -> tuple[Values, Values]:
        """Each row's best mark and its gap, if it alone changes and lies are free."""
        setting, (now, a, b), kept = self.setting, self._counted(rows), self._kept(rows)
        peaks, lo, hi = setting.peaks[rows], setting.lo[rows], setting.hi[rows]
        pull = peaks - self.predictions(rows)
        bound = np.where(pull > 0, hi, lo)
        utmost = clip(bound, a, b)
        room, miss = abs(utmost - now), abs(pull)
        best = np.where(np.isfinite(bound), bound, utmost)
        best = np.where(room > kept * (miss + setting.rounding / 4), now + kept * pull, best)
        best = np.where(kept == 1, clip(peaks, lo, hi), best)
        gaps = np.minimum(miss, room)
        moves = gaps > setting.rounding / 2
        return np.where(moves, best, self.reports[rows])[()], gaps * moves

    def nearest_replies(self, agents: Indices) -> tuple[Array, Array]:
        """As in `ReachesNearest`."""
        width = self.setting.dimensions or 1
        points, gaps = self.free_marks(agents[:, None] * width + np.arange(width))
        return points, gaps.max(axis=1)

    def nearest_reply(self, agent: int) -> Reply:
        """As in `ReachesNearest`."""
        if self._block is None or not 0 <= agent - self._block[0] < _BLOCK:
            last = min(agent + _BLOCK, len(self.setting.sizes))
            self._block = agent, *self.nearest_replies(np.arange(agent, last))
        first, points, gaps = self._block
        return Reply(points[agent - first].copy(), gap=gaps.item(agent - first))

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        choices, free = self.setting.choices, not np.any(terms.lie_cost)
        if (free and choices is None) or not self._distinct(rows):
            return super().best_response(rows, terms)
        if choices is not None:
            return Reply(self._cheapest(rows, terms, choices[rows].T), unique=True)
        return Reply(self._costly_marks(rows, terms), unique=True)

    def _costly_marks(self, rows: Rows, terms: CostTerms) -> Values:
        """A lie outside [a, b] buys nothing, so the best mark is inside or is the truth."""
        setting, (now, least, most) = self.setting, self._reach(rows)
        labels, miss = setting.y[rows], setting.peaks[rows] - self.predictions(rows)
        inside = np.vectorize(best_report, otypes=[float])(
            now, labels, miss, 1 / self._kept(rows), least, most, *terms
        )
        inside = np.where(least < most, inside, labels)
        return self._cheapest(rows, terms, np.array([inside, labels]))

    def _cheapest(self, rows: Rows, terms: CostTerms, options: Array) -> Values:
        """Each row's best option. Those that rounding cannot rank count as equally good."""
        setting, (now, a, b), kept = self.setting, self._counted(rows), self._kept(rows)
        errors = self.predictions(rows) - setting.peaks[rows] + (clip(options, a, b) - now) / kept
        lies = options - setting.y[rows]
        enough = terms.cost(errors + np.copysign(setting.rounding, errors), lies).min(axis=0)
        at_bound = (options == options.min(axis=0)) | (options == options.max(axis=0))
        dislike = np.select(
            [
                terms.cost(errors, lies) > enough,
                options == self.reports[rows],
                at_bound & (kept > 1),
            ],
            [np.inf, -2, -1],
            abs(options - setting.peaks[rows]),
        )
        return np.take_along_axis(options, dislike.argmin(axis=0)[None], axis=0)[0]


class RankedBoard(ClippedBoard):
    """The board of a `Middle`, which keeps its marks in order as they change."""

    def __init__(
        self, mechanism: Fitting, setting: Setting, reports: Array, middle: Middle
    ) -> None:
        super().__init__(mechanism, setting, reports, middle)
        self.move_work, self._compiled = 500 + middle.items.counts.max() / 10, False

    @property
    def _ranking(self) -> turns.Ranking:
        middle = self._middle
        places = middle.start, middle.first, middle.top, middle.end
        return turns.Ranking(self._marks, self._values, *places)

    def move(self, rows: Rows, report: Values) -> None:
        rows, count = self._numbers(rows), len(self.reports)
        old, self._block = self.reports[rows], None
        self.reports[rows] = report
        if count <= _FEW_MARKS or len(rows) * self.move_work > 200 * count:
            self.reset(self.reports)
        else:
            replace_each, _ = turns.kernels()
            replace_each(self._ranking, self._item[rows], old, self.reports[rows])

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        """The rest of this pass. No move overshoots a peak, so lone moves cannot cycle."""
        setting, play = self.setting, turns.take_turns
        most = min(last - first, 1 + int(WORK_PER_CALL / self.move_work))
        rows = np.array(order[first % len(order) :][:most], dtype=np.intp)
        if len(self.reports) > _FEW_TURNS:
            if not (self._compiled or (self.gaps(rows) > tol).any()):
                return Moves(first + len(rows), rows[:0], np.empty(0))
            self._compiled, (_, play) = True, turns.kernels()
        before, after = np.empty((2, len(rows)))
        wants = setting.peaks[rows], setting.lo[rows], setting.hi[rows]
        limits = max(tol, setting.rounding / 2), setting.rounding
        play(self._ranking, self.reports, rows, self._item[rows], *wants, *limits, before, after)
        self._values, self._block = self._middle.means(self._marks), None  # so that none drifts
        steps = np.abs(after - before)
        moved = np.flatnonzero(steps)
        return Moves(first + len(rows), first + moved, after[moved], stride=float(steps.max()))

    @cached_property
    def needs_bounds(self) -> bool:
        middle = self._middle
        most = middle.items.most_by_one_agent(self.setting.owner)
        return bool(((middle.kept > 1) & (middle.low < most)).any())
