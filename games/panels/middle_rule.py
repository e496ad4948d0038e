"""What the trimmed mean and the medians share."""

from numpy.typing import ArrayLike

from ...support.arrays import training_data
from ..items import Items
from ..mechanism import Mechanism
from ..models import LinearModel
from ..setting import Setting
from .item_values import ItemValues, least_constant_risk, model_of
from .middle import Middle


class MiddleRule(Mechanism):
    """Gives each item the mean of its middle marks. A subclass says which those are."""

    separable = True

    def _middle(self, items: Items) -> Middle:
        raise NotImplementedError

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> ItemValues | LinearModel:
        marks = training_data(x, y)[1]
        items = Items(x, len(marks))
        return model_of(self._middle(items).values(marks), items)

    def least_risk(self, setting: Setting, q: float) -> float:
        return least_constant_risk(setting, q)
