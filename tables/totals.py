"""Rows that are not data: totals, subtotals and footnotes."""

import re

import numpy as np

from ..support.arrays import Array, Indices, Mask
from .cells import is_number, tidy
from .numeric import Fault, Numbers

_MOST_BELOW = 30  # the most rows of notes, and of totals, below the data
_ROUNDING = 1e-3  # how far a total may be from the sum of figures that were rounded for display
_TOTAL = re.compile(
    r"\W*(grand|sub|overall)?\W?(total(s|e|t|en)?|totaal|summ?[ae]?|somme|gesamt\w*|insgesamt|итого"
    r"|всего|合计|合計|总计|all|overall|average|avg|mean|median|mittelwert|moyenne)\W*"
    r"|\W*(grand )?totals?\b.*|.* (sub)?total\W*",
    re.IGNORECASE,
)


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
    named = np.array([bool(_TOTAL.fullmatch(str(cell).strip()[:80])) for cell in distinct])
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
