"""The columns of a summary: its runs by status, and the statistics of each measure."""

import math
from typing import Any, TypeAlias

import numpy as np

from ...support.arrays import Array
from ..play.referee import Status

Row: TypeAlias = dict[str, Any]

ERROR = "error"
STATUSES = (*(status.value for status in Status), ERROR)
_QUANTILES = {"q1": 0.25, "median": 0.5, "q3": 0.75}


def statistics(
    name: str, values: Array, limits: tuple[float, float] = (-math.inf, math.inf)
) -> dict[str, float]:
    """A measure's mean, with its 95% interval cut to `limits`, and its quartiles.

    The interval is mean ± t(0.975, n − 1) · s/√n (Student 1908). NaN stands for "does not apply"
    and is left out. One value, or an infinite one, has no interval.
    """
    known = values[~np.isnan(values)]
    with np.errstate(invalid="ignore"):
        mean = float(known.mean()) if len(known) else math.nan
    low = high = math.nan
    if len(known) > 1 and math.isfinite(mean):
        half = half_width(known)
        low, high = max(mean - half, limits[0]), min(mean + half, limits[1])
    ordered = np.sort(known)
    quartiles = {f"{name}_{key}": _quantile(ordered, share) for key, share in _QUANTILES.items()}
    return {name: mean, f"{name}_low": low, f"{name}_high": high, **quartiles}


def half_width(values: Array) -> float:
    """Half the width of the 95% interval of their mean. NaN for one value."""
    from scipy.special import stdtrit

    if (count := len(values)) < 2:
        return math.nan
    return float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / math.sqrt(count))


def _quantile(ordered: Array, share: float) -> float:
    """As `numpy.quantile`, which gives NaN beside an infinite value."""
    if not len(ordered):
        return math.nan
    place = share * (len(ordered) - 1)
    below, above = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
    return below if below == above else (1 - place % 1) * below + place % 1 * above


def share_interval(count: int, total: int) -> tuple[float, float]:
    """The exact 95% interval of the share `count` / `total` (Clopper and Pearson 1934)."""
    from scipy.special import betaincinv

    low = betaincinv(count, total - count + 1, 0.025) if count else 0.0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return float(low), float(high)
