"""The test of an equilibrium, always from a fresh fit."""

from __future__ import annotations  # so that help shows `ArrayLike` by its name

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ...agents.population import People
from ...games import SolverError
from ...games.game import AnyGame
from ...support.arrays import Array, MaybeNone, frozen
from ...support.figures import counted, listed
from ...support.printout import Facts, Printable, Printout, printable
from .match import SEARCH_BUDGET, Match
from .responses import gaps, respond

_NO_PROOF = "no improvement found by search, which is no proof"


@dataclass(frozen=True, eq=False)
class Witness:
    """A better report for one player, which shows that the reports are no equilibrium.

    Attributes:
        agent: The agent's name. For a coalition, the tuple of its members' names.
        rows: The positions of its rows.
        report: The better report on each of them. For points, the agent's point, or a coalition's
            members × coordinates.
        gain: By how much that report lowers its cost.
    """

    agent: Hashable
    rows: tuple[int, ...]
    report: Array
    gain: float

    def __str__(self) -> str:
        shown = listed(self.report.ravel(), 8)
        who = "coalition" if isinstance(self.agent, tuple) else "agent"
        return printable(f"{who} {self.agent!r} gains {self.gain:.3g} by reporting {shown}")


@dataclass(frozen=True, eq=False)
class Certificate(Printable):
    """The test of whether any strategic player can do better. It is true if it `holds`.

    Attributes:
        holds: Whether `gap` ≤ `tolerance`.
        gap: How far the least content player is from its best response, in the labels' units.
        exact: Whether every best response was exact. If any came from a search, `holds` means only
            that no improvement was found.
        witness: A `Witness` if it fails, and otherwise None.
        tolerance: The largest gap that counts as none, in the labels' units.
        players: How many were tested. A coalition counts as one.
    """

    holds: bool
    gap: float
    exact: bool
    witness: Witness | MaybeNone
    tolerance: float
    players: int
    _about: Sequence[tuple[str, str]] = field(default=(), repr=False)

    def __bool__(self) -> bool:
        return self.holds

    def __str__(self) -> str:
        if not self.holds:
            return f"fails with gap {self.gap:.3g}: {self.witness}"
        if not self.players:
            return "holds: no agent is strategic"
        verdict = "holds" if self.exact else _NO_PROOF
        return f"{verdict} (gap {self.gap:.2g} <= {self.tolerance:.2g}, {self.players:,} tested)"

    def _printout(self) -> Printout:
        method = "exact best responses" if self.exact else "a search, which can miss a better one"
        facts = [
            ("gap", f"{self.gap:.3g}"),
            ("tolerance", f"{self.tolerance:.3g}"),
            ("tested", f"{counted(self.players, 'strategic player')}, by {method}"),
        ]
        title = "an equilibrium" if self.exact else _NO_PROOF
        if self.witness:
            title, facts = "not an equilibrium", [("witness", str(self.witness)), *facts]
        elif not self.players:
            title, facts = str(self), []
        parts, finding = [Facts(facts)] * bool(facts), f"The certificate of these reports: {self}."
        return Printout(title, parts, finding=finding, about=self._about)


def certify(
    game: AnyGame,
    people: People,
    reports: ArrayLike | None,
    tol: float | None = None,
    search_budget: int = SEARCH_BUDGET,
) -> Certificate:
    """Test whether reports are a pure Nash equilibrium among the strategic agents.

    Args:
        game: A `Game`, or a mechanism, for its default game.
        people: The agents. Those with a fixed habit, such as `Honest`, are not tested.
        reports: One for each row, or a point for each agent. None is the truth.
        tol: The largest gap that counts as none, as a share of the labels' range. By default it
            follows from the accuracy of the mechanism's solver.
        search_budget: How many reports a search for a best response may try, for each row. At
            least 16.

    Returns:
        A `Certificate`, from a fresh fit.

    Example:
        >>> from bestreply import Game, LpRegression, Population, certify
        >>> game, people = Game(LpRegression(), bounds=(0, 1)), Population([0.4, 0.5])
        >>> certify(game, people, [0, 1]).holds
        True
        >>> print(certify(game, people, [0.4, 0.6]))
        fails with gap 0.1: agent 0 gains 0.01 by reporting 0.2
    """
    match = Match(game, people, tol, search_budget)
    certificate = certificate_of(match, match.setting.checked(reports, "reports"))
    return replace(certificate, _about=match.about())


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
