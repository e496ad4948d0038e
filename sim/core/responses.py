"""A player's best response and its gap: by the exact rule where there is one, else by search."""

import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from ...agents.strategy import declared
from ...games import Board, CostTerms, NoFit, Reply
from ...games.board import Prospect, ReachesNearest, SolvesCoalitions, expected, offers
from ...games.costs import Deviation
from ...games.items import is_panel
from ...games.mechanism import is_strategyproof
from ...support.arrays import Array, Values
from ...support.interrupts import check_time
from .match import MANY, Match
from .search import Search, search_by_item


class Response(NamedTuple):
    """A best report, how far the player is from content, and whether the report is proved best."""

    report: Values
    gap: float
    exact: bool


def respond(match: Match, board: Board, player: int, ignore: float = 0.0) -> Response:
    """The best response of `player`: its present report if the gap is at most `ignore`."""
    check_time()
    rows = match.players.rows(player)
    current = board.reports[rows]
    if match.basic[player] and board.direction is not None:
        gap = float(board.gaps(rows))
        if gap <= ignore:
            return Response(current, gap, True)
        aimed = board.aim(int(rows))
        return Response(current, 0.0, True) if aimed is None else Response(aimed, gap, True)

    if match.by_coordinate[player] and offers(board, ReachesNearest):
        nearest = cast(ReachesNearest, board).nearest_reply(player)
        gap = nearest.gap or 0.0
        return Response(nearest.report if gap > ignore else current, gap, True)

    reply, exact = _exact_reply(match, board, player), True
    if reply is not None:
        gap = gap_of(match, board, player, reply)
    elif match.basic[player] and (gap := _distance_to_peak(match, board, player)) <= ignore:
        return Response(current, gap, True)
    else:
        reply, gap, exact = _searched_reply(match, board, player, ignore)
    return Response(reply.report if gap > ignore else current, gap, exact)


def gaps(match: Match, board: Board) -> tuple[Array, bool]:
    """Each strategic player's gap (0 for other agents), and whether all are exact."""
    tolerance = match.tolerance(board)
    found, singly, exact = np.zeros(len(match.by_row)), match.players.strategic, True
    if board.direction is not None:
        at_once = match.players.strategic & match.basic
        if len(at_once) == len(board.reports) and at_once.all():
            return board.gaps(), True
        found[at_once] = board.gaps(match.by_row.first_rows[at_once])
        singly = match.players.strategic & ~at_once
    if singly.any() and np.count_nonzero(solved := singly & match.solved(board)) >= MANY:
        group = match.setting.group(np.flatnonzero(solved))
        now = board.reports.take(group.rows), board.predictions(group.rows)
        found[solved] = board.linear.agents.replies(group, *now, tolerance)[1]
        singly = singly & ~solved
    if offers(board, ReachesNearest):
        agents = np.flatnonzero(singly & match.by_coordinate)
        found[agents] = cast(ReachesNearest, board).nearest_replies(agents)[1]
        singly = singly & ~match.by_coordinate
    for player in singly.nonzero()[0].tolist():
        response = respond(match, board, player, tolerance)
        found[player] = response.gap
        exact &= response.exact
    return found, exact


def _distance_to_peak(match: Match, board: Board, player: int) -> float:
    row = match.players.rows(player)
    return max(float(abs(z - match.setting.peaks[row])) for _, z in board.prospect(row))


def _spares_members(match: Match, player: int) -> bool:
    return player in match.players.coalitions and not declared(
        match.by_row.strategies[player], "transfers"
    )


def _exact_reply(match: Match, board: Board, player: int) -> Reply | None:
    terms, rows = match.costs.terms(player), match.players.rows(player)
    if terms is None:
        return None
    if player not in match.players.coalitions:
        reply = board.best_response(rows, terms)
    elif not isinstance(board, SolvesCoalitions):
        return None
    elif (reply := board.joint_response(np.asarray(rows), terms)) and _hurts_a_member(
        match, board, player, reply.report
    ):
        sizes = match.by_row.sizes[match.players.coalitions[player]]
        members = np.repeat(np.arange(len(sizes)), sizes)
        reply = board.joint_response(np.asarray(rows), terms, members)
    return reply if reply and match.setting.allows(rows, reply.report) else None


def _hurts_a_member(match: Match, board: Board, player: int, report: Values) -> bool:
    """Whether `report` makes worse off a member of a coalition that has no transfers."""
    if not _spares_members(match, player):
        return False
    prospect = board.prospect(match.players.rows(player), report)
    after = match.costs.of_members(player, prospect, report)
    return bool(_harm(after, _ceilings(match, board, player)))


def _ceilings(match: Match, board: Board, player: int) -> list[float]:
    """The most that each member's cost may be without its being worse off than now."""
    rows = match.players.rows(player)
    now = match.costs.of_members(player, board.prospect(rows), board.reports[rows])
    doubts = match.costs.uncertainty(board, player)
    return [cost + doubt for cost, doubt in zip(now, doubts, strict=True)]


def _harm(costs: list[float], ceilings: list[float]) -> float:
    return sum(max(cost - ceiling, 0.0) for cost, ceiling in zip(costs, ceilings, strict=True))


def _searched_reply(
    match: Match, board: Board, player: int, ignore: float
) -> tuple[Reply, float, bool]:
    """The best report found, its gap, and whether every allowed report was tried."""
    setting, rows, terms = match.setting, match.players.rows(player), match.costs.terms(player)
    mechanism, tolerance = match.game.mechanism, match.precision.default(board)
    if terms is not None and _item_by_item(match, player):
        given = terms, match.search_budget, tolerance
        report, exact = search_by_item(board, np.asarray(rows), *given)
        return (reply := Reply(report, unique=True)), gap_of(match, board, player, reply), exact
    hint = None
    if terms is None and setting.dimensions and match.by_coordinate[player]:
        terms = CostTerms()  # a distance is least where its square is
    if terms is not None and terms.shared and setting.choices is None:
        hint = board.hint(rows, terms)
    start = None if hint is None else setting.nearest_allowed(rows, hint.report)
    settled = hint is not None and hint.local_optimum and not _spares_members(match, player)
    if settled and (gap := gap_of(match, board, player, Reply(start))) > ignore:
        return Reply(start), gap, False
    quick = settled and hint is not None and not hint.elsewhere
    trial = _trial(match, board, player)
    safe = setting.remember(
        "strategyproof", lambda: is_strategyproof(mechanism.guarantees(setting))
    )
    search = Search(trial, setting, rows, match.search_budget, tolerance, safe)
    report, exact = search.run(board.reports[rows], board.predictions(rows), start, quick)
    return Reply(report), gap_of(match, board, player, Reply(report)), exact


def _item_by_item(match: Match, player: int) -> bool:
    """Whether a lone agent has several marks, under a rule that takes each item by itself."""
    rule, players = match.game.mechanism, match.players
    on_items = rule.separable and is_panel(match.setting.x) and not rule.dimensions
    return bool(on_items and players.alone[player] and not players.one_row[player])


def _trial(match: Match, board: Board, player: int) -> Callable[[Values], tuple[float, float]]:
    """For a search: a report's cost to the player, and the mean error of its predictions."""
    setting, rows, terms = match.setting, match.players.rows(player), _weighed_terms(match, player)
    current, peaks = board.reports[rows], setting.peaks[rows]
    if _spares_members(match, player):
        now, ceilings = match.costs.of_player(board, player), _ceilings(match, board, player)
    elif terms is not None and board.shift(rows, 0 * current) is not None:
        errors, labels = board.predictions(rows) - peaks, setting.y[rows]

        def precise(report: Values) -> tuple[float, float]:
            after = errors + board.shift(rows, report - current)
            return _mean(terms.cost(after, report - labels)), _mean(after)

        return precise
    else:
        now, ceilings = 0.0, []

    def by_refit(report: Values) -> tuple[float, float]:
        try:
            prospect = board.prospect(rows, report)
        except NoFit:  # a lie that leaves no fit is no improvement
            return math.inf, math.nan
        costs = match.costs.of_members(player, prospect, report)
        harm = _harm(costs, ceilings) if ceilings else 0.0
        cost = now + harm if harm else match.costs.pooled(player, costs)
        return cost, _mean(expected(prospect) - peaks)

    return by_refit


def _weighed_terms(match: Match, player: int) -> CostTerms | None:
    terms = match.costs.terms(player)
    return terms and match.setting.weighed(terms, match.players.rows(player))


def _mean(values: Values) -> float:
    return float(values) if isinstance(values, float) else float(values.sum() / values.size)


def gap_of(match: Match, board: Board, player: int, reply: Reply) -> float:
    """The gap that `reply` shows: the size of its move at full influence, or 0 for no gain.

    A move's gain, and the change in its predictions, both shrink in a crowd. So imagine that the
    player's predictions moved as far as its reports, and that lying cost more in the same
    proportion. The gap is how much of the move it would then make, or the real change if that is
    more. For one row and free lies this is the basic game's gap.
    """
    setting, rows, costs = match.setting, match.players.rows(player), match.costs
    terms = _weighed_terms(match, player)
    current = board.reports[rows]
    if not np.count_nonzero(step := reply.report - current):
        return 0.0
    if reply.gap is not None:
        return reply.gap
    before, free = board.prospect(rows), costs.lies_freely(player)
    errors, lies = expected(before) - setting.peaks[rows], current - setting.y[rows]
    if terms is not None and (shift := board.shift(rows, step)) is not None:
        move = Deviation(terms, errors, shift, lies, step, setting.rounding)
        if not (reply.unique or np.sum(move.sure_gains()) > 0):
            return 0.0
        change, sure = _largest(shift), True
    else:
        after = board.prospect(rows, reply.report)
        change, noise = _change(before, after), match.precision.noise(board, rows)
        if reply.unique:
            beyond_noise = change > noise
        else:
            gain = costs.pooled(player, costs.of_members(player, before, current))
            gain -= costs.pooled(player, costs.of_members(player, after, reply.report))
            if gain <= 0 or gain <= 4 * costs.pooled(player, costs.uncertainty(board, player)):
                return 0.0
            beyond_noise = gain > costs.pooled(player, costs.uncertainty(board, player, noise))
        if free and not beyond_noise:
            return change
        shift, sure = expected(after) - expected(before), len(before) == len(after) == 1

    size = _largest(board.visible(rows, step) if free else step)
    if size <= change:
        return change
    if terms is not None and sure:
        move = Deviation(terms, errors, shift, lies, step, setting.rounding)
        return max(change, size * move.share_wanted(change / size or 1.0))
    # Nothing is known of the cost's shape, so allow the player to want all the way to its peaks.
    distance = max(_largest(z - setting.peaks[rows]) for _, z in before)
    return max(change, min(size, distance) if free else size)


def _largest(values: Values) -> float:
    return abs(values) if isinstance(values, float) else float(np.abs(values).max())


def _change(before: Prospect, after: Prospect) -> float:
    """The largest change in a row's mean prediction or, under a lottery, in its spread."""
    means = expected(before), expected(after)
    change = _largest(means[1] - means[0])
    if len(before) == len(after) == 1:
        return change
    spreads = [
        np.sqrt(sum(chance * (z - mean) ** 2 for chance, z in prospect))
        for prospect, mean in zip((before, after), means, strict=True)
    ]
    return max(change, _largest(spreads[1] - spreads[0]))
