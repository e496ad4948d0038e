"""A rule's mean ratios beside those of the built-in rules of its kind, on one scale."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ....agents import Absolute, Distance, Population, Preference, Squared
from ....games import (
    CFA,
    ERM,
    LFA,
    RCA,
    BoundingBox,
    CoordinateMedian,
    Game,
    GeneralizedMedian,
    GeometricMedian,
    Impartial,
    LeftRightMiddle,
    LpRegression,
    MeanPoint,
    Mechanism,
    MovingPhantoms,
    NormalizedMedian,
    ProjectAndFit,
    RandomDictator,
    ResistantLine,
    TrimmedMean,
)
from ....games.advice.replacing import with_advice
from ....games.costs import default_power
from ....support.arrays import MaybeNone
from ....support.progress import Progress
from ...core.match import Match
from ...core.outcome import risk_of, yardstick
from ...core.precision import typical_error
from ...play.referee import Status
from ...results.run import Run
from ...simulator import Simulator
from ..equilibria import worse_end
from .instances import Failures, Instances, Shape, advice_of, without_advice
from .scoring import LEAST_ERROR, QUICK_SEARCH

#: Play that has not settled by then is scored by its long run.
MOST_ROUNDS = 40
#: The standard deviation of a label about the common model, or about its item's merit, as
#: a share of the labels' range.
_NOISE = 0.15


@dataclass(frozen=True)
class Mean:
    """One of `Card.means`. The long-run ratios of `unsettled` play are in the mean."""

    ratio: float | MaybeNone
    error: float | MaybeNone
    unsettled: int = 0
    failed: int = 0
    failure: str = ""


class _Case(NamedTuple):
    """A population, the examined rule's game on it, and the least risk that all rules share."""

    game: Game
    people: Population
    least: float


def rivals(space: Instances, game: Game, advised: bool) -> Iterator[Mechanism]:
    """The built-in rules that take such populations. Their advice is a placeholder."""
    for rule in _of_its_kind(space, game, advised):
        try:
            if space.shape.max_weight > 1:
                rule.check_weights()
        except ValueError:
            continue
        yield rule


def _of_its_kind(space: Instances, game: Game, advised: bool) -> Iterator[Mechanism]:
    shape, intercept = space.shape, space.yardstick.intercept
    several = shape.rows > 1
    if game.mechanism.choices:
        over = "labelings" if shape.items else "classes"
        yield from (ERM(over), RandomDictator(over))
        yield from [ProjectAndFit(over)] * several
        yield from [CFA(1, 0, values=(0, 1)), RCA(0.5, 0)] * (advised and not shape.items)
    elif shape.ballots:
        yield from (MeanPoint(), NormalizedMedian())
        yield from map(MovingPhantoms, ("markets", "ladder", "utilitarian"))
    elif shape.dimensions:
        yield from (MeanPoint(), CoordinateMedian())
        yield GeometricMedian() if shape.dimensions > 1 else LeftRightMiddle()
        yield from [CoordinateMedian(0, 0.5), BoundingBox(0)] * advised
    elif shape.features == 1 and not intercept:
        yield from (LpRegression(2, fit_intercept=False), ERM("slopes"), ProjectAndFit("slopes"))
        yield from [LFA(1, 0)] * (advised and isinstance(advice_of(game), float))
    elif shape.features:
        squares = LpRegression(2, fit_intercept=intercept)
        yield from (squares, LpRegression(1, fit_intercept=intercept), Impartial(squares))
        yield from [ResistantLine()] * (shape.features == 1)
    else:
        trimmed = TrimmedMean(0.2 if shape.max_weight > 1 else 1)
        yield from (TrimmedMean(0), *[trimmed] * (shape.agents > 2), GeneralizedMedian())
        if not shape.items:
            yield from [ProjectAndFit()] * several
            yield from [LeftRightMiddle()] * (space.q == math.inf and not several)
            yield from [CFA(1, 0)] * advised
            yield from [BoundingBox(0)] * (advised and not several)


def preference_of(game: Game, shape: Shape) -> Preference | None:
    """What the agents of `game` want, so that they can want the same under every rule."""
    if shape.dimensions:
        return Distance(norm=1) if shape.ballots else None
    return Squared() if default_power(game.mechanism.q) == 2 else Absolute()


def mean_ratios(
    spaces: Sequence[Instances], populations: int, seed: int
) -> dict[str, dict[str, Mean]]:
    """Mean ratios by rule and then by column. The examined rule comes first.

    `spaces` holds that rule with no advice, or with optimal and with any advice. Play is under the
    first.
    """
    first, advised = spaces[0], len(spaces) > 1
    drawn = _cases(spaces, populations, np.random.default_rng([seed, 1]))
    names = ["optimal advice", "random advice"] if advised else ["truthful"]
    columns = [(name, cases, _truthful) for name, cases in zip(names, drawn, strict=True)]
    columns.append(("after play", drawn[0], _after_play))
    rules: dict[str, Mechanism | None] = {first.name: None}
    for rule in rivals(first, drawn[0][0].game, advised):
        rules.setdefault(without_advice(repr(rule)), rule)
    table: dict[str, dict[str, Mean]] = {}
    with Progress("rules compared", len(rules)) as progress:
        for name, rival in rules.items():
            progress.show(len(table), name)
            table[name] = {
                column: _mean(rival, cases, score, first.q) for column, cases, score in columns
            }
    return table


def _cases(spaces: Sequence[Instances], count: int, rng: np.random.Generator) -> list[list[_Case]]:
    """The same populations in each space. None has an exact best fit, to divide by."""
    first, last = spaces[0], spaces[-1]
    found: list[list[_Case]] = [[] for _ in spaces]
    for _ in range(100 * count):
        values = last.draw(rng)
        _make_typical(last, last.table(values), rng)
        built = [space.build(space.allowed(values[: len(space.lo)])) for space in spaces]
        game, people = built[0]
        least = yardstick(game, Match(game, people).setting, first.q).least_risk
        if least is not None and typical_error(least, first.q or 2) >= LEAST_ERROR * first.unit:
            people = people.replace(preference=preference_of(game, first.shape))
            for cases, (game, _) in zip(found, built, strict=True):
                cases.append(_Case(game, people, least))
        if len(found[0]) == count:
            return found
    raise ValueError("the best fit is exact on such small populations, so give more agents")


def _make_typical(space: Instances, table: Any, rng: np.random.Generator) -> None:
    """Uniform labels have nothing to learn. Give a panel's items merits, and features a trend."""
    shape = space.shape
    if shape.items:
        table[:, 0] = rng.normal(np.tile(rng.uniform(0.2, 0.8, shape.items), shape.agents), _NOISE)
    elif shape.features:
        weights = rng.uniform(-0.3, 0.3, shape.features) / math.sqrt(shape.features)
        table[:, 0] = rng.normal(0.5 + table[:, 1 : 1 + shape.features] @ weights, _NOISE)


def drawn_how(space: Instances) -> str:
    """How the compared populations are drawn, in words."""
    shape, noise = space.shape, f"{_NOISE * space.unit:.4g}"
    if shape.items:
        return f"Marks have normal noise of {noise} about each item's random merit."
    if shape.features:
        return f"Labels have normal noise of {noise} about a random linear trend."
    if shape.ballots:
        return "Ballots are uniform, and under every rule agents minimise their L1 distance."
    return f"{'Points' if shape.dimensions else 'Labels'} are uniform."


def _truthful(game: Game, people: Population, q: float | None) -> tuple[float, bool]:
    match = Match(game, people)
    return risk_of(match.board(match.setting.y), q), True


def _after_play(game: Game, people: Population, q: float | None) -> tuple[float, bool]:
    """The risk at equilibrium or in the long run, and whether it is at equilibrium."""

    def play() -> Run:
        return Simulator(game, people, search_budget=QUICK_SEARCH).run(MOST_ROUNDS)

    end = worse_end(Match(game, people), play, q)
    if end.status is Status.EQUILIBRIUM:
        return risk_of(end._board, q), True
    return end.average_at(q or 2).risk, False


def _mean(
    rival: Mechanism | None,
    cases: Sequence[_Case],
    score: Callable[[Game, Population, float | None], tuple[float, bool]],
    q: float | None,
) -> Mean:
    if score is _after_play and isinstance(rival, GeometricMedian | NormalizedMedian):
        return Mean(None, None)
    ratios, unsettled, failures = [], 0, Failures()
    for game, people, least in cases:
        with failures:
            risk, settled = score(game if rival is None else _under(game, rival), people, q)
            ratios.append(risk / least)
            unsettled += not settled
    if failures.count:
        return Mean(None, None, unsettled, failures.count, failures.message)
    doubt = float(np.std(ratios, ddof=1) / math.sqrt(len(ratios)))
    return Mean(float(np.mean(ratios)), doubt, unsettled)


def _under(game: Game, rival: Mechanism) -> Game:
    """The same game under `rival`, which gets the same advice if it takes any."""
    if getattr(rival, "advice", None) is not None:
        rival = with_advice(rival, advice_of(game))
    if game.choices is None:
        return Game(rival, game.bounds, game.mechanism.choices)
    return game.under(rival)
