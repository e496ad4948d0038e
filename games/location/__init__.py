"""Rules that pick one place for everyone."""

from .by_item import ByItem
from .medians import GeneralizedMedian, facility_equilibrium, facility_phantoms
from .points import BoundingBox, CoordinateMedian, GeometricMedian, LeftRightMiddle, MeanPoint
from .trimmed import TrimmedMean

__all__ = [
    "BoundingBox",
    "ByItem",
    "CoordinateMedian",
    "GeneralizedMedian",
    "GeometricMedian",
    "LeftRightMiddle",
    "MeanPoint",
    "TrimmedMean",
    "facility_equilibrium",
    "facility_phantoms",
]
