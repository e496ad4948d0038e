"""Sizes as people write them: a percentage, or a number in the labels' units."""

import math
import reprlib
from typing import Any

from ..games import Within


def amount(given: Any, name: object) -> tuple[float, bool]:
    """A number that is not negative, and whether it was written as a percentage."""
    text = str(given).strip()
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError(
            f'{name} must be a percentage such as "10%", or a number of at least 0,'
            f" not {reprlib.repr(given)}"
        )
    return (number / 100, True) if text.endswith("%") else (number, False)


def lie_limit(given: Any, name: object) -> Within:
    """The largest lie: a percentage of each label, or an amount in the labels' units."""
    size, is_share = amount(given, name)
    return Within(share=size) if is_share else Within(amount=size)
