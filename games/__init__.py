"""Mechanisms and all their numerics. A `Game` is a mechanism plus the reports allowed."""

from .advice import (
    CFA,
    ERM,
    LFA,
    RCA,
    Dictator,
    Interval,
    Labeling,
    ProjectAndFit,
    RandomDictator,
    TwoLabelings,
)
from .board import Board, Hint, NoFit, Reply, SolverError
from .costs import CostTerms
from .game import Game, Within
from .linear import LinearMap
from .location import GeneralizedMedian, facility_equilibrium, facility_phantoms
from .mechanism import Guarantee, Mechanism
from .models import LinearModel, Lottery
from .regression import (
    ConvexRegression,
    ElasticNet,
    EquilibriumRule,
    GroupLasso,
    Huber,
    Lasso,
    LinkedModel,
    Logistic,
    Loss,
    LpRegression,
    Poisson,
    Power,
    Quantile,
    Regression,
    Ridge,
)
from .setting import Setting

__all__ = [
    "CFA",
    "ERM",
    "LFA",
    "RCA",
    "Board",
    "ConvexRegression",
    "CostTerms",
    "Dictator",
    "ElasticNet",
    "EquilibriumRule",
    "Game",
    "GeneralizedMedian",
    "GroupLasso",
    "Guarantee",
    "Hint",
    "Huber",
    "Interval",
    "Labeling",
    "Lasso",
    "LinearMap",
    "LinearModel",
    "LinkedModel",
    "Logistic",
    "Loss",
    "Lottery",
    "LpRegression",
    "Mechanism",
    "NoFit",
    "Poisson",
    "Power",
    "ProjectAndFit",
    "Quantile",
    "RandomDictator",
    "Regression",
    "Reply",
    "Ridge",
    "Setting",
    "SolverError",
    "TwoLabelings",
    "Within",
    "facility_equilibrium",
    "facility_phantoms",
]
