"""Trimmed means and medians in play, item by item.

The others' marks on an item fix a range [a, b], and a mark r counts as clip(r, a, b). The item's
value is linear in that, so an agent with one mark on each item has a best response in closed form.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...support.arrays import ALL, Array, Indices, Rows, Values, clip
from ..board import NATIVE_TOL, Board, Moves, Prospect, Reply, report_gap
from ..costs import CostTerms, best_report
from ..mechanism import Mechanism
from ..setting import Setting
from .middle import ABOVE, BELOW, FIRST, LAST, TOTAL, Middle

if TYPE_CHECKING:
    from .tournament import Tournament

_HALVINGS = 64
_MOST_TURNS = 200_000


class PanelBoard(Board):
    """The board of a `Middle`.

    Of equally good marks an agent takes the one nearest its present mark, or its peak if the rule
    `elicits_peaks`. A turn takes time in proportion to the agent's own marks.
    """

    tol = NATIVE_TOL
    move_work = 500.0

    def __init__(
        self,
        mechanism: Mechanism,
        setting: Setting,
        reports: Array,
        middle: Middle,
        elicits_peaks: bool = False,
    ) -> None:
        self._middle, self._item, self._elicits_peaks = middle, middle.items.codes, elicits_peaks
        self._kept = middle.kept[self._item]
        self.direction = np.ones(len(reports))
        super().__init__(mechanism, setting, reports)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._summary = self._middle.summary(self.reports)
        self._trees: Tournament | None = None

    def move(self, rows: Rows, report: Values) -> None:
        from .tournament import change

        trees, moved = self._tournament(), self._numbers(rows)
        self.reports[rows] = report
        change(trees, self._summary, self._item[moved], moved, self.reports[moved])

    def _tournament(self) -> "Tournament":
        from .tournament import tournament  # only play needs Numba

        self._trees = self._trees or tournament(self._middle, self.reports)
        return self._trees

    def take_turns(self, order: Indices, first: int, last: int, tol: float) -> Moves:
        """The rest of this pass. No move overshoots a peak, so lone moves cannot cycle."""
        rows = order[first % len(order) :][: min(last - first, _MOST_TURNS)]
        if self._trees is None and not (self.gaps(rows) > tol).any():
            return Moves(first + len(rows), rows[:0], np.empty(0))
        from .tournament import take_turns

        setting, state = self.setting, (self._tournament(), self._summary, self._item[rows], rows)
        wants = setting.peaks[rows], setting.lo[rows], setting.hi[rows]
        tol = max(tol, setting.rounding / 2)
        before, made = take_turns(*state, *wants, tol, self._elicits_peaks)
        steps = np.abs(made - before)
        turns = np.flatnonzero(steps)
        self.reports[rows] = made
        return Moves(first + len(rows), first + turns, made[turns], stride=float(steps.max()))

    def _numbers(self, rows: Rows) -> Indices:
        every = isinstance(rows, slice)
        return np.arange(len(self.reports))[rows] if every else np.array(rows, np.intp, ndmin=1)

    @cached_property
    def _most_by_one_agent(self) -> int:
        setting, items = self.setting, self._middle.items
        return setting.remember("most on an item", lambda: items.most_by_one_agent(setting.owner))

    @property
    def needs_bounds(self) -> bool:
        middle = self._middle
        return bool(((middle.kept > 1) & (middle.low < self._most_by_one_agent)).any())

    def _distinct(self, rows: Rows) -> bool:
        """Whether no two of `rows` mark the same item."""
        if isinstance(rows, int):
            return True
        items = np.sort(self._item[rows])
        return bool((items[1:] != items[:-1]).all())

    def refit(self, reports: Array) -> Prospect:
        return [(1.0, self._middle.values(reports)[self._item])]

    def predictions(self, rows: Rows = ALL) -> Values:
        return self._summary[self._item[rows], TOTAL] / self._kept[rows]

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        if report is None:
            return [(1.0, self.predictions(rows))]
        if self._distinct(rows):
            now, a, b = self._counted(rows)
            others = self._summary[self._item[rows], TOTAL] - now
            return [(1.0, (others + clip(report, a, b)) / self._kept[rows])]
        standing, items = self.reports[rows].copy(), self._item[rows]
        summary = self._summary[items]
        try:
            self.move(rows, report)
            return [(1.0, self.predictions(rows))]
        finally:
            self.move(rows, standing)
            self._summary[items] = summary  # to the last digit, though the sums are reordered

    def _counted(self, rows: Rows) -> tuple[Values, Values, Values]:
        """What each row's mark counts as, and the least and the most that it could count as."""
        mark, item = self.reports[rows], self._summary[self._item[rows]].T
        a = np.where(mark <= item[BELOW], item[FIRST], item[BELOW])
        b = np.where(mark >= item[ABOVE], item[LAST], item[ABOVE])
        return clip(mark, a, b), a, b

    def _reach(self, rows: Rows) -> tuple[Values, Values, Values]:
        """`_counted`, within each row's bounds."""
        now, a, b = self._counted(rows)
        return now, clip(self.setting.lo[rows], a, b), clip(self.setting.hi[rows], a, b)

    def shift(self, rows: Rows, step: Values) -> Values | None:
        if not self._distinct(rows):
            return None
        now, a, b = self._counted(rows)
        return (clip(self.reports[rows] + step, a, b) - now) / self._kept[rows]

    def gaps(self, rows: Rows = ALL) -> Values:
        return report_gap(self.setting.peaks[rows] - self.predictions(rows), *self._reach(rows))

    def aim(self, row: int) -> float | None:
        report, gap = self._free_marks(row)
        return float(report) if gap else None

    def _free_marks(self, rows: Rows) -> tuple[Values, float]:
        """The best marks on distinct items if lies are free, and the largest gap."""
        setting, (now, least, most) = self.setting, self._reach(rows)
        pull = setting.peaks[rows] - self.predictions(rows)
        if self._elicits_peaks:
            best = clip(setting.peaks[rows], setting.lo[rows], setting.hi[rows])
        else:
            best = clip(now + self._kept[rows] * pull, least, most)
        gaps = report_gap(pull, now, least, most)
        moves = gaps > setting.rounding / 2
        return np.where(moves, best, self.reports[rows])[()], float((gaps * moves).max())

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        choices, free = self.setting.choices, not np.any(terms.lie_cost)
        if not self._distinct(rows):
            return self._pull_together(self._numbers(rows), terms) if free else None
        if choices is not None:
            return Reply(self._cheapest(rows, terms, choices[rows].T))
        if free:
            report, gap = self._free_marks(rows)
            return Reply(report, unique=True, gap=gap)
        return Reply(self._costly_marks(rows, terms), unique=True)

    def joint_response(
        self, rows: Indices, terms: CostTerms, members: Indices | None = None
    ) -> Reply | None:
        """A coalition's best marks, unless it must search for some that spare its `members`."""
        return self.best_response(rows, terms) if members is None else None

    def _costly_marks(self, rows: Rows, terms: CostTerms) -> Values:
        """A lie outside [a, b] buys nothing, so the best mark is inside or is the truth."""
        setting, (now, least, most) = self.setting, self._reach(rows)
        labels, miss = setting.y[rows], setting.peaks[rows] - self.predictions(rows)
        inside = np.vectorize(best_report, otypes=[float])(
            now, labels, miss, 1 / self._kept[rows], least, most, *terms
        )
        inside = np.where(least < most, inside, labels)
        return self._cheapest(rows, terms, np.array([inside, labels]))

    def _cheapest(self, rows: Rows, terms: CostTerms, options: Array) -> Values:
        """Each row's best option: of those that rounding cannot rank, the nearest to its mark."""
        setting, (now, a, b) = self.setting, self._counted(rows)
        errors = self.predictions(rows) - setting.peaks[rows]
        errors = errors + (clip(options, a, b) - now) / self._kept[rows]
        lies = options - setting.y[rows]
        enough = terms.cost(errors + np.copysign(setting.rounding, errors), lies).min(axis=0)
        steps = np.where(
            terms.cost(errors, lies) <= enough, abs(options - self.reports[rows]), np.inf
        )
        return np.take_along_axis(options, steps.argmin(axis=0)[None], axis=0)[0]

    def _pull_together(self, rows: Indices, terms: CostTerms) -> Reply | None:
        """The best marks for free lies, where some are on the same item.

        The cost is convex in an item's value, and the value is monotone in each mark. So the marks
        on an item all move one way, by the least step after which more would not help.
        """
        setting, marks = self.setting, self.reports[rows]
        if setting.choices is not None:
            return None
        item = np.unique(self._item[rows], return_inverse=True)[1]
        lo, hi, peaks, z = (
            setting.lo[rows],
            setting.hi[rows],
            setting.peaks[rows],
            self.predictions(rows),
        )

        def wants(side: Values, values: Array, margin: float = 0.0) -> Values:
            errors = values - peaks + side * margin
            slopes = side * terms.slopes(np.where(errors, errors, side * 1e-300), 0.0)[0]
            return (np.bincount(item, slopes) < -1e-12 * np.bincount(item, abs(slopes)))[item]

        def after(steps: Array) -> Array:
            return self.prospect(rows, clip(marks + side * steps, lo, hi))[0][1]  # type: ignore[no-any-return]

        side = 1.0 * wants(1, z, setting.rounding) - wants(-1, z, setting.rounding)
        far = (hi - lo).max()
        if far == np.inf:
            far = self._kept[rows].max() * np.ptp(np.append(self.reports, peaks))
        short, long = np.zeros(len(rows)), np.full(len(rows), far)
        utmost = after(long)
        side *= side * (utmost - z) > setting.rounding / self._kept[rows]
        if not side.any():
            return Reply(marks)
        for _ in range(_HALVINGS):
            values = after(steps := (short + long) / 2)
            more = wants(side, values) & (side * (utmost - values) > setting.rounding / 8)
            short, long = np.where(more, steps, short), np.where(more, long, steps)
        report, bound = marks + side * long, np.where(side > 0, hi, lo)
        arrived = (side != 0) & (side * (bound - report) <= self._kept[rows] * setting.rounding / 4)
        return Reply(np.where(arrived, bound, report), unique=True)
