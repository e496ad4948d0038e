"""Checks on the numbers that describe agents."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

T = TypeVar("T")


def require_number(
    value: object, name: str, least: float = -math.inf, most: float = math.inf, open_: bool = False
) -> None:
    """Refuse all but a finite number from `least` (excluded if `open_`) to `most`."""
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if not least <= float(value) <= most or (open_ and value == least):
        upper = f" and at most {most:g}" if most < math.inf else ""
        raise ValueError(
            f"{name} must be {'above' if open_ else 'at least'} {least:g}{upper}, not {value!r}"
        )


def column(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """A read-only copy of `values` as floats, all finite."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold real numbers only: {error}") from None
    if array.ndim and not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0])
        where = f"row {place[0]}" + (f", column {place[1]}" if len(place) > 1 else "")
        kind = "NaN" if np.isnan(array[place]) else "infinite"
        raise ValueError(f"{name} must be finite, but is {kind} in {where}")
    array.flags.writeable = False
    return array


def whole_number(value: object, name: str, least: int, most: float = math.inf) -> int:
    """Refuse all but an integer from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}")
    if value > most:
        raise ValueError(f"{name} may be at most {most:,}, not {value:,}")
    return int(value)


def require_callable(value: object, name: str, example: str) -> None:
    """Refuse all but a function, or an instance that can be called."""
    if isinstance(value, type) or not callable(value):
        raise ValueError(f"{name} must be a function or one such as {example}, not {value!r}")


def as_tuple(values: Iterable[T], name: str) -> tuple[T, ...]:
    """`values` as a tuple. Refuses a lone value."""
    if not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list: write [{values!r}]")
    return tuple(values)
