"""Keeps each item's summary up to date, in time logarithmic in its number of marks.

An item's marks lie in three zones: dropped below, kept, and dropped above. They are in no order
within a zone. Each zone is a tournament tree that knows its least mark, its greatest and their sum,
so a changed mark needs at most three swaps between zones. Sums are formed anew from their two
halves, and so do not drift in long play.
"""

from typing import NamedTuple

import numpy as np

from ...support.arrays import Array, Indices
from ...support.compiled import compiled, inlined
from .. import board
from .middle import ABOVE, BELOW, FIRST, LAST, TOTAL, Middle

report_gap = inlined(board.report_gap)


class Tournament(NamedTuple):
    """The zone of places `start` to `end` − 1 has the nodes 2·start + k, for k from 1.

    Node k has the children 2k and 2k + 1, and the last end − start nodes are the leaves.
    """

    zones: Indices
    #: By place: the mark and its row. By row: the place.
    marks: Array
    rows: Indices
    places: Indices
    #: By node: the places of the least and the greatest mark, and the sum.
    least: Indices
    most: Indices
    sums: Array


def tournament(middle: Middle, reports: Array) -> Tournament:
    """The trees for `reports`."""
    marks, rows = middle.ranked(reports)
    places, nodes = np.empty_like(rows), 2 * len(marks)
    places[rows] = np.arange(len(rows))
    ends = np.zeros((2, nodes), dtype=np.intp)
    trees = Tournament(middle.zones, marks, rows, places, ends[0], ends[1], np.zeros(nodes))
    _build(trees)
    return trees


@inlined
def _play(trees: Tournament, start: int, end: int, k: int) -> None:
    """Work out node `k` of a zone from its children, or from its mark."""
    least, most, marks, node = trees.least, trees.most, trees.marks, 2 * start + k
    if k >= end - start:
        place = start + k - (end - start)
        least[node], most[node], trees.sums[node] = place, place, marks[place]
        return
    a, b = node + k, node + k + 1
    least[node] = least[a] if marks[least[a]] <= marks[least[b]] else least[b]
    most[node] = most[a] if marks[most[a]] >= marks[most[b]] else most[b]
    trees.sums[node] = trees.sums[a] + trees.sums[b]


@compiled
def _build(trees: Tournament) -> None:
    for item in range(len(trees.zones)):
        for zone in range(3):
            start, end = trees.zones[item, zone], trees.zones[item, zone + 1]
            for k in range(2 * (end - start) - 1, 0, -1):
                _play(trees, start, end, k)


@compiled
def _put(trees: Tournament, item: int, place: int, row: int, mark: float) -> None:
    trees.marks[place], trees.rows[place], trees.places[row] = mark, row, place
    zone = int(place >= trees.zones[item, 1]) + int(place >= trees.zones[item, 2])
    start, end = trees.zones[item, zone], trees.zones[item, zone + 1]
    k = end - start + place - start
    while k:
        _play(trees, start, end, k)
        k //= 2


@compiled
def _change(trees: Tournament, summary: Array, item: int, row: int, mark: float) -> None:
    marks, zones = trees.marks, trees.zones[item]
    if marks[trees.places[row]] == mark:
        return
    _put(trees, item, trees.places[row], row, mark)
    for zone in (0, 1, 0):
        if zones[zone] < zones[zone + 1] < zones[zone + 2]:
            a, b = trees.most[2 * zones[zone] + 1], trees.least[2 * zones[zone + 1] + 1]
            if marks[a] > marks[b]:
                risen, higher = trees.rows[a], marks[a]
                _put(trees, item, a, trees.rows[b], marks[b])
                _put(trees, item, b, risen, higher)
    if zones[0] < zones[1]:
        summary[item, BELOW] = marks[trees.most[2 * zones[0] + 1]]
    if zones[2] < zones[3]:
        summary[item, ABOVE] = marks[trees.least[2 * zones[2] + 1]]
    root = 2 * zones[1] + 1
    summary[item, FIRST], summary[item, LAST] = marks[trees.least[root]], marks[trees.most[root]]
    summary[item, TOTAL] = trees.sums[root]


@compiled
def change(trees: Tournament, summary: Array, items: Indices, rows: Indices, marks: Array) -> None:
    """Give `rows` new `marks`, and bring the `summary` of their `items` up to date."""
    for k in range(len(rows)):
        _change(trees, summary, items[k], rows[k], marks[k])


@compiled
def take_turns(
    trees: Tournament, summary: Array, items: Indices, rows: Indices,
    peaks: Array, lo: Array, hi: Array, tol: float, elicits_peaks: bool,
) -> tuple[Array, Array]:  # fmt: skip
    """`rows` best-respond in order, as in `PanelBoard.aim`. Returns the marks before and after.

    The other arrays have an entry for each turn.
    """
    before, after = np.empty(len(rows)), np.empty(len(rows))
    for k in range(len(rows)):
        item, mark = summary[items[k]], trees.marks[trees.places[rows[k]]]
        before[k] = mark
        a = item[FIRST] if mark <= item[BELOW] else item[BELOW]
        b = item[LAST] if mark >= item[ABOVE] else item[ABOVE]
        now, least, most = _clip(mark, a, b), _clip(lo[k], a, b), _clip(hi[k], a, b)
        kept = trees.zones[items[k], 2] - trees.zones[items[k], 1]
        pull = peaks[k] - item[TOTAL] / kept
        if report_gap(pull, now, least, most) > tol:
            nearest = _clip(now + kept * pull, least, most)
            mark = _clip(peaks[k], lo[k], hi[k]) if elicits_peaks else nearest
            _change(trees, summary, items[k], rows[k], mark)
        after[k] = mark
    return before, after


@inlined
def _clip(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)
