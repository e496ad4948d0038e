"""The social cost of a report profile, always measured against the true labels."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..agents import Population
from ..games import Board, Game, Guarantee
from ..games.arrays import Array, frozen
from .match import Match

_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Outcome:
    """Predictions (a lottery's expected labels), and their risk: the mean of |y − z|^`q`.

    `ratio` is `risk` over `optimal_risk`; both are None if the mechanism states no least risk.
    `bound` is the least proved bound on the ratio that applies here, if any does.
    """

    predictions: Array
    risk: float
    optimal_risk: float | None
    ratio: float | None
    q: float
    bound: float | None
    guarantees: tuple[Guarantee, ...]


def evaluate(
    game: Game, people: Population, reports: ArrayLike | None = None, q: float | None = None
) -> Outcome:
    """Score `reports`, by default the truth, at exponent `q`, by default the mechanism's own."""
    match = Match(game, people)
    return outcome_of(match, match.board(match.checked(reports, "reports")), q)


def risk_of(board: Board, q: float) -> float:
    """The expected mean of |y − z|^q."""
    with np.errstate(over="ignore"):
        return float(
            sum(p * np.mean(np.abs(board.setting.y - z) ** q) for p, z in board.prospect())
        )


def outcome_of(match: Match, board: Board, q: float | None = None) -> Outcome:
    """`evaluate`, for a board."""
    mechanism, setting = match.game.mechanism, match.setting
    q = mechanism.q if q is None else q
    if not (isinstance(q, Real) and 1 <= q < math.inf):
        raise ValueError(f"q must be a finite number, at least 1, not {q!r}")
    risk = risk_of(board, q)
    unfit = f"errors to the power q = {q:g} do not fit a float: lower q or rescale the labels"
    if not math.isfinite(risk) or abs(q * math.log10(setting.scale)) > 250:
        raise ValueError(unfit)
    least = setting.remember(("least risk", q), lambda: mechanism.least_risk(setting, q))
    zero = match.rounding + board.tol * setting.scale
    underflows = (risk if least is None else least) < _TINY and _TINY ** (1 / q) > zero
    if underflows and any(np.abs(setting.y - z).max() > zero for _, z in board.prospect()):
        raise ValueError(unfit)
    ratio = None
    if least is not None and least ** (1 / q) > match.rounding + 1e-12 * setting.scale:
        ratio = risk / least
    elif least is not None:  # 0/0 is 1 and c/0 is infinite, for zeros up to the fit's accuracy
        ratio = 1.0 if risk ** (1 / q) <= zero else math.inf
    guarantees = setting.remember("guarantees", lambda: mechanism.guarantees(setting))
    bounds = [g.bound for g in guarantees if g.applies and g.bound is not None]
    covered = bounds and q == mechanism.q and np.array_equal(board.reports, setting.y)
    predictions = frozen(np.array(board.predictions(), dtype=float))
    return Outcome(predictions, risk, least, ratio, q, min(bounds) if covered else None, guarantees)
