"""An orthonormal basis of the design, in which every linear fit is computed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ...support.arrays import EPS, Array, Indices, Values, frozen
from ...support.figures import first_few
from ..board import NoFit
from ..models import LinearModel
from ..setting import Setting

#: A feature that the others explain to within this share of its size has too few digits left.
_BARELY_INDEPENDENT = 1e-11


@dataclass(frozen=True, eq=False)
class Basis:
    """Coordinates c for linear models: predictions are `q` @ c and weights are `to_weights` @ c.

    With an intercept, column 0 of `q` is constant. With T = `to_weights`, the rows' weights W and
    the ridge l2 that it was built for, qᵀWq + l2 · TᵀT = I, so the least-squares fit to reports r
    is c = qᵀWr. Collinear features are merged, so `q` has as many columns as the design has rank.
    A row with no influence is exactly zero in `q`.
    """

    q: Array
    to_weights: Array
    centre: Array
    intercept: bool
    #: W's diagonal, scaled to a mean of 1 along with l2. None stands for all 1.
    sample_weight: Array | None = None

    @cached_property
    def weight(self) -> Array:
        """W's diagonal, always as an array."""
        return frozen(np.ones(len(self.q))) if self.sample_weight is None else self.sample_weight

    @cached_property
    def rooted(self) -> Array:
        """√W · q, in which weighted least squares is plain least squares on √W · r."""
        return self.q if self.sample_weight is None else self.q * np.sqrt(self.weight)[:, None]

    @cached_property
    def leverage(self) -> Array:
        """wᵢ‖qᵢ‖² by row: under least squares, how far its prediction follows its report."""
        return self.weighed(np.einsum("ij,ij->i", self.q, self.q))

    def weighed(self, values: Array) -> Array:
        """W · `values`."""
        return values if self.sample_weight is None else values * self.sample_weight

    def fitted(self, reports: Array) -> Array:
        """The least-squares predictions. Measuring from a report keeps digits far from zero."""
        origin = reports[0] if self.intercept else 0.0
        return np.asarray(self.q @ (self.weighed(reports - origin) @ self.q) + origin)

    def model(self, c: Array, shift: float = 0.0) -> LinearModel:
        """The model that predicts `q` @ c + `shift`."""
        weights = self.to_weights @ c
        level = c[0] * self.q[0, 0] - self.centre @ weights if self.intercept else 0.0
        return LinearModel(weights, float(level + shift))


def shared_basis(setting: Setting, intercept: bool, l2: float = 0.0, weighed: bool = True) -> Basis:
    """The basis of a setting's features, computed once: under its weights, if `weighed`."""
    weight = setting.weight if weighed else None
    key = "basis", intercept, l2, weight is None
    return setting.remember(key, lambda: basis(setting.x, intercept, l2, weight))


def mean_weight(setting: Setting) -> float:
    """The unit in which the solvers measure weights, so that stakes of any size are alike."""
    return 1.0 if setting.weight is None else float(setting.weight.mean())


def root_weights(setting: Setting) -> Array:
    """The square root of each row's weight, in that unit."""

    def roots() -> Array:
        weight = np.ones(len(setting.y)) if setting.weight is None else setting.weight
        return frozen(np.sqrt(weight / mean_weight(setting)))

    return setting.remember("root weights", roots)


def sample_by_leverage(leverage: Array, size: float) -> tuple[Indices, Array]:
    """About `size` rows drawn evenly and as many by leverage, with the chance that each had.

    That keeps rare rows that decide a coordinate, such as those of a small category.
    """
    chance = size * (1 / len(leverage) + leverage / (leverage.sum() or 1.0))
    rows = np.flatnonzero(np.random.default_rng(0).random(len(leverage)) < chance)
    return rows, np.minimum(chance[rows], 1.0)


def basis(x: Array, intercept: bool, l2: float = 0.0, weight: Array | None = None) -> Basis:
    """Orthonormalise the features, centred if there is an intercept, under the ridge `l2`."""
    n, d = x.shape
    if weight is not None:
        weight, l2 = frozen(weight / (unit := weight.mean())), l2 / unit
    shares = np.full(n, 1 / n) if weight is None else weight / n
    centre = shares @ x if intercept else np.zeros(d)
    design = np.empty((n, d + 1))
    design[:, 0] = n**-0.5 if intercept else 0.0
    np.subtract(x, centre, out=design[:, 1:])
    given = intercept, l2, weight
    q, to_weights = _by_cholesky(design, centre, *given) or _by_pivoting(design, x, *given)
    return Basis(frozen(q), to_weights, centre, intercept, weight)


def standardised(x: Array, intercept: bool) -> Basis:
    """A coordinate for each weight, for penalties that tell collinear features apart.

    Its columns have length 1, or 0 for a constant feature, but are not orthogonal.
    """
    n, d = x.shape
    columns = np.empty((d + intercept, n))
    columns[: int(intercept)] = n**-0.5
    features, centre = columns[int(intercept) :], np.zeros(d)
    features[:] = x.T
    if intercept:
        features -= x[0, :, None]  # so that a constant feature is exactly zero
        features -= (means := features.mean(axis=1))[:, None]
        centre = x[0] + means
    size = np.sqrt(np.einsum("ij,ij->i", features, features))
    if not ((size > 1e-140) & (size < 1e140)).all():  # the squares may not fit a float
        size = np.hypot.reduce(features, axis=1, initial=0.0)
        size[size == 0] = 1.0
    features *= 1 / size[:, None]
    return Basis(columns.T, np.eye(d, len(columns), intercept) / size[:, None], centre, intercept)


def _gram(x: Array, weight: Array | None) -> Array:
    """xᵀWx, in blocks that stay in the cache."""
    if weight is None:
        return x.T @ x
    blocks = (slice(start, start + 2048) for start in range(0, len(x), 2048))
    return np.asarray(sum((x[rows].T * weight[rows]) @ x[rows] for rows in blocks))


def _by_cholesky(
    design: Array, centre: Array, intercept: bool, l2: float, weight: Array | None
) -> tuple[Array, Array] | None:
    """The quick way, which squares the condition number: None unless that is harmless."""
    n, width = design.shape
    if width > n or width == 1:
        return None
    gram = _gram(design[:, 1:], weight)
    columns = zip(gram.diagonal().tolist(), centre.tolist(), strict=True)
    if not all(1e-6 * n * mean * mean + 1e-200 < spread < 1e200 for spread, mean in columns):
        return None
    if l2:
        gram.flat[::width] += l2
    factor, failed = lapack.dpotrf(gram)
    if failed:
        return None
    inverse = lapack.dtrtri(factor)[0]
    inflation = np.vdot(gram.diagonal() * inverse.T, inverse.T)  # of the variances, in all
    if inflation > 1e3 + 10 * width:
        return None
    change = np.zeros((width, width))
    change[0, 0] = 1.0
    change[1:, 1:] = inverse
    change = change if intercept else change[:, 1:]
    return design @ change, change[1:]


def _by_pivoting(
    design: Array, x: Array, intercept: bool, l2: float, weight: Array | None
) -> tuple[Array, Array]:
    """Pivoted QR, with each column measured against its size before centring.

    That size sets a column's rounding error, and so what counts as collinear. Weights change
    neither, so they come in afterwards.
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
    if not l2 > (1e5 * EPS * size.max(initial=0.0)) ** 2:  # or else the ridge decides the fit
        _refuse_near_dependence(scaled, intercept, q, r, pivots, rank)
    q, r = q[:, :rank], r[:rank, np.argsort(pivots)]
    if weight is not None and rank:
        roots = np.sqrt(weight)[:, None]
        q, triangle = qr(roots * (q - intercept * (weight @ q / n)), mode="economic")
        q, r = q / roots, triangle @ r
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
    np.subtract(q, q.mean(axis=0) if weight is None else weight @ q / n, out=full[:, 1:])
    return full, np.column_stack([np.zeros(d), to_weights])


def _refuse_near_dependence(
    x: Array, intercept: bool, q: Values, r: Values, pivots: Values, rank: int
) -> None:
    """Each feature must be clearly independent of the earlier ones, or follow from them exactly."""
    from scipy.linalg import solve_triangular

    weak = np.flatnonzero(np.abs(r.diagonal()[:rank]) < _BARELY_INDEPENDENT)
    sound = int(weak[0]) if len(weak) else rank
    kept, rest = x[:, pivots[:sound]], x[:, pivots[sound:]]
    if not rest.size:
        return
    parts = np.zeros((sound, rest.shape[1]))
    for _ in range(2 if sound else 0):  # the second pass takes out the factorisation's own error
        parts += solve_triangular(r[:sound, :sound], q[:, :sound].T @ (rest - kept @ parts))
    rounding = 16 * EPS * (max(x.shape[1], 4) + np.abs(parts).sum(axis=0))
    left = rest - kept @ parts
    doubtful = np.linalg.norm(left - intercept * left.mean(axis=0), axis=0) > rounding
    doubtful[0] |= bool(len(weak))
    if doubtful.any():
        first = int(doubtful.argmax())
        shares = np.abs(parts[:, first])
        involved = [pivots[sound + first], *pivots[:sound][shares > 1e-6 * shares.max(initial=0.0)]]
        listed = first_few(sorted(involved), 20)
        raise NoFit(
            f"x's column{'s' * (len(involved) > 1)} {listed} (from 0) cannot be told from a"
            " combination of one another and a constant, but for the last digits, so rounding error"
            " would decide the fit. Centre a feature before taking its powers, or drop a column",
            columns=sorted(involved),
        )
