"""The rules that suit a table."""

from typing import NamedTuple

import numpy as np

from ...agents import Population
from ...games import Game, LpRegression, Ridge
from ...games.game import Bounds
from ..tables import Table

#: The ridge penalty for each row, on features scaled to a spread of 1.
RIDGE = 0.01


class Rule(NamedTuple):
    """A game to examine.

    `exact` says that best responses need no search, `graded` that a lie can be of any size, and
    `remark` what a reader must know of the rule.
    """

    key: str
    name: str
    game: Game
    people: Population
    exact: bool
    graded: bool = True
    remark: str = ""


def rules_for(
    table: Table, limits: Bounds | None, intercept: bool, advice: float | None, gamma: float | None
) -> list[Rule]:
    """The rules to compare, starting with the usual one for such a table."""
    return _regressions(table.people, limits, intercept)


def _regressions(people: Population, limits: Bounds | None, intercept: bool) -> list[Rule]:
    def game(p: float, penalty: Ridge | None = None) -> Game:
        return Game(LpRegression(p, penalty, intercept), limits)

    rules = [Rule("ols", "Least squares", game(2), people, True)]
    if people.x.shape[1]:
        spread = people.x.std(axis=0) if intercept else np.sqrt(np.mean(people.x**2, axis=0))
        flat = spread <= 1e-12 * np.abs(people.x).max(axis=0)
        scaled = Population(people.y, people.x / np.where(flat, np.inf, spread), people.owner)
        remark = (
            f"Ridge is least squares with a penalty on the squared weights of {RIDGE:g} for each"
            " row, after each feature is scaled to a spread of 1."
        )
        ridge = game(2, Ridge(RIDGE * len(people.y)))
        rules.append(Rule("ridge", "Ridge", ridge, scaled, True, remark=remark))
    lone = len(people) == len(people.y)
    remark = (
        "Power p minimises the sum of |error|^p. Least squares is power 2, and least absolute"
        " deviations is power 1."
    )
    return [
        *rules,
        *(Rule(f"p{p:g}", f"Power {p:g}", game(p), people, lone, remark=remark) for p in (1.5, 3)),
        Rule("lad", "Least absolute deviations", game(1), people, lone),
    ]
