"""A player's exact best response, on one row or on several, when predictions are linear."""

from typing import Any, NamedTuple

import numpy as np

from ...support.arrays import EPS, Array, Indices
from ..board import SolverError, report_gap
from ..costs import CostTerms, best_report

_CLARABEL = {"tol_gap_abs": 1e-13, "tol_gap_rel": 1e-13, "tol_feas": 1e-13}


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


class StepProblem(NamedTuple):
    """Choose a step s from `lo` to `hi` to minimise the cost of the errors Hs − `miss` and the lies
    s + `lie`, for H = `left` @ `right`. The columns of `left` are orthonormal.
    """

    left: Array
    right: Array
    miss: Array
    lie: Array
    lo: Array
    hi: Array
    terms: CostTerms

    def solve(self, members: Indices | None = None) -> Array | None:
        """The best step, or None if the solver cannot vouch for one.

        `members` gives each row's member of a coalition, none of whom may lose.
        """
        terms = self.terms
        if not self.right.any():
            return np.where(terms.lie_cost, -self.lie, 0.0)
        if terms.quadratic and members is None:
            return self._least_squares(self.miss @ self.left, terms.lie_cost / terms.over)
        influence = float(np.linalg.norm(self.right))
        stride = max(np.abs(self.miss).max() / influence, np.abs(self.lie).max())
        if not (stride := min(stride, (self.hi - self.lo).max())):
            return np.zeros(len(self.lie))
        scaled = self._scaled(influence, stride)
        squares = (terms.power == 2) | ((terms.lie_power == 2) & (terms.lie_cost > 0))
        if members is None and not np.any(squares):
            step = scaled._linear_program()
        elif (step := scaled._conic_program(members)) is None:  # type: ignore[assignment]
            return None
        unscaled: Array = step * stride
        for mark in (-self.lie, self.lo, self.hi):  # the change of units must not miss these
            unscaled = np.where(np.abs(step - mark / stride) <= 4 * EPS, mark, unscaled)
        return unscaled

    def solve_weighted(self, roots: Array, members: Indices | None = None) -> Array | None:
        """`solve` for rows that weigh `roots`², where `left` @ `right` is SHS⁻¹ for S = `roots`.

        It measures errors and lies times S, so that a square needs no weight.
        """
        if not np.ptp(roots):
            return self.solve(members)
        roots, terms = roots / roots.max(), self.terms
        if np.any((terms.power == 1) | ((terms.lie_power == 1) & (terms.lie_cost > 0))):
            error, lie, same = roots ** (2 - terms.power), roots ** (2 - terms.lie_power), roots**0
            terms = CostTerms(*map(np.multiply, terms, (same, error, error, lie, same)))
        miss, lies, lo, hi = roots * np.array([self.miss, self.lie, self.lo, self.hi])
        step = StepProblem(self.left, self.right, miss, lies, lo, hi, terms).solve(members)
        if step is None:
            return None
        marks = [-self.lie, self.lo, self.hi]
        return np.select([step == roots * mark for mark in marks], marks, step / roots)

    def _least_squares(self, target: Array, ridge: float) -> Array:
        from .box_least_squares import solve

        step, done = solve(self.right.T, target, self.lo, self.hi, float(ridge), self.lie)
        if not done:
            raise unsettled()
        return step

    def _scaled(self, influence: float, stride: float) -> "StepProblem":
        """The same problem with steps in units of `stride`, and with H and the weights near 1.

        A solver's tolerances would otherwise swallow all that a player in a crowd can do.
        """
        power, over, under, lie_cost, lie_power = self.terms
        unit = influence * stride
        over, under = over * unit ** (power - 1), under * unit ** (power - 1)
        lie_cost = lie_cost * stride ** (lie_power - 1) / influence
        top = max(np.max(over), np.max(under))
        terms = CostTerms(power, over / top, under / top, lie_cost / top, lie_power)
        steps = (self.lie / stride, self.lo / stride, self.hi / stride)
        return StepProblem(self.left, self.right / influence, self.miss / unit, *steps, terms)

    @property
    def _reach(self) -> float:
        """More than any prediction can move, once scaled. A kink farther off plays no part."""
        return 2 * float(np.linalg.norm(self.hi - self.lo))

    def _linear_program(self) -> Array:
        """The unknowns: the lie's two parts, its image under `right`, and the error's two parts."""
        from scipy import optimize, sparse

        rows, rank = self.left.shape
        eye, image = sparse.eye_array(rows), sparse.csr_array(self.right)
        equations = sparse.block_array(
            [
                [image, -image, -sparse.eye_array(rank), None, None],
                [None, None, sparse.csr_array(self.left), -eye, eye],
            ]
        )
        _, over, under, lie_cost, _ = np.broadcast_arrays(*self.terms, self.lie)[:5]
        up, down = self.hi + self.lie, -(self.lo + self.lie)
        floors = np.repeat([0, -np.inf, 0], [2 * rows, rank, 2 * rows])
        ceilings = np.concatenate([up, down, np.full(rank + 2 * rows, np.inf)])
        solved = optimize.linprog(  # type: ignore[call-overload]
            np.concatenate([lie_cost, lie_cost, np.zeros(rank), over, under]),
            A_eq=equations,
            b_eq=np.concatenate([self.right @ self.lie, self.miss.clip(-self._reach, self._reach)]),
            bounds=np.column_stack([floors, ceilings]),
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        if solved.x is None or not solved.success:
            raise SolverError(f"the linear program of a best response failed: {solved.message}")
        return np.asarray(solved.x[:rows] - solved.x[rows : 2 * rows] - self.lie)

    def _conic_program(self, members: Indices | None) -> Array | None:
        """Any other cost. Now and then the solver's long steps stall, and shorter ones do not."""
        attempts = (self._conic_attempt(members, boldness) for boldness in (0.99, 0.9, 0.7, 0.5))
        return next((step for step in attempts if step is not None), None)

    def _conic_attempt(self, members: Indices | None, boldness: float) -> Array | None:
        """Far bounds blunt the solver, so they are moved out only as needed."""
        for radius in (1e2, 1e5, 1e8):
            near = self._replace(lo=np.maximum(self.lo, -radius), hi=np.minimum(self.hi, radius))
            if (step := near._by_clarabel(members, boldness)) is None:
                return None
            if np.abs(step).max() < 0.999 * radius:
                break
        else:
            return None
        for mark in (-self.lie, self.lo, self.hi):
            step = np.where(np.abs(step - mark) < 1e-10, mark, step)
        step = step.clip(self.lo, self.hi)
        if members is None and self.terms._replace(under=self.terms.over).quadratic:
            step = self._polished(step)
        if not np.any(self.terms.lie_cost):  # of the reports with this fit, take a near one
            step = self._least_squares(self.right @ step, 0.0)
        return step if members is None else self._harmless(step, members)

    def _polished(self, step: Array) -> Array:
        """The last digits of a `step` under squares that weigh the two sides unequally.

        Once each error's side is known, that is weighted least squares.
        """
        roots = np.sqrt(self.terms.weights(self.left @ (self.right @ step) - self.miss))
        left, triangle = np.linalg.qr((roots * self.left.T).T)
        weighted = self._replace(right=triangle @ self.right)
        exact = weighted._least_squares((roots * self.miss) @ left, self.terms.lie_cost)
        return exact if np.abs(self.right @ (exact - step)).max() < 1e-6 else step

    def _by_clarabel(self, members: Indices | None, boldness: float) -> Array | None:
        import cvxpy as cp
        from scipy import sparse

        from ...support.clarabel import solved

        count = len(self.lie)
        power, over, under, lie_cost, lie_power = np.broadcast_arrays(*self.terms, self.lie)[:5]
        step, image = cp.Variable(count), cp.Variable(len(self.right))
        rises = _rises(-self.miss, self.left @ image, power, over, under, self._reach)
        rises += _rises(self.lie, step, lie_power, lie_cost, lie_cost, self._reach)
        rises /= self._steepness
        rules = [image == self.right @ step, step >= self.lo, step <= self.hi]
        if members is not None:
            rules.append(sparse.csr_array((np.ones(count), (members, range(count)))) @ rises <= 0)
        problem = cp.Problem(cp.Minimize(cp.sum(rises)), rules)
        settings = _CLARABEL | _enough(members is None) | {"max_step_fraction": boldness}
        return np.asarray(step.value) if solved(problem, settings) else None

    @property
    def _steepness(self) -> float:
        """About how fast the cost of a row changes, once scaled."""
        return max(1.0, float(np.abs(self.terms.slopes(-self.miss, self.lie)[0]).max()))

    def _harmless(self, step: Array, members: Indices) -> Array | None:
        """As much of the solver's `step` as really hurts no member.

        Where no move is open, a solver still finds one that is worth up to the square root of the
        harm that it tolerates.
        """
        terms, errors, shift = self.terms, -self.miss, self.left @ (self.right @ step)
        now = np.bincount(members, terms.cost(errors, self.lie))
        straight = (terms.power == 1) & ((terms.lie_power == 1) | (terms.lie_cost == 0))
        slack = 16 * EPS * now + 1e-10 * np.bincount(members, straight * np.ones(len(step)))
        worth = []
        for share in (1, 1 - 1e-6, 0.99, 0.5):
            costs = terms.cost(errors + share * shift, self.lie + share * step)
            gains = now - np.bincount(members, costs)
            worth.append(gains.sum() / self._steepness)
            if worth[-1] > 1e-8 and (gains >= -slack - 1e-9 * gains.sum()).all():
                return share * step
        return 0 * step if worth[0] < 1e-5 else None


def _enough(unconstrained: bool) -> dict[str, float]:
    """What Clarabel must reach to call an answer nearly solved."""
    tol = 1e-10 if unconstrained else 1e-7
    return {f"reduced_{name}": tol for name in _CLARABEL}


def _rises(now: Array, change: Any, power: Array, over: Array, under: Array, reach: float) -> Any:
    """For CVXPY: how much (`over` or `under`) · |value|^`power` rises from `now`, by row.

    The part that is even about zero is expanded, so that no large constant hides a small change.
    """
    import cvxpy as cp

    squared, far = power == 2, np.abs(now) > reach
    over, under = np.where(far & (now < 0), under, over), np.where(far & (now > 0), over, under)
    even = np.minimum(over, under)
    rises = cp.multiply(np.where(squared, 2 * now, far * np.sign(now)) * even, change)
    if (weights := squared * even).any():
        rises += cp.multiply(weights, cp.square(change))
    near = np.where(far, 0.0, now)
    for side, weight in ((1, over), (-1, under)):
        for exponent, weights in ((1, ~squared * ~far * weight), (2, squared * (weight - even))):
            if weights.any():
                part = cp.pos(side * (near + change)) ** exponent
                rises += cp.multiply(weights, part - np.maximum(side * near, 0) ** exponent)
    return rises
