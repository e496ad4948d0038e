# MOVED to games/ranked/__init__.py
from ..ranked import (
    ByItem,
    GeneralizedMedian,
    ItemValues,
    TrimmedMean,
    facility_equilibrium,
    facility_phantoms,
)

__all__ = [
    "ByItem",
    "GeneralizedMedian",
    "ItemValues",
    "TrimmedMean",
    "facility_equilibrium",
    "facility_phantoms",
]
