"""Array types, and the checks that every mechanism makes on its input."""

from itertools import pairwise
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
#: What NumPy and pandas make of a missing time when asked for a float.
_NOT_A_TIME = float(np.iinfo(np.int64).min)
#: A result that is None only where its documentation says so.
#: With `float | MaybeNone`, a type checker allows both `round(ratio, 2)` and `ratio is None`. With
#: `float | None` it would demand that test before every use. Typeshed does the same.
MaybeNone: TypeAlias = Any


def finite(values: ArrayLike, name: str) -> Array:
    """Return `values` as floats, or say which row is not a finite number. May not copy."""
    array = real_numbers(values, name)
    if not (fine := np.isfinite(array)).all():
        kind = "NaN" if np.isnan(array[~fine][0]) else "infinite"
        raise ValueError(f"{name} must be finite, but is {kind}{_where(~fine)}")
    return array


def real_numbers(values: ArrayLike, name: str) -> Array:
    """Return `values` as floats, refusing what only looks like a number. May not copy."""
    if type(values) is np.ndarray and values.dtype == float:
        return values
    refuse_masked(values, name)
    try:
        if np.iscomplexobj(values):
            raise TypeError("they must be real, not complex")
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        _refuse_ragged(values, name)
        raise ValueError(f"{name} must hold numbers only: {error}") from None
    if array is not values and (missing := array == _NOT_A_TIME).any():
        raise ValueError(f"{name} has a missing time (NaT){_where(missing)}")
    return array


def _refuse_ragged(values: Any, name: str) -> None:
    if isinstance(values, list | tuple) or np.ndim(values) == 1:
        sizes = [len(row) if isinstance(row, list | tuple | np.ndarray) else 1 for row in values]
        for row, size in enumerate(sizes):
            if size != sizes[0]:
                raise ValueError(
                    f"{name} is ragged: row 0 has length {sizes[0]}, but row {row} has {size}"
                ) from None


def refuse_masked(values: object, name: str) -> None:
    """Refuse a masked array, or a list of them, that hides a value."""
    if isinstance(values, list | tuple) and values and isinstance(values[0], np.ndarray):
        hidden = np.array([np.ma.is_masked(row) for row in values])
    elif type(values) is not np.ndarray and isinstance(values, np.ndarray):
        hidden = np.ma.getmaskarray(values)
    else:
        return
    if hidden.any():
        raise ValueError(f"{name} is masked{_where(hidden)}: fill it in, or leave it out")


def _where(faults: Mask) -> str:
    place = zip((" in row", ", column"), np.argwhere(faults)[0], strict=False)
    return "".join(f"{word} {number}" for word, number in place)


def pandas_index(column: object) -> Any:
    """The index of a Series or DataFrame, and None for anything else."""
    index = getattr(column, "index", None)
    return index if hasattr(index, "equals") else None


def common_index(**columns: object) -> Any:
    """The index that all pandas objects among `columns` have, or None if there are none.

    Rows are paired by position, which would pair the wrong ones if the indexes differed.
    """
    found = [(k, index) for k, v in columns.items() if (index := pandas_index(v)) is not None]
    for (first, index), (name, other) in pairwise(found):
        if len(index) == len(other) and not index.equals(other):
            raise ValueError(
                f"{first} and {name} have unequal pandas indexes: align them, as by"
                f" {name}.loc[{first}.index], or pass .to_numpy() to pair rows by position"
            )
    return found[0][1] if found else None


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
    common_index(y=y, x=x)
    labels = np.empty(0) if y is None else finite(y, "y")
    if labels.ndim != 1 or not len(labels):
        raise ValueError("y must hold one label for each row, and at least one")
    design = features(x, len(labels))
    if len(design) != len(labels):
        raise ValueError(f"x has {len(design)} rows but y has {len(labels)}")
    return design, labels


def checked_weights(
    given: ArrayLike | None, rows: int, name: str = "sample_weight"
) -> Array | None:
    """A positive weight for each of `rows` rows, as a new array. None if all are 1."""
    if given is None:
        return None
    weight = np.array(finite(given, name), order="C")
    if weight.shape != (rows,):
        raise ValueError(f"{name} must hold one number for each of {rows} rows, not {weight.shape}")
    if (light := weight <= 0).any():
        raise ValueError(f"{name} must be above 0, but is {weight[light][0]:g}{_where(light)}")
    return None if (weight == 1).all() else frozen(weight)


def clip(values: Values, least: Values, most: Values) -> Values:
    """As `np.clip`, which takes several times as long on a few values."""
    return np.minimum(np.maximum(values, least), most)


def differing_rows(one: Array, other: Array) -> Mask:
    """For each row, whether the two hold different numbers, or different points."""
    return np.asarray((one != other).reshape(len(one), -1).any(axis=1))


def frozen(array: Array) -> Array:
    """Make `array` read-only, and return it."""
    array.flags.writeable = False
    return array
