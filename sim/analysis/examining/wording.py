"""Small instances and lower bounds, in words."""

import math
from typing import Any

import numpy as np

from ....agents import Population
from ....games import Game, LinearModel
from ....support.arrays import Array
from .instances import advice_of

SEARCHED = "At equilibrium, a search found no better report for any agent, which is no proof."


def at_least(ratio: float) -> str:
    """A lower bound to five digits, never rounded up."""
    if not 0 < ratio < math.inf:
        return f"{ratio:g}"
    unit = 10.0 ** (math.floor(math.log10(ratio)) - 4)
    return f"{math.floor(ratio / unit + 1e-7) * unit:,.10g}"


def facts_of(game: Game, people: Population, reports: Array) -> dict[str, str]:
    """A small instance in full: its labels and features by agent, its advice and any lies."""

    def by_agent(values: Array) -> str:
        held = (values[people.rows(agent)] for agent in range(len(people)))
        return ", ".join(numbers_text(part.squeeze()) for part in held)

    facts = {"points" if people.dimensions else "labels": by_agent(people.y)}
    if people.x.size and people.items is None:
        facts["features"] = by_agent(people.x)
    if (advice := advice_of(game)) is not None:
        facts["advice"] = numbers_text(advice)
    if not np.array_equal(reports, people.y):
        facts["reports"] = by_agent(reports)
    return facts


def instance_text(game: Game, people: Population, reports: Array) -> str:
    """A small instance in full, in sentences."""
    facts = facts_of(game, people, reports)
    return " ".join(f"{name.capitalize()} {text}." for name, text in facts.items())


def numbers_text(values: Any) -> str:
    """A number, or several in brackets, to six digits."""
    if isinstance(values, LinearModel):
        return f"weights {numbers_text(values.weights)}, intercept {values.intercept:.6g}"
    if np.ndim(values):
        return f"({', '.join(map(numbers_text, values))})"
    if np.asarray(values).dtype.kind not in "fiu":
        return str(values)
    return f"{round(float(values), 12) + 0.0:.6g}"
