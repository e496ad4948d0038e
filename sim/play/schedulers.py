"""Who acts when. Time runs in rounds, and a scheduler says what happens in each."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from ...agents import Population
from ...support.arrays import Array, finite
from ...support.checks import as_tuple, require_callable, require_number, whole_number
from ...support.claims import Guarded, claimed

#: A Poisson round may hold at most this many turns, on average.
MAX_TURNS = 100_000_000
#: The longest delay, in rounds. Play keeps the reports of them all.
MAX_DELAY = 100_000


@dataclass(frozen=True)
class Round:
    """What a scheduler is called with.

    Attributes:
        number: The round's number, from 1.
        people: The `Population`.
        gaps: A function that gives each agent's gap as it is now.
    """

    number: int
    people: Population
    gaps: Callable[[], Array]
    _generator: Callable[[], np.random.Generator]

    @property
    def rng(self) -> np.random.Generator:
        """The run's random generator for schedules."""
        return self._generator()


class Turns(NamedTuple):
    """The turns of many agents, for a scheduler to yield.

    Attributes:
        agents: Their positions, in the order in which they act.
        together: Whether they act at once, so that none sees another's move.
    """

    agents: ArrayLike
    together: bool = False


class Scheduler(Guarded, claims=dict.fromkeys(("period", "fixed"), ("__call__",))):
    """The base of schedulers. A plain function of the `Round` is a scheduler too.

    Its `__call__(round)` yields that round's turns: an agent's position, or the `Turns` of many.
    """

    #: The rounds after which it repeats itself, given the same reports. None if it is random or
    #: you cannot say. Play then never ends in `cycle`.
    period: int | None = None
    #: Whether every round is the very same turns, so that it need be asked only once.
    fixed: bool = False
    #: If set, agents see the others' reports as they stood this many rounds before this one began.
    delay: int | None = None

    def __call__(self, round: Round) -> Iterable[Turns | int]:
        """The turns of one round. Each is played before the next is asked for."""
        raise NotImplementedError


AnyScheduler: TypeAlias = Callable[[Round], Iterable[Turns | int]]


@dataclass(frozen=True)
class RoundRobin(Scheduler):
    """Every agent in turn, in order of first appearance."""

    period = 1
    fixed = True

    def __call__(self, round: Round) -> Iterator[Turns]:
        yield Turns(np.arange(len(round.people)))


@dataclass(frozen=True)
class Simultaneous(Scheduler):
    """Every agent at once."""

    period = 1
    fixed = True

    def __call__(self, round: Round) -> Iterator[Turns]:
        yield Turns(np.arange(len(round.people)), together=True)


@dataclass(frozen=True)
class RandomOrder(Scheduler):
    """Every agent in turn, in a new random order each round."""

    def __call__(self, round: Round) -> Iterator[Turns]:
        yield Turns(round.rng.permutation(len(round.people)))


@dataclass(frozen=True)
class GivenOrder(Scheduler):
    """Some agents in turn, in the same order each round.

    Args:
        names: The agents' names in that order. One may act twice, or never.
    """

    names: Sequence[Hashable]
    period = 1
    fixed = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", as_tuple(self.names, "names"))
        if not self.names:
            raise ValueError("names is empty: a given order needs at least one agent")

    def __call__(self, round: Round) -> Iterator[Turns]:
        yield Turns([round.people.position(name) for name in self.names])


@dataclass(frozen=True)
class LargestGapFirst(Scheduler):
    """Every agent once a round, and next always the one with the largest gap among those left.

    It measures every gap before each move, so a round of n agents costs up to n times as much.
    """

    period = 1

    def __call__(self, round: Round) -> Iterator[Turns]:
        waiting = np.ones(len(round.people), dtype=bool)
        while (gaps := round.gaps() * waiting).any():
            waiting[agent := int(gaps.argmax())] = False
            yield Turns([agent])
        yield Turns(np.flatnonzero(waiting))


@dataclass(frozen=True)
class RandomSubsets(Scheduler):
    """Each round, only the agents who wake by chance act.

    Args:
        share: Each agent's chance of waking. Above 0, and at most 1.
        together: Whether they act at once. If false, they take turns in a random order.
    """

    share: float = 0.5
    together: bool = True

    def __post_init__(self) -> None:
        require_number(self.share, "share", 0, 1, open_=True)

    def __call__(self, round: Round) -> Iterator[Turns]:
        awake = np.flatnonzero(round.rng.random(len(round.people)) < self.share)
        yield Turns(round.rng.permutation(awake), self.together)


@dataclass(frozen=True)
class PoissonClocks(Scheduler):
    """Each agent acts whenever its own random clock rings. A round is one unit of time.

    Args:
        rates: How often a clock rings in a round, on average: one rate, or one for each agent.
    """

    rates: float | Sequence[float] = 1.0

    def __post_init__(self) -> None:
        rates = finite(self.rates, "rates")
        if rates.ndim > 1 or not (rates > 0).all():
            raise ValueError("rates must be above 0: one number, or one per agent")
        object.__setattr__(self, "rates", tuple(rates.tolist()) if rates.ndim else float(rates))

    def __call__(self, round: Round) -> Iterator[Turns]:
        agents, rates = len(round.people), np.asarray(self.rates)
        if rates.ndim and len(rates) != agents:
            raise ValueError(f"rates has {len(rates)} entries but there are {agents} agents")
        if rates.mean() * agents > MAX_TURNS:
            raise ValueError(f"rates may add up to at most {MAX_TURNS:,} turns a round")
        # Given their number, the rings of a round fall at uniform times, so in a uniform order.
        rings = np.repeat(np.arange(agents), round.rng.poisson(rates, agents))
        yield Turns(round.rng.permutation(rings))


@dataclass(frozen=True)
class Delayed(Scheduler):
    """Agents act on old information. Each still knows its own standing report.

    Args:
        rounds: They see the others' reports as they stood this many rounds before the present one
            began. At most 100,000, and `rounds` × rows may be at most 5·10⁷.
        schedule: The scheduler that says who moves when.
    """

    rounds: int = 1
    schedule: AnyScheduler = field(default=RoundRobin())

    def __post_init__(self) -> None:
        require_callable(self.schedule, "schedule", "RoundRobin()")
        whole_number(self.rounds, "rounds", 0, MAX_DELAY)

    @property
    def delay(self) -> int:  # type: ignore[override]
        """`rounds`, and any delay of the `schedule` too."""
        return int(self.rounds) + (getattr(self.schedule, "delay", None) or 0)

    @property
    def period(self) -> int | None:  # type: ignore[override]
        """That of the `schedule`."""
        return cast(int | None, claimed(self.schedule, "period", Scheduler))

    @property
    def fixed(self) -> bool:  # type: ignore[override]
        """Whether the `schedule` is."""
        return bool(claimed(self.schedule, "fixed", Scheduler))

    def __call__(self, round: Round) -> Iterable[Turns | int]:
        return self.schedule(round)
