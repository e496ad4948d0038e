"""The test of an equilibrium, always from a fresh fit."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..agents import Population
from ..games import Game, SolverError
from ..games.arrays import Array, frozen
from ..games.printout import printable
from .match import SEARCH_BUDGET, Match
from .responses import gaps, respond


@dataclass(frozen=True, eq=False)
class Witness:
    """A better report: by whom, on which rows, and how much it lowers their cost.

    For a coalition, `agent` is the tuple of its members' names. For points, `report` is the
    agent's point, or a coalition's members × coordinates.
    """

    agent: Hashable
    rows: tuple[int, ...]
    report: Array
    gain: float

    def __str__(self) -> str:
        shown = ", ".join(f"{value:.8g}" for value in self.report.flat[:6])
        more = ", ..." if self.report.size > 6 else ""
        who = "coalition" if isinstance(self.agent, tuple) else "agent"
        return printable(f"{who} {self.agent!r} gains {self.gain:.3g} by reporting {shown}{more}")


@dataclass(frozen=True, eq=False)
class Certificate:
    """Whether no strategic player can improve: it holds if `gap` ≤ `tolerance`.

    Both are in the labels' units. `exact` is false if any best response came from a search; then
    `holds` means only that no improvement was found. `players` is how many were tested.
    """

    holds: bool
    gap: float
    exact: bool
    witness: Witness | None
    tolerance: float
    players: int

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        if not self.holds:
            return f"fails with gap {self.gap:.3g}: {self.witness}"
        if not self.players:
            return "holds: no agent is strategic"
        verdict = "holds" if self.exact else "no improvement found by search, which is no proof"
        return f"{verdict} (gap {self.gap:.2g} <= {self.tolerance:.2g}, {self.players:,} tested)"


def certify(
    game: Game,
    people: Population,
    reports: ArrayLike | None,
    tol: float | None = None,
    search_budget: int = SEARCH_BUDGET,
) -> Certificate:
    """Test whether `reports` are a pure Nash equilibrium among the strategic agents."""
    match = Match(game, people, tol, search_budget)
    return certificate_of(match, match.setting.checked(reports, "reports"))


def certificate_of(match: Match, reports: Array) -> Certificate:
    """`certify`, for a match."""
    board = match.board(reports)
    found, exact = gaps(match, board)
    player, tolerance = int(found.argmax()), match.tolerance(board)
    gap, witness = float(found[player]), None
    if not np.isfinite(gap):
        raise SolverError(f"{match.game.mechanism!r} overflowed on these reports")
    if gap > tolerance:
        report = respond(match, board, player, tolerance).report
        names = match.by_row.names[match.players.members(player)].tolist()
        rows = np.atleast_1d(match.players.rows(player))[:: match.setting.dimensions]
        shown = frozen(np.array(report, dtype=float, ndmin=1))
        witness = Witness(
            tuple(names) if len(names) > 1 else names[0],
            tuple((rows // (match.setting.dimensions or 1)).tolist()),
            match.setting.shaped(shown) if len(names) > 1 else shown,
            match.costs.of_player(board, player) - match.costs.of_player(board, player, report),
        )
    players = int(np.count_nonzero(match.players.strategic))
    return Certificate(witness is None, gap, exact, witness, tolerance, players)
