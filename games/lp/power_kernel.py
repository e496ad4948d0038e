"""The compiled turns of ℓp play for p ≠ 2. The plain loop calls the same `respond`."""

import numpy as np

from ..arrays import Array, Indices
from ..compiled import compiled, inlined, report_gap
from . import enclosure, forces
from .newton import fit, minimise, residuals
from .stiff import dot

residual = inlined(forces.residual)


@inlined
def _aim(
    a: Array, scaled: Array, c: Array, p: float, row: int, leverage: float,
    peak: float, lo: float, hi: float,
) -> float:  # fmt: skip
    """A row's best report, all in the frame's units, or NaN if a fit failed.

    `c` goes from the fit of the reports `scaled` to the fit after the move. The answer is a bound
    if the fit there still falls short of the peak. Otherwise it comes from the force f that holds
    the prediction at the peak: r = t + ψ⁻¹(f). Whichever is likelier is tried first.
    """
    before, own = scaled[row], np.empty(len(c))
    for j in range(len(c)):
        own[j] = a[j, row]
    pull = peak - dot(own, c)
    report = hi if pull > 0 else lo
    converged, found = True, False
    if abs(pull) > leverage * abs(report - before):
        scaled[row] = report
        converged = fit(a, scaled, p, c)
        found = (peak - dot(own, c)) * pull >= 0
    if converged and not found:
        scaled[row] = peak
        e = residuals(a, scaled, c)
        converged, force = minimise(a, e, c, len(scaled), p, row, np.empty((2, 0)), 1.0)
        wanted = peak if np.isnan(force) else peak + residual(force, p)
        report = min(max(wanted, lo), hi)
        if converged and (report != wanted or np.isnan(force)):
            scaled[row] = report
            converged = fit(a, scaled, p, c)
    scaled[row] = before
    return report if converged else np.nan


@compiled
def respond(
    a: Array, scaled: Array, c: Array, p: float, origin: float, unit: float,
    row: int, leverage: float, peak: float, lo: float, hi: float,
) -> float:  # fmt: skip
    """`_aim` in the data's own units, in which a bound comes back exactly."""
    low, high = (lo - origin) / unit, (hi - origin) / unit
    report = _aim(a, scaled, c, p, row, leverage, (peak - origin) / unit, low, high)
    if np.isnan(report):
        return report
    return (
        lo if report == low else hi if report == high else min(max(report * unit + origin, lo), hi)
    )


@compiled
def sweep(
    a: Array, q: Array, scaled: Array, c: Array, p: float, origin: float, unit: float,
    reports: Array, leverage: Array, peaks: Array, lo: Array, hi: Array,
    order: Indices, first: int, last: int, tol: float, fits: int, turns: Indices, moves: Array,
) -> tuple[int, int]:  # fmt: skip
    """`Board.sweep`, for about `fits` refits. Returns the next turn, or −1 if a fit failed, and the
    number of moves.

    While `behind`, `c` is an earlier fit and an enclosure holds the present one. A turn that the
    enclosure decides needs no refit.
    """
    box, behind = enclosure.empty(len(c)), False
    many_rows = len(scaled) > 50 * len(c)
    count = before_pass = 0
    turn, place = first, first % len(order)
    while turn < last and count < len(turns) and fits > 0:
        row = order[place]
        z, report = dot(q[row], c), reports[row]
        miss = (peaks[row] - origin) / unit - z
        pull = peaks[row] - (z * unit + origin)
        decided = True
        if behind and leverage[row] > 0:
            pull = enclosure.least_pull(box, q[row], miss) * unit
            decided = abs(pull) > tol
        if decided and report_gap(pull, report, lo[row], hi[row]) > tol and leverage[row] > 0:
            report = hi[row] if pull > 0 else lo[row]
            decided = many_rows and abs(pull) > 2 * leverage[row] * abs(report - reports[row])
            if decided:
                if not behind:
                    enclosure.anchor(box, a, scaled, c, p, leverage)
                after = (report - origin) / unit - z
                decided = enclosure.widen(box, q[row], scaled[row] - z, after, p)
                decided = decided and enclosure.least_pull(box, q[row], miss) * pull > 0
                behind = behind or decided
        if not decided:
            fits -= 1
            if behind:  # catch up, and take the turn again
                behind = False
                if not fit(a, scaled, p, c):
                    return -1, count
                continue
            report = respond(
                a, scaled, c, p, origin, unit, row, leverage[row], peaks[row], lo[row], hi[row]
            )
            if np.isnan(report):
                return -1, count
        if report != reports[row]:
            reports[row], scaled[row] = report, (report - origin) / unit
            turns[count], moves[count] = turn, report
            count += 1
        turn, place = turn + 1, place + 1
        if place == len(order):
            if count == before_pass:
                break
            place, before_pass = 0, count
    return -1 if behind and not fit(a, scaled, p, c) else turn, count
