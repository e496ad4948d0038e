"""The equilibrium program on many rows, of which only those near their peak need the full method.

This is Portnoy and Koenker's preprocessing (1997). A sample gives a rough fit. A row far from it
stays on its side of its peak, where its cost is smooth, so all such rows fold into one quadratic.
The rest are solved exactly, and the fold is redone until nothing changes.
"""

from typing import NamedTuple

import numpy as np

from ....support.arrays import Array, Indices
from ..basis import sample_by_leverage
from ..losses import PINBALL, POWER
from .algebra import gram
from .forces import CODE, PARAMETER
from .frame import Frame
from .interior import HI, LO, PEAK, follow_path


class Optimum(NamedTuple):
    """Coordinates, each row's force, and how far that is from the most that the row could exert.

    The lasso's rows follow the data's.
    """

    c: Array
    forces: Array
    slack: Array


def solve(
    frame: Frame, targets: Array, lo: Array, hi: Array, start: Array, gap: float
) -> Optimum | None:
    """Solve `interior`'s program for the scores `targets`, from near `start`, or give up."""
    n, k = frame.basis.q.shape
    if not k:
        return Optimum(np.zeros(0), np.zeros(n), np.zeros(n))
    data = np.array([hi, lo, targets])
    if frame.units.shape.by_residual:
        data -= targets
    program, size = _ScreenedProgram(frame, targets, data), int((n * k) ** (2 / 3)) + 50
    found = program.screened(start, size, gap) if n > max(3 * size, 1500) else None
    return found or program.on_rows(np.arange(n), start, gap)


class _ScreenedProgram(NamedTuple):
    frame: Frame
    targets: Array
    data: Array

    def on_rows(
        self,
        rows: Indices,
        start: Array,
        gap: float,
        copies: Array | None = None,
        folded: tuple[Array, Array] | None = None,
    ) -> Optimum | None:
        """Solve on some `rows`, with the curvature and the net force of the `folded` rest."""
        frame, data = self.frame, self.data.take(rows, axis=1)
        a, targets, force = frame.columns.take(rows, axis=1), self.targets[rows], 1.0
        copies = np.ones(len(rows)) if copies is None else copies
        if len(frame.l1):  # its rows are stretched so that they pull about as hard as the others
            miss = targets - start @ a
            force = float(np.abs(self._pulls(data, miss)[0]).mean()) or 1.0
            a = np.hstack([a, frame.lasso.T * np.minimum(frame.l1 / force, 1e12)])
            targets = np.append(targets, np.zeros(len(frame.l1)))
            copies = np.append(copies, np.ones(len(frame.l1)))
        n, ridge = len(targets), frame.ridge.T @ frame.ridge
        curvature, net = folded or (0.0, 0.0)
        change, forces, slack = np.zeros(len(start)), np.zeros(n), np.empty(2 * n)
        solved = follow_path(
            frame.kernel_loss.array, np.ascontiguousarray(a), data, force, targets - start @ a,
            copies, ridge + curvature, net - ridge @ start, gap, change, forces, slack,
        )  # fmt: skip
        return Optimum(start + change, forces, np.minimum(slack[:n], slack[n:])) if solved else None

    def _pulls(self, data: Array, miss: Array) -> Array:
        """The forces and tangents of rows that miss their peaks, and so report a bound."""
        reports = np.where(miss > 0, data[HI], data[LO])
        return self.frame.kernel_loss.at(reports, data[PEAK] - miss)[:2]

    def screened(self, start: Array, size: int, gap: float) -> Optimum | None:
        """Solve with about `size` rows at a time, or give up."""
        frame, targets, data = self
        (n, k), loss = frame.basis.q.shape, frame.kernel_loss.array
        leverage, design = frame.basis.leverage, frame.columns[:, :n]
        sample, chance = sample_by_leverage(leverage, size / 3)
        rough = self.on_rows(sample, start, 1e-3, copies=1 / chance)
        if rough is None:
            return None
        c, reach, width = rough.c, np.sqrt(leverage) + 1e-150, size
        miss = targets - c @ design
        fold_is_exact = loss[CODE] == PINBALL or (loss[CODE], loss[PARAMETER]) == (POWER, 2)
        for _ in range(20):
            if 2 * width > n:
                return None
            distance = np.abs(miss) / reach
            every = max(width // 500, 1)  # the cut need not be exact, so a sample can set it
            far = distance > np.partition(distance[::every], width // every)[width // every]
            near, half = np.flatnonzero(~far), np.zeros((k, k))
            forces, tangents = self._pulls(data, miss)
            forces[near] = tangents[near] = 0.0
            if loss[CODE] != PINBALL:
                gram(frame.columns, tangents, half)
            folded = np.tril(half) + np.tril(half, -1).T, design @ forces
            if (found := self.on_rows(near, c, gap, folded=folded)) is None:
                width *= 2
                continue
            moved = targets - found.c @ design
            crossings = np.count_nonzero(((moved > 0) != (miss > 0)) & far)
            if not crossings and (fold_is_exact or np.abs(moved - miss).max() <= 1e-7):
                forces, slack = np.append(forces, frame.l1), np.zeros(n + len(frame.l1))
                solved = np.append(near, np.arange(n, len(slack)))
                forces[solved], slack[solved] = found.forces, found.slack
                return Optimum(found.c, forces, slack)
            if crossings <= width:
                c, miss = found.c, moved
            if crossings > width // 10:
                width *= 2
            else:  # what is left to settle is small, so few rows can still cross
                at_peak = np.count_nonzero(np.abs(miss) < 1e-9)
                width = int(max(width // 8, 10 * k + 4 * crossings, 2 * at_peak))
        return None
