"""The `[population]` table: where the rows come from, and how their agents behave."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ...agents import BestResponse, Honest, Population
from ...agents.agent import holds_agents
from ...agents.population import as_population, is_people
from ...games import Game
from ...support.checks import require_number, signature_of
from ...tables import Table, read_table
from .. import worst_cases
from ..keys import spelling
from ..populations.generators import (
    lognormal_weights,
    synthetic,
    synthetic_ballots,
    synthetic_counts,
    synthetic_points,
    synthetic_shares,
)
from ..populations.grouped import grouped_regression, shared_items, synthetic_panel
from .behaviour import PREFERENCES, STRATEGIES
from .held_out import split
from .kinds import Check, Family, Recipe, Several, built, checked_as, list_of, one_or_each
from .values import Place, keyed, typed


def _rows(
    y: list[float] | list[list[float]],
    x: list[float] | list[list[float]] | None = None,
    owner: list[str] | list[int] | None = None,
    item: list[str] | list[int] | None = None,
    coordinates: list[str] | None = None,
) -> Population:
    people = Population(y, x, owner, item=item)
    if coordinates is None:
        return people
    if len(coordinates) != people.dimensions:
        raise ValueError("coordinates must name each coordinate of the points in y")
    return people._with(coordinates=tuple(coordinates))


def _table(
    path: str,
    label: str | None = None,
    features: list[str] | str | None = None,
    agent: str | None = None,
    item: list[str] | str | None = None,
    exclude: list[str] | str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    drop_incomplete: bool = False,
    weight: str | None = None,
    agent_columns: list[str] | str | None = None,
    item_columns: list[str] | str | None = None,
    ballot_columns: list[str] | str | None = None,
    missing: list[float | str] | float | str | None = None,
    keep: list[float | str] | float | str | None = None,
    encoding: str | None = None,
) -> Table:
    """`read_table`, with the types that a scenario's values are checked against."""
    options = locals().copy()
    return read_table(options.pop("path"), **options)


def _path(value: Any, where: Place) -> str:
    path = typed(value, str, where)
    return str(path if "://" in path else where.folder / Path(path).expanduser())


#: These sources bring a game with them.
WORST_CASES: dict[str, Any] = {
    family.__name__.replace("_", "-"): family
    for family in (
        worst_cases.facility_location,
        worst_cases.unbounded_anarchy,
        worst_cases.regularized_anarchy,
        worst_cases.cfa_consistency,
        worst_cases.cfa_robustness,
        worst_cases.lfa_consistency,
        worst_cases.lfa_robustness,
        worst_cases.rca_consistency,
        worst_cases.rca_robustness,
        worst_cases.three_labelings_erm,
        worst_cases.three_labelings_dictator,
        worst_cases.three_labelings_random_dictator,
    )
}
SOURCES = Family(
    "source",
    {
        "synthetic": synthetic,
        "shares": synthetic_shares,
        "counts": synthetic_counts,
        "points": synthetic_points,
        "ballots": synthetic_ballots,
        "table": _table,
        "rows": _rows,
        "grouped": grouped_regression,
        "panel": synthetic_panel,
        "classification": shared_items,
        **WORST_CASES,
    },
    {"path": Check(_path)},
    factories=True,
)


def _share(value: Any, where: Place) -> float:
    require_number(share := typed(value, float, where), str(where), 0, 1)
    return float(share)


def _part(value: Any, where: Place) -> Several:
    given = keyed(value, where)
    if "share" not in given:
        raise ValueError(f"{where / 'share'} is missing: each part of a mix needs it")
    share = _share(given.pop("share"), where / "share")
    return Several((STRATEGIES.apply(given, where), share))


_WEIGHTS = Family("weight", {"lognormal": lognormal_weights})


def _weight(value: Any, where: Place) -> Any:
    if isinstance(value, str | dict):
        return _WEIGHTS.apply(value, where)
    return typed(value, float | list[float], where)


def _weighs_itself(section: dict[str, Any]) -> bool:
    """Whether `weight` is for the source: a table's column, or a parameter of a user's function."""
    source = section.get("source")
    source = source.get("kind") if isinstance(source, dict) else source
    if callable(source):
        return "weight" in signature_of(source).parameters
    return isinstance(section.get("weight"), str) and spelling(source) == "table"


#: The keys that go with any source.
_SHARED = {
    "weight": Check(_weight),
    "held_out": Check(_share),
    "strategic": Check(_share),
    "strategy": one_or_each(STRATEGIES),
    "mix": list_of(Check(_part)),
    "preference": one_or_each(PREFERENCES),
}


@dataclass(frozen=True, eq=False)
class PopulationSection:
    """A checked `[population]`. `source` is a recipe, a table that has been read, or ready."""

    source: Recipe | Table | Population
    where: str
    weight: Any = None
    held_out: float | None = None
    strategic: float | None = None
    strategy: Any = None
    mix: Any = None
    preference: Any = None

    @classmethod
    def check(cls, value: Any, where: Place) -> "PopulationSection":
        """Check the table, and read the file that it names."""
        ready = is_people(value)
        section = {"source": value} if ready else keyed(value, where)
        if holds_agents(section.get("source")):
            section["source"] = as_population(section["source"])
        shared = {k: v for k, v in _SHARED.items() if k != "weight" or not _weighs_itself(section)}
        source = SOURCES.inline("source", "synthetic", section, shared, where)
        behaviour = {
            key: checked_as(section[key], kind, where / key)
            for key, kind in shared.items()
            if section.get(key) is not None
        }
        for key in ("strategic", "strategy") if "mix" in behaviour else ():
            if key in behaviour:
                raise ValueError(f"{where / key} would be ignored: mix deals out every strategy")
        if "strategic" in behaviour and isinstance(behaviour.get("strategy"), Several):
            raise ValueError(
                f"{where / 'strategic'} would be ignored: strategy lists every agent's"
            )
        for key in ("strategy", "preference") if behaviour.get("held_out") else ():
            if isinstance(behaviour.get(key), Several):
                raise ValueError(f"{where / key} cannot list the agents, since held_out draws them")
        if behaviour.get("held_out") == 1:
            raise ValueError(f"{where / 'held_out'} must be below 1, so that some rows play")
        if isinstance(source, Recipe) and source.make is _table:
            if (key := repr(sorted(source.given.items()))) not in where.tables:
                where.tables[key] = source.build()
            source = where.tables[key]
        return cls(source, str(where), **behaviour)

    @property
    def brings_game(self) -> bool:
        """Whether the source is a worst-case family."""
        return isinstance(self.source, Recipe) and self.source.make in WORST_CASES.values()

    @property
    def total(self) -> float | None:
        """What each agent divides, if the source is known to give ballots."""
        if isinstance(self.source, Recipe):
            return 1 if self.source.make is synthetic_ballots else None
        return self.source.total if isinstance(self.source, Table) else None

    def build(self, seed: int) -> tuple[Game | None, Population, Population | None]:
        """For the run with this seed: any game that the source brings, the population, and any
        rows that are held out of it.
        """
        found = built(self.source, seed=seed)
        game, people = found if self.brings_game else (None, getattr(found, "people", found))
        if not is_people(people):
            raise ValueError(f"{self.where}.source must give a Population, not {found!r}")
        people, held = as_population(people), None
        weight = built(self.weight, seed=seed, people=people)
        try:
            if weight is not None:
                each = weight if np.ndim(weight) else np.full(len(people.y), weight)
                people = people.replace(weight=each)
            if self.held_out:
                people, held = split(people, self.held_out, seed)
        except ValueError as error:
            raise ValueError(f"{self.where}.{error}") from error
        return game, self._with_behaviour(people, seed), held

    def _with_behaviour(self, people: Population, seed: int) -> Population:
        supplied = {"seed": seed, "people": people}
        strategy, mix = built(self.strategy, **supplied), built(self.mix, **supplied)
        preference = built(self.preference, **supplied)
        if self.strategic is not None:
            strategy = strategy or self._own_strategy(people)
            mix = [(Honest(), 1 - self.strategic), (strategy, self.strategic)]
        try:
            if mix:
                shares: dict[Hashable, float] = {}
                for played, share in mix:
                    shares[played] = shares.get(played, 0.0) + share
                people = people.mix(shares, seed)
            elif strategy:
                people = people.replace(strategy=strategy)
            return people.replace(preference=preference) if preference else people
        except ValueError as error:
            raise ValueError(f"{self.where}: {error}") from error

    def _own_strategy(self, people: Population) -> Any:
        """What the source's agents play if they are not honest, for the strategic share to play."""
        own = [kind for kind in people.strategies.kinds if kind != Honest()] or [BestResponse()]
        if len(own) > 1:
            raise ValueError(
                f"{self.where}.strategic is the share who play one strategy, but the population has"
                f" {len(own)} besides Honest. Choose one, as in"
                " people.replace(strategy=BestResponse())"
            )
        return own[0]
