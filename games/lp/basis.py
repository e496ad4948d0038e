"""An orthonormal basis of the design, in which every linear fit is computed."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ..arrays import EPS, Array, frozen
from ..models import LinearModel
from ..setting import Setting


@dataclass(frozen=True, eq=False)
class Basis:
    """Coordinates c for linear models: predictions are `q` @ c and weights are `to_weights` @ c.

    With an intercept, column 0 of `q` is constant. With W = `to_weights` and the ridge weight l2
    that it was built for, qᵀq + l2 · WᵀW = I, so the least-squares fit to reports r is c = qᵀr.
    Collinear features are merged, so `q` has as many columns as the design has rank. A row with no
    influence is exactly zero in `q`.
    """

    q: Array
    to_weights: Array
    centre: Array
    intercept: bool

    def model(self, c: Array, shift: float = 0.0) -> LinearModel:
        """The model that predicts `q` @ c + `shift`."""
        weights = self.to_weights @ c
        level = c[0] * self.q[0, 0] - self.centre @ weights if self.intercept else 0.0
        return LinearModel(weights, float(level + shift))


def shared_basis(setting: Setting, intercept: bool, l2: float = 0.0) -> Basis:
    """The basis of a setting's features, computed once."""
    return setting.remember(("basis", intercept, l2), lambda: basis(setting.x, intercept, l2))


def basis(x: Array, intercept: bool, l2: float = 0.0) -> Basis:
    """Orthonormalise the features, centred if there is an intercept, under ridge weight `l2`."""
    n, d = x.shape
    ones = np.full(n, 1 / n)
    centre = ones @ x if intercept else np.zeros(d)
    design = np.empty((n, d + 1))
    design[:, 0] = n**-0.5 if intercept else 0.0
    np.subtract(x, centre, out=design[:, 1:])
    q, to_weights = _by_cholesky(design, centre, intercept, l2) or _by_pivoting(
        design, x, intercept, l2
    )
    return Basis(frozen(q), to_weights, centre, intercept)


def standardised(x: Array, intercept: bool) -> Basis:
    """A coordinate for each weight, for penalties that tell collinear features apart.

    Its columns are at most 1 in size, but not orthonormal.
    """
    n, d = x.shape
    centre = np.where(np.ptp(x, axis=0) > 0, x.mean(axis=0), x[0]) if intercept else np.zeros(d)
    size = np.abs(x - centre).max(axis=0)
    size[size == 0] = 1.0
    design = np.column_stack([np.ones(n), (x - centre) / size])
    to_weights = np.column_stack([np.zeros(d), np.diag(1 / size)])
    first = 0 if intercept else 1
    return Basis(design[:, first:], to_weights[:, first:], centre, intercept)


def _by_cholesky(
    design: Array, centre: Array, intercept: bool, l2: float
) -> tuple[Array, Array] | None:
    """The quick way, which squares the condition number: None unless that is harmless."""
    n, width = design.shape
    if width > n or width == 1:
        return None
    gram = design[:, 1:].T @ design[:, 1:]
    spread = gram.diagonal().copy()
    if not (spread > 1e-6 * n * centre**2 + 1e-200).all() or spread.max() > 1e200:
        return None
    gram.flat[::width] += l2
    factor, failed = lapack.dpotrf(gram)
    if failed:
        return None
    inverse = lapack.dtrtri(factor)[0]
    if gram.diagonal() @ np.square(inverse).sum(axis=1) > 1e3:  # the sum of inflation factors
        return None
    change = np.zeros((width, width))
    change[0, 0] = 1.0
    change[1:, 1:] = inverse
    change = change if intercept else change[:, 1:]
    return design @ change, change[1:]


def _by_pivoting(design: Array, x: Array, intercept: bool, l2: float) -> tuple[Array, Array]:
    """Pivoted QR, with each column measured against its size before centring.

    That size sets a column's rounding error, and so what counts as collinear.
    """
    from scipy.linalg import qr

    n, d = x.shape
    size = np.abs(x).max(axis=0, initial=0.0) * n**0.5
    size[size == 0] = 1.0
    scaled = design[:, 1:]
    scaled /= size
    if intercept:
        scaled -= scaled.mean(axis=0)  # the rounding error of the first mean
    q, r, pivots = qr(scaled, mode="economic", pivoting=True, check_finite=False)
    # The second term is the factorisation's own error, which on indicator columns grows with n.
    rounding = EPS * (16 * max(d, 4) + n / 2 * np.abs(r[:1, :1]).sum())
    rank = min(int((np.abs(r.diagonal()) > rounding).sum()), n - intercept)
    q, r = q[:, :rank], r[:rank, np.argsort(pivots)]
    if l2 and rank:
        # The penalty is on unscaled weights, whose optimum lies in the design's row space.
        span, triangle = qr((r * size).T, mode="economic")
        mixed, factor = qr(np.vstack([triangle.T, l2**0.5 * np.eye(rank)]), mode="economic")
        q, to_weights = q @ mixed[:rank], span @ np.linalg.inv(factor)
    elif rank == d:
        to_weights = np.linalg.inv(r) / size[:, None]
    else:
        to_weights = np.linalg.pinv(r, rtol=0.0) / size[:, None]
    if not intercept:
        q[~x.any(axis=1)] = 0.0
        return np.ascontiguousarray(q), to_weights
    full = np.empty((n, rank + 1))
    full[:, 0] = n**-0.5
    np.subtract(q, q.mean(axis=0), out=full[:, 1:])
    return full, np.column_stack([np.zeros(d), to_weights])
