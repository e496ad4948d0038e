"""One grid point of a scenario, checked and ready to run with any seed."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal

from ...agents import Population
from ...agents.strategy import declared, is_honest, reaches_equilibrium, strategy_name
from ...games import Game
from ...sim import (
    ChangeGame,
    NoDirectMethod,
    RoundRobin,
    Run,
    ShiftLabels,
    Simulator,
    Solution,
    Stage,
    equilibrium,
)
from ...sim.core.match import SEARCH_BUDGET, Match
from ...sim.play.events import stages
from ...sim.play.records import TRACE_LIMIT
from ...sim.play.schedulers import Scheduler
from ...sim.results.statistics import Row
from ...support.arrays import Array
from ...support.checks import require_number, whole_number
from ...support.claims import claimed
from ...tables import Table
from ..sweeps.grid import child_seed, replication_seed, short_seed
from ..sweeps.rows import SHORT_TRACE, row_from
from .game import GameSection
from .held_out import held_out_risks
from .kinds import Check, Recipe, built, checked_as, list_of, recipe
from .population import PopulationSection
from .timing import EVENTS, SCHEDULERS, Planned
from .values import Place, keyed, range_end


def _exponent(value: Any, where: Place) -> float:
    if (q := range_end(value, where)) < 1:
        raise ValueError(f"{where} must be at least 1, not {value!r}")
    return q


def _must_play(reason: str) -> ValueError:
    return ValueError(f'no direct method: {reason}. Set play.method = "simulate".')


@dataclass(frozen=True)
class PlaySection:
    """The `[play]` table."""

    method: Literal["simulate", "direct"] = "simulate"
    tol: float | None = None
    q: float | None = None
    scheduler: Any = None
    start: list[float] | list[list[float]] | Literal["random"] | None = None
    max_rounds: int | None = None
    until_settled: bool = True
    max_seconds: float | None = None
    search_budget: int = SEARCH_BUDGET

    @classmethod
    def check(cls, value: Any, where: Place) -> "PlaySection":
        """Check the table."""
        given = keyed(value, where)
        play = cls(
            **recipe(
                cls, given, where, {"scheduler": SCHEDULERS, "q": Check(_exponent)}, "[play]"
            ).given
        )
        if play.method == "direct" and (idle := given.keys() - {"method", "tol", "q"}):
            raise ValueError(f'{where / min(idle)} would be ignored: method is "direct"')
        if play.max_rounds is not None:
            whole_number(play.max_rounds, str(where / "max_rounds"), 0)
        elif not play.until_settled:
            raise ValueError(f"{where / 'until_settled'} = false needs {where / 'max_rounds'}")
        if play.max_seconds is not None:
            require_number(play.max_seconds, str(where / "max_seconds"), 0)
        return play

    def built_scheduler(self, seed: int, people: Population) -> Any:
        """The scheduler of one run."""
        return built(self.scheduler, seed=seed, people=people) or RoundRobin()

    def draws_lots(self, seed: int, people: Population) -> bool:
        """Whether the start, or the order of turns, may depend on the seed."""
        period = claimed(self.built_scheduler(seed, people), "period", Scheduler)
        return self.start == "random" or period is None

    def rehearse(self, game: Game, people: Population) -> Match:
        """Refuse at once what could not be played or solved. It fits nothing."""
        for strategy in people.strategies.kinds if self.method == "direct" else ():
            solvable = declared(strategy, "strategic") and reaches_equilibrium(strategy)
            if not (solvable or is_honest(strategy)):
                raise _must_play(f"{strategy_name(strategy)} need not reach the equilibrium")
        match = Match(game, people, self.tol, self.search_budget)
        self.first_reports(match)
        return match

    def first_reports(self, match: Match) -> Array:
        """Where play starts, as a user has reports. The truth stands for a random start."""
        start = None if self.start == "random" else self.start
        return match.setting.shaped(match.setting.checked(start, "play.start"))

    def run(
        self,
        game: Game,
        people: Population,
        seed: int,
        events: Sequence[Any] = (),
        trace_limit: int = TRACE_LIMIT,
    ) -> Run | Solution:
        """Play the game, or solve it."""
        if self.method == "direct":
            try:
                return equilibrium(game, people, self.tol)
            except NoDirectMethod as error:
                raise _must_play(error.reason) from error
        simulator = Simulator(
            game,
            people,
            self.built_scheduler(seed, people),
            self.start,
            seed,
            self.tol,
            events=events,
            trace_limit=trace_limit,
            search_budget=self.search_budget,
        )
        return simulator.run(self.max_rounds, self.max_seconds, self.until_settled)


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a run depends on, but for its seed."""

    population: PopulationSection
    game: GameSection
    play: PlaySection
    events: tuple[Any, ...]
    #: The exponent at which a sweep scores agents with no preference, if not by their own loss.
    loss_q: float | None = None

    @classmethod
    def check(cls, data: Mapping[str, Any], where: Place) -> "Plan":
        """Check a scenario's tables."""
        play = PlaySection.check(data["play"], where / "play")
        given = data["events"]
        events = checked_as(given, list_of(EVENTS), where / "events") if given else ()
        if events and play.method == "direct":
            raise ValueError('events would be ignored: play.method is "direct"')
        people = PopulationSection.check(data["population"], where / "population")
        kinds = [event.make if isinstance(event, Recipe) else type(event) for event in events]
        if people.held_out and ShiftLabels in kinds:
            raise ValueError("population.held_out rows would keep the labels that an event shifts")
        game = GameSection.check(data["game"], where / "game", people.brings_game, people.total)
        return cls(people, replace(game, q=play.q or game.q), play, events)

    @property
    def table(self) -> Table | None:
        """The table that the population comes from, if it does."""
        source = self.population.source
        return source if isinstance(source, Table) else None

    def seed(self, seed: int, replication: int) -> int:
        """The seed of a replication, in a scenario whose own is `seed`."""
        source = self.population.source
        users = isinstance(source, Recipe) and source.is_users
        return (short_seed if users else replication_seed)(seed, replication)

    def draw(self, seed: int) -> tuple[Game, Population]:
        """The game and the population of the run with this seed."""
        return self._drawn(seed)[:2]

    def _drawn(self, seed: int) -> tuple[Game, Population, Population | None]:
        """The same, with any rows that are held out."""
        inherited, people, held = self.population.build(seed)
        return self.game.build(inherited, seed=seed, people=people), people, held

    def _events(self, seed: int) -> list[Any]:
        events = [*self.events]
        for k, event in enumerate(events):
            if isinstance(event, Recipe):  # with a seed of its own, or newcomers would be copies
                events[k] = Planned(event, child_seed(seed, 0, k + 1))
            elif self.game.q and isinstance(event, ChangeGame) and isinstance(event.game, Game):
                events[k] = replace(event, game=event.game.at(self.game.q))
        return events

    def rehearse(self, seed: int) -> Stage:
        """The last stage, if nobody moved. It fits nothing, so bad values are refused at once."""
        game, people = self.draw(seed)
        self.play.built_scheduler(seed, people)
        if self.table:
            self.table.check(game)
        match = self.play.rehearse(game, people)
        first = Stage(match.game, match.population, self.play.first_reports(match))
        return [first, *stages(self._events(seed), first)][-1]

    def run(self, seed: int) -> Run | Solution:
        """Play the game, or solve it."""
        return self._played(seed, TRACE_LIMIT)[0]

    def row(self, seed: int, in_words: bool) -> Row:
        """The same run, as a sweep records it."""
        result, held = self._played(seed, SHORT_TRACE)
        row = row_from(result, in_words, self.loss_q)
        return row | held_out_risks(result, held) if held else row

    def _played(self, seed: int, trace_limit: int) -> tuple[Run | Solution, Population | None]:
        renumbered = self.events or self.population.held_out
        with self.table.naming_causes() if self.table and not renumbered else nullcontext():
            game, people, held = self._drawn(seed)
            return self.play.run(game, people, seed, self._events(seed), trace_limit), held
