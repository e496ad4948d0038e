"""From ready objects back to the tables of a scenario, and from those to its file."""

import json
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from inspect import signature
from typing import Any

from ...agents import Population
from ..keys import as_in_a_file
from .behaviour import PREFERENCES, STRATEGIES
from .kinds import Family, built
from .values import Place

_LEFT_OUT = """\
# This file cannot hold your {key}, so by itself it plays another game. In Python:
#   data = tomllib.loads(Path("explored.toml").read_text("utf-8"))
#   data["{table}"]["{key}"] = my_{key}
#   bestreply.Scenario(**data).run()"""


def as_table(thing: Any, family: Family, people: Population) -> Any:
    """The table from which `family` builds the very same `thing`. If none does, `thing` itself."""
    for kind, make in family.kinds.items():
        table = {"kind": kind}
        for key in signature(make).parameters:
            value = getattr(thing, key, getattr(getattr(thing, "loss", None), key, None))
            if value is not None and isinstance(inner := family.types.get(key), Family):
                table[key] = as_table(value, inner, people)
            elif value is not None:
                table[key] = str(value) if isinstance(value, Fraction) else as_in_a_file(value)
        with suppress(ValueError):
            again = built(family.apply(table, Place()), people=people, seed=0)
            if type(again) is type(thing) and repr(again) == repr(thing):
                return table
    return thing


def rows_table(people: Population) -> dict[str, Any]:
    """The `[population]` that lists these agents, who may not mark items."""
    names = people.names[people.owner].tolist()
    if {*map(type, names)} != {int}:  # a file's names are all numbers or all text, and stay apart
        names = [*map(str if len({*map(str, names)}) == len(people) else repr, names)]
    table: dict[str, Any] = {"source": "rows", "y": people.y, "owner": names}
    table |= {"x": people.x if people.x.size else None, "weight": people.sample_weight}
    table["coordinates"] = people.coordinates
    traits: dict[str, Any] = {"strategy": people.strategies, "preference": people.preferences}
    for (key, column), family in zip(traits.items(), (STRATEGIES, PREFERENCES), strict=True):
        kinds = [as_table(kind, family, people) for kind in column.kinds]
        table[key] = [kinds[code] for code in column.codes] if len(kinds) > 1 else kinds[0]
    return table


def scenario_text(seed: int, **tables: Mapping[str, Any]) -> str:
    """The file with these tables. It opens with how to pass in whatever no file can hold."""
    lines = [f"seed = {seed}"]
    for name, table in tables.items():
        lines += ["", f"[{name}]"]
        for key, value in table.items():
            try:
                lines += [] if value is None else [f"{key} = {_toml(value)}"]
            except TypeError:
                lines.insert(0, _LEFT_OUT.format(table=name, key=key))
    return "\n".join([*lines, ""])


def _toml(value: Any) -> str:
    value = as_in_a_file(value)
    if isinstance(value, dict):
        pairs = ", ".join(f"{key} = {_toml(part)}" for key, part in value.items())
        return f"{{ {pairs} }}" if len(value) > 1 else _toml(value["kind"])
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, str | bool):  # JSON's escapes are TOML's, which also has one for DEL
        return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, int | float):
        return repr(value)
    raise TypeError(f"no file can hold {value!r}")
