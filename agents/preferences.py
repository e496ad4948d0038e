"""What agents want: a cost for their predictions, and perhaps for lying."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..games.claims import Guarded
from ..games.costs import CostTerms
from .checks import require_number


class Preference(Guarded, claims=dict.fromkeys(("single_peaked", "terms"), ("cost", "peak"))):
    """Subclass this, or give any object the method `cost`.

    Values are floats for an agent with one row, and arrays for an agent with several.
    """

    #: Set it if the cost ignores the report, and rises as the prediction leaves the peak either
    #: way. Best responses of one-row agents are then exact; otherwise they come from a search.
    single_peaked: bool = False

    def peak(self, labels: Any) -> Any:
        """The prediction that each row would like best."""
        return labels

    def cost(self, predictions: Any, reports: Any, labels: Any) -> Any:
        """The agent's cost: one number, or one per row to be averaged."""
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
    """Squared error about the peak `factor` · label + `shift`.

    Lying adds `lie_cost` · |report − label|^`lie_power`.
    """

    def _shape(self) -> tuple[int, float, float]:
        return 2, 1.0, 1.0


@dataclass(frozen=True)
class Absolute(_PowerLoss):
    """Absolute error, which is 0-1 error for classes. The keywords are those of `Squared`."""

    def _shape(self) -> tuple[int, float, float]:
        return 1, 1.0, 1.0


@dataclass(frozen=True)
class Asymmetric(_PowerLoss):
    """|error|^`power`, weighted by `over` above the peak and by `under` below it."""

    over: float
    under: float
    power: int = 1

    def _shape(self) -> tuple[int, float, float]:
        return self.power, self.over, self.under
