"""Rules that pick one place for everyone."""

from .medians import GeneralizedMedian, facility_equilibrium, facility_phantoms

__all__ = ["GeneralizedMedian", "facility_equilibrium", "facility_phantoms"]
