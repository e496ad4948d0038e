"""Rows that are not data: the header, totals and notes, blanks, and codes for no value."""

import re
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ..support.arrays import Array, Indices, Mask
from ..support.figures import first_few
from .cells import UNCALCULATED, YES_NO, Cell, caseless, is_number, quoted_list, tidy
from .columns import Fault, Names, Numbers, distinct, matching, resolve
from .problems import LIMITS

#: The header is looked for among this many rows.
HEAD = 100
_MOST_BELOW = 30  # the most rows of notes, and of totals, below the data
_ROUNDING = 1e-3  # how far a total may be from the sum of figures that were rounded for display
TOTAL = re.compile(
    r"\W*(grand|sub|overall)?\W?(total(s|e|t|en)?|totaal|summ?[ae]?|somme|gesamt\w*|insgesamt|итого"
    r"|всего|合计|合計|总计|all|overall|average|avg|mean|median|mittelwert|moyenne)\W*"
    r"|\W*(grand )?totals?\b.*|.* (sub)?total\W*",
    re.IGNORECASE,
)
#: The largest share of the rows that is left out without being asked.
LARGE_PART = 0.25
#: How many times the range of the other values lies between them and a code.
_FAR, _FAR_IF_USUAL = 10, 2
#: Codes are looked for among this many of a column's lowest values, and as many of its highest.
#: A group with any value that is no usual code is shorter.
_MOST_CODES, _MOST_UNLISTED = 9, 5
#: Values that are codes by custom, such as 99, 998, -7 and -999.9.
_CUSTOMARY = re.compile(r"-?9+([78]|\.9+)?|-7+|-8+")
#: Values that stand beside those in a survey's list of codes, such as 995 and -2.
_NEIGHBOURING = re.compile(r"-?99+\d|-\d")


class Header(NamedTuple):
    """A row that could be the header. The likelier of two compares as greater."""

    found: int  # how many of the names asked for it holds
    numeric: bool  # whether there is a number, a yes or a no below the label
    support: int  # its names, times the rows below it that have its length
    above: int  # minus its position, so that the first of two equals wins


def find_header(head: Sequence[Sequence[Cell]], asked: Sequence[str]) -> Header:
    """The likeliest header among the first rows. `asked` holds the names given, label first."""
    keys = [caseless(name) for name in asked]
    best = Header(0, False, 0, 0)
    for i, row in enumerate(head):
        row, below = row[: LIMITS["columns"] + 1], head[i + 1 :]
        names = [caseless(cell) for cell in row]
        place = {caseless(name): j for j, name in enumerate(distinct(row))}
        place |= {name: j for j, name in enumerate(names)}
        place |= {k: place[fit[-1]] for k in keys if "*" in k and (fit := matching(k, names))}
        found = sum(key in place for key in keys)
        if found < best.found:
            continue
        j = place.get(keys[0])
        labels = [other[j] for other in below if j is not None and j < len(other)]
        if j is not None and labels[:1] == [row[j]] and not is_number(row[j]):
            continue  # the upper half of a header whose cells are merged
        numeric = any(
            is_number(cell) or cell == UNCALCULATED or caseless(cell) in YES_NO for cell in labels
        )
        alike = sum(len(other) == len(head[i]) for other in below)
        words = sum(
            bool(name.strip(",; ")) and (found > 0 or not is_number(name)) for name in set(names)
        )
        best = max(best, Header(found, numeric, words * (1 + alike), -i))
    return best


def count_data_rows(table: dict[str, Numbers], rows: Indices, label: str) -> int:
    """How many rows come before the totals and notes. A doubtful row stops the reading.

    A firm may be called Total and a grade "average", so a name alone never removes a row.
    """
    end = _before_notes(table, rows)
    named, once = np.any([_total_words(numbers) for numbers in table.values()], axis=0)[:, :end]
    columns = [numbers.values[:end] for numbers in table.values()]
    y = table[label].values[:end]

    def doubt(i: int, why: str, fix: str = "move it higher up") -> ValueError:
        return ValueError(
            f"row {rows[i]} looks like a totals row: {why}. Delete it, or if it is data, {fix}."
        )

    start = end
    while start > max(end - _MOST_BELOW, 1) and named[start - 1]:
        start -= 1
    for i in range(start, end):
        bodies = (y[:i], y[:i][~named[:i]])  # the second skips subtotals
        summary = np.isnan(y[i]) or any(_is_sum(y[i], b) or _is_mean(y[i], b) for b in bodies)
        if summary if once[i] else any(_is_sum(y[i], b, terms=2) for b in bodies):
            end = i
            break
    if once[end - 1] and end > 2:
        raise doubt(end - 1, f"it is named like one, though its {label!r} does not add up")
    if len(inner := _subtotals(y[:end], named[:end], once[:end])):
        raise doubt(inner[0], f"it is named like one, and its {label!r} adds up", "rename it")
    unnamed = sum(_is_sum(column[end - 1], column[: end - 1], terms=3) for column in columns)
    if unnamed > 1 or _is_sum(y[end - 1], y[: end - 1], terms=5):
        raise doubt(end - 1, "it holds the sum of the rows above")
    return end


def _before_notes(table: dict[str, Numbers], rows: Indices) -> int:
    """Drop last rows with words in one cell only, unless that could be a name with no figures."""
    end = len(rows)
    tails = [numbers.column.cells(max(end - _MOST_BELOW, 0))[::-1] for numbers in table.values()]
    for cells in zip(*tails, strict=True):
        note, *others = [tidy(cell) for cell in cells if tidy(cell)] or ["0"]
        merged = set(others) == {note} and not note.startswith("#")  # not a row of errors
        if end == 1 or len(table) == 1 or (others and not merged) or is_number(note):
            break
        if rows[end - 1] == rows[end - 2] + 1 and re.fullmatch(r"\w[^:]{,40}", note):
            break
        end -= 1
    return end


def _total_words(numbers: Numbers) -> tuple[Mask, Mask]:
    """Which cells hold a word such as "Total", and which of those occur once in the column."""
    words = numbers.faults == Fault.WORD
    if not words.any():
        return words, words
    distinct, codes = numbers.column.coded
    named = np.array([bool(TOTAL.fullmatch(str(cell).strip()[:80])) for cell in distinct])
    return named[codes], (named & (np.bincount(codes) == 1))[codes]


def _is_sum(value: float, body: Array, terms: int = 0) -> bool:
    """Whether `value` is the sum of `body`. With `terms`, of that many figures, each smaller."""
    body = np.nan_to_num(body)
    if np.count_nonzero(body) < max(terms, 2) or (terms and abs(value) <= np.abs(body).max()):
        return False
    return bool(abs(value - body.sum()) < _ROUNDING * abs(value))


def _is_mean(value: float, body: Array) -> bool:
    body = body[~np.isnan(body)]
    return len(body) > 1 and bool(abs(value - body.mean()) < _ROUNDING * body.std())


def _subtotals(y: Array, named: Mask, once: Mask) -> Indices:
    """The named rows that hold the sum of all other rows, or of those since the last named row."""
    at = np.flatnonzero(named)
    body = np.where(named, 0, np.nan_to_num(y))
    sums, terms = (np.diff(np.cumsum(part)[at], prepend=0) for part in (body, body != 0))
    slack = _ROUNDING * np.abs(y[at])
    partial = (np.abs(y[at] - sums) < slack) & (terms > 1)
    whole = (np.abs(y[at] - body.sum()) < slack) & (np.count_nonzero(body) > 1)
    # Among many rows with one name, a few add up by chance.
    return np.compress(
        (once[at] & (whole | partial)) | (partial & (2 * partial.sum() >= len(at))), at
    )


def complete_rows(
    blank: dict[str, Mask], agents: Names | None, features: list[str], drop: bool
) -> tuple[Indices, dict[str, int]]:
    """The positions of the rows with no blank, and the count of blanks in each column with any."""
    counts = {name: int(mask.sum()) for name, mask in blank.items() if mask.any()}
    gone = np.any(list(blank.values()), axis=0)
    kept = np.flatnonzero(~gone)
    lost = []
    if agents is not None and counts:
        codes = np.setdiff1d(agents.codes[gone], [-1, *np.unique(agents.codes[kept])])
        lost = [agents.levels[code] for code in codes]
    large = gone.mean() > LARGE_PART
    if len(kept) and (drop or not (large or lost)):
        return kept, counts

    if agents is not None and lost and not large:
        theirs = np.isin(agents.codes, codes)
        counts = {name: count for name, count in counts.items() if blank[name][theirs].any()}
    worst = sorted(counts, key=counts.__getitem__, reverse=True)[:5]
    causes = ", ".join(f"{name!r} is blank in {counts[name]:,}" for name in worst)
    whom = f", and every row of agent{'s' * (len(lost) > 1)} {quoted_list(lost, 5)}" if lost else ""
    remedies = ["Fill in the blanks"]
    if optional := [name for name in worst if name in features]:
        remedies.append(f"leave out {optional[0]!r} with the option `exclude`")
    if len(kept):
        remedies.append("accept the loss with the option `drop_incomplete`")
    raise ValueError(
        f"leaving out rows with blanks would remove {gone.sum():,} of {len(gone):,} rows{whom}: "
        f"{causes}. {', or '.join(remedies)}."
    )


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
    """Refuse the codes far outside the rest of their column, but those that are `kept`."""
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
            f"a value far outside the rest looks like a code for no value: "
            f"{first_few(places, 12, '; ')}. If it is one, make it a blank with "
            f"`missing`={option}. If it is real, say so with `keep`={option}."
        )


def _codes(values: Array, agents: Indices | None) -> list[float]:
    """The codes at the two ends of a column. The largest groups of values are tried first."""
    filled = ~np.isnan(values)
    levels, counts = np.unique(values[filled], return_counts=True)

    def recurs(value: float) -> bool:
        """Whether it repeats in a minority of rows, and is not one agent's size in all its rows."""
        if not 2 <= (held := values == value).sum() <= filled.sum() / 2:
            return False
        if agents is None or len(holders := np.unique(agents[held])) > 1:
            return True
        return not held[filled & (agents == holders[0])].all()

    for low, high in sorted(product(range(_MOST_CODES + 1), repeat=2), key=sum, reverse=True):
        if len(rest := levels[low : max(len(levels) - high, 0)]) > 1:
            ends = filter(None, [range(low), range(len(levels) - high, len(levels))])
            if all(found := [_coded(levels[end], counts[end] > 1, rest, recurs) for end in ends]):
                return [code for codes in found for code in codes]
    return []


def _coded(
    group: Array, repeated: Mask, rest: Array, recurs: Callable[[float], bool]
) -> list[float]:
    """The codes in a `group` of values on one side of the `rest`, which is judged as a whole."""
    least, most, values = float(rest[0]), float(rest[-1]), group.tolist()
    gap, spread = max(least - values[-1], values[0] - most), most - least
    apart, far = gap > _FAR_IF_USUAL * spread, gap > _FAR * spread and len(rest) > 3
    only_negatives = values[0] <= -9 and least >= 0 and len(rest) > 3
    if not (apart or only_negatives):
        return []
    customary = np.array([bool(_CUSTOMARY.fullmatch(tidy(value))) for value in values])
    telling = customary & (np.abs(group) >= 97)  # a sign even if it occurs only once
    listed = customary | [apart and bool(_NEIGHBOURING.fullmatch(tidy(value))) for value in values]
    if len(values) > _MOST_UNLISTED and not listed.all():
        return []
    suspect = listed | repeated
    if not suspect.all() or (~listed).sum() > 2:  # real outliers, among which a code may hide
        return list(group[suspect].tolist()) if far and (telling & repeated).any() else []
    if far and (telling.any() or all(map(recurs, values))):
        return list(values)
    usual = (customary | ((group < 0) & (group % 1 == 0))).all()
    confirmed = (repeated | (telling & (group < 0))).any()
    runs_up_to_zero = values[-1] > -7 and not telling.any()  # as temperatures do
    return list(values) if usual and confirmed and (apart or not runs_up_to_zero) else []
