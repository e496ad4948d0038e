"""The `[game]` table: the mechanism, and the reports allowed."""

import reprlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ... import games
from ...games import Game, LinearMap, Regression, Simplex
from ...games.advice import ERM, Dictator, ProjectAndFit, RandomDictator
from ...games.game import TRUTH
from ...tables.cells import lie_limit
from ..keys import as_in_a_file, spelling
from .advice import ADVICE, bounding_box, cfa, coordinate_median, lfa, rca
from .kinds import Check, Family, Recipe, built, checked_as, is_fixed, list_of
from .values import Place, keyed, range_end, typed


def _nothing() -> None:
    return None


def _lad(
    regularizer: Any = None, fit_intercept: bool = True, solver: str = "auto"
) -> games.LpRegression:
    return games.LpRegression(1, regularizer, fit_intercept, solver)


def _huber(
    threshold: float, regularizer: Any = None, fit_intercept: bool = True, solver: str = "auto"
) -> Regression:
    return Regression(games.Huber(threshold), regularizer, fit_intercept, solver)


def _quantile(
    tau: float, regularizer: Any = None, fit_intercept: bool = True, solver: str = "auto"
) -> Regression:
    return Regression(games.Quantile(tau), regularizer, fit_intercept, solver)


def _logistic(
    regularizer: Any = None, fit_intercept: bool = True, solver: str = "auto"
) -> Regression:
    return Regression(games.Logistic(), regularizer, fit_intercept, solver)


def _poisson(
    regularizer: Any = None, fit_intercept: bool = True, solver: str = "auto"
) -> Regression:
    return Regression(games.Poisson(), regularizer, fit_intercept, solver)


def _equilibrium_rule(
    inner_bounds: Any,
    p: float = 2,
    regularizer: Any = None,
    fit_intercept: bool = True,
    loss: Any = None,
) -> games.EquilibriumRule:
    if loss is None:
        return games.EquilibriumRule(
            games.LpRegression(p, regularizer, fit_intercept), inner_bounds
        )
    if p != 2:
        raise ValueError("give p or loss, not both")
    return games.EquilibriumRule(Regression(loss, regularizer, fit_intercept), inner_bounds)


def _impartial(rule: Any = "lp") -> games.Impartial:
    return games.Impartial(rule)


def _by_item(rule: Any) -> games.ByItem:
    return games.ByItem(rule)


@dataclass(frozen=True)
class Box:
    """The constraint that every weight is from `lo` to `hi`. An end that is None is open."""

    lo: float | None = None
    hi: float | None = None

    def __post_init__(self) -> None:
        if self.lo is None and self.hi is None:
            raise ValueError("a box needs lo, hi or both")
        if self.lo is not None and self.hi is not None and self.lo > self.hi:
            raise ValueError(f"lo must be at most hi, not {self.lo:g} against {self.hi:g}")

    def __call__(self, weights: Any) -> list[Any]:
        above = [] if self.lo is None else [weights >= self.lo]
        return above if self.hi is None else [*above, weights <= self.hi]


_ENDS = list_of(Check(range_end))


def _bounds(value: Any, where: Place) -> Any:
    if callable(value):
        return value
    if isinstance(value, str) and spelling(value) == "default":
        return None
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError(f'{where} must be [lo, hi] or "default", not {reprlib.repr(value)}')
    return _ends(value, where)


def _simplex(total: float | None = None) -> Simplex | None:
    """None if the total is left to the population."""
    return None if total is None else Simplex(total)


_SIMPLEX = Family("kind of bounds", {"simplex": _simplex})


def _game_bounds(value: Any, where: Place) -> Any:
    """`_bounds`, or the recipe of a simplex."""
    named = isinstance(value, dict) or (isinstance(value, str) and spelling(value) == "simplex")
    return _SIMPLEX.apply(value, where) if named else _bounds(value, where)


def _or_function(kind: Any) -> Check:
    return Check(lambda value, where: value if callable(value) else typed(value, kind, where))


def _ends(value: Any, where: Place) -> Any:
    """An end of a range, or lists of them."""
    if not isinstance(value, list):
        return range_end(value, where)
    return list(list_of(Check(_ends)).apply(value, where))


REGULARIZERS = Family(
    "regularizer",
    {
        "none": _nothing,
        "ridge": games.Ridge,
        "lasso": games.Lasso,
        "elastic-net": games.ElasticNet,
        "group-lasso": games.GroupLasso,
        "box": Box,
    },
    {"groups": list[list[int]]},
)

_SMOOTH_LOSSES = Family(
    "smooth loss", {"huber": games.Huber, "logistic": games.Logistic, "poisson": games.Poisson}
)

_LABELINGS = list[list[int]]
MECHANISMS: Family = Family(
    "mechanism",
    {
        "lp": games.LpRegression,
        "lad": _lad,
        "huber": _huber,
        "quantile": _quantile,
        "logistic": _logistic,
        "poisson": _poisson,
        "equilibrium-rule": _equilibrium_rule,
        "generalized-median": games.GeneralizedMedian,
        "trimmed-mean": games.TrimmedMean,
        "by-item": _by_item,
        "resistant-line": games.ResistantLine,
        "impartial": _impartial,
        "mean-point": games.MeanPoint,
        "coordinate-median": coordinate_median,
        "bounding-box": bounding_box,
        "geometric-median": games.GeometricMedian,
        "left-right-middle": games.LeftRightMiddle,
        "normalized-median": games.NormalizedMedian,
        "moving-phantoms": games.MovingPhantoms,
        "linear-map": LinearMap,
        "cfa": cfa,
        "lfa": lfa,
        "rca": rca,
        "erm": ERM,
        "project-and-fit": ProjectAndFit,
        "dictator": Dictator,
        "random-dictator": RandomDictator,
    },
    {
        "regularizer": REGULARIZERS,
        "rule": Check(lambda value, where: MECHANISMS.apply(value, where)),
        "loss": _SMOOTH_LOSSES,
        "solver": Literal["auto", "cvxpy"],
        "inner_bounds": Check(_bounds),
        "interval": _ENDS,
        "phantoms": _or_function(list[float] | str),
        "trim": _or_function(int | float),
        "matrix": list[list[float]],
        "gamma": float | str,
        "advice": ADVICE,
        "labelings": _LABELINGS,
        "over": Literal["constants", "slopes", "classes", "labelings"] | _LABELINGS,
    },
)

_CHOICES = list[float | Literal["truth"]]
_ALLOWED = {
    "bounds": Check(_game_bounds),
    "max_lie": Check(lie_limit),
    "choices": _CHOICES | list[_CHOICES],
    "benchmark": Literal["constant", "linear"],
}


def keys_of(game: Game) -> dict[str, Any]:
    """A ready game as the keys of `[game]`. Its `q` is not among them."""
    keys = {key: getattr(game, key) for key in ("mechanism", "bounds", "benchmark")}
    if game.choices is not None:
        keys["choices"] = np.where(np.isnan(game.choices), TRUTH, game.choices.astype(object))
    return {key: as_in_a_file(value) for key, value in keys.items() if value is not None}


@dataclass(frozen=True, eq=False)
class GameSection:
    """A checked `[game]`."""

    mechanism: Any
    bounds: Any
    choices: Any
    where: str
    benchmark: str | None = None
    #: The exponent of the risk, which a file gives as `play.q`.
    q: float | None = None

    @classmethod
    def check(
        cls, value: Any, where: Place, inherits: bool = False, total: float | None = None
    ) -> "GameSection":
        """Check the table. If it `inherits` a game, it need name no mechanism.

        If the agents are known to divide a `total`, that simplex is the default bounds.
        """
        section = {"mechanism": value} if isinstance(value, Game) else keyed(value, where)
        mechanism = q = None
        if isinstance(ready := section.get("mechanism"), Game):
            section, q = keys_of(ready) | section | {"mechanism": ready.mechanism}, ready.q
        if "mechanism" in section or not inherits:
            mechanism = MECHANISMS.inline("mechanism", "lp", section, _ALLOWED, where)
        elif idle := section.keys() - _ALLOWED.keys():
            raise ValueError(
                f"{where / min(idle)} would be ignored: the source brings its own mechanism. Set"
                f" its parameters under [population], or name another in {where / 'mechanism'}."
            )
        bounds, lie, choices, benchmark = (
            None if section.get(key) is None else checked_as(section[key], kind, where / key)
            for key, kind in _ALLOWED.items()
        )
        if bounds and lie:
            raise ValueError(f"give {where / 'bounds'} or {where / 'max_lie'}, not both")
        if isinstance(bounds, Recipe):
            bounds = bounds.build() or Simplex(total or 1)
        elif total and not (bounds or lie or choices):
            bounds = Simplex(total)
        return cls(mechanism, bounds or lie, choices, str(where), benchmark, q)

    def build(self, inherited: Game | None = None, **supplied: Any) -> Game:
        """The game of one run. What the table leaves out is as in the `inherited` game."""
        return self._built(inherited, **supplied) if inherited or not self._fixed else self._fixed

    @cached_property
    def _fixed(self) -> Game | None:
        return self._built(None) if is_fixed(self.mechanism) else None

    def _built(self, inherited: Game | None, **supplied: Any) -> Game:
        mechanism, bounds = built(self.mechanism, **supplied), self.bounds
        if inherited:
            mechanism = inherited.mechanism if mechanism is None else mechanism
            bounds = bounds or inherited.bounds
        try:
            return Game(mechanism, bounds, self.choices, self.benchmark, self.q)
        except ValueError as error:
            raise ValueError(f"{self.where}: {error}") from error
