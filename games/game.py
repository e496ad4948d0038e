"""A game: a mechanism, and the reports that agents may make to it."""

from __future__ import annotations  # so that help shows `ArrayLike` by its name

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..support.arrays import Array, Indices, finite, frozen, real_numbers
from ..support.figures import brief
from .adapters import as_mechanism, for_points
from .costs import CostTable
from .mechanism import Mechanism, check_items, checked_labels
from .setting import Setting
from .simplex import Simplex

Bounds: TypeAlias = Sequence[ArrayLike] | Callable[[Array], Sequence[ArrayLike]]
TRUTH = "truth"
BENCHMARKS = ("constant", "linear")


@dataclass(frozen=True)
class Within:
    """Bounds that keep each report within `share` · abs(label) + `amount` of its true label.

    Args:
        share: The largest lie, as a share of the label's size. 0.1 is 10%.
        amount: A further allowance, in the labels' units.

    Example:
        >>> from bestreply.games import Game, LpRegression, Within
        >>> Game(LpRegression(p=2), bounds=Within(share=0.1))
        Game(LpRegression(p=2), bounds=Within(share=0.1, amount=0.0))
    """

    share: float = 0.0
    amount: float = 0.0

    def __post_init__(self) -> None:
        if finite([self.share, self.amount], "the size of a lie").min() < 0:
            raise ValueError(f"the size of a lie cannot be negative: {self}")

    def __call__(self, y: Array) -> tuple[Array, Array]:
        room = self.share * np.abs(y) + self.amount
        return y - room, y + room


@dataclass(frozen=True, init=False, eq=False)
class Game:
    """A mechanism, with the reports that agents may make to it.

    The bounds drive the answer, so every printout shows them. Bounds or choices that exclude a
    true label are an error. Fixed ones must lie in the mechanism's domain, such as [0, 1] for a
    logistic fit, while bounds from a function are cut down to it.

    Args:
        mechanism: A `Mechanism`, any object with `fit(x, y, owner)`, a scikit-learn regressor, or
            a function of (x, y).
        bounds: (lo, hi), each a number or one for each row. For points, each is a number, a point,
            or a point for each agent. It may also be a function from the true labels to such a
            pair, as `Within` is, or a `Simplex`, for ballots. An infinite end is no bound, and is
            refused where agents who lie for free would exaggerate without end, as under least
            squares.
            By default, reports stay within the range of the true labels. The rules with advice,
            their baselines, and the rules for points other than `MeanPoint` have no default
            bounds. Classes are 0 or 1.
        choices: The only reports allowed: one list for all rows, or a list for each row. In a
            list, "truth" stands for the row's own label. By default reports are continuous.
        benchmark: "constant" or "linear", to measure the ratio against the best such fit. On a
            panel, both mean a constant for each item. By default the ratio is against the best
            model that the mechanism itself could return.
        q: The exponent of the risk by which every result is scored, at least 1: 2 is the mean
            squared error, and `math.inf` the largest error. By default the mechanism's own. It
            does not change what agents want.

    Example:
        >>> from bestreply import Game, LpRegression, Population, Simulator
        >>> game = Game(LpRegression(p=2), bounds=(0, 1))
        >>> Simulator(game, Population([0.4, 0.5])).run().reports.round(6)
        array([0., 1.])
        >>> Game(LpRegression(p=2), choices=[0, "truth", 1])
        Game(LpRegression(p=2), choices=[0, 'truth', 1])
    """

    mechanism: Mechanism
    bounds: Bounds | None
    choices: Array | None  # NaN stands for the truth
    benchmark: str | None = None
    q: float | None = None

    def __init__(
        self,
        mechanism: Any,
        bounds: Bounds | None = None,
        choices: Sequence[Any] | None = None,
        benchmark: str | None = None,
        q: float | None = None,
    ) -> None:
        if benchmark is not None and not (isinstance(benchmark, str) and benchmark in BENCHMARKS):
            raise ValueError(f'benchmark must be "constant", "linear" or None, not {benchmark!r}')
        if isinstance(bounds, type):
            raise ValueError(
                f"bounds must be an instance: write {bounds.__name__}(), with brackets"
            )
        if isinstance(bounds, Simplex) and choices is not None:
            raise ValueError(
                "give a Simplex or choices, not both: a ballot's shares are continuous"
            )
        object.__setattr__(self, "benchmark", benchmark)
        object.__setattr__(self, "q", None if q is None else checked_exponent(q))
        object.__setattr__(self, "mechanism", as_mechanism(mechanism))
        fixed = bounds is not None and not callable(bounds)
        object.__setattr__(self, "bounds", _checked_bounds(bounds) if fixed else bounds)
        object.__setattr__(self, "choices", None if choices is None else _checked_choices(choices))

    @property
    def total(self) -> float | None:
        """What each ballot adds up to, if the bounds are a `Simplex`."""
        return float(self.bounds.total) if isinstance(self.bounds, Simplex) else None

    def setting(
        self,
        x: Array,
        y: Array,
        owner: Indices,
        peaks: Array,
        default_preferences: bool = True,
        single_peaked: bool = True,
        costs: CostTable | None = None,
        dimensions: int | None = None,
        weight: Array | None = None,
    ) -> Setting:
        """Apply the game's bounds and choices to a population's rows.

        Args:
            x, y, owner, peaks, default_preferences, single_peaked, costs, dimensions, weight: The
                fields of `Setting` that come from the population.
        """
        check_items(self.mechanism, x)
        if self.total and not dimensions:
            raise ValueError("a Simplex bounds ballots, but these agents hold single numbers")
        if weight is not None:
            self.mechanism.check_weights()
        choices = self._choices(y, dimensions or 1)
        labels = y.reshape(-1, dimensions) if dimensions else y
        if self.bounds is not None:
            lo, hi = self._given_bounds(self.bounds, labels)
        elif choices is not None:
            lo, hi = (end(choices, axis=1).reshape(labels.shape) for end in (np.min, np.max))
        elif self.mechanism.bounded:
            lo, hi = labels.min(axis=0), labels.max(axis=0)
        else:
            lo, hi = self.mechanism.domain
        lo, hi = _per_row(lo, labels.shape), _per_row(hi, labels.shape)
        if choices is not None:
            inside = (lo[:, None] <= choices) & (choices <= hi[:, None])
            choices = frozen(np.where(inside, choices, y[:, None]))
        wants = peaks, default_preferences, single_peaked, costs
        setting = Setting(x, y, owner, lo, hi, choices, *wants, dimensions, weight, self.total)
        if self.bounds is not None and (outside := (y < lo) | (y > hi)).any():
            row = int(outside.argmax())
            raise ValueError(
                f"bounds [{lo[row]:g}, {hi[row]:g}] exclude the true label {y[row]:g} of"
                f" {setting.place(row)}; the labels run from {y.min():g} to {y.max():g}"
            )
        return setting

    def _given_bounds(self, bounds: Bounds, y: Array) -> Sequence[ArrayLike]:
        """A function's bounds are cut down to the mechanism's domain. Fixed ones must lie in it."""
        if callable(bounds):
            return [end.clip(*self.mechanism.domain) for end in _checked_bounds(bounds(y))]
        for end in bounds:
            self._check_domain(np.asarray(end), "bounds")
        return bounds

    def _check_domain(self, reports: Array, name: str) -> None:
        least, most = self.mechanism.domain
        if (outside := (reports < least) | (reports > most)).any():
            raise ValueError(
                f"{name} allow the report {reports[outside].flat[0]:g}, but {self.mechanism!r}"
                f" takes only reports from {least:g} to {most:g}"
            )

    def _choices(self, y: Array, width: int) -> Array | None:
        classes = self.mechanism.choices
        checked_labels(self.mechanism, y)
        if self.choices is None:
            return None if classes is None else np.tile(np.array(classes, float), (len(y), 1))
        if self.choices.ndim == 2 and len(self.choices) != (rows := len(y) // width):
            raise ValueError(f"choices has {len(self.choices)} lists but there are {rows} rows")
        offered = self.choices.repeat(width, axis=0) if self.choices.ndim == 2 else self.choices
        choices = np.where(np.isnan(offered), y[:, None], offered)
        if (missing := (choices != y[:, None]).all(axis=1)).any():
            label, row = y[missing.argmax()], missing.argmax() // width
            raise ValueError(f'choices exclude the true label {label:g} of row {row}; add "truth"')
        self._check_domain(choices, "choices")
        if classes is not None and not np.isin(choices, classes).all():
            raise ValueError(f"choices must be among {classes} for {self.mechanism!r}")
        return choices

    def on_rows(self, rows: Indices, points: bool = False) -> Game:
        """The same game for some of the rows, each of which keeps its own bounds and choices.

        Args:
            rows: Their positions.
            points: Whether the agents hold points, so that a flat bound is a point for all.
        """
        game = copy.copy(self)
        if self.bounds is not None and not callable(self.bounds):
            ends = map(np.asarray, self.bounds)
            vars(game)["bounds"] = tuple(end[rows] if end.ndim > points else end for end in ends)
        if self.choices is not None and self.choices.ndim == 2:
            vars(game)["choices"] = self.choices[rows]
        return game

    def under(self, mechanism: Any) -> Game:
        """The same bounds, choices, benchmark and `q` under another mechanism.

        Args:
            mechanism: Anything that `Game` takes.
        """
        game = copy.copy(self)
        vars(game)["mechanism"] = as_mechanism(mechanism)
        return game

    def on_points(self) -> Game:
        """The same game, under the rule that its mechanism is on points."""
        rule = for_points(self.mechanism)
        return self if rule is self.mechanism else self.under(rule)

    def against(self, benchmark: str | None) -> Game:
        """The same game, with its ratio measured against another benchmark.

        Args:
            benchmark: "constant", "linear", or None for the mechanism's own.
        """
        return self._scored(benchmark, self.q)

    def at(self, q: float | None) -> Game:
        """The same game, with its risk taken at another exponent.

        Args:
            q: At least 1, `math.inf` for the largest error, or None for the mechanism's own.
        """
        return self._scored(self.benchmark, q)

    def _scored(self, benchmark: str | None, q: float | None) -> Game:
        game = Game(self.mechanism, benchmark=benchmark, q=q)
        vars(game).update(bounds=self.bounds, choices=self.choices)
        return game

    def __repr__(self) -> str:
        parts = [repr(self.mechanism)]
        if callable(self.bounds):
            parts.append(f"bounds={getattr(self.bounds, '__name__', self.bounds)}")
        elif self.bounds is not None:
            parts.append(f"bounds=({', '.join(map(brief, self.bounds))})")
        if self.choices is not None:
            parts.append(f"choices={brief(self.choices).replace('nan', repr(TRUTH))}")
        if self.benchmark:
            parts.append(f"benchmark={self.benchmark!r}")
        if self.q:
            parts.append(f"q={self.q:g}")
        return f"Game({', '.join(parts)})"


#: What an analysis takes: a `Game`, or anything that `Game` takes as its mechanism.
AnyGame: TypeAlias = Game | Mechanism | object


def as_game(given: Any) -> Game:
    """`given` if it is a `Game`, or the default game of a bare mechanism."""
    if isinstance(given, Game):
        return given
    if hasattr(given, "fit") or hasattr(given, "force") or callable(given):
        return Game(given)
    raise ValueError(
        f"the first argument must be a Game or a mechanism, not a {type(given).__name__}"
    )


def checked_exponent(q: float) -> float:
    """`q`, once it is known to be the exponent of a risk."""
    if not (isinstance(q, Real) and q >= 1):
        raise ValueError(f"q must be a number, at least 1, or inf for the largest error, not {q!r}")
    return q


def _checked_bounds(bounds: Any) -> tuple[Array, Array]:
    try:
        low, high = bounds
    except (TypeError, ValueError):
        raise ValueError("bounds must be a pair (lo, hi), each a number or one per row") from None
    lo, hi = _end(low, -np.inf), _end(high, np.inf)
    if max(lo.ndim, hi.ndim) > 2 or any(
        a != b for a, b in zip(lo.shape[::-1], hi.shape[::-1], strict=False)
    ):
        raise ValueError(f"bounds must be numbers or one per row, not {lo.shape} and {hi.shape}")
    if (reversed_ := lo > hi).any():
        where = f" in row {np.argwhere(reversed_)[0, 0]}" if reversed_.ndim else ""
        raise ValueError(f"bounds are reversed{where}: give (lo, hi) with lo <= hi")
    return frozen(lo), frozen(hi)


def _end(given: Any, absent: float) -> Array:
    """One side of the bounds: finite numbers, or `absent` for no bound."""
    end = real_numbers(given, "bounds").copy()
    finite(np.where(end == absent, 0.0, end), "bounds")
    return end


def _per_row(end: ArrayLike, shape: tuple[int, ...]) -> Array:
    """One side of the bounds on each row, for labels or points of that `shape`."""
    array = np.asarray(end, dtype=float)
    if array.shape in ((), shape[1:], shape):
        return frozen(np.full(shape, array).ravel())
    if len(shape) == 2:
        raise ValueError(
            f"bounds must be numbers, points of dimension {shape[1]}, or such a point for each of"
            f" the {shape[0]} agents, not of shape {array.shape}"
        )
    if array.ndim > 1:
        raise ValueError(f"bounds must be numbers or one per row, not of shape {array.shape}")
    raise ValueError(f"bounds have {len(array)} entries but there are {shape[0]} rows")


def _checked_choices(choices: Sequence[Any]) -> Array:
    def options(offered: Sequence[Any]) -> list[float]:
        if not len(offered):
            raise ValueError("choices must offer at least one report")
        return [
            np.nan if isinstance(c, str) and c == TRUTH else float(finite(c, "choices"))
            for c in offered
        ]

    try:
        given = list(choices)
        if not given or np.isscalar(given[0]):
            return frozen(np.array(options(given)))
        lists = [options(offered) for offered in given]
    except TypeError:
        raise ValueError("choices must be one list of reports, or one list per row") from None
    longest = max(map(len, lists))
    return frozen(np.array([row + row[-1:] * (longest - len(row)) for row in lists]))
