"""A value for each item: the model of a rule for panels, the best such model, and such a rule."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, Mask, Values, frozen
from ..board import Board, NoFit
from ..items import Items, items_of
from ..mechanism import LeastRisk, Mechanism, fit_data
from ..models import LinearModel
from ..setting import Setting
from .board import board_of
from .middle import AnyMiddle, WeighedMiddle

EACH_ITEM = "constant for each item"
_MOST_SHOWN = 5


@dataclass(frozen=True, eq=False)
class ItemValues:
    """The model of a rule for panels: a value for each item.

    Attributes:
        values: A number for each item that has a mark, in the order of the population's `items`.
    """

    values: Array
    _items: Items = field(repr=False)

    def predict(self, x: ArrayLike | None = None) -> Array:
        """The value of each row's item.

        Args:
            x: A population's `x`, or positions in its `items`.
        """
        found, missing = self._items.find(x)
        if missing:
            raise NoFit(f"{missing} has no mark")
        return self.values[found]

    def __repr__(self) -> str:
        shown = enumerate(self.values[:_MOST_SHOWN])
        pairs = [f"{self._items.name(item)} is {value:g}" for item, value in shown]
        more = f", ... ({len(self.values):,} items)" * (len(self.values) > _MOST_SHOWN)
        return f"<ItemValues: {', '.join(pairs)}{more}>"


def model_of(values: Array, items: Items) -> ItemValues | LinearModel:
    """The model with these values, which is a constant if the rows mark no items."""
    if items.named:
        return ItemValues(frozen(values), items)
    return LinearModel(np.empty(0), float(values[0]))


class MiddleRule(Mechanism):
    """Gives each item the mean of its middle marks. A subclass says which those are."""

    monotone = True
    many_equilibria = False

    def _middle(self, items: Items, weight: Array | None) -> AnyMiddle:
        raise NotImplementedError

    def _middle_of(self, setting: Setting) -> AnyMiddle:
        return setting.remember(
            (self, "middle"), lambda: self._middle(items_of(setting), setting.weight)
        )

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> ItemValues | LinearModel:
        _, marks, weight = fit_data(self, x, y, sample_weight=sample_weight)
        items = Items(x, len(marks))
        return model_of(self._middle(items, weight).values(marks), items)

    def board(self, setting: Setting, reports: Array) -> Board:
        return board_of(self, setting, reports, self._middle_of(setting))

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        return board_of(self, setting, setting.y, self._middle_of(setting)).firm(strategic)

    def least_risk(self, setting: Setting, q: float) -> float:
        return least_constant_risk(setting, q)


def least_constant_risk(setting: Setting, q: float) -> float:
    """The least mean |y − z|^q of a constant: one for each item, or else one for all rows."""
    items = items_of(setting)
    least = setting.remember((EACH_ITEM, q), lambda: _least(items, setting, q))
    return LeastRisk(least, EACH_ITEM if items.named else "constant")


def _least(items: Items, setting: Setting, q: float) -> float:
    y, weight = setting.y, setting.weight
    ordered = y[items.grouped if q == 2 else items.order(y)]
    starts, counts = items.starts, items.counts
    middles = ordered[starts + counts // 2]
    if weight is not None:
        middles = WeighedMiddle(items, weight, 0.5).values(y)
    errors, mass = y - middles[items.codes], 1.0 if weight is None else weight
    if q == 2:
        means = np.bincount(items.codes, mass * errors) / np.bincount(items.codes, weight)
        errors -= means[items.codes]
    elif q != 1:
        lowest, widths = ordered[starts], ordered[starts + counts - 1] - ordered[starts]
        shares = (y - lowest[items.codes]) / np.where(widths, widths, 1.0)[items.codes]
        errors = (shares - _centres(items, shares, mass, q)[items.codes]) * widths[items.codes]
    with np.errstate(over="ignore"):
        sizes = np.abs(errors)
        return float(sizes.max() if q == np.inf else np.average(sizes**q, weights=weight))


def _centres(items: Items, shares: Array, mass: Values, q: float) -> Array:
    """Each item's best value, for marks that run from 0 to 1. All are bisected at once."""
    centres = np.full(len(items.counts), 0.5)
    for step in 0.5 ** np.arange(2, 54) if q < np.inf else ():
        errors = (shares - centres[items.codes]) / np.maximum(centres, 1 - centres)[items.codes]
        centres += step * np.sign(
            np.bincount(items.codes, mass * np.sign(errors) * abs(errors) ** (q - 1))
        )
    return np.where(np.bincount(items.codes, shares) > 0, centres, 0.0)
