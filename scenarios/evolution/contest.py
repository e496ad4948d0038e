"""A contest of strategies: its terms, playing one deal, and the row that records it."""

import reprlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from ...agents import BestResponse, Population
from ...agents.columns import Shared, same_kind
from ...agents.strategy import AnyStrategy, declared, is_honest, reaches_equilibrium
from ...games import Game, SolverError
from ...games.mechanism import is_strategyproof
from ...sim import Run, Solution
from ...sim.core.certificate import certificate_of
from ...sim.core.match import Match
from ...sim.play.records import TRACE_LIMIT
from ...sim.results.statistics import Row
from ...support.arrays import Indices, Mask
from ...support.checks import require_number
from ..keys import nearest
from ..sweeps.grid import child_seed
from ..sweeps.rows import SHORT_TRACE
from .design import Deal, Design

#: Deals at each mix, unless told otherwise.
REPLICATIONS = 200
#: Keeps the draw of seats apart from other uses of a replication's seed.
_SEATING = 7


@dataclass(frozen=True, eq=False)
class Terms:
    """What `evolve` is asked, under the names of its arguments."""

    strategies: Mapping[str, Any]
    fees: Mapping[str, float] | None = None
    steps: int | None = None
    deals: Literal["auto", "listed", "sampled"] = "auto"
    strength: float | None = None


def position_of(name: object, names: Sequence[str], where: str) -> int:
    """The position of the strategy called `name`."""
    if name not in names:
        raise ValueError(
            f"{where}: no strategy is called {reprlib.repr(name)}.{nearest(name, names)}"
            f" There are: {', '.join(names)}."
        )
    return names.index(name)


def by_strategy(given: Any, names: Sequence[str], where: str) -> list[float]:
    """A number for each of `names`, from a table in which those left out are 0."""
    if not isinstance(given, Mapping):
        raise ValueError(
            f"{where} must give a number under a strategy's name, not {reprlib.repr(given)}"
        )
    for name, number in given.items():
        position_of(name, names, where)
        require_number(number, f"{where}.{name}")
    return [float(given.get(name, 0)) for name in names]


class Play(Protocol):
    """How each deal is played, or solved."""

    @property
    def start(self) -> object:
        """The first reports, "random", or None for the truth."""

    def draws_lots(self, seed: int, people: Population) -> bool:
        """Whether the start, or the order of turns, may depend on the seed."""

    def rehearse(self, game: Game, people: Population) -> Match:
        """Refuse what could not be played."""

    def run(self, game: Game, people: Population, seed: int, *, trace_limit: int) -> Run | Solution:
        """Play it."""


class Cast(NamedTuple):
    """What the deals of one replication share. `seats` holds the agent in each seat."""

    seed: int
    game: Game
    people: Population
    strategies: Shared[AnyStrategy]
    seats: Indices


@dataclass(frozen=True, eq=False)
class Contest:
    """How to `draw` a game and a population from a seed, and make the `strategies` for them.

    `seed_of` gives a replication's seed. `fixed` says that every draw is the same, and
    `fixed_strategies` that the strategies are.
    """

    draw: Callable[[int], tuple[Game, Population]]
    seed_of: Callable[[int], int]
    fixed: bool
    strategies: Sequence[Callable[..., AnyStrategy]]
    fixed_strategies: bool
    play: Play

    def cast(self, replication: int) -> Cast:
        """Draw a replication."""
        game, people = self.draw(seed := self.seed_of(replication))
        made = [make(seed=seed, people=people) for make in self.strategies]
        seats = np.random.default_rng([seed, _SEATING]).permutation(len(people))
        return Cast(seed, game, people, Shared.of(made, len(made), "strategies"), seats)

    def draws_no_lots(self, cast: Cast) -> bool:
        """Whether a deal is known to end the same way under every seed."""
        certain = all(declared(strategy, "deterministic") for strategy in cast.strategies.kinds)
        return (
            certain and self.fixed_strategies and not self.play.draws_lots(cast.seed, cast.people)
        )

    def proofs(self, cast: Cast, mixes: Indices) -> tuple[Mask, Mask]:
        """By mix, old strategy and new: where the two are proved to cost the same in every deal,
        and where a switch is proved never to gain.
        """
        kinds, honest = [*cast.strategies], cast.strategies.each(is_honest)
        alike = [[self.fixed_strategies and same_kind(a, b) for a in kinds] for b in kinds]
        truth_holds = self._truth_holds(cast)
        still = cast.strategies.each(reaches_equilibrium) & truth_holds & (self.play.start is None)
        still |= honest
        all_still, all_honest = (((mixes == 0) | mask).all(axis=1) for mask in (still, honest))
        ties = np.array(alike) | (all_still[:, None, None] & still)
        return ties, ties | (all_honest & truth_holds)[:, None, None]

    def _truth_holds(self, cast: Cast) -> bool:
        """Whether no agent of any draw gains by a lie while the others tell the truth."""
        with suppress(ValueError, SolverError):  # best responders could not play this game
            match = self.play.rehearse(cast.game, cast.people.replace(strategy=BestResponse()))
            guaranteed = is_strategyproof(match.game.mechanism.guarantees(match.setting))
            if guaranteed and match.setting.default_preferences:
                return True
            if self.fixed:
                certificate = certificate_of(match, match.setting.y)
                return certificate.holds and certificate.exact
        return False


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
        return (
            cast,
            deal,
            held,
            self._contest.play.run(cast.game, people, seed, trace_limit=trace_limit),
        )

    def whole(self, number: int) -> Run | Solution:
        """A run with its trace."""
        return self._play(number, TRACE_LIMIT)[-1]

    def row(self, number: int, in_words: bool) -> Row:
        """What is stored of a run. It holds no fees, and no words.

        `cost_S` is the mean cost of the holders of strategy S, and `luck_S` how far their mean cost
        under all-honest play lies above everyone's. `first_B` and `last_B` are the costs of the
        agents at the ends of block B, who are the ones that switch. An unmixed deal also has the
        `noise` in its costs, and the `largest` of them.
        """
        cast, deal, held, result = self._play(number, SHORT_TRACE)
        row: Row = {"status": result.status.value, "searched": int(result.searched)}
        costs, counts = result.average_costs, np.bincount(held).tolist()
        totals, honest = (np.bincount(held, each).tolist() for each in (costs, result.costs[0]))
        for s, count in enumerate(counts):
            if count:
                row[f"cost_{s}"] = totals[s] / count
                row[f"luck_{s}"] = honest[s] / count - sum(honest) / self._agents
        if len(deal) == 1:
            row["noise"] = float(result.cost_noise().mean())
            row["largest"] = float(np.abs(costs).max())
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
