"""The gap of a player beyond the basic game: the size of its best move, at full influence.

A move's gain, and the change in its predictions, both shrink in a crowd. So imagine that the
player's predictions moved as far as its reports, and that lying cost more in the same proportion.
The gap is how much of the move it would then make, or the real change if that is more. For one row
and free lies this is the basic game's gap.
"""

import numpy as np

from ...games import Board, Reply
from ...games.board import Prospect, expected
from ...games.costs import Deviation
from ...support.arrays import Values
from .match import Match


def gap_of(match: Match, board: Board, player: int, reply: Reply) -> float:
    """The gap that `reply` shows, which is 0 if it gains nothing."""
    setting, rows, costs = match.setting, match.players.rows(player), match.costs
    terms = costs.terms(player)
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
        change, noise = _change(before, after), match.precision.noise(board, np.size(step))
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
