"""The mechanism seam: `fit` alone makes a rule playable, and the rest makes it exact or fast."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import Array, Mask, checked_weights, common_index, training_data
from ..support.checks import signature_of
from ..support.claims import Guarded, is_built_in
from .board import Board, NoDirectMethod
from .items import is_panel
from .models import Model
from .monotone import MonotoneBoard, checked_board
from .setting import Setting


@dataclass(frozen=True)
class Guarantee:
    """A proved property of a mechanism, and whether a population meets its conditions.

    An outcome lists its mechanism's as `guarantees`.

    Args:
        name: The property, such as "strategyproof" or "robustness".
        conditions: What the proof needs, in words.
        applies: Whether this game and population meet those conditions.
        bound: The most that the ratio can be, under truthful reports and at the mechanism's own
            `q`. None if the property is not a bound.

    Example:
        >>> from bestreply import Game, Population, evaluate
        >>> from bestreply.games import CFA
        >>> evaluate(Game(CFA(gamma=1, advice=5)), Population([0, 1, 2])).guarantees[2]
        <consistency, ratio at most 2: does not apply. Conditions: the advice is optimal>
    """

    name: str
    conditions: str
    applies: bool
    bound: float | None = None

    def __repr__(self) -> str:
        bound = "" if self.bound is None else f", ratio at most {self.bound:g}"
        verdict = "applies" if self.applies else "does not apply"
        return f"<{self.name}{bound}: {verdict}. Conditions: {self.conditions}>"


STRATEGYPROOF, GROUP_STRATEGYPROOF = "strategyproof", "group-strategyproof"


def is_strategyproof(guarantees: Iterable[Guarantee]) -> bool:
    """Whether strategyproofness is among `guarantees`, and applies."""
    return any(g.name == STRATEGYPROOF and g.applies for g in guarantees)


class LeastRisk(float):
    """A number that `Mechanism.least_risk` may return, with its class of models in words.

    Equal words must mean an equal least risk on the same rows and by the same risk.
    """

    over: str
    #: False if the models all pass through the origin.
    intercept: bool

    def __new__(cls, value: float, over: str = "", intercept: bool = True) -> Self:
        least = super().__new__(cls, value)
        least.over, least.intercept = over, intercept
        return least


def linear_models(features: int, intercept: bool, by_deviance: bool = False) -> str:
    """The words for all linear fits on that many features. A deviance has a linear score."""
    if by_deviance and features:
        return f"generalised linear fit{'' if intercept else ' through the origin'}"
    if intercept:
        return "linear fit" if features else "constant"
    return f"{'line' if features == 1 else 'linear fit'} through the origin"


class _AsMonotone:
    """The default of a claim that follows from `monotone`. A rule may still set its own."""

    def __get__(self, rule: "Mechanism | None", kind: type) -> bool:
        return rule is not None and rule.monotone


class Mechanism(
    Guarded,
    claims={
        "board": ("fit",),
        "equilibrium": ("fit",),
        "guarantees": ("fit", "q"),
        "many_equilibria": ("fit",),
        "monotone": ("fit",),
        "on_points": ("fit",),
        "separable": ("fit",),
        "words": ("fit",),
    },
):
    """The base class of rules that turn reports into a model.

    A subclass needs only `fit`, and its best responses are then searched for. The other methods
    give it a ratio, make it exact or make it fast. Its `board`, `equilibrium` and `guarantees`
    describe its `fit`, so a subclass that replaces `fit` gets their defaults back.

    Example:
        >>> from bestreply.games import LinearModel, Mechanism
        >>> class Midrange(Mechanism):
        ...     def fit(self, x=None, y=None, owner=None):
        ...         return LinearModel([], (min(y) + max(y)) / 2)
        >>> Midrange().fit(y=[1, 2, 6])
        LinearModel(weights=[], intercept=3.5)
    """

    #: The exponent of the risk that the mechanism is scored by, and of its agents' default loss.
    #: If it is infinite, the risk is the largest error.
    #: None if it is scored by its deviance instead, which `row_risks` gives.
    q: float | None = 2.0
    #: Whether reports are by default bounded by the labels' range, rather than not at all.
    bounded: bool = True
    #: The only labels and reports that it accepts, such as 0 and 1 for classes.
    choices: tuple[float, ...] | None = None
    #: The least and the greatest label or report that it accepts.
    domain: tuple[float, float] = (-np.inf, np.inf)
    #: For a rule made for points, the dimension in which to try it if no population is given.
    dimensions: int | None = None
    #: False if it would read the position of a row's item as a quantity, as a regression would.
    takes_items: bool = True
    #: The claim that it gives each item or coordinate one number, from the reports on it alone, and
    #: that this is continuous and never falls as a report rises. With no items, all rows are one.
    #: It gives exact best responses and the firm equilibrium, and is spot-checked.
    monotone: bool = False
    #: Whether it may have equilibria with different outcomes, as a monotone rule may by default.
    many_equilibria = cast(bool, _AsMonotone())
    #: Whether a row's prediction depends only on the reports on its own item or coordinate.
    separable = cast(bool, _AsMonotone())

    @property
    def words(self) -> str:
        """What a page calls it, such as "least squares". By default, its `repr`."""
        return repr(self)

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Model:
        """Fit a model to reports. It works outside a simulation too.

        Args:
            x: The features, as rows × features, or a vector for one feature. None is no features.
                For a panel, it is the population's own `x`, or some of its rows.
            y: A report for each row, or for points agents × coordinates.
            owner: The name of each row's agent. By default each row has its own.
            sample_weight: Only a rule that can weigh its rows has this parameter. It is given a
                weight for each row or point, unless all are 1.

        Returns:
            A model, which has `predict(x)`, or a `Lottery` over models.
        """
        raise NotImplementedError

    def check_weights(self) -> None:
        """Raise a ValueError if it cannot weigh its rows: by default, if `fit` cannot."""
        if "sample_weight" not in signature_of(self.fit).parameters:
            raise no_weights(self)

    def board(self, setting: Setting, reports: Array) -> Board:
        """A fresh `Board`, on which the game is played. The default one refits after each move.

        Args:
            setting: The game's fixed facts.
            reports: The report on each row at the start.

        Raises:
            ValueError: The mechanism cannot take these data.
        """
        return (checked_board if self.monotone else Board)(self, setting, reports)

    def on_points(self) -> "Mechanism | None":
        """The rule that this one is when agents report points, or None if it cannot take them.

        A user's own `fit` is given the points, as agents × coordinates.
        """
        return None if is_built_in(self, "fit") else self

    def least_risk(self, setting: Setting, q: float) -> float | None:
        """What the ratio is measured against: the least risk of any model that it could return.

        Args:
            setting: The game's fixed facts. The risk is on the true labels, `setting.y`.
            q: The risk is the mean of the absolute errors to this power, or their largest if `q`
                is infinite. If the mechanism's own `q` is None, it is also asked with None, for
                the least mean deviance.

        Returns:
            That risk, or None if it is not known. The ratio then needs the game's `benchmark`.
        """
        return None

    def row_risks(self, labels: Array, predictions: Array) -> Array:
        """Each row's deviance. Only a mechanism whose `q` is None needs it.

        Args:
            labels: The true labels.
            predictions: The model's predictions for the same rows.
        """
        raise NotImplementedError

    @property
    def deviance_name(self) -> str:
        """What `row_risks` gives, in words. Results are compared only if these are equal."""
        return f"deviance of {self!r}"

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        """Equilibrium reports found without play: by default the firm ones, if it is `monotone`.

        It is asked only when reports are continuous, lies are free, and each strategic agent
        holds one row or one point. If the rule is `separable`, agents may hold several rows.
        The caller certifies the answer.

        Args:
            setting: The game's fixed facts.
            strategic: For each row, whether its agent is strategic. The others report the truth.

        Returns:
            A report for each row, or None if there is no direct method.

        Raises:
            NoDirectMethod: In place of None, to say why.
        """
        if not self.monotone or setting.total is not None:
            return None
        if not isinstance(board := self.board(setting, setting.y), MonotoneBoard):
            board = checked_board(self, setting, setting.y)
        if not isinstance(board, MonotoneBoard):
            raise NoDirectMethod(f"the firm equilibrium of {self!r} needs finite bounds")
        return board.firm(strategic)

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        """What is proved of this mechanism, as a `Guarantee` for each property.

        Args:
            setting: The game's fixed facts, which decide whether each applies.
        """
        return ()

    def __repr__(self) -> str:
        return as_constructed(self)


def no_weights(rule: object, why: str = "it has no parameter sample_weight") -> ValueError:
    """The refusal of a rule or an analysis that would otherwise ignore the weights."""
    return ValueError(f"{rule if isinstance(rule, str) else repr(rule)} cannot take weights: {why}")


def as_constructed(rule: object) -> str:
    """A rule as its constructor's call, with the arguments that it keeps under their names."""
    try:
        names = signature_of(type(rule)).parameters
    except ValueError:  # a class written in C
        return f"{type(rule).__name__}()"
    kept = getattr(rule, "__dict__", {})
    return call_text(type(rule).__name__, {name: kept[name] for name in names if name in kept})


def call_text(name: str, arguments: Mapping[str, object]) -> str:
    """`name(key=value, ...)`, with dots for any value that may be long."""

    def shown(value: object) -> str:
        short = value is None or isinstance(value, Real | Mechanism)
        return repr(value) if isinstance(value, str) else str(value) if short else "..."

    return f"{name}({', '.join(f'{key}={shown(value)}' for key, value in arguments.items())})"


def fit_data(
    mechanism: Mechanism,
    x: ArrayLike | None,
    y: ArrayLike | None,
    owner: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[Array, Array, Array | None]:
    """The features, reports and weights given to `fit`, checked. Pass `owner` if it matters."""
    check_items(mechanism, x)
    common_index(y=y, x=x, owner=owner, sample_weight=sample_weight)
    design, reports = training_data(x, y)
    return design, reports, checked_weights(sample_weight, len(reports))


def check_items(mechanism: Mechanism, x: object) -> None:
    """Refuse a panel's `x` unless the mechanism takes items."""
    if is_panel(x) and not mechanism.takes_items:
        raise ValueError(
            f"{mechanism!r} fits features, but these rows mark items, whose order means nothing."
            " Use TrimmedMean(0) for each item's mean, GeneralizedMedian() for its median, or"
            " ByItem(rule) to fit each item alone; or give x in place of item"
        )


def checked_labels(mechanism: Mechanism, labels: Array) -> Array:
    """`labels`, once they are known to be in the mechanism's `domain`, and among any `choices`."""
    least, most = mechanism.domain
    if (least > -np.inf or most < np.inf) and (odd := (labels < least) | (labels > most)).any():
        span = f"from {least:g} to {most:g}" if least > -np.inf else f"at most {most:g}"
        raise ValueError(
            f"{mechanism!r} needs every label to be"
            f" {span if most < np.inf else f'at least {least:g}'},"
            f" but row {odd.argmax()} has {labels[odd.argmax()]:g}"
        )
    classes = mechanism.choices
    if classes is not None and (odd := ~np.isin(labels, classes)).any():
        listed = " or ".join(f"{value:g}" for value in classes)
        raise ValueError(
            f"{mechanism!r} needs every label to be {listed} (binary),"
            f" but row {odd.argmax()} has {labels[odd.argmax()]:g}"
        )
    return labels
