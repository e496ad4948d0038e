"""Mechanisms without advice, to compare with. Each chooses `over` one class of models."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array
from ...support.checks import whole_number
from ..mechanism import Guarantee
from ..owners import Owners
from ..setting import Setting
from .base import CLASSES, TallyMechanism
from .exact import Exact
from .labelings import EveryLabeling, Labelings, checked_labelings, last_least
from .lines import Line
from .space import Chances, Space
from .tallies import (
    SURE,
    ClampedAdvice,
    DrawnVote,
    FewestMistakes,
    ItemMajority,
    Tally,
    VoteCount,
)

NAMED = ("constants", "slopes", "classes", "labelings")
_EXACT_ROWS = 1000  # beyond it, an exact chance for every agent is slow to work out


@dataclass(frozen=True, repr=False)
class Baseline(TallyMechanism):
    """A mechanism without advice, which chooses `over` one class of models. See `ERM`."""

    over: str | Sequence[ArrayLike] = "constants"
    #: What it picks, in words.
    _name = ""

    def __post_init__(self) -> None:
        if not isinstance(self.over, str):
            vars(self)["over"] = checked_labelings(self.over)
        elif self.over not in NAMED:
            raise ValueError(f"over must be one of {NAMED} or a list of labelings: {self.over!r}")
        if self.over not in ("constants", "slopes"):
            vars(self)["choices"] = CLASSES
        vars(self)["takes_items"] = self.over != "slopes"

    def _space(self, x: Array, owners: Owners, weight: Array | None) -> Space:
        if not self.choices:
            return Line(owners, weight, x=x if self.over == "slopes" else None)
        if self.over == "labelings":
            return EveryLabeling(owners, weight, x)
        return Labelings(owners, weight, x, None if self.over == "classes" else self.over)  # type: ignore[arg-type]

    @property
    def words(self) -> str:
        return f"{self._name}, among {self.over if isinstance(self.over, str) else self._shown()}"

    def _shown(self) -> str:
        return repr(self.over) if isinstance(self.over, str) else f"{len(self.over)} labelings"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._shown()})"


def _ratio(conditions: str, bound: float | None) -> Guarantee:
    return Guarantee("approximation", conditions, bound is not None, bound)


def _three_or_more(space: Space) -> bool:
    return isinstance(space, Labelings) and len(np.unique(space.table, axis=0)) > 2


class ERM(Baseline):
    """Empirical risk minimisation: the model with the least absolute error on all the reports.

    Over constants that is the median of all rows. Ties go to the largest value, or to the last
    labeling. An agent with several rows can gain by lying, except over "labelings".

    Args:
        over: The models to choose from. It is "constants", "slopes" (lines through the origin),
            "classes" (all zeros or all ones), "labelings" (every way to label the shared items),
            or a list of labelings. For the last two, all of an agent's rows must weigh the same.

    Example:
        >>> from bestreply.games import ERM
        >>> ERM("constants").fit(y=[1, 2, 9]).intercept
        2.0
    """

    _name = "the best fit to all reports"

    def _tally(self, space: Any, reports: Array) -> Tally:
        if isinstance(space, Line):
            return ClampedAdvice(space, reports, pooled=True)
        if isinstance(space, Labelings):
            return FewestMistakes(space, reports)
        return ItemMajority(space, reports)

    def _manipulable(self, space: Space) -> bool:
        return not isinstance(space, EveryLabeling) and bool(space.owners.sizes.max() > 1)

    def _theorems(self, space: Space, setting: Setting) -> list[Guarantee]:
        # Agents can trade their votes on separate items.
        every = isinstance(space, EveryLabeling)
        condition = "every labeling is allowed" if every else "each agent has one row"
        return [*self._incentives(space, setting, condition, not every), _ratio("always", 1.0)]


class ProjectAndFit(Baseline):
    """`ERM`, after each agent's reports are replaced by its own best model's predictions.

    Over constants and slopes it is `CFA` and `LFA` at γ = 2 (Dekel, Fischer and Procaccia).

    Args:
        over: The models to choose from, as for `ERM`.
    """

    _name = "the best fit to the agents' own best fits"

    def _tally(self, space: Any, reports: Array) -> Tally:
        if isinstance(space, Line):
            return ClampedAdvice(space, reports)
        if isinstance(space, EveryLabeling):
            return ItemMajority(space, reports)
        apart = space.table @ (1 - space.table.T)
        apart = (apart + apart.T).astype(np.intp)
        return VoteCount(space, reports, lambda counts: [(SURE, int(last_least(apart @ counts)))])

    def _manipulable(self, space: Space) -> bool:
        return _three_or_more(space)

    def _theorems(self, space: Space, setting: Setting) -> list[Guarantee]:
        every = isinstance(space, EveryLabeling)
        condition = "there are at most two labelings" if isinstance(space, Labelings) else ""
        incentives = self._incentives(space, setting, condition, not every)
        return [*incentives, _ratio("always", 1.0 if every else 3.0)]


@dataclass(frozen=True, repr=False)
class Dictator(Baseline):
    """The model that best fits the reports of one fixed agent.

    Args:
        over: The models to choose from, as for `ERM`.
        agent: The dictator's position, from 0, in the order in which agents first appear.
    """

    agent: int = 0
    _name = "a dictator's choice"

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number(self.agent, "agent, a position from 0,", 0)

    def _space(self, x: Array, owners: Owners, weight: Array | None) -> Space:
        if self.agent >= len(owners):
            raise ValueError(f"agent is {self.agent}, but the last position is {len(owners) - 1}")
        return super()._space(x, owners, weight)

    def _tally(self, space: Space, reports: Array) -> Tally:
        return DrawnVote(space, reports, {self.agent: SURE})

    def _theorems(self, space: Space, setting: Setting) -> list[Guarantee]:
        units = space.weights.units
        bound = float(2 * units.sum() / units[self.agent] - 1) if units[self.agent] else None
        ratio = _ratio("the dictator has a share s > 0 of the weight: 2/s - 1", bound)
        return [*self._incentives(space, setting), ratio]

    def __repr__(self) -> str:
        return f"Dictator({self._shown()}, agent={self.agent})"


class RandomDictator(Baseline):
    """A `Lottery` over the agents' own best models.

    An agent's chance is its share of the rows' weight, which for slopes is times abs(x). The
    chances are exact, except on over 1,000 rows whose weight or x has more than six decimals.

    Args:
        over: The models to choose from, as for `ERM`.
    """

    _random = True
    _name = "a random dictator's choice"

    def _tally(self, space: Space, reports: Array) -> Tally:
        if isinstance(space, Labelings):
            return VoteCount(space, reports, _in_proportion)
        weights = space.weights.exact if len(reports) <= _EXACT_ROWS else space.weights.units
        chances = _in_proportion(weights) if weights.any() else [(SURE, 0)]
        return DrawnVote(space, reports, {agent: chance for chance, agent in chances})

    def _theorems(self, space: Space, setting: Setting) -> list[Guarantee]:
        units = space.weights.units
        bound = float(3 - 2 * units.min() / max(units.sum(), 1))
        ratio = _ratio("always: 3 - 2s, for the least share s of the weight", bound)
        return [*self._incentives(space, setting, groups=False), ratio]


def _in_proportion(weights: Exact) -> Chances:
    counts = weights.tolist()
    total = sum(counts)
    return [(Fraction(weight, total), place) for place, weight in enumerate(counts)]
