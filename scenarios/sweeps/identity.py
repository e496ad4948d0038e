"""What a stored row is filed under: the keys, the data and the source that the user gave.

None of it proves that a row is still right: `recheck.py` tests that by running it again.
"""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from numbers import Number
from pathlib import PurePath
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from ... import agents, games, sim
from ...agents import Population
from ...tables import Table
from ..files.kinds import Recipe
from .sources import instructions, is_users, names_in, source_of

#: How many functions, classes and modules are followed, nearest first.
MOST_CODE = 500


def digest(description: Any) -> str:
    """SHA-256 of a description."""
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


class Describer:
    """Describes values in JSON's terms, and keeps the user's code that it meets on the way."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, Any]] = {}
        self._code: list[FunctionType | type | ModuleType] = []

    def keys(self, points: Iterable[Any]) -> list[str]:
        """A different key for each grid point. Points that look alike are told apart by order."""
        seen: dict[str, int] = {}
        keys = []
        for key in (digest(self.describe(point)) for point in points):
            seen[key] = seen.get(key, 0) + 1
            keys.append(key if seen[key] == 1 else f"{key}#{seen[key]}")
        return keys

    def swept(self, function: Callable[..., Any]) -> str:
        """A hash of the function that is swept: of its source, and any arguments bound to it."""
        inner: Any = function
        while isinstance(inner := inspect.unwrap(inner), partial | MethodType):
            inner = inner.func if isinstance(inner, partial) else inner.__func__
        if not isinstance(inner, FunctionType):
            inner = type(inner).__call__
        has_source = isinstance(inner, FunctionType) and is_users(inner)
        return digest([self.describe(function), source_of(inner) if has_source else None])

    def context(self) -> str:
        """A hash of the user's code met so far, and of the helpers and values that it names."""
        parts = []
        for code in islice(self._code, MOST_CODE):  # it grows as they are described
            named = {} if isinstance(code, ModuleType) else _named_by(code)
            text: Any = None if isinstance(code, type) else source_of(code)
            if text is None and isinstance(code, FunctionType):
                text = instructions(code.__code__)
            used = {*names_in(code.__code__)} if isinstance(code, FunctionType) else set()
            values = {key: _as_read(value, used) for key, value in named.items()}
            parts.append(digest(self.describe([text, values])))
        return digest(sorted({*parts}))

    def describe(self, value: Any) -> Any:
        """A number or text as it is, and all else as a hash of what a user would write for it."""
        if value is None or isinstance(value, bool | int | str):
            return value
        if isinstance(value, float):
            return int(value) if value.is_integer() else float(value)
        if id(value) not in self._known:  # each is held, so that its id is not reused
            self._known[id(value)] = value, "itself"
            self._known[id(value)] = value, digest(self._parts(value))
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Any:
        describe = self.describe
        match value:
            case np.generic():
                return describe(value.item())
            case np.ndarray() if value.dtype.kind in "biuf":
                numbers = np.ascontiguousarray(value, "<f8")
                return [value.shape, hashlib.sha256(numbers.data).hexdigest()]
            case np.ndarray():
                return [value.shape, *map(str, value.flat)]
            case list() | tuple():
                return [*map(describe, value)]
            case set() | frozenset():
                return sorted(digest(describe(item)) for item in value)
            case Mapping():
                return sorted(digest([describe(key), describe(value[key])]) for key in value)
            case Number() | range() | bytes() | PurePath():
                return repr(value) if isinstance(value, bytes) else str(value)
            case Recipe():
                return [describe(value.kind), self._arguments(value.make, value.given)]
            case Table():
                return value.fingerprint
            case Population():
                columns = value.y, value.x, value.owner, value.names, value.items
                shared = [(s.kinds, s.codes) for s in (value.strategies, value.preferences)]
                return describe([columns, shared])
            case partial():
                return describe([value.func, value.args, value.keywords])
            case MethodType():
                return describe([value.__self__, value.__func__])
            case FunctionType() | type() | ModuleType():
                return self._name(value)
            case _:
                return self._object(value)

    def _name(self, code: FunctionType | type | ModuleType) -> Any:
        """The name that a user writes. Our own classes and functions have one only if exported."""
        if is_users(code):
            self._code.append(code)
        elif inner := getattr(code, "__wrapped__", None):
            return self.describe(inner)
        elif getattr(code, "__module__", "").partition(".")[0] == __name__.partition(".")[0]:
            return _exported().get(code)
        return code.__name__

    def _object(self, value: Any) -> Any:
        kind = type(value)
        if hasattr(kind, "to_numpy") and hasattr(kind, "columns"):  # a DataFrame
            return self.describe([(str(name), value[name].to_numpy()) for name in value.columns])
        if hasattr(kind, "to_numpy"):
            return self.describe(value.to_numpy())
        if hasattr(kind, "adjacency"):  # a graph
            return self.describe(dict(value.adjacency()))
        if callable(value) and "__wrapped__" in dir(value):  # a cached or compiled function
            return self.describe(value.__wrapped__)
        held = {}
        for key in sorted(_defaults(kind).keys() - {"where"}):  # which only places error messages
            with suppress(Exception):  # it is not kept under that name, or its property raises
                held[key] = getattr(value, key)
        return [self.describe(kind), self._arguments(kind, held)]

    def _arguments(self, make: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """Those that are not defaults, so that a new parameter does not make a new sweep."""
        defaults = _defaults(make)
        described = {key: self.describe(value) for key, value in given.items()}
        return {
            key: value
            for key, value in described.items()
            if value not in (None, self.describe(defaults.get(key)))
        }


def _defaults(make: Callable[..., Any]) -> dict[str, Any]:
    """Each parameter's default, or None."""
    try:
        parameters = inspect.signature(make).parameters.values()
    except (TypeError, ValueError):  # a type written in C
        return {}
    return {p.name: None if p.default is p.empty else p.default for p in parameters}


@cache
def _exported() -> dict[Any, str]:
    named = [(name, getattr(home, name)) for home in (agents, games, sim) for name in home.__all__]
    return {code: name for name, code in named if callable(code)}


def _as_read(value: Any, used: set[str]) -> Any:
    """What code that uses those names may read of `value`: its attributes too, but not a log."""
    if isinstance(value, list):
        return None if "append" in used else value
    held = (
        {} if callable(value) or isinstance(value, ModuleType) else getattr(value, "__dict__", {})
    )
    read = {key: held[key] for key in used & held.keys()}
    return (value, read) if read else value


def _named_by(code: FunctionType | type) -> dict[str, Any]:
    """A class's members, or the defaults, closure and globals of a function."""
    if isinstance(code, type):
        members = {"bases": code.__bases__} | {
            name: member.fget if isinstance(member, property) else member
            for name, member in vars(code).items()
        }
        return {k: v for k, v in members.items() if k[:1] != "_" or isinstance(v, FunctionType)}
    named = {k: code.__globals__[k] for k in names_in(code.__code__) if k in code.__globals__}
    for name, cell in zip(code.__code__.co_freevars, code.__closure__ or (), strict=True):
        with suppress(ValueError):  # it is not yet assigned
            named[name] = cell.cell_contents
    return named | {"<own>": (code.__defaults__, code.__kwdefaults__, vars(code))}
