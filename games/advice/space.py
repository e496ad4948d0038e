"""The models that a mechanism chooses among, laid over one population's rows."""

import zlib
from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from ...support.arrays import Array, Indices, Rows, Values
from ..costs import CostTerms
from ..models import Model
from ..owners import Owners
from ..setting import Setting
from .exact import Exact, Weights, fractions

#: One model of a space: a constant, a slope, a labeling's position, or a labeling.
Choice: TypeAlias = Any
#: Choices with their probabilities.
Chances: TypeAlias = list[tuple[Fraction, Choice]]


def short_list(values: list[Any]) -> str:
    """The values in full or, if that is long, their number and a checksum."""
    text = ", ".join(map(str, values))
    return text if len(text) <= 60 else f"{len(values)} given (list {zlib.crc32(text.encode()):x})"


class Space(ABC):
    """A class of models. An agent's *vote* is the one with the least risk on its reports."""

    owners: Owners
    #: How much each row counts in a risk, or None if all weigh 1.
    weight: Array | None
    #: One of its models, as in "the best constant". Unequal spaces have unequal words.
    words: str
    #: False if its models all pass through the origin.
    intercept = True

    @cached_property
    def row_weights(self) -> Weights:
        """The weight of each row."""
        ones = np.ones(len(self.owners.owner), dtype=np.int64)
        return Weights(ones) if self.weight is None else Weights.of(self.weight)

    @cached_property
    def weights(self) -> Weights:
        """The weight of each agent: that of its rows."""
        return self.row_weights.summed(self.owners.owner, len(self.owners))

    @abstractmethod
    def votes(self, reports: Array) -> Any:
        """Each agent's vote, as an array. Ties go to the largest, or last."""

    @abstractmethod
    def vote(self, agent: int, reports: Array) -> Choice:
        """`votes(reports)[agent]`."""

    @abstractmethod
    def decisive(self, y: Array) -> bool:
        """Whether every agent has only one best model."""

    @abstractmethod
    def predict(self, choice: Choice, rows: Rows) -> Values:
        """The predictions of `choice` on `rows`."""

    @abstractmethod
    def model(self, choice: Choice) -> Model:
        """`choice`, for users."""

    @abstractmethod
    def least_risk(self, y: Array, q: float) -> float:
        """The least mean |y − z|^q."""

    @abstractmethod
    def candidates(self, setting: Setting, rows: Indices, terms: CostTerms) -> list[Array]:
        """Reports within bounds, among which is a best response for an agent that lies for free."""

    def strictly_convex(self, terms: CostTerms) -> bool:
        """Whether this cost has just one best model in any range that can be reached."""
        return False

    def exact_predictions(self, choice: Choice, reports: Array) -> Exact:
        """The predictions of `choice` on every row, as fractions."""
        return fractions(self.predict(choice, slice(None)))
