"""Whether a fit exists, when reports lie at the edge of what the loss's mean can reach."""

import numpy as np
from scipy.linalg import null_space

from ....support.arrays import Array
from ....support.figures import first_few
from ...board import NoFit
from ..losses import Loss


def require_fit(loss: Loss, design: Array, reports: Array, scores: Array) -> None:
    """Refuse reports whose loss falls for ever along some direction of the columns of `design`.

    Such a direction moves only rows at an edge, each towards its own. `scores` are where a solver
    has got to, so that those rows' are far out by now.
    """
    from scipy.optimize import linprog

    sides = (reports >= loss.domain[1]) * 1.0 - (reports <= loss.domain[0])
    loose = (sides != 0) & ~(sides * scores < 15)
    if not loose.any() or not design.size:
        return
    held = design[~loose]
    free = null_space(np.linalg.qr(held, mode="r"), 1e-10) if len(held) else np.eye(design.shape[1])
    gains = sides[loose, None] * (design[loose] @ free)
    if not np.abs(gains).max(initial=0.0) > 1e-9:
        return
    way = gains @ np.linalg.lstsq(gains, np.ones(len(gains)))[0]
    if way.min() < -1e-12:
        way = gains @ np.linalg.lstsq(design @ free, np.nan_to_num(scores))[0]
    if way.min() < -1e-12 or not way.max() > 1e-9:
        best = linprog(-gains.sum(axis=0), -gains, np.zeros(len(gains)), bounds=(-1, 1))
        way = np.zeros(1) if best.x is None else gains @ best.x
    if way.max() > 1e-7:
        rows = np.flatnonzero(loose)[way > 1e-7 * way.max()]
        ends = " or ".join(f"{end:g}" for end in np.unique(reports[rows]))
        listed = first_few(rows, 5)
        cause = f"every report is {ends}"
        if np.ptp(reports):
            cause = (
                f"the reports of {ends} in row{'s' * (len(rows) > 1)} {listed} are separable by the"
                " features, so the weights would grow for ever. Add a regularizer, such as Ridge(1)"
            )
        raise NoFit(
            f"no fit exists under {loss!r}: {cause}", rows.tolist() if np.ptp(reports) else ()
        )
