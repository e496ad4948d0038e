"""What an impartial rule returns: a fit for each agent."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, brief, features
from ..models import Model


@dataclass(frozen=True, eq=False)
class ImpartialModel:
    """The model of `Impartial`, which has a separate fit for each agent.

    Attributes:
        predictions: On each fitted row, the prediction of the fit to the other agents' rows.
    """

    predictions: Array
    _x: Array = field(repr=False)
    _without: Callable[[Hashable], Model] = field(repr=False)

    def predict(self, x: ArrayLike | None = None) -> Array:
        """The predictions on the fitted rows. For other rows, see `without`.

        Args:
            x: The features of the fitted rows, or None. Any others are refused.
        """
        if x is not None and not np.array_equal(features(x), self._x):
            raise ValueError(
                "an impartial rule has a model for each agent, and none for all: predict an"
                " agent's new rows by model.without(agent).predict(x)"
            )
        return self.predictions.copy()

    def without(self, agent: Hashable) -> Model:
        """The model for one agent's rows, old or new.

        Args:
            agent: Its entry in the `owner` given to `fit`. In a run's model that is its position,
                `people.position(name)`.

        Returns:
            The inner rule's fit to everyone else's reports.
        """
        return self._without(agent)

    def __repr__(self) -> str:
        return f"ImpartialModel(predictions={brief(self.predictions)})"
