"""The mechanism seam: `fit` alone makes a rule playable, and the rest makes it exact or fast."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, Mask
from .board import Board
from .claims import Guarded, is_built_in
from .items import is_panel
from .models import Model
from .setting import Setting


@dataclass(frozen=True)
class Guarantee:
    """A proved property, its conditions in words, and whether a population meets them.

    `bound`, if set, caps the ratio under truthful reports at the mechanism's own q.
    """

    name: str
    conditions: str
    applies: bool
    bound: float | None = None


STRATEGYPROOF = "strategyproof"


def is_strategyproof(guarantees: Iterable[Guarantee]) -> bool:
    """Whether strategyproofness is among `guarantees`, and applies."""
    return any(g.name == STRATEGYPROOF and g.applies for g in guarantees)


class LeastRisk(float):
    """A number that `Mechanism.least_risk` may return, with its class of models in words.

    Equal words must mean an equal least risk on the same rows and by the same risk.
    """

    over: str

    def __new__(cls, value: float, over: str = "") -> Self:
        least = super().__new__(cls, value)
        least.over = over
        return least


def linear_models(features: int, intercept: bool) -> str:
    """The words for all linear fits on that many features."""
    if intercept:
        return "linear fit" if features else "constant"
    return f"{'line' if features == 1 else 'linear fit'} through the origin"


class Mechanism(
    Guarded,
    claims={
        "board": ("fit",),
        "equilibrium": ("fit",),
        "guarantees": ("fit", "q"),
        "on_points": ("fit",),
    },
):
    """A rule that turns reports into a model.

    Its board, direct method and guarantees describe its `fit`, and are lost with it.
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

    def fit(
        self, x: ArrayLike | None = None, y: ArrayLike | None = None, owner: ArrayLike | None = None
    ) -> Model:
        """Fit reports `y` on features `x`. `owner` names each row's agent: by default one each."""
        raise NotImplementedError

    def board(self, setting: Setting, reports: Array) -> Board:
        """A fresh board for play from `reports`. Raises ValueError if it cannot take the data."""
        return Board(self, setting, reports)

    def on_points(self) -> "Mechanism | None":
        """The rule that this one is when agents report points, or None if it cannot take them.

        A user's own `fit` is given the points, as agents × coordinates.
        """
        return None if is_built_in(self, "fit") else self

    def least_risk(self, setting: Setting, q: float) -> float | None:
        """The least mean |y − z|^q on the true labels among the models that it can return.

        If `q` is infinite, it is the least that the largest |y − z| can be.

        A mechanism whose own `q` is None is also asked with None, for its least mean deviance.
        """
        return None

    def row_risks(self, labels: Array, predictions: Array) -> Array:
        """Each row's deviance. Only a mechanism whose `q` is None needs it."""
        raise NotImplementedError

    @property
    def deviance_name(self) -> str:
        """What `row_risks` gives, in words. Results are compared only if these are equal."""
        return f"deviance of {self!r}"

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        """Equilibrium reports found without play, or None if there is no direct method.

        It is asked only when each `strategic` row is an agent of its own or a coordinate of its
        point, with continuous reports and no cost of lying. The other rows report the truth. The
        caller certifies the answer.
        """
        return None

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        """What is proved of this mechanism, and which of it holds for `setting`."""
        return ()

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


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
