"""The rules for points that are truly about distance. The others are in `ranked/`."""

from .geometric import GeometricMedian
from .left_right_middle import LeftRightMiddle

__all__ = ["GeometricMedian", "LeftRightMiddle"]
