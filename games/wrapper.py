"""A rule built around another."""

from dataclasses import dataclass
from typing import Any

from .adapters import as_mechanism
from .arrays import Array
from .mechanism import Mechanism


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Wrapper(Mechanism):
    """It takes the reports that its `mechanism` takes, and is scored by the same risk."""

    mechanism: Mechanism

    def __init__(self, mechanism: Any) -> None:
        inner = as_mechanism(mechanism)
        shared = {name: getattr(inner, name) for name in ("q", "bounded", "choices", "domain")}
        vars(self).update(shared, mechanism=inner)

    def row_risks(self, labels: Array, predictions: Array) -> Array:
        return self.mechanism.row_risks(labels, predictions)

    @property
    def deviance_name(self) -> str:
        return self.mechanism.deviance_name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.mechanism!r})"
