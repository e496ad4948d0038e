"""Users' own rules as mechanisms: objects with `fit`, scikit-learn regressors and functions."""

import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import Array, checked_weights, features, finite, real_numbers, training_data
from ..support.checks import signature_of
from ..support.claims import claimed, keeps
from .board import Board
from .items import is_panel
from .mechanism import Mechanism, as_constructed, call_text, no_weights
from .models import FixedPredictions, LinearModel, Location, Model, weighing
from .setting import Setting

_tested: "weakref.WeakSet[BlackBox]" = weakref.WeakSet()


class Unrepeatable(ValueError):
    """A rule draws lots of its own. It may repeat a fit by luck, so none of its fits counts."""


class BlackBox(Mechanism):
    """A rule known only by calling it. Unless it is `monotone`, best responses are searched for."""

    def __init__(self, rule: Any) -> None:
        self.rule = rule
        self._call = getattr(rule, "fit", rule)
        try:
            signature = signature_of(self._call)
            self._takes_owner = "owner" in signature.parameters
            self._by_name = {"x", "y"} <= set(signature.parameters)
            self._takes_weights = "sample_weight" in signature.parameters
            self._pass(signature.bind, None, None, None, None)
        except (TypeError, ValueError):
            raise ValueError(f"mechanism {self!r} must take (x, y) or (x, y, owner)") from None
        if list(signature.parameters)[1:2] == ["axis"]:  # such as np.median
            raise ValueError(f"mechanism {self!r} must take (x, y): write lambda x, y: {self!r}(y)")
        for name in ("q", "bounded", "choices", "domain", "dimensions", "takes_items"):
            setattr(self, name, getattr(rule, name, getattr(self, name)))
        self.monotone = bool(claimed(rule, "monotone", Mechanism))

    def _pass(self, call: Callable[..., Any], x: Any, y: Any, owner: Any, weight: Any) -> Any:
        more = {"owner": owner} if self._takes_owner else {}
        if self._takes_weights:
            more["sample_weight"] = weight
        return call(x=x, y=y, **more) if self._by_name else call(x, y, **more)

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Model:
        """Call the rule. It may return a model, a lottery, or its predictions."""
        design, reports = training_data(x, y)
        design = np.asanyarray(x) if is_panel(x) else design
        fitted: Model = self._result(design, reports, owner, sample_weight)
        return fitted if hasattr(fitted, "predict") else FixedPredictions(np.array(fitted, float))

    def check_weights(self) -> None:
        if not getattr(self.rule, "takes_weights", self._takes_weights):
            raise no_weights(self)

    def _result(self, x: Array, y: Array, owner: ArrayLike | None, weight: ArrayLike | None) -> Any:
        if (weight := checked_weights(weight, len(y))) is not None:
            self.check_weights()
        elif self._takes_weights and not hasattr(self.rule, "fit"):  # a function need not test
            weight = np.ones(len(y))
        result = self._pass(self._call, x, y, np.arange(len(y)) if owner is None else owner, weight)
        if result is None:
            raise ValueError(f"{self!r} returned None: return a model or the predictions")
        return result

    def on_points(self) -> Mechanism | None:
        return None if isinstance(self.rule, Estimator) else _PointsBlackBox(self.rule)

    def board(self, setting: Setting, reports: Array) -> Board:
        """A refitting board, once the rule has repeated its answer."""
        board = Board(self, setting, reports)
        setting.remember((self, "repeats"), lambda: self.check_repeatable(board))
        return super().board(setting, reports) if self.monotone else board

    def check_repeatable(self, board: Board) -> None:
        """Refuse a rule that gives `board` two fits for the same reports."""
        first, deadline = board.predictions(), time.monotonic() + 0.05
        # A lottery may repeat a fit by luck, so a rule's first test is longer, if fits are quick.
        for _ in range(1 if self in _tested else 20):
            board.reset(board.reports)
            if np.abs(first - board.predictions()).max() > board.tol * board.setting.scale:
                raise Unrepeatable(
                    f"{self!r} gave two fits for the same reports: seed it, or return a Lottery"
                )
            if time.monotonic() > deadline:
                break
        if np.ptp(board.reports):
            _tested.add(self)

    def least_risk(self, setting: Setting, q: float) -> float | None:
        """The rule's own `least_risk`, if it has one."""
        least = getattr(self.rule, "least_risk", None)
        return None if least is None else float(least(setting, q))

    def row_risks(self, labels: Array, predictions: Array) -> Array:
        """The rule's own `row_risks`."""
        return np.asarray(self.rule.row_risks(labels, predictions))

    @property
    def deviance_name(self) -> str:
        return getattr(self.rule, "deviance_name", super().deviance_name)

    def __repr__(self) -> str:
        return _name(self.rule)


def _name(rule: Any) -> str:
    """A user's rule in a few words, with no address in memory."""
    if hasattr(rule, "__name__"):
        return str(rule.__name__)
    if isinstance(rule, partial):
        return call_text(_name(rule.func), rule.keywords)
    return as_constructed(rule) if " object at 0x" in repr(rule) else " ".join(repr(rule).split())


class _PointsBlackBox(BlackBox):
    """A user's rule on points. Unless it has a `q` of its own, its risk is the mean distance."""

    q = 1.0

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Model:
        """Call the rule. It may return one point, one for each agent, a model or a lottery."""
        points = finite([] if y is None else y, "y")
        fitted: Model = self._result(features(x, len(points)), points, owner, sample_weight)
        if hasattr(fitted, "predict"):
            return fitted
        found = real_numbers(fitted, f"what {self!r} returned")  # type: ignore[arg-type]
        if found.shape == points.shape:
            return FixedPredictions(found.copy())
        if found.ndim > 2 or found.size != points[0].size:
            raise ValueError(
                f"{self!r} cannot take points: it must return one of dimension {points[0].size},"
                f" or one for each agent, but returned shape {found.shape}"
            )
        return Location(found.ravel())

    def on_points(self) -> Mechanism:
        return self

    board = BlackBox.board


class Estimator:
    """Fits a fresh, seeded copy of a scikit-learn estimator each time."""

    takes_items = False

    def __init__(self, estimator: Any) -> None:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        self._name = repr(estimator)
        self.monotone = claimed(estimator, "monotone", Mechanism)
        self.takes_weights = has_fit_parameter(estimator, "sample_weight")
        unseeded = [
            key
            for key, value in estimator.get_params().items()
            if key.endswith("random_state") and value is None
        ]
        self.template = clone(estimator).set_params(**dict.fromkeys(unseeded, 0))
        for part in self.template.get_params().values():
            # A splitter's seed is no parameter of the estimator. `clone` has copied the splitter.
            if hasattr(part, "split") and getattr(part, "random_state", 0) is None:
                part.random_state = 0

    def fit(self, x: Array, y: Array, sample_weight: Array | None = None) -> Any:
        from sklearn.base import clone, is_classifier

        if y.min() == y.max() and is_classifier(self.template):  # many refuse a single class
            return LinearModel(np.empty(0), float(y[0]))
        return clone(self.template).fit(x, y, **weighing(sample_weight))

    def __repr__(self) -> str:
        return self._name


def as_mechanism(rule: Any) -> Mechanism:
    """Wrap `rule`, unless it is a `Mechanism` already."""
    if isinstance(rule, Mechanism):
        return rule if keeps(rule, type(rule), "fit") else BlackBox(rule)
    if isinstance(rule, type):
        raise ValueError(f"mechanism must be an instance: write {rule.__name__}(), with brackets")
    if hasattr(rule, "get_params"):
        return BlackBox(Estimator(rule))
    if hasattr(rule, "fit") or callable(rule):
        return BlackBox(rule)
    if hasattr(rule, "force"):
        raise ValueError(f"{rule!r} is a loss, not a mechanism: write Regression({rule!r})")
    if isinstance(inner := getattr(rule, "mechanism", None), Mechanism):
        raise ValueError(f"give the mechanism itself, {inner!r}, not a {type(rule).__name__}")
    raise ValueError(f"mechanism must have fit(x, y, owner) or be a function of (x, y): {rule!r}")


def for_points(mechanism: Mechanism) -> Mechanism:
    """The rule that `mechanism` is on points. Refuses one that cannot take them."""
    if (rule := mechanism.on_points()) is None:
        raise ValueError(
            f"{mechanism!r} cannot take points: it needs y to hold one label for each row. For"
            " points, use CoordinateMedian, BoundingBox, GeometricMedian, LeftRightMiddle,"
            " MeanPoint, NormalizedMedian, MovingPhantoms or a function of your own"
        )
    return rule


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Wrapper(Mechanism):
    """A rule built around a `mechanism`. It takes the same reports, and has the same risk."""

    mechanism: Mechanism

    def __init__(self, mechanism: Any) -> None:
        inner = as_mechanism(mechanism)
        shared = {name: getattr(inner, name) for name in ("q", "bounded", "choices", "domain")}
        vars(self).update(shared, mechanism=inner)

    def check_weights(self) -> None:
        super().check_weights()
        self.mechanism.check_weights()

    def row_risks(self, labels: Array, predictions: Array) -> Array:
        return self.mechanism.row_risks(labels, predictions)

    @property
    def deviance_name(self) -> str:
        return self.mechanism.deviance_name

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.mechanism!r})"
