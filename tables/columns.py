"""The cells below the header, by column: each column's name, and its cells as names or numbers."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..support.arrays import Array, Indices
from .cells import (
    MISSING,
    NEVER_CALCULATED,
    UNCALCULATED,
    Cell,
    caseless,
    is_number,
    number,
    quoted_list,
    tidy,
)
from .problems import check_limit, likewise

_ENDING = re.compile(r"\.0*$")
_ERROR = re.compile(rf"#(DIV/0|REF|VALUE|NUM|NULL|SPILL|CALC)!|#NAME\?|{UNCALCULATED}")
_SHORTENED = re.compile(r"\d([.,]\d+)?[Ee]\+(1[1-9]|[2-9]\d)")  # as a long number is shown
_SAMPLE = 2000  # cells of each column, with a point or comma in them, that may show the mark
_MOST_APART = 3  # columns with one fault that each get a sentence
_BLANKS = [*MISSING, *map(str.upper, MISSING)]
_FAILED = re.compile(r"[-+−]?(inf(inity)?|∞)|#[a-z/0]+[!?]|#{3,}", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """A column as written: an Arrow array of text, a NumPy array of numbers, or a list of both."""

    name: str
    store: Any
    categorical: bool = False
    #: The number for which each of some words stands, as Stata's labels say.
    scale: Mapping[str, float] = field(default_factory=dict)

    def cells(self, start: int = 0, stop: int | None = None) -> list[Cell]:
        """The cells between two positions."""
        part = self.store[start:stop]
        return part if isinstance(part, list) else list(part.tolist())

    def tidied(self, positions: Indices) -> list[str]:
        """The cells at a few positions, as names."""
        return [tidy(self.cells(i, i + 1)[0]) for i in positions]

    @cached_property
    def coded(self) -> tuple[list[Cell], Indices]:
        """The distinct cells in order of first appearance, and each cell's position among them."""
        if not isinstance(self.store, list | np.ndarray):
            found = self.store.dictionary_encode()
            return found.dictionary.tolist(), found.indices.to_numpy()
        position: dict[Cell, int] = {}
        codes = [position.setdefault(cell, len(position)) for cell in self.cells()]
        return list(position), np.array(codes, dtype=np.intp)


@dataclass
class Grid:
    """Columns by name, and the number by which a person knows each row."""

    columns: dict[str, Column]
    rows: Indices
    comma_separated: bool = False
    remarks: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def column_names(header: Sequence[Cell]) -> list[str]:
    """The names in a header row, which ends at its last filled cell."""
    width = max((j + 1 for j, cell in enumerate(header) if tidy(cell)), default=0)
    if not width:
        raise ValueError("the table is empty. It needs a header row, and data below it.")
    check_limit(width, "columns")
    return distinct(header[:width])


def distinct(header: Sequence[Cell]) -> list[str]:
    """A name for each column. Repeats become `x (1)`, `x (2)`, and blanks `(column 3)`."""
    names = [tidy(cell) for cell in header]
    counts, taken = Counter(names), set(names)
    for j, name in enumerate(names):
        if not name:
            names[j] = f"(column {j + 1})"
        elif counts[name] > 1:
            k = 1
            while f"{name} ({k})" in taken:
                k += 1
            names[j] = f"{name} ({k})"
            taken.add(names[j])
    return names


def resolve(name: str, names: Sequence[str], option: str, kind: str = "column") -> str:
    """The one of `names` that `name`, given for `option`, means."""
    if tidy(name) in names:
        return tidy(name)
    key = caseless(name)
    keys = {other: caseless(other) for other in names}
    matches = [other for other in names if keys[other] == key]
    if f"{key} (2)" in keys.values():
        matches += [other for other in names if keys[other].startswith(f"{key} (")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise ValueError(
            f"`{option}`: several {kind}s are named {name!r}. Choose {quoted_list(matches)}."
        )
    near = get_close_matches(key, keys.values(), 1, 0.65) or [k for k in keys.values() if key in k]
    hint = [f" Did you mean {other!r}?" for other in names if keys[other] in near[:1]]
    raise ValueError(
        f"`{option}`: there is no {kind} {name!r}.{''.join(hint[:1])} "
        f"The {kind}s are {quoted_list(names, 30)}."
    )


def matching(pattern: str, names: Iterable[str]) -> list[str]:
    """The `names` that fit a pattern, in which * stands for any text."""
    fits = re.compile(".*".join(map(re.escape, caseless(pattern).split("*")))).fullmatch
    return [name for name in names if fits(caseless(name))]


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
    for name in filter(position.__contains__, _rounded(column)):
        raise ValueError(
            f"row {row(name)}, column {column.name!r}: {name!r} may have lost its last digits, so "
            "that several names have become one. Export the column again, as text."
        )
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


def _rounded(column: Column) -> list[str]:
    """The names that are numbers too long for the form in which they were saved."""
    single = getattr(column.store, "dtype", None) == np.float32
    longest = 2**24 if single else 1e15  # a spreadsheet keeps 15 digits
    return [
        tidy(cell)
        for cell in column.coded[0]
        if (abs(cell) >= longest if isinstance(cell, float) else _SHORTENED.fullmatch(str(cell)))
    ]


class Fault(IntEnum):
    """Why a cell gave no number. Only a WORD suggests that its column is text."""

    NONE = 0
    WORD = 1
    FAILED = 2
    AMBIGUOUS = 3
    MARK = 4
    UNIT = 5


_WHY = {
    Fault.WORD: "is not a number. Correct the cell, name it in the option `missing` if it stands "
    "for no value, or delete the row if it is not data",
    Fault.FAILED: "is not a finite number. Correct or empty the cell",
    Fault.AMBIGUOUS: "could have decimals or thousands, and nothing in the table tells which. "
    "Set the option `decimal` to '.' or ',', whichever comes before decimals",
    Fault.MARK: "does not fit the decimal mark {mark!r}. Correct the cell, or set the option "
    "`decimal` to the other mark",
    Fault.UNIT: "differs from the rest of the column in its currency or percent sign. "
    "Write the whole column in one unit",
}


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers. A value is NaN where the cell is missing or has a fault."""

    column: Column
    values: Array
    faults: NDArray[np.int8]
    mark: str | None = None

    def first(self, count: int) -> "Numbers":
        """The first `count` rows."""
        column = replace(self.column, store=self.column.store[:count])
        return Numbers(column, self.values[:count], self.faults[:count], self.mark)

    def reading(self, words: Mapping[str, float]) -> "Numbers":
        """The column with a value for each of these `words`, which are in lower case."""
        if not (words and (self.faults.any() or self.column.scale)):
            return self
        cells, codes = self.column.coded
        given = np.array([words.get(caseless(cell), np.inf) for cell in cells])[codes]
        known = ~np.isinf(given)
        faults = np.where(known, np.int8(Fault.NONE), self.faults)
        return replace(self, values=np.where(known, given, self.values), faults=faults)

    def without(self, codes: list[str]) -> "Numbers":
        """The column with a blank for each of these words and numbers."""
        if not codes:
            return self
        read = self.reading(dict.fromkeys(map(caseless, codes), np.nan))
        coded = np.isin(read.values, spelt([self._as_meant(code) for code in codes]))
        return replace(read, values=np.where(coded, np.nan, read.values))

    def _as_meant(self, code: str) -> str:
        """A code such as 9.999 means what it does in the column, if a cell is written so."""
        point, comma = number(code, "."), number(code, ",")
        if self.mark == "," and point and comma and point != comma:
            return str(comma[0]) if code in map(tidy, self.column.coded[0]) else code
        return code

    @property
    def empty(self) -> bool:
        """Whether every cell is missing."""
        return not self.faults.any() and bool(np.isnan(self.values).all())

    @property
    def text(self) -> bool:
        """Whether words outnumber numbers."""
        words = self.faults == Fault.WORD
        filled = ~np.isnan(self.values) | (self.faults != Fault.NONE)
        return bool(2 * words.sum() > filled.sum())

    def first_words(self) -> list[str]:
        """The first few cells that hold a word."""
        return self.column.tidied(np.flatnonzero(self.faults == Fault.WORD)[:20])

    def problem(self, fault: Fault, rows: Indices) -> str:
        """A sentence on the first cell that has a fault."""
        at = np.flatnonzero(self.faults == fault)
        cells = self.column.tidied(at[:6])
        what = f"{quoted_list(cells[:1])} {_WHY[fault].format(mark=self.mark)}"
        if cells[0] == UNCALCULATED:
            what = NEVER_CALCULATED
        place = f"row {rows[at[0]]}, column {self.column.name!r}"
        return f"{place}: {what}.{likewise(rows[at].tolist(), cells)}"


def faults_of(columns: Sequence[Numbers], rows: Indices, optional: Collection[str]) -> list[str]:
    """A sentence for each fault of each column. A fault of many columns is given once."""
    found = []
    for fault in _WHY:
        faulty = [read for read in columns if (read.faults == fault).any()]
        for read in faulty[: 1 if len(faulty) > _MOST_APART else None]:
            or_else = " To do without the column, name it in the option `exclude`."
            found.append(read.problem(fault, rows) + or_else * (read.column.name in optional))
        if len(faulty) > _MOST_APART:
            cells = sum(int((read.faults == fault).sum()) for read in faulty)
            names = quoted_list([read.column.name for read in faulty], 6)
            found[-1] += f" In all, {cells:,} cells have this problem, in the columns {names}."
    return found


def spelt(codes: list[str]) -> list[float]:
    """The numbers among an option's values, also as a file in single precision holds them."""
    values = [found[0] for code in codes if (found := number(code, ".") or number(code, ","))]
    return values + [float(np.float32(value)) for value in values if abs(value) < 1e38]


def read_numbers(grid: Grid, decimal: str | None) -> dict[str, Numbers]:
    """Read every column, by `decimal`, or else by the mark that it or the whole table shows."""
    votes = {name: _votes(column) for name, column in grid.columns.items() if not decimal}
    shown = {mark for vote in votes.values() for mark in ".," if vote[mark]}
    if not shown and grid.comma_separated and any(vote["?."] for vote in votes.values()):
        shown = {"."}

    def mark_of(vote: Counter[str]) -> str | None:
        marks = [mark for mark in ".," if vote[mark]] or shown
        mark = max(marks, key=vote.__getitem__) if len(marks) == 1 or vote["."] else None
        # Between commas a bare 1.234 is nearly always a decimal: it is never taken for 1234.
        return None if mark == "," and grid.comma_separated and vote["?."] else mark

    return {n: _read(c, decimal or mark_of(votes[n])) for n, c in grid.columns.items()}


def _votes(column: Column) -> Counter[str]:
    """Count cells by the decimal mark they show. 1.234 counts as "?." and 1,234 as "?,"."""
    import pyarrow.compute as pc

    votes: Counter[str] = Counter()
    if isinstance(column.store, np.ndarray):
        return votes
    if isinstance(store := column.store, list):
        cells = [cell for cell in store if isinstance(cell, str) and ("." in cell or "," in cell)]
    else:
        marked = pc.or_(pc.match_substring(store, "."), pc.match_substring(store, ","))
        cells = store.take(pc.indices_nonzero(marked)[:_SAMPLE]).tolist()
    for cell in cells[:_SAMPLE]:
        point, comma = number(cell, "."), number(cell, ",")
        if point is None or comma is None:
            votes["." if point else "," if comma else "word"] += 1
        elif point != comma:
            votes["?." if "." in cell else "?,"] += 1
    return Counter() if 2 * votes["word"] > votes.total() else votes


def _read(column: Column, mark: str | None) -> Numbers:
    values = _plain(column, mark)
    if values is None:
        values, faults = _cell_by_cell(column, mark)
    else:
        faults = np.zeros(len(values), dtype=np.int8)
    faults[np.isinf(values)] = Fault.FAILED
    values[faults != Fault.NONE] = np.nan
    scale = {caseless(word): value for word, value in column.scale.items()}
    return Numbers(column, values, faults, mark).reading(scale)


def _plain(column: Column, mark: str | None) -> Array | None:
    """The values of a column of bare numbers, at Arrow's speed. None for any other."""
    import pyarrow as pa
    import pyarrow.compute as pc

    store = column.store
    if isinstance(store, np.ndarray):
        return store.astype(float)
    if isinstance(store, list):
        bare = all(cell == "" or not isinstance(cell, str) for cell in store)
        return np.array([np.nan if cell == "" else cell for cell in store], float) if bare else None
    if mark != "." and pc.any(pc.match_substring(store, ".")).as_py():
        return None
    text = pc.if_else(pc.is_in(store, pa.array(_BLANKS)), None, store)
    text = pc.replace_substring(text, ",", ".") if mark == "," else text
    with suppress(pa.ArrowInvalid):
        text[:100].cast(pa.float64())  # a cast goes on past a failure, and each one is slow
        return np.array(text.cast(pa.float64()))
    return None


def _cell_by_cell(column: Column, mark: str | None) -> tuple[Array, NDArray[np.int8]]:
    distinct, codes = column.coded
    found, kinds, units = zip(*(_cell(cell, mark) for cell in distinct), strict=True)
    values, faults = np.array(found, float)[codes], np.array(kinds, np.int8)[codes]
    # A currency sign on some rows only is common in accounts. 5% beside 7 has two readings.
    unit, counted = np.array(units)[codes], np.abs(values) > 0
    if "%" not in units:
        counted &= unit != ""
    if counted.any():
        usual = Counter(unit[counted].tolist()).most_common(1)[0][0]
        faults[counted & (unit != usual)] = Fault.UNIT
    return values, faults


def _cell(cell: Cell, mark: str | None) -> tuple[float, int, str]:
    """The cell's value, fault and unit. With no `mark`, it must not read in two ways."""
    readings = [found for one in mark or ".," if (found := number(cell, one))]
    if readings and abs(readings[0][0] - readings[-1][0]) > 0:
        return np.nan, Fault.AMBIGUOUS, ""
    if readings:
        return readings[0][0], Fault.NONE, readings[0][1]
    if mark and is_number(cell):
        return np.nan, Fault.MARK, ""
    return np.nan, Fault.FAILED if _FAILED.fullmatch(tidy(cell)) else Fault.WORD, ""
