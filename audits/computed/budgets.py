"""Budgets, counted in estimated work so that a slower machine gives the same answers.

The unit is roughly a second on one core.
"""

from ...agents import Population
from ...games import Game, LpRegression

#: For each rule: the game with everyone strategic, the agents' lone gains, and the two curves.
PLAY, GAINS, CURVES = 8.0, 2.0, 2.0
#: For play that is only there to be looked at.
REPLAY = 3.0
#: The rule that the findings describe gets this many times as much.
BASELINE_FACTOR = 6.0
#: The clock stops play only if the estimate is wrong by this factor, plus the time to compile.
_CLOCK_FACTOR, _COMPILING = 4.0, 60.0


def fit_work(people: Population) -> float:
    """One fit by Newton's method or an interior-point method."""
    rows, width = map(int, people.x.shape)
    return 2e-3 + 3e-9 * rows * (width + 5) ** 2


def solve_work(people: Population) -> float:
    """A direct solve, or setting up play, with the measures of its result."""
    return 3 * fit_work(people) + 4e-7 * len(people.y)


def round_work(game: Game, people: Population) -> float:
    """A round of exact best responses by agents with several rows."""
    rows, width = map(int, people.x.shape)
    linear = isinstance(game.mechanism, LpRegression)
    per_row = 1e-9 * (width + 2) * (width + 50) if linear else 1e-5
    return 1.2e-4 * len(people) + rows * per_row


def compiled_round_work(people: Population) -> float:
    """A round of least squares among agents with one row each."""
    rows, width = map(int, people.x.shape)
    return 1e-5 + 4e-9 * rows * (width + 2)


def clock_limit(work: float) -> float:
    """The seconds after which play that was given `work` is stopped."""
    return _CLOCK_FACTOR * work + _COMPILING
