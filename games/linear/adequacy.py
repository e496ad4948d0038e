"""Whether a linear map has one equilibrium outcome, whatever the peaks and the bounds.

Give each row of H the sign of its diagonal entry. The difference v of two equilibria then has
vᵢ(Hv)ᵢ ≤ 0 for every i. The outcome is unique if that forces Hv = 0, and H is then called
*column adequate*.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from ...support.arrays import Array, Indices
from ..advice.exact import as_fraction

#: The test by minors looks at every subset of the rows, so it takes no more than this many.
MOST_ROWS = 10
#: A matrix counts as singular if its least singular value is below this share of its largest.
SINGULAR = 1e-11


def has_one_outcome(matrix: Array, movers: Indices) -> bool | None:
    """Whether the outcome is unique if only the rows `movers` lie. None if that is not known."""
    return _is_monotone(matrix, movers) or column_adequate(matrix, movers)


def column_adequate(matrix: Array, movers: Indices | None = None) -> bool | None:
    """Whether no principal minor is negative, and the columns of each that is zero are dependent.

    It looks at the minors of `movers`, by default all rows. It gives None if the answer would rest
    on a minor that is zero but for rounding. Of more than `MOST_ROWS` it looks only at single rows
    and pairs, which can show False and never True.
    """
    movers = np.arange(len(matrix)) if movers is None else movers
    if len(movers) > MOST_ROWS:
        return False if _small_minor_fails(matrix, movers) else None
    signs, sure = np.sign(matrix.diagonal()), True
    for rows in [*subsets(movers)][1:]:
        block = matrix[np.ix_(rows, rows)] * signs[rows, None]
        if rank(block) == len(rows):
            if np.linalg.slogdet(block)[0] < 0:
                return False
        elif rank(matrix[:, rows]) < len(rows):
            sure = sure and _exactly_dependent(matrix[:, rows])
        elif _exactly_dependent(block):
            return False
        else:
            sure = False
    return True if sure else None


def subsets(rows: Indices) -> Iterator[Indices]:
    """Every subset of `rows`, from the empty one up."""
    for size in range(len(rows) + 1):
        for chosen in combinations(rows.tolist(), size):
            yield np.array(chosen, dtype=np.intp)


def rank(matrix: Array) -> int:
    """The rank, whatever the size of each row."""
    sizes = np.abs(matrix).max(axis=1, keepdims=True)
    return int(np.linalg.matrix_rank(matrix / np.where(sizes > 0, sizes, 1.0), rtol=SINGULAR))


def _small_minor_fails(matrix: Array, movers: Indices) -> bool:
    """Whether some row moves only the others' predictions, or some pair's minor is negative."""
    own = matrix.diagonal()[movers]
    if matrix[:, movers[own == 0]].any():
        return True
    relative = matrix[np.ix_(movers, movers)] / np.where(own == 0, np.inf, own)[:, None]
    return bool((relative * relative.T > 1 + SINGULAR).any())


def _is_monotone(matrix: Array, movers: Indices) -> bool:
    """Whether, for some positive weights d, Σ dᵢvᵢ(Hv)ᵢ is positive unless Hv = 0.

    That is enough, at any size, and holds of least squares, weighted means and kernel smoothers.
    The weights tried are all 1, and then those that would make the matrix symmetric.
    """
    block = matrix[np.ix_(movers, movers)] * np.sign(matrix.diagonal())[movers, None]
    if not block.any():
        return not matrix[:, movers].any()
    fullest = np.count_nonzero(block, axis=1).argmax()
    row, column = block[fullest], block[:, fullest]
    symmetrising = np.divide(row, column, out=np.ones(len(row)), where=row * column > 0)
    for weights in np.ones(len(row)), symmetrising:
        weighted = weights[:, None] * block
        # Each row is measured against its own diagonal entry, so that none is lost in rounding.
        units = np.where(block.diagonal() > 0, weighted.diagonal(), 1.0) ** -0.5
        values, vectors = np.linalg.eigh(units[:, None] * (weighted + weighted.T) * units)
        columns, zero = matrix[:, movers] * units, SINGULAR * values[-1]
        unfelt = np.abs(columns @ vectors[:, values <= zero]).max(axis=1, initial=0.0)
        if values[0] >= -zero and (unfelt <= 1e-9 * np.abs(columns).max(axis=1)).all():
            return True
    return False


def _exactly_dependent(columns: Array) -> bool:
    """By elimination in fractions. A float is read as the simple fraction that rounds to it."""
    rows = [[as_fraction(value) for value in row] for row in columns.tolist()]
    for _ in range(columns.shape[1]):
        if (pivot := next((row for row in rows if row[0]), None)) is None:
            return True
        rows = [
            [a - row[0] / pivot[0] * b for a, b in zip(row[1:], pivot[1:], strict=True)]
            for row in rows
            if row is not pivot
        ]
    return False
