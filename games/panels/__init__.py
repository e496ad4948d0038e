"""Rules that pick one number for each item of a panel, or one for everyone."""

from .by_item import ByItem
from .item_values import ItemValues
from .medians import GeneralizedMedian, facility_equilibrium, facility_phantoms
from .trimmed import TrimmedMean

__all__ = [
    "ByItem",
    "GeneralizedMedian",
    "ItemValues",
    "TrimmedMean",
    "facility_equilibrium",
    "facility_phantoms",
]
