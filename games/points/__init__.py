"""Rules that pick one point from the points that agents report."""

from .clipped_advice import BoundingBox, CoordinateMedian
from .geometric import GeometricMedian
from .left_right_middle import LeftRightMiddle
from .mean import MeanPoint

__all__ = ["BoundingBox", "CoordinateMedian", "GeometricMedian", "LeftRightMiddle", "MeanPoint"]
