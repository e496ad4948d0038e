"""An active-set method for a few coordinates, which take so few steps that NumPy will do.

    minimise   ‖c‖² / 2 (if `curved`)  +  Σ max(hi · miss, lo · miss),    miss = targets − q·c.

A row pulls with the force `hi` below its target, `lo` above it, and anything between at it. With
the first term, the forces are the equilibrium reports of least squares. Without it this is a
quantile fit, and the method is Barrodale and Roberts's.

Some rows are held at their targets. Each step follows the net force as far as those allow, past
any targets on the way, to the least cost along that line. Where no step is left, it lets go of a
row that takes more force to hold than it has.
"""

import numpy as np
from scipy.linalg import lapack

from ...support.arrays import Array, clip


def balance(
    q: Array, targets: Array, lo: Array, hi: Array, curved: bool
) -> tuple[Array, Array] | None:
    """The best c and each row's force, or None if ties or rounding keep it from them.

    The columns of `q` are about orthonormal.
    """
    c, jumps = targets @ q, hi - lo
    miss = targets - q @ c
    forces = np.where(miss > 0, hi, lo)
    # +1 below the target and −1 above it. A row that is held, or has only one force, has 0.
    sides = np.where(miss > 0, 1.0, -1.0) * (jumps > 0)
    noise = 1e-14 * (lo @ lo + hi @ hi) ** 0.5
    held: list[int] = []
    arrived = False
    for _ in range(20 + 10 * len(c)):
        way = forces.dot(q) - c if curved else forces.dot(q)
        holding = np.empty(0)
        if held:
            normals = q.take(held, axis=0)
            holding = -lapack.dgels(normals.T, way)[1][: len(held)]
            way += holding.dot(normals)
        descent = way.dot(way)
        if arrived or len(held) == len(c) or descent <= noise**2:
            possible = clip(holding, lo.take(held), hi.take(held))
            excess = holding - possible
            if not held or abs(excess[worst := np.abs(excess).argmax()]) <= noise:
                forces[held] = possible
                return (c, forces) if descent <= (100 * noise) ** 2 else None
            row, arrived = held.pop(worst), False
            forces[row], sides[row] = possible[worst], np.sign(excess[worst])
            continue

        shift = q.dot(way)
        speeds = sides * shift
        rows = (speeds > 0).nonzero()[0]
        times = miss.take(rows) / shift.take(rows)
        rows, times = rows.take(order := times.argsort()), times.take(order)
        # The share of the descent that is lost once each of those rows has passed its target.
        lost = (jumps * speeds).take(rows).cumsum() / descent
        count = int((lost + times if curved else lost).searchsorted(1.0))
        length = (1 - lost[count - 1] if count else 1.0) if curved else np.inf
        if count:
            passed = rows[:count]
            sides[passed] = now = -sides[passed]
            forces[passed] = np.where(now > 0, hi[passed], lo[passed])
        if count < len(rows) and times[count] <= length:
            row, length = int(rows[count]), times[count]
            held.append(row)
            forces[row] = sides[row] = 0.0
        elif curved:
            arrived = not count
        else:
            break
        c += length * way
        miss -= length * shift
    return None
