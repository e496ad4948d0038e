"""Which columns are features when none are named, and categories as indicator columns."""

import re

import numpy as np

from ..support.arrays import Array, Indices
from .cells import caseless, tidy
from .columns import Fault, Names, Numbers
from .problems import check_limit

_NO_HEADER = re.compile(r"\(column \d+\)|Unnamed: \d+(\.\d+)?|\.\.\.\d+")
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z](Id|ID)")
_ROW_NUMBER = re.compile(
    r"(.*[\W_])?(no|nr)\.?|#|n[°o]|s/?n|idx|level_0|row|row[\W_]?(names?|id|index|num|#)"
    r"|(row|line|record|serial|case|obs|observation|id)[\W_]?number|serial"
)
_COUNTER = re.compile(r"index|number|num|obs|observation|record|case|line|entry|seq")
_CODE = re.compile(
    r"(?!.*of ?codes?$)(.* )?(\w*code|zip5?|plz|fips|sku|ean|isbn|upc|naics|ssn|(tele)?phone)"
)
_NUMBERED = re.compile(
    r"(?!(.* )?(hour|day|week|month|quarter|year|period|round|trial|visit) ?(number|n[or]|#)$)"
    r"(.+(number| n[or]|#)|id .+|.*identifier|(account|client|company|customer|district|employee"
    r"|firm|invoice|item|member|order|patient|person|product|school|shop|site|staff|store|student"
    r"|subject|team|user|worker) ?(id|n[or]|num|key))"
)
_DATE_HEADER = re.compile(r"(.*[\W_])?date([\W_].*)?")
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,9})\3\d{2,4})([ T].*)?"
)


def why_not_a_feature(numbers: Numbers, first: bool) -> str | None:
    """The reason to leave out a column that nobody named, if there is one.

    Values alone never make a row number: a week or a dose may also run 1, 2, 3.
    """
    name = numbers.column.name
    if numbers.empty:
        return "empty"
    if numbers.text or numbers.column.categorical:
        return "date" if _holds_dates(numbers) else "text"
    key = caseless(name)
    if _is_code(numbers):
        return "code"
    if _DATE_HEADER.fullmatch(key) and _serial_days(numbers.values):
        return "date"
    unnamed, identifier = _NO_HEADER.fullmatch(name), _IDENTIFIER.fullmatch(name)
    identifier = identifier or _NUMBERED.fullmatch(_words(name))
    if not (unnamed or identifier or _ROW_NUMBER.fullmatch(key) or _COUNTER.fullmatch(key)):
        return None
    values = numbers.values[~np.isnan(numbers.values)]
    whole = bool((values % 1 == 0).all())
    if whole and len(values) and len(np.unique(values)) == len(values) and values.min() >= 0:
        counts = values.min() <= 1 and np.ptp(values) == len(values) - 1
        if counts or not _COUNTER.fullmatch(key) or (first and key == "index"):
            return "row number"
    if whole and key in ("rownames", "unnamed: 0"):
        return "row number"  # of tables that were stacked, so that the numbers repeat
    return "no header" if unnamed else "identifier" if identifier and whole else None


def _is_code(numbers: Numbers) -> bool:
    """Whether the column is named like a code, or holds digits padded with zeros, as in 013."""
    if _CODE.fullmatch(_words(numbers.column.name)):
        return True
    if isinstance(numbers.column.store, np.ndarray):
        return False
    cells = [tidy(cell) for cell in numbers.column.cells(0, 1000)]
    padded = {len(cell) for cell in cells if re.fullmatch(r"0\d\d+", cell)}
    return (
        len(padded) == 1
        and not (numbers.values % 1 > 0).any()
        and ({len(cell) for cell in cells if cell.isdigit()} == padded)
    )


def _words(name: str) -> str:
    """The header in lower case with spaces between its words: `StaffNumber` is "staff number"."""
    return caseless(re.sub(r"(?<=[a-z])(?=[A-Z])|[^\w#]|_", " ", name))


def _serial_days(values: Array) -> bool:
    """Whether all could be a spreadsheet's count of days, for the years from 1954 to 2119."""
    return not ((values < 20_000) | (values > 80_000) | (values % 1 > 0)).any()


def _holds_dates(numbers: Numbers) -> bool:
    """Whether the first words in the column are all dates."""
    words = numbers.first_words()
    return bool(words) and all(map(_DATE.fullmatch, words))


def holds_categories(numbers: Numbers) -> bool:
    """Whether a feature is read as names. A code is, if some have letters in them."""
    lettered = (numbers.faults == Fault.WORD).any() and _is_code(numbers)
    if not (numbers.text or numbers.column.categorical or lettered):
        return False
    if _holds_dates(numbers):
        raise ValueError(
            f"column {numbers.column.name!r} holds dates. Add a column of numbers for a trend "
            "(such as days since the start) or of names for seasons, and name that in `features`."
        )
    return True


def design(
    columns: dict[str, Array | Names], kept: Indices
) -> tuple[list[str], Array, dict[str, str]]:
    """The features' names, their values in the kept rows, and each category column's baseline.

    A column of k categories gives k − 1 indicators, since the intercept stands for the baseline,
    which is the alphabetically first.
    """
    plan: list[tuple[str, Array | Indices, int | None]] = []
    baselines = {}
    for name, column in columns.items():
        if isinstance(column, Names):
            codes = np.unique(column.codes[kept]).tolist()
            fix = "Merge the rare ones, or take the column out of `features`."
            check_limit(len(codes), "categories", f"column {name!r}", fix)
            baseline, *others = sorted(codes, key=lambda code: caseless(column.levels[code]))
            baselines[name] = column.levels[baseline]
            plan += [(f"{name}={column.levels[code]}", column.codes, code) for code in others]
        else:
            plan.append((name, column, None))
    subject, fix = "with its indicator columns, the table", "Name fewer categories in `features`."
    check_limit(len(plan), "columns", subject, fix)
    check_limit(len(plan) * len(kept), "cells", subject, fix)
    x = np.empty((len(kept), len(plan)))
    for j, (_, values, code) in enumerate(plan):
        x[:, j] = values[kept] if code is None else values[kept] == code
    return [name for name, _, _ in plan], x, baselines
