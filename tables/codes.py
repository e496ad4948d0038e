"""Codes for "missing", such as −200: those that the user names, and those that show themselves."""

import re
from collections.abc import Sequence
from itertools import product

import numpy as np

from ..support.arrays import Array, Indices
from ..support.figures import first_few
from .cells import tidy
from .header import resolve

#: How many times the range of the other values lies between them and a code.
_FAR, _FAR_IF_USUAL = 10, 2


def by_column(given: Sequence[str], header: Sequence[str], option: str) -> dict[str, list[str]]:
    """Each column's values, from entries such as "-200" for all columns and "age=99" for one."""
    values: dict[str, list[str]] = {name: [] for name in header}
    for entry in given:
        column, _, value = entry.rpartition("=")
        for name in [resolve(column, header, option)] if column else header:
            values[name].append(tidy(value))
    return values


def check_codes(
    columns: dict[str, Array], kept: dict[str, list[float]], agents: Indices | None
) -> None:
    """Refuse repeated values far outside the rest of their column, but those that are `kept`."""
    found = {name: _codes(values, agents) for name, values in columns.items()}
    everywhere = {code for name in columns for code in found[name] if code not in kept[name]}
    places, codes = [], set()
    for name, values in columns.items():
        # A code that one column gives away is likely at the edge of the others too.
        edges = {np.fmin.reduce(values), np.fmax.reduce(values)} & everywhere - {0}
        if not (suspects := sorted({*found[name], *edges} - {*kept[name]})):
            continue
        coded = np.isin(values, suspects)
        rest = values[~coded & ~np.isnan(values)]
        others = f" (the rest run from {rest.min():g} to {rest.max():g})" if len(rest) else ""
        shown = " or ".join(map(tidy, suspects))
        places.append(f"{name!r} is {shown} in {coded.sum():,} of {len(values):,} rows{others}")
        codes.update(suspects)
    if places:
        option = ",".join(map(tidy, sorted(codes)))
        raise ValueError(
            f"a repeated value far outside the rest looks like a code for no value: "
            f"{first_few(places, 12, '; ')}. If it is one, make it a blank with "
            f"`missing`={option}. If it is real, say so with `keep`={option}."
        )


def _codes(values: Array, agents: Indices | None) -> list[float]:
    """The codes among the column's two lowest and two highest values."""
    filled = ~np.isnan(values)
    levels, counts = np.unique(values[filled], return_counts=True)

    def is_code(k: int, rest: Array) -> bool:
        value, spread = float(levels[k]), float(rest[-1]) - float(rest[0])
        gap = max(float(rest[0]) - value, value - float(rest[-1]))
        if counts[k] < 2:
            return False
        if (value < 0 and value % 1 == 0) or re.fullmatch(r"-?9+(9[78]|\.9+)?", tidy(value)):
            return gap > _FAR_IF_USUAL * spread or (value <= -9 and rest[0] >= 0 and len(rest) > 3)
        if gap <= _FAR * spread or len(rest) <= 3 or 2 * counts[k] > counts.sum():
            return False
        if agents is None:
            return True
        # One agent's size, the same in all its rows, is one value and not a repeated one.
        holders = np.unique(agents[values == value])
        return len(holders) > 1 or bool((values[filled & (agents == holders[0])] != value).any())

    for low, high in sorted(product(range(3), repeat=2), key=sum, reverse=True):
        ends = [*range(low), *range(len(levels) - high, len(levels))]
        rest = levels[low : max(len(levels) - high, 0)]
        if len(rest) > 1 and all(is_code(k, rest) for k in ends):
            return [float(levels[k]) for k in ends]
    return []
