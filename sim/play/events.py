"""Changes to the game or the population during a run. Each starts a new phase.

An event has `at`, the number of rounds after which it happens (None: once play has stopped), and
is called with the `Stage`, returning the next one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...agents import Population
from ...agents.population import People
from ...agents.strategy import AnyStrategy, strategy_name
from ...games import Game
from ...games.advice.replacing import with_advice
from ...support.arrays import Array, Mask, finite
from ...support.checks import as_tuple, require_callable, whole_number
from ..core.match import Match, with_ballots


class Stage(NamedTuple):
    """What an event is called with, and returns. Change one with `stage._replace(...)`.

    Attributes:
        game: The `Game`.
        people: The `Population`.
        reports: The standing reports. After the event, each moves to the nearest allowed one.
    """

    game: Game
    people: Population
    reports: Array


AnyEvent: TypeAlias = Callable[[Stage], Stage]


@dataclass(frozen=True, eq=False)
class _Timed(ABC):
    _: KW_ONLY
    at: int | None = None

    @abstractmethod
    def __call__(self, stage: Stage) -> Stage:
        """The stage after the event."""


def _chosen(people: Population, names: Sequence[Hashable] | None) -> Mask:
    if names is None:
        return np.ones(len(people), dtype=bool)
    return np.isin(np.arange(len(people)), [people.position(name) for name in _several(names)])


def _several(names: Sequence[Hashable]) -> list[Hashable]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _count(names: Sequence[Hashable] | None) -> str:
    if names is None:
        return "all agents"
    named = _several(names)
    return f"agent {named[0]!r}" if len(named) == 1 else f"{len(named)} agents"


@dataclass(frozen=True, eq=False)
class Join(_Timed):
    """More agents join, reporting the truth.

    Args:
        people: The newcomers. If they were given no names, they are numbered on.
        game: The `Game` from then on. Give one if the present one has bounds or choices by row.
        at: After how many rounds it happens. By default, once play has stopped.
    """

    people: People
    game: Game | None = None

    def __call__(self, stage: Stage) -> Stage:
        game = self.game or stage.game
        _, people = with_ballots(game, stage.people.joined(self.people))
        reports = np.concatenate([stage.reports, people.y[len(stage.reports) :]])
        return Stage(game, people, reports)

    def __str__(self) -> str:
        return f"{len(self.people)} joined"


@dataclass(frozen=True, eq=False)
class Leave(_Timed):
    """Some agents leave, with their rows.

    Args:
        agents: Their names.
        at: After how many rounds it happens. By default, once play has stopped.

    Example:
        >>> from bestreply import Game, LpRegression, Population, Simulator
        >>> from bestreply.sim import Leave
        >>> game, people = Game(LpRegression(), (0, 1)), Population([0.4, 0.5, 0.9])
        >>> run = Simulator(game, people, events=[Leave([2])]).run()
        >>> [phase.reports.round(6).tolist() for phase in run.phases]
        [[0.0, 0.5, 1.0], [0.0, 1.0]]
    """

    agents: Sequence[Hashable]

    def __call__(self, stage: Stage) -> Stage:
        rows = np.flatnonzero(~_chosen(stage.people, self.agents)[stage.people.owner])
        if not len(rows):
            raise ValueError("every agent would leave: a population needs at least one")
        game = stage.game.on_rows(rows, points=bool(stage.people.dimensions))
        return Stage(game, stage.people.take(rows), stage.reports[rows])

    def __str__(self) -> str:
        return f"{_count(self.agents)} left"


@dataclass(frozen=True, eq=False)
class Switch(_Timed):
    """Agents take up another strategy, with an empty memory.

    Args:
        strategy: The new strategy.
        agents: Their names. By default all.
        at: After how many rounds it happens. By default, once play has stopped.
    """

    strategy: AnyStrategy
    agents: Sequence[Hashable] | None = None

    def __call__(self, stage: Stage) -> Stage:
        pairs = zip(_chosen(stage.people, self.agents), stage.people.strategies, strict=True)
        strategies = [self.strategy if switches else old for switches, old in pairs]
        return stage._replace(people=stage.people.replace(strategy=strategies))

    def __str__(self) -> str:
        return f"{_count(self.agents)} switched to {strategy_name(self.strategy)}"


@dataclass(frozen=True, eq=False)
class ShiftLabels(_Timed):
    """The true labels of some agents change.

    Args:
        by: What is added: a number, or one for each of their rows. For points, one vector, or one
            for each agent.
        agents: Their names. By default all.
        at: After how many rounds it happens. By default, once play has stopped.
    """

    by: ArrayLike
    agents: Sequence[Hashable] | None = None

    def __call__(self, stage: Stage) -> Stage:
        rows = _chosen(stage.people, self.agents)[stage.people.owner]
        by, labels = finite(self.by, "by"), stage.people.y.copy()
        if by.shape not in ((), labels.shape[1:], labels[rows].shape):
            what = f"points of dimension {labels.shape[1]}" if labels.ndim > 1 else "rows"
            raise ValueError(f"by has {by.size} entries but {rows.sum()} {what} shift")
        labels[rows] += by
        return stage._replace(people=stage.people.replace(y=labels))

    def __str__(self) -> str:
        return f"the labels of {_count(self.agents)} shifted"


@dataclass(frozen=True, eq=False)
class ChangeGame(_Timed):
    """Play goes on under another rule.

    Args:
        game: A whole `Game`, or a mechanism, which keeps the present bounds and choices.
        at: After how many rounds it happens. By default, once play has stopped.
    """

    game: Any

    def __call__(self, stage: Stage) -> Stage:
        whole = isinstance(self.game, Game)
        return stage._replace(game=self.game if whole else stage.game.under(self.game))

    def __str__(self) -> str:
        return f"the rule became {getattr(self.game, 'mechanism', self.game)!r}"


@dataclass(frozen=True, eq=False)
class ChangeAdvice(_Timed):
    """Play goes on under a copy of the mechanism that has new advice.

    A class of your own is built anew, if it keeps its constructor's arguments under their names.
    Otherwise the copy's attribute `advice` is set.

    Args:
        advice: As the mechanism takes it.
        at: After how many rounds it happens. By default, once play has stopped.
    """

    advice: Any

    def __call__(self, stage: Stage) -> Stage:
        mechanism = with_advice(stage.game.mechanism, self.advice)
        return stage._replace(game=stage.game.under(mechanism))

    def __str__(self) -> str:
        return f"the advice became {self.advice}"


class Agenda:
    """Events to come, by time and then as listed. An untimed one follows the one listed before."""

    def __init__(self, events: Iterable[AnyEvent]) -> None:
        keyed: list[tuple[int, int, int | None, AnyEvent]] = []
        time = 0
        for event in as_tuple(events, "events"):
            require_callable(event, "an event", "Leave([0])")
            if (at := getattr(event, "at", None)) is not None:
                time = at = whole_number(at, "an event's `at`", 0)
            keyed.append((time, len(keyed), at, event))
        self._queue = [(at, event) for _, _, at, event in sorted(keyed)]

    def __len__(self) -> int:
        return len(self._queue)

    @property
    def next_time(self) -> int | None:
        """When the next timed event happens."""
        return next((at for at, _ in self._queue if at is not None), None)

    def due(self, clock: int, stopped: bool) -> list[AnyEvent]:
        """The events that happen now. An untimed one is not left behind by a later timed one."""
        timed = [k for k, (at, _) in enumerate(self._queue) if at is not None and at <= clock]
        count = timed[-1] + 1 if timed else int(stopped and self._queue[0][0] is None)
        return [event for _, event in self._queue[:count]]

    def drop(self, count: int) -> None:
        """Strike off the first `count` events."""
        del self._queue[:count]


def after(events: Iterable[AnyEvent], stage: Stage) -> Stage:
    """The stage that `events`, one after another, make of `stage`."""
    for event in events:
        stage = event(stage)
        if not isinstance(stage, Stage):
            raise ValueError(f"event {event} must return a Stage, not {stage!r}")
    return stage


def stages(events: Iterable[AnyEvent], stage: Stage) -> Iterator[Stage]:
    """The later stages of a run in which nobody moves. One that cannot be played is refused."""
    agenda = Agenda(events)
    while agenda:
        due = agenda.due(0, stopped=True) or agenda.due(agenda.next_time or 0, stopped=True)
        agenda.drop(len(due))
        stage = after(due, stage)
        match_after(due, stage)
        yield stage


def match_after(events: Sequence[AnyEvent], stage: Stage, *settings: Any) -> Match:
    """The match of the `stage` that `events` led to, under the `settings` of `Match`."""
    try:
        return Match(stage.game, stage.people, *settings)
    except ValueError as error:
        raise ValueError(f"events: after {described(events)}, {error}") from error


def described(events: Iterable[AnyEvent]) -> str:
    """What happened, in words."""
    return "; ".join(getattr(event, "__name__", str(event)) for event in events)
