"""The axes of a sweep, its points, and the seed of each replication."""

import itertools
import math
import reprlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ...agents.strategy import strategy_name
from ..keys import as_in_a_file, copied, spelling

MAX_POINTS = 10_000
MAX_RUNS = 10_000_000
#: pandas, scikit-learn and NumPy's `RandomState` take only seeds below this.
SHORT = 2**32
_LONGEST = 120


class GridPoint(NamedTuple):
    """A grid point: its value on each axis, and how tables show those values."""

    values: dict[str, Any]
    labels: dict[str, Any]


@dataclass(frozen=True)
class Named:
    """A value on an axis, under a name of the user's own."""

    name: str
    value: Any

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.strip()):
            raise ValueError(
                f"a name must be text that is not blank, not {reprlib.repr(self.name)}"
            )


def checked_axes(axes: Any, replications: int, prefix: str = "") -> dict[str, list[Any]]:
    """The axes by dotted name, each a list of different values, on a grid within the limits."""
    if not isinstance(axes, Mapping):
        raise ValueError(
            f"sweep must be a table of keys and lists of values, not {reprlib.repr(axes)}"
        )
    checked: dict[str, list[Any]] = {}
    for key, values in axes.items():
        name = f"{prefix}{key}"
        if isinstance(values, Mapping) and values:  # TOML reads an unquoted game.p as nested tables
            found = checked_axes(values, 1, f"{name}.")
        else:
            found = {name: _axis(name, values)}
        if twice := found.keys() & checked.keys():
            raise ValueError(f"the sweep has two axes for {min(twice)}")
        checked |= found
    points = math.prod(map(len, checked.values()))
    if points > MAX_POINTS:
        raise ValueError(f"a sweep may have at most {MAX_POINTS:,} grid points, not {points:,}")
    if (runs := points * replications) > MAX_RUNS:
        raise ValueError(
            f"a sweep may have at most {MAX_RUNS:,} runs, not {runs:,}"
            f" ({points:,} grid points × {replications:,} replications)"
        )
    return checked


def _axis(name: str, given: Any) -> list[Any]:
    if not (isinstance(given, list | tuple | range) or getattr(given, "shape", None)):
        raise ValueError(f"the axis {name} must be a list of values, not {reprlib.repr(given)}")
    if len(given) > MAX_POINTS:
        raise ValueError(f"the axis {name} may have at most {MAX_POINTS:,} values")
    values = [value.item() if isinstance(value, np.generic) else copied(value) for value in given]
    if not values:
        raise ValueError(f"the axis {name} is empty: give it at least one value, or leave it out")
    seen = set()
    for value in values:
        if isinstance(value, int | float | str):
            if value in seen:
                raise ValueError(f"the axis {name} has {value!r} twice")
            seen.add(value)
    return values


def points(axes: Mapping[str, list[Any]]) -> Iterator[GridPoint]:
    """Every combination of values. The last axis changes fastest."""
    labelled = [_labelled(values) for values in axes.values()]
    for pairs in itertools.product(*labelled):
        named = list(zip(axes, pairs, strict=True))
        yield GridPoint({k: pair[0] for k, pair in named}, {k: pair[1] for k, pair in named})


def label_of(value: Any, cut_mark: str = "") -> Any:
    """How tables show a value: numbers and text as they are, and all else as a short text."""
    if isinstance(value, int | float | str):
        return value
    text = _written(value)
    if len(text) <= _LONGEST or isinstance(value, Named):
        return text
    return text[:_LONGEST] + cut_mark


def _labelled(values: list[Any]) -> list[tuple[Any, Any]]:
    """Each value, with a label that no other has."""
    found: dict[Any, Any] = {}
    for position, value in enumerate(values, 1):
        if (label := label_of(value)) in found:
            label = f"{label} #{position}"
        found[label] = value.value if isinstance(value, Named) else value
    return [(value, label) for label, value in found.items()]


def _written(value: Any) -> str:
    if isinstance(value, Named):
        return value.name
    if isinstance(value, Mapping):
        table = {spelling(key): item for key, item in value.items()}
        kind = _written(table.pop("kind", ""))
        parts = ", ".join(f"{key}={_written(item)}" for key, item in table.items())
        return f"{kind}({parts})" if kind and parts else kind or parts
    if isinstance(value := as_in_a_file(value), list):
        return f"[{', '.join(map(_written, value))}]"
    return value if isinstance(value, str) else strategy_name(value)


def child_seed(seed: int, *path: int) -> int:
    """A hash of its arguments, of 48 bits so that a spreadsheet keeps every digit."""
    sequence = np.random.SeedSequence(seed, spawn_key=path)
    return int(sequence.generate_state(1, np.uint64)[0]) >> 16


def replication_seed(seed: int, replication: int) -> int:
    """For built-in sources: `seed` for replication 0, and a hash of the two for the others.

    Unlike with `seed + replication`, neighbouring seeds share no runs.
    """
    return child_seed(seed, replication) if replication else seed


def short_seed(seed: int, replication: int) -> int:
    """For the user's code: below `SHORT`, and `seed` for replication 0 if that is short enough.

    Hashes of 32 bits would collide in a large sweep. Each step here is one-to-one, so these cannot.
    """
    first, stride = _first_and_stride(seed)
    mixed = replication * stride % SHORT
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):  # odd, from MurmurHash3's finaliser
        mixed = (mixed ^ mixed >> 16) * multiplier % SHORT
    return (first + (mixed ^ mixed >> 16)) % SHORT


@lru_cache(maxsize=1)
def _first_and_stride(seed: int) -> tuple[int, int]:
    return seed if seed < SHORT else child_seed(seed, 0), child_seed(seed, 1) | 1
