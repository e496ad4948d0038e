"""The tables and plain values of a scenario: their types, and where they stand."""

import math
import reprlib
import types
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

from ..keys import spelling

_NOUNS = {int: "whole number", float: "finite number", str: "quoted text", Hashable: "name"}


@dataclass(frozen=True)
class Place:
    """A dotted key, with the folder that paths start from and the tables read so far."""

    name: str = ""
    folder: Path = Path()
    tables: dict[str, Any] = field(default_factory=dict)

    def __truediv__(self, key: str | int) -> "Place":
        return replace(self, name=f"{self.name}.{key}" if self.name else str(key))

    def __str__(self) -> str:
        return self.name or "a scenario"


def keyed(table: Any, where: Place) -> dict[str, Any]:
    """A table under the `spelling` of its keys."""
    if not isinstance(table, Mapping):
        raise ValueError(f"{where} must be a table of keys and values, not {reprlib.repr(table)}")
    by_spelling: dict[str, Any] = {}
    for key, value in table.items():
        if spelling(key) in by_spelling:
            raise ValueError(f"{where / spelling(key)} is given twice, in different spellings")
        by_spelling[spelling(key)] = value
    return by_spelling


def typed(value: Any, annotation: Any, where: Place) -> Any:
    """`value`, if it is of the type `annotation`. A whole number may stand for a float."""
    from pydantic import ValidationError

    worded = any(get_origin(part) is Literal for part in (annotation, *get_args(annotation)))
    try:
        spelt = spelling(value) if worded and isinstance(value, str) else value
        return _adapter(annotation).validate_python(spelt)
    except ValidationError:
        raise ValueError(
            f"{where} must be {_described(annotation)}, not {reprlib.repr(value)}"
        ) from None


def range_end(value: Any, where: Place) -> float:
    """A number, or `inf` or `-inf` for an end that is open."""
    return float(value if value in (math.inf, -math.inf) else typed(value, float, where))


@cache
def _adapter(annotation: Any) -> Any:
    from pydantic import ConfigDict, TypeAdapter

    return TypeAdapter(annotation, config=ConfigDict(strict=True, allow_inf_nan=False))


def _described(annotation: Any, many: bool = False) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Union, types.UnionType):
        return " or ".join(_described(part, many) for part in parts if part is not type(None))
    if origin is Literal:
        return " or ".join(f'"{part}"' for part in parts)
    if origin in (list, Sequence):
        return f"{'lists' if many else 'a list'} of {_described(parts[0], True)}"
    if annotation is bool:
        return "true or false"
    return f"{_NOUNS[annotation]}s" if many else f"a {_NOUNS[annotation]}"


def with_value(data: Any, path: Sequence[str], value: Any, where: Place) -> Any:
    """A copy of `data` with `value` at `path`. A number in the path counts into a list, from 0."""
    if not path:
        return value
    key, rest = path[0], path[1:]
    if isinstance(data, list | tuple):
        if not key.isdecimal() or int(key) >= len(data):
            raise ValueError(f"{where} has the entries 0 to {len(data) - 1}, and none called {key}")
        entry = with_value(data[int(key)], rest, value, where / key)
        return [*data[: int(key)], entry, *data[int(key) + 1 :]]
    if not isinstance(data, Mapping):
        data = {} if data is None else {"kind": data}
    table = keyed(data, where)
    return table | {key: with_value(table.get(key), rest, value, where / key)}
