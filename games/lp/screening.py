"""The equilibrium program on many rows, of which only those near their peak need the full method.

This is Portnoy and Koenker's preprocessing (1997). A sample gives a rough fit. A row far from it
stays on its side of its peak, where its cost is smooth, so all such rows fold into one quadratic.
The rest are solved exactly, and the fold is redone until nothing changes.
"""

import numpy as np

from ..arrays import Array, Indices
from . import interior
from .frame import Frame
from .interior import Program, Solution, force, stiffness

_BLOCK = 8192


def solve(frame: Frame, peaks: Array, room: Array, gap: float) -> Solution | None:
    """Solve the program for `peaks` and `room` in the frame's units, or give up."""
    q = frame.basis.q
    n, k = q.shape
    whole = Program(frame.p, q, peaks, room, frame.ridge.T @ frame.ridge, np.zeros(k))
    if not k:
        return Solution(np.zeros(0), np.zeros(n), np.zeros(n))
    size = int((n * k) ** (2 / 3)) + 50
    if n > max(3 * size, 1500) and (found := _screened(whole, frame.leverage, size, gap)):
        return found
    return interior.solve(whole, peaks @ q, gap)


def _part(program: Program, rows: Indices) -> Program:
    return program._replace(
        q=program.q[rows], peaks=program.peaks[rows], room=program.room.take(rows, axis=1)
    )


def _screened(whole: Program, leverage: Array, size: int, gap: float) -> Solution | None:
    p, q, peaks = whole[:3]
    n = len(q)
    # Sampling by leverage keeps the rare rows that decide a coordinate, such as a small category.
    chance = np.minimum(size / 3 * (1 / n + leverage / leverage.sum()), 1.0)
    sample = np.flatnonzero(np.random.default_rng(0).random(n) < chance)
    rough = interior.solve(_part(whole, sample), peaks @ q, 1e-4, 1 / chance[sample])
    if rough is None:
        return None
    c, reach = rough.c, np.sqrt(leverage) + 1e-150
    miss = peaks - q @ c
    width = size
    for _ in range(20):
        if 2 * width > n:
            return None
        distance = np.abs(miss) / reach
        near = np.flatnonzero(distance <= np.partition(distance, width)[width])
        above = miss > 0
        if p == 1:
            forces, slope = np.where(above, 1.0, -1.0), None
        else:
            lie = miss + np.where(above, whole.room[0], -whole.room[1])
            forces, slope = force(lie, p), stiffness(lie, p)
            slope[near] = 0.0
        forces[near] = 0.0
        curvature = np.zeros_like(whole.curvature) if slope is None else _gram(q, slope)
        folded = _part(whole, near)._replace(
            curvature=whole.curvature + curvature, drive=forces @ q + curvature @ c
        )
        found = interior.solve(folded, c, gap)
        if found is None:
            width *= 2
            continue
        moved = peaks - q @ found.c
        crossed = (moved > 0) != above
        crossed[near] = False
        crossings = np.count_nonzero(crossed & (leverage > 0))
        if not crossings and (p <= 1 or p == 2 or np.abs(moved - miss).max() <= 1e-7):
            slack = np.zeros(n)
            forces[near], slack[near] = found.forces, found.slack
            return Solution(found.c, forces, slack)
        if crossings <= width:
            c, miss = found.c, moved
        if crossings > width // 10:
            width *= 2
        elif not crossings:  # only the smooth part is left to settle
            width = max(width // 8, 10 * len(c), 2 * np.count_nonzero(np.abs(miss) < 1e-9))
    return None


def _gram(q: Array, weights: Array) -> Array:
    """qᵀ · diag(`weights`) · q, without a copy of q."""
    total = np.zeros((q.shape[1], q.shape[1]))
    for start in range(0, len(q), _BLOCK):
        block = q[start : start + _BLOCK]
        total += (block.T * weights[start : start + _BLOCK]) @ block
    return total
