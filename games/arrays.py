"""Array types, and the checks that every mechanism makes on its input."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

#: A selection of rows. An agent with one row is selected by an int, so its values are scalars.
Rows: TypeAlias = int | slice | Indices
#: What indexing by `Rows` gives: a float for an int, else an array.
Values: TypeAlias = Any

ALL = slice(None)
EPS = float(np.finfo(float).eps)


def finite(values: ArrayLike, name: str) -> Array:
    """Return `values` as floats, or say which row is not a finite number. May not copy."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers only: {error}") from None
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0]
        where = f" in row {place[0]}" if len(place) else ""
        raise ValueError(f"{name} must be finite, but is {array[tuple(place)]}{where}")
    return array


def features(x: ArrayLike | None, rows: int = 1) -> Array:
    """Return `x` as rows × features. A vector is one feature, and None is `rows` × 0."""
    if x is None:
        return np.empty((rows, 0))
    array = finite(x, "x")
    if array.ndim not in (1, 2):
        raise ValueError(f"x must be rows × features, not of shape {array.shape}")
    return array[:, None] if array.ndim == 1 else array


def training_data(x: ArrayLike | None, y: ArrayLike | None) -> tuple[Array, Array]:
    """Check the `x` and `y` given to a mechanism's `fit`."""
    labels = np.empty(0) if y is None else finite(y, "y")
    if labels.ndim != 1 or not len(labels):
        raise ValueError("y must hold one label for each row, and at least one")
    design = features(x, len(labels))
    if len(design) != len(labels):
        raise ValueError(f"x has {len(design)} rows but y has {len(labels)}")
    return design, labels


def frozen(array: Array) -> Array:
    """Make `array` read-only, and return it."""
    array.flags.writeable = False
    return array
