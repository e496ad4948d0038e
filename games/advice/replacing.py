"""Giving any rule other advice: a built-in one, or a user's object, estimator or function."""

import copy
import inspect
from functools import partial
from typing import Any

import numpy as np

from ...support.checks import signature_of
from ..adapters import BlackBox, Estimator, as_mechanism
from ..mechanism import Mechanism


def advised_part(mechanism: Any) -> Any:
    """What would hold the advice: a mechanism, or the user's own rule inside it."""
    rule = mechanism.rule if isinstance(mechanism, BlackBox) else mechanism
    return rule.template if isinstance(rule, Estimator) else rule


def _is_function(rule: Any) -> bool:
    return inspect.isroutine(rule) or isinstance(rule, partial)


def takes_advice(mechanism: Any) -> bool:
    """Whether a rule has an attribute `advice`, or is a function with such a parameter."""
    if _is_function(rule := advised_part(mechanism)):
        return "advice" in signature_of(rule).parameters
    return hasattr(rule, "advice")


def with_advice(mechanism: Any, advice: Any) -> Mechanism:
    """A copy of `mechanism`, or of the user's rule inside it, with other `advice`.

    A function is given it as an argument. If a rule keeps its constructor's arguments under their
    names, it is built anew, so that all which it derives from the advice follows. Otherwise the
    copy's attribute is set.
    """
    if not takes_advice(mechanism):
        raise ValueError(f"{mechanism!r} takes no advice")
    if _is_function(rule := advised_part(mechanism)):
        bound = partial(rule, advice=advice)
        name = getattr(rule, "__name__", None) or getattr(rule.func, "__name__", "function")
        vars(bound).update(getattr(rule, "__dict__", {}), advice=advice, __name__=name)
        vars(bound).pop("__wrapped__", None)  # or its signature would still ask for advice
        return BlackBox(bound)
    names = signature_of(type(rule)).parameters
    if "advice" in names and all(hasattr(rule, name) for name in names):
        arguments = {name: getattr(rule, name) for name in names}
        twin = type(rule)(**arguments)
        kept = ((getattr(twin, name), value) for name, value in arguments.items())
        if all(new is old or np.array_equal(new, old) for new, old in kept):
            return as_mechanism(type(rule)(**arguments | {"advice": advice}))
    changed = copy.deepcopy(rule)
    object.__setattr__(changed, "advice", advice)
    return as_mechanism(changed)
