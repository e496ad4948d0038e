"""Checks on single arguments. Each raises a ValueError that names the argument."""

import inspect
import math
import sys
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def require_number(
    value: object, name: str, least: float = -math.inf, most: float = math.inf, open_: bool = False
) -> None:
    """Refuse all but a finite number from `least` (excluded if `open_`) to `most`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if not least <= float(value) <= most or (open_ and value == least):
        upper = f" and at most {most:g}" if most < math.inf else ""
        raise ValueError(
            f"{name} must be {'above' if open_ else 'at least'} {least:g}{upper}, not {value!r}"
        )


def whole_number(value: object, name: str, least: int, most: float = math.inf) -> int:
    """Refuse all but an integer from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}")
    if value > most:
        raise ValueError(f"{name} may be at most {most:,}, not {value:,}")
    return int(value)


def require_flag(value: object, name: str) -> None:
    """Refuse all but True and False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")


def require_callable(value: object, name: str, example: str) -> None:
    """Refuse all but a function, or an instance that can be called."""
    if isinstance(value, type) or not callable(value):
        raise ValueError(f"{name} must be a function or one such as {example}, not {value!r}")


def as_tuple(values: Iterable[T], name: str) -> tuple[T, ...]:
    """`values` as a tuple. Refuses a lone value."""
    if not isinstance(values, Iterable):
        raise ValueError(f"{name} must be a list: write [{values!r}]")
    return tuple(values)


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """The signature of a user's function, whose annotations may name what does not exist."""
    inside = not isinstance(function, partial)  # what a partial wraps has not its arguments bound
    if sys.version_info >= (3, 14):  # it evaluates lazy annotations unless told not to
        from annotationlib import Format

        return inspect.signature(function, follow_wrapped=inside, annotation_format=Format.STRING)
    return inspect.signature(function, follow_wrapped=inside)
