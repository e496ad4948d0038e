"""One row's exact best response, when predictions are linear in the reports."""

from ..board import SolverError, report_gap
from ..costs import best_report


def aimed_report(report: float, miss: float, slope: float, lo: float, hi: float) -> float:
    """The report that takes a prediction nearest to its peak, which is `miss` above it.

    The prediction moves by `slope` times the report. Numba can compile this and the next two.
    """
    return min(max(report + miss / slope, lo), hi)


def free_reply(
    report: float, miss: float, slope: float, lo: float, hi: float
) -> tuple[float, float]:
    """The best report and the gap of one row that lies for free."""
    if not slope:
        return report, 0.0
    gap = report_gap(miss if slope > 0 else -miss, report, lo, hi)
    return aimed_report(report, miss, slope, lo, hi), gap


def costly_reply(
    report: float, label: float, miss: float, slope: float, lo: float, hi: float,
    power: float, over: float, under: float, lie_cost: float, lie_power: float,
) -> tuple[float, float]:  # fmt: skip
    """`free_reply` for any `CostTerms`. The gap is the move it would make at full influence."""
    best = best_report(report, label, miss, slope, lo, hi, power, over, under, lie_cost, lie_power)
    if best == report:
        return best, 0.0
    size = abs(slope) if slope else 1.0
    wanted = best_report(
        report, label, miss, slope / size, lo, hi, power, over, under, lie_cost / size, lie_power
    )
    return best, max(abs(wanted - report), abs(slope * (best - report)))


def unsettled() -> SolverError:
    """The error for a bounded least-squares problem that ran out of iterations."""
    return SolverError("the bounded least-squares problem of a best response did not settle")
