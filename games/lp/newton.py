"""Newton's method for min Σ|e|^p / p + ridge, compiled, for every p > 1.

The design `a` is a frame's `columns`: the first n rows are data and the rest carry the ridge
penalty. A row with residual e pulls on the fit with the force ψ(e) = sign(e)·|e|^(p−1), and the fit
is where the forces balance. Residuals are updated, not recomputed, so that tiny ones keep their
digits: near p = 1 a residual of 1e-12 still has a quarter of the full force.
"""

import numpy as np

from ..arrays import EPS, Array
from ..compiled import compiled, inlined, vectorised
from .stiff import add, cholesky, combine, dot, graded, gram, solve

_STEP_TOL = 2e-11
_MAX_STEPS = 1000


@compiled
def linear_zone(p: float) -> float:
    """Below this residual ψ is taken as linear, which keeps its slope finite and positive."""
    return float(max(1e-12, 1e-250 ** (1 / (p - 1))))


@vectorised
def secants(e: Array, p: float, zone: float, out: Array) -> None:
    """Write ψ(e) / e, taking ψ as linear within `zone` of zero. Common powers are quicker."""
    if p == 1:
        for i in range(len(e)):
            out[i] = 1 / max(abs(e[i]), zone)
    elif p == 1.5:
        for i in range(len(e)):
            out[i] = 1 / np.sqrt(max(abs(e[i]), zone))
    elif p == 2:
        out.fill(1.0)
    elif p == 3:
        for i in range(len(e)):
            out[i] = max(abs(e[i]), zone)
    else:
        for i in range(len(e)):
            out[i] = max(abs(e[i]), zone) ** (p - 2)


@inlined
def _overstated(miss: float, gain: float, below: float, above: float) -> float:
    """r − z = `gain` · (t − z), as far as `below` ≤ r − t ≤ `above` allows."""
    return min(max(gain * miss, miss + below), miss + above)


@vectorised
def _evaluate(
    e: Array, n: int, p: float, room: Array, gain: float, lie: Array, secant: Array
) -> None:
    """Write each row's r − z to `lie`, and ψ(r − z) / (r − z) to `secant`."""
    for i in range(len(e)):
        lie[i] = e[i]
    for i in range(room.shape[1]):
        lie[i] = _overstated(e[i], gain, room[0, i], room[1, i])
    secants(lie[:n], p, linear_zone(p), secant)
    for i in range(n, len(e)):
        secant[i] = 1.0


@vectorised
def _slopes(
    lie: Array, secant: Array, hint: Array, n: int, p: float, force: Array, slope: Array
) -> None:
    """Write the forces, and the slopes that Newton's step gives them.

    Below p = 2 the tangent overshoots a residual that is heading for zero. So the slope moves from
    the tangent to the secant and beyond as the force that the last step predicted, `hint`, falls
    short of the real one. This is the primal-dual linearisation of |e|^(2−p)·f = e.
    """
    zone = linear_zone(p)
    for i in range(len(lie)):
        force[i] = lie[i] * secant[i]
        slope[i] = secant[i]
    for i in range(n):
        trust = max(min(hint[i] / force[i], 1.0), -1.0) if p < 2 and hint[i] != 0 else 1.0
        slope[i] *= 1 + (p - 2) * trust if abs(lie[i]) > zone and force[i] != 0 else 1.0


@vectorised
def _net_force(column: Array, force: Array) -> tuple[float, float]:
    """The net force along a coordinate, and the sum of its terms' sizes."""
    net = gross = 0.0
    for i in range(len(force)):
        net += column[i] * force[i]
        gross += abs(column[i] * force[i])
    return net, gross


@compiled
def _direction(
    a: Array, lower: Array, force: Array, p: float, pin: int, miss: float
) -> tuple[Array, float]:
    """Newton's step, and the force with which row `pin`, if any, moves its prediction by `miss`.

    A net force within rounding of zero counts as zero, so that lighter coordinates can be heard.
    """
    k = len(a)
    net, gross, own = np.empty(k), np.empty(k), np.zeros(k)
    for j in range(k):
        net[j], gross[j] = _net_force(a[j], force)
    held, response = 0.0, own
    if pin >= 0:
        for j in range(k):
            own[j] = a[j, pin]
        response = solve(lower, own)
        held = (miss - dot(response, net)) / dot(response, own)
        add(net, held, own)
    for j in range(k):
        if abs(net[j]) <= 4 * p * EPS * gross[j]:
            net[j] = 0.0
    step = solve(lower, net)
    if pin >= 0:
        extra = (miss - dot(step, own)) / dot(response, own)
        add(step, extra, response)
        held += extra
    return step, held


@vectorised
def _force_change(shift: Array, lie: Array, secant: Array, force: Array) -> float:
    total = 0.0
    for i in range(len(shift)):
        total += shift[i] * (lie[i] * secant[i] - force[i])
    return total


@vectorised
def _measure(
    shift: Array, slope: Array, lie: Array, secant: Array, n: int, p: float
) -> tuple[float, bool]:
    """The rate of descent along a step, and whether that step is the last one needed.

    It is if each row moves too little to matter, or so little for its residual that its slope is
    all but exact. Below p = 2 a row held near zero residual leaves by steps that start tiny, so
    each step must also be small beside its row's residual.
    """
    descent, unsettled = 0.0, 0
    zone, share = linear_zone(p), 0.01 if p < 2 else np.inf
    tol = _STEP_TOL / max(p - 1, 1.0)
    for i in range(len(shift)):
        descent += slope[i] * shift[i] * shift[i]
    for i in range(n):
        moved, size = abs(shift[i]), max(abs(lie[i]), zone)
        slope_error = p * moved / size + abs(slope[i] / ((p - 1) * secant[i]) - 1)
        small = (moved <= tol) | (moved * slope_error <= 1e-13)
        unsettled += (secant[i] != 0) & ~(small & (moved <= share * size))
    return descent, unsettled == 0 and descent < np.inf


@compiled
def minimise(
    a: Array, e: Array, c: Array, n: int, p: float, pin: int, room: Array, gain: float
) -> tuple[bool, float]:
    """Move the coordinates `c` and their residuals `e` to the optimum, and say if that worked.

    If `pin` ≥ 0, that row's residual is brought to zero and held there, and the second value is the
    force that this takes. It is NaN if the row alone decides its prediction.

    If `room` is 2 × n, not 2 × 0, `e` is measured from the peaks t, and each row reports so that
    r − z is `_overstated` by `gain`.
    """
    k, m = a.shape
    lie, secant, force, slope = np.empty(m), np.empty(m), np.empty(m), np.empty(m)
    hint, trial, lower = np.zeros(m), np.empty(m), np.empty((k, k))
    design, turn, stiff, held = a, lower, gain > 1, 0.0
    _evaluate(e, n, p, room, gain, lie, secant)
    for _ in range(_MAX_STEPS if gain == 1 else _MAX_STEPS // 5):
        if pin >= 0:
            secant[pin] = 0.0
        _slopes(lie, secant, hint, n, p, force, slope)
        if not stiff:
            gram(a, slope, lower)
            stiff = cholesky(lower) < (1e-13 if p < 2 else 1e-4)
        if stiff:
            turn, design = graded(a, slope)
            for i in range(room.shape[1]):  # after the grading, which must follow the forces' sizes
                if room[0, i] < (gain - 1) * e[i] < room[1, i]:
                    slope[i] *= gain
            gram(design, slope, lower)
            if cholesky(lower) < 0:
                return pin >= 0, np.nan
        miss = e[pin] if pin >= 0 else 0.0
        step, held = _direction(design, lower, force, p, pin, miss)
        shift = combine(design, step)
        descent, settled = _measure(shift, slope, lie, secant, n, p)
        for i in range(room.shape[1]):
            if abs(_overstated(e[i] - shift[i], gain, room[0, i], room[1, i]) - lie[i]) > 1e-10:
                settled = False

        # Search along the step for the point where the rate of descent has about vanished.
        length, short, long, at_short, at_long = 1.0, 0.0, np.inf, 1.0, -np.inf
        for attempt in range(0 if settled else 200):
            for i in range(m):
                trial[i] = e[i] - length * shift[i]
            _evaluate(trial, n, p, room, gain, lie, secant)
            if pin >= 0:
                secant[pin] = 0.0
            rate = 1 + _force_change(shift, lie, secant, force) / descent
            if miss != 0 or -0.05 <= rate <= 0.2 or long - short <= 1e-12 * length:
                break
            if rate > 0:
                short, at_short = length, rate
            else:
                long, at_long = length, rate
            if attempt == 199 or (rate > 0 and length > 1e30):
                break
            if long == np.inf:
                length *= 2.0
            else:
                share = at_short / (at_short - at_long) if attempt % 2 == 0 else 0.5
                length = short + (long - short) * (min(share, 0.9) if share > 0.1 else 0.1)

        add(c, length, combine(turn, step) if stiff else step)
        for i in range(m):
            e[i] = e[i] - length * shift[i]
            hint[i] = force[i] - slope[i] * shift[i]
        if pin >= 0:
            e[pin] = 0.0
        if settled:
            return True, held
    return False, held


@compiled
def residuals(a: Array, reports: Array, c: Array) -> Array:
    """r − z on the data rows, and −z on the ridge rows."""
    e = combine(a, c)
    for i in range(len(e)):
        e[i] = -e[i]
    add(e[: len(reports)], 1.0, reports)
    return e


@compiled
def fit(a: Array, reports: Array, p: float, c: Array) -> bool:
    """Move `c` to the fit of `reports`. Returns whether it converged."""
    e = residuals(a, reports, c)
    no_pin = int(np.intp(-1))  # for a literal −1, Numba would compile `minimise` a second time
    return minimise(a, e, c, len(reports), p, no_pin, np.empty((2, 0)), 1.0)[0]
