"""Linear models in CVXPY: scaled variables, the objective, and one way to call the solver."""

import math
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from ....support.arrays import Array
from ....support.claims import keeps
from ...board import SOLVER_TOL, SolverError
from ..basis import Basis, basis, standardised
from ..losses import Loss
from ..penalties import Penalty, elastic_weights
from ..solver import Solver, Task
from ..units import Units
from .own_forms import constraints_in, in_units, own_penalty

# The solver aims for 12 digits. If it stalls, it passes an answer with 4 unless told otherwise.
_MEASURES = "tol_gap_abs", "tol_gap_rel", "tol_feas"
_AIM = dict.fromkeys(_MEASURES, 1e-12) | {"max_iter": 300}
_NINE_DIGITS = {f"reduced_{name}": 1e-9 for name in _MEASURES}
# Compiling for parameters takes memory in the square of their number. Past this many, a solve is
# slow enough that compiling afresh adds little.
_MOST_PARAMETERS = 2500
_RETRIES: tuple[dict[str, Any], ...] = (
    {},
    {"max_step_fraction": 0.9},
    {"max_step_fraction": 0.7, "equilibrate_enable": False},
)


class ConicSolver(Solver):
    """A linear model as CVXPY expressions: its coordinates `c`, and its scaled `penalty_form`."""

    tol, noise, fit_work = SOLVER_TOL, 0.1 * SOLVER_TOL, 1e7

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        setting, regularizer = task.setting, task.regularizer
        self.units = units = Units(task.loss, task.shape, setting, task.intercept)
        if keeps(task.loss, Loss, "cvxpy"):
            why = "its force has a jump or a flat stretch" if task.elastic else "CVXPY is to fit it"
            raise ValueError(f"{task.loss!r} needs the method cvxpy(reports, scores), since {why}")
        if task.shape.kind == "rough":
            units.log_size = math.log(self._typical_size())
        self.penalised = elastic_weights(regularizer) != (0, 0) and setting.x.shape[1] > 0
        span = (standardised if self.penalised else _spanning)(setting.x, task.intercept)
        root = len(setting.y) ** 0.5  # so that the entries are about 1
        self.basis = Basis(span.q * root, span.to_weights * root, span.centre, task.intercept)
        self.c = cp.Variable(span.q.shape[1])
        self.penalty_form = cp.Constant(0.0)
        if not self.penalised:  # there may be no weights, and CVXPY 1.8 takes no empty matrix
            return
        w = self.basis.to_weights @ self.c
        if isinstance(regularizer, Penalty):
            if (regularizer.elastic() or (1, 0))[0]:
                self.penalty_form += regularizer.norm(units.weight(1.0, 1) * w)
            if regularizer.l2:
                self.penalty_form += cp.sum_squares(units.weight(regularizer.l2, 2) ** 0.5 * w)
        elif callable(regularizer):
            largest = float(np.abs(self.basis.to_weights).max())
            self.penalty_form = own_penalty(regularizer, w, units.unit, units.weight(1, 0), largest)

    def attempts(self, problem: Any, once: bool = False, final: bool = False) -> Iterator[None]:
        """Solve `problem` under ever more careful settings, pausing at each accurate answer.

        One that stalls short of nine digits, or of twelve if it is to be `final`,
        counts only if other settings give the same scores. No solve starts from an earlier one. A
        problem that is solved only `once` is not compiled for other values of its parameters.
        """
        once = once or sum(parameter.size for parameter in problem.parameters()) > _MOST_PARAMETERS
        for stall in ({},) if final else (_NINE_DIGITS, {}):
            earlier: list[Array] = []
            for settings in _RETRIES:
                options = _AIM | stall | settings
                try:
                    with warnings.catch_warnings(), np.errstate(all="ignore"):
                        warnings.simplefilter("ignore")  # of inaccuracy
                        problem.solve(cp.CLARABEL, warm_start=False, ignore_dpp=once, **options)
                except cp.SolverError:
                    continue
                if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
                    scores = self.basis.q @ self.c.value
                    agrees = any(np.abs(scores - other).max() < 2e-7 for other in earlier)
                    earlier.append(scores)
                    if stall or agrees or problem.status == cp.OPTIMAL:
                        yield

    def loss_form(self, reports: Any, scores: Any) -> Any:
        """The scaled loss. Under a loss of residuals, `scores` are measured from the reports."""
        task, units = self.task, self.units
        if task.loss.code():
            return units.loss.cvxpy(0.0 if task.shape.by_residual else reports, scores)
        return self._own_form(reports, scores) / math.exp(units.log_size)

    def _own_form(self, reports: Any, scores: Any) -> Any:
        own, unit = self.task.loss, self.units.unit

        def loss(given: Any) -> Any:
            if self.task.shape.by_residual:
                return own.cvxpy(-given, np.zeros(given.size))
            return own.cvxpy(unit * reports, given)

        return in_units(loss, scores, unit, "loss")

    def _typical_size(self) -> float:
        """What a row adds to the loss at a typical error."""
        n = len(self.task.setting.y)
        scores, reports = cp.Variable(n), self.units.inward(self.task.setting.y)
        form, scores.value = self._own_form(reports, scores), np.zeros(n)
        with np.errstate(all="ignore"):
            at_zero, scores.value = form.value, np.resize([0.25, -0.25], n)
            size = abs(float(form.value - at_zero)) / n
        return size if 0 < size < np.inf else 1.0

    def penalty(self, c: Array) -> float:
        self.c.value = c
        return float(self.penalty_form.value)

    def objective(self, loss: Callable[[Array], float], c: Array) -> float:
        """The `loss` of the scaled scores, plus the penalty."""
        with np.errstate(all="ignore"):
            return loss(self.basis.q @ c) + self.penalty(c)

    def resists_probes(self, loss: Callable[[Array], float], c: Array, reports: Array) -> bool:
        """Whether small steps from `c` fail to lower the objective: a check on the solver's word.

        They go to and from the least-squares fit of the scaled `reports`, and to and from zero.
        """
        least, design = self.objective(loss, c), self.basis.q
        for way in (np.linalg.lstsq(design, reports)[0] - c, c):
            step = 2e-5 * way / max(np.abs(design @ way).max(), 1e-3)
            probed = min(self.objective(loss, c + step), self.objective(loss, c - step))
            if least == np.inf or probed < least - 1e-10 * abs(least) - 1e-12:
                return False
        return True


def failure(what: str, problem: Any) -> Exception:
    """The error for an answer that CVXPY could not give, or that failed its check."""
    if problem.status == cp.INFEASIBLE and [*constraints_in(problem.objective.expr)]:
        return ValueError("no weights meet the regularizer's constraints")
    return SolverError(
        f"CVXPY could not find {what} to the accuracy needed. Most often the minimum is very flat,"
        " as when p is large and some rows can be fitted exactly, or else the bounds are hundreds"
        " of times wider than the labels' range"
    )


def _spanning(x: Array, intercept: bool) -> Basis:
    """The orthonormal basis. CVXPY needs at least one column."""
    span, (n, d) = basis(x, intercept), x.shape
    return (
        span if span.q.shape[1] else Basis(np.zeros((n, 1)), np.zeros((d, 1)), span.centre, False)
    )
