"""Means, trimmed means and medians: of one number, of a panel's items, or of coordinates."""

from .by_item import ByItem
from .clipped_advice import BoundingBox, CoordinateMedian
from .item_values import ItemValues
from .means import MeanPoint, TrimmedMean
from .medians import GeneralizedMedian, facility_equilibrium, facility_phantoms

__all__ = [
    "BoundingBox",
    "ByItem",
    "CoordinateMedian",
    "GeneralizedMedian",
    "ItemValues",
    "MeanPoint",
    "TrimmedMean",
    "facility_equilibrium",
    "facility_phantoms",
]
