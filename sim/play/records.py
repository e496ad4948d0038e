"""What a phase keeps, in bounded memory: its moves, its later states, and the strategies in use."""

import copy
from array import array
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ...agents import Population
from ...agents.behaviours import imitator_in, strategy_on_show
from ...agents.strategy import strategy_name
from ...support.arrays import Array, Indices, Values

#: How many changed reports a run keeps by default, at 32 bytes each.
TRACE_LIMIT = 2_000_000
#: A history has at most this many rows after its first.
HISTORY_ROWS = 50_000
#: About how many rounds of the later half are kept: fewer if they would hold too many reports.
MOST_STATES, FEWEST_STATES, MOST_REPORTS = 10_000, 8, 4_000_000
#: A kernel's moves are turned into states once there are this many, or four for each row.
_LONGEST_LOG = 1_000_000
_GOLDEN = (5**0.5 - 1) / 2

#: The rounds, rows and reports of some moves.
_Moves: TypeAlias = tuple[Indices, Indices, Array]
#: A history's column of shares has this before the strategy's name.
SHARE = "share_"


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


class LaterHalf:
    """The reports at the end of each round in the later half of a phase that `began` then.

    Where those are too many, it keeps a share s of them: the phase's round k if the fractional part
    of k times the golden ratio is under s. Unlike every mth round, these fall evenly on all parts
    of any oscillation. And since s only falls as play goes on, no round that was let go is ever
    wanted again, so the choice does not depend on where play was stopped and continued.

    A kernel plays many rounds at once. Its moves wait in a log, which a run that settles never
    needs to read.
    """

    def __init__(self, began: int, rows: int) -> None:
        self._began = began
        self._room = max(FEWEST_STATES, min(MOST_STATES, MOST_REPORTS // rows))
        self._states: dict[int, Array] = {}
        self._log: list[_Moves] = []
        #: The round and the reports from which the log goes on, if it is open.
        self._base: tuple[int, Array] | None = None
        self._logged = 0

    def span(self, clock: int) -> range:
        """The rounds of the later half, after `clock` rounds in all."""
        return range((self._began + clock) // 2 + 1, clock + 1)

    def _chosen(self, rounds: Values, clock: int) -> Values:
        half = (self._began + clock) // 2
        draw = (rounds - self._began) * _GOLDEN % 1
        return (rounds > half) & (draw * (clock - half) < self._room)

    def end_round(self, clock: int, reports: Array) -> None:
        """Take the reports at the end of a round, unless the log covers it."""
        if self._base is None and self._chosen(clock, clock):
            self._states[clock] = reports.copy()
            if len(self._states) > 1.25 * self._room:
                self._prune(clock)

    def open_log(self, clock: int, reports: Array) -> None:
        """From these reports on, every move is given to `log`, until `close_log`."""
        self._base = self._base or (clock, reports.copy())

    def log(self, clock: int, rounds: Indices, rows: Indices, reports: Array) -> None:
        """Take a kernel's moves, which brought play to `clock` whole rounds."""
        assert self._base
        if len(rows):
            self._log.append((rounds, rows, reports.copy()))
            self._logged += len(rows) + 20
        if self._logged > max(_LONGEST_LOG, 4 * len(self._base[1])):
            self.close_log(clock)

    def close_log(self, clock: int) -> None:
        """Work out the states that the log leads through, up to round `clock`."""
        if self._base is None:
            return
        (since, base), log = self._base, self._log
        rounds = np.arange(max(since + 1, self.span(clock).start), clock + 1)
        rounds = rounds[self._chosen(rounds, clock)]
        self._prune(clock)
        self._states.update(zip(rounds.tolist(), _states_at(rounds, base, log), strict=True))
        self._base, self._log, self._logged = None, [], 0

    def _prune(self, clock: int) -> None:
        rounds = np.fromiter(self._states, np.intp, len(self._states))
        self._states = {k: self._states[k] for k in rounds[self._chosen(rounds, clock)].tolist()}

    def snapshot(self) -> "LaterHalf":
        """A copy, which later play leaves as it is."""
        other = copy.copy(self)
        other._states, other._log = dict(self._states), list(self._log)
        return other

    def states(self, clock: int) -> dict[int, Array]:
        """The chosen rounds with their reports, in order, when play has reached `clock`."""
        self.close_log(clock)
        self._prune(clock)
        return self._states


def _states_at(wanted: Indices, base: Array, log: list[_Moves]) -> Iterator[Array]:
    """The reports at the end of each `wanted` round, when the moves of `log` follow `base`."""
    values = np.concatenate([base, *(reports for _, _, reports in log)])
    # For each wanted round and row, the place in `values` of its last report since the one before.
    latest = np.zeros((len(wanted) + 1) * len(base), dtype=np.intp)
    offset = len(base)
    for rounds, rows, _ in log:
        cells = np.searchsorted(wanted, rounds) * len(base) + rows
        np.maximum.at(latest, cells, np.arange(offset, offset := offset + len(rows)))
    places = np.arange(len(base))
    for changes in latest.reshape(-1, len(base))[:-1]:
        yield values[np.maximum(places, changes, out=places)]


class Census:
    """Counts the strategies in use among `people`, from round `began`. It keeps only changes."""

    def __init__(
        self, people: Population, memory: Mapping[Hashable, Mapping[Any, Any]], began: int
    ) -> None:
        self._strategies = strategies = people.strategies
        self._imitates = [imitator_in(kind) is not None for kind in strategies.kinds]
        self._imitators: list[tuple[Hashable, int]] = []
        if any(self._imitates):
            agents = np.flatnonzero(np.array(self._imitates)[strategies.codes])
            self._imitators = [*zip(people.names[agents].tolist(), agents.tolist(), strict=True)]
        self._rounds: list[int] = []
        self._counts: list[Counter[str]] = []
        self.count(memory, began)

    def count(self, memory: Mapping[Hashable, Mapping[Any, Any]], round: int) -> None:
        """Note what the imitators use at the end of `round`."""
        if self._counts and not self._imitators:
            return
        counts = Counter(
            strategy_name(strategy_on_show(self._strategies[agent], memory.get(name, {})))
            for name, agent in self._imitators
        )
        if not self._counts or counts != self._counts[-1]:
            self._rounds.append(round)
            self._counts.append(counts)

    def snapshot(self) -> "Census":
        """A copy, which later play leaves as it is."""
        other = copy.copy(self)
        other._rounds, other._counts = list(self._rounds), list(self._counts)
        return other

    def shares(self, rounds: Sequence[int]) -> dict[str, Array]:
        """By the strategy's name, the share of all agents who used it after each of `rounds`."""
        kinds, codes = self._strategies.kinds, self._strategies.codes
        fixed: Counter[str] = Counter()
        for code, count in enumerate(np.bincount(codes).tolist()):
            if count and not self._imitates[code]:
                fixed[strategy_name(kinds[code])] += count
        latest = np.searchsorted(self._rounds, rounds, side="right") - 1
        return {
            name: (fixed[name] + np.array([each[name] for each in self._counts]))[latest]
            / len(codes)
            for name in sorted(set(fixed).union(*self._counts))
        }
