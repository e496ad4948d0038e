"""Keys and plain values of a scenario: their spelling, their types, and where they stand."""

import difflib
import math
import os
import reprlib
import types
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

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


def copied(value: Any) -> Any:
    """A copy of the tables, lists and arrays in `value`. Other objects are shared."""
    if type(value) is dict:
        return {key: copied(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def as_in_a_file(value: Any) -> Any:
    """Arrays, tuples, ranges and paths, as a file would hold them."""
    if type(value) in (list, tuple, range):
        return [as_in_a_file(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def spelling(name: object) -> str:
    """The spelling by which keys and kinds are matched: `Max-Rounds` is `max_rounds`."""
    return str(name).strip().lower().replace("-", "_").replace(" ", "_")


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


def dotted(table: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Every value in nested tables, under its dotted key."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def nearest(word: object, options: Iterable[str]) -> str:
    """A question that suggests the option closest to `word`, if any is close."""
    spelt = {spelling(option): option for option in options}
    close = difflib.get_close_matches(spelling(word), spelt, n=1)
    return f" Did you mean {spelt[close[0]]}?" if close else ""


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
