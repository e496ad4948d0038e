"""Linear regression under any convex loss and penalty, and the game that it makes."""

from .losses import Huber, LinkedModel, Logistic, Loss, Poisson, Power, Quantile
from .mechanism import ConvexRegression, LpRegression, Regression
from .penalties import ElasticNet, GroupLasso, Lasso, Ridge
from .strategyproof import EquilibriumRule, ResistantLine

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
