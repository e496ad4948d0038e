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
from .ballots import MovingPhantoms, NormalizedMedian
from .board import Board, Hint, NoFit, Reply, SolverError
from .costs import CostTerms
from .game import Game, Within
from .impartial import Impartial, ImpartialModel
from .linear import LinearMap
from .mechanism import Guarantee, Mechanism
from .models import LinearModel, Location, Lottery
from .points import GeometricMedian, LeftRightMiddle
from .ranked import (
    BoundingBox,
    ByItem,
    CoordinateMedian,
    GeneralizedMedian,
    ItemValues,
    MeanPoint,
    TrimmedMean,
    facility_equilibrium,
    facility_phantoms,
)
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
from .simplex import Simplex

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
    "ImpartialModel",
    "Interval",
    "ItemValues",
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
    "MovingPhantoms",
    "NoFit",
    "NormalizedMedian",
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
    "Simplex",
    "SolverError",
    "TrimmedMean",
    "TwoLabelings",
    "Within",
    "facility_equilibrium",
    "facility_phantoms",
]
