"""A shift or a centre, which may be a number or a point."""

from typing import Any, cast

import numpy as np

from ..support.arrays import finite
from ..support.checks import require_number


def number_or_point(value: Any, name: str) -> float | tuple[float, ...]:
    """`value` as a finite number, or as a tuple of several."""
    if not isinstance(value, list | tuple | np.ndarray):
        require_number(value, name)
        return cast(float, value)
    if (point := finite(value, name)).ndim > 1 or not point.size:
        raise ValueError(f"{name} must be a number or one point, not {value!r}")
    return tuple(point.tolist()) if point.size > 1 else point.item()


def fitting(value: float | tuple[float, ...], name: str, labels: Any) -> Any:
    """A `number_or_point`, ready to add to `labels`. Refuses a point of another dimension."""
    if not isinstance(value, tuple):
        return value
    if np.shape(labels)[-1:] != (len(value),):
        raise ValueError(f"{name} {value} is a point, but the agent holds none of that dimension")
    return np.array(value)
