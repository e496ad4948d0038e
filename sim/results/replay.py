"""A run's reports round by round, worked out from its trace as they are asked for."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Protocol, overload

import numpy as np

from ...support.arrays import Array, MaybeNone
from ...support.figures import counted


class _Record(Protocol):
    def _states(self, rounds: list[int]) -> Iterator[Array | None]: ...

    def _require_one_array(self, rounds: list[int]) -> None: ...


class Replay(Sequence[Array | MaybeNone]):
    """The reports at the end of some rounds, as `Run.replay` gives them.

    Loop over it or index it like a list. NumPy takes it as an array of rounds × rows, and
    `replay[:, 3]` is the path of row 3. A loop holds one round in memory at a time, and so does
    `np.mean(replay, axis=0)`. `next(replay)` takes the first round off it.

    A round that the trace did not keep is None in a loop. NumPy gets a ValueError for such a
    round, for one that unsettled play never reached, and for rounds between which agents joined
    or left.
    """

    def __init__(self, record: _Record, rounds: list[int]) -> None:
        self._record, self._rounds = record, rounds
        self._rest: Iterator[Array | None] | None = None

    def __len__(self) -> int:
        return len(self._rounds)

    def __iter__(self) -> Iterator[Array | MaybeNone]:
        return self._record._states(list(self._rounds))

    def __next__(self) -> Array | MaybeNone:
        self._rest = self._rest or iter(self)
        del self._rounds[:1]
        return next(self._rest)

    @overload
    def __getitem__(self, place: int) -> Array | MaybeNone: ...

    @overload
    def __getitem__(self, place: slice) -> Sequence[Array | MaybeNone]: ...

    @overload
    def __getitem__(self, place: tuple[Any, ...]) -> Array: ...

    def __getitem__(self, place: int | slice | tuple[Any, ...]) -> Any:
        if isinstance(place, tuple):
            return np.asarray(self)[place]
        if isinstance(place, slice):
            if (place.step or 1) < 0:  # the trace is read forwards
                return [*Replay(self._record, self._rounds[place][::-1])][::-1]
            return Replay(self._record, self._rounds[place])
        return next(self._record._states([self._rounds[place]]))

    def _alike(self) -> Iterator[Array]:
        if not self._rounds:
            raise ValueError("rounds is empty: an array needs at least one")
        self._record._require_one_array(self._rounds)
        for number, reports in zip(self._rounds, self, strict=True):
            if reports is None:
                raise ValueError(
                    f"the trace was cut short before round {number:,}: play again with a larger"
                    " trace_limit, or use run.average, which needs no trace"
                )
            yield reports

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        states = self._alike()
        first = next(states)
        row = np.dtype((dtype or float, first.shape))
        return np.fromiter(chain([first], states), row, len(self))

    def mean(self, axis: int | None = None, **keywords: Any) -> Any:
        """The mean of the reports, as `np.mean` gives it.

        Args:
            axis: 0 for each row's mean over the rounds. Any other builds the whole array first.
            **keywords: As for `np.mean`.
        """
        if axis == 0 and all(value is None for value in keywords.values()):
            return sum(self._alike()) / len(self)
        return np.asarray(self).mean(axis, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return Replay, (self._record, self._rounds)

    def __repr__(self) -> str:
        return f"<Replay: the reports after each of {counted(len(self), 'round')}>"


def ascending(rounds: Any) -> list[int]:
    """A user's rounds as a list, once they are known to count up from 0 or later."""
    if np.ndim(numbers := list(rounds) if np.iterable(rounds) else rounds) != 1:
        raise ValueError(f"rounds must be a list of round numbers, such as [3], not {rounds!r}")
    if numbers != sorted(numbers):
        raise ValueError("rounds must be in ascending order")
    if numbers and numbers[0] < 0:
        raise ValueError(f"rounds count from 0, which is the start, so there is no {numbers[0]}")
    return list(numbers)
