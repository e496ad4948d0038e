"""Tables with a column for each row: the reports that learners choose among, and their notes."""

from collections.abc import Callable, Hashable

import numpy as np

from ...agents import Population
from ...games.setting import Setting
from ...support.arrays import Array, Indices
from ...support.checks import whole_number

#: The most numbers in one table of notes or of options, at 8 bytes each.
_MOST_NUMBERS = 100_000_000


def require_room(each: int, rows: int) -> None:
    """Refuse a table that would not fit in memory."""
    if each * rows > _MOST_NUMBERS:
        raise ValueError(
            f"{each:,} levels or notes for each of {rows:,} rows are too many:"
            f" their product may be at most {_MOST_NUMBERS:,}"
        )


class RowNotes:
    """A table of notes × rows under each key and number of notes. All start at 0."""

    def __init__(self) -> None:
        self.tables: dict[tuple[Hashable, int], Array] = {}

    def _table(self, key: Hashable, count: int, length: int) -> Array:
        if (key, count) not in self.tables:
            require_room(count, length)
            self.tables[key, count] = np.zeros((count, length))
        return self.tables[key, count]

    def read(self, key: Hashable, count: int, rows: int | Indices, length: int) -> Array:
        """A copy of the notes on `rows`, of a game that has `length` rows."""
        return self._table(key, count, length).take(rows, axis=1)

    def write(self, key: Hashable, notes: Array, rows: int | Indices, length: int) -> None:
        """Replace the notes on `rows`."""
        table = self._table(key, len(notes), length)
        if not isinstance(rows, int) and (np.diff(rows) == 1).all():
            table[:, rows[0] : rows[-1] + 1] = notes  # a slice is several times as quick
        else:
            table[:, rows] = notes

    def copy(self) -> "RowNotes":
        """Notes that later writes leave as they are."""
        other = RowNotes()
        other.tables = {key: table.copy() for key, table in self.tables.items()}
        return other

    def carry_over(
        self, was: Population, now: Population, keeps: Callable[[Hashable], bool]
    ) -> None:
        """Renumber the rows after an event. Notes stay with the agents whom `keeps` names."""
        if not self.tables:
            return
        source = np.full(len(now.y), -1)
        for name in filter(keeps, now.names.tolist()):
            old, new = was.rows(was.positions[name]), now.rows(now.positions[name])
            if len(old) == len(new):
                source[new] = old
        self.tables = {
            key: np.where(source < 0, 0.0, table[:, source]) for key, table in self.tables.items()
        }


def options(setting: Setting, rows: int | Indices, levels: int) -> Array:
    """Options × `rows`: the game's choices, or else `levels` even steps from bound to bound.

    An open end is taken to lie one range of the labels from the row's own. A ballot's options
    are the truth, and then `levels` − 1 even steps from there to each corner, nearest first.
    """
    require_room(whole_number(levels, "levels", 2), len(setting.y))
    if setting.total:
        truth, projects = setting.y[rows], np.arange(width := setting.dimensions or 1)
        require_room(levels * width, len(truth))
        corners = setting.total * (rows % width == projects[:, None])
        steps = np.linspace(truth, corners, levels)[1:]
        return np.vstack([truth, *steps])
    if setting.choices is not None:
        return np.array(setting.choices[rows].T, order="C")

    def table() -> Array:
        lo = np.where(np.isfinite(setting.lo), setting.lo, setting.y - setting.scale)
        hi = np.where(np.isfinite(setting.hi), setting.hi, setting.y + setting.scale)
        return np.ascontiguousarray(np.linspace(lo, hi, levels))

    return setting.remember(("options", levels), table).take(rows, axis=1)
