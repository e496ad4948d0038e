"""The states that stand for a phase's long run, kept in bounded memory and apart from the trace."""

import copy
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from ...support.arrays import Array, Indices, Values

#: About how many rounds of the later half are kept: fewer if they would hold too many reports.
MOST_STATES, FEWEST_STATES, MOST_REPORTS = 10_000, 8, 4_000_000
#: A kernel's moves are turned into states once there are this many, or four for each row.
_LONGEST_LOG = 1_000_000
_GOLDEN = (5**0.5 - 1) / 2

#: The rounds, rows and reports of some moves.
_Moves: TypeAlias = tuple[Indices, Indices, Array]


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
