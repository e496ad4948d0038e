"""Rules that pick one place for everyone."""

from .medians import GeneralizedMedian, facility_equilibrium, facility_phantoms
from .points import BoundingBox, CoordinateMedian, GeometricMedian, LeftRightMiddle, MeanPoint

__all__ = [
    "BoundingBox",
    "CoordinateMedian",
    "GeneralizedMedian",
    "GeometricMedian",
    "LeftRightMiddle",
    "MeanPoint",
    "facility_equilibrium",
    "facility_phantoms",
]
