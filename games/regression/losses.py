"""What a fit pays for missing a report. A row's *score* is x·w + b, and its prediction is the
loss's `mean` of that score.

Each built-in force is one plain function, which stands above its class. NumPy runs it on arrays,
and `numerics/forces.py` has Numba compile it for one row.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import Array, Values
from ...support.checks import require_number
from ...support.claims import Guarded
from ..models import LinearModel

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
        "words": _FORMULAS,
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
        >>> class Expectile(Loss):
        ...     def force(self, reports, scores):
        ...         return 2 * np.where(reports > scores, 3, 1) * (reports - scores)
        ...
        ...     def value(self, reports, scores):
        ...         return self.force(reports, scores) * (reports - scores) / 2
        >>> round(Regression(Expectile()).fit(y=[0, 1]).intercept, 6)
        0.75
    """

    domain: tuple[float, float] = (-np.inf, np.inf)
    deviance: Callable[..., Array] | None = None

    @property
    def words(self) -> str:
        """What a page calls the regression under it."""
        return f"regression under the loss {self!r}"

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
            sample_weight: If it has this parameter, it is given the rows' weights. Otherwise
                weighted rows are passed in groups of equal weight, which is slower.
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
class LossShape:
    """How a loss's force behaves.

    It is `smooth` if the force is continuous and rises with the report, `kinked` if it takes just
    one value on each side of the report, and `rough` otherwise. `linked` says that predictions
    differ from scores, and `by_residual` that the force depends on the residual alone and changes
    sign with it. The force is then constant for residuals beyond `below` and `above`. It grows
    about like the residual to the power `steepness`, or more slowly.
    """

    kind: Literal["smooth", "kinked", "rough"] = "smooth"
    linked: bool = False
    by_residual: bool = True
    below: float = -math.inf
    above: float = math.inf
    steepness: float = 1.0

    @property
    def saturates(self) -> bool:
        """Whether the force is constant somewhere, so that fits can tie."""
        return self.above < math.inf or self.below > -math.inf

    def narrowed(self, peaks: Values, lo: Values, hi: Values) -> tuple[Values, Values]:
        """The bounds, drawn in to the reports that pull as hard on the way to the peak."""
        if not self.saturates:
            return lo, hi
        return np.clip(peaks + self.below, lo, hi), np.clip(peaks + self.above, lo, hi)


KINKED = LossShape("kinked", below=0.0, above=0.0)


def built_in_shape(code: int, parameter: float) -> LossShape:
    """The shape of a built-in loss."""
    if code == POWER:
        return LossShape(steepness=max(parameter - 1, 1.0))
    if code == HUBER:
        return LossShape(below=-parameter, above=parameter)
    return KINKED if code == PINBALL else LossShape(linked=True, by_residual=False)


def power(error: Values, p: float) -> tuple[Values, Values]:
    """The force of |e|^p, and its curvature at any residual but 0."""
    pull = p * abs(error) ** (p - 1)
    return np.sign(error) * pull, (p - 1) * pull / np.maximum(abs(error), 1e-300)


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

    @property
    def words(self) -> str:
        named = {1.0: "least absolute deviations", 2.0: "least squares"}
        return named.get(self.p, f"L{self.p:g} regression")

    def value(self, reports: Array, scores: Array) -> Array:
        return np.asarray(np.abs(reports - scores) ** self.p)

    def force(self, reports: Array, scores: Array) -> Array:
        return np.asarray(power(reports - scores, self.p)[0])

    def curvature(self, reports: Array, scores: Array) -> Array:
        sizes = np.maximum(np.abs(reports - scores), 1e-14)  # below p = 2 it is infinite at 0
        return np.asarray(power(sizes, self.p)[1])

    def cvxpy(self, reports: Any, scores: Any, sample_weight: Values = 1.0) -> Any:
        import cvxpy as cp

        errors = reports - scores
        if self.p == 2:
            return cp.sum_squares(cp.multiply(sample_weight**0.5, errors))
        sizes = cp.abs(errors) if self.p == 1 else cp.power(cp.abs(errors), self.p, approx=False)
        return cp.sum(cp.multiply(sample_weight, sizes))

    def code(self) -> tuple[int, float]:
        return (POWER, self.p) if self.p > 1 else (PINBALL, 0.5)

    def in_units(self, unit: float) -> tuple[Loss, float]:
        return self, self.p


def huber(error: Values, threshold: float) -> tuple[Values, Values]:
    """The force of Huber's loss, and its curvature."""
    return 2 * np.minimum(np.maximum(error, -threshold), threshold), 2.0 * (abs(error) <= threshold)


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

    @property
    def words(self) -> str:
        return f"Huber regression (threshold {self.threshold:g})"

    def value(self, reports: Array, scores: Array) -> Array:
        half = self.force(reports, scores) / 2
        return half * (2 * (reports - scores) - half)

    def force(self, reports: Array, scores: Array) -> Array:
        return np.asarray(huber(reports - scores, self.threshold)[0])

    def curvature(self, reports: Array, scores: Array) -> Array:
        return np.asarray(huber(reports - scores, self.threshold)[1])

    def cvxpy(self, reports: Any, scores: Any, sample_weight: Values = 1.0) -> Any:
        import cvxpy as cp

        return cp.sum(cp.multiply(sample_weight, cp.huber(reports - scores, self.threshold)))

    def code(self) -> tuple[int, float]:
        return HUBER, self.threshold

    def in_units(self, unit: float) -> tuple[Loss, float]:
        return Huber(self.threshold / unit), 2


def pinball(error: Values, tau: float) -> Values:
    """The force of the quantile loss, which has no curvature."""
    return tau - (error <= 0)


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

    @property
    def words(self) -> str:
        return f"quantile regression (at {self.tau:g})"

    def value(self, reports: Array, scores: Array) -> Array:
        return self.force(reports, scores) * (reports - scores)

    def force(self, reports: Array, scores: Array) -> Array:
        return np.asarray(pinball(reports - scores, self.tau))

    def cvxpy(self, reports: Any, scores: Any, sample_weight: Values = 1.0) -> Any:
        import cvxpy as cp

        errors = reports - scores
        losses = cp.maximum(self.tau * errors, (self.tau - 1) * errors)
        return cp.sum(cp.multiply(sample_weight, losses))

    def code(self) -> tuple[int, float]:
        return PINBALL, self.tau

    def in_units(self, unit: float) -> tuple[Loss, float]:
        return self, 1


def logistic(report: Values, score: Values) -> tuple[Values, Values]:
    """The force and the curvature, in which a chance near 1 keeps as many digits as one near 0."""
    odds, likelier = np.exp(-abs(score)), 1.0 * (score >= 0)
    rare = odds / (1 + odds)
    return report - likelier + (2 * likelier - 1) * rare, rare * (1 - rare)


@dataclass(frozen=True)
class Logistic(Loss):
    """The loss of logistic regression, for classes 0 and 1, or for shares between them.

    A report r costs log(1 + exp η) − rη at the score η, and the prediction is the chance
    1 / (1 + exp(−η)). The risk is the mean deviance. If the features separate the classes and there
    is no penalty, no fit exists, and `NoFit` names the rows.
    """

    domain = (0.0, 1.0)
    words = "logistic regression"

    def value(self, reports: Array, scores: Array) -> Array:
        return reports * np.logaddexp(0, -scores) + (1 - reports) * np.logaddexp(0, scores)

    def force(self, reports: Array, scores: Array) -> Array:
        return np.asarray(logistic(reports, scores)[0])

    def curvature(self, reports: Array, scores: Array) -> Array:
        return np.asarray(logistic(reports, scores)[1])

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

    def cvxpy(self, reports: Any, scores: Any, sample_weight: Values = 1.0) -> Any:
        import cvxpy as cp

        return cp.sum(
            cp.multiply(sample_weight, cp.logistic(scores) - cp.multiply(reports, scores))
        )

    def code(self) -> tuple[int, float]:
        return LOGISTIC, 0.0


def poisson(report: Values, score: Values) -> tuple[Values, Values]:
    """The force of the Poisson loss, and its curvature."""
    rate = np.exp(score)
    return report - rate, rate


@dataclass(frozen=True)
class Poisson(Loss):
    """The loss of Poisson regression, for counts or rates of at least 0.

    A report r costs exp η − rη at the score η, and the prediction is exp η. The risk is the mean
    deviance. If the features separate rows that report 0 and there is no penalty, no fit exists,
    and `NoFit` names the rows.
    """

    domain = (0.0, np.inf)
    words = "Poisson regression"

    def value(self, reports: Array, scores: Array) -> Array:
        return self.mean(scores) - reports * scores

    def force(self, reports: Array, scores: Array) -> Array:
        return np.asarray(poisson(reports, scores)[0])

    def curvature(self, reports: Array, scores: Array) -> Array:
        return np.asarray(poisson(reports, scores)[1])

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

    def cvxpy(self, reports: Any, scores: Any, sample_weight: Values = 1.0) -> Any:
        import cvxpy as cp

        return cp.sum(cp.multiply(sample_weight, cp.exp(scores) - cp.multiply(reports, scores)))

    def code(self) -> tuple[int, float]:
        return POISSON, 0.0


@dataclass(frozen=True, eq=False, repr=False)
class LinkedModel(LinearModel):
    """What a logistic or Poisson regression fits: a chance or a rate that follows a linear score.

    Attributes:
        weights: The score's slope in each feature.
        intercept: The score where every feature is 0.
        mean: The function from scores to predictions.
    """

    mean: Callable[[Array], Array] = field(kw_only=True)

    def predict(self, x: ArrayLike | None = None) -> Array:
        return self.mean(super().predict(x))
