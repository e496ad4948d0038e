"""Numbers and names as a reader wants them, in characters that a Windows console can print."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Indices

_LISTED = 6


def figure(value: float | None, digits: int = 4) -> str:
    """About `digits` significant digits, with no exponent at everyday sizes."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "infinite" if value > 0 else "-infinite"
    if not 1e-5 <= abs(value) < 1e15:
        return f"{value + 0.0:.{digits}g}"
    text = f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float) -> str:
    """The size of a share, to two digits."""
    return "under 0.01%" if 0 < abs(share) < 1e-4 else f"{figure(100 * abs(share), 2)}%"


def bracketed(remarks: Sequence[str]) -> str:
    """Remarks on the figure before them, in one pair of brackets. Empty if there are none."""
    return f" ({'; '.join(remarks)})" if remarks else ""


def change(before: float, after: float, remarks: Sequence[str] = ()) -> str:
    """How an error changes, as in "rise from 8 to 10 (by 25%)"."""
    if math.isclose(before, after, rel_tol=1e-7):
        return f"stay at {figure(before)}{bracketed(remarks)}"
    digits = 4 if figure(before) != figure(after) else 7
    size = bracketed([f"by {percent(after / before - 1)}", *remarks] if before else remarks)
    verb = "rise" if after > before else "fall"
    return f"{verb} from {figure(before, digits)} to {figure(after, digits)}{size}"


def changes(before: float, after: float) -> str:
    """`change`, after its subject: "rises from 8 to 10 (by 25%)"."""
    return change(before, after).replace(" ", "s ", 1)


def error_name(q: float) -> str:
    """What a reader calls the qth root of the mean of |error|^q."""
    return "mean absolute error" if q == 1 else "typical error" if q == 2 else f"L{q:g} error"


def clipped(text: str, most: int) -> str:
    """At most `most` characters of a user's text, with nothing that a terminal would act on."""
    text = text if len(text) <= most else text[: most - 1] + "…"
    return "".join(letter if letter.isprintable() else " " for letter in text)


def quoted(name: object) -> str:
    """A name in quotes, short, and with nothing in it that a terminal would act on."""
    return f"“{clipped(str(name), 60)}”"


def joined(parts: Sequence[str], word: str = "and") -> str:
    """A list in prose: "a, b and c"."""
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 agent, or 2,000 agents."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(values: Array, digits: int = 6) -> str:
    """The first few of some numbers, or of some points."""
    shown = [
        f"({listed(value, digits)})" if value.ndim else f"{value + 0.0:.{digits}g}"
        for value in values[:_LISTED]
    ]
    return ", ".join(shown) + ", ..." * (len(values) > _LISTED)


def brief(values: ArrayLike) -> str:
    """Numbers for a repr: on one line, to six digits, and without the middle of a long list."""
    text = np.array2string(
        np.asarray(values, dtype=float) + 0.0,  # which makes −0 plain 0
        separator=", ",
        formatter={"float_kind": "{:g}".format},
        threshold=12,
    )
    return " ".join(text.split())


def first_few(items: Sequence[object] | Indices, most: int, separator: str = ", ") -> str:
    """Up to `most` rows or names for a message, and a count of the rest."""
    rest = len(items) - most
    return separator.join(map(str, items[:most])) + f" and {rest:,} more" * (rest > 0)


def capitalised(text: str) -> str:
    """`text` at the start of a sentence."""
    return text[0].upper() + text[1:]
