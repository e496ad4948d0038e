"""Marks that change one after another, in the arrays of a `Middle`.

These functions run as they are on a small game, and as `kernels` on a large one.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from ...support.arrays import Array, Indices


class Ranking(NamedTuple):
    """The array of all `marks`. The rest has an entry for each item, with places as in `Middle`."""

    marks: Array
    values: Array
    start: Indices
    first: Indices
    top: Indices
    end: Indices


def _clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def _window(ranking: Ranking, item: int, mark: float) -> tuple[float, float]:
    """The least and the most that `mark` could count as."""
    marks, first, top = ranking.marks, ranking.first[item], ranking.top[item]
    a = marks[first] if mark <= marks[first - 1] else marks[first - 1]
    b = marks[top - 1] if mark >= marks[top] else marks[top]
    return a, b


def _replace(ranking: Ranking, item: int, old: float, new: float) -> None:
    """Change one mark. Those between its old and its new place slide along."""
    marks, first, top = ranking.marks, ranking.first[item], ranking.top[item]
    a, b = _window(ranking, item, old)
    value = ranking.values[item] + (_clip(new, a, b) - _clip(old, a, b)) / (top - first)
    stretch = marks[ranking.start[item] : ranking.end[item]]
    was, place = np.searchsorted(stretch, old), np.searchsorted(stretch, new)
    if place > was:
        passed = stretch[was:place]
        for k in range(len(passed) - 1):
            passed[k] = passed[k + 1]
        passed[-1] = new
    else:
        passed = stretch[place : was + 1]
        for k in range(len(passed) - 1, 0, -1):
            passed[k] = passed[k - 1]
        passed[0] = new
    ranking.values[item] = _clip(value, marks[first], marks[top - 1])  # so a median is exact


def replace_each(ranking: Ranking, items: Indices, old: Array, new: Array) -> None:
    """Change a mark on each of `items`."""
    for k in range(len(items)):
        if old[k] != new[k]:
            _replace(ranking, items[k], old[k], new[k])


def take_turns(
    ranking: Ranking, reports: Array, rows: Indices, items: Indices,
    peaks: Array, lo: Array, hi: Array, tol: float, rounding: float, before: Array, after: Array,
) -> None:  # fmt: skip
    """`rows` best-respond in order, as in `RankedBoard.aim`, and note their marks in the last two.

    The arrays from `rows` on have an entry for each turn.
    """
    for k in range(len(rows)):
        item, mark = items[k], reports[rows[k]]
        before[k] = after[k] = mark
        a, b = _window(ranking, item, mark)
        pull, kept = peaks[k] - ranking.values[item], ranking.top[item] - ranking.first[item]
        now, bound = _clip(mark, a, b), hi[k] if pull > 0 else lo[k]
        room = abs(_clip(bound, a, b) - now)
        if min(abs(pull), room) <= tol:
            continue
        if kept == 1:
            best = _clip(peaks[k], lo[k], hi[k])
        elif room > kept * (abs(pull) + rounding / 4):
            best = now + kept * pull
        else:
            best = bound if abs(bound) < np.inf else _clip(bound, a, b)
        _replace(ranking, item, mark, best)
        reports[rows[k]] = after[k] = best


@cache
def kernels() -> tuple[Callable[..., None], Callable[..., None]]:
    """`replace_each` and `take_turns`, each compiled when it is first called."""
    from numba.extending import register_jitable

    from ...support.compiled import compiled

    for helper in _clip, _window, _replace:
        register_jitable(helper)
    return compiled(replace_each), compiled(take_turns)
