"""Plain least squares, under which the harm of a lie needs no refit."""

import numpy as np

from ...games import LpRegression, Mechanism, Power, Regression
from ...games.arrays import Rows, Values
from ...games.board import Board
from ...games.linear import LinearBoard


def is_least_squares(rule: Mechanism) -> bool:
    """Whether `candidate` is the built-in least squares, with any penalty."""
    if not isinstance(rule, Regression) or type(rule) not in (Regression, LpRegression):
        return False
    return type(rule.loss) is Power and rule.loss.p == 2 and rule.solver == "auto"


def is_projection(rule: Mechanism, board: Board) -> bool:
    """Whether it also has no penalty, so that its errors are orthogonal to all that a lie moves."""
    plain = isinstance(rule, Regression) and rule.regularizer is None
    return plain and is_least_squares(rule) and isinstance(board, LinearBoard)


def added_squares(board: Board, rows: Rows, lies: Values) -> float:
    """What `lies` on `rows` add to a projection's sum of squared errors, from a truthful board."""
    assert isinstance(board, LinearBoard)
    return float(np.sum(lies * board.shift(rows, lies)))
