"""What a fit pays for missing a report. A row's *score* is x·w + b, and its prediction is the
loss's `mean` of that score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...support.arrays import Array
from ...support.checks import require_number
from ...support.claims import Guarded

#: How a loss is known to the compiled kernels. `PYTHON` has them call its methods.
POWER, HUBER, PINBALL, LOGISTIC, POISSON, PYTHON = range(6)
LEAST_P, GREATEST_P = 1.05, 20.0
_FORMULAS = ("value", "force", "curvature", "mean", "link", "domain")


class Loss(
    Guarded,
    claims={
        "code": _FORMULAS,
        "cvxpy": ("value", "force"),
        "curvature": ("force",),
        "deviance": ("value", "force", "mean"),
    },
):
    """What a regression pays for missing a report. Subclass it to write your own.

    A loss ℓ(r, η) compares a row's report r with its score η = x·w + b. A subclass gives `value`
    and `force`, and may add the rest. Every method works on arrays, row by row.

    The loss must be convex in the score, and a higher report must not pull less. It is tried on a
    grid of reports, from the labels out to the bounds, and is refused if it breaks these rules or
    if its methods contradict each other.

    Best responses are exact if the force is continuous, or takes one value on each side of the
    report as a quantile's does. A force with other jumps or flat stretches needs `cvxpy`, and best
    responses to it come from a search.

    Attributes:
        domain: The least and the greatest label that the loss can take. By default any.
        deviance: None, or a method `deviance(labels, predictions)` that gives each row's risk. The
            mechanism is then scored by its mean, and not by squared error.

    Example:
        A loss under which predicting too low costs three times as much as too high:

        >>> import numpy as np
        >>> from bestreply.games import Loss, Regression
        >>> class Lopsided(Loss):
        ...     def force(self, reports, scores):
        ...         return 2 * np.where(reports > scores, 3, 1) * (reports - scores)
        ...
        ...     def value(self, reports, scores):
        ...         return self.force(reports, scores) * (reports - scores) / 2
        >>> round(Regression(Lopsided()).fit(y=[0, 1]).intercept, 6)
        0.75
    """

    domain: tuple[float, float] = (-np.inf, np.inf)
    deviance: Callable[..., Array] | None = None

    def value(self, reports: Array, scores: Array) -> Array:
        """Each row's loss ℓ.

        Args:
            reports: One report for each row.
            scores: One score for each row.
        """
        raise NotImplementedError

    def force(self, reports: Array, scores: Array) -> Array:
        """How hard each report pulls its score upwards: −∂ℓ/∂η.

        Args:
            reports: One report for each row.
            scores: One score for each row.
        """
        raise NotImplementedError

    def curvature(self, reports: Array, scores: Array) -> Array | None:
        """Each row's ∂²ℓ/∂η². The default, None, has it estimated from the force, which is slower.

        Args:
            reports: One report for each row.
            scores: One score for each row.
        """
        return None

    def mean(self, scores: Array) -> Array:
        """The predictions: by default the scores. If you replace it, replace `link` too.

        Args:
            scores: One score for each row.
        """
        return scores

    def link(self, predictions: Array) -> Array:
        """The scores that give these predictions: the inverse of `mean`.

        Args:
            predictions: One prediction for each row.
        """
        return predictions

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        """The sum of the rows' losses, as a CVXPY expression. The default, None, gives none.

        It is needed with `solver="cvxpy"`, and with any penalty but ridge, lasso and elastic net.

        Args:
            reports: The reports, as an array or a CVXPY vector.
            scores: The scores, likewise.
        """
        return None

    def code(self) -> tuple[int, float] | None:
        """For a built-in loss, the code and the parameter by which the kernels know it."""
        return None

    def in_units(self, unit: float) -> "tuple[Loss, float]":
        """For a built-in loss of r − η: the same loss in another unit, and the power of that unit
        by which its values are then too small.

        Args:
            unit: What a residual of 1 is to stand for.
        """
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@dataclass(frozen=True)
class Power(Loss):
    """The loss `|e|^p` of the residual e. A larger p gives far reports more say.

    Args:
        p: 2 for least squares, 1 for least absolute deviations (LAD), or any number from 1.05 to
            20. Beyond that range an equilibrium cannot be certified in floating point.
    """

    p: float

    def __post_init__(self) -> None:
        require_number(self.p, "p", 1)
        if self.p != 1 and not LEAST_P <= self.p <= GREATEST_P:
            raise ValueError(
                f"p must be 1, or from {LEAST_P:g} to {GREATEST_P:g}, not {self.p!r}:"
                " beyond that range an equilibrium cannot be certified in floating point"
            )

    def value(self, reports: Array, scores: Array) -> Array:
        return np.asarray(np.abs(reports - scores) ** self.p)

    def force(self, reports: Array, scores: Array) -> Array:
        errors = reports - scores
        return np.asarray(self.p * np.sign(errors) * np.abs(errors) ** (self.p - 1))

    def curvature(self, reports: Array, scores: Array) -> Array:
        sizes = np.maximum(np.abs(reports - scores), 1e-14)  # below p = 2 it is infinite at 0
        return np.asarray(self.p * (self.p - 1) * sizes ** (self.p - 2))

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        import cvxpy as cp

        if self.p in (1, 2):
            return (cp.norm1 if self.p == 1 else cp.sum_squares)(reports - scores)
        return cp.sum(cp.power(cp.abs(reports - scores), self.p, approx=False))

    def code(self) -> tuple[int, float]:
        return (POWER, self.p) if self.p > 1 else (PINBALL, 0.5)

    def in_units(self, unit: float) -> tuple[Loss, float]:
        return self, self.p


@dataclass(frozen=True)
class Huber(Loss):
    """Squared error for near reports, with a limit on how hard a far one can pull.

    A residual e costs e² up to the threshold δ, and 2δ|e| − δ² beyond it.

    Args:
        threshold: δ, in the labels' units and above 0. One under 10⁻⁹ of the labels' range is
            refused when it meets the data, unless a few outliers make that range.

    Example:
        The report of 100 pulls no harder than one of 3.5 would:

        >>> from bestreply.games import Huber, Regression
        >>> Regression(Huber(1.5)).fit(y=[1, 1.5, 2, 100])
        LinearModel(weights=[], intercept=2)
    """

    threshold: float

    def __post_init__(self) -> None:
        require_number(self.threshold, "threshold", 0)
        if not self.threshold:
            raise ValueError("threshold must be above 0; its limit at 0 is Power(1)")

    def value(self, reports: Array, scores: Array) -> Array:
        half = self.force(reports, scores) / 2
        return half * (2 * (reports - scores) - half)

    def force(self, reports: Array, scores: Array) -> Array:
        return np.asarray(2 * np.clip(reports - scores, -self.threshold, self.threshold))

    def curvature(self, reports: Array, scores: Array) -> Array:
        return np.asarray(2.0 * (np.abs(reports - scores) <= self.threshold))

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.huber(reports - scores, self.threshold))

    def code(self) -> tuple[int, float]:
        return HUBER, self.threshold

    def in_units(self, unit: float) -> tuple[Loss, float]:
        return Huber(self.threshold / unit), 2


@dataclass(frozen=True)
class Quantile(Loss):
    """The loss of quantile regression: max(τe, (τ − 1)e) of the residual e.

    Only the side on which a report lies matters. So an agent with one row, whose peak is its
    label, does best to tell the truth.

    Args:
        tau: The share τ of the reports that the fit leaves below it, above 0 and below 1.
    """

    tau: float

    def __post_init__(self) -> None:
        require_number(self.tau, "tau")
        if not 0 < self.tau < 1:
            raise ValueError(f"tau must be above 0 and below 1, not {self.tau!r}")

    def value(self, reports: Array, scores: Array) -> Array:
        return self.force(reports, scores) * (reports - scores)

    def force(self, reports: Array, scores: Array) -> Array:
        return np.where(reports > scores, self.tau, self.tau - 1.0)

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        import cvxpy as cp

        errors = reports - scores
        return cp.sum(cp.maximum(self.tau * errors, (self.tau - 1) * errors))

    def code(self) -> tuple[int, float]:
        return PINBALL, self.tau

    def in_units(self, unit: float) -> tuple[Loss, float]:
        return self, 1


@dataclass(frozen=True)
class Logistic(Loss):
    """The loss of logistic regression, for classes 0 and 1, or for shares between them.

    A report r costs log(1 + exp η) − rη at the score η, and the prediction is the chance
    1 / (1 + exp(−η)). The risk is the mean deviance. If the features separate the classes and there
    is no penalty, no fit exists, and `NoFit` names the rows.
    """

    domain = (0.0, 1.0)

    def value(self, reports: Array, scores: Array) -> Array:
        return reports * np.logaddexp(0, -scores) + (1 - reports) * np.logaddexp(0, scores)

    def force(self, reports: Array, scores: Array) -> Array:
        return reports * self.mean(-scores) - (1 - reports) * self.mean(scores)

    def curvature(self, reports: Array, scores: Array) -> Array:
        return self.mean(scores) * self.mean(-scores)

    def mean(self, scores: Array) -> Array:
        from scipy.special import expit

        return expit(scores)

    def link(self, predictions: Array) -> Array:
        from scipy.special import logit

        return logit(predictions)

    def deviance(self, labels: Array, predictions: Array) -> Array:
        """Twice the log loss, less its least value.

        Args:
            labels: One label y for each row.
            predictions: One prediction z for each row.
        """
        deviance = Poisson().deviance
        return deviance(labels, predictions) + deviance(1 - labels, 1 - predictions)

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.logistic(scores)) - reports @ scores

    def code(self) -> tuple[int, float]:
        return LOGISTIC, 0.0


@dataclass(frozen=True)
class Poisson(Loss):
    """The loss of Poisson regression, for counts or rates of at least 0.

    A report r costs exp η − rη at the score η, and the prediction is exp η. The risk is the mean
    deviance. If the features separate rows that report 0 and there is no penalty, no fit exists,
    and `NoFit` names the rows.
    """

    domain = (0.0, np.inf)

    def value(self, reports: Array, scores: Array) -> Array:
        return self.mean(scores) - reports * scores

    def force(self, reports: Array, scores: Array) -> Array:
        return reports - self.mean(scores)

    def curvature(self, reports: Array, scores: Array) -> Array:
        return self.mean(scores)

    def mean(self, scores: Array) -> Array:
        return np.asarray(np.exp(scores))

    def link(self, predictions: Array) -> Array:
        return np.asarray(np.log(predictions))

    def deviance(self, labels: Array, predictions: Array) -> Array:
        """2·(y·log(y / z) − y + z), written to keep its digits where z is near y.

        Args:
            labels: One label y for each row.
            predictions: One prediction z for each row.
        """
        from scipy.special import xlog1py

        with np.errstate(all="ignore"):
            excess = np.where(labels == predictions, 0.0, (labels - predictions) / predictions)
        return np.asarray(2 * np.maximum(xlog1py(labels, excess) - (labels - predictions), 0.0))

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.exp(scores)) - reports @ scores

    def code(self) -> tuple[int, float]:
        return POISSON, 0.0
