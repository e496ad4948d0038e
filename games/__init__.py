"""Mechanisms and all their numerics. A `Game` is a mechanism plus the reports allowed."""

from .board import Board, Reply, SolverError
from .game import Game, Within
from .linear import LinearMap
from .lp import (
    ConvexRegression,
    ElasticNet,
    EquilibriumRule,
    GeneralizedMedian,
    GroupLasso,
    Lasso,
    LpRegression,
    Ridge,
    facility_equilibrium,
    facility_phantoms,
)
from .mechanism import Guarantee, Mechanism
from .models import LinearModel, Lottery
from .setting import Loss, Setting

__all__ = [
    "Board",
    "ConvexRegression",
    "ElasticNet",
    "EquilibriumRule",
    "Game",
    "GeneralizedMedian",
    "GroupLasso",
    "Guarantee",
    "Lasso",
    "LinearMap",
    "LinearModel",
    "Loss",
    "Lottery",
    "LpRegression",
    "Mechanism",
    "Reply",
    "Ridge",
    "Setting",
    "SolverError",
    "Within",
    "facility_equilibrium",
    "facility_phantoms",
]
