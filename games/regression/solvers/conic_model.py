"""Linear models in CVXPY: scaled variables, the objective with a user's parts, and its solving."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.transforms.indicator import indicator

from ....support.arrays import Array
from ....support.checks import signature_of
from ....support.claims import keeps
from ....support.clarabel import solved
from ...board import SolverError
from ...linear.basis import Basis, basis, standardised
from ...models import weighing
from ..losses import Loss
from ..penalties import ConvexFunction, Penalty, elastic_weights, named
from ..solver import Solver, Units

# The solver aims for 12 digits. If it stalls, it passes an answer with 4 unless told otherwise.
_MEASURES = "tol_gap_abs", "tol_gap_rel", "tol_feas"
_AIM = dict.fromkeys(_MEASURES, 1e-12) | {"max_iter": 300}
_NINE_DIGITS = {f"reduced_{name}": 1e-9 for name in _MEASURES}
# Compiling for parameters takes memory in the square of their number. Past this many, a solve is
# slow enough that compiling afresh adds little.
_MOST_PARAMETERS = 2500
_RETRIES: tuple[dict[str, Any], ...] = (
    {},
    {"max_step_fraction": 0.9},
    {"max_step_fraction": 0.7, "equilibrate_enable": False},
)
_LARGEST_COST = 100.0


class ConicModel:
    """A linear model as CVXPY expressions: its coordinates `c`, and its scaled `penalty_form`."""

    def __init__(self, solver: Solver) -> None:
        setting, loss, shape, regularizer, intercept = solver.arguments
        self.setting, self.loss, self.shape = setting, loss, shape
        self.regularizer, self.intercept, self.weight = regularizer, intercept, solver.weight
        self.units = units = Units(loss, shape, setting, intercept)
        if keeps(loss, Loss, "cvxpy"):
            rough = shape.kind == "rough"
            why = "its force has a jump or a flat stretch" if rough else "CVXPY is to fit it"
            raise ValueError(f"{loss!r} needs the method cvxpy(reports, scores), since {why}")
        if shape.kind == "rough":
            units.log_size = math.log(self._typical_size())
        self.penalised = elastic_weights(regularizer) != (0, 0)
        span = (standardised if self.penalised else _spanning)(setting.x, intercept)
        root = len(setting.y) ** 0.5  # so that the entries are about 1
        self.basis = Basis(span.q * root, span.to_weights * root, span.centre, intercept)
        self.c = cp.Variable(span.q.shape[1])
        self.penalty_form = cp.Constant(0.0)
        if not self.penalised:  # there may be no weights, and CVXPY 1.8 takes no empty matrix
            return
        w = self.basis.to_weights @ self.c
        if isinstance(regularizer, Penalty):
            if (regularizer.elastic() or (1, 0))[0]:
                self.penalty_form += regularizer.norm(units.weight(1.0, 1) * w)
            if regularizer.l2:
                self.penalty_form += cp.sum_squares(units.weight(regularizer.l2, 2) ** 0.5 * w)
        elif callable(regularizer):
            largest = float(np.abs(self.basis.to_weights).max())
            weight = units.weight(1, 0)
            self.penalty_form = _users_penalty(regularizer, w, units.unit, weight, largest)

    def attempts(self, problem: Any, once: bool = False, final: bool = False) -> Iterator[None]:
        """Solve `problem` under ever more careful settings, pausing at each accurate answer.

        One that stalls short of nine digits, or of twelve if it is to be `final`,
        counts only if other settings give the same scores. No solve starts from an earlier one. A
        problem that is solved only `once` is not compiled for other values of its parameters.
        """
        once = once or sum(parameter.size for parameter in problem.parameters()) > _MOST_PARAMETERS
        for stall in ({},) if final else (_NINE_DIGITS, {}):
            earlier: list[Array] = []
            for settings in _RETRIES:
                if solved(problem, _AIM | stall | settings, once):
                    scores = self.basis.q @ self.c.value
                    agrees = any(np.abs(scores - other).max() < 2e-7 for other in earlier)
                    earlier.append(scores)
                    if stall or agrees or problem.status == cp.OPTIMAL:
                        yield

    def loss_form(self, reports: Any, scores: Any, weight: Array | None) -> Any:
        """The scaled loss, of rows with the setting's `weight`s. Under a loss of residuals,
        `scores` are measured from the reports.
        """
        units = self.units
        if self.loss.code():
            stated = np.zeros(scores.size) if self.shape.by_residual else reports
            return _summed(units.loss, stated, scores, weight) / units.mean_weight
        return self._users_form(reports, scores, weight) / math.exp(units.log_size)

    def _users_form(self, reports: Any, scores: Any, weight: Array | None) -> Any:
        unit = self.units.unit

        def loss(given: Any) -> Any:
            if self.shape.by_residual:
                return _summed(self.loss, -given, np.zeros(given.size), weight)
            return _summed(self.loss, unit * reports, given, weight)

        return _in_units(loss, scores, unit, "loss") / self.units.mean_weight

    def _typical_size(self) -> float:
        """What a row adds to the loss at a typical error."""
        n = len(self.setting.y)
        scores, reports = cp.Variable(n), self.units.inward(self.setting.y)
        form, scores.value = self._users_form(reports, scores, self.setting.weight), np.zeros(n)
        with np.errstate(all="ignore"):
            at_zero, scores.value = form.value, np.resize([0.25, -0.25], n)
            size = abs(float(form.value - at_zero)) / n
        return size if 0 < size < np.inf else 1.0

    def penalty(self, c: Array) -> float:
        self.c.value = c
        return float(self.penalty_form.value)

    def objective(self, loss: Callable[[Array], float], c: Array) -> float:
        """The `loss` of the scaled scores, plus the penalty."""
        with np.errstate(all="ignore"):
            return loss(self.basis.q @ c) + self.penalty(c)

    def resists_probes(self, loss: Callable[[Array], float], c: Array, reports: Array) -> bool:
        """Whether small steps from `c` fail to lower the objective: a check on the solver's word.

        They go to and from the least-squares fit of the scaled `reports`, and to and from zero.
        """
        least, design = self.objective(loss, c), self.basis.q
        for way in (np.linalg.lstsq(design, reports)[0] - c, c):
            step = 2e-5 * way / max(np.abs(design @ way).max(), 1e-3)
            probed = min(self.objective(loss, c + step), self.objective(loss, c - step))
            if least == np.inf or probed < least - 1e-10 * abs(least) - 1e-12:
                return False
        return True


def _summed(loss: Loss, reports: Any, scores: Any, weight: Array | None) -> Any:
    """`Loss.cvxpy`, by weight."""
    if weight is None or "sample_weight" in signature_of(loss.cvxpy).parameters:
        return loss.cvxpy(reports, scores, **weighing(weight))
    groups = ((each, np.flatnonzero(weight == each)) for each in np.unique(weight))
    return cp.sum([each * loss.cvxpy(reports[rows], scores[rows]) for each, rows in groups])


def failure(what: str, problem: Any) -> Exception:
    """The error for an answer that CVXPY could not give, or that failed its check."""
    if problem.status == cp.INFEASIBLE and [*_constraints_in(problem.objective.expr)]:
        return ValueError("no weights meet the regularizer's constraints")
    return SolverError(
        f"CVXPY could not find {what} to the accuracy needed. Most often the minimum is very flat,"
        " as when p is large and some rows can be fitted exactly, or else the bounds are hundreds"
        " of times wider than the labels' range, or a few rows have nearly all the weight"
    )


def _spanning(x: Array, intercept: bool) -> Basis:
    """The orthonormal basis. CVXPY needs at least one column."""
    span, (n, d) = basis(x, intercept), x.shape
    return (
        span if span.q.shape[1] else Basis(np.zeros((n, 1)), np.zeros((d, 1)), span.centre, False)
    )


def _in_units(function: ConvexFunction, argument: Any, unit: float, name: str) -> Any:
    """A user's convex `function` of `unit` · `argument`, where `argument` is a CVXPY vector.

    The solver's own variables for the function have the size of its argument. So if it is a norm or
    a power, the unit is taken outside.
    """
    whole = _convex(function, unit * argument, name)
    if 0.01 <= unit <= 100:
        return whole
    return _as_multiple(whole, _convex(function, argument, name), argument)


def _users_penalty(
    function: ConvexFunction, w: Any, unit: float, weight: float, largest: float
) -> Any:
    """`weight` · `function`(`unit` · `w`), where a coordinate of 1 gives `w` at most `largest`."""
    form, (variable,) = _cost(function, w, unit, weight), w.variables()
    unscaled = _constraints_in(_convex(function, w, "regularizer"))
    for limits, on_w in zip(_constraints_in(form), unscaled, strict=True):
        pairs = zip(limits.args, on_w.args, strict=True)
        scaled, size = [_rescaled(*pair, variable, unit) for pair in pairs], unit * largest
        if all(constraint is not None for constraint in scaled):
            limits.args, size = scaled, largest
        limits.err_tol = 1e-10 * max(size, 1e-3)  # by default it forgives 1e-3
    return form


def _cost(function: ConvexFunction, w: Any, unit: float, weight: float) -> Any:
    """A cost too large for the solver goes inside a norm or a power, as a built-in one does."""
    name, (variable,) = "regularizer", w.variables()
    whole = weight * _in_units(function, w, unit, name)
    variable.value = np.random.default_rng(0).standard_normal(variable.size)
    with np.errstate(all="ignore"):
        excess = np.float64(whole.value) / _LARGEST_COST
        degree = np.log2(_ratio(_convex(function, 2 * w, name), _convex(function, w, name)))
    if not (1 < excess < np.inf and degree > 0.99):
        return whole
    return _as_multiple(whole, _convex(function, excess ** (1 / degree) * w, name), w)


def _as_multiple(whole: Any, part: Any, argument: Any) -> Any:
    """`whole` as a multiple of `part`, if values from tiny to huge arguments show it to be one."""
    with np.errstate(all="ignore"):
        ratios = [_ratio(whole, part) for _ in _trial_values(*argument.variables())]
    constant = 0 < ratios[0] < np.inf and np.allclose(ratios, ratios[0], rtol=1e-11, atol=0)
    return float(ratios[0]) * part if constant else whole


def _trial_values(variable: Any) -> Iterator[None]:
    """Give `variable` values from tiny to huge, pausing at each."""
    pattern = np.random.default_rng(0)
    for size in np.logspace(-6, 3, 19):
        variable.value = size * pattern.standard_normal(variable.size)
        yield


def _ratio(top: Any, bottom: Any) -> np.float64:
    """The ratio of two expressions' values: NaN if they hold a user's own, unsolved variables."""
    return np.float64(top.value) / np.float64(bottom.value)


def _convex(function: ConvexFunction, argument: Any, name: str) -> Any:
    wanted = f"{name} must return one convex CVXPY expression, such as cp.norm1(v), but"
    try:
        value = function(argument)
    except Exception as error:
        raise ValueError(f"{wanted} {named(function)} raised: {error}") from error
    listed = value if isinstance(value, list | tuple) else [value]
    if listed and all(isinstance(part, cp.constraints.constraint.Constraint) for part in listed):
        value = indicator(list(listed))
    if not isinstance(value, cp.Expression) or value.size != 1:
        raise ValueError(f"{wanted} {named(function)} returned {value!r}")
    if not value.is_convex():
        raise ValueError(f"{wanted} CVXPY's rules cannot show that {named(function)} is convex")
    return cp.sum(value)


def _constraints_in(expression: Any) -> Iterator[Any]:
    """The parts of `expression` that stand for constraints."""
    if isinstance(expression, indicator):
        yield expression
    else:
        for part in expression.args:
            yield from _constraints_in(part)


def _rescaled(raw: Any, unscaled: Any, variable: Any, unit: float) -> Any:
    """The constraint `raw` on `unit` · w divided by `unit`, given the same one written on w.

    None unless each side is a constant, or is in proportion to w as a norm is.
    """
    if not isinstance(raw, cp.constraints.Inequality | cp.constraints.Equality):
        return None
    sides = list(zip(raw.args, unscaled.args, strict=True))
    for _ in _trial_values(variable):
        with np.errstate(all="ignore"):
            values = [(big.value, small.value) for big, small in sides if not big.is_constant()]
        if not all(a is not None and np.allclose(a, unit * b, 1e-11, 0) for a, b in values):
            return None
    return type(raw)(*(big / unit if big.is_constant() else small for big, small in sides))
