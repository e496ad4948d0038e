"""The compiled turns of play under a smooth loss. A lone turn calls the same `report_towards`."""

import numpy as np

from ....support.arrays import Array, Indices
from ....support.compiled import compiled, inlined
from ... import board, saturating
from . import enclosure, newton
from .algebra import add, dot
from .forces import ABOVE, BELOW, BY_RESIDUAL, mean, to_reports
from .newton import FEW_STEPS, MANY_STEPS, NO_PIN, is_firm

# Numba optimises a kernel's callees afresh in each caller, so a layer that adds little is inlined.
fit = inlined(newton.fit)
report_gap, spare_force = inlined(board.report_gap), inlined(saturating.spare_force)

#: The rows of the array `per_row`. `LOW` and `HIGH` are the narrowed bounds, and only `TARGET`, the
#: score at the peak, is in the solver's units.
PEAK, TARGET, LO, HI, LOW, HIGH, LEVERAGE, WEIGHT = range(8)
_STAY, _MOVE, _UNSURE = 1, 2, 3


@inlined
def report_towards(
    loss: Array, a: Array, l1: Array, weight: Array, reports: Array, c: Array,
    row: int, leverage: float, target: float, lo: float, hi: float,
) -> float:  # fmt: skip
    """A row's best report, all in the solver's units, or NaN if a fit failed.

    `c` goes from the fit of `reports` to the fit after the move. The answer is a bound if the fit
    there still falls short of the `target`. Otherwise it is the report whose force holds the score
    at the target. Whichever is likelier is tried first.
    """
    before, start, own = reports[row], c.copy(), np.empty(len(c))
    for j in range(len(c)):
        own[j] = a[j, row]
    score, steps = dot(own, c), MANY_STEPS if loss[BY_RESIDUAL] else FEW_STEPS
    report, found = hi if target > score else lo, False
    pull = mean(loss, target) - mean(loss, score)
    if np.isinf(target) or abs(pull) > leverage * abs(report - before):
        reports[row] = report
        converged = not np.isnan(fit(loss, a, l1, weight, reports, c, NO_PIN, 0.0, steps))
        found = converged and (target - dot(own, c)) * (target - score) >= 0
        if not (found or (converged and loss[BY_RESIDUAL])):  # the fit may have run off
            c.fill(0.0)
            add(c, 1.0, start)
    if not found and not np.isinf(target):
        reports[row], work = target if loss[BY_RESIDUAL] else before, np.empty((4, 1))
        work[0, 0] = fit(loss, a, l1, weight, reports, c, row, target, steps)
        work[1, 0], work[2, 0], work[3, 0] = target, lo, hi
        found = not np.isnan(work[0, 0])
        if found:
            to_reports(loss, work[0], work[1], work[2:])
            reports[row] = report = work[0, 0]
            if not lo < report < hi:
                found = not np.isnan(fit(loss, a, l1, weight, reports, c, NO_PIN, 0.0, steps))
    reports[row] = before
    return report if found else np.nan


@compiled
def _verdict(
    loss: Array, per_row: Array, row: int, report: float, score: float,
    origin: float, unit: float, margin: float, may_stick: bool, tol: float,
) -> int:  # fmt: skip
    """What `SmoothBoard.gaps` would make of a row at this score, with the sign of its pull."""
    z = mean(loss, score) * unit + origin
    pull, lo, hi = per_row[PEAK, row] - z, per_row[LO, row], per_row[HI, row]
    if not (abs(pull) > tol and per_row[LEVERAGE, row] > 0):
        return 0
    verdict = _MOVE if report_gap(pull, report, lo, hi) > tol else _STAY
    if verdict == _MOVE:
        side, bound = (1.0, hi) if pull > 0 else (-1.0, lo)
        near, far = (loss[BELOW], loss[ABOVE]) if pull > 0 else (loss[ABOVE], loss[BELOW])
        spare = spare_force(side, report - z, bound - z, near * unit, far * unit)
        if spare < -margin:
            verdict = _STAY
        elif spare <= margin or (may_stick and abs(z - mean(loss, 0.0)) <= margin):
            verdict = _UNSURE
    return verdict if pull > 0 else -verdict


@compiled
def play(
    loss: Array, a: Array, l1: Array, weight: Array, scaled: Array, c: Array,
    origin: float, unit: float, margin: float, may_stick: bool, reports: Array, per_row: Array,
    order: Indices, first: int, last: int, tol: float, fits: int, box: enclosure.Enclosure | None,
    turns: Indices, moves: Array,
) -> tuple[int, int, bool]:  # fmt: skip
    """Play turns for about `fits` refits. Returns the next turn, the number of moves, and whether
    `c` is still the fit. It stops before a turn that needs more care than it can give.

    While `behind`, `c` is an earlier fit and the enclosure `box` holds the present one. A turn that
    it decides needs no refit. Among few rows `box` is None, and Numba compiles nothing for it.
    """
    behind, own = False, np.empty(len(c))
    count = before_pass = 0
    turn, place = first, first % len(order)
    while turn < last and count < len(turns) and fits > 0:
        row = order[place]
        for j in range(len(c)):
            own[j] = a[j, row]
        score, report, copies = dot(own, c), reports[row], per_row[WEIGHT, row]
        leverage = copies * per_row[LEVERAGE, row]
        least = most = score
        if box is not None and behind:
            least, most = enclosure.score_range(box, own, score)
        verdict = _verdict(loss, per_row, row, report, least, origin, unit, margin, may_stick, tol)
        decided = not behind or not leverage
        if not decided and most - least < loss[ABOVE] and not (may_stick and least * most < 0):
            other = _verdict(loss, per_row, row, report, most, origin, unit, margin, may_stick, tol)
            decided = verdict == other and 0 < abs(verdict) < _UNSURE
        if decided and abs(verdict) == _UNSURE:
            break
        if decided and abs(verdict) == _MOVE:
            decided = False
            if box is not None:
                report, target = per_row[HIGH if verdict > 0 else LOW, row], per_row[TARGET, row]
                after = (report - origin) / unit
                pull = mean(loss, target) - mean(loss, score)
                if abs(pull) > 2 * leverage * abs(after - scaled[row]):
                    if not behind:
                        enclosure.anchor(box, loss, a, l1, weight, scaled, c, per_row[LEVERAGE])
                    if enclosure.widen(box, loss, own, copies, score, scaled[row], after):
                        least, most = enclosure.score_range(box, own, score)
                        decided = most < target if verdict > 0 else least > target
                        behind = behind or decided
        if not decided:
            fits -= 1
            if box is not None and behind:  # catch up, and take the turn again
                behind = False
                if np.isnan(fit(loss, a, l1, weight, scaled, c, NO_PIN, 0.0, MANY_STEPS)):
                    return turn, count, False
                continue
            lo, hi, before = per_row[LOW, row], per_row[HIGH, row], scaled[row]
            low, high, target = (lo - origin) / unit, (hi - origin) / unit, per_row[TARGET, row]
            scaled[row] = best = report_towards(
                loss, a, l1, weight, scaled, c, row, leverage, target, low, high
            )
            if np.isnan(best) or not is_firm(loss, a, l1, scaled, c):
                scaled[row] = before
                return turn, count, False
            report = min(max(best * unit + origin, lo), hi)
            report = lo if best == low else hi if best == high else report
        if report != reports[row]:
            reports[row] = report
            turns[count], moves[count] = turn, report
            count += 1
        scaled[row] = (report - origin) / unit
        turn, place = turn + 1, place + 1
        if place == len(order):
            if count == before_pass:
                break
            place, before_pass = 0, count
    if (
        box is not None
        and behind
        and np.isnan(fit(loss, a, l1, weight, scaled, c, NO_PIN, 0.0, MANY_STEPS))
    ):
        return turn, count, False
    return turn, count, True
