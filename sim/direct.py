"""Equilibria found without play."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from ..agents.population import People
from ..agents.strategy import declared, reaches_equilibrium, strategy_name
from ..games import SolverError
from ..games.board import NoDirectMethod, SolvesCosts
from ..games.game import AnyGame
from ..games.mechanism import is_strategyproof
from ..support.arrays import ALL, Array, Mask, frozen
from .core.certificate import certificate_of
from .core.match import Match
from .results.profile import Profile


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Profile):
    """A certified equilibrium, as `equilibrium` returns it.

    It has the members of a `Run` that describe where play ended, such as `reports`, `outcome`,
    `certificate` and `agents`. It also unpacks as `reports, outcome, certificate`.
    """

    @property
    def _others(self) -> str:
        which = "the one of Euclidean costs" if self.game.total else "the firm one"
        return f"other equilibria may exist under this rule; this is {which}"

    def __iter__(self) -> Iterator[Any]:
        return iter((self.reports, self.outcome, self.certificate))

    def _headline(self) -> str:
        searched = "" if self.certificate.exact else " (no improvement found by search)"
        return f"equilibrium{searched}, solved directly"


def equilibrium(game: AnyGame, people: People, tol: float | None = None) -> Solution:
    """Solve for the equilibrium directly, with no play. Honest agents tell the truth.

    It covers regression games whose strategic agents each hold one row and act alone. Under least
    squares and ridge they may also pay for lying. It covers a `LinearMap` whose outcome is unique.
    Under a strategyproof rule it gives the truth.

    A trimmed mean, like any `monotone` rule of your own, may have many equilibria. Of those it
    gives the firm one, item by item: the agents who want the result higher cannot raise it even
    together, nor the others lower it. For the mean of ballots it gives that of Euclidean costs,
    which under L1 costs is one of many.

    Args:
        game: A `Game`, or a mechanism, for its default game.
        people: Agents who are each honest, or best-respond in whole or damped steps. Others, such
            as `Cautious`, need not reach the equilibrium, and are refused.
        tol: The largest gap that counts as none, as for `Simulator`.

    Returns:
        A `Solution`, with the `reports`, their `outcome` and their `certificate`.

    Raises:
        NoDirectMethod: The game is of another kind. Play it instead.
        SolverError: The answer failed its certificate.

    Example:
        >>> from bestreply import Game, LpRegression, Population, equilibrium
        >>> found = equilibrium(Game(LpRegression(), bounds=(0, 1)), Population([0.4, 0.5]))
        >>> found.reports.round(6).tolist(), round(found.outcome.ratio, 6)
        ([0.0, 1.0], 2.0)
    """
    match = Match(game, people, tol)
    for strategy in match.population.strategies.kinds:
        if declared(strategy, "strategic") and not reaches_equilibrium(strategy):
            raise NoDirectMethod(f"{strategy_name(strategy)} need not reach the equilibrium")
    reports = solve(match)
    certificate = certificate_of(match, reports)
    if not certificate.holds:
        raise SolverError(f"the direct solution's certificate {certificate}")
    return Solution(reports=reports, _match=match, _certificate=certificate)


def solve(match: Match) -> Array:
    """Equilibrium reports, not yet certified. It raises `NoDirectMethod` if there is none."""
    mechanism, setting = match.game.mechanism, match.setting
    if match.players.coalitions:
        raise NoDirectMethod("agents move in coalitions")
    if not match.players.honest_or_strategic:
        raise NoDirectMethod("some agents are neither honest nor strategic")
    if not match.players.strategic.any():
        return setting.y
    if _wants_only_its_peaks(match)[match.players.strategic].all():
        if (reports := mechanism.equilibrium(setting, match.players.strategic_rows)) is not None:
            return frozen(setting.nearest_allowed(ALL, reports))
        reason = f"{mechanism!r} has none"
    elif match.only_lying_costs(board := match.board(setting.y)):
        enough = match.tolerance(board)
        reports = cast(SolvesCosts, board).costly_equilibrium(match.players.strategic_rows, enough)
        if reports is not None:
            return frozen(setting.nearest_allowed(ALL, reports))
        reason = "there is no equilibrium, since lies have no bound and cost too little to stop"
    else:
        reason = "a strategic agent has several rows, finite reports or a cost beyond its peak"
    if is_strategyproof(match.guarantees) and (
        setting.default_preferences or certificate_of(match, setting.y)
    ):
        return setting.y
    raise NoDirectMethod(reason)


def _wants_only_its_peaks(match: Match) -> Mask:
    """The players whose best response brings each of their rows nearest its peak on its own."""
    if match.setting.dimensions:
        return match.by_coordinate
    if match.game.mechanism.separable and match.setting.choices is None:
        return match.basic | match.costs.sum_over_rows
    return match.basic
