"""The social cost of a report profile, always measured against the true labels."""

import math
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from ..agents import Population
from ..games import Board, Game, Guarantee, Mechanism, Setting
from ..games.arrays import Array, frozen
from ..games.lp.risk import least_risk
from .match import Match

_TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True, eq=False)
class Outcome:
    """Predictions (a lottery's expected labels), and their risk: the mean of |y − z|^`q`.

    `ratio` is `risk` over `optimal_risk`, the risk of the best `benchmark`, such as "linear fit".
    All three are None if there is no benchmark. If only `ratio` is None, `withheld` says why.
    `bound` is the least proved bound on the ratio that applies here, if any does.
    """

    predictions: Array
    risk: float
    optimal_risk: float | None
    ratio: float | None
    q: float
    bound: float | None
    guarantees: tuple[Guarantee, ...]
    risk_name: str
    benchmark: str | None
    withheld: str = ""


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


def risk_name(q: float) -> str:
    """What `risk_of` averages, in words."""
    return {1.0: "absolute error", 2.0: "squared error"}.get(q, f"|error|^{q:g}")


def outcome_of(match: Match, board: Board, q: float | None = None) -> Outcome:
    """`evaluate`, for a board."""
    mechanism, setting = match.game.mechanism, match.setting
    q = mechanism.q if q is None else q
    if not (isinstance(q, Real) and 1 <= q < math.inf):
        raise ValueError(f"q must be a finite number, at least 1, not {q!r}")
    outcome = _scored(match, risk_of(board, q), board.predictions(), q, board.tol)
    bounds = [g.bound for g in outcome.guarantees if g.applies and g.bound is not None]
    covered = bounds and q == mechanism.q and np.array_equal(board.reports, setting.y)
    if covered and outcome.benchmark == _own_benchmark(mechanism, setting, q)[1]:
        return replace(outcome, bound=min(bounds))
    return outcome


def mean_outcome(match: Match, risk: float, predictions: Array, q: float | None = None) -> Outcome:
    """The outcome of means over rounds: of `risk_of` at `q`, and of the predictions."""
    q = match.game.mechanism.q if q is None else q
    return _scored(match, risk, predictions, q, match.board(match.setting.y).tol)


def _scored(match: Match, risk: float, predictions: Array, q: float, tol: float) -> Outcome:
    mechanism, setting = match.game.mechanism, match.setting
    unfit = f"errors to the power q = {q:g} do not fit a float: lower q or rescale the labels"
    if not math.isfinite(risk) or abs(q * math.log10(setting.scale)) > 250:
        raise ValueError(unfit)
    least, benchmark = _benchmark(match.game, setting, q)
    zero = match.rounding + tol * setting.scale
    underflows = (risk if least is None else least) < _TINY and _TINY ** (1 / q) > zero
    if underflows and np.abs(setting.y - predictions).max() > zero:
        raise ValueError(unfit)
    ratio = None
    if least is not None and least ** (1 / q) > match.rounding + 1e-12 * setting.scale:
        ratio = risk / least
    elif least is not None:  # 0/0 is 1 and c/0 is infinite, for zeros up to the fit's accuracy
        ratio = 1.0 if risk ** (1 / q) <= zero else math.inf
    guarantees = setting.remember("guarantees", lambda: mechanism.guarantees(setting))
    own = frozen(np.array(predictions, dtype=float))
    return Outcome(own, risk, least, ratio, q, None, guarantees, risk_name(q), benchmark)


def _benchmark(game: Game, setting: Setting, q: float) -> tuple[float | None, str | None]:
    """The least risk, and what it ranges over."""
    if game.benchmark is None:
        return _own_benchmark(game.mechanism, setting, q)
    if game.benchmark == "constant":
        whole = setting
        setting = whole.remember("no features", lambda: replace(whole, x=whole.x[:, :0]))
    least = least_risk(setting, q, intercept=True)
    return float(least), getattr(least, "over", None)


def _own_benchmark(
    mechanism: Mechanism, setting: Setting, q: float
) -> tuple[float | None, str | None]:
    least = setting.remember(("least risk", q), lambda: mechanism.least_risk(setting, q))
    if least is None:
        return None, None
    return float(least), getattr(least, "over", f"model of {mechanism!r}")
