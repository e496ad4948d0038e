"""The search for a good report where no exact rule gives one. It assumes no monotonicity."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from ..games import Setting
from ..games.arrays import Array, Indices, Values

#: A player with at most this many possible reports has them all tried, which is exact.
ENUMERATION_LIMIT = 4096
#: The budget is per row, for at most this many rows.
BUDGETED_ROWS = 10


class _OutOfBudgetError(Exception):
    pass


class Search:
    """Minimises `cost` over the reports allowed on `rows`, keeping the best one seen."""

    def __init__(
        self, cost: Callable[[Values], float], setting: Setting, rows: int | Indices, budget: int
    ) -> None:
        self._cost, self._setting, self._scalar = cost, setting, isinstance(rows, int)
        self._rows = np.atleast_1d(rows)
        self._points = budget // 8 + 1
        self._left = budget * min(len(self._rows), BUDGETED_ROWS)
        self._seen: dict[bytes, float] = {}
        self._best, self._least = setting.y[self._rows], math.inf
        # The window from `_lo` to `_hi` is searched closely. It stays near the labels when the
        # bounds are far away, and `_ends` are then as far as the search goes.
        lo, hi, scale = setting.lo[self._rows], setting.hi[self._rows], setting.scale
        least, most = setting.y.min(), setting.y.max()
        self._lo = np.where(lo > least - 5 * scale, lo, least - scale)
        self._hi = np.where(hi < most + 5 * scale, hi, most + scale)
        self._ends = (
            np.where(np.isfinite(lo), lo, least - 3000 * scale),
            np.where(np.isfinite(hi), hi, most + 3000 * scale),
        )
        self._bounded = bool(np.isfinite([lo, hi]).all())

    def run(self, current: Values, predictions: Values) -> tuple[Values, bool]:
        """The best report found, and whether every allowed report was tried."""
        choices = self._setting.choices
        options = [] if choices is None else [np.unique(c) for c in choices[self._rows]]
        exact = bool(options) and math.prod(map(len, options)) <= ENUMERATION_LIMIT
        if exact:
            self._left = ENUMERATION_LIMIT
        with contextlib.suppress(_OutOfBudgetError):
            for report in self._guesses(np.atleast_1d(current), np.atleast_1d(predictions)):
                self._try(report)
            if exact:
                for combination in itertools.product(*options):
                    self._try(np.array(combination))
            elif options:
                self._swap(options)
            elif len(self._rows) == 1:
                self._scan(lambda level: np.array([level]), self._levels(self._points))
            else:
                self._descend(np.atleast_1d(predictions))
        return (self._best[0] if self._scalar else self._best), exact

    def _try(self, report: Array) -> float:
        report = self._setting.nearest_allowed(self._rows, report)
        if (key := report.tobytes()) not in self._seen:
            if not self._left:
                raise _OutOfBudgetError
            self._left -= 1
            self._seen[key] = cost = self._cost(report[0] if self._scalar else report)
            if cost < self._least - 1e-14 * abs(cost):  # on a plateau, the earlier guess stands
                self._best, self._least = report, cost
        return self._seen[key]

    def _guesses(self, current: Array, predictions: Array) -> Iterator[Array]:
        """The present report, the truth, the peaks, and the lies that most often pay."""
        peaks = self._setting.peaks[self._rows]
        yield from (current, self._setting.y[self._rows], peaks, self._lo, self._hi)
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
        """Try a grid on a curve of reports, then refine its lowest dips by Brent's method."""
        from scipy.optimize import minimize_scalar

        costs = np.array([self._try(along(level)) for level in grid])
        left, right = np.append(np.inf, costs[:-1]), np.append(costs[1:], np.inf)
        lows = np.flatnonzero(
            (costs <= np.minimum(left, right)) & (costs < np.maximum(left, right))
        )
        for k in lows[np.argsort(costs[lows], kind="stable")][:dips]:
            start, end = grid[max(k - 1, 0)], grid[min(k + 1, len(grid) - 1)]
            if k in (0, len(grid) - 1):
                inward = (start + end - 2 * grid[k]) * 1e-6
                if self._try(along(grid[k] + inward)) > costs[k]:
                    continue
            minimize_scalar(
                lambda offset, centre=grid[k]: self._try(along(centre + offset)),
                bounds=(start - grid[k], end - grid[k]),
                method="bounded",
                options={"xatol": 1e-9 * self._setting.scale},
            )

    def _descend(self, predictions: Array) -> None:
        """Several continuous rows: scan joint lies, follow the gradient, then go row by row."""
        from scipy.optimize import Bounds, minimize

        peaks, count = self._setting.peaks[self._rows], len(self._rows)
        push = np.where(peaks > predictions, self._hi, self._lo) - peaks
        self._scan(lambda level: np.full(count, level), self._levels(self._points), 1)
        self._scan(lambda share: peaks + share * push, np.linspace(0, 1, 9), 1)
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
