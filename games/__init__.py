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
from .impartial import Impartial
from .linear import LinearMap
from .mechanism import Guarantee, Mechanism
from .models import LinearModel, Location, Lottery
from .panels import ByItem, GeneralizedMedian, TrimmedMean, facility_equilibrium, facility_phantoms
from .points import BoundingBox, CoordinateMedian, GeometricMedian, LeftRightMiddle, MeanPoint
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
    ResistantLine,
    Ridge,
)
from .setting import Setting

__all__ = [
    "CFA",
    "ERM",
    "LFA",
    "RCA",
    "Board",
    "BoundingBox",
    "ByItem",
    "ConvexRegression",
    "CoordinateMedian",
    "CostTerms",
    "Dictator",
    "ElasticNet",
    "EquilibriumRule",
    "Game",
    "GeneralizedMedian",
    "GeometricMedian",
    "GroupLasso",
    "Guarantee",
    "Hint",
    "Huber",
    "Impartial",
    "Interval",
    "Labeling",
    "Lasso",
    "LeftRightMiddle",
    "LinearMap",
    "LinearModel",
    "LinkedModel",
    "Location",
    "Logistic",
    "Loss",
    "Lottery",
    "LpRegression",
    "MeanPoint",
    "Mechanism",
    "NoFit",
    "Poisson",
    "Power",
    "ProjectAndFit",
    "Quantile",
    "RandomDictator",
    "Regression",
    "Reply",
    "ResistantLine",
    "Ridge",
    "Setting",
    "SolverError",
    "TrimmedMean",
    "TwoLabelings",
    "Within",
    "facility_equilibrium",
    "facility_phantoms",
]
