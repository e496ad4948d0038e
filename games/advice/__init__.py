"""Strategyproof mechanisms with advice (Balkanski and Zhu), and what to compare them with."""

from .baselines import ERM, Dictator, ProjectAndFit, RandomDictator
from .labelings import Labeling
from .lines import Interval
from .mechanisms import CFA, LFA, RCA, TwoLabelings

__all__ = [
    "CFA",
    "ERM",
    "LFA",
    "RCA",
    "Dictator",
    "Interval",
    "Labeling",
    "ProjectAndFit",
    "RandomDictator",
    "TwoLabelings",
]
