"""Plain least squares, under which the harm of a lie needs no refit."""

import numpy as np

from ...games import Mechanism, Regression
from ...games.board import Board
from ...games.regression.mechanism import is_least_squares
from ...support.arrays import Rows, Values


def is_projection(rule: Mechanism, board: Board) -> bool:
    """Whether it is plain least squares, whose errors are orthogonal to all that a lie moves."""
    plain = isinstance(rule, Regression) and rule.regularizer is None and rule.q == 2
    return plain and is_least_squares(rule) and board.linear is not None


def added_squares(board: Board, rows: Rows, lies: Values) -> float:
    """What `lies` on `rows` add to a projection's summed squared errors, from a truthful board."""
    weight = 1.0 if board.setting.weight is None else board.setting.weight[rows]
    return float(np.sum(weight * lies * board.linear.shift(rows, lies)))
