"""Least squares in a box with few equations and many unknowns, compiled.

An active-set method in the manner of Stark and Parker's BVLS. It frees every variable that wants
to leave its bound at once, and follows each step along its projection on the box, so one iteration
can fix many variables. It starts from zero, the present report, which late in play is nearly right.

The problems are so small that a call to LAPACK would cost more than solving them, so the algebra
is written out. A matrix `a` is equations × unknowns, so that the long loops are contiguous.
"""

from typing import Any

import numpy as np

from ...support.arrays import Array, Indices
from ...support.compiled import compiled, inlined, vectorised


def solve(
    columns: Array, target: Array, lo: Array, hi: Array, ridge: float, offset: Array
) -> tuple[Array, bool]:
    """Minimise ‖`columns`ᵀ s − `target`‖² + `ridge` · ‖s + `offset`‖² over `lo` ≤ s ≤ `hi`.

    Needs lo ≤ 0 ≤ hi. Returns s, and whether the method converged.
    """
    step = np.zeros(len(lo))
    return step, minimise(np.array(columns.T, order="C"), target, lo, hi, ridge, offset, step)


@vectorised
def times(a: Array, values: Array, product: Array) -> None:
    """Write `a` @ `values`."""
    for j in range(a.shape[0]):
        total = 0.0
        for i in range(a.shape[1]):
            total += a[j, i] * values[i]
        product[j] = total


@vectorised
def transposed_times(a: Array, values: Array, product: Array) -> None:
    """Write `a`ᵀ @ `values`."""
    for i in range(a.shape[1]):
        product[i] = 0.0
    for j in range(a.shape[0]):
        value = values[j]
        for i in range(a.shape[1]):
            product[i] += a[j, i] * value


@inlined
def minimise(
    a: Array, target: Array, lo: Array, hi: Array, ridge: float, offset: Array, step: Array
) -> bool:
    """`solve` for `a` = columnsᵀ, moving `step` from zero."""
    k, m = a.shape
    norms, pull, miss, free = np.zeros(m), np.empty(m), np.empty(k), np.empty(m, np.intp)
    least_size = 0.0
    for j in range(k):
        least_size += target[j] ** 2
        miss[j] = target[j]
        for i in range(m):
            norms[i] += a[j, i] ** 2
    least_size, root = np.sqrt(least_size), np.sqrt(ridge)
    for i in range(m):
        norms[i] = np.sqrt(norms[i]) + root
    if ridge:  # a step is then found as a whole lie, less the offset, and has its rounding error
        for i in range(m):
            least_size += norms[i] * abs(offset[i])
    stalls, size = 0, least_size  # of the terms that are rounded, not of the box
    for _ in range(200 + 10 * k + 20 * m):
        transposed_times(a, miss, pull)
        count, content = 0, True
        for i in range(m):
            force, noise = pull[i] - ridge * (step[i] + offset[i]), 1e-15 * size * norms[i]
            may_rise, may_fall = step[i] < hi[i], step[i] > lo[i]
            wants = (may_rise & (force > noise)) | (may_fall & (force < -noise))
            content &= not wants
            free[count] = i
            count += wants | (may_rise & may_fall)
        if content:
            return True
        for i in range(m):
            pull[i] = step[i]
        while count:
            before, count = count, _descend(a, miss, ridge, offset, free, count, step, lo, hi)
            if count == before:
                break
        size, stride = least_size, 0.0
        for i in range(m):
            size += norms[i] * abs(step[i])
            pull[i] -= step[i]
            stride += pull[i] ** 2
        times(a, pull, miss)
        progress = 0.0
        for j in range(k):
            progress += miss[j] ** 2
        stalls = stalls + 1 if np.sqrt(progress + ridge * stride) <= 1e-14 * size else 0
        if stalls == 3:
            return True
        times(a, step, miss)
        for j in range(k):
            miss[j] = target[j] - miss[j]
    return False


@vectorised
def _orthonormalise(vectors: Array, count: int, factor: Array) -> int:
    """Gram–Schmidt with pivoting on the first `count` of `vectors`, which become a basis.

    Returns its size. Vector j was Σ `factor`[p, j] · basis vector p, as far as the basis spans it.
    The last row of `factor` gets the pivots.
    """
    total, length = vectors.shape
    places, least = len(factor) - 1, 0.0
    for j in range(total):
        factor[places, j] = j
    for p in range(min(count, length)):
        pivot, largest = p, 0.0
        for j in range(p, count):
            square = 0.0
            for i in range(length):
                square += vectors[j, i] ** 2
            if square > largest:
                pivot, largest = j, square
        if largest <= least:
            return p
        least, norm = max(least, 1e-28 * largest), np.sqrt(largest)
        factor[places, p], factor[places, pivot] = factor[places, pivot], factor[places, p]
        for i in range(length):
            unit = vectors[pivot, i] * (1 / norm)
            vectors[pivot, i] = vectors[p, i]
            vectors[p, i] = unit
        factor[p, int(factor[places, p])] = norm
        for j in range(p + 1, total):
            along = 0.0
            for i in range(length):
                along += vectors[j, i] * vectors[p, i]
            for i in range(length):
                vectors[j, i] -= along * vectors[p, i]
            factor[p, int(factor[places, j])] = along
    return min(count, length)


@compiled
def _face_step(part: Array, miss: Array, ridge: float, lie: Array) -> Array:
    """The shortest step to the optimum over the free variables, ignoring their bounds.

    It lies in the span of `part`'s rows, where it solves a small least-squares problem.
    """
    k, m = part.shape
    basis, factor, direction = part.copy(), np.zeros((k + 1, k)), np.zeros(m)
    rank = _orthonormalise(basis, k, factor)
    small, triangle = np.zeros((rank + 1, k + rank * (ridge > 0))), np.zeros((rank + 1, rank + 1))
    for j in range(k):
        small[rank, j] = miss[j]
        for p in range(rank):
            small[p, j] = factor[p, j]
    if ridge:
        for p in range(rank):
            small[p, k + p] = np.sqrt(ridge)
        for j in range(k):
            for i in range(m):
                small[rank, j] += part[j, i] * lie[i]
    weights, kept = np.zeros(rank), _orthonormalise(small, rank, triangle)
    for p in range(kept - 1, -1, -1):
        rest, pivot = triangle[p, rank], int(triangle[rank, p])
        for j in range(rank):
            rest -= triangle[p, j] * weights[j]
        weights[pivot] = rest / triangle[p, pivot]
    for p in range(rank - 1, -1, -1):  # in this form, a basis that has lost orthogonality will do
        along = weights[p]
        for i in range(m):
            along -= basis[p, i] * direction[i]
        for i in range(m):
            direction[i] += along * basis[p, i]
    if ridge:
        for i in range(m):
            direction[i] -= lie[i]
    return direction


@inlined
def _descend(
    a: Array, miss: Array, ridge: float, offset: Array, free: Indices, count: int,
    step: Array, lo: Array, hi: Array,
) -> int:  # fmt: skip
    """Move the first `count` of the `free` variables towards their optimum, to the first minimum
    along the ray's projection on the box. Updates `miss`, and returns how many are still free.
    """
    k = len(a)
    part, lie, hits = np.empty((k, count)), np.empty(count), np.empty(count)
    for f in range(count):
        lie[f] = step[free[f]] + offset[free[f]]
        for j in range(k):
            part[j, f] = a[j, free[f]]
    direction = _face_step(part, miss, ridge, lie)
    for f in range(count):
        i = free[f]
        room = (hi[i] if direction[f] > 0 else lo[i]) - step[i]
        hits[f] = room / direction[f] if direction[f] else np.inf
    end, kept = _first_minimum(part, miss, ridge, lie, direction, hits), 0
    for f in range(count):
        i = free[f]
        if hits[f] <= end:
            moved = hi[i] if direction[f] > 0 else lo[i]
        else:
            moved = min(max(step[i] + end * direction[f], lo[i]), hi[i])
            free[kept] = i
            kept += 1
        for j in range(k):
            miss[j] -= (moved - step[i]) * part[j, f]
        step[i] = moved
    return kept


@compiled
def _first_minimum(
    part: Array, miss: Array, ridge: float, lie: Array, direction: Array, hits: Array
) -> float:
    """When the cost stops falling along `direction`, if each variable stops when it `hits`."""
    time, speed, drift = np.inf, 0.0, 0.0
    for f in range(len(hits)):
        time = min(time, hits[f])
        speed += direction[f] ** 2
        drift += direction[f] * lie[f]
    if time >= 1:
        return 1.0
    velocity, left = np.empty(len(miss)), np.empty(len(miss))
    times(part, direction, velocity)
    for j in range(len(miss)):  # up to the first bound the cost falls, as it does up to 1
        left[j] = miss[j] - time * velocity[j]
    heap = np.empty(len(hits), np.intp)
    for f in range(len(hits)):
        heap[f] = f
    for top in range(len(hits) // 2 - 1, -1, -1):
        _sift(heap, hits, top, len(hits))
    for waiting in range(len(hits) - 1, -1, -1):
        f, heap[0] = heap[0], heap[waiting]
        _sift(heap, hits, np.intp(0), waiting)
        if hits[f] > time:
            slope, curvature = -ridge * (drift + time * speed), ridge * speed
            for j in range(len(left)):
                slope += velocity[j] * left[j]
                curvature += velocity[j] ** 2
            end = time + (slope / curvature if slope > 0 and curvature > 0 else 0.0)
            if end < hits[f]:
                return end
        for j in range(len(left)):
            left[j] -= (hits[f] - time) * velocity[j]
            velocity[j] -= direction[f] * part[j, f]
        time = hits[f]
        speed -= direction[f] ** 2
        drift -= direction[f] * lie[f]
    return time


@compiled
def _sift(heap: Indices, keys: Array, top: Any, size: int) -> None:
    """Sink `heap`[top] to its place. Few bounds are usually reached, so a sort would be wasted."""
    while 2 * top + 1 < size:
        child = 2 * top + 1
        if child + 1 < size and keys[heap[child + 1]] < keys[heap[child]]:
            child += 1
        if keys[heap[top]] <= keys[heap[child]]:
            return
        heap[top], heap[child] = heap[child], heap[top]
        top = child
