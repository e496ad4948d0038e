# MOVED to games/points/centres.py
from .centres import PointRule

__all__ = ["PointRule"]
