"""The rule for ties: of the optimal fits, the one whose predictions have the least variance, and
of those the one with the largest mean.

That is a limit of convex penalties, so it keeps LAD strategyproof, and it does not depend on where
the labels' zero lies.
"""

import numpy as np
from scipy.linalg import null_space, pinv

from ....support.arrays import Array, Mask
from ...board import SolverError
from .frame import Frame

_ROUNDING = 1e-10  # a singular value this small, among ones of about 1, is zero


class OptimalFits:
    """The fits that leave the scores of the `fixed` rows as they are at `c`, and move each other
    row's by at most `room` towards its side in `sides`. The lasso's rows follow the data's.

    With `close`, the fixed rows' scores first move by their `room`, to meet their reports exactly.
    """

    def __init__(
        self, frame: Frame, c: Array, fixed: Mask, sides: Array, room: Array, close: bool = False
    ) -> None:
        q, k = frame.basis.q, len(c)
        rows = np.vstack([q, frame.lasso]) if len(frame.lasso) else q
        free, change = np.eye(k), np.zeros(k)
        if fixed.any():
            held = rows[fixed]
            left, sizes, right = np.linalg.svd(held, full_matrices=len(held) < k)
            rank = np.count_nonzero(sizes > _ROUNDING)
            if close:
                change = ((sides * room)[fixed] @ left[:, :rank] / sizes[:rank]) @ right[:rank]
            free = right[rank:].T
        if len(frame.ridge):  # strictly convex in the weights, so only the intercept can tie
            free = np.eye(k)[:, : int(frame.basis.intercept and not fixed[: len(q)].any())]
        self._c, self._free = c + change, free
        if free.size:
            self._scores, self._shifts = q @ self._c, q @ free
            self._normals = (sides[:, None] * (rows @ free))[~fixed]
            self._limits = np.maximum(room - sides * (rows @ change), 0.0)[~fixed]

    def chosen(self) -> Array:
        """The coordinates of the one that the rule picks."""
        if not self._free.size:
            return self._c
        means = self._shifts.mean(axis=0)
        span, triangle = np.linalg.qr(self._shifts - means)
        target = (self._scores.mean() - self._scores) @ span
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
