"""What agents know of one another when labels are private."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import Array, common_index, features, finite, frozen
from ..support.figures import counted


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Prior:
    """The labels that each agent may have, its *types*. They are drawn independently.

    Args:
        types: Agents × types. Pad an agent that has fewer with a repeat, at probability 0.
        probabilities: Agents × types, or one list for all agents. Each agent's sum to 1. By
            default its types are equally likely.
        x: Agents × features, known to all, or None.

    Example:
        >>> from bestreply.agents import Prior
        >>> Prior([[0.2, 0.6], [0.4, 0.9], [0.1, 0.5]], probabilities=[0.25, 0.75])
        Prior(3 agents, 2 types each, 0 features)
    """

    types: Array
    probabilities: Array
    x: Array

    def __init__(
        self, types: ArrayLike, probabilities: ArrayLike | None = None, x: ArrayLike | None = None
    ) -> None:
        common_index(types=types, probabilities=probabilities, x=x)
        labels = np.array(finite(types, "types"), order="C")
        if labels.ndim != 2 or not labels.size:
            raise ValueError(
                f"types must be agents × types, with at least one of each, not of shape"
                f" {labels.shape}: for n agents with the same types, write [types] * n"
            )
        design = np.array(features(x, len(labels)), order="C")
        if len(design) != len(labels):
            raise ValueError(f"x has {len(design)} rows but types has {len(labels)} agents")
        chances = _chances(probabilities, labels.shape)
        vars(self).update(types=frozen(labels), probabilities=frozen(chances), x=frozen(design))

    def __len__(self) -> int:
        return len(self.types)

    @property
    def shape_text(self) -> str:
        """Its size, in words."""
        agents, types = counted(len(self), "agent"), counted(self.types.shape[1], "type")
        return f"{agents}, {types} each, {counted(self.x.shape[1], 'feature')}"

    def __repr__(self) -> str:
        return f"Prior({self.shape_text})"


def _chances(probabilities: ArrayLike | None, shape: tuple[int, ...]) -> Array:
    if probabilities is None:
        return np.full(shape, 1 / shape[1])
    given = finite(probabilities, "probabilities")
    if given.shape not in (shape, shape[1:]):
        raise ValueError(
            f"probabilities must have the shape of types, {shape}, or be one list of {shape[1]}"
            f" for all agents, not shape {given.shape}"
        )
    chances = np.broadcast_to(given, shape)
    if (negative := (chances < 0).any(axis=1)).any():
        agent = negative.argmax()
        raise ValueError(
            f"probabilities cannot be negative, but agent {agent} has {chances[agent].min():g}"
        )
    totals = chances.sum(axis=1)
    if (off := np.abs(totals - 1) > 1e-9).any():
        agent = off.argmax()
        raise ValueError(
            f"probabilities must sum to 1 for each agent, but agent {agent}'s sum to"
            f" {totals[agent]:.10g}"
        )
    return np.ascontiguousarray(chances / totals[:, None])
