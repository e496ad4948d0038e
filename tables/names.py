"""Columns as names: agents, items and categories."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..support.arrays import Indices
from .cells import NEVER_CALCULATED, UNCALCULATED, caseless, tidy
from .grid import Column

_ENDING = re.compile(r"\.0*$")
_ERROR = re.compile(rf"#(DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC)!|#NAME\?|{UNCALCULATED}")


class Names(NamedTuple):
    """Distinct names, and each row's position among them: −1 where the cell is blank."""

    levels: list[str]
    codes: Indices

    def of(self, kept: Indices) -> list[str]:
        """The name in each of the `kept` rows."""
        return [self.levels[code] for code in self.codes[kept].tolist()]


def read_names(column: Column, rows: Indices, missing: Sequence[str] = ()) -> Names:
    """Read names as text. Padding is dropped; spellings that may or may not be one are refused."""
    written, codes = column.coded
    blank = {"", "#n/a", *map(caseless, missing)}
    position: dict[str, int] = {}
    merged = [
        -1 if caseless(name) in blank else position.setdefault(name, len(position))
        for name in map(tidy, written)
    ]
    names = Names(list(position), np.array(merged, dtype=np.intp)[codes])

    def row(name: str) -> int:
        return int(rows[np.argmax(names.codes == position[name])])

    for name in filter(_ERROR.fullmatch, position):
        what = f"{name!r} is a failed formula, not a name. Correct or empty the cell"
        what = NEVER_CALCULATED if name == UNCALCULATED else what
        raise ValueError(f"row {row(name)}, column {column.name!r}: {what}.")
    seen: dict[str, str] = {}
    twins = [(seen.setdefault(_ENDING.sub("", caseless(name)), name), name) for name in position]
    if twins := [(a, b) for a, b in twins if a != b]:
        pairs = "; ".join(f"{a!r} in row {row(a)} and {b!r} in row {row(b)}" for a, b in twins[:5])
        more = f"; and {len(twins) - 5:,} more pairs" * (len(twins) > 5)
        raise ValueError(
            f"column {column.name!r} has {pairs}{more}, which differ only in letter case, width or "
            "a final point. Spell them alike if they are the same, and rename one if they are not."
        )
    return names
