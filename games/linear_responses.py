"""Exact best responses when predictions are linear in the reports, beyond the basic game."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .arrays import Array, Values
from .board import SolverError
from .setting import Loss


class OwnProblem(NamedTuple):
    """Choose a step s from `lo` to `hi` to minimise `loss` of the error Hs − `miss` and the lie
    s + `lie`. Each method returns the step and whether its predictions are the only best ones.
    """

    miss: Values
    lie: Values
    lo: Values
    hi: Values
    loss: Loss

    def one_row(self, slope: float) -> tuple[Values, bool]:
        """The cost is convex and quadratic between its kinks: find where it starts to rise."""
        power, over, under, lie_cost, lie_power = self.loss
        unique = bool((power == 2 and slope) or (lie_power == 2 and lie_cost))
        kinks = (-self.lie, self.miss / slope if slope else self.lo)
        ends = sorted({self.lo, self.hi, *(s for s in kinks if self.lo < s < self.hi)})
        for start, end in pairwise(ends):
            middle = (start + end) / 2
            weight = over if slope * middle > self.miss else under
            level = rise = 0.0  # on this piece, the cost's slope is level + rise · s
            for scale, exponent, gain, zero in (
                (weight, power, slope, self.miss),
                (lie_cost, lie_power, 1.0, -self.lie),
            ):
                if exponent == 2:
                    level, rise = level - 2 * scale * gain * zero, rise + 2 * scale * gain**2
                else:
                    level += scale * gain * np.sign(gain * middle - zero)
            if level + rise * end >= 0:
                return (min(max(-level / rise, start), end) if rise else start), unique
        return self.hi, unique

    def several_rows(self, left: Array, right: Array, scale: float) -> tuple[Array, bool] | None:
        """For H = `left` @ `right`: bounded least squares, a linear program, or None if neither."""
        power, over, under, lie_cost, lie_power = self.loss
        if not right.any():
            return (-self.lie if lie_cost else np.zeros(len(self.lie))), True
        if lie_cost and lie_power != power:
            return None
        if power == 1:
            return self._linear_program(left, right, scale), False
        if over != under:
            return None
        from .box_least_squares import solve

        columns = np.ascontiguousarray(right.T)
        step, done = solve(columns, self.miss @ left, self.lo, self.hi, lie_cost / over, self.lie)
        if not done:
            raise SolverError("the bounded least-squares problem of a best response did not settle")
        return step, True

    def _linear_program(self, left: Array, right: Array, scale: float) -> Array:
        """The unknowns: the lie's two parts, its image under `right`, and the error's two parts."""
        from scipy import optimize, sparse

        rows, rank = left.shape
        eye, image = sparse.eye_array(rows), sparse.csr_array(right)
        equations = sparse.block_array(
            [
                [image, -image, -sparse.eye_array(rank), None, None],
                [None, None, sparse.csr_array(left), -eye, eye],
            ]
        )
        weights = [self.loss.lie_cost, self.loss.lie_cost, 0.0, self.loss.over, self.loss.under]
        sizes = [rows, rows, rank, rows, rows]
        up, down = self.hi + self.lie, -(self.lo + self.lie)
        ceilings = np.concatenate([up, down, np.full(rank + 2 * rows, np.inf)]) / scale
        solved = optimize.linprog(  # type: ignore[call-overload]
            np.repeat(weights, sizes) / max(self.loss.over, self.loss.under),
            A_eq=equations,
            b_eq=np.concatenate([right @ self.lie, self.miss]) / scale,
            bounds=np.column_stack([np.repeat([0, 0, -np.inf, 0, 0], sizes), ceilings]),
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        if solved.x is None or not solved.success:
            raise SolverError(f"the linear program of a best response failed: {solved.message}")
        return np.asarray((solved.x[:rows] - solved.x[rows : 2 * rows]) * scale - self.lie)
