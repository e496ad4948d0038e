"""What a mechanism is told about one game on one population, as plain data."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import ALL, EPS, Array, Indices, Rows, Values, clip, finite, frozen
from .costs import CostTable, CostTerms
from .owners import Owners
from .simplex import checked_ballots, divides, nearest_divisions

T = TypeVar("T")


class Group(NamedTuple):
    """Some agents with all their rows, agent by agent. `sizes` is None if each has one."""

    agents: Indices
    rows: Indices
    sizes: Indices | None = None

    @property
    def row_each(self) -> bool:
        """Whether each agent has one row."""
        return self.sizes is None

    def by_row(self, values: Values) -> Values:
        """Each agent's value, on each of its rows."""
        return values if self.sizes is None else np.repeat(values, self.sizes)

    def by_agent(self, combine: np.ufunc, values: Values) -> Values:
        """The values on each agent's rows, combined."""
        if self.sizes is None:
            return values
        return combine.reduceat(values, self.sizes.cumsum() - self.sizes)


@dataclass(frozen=True, eq=False)
class Setting:
    """The fixed facts of one game on one population, as a mechanism is told them.

    Its arrays are read-only, and have an entry for each row. An agent who holds a point has a row
    for each coordinate.

    Attributes:
        x: The features, as rows × features.
        y: The true labels.
        owner: Each row's agent, numbered from 0 in order of first appearance.
        lo: The least report allowed, or −∞.
        hi: The greatest report allowed, or ∞.
        choices: None, or the only reports allowed, as rows × options. An option may be repeated.
        peaks: The prediction that each row's agent wants.
        default_preferences: Whether every agent minimises the mechanism's own risk on its true
            labels, and lies for free.
        single_peaked: Whether every agent wants its predictions near their peaks, and lies for
            free.
        costs: A table of the agents' `CostTerms`. None means squared error for all.
        dimensions: The number of coordinates, if agents hold points, and otherwise None.
        weight: How much each row counts, or None if all weigh 1. An agent's cost is the mean over
            its rows by these weights.
        total: What each agent's point must add up to, if the bounds are a `Simplex`, and otherwise
            None. Reports are then allowed or not as whole ballots.
    """

    x: Array
    y: Array
    owner: Indices
    lo: Array
    hi: Array
    choices: Array | None
    peaks: Array
    default_preferences: bool = True
    single_peaked: bool = True
    costs: CostTable | None = None
    dimensions: int | None = None
    weight: Array | None = None
    total: float | None = None
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def owners(self) -> Owners:
        """Which rows each agent holds."""
        return Owners(self.owner)

    @cached_property
    def sizes(self) -> Indices:
        """How many rows each agent holds."""
        return self.owners.sizes

    def shaped(self, values: Array) -> Array:
        """Values as a user has them. For points, that is a view of agents × coordinates.

        Args:
            values: One for each row.
        """
        return values.reshape(-1, self.dimensions) if self.dimensions else values

    def place(self, row: int) -> str:
        """Where a user finds a row, in words.

        Args:
            row: Its position.
        """
        if not self.dimensions:
            return f"row {row}"
        return f"row {row // self.dimensions}, coordinate {row % self.dimensions}"

    def distances(self, predictions: Array) -> Array:
        """How far each label, or each point, is from its prediction. For ballots, in the L1 norm.

        Args:
            predictions: One for each row.
        """
        errors = np.abs(self.shaped(self.y - predictions))
        if self.total:
            return np.asarray(errors.sum(axis=1))
        return np.asarray(np.hypot.reduce(errors, axis=1) if self.dimensions else errors)

    @property
    def sample_weight(self) -> Array | None:
        """`weight` as a `fit` takes it: for points, one for each point."""
        return None if self.weight is None else self.weight[:: self.dimensions]

    def mean(self, values: Array) -> float:
        """The mean by weight.

        Args:
            values: One for each row, or for each point.
        """
        if self.weight is None:
            return float(np.mean(values))
        return float(np.average(values, axis=0, weights=self.sample_weight).mean())

    def weighed(self, terms: CostTerms, rows: Rows) -> CostTerms:
        """The terms whose plain mean over some rows is the mean of `terms` by their weights.

        Args:
            terms: A player's cost.
            rows: Its rows.
        """
        if self.weight is None or not np.ptp(weight := self.weight[rows]):
            return terms
        share, each = weight / weight.mean(), np.ones(len(weight))
        factors = each, share, share, share, each
        return CostTerms(*(term * factor for term, factor in zip(terms, factors, strict=True)))

    @property
    def row_each(self) -> bool:
        """Whether each agent has one row. Its number is then its row's."""
        return int(self.owner[-1]) == len(self.owner) - 1

    def group(self, agents: Indices) -> Group:
        """Some agents with their rows.

        Args:
            agents: Their numbers.
        """
        if self.row_each:
            return Group(agents, agents)
        rows, starts, sizes = self.owners.order, self.owners.starts, self.sizes[agents]
        if (total := sizes.sum()) == len(agents):
            return Group(agents, rows[starts[agents]])
        offsets = np.repeat(starts[agents] - (sizes.cumsum() - sizes), sizes)
        return Group(agents, rows[offsets + np.arange(total)], sizes)

    @cached_property
    def cost_table(self) -> CostTable:
        """`costs`, or their default."""
        return self.costs or CostTable(np.array([CostTerms()]), np.zeros_like(self.sizes))

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        return float(self.y.min()), float(self.y.max())

    @cached_property
    def scale(self) -> float:
        """The unit of tolerances (the labels' range, else the bounds', else the labels' size)."""
        least, most = self._extremes
        if spread := float(self._widest(self.y, self.y)) if self.dimensions else most - least:
            return spread
        width = float(self._widest(self.lo, self.hi))
        return width if 0 < width < np.inf else float(np.abs(self.y).max()) or 1.0

    @cached_property
    def spread(self) -> float:
        """The median distance from the median label, among the labels that differ from it."""
        y = self.y
        if self.dimensions:
            points = self.shaped(y)
            y = (points - np.quantile(points, 0.5, axis=0, method="higher")).ravel()
        sample = y[:: 1 + len(y) // 1000].copy()
        sample.partition(len(sample) // 2)
        middle = sample.item(len(sample) // 2)
        distances = np.abs(sample - middle)
        distances = distances[distances > 16 * EPS * abs(middle)]
        if not len(distances):
            return self.scale
        distances.partition(place := (len(distances) - 1) // 2)
        return float(distances[place])

    @cached_property
    def ordinary_range(self) -> float:
        """The labels' range, without what a few giants add to it."""
        return min(self.scale, 100 * self.spread)

    def _widest(self, lows: Array, highs: Array) -> Values:
        """The range from the least to the greatest: for points, in the widest coordinate."""
        return np.max(self.shaped(highs).max(axis=0) - self.shaped(lows).min(axis=0))

    @cached_property
    def rounding(self) -> float:
        """The rounding error of a prediction."""
        return 16 * EPS * (self.total or max(map(abs, self._extremes)))

    def allows(self, rows: Rows, report: Values) -> bool:
        """Whether a report is allowed. NaN never is.

        Args:
            rows: A position, a slice or an array of positions.
            report: A value for each of them.
        """
        if isinstance(rows, int) and self.choices is None:
            return bool(self.lo.item(rows) <= report <= self.hi.item(rows))
        inside = (self.lo[rows] <= report) & (report <= self.hi[rows])
        if self.choices is not None:
            inside = inside & (report == self.choices[rows].T).any(axis=0)
        if self.total and not divides(self.shaped(np.asarray(report)), self.total).all():
            return False
        return bool(inside.all())

    def nearest_allowed(self, rows: Rows, report: Values) -> Values:
        """The allowed report that is closest to a given one, row by row or ballot by ballot.

        Args:
            rows: A position, a slice or an array of positions.
            report: A value for each of them.
        """
        if self.total:
            ballots = self.shaped(np.asarray(report, dtype=float))
            return nearest_divisions(ballots, self.total).reshape(np.shape(report))
        if self.choices is None:
            return clip(report, self.lo[rows], self.hi[rows])
        options = self.choices[rows].T
        closest = np.abs(options - report).argmin(axis=0)
        return np.take_along_axis(options, closest[None], axis=0)[0]

    def draw(self, rng: np.random.Generator) -> Array:
        """A report for each row, drawn uniformly among those allowed.

        Args:
            rng: The source of chance.
        """
        if self.total:
            ballots = rng.dirichlet(np.ones(self.dimensions or 1), len(self.sizes))
            return np.asarray(self.nearest_allowed(ALL, self.total * ballots.ravel()))
        if self.choices is not None:
            options = np.sort(self.choices, axis=1)
            distinct = np.diff(options, axis=1, prepend=-np.inf) > 0
            drawn = np.where(distinct, rng.random(options.shape), -1).argmax(axis=1)
            return np.asarray(options[np.arange(len(options)), drawn])
        if (endless := np.isinf(self.lo) | np.isinf(self.hi)).any():
            raise ValueError(
                "random reports need finite bounds, but those of"
                f" {self.place(int(endless.argmax()))} are not: give the Game bounds"
            )
        return np.asarray(clip(rng.uniform(self.lo, self.hi), self.lo, self.hi))

    def refusal(self, row: int) -> str:
        """Why a report is not allowed, in words.

        Args:
            row: The position of its row.
        """
        if self.total:
            return f"but a ballot's shares must be at least 0 and add up to {self.total:g}"
        if self.choices is not None:
            return f"which is not among its choices {np.unique(self.choices[row]).tolist()}"
        return f"outside its bounds [{self.lo[row]:g}, {self.hi[row]:g}]"

    def per_row(self, reports: ArrayLike, name: str) -> Array:
        """A user's reports by row, once they are known to be finite and of the right shape.

        Args:
            reports: A number for each row, or a point for each agent.
            name: What to call them in an error.
        """
        profile = finite(reports, name)
        if self.dimensions:
            if profile.shape != (shape := self.shaped(self.y).shape):
                raise ValueError(
                    f"{name} must hold a point for each agent, in shape {shape},"
                    f" not {profile.shape}"
                )
            return profile.ravel()
        if profile.shape != self.y.shape:
            raise ValueError(
                f"{name} must hold one report for each of the {len(self.y)} rows,"
                f" not shape {profile.shape}"
            )
        return profile

    def checked(self, reports: ArrayLike | None, name: str) -> Array:
        """`per_row`, for reports that must also be allowed.

        Args:
            reports: None stands for the truth.
            name: What to call them in an error.
        """
        if reports is None:
            return self.y
        profile = self.per_row(reports, name)
        if self.total:
            profile = checked_ballots(self.shaped(profile), self.total, name)[0].ravel()
        if not self.allows(ALL, profile):
            row = int((self.nearest_allowed(ALL, profile) != profile).argmax())
            raise ValueError(f"{name} has {profile[row]} in {self.place(row)}, {self.refusal(row)}")
        return frozen(profile.copy())

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Share among boards work that does not depend on the reports, such as a factorisation.

        Args:
            key: Any hashable name for the work.
            compute: A function of no arguments. It is called the first time that `key` is asked
                for.
        """
        if key not in self._memo:
            self._memo[key] = compute()
        return cast(T, self._memo[key])

    def __repr__(self) -> str:
        rows, features = self.x.shape
        return f"<Setting: agents {len(self.sizes):,}, rows {rows:,}, features {features:,}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_memo": {}}
