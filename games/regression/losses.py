"""What a fit pays for missing a report. A row's *score* is x·w + b, and its prediction is the
loss's `mean` of that score.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Array
from ..claims import Guarded
from .penalties import number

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
    """A convex loss ℓ(r, η) of a report r and a score η. Every method works on arrays, row by row.

    A subclass gives `value` and `force`. The force must be continuous, must never fall as the
    report rises, and must never rise with the score.
    """

    #: The least and the greatest label that the loss can take.
    domain: tuple[float, float] = (-np.inf, np.inf)
    #: If set, a method of (labels, predictions) that is the mechanism's risk, not squared error.
    deviance: Callable[..., Array] | None = None

    def value(self, reports: Array, scores: Array) -> Array:
        """ℓ."""
        raise NotImplementedError

    def force(self, reports: Array, scores: Array) -> Array:
        """−∂ℓ/∂η: how hard each report pulls its score upwards."""
        raise NotImplementedError

    def curvature(self, reports: Array, scores: Array) -> Array | None:
        """∂²ℓ/∂η², or None to have it estimated from the force."""
        return None

    def mean(self, scores: Array) -> Array:
        """The prediction for a score. If you replace it, replace `link` too."""
        return scores

    def link(self, predictions: Array) -> Array:
        """The inverse of `mean`."""
        return predictions

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        """The sum of ℓ as a CVXPY expression, or None."""
        return None

    def code(self) -> tuple[int, float] | None:
        """For a built-in loss, its code and its parameter."""
        return None

    def in_units(self, unit: float) -> "tuple[Loss, float]":
        """For a built-in loss of r − η: the loss of residuals measured in `unit`, and the power
        of `unit` by which its values are then too small.
        """
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


@dataclass(frozen=True)
class Power(Loss):
    """|r − η|^`p`, for p from 1.05 to 20, or 1 for least absolute deviations (LAD)."""

    p: float

    def __post_init__(self) -> None:
        p = number(self.p, "p", 1)
        if p != 1 and not LEAST_P <= p <= GREATEST_P:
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
    """e² for a residual e up to `threshold` δ, in the labels' units, and 2δ|e| − δ² beyond it."""

    threshold: float

    def __post_init__(self) -> None:
        if not number(self.threshold, "threshold", 0):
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
    """max(τe, (τ − 1)e) of the residual e, whose fit has the share `tau` of the reports below."""

    tau: float

    def __post_init__(self) -> None:
        if not 0 < number(self.tau, "tau", 0) < 1:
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
    """log(1 + exp η) − rη, for classes 0 and 1 or shares between them. It predicts a chance."""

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
        deviance = Poisson().deviance
        return deviance(labels, predictions) + deviance(1 - labels, 1 - predictions)

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.logistic(scores)) - reports @ scores

    def code(self) -> tuple[int, float]:
        return LOGISTIC, 0.0


@dataclass(frozen=True)
class Poisson(Loss):
    """exp η − rη, for counts or rates of at least 0. It predicts exp η."""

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
        """2·(y·log(y / z) − y + z), written to keep its digits where z is near y."""
        from scipy.special import xlog1py

        with np.errstate(all="ignore"):
            excess = np.where(labels == predictions, 0.0, (labels - predictions) / predictions)
        return np.asarray(2 * np.maximum(xlog1py(labels, excess) - (labels - predictions), 0.0))

    def cvxpy(self, reports: Any, scores: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.exp(scores)) - reports @ scores

    def code(self) -> tuple[int, float]:
        return POISSON, 0.0
