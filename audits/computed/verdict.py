"""One rule on one table: its errors with and without strategic reports, and who could gain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...agents import Honest
from ...games import Guarantee, SolverError
from ...games.arrays import Array, Indices
from ...games.mechanism import is_strategyproof
from ...sim import Run, Status, equilibrium
from ...sim.match import Match
from ...sim.profile import Profile
from ...tables.statistics import ERROR, Row
from . import budgets, curves
from .candidates import Candidate
from .gains import lone_costs
from .trial import errors_on, loss_power, settle, status_of, work_done

NOT_PLAYED = "not_played"


@dataclass(frozen=True)
class HeldOut:
    """Errors on rows that took no part in a second game, which ended in `status`."""

    status: str
    honest_rmse: float | None = None
    honest_mae: float | None = None
    rmse: float | None = None
    mae: float | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What an audit found for one rule. None stands for what is not known.

    `status` is a run's, "error", or "not_played" where best responses would need a large search.
    `ratio`, `rmse` and `mae` are with everyone strategic, and describe only the last state of play
    unless `status` is "equilibrium". `loss` is that of the ratios and of the agents' errors.
    """

    name: str
    status: str
    loss: str
    #: The rounds played, or None for an equilibrium that was solved directly.
    rounds: int | None = None
    #: False if a best response came from a search: "equilibrium" then means none better was found.
    exact: bool | None = None
    ratio: float | None = None
    rmse: float | None = None
    mae: float | None = None
    honest_ratio: float | None = None
    honest_rmse: float | None = None
    honest_mae: float | None = None
    #: Whether a tie rule chose the honest or the strategic fit among equally good ones.
    tied: bool = False
    #: The most by which one of `agents_tried` could cut its own error, misreporting alone.
    best_gain: float | None = None
    agents_tried: int = 0
    #: Whether a larger gain may exist, since only simple lies or only some agents were tried.
    gain_is_lower_bound: bool = True
    #: The least and the greatest report allowed on any row.
    bounds: tuple[float, float] | None = None
    strategyproof: bool = False
    guarantees: tuple[Guarantee, ...] = ()
    held_out: HeldOut | None = None
    error: str | None = None


class Examination(NamedTuple):
    """A verdict with the detail behind it."""

    verdict: Verdict
    #: Each agent's lone gain, NaN where it was not tried.
    gains: Array
    result: Profile | None
    by_share: list[Row]
    by_lie: list[Row]


def examine(
    rule: Candidate, order: Indices, held: Indices | None, effort: float, seed: int
) -> Examination:
    """Examine `rule`. Agents' lone gains are tried in `order`, and the rows `held` are held out."""
    loss = "squared" if loss_power(rule.game) == 2 else "absolute"
    known: dict[str, object] = {"name": rule.name, "loss": loss}
    gains, result = np.full(len(rule.people), np.nan), None
    by_share: list[Row] = []
    by_lie: list[Row] = []
    try:
        honest = equilibrium(rule.game, rule.people.replace(strategy=Honest()))
        errors, (lo, hi) = errors_on(honest.model, rule.people), honest.bounds
        guarantees = honest.outcome.guarantees
        safe = is_strategyproof(guarantees)
        known |= {
            "honest_ratio": honest.outcome.ratio,
            "tied": honest.outcome.tied,
            "honest_rmse": errors.rmse,
            "honest_mae": errors.mae,
            "bounds": (float(lo.min()), float(hi.max())),
            "strategyproof": safe,
            "guarantees": guarantees,
        }
        del honest
        gains = np.zeros(len(gains)) if safe else _gains(rule, order, effort * budgets.GAINS)
        tried = int(np.isfinite(gains).sum())
        known |= {
            "best_gain": float(np.nanmax(gains)),
            "agents_tried": tried,
            "gain_is_lower_bound": not (safe or (rule.exact and tried == len(gains))),
            "status": NOT_PLAYED,
        }
        if playable := safe or rule.exact:
            result = settle(rule.game, rule.people, effort * budgets.PLAY)
            known |= errors_on(result.model, rule.people)._asdict() | {
                "status": status_of(result),
                "rounds": result.rounds if isinstance(result, Run) else None,
                "exact": result.certificate.exact,
                "ratio": result.outcome.ratio,
                "tied": known["tied"] or result.outcome.tied,
            }
            if not safe and known["status"] == Status.EQUILIBRIUM:
                by_share, by_lie = _curves(rule, result, effort * budgets.CURVES, seed)
        if held is not None:
            known["held_out"] = _held_out(rule, held, playable, effort * budgets.PLAY)
    except SolverError as error:
        known, result = known | {"status": ERROR, "error": str(error)}, None
    return Examination(Verdict(**known), gains, result, by_share, by_lie)  # type: ignore[arg-type]


def _gains(rule: Candidate, order: Indices, budget: float) -> Array:
    match, root = Match(rule.game, rule.people), 1 / loss_power(rule.game)
    board = match.board(rule.people.y)
    gains = (
        match.costs.of_all(board) ** root - lone_costs(rule, match, board, order, budget) ** root
    )
    return np.where(gains <= match.tolerance(board), 0.0, gains)


def _curves(
    rule: Candidate, result: Profile, budget: float, seed: int
) -> tuple[list[Row], list[Row]]:
    """Both curves with their two ends, or neither if even one draw would be far beyond `budget`."""
    if work_done(result) > budget / 3:
        return [], []
    nobody = curves.sample(rule.game, rule.people.replace(strategy=Honest()), budget)
    ends = [curves.summary([end]) for end in (nobody, curves.measured(result))]
    shares = [
        {"share": 0.0} | ends[0],
        *curves.by_share(rule, budget, seed),
        {"share": 1.0} | ends[1],
    ]
    return shares, [{"max_lie": 0.0} | ends[0], *curves.by_lie(rule, budget)] if rule.graded else []


def _held_out(rule: Candidate, held: Indices, playable: bool, budget: float) -> HeldOut:
    kept = np.setdiff1d(np.arange(len(rule.people.y)), held)
    game, people, unseen = rule.game.on_rows(kept), rule.people.take(kept), rule.people.take(held)
    try:
        honest = errors_on(game.mechanism.fit(x=people.x, y=people.y, owner=people.owner), unseen)
        if not playable:
            return HeldOut(NOT_PLAYED, *honest)
        result = settle(game, people, budget)
        return HeldOut(status_of(result), *honest, *errors_on(result.model, unseen))
    except SolverError:
        return HeldOut(ERROR)
