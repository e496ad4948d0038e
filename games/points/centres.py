"""Rules for points, and their benchmark: the best point by mean distance, or any other risk."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import EPS, Array, checked_weights, common_index, finite
from ..advice.exact import Weights
from ..advice.quantiles import upper_quantile
from ..board import SolverError
from ..mechanism import STRATEGYPROOF, Guarantee, LeastRisk, Mechanism
from ..setting import Setting

_MOST_STEPS = 500
#: Points this close, as a share of their typical distance, count as one.
_COINCIDENT = 1e-13


class PointRule(Mechanism, claims={"on_points": ()}):
    """A rule for points. It also takes labels that are numbers, as points on a line."""

    q: float | None = 1.0
    bounded = False
    dimensions: int | None = 2

    def on_points(self) -> Mechanism:
        return self

    def least_risk(self, setting: Setting, q: float) -> float:
        return least_point_risk(setting, q)

    def _strategyproof(self, setting: Setting) -> Guarantee:
        """The guarantee of a rule that takes a median in each coordinate."""
        known = setting.row_each or setting.cost_table.built_in.all()
        peaked = setting.single_peaked and known and np.array_equal(setting.peaks, setting.y)
        one_point_each = setting.dimensions or setting.row_each
        applies = one_point_each and (setting.default_preferences or peaked)
        conditions = "each agent holds one point, wants every coordinate near it, and lies for free"
        return Guarantee(STRATEGYPROOF, conditions, bool(applies))


def reported_points(
    y: ArrayLike | None, sample_weight: ArrayLike | None = None
) -> tuple[Array, tuple[int, ...], Array | None]:
    """The `y` given to `fit` as agents × coordinates, the shape of one entry, and the weights."""
    common_index(y=y, sample_weight=sample_weight)
    given = np.empty(0) if y is None else finite(y, "y")
    if given.ndim not in (1, 2) or not given.size:
        raise ValueError(f"y must hold a point in each row, and at least one, not {given.shape}")
    weight = checked_weights(sample_weight, len(given))
    return given.reshape(len(given), -1), given.shape[1:], weight


def lengths(vectors: Array) -> Array:
    """The Euclidean length of each row."""
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))


def risk_at(points: Array, place: Array, q: float, weight: Array | None = None) -> float:
    """The mean of the distances from `place` to the power `q`, or the largest if `q` is inf."""
    distances = lengths(points - place)
    with np.errstate(over="ignore"):
        return float(distances.max() if q == math.inf else np.average(distances**q, weights=weight))


def least_point_risk(setting: Setting, q: float) -> LeastRisk:
    """The least risk of any one point. Labels that are numbers count as points on a line."""
    points, weight = setting.y.reshape(-1, setting.dimensions or 1), setting.sample_weight
    points = points - points[0]
    least = setting.remember(
        ("best point", q), lambda: risk_at(points, best_point(points, q, weight), q, weight)
    )
    return LeastRisk(least, "point" if setting.dimensions else "constant")


def best_point(points: Array, q: float, weight: Array | None = None) -> Array:
    """A point that minimises `risk_at`."""
    if q == 1:
        return geometric_median(points, weight)
    if q == 2:
        return np.asarray(np.average(points, axis=0, weights=weight))
    if not (size := np.ptp(points, axis=0).max()):
        return np.array(points[0])
    if points.shape[1] > len(points):  # the best point lies in their span
        span = np.linalg.qr((points - points[0]).T)[0]
        return np.asarray(points[0] + span @ best_point((points - points[0]) @ span, q, weight))
    scaled = (points - points[0]) / size
    found = _ball_centre(scaled) if q == math.inf else _power_centre(scaled, q, weight)
    return np.asarray(points[0] + size * found)


def upper_median(values: Array, weight: Array | None) -> float:
    """The largest value with at least half the weight at or above it."""
    if weight is None:
        return float(np.partition(values, len(values) // 2)[len(values) // 2])
    return upper_quantile(values, Weights.of(weight))


def geometric_median(points: Array, weight: Array | None = None) -> Array:
    """The point of least total distance, by weight. Where a segment ties, its upper end.

    Newton's method, with a test of the nearest of the points, where there is a kink.
    """
    if (median := _median_if_collinear(points, weight)) is not None:
        return median
    mass = np.ones(len(points)) if weight is None else weight / weight.mean()
    origin = np.partition(points, len(points) // 2, axis=0)[len(points) // 2]
    centred = points - origin
    near = _COINCIDENT * float(np.median(lengths(centred)))
    place = np.zeros_like(origin)
    tested = set()
    for _ in range(_MOST_STEPS):
        offsets = place - centred
        distances = lengths(offsets)
        nearest = int(distances.argmin())
        if distances[nearest] < 1e-3 * np.abs(place).max():  # or the way to it would lose digits
            origin, place = points[nearest], offsets[nearest]
            centred = points - origin
        if nearest not in tested:
            tested.add(nearest)
            if (away := _step_from_kink(centred[nearest] - centred, mass, near)) is None:
                return np.array(points[nearest])
            if _rise(offsets, distances, mass, centred[nearest] + away - place) < 0:
                place = centred[nearest] + away
                continue
        if distances[nearest] <= near:
            break
        step = _newton_step(offsets, distances, mass)
        place = place + step
        if np.abs(step).max() <= max(near / 100, 1e-9 * distances[nearest]):
            break
    else:
        raise SolverError(f"the geometric median was not found in {_MOST_STEPS} steps")
    return np.asarray(origin + place)


def _median_if_collinear(points: Array, weight: Array | None) -> Array | None:
    """The upper median along the line that holds every point, if one does."""
    offsets = points - points[0]
    distances = lengths(offsets)
    if not (reach := distances.max()):
        return np.array(points[0])
    line = offsets[distances.argmax()] / reach
    along = offsets @ line
    if lengths(offsets - np.outer(along, line)).max() > 16 * EPS * np.abs(points).max():
        return None
    along *= np.sign(line[np.argmax(np.abs(line) > 1e-9)])
    return np.array(points[np.argmax(along == upper_median(along, weight))])


def _step_from_kink(offsets: Array, mass: Array, near: float) -> Array | None:
    """Vardi and Zhang's step away from one of the points, or None if that point is the median."""
    distances = lengths(offsets)
    apart = distances > near
    pulls = mass[apart] / distances[apart]
    slope, here = pulls @ offsets[apart], mass[~apart].sum()
    if (steepness := math.sqrt(slope @ slope)) <= here * (1 + 8 * EPS):
        return None
    return np.asarray(-slope * (1 - here / steepness) / pulls.sum())


def _rise(offsets: Array, distances: Array, mass: Array, step: Array) -> float:
    """How much a step adds to the total distance, without subtracting two totals."""
    both = lengths(offsets + step) + distances
    return float(((2 * offsets + step) @ step * mass / np.where(both, both, 1.0)).sum())


def _newton_step(offsets: Array, distances: Array, mass: Array) -> Array:
    """Newton's step, shortened until it descends. It is zero if none does."""
    if offsets.shape[1] > len(offsets):  # the step lies in their span
        span = np.linalg.qr(offsets.T)[0]
        return np.asarray(span @ _newton_step(offsets @ span, distances, mass))
    pulls, units = mass / distances, offsets / distances[:, None]
    slope = pulls @ offsets
    if np.abs(slope).max() <= 2 * EPS * len(pulls):
        return np.zeros_like(slope)
    firmness = pulls.sum() * np.eye(len(slope))
    curvature = firmness - units.T / (distances / mass) @ units
    step: Array = -np.linalg.solve(curvature + 1e-14 * firmness, slope)
    for _ in range(80):
        if (rise := _rise(offsets, distances, mass, step)) <= 0.1 * (slope @ step):
            # Along a flat valley, rounding alone may seem to descend for ever.
            real = -rise > EPS * len(pulls) * np.abs(step).max()
            return step if real else np.zeros_like(step)
        step = step / 2
    return np.zeros_like(slope)


def _ball_centre(points: Array) -> Array:
    """The centre of the smallest ball around the points, by an active set on its dual."""
    support, weights = np.array([0]), np.array([1.0])
    for _ in range(_MOST_STEPS + 10 * points.shape[1]):
        centre: Array = weights @ points[support]
        distances = lengths(points - centre)
        if distances.max() <= distances[support].max() * (1 + 1e-13):
            return centre
        support, weights = np.append(support, distances.argmax()), np.append(weights, 0.0)
        while True:
            change, whole = _towards_circumcentre(points[support], weights)
            shares = np.full(len(weights), np.inf)
            np.divide(weights, -change, out=shares, where=change < 0)
            if whole and shares.min() >= 1:
                weights = weights + change
                break
            kept = np.arange(len(weights)) != shares.argmin()
            support, weights = support[kept], (weights + shares.min() * change)[kept]
    raise SolverError("the smallest ball around the points was not found")


def _towards_circumcentre(corners: Array, weights: Array) -> tuple[Array, bool]:
    """The change of `weights` that leads to the corners' circumcentre, and whether there is one.

    If there is none, the change leaves the centre where it is and raises the dual's value.
    """
    edges = corners[1:] - corners[0]
    squares = lengths(edges) ** 2
    left, sizes, _ = np.linalg.svd(edges)
    if len(sizes) < len(edges) or (len(sizes) and sizes[-1] <= 1e-12 * sizes[0]):
        idle = left[:, -1] * math.copysign(1, left[:, -1] @ squares)
        return np.append(-idle.sum(), idle), False
    shares = left @ (left.T @ squares / (2 * sizes**2))
    return np.append(1 - shares.sum(), shares) - weights, True


def _power_centre(points: Array, q: float, weight: Array | None) -> Array:
    """The best point for 1 < q < ∞, from whichever of the centres for 1, 2 and ∞ is best."""
    from scipy.optimize import minimize

    mass = 1.0 if weight is None else weight / weight.mean()

    def norm(place: Array) -> tuple[float, Array]:
        offsets = place - points
        distances = lengths(offsets)
        shares = mass * (distances / distances.max()) ** q
        value = distances.max() * shares.mean() ** (1 / q)
        pulls = shares / np.where(distances, distances, 1.0) ** 2
        return float(value), value * (pulls @ offsets) / shares.sum()

    centres = (best_point(points, p, weight) for p in (1, 2, math.inf))
    start = min(centres, key=lambda centre: norm(centre)[0])
    return np.asarray(minimize(norm, start, jac=True, method="BFGS", options={"gtol": 1e-12}).x)
