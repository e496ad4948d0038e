"""Schedulers and timed events, by name."""

from collections.abc import Hashable
from typing import Any

from ... import sim
from ...games import BoundingBox, CoordinateMedian
from ...games.advice.mechanisms import Advised
from .advice import ADVICE, advice_for
from .behaviour import STRATEGIES
from .game import GameSection
from .kinds import Check, Family, Recipe
from .population import PopulationSection

_NESTED: dict[str, Any] = {"names": list[Hashable], "rates": float | list[float]}
SCHEDULERS = Family(
    "scheduler",
    {
        "round-robin": sim.RoundRobin,
        "random-order": sim.RandomOrder,
        "simultaneous": sim.Simultaneous,
        "given-order": sim.GivenOrder,
        "largest-gap-first": sim.LargestGapFirst,
        "random-subsets": sim.RandomSubsets,
        "poisson-clocks": sim.PoissonClocks,
        "delayed": sim.Delayed,
    },
    _NESTED,
)
_NESTED["schedule"] = SCHEDULERS


def _join(seed: int, population: PopulationSection, at: int | None = None) -> sim.Join:
    if population.held_out:
        raise ValueError("held_out would be ignored: set it under [population]")
    return sim.Join(population.build(seed)[1], at=at)


def _change_game(
    seed: int, stage: sim.Stage, game: GameSection, at: int | None = None
) -> sim.ChangeGame:
    new = game.build(seed=seed, people=stage.people)
    benchmark, q = new.benchmark or stage.game.benchmark, new.q or stage.game.q
    if game.bounds is None and game.choices is None:
        new = stage.game.under(new.mechanism)
    return sim.ChangeGame(new.against(benchmark).at(q), at=at)


def _change_advice(stage: sim.Stage, advice: Any, at: int | None = None) -> sim.ChangeAdvice:
    if not isinstance(mechanism := stage.game.mechanism, Advised | CoordinateMedian | BoundingBox):
        raise ValueError(f"{mechanism!r} takes no advice")
    return sim.ChangeAdvice(advice_for(mechanism, advice, stage.people), at=at)


class Planned:
    """An event that is built when it happens, for the agents who are there by then."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._recipe, self._seed, self.at = recipe, seed, recipe.given.get("at")
        self._event: Any = recipe.kind

    def __call__(self, stage: sim.Stage) -> sim.Stage:
        self._event = self._recipe.build(seed=self._seed, people=stage.people, stage=stage)
        try:
            changed: sim.Stage = self._event(stage)
        except ValueError as error:
            raise ValueError(f"{self._recipe.where}: {error}") from error
        return changed

    def __str__(self) -> str:
        return str(self._event)


EVENTS = Family(
    "event",
    {
        "join": _join,
        "leave": sim.Leave,
        "switch": sim.Switch,
        "shift-labels": sim.ShiftLabels,
        "change-game": _change_game,
        "change-advice": _change_advice,
    },
    {
        "population": Check(PopulationSection.check),
        "game": Check(GameSection.check),
        "strategy": STRATEGIES,
        "agents": list[Hashable],
        "by": float | list[float] | list[list[float]],
        "advice": ADVICE,
    },
)
