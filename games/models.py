"""What a mechanism returns: a model, or a lottery over models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, features, frozen

T = TypeVar("T")


class Model(Protocol):
    """A fitted rule."""

    def predict(self, x: Array, /) -> Array:
        """One prediction for each row of `x`."""


@dataclass(frozen=True, eq=False)
class LinearModel:
    """z = x·`weights` + `intercept`. With no weights it is a constant, whatever x holds."""

    weights: Array
    intercept: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", frozen(np.array(self.weights, dtype=float)))

    def predict(self, x: ArrayLike | None = None) -> Array:
        """One prediction for each row of `x`. None stands for one row with no features."""
        design = features(x)
        if not len(self.weights):
            return np.full(len(design), self.intercept)
        if design.shape[1] != len(self.weights):
            raise ValueError(
                f"x has {design.shape[1]} features but the model has {len(self.weights)}"
            )
        return design @ self.weights + self.intercept


@dataclass(frozen=True, eq=False)
class Location:
    """One point for everyone.

    Args:
        point: Its coordinates, or a number if the labels are numbers.
    """

    point: Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "point", frozen(np.array(self.point, dtype=float)))

    def predict(self, x: ArrayLike | None = None) -> Array:
        """The point, once for each row of `x`. None stands for one row."""
        return np.full((len(features(x)), *self.point.shape), self.point)


@dataclass(frozen=True, eq=False)
class Lottery:
    """Models with their probabilities. It is scored by expectation, and drawn only on request."""

    models: Sequence[Model]
    probabilities: Sequence[float | Fraction]

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", tuple(self.models))
        object.__setattr__(self, "probabilities", tuple(self.probabilities))
        if len(self.models) != len(self.probabilities):
            raise ValueError("a lottery needs one probability for each model")
        chances = np.array(self.probabilities, dtype=float)
        if not ((chances >= 0).all() and abs(chances.sum() - 1) <= 1e-9):
            raise ValueError(f"probabilities must be at least 0 and sum to 1, not {chances}")

    def predict(self, x: ArrayLike | None = None) -> Array:
        """The expected prediction for each row of `x`."""
        design = features(x)
        pairs = zip(self.probabilities, self.models, strict=True)
        return np.asarray(sum(float(p) * np.asarray(model.predict(design)) for p, model in pairs))

    def draw(self, seed: int | np.random.Generator) -> Model:
        """One model, chosen with the lottery's probabilities."""
        chances = np.array(self.probabilities, dtype=float)
        return self.models[int(np.random.default_rng(seed).choice(len(chances), p=chances))]


def possible_models(fitted: Model) -> list[tuple[float, Model]]:
    """A lottery's models with their probabilities, or any other model with probability 1."""
    if not isinstance(fitted, Lottery):
        return [(1.0, fitted)]
    return list(zip(map(float, fitted.probabilities), fitted.models, strict=True))


def couple(parts: Sequence[Sequence[tuple[float, T]]], join: Callable[[list[T]], Model]) -> Model:
    """One model from `parts` that are each drawn by lot, given as (probability, outcome) pairs.

    A single draw decides them all, which keeps each part's chances and keeps the lottery short.
    """
    if all(len(part) == 1 for part in parts):
        return join([part[0][1] for part in parts])
    edges = [np.cumsum([chance for chance, _ in part[:-1]]) for part in parts]
    cuts = np.unique(np.concatenate([[0.0, 1.0], *edges]).clip(max=1.0))
    models = [
        join([part[int(np.sum(e <= cut))][1] for part, e in zip(parts, edges, strict=True)])
        for cut in cuts[:-1]
    ]
    return Lottery(models, np.diff(cuts).tolist())
