"""The `[game]` table: the mechanism, and the reports allowed."""

from dataclasses import dataclass
from typing import Any, Literal

from ... import games
from ...games import Game, LinearMap
from ...games.advice import ERM, Dictator, ProjectAndFit, RandomDictator
from ...tables.amounts import lie_limit
from .advice import ADVICE, cfa, lfa, rca
from .kinds import Check, Family, built, checked_as
from .values import Place, keyed, shown, spelling, typed


def _nothing() -> None:
    return None


def _lad(
    regularizer: Any = None, fit_intercept: bool = True, solver: str = "auto"
) -> games.LpRegression:
    return games.LpRegression(1, regularizer, fit_intercept, solver)


def _huber(threshold: float, regularizer: Any = None, fit_intercept: bool = True) -> Any:
    if threshold <= 0:
        raise ValueError(f"threshold must be above 0, not {threshold!r}")

    def huber(residuals: Any) -> Any:
        import cvxpy as cp

        return cp.sum(cp.huber(residuals, threshold))

    return games.ConvexRegression(huber, regularizer, fit_intercept)


def _equilibrium_rule(
    inner_bounds: Any, p: float = 2, regularizer: Any = None, fit_intercept: bool = True
) -> games.EquilibriumRule:
    return games.EquilibriumRule(games.LpRegression(p, regularizer, fit_intercept), inner_bounds)


def _bounds(value: Any, where: Place) -> Any:
    if callable(value):
        return value
    if isinstance(value, str) and spelling(value) == "default":
        return None
    if not isinstance(value, list) or len(value) != 2:
        raise ValueError(f'{where} must be [lo, hi] or "default", not {shown(value)}')
    return [typed(end, float | list[float], where / k) for k, end in enumerate(value)]


REGULARIZERS = Family(
    "regularizer",
    {
        "none": _nothing,
        "ridge": games.Ridge,
        "lasso": games.Lasso,
        "elastic-net": games.ElasticNet,
        "group-lasso": games.GroupLasso,
    },
    {"groups": list[list[int]]},
)

_LABELINGS = list[list[int]]
MECHANISMS = Family(
    "mechanism",
    {
        "lp": games.LpRegression,
        "lad": _lad,
        "huber": _huber,
        "equilibrium-rule": _equilibrium_rule,
        "generalized-median": games.GeneralizedMedian,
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
        "solver": Literal["auto", "cvxpy"],
        "inner_bounds": Check(_bounds),
        "phantoms": list[float],
        "matrix": list[list[float]],
        "gamma": float | str,
        "advice": ADVICE,
        "labelings": _LABELINGS,
        "over": Literal["constants", "slopes", "classes", "labelings"] | _LABELINGS,
    },
)

_CHOICES = list[float | Literal["truth"]]
_ALLOWED = {
    "bounds": Check(_bounds),
    "max_lie": Check(lie_limit),
    "choices": _CHOICES | list[_CHOICES],
    "benchmark": Literal["constant", "linear"],
}


@dataclass(frozen=True, eq=False)
class Rules:
    """A checked `[game]`."""

    mechanism: Any
    bounds: Any
    choices: Any
    where: str
    benchmark: str | None = None

    @classmethod
    def check(cls, value: Any, where: Place, inherits: bool = False) -> "Rules":
        """Check the table. If it `inherits` a game, it need name no mechanism."""
        section, mechanism = keyed(value, where), None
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
        return cls(mechanism, bounds or lie, choices, str(where), benchmark)

    def build(self, inherited: Game | None = None, **supplied: Any) -> Game:
        """The game of one run. What the table leaves out is as in the `inherited` game."""
        mechanism, bounds = built(self.mechanism, **supplied), self.bounds
        if inherited:
            mechanism = inherited.mechanism if mechanism is None else mechanism
            bounds = bounds or inherited.bounds
        try:
            return Game(mechanism, bounds, self.choices, self.benchmark)
        except ValueError as error:
            raise ValueError(f"{self.where}: {error}") from error
