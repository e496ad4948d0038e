"""How many agents use each strategy, round by round. Only imitators change within a phase."""

import copy
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ...agents import Population
from ...agents.behaviours import imitator_in, strategy_on_show
from ...agents.strategy import strategy_name
from ...support.arrays import Array

#: A history's column of shares has this before the strategy's name.
SHARE = "share_"


class Census:
    """Counts the strategies in use among `people`, from round `began`. It keeps only changes."""

    def __init__(
        self, people: Population, memory: Mapping[Hashable, Mapping[Any, Any]], began: int
    ) -> None:
        self._strategies = strategies = people.strategies
        self._imitates = [imitator_in(kind) is not None for kind in strategies.kinds]
        self._imitators: list[tuple[Hashable, int]] = []
        if any(self._imitates):
            agents = np.flatnonzero(np.array(self._imitates)[strategies.codes])
            self._imitators = [*zip(people.names[agents].tolist(), agents.tolist(), strict=True)]
        self._rounds: list[int] = []
        self._counts: list[Counter[str]] = []
        self.count(memory, began)

    def count(self, memory: Mapping[Hashable, Mapping[Any, Any]], round: int) -> None:
        """Note what the imitators use at the end of `round`."""
        if self._counts and not self._imitators:
            return
        counts = Counter(
            strategy_name(strategy_on_show(self._strategies[agent], memory.get(name, {})))
            for name, agent in self._imitators
        )
        if not self._counts or counts != self._counts[-1]:
            self._rounds.append(round)
            self._counts.append(counts)

    def snapshot(self) -> "Census":
        """A copy, which later play leaves as it is."""
        other = copy.copy(self)
        other._rounds, other._counts = list(self._rounds), list(self._counts)
        return other

    def shares(self, rounds: Sequence[int]) -> dict[str, Array]:
        """By the strategy's name, the share of all agents who used it after each of `rounds`."""
        kinds, codes = self._strategies.kinds, self._strategies.codes
        fixed: Counter[str] = Counter()
        for code, count in enumerate(np.bincount(codes).tolist()):
            if count and not self._imitates[code]:
                fixed[strategy_name(kinds[code])] += count
        latest = np.searchsorted(self._rounds, rounds, side="right") - 1
        return {
            name: (fixed[name] + np.array([each[name] for each in self._counts]))[latest]
            / len(codes)
            for name in sorted(set(fixed).union(*self._counts))
        }
