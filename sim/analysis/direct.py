"""Equilibria found without play."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, cast

from ...agents import Population
from ...games import Game, SolverError
from ...games.arrays import ALL, Array, frozen
from ...games.board import SolvesCosts
from ...games.mechanism import is_strategyproof
from ..certificate import certificate_of
from ..match import Match
from ..profile import Profile


class NoDirectMethod(ValueError):
    """The game's equilibrium can be found only by play, for the `reason` given."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason

    def __str__(self) -> str:
        return f"no direct method: {self.reason}. Play it: Simulator(game, people).run()"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Profile):
    """A certified equilibrium, solved directly. It unpacks as reports, outcome, certificate."""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.reports, self.outcome, self.certificate))

    def _headline(self) -> str:
        searched = "" if self.certificate.exact else " (no improvement found by search)"
        return f"equilibrium{searched}, solved directly"


def equilibrium(game: Game, people: Population, tol: float | None = None) -> Solution:
    """The equilibrium among the strategic agents, while the others tell the truth.

    Raises `NoDirectMethod`, a ValueError, if the game has none, and SolverError if the answer
    fails its certificate.
    """
    match = Match(game, people, tol)
    reports = solve(match)
    if isinstance(reports, str):
        raise NoDirectMethod(reports)
    certificate = certificate_of(match, reports)
    if not certificate.holds:
        raise SolverError(f"the direct solution's certificate {certificate}")
    return Solution(reports=reports, _match=match, _certificate=certificate)


def solve(match: Match) -> Array | str:
    """Equilibrium reports, not yet certified, or the reason why there is no direct method."""
    mechanism, setting = match.game.mechanism, match.setting
    if match.players.coalitions:
        return "agents move in coalitions"
    if not (match.players.strategic | match.players.honest).all():
        return "some agents are neither honest nor strategic"
    if not match.players.strategic.any():
        return setting.y
    if match.all_basic or (
        setting.dimensions and match.by_coordinate[match.players.strategic].all()
    ):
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
    if not is_strategyproof(mechanism.guarantees(setting)):
        return reason
    return setting.y if setting.default_preferences or certificate_of(match, setting.y) else reason
