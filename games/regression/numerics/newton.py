"""Newton's method for any loss whose force is continuous, with an elastic net, compiled.

The design `a` holds the n data rows, then any ridge rows, then a lasso row for each entry of `l1`.
The lasso rows' scores are the last coordinates. `weight` has each data row's, or is empty if all
are 1.

The fit is where the rows' forces balance. A ridge row pulls its score to zero in proportion, and
a lasso row with the constant force `l1`, which falls to zero across the tiny width `ZONE`.

Scores are updated, not recomputed, and a loss of residuals has them measured from the reports. So
tiny residuals keep their digits: near p = 1, one of 1e-12 still has a quarter of the full force.
"""

from typing import cast

import numpy as np

from ....support.arrays import EPS, Array
from ....support.compiled import compiled, inlined, vectorised
from .algebra import add, cholesky, combine, dot, graded, gram, solve
from .forces import ABOVE, BELOW, BY_RESIDUAL, GREATEST, LEAST, STEEPNESS, evaluate

ZONE = 1e-13
#: A score is known to within this.
MARGIN = 1e-10
# NumPy's integers, since Numba would compile a kernel again for each literal that it is given.
NO_PIN, FEW_STEPS, MANY_STEPS = (cast(int, np.intp(number)) for number in (-1, 60, 1000))
_STEP_TOL = 2e-11
_FAR_SCORE = 20.0
_STEEP = 90.0  # no loss has a tangent this many times its secant, but a row that overstates has


@inlined
def evaluate_rows(
    loss: Array, l1: Array, weight: Array, reports: Array, scores: Array, pin: int, out: Array
) -> None:
    """`forces.evaluate` by weight, and for the penalty's rows too. Row `pin` only lends a slope."""
    evaluate(loss, reports, scores, out)
    _complete(l1, weight, len(reports), scores, pin, out)


@vectorised
def _complete(l1: Array, weight: Array, n: int, scores: Array, pin: int, out: Array) -> None:
    first = len(scores) - len(l1)
    for i in range(n, first):
        out[0, i], out[1, i], out[2, i] = -scores[i], 1.0, 1.0
    for j in range(len(l1)):
        score = scores[first + j]
        secant = l1[j] / max(abs(score), ZONE)
        tangent = secant if abs(score) <= ZONE else 1e-14 * min(secant, l1[j])
        out[0, first + j], out[1, first + j], out[2, first + j] = -score * secant, tangent, secant
    if pin >= 0:
        out[0, pin], out[1, pin] = 0.0, min(out[1, pin], 1.0)
    for kind in range(3):
        for i in range(len(weight)):
            out[kind, i] *= weight[i]


@vectorised
def _slopes(
    values: Array, hint: Array, n: int, weight: Array, slope: Array
) -> tuple[float, float, bool]:
    """Write the slopes for Newton's step. Returns the secant and the residual of the data row
    that pulls hardest, and whether any row is far steeper than its force suggests.

    Where a force flattens out, its tangent overshoots a residual that is heading for zero. So the
    slope moves to the secant and beyond as the force that the last step predicted, `hint`, falls
    short of the real one. This is the primal-dual linearisation of force = secant · residual.
    """
    force, tangent, secant = values[0], values[1], values[2]
    steep = 0
    for i in range(len(slope)):
        steep += tangent[i] > _STEEP * secant[i]
        doubt = 1 - max(min(hint[i] / force[i], 1.0), -1.0) if hint[i] * force[i] != 0 else 0.0
        slope[i] = tangent[i] + doubt * max(secant[i] - tangent[i], 0.0)
    hardest, most = 0, 0.0
    for i in range(n):
        if abs(force[i]) > most:
            hardest, most = i, abs(force[i])
    share = 1.0
    if len(weight):  # rounding errors add in squares, so one heavy row among many matters less
        share = min(np.sqrt(dot(weight, weight) / n) / weight[hardest], 1.0)
    return share * secant[hardest], most / secant[hardest], steep > 0


@inlined
def _factor(a: Array, slope: Array, lower: Array) -> float:
    """Factor the Hessian. Returns its least pivot, or 0 if one has lost nearly all its digits."""
    gram(a, slope, lower)
    return _least_pivot(lower) if cholesky(lower) else -1.0


@compiled
def _least_pivot(lower: Array) -> float:
    least = np.inf
    for j in range(len(lower)):
        pivot, diagonal = lower[j, j] * lower[j, j], 0.0
        for i in range(j + 1):
            diagonal += lower[j, i] * lower[j, i]
        least = min(least, pivot if pivot > 1e-13 * diagonal else 0.0)
    return least


@vectorised
def _net_and_gross(column: Array, force: Array) -> tuple[float, float]:
    """The sum of the forces along a coordinate, and the sum of their sizes."""
    net, gross = 0.0, 0.0
    for i in range(len(force)):
        net += column[i] * force[i]
        gross += abs(column[i] * force[i])
    return net, gross


@inlined
def _direction(
    a: Array, lower: Array, force: Array, first: int, noise: float, pin: int, miss: float
) -> tuple[Array, float]:
    """Newton's step, and the force with which row `pin`, if any, moves its score by `miss`.

    A net force below `noise` times the sum of its terms is rounding error, and counts as zero.
    The lasso's rows, from `first` on, are summed apart: where weights tie, their forces cancel, and
    their rounding error would swamp a row that is fitted almost exactly.
    """
    k = len(a)
    net, gross, own = np.empty(k), np.empty(k), np.zeros(k)
    for j in range(k):
        net[j], gross[j] = _net_and_gross(a[j], force[:first])
        lasso, size = _net_and_gross(a[j, first:], force[first:])
        if abs(lasso) > noise * size:
            net[j], gross[j] = net[j] + lasso, gross[j] + size
    held, response = 0.0, own
    if pin >= 0:
        for j in range(k):
            own[j] = a[j, pin]
        response = solve(lower, own)
        held = (miss - dot(response, net)) / dot(response, own)
        add(net, held, own)
    for j in range(k):
        if abs(net[j]) <= noise * gross[j]:
            net[j] = 0.0
    step = solve(lower, net)
    if pin >= 0:
        extra = (miss - dot(step, own)) / dot(response, own)
        add(step, extra, response)
        held += extra
    return step, held


@vectorised
def _outcome(
    shift: Array, length: float, slope: Array, before: Array, after: Array, first: int
) -> tuple[float, float, bool]:
    """After a step: the change in the rate of descent, the size of the forces that the step did
    not foresee, and whether a row is still on the move in a steep place, where a tiny step is no
    sign of the end. The lasso's rows are those from `first` on.
    """
    change, error, restless = 0.0, 0.0, 0
    old, new, tangent, secant = before[0], after[0], after[1], after[2]
    for i in range(len(shift)):
        change += shift[i] * (new[i] - old[i])
        error += (new[i] - old[i] + length * slope[i] * shift[i]) ** 2
        restless += (tangent[i] < 0.5 * slope[i]) & (abs(new[i]) > abs(old[i]) * (1 + 1e-15))
        restless += (tangent[i] > _STEEP * secant[i]) & (abs(new[i] - old[i]) > 1e-10 * secant[i])
    for i in range(first, len(shift)):  # a weight that left zero, or came to it, or crossed it
        surprise = abs(new[i] - old[i] + length * slope[i] * shift[i])
        restless += surprise > 1e-9 * max(abs(old[i]), abs(new[i]))
    return change, np.sqrt(error), restless > 0


@vectorised
def _extent(shift: Array, slope: Array, tol: float) -> tuple[float, float]:
    """The rate of descent along a step, and its largest shift if that may be above `tol`."""
    descent, squares = 0.0, 0.0
    for i in range(len(shift)):
        descent += slope[i] * shift[i] * shift[i]
        squares += shift[i] * shift[i]
    if not squares > tol * tol:
        return descent, np.sqrt(squares)
    largest = 0.0
    for i in range(len(shift)):
        if abs(shift[i]) > largest:
            largest = abs(shift[i])
    return descent, largest


@compiled
def minimise(
    loss: Array, a: Array, l1: Array, weight: Array, reports: Array, scores: Array, c: Array,
    pin: int, miss: float, steps: int,
) -> float:  # fmt: skip
    """Move the coordinates `c` and their `scores` to the optimum. NaN if `steps` are too few.

    If `pin` ≥ 0, that row's score is moved by `miss` and held there, from a `c` at which the other
    forces leave only that row's to balance. It returns the force that this takes, per weight.
    """
    k, m = a.shape
    now, then, lower = np.empty((3, m)), np.empty((3, m)), np.empty((k, k))
    slope, hint, trial = np.empty(m), np.zeros(m), np.empty(m)
    first, tol, reach, idle = m - len(l1), _STEP_TOL / loss[STEEPNESS], 0.0, 0
    noise = 8 * EPS * loss[STEEPNESS]
    evaluate_rows(loss, l1, weight, reports, scores, pin, now)
    for _ in range(steps):
        secant, residual, steep = _slopes(now, hint, len(reports), weight, slope)
        for j in range(len(l1) if reach else 0):
            slope[first + j] = max(slope[first + j], l1[j] / reach)
        design, turn, least = a, lower, _factor(a, slope, lower)
        # Rounding error grows with the hardest force, and moves the fit by that over `least`.
        ill_conditioned = steep or not least > min(1e-5 * max(residual, 1.0), 0.05) * secant
        if ill_conditioned:
            for i in range(m):  # rounding error follows the forces' sizes, however steep they are
                trial[i] = min(slope[i], _STEEP * now[2, i])
            turn, design = graded(a, trial)
            if _factor(design, slope, lower) < 0:
                break
        step, held = _direction(design, lower, now[0], first, noise, pin, miss)
        shift = combine(design, step)
        descent, largest = _extent(shift, slope, tol)
        if not descent < np.inf:
            break
        # A step along collinear features costs only a slight lasso, which the search cannot feel.
        limit = 0.0 if reach else 4 * (np.sqrt(dot(c, c)) + np.sqrt(m) * max(residual, 1.0))
        reach = (
            limit if ill_conditioned and dot(shift[first:], shift[first:]) > limit * limit else 0.0
        )
        if reach:
            continue

        # Search along the step for the point where the rate of descent has about vanished.
        length = 1.0 if miss != 0 else min(1.0, 4 * max(residual, 1.0) / largest)
        short, long, at_short, at_long, kink, settled = 0.0, np.inf, 1.0, -np.inf, -1, False
        for attempt in range(200):
            for i in range(m):
                trial[i] = scores[i] + length * shift[i]
            jump = 0.0
            if kink >= 0:
                trial[kink], jump = 0.0, l1[kink - first] * abs(shift[kink]) / descent
            evaluate_rows(loss, l1, weight, reports, trial, pin, then)
            change, error, restless = _outcome(shift, length, slope, now, then, first)
            if attempt == 0 and length == 1 and not restless:
                settled = largest <= tol or (not ill_conditioned and error <= 0.1 * tol * least)
            rate = 1 + change / descent
            if settled or miss != 0 or -0.05 - jump <= rate <= 0.2 + jump:
                break
            if long - short <= 1e-12 * length or attempt == 199 or (rate > 0 and length > 1e30):
                break
            if rate > 0:
                short, at_short = length, rate - jump
            else:
                long, at_long = length, rate + jump
            if long == np.inf:
                length *= 2.0
            else:
                share = at_short / (at_short - at_long) if attempt % 2 == 0 else 0.5
                length = short + (long - short) * (min(share, 0.9) if share > 0.1 else 0.1)
            # The optimum is often exactly where a weight vanishes, so try the nearest such place.
            kink, aim, nearest = -1, length, np.inf
            for i in range(first, m):
                place = -scores[i] / shift[i]
                ahead = abs(scores[i]) > ZONE and short < place < min(long, 2 * aim)
                if ahead and abs(place - aim) < nearest:
                    kink, length, nearest = i, place, abs(place - aim)

        add(c, length, combine(turn, step) if ill_conditioned else step)
        for j in range(len(l1)):  # or a long step's rounding takes a weight out of its zone
            c[k - len(l1) + j] = trial[first + j]
        for i in range(m):
            scores[i], hint[i] = trial[i], now[0, i] - slope[i] * shift[i]
        # Where collinear weights tie, one can cross the edge of its zone and back for ever.
        idle = idle + 1 if len(l1) and length * largest <= 10 * ZONE else 0
        if settled or idle > 8 + 2 * len(l1):
            return float(held - slope[pin] * miss) / (weight[pin] if len(weight) else 1.0)
        now, then, miss = then, now, 0.0
    return np.nan


@vectorised
def _start(
    loss: Array, a: Array, reports: Array, c: Array, pin: int, target: float
) -> tuple[Array, Array, float]:
    """The reports, the scores and the miss from which `minimise` begins."""
    scores = combine(a, c)
    miss = target - scores[pin] if pin >= 0 else 0.0
    if loss[BY_RESIDUAL]:
        add(scores[: len(reports)], -1.0, reports)
        reports = np.zeros(len(reports))
    return reports, scores, miss


def fit(
    loss: Array, a: Array, l1: Array, weight: Array, reports: Array, c: Array,
    pin: int, target: float, steps: int,
) -> float:  # fmt: skip
    """`minimise` from `c` for `reports`, with row `pin`, if it is not −1, held at `target`."""
    reports, scores, miss = _start(loss, a, reports, c, pin, target)
    return minimise(loss, a, l1, weight, reports, scores, c, pin, miss, steps)


@vectorised
def is_firm(loss: Array, a: Array, l1: Array, reports: Array, c: Array) -> bool:
    """Whether the fit `c` is surely the only one, and has not run off towards infinity.

    It is if the rows whose force would answer a small shift span every direction.
    """
    if min(loss[ABOVE], -loss[BELOW], loss[GREATEST], -loss[LEAST]) == np.inf:
        return True
    firm, n = combine(a, c), len(reports)
    for i in range(n):
        error, edge = reports[i] - firm[i], not loss[LEAST] < reports[i] < loss[GREATEST]
        within = loss[BELOW] + MARGIN < error < loss[ABOVE] - MARGIN
        firm[i] = within and not (edge and abs(firm[i]) > _FAR_SCORE)
    for i in range(n, len(firm)):
        firm[i] = i < len(firm) - len(l1) or abs(firm[i]) < ZONE * (1 - 1e-2)
    return dot(firm, firm) == len(firm) or _factor(a, firm, np.empty((len(c), len(c)))) > 1e-11
