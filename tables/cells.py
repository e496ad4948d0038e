"""What one cell or option says: a name, a number or nothing."""

import re
import reprlib
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from math import inf, nan
from numbers import Integral, Real
from typing import Any, TypeAlias

from ..games import Within
from ..support.figures import first_few

#: Text as it was written, or a number that a workbook or DataFrame holds as a number.
Cell: TypeAlias = str | float

#: Marks for "no value" among numbers, in lower case.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "missing", "\\n"}
    | {"-", "--", "–", "—", "?", ".", "..", "..."}
)
#: Stands for a workbook's formula whose result was never saved.
UNCALCULATED = "#UNCALCULATED!"
NEVER_CALCULATED = (
    "the formula has no saved result, since the workbook was never calculated. Open it in a "
    "spreadsheet, recalculate it and save it"
)
#: A label may be written in these words.
YES_NO = {"yes": 1.0, "y": 1.0, "no": 0.0, "n": 0.0}

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(MISSING, nan)
_PLAIN = str.maketrans("−–－＋．，％’\xa0\u202f\u2009", "---+.,%'   ", "\u200b\u200e\u200f\ufeff")
_UNIT = r"%|[a-z]{0,2}\$|[¢-¥₠-₿￥円元]|usd|eur|gbp|chf|jpy|cny|inr|cad|aud|[sdn][eko]k|kr\.?|zł|kč"
_NUMBER = {
    mark: re.compile(
        rf"""([-+(]?)\ *({_UNIT})?\ *([-+(]?)\ *(?=[{mark}]?\d)
        (\d*|[1-9]\d{{0,2}}(?:[{group}\ ']\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}})
        (?:[{mark}](\d*))?(?:e([-+]?\d{{1,4}}))?\ *([-)]?)\ *({_UNIT})?(\)?)""",
        re.VERBOSE,
    )
    for mark, group in (".,", ",.")
}
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_GROUPS = str.maketrans("", "", "., '")


def as_cell(value: object) -> Cell:
    """A value from a workbook or DataFrame as a cell. Dates and the like become text."""
    if isinstance(value, str) or type(value) is float:
        return value
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value) if abs(int(value)) < 2**64 else str(value)
    if isinstance(value, Decimal) and (
        Decimal(f"{float(value):.15g}") != value or abs(value) >= 1e15
    ):
        return f"{value:f}"  # a float would round it, and it may be an identifier
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else str(value).removesuffix(" 00:00:00")


def tidy(cell: Cell) -> str:
    """The cell as a name: without padding, and with one spelling of each accent and space."""
    if not isinstance(cell, str):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return " ".join(unicodedata.normalize("NFC", cell).replace("\u200b", "").split())


def caseless(cell: Cell) -> str:
    """The form in which names that differ only in padding, letter case or width are equal."""
    return unicodedata.normalize("NFKC", tidy(cell)).casefold()


def number(cell: Cell, mark: str) -> tuple[float, str] | None:
    """The cell's value and unit, if `mark` is the decimal mark. NaN if missing, None if a word.

    The digits go through `float` once, so the value is the nearest double: 7% is exactly 0.07.
    """
    if not isinstance(cell, str):
        return cell, ""
    text = (cell if cell.isascii() else cell.translate(_PLAIN)).strip().lower()
    if text in _WORDS:
        return _WORDS[text], ""
    if not (match := _NUMBER[mark].fullmatch(text)):
        return None
    a, before, b, whole, fraction, power, c, after, d = match.groups("")
    sign, unit = _SIGNS.get(a + b + c + d), before + after
    if sign is None or (before and after):
        return None
    exponent = int(power or 0) - 2 * (unit == "%")
    return float(f"{sign}{whole.translate(_GROUPS)}.{fraction}e{exponent}"), unit


def is_number(cell: Cell) -> bool:
    """Whether the cell holds a number under either decimal mark."""
    return any((found := number(cell, mark)) and found[0] == found[0] for mark in ".,")


def quoted_list(names: Iterable[object], most: int = 12) -> str:
    """The first few names for a message, quoted and with commas between them."""
    return first_few([repr(name[:60] if isinstance(name, str) else name) for name in names], most)


def amount(given: Any, name: object) -> tuple[float, bool]:
    """A number that is not negative, and whether it was written as a percentage."""
    text = str(given).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = nan
    if not 0 <= number < inf:
        raise ValueError(
            f'{name} must be a percentage such as "10%", or a number of at least 0,'
            f" not {reprlib.repr(given)}"
        )
    return (number / 100, True) if text.endswith("%") else (number, False)


def lie_limit(given: Any, name: object) -> Within:
    """The largest lie: a percentage of each label, or an amount in the labels' units."""
    size, is_share = amount(given, name)
    return Within(share=size) if is_share else Within(amount=size)
