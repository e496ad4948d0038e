"""A user's CVXPY function or constraints: checked, and put in the solver's units."""

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.transforms.indicator import indicator

from ..penalties import ConvexFunction, named

_LARGEST_COST = 100.0


def in_units(function: ConvexFunction, argument: Any, unit: float, name: str) -> Any:
    """A user's convex `function` of `unit` · `argument`, where `argument` is a CVXPY vector.

    The solver's own variables for the function have the size of its argument. So if it is a norm or
    a power, the unit is taken outside.
    """
    whole = _convex(function, unit * argument, name)
    if 0.01 <= unit <= 100:
        return whole
    return _as_multiple(whole, _convex(function, argument, name), argument)


def own_penalty(
    function: ConvexFunction, w: Any, unit: float, weight: float, largest: float
) -> Any:
    """`weight` · `function`(`unit` · `w`), where a coordinate of 1 gives `w` at most `largest`."""
    form, (variable,) = _cost(function, w, unit, weight), w.variables()
    unscaled = constraints_in(_convex(function, w, "regularizer"))
    for limits, on_w in zip(constraints_in(form), unscaled, strict=True):
        pairs = zip(limits.args, on_w.args, strict=True)
        scaled, size = [_rescaled(*pair, variable, unit) for pair in pairs], unit * largest
        if all(constraint is not None for constraint in scaled):
            limits.args, size = scaled, largest
        limits.err_tol = 1e-10 * max(size, 1e-3)  # by default it forgives 1e-3
    return form


def _cost(function: ConvexFunction, w: Any, unit: float, weight: float) -> Any:
    """A cost too large for the solver goes inside a norm or a power, as a built-in one does."""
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


def constraints_in(expression: Any) -> Iterator[Any]:
    """The parts of `expression` that stand for constraints."""
    if isinstance(expression, indicator):
        yield expression
    else:
        for part in expression.args:
            yield from constraints_in(part)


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
