"""Constants and slopes: the models with one real parameter.

Since |ax − y| = |x| · |a − y/x|, a slope is a constant fitted to the *positions* y/x with weights
|x| (Balkanski and Zhu, §3.3).
"""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import TypeAlias

import numpy as np

from ...support.arrays import ALL, EPS, Array, Indices, Rows, Values, clip
from ..costs import CostTerms
from ..mechanism import linear_models
from ..models import LinearModel
from ..owners import Owners
from ..setting import Setting
from .exact import Exact, Weights, as_fraction, fractions
from .quantiles import upper_medians, upper_quantile
from .space import Space, short_list


@dataclass(frozen=True)
class Interval:
    """A range of allowed `values` for `CFA`, with both ends included.

    Args:
        lo: The least value. By default there is none.
        hi: The greatest value. By default there is none.
    """

    lo: float = -math.inf
    hi: float = math.inf

    def __post_init__(self) -> None:
        if not (isinstance(self.lo, Real) and isinstance(self.hi, Real) and self.lo <= self.hi):
            raise ValueError(f"an interval needs numbers lo <= hi, not {self.lo!r} and {self.hi!r}")

    def __contains__(self, value: float) -> bool:
        return self.lo <= value <= self.hi


#: An interval, or a finite set in rising order.
Allowed: TypeAlias = Interval | tuple[float, ...]
REALS = Interval()


class Line(Space):
    """The constants among `values` or, given `x`, the lines through the origin."""

    def __init__(
        self, owners: Owners, weight: Array | None, values: Allowed = REALS, x: Array | None = None
    ) -> None:
        self.owners, self.weight = owners, weight
        self._finite = None if isinstance(values, Interval) else np.array(values)
        ends = (values.lo, values.hi) if isinstance(values, Interval) else values
        self._lo, self._hi = float(ends[0]), float(ends[-1])
        self.intercept = x is None
        self.words = linear_models(int(x is not None), self.intercept)
        if self._finite is not None:
            self.words += f" among {short_list(self._finite.tolist())}"
        elif values != REALS:
            self.words += f" from {self._lo!r} to {self._hi!r}"
        if x is not None and x.shape[1] != 1:
            raise ValueError(f"a slope needs x with exactly one feature, not {x.shape[1]}")
        self._x = None if x is None else x[:, 0]

    @cached_property
    def row_weights(self) -> Weights:
        """The weight of each row: for a slope, times |x|."""
        if self._x is None:
            return super().row_weights
        return Weights.of(np.abs(self._x), *[] if self.weight is None else [self.weight])

    def positions(self, labels: Array, rows: Rows = ALL) -> Array:
        """The parameter that fits each of `rows` exactly: y/x, and 0 where x is 0."""
        if self._x is None:
            return labels[rows]
        x = self._x[rows]
        with np.errstate(over="ignore"):
            slopes: Array = np.divide(labels[rows], x, out=np.zeros(len(x)), where=x != 0)
        if not np.isfinite(slopes).all():
            raise ValueError("a label divided by its x does not fit a float: rescale x or y")
        return slopes

    def votes(self, reports: Array) -> Array:
        return self._minimisers(reports, self.owners, 1)

    def vote(self, agent: int, reports: Array) -> float:
        rows = self.owners.rows(agent)
        positions = self.positions(reports, rows)
        median = upper_quantile(positions, self.row_weights.take(rows))
        if self._finite is None:
            return min(max(median, self._lo), self._hi)
        alone = Owners(np.zeros(len(rows), dtype=np.intp))
        weight = None if self.weight is None else self.weight[rows]
        return float(_best_values(self._finite, np.array([median]), positions, alone, weight)[0])

    def _minimisers(self, labels: Array, owners: Owners, side: int) -> Array:
        """Each group's largest risk minimiser if `side` is 1, and its smallest if −1."""
        positions = self.positions(labels) if side > 0 else -self.positions(labels)
        medians = upper_medians(positions, self.row_weights, owners)
        if self._finite is None:
            return np.clip(side * medians, self._lo, self._hi)
        return side * _best_values(
            side * self._finite[::side], medians, positions, owners, self.weight
        )

    def decisive(self, y: Array) -> bool:
        if self._x is not None and not np.bincount(self.owners.owner, self._x != 0).all():
            return False
        low, high = self._minimisers(y, self.owners, -1), self.votes(y)
        # Equal slopes, such as 0.3/0.1 and 3/1, can differ by rounding.
        return bool((high - low <= (self._x is not None) * 4 * EPS * np.abs(high)).all())

    def optima(self, y: Array) -> tuple[float, float]:
        """The smallest and the largest minimiser of the risk on all rows."""
        pooled = Owners(np.zeros(len(y), dtype=np.intp))
        return float(self._minimisers(y, pooled, -1)[0]), float(self._minimisers(y, pooled, 1)[0])

    def distance(self, choice: float, y: Array) -> float:
        """The mean change in predictions from `choice` to the nearest optimum."""
        low, high = self.optima(y)
        apart = max(low - choice, choice - high, 0.0)
        return 0.0 if apart <= self._rounding(choice) else apart * self._mean_weight

    def away(self, y: Array, distance: float, below: bool) -> float:
        """The nearest allowed choice at that `distance` or more, else the farthest on its side."""
        low, high = self.optima(y)
        step = distance / self._mean_weight if self._mean_weight else 0.0
        if step and (low == self._lo or high == self._hi):
            below = high == self._hi
        target = min(max(low - step if below else high + step, self._lo), self._hi)
        if self._finite is None:
            return target + 0.0
        values = self._finite
        return float(values[values <= target][-1] if below else values[values >= target][0])

    @cached_property
    def _mean_weight(self) -> float:
        return 1.0 if self._x is None else float(np.average(np.abs(self._x), weights=self.weight))

    def _rounding(self, choice: float) -> float:
        return 0.0 if self._x is None else 4 * EPS * abs(choice)

    def predict(self, choice: float, rows: Rows) -> Values:
        if self._x is not None:
            return choice * self._x[rows]
        return choice if isinstance(rows, int) else np.full(len(self.owners.owner[rows]), choice)

    def model(self, choice: float) -> LinearModel:
        if self._x is None:
            return LinearModel(np.empty(0), float(choice))
        return LinearModel(np.array([choice]))

    def exact_predictions(self, choice: float, reports: Array) -> Exact:
        if self._x is None:
            return super().exact_predictions(choice, reports)
        slope = as_fraction(choice)
        for row in np.flatnonzero((self.positions(reports) == choice) & (self._x != 0))[:1]:
            slope = as_fraction(reports[row]) / as_fraction(self._x[row])
        return np.asarray(slope * fractions(self._x))

    def least_risk(self, y: Array, q: float) -> float:
        if q == math.inf:
            return self._least_largest(y)
        rows = np.arange(len(y))
        best = self.optima(y)[1] if q == 1 else self._favourite(y, rows, CostTerms(q))
        return float(np.average(np.abs(self.predict(best, ALL) - y) ** q, weights=self.weight))

    def _least_largest(self, y: Array) -> float:
        """The largest error is least where the largest to either side are equal, or next to it."""
        from scipy.optimize import brentq

        positions, sizes = self.positions(y), 1.0 if self._x is None else np.abs(self._x)

        def lean(choice: float) -> float:
            errors = sizes * (choice - positions)
            return float(max(errors.max(), 0) + min(errors.min(), 0))

        free, width = positions.min(), np.ptp(positions)
        if width:
            free = brentq(lean, free, positions.max(), xtol=1e-300, maxiter=3000)
        near: Values = [min(max(free, self._lo), self._hi)]
        if self._finite is not None:
            near = _neighbours(self._finite, np.array(free))
        return min(float(np.abs(self.predict(choice, ALL) - y).max()) for choice in near)

    def candidates(self, setting: Setting, rows: Indices, terms: CostTerms) -> list[Array]:
        """The agent's favourite model's predictions, clipped to the bounds.

        On either side of the favourite, this report pulls towards it as hard as any can. So the
        outcome is the favourite, or else the end of the reachable range that is nearest to it.
        """
        wanted = self.predict(self._favourite(setting.peaks, rows, terms), rows)
        if self._x is not None:
            wanted = np.where(self._x[rows] == 0, setting.y[rows], wanted)
        return [clip(wanted, setting.lo[rows], setting.hi[rows])]

    def strictly_convex(self, terms: CostTerms) -> bool:
        return terms.power == 2 and self._finite is None

    def _favourite(self, peaks: Array, rows: Indices, terms: CostTerms) -> float:
        """An allowed minimiser of the cost on `rows`."""
        x = np.ones(len(rows)) if self._x is None else self._x[rows]
        weight = np.ones(len(rows)) if self.weight is None else self.weight[rows]
        free = _minimiser(self.positions(peaks, rows), x, weight, terms)
        if self._finite is None:
            return min(max(free, self._lo), self._hi)
        pair = _neighbours(self._finite, np.array(free))
        return float(min(pair, key=lambda value: (weight * terms.cost(value - peaks[rows])).sum()))


def _minimiser(positions: Array, x: Array, weight: Array, terms: CostTerms) -> float:
    """An a that minimises the weighted sum of the cost of the errors x · (a − position)."""
    if len(x) == 1 or not x.any():
        return float(positions[0])
    order = positions.argsort()
    points, x, power = positions[order], x[order], terms.power
    size = weight[order] * (np.abs(x) / np.abs(x).max()) ** power
    # A row's cost rises at rate `up` when a is above its position, and `down` when below.
    up = size * np.where(x > 0, terms.over, terms.under)
    down = size * np.where(x > 0, terms.under, terms.over)
    if power == 1:
        pulls = (up + down).cumsum()
        return float(points[min(pulls.searchsorted(down.sum()), len(x) - 1)])
    if power == 2 and terms.over == terms.under:
        return float(size @ points / size.sum())
    if not (width := points[-1] - points[0]):
        return float(points[0])
    from scipy.optimize import brentq

    def slope(a: float) -> float:
        errors = (a - points) / width
        return float(np.where(errors > 0, up, -down) @ np.abs(errors) ** (power - 1))

    return float(brentq(slope, points[0], points[-1], xtol=EPS * width, maxiter=2000))


def _neighbours(values: Array, points: Array) -> tuple[Array, Array]:
    """The values at or just below, and just above, each point. Both are the end, past an end."""
    place = values.searchsorted(points, "right")
    return values[np.maximum(place - 1, 0)], values[np.minimum(place, len(values) - 1)]


def _best_values(
    values: Array, medians: Array, labels: Array, owners: Owners, weight: Array | None
) -> Array:
    """Each agent's largest risk minimiser among `values`, which is a neighbour of its median.

    The upper neighbour b is as good as the lower one a if Σ w · (2 · clip(y, a, b) − a − b) ≥ 0.
    """
    low, high = _neighbours(values, medians)
    owner, mass = owners.owner, np.ones(len(labels)) if weight is None else weight
    clipped, held = np.clip(labels, low[owner], high[owner]), np.bincount(owner, mass)
    lean = 2 * np.bincount(owner, mass * clipped) - held * (low + high)
    size = held * np.maximum(np.abs(low), np.abs(high))
    if weight is not None or size.max() > 1e15 or (clipped % 1).any() or (values % 1).any():
        close = (np.abs(lean) <= 4 * EPS * (owners.sizes + 2) * size) & (low < high)
        for agent in np.flatnonzero(close).tolist():
            rows, ends = owners.rows(agent), as_fraction(low[agent]) + as_fraction(high[agent])
            wins = fractions(mass[rows]) @ (2 * fractions(clipped[rows]) - ends) >= 0
            lean[agent] = 1 if wins else -1
    return np.where(lean >= 0, high, low)
