"""The `[evolution]` table: which strategies compete, and what each is charged."""

import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ...support.checks import require_number, whole_number
from .behaviour import STRATEGIES
from .kinds import Check, recipe
from .values import Place, keyed, nearest

MAX_STRATEGIES = 8
#: Deals at each mix, unless told otherwise.
REPLICATIONS = 200


def _strategies(value: Any, where: Place) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{where} must give each strategy under a name, not {reprlib.repr(value)}")
    if not 2 <= len(value) <= MAX_STRATEGIES:
        raise ValueError(
            f"{where} must hold from 2 to {MAX_STRATEGIES} strategies, not {len(value):,}"
        )
    for name in value:
        if not (isinstance(name, str) and name.strip()):
            raise ValueError(f"{where}: a strategy's name must be text, not {reprlib.repr(name)}")
    return {name: STRATEGIES.apply(kind, where / name) for name, kind in value.items()}


def position_of(name: object, names: Sequence[str], where: object) -> int:
    """The position of the strategy called `name`."""
    if name not in names:
        raise ValueError(
            f"{where}: no strategy is called {reprlib.repr(name)}.{nearest(name, names)}"
            f" There are: {', '.join(names)}."
        )
    return names.index(name)


def by_strategy(given: Any, names: Sequence[str], where: Place) -> list[float]:
    """A number for each of `names`, from a table in which those left out are 0."""
    if not isinstance(given, Mapping):
        raise ValueError(
            f"{where} must give a number under a strategy's name, not {reprlib.repr(given)}"
        )
    for name, number in given.items():
        position_of(name, names, where)
        require_number(number, str(where / name))
    return [float(given.get(name, 0)) for name in names]


_TYPES = {"strategies": Check(_strategies), "fees": Check(lambda value, where: value)}


@dataclass(frozen=True, eq=False)
class EvolutionSection:
    """A checked `[evolution]`. Its keys are the arguments of `evolve`."""

    strategies: Mapping[str, Any]
    fees: Mapping[str, float] | None = None
    steps: int | None = None
    deals: Literal["auto", "listed", "sampled"] = "auto"
    strength: float | None = None

    @classmethod
    def check(cls, value: Any, where: Place) -> "EvolutionSection":
        """Check the table."""
        section = cls(**recipe(cls, keyed(value, where), where, _TYPES, "[evolution]").given)
        if section.fees is not None:
            by_strategy(section.fees, [*section.strategies], where / "fees")
        if section.steps is not None:
            whole_number(section.steps, str(where / "steps"), 1)
        if section.strength is not None:
            require_number(section.strength, str(where / "strength"), 0)
        return section
