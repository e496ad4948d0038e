"""Keys and values as users write them, in a file or in Python."""

import difflib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np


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
