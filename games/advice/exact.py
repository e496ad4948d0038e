"""Exact arithmetic for ties. A tie decided by rounding would let an agent gain by lying."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...support.arrays import Array, Indices

Number: TypeAlias = float | str | Fraction
Whole: TypeAlias = NDArray[np.int64]
#: Python ints or Fractions.
Exact: TypeAlias = NDArray[Any]

_DENOMINATOR = 10**6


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
    """Exact numbers in the ratio of `values`: ints, unless the common denominator is unwieldy."""
    distinct, place = np.unique(values, return_inverse=True)
    exact, common = fractions(distinct), 1
    for denominator in {value.denominator for value in exact}:
        if (common := math.lcm(common, denominator)).bit_length() > 1024:
            return exact[place]
    return np.array([int(value * common) for value in exact], dtype=object)[place]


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
    _sizes: Array | None = None

    @classmethod
    def of(cls, sizes: Array) -> "Weights":
        """Weights in the ratio of `sizes`. Numbers with up to six decimals need no rounding."""
        largest = float(sizes.max())
        for scale in (1.0, 1e2, 1e4, 1e6):
            fits = largest * scale < min(1e15, 2.0**61 / len(sizes))
            if fits and all((np.rint(s * scale) / scale == s).all() for s in (sizes[:64], sizes)):
                return cls(np.rint(sizes * scale).astype(np.int64))
        shift = 61 - math.frexp(largest)[1] - len(sizes).bit_length()
        units = np.empty(len(sizes), dtype=np.int64)
        return cls._rounded(np.ldexp(sizes, shift, out=units, casting="unsafe"), sizes)

    @classmethod
    def _rounded(cls, units: Whole, sizes: Array) -> "Weights":
        slack = rounding_slack(len(units), int(units.sum()))
        return cls(units, slack, lambda: _proportional(sizes), sizes)

    @cached_property
    def exact(self) -> Exact:
        """The weights without rounding, in some other unit. Slow."""
        return self._exact() if self._exact else self.units.astype(object)

    def take(self, rows: Indices) -> "Weights":
        """The weights of some of the rows."""
        if self._sizes is None:
            return Weights(self.units[rows])
        return self._rounded(self.units[rows], self._sizes[rows])

    def summed(self, owner: Indices, agents: int) -> "Weights":
        """Each agent's total."""

        def totals(weights: NDArray[Any]) -> NDArray[Any]:
            sums = np.zeros(agents, dtype=weights.dtype)
            np.add.at(sums, owner, weights)
            return sums

        exact = (lambda: totals(self.exact)) if self.slack else None
        return Weights(totals(self.units), self.slack, exact)
