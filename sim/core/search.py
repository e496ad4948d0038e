"""The search for a good report where no exact rule gives one. It assumes no monotonicity."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...games import Board, CostTerms, NoFit, Setting
from ...games.board import expected
from ...games.items import items_of
from ...games.ranked.by_item import surely_gains
from ...support.arrays import Array, Indices, Values
from ...support.interrupts import check_time

#: A player with at most this many possible reports has them all tried, which is exact.
ENUMERATION_LIMIT = 4096
#: The budget is per row, for at most this many rows.
BUDGETED_ROWS = 10
_HALVINGS = 21
#: Costs that differ by this share or less are equal.
_TIE = 1e-14


class _OutOfBudgetError(Exception):
    pass


class Search:
    """Minimises a cost over the reports allowed on `rows`, keeping the best one seen.

    `trial` gives a report's cost, and how far above their peaks its predictions lie on average.
    Reports need be right only to `tolerance`. Of equally good ones it takes the bound, or the peak
    if the rule is known to be `strategyproof`.
    """

    def __init__(
        self,
        trial: Callable[[Values], tuple[float, float]],
        setting: Setting,
        rows: int | Indices,
        budget: int,
        tolerance: float,
        strategyproof: bool = False,
    ) -> None:
        self._strategyproof = strategyproof
        self._trial, self._setting, self._scalar = trial, setting, isinstance(rows, int)
        self._fine = max(min(1e-9 * setting.scale, tolerance / 10), setting.rounding / 16)
        self._rows = np.atleast_1d(rows)
        self._points = budget // 8 + 1
        self._left = budget * min(len(self._rows), BUDGETED_ROWS)
        self._seen: dict[bytes, tuple[float, float]] = {}
        self._best, self._least = setting.y[self._rows], math.inf
        # The window from `_lo` to `_hi` is searched closely. It stays near the labels when the
        # bounds are far away, and `_ends` are then as far as the search goes.
        lo, hi, scale = setting.lo[self._rows], setting.hi[self._rows], setting.scale
        labels, coordinates = setting.shaped(setting.y), self._rows % (setting.dimensions or 1)
        least, most = (
            ends[coordinates] for ends in setting.remember("label ranges", lambda: _ranges(labels))
        )
        self._lo = np.where(lo > least - 5 * scale, lo, least - scale)
        self._hi = np.where(hi < most + 5 * scale, hi, most + scale)
        self._ends = (
            np.where(np.isfinite(lo), lo, least - 3000 * scale),
            np.where(np.isfinite(hi), hi, most + 3000 * scale),
        )
        self._bounded = bool(np.isfinite([lo, hi]).all())

    def run(
        self, current: Values, predictions: Values, hint: Values = None, quick: bool = False
    ) -> tuple[Values, bool]:
        """The best report found, and whether every allowed report was tried.

        A `hint` is one more report to start from. A `quick` search makes only a few guesses.
        """
        choices = self._setting.choices
        options = [] if choices is None else [np.unique(c) for c in choices[self._rows]]
        exact = bool(options) and math.prod(map(len, options)) <= ENUMERATION_LIMIT
        if exact:
            self._left = ENUMERATION_LIMIT
        with contextlib.suppress(_OutOfBudgetError), np.errstate(invalid="ignore"):
            for report in (current, current if hint is None else hint):
                self._try(np.atleast_1d(report))
            few = 1 if quick and self._setting.dimensions else None  # others pull no harder
            for report in itertools.islice(self._guesses(np.atleast_1d(predictions)), few):
                self._try(report)
            if exact:
                for combination in itertools.product(*options):
                    self._try(np.array(combination))
            elif options:
                self._swap(options)
            elif quick:
                pass
            elif self._setting.total:
                self._divide(current, predictions, self._setting.total)
            elif len(self._rows) == 1:
                self._scan(lambda level: np.array([level]), self._levels(self._points))
            else:
                self._descend(np.atleast_1d(predictions))
        if not (quick or self._strategyproof or self._setting.total):
            self._break_ties(np.atleast_1d(current))
        return (self._best[0] if self._scalar else self._best), exact

    def _break_ties(self, current: Array) -> None:
        """Undo each row's change if it does not help. Else go on to the bound, if that is as good.

        Which of equally good reports agents take can decide which equilibrium play reaches.
        """
        setting, rows = self._setting, self._rows
        bounds = np.where(self._best > current, setting.hi[rows], setting.lo[rows])
        changed = np.flatnonzero(self._best != current)
        self._left = 2 * len(changed)
        for row in changed:
            for mark in filter(math.isfinite, (current[row], bounds[row])):
                report = np.where(np.arange(len(rows)) == row, mark, self._best)
                if self._try(report) <= self._least + _TIE * abs(self._least):
                    self._best = setting.nearest_allowed(rows, report)
                    break

    def _try(self, report: Array) -> float:
        return self._look(report)[0]

    def _look(self, report: Array) -> tuple[float, float]:
        report = self._setting.nearest_allowed(self._rows, report)
        if (key := report.tobytes()) not in self._seen:
            if not self._left:
                raise _OutOfBudgetError
            check_time()
            self._left -= 1
            cost, _ = self._seen[key] = self._trial(report[0] if self._scalar else report)
            if cost < self._least - _TIE * abs(cost):  # on a plateau, the earlier guess stands
                self._best, self._least = report, cost
        return self._seen[key]

    def _guesses(self, predictions: Array) -> Iterator[Array]:
        """The truth, the peaks, and the lies that most often pay."""
        peaks = self._setting.peaks[self._rows]
        yield from (self._setting.y[self._rows], peaks)
        if total := self._setting.total:  # all for one project, however many there are
            shortfalls = self._setting.shaped(peaks - predictions)
            self._left += (width := shortfalls.shape[1])
            for project in np.argsort(-shortfalls.sum(axis=0), kind="stable"):
                yield total * (self._rows % width == project)
            return
        yield from (self._lo, self._hi)
        if self._bounded:
            yield from self._ends
        if len(peaks) > 1:
            yield np.where(peaks > predictions, self._hi, self._lo)
            for level in np.quantile(peaks, [0.5, 0, 0.25, 0.75, 1], method="higher"):
                yield np.full(len(peaks), level)

    def _levels(self, points: int, row: int | slice = slice(None)) -> Array:
        lo, hi = np.min(self._lo[row]), np.max(self._hi[row])
        levels = np.linspace(lo, hi, points)
        first, last = np.min(self._ends[0][row]), np.max(self._ends[1][row])
        if (first, last) == (lo, hi):
            return levels
        far = (hi - lo) * 10.0 ** np.arange(12)
        even = np.linspace(first, last, points if self._bounded else 2)
        levels = np.sort(np.concatenate([levels, lo - far, hi + far, even]).clip(first, last))
        return levels.compress(np.diff(levels, prepend=-np.inf) > 1e-6 * (hi - lo))

    def _scan(self, along: Callable[[float], Array], grid: Array, dips: int = 3) -> None:
        """Try a grid on a curve of reports, then where the peak is crossed, and its lowest dips."""
        from scipy.optimize import brentq

        found: dict[float, float] = {}

        def cost(level: float) -> float:
            return found.setdefault(level, self._try(along(level)))

        def error(level: float) -> float:
            above = self._look(along(level))[1]
            return 0.0 if math.isnan(above) or self._setting.total else above

        costs, sides = np.array([*map(cost, grid)]), np.sign([*map(error, grid)])
        crossings = np.flatnonzero(sides[:-1] * sides[1:] < 0)
        nearest = np.minimum(costs[:-1], costs[1:])[crossings].argsort(kind="stable")
        for k in crossings[nearest][:dips]:
            cost(brentq(error, grid[k], grid[k + 1], xtol=self._fine, maxiter=40, disp=False))

        levels, costs = np.array(sorted(found.items())).T
        left, right = np.append(np.inf, costs[:-1]), np.append(costs[1:], np.inf)
        lows = (costs <= np.minimum(left, right)) & (costs < np.maximum(left, right))
        for k in np.flatnonzero(lows)[np.argsort(costs[lows], kind="stable")][:dips]:
            self._refine(cost, *levels[[max(k - 1, 0), k, min(k + 1, len(levels) - 1)]])

    def _refine(self, cost: Callable[[float], float], start: float, low: float, end: float) -> None:
        """Find the bottom of a dip around `low`, which is no higher than `start` and `end`."""
        from scipy.optimize import minimize_scalar

        floor = cost(low)
        if floor in (cost(start), cost(end)):  # an end of the curve, or of a flat stretch
            high, other = (start, end) if cost(start) > floor else (end, start)
            if high == low or cost(high) == floor:
                return
            if low == other and cost(low + 1e-6 * (high - low)) > floor:
                return
            for _ in range(_HALVINGS):  # a dip can hide only where the flat stretch ends
                middle = (low + high) / 2
                if cost(middle) < floor:
                    break
                low, high = (middle, high) if cost(middle) == floor else (low, middle)
            else:
                return
            start, low, end = min(low, high), middle, max(low, high)
        # Brent's method keeps the lowest point in its bracket, and its own tolerance is 1e-11.
        unit = 1e11 * self._fine
        bracket = [(level - low) / unit for level in (start, low, end)]
        known = dict(zip(bracket, (start, low, end), strict=True))
        minimize_scalar(
            lambda offset: cost(known.get(offset, low + offset * unit)),
            bracket=bracket,  # type: ignore[call-overload]
            method="brent",
            options={"xtol": 1e-8, "maxiter": 60},
        )

    def _descend(self, predictions: Array) -> None:
        """Several continuous rows: scan joint lies, follow the gradient, then go row by row."""
        from scipy.optimize import Bounds, minimize

        peaks, count = self._setting.peaks[self._rows], len(self._rows)
        labels = self._setting.y[self._rows]
        push = np.where(peaks > predictions, self._hi, self._lo) - peaks
        if dimensions := self._setting.dimensions:
            self._turn(predictions, dimensions)
        else:
            self._scan(lambda level: np.full(count, level), self._levels(self._points), 1)
        self._scan(lambda share: peaks + share * push, np.linspace(0, 1, 9), 1)
        self._scan(lambda offset: labels + offset, self._offsets(), 1)
        self._try(labels + self._least_lie(self._best - labels))
        width, unit = self._hi - self._lo, abs(self._least) or 1.0
        start, *ends = (np.array([self._best, *self._ends]) - self._lo) / np.where(width, width, 1)
        minimize(  # type: ignore[call-overload]
            lambda shares: self._try(self._lo + shares * width) / unit,
            start,
            method="L-BFGS-B",
            jac="3-point",
            bounds=Bounds(*ends),
            options={"maxfun": self._left // 2, "ftol": 1e-15, "gtol": 1e-12},
        )
        before = math.inf
        while self._least < before:
            before = self._least
            for row in range(count):
                chosen, base = np.arange(count) == row, self._best
                along = lambda level: np.where(chosen, level, base)  # noqa: B023, E731
                self._scan(along, self._levels(self._points // 4 + 2, row), 1)

    def _divide(self, current: Array, predictions: Array, total: float) -> None:
        """Ballots: exaggerate, try some at random, then move shares from project to project."""
        setting, rng = self._setting, np.random.default_rng(0)  # a best response must be repeatable
        wants = setting.peaks[self._rows] - predictions
        for base in current, setting.y[self._rows]:
            along = lambda level: base + np.expm1(level) * wants  # noqa: B023, E731
            self._scan(along, np.linspace(0, 4, self._points // 2) ** 2, 1)
        shortfalls = setting.shaped(wants)
        members, width = shortfalls.shape
        for _ in range(self._points):
            self._try(total * rng.dirichlet(np.full(width, 2 / width), members).ravel())
        movers = [np.arange(members), *np.arange(members)[:, None]][: 1 + members * (members > 1)]
        before = math.inf
        while self._least < before:
            before = self._least
            for moving in movers:
                order = np.argsort(shortfalls[moving].sum(axis=0), kind="stable")
                for apart in range(width - 1, 0, -1):
                    for giver, taker in zip(order, order[apart:], strict=False):
                        self._transfer(moving, giver, taker)

    def _transfer(self, moving: Indices, giver: int, taker: int) -> None:
        """Scan the ways in which the `moving` members can split what they give two projects."""
        ballots = self._setting.shaped(self._best)
        given, taken = ballots[moving, giver], ballots[moving, taker]

        def along(amount: float) -> Array:
            moved, step = ballots.copy(), np.clip(amount, -taken, given)
            moved[moving, giver], moved[moving, taker] = given - step, taken + step
            return moved.ravel()

        if given.any() or taken.any():
            grid = np.linspace(-taken.max(), given.max(), self._points // 4 + 2)
            self._scan(along, np.union1d(grid, 0.0), 1)

    def _turn(self, predictions: Array, dimensions: int) -> None:
        """Points: scan circles about the prediction, for rules that heed a report's direction."""
        away = self._setting.peaks[self._rows] - predictions
        axes = np.eye(dimensions, min(dimensions, 5))[np.arange(len(away)) % dimensions]
        reach = float(np.abs(away).max()) or self._setting.scale
        for first in range(min(dimensions - 1, 4)):

            def around(angle: float, plane: Array = axes[:, first : first + 2]) -> Array:
                return np.asarray(predictions + reach * plane @ (np.cos(angle), np.sin(angle)))

            self._scan(around, np.linspace(-0.3, 2 * np.pi + 0.3, self._points), 1)

    def _offsets(self) -> Array:
        """Amounts to add to every label, which is the cheapest way to move a mean."""
        labels = self._setting.y[self._rows]
        down, up = (self._lo - labels).min(), (self._hi - labels).max()
        return np.unique(np.outer([down, up], [0, 0.01, 0.1, 0.3, 1]))

    def _least_lie(self, lie: Array) -> Array:
        """The smallest lie that has the same effect as `lie` on a least-squares fit."""
        x = self._setting.x[self._rows]
        design = np.column_stack([np.ones(len(lie)), x - x.mean(axis=0)])
        return np.asarray(design @ np.linalg.lstsq(design, lie)[0])

    def _swap(self, options: list[Array]) -> None:
        """Many finite rows: change one row at a time, and when that stalls, several at once."""
        rng = np.random.default_rng(0)  # a fixed pattern: a best response must be repeatable
        for _ in range(self._left):
            before = self._least
            for row in rng.permutation(len(options)):
                for option in options[row]:
                    self._try(np.where(np.arange(len(options)) == row, option, self._best))
            if self._least == before:
                for share in np.linspace(0.1, 1, 20):
                    drawn = [rng.choice(own) for own in options]
                    self._try(np.where(rng.random(len(options)) < share, drawn, self._best))


def search_by_item(
    board: Board, rows: Indices, terms: CostTerms, budget: int, tolerance: float
) -> tuple[Array, bool]:
    """`Search.run` under a separable rule: the marks on each item are searched by themselves.

    They change only if that surely gains, however little that item adds to the agent's cost.
    """
    setting, report, exact = board.setting, board.reports[rows], True
    for places in items_of(setting).split(rows).values():
        own = rows[places]
        search = Search(partial(_trial_on, board, own, terms), setting, own, budget, tolerance)
        best, listed = search.run(report[places], board.predictions(own))
        exact &= listed
        if surely_gains(board, own, terms, best):
            report[places] = best
    return report, exact


def _trial_on(board: Board, rows: Indices, terms: CostTerms, report: Array) -> tuple[float, float]:
    try:
        prospect = board.prospect(rows, report)
    except NoFit:  # a lie that leaves no fit is no improvement
        return math.inf, math.nan
    peaks, lies = board.setting.peaks[rows], report - board.setting.y[rows]
    terms = board.setting.weighed(terms, rows)
    cost = sum(chance * terms.cost(z - peaks, lies).sum() for chance, z in prospect)
    return float(cost), float((expected(prospect) - peaks).sum() / len(rows))


def _ranges(labels: Array) -> tuple[Array, Array]:
    """The least and the greatest label, or coordinates."""
    return np.atleast_1d(labels.min(axis=0)), np.atleast_1d(labels.max(axis=0))
