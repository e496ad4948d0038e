"""Errors as a page states them, and the harm that each agent's lies would do on their own."""

import math
import time
from dataclasses import replace
from typing import Any

import numpy as np

from ...audits.games import is_projection
from ...games import NoFit, SolverError
from ...sim import Outcome
from ...sim.core.match import Match
from ...sim.core.outcome import risk_of
from ...sim.results.profile import Profile
from ...support.arrays import Array
from ...support.figures import error_name

#: Where each agent costs a fit, this many of the largest liars are tried, and more for this long.
_ALWAYS_TRIED, _SECONDS = 50, 2.0


def error_of(outcome: Outcome) -> tuple[str, float]:
    """An outcome's error, by name: in the labels' units, unless its risk is a deviance."""
    if outcome.q in (None, math.inf) or outcome.predictions.ndim > 1:
        return outcome.risk_words, outcome.risk
    assert outcome.q
    return error_name(outcome.q), outcome.risk ** (1 / outcome.q)


def resolved_error(result: Profile, outcome: Outcome) -> tuple[str, float]:
    """The error of one of a result's outcomes, by name: 0 if play cannot tell it from 0."""
    name, error = error_of(outcome)
    q = 2.0 if outcome.q is None else 1.0 if outcome.q == math.inf else outcome.q
    return name, error if abs(outcome.risk) ** (1 / q) > 4 * result.certificate.tolerance else 0.0


def harm_alone(result: Profile) -> Array:
    """By agent, the rise in the overall error if it kept its reports and the rest told the truth.

    NaN where those reports have no fit, or time ran out.
    """
    match, honest = Match(result.game, result.people), result.honest
    people, rule, reports = match.by_row, match.game.mechanism, result.reports.ravel()
    board, lies = match.board(people.y), reports - people.y
    sizes = np.bincount(people.owner, people.weight * np.abs(lies))
    risks: Any = np.where(sizes > 0, np.nan, honest.risk)
    liars = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    squared = honest.q == 2 and not result.people.dimensions
    if squared and (linear := board.linear) and is_projection(rule, board):
        added = np.bincount(people.owner, people.weight * linear.slopes * lies**2)
        for agent in liars[people.sizes[liars] > 1].tolist():
            rows = people.rows(agent)
            added[agent] = people.weight[rows] * lies[rows] @ linear.shift(rows, lies[rows])
        risks, liars = honest.risk + added / people.weight.sum(), liars[:0]
    deadline = time.monotonic() + _SECONDS
    for tried, agent in enumerate(liars.tolist(), 1):
        own = match.players.own_rows(agent)
        try:
            board.move(own, reports[own])
            risks[agent] = risk_of(board, honest.q)
            board.move(own, people.y[own])
        except (NoFit, SolverError):
            board = match.board(people.y)
        if tried >= _ALWAYS_TRIED and time.monotonic() > deadline:
            break
    errors = np.asarray(error_of(replace(honest, risk=risks))[1])
    harms = errors - error_of(honest)[1]
    return np.where(np.abs(harms) <= 1e-13 * np.maximum(errors, match.setting.scale), 0.0, harms)
