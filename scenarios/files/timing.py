"""Schedulers and timed events, by name."""

from collections.abc import Hashable
from typing import Any

from ... import sim
from ...agents import Population
from .kinds import Check, Family
from .people import People
from .rules import Rules
from .ways import STRATEGIES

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


def _join(seed: int, population: People, at: int | None = None) -> sim.Join:
    return sim.Join(population.build(seed), at=at)


def _change_game(
    seed: int, people: Population, game: Rules, at: int | None = None
) -> sim.ChangeGame:
    new = game.build(seed=seed, people=people)
    same_reports = game.bounds is None and game.choices is None
    return sim.ChangeGame(new.mechanism if same_reports else new, at=at)


EVENTS = Family(
    "event",
    {
        "join": _join,
        "leave": sim.Leave,
        "switch": sim.Switch,
        "shift-labels": sim.ShiftLabels,
        "change-game": _change_game,
        "change-advice": sim.ChangeAdvice,
    },
    {
        "population": Check(People.check),
        "game": Check(Rules.check),
        "strategy": STRATEGIES,
        "agents": list[Hashable],
        "by": float | list[float],
        "advice": float | str,
    },
)
