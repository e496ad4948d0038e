"""The rules that suit a table."""

from typing import NamedTuple

import numpy as np

from ...agents import Population
from ...games import CFA, ERM, LFA, RCA, Game, LpRegression, ProjectAndFit, RandomDictator, Ridge
from ...games.arrays import Array
from ...games.game import Bounds
from ...tables import Table

#: The ridge penalty for each row, on features scaled to a spread of 1.
RIDGE = 0.01
#: A random dictator is scored on every agent's predictions for every row.
_MOST_LOTTERY_CELLS = 20_000_000


class Candidate(NamedTuple):
    """A game to examine.

    `exact` says that best responses need no search, and `graded` that a lie can be of any size.
    """

    key: str
    name: str
    game: Game
    people: Population
    exact: bool
    graded: bool = True


def candidates_for(
    table: Table, limits: Bounds | None, intercept: bool, advice: float | None, gamma: float | None
) -> list[Candidate]:
    """The rules to compare, starting with the usual one for such a table."""
    people, width = table.people, len(table.features)
    if gamma is not None and advice is None:
        raise ValueError("`gamma` says how little the advice is trusted, so it needs `advice`")
    if not intercept and not width:
        raise ValueError("a fit with no intercept needs at least one feature")
    simple = not table.item and width == (0 if intercept else 1)
    if advice is not None and not simple:
        raise ValueError(
            "`advice` is for a constant or a yes-or-no choice (with `features` empty),"
            " or for a slope (one feature and no intercept)"
        )
    if table.item:
        return _labelings(table, limits)
    regressions = _regressions(people, limits, intercept)
    if not simple:
        return regressions
    if not width and np.array_equal(np.unique(people.y), (0, 1)):
        return [*_choices(people, limits, advice, gamma_for(True, gamma)), regressions[0]]
    return [*regressions, *_lines(people, limits or _labels_range, advice, gamma_for(False, gamma))]


def gamma_for(choice: bool, given: float | None) -> float:
    """The γ given, or the default for a `choice` between 0 and 1, or for a line."""
    return (0.5 if choice else 1.0) if given is None else given


def _labels_range(y: Array) -> tuple[float, float]:
    return y.min(), y.max()


def _lines(
    people: Population, limits: Bounds, advice: float | None, gamma: float
) -> list[Candidate]:
    """Rules for a constant or a slope. With no advice, CFA and LFA are project-and-fit."""
    slope = bool(people.x.shape[1])
    over, kind = ("slopes", LFA) if slope else ("constants", CFA)
    advised = ProjectAndFit(over) if advice is None else kind(gamma, advice)
    name, pooled = kind.__name__, "Pooled median slope" if slope else "Pooled median"
    return [
        Candidate("erm", pooled, Game(ERM(over), limits), people, True),
        Candidate(name.lower(), f"Median of agents ({name})", Game(advised, limits), people, True),
    ]


def _choices(
    people: Population, limits: Bounds | None, advice: float | None, gamma: float
) -> list[Candidate]:
    """Rules that choose 0 or 1 for all rows. At γ = 1, RCA ignores its advice."""
    lottery = RCA(1, 0) if advice is None else RCA(gamma, advice)
    vote = ProjectAndFit("classes") if advice is None else CFA(gamma, advice, values=(0, 1))
    return [
        Candidate(key, name, Game(mechanism, limits, (0, 1)), people, True, False)
        for key, name, mechanism in (
            ("erm", "Majority of rows", ERM("classes")),
            ("cfa", "Majority of agents (CFA)", vote),
            ("rca", "Lottery (RCA)", lottery),
        )
    ]


def _labelings(table: Table, limits: Bounds | None) -> list[Candidate]:
    """Rules that label each shared item 0 or 1."""
    people = table.people
    if not table.agent:
        raise ValueError("`item` needs `agent`: the column that says who gave each label")
    if (odd := ~np.isin(people.y, (0, 1))).any():
        raise ValueError(
            f"with `item`, every label must be 0 or 1, but row {table.rows[odd.argmax()]} has"
            f" {people.y[odd.argmax()]:g}"
        )
    game = Game(ERM("labelings"), limits)
    rules = [Candidate("erm", "Majority on each item", game, people, True, False)]
    if len(people) * len(people.y) <= _MOST_LOTTERY_CELLS:
        game = Game(RandomDictator("labelings"), limits)
        rules.append(Candidate("random_dictator", "Random dictator", game, people, True, False))
    return rules


def _regressions(people: Population, limits: Bounds | None, intercept: bool) -> list[Candidate]:
    def game(p: float, penalty: Ridge | None = None) -> Game:
        return Game(LpRegression(p, penalty, intercept), limits)

    rules = [Candidate("ols", "Least squares", game(2), people, True)]
    if people.x.shape[1]:
        spread = people.x.std(axis=0) if intercept else np.sqrt(np.mean(people.x**2, axis=0))
        flat = spread <= 1e-12 * np.abs(people.x).max(axis=0)
        scaled = Population(people.y, people.x / np.where(flat, np.inf, spread), people.owner)
        ridge = game(2, Ridge(RIDGE * len(people.y)))
        rules.append(Candidate("ridge", "Ridge", ridge, scaled, True))
    lone = len(people) == len(people.y)
    return [
        *rules,
        *(Candidate(f"p{p:g}", f"Power {p:g}", game(p), people, lone) for p in (1.5, 3)),
        Candidate("lad", "Least absolute deviations", game(1), people, lone),
    ]
