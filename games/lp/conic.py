"""Linear models in CVXPY: scaled variables, convex penalties, and one way to call the solver."""

import warnings
from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from ..arrays import Array
from ..board import SolverError
from ..models import LinearModel
from ..setting import Setting
from .basis import Basis, shared_basis
from .frame import label_units, rescaled
from .regularizers import ConvexFunction, Penalty, Regularizer, named, ridge_weight

_TIGHT = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12, "max_iter": 300}
_RETRIES: tuple[dict[str, Any], ...] = (
    {},
    {"max_step_fraction": 0.9},
    {"max_step_fraction": 0.7, "equilibrate_enable": False},
)


def attempts(problem: Any, once: bool = False) -> Iterator[None]:
    """Solve `problem` under ever more careful settings, pausing for each answer to be checked.

    No solve starts from an earlier one. A problem that is solved only `once` is not compiled for
    other values of its parameters.
    """
    for settings in _RETRIES:
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")  # of inaccuracy, which the caller measures
                problem.solve(cp.CLARABEL, warm_start=False, ignore_dpp=once, **_TIGHT, **settings)
        except cp.SolverError:
            continue
        if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            yield


def convex(function: ConvexFunction, argument: Any, name: str) -> Any:
    """Apply a user's `function` to a CVXPY vector, and insist on a convex scalar."""
    wanted = f"{name} must return one convex CVXPY expression, such as cp.norm1(v), but"
    try:
        value = function(argument)
    except Exception as error:
        raise ValueError(f"{wanted} {named(function)} raised: {error}") from error
    if not isinstance(value, cp.Expression) or value.size != 1:
        raise ValueError(f"{wanted} {named(function)} returned {value!r}")
    if not value.is_convex():
        raise ValueError(f"{wanted} CVXPY's rules cannot show that {named(function)} is convex")
    return cp.sum(value)


class Linear:
    """A linear model as CVXPY expressions, on labels (y − `origin`) / `unit`.

    `penalty` is R(w) / `unit`^`power`, to go with a loss that has that power.
    """

    def __init__(
        self, setting: Setting, regularizer: Regularizer, intercept: bool, power: float
    ) -> None:
        self.origin, self.unit = label_units(setting, intercept)
        self.span = shared_basis(setting, intercept).q
        penalised = ridge_weight(regularizer) != 0 and setting.x.shape[1] > 0
        self.basis = (
            _standardised(setting.x, intercept) if penalised else _spanning(setting, intercept)
        )
        self.design = self.basis.q
        self.c = cp.Variable(self.design.shape[1])
        self.penalty = cp.Constant(0.0)
        self._least_at_zero = isinstance(regularizer, Penalty)
        if penalised:
            w = self.basis.to_weights @ self.c
            if isinstance(regularizer, Penalty):
                if not regularizer.smooth:
                    self.penalty += regularizer.norm(rescaled(1.0, self.unit, 1 - power) * w)
                if regularizer.l2:
                    weight = rescaled(regularizer.l2, self.unit, 2 - power)
                    self.penalty += cp.sum_squares(weight**0.5 * w)
            elif regularizer is not None:
                own = convex(regularizer, self.unit * w, "regularizer")
                self.penalty = rescaled(1.0, self.unit, -power) * own

    def inward(self, labels: Array) -> Array:
        """Labels or reports in these units."""
        return (labels - self.origin) / self.unit

    def predictions(self, c: Array) -> Array:
        """The predictions of coordinates `c`, in the data's own units."""
        return self.design @ c * self.unit + self.origin

    def model(self, c: Array) -> LinearModel:
        """The model with coordinates `c`, in the data's own units."""
        return self.basis.model(c * self.unit, self.origin)

    def is_free(self, predictions: Array) -> bool:
        """Whether a model is known to make these scaled `predictions` at the least penalty."""
        level = predictions[0] if self.basis.intercept else 0.0
        return self.penalty.is_constant() or (self._least_at_zero and (predictions == level).all())

    def penalty_at(self, c: Array) -> float:
        """The value of `penalty` at coordinates `c`."""
        self.c.value = c
        return float(self.penalty.value)


def failure(what: str) -> SolverError:
    """The error for an answer that CVXPY could not give, or that failed its check."""
    return SolverError(
        f"CVXPY could not find {what} to the accuracy needed. Most often the minimum is very flat,"
        " as when p is large and some rows can be fitted exactly"
    )


def _spanning(setting: Setting, intercept: bool) -> Basis:
    """The orthonormal basis, with entries of about 1. CVXPY needs at least one column."""
    span, (n, d) = shared_basis(setting, intercept), setting.x.shape
    if not span.q.shape[1]:
        return Basis(np.zeros((n, 1)), np.zeros((d, 1)), span.centre, intercept)
    return Basis(span.q * n**0.5, span.to_weights * n**0.5, span.centre, intercept)


def _standardised(x: Array, intercept: bool) -> Basis:
    """One coordinate for each weight, since a penalty tells collinear features apart."""
    n, d = x.shape
    centre = np.where(np.ptp(x, axis=0) > 0, x.mean(axis=0), x[0]) if intercept else np.zeros(d)
    size = np.abs(x - centre).max(axis=0)
    size[size == 0] = 1.0
    design = np.column_stack([np.ones(n), (x - centre) / size])
    to_weights = np.column_stack([np.zeros(d), np.diag(1 / size)])
    first = 0 if intercept else 1
    return Basis(design[:, first:], to_weights[:, first:], centre, intercept)
