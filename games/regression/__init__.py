"""Linear regression under any convex loss and penalty, and the game that it makes."""

from .convex import ConvexRegression
from .equilibrium_rule import EquilibriumRule
from .linked import LinkedModel
from .losses import Huber, Logistic, Loss, Poisson, Power, Quantile
from .mechanism import LpRegression, Regression
from .penalties import ElasticNet, GroupLasso, Lasso, Ridge
from .resistant import ResistantLine

__all__ = [
    "ConvexRegression",
    "ElasticNet",
    "EquilibriumRule",
    "GroupLasso",
    "Huber",
    "Lasso",
    "LinkedModel",
    "Logistic",
    "Loss",
    "LpRegression",
    "Poisson",
    "Power",
    "Quantile",
    "Regression",
    "ResistantLine",
    "Ridge",
]
