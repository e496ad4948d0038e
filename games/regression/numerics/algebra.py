"""Weighted least squares, compiled, for weights that may differ by hundreds of orders of magnitude.

A design `a` is coordinates × rows, so that loops over the rows are contiguous.
"""

import weakref
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numba import objmode
from scipy.linalg import blas, lapack

from ....support.arrays import Array
from ....support.compiled import compiled, inlined, vectorised

_DEPENDENT = 1e-10  # a row this close to the span of heavier rows, for its length, lies in it
_BLOCK = 1024
_WIDE = 64  # from this many coordinates on, BLAS is the quicker
_GRAM, _CHOLESKY, _GRADE = 0.0, 1.0, 2.0

#: It takes two matrices and two vectors, any of which it may ignore or write to.
Callback: TypeAlias = Callable[[Array, Array, Array, Array], None]

callbacks: "weakref.WeakValueDictionary[int, Callback]" = weakref.WeakValueDictionary()


def _call(key: float, matrix: Array, other: Array, first: Array, second: Array) -> None:
    callbacks[int(key)](matrix, other, first, second)


@compiled
def call_back(key: float, matrix: Array, other: Array, first: Array, second: Array) -> None:
    """Call `callbacks[key]`: the one way from compiled code back to Python. It leads to a user's
    loss, to BLAS, or to a kernel that is too seldom needed to be compiled with its caller.
    """
    with objmode():
        _call(key, matrix, other, first, second)


@vectorised
def dot(left: Array, right: Array) -> float:
    """left · right, over the length of `left`."""
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@vectorised
def add(target: Array, factor: float, values: Array) -> None:
    """target += factor · values."""
    for i in range(len(target)):
        target[i] += factor * values[i]


@vectorised
def combine(a: Array, c: Array) -> Array:
    """aᵀc: one value for each row."""
    values = np.zeros(a.shape[1])
    for j in range(len(c)):
        add(values, c[j], a[j])
    return values


@vectorised
def gram(a: Array, weights: Array, lower: Array) -> None:
    """Write the lower triangle of a · diag(`weights`) · aᵀ, over the rows that have a weight."""
    k, m = len(a), len(weights)
    if k >= _WIDE and m:
        call_back(_GRAM, a, lower, weights, weights)
        return
    lower.fill(0.0)
    for start in range(0, m, _BLOCK):
        part = weights[start : start + _BLOCK]
        for j in range(0, k, 2):  # two by two, so that each number loaded is used twice
            left, next_left = a[j, start:], a[min(j + 1, k - 1), start:]
            for other in range(0, j + 1, 2):
                right, next_right = a[other, start:], a[min(other + 1, k - 1), start:]
                nw = ne = sw = se = 0.0
                for i in range(len(part)):
                    north, south = part[i] * left[i], part[i] * next_left[i]
                    nw, ne = nw + north * right[i], ne + north * next_right[i]
                    sw, se = sw + south * right[i], se + south * next_right[i]
                lower[j, other] += nw
                if other < j:
                    lower[j, other + 1] += ne
                if j + 1 < k:
                    lower[j + 1, other] += sw
                    lower[j + 1, other + 1] += se


@vectorised
def cholesky(lower: Array) -> bool:
    """Replace a lower triangle by its Cholesky factor. Returns whether every pivot is positive."""
    if len(lower) >= _WIDE:
        call_back(_CHOLESKY, lower, lower, lower[0], lower[0])
        return bool(lower[0, 0] > 0)
    for j in range(len(lower)):
        for other in range(j + 1):
            rest = lower[j, other]
            for i in range(other):
                rest -= lower[j, i] * lower[other, i]
            lower[j, other] = rest / lower[other, other] if other < j else np.sqrt(rest)
        if not lower[j, j] > 0:
            return False
    return True


@vectorised
def solve(lower: Array, right: Array) -> Array:
    """(L Lᵀ)⁻¹ `right`."""
    x = right.copy()
    for j in range(len(x)):
        rest = x[j]
        for i in range(j):
            rest -= lower[j, i] * x[i]
        x[j] = rest / lower[j, j]
    for j in range(len(x) - 1, -1, -1):
        x[j] = known = x[j] / lower[j, j]
        for i in range(j):
            x[i] -= known * lower[j, i]
    return x


@inlined
def graded(a: Array, weights: Array) -> tuple[Array, Array]:
    """An orthogonal V, and V·a, in which coordinate j involves no row heavier than its pivot.

    The rounding error of heavy rows swamps any direction that only light rows decide, such as an
    indicator column's, unless the heavy rows are exactly zero in it. This is Householder QR that
    pivots on the weighted rows, and zeroes what is left of a row once it is only rounding error.
    """
    turned, turn = a.copy(), np.zeros((len(a), len(a)))
    call_back(_GRADE, turned, turn, weights, weights)
    return turn, turned


@vectorised
def _grade(turned: Array, turn: Array, weights: Array, _: Array) -> None:
    k, m = turned.shape
    for j in range(k):
        turn[j, j] = 1.0
    length, rest = np.zeros(m), np.zeros(m)
    for j in range(k):
        rest.fill(0.0)
        for other in range(j, k):
            for i in range(m):
                rest[i] += turned[other, i] * turned[other, i]
        pivot, heaviest = 0, -1.0
        for i in range(m):
            length[i] = max(length[i], rest[i])
            if rest[i] > _DEPENDENT**2 * length[i]:
                if weights[i] * rest[i] > heaviest:
                    pivot, heaviest = i, weights[i] * rest[i]
            elif rest[i] > 0:
                for other in range(j, k):
                    turned[other, i] = 0.0
        if heaviest < 0:
            break
        mirror = np.empty(k - j)
        for other in range(j, k):
            mirror[other - j] = turned[other, pivot] / np.sqrt(rest[pivot])
        mirror[0] += 1.0 if mirror[0] > 0 else -1.0
        for matrix in (turned, turn):
            along = combine(matrix[j:], mirror)
            for other in range(j, k):
                add(matrix[other], -mirror[other - j] / abs(mirror[0]), along)


def _gram_by_blas(a: Array, lower: Array, weights: Array, _: Array) -> None:
    lower[:] = blas.dsyrk(1.0, (a[:, : len(weights)] * np.sqrt(weights)).T, trans=1).T


def _cholesky_by_lapack(lower: Array, *_: Array) -> None:
    factor, failed = lapack.dpotrf(lower.T)
    lower[:] = np.nan if failed else factor.T


callbacks.update(
    {int(_GRAM): _gram_by_blas, int(_CHOLESKY): _cholesky_by_lapack, int(_GRADE): _grade}
)
