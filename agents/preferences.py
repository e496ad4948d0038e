"""What agents want: a cost for their predictions, and perhaps for lying."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, cast

import numpy as np

from ..games.costs import CostTerms
from ..support.arrays import finite
from ..support.checks import require_number
from ..support.claims import Guarded


class Preference(Guarded, claims=dict.fromkeys(("single_peaked", "terms"), ("cost", "peak"))):
    """The base of preferences. Any object with the method `cost` is a preference too.

    Values are floats for an agent with one row, and arrays for an agent with several.
    """

    #: Set it if the cost ignores the report, and rises as the prediction leaves the peak either
    #: way. Best responses of one-row agents are then exact; otherwise they come from a search.
    single_peaked: bool = False

    def peak(self, labels: Any) -> Any:
        """The prediction that each row would like best. By default its label.

        Args:
            labels: The agent's true labels.
        """
        return labels

    def cost(self, predictions: Any, reports: Any, labels: Any) -> Any:
        """The agent's cost: one number, or one for each row, which are then averaged.

        Args:
            predictions: What the mechanism predicts on its rows.
            reports: What it reported there.
            labels: Its true labels.
        """
        raise NotImplementedError

    def terms(self) -> CostTerms | None:
        """A built-in cost as plain data, for which best responses can be solved."""
        return None


# Its cost follows `peak`, so its claims hold for any peak.
@dataclass(frozen=True)
class _PowerLoss(Preference, claims=dict.fromkeys(("single_peaked", "terms"), ("cost",))):
    _: KW_ONLY
    shift: float = 0.0
    factor: float = 1.0
    lie_cost: float = 0.0
    lie_power: int = 2

    def __post_init__(self) -> None:
        require_number(self.shift, "shift")
        require_number(self.factor, "factor")
        require_number(self.lie_cost, "lie_cost", 0)
        power, over, under = self._shape()
        require_number(over, "over", 0, open_=True)
        require_number(under, "under", 0, open_=True)
        if power not in (1, 2) or self.lie_power not in (1, 2):
            raise ValueError(f"power and lie_power must be 1 or 2 in {self!r}")

    def _shape(self) -> tuple[int, float, float]:
        raise NotImplementedError

    @property
    def single_peaked(self) -> bool:  # type: ignore[override]
        return not self.lie_cost

    def peak(self, labels: Any) -> Any:
        """`factor` · label + `shift`."""
        return self.factor * labels + self.shift

    def cost(self, predictions: Any, reports: Any, labels: Any) -> Any:
        """(over or under) · |prediction − peak|^power + lie_cost · |report − label|^lie_power."""
        return self._terms().cost(predictions - self.peak(labels), reports - labels)

    def terms(self) -> CostTerms | None:
        return self._terms()

    def _terms(self) -> CostTerms:
        return CostTerms(*self._shape(), self.lie_cost, self.lie_power)


@dataclass(frozen=True)
class Squared(_PowerLoss):
    """The squared error of a prediction about the agent's peak: the default in regression.

    Args:
        shift: What is added to the peak, which is `factor` · label + `shift`.
        factor: By how much the peak stretches the label.
        lie_cost: Lying adds this much, times the lie's size to the power `lie_power`. 0 is free.
        lie_power: 1 or 2.

    Example:
        >>> from bestreply.agents import Squared
        >>> float(Squared(lie_cost=2).cost(predictions=5, reports=3, labels=2))  # 3² + 2 · 1²
        11.0
    """

    def _shape(self) -> tuple[int, float, float]:
        return 2, 1.0, 1.0


@dataclass(frozen=True)
class Absolute(_PowerLoss):
    """The absolute error about the agent's peak, which for classes is the 0-1 error.

    Args:
        shift, factor, lie_cost, lie_power: As for `Squared`.
    """

    def _shape(self) -> tuple[int, float, float]:
        return 1, 1.0, 1.0


@dataclass(frozen=True)
class Asymmetric(_PowerLoss):
    """An error that costs more on one side of the agent's peak than on the other.

    Args:
        over: The weight of an error when the prediction is above the peak. Above 0.
        under: The weight when it is below. Above 0.
        power: 1 for the absolute error, or 2 for its square.
        shift, factor, lie_cost, lie_power: As for `Squared`.
    """

    over: float
    under: float
    power: int = 1

    def _shape(self) -> tuple[int, float, float]:
        return self.power, self.over, self.under


@dataclass(frozen=True, kw_only=True)
class Distance(Preference, claims={"single_peaked": ("cost",)}):
    """The distance from the agent's peak to its prediction: the default for points.

    Args:
        shift: A number or a point. The peak is `factor` · label + `shift`.
        factor: See `shift`.
        lie_cost: As for `Squared`. A lie's size is the report's distance from the truth.
        lie_power: 1 or 2.
        norm: 2 for the Euclidean distance. 1 for the L1 distance, which adds up the coordinates'
            errors, and is the default for ballots under every rule but the mean.

    Example:
        >>> import numpy as np
        >>> from bestreply.agents import Distance
        >>> float(Distance().cost(np.array([3, 4]), np.zeros(2), np.zeros(2)))
        5.0
    """

    shift: float | tuple[float, ...] = 0.0
    factor: float = 1.0
    lie_cost: float = 0.0
    lie_power: int = 2
    norm: int = 2

    def __post_init__(self) -> None:
        object.__setattr__(self, "shift", number_or_point(self.shift, "shift"))
        require_number(self.factor, "factor")
        require_number(self.lie_cost, "lie_cost", 0)
        for name, value in ("lie_power", self.lie_power), ("norm", self.norm):
            if value not in (1, 2):
                raise ValueError(f"{name} must be 1 or 2, not {value!r}")

    @property
    def single_peaked(self) -> bool:  # type: ignore[override]
        return not self.lie_cost

    def peak(self, labels: Any) -> Any:
        return self.factor * labels + fitting(self.shift, "shift", labels)

    def cost(self, predictions: Any, reports: Any, labels: Any) -> Any:
        # Each may be one point, or an array of agents × coordinates.
        cost = self._length(predictions - self.peak(labels))
        if self.lie_cost:
            return cost + self.lie_cost * self._length(reports - labels) ** self.lie_power
        return cost

    def on_a_line(self) -> Preference:
        """The same preference of an agent with one row, in the form that boards can solve."""
        shift = self.peak(0.0)
        return Absolute(
            shift=shift, factor=self.factor, lie_cost=self.lie_cost, lie_power=self.lie_power
        )

    def _length(self, vectors: Any) -> Any:
        return (np.add if self.norm == 1 else np.hypot).reduce(abs(np.atleast_1d(vectors)), axis=-1)


def number_or_point(value: Any, name: str) -> float | tuple[float, ...]:
    """`value` as a finite number, or as a tuple of several."""
    if not isinstance(value, list | tuple | np.ndarray):
        require_number(value, name)
        return cast(float, value)
    if (point := finite(value, name)).ndim > 1 or not point.size:
        raise ValueError(f"{name} must be a number or one point, not {value!r}")
    return tuple(point.tolist()) if point.size > 1 else point.item()


def fitting(value: float | tuple[float, ...], name: str, labels: Any) -> Any:
    """A `number_or_point`, ready to add to `labels`. Refuses a point of another dimension."""
    if not isinstance(value, tuple):
        return value
    if np.shape(labels)[-1:] != (len(value),):
        raise ValueError(f"{name} {value} is a point, but the agent holds none of that dimension")
    return np.array(value)
