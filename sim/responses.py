"""A player's best response and its gap: by the exact rule where there is one, else by search."""

from typing import NamedTuple

import numpy as np

from ..agents.strategy import declared
from ..games import Board, Reply
from ..games.arrays import Array, Values
from ..games.board import Prospect, expected
from .match import Match
from .search import Search


class Response(NamedTuple):
    """A best report, how far the player is from content, and whether the report is proved best."""

    report: Values
    gap: float
    exact: bool


def respond(match: Match, board: Board, player: int, ignore: float = 0.0) -> Response:
    """The best response of `player`: its present report if the gap is at most `ignore`."""
    rows = match.rows(player)
    current = board.reports[rows]
    if match.basic[player] and board.direction is not None:
        gap = float(board.gaps(rows))
        if gap <= ignore:
            return Response(current, gap, True)
        aimed = board.aim(int(rows))
        return Response(current, 0.0, True) if aimed is None else Response(aimed, gap, True)

    reply, exact = _exact_reply(match, board, player), True
    if reply is None:
        if match.basic[player] and (gap := _distance_to_peak(match, board, player)) <= ignore:
            return Response(current, gap, True)
        report, exact = _search(match, board, player)
        reply = Reply(report)
    gap = _gap(match, board, player, reply) if np.count_nonzero(reply.report != current) else 0.0
    return Response(reply.report if gap > ignore else current, gap, exact)


def gaps(match: Match, board: Board) -> tuple[Array, bool]:
    """Each strategic player's gap (0 for other agents), and whether all are exact."""
    tolerance = match.tolerance(board)
    found, singly, exact = np.zeros(len(match.people)), match.strategic, True
    if board.direction is not None:
        at_once = match.strategic & match.basic
        if len(at_once) == len(board.reports) and at_once.all():
            return board.gaps(), True
        found[at_once] = board.gaps(match.people.first_rows[at_once])
        singly = match.strategic & ~at_once
    for player in singly.nonzero()[0].tolist():
        response = respond(match, board, player, tolerance)
        found[player] = response.gap
        exact &= response.exact
    return found, exact


def _distance_to_peak(match: Match, board: Board, player: int) -> float:
    row = match.rows(player)
    return max(float(abs(z - match.setting.peaks[row])) for _, z in board.prospect(row))


def _spares_members(match: Match, player: int) -> bool:
    return player in match.coalitions and not declared(match.people.strategies[player], "transfers")


def _exact_reply(match: Match, board: Board, player: int) -> Reply | None:
    loss, rows = match.loss(player), match.rows(player)
    if loss is None or (player in match.coalitions and not board.pools):
        return None
    reply = board.best_response(rows, loss)
    if reply is None or not match.setting.allows(rows, reply.report):
        return None
    if _spares_members(match, player):
        # The pooled optimum serves if it happens to hurt no member.
        after = match.member_costs(player, board.prospect(rows, reply.report), reply.report)
        return None if _harm(after, _ceilings(match, board, player)) else reply
    return reply


def _ceilings(match: Match, board: Board, player: int) -> list[float]:
    """The most that each member's cost may be without its being worse off than now."""
    rows = match.rows(player)
    now = match.member_costs(player, board.prospect(rows), board.reports[rows])
    return [cost + blur for cost, blur in zip(now, match.blur(board, player), strict=True)]


def _harm(costs: list[float], ceilings: list[float]) -> float:
    return sum(max(cost - ceiling, 0.0) for cost, ceiling in zip(costs, ceilings, strict=True))


def _search(match: Match, board: Board, player: int) -> tuple[Values, bool]:
    rows, now = match.rows(player), match.cost(board, player)
    ceilings = _ceilings(match, board, player) if _spares_members(match, player) else None

    def cost(report: Values) -> float:
        costs = match.member_costs(player, board.prospect(rows, report), report)
        harm = _harm(costs, ceilings) if ceilings else 0.0
        return now + harm if harm else match.pooled(player, costs)

    search = Search(cost, match.setting, rows, match.search_budget)
    return search.run(board.reports[rows], board.predictions(rows))


def _gap(match: Match, board: Board, player: int, reply: Reply) -> float:
    """The largest change that a reply makes to the player's predictions, or 0 if it gains nothing.

    The gain is no measure, being about the square of that change.
    """
    setting, rows = match.setting, match.rows(player)
    before, after = board.prospect(rows), board.prospect(rows, reply.report)
    current = board.reports[rows]
    if not reply.unique:
        now = match.pooled(player, match.member_costs(player, before, current))
        gain = now - match.pooled(player, match.member_costs(player, after, reply.report))
        if gain <= 0 or gain <= 4 * match.pooled(player, match.blur(board, player)):
            return 0.0
    gap = _change(before, after)
    step = reply.report - current
    if match.lying_may_cost(player):
        return max(gap, float(np.abs(step).max()))
    if isinstance(rows, int) and gap > 0.1 * board.tol * setting.scale:
        # One row's influence shrinks like 1/n, so measure as the basic game's gap does.
        return max(gap, min(abs(float(step)), _distance_to_peak(match, board, player)))
    return gap


def _change(before: Prospect, after: Prospect) -> float:
    """The largest change in a row's mean prediction or, under a lottery, in its spread."""
    means = expected(before), expected(after)
    change = np.abs(means[1] - means[0]).max()
    if len(before) == len(after) == 1:
        return float(change)
    spreads = [
        np.sqrt(sum(chance * (z - mean) ** 2 for chance, z in prospect))
        for prospect, mean in zip((before, after), means, strict=True)
    ]
    return float(max(change, np.max(np.abs(spreads[1] - spreads[0]))))
