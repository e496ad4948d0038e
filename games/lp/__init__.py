"""ℓp-regression (Hossain and Shah), and the strategyproof rules that come with it."""

from .convex import ConvexRegression
from .equilibrium_rule import EquilibriumRule
from .facility import GeneralizedMedian, facility_equilibrium, facility_phantoms
from .regression import LpRegression
from .regularizers import ElasticNet, GroupLasso, Lasso, Ridge

__all__ = [
    "ConvexRegression",
    "ElasticNet",
    "EquilibriumRule",
    "GeneralizedMedian",
    "GroupLasso",
    "Lasso",
    "LpRegression",
    "Ridge",
    "facility_equilibrium",
    "facility_phantoms",
]
