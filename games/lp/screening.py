"""The equilibrium program on many rows, of which only those near their peak need the full method.

This is Portnoy and Koenker's preprocessing (1997). A sample gives a rough fit. A row far from it
stays on its side of its peak, where its cost is smooth, so all such rows fold into one quadratic.
The rest are solved exactly, and the fold is redone until nothing changes.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Indices
from .frame import Frame


class Solution(NamedTuple):
    """Coordinates, each row's force, and how far that is from the most that the row could exert."""

    c: Array
    forces: Array
    slack: Array


class _Program(NamedTuple):
    frame: Frame
    peaks: Array
    room: Array

    def on_rows(
        self,
        rows: Indices,
        start: Array,
        gap: float,
        copies: Array | None = None,
        folded: tuple[Array, Array] | None = None,
    ) -> Solution | None:
        """Solve on some `rows`, with the curvature and drive of the `folded` rest."""
        from .interior import follow_path

        frame, n, c = self.frame, len(rows), start.copy()
        curvature, drive = folded or (0.0, np.zeros(len(c)))
        forces, slack = np.zeros(n), np.empty(2 * n)
        solved = follow_path(
            frame.p, frame.columns.take(rows, axis=1), self.peaks[rows],
            self.room.take(rows, axis=1).ravel(), np.ones(n) if copies is None else copies,
            frame.ridge.T @ frame.ridge + curvature, drive, gap, c, forces, slack,
        )  # fmt: skip
        return Solution(c, forces, np.minimum(slack[:n], slack[n:])) if solved else None


def solve(frame: Frame, peaks: Array, room: Array, gap: float) -> Solution | None:
    """Solve `interior`'s program for `peaks` and `room` in the frame's units, or give up."""
    n, k = frame.basis.q.shape
    if not k:
        return Solution(np.zeros(0), np.zeros(n), np.zeros(n))
    program, start = _Program(frame, peaks, room), peaks @ frame.basis.q
    size = int((n * k) ** (2 / 3)) + 50
    found = _screened(program, start, size, gap) if n > max(3 * size, 1500) else None
    return found or program.on_rows(np.arange(n), start, gap)


def _screened(program: _Program, start: Array, size: int, gap: float) -> Solution | None:
    from .interior import fold

    frame, peaks, room = program
    n, k = frame.basis.q.shape
    leverage, design = frame.leverage, frame.columns[:, :n]
    # Sampling by leverage keeps the rare rows that decide a coordinate, such as a small category.
    chance = np.minimum(size / 3 * (1 / n + leverage / leverage.sum()), 1.0)
    sample = np.flatnonzero(np.random.default_rng(0).random(n) < chance)
    rough = program.on_rows(sample, start, 1e-3, copies=1 / chance[sample])
    if rough is None:
        return None
    c, reach, width = rough.c, np.sqrt(leverage) + 1e-150, size
    miss, forces = peaks - c @ design, np.empty(n)
    for _ in range(20):
        if 2 * width > n:
            return None
        distance = np.abs(miss) / reach
        every = max(width // 500, 1)  # the cut need not be exact, so a sample can set it
        far = distance > np.partition(distance[::every], width // every)[width // every]
        near, half = np.flatnonzero(~far), np.zeros((k, k))
        fold(frame.p, frame.columns, miss, room.ravel(), far.astype(float), forces, half)
        curvature = half + np.tril(half, -1).T
        found = program.on_rows(near, c, gap, folded=(curvature, design @ forces + curvature @ c))
        if found is None:
            width *= 2
            continue
        moved = peaks - found.c @ design
        crossings = np.count_nonzero(((moved > 0) != (miss > 0)) & far)
        moved_by = np.abs(moved - miss).max()
        if not crossings and (frame.p in (1, 2) or moved_by <= 1e-7):
            slack = np.zeros(n)
            forces[near], slack[near] = found.forces, found.slack
            return Solution(found.c, forces, slack)
        if crossings <= width:
            c, miss = found.c, moved
        if crossings > width // 10:
            width *= 2
        else:  # what is left to settle is small, so few rows can still cross
            at_peak = np.count_nonzero(np.abs(miss) < 1e-9)
            width = int(max(width // 8, 10 * k + 4 * crossings, 2 * at_peak))
    return None
