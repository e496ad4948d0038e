"""Columns as names: agents, items and categories."""

import re
from typing import NamedTuple

import numpy as np

from ..games.arrays import Indices
from .cells import UNCALCULATED, caseless, tidy
from .grid import Column
from .numeric import factorize

_ENDING = re.compile(r"\.0*$")


class Names(NamedTuple):
    """Distinct names, and each row's position among them: −1 where the cell is blank."""

    levels: list[str]
    codes: Indices

    def of(self, kept: Indices) -> list[str]:
        """The name in each of the `kept` rows."""
        return [self.levels[code] for code in self.codes[kept].tolist()]


def read_names(column: Column, rows: Indices) -> Names:
    """Read names as text. Padding is dropped; spellings that may or may not be one are refused."""
    written, codes = factorize(column.cells()[: len(rows)])
    position = {"": -1, "#N/A": -1}
    merged = [position.setdefault(tidy(cell), len(position) - 2) for cell in written]
    names = Names(list(position)[2:], np.array(merged, dtype=np.intp)[codes])

    def row(name: str) -> int:
        return int(rows[np.argmax(names.codes == position[name])])

    if UNCALCULATED in position:
        raise ValueError(
            f"row {row(UNCALCULATED)}, column {column.name!r}: the formula has no saved result. "
            "Open the workbook in a spreadsheet and save it."
        )
    seen: dict[str, str] = {}
    for name in names.levels:
        if (twin := seen.setdefault(_ENDING.sub("", caseless(name)), name)) != name:
            raise ValueError(
                f"column {column.name!r} has {twin!r} in row {row(twin)} and {name!r} in row "
                f"{row(name)}, which differ only in letter case, width or a final point. Spell "
                "them alike if they are the same, and rename one if they are not."
            )
    return names
