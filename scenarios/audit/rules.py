"""The rules that suit a table."""

from typing import NamedTuple

import numpy as np

from ...agents import Population
from ...games import CFA, ERM, LFA, RCA, Game, LpRegression, ProjectAndFit, RandomDictator, Ridge
from ...games.arrays import Array
from ...games.game import Bounds
from ..tables import Table

#: The ridge penalty for each row, on features scaled to a spread of 1.
RIDGE = 0.01
#: A random dictator is scored on every agent's predictions for every row.
_MOST_LOTTERY_CELLS = 20_000_000
_BINARY = "The labels are 0 or 1, so a mean absolute error is the share of rows that are wrong."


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
        return [*_choices(people, limits, advice, gamma), regressions[0]]
    return [*regressions, *_lines(people, limits or _labels_range, advice, gamma)]


def _labels_range(y: Array) -> tuple[float, float]:
    return y.min(), y.max()


def _advice_remark(advice: float | None, gamma: float, names: str) -> str:
    if advice is None:
        return (
            f"{names} can use advice: a guess made without these reports, such as last year's"
            " figure. None was given, so none is used."
        )
    return (
        f"The advice for {names} is {advice:g}, with γ = {gamma:g}. The guarantees hold only if no"
        " agent can influence it: advice worked out from these same reports would void them."
    )


def _lines(
    people: Population, limits: Bounds, advice: float | None, gamma: float | None
) -> list[Rule]:
    """Rules for a constant or a slope. With no advice, CFA and LFA are project-and-fit."""
    slope, gamma = bool(people.x.shape[1]), 1.0 if gamma is None else gamma
    over, noun, kind = ("slopes", "slope", LFA) if slope else ("constants", "value", CFA)
    advised = ProjectAndFit(over) if advice is None else kind(gamma, advice)
    name = kind.__name__
    remark = (
        f"{name} takes each agent's own best {noun}, and then a weighted median of those and any"
        f" advice. {_advice_remark(advice, gamma, name)}"
    )
    pooled = "Pooled median slope" if slope else "Pooled median"
    return [
        Rule("erm", pooled, Game(ERM(over), limits), people, True),
        Rule(
            name.lower(),
            f"Median of agents ({name})",
            Game(advised, limits),
            people,
            True,
            remark=remark,
        ),
    ]


def _choices(
    people: Population, limits: Bounds | None, advice: float | None, gamma: float | None
) -> list[Rule]:
    """Rules that choose 0 or 1 for all rows. At γ = 1, RCA ignores its advice."""
    gamma = 0.5 if gamma is None else gamma
    lottery = RCA(1, 0) if advice is None else RCA(gamma, advice)
    vote = ProjectAndFit("classes") if advice is None else CFA(gamma, advice, values=(0, 1))
    remark = (
        f"{_BINARY} CFA and RCA count each agent's rows for its own majority. RCA draws lots, so"
        f" its errors are expected ones. {_advice_remark(advice, gamma, 'CFA and RCA')}"
    )
    return [
        Rule(key, name, Game(mechanism, limits, (0, 1)), people, True, False, remark)
        for key, name, mechanism in (
            ("erm", "Majority of rows", ERM("classes")),
            ("cfa", "Majority of agents (CFA)", vote),
            ("rca", "Lottery (RCA)", lottery),
        )
    ]


def _labelings(table: Table, limits: Bounds | None) -> list[Rule]:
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
    rules = [Rule("erm", "Majority on each item", game, people, True, False, _BINARY)]
    if len(people) * len(people.y) <= _MOST_LOTTERY_CELLS:
        remark = "A random dictator is one agent, drawn by lot, whose labels are all taken."
        game = Game(RandomDictator("labelings"), limits)
        rules.append(Rule("random_dictator", "Random dictator", game, people, True, False, remark))
    return rules


def _regressions(people: Population, limits: Bounds | None, intercept: bool) -> list[Rule]:
    def game(p: float, penalty: Ridge | None = None) -> Game:
        return Game(LpRegression(p, penalty, intercept), limits)

    remark = "" if intercept else "Every fit goes through the origin: it has no intercept."
    rules = [Rule("ols", "Least squares", game(2), people, True, remark=remark)]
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
