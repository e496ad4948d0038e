"""Playing one deal, and the row that records it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...agents import Population
from ...agents.columns import Shared
from ...agents.strategy import AnyStrategy, declared
from ...games import Game
from ...sim import Run, Solution
from ...sim.core.match import Match
from ...sim.play.schedulers import Scheduler
from ...sim.play.trace import TRACE_LIMIT
from ...sim.results.statistics import Row
from ...support.arrays import Indices
from ...support.checks import require_callable
from ...support.claims import claimed
from ..files.kinds import built
from ..files.plan import PlaySection
from ..files.seeds import child_seed
from .design import Deal, Design

#: Keeps the draw of seats apart from other uses of a replication's seed.
_SEATING = 7


class Cast(NamedTuple):
    """What the deals of one replication share. `seats` holds the agent in each seat."""

    seed: int
    game: Game
    people: Population
    strategies: Shared[AnyStrategy]
    seats: Indices


@dataclass(frozen=True, eq=False)
class Contest:
    """The `strategies` that compete, and how to `draw` a game and a population from a seed.

    `seed_of` gives a replication's seed, and `fixed` says that every draw is the same.
    """

    draw: Callable[[int], tuple[Game, Population]]
    seed_of: Callable[[int], int]
    fixed: bool
    strategies: Mapping[str, Any]
    play: PlaySection

    def cast(self, replication: int) -> Cast:
        """Draw a replication."""
        game, people = self.draw(seed := self.seed_of(replication))
        if not isinstance(people, Population):
            raise ValueError(f"people must give a Population, not a {type(people).__name__}")
        made = [built(kind, seed=seed, people=people) for kind in self.strategies.values()]
        for name, strategy in zip(self.strategies, made, strict=True):
            require_callable(strategy, f"the strategy {name}", "Honest()")
        seats = np.random.default_rng([seed, _SEATING]).permutation(len(people))
        return Cast(seed, game, people, Shared.of(made, len(made), "strategies"), seats)

    def rehearse(self, cast: Cast) -> None:
        """Refuse at once a game that a strategy cannot play. It fits nothing."""
        for strategy in cast.strategies.kinds:
            people = cast.people.replace(strategy=strategy)
            match = Match(cast.game, people, self.play.tol, self.play.search_budget)
            match.setting.checked(self.play.start, "play.start")

    def draws_no_lots(self, cast: Cast) -> bool:
        """Whether a deal is known to end the same way under every seed."""
        scheduler = self.play.built_scheduler(cast.seed, cast.people)
        return claimed(scheduler, "period", Scheduler) is not None and all(
            declared(strategy, "deterministic") for strategy in cast.strategies.kinds
        )


class Dealer:
    """Plays the runs of a design by number: all deals of replication 0, then of 1, and so on."""

    def __init__(self, contest: Contest, design: Design, agents: int) -> None:
        self._contest, self._agents = contest, agents
        self._deals, self._listed = design.deals, design.listed
        self._latest: tuple[int, Cast] | None = None

    def _cast(self, replication: int) -> Cast:
        if self._latest is None or self._latest[0] != replication:
            cast = self._contest.cast(replication)
            if len(cast.people) != self._agents:
                raise ValueError(
                    f"every population needs the {self._agents:,} agents of the first,"
                    f" not {len(cast.people):,}"
                )
            seats = np.arange(self._agents) if self._listed else cast.seats
            self._latest = replication, cast._replace(seats=seats)
        return self._latest[1]

    def _play(self, number: int, trace_limit: int) -> tuple[Cast, Deal, Indices, Run | Solution]:
        replication, position = divmod(number, len(self._deals))
        cast, deal = self._cast(replication), self._deals[position]
        held = np.empty(self._agents, dtype=np.intp)
        held[cast.seats] = np.repeat([s for s, _ in deal], [size for _, size in deal])
        people = cast.people.replace(strategy=cast.strategies.select(held))
        # Sampled deals are paired, so they share their luck. Listed ones are averaged.
        seed = child_seed(cast.seed, position) if self._listed else cast.seed
        return cast, deal, held, self._contest.play.run(cast.game, people, seed, (), trace_limit)

    def whole(self, number: int) -> Run | Solution:
        """A run with its trace."""
        return self._play(number, TRACE_LIMIT)[-1]

    def row(self, number: int) -> Row:
        """What is stored of a run. It holds no fees.

        `cost_S` is the mean cost of the holders of strategy S, and `luck_S` how far their mean cost
        under all-honest play lies above everyone's. `first_B` and `last_B` are the costs of the
        agents at the ends of block B, who are the ones that switch.
        """
        cast, deal, held, result = self._play(number, trace_limit=0)
        row: Row = {"status": result.status.value, "searched": int(result.searched)}
        costs, counts = result.average_costs, np.bincount(held).tolist()
        totals, honest = (np.bincount(held, each).tolist() for each in (costs, result.costs[0]))
        for s, count in enumerate(counts):
            if count:
                row[f"cost_{s}"] = totals[s] / count
                row[f"luck_{s}"] = honest[s] / count - sum(honest) / self._agents
        if len(deal) == 1:
            row["noise"] = float(result.cost_noise().mean())
        start = 0
        for block, (_, size) in enumerate(() if self._listed else deal):
            row[f"first_{block}"] = costs.item(cast.seats.item(start))
            row[f"last_{block}"] = costs.item(cast.seats.item((start := start + size) - 1))
        return row


def seat_column(deal: Deal, seat: int) -> str:
    """The column of a row that holds the cost of the agent in `seat`, at the end of a block."""
    start = 0
    for block, (_, size) in enumerate(deal):
        if seat in (start, start + size - 1):
            return f"{'first' if seat == start else 'last'}_{block}"
        start += size
    raise LookupError(f"seat {seat} is inside a block of {deal}")
