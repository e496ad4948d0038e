"""The trace and the per-round history as columns. They are worked out after play, on request."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...agents import Population
from ...games.board import NoDirectMethod
from ...support.arrays import Array, Indices
from ...support.progress import Progress
from ..core.match import Match
from ..core.outcome import exponent, risk_of
from ..core.responses import gaps
from ..direct import solve
from ..play.records import Trace

MEASURES = ("gap", "potential", "distance", "at_bound", "at_peak", "risk")


def trace_columns(people: Population, start: Array, trace: Trace) -> dict[str, Any]:
    """Each change with its agent and the report that it replaced: for points, by coordinate."""
    rows, coordinates = np.divmod(trace.rows, people.dimensions or 1)
    order = np.argsort(trace.rows, kind="stable")
    again = np.flatnonzero(np.diff(trace.rows[order]) == 0)
    previous = start.ravel()[trace.rows]
    previous[order[again + 1]] = trace.reports[order[again]]
    return {
        "move": trace.moves,
        "round": trace.rounds,
        "agent": people.names[people.owner[rows]],
        "row": rows,
        **({"coordinate": coordinates} if people.dimensions else {}),
        "previous": previous,
        "report": trace.reports,
    }


def history_columns(
    match: Match, rounds: list[int], trace: Trace, states: Iterable[Array | None]
) -> dict[str, Any]:
    """Measure each state from a fresh fit. A measure that does not apply is NaN.

    `distance` is the largest difference from the predictions of the directly solved equilibrium.
    `at_bound` and `at_peak` count the strategic agents of whose rows all are so.
    """
    setting, people = match.setting, match.by_row
    try:
        target = match.board(solve(match)).predictions()
    except NoDirectMethod:
        target = None
    counted = match.players.strategic | match.players.follower
    table = np.full((len(rounds), len(MEASURES)), np.nan)
    with Progress("rounds measured", len(rounds)) as progress:
        for k, reports in enumerate(states):
            if reports is None:
                continue
            board = match.board(reports)
            z, near = board.predictions(), match.tolerance(board)
            free = np.minimum(board.reports - setting.lo, setting.hi - board.reports) > near
            table[k] = (
                gaps(match, board)[0].max(),
                match.potential(board),
                None if target is None else np.abs(z - target).max(),
                *(
                    (counted & (np.bincount(people.owner, misses) == 0)).sum()
                    for misses in (free, np.abs(z - setting.peaks) > near)
                ),
                risk_of(board, exponent(match.game)),
            )
            progress.show(k)
    first_entries = np.flatnonzero(np.diff(trace.moves, prepend=-1))
    moves = np.zeros(len(rounds), dtype=np.intp)
    # The moves of a round that is still open belong to no row.
    done = np.searchsorted(rounds, trace.rounds[first_entries])
    moves += np.bincount(done, minlength=len(rounds) + 1)[:-1]
    np.add.at(moves, *_dropped_by_row(rounds, trace))
    return {
        "round": rounds,
        "moves": moves,
        **dict(zip(MEASURES, table.T, strict=True)),
    }


def _dropped_by_row(rounds: list[int], trace: Trace) -> tuple[Indices, Indices]:
    ends, counts = np.array([*trace.dropped.items()], dtype=np.intp).reshape(-1, 2).T
    rows = np.searchsorted(rounds, ends)
    if len(rounds) <= rounds[-1] - rounds[0]:  # a thinned history's last row may be a short one
        rows = np.minimum(rows, len(rounds) - 1)
    return rows[rows < len(rounds)], counts[rows < len(rounds)]


def convergence_rate(
    match: Match, states: Iterable[tuple[int, Array]], later_half: bool
) -> float | None:
    """exp of the slope of log gap against round, over the later half of the unsettled `states`.

    If they are from the `later_half` of play already, it takes all that are unsettled.
    """
    unsettled = []
    for number, reports in states:
        board = match.board(reports)
        if (gap := gaps(match, board)[0].max()) > match.tolerance(board):
            unsettled.append((number, gap))
    late = np.array(unsettled if later_half else unsettled[len(unsettled) // 2 :])
    if len(late) < 3:
        return None
    return float(np.exp(np.polyfit(late[:, 0] - late[0, 0], np.log(late[:, 1]), 1)[0]))
