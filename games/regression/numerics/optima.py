"""Where the best fit is not one point: none exists, or several tie."""

import numpy as np
from scipy.linalg import null_space, pinv

from ....support.arrays import Array, Mask
from ....support.figures import first_few
from ...board import NoFit, SolverError
from ..losses import Loss
from ..solver import NativeSolver

_ROUNDING = 1e-10  # a singular value this small, among ones of about 1, is zero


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


class OptimalFits:
    """The fits that leave the scores of the `fixed` rows as they are at `c`, and move each other
    row's by at most `room` towards its side in `sides`. The lasso's rows follow the data's.

    With `close`, the fixed rows' scores first move by their `room`, to meet their reports exactly.
    """

    def __init__(
        self,
        solver: NativeSolver,
        c: Array,
        fixed: Mask,
        sides: Array,
        room: Array,
        close: bool = False,
    ) -> None:
        q, k = solver.basis.q, len(c)
        rows = np.vstack([q, solver.lasso]) if len(solver.lasso) else q
        free, change = np.eye(k), np.zeros(k)
        if fixed.any():
            held = rows[fixed]
            left, sizes, right = np.linalg.svd(held, full_matrices=len(held) < k)
            rank = np.count_nonzero(sizes > _ROUNDING)
            if close:
                change = ((sides * room)[fixed] @ left[:, :rank] / sizes[:rank]) @ right[:rank]
            free = right[rank:].T
        if len(solver.ridge):  # strictly convex in the weights, so only the intercept can tie
            free = np.eye(k)[:, : int(solver.basis.intercept and not fixed[: len(q)].any())]
        self._c, self._free = c + change, free
        if free.size:
            self._scores, self._shifts, self._weight = q @ self._c, q @ free, solver.weight
            self._normals = (sides[:, None] * (rows @ free))[~fixed]
            self._limits = np.maximum(room - sides * (rows @ change), 0.0)[~fixed]

    def chosen(self) -> Array:
        """The coordinates of the one whose predictions have the least variance, and of those
        the one with the largest mean. Both are by weight.

        That is a limit of convex penalties, so it keeps LAD strategyproof, and it does not depend
        on where the labels' zero lies.
        """
        if not self._free.size:
            return self._c
        means, roots = np.average(self._shifts, 0, self._weight), np.sqrt(self._weight)
        span, triangle = np.linalg.qr(roots[:, None] * (self._shifts - means))
        target = roots * (np.average(self._scores, 0, self._weight) - self._scores) @ span
        x = _least_squares_within(triangle, target, self._normals, self._limits)
        _, sizes, right = np.linalg.svd(triangle)
        level = right[np.count_nonzero(sizes > _ROUNDING) :].T  # the ways to shift all scores alike
        if np.linalg.norm(rise := means @ level) * len(self._scores) ** 0.5 > _ROUNDING:
            limits = np.maximum(self._limits - self._normals @ x, 0.0)
            beyond = np.array([2 * limits.max(initial=0.0) / np.linalg.norm(rise)])
            rise = rise[None] / np.linalg.norm(rise)
            x = x + level @ _least_squares_within(rise, beyond, self._normals @ level, limits)
        return self._c + self._free @ x

    def differ(self) -> bool:
        """Whether they make different predictions: pulling in opposite directions shows it."""
        if not self._free.size:
            return False
        span, triangle = np.linalg.qr(self._shifts)
        pull = np.random.default_rng(0).standard_normal(len(span)) @ span
        one, other = (
            _least_squares_within(triangle, sign * pull, self._normals, self._limits)
            for sign in (1, -1)
        )
        return bool(np.abs(self._shifts @ (one - other)).max() > 1e-9)


def _least_squares_within(matrix: Array, target: Array, normals: Array, limits: Array) -> Array:
    """argmin ‖`matrix` · x − `target`‖ subject to `normals` · x ≤ `limits`, which x = 0 meets.

    A primal active-set method, so that a distant target costs no accuracy in the constraints.
    """
    lengths = np.linalg.norm(normals, axis=1)
    real = lengths > _ROUNDING
    normals, limits = normals[real] / lengths[real, None], limits[real] / lengths[real]
    x, active = np.zeros(matrix.shape[1]), list[int]()
    noise = 1e-13 * (1 + np.linalg.norm(target))
    for _ in range(100 + 50 * len(x)):
        along = null_space(normals[active]) if active else np.eye(len(x))
        if along.size:
            step = along @ pinv(matrix @ along, atol=_ROUNDING) @ (target - matrix @ x)
            rates = normals @ step
            closing = np.flatnonzero(rates > _ROUNDING * np.linalg.norm(step) + noise)
            times = np.maximum(limits[closing] - normals[closing] @ x, 0.0) / rates[closing]
            if len(closing) and times.min() < 1:
                x = x + times.min() * step
                active.append(int(closing[times.argmin()]))
                continue
            x = x + step
        multipliers = np.linalg.lstsq(normals[active].T, (target - matrix @ x) @ matrix)[0]
        if not active or multipliers.min() >= -10 * noise:
            return x
        active.pop(int(multipliers.argmin()))
    raise SolverError("several fits are optimal, and the one of least variance could not be found")
