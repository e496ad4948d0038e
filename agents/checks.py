"""Checks on the numbers that describe agents."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray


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
