"""Ways to turn reports into an outcome, kept up to date one agent at a time."""

from collections.abc import Callable
from fractions import Fraction
from typing import Protocol

import numpy as np

from ...support.arrays import Array
from .exact import Exact, totals
from .labelings import EveryLabeling, Labelings, last_least
from .lines import Line
from .quantiles import HALF, RunningQuantile, upper_quantile
from .space import Chances, Space

SURE = Fraction(1)


class Tally(Protocol):
    """What a mechanism keeps of the reports."""

    def update(self, agent: int, reports: Array) -> None:
        """Take in the new reports of `agent`."""

    def outcome(self) -> Chances:
        """The choices and their probabilities."""


class ClampedAdvice:
    """The advice, clamped between the two weighted quantiles that have `shares` at or above them.

    The quantiles are of the agents' votes or, if `pooled`, of the rows.
    """

    def __init__(
        self,
        line: Line,
        reports: Array,
        shares: tuple[Fraction, Fraction] = (HALF, HALF),
        advice: float = 0.0,
        pooled: bool = False,
    ) -> None:
        self._line, self._shares, self._advice, self._pooled = line, shares, advice, pooled
        self._values = np.array(line.positions(reports)) if pooled else line.votes(reports)
        self._weights = line.row_weights if pooled else line.weights
        self._weightless = not self._weights.units.any()
        self._running: dict[Fraction, RunningQuantile] = {}

    def update(self, agent: int, reports: Array) -> None:
        if self._weightless:
            return
        if not self._running:
            for share in set(self._shares) - {0}:
                self._running[share] = RunningQuantile(self._values, self._weights, share)
        if self._pooled:
            rows = self._line.owners.rows(agent)
            changes = list(
                zip(rows.tolist(), self._line.positions(reports, rows).tolist(), strict=True)
            )
        else:
            changes = [(agent, self._line.vote(agent, reports))]
        for quantile in self._running.values():
            for item, value in changes:
                quantile.set(item, value)

    def outcome(self) -> Chances:
        if self._weightless:
            return [(SURE, self._advice)]
        first, second = self._shares
        low = self._quantile(first)
        if self._advice <= low or first == second:
            return [(SURE, low)]
        return [(SURE, min(self._advice, self._quantile(second)))]

    def _quantile(self, share: Fraction) -> float:
        if running := self._running.get(share):
            return running.value()
        return upper_quantile(self._values, self._weights, share)


class VoteCount:
    """Sums the weight of the agents that vote for each labeling, and lets `decide` choose."""

    def __init__(
        self, space: Labelings, reports: Array, decide: Callable[[Exact], Chances]
    ) -> None:
        self._space, self._decide, self._votes = space, decide, space.votes(reports)
        self._counts = totals(self._votes, space.weights.unrounded, len(space.table))

    def update(self, agent: int, reports: Array) -> None:
        size = self._space.weights.unrounded[agent]
        self._counts[self._votes[agent]] -= size
        self._votes[agent] = self._space.vote(agent, reports)
        self._counts[self._votes[agent]] += size

    def outcome(self) -> Chances:
        return self._decide(self._counts.astype(object))  # products of these may be huge


class FewestMistakes:
    """The last of the labelings that differ from the fewest reports."""

    def __init__(self, space: Labelings, reports: Array) -> None:
        self._space, self._mistakes = space, space.mistakes(reports)
        self._totals = self._mistakes.sum(axis=0)

    def update(self, agent: int, reports: Array) -> None:
        own = self._space.own_mistakes(agent, reports)
        self._totals += own - self._mistakes[agent]
        self._mistakes[agent] = own

    def outcome(self) -> Chances:
        return [(SURE, int(last_least(self._totals)))]


class ItemMajority:
    """The label of each item that has most of the weight, and 1 on a tie."""

    def __init__(self, space: EveryLabeling, reports: Array) -> None:
        self._space, self._votes = space, space.votes(reports) > 0
        self._weights = space.weights.unrounded
        self._ones, self._total = self._weights @ self._votes, self._weights.sum()

    def update(self, agent: int, reports: Array) -> None:
        vote = self._space.vote(agent, reports) > 0
        self._ones += self._weights[[agent]] * (vote.astype(int) - self._votes[agent])
        self._votes[agent] = vote

    def outcome(self) -> Chances:
        return [(SURE, (2 * self._ones >= self._total).astype(float))]


class DrawnVote:
    """The vote of one agent, drawn with the given `chances`."""

    def __init__(self, space: Space, reports: Array, chances: dict[int, Fraction]) -> None:
        self._space, self._chances, self._votes = space, chances, list(space.votes(reports))

    def update(self, agent: int, reports: Array) -> None:
        self._votes[agent] = self._space.vote(agent, reports)

    def outcome(self) -> Chances:
        return [(chance, self._votes[agent]) for agent, chance in self._chances.items()]
