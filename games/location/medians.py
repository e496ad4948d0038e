"""Facility location: one number for everyone, and no features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Mask, finite, frozen, training_data
from ..board import Board
from ..mechanism import Guarantee, Mechanism
from ..models import LinearModel
from ..regression.penalties import number
from ..regression.risk import least_risk
from ..setting import Setting
from ..truthful import TruthfulBoard, peak_reports, strategyproof


@dataclass(frozen=True, init=False, eq=False, repr=False)
class GeneralizedMedian(Mechanism):
    """The median of the reports and of fixed `phantoms`, which may be infinite.

    Of two middle values it takes the larger, since their mean could be manipulated. Features play
    no part.
    """

    phantoms: Array

    def __init__(self, phantoms: ArrayLike = ()) -> None:
        try:
            values = np.array(phantoms, dtype=float)
        except (TypeError, ValueError):
            values = np.array(np.nan)
        if values.ndim != 1 or np.isnan(values).any():
            raise ValueError(f"phantoms must be a list of numbers, not {phantoms!r}")
        object.__setattr__(self, "phantoms", frozen(np.sort(values)))

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> LinearModel:
        """The constant model at the median."""
        votes = np.concatenate([training_data(x, y)[1], self.phantoms])
        median = float(np.partition(votes, len(votes) // 2)[len(votes) // 2])
        if not np.isfinite(median):
            raise ValueError("so many phantoms are infinite that the median is too: use fewer")
        return LinearModel(np.empty(0), median)

    def board(self, setting: Setting, reports: Array) -> Board:
        return TruthfulBoard(self, setting, reports, self._predict)

    def _predict(self, reports: Array) -> Array:
        return np.full(len(reports), self.fit(y=reports).intercept)

    def least_risk(self, setting: Setting, q: float) -> float:
        return least_risk(replace(setting, x=setting.x[:, :0]), q, intercept=True)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array:
        return peak_reports(setting, strategic)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return strategyproof(setting)

    def __repr__(self) -> str:
        few = len(self.phantoms) <= 6
        listed = f"[{', '.join(f'{value:g}' for value in self.phantoms[:6])}]"
        return f"{type(self).__name__}({listed if few else f'{len(self.phantoms)} phantoms'})"


def facility_phantoms(n: int, p: float = 2, bounds: Sequence[float] = (0, 1)) -> Array:
    """The n + 1 phantoms of the ℓp game among `n` agents (Hossain and Shah, §3).

    Phantom k is the fit when k agents report the upper bound and the rest the lower. On [0, 1] that
    is kᵉ / (kᵉ + (n − k)ᵉ), with e = 1 / (p − 1).
    """
    if isinstance(n, bool) or not isinstance(n, Integral) or n < 1:
        raise ValueError(f"n must be a whole number of at least 1, not {n!r}")
    if number(p, "p", 1) == 1:
        raise ValueError("p must be above 1: at p = 1 the fit is a median of the reports alone")
    ends = finite(bounds, "bounds")
    if ends.shape != (2,) or ends[0] > ends[1]:
        raise ValueError(f"bounds must be two numbers (lo, hi) with lo <= hi, not {bounds!r}")
    k = np.arange(n + 1.0)
    with np.errstate(divide="ignore", over="ignore"):
        share = 1 / (1 + ((n - k) / k) ** (1 / (p - 1)))
    return np.asarray(ends[0] * (1 - share) + ends[1] * share)


def facility_equilibrium(peaks: ArrayLike, p: float = 2, bounds: Sequence[float] = (0, 1)) -> float:
    """Where the ℓp game settles with every agent strategic: the median of peaks and phantoms."""
    values = finite(peaks, "peaks")
    if values.ndim != 1 or not len(values):
        raise ValueError("peaks must hold one number for each agent, and at least one")
    return GeneralizedMedian(facility_phantoms(len(values), p, bounds)).fit(y=values).intercept
