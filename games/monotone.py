"""Best responses and the firm equilibrium of any rule that is `Mechanism.monotone`.

In the firm equilibrium, those who want more report their upper bounds, and those who want less
their lower. On each item at most one row, the pivot, lies between. Neither side could move the
item even together (Renault and Trannoy; Yamamura and Kawasaki).
"""

from collections.abc import Callable
from functools import cached_property
from itertools import count

import numpy as np

from ..support.arrays import ALL, EPS, Array, Indices, Mask, Rows, Values, clip
from ..support.figures import brief
from .board import Board, Fitting, NoDirectMethod, Prospect, Reply
from .costs import CostTerms
from .items import Items, items_of
from .setting import Setting

_HALVINGS = 64
#: A spot check makes three trials for each row, up to this many.
_MOST_TRIALS = 60


class MonotoneBoard(Board):
    """Knows a monotone rule only by its fits, and refuses it if any of them belies the claim.

    A mark that cannot help stays as it is. Otherwise, of equally good marks an agent takes its
    bound if it can.
    """

    def __init__(
        self, mechanism: Fitting, setting: Setting, reports: Array, items: Items | None = None
    ) -> None:
        self._items = items or items_of(setting)
        self._item, self.direction = self._items.codes, np.ones(len(reports))
        super().__init__(mechanism, setting, reports)

    def values(self, reports: Array) -> Array:
        """Each item's value, from a fresh fit."""
        (_, predictions), *others = super().refit(reports)
        values = np.empty(len(self._items.counts))
        values[self._item] = predictions
        if others or np.abs(predictions - values[self._item]).max() > self._slack:
            raise self._false(f"gives an item several values at the reports {brief(reports)}")
        return values

    def refit(self, reports: Array) -> Prospect:
        return [(1.0, self.values(reports)[self._item])]

    @cached_property
    def _slack(self) -> float:
        """How far a fit may seem to belie the claim."""
        widest = max(-self.setting.lo.min(), self.setting.hi.max())
        return float(self.tol * self.setting.scale + 16 * EPS * widest)

    def _false(self, witness: str) -> ValueError:
        return ValueError(f"{self.mechanism!r} claims to be monotone, but it {witness}")

    def spot_check(self) -> None:
        """Try single changes near the truth, and then near random reports. It spends the board."""
        rng, lo, hi = np.random.default_rng(0), self.setting.lo, self.setting.hi
        trials, searches = min(3 * len(lo), _MOST_TRIALS), 2
        for trial in range(trials):
            if trial == 2 * trials // 3:
                self.reset(rng.uniform(lo, hi))
            row = rng.integers(len(lo), size=1)
            mark = (lo[row], hi[row], rng.uniform(lo[row], hi[row]))[trial % 3]
            before, after = self.predictions(row), self._after(row, mark)
            if searches and abs(after - before) > self._slack:  # no value between may be skipped
                self._meet(row, mark, after, before + (after - before) / np.e)
                searches -= 1

    def _numbers(self, rows: Rows) -> Indices:
        every = isinstance(rows, slice)
        return np.arange(len(self.reports))[rows] if every else np.array(rows, np.intp, ndmin=1)

    def _distinct(self, rows: Rows) -> bool:
        """Whether no two of `rows` mark the same item."""
        if isinstance(rows, int):
            return True
        items = np.sort(self._item[rows])
        return bool((items[1:] != items[:-1]).all())

    def _kept(self, rows: Rows) -> Values:
        """About how far each row's mark must go to move its item by 1. Under a median it is 1."""
        return self._items.counts[self._item[rows]]

    def _after(self, rows: Indices, marks: Array) -> Array:
        """The values of different items, if one row on each changed to its mark."""
        reports, items = self.reports.copy(), self._item[rows]
        reports[rows] = marks
        before, after = self.predictions(), self.values(reports)
        rise, ways = after[self._item] - before, np.zeros(len(after))
        ways[items] = np.sign(marks - self.reports[rows])
        if (odd := (abs(rise) > self._slack) & (rise * ways[self._item] <= 0)).any():
            row = int(odd.argmax())
            causes = rows[items == self._item[row]] if ways[self._item[row]] else rows
            cause = causes[abs(reports - self.reports)[causes].argmax()]
            changed = self.setting.place(cause)
            raise self._false(
                f"moves its value for {self.setting.place(row)} from {before[row]:.7g} to"
                f" {before[row] + rise[row]:.7g} when, among the reports {brief(self.reports)},"
                f" {changed} goes from {self.reports[cause]:.7g} to {reports[cause]:.7g}"
            )
        return after[items]

    def _meet(self, rows: Indices, far: Array, beyond: Array, goals: Array) -> Array:
        """The marks that bring different items to their `goals`, which `far` marks go `beyond`.

        It bisects. Every other step follows the secant, which ends it at once on a straight piece.
        """
        setting, near = self.setting, self.reports[rows]
        short, past = self.predictions(rows) - goals, beyond - goals
        for step in count():
            miss = np.minimum(abs(short), abs(past))
            narrow = abs(far - near) <= 2 * EPS * np.maximum(abs(near), setting.scale)
            if (narrow | (miss <= setting.rounding / 4)).all():
                break
            share = 0.5 if step % 2 else short / (short - past)
            marks = clip(near + share * (far - near), setting.lo[rows], setting.hi[rows])
            errors = self._after(rows, marks) - goals
            early = np.sign(errors) == np.sign(short)
            near, short = np.where(early, (marks, errors), (near, short))
            far, past = np.where(early, (far, past), (marks, errors))
        if miss.max() > self._slack:
            k = miss.argmax()
            raise self._false(
                f"jumps from {goals[k] + short[k]:.7g} to {goals[k] + past[k]:.7g} when, among the"
                f" reports {brief(self.reports)}, {setting.place(rows[k])} passes {near[k]:.7g}"
            )
        return np.where(abs(short) < abs(past), near, far)

    def _bound(self, rows: Rows) -> Values:
        """Each row's bound on the side of its peak."""
        setting = self.setting
        up = setting.peaks[rows] > self.predictions(rows)
        return np.where(up, setting.hi[rows], setting.lo[rows])

    def _gaps_apart(self, rows: Indices) -> Array:
        """`gaps` on different items. One fit shows which of the rows can move theirs at all."""
        gaps: Array = super().gaps(rows)
        if (unsure := gaps > self.setting.rounding / 2).any():
            rows = rows[unsure]
            change = self._after(rows, self._bound(rows)) - self.predictions(rows)
            gaps[unsure] *= abs(change) > self.setting.rounding / 4
        return gaps

    def gaps(self, rows: Rows = ALL) -> Values:
        gaps = super().gaps(numbers := self._numbers(rows))
        for place in np.flatnonzero(gaps > self.setting.rounding / 2):
            gaps[place] = self._gaps_apart(numbers[[place]])[0]
        return gaps[0] if isinstance(rows, int) else gaps

    def free_marks(self, rows: Rows) -> tuple[Values, Values]:
        """Each row's best mark and its gap, if lies are free and the rows mark different items."""
        numbers = self._numbers(rows)
        best, gaps = self.reports[numbers], self._gaps_apart(numbers)
        if (moves := gaps > self.setting.rounding / 2).any():
            movers = numbers[moves]
            marks, peaks = self._bound(movers), self.setting.peaks[movers]
            utmost = self._after(movers, marks)
            over = (utmost - peaks) * np.sign(peaks - self.predictions(movers))
            if (far := over > self.setting.rounding / 4).any():
                marks[far] = self._meet(movers[far], marks[far], utmost[far], peaks[far])
            best[moves] = marks
        return (best[0], gaps[0] * moves[0]) if isinstance(rows, int) else (best, gaps * moves)

    def aim(self, row: int) -> float | None:
        report, gap = self.free_marks(row)
        return float(report) if gap else None

    def nearest_reply(self, agent: int) -> Reply:
        """As in `ReachesNearest`."""
        width = self.setting.dimensions or 1
        point, gaps = self.free_marks(agent * width + np.arange(width))
        return Reply(point, gap=float(gaps.max()))

    def nearest_replies(self, agents: Indices) -> tuple[Array, Array]:
        """As in `ReachesNearest`."""
        replies = [self.nearest_reply(agent) for agent in agents.tolist()]
        return np.array([r.report for r in replies]), np.array([r.gap for r in replies])

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        if np.any(terms.lie_cost) or self.setting.choices is not None:
            return None
        if not self._distinct(rows):
            return self._pull_together(self._numbers(rows), terms)
        report, gaps = self.free_marks(rows)
        return Reply(report, unique=True, gap=float(gaps.max()))

    def joint_response(
        self, rows: Indices, terms: CostTerms, members: Indices | None = None
    ) -> Reply | None:
        """A coalition's best marks, unless it must search for some that spare its `members`."""
        return self.best_response(rows, terms) if members is None else None

    def _pull_together(self, rows: Indices, terms: CostTerms) -> Reply:
        """The best marks for free lies, where some are on the same item.

        The cost is convex in an item's value, and the value is monotone in each mark. So the marks
        on an item all move one way, by the least step after which more would not help.
        """
        setting, marks = self.setting, self.reports[rows]
        item = np.unique(self._item[rows], return_inverse=True)[1]
        lo, hi, peaks = setting.lo[rows], setting.hi[rows], setting.peaks[rows]
        z, kept = self.predictions(rows), self._kept(rows)
        terms = setting.weighed(terms, rows)

        def wants(side: Values, values: Array, margin: float = 0.0) -> Values:
            errors = values - peaks + side * margin
            slopes = side * terms.slopes(np.where(errors, errors, side * 1e-300), 0.0)[0]
            return (np.bincount(item, slopes) < -1e-12 * np.bincount(item, abs(slopes)))[item]

        def after(steps: Array) -> Array:
            return self.prospect(rows, clip(marks + side * steps, lo, hi))[0][1]  # type: ignore[no-any-return]

        side = 1.0 * wants(1, z, setting.rounding) - wants(-1, z, setting.rounding)
        far = (hi - lo).max()
        if far == np.inf:
            far = kept.max() * np.ptp(np.append(self.reports, peaks))
        short, long = np.zeros(len(rows)), np.full(len(rows), far)
        utmost = after(long)
        side *= side * (utmost - z) > setting.rounding / kept
        if not side.any():
            return Reply(marks)
        for _ in range(_HALVINGS):
            values = after(steps := (short + long) / 2)
            more = wants(side, values) & (side * (utmost - values) > setting.rounding / 8)
            short, long = np.where(more, steps, short), np.where(more, long, steps)
        report, bound = clip(marks + side * long, lo, hi), np.where(side > 0, hi, lo)
        spent = (kept > 1) & (side * (utmost - after(long)) <= setting.rounding / 4)
        arrived = side * (bound - report) <= kept * setting.rounding / 4
        at_bound = (side != 0) & np.isfinite(bound) & (spent | arrived)
        return Reply(np.where(at_bound, bound, report), unique=True)

    def _mark_once(self, strategic: Mask) -> bool:
        """Whether no strategic agent marks an item twice."""
        one_each = bool(self.setting.row_each or self.setting.dimensions)
        return one_each or self._items.most_by_one_agent(self.setting.owner, strategic) <= 1

    def firm(self, strategic: Mask) -> Array | None:
        """The firm equilibrium, as `Mechanism.equilibrium` gives it. It spends the board."""
        if not self._mark_once(strategic):
            return None
        setting = self.setting
        lo, hi = (np.where(strategic, end, setting.y) for end in (setting.lo, setting.hi))
        if np.isinf(lo.min()) or np.isinf(hi.max()):
            raise NoDirectMethod(f"the firm equilibrium of {self.mechanism!r} needs finite bounds")
        reports, pivots = take_sides(self.values, self._items, setting.peaks, lo, hi)
        self.reset(reports)
        pivots = pivots[strategic[pivots]]
        reports[pivots] = self.free_marks(pivots)[0]
        return reports


def checked_board(rule: Fitting, setting: Setting, reports: Array) -> Board:
    """The board of a rule that claims to be monotone. Bisection needs an interval of reports."""
    open_ended = np.isinf(setting.lo.min()) or np.isinf(setting.hi.max())
    if open_ended or setting.choices is not None or setting.total is not None:
        return Board(rule, setting, reports)
    key = id(rule), "monotone"
    setting.remember(key, lambda: MonotoneBoard(rule, setting, setting.y).spot_check())
    return MonotoneBoard(rule, setting, reports)


def take_sides(
    values: Callable[[Array], Array], items: Items, peaks: Array, lo: Array, hi: Array
) -> tuple[Array, Indices]:
    """Each row's bound in the firm equilibrium, and the pivots, which are left at `lo`.

    `values` takes reports to each item's value, and is called about log₂ n times for items of n
    rows. A row that may not lie has `lo` equal to `hi`. The caller raises each pivot until its
    item's value meets its peak, unless the value is above that already.
    """
    order = items.order(-peaks)
    reports, pushed = lo.copy(), np.zeros_like(items.counts)

    def push(counts: Indices) -> Array:
        """Put that many of each item's first rows at `hi`. It touches only those that change."""
        first, sizes = items.starts + np.minimum(counts, pushed), np.abs(counts - pushed)
        rows = order[np.repeat(first + sizes - sizes.cumsum(), sizes) + np.arange(sizes.sum())]
        reports[rows] = np.where(np.repeat(counts > pushed, sizes), hi[rows], lo[rows])
        pushed[:] = counts
        return reports

    # Bisect every item at once, for how many can push up and not pass the last one's peak.
    least, most = np.zeros_like(items.counts), items.counts
    while (undecided := least < most).any():
        pushing = (least + most + 1) // 2
        reached = values(push(pushing))
        short = reached <= peaks[order[items.starts + pushing - 1]]
        least = np.where(undecided & short, pushing, least)
        most = np.where(undecided & ~short, pushing - 1, most)
    pivots = order[(items.starts + least)[least < items.counts]]
    return push(least), pivots
