"""What a mechanism is told about one game on one population, as plain data."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .arrays import ALL, EPS, Array, Indices, Rows, Values, finite, frozen
from .costs import CostTable, CostTerms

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
    """The fixed facts of a game. Arrays have one entry per row and are read-only.

    `owner` numbers the agents from 0 in order of first appearance. `lo` and `hi` are infinite
    where reports are unbounded. `choices`, if reports are finite, is rows × options, with
    repeats. `default_preferences` says that every agent minimises the mechanism's own risk on its
    true labels, and lies for free. `single_peaked` says only that each wants its predictions near
    their peaks, and lies for free. `costs` gives the rest, by default squared error.

    If agents hold points, `dimensions` is set, and each has a row for each of its coordinates.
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
    _memo: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def sizes(self) -> Indices:
        """How many rows each agent holds."""
        return np.bincount(self.owner)

    def shaped(self, values: Array) -> Array:
        """Values by row as a user has them: for points, a view of agents × coordinates."""
        return values.reshape(-1, self.dimensions) if self.dimensions else values

    def place(self, row: int) -> str:
        """Where a user finds `row`, in words."""
        if not self.dimensions:
            return f"row {row}"
        return f"row {row // self.dimensions}, coordinate {row % self.dimensions}"

    def distances(self, predictions: Array) -> Array:
        """How far each label, or each point, is from its prediction."""
        errors = np.abs(self.shaped(self.y - predictions))
        return np.asarray(np.hypot.reduce(errors, axis=1) if self.dimensions else errors)

    @property
    def row_each(self) -> bool:
        """Whether each agent has one row. Its number is then its row's."""
        return int(self.owner[-1]) == len(self.owner) - 1

    @cached_property
    def _by_agent(self) -> tuple[Indices, Indices]:
        """The rows in order of their agents, and where each agent's start."""
        return np.argsort(self.owner, kind="stable"), self.sizes.cumsum() - self.sizes

    def group(self, agents: Indices) -> Group:
        """`agents` with their rows."""
        if self.row_each:
            return Group(agents, agents)
        (rows, starts), sizes = self._by_agent, self.sizes[agents]
        if (total := sizes.sum()) == len(agents):
            return Group(agents, rows[starts[agents]])
        offsets = np.repeat(starts[agents] - (sizes.cumsum() - sizes), sizes)
        return Group(agents, rows[offsets + np.arange(total)], sizes)

    @cached_property
    def cost_table(self) -> CostTable:
        """`costs`, or their default."""
        return self.costs or CostTable(np.array([CostTerms()]), np.zeros_like(self.sizes))

    @cached_property
    def scale(self) -> float:
        """The unit of tolerances: the labels' range, else the bounds', else the labels' size."""
        if spread := float(self._widest(self.y, self.y)):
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

    def _widest(self, lows: Array, highs: Array) -> Values:
        """The range from the least to the greatest: for points, in the widest coordinate."""
        return np.max(self.shaped(highs).max(axis=0) - self.shaped(lows).min(axis=0))

    @cached_property
    def rounding(self) -> float:
        """The rounding error of a prediction."""
        return 16 * EPS * float(max(-self.y.min(), self.y.max()))

    def allows(self, rows: Rows, report: Values) -> bool:
        """Whether `report` may be made on `rows`. NaN never may."""
        if isinstance(rows, int) and self.choices is None:
            return bool(self.lo.item(rows) <= report <= self.hi.item(rows))
        inside = (self.lo[rows] <= report) & (report <= self.hi[rows])
        if self.choices is not None:
            inside = inside & (report == self.choices[rows].T).any(axis=0)
        return bool(inside.all())

    def nearest_allowed(self, rows: Rows, report: Values) -> Values:
        """The allowed report that is closest to `report` on each of `rows`."""
        if self.choices is None:
            return np.minimum(np.maximum(report, self.lo[rows]), self.hi[rows])
        options = self.choices[rows].T
        closest = np.abs(options - report).argmin(axis=0)
        return np.take_along_axis(options, closest[None], axis=0)[0]

    def refusal(self, row: int) -> str:
        """Why a report on `row` is not allowed."""
        if self.choices is not None:
            return f"which is not among its choices {np.unique(self.choices[row]).tolist()}"
        return f"outside its bounds [{self.lo[row]:g}, {self.hi[row]:g}]"

    def per_row(self, reports: ArrayLike, name: str) -> Array:
        """`reports`, once they are known to be one finite number a row, or a point an agent."""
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
        """A user's report profile, by default the truth, once it is known to be allowed."""
        if reports is None:
            return self.y
        profile = self.per_row(reports, name)
        if not self.allows(ALL, profile):
            row = int((self.nearest_allowed(ALL, profile) != profile).argmax())
            raise ValueError(f"{name} has {profile[row]} in {self.place(row)}, {self.refusal(row)}")
        return frozen(profile.copy())

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Share among boards work that does not depend on the reports, such as a basis."""
        if key not in self._memo:
            self._memo[key] = compute()
        return cast(T, self._memo[key])

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_memo": {}}
