"""The `[population]` table: where the rows come from, and how their agents behave."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ...agents import BestResponse, Honest, Population
from ...agents.agent import holds_agents
from ...agents.population import as_population
from ...games import Game
from ...support.checks import require_number
from ...tables import Table, read_table
from .. import worst_cases
from ..populations.generators import synthetic, synthetic_counts, synthetic_points, synthetic_shares
from ..populations.grouped import grouped_regression, shared_items, synthetic_panel
from .behaviour import PREFERENCES, STRATEGIES
from .kinds import Check, Family, Recipe, Several, built, checked_as, list_of, one_or_each
from .values import Place, keyed, typed


def _rows(
    y: list[float] | list[list[float]],
    x: list[float] | list[list[float]] | None = None,
    owner: list[str] | list[int] | None = None,
    item: list[str] | list[int] | None = None,
) -> Population:
    return Population(y, x, owner, item=item)


def _table(
    path: str,
    label: str,
    features: list[str] | str | None = None,
    agent: str | None = None,
    item: str | None = None,
    exclude: list[str] | str | None = None,
    sheet: str | None = None,
    decimal: Literal[".", ","] | None = None,
    drop_incomplete: bool = False,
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


_BEHAVIOUR = {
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
    strategic: float | None = None
    strategy: Any = None
    mix: Any = None
    preference: Any = None

    @classmethod
    def check(cls, value: Any, where: Place) -> "PopulationSection":
        """Check the table, and read the file that it names."""
        ready = isinstance(value, Population) or holds_agents(value)
        section = {"source": value} if ready else keyed(value, where)
        if holds_agents(section.get("source")):
            section["source"] = as_population(section["source"])
        source = SOURCES.inline("source", "synthetic", section, _BEHAVIOUR, where)
        behaviour = {
            key: checked_as(section[key], kind, where / key)
            for key, kind in _BEHAVIOUR.items()
            if section.get(key) is not None
        }
        for key in ("strategic", "strategy") if "mix" in behaviour else ():
            if key in behaviour:
                raise ValueError(f"{where / key} would be ignored: mix deals out every strategy")
        if "strategic" in behaviour and isinstance(behaviour.get("strategy"), Several):
            raise ValueError(
                f"{where / 'strategic'} would be ignored: strategy lists every agent's"
            )
        if isinstance(source, Recipe) and source.make is _table:
            if (key := repr(sorted(source.given.items()))) not in where.tables:
                where.tables[key] = source.build()
            source = where.tables[key]
        return cls(source, str(where), **behaviour)

    @property
    def brings_game(self) -> bool:
        """Whether the source is a worst-case family."""
        return isinstance(self.source, Recipe) and self.source.make in WORST_CASES.values()

    def build(self, seed: int) -> tuple[Game | None, Population]:
        """The population of the run with this seed, and the game that its source brings, if any."""
        found = built(self.source, seed=seed)
        game, people = found if self.brings_game else (None, getattr(found, "people", found))
        if not (isinstance(people, Population) or holds_agents(people)):
            raise ValueError(f"{self.where}.source must give a Population, not {found!r}")
        return game, self._with_behaviour(as_population(people), seed)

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
