"""The record of a phase's moves, in bounded memory."""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...support.arrays import Array, Indices, Values

#: How many changed reports a run keeps by default, at 32 bytes each.
TRACE_LIMIT = 2_000_000
#: A history has at most this many rows after its first.
HISTORY_ROWS = 50_000


def history_step(rounds: int) -> int:
    """How many rounds a row of the history stands for: the least power of two that will do."""
    return 1 << max(0, (rounds - 1) // HISTORY_ROWS).bit_length()


def apply_changes(reports: Array, rows: Indices, values: Array) -> None:
    """Write a stretch of a trace to `reports`."""
    # Only a row's last change counts, and NumPy promises no order for repeated indices.
    changed, last = np.unique(rows[::-1], return_index=True)
    reports.flat[changed] = values[::-1][last]


@dataclass(frozen=True, eq=False)
class Trace:
    """One entry for each report that a move changed, up to round `complete_until` at least."""

    moves: Indices
    rounds: Indices
    rows: Indices
    reports: Array
    dropped: dict[int, int]  # moves that were not kept, by the last round of a history's row
    complete_until: float
    #: For each batch of moves made at once, the number of its first and of its last.
    together: Indices

    def stops(self) -> Indices:
        """Each count of entries after which the reports really stood: never within a batch."""
        ends = np.flatnonzero(np.diff(self.moves, append=-1))
        begun, over = (np.searchsorted(at, self.moves[ends], "right") for at in self.together.T)
        return np.asarray(ends[begun == over] + 1)

    def replay(self, start: Array, rounds: list[int]) -> Iterator[Array]:
        """The reports at the end of each of `rounds`, which ascend, while the record lasts."""
        reports, done = start.copy(), 0
        for number in rounds:
            if number > self.complete_until:
                return
            end = int(np.searchsorted(self.rounds, number, side="right"))
            apply_changes(reports, self.rows[done:end], self.reports[done:end])
            done = end
            yield reports.copy()


class Recorder:
    """Counts every move of a phase that `began` then, and keeps the first `limit` changes."""

    def __init__(self, limit: int, began: int) -> None:
        self._began, self._step = began, 1
        self.count = 0
        self.room = limit
        self._until = np.inf
        self._moves, self._rounds, self._rows = array("q"), array("q"), array("q")
        self._reports, self._together = array("d"), array("q")
        self._dropped: Counter[int] = Counter()

    def add(self, round: int, rows: int | Indices, report: Values) -> None:
        """Record one move."""
        if isinstance(rows, int) and self.room:
            self.room -= 1
            self._moves.append(self.count)
            self._rounds.append(round)
            self._rows.append(rows)
            self._reports.append(report)
        elif not isinstance(rows, int) and len(rows) <= self.room:
            self._keep(np.full(len(rows), self.count), np.full(len(rows), round), rows, report)
        else:
            self._run_out(round, round)
            self._dropped[self._row_end(round)] += 1
        self.count += 1

    def extend(self, rounds: Indices, rows: Indices, reports: Array, turns: Indices | None) -> None:
        """Record many changed reports. Each is a move, unless `turns` says which go together."""
        kept = min(len(rows), self.room)
        if turns is None:
            numbers, lost, count = (
                np.arange(self.count, self.count + kept),
                rounds[kept:],
                len(rows),
            )
        else:
            firsts = np.append(True, turns[1:] != turns[:-1])[: len(rows)]
            kept = kept if kept == len(rows) else int(np.searchsorted(turns, turns[kept]))
            numbers = firsts[:kept].cumsum() + (self.count - 1)
            lost, count = rounds[kept:][firsts[kept:]], int(np.count_nonzero(firsts))
        self._keep(numbers, rounds[:kept], rows[:kept], reports[:kept])
        if len(lost):
            self._run_out(int(lost[0]), int(lost[-1]))
            starts = np.append(0, np.flatnonzero(lost[1:] != lost[:-1]) + 1)
            counts = np.diff(starts, append=len(lost))
            for end, moves in zip(
                self._row_end(lost[starts]).tolist(), counts.tolist(), strict=True
            ):
                self._dropped[end] += moves
        self.count += count

    def join(self, first: int) -> None:
        """Note that the moves from number `first` on were made at once."""
        if self.count > first + 1 and self._moves and self._moves[-1] >= first:
            self._together.extend((first, self.count - 1))

    def _keep(self, moves: Indices, rounds: Indices, rows: Indices, reports: Array) -> None:
        self.room -= len(rows)
        self._moves.frombytes(moves.tobytes())
        self._rounds.frombytes(rounds.tobytes())
        self._rows.frombytes(rows.tobytes())
        self._reports.frombytes(reports.tobytes())

    def _run_out(self, first: int, last: int) -> None:
        """Make ready to count, without keeping them, moves from round `first` to `last`."""
        self.room, self._until = 0, min(self._until, first - 1)
        if last - self._began > self._step * HISTORY_ROWS:
            self._step = history_step(last - self._began)
            finer, self._dropped = self._dropped, Counter()
            for round, count in finer.items():
                self._dropped[self._row_end(round)] += count

    def _row_end(self, round: Values) -> Values:
        return round + (self._began - round) % self._step

    def snapshot(self) -> Trace:
        """The record so far, which later moves leave as it is."""
        moves, rounds, rows = np.array(self._moves), np.array(self._rounds), np.array(self._rows)
        reports, together = np.array(self._reports), np.array(self._together).reshape(-1, 2)
        return Trace(moves, rounds, rows, reports, dict(self._dropped), self._until, together)
