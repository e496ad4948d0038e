"""What a mechanism returns: a model, or a lottery over models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import Array, features, frozen
from ..support.figures import brief, counted

T = TypeVar("T")
_MOST_SHOWN = 8


class Model(Protocol):
    """A fitted rule."""

    def predict(self, x: Array, /) -> Array:
        """One prediction for each row of `x`."""


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A model that predicts x · `weights` + `intercept`.

    With collinear features the weights are not unique, so compare two fits by their predictions.

    Args:
        weights: One for each feature. With none, the model is a constant, whatever x holds.
        intercept: The prediction where every feature is 0.

    Example:
        >>> from bestreply.games import LinearModel
        >>> LinearModel([2], intercept=1).predict([0, 1, 2])
        array([1., 3., 5.])
    """

    weights: Array
    intercept: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", frozen(np.array(self.weights, dtype=float)))

    def predict(self, x: ArrayLike | None = None) -> Array:
        """A prediction for each row.

        Args:
            x: Rows × features, or a vector for one feature. None is one row with no features.
        """
        design = features(x)
        if not len(self.weights):
            return np.full(len(design), self.intercept)
        if design.shape[1] != len(self.weights):
            raise ValueError(
                f"x has {design.shape[1]} features but the model has {len(self.weights)}"
            )
        return design @ self.weights + self.intercept

    def __repr__(self) -> str:
        name = type(self).__name__
        return f"{name}(weights={brief(self.weights)}, intercept={brief(self.intercept)})"


@dataclass(frozen=True, eq=False)
class Location:
    """A model that predicts one point for everyone.

    Args:
        point: Its coordinates, or a number if the labels are numbers.
    """

    point: Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "point", frozen(np.array(self.point, dtype=float)))

    def predict(self, x: ArrayLike | None = None) -> Array:
        """The point, once for each row.

        Args:
            x: Only its number of rows matters. None is one row.
        """
        return np.full((len(features(x)), *self.point.shape), self.point)

    def __repr__(self) -> str:
        return f"Location({brief(self.point)})"


@dataclass(frozen=True, eq=False)
class FixedPredictions:
    """A model that knows only the rows it was fitted on. One number stands for every row."""

    values: Array

    def predict(self, x: ArrayLike | None = None) -> Array:
        """The predictions for the fitted rows."""
        if not self.values.ndim:
            return np.full(len(features(x)), self.values)
        if x is not None and len(features(x)) != len(self.values):
            raise ValueError(
                f"the mechanism made {len(self.values)} predictions for {len(features(x))} rows"
            )
        return self.values.copy()

    def __repr__(self) -> str:
        return f"FixedPredictions({brief(self.values)})"


@dataclass(frozen=True, eq=False)
class Lottery:
    """What a random mechanism returns: models, with their probabilities.

    Risks and costs are expected values over it. No model is drawn unless you call `draw`.

    Args:
        models: The models that may be chosen.
        probabilities: One for each, as floats or `Fraction` objects. They must sum to 1.

    Example:
        >>> from bestreply.games import Location, Lottery
        >>> Lottery([Location(0), Location(4)], [0.75, 0.25]).predict()
        array([1.])
    """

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
        """The expected prediction for each row.

        Args:
            x: Rows × features. None is one row with no features.
        """
        design = features(x)
        pairs = zip(self.probabilities, self.models, strict=True)
        return np.asarray(sum(float(p) * np.asarray(model.predict(design)) for p, model in pairs))

    def draw(self, seed: int | np.random.Generator) -> Model:
        """One model, chosen with the lottery's probabilities.

        Args:
            seed: A whole number, or a NumPy generator.
        """
        chances = np.array(self.probabilities, dtype=float)
        return self.models[int(np.random.default_rng(seed).choice(len(chances), p=chances))]

    def __repr__(self) -> str:
        lines = [f"Lottery over {counted(len(self.models), 'model')}"]
        for p, model in zip(self.probabilities[:_MOST_SHOWN], self.models, strict=False):
            simple = isinstance(p, Fraction) and p.denominator < 1000
            lines.append(f"  {str(p) if simple else f'{float(p):.4g}':<7} {model!r}")
        return "\n".join(lines + ["  ..."] * (len(self.models) > _MOST_SHOWN))


def weighing(sample_weight: ArrayLike | None) -> dict[str, Any]:
    """The keywords that give a `fit` its weights. With none, it need have no such parameter."""
    return {} if sample_weight is None else {"sample_weight": sample_weight}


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
