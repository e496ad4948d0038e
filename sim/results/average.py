"""Means over the report profiles that stand for the long run of unsettled play."""

import math
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from ...games import Board
from ...support.arrays import Array, Values, frozen
from ...support.interrupts import check_time
from ...support.progress import Progress
from ..core.match import Match
from ..core.outcome import Outcome, mean_outcome, risk_of


class LongRun:
    """The report profiles over which a result is averaged. `text` says what they are."""

    def __init__(self, match: Match, states: Sequence[Array], text: str) -> None:
        self._match, self.states, self.text = match, states, text

    @cached_property
    def costs(self) -> Array:
        """Each agent's mean cost."""
        return frozen(self.mean(self._match.costs.of_all)[0])

    def outcome(self, q: float | None, deadline: float = math.inf) -> tuple[Outcome, int]:
        """The mean outcome at the exponent `q`, and of how many states."""
        mean, count = self.mean(
            lambda board: np.concatenate([[risk_of(board, q)], board.predictions()]), deadline
        )
        costs = partial(getattr, self, "costs")
        return mean_outcome(self._match, float(mean[0]), mean[1:], q, costs), count

    def mean(
        self, measure: Callable[[Board], Array], deadline: float = math.inf
    ) -> tuple[Array, int]:
        """The mean of `measure` over the states, each from a fresh fit, and their count.

        They are taken in a shuffled order, so that those done by the `deadline` are a fair sample.
        """
        states, board = self.states, None
        total: Values = 0.0
        with Progress("rounds averaged", len(states)) as progress:
            for count, k in enumerate(np.random.default_rng(0).permutation(len(states)), 1):
                check_time()
                if board is None or not np.array_equal(states[k].ravel(), board.reports):
                    board = self._match.board(states[k])
                    value = measure(board)
                total = total + value
                if time.monotonic() > deadline:
                    break
                progress.show(count)
        return total / count, count
