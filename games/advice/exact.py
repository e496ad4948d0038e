"""Exact arithmetic for ties. A tie decided by rounding would let an agent gain by lying."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, reduce
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...support.arrays import Array, Indices

Number: TypeAlias = float | str | Fraction
Whole: TypeAlias = NDArray[np.int64]
#: Python ints or Fractions.
Exact: TypeAlias = NDArray[Any]

_DENOMINATOR = 10**6
#: Fewer different weights than this are always read as fractions.
_FEW = 200


def as_fraction(value: Number, name: str = "a value") -> Fraction:
    """What a number was meant to be: 0.4 is 2/5, and both 2/3 and "2/3" are two thirds.

    A float is the fraction with denominator ≤ 10⁶ that rounds to it, else its shortest decimal.
    """
    try:
        if isinstance(value, str | int | Fraction):
            return Fraction(value)
        number = float(value)
        decimal = Fraction(repr(number))
    except (TypeError, ValueError, ZeroDivisionError):
        raise ValueError(
            f'{name} must be a finite number or a fraction such as "2/3", not {value!r}'
        ) from None
    if decimal.denominator <= _DENOMINATOR:
        return decimal
    simple = Fraction(number).limit_denominator(_DENOMINATOR)
    return simple if float(simple) == number else decimal


def fractions(values: Array) -> Exact:
    """`as_fraction` of each value."""
    distinct, place = np.unique(values, return_inverse=True)
    return np.array([as_fraction(value) for value in distinct.tolist()], dtype=object)[place]


def _proportional(values: Array) -> Exact:
    """Whole numbers in the ratio of `values`.

    Many values with no small common denominator were never fractions, and are read as decimals.
    """
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) < _FEW or _share_a_denominator(distinct[:: len(distinct) // 100]):
        ratios = [value.as_integer_ratio() for value in fractions(distinct)]
    else:
        ratios = [Decimal(repr(value)).as_integer_ratio() for value in distinct.tolist()]
    common = math.lcm(*{below for _, below in ratios})
    return np.array([above * (common // below) for above, below in ratios], dtype=object)[place]


def _share_a_denominator(values: Array) -> bool:
    return math.lcm(*(value.denominator for value in fractions(values))) <= _DENOMINATOR


def _whole_scale(values: Array) -> float:
    """The least of 1, 10², 10⁴ and 10⁶ that makes `values` whole, or 0 if none does."""
    with np.errstate(over="ignore"):
        for scale in (1.0, 1e2, 1e4, 1e6):
            if all((np.rint(some * scale) / scale == some).all() for some in (values[:64], values)):
                return scale
    return 0.0


def totals(group: Indices, weights: Exact, groups: int) -> Exact:
    """The sum of the `weights` in each group, without rounding."""
    sums = np.zeros(groups, dtype=weights.dtype)
    np.add.at(sums, group, weights)
    return sums


def rounding_slack(rows: Any, total: Any) -> Any:
    """A bound on the error of any partial sum of rounded units, and of any share of their total."""
    return rows + (total >> 49) + 2


@dataclass(frozen=True, eq=False)
class Weights:
    """Weights as whole `units` of a common size, so that sums do not drift.

    If the units had to be rounded, a comparison closer than `slack` must be made with `exact`.
    """

    units: Whole
    slack: int = 0
    _exact: Callable[[], Exact] | None = None
    _factors: tuple[Array, ...] = ()

    @classmethod
    def of(cls, *factors: Array) -> "Weights":
        """Weights in the ratio of the `factors`' product. Up to six decimals need no rounding."""
        sizes, scales = reduce(np.multiply, factors), [*map(_whole_scale, factors)]
        largest = float(sizes.max())
        if 0 < math.prod(scales) * max(largest, 1e-300) < min(1e15, 2.0**61 / len(sizes)):
            whole = (np.rint(each * scale) for each, scale in zip(factors, scales, strict=True))
            return cls(reduce(np.multiply, whole).astype(np.int64))
        shift = 61 - math.frexp(largest)[1] - len(sizes).bit_length()
        units = np.empty(len(sizes), dtype=np.int64)
        return cls._rounded(np.ldexp(sizes, shift, out=units, casting="unsafe"), factors)

    @classmethod
    def _rounded(cls, units: Whole, factors: tuple[Array, ...]) -> "Weights":
        slack = rounding_slack(len(units), int(units.sum()))
        return cls(units, slack, lambda: reduce(np.multiply, map(_proportional, factors)), factors)

    @property
    def unrounded(self) -> Exact:
        """The `units` if they are exact, and otherwise `exact`."""
        return self.exact if self.slack else self.units

    @cached_property
    def exact(self) -> Exact:
        """The weights without rounding, in some other unit. Slow."""
        return self._exact() if self._exact else self.units.astype(object)

    def take(self, rows: Indices) -> "Weights":
        """The weights of some of the rows."""
        if not self._factors:
            return Weights(self.units[rows])
        return self._rounded(self.units[rows], tuple(each[rows] for each in self._factors))

    def summed(self, owner: Indices, agents: int) -> "Weights":
        """Each agent's total."""
        exact = (lambda: totals(owner, self.exact, agents)) if self.slack else None
        return Weights(totals(owner, self.units, agents), self.slack, exact)
