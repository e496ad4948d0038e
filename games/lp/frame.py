"""The units and coordinates in which the native solvers work."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from ..arrays import Array, Mask, Values
from ..board import Board, SolverError
from ..models import LinearModel
from ..setting import Setting
from .basis import Basis, shared_basis

T = TypeVar("T")


def lone_setting(x: Array, y: Array) -> Setting:
    """The setting of a fit outside any game: an agent a row, with no room to lie."""
    return Setting(x, y, np.arange(len(y)), y, y, None, y)


def remembered_for(rule: object, setting: Setting, build: Callable[[], T]) -> T:
    """Build a rule's CVXPY objects once for a setting. Boards look them up, and so still pickle.

    A user's function need not be hashable, so the key is the rule's id. The rule is kept with the
    result, so that its id cannot pass to another.
    """
    return setting.remember(("rule", id(rule)), lambda: (rule, build()))[1]


def label_units(setting: Setting, intercept: bool) -> tuple[float, float]:
    """An origin and a unit that bring the labels to a size of about 1."""
    if not intercept:
        return 0.0, max(setting.scale, 1e-4 * float(np.abs(setting.y).max()))
    return float(setting.y[0]), setting.scale


def reports_outward(scaled: Array, origin: float, unit: float, lo: Array, hi: Array) -> Array:
    """Scaled reports in the data's own units, where one at a bound is exactly that bound."""
    reports = np.clip(scaled * unit + origin, lo, hi)
    np.copyto(reports, lo, where=scaled == (lo - origin) / unit)
    np.copyto(reports, hi, where=scaled == (hi - origin) / unit)
    return reports


def rescaled(weight: float, unit: float, power: float) -> float:
    """`weight` · `unit`^`power`, kept where its square is still a float."""
    if not weight:
        return 0.0
    return math.exp(min(max(math.log(weight) + power * math.log(unit), -340.0), 340.0))


@dataclass(frozen=True, eq=False)
class Frame:
    """A fit as min Σ|r − q·c|^p / p + ‖`ridge` · c‖² / 2, on labels (y − `origin`) / `unit`.

    The columns of q stacked on `ridge` are orthonormal.
    """

    p: float
    basis: Basis
    ridge: Array
    origin: float
    unit: float

    def inward(self, labels: Values) -> Values:
        """Labels or reports in the frame's units."""
        return (labels - self.origin) / self.unit

    def outward(self, values: Values) -> Values:
        """Values in the frame's units, in the data's own."""
        return values * self.unit + self.origin

    def model(self, c: Array) -> LinearModel:
        """The model with coordinates `c`, in the data's own units."""
        return self.basis.model(c * self.unit, self.origin)

    @cached_property
    def columns(self) -> Array:
        """q stacked on `ridge`, transposed so that loops over the rows are contiguous."""
        q = self.basis.q
        columns = np.empty((q.shape[1], len(q) + len(self.ridge)))
        for start in range(0, len(q), 2048):  # block by block, to stay in the cache
            block = q[start : start + 2048]
            columns[:, start : start + len(block)] = block.T
        columns[:, len(q) :] = self.ridge.T
        return columns

    @cached_property
    def leverage(self) -> Array:
        """‖qᵢ‖² for each row."""
        return np.asarray(np.einsum("ij,ij->i", self.basis.q, self.basis.q))

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        """The coordinates of the fit to `reports` in the frame's units, for p > 1."""
        if self.p == 2:
            return reports @ self.basis.q
        from . import newton

        c = reports @ self.basis.q if start is None else start.copy()
        if not newton.fit(self.columns, reports, self.p, c):
            raise self.failure()
        return c

    def failure(self) -> SolverError:
        """The error for a fit that did not converge."""
        return SolverError(f"the fit at p = {self.p:g} did not converge")


def shared_frame(setting: Setting, p: float, intercept: bool, l2: float = 0.0) -> Frame:
    """The frame of Σ|r − z|^p + `l2` · ‖w‖₂² on a setting, computed once."""

    def build() -> Frame:
        origin, unit = label_units(setting, intercept)
        weight = l2 if p == 2 else rescaled(2 * l2 / p, unit, 2 - p)
        basis = shared_basis(setting, intercept, weight)
        ridge = weight**0.5 * basis.to_weights[: None if weight else 0]
        return Frame(float(p), basis, ridge, origin, unit)

    return setting.remember(("frame", p, intercept, l2), build)


def potential(board: Board, strategic: Mask, p: float, penalty: float) -> float:
    """Φ = Σ_strategic |r − t|^p − L, where L = Σ|r − z|^p + `penalty` at the present fit."""
    lies = np.abs(board.reports - board.setting.peaks)[strategic]
    errors = np.abs(board.reports - board.predictions())
    return float((lies**p).sum() - (errors**p).sum() - penalty)
