"""Fits under any loss whose force is continuous, with no penalty or an elastic net."""

import math

import numpy as np

from ....support.arrays import Array
from ...board import SolverError
from ...models import LinearModel
from ..solver import Solver, Task
from . import newton, screening
from .existence import require_fit
from .forces import ABOVE, BELOW
from .frame import Frame
from .ties import OptimalFits


class NewtonFitter(Solver):
    """Newton's method, with the interior-point method for a start that is too far off."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.frame = frame = Frame(task)
        self.units, self.basis, self.forces_at = frame.units, frame.basis, frame.kernel_loss.at
        zone, setting = task.shape.above - task.shape.below, task.setting
        narrow = zone < 20 * newton.MARGIN * self.units.unit
        if narrow and not (task.intercept and setting.lo.min() == setting.hi.max()):  # all alike
            raise ValueError(
                f"{task.loss!r} has a threshold of {zone / 2:.2g}, which is too small to compute"
                f" with beside labels on a scale of {setting.scale:.2g}. A threshold is in the"
                " labels' units: raise it, or use its limit, Power(1)"
            )
        size = np.abs(setting.y).max() if task.shape.linked else self.units.unit
        self.noise = float(1e-11 * size / setting.scale)

    @staticmethod
    def supports(task: Task) -> bool:
        return task.shape.kind == "smooth" and task.elastic is not None

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        """The loss, the design and the lasso, as the kernels take them."""
        return self.frame.kernel_loss.array, self.frame.columns, self.frame.l1

    def guess(self, reports: Array) -> Array:
        """Coordinates near the fit to `reports`."""
        if self.task.shape.linked:
            reports = self.units.targets((reports + reports.mean()) / 2)
            reports = np.nan_to_num(reports, posinf=5.0, neginf=-5.0)
        return self.frame.project(reports)

    def _newton(self, reports: Array, c: Array, steps: int) -> bool:
        held = newton.fit_from_python(*self.arrays, reports, c, newton.NO_PIN, 0.0, steps)
        return not math.isnan(held)

    def _some_fit(self, reports: Array, start: Array | None) -> Array:
        shape = self.task.shape
        c = self.guess(reports) if start is None else start.copy()
        may_crawl = shape.linked or shape.saturates or self.frame.l1.size
        steps = newton.FEW_STEPS if may_crawl else newton.MANY_STEPS
        if self._newton(reports, c, steps):
            return c
        self._require_fit(reports, c)
        c = self.guess(reports)
        kinks = reports if shape.by_residual else self.basis.q @ c
        if found := screening.solve(self.frame, kinks, reports, reports, c, 1e-13):
            c = found.c
        if not self._newton(reports, c, newton.MANY_STEPS):
            raise SolverError(f"the fit under {self.task.loss!r} did not converge")
        return c

    def _require_fit(self, reports: Array, c: Array) -> None:
        if self.task.shape.linked:
            q, penalised = self.basis.q, any(self.task.elastic or ())
            free = q[:, : int(self.task.intercept)] if penalised else q
            require_fit(self.task.loss, free, reports, q @ c)

    def lasso_pulls(self, reports: Array, c: Array) -> Array:
        """The other rows' net force on each weight, as a share of the most that the lasso holds."""
        frame, q = self.frame, self.basis.q
        net = self.forces_at(reports, q @ c)[0] @ q - frame.ridge @ c @ frame.ridge
        return np.asarray(frame.lasso @ net / frame.l1)

    def _optimal(self, reports: Array, c: Array) -> OptimalFits:
        """A row whose force is short of its limit keeps its score, and others stay past theirs.

        Whether the lasso is at its limit is read from the pull that it holds. A weight near zero
        has too few digits to tell.
        """
        frame, (below, above) = self.frame, self.arrays[0][[BELOW, ABOVE]]
        errors, weights = reports - frame.basis.q @ c, frame.lasso @ c
        room, pulls = np.maximum(errors - above, below - errors), self.lasso_pulls(reports, c)
        at_zero = np.abs(weights) < newton.MARGIN
        fixed = np.append(room < -newton.MARGIN, at_zero & (np.abs(pulls) < 1 - 1e-7))
        sides = np.sign(np.append(errors, -np.where(at_zero, pulls, weights)))
        return OptimalFits(frame, c, fixed, sides, np.append(room, np.abs(weights)))

    def settled(self, reports: Array, c: Array) -> Array:
        """An optimum, once it is known to be finite, and with any tie broken."""
        shape = self.task.shape
        if not (shape.linked or shape.saturates) or newton.is_firm(*self.arrays, reports, c):
            return c
        self._require_fit(reports, c)
        return self._optimal(reports, c).chosen() if shape.saturates else c

    def fit(self, reports: Array, start: Array | None = None) -> Array:
        return self.settled(reports, self._some_fit(reports, start))

    def is_tied(self, reports: Array) -> bool:
        if not self.task.shape.saturates:
            return False
        return self._optimal(reports, self._some_fit(reports, None)).differ()

    def penalty(self, c: Array) -> float:
        ridge = self.frame.ridge @ c
        return float(ridge @ ridge / 2 + self.frame.l1 @ np.abs(self.frame.lasso @ c))

    def model(self, c: Array) -> LinearModel:
        held = np.abs(self.frame.lasso @ c) <= newton.ZONE
        return super().model(np.where(self.frame.lasso[held].any(axis=0), 0.0, c))
