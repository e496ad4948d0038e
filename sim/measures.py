"""The trace and the per-round history as columns. They are worked out after play, on request."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..agents import Population
from ..games.arrays import Array
from .direct import solve
from .match import Match
from .outcome import risk_of
from .progress import Progress
from .responses import gaps
from .trace import Trace

MEASURES = ("gap", "potential", "distance", "at_bound", "at_peak", "risk")


def trace_columns(people: Population, start: Array, trace: Trace) -> dict[str, Any]:
    """Each change with its agent and the report that it replaced."""
    order = np.argsort(trace.rows, kind="stable")
    again = np.flatnonzero(np.diff(trace.rows[order]) == 0)
    previous = start[trace.rows]
    previous[order[again + 1]] = trace.reports[order[again]]
    return {
        "move": trace.moves,
        "round": trace.rounds,
        "agent": people.names[people.owner[trace.rows]],
        "row": trace.rows,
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
    setting, people = match.setting, match.people
    solved = solve(match)
    target = None if isinstance(solved, str) else match.board(solved).predictions()
    has_potential = bool(match.basic[match.strategic].all())
    counted = match.strategic | match.follower
    table = np.full((len(rounds), len(MEASURES)), np.nan)
    with Progress("rounds measured", len(rounds)) as progress:
        for k, reports in enumerate(states):
            if reports is None:
                continue
            board = match.board(reports)
            z, near = board.predictions(), match.tolerance(board)
            free = np.minimum(reports - setting.lo, setting.hi - reports) > near
            table[k] = (
                gaps(match, board)[0].max(),
                board.potential(match.strategic_rows) if has_potential else None,
                None if target is None else np.abs(z - target).max(),
                *(
                    (counted & (np.bincount(people.owner, misses) == 0)).sum()
                    for misses in (free, np.abs(z - setting.peaks) > near)
                ),
                risk_of(board, match.game.mechanism.q),
            )
            progress.show(k)
    first_entries = np.flatnonzero(np.diff(trace.moves, prepend=-1))
    moves = np.bincount(trace.rounds[first_entries] - rounds[0], minlength=len(rounds) + 1)
    for number, count in trace.dropped.items():
        moves[number - rounds[0]] += count
    return {
        "round": rounds,
        "moves": moves[: len(rounds)],
        **dict(zip(MEASURES, table.T, strict=True)),
    }


def convergence_rate(gap: Array, tolerance: float) -> float | None:
    """exp of the slope of log gap against round, over the later half of the unsettled rounds."""
    unsettled = np.flatnonzero(gap > tolerance)
    late = unsettled[len(unsettled) // 2 :]
    if len(late) < 3:
        return None
    return float(np.exp(np.polyfit(late, np.log(gap[late]), 1)[0]))
