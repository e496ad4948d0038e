"""Budgets, counted in estimated work so that a slower machine gives the same answers.

The unit is roughly a second on one core.
"""

import time

from ...agents import Population

#: For each rule: the game with everyone strategic, each agent alone, the search for the worst
#: group, and the two curves.
PLAY, ALONE, GROUPS, CURVES = 4.0, 1.0, 0.5, 1.0
#: For play that is only there to be looked at.
REPLAY = 3.0
#: Past this many rows, reading the table and the least that each rule needs take long enough.
_LARGE = 200_000
#: The clock stops work only if the estimate is wrong by this factor, plus the time to compile.
_CLOCK_FACTOR, _COMPILING = 4.0, 60.0


def baseline_factor(rows: int) -> float:
    """The rule that the findings describe gets this many times as much."""
    return 6.0 if rows <= _LARGE else 2.5


def fit_work(rows: int, width: int) -> float:
    """One fit by Newton's method or an interior-point method."""
    return 3e-4 + 4e-9 * rows * (width + 5) ** 2


def compiled_round_work(people: Population) -> float:
    """A round of least squares among agents with one row each."""
    rows, width = map(int, people.x.shape)
    return 1e-5 + 4e-9 * rows * (width + 2)


def clock_limit(work: float) -> float:
    """The seconds after which a task that was given `work` is stopped."""
    return _CLOCK_FACTOR * work + _COMPILING


class Allowance:
    """The work `left` for one task."""

    def __init__(self, work: float) -> None:
        self.left, self._deadline = work, time.monotonic() + clock_limit(work)

    def allows(self, work: float) -> bool:
        """Whether there is room for `work` more."""
        return work <= self.left and time.monotonic() < self._deadline
