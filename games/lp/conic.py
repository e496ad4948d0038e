"""Linear models in CVXPY: scaled variables, convex penalties, and one way to call the solver."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from ..arrays import Array
from ..board import SolverError
from ..models import LinearModel
from ..setting import Setting
from .basis import Basis, shared_basis, standardised
from .frame import label_units, rescaled
from .regularizers import ConvexFunction, Penalty, Regularizer, named, ridge_weight

_TIGHT = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12, "max_iter": 300}
# Compiling for parameters takes memory in the square of their number. Past this many, a solve is
# slow enough that compiling afresh adds little.
_MOST_PARAMETERS = 2500
_LARGEST_COST = 100.0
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
    once = once or sum(parameter.size for parameter in problem.parameters()) > _MOST_PARAMETERS
    for settings in _RETRIES:
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")  # of inaccuracy, which the caller measures
                problem.solve(cp.CLARABEL, warm_start=False, ignore_dpp=once, **_TIGHT, **settings)
        except cp.SolverError:
            continue
        if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            yield


def in_units(function: ConvexFunction, argument: Any, unit: float, name: str) -> Any:
    """A user's convex `function` of `unit` · `argument`, where `argument` is a CVXPY vector.

    The solver's own variables for the function have the size of its argument. So if it is a norm or
    a power, the unit is taken outside.
    """
    whole = _convex(function, unit * argument, name)
    if 0.01 <= unit <= 100:
        return whole
    return _as_multiple(whole, _convex(function, argument, name), argument)


def _own_penalty(function: ConvexFunction, w: Any, unit: float, weight: float) -> Any:
    """`weight` · `function`(`unit` · `w`).

    A cost too large for the solver goes inside a norm or a power, as for the built-in penalties.
    """
    name, (variable,) = "regularizer", w.variables()
    whole = weight * in_units(function, w, unit, name)
    variable.value = np.random.default_rng(0).standard_normal(variable.size)
    with np.errstate(all="ignore"):
        excess = np.float64(whole.value) / _LARGEST_COST
        degree = np.log2(_ratio(_convex(function, 2 * w, name), _convex(function, w, name)))
    if not (1 < excess < np.inf and degree > 0.99):
        return whole
    return _as_multiple(whole, _convex(function, excess ** (1 / degree) * w, name), w)


def _as_multiple(whole: Any, part: Any, argument: Any) -> Any:
    """`whole` as a multiple of `part`, if values from tiny to huge arguments show it to be one."""
    (variable,), pattern, ratios = argument.variables(), np.random.default_rng(0), []
    with np.errstate(all="ignore"):
        for size in np.logspace(-6, 3, 19):
            variable.value = size * pattern.standard_normal(variable.size)
            ratios.append(_ratio(whole, part))
    constant = 0 < ratios[0] < np.inf and np.allclose(ratios, ratios[0], rtol=1e-11, atol=0)
    return float(ratios[0]) * part if constant else whole


def _ratio(top: Any, bottom: Any) -> np.float64:
    """The ratio of two expressions' values: NaN if they hold a user's own, unsolved variables."""
    return np.float64(top.value) / np.float64(bottom.value)


def _convex(function: ConvexFunction, argument: Any, name: str) -> Any:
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

    `penalty` is `factor` · R(w) / `unit`^`power`, to go with a loss that is scaled likewise.
    """

    def __init__(
        self,
        setting: Setting,
        regularizer: Regularizer,
        intercept: bool,
        power: float,
        factor: float = 1.0,
    ) -> None:
        self.origin, self.unit = label_units(setting, intercept)
        self.span = shared_basis(setting, intercept).q
        penalised = ridge_weight(regularizer) != 0 and setting.x.shape[1] > 0
        self.basis = (
            standardised(setting.x, intercept) if penalised else _spanning(setting, intercept)
        )
        self.design = self.basis.q
        self.c = cp.Variable(self.design.shape[1])
        self.penalty = cp.Constant(0.0)
        self.built_in = isinstance(regularizer, Penalty)
        if penalised:
            w = self.basis.to_weights @ self.c
            if isinstance(regularizer, Penalty):
                if not regularizer.smooth:
                    self.penalty += regularizer.norm(rescaled(factor, self.unit, 1 - power) * w)
                if regularizer.l2:
                    weight = rescaled(factor * regularizer.l2, self.unit, 2 - power)
                    self.penalty += cp.sum_squares(weight**0.5 * w)
            elif regularizer is not None:
                weight = rescaled(factor, self.unit, -power)
                self.penalty = _own_penalty(regularizer, w, self.unit, weight)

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
        if (predictions == level).all() and self.penalty.is_nonneg():
            self.c.value = np.zeros(self.c.size)
            return bool(self.penalty.is_constant() or self.penalty.value == 0)
        return bool(self.penalty.is_constant())

    def penalty_at(self, c: Array) -> float:
        """The value of `penalty` at coordinates `c`."""
        self.c.value = c
        return float(self.penalty.value)

    def objective(self, loss: Callable[[Array], float], c: Array) -> float:
        """The `loss` of the scaled predictions, plus the penalty."""
        with np.errstate(all="ignore"):
            return loss(self.design @ c) + self.penalty_at(c)

    def resists_probes(self, loss: Callable[[Array], float], c: Array, reports: Array) -> bool:
        """Whether small steps from `c` fail to lower the objective: a check on the solver's word.

        They go to and from the least-squares fit of the scaled `reports`, and to and from zero.
        """
        least = self.objective(loss, c)
        for way in (np.linalg.lstsq(self.design, reports)[0] - c, c):
            step = 2e-5 * way / max(np.abs(self.design @ way).max(), 1e-3)
            probed = min(self.objective(loss, c + step), self.objective(loss, c - step))
            if probed < least - 1e-10 * abs(least) - 1e-12:
                return False
        return True


def failure(what: str) -> SolverError:
    """The error for an answer that CVXPY could not give, or that failed its check."""
    return SolverError(
        f"CVXPY could not find {what} to the accuracy needed. Most often the minimum is very flat,"
        " as when p is large and some rows can be fitted exactly, or else the bounds are hundreds"
        " of times wider than the labels' range"
    )


def _spanning(setting: Setting, intercept: bool) -> Basis:
    """The orthonormal basis, with entries of about 1. CVXPY needs at least one column."""
    span, (n, d) = shared_basis(setting, intercept), setting.x.shape
    if not span.q.shape[1]:
        return Basis(np.zeros((n, 1)), np.zeros((d, 1)), span.centre, intercept)
    return Basis(span.q * n**0.5, span.to_weights * n**0.5, span.centre, intercept)
