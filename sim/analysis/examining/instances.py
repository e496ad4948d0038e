"""Small populations in the unit box, each with its advice, as one vector that a search can vary."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....agents import Population
from ....games import LFA, Game, Interval, LinearModel, LpRegression, Mechanism
from ....games.adapters import as_mechanism, for_points
from ....games.advice.mechanisms import Advised
from ....games.advice.replacing import advised_part, takes_advice, with_advice
from ....games.points.centres import best_point
from ....support.arrays import Array, Indices, frozen
from ....support.checks import whole_number
from ....support.printout import counted
from ...core.match import Match
from ...core.outcome import Yardstick, exponent, risk_words, yardstick

#: The most labels, coordinates and features that a population may hold in all.
MOST_NUMBERS = 200
#: Every number has at most this many decimals, so that two are either equal or far above rounding.
DECIMALS = 6
#: The largest weight or intercept in searched advice for a regression.
_STEEPEST = 4.0


@dataclass(frozen=True)
class Shape:
    """The size and kind of a population. `dimensions` is None if its labels are numbers."""

    agents: int
    rows: int = 1
    features: int = 0
    dimensions: int | None = None
    items: int = 0

    def __post_init__(self) -> None:
        for name, least in ("agents", 1), ("rows", 1), ("features", 0), ("items", 0):
            whole_number(getattr(self, name), name, least)
        if self.dimensions is not None:
            whole_number(self.dimensions, "dimensions", 1)
        if self.dimensions and (self.rows > 1 or self.features or self.items):
            raise ValueError(
                "each agent holds one point, so points take no rows, features or items"
            )
        if self.items and (self.rows > 1 or self.features):
            raise ValueError(
                "each agent marks each item once, so a panel takes no rows or features"
            )
        if (numbers := self.length * self.width) > MOST_NUMBERS:
            raise ValueError(
                f"a search takes small populations, of at most {MOST_NUMBERS} numbers, but these"
                f" would hold {numbers:,}: use fewer agents"
            )

    @property
    def length(self) -> int:
        """The number of rows in all."""
        return self.agents * (self.items or self.rows)

    @property
    def width(self) -> int:
        """The numbers in a row: its label or point, and then its features."""
        return (self.dimensions or 1) + self.features

    @property
    def holding(self) -> str:
        """What each agent holds, in words."""
        if self.dimensions:
            places = {1: "on a line", 2: "in the plane"}
            return f"a point {places.get(self.dimensions, f'in {self.dimensions} dimensions')}"
        if self.items:
            return f"a mark for each of {counted(self.items, 'item')}"
        if self.features:
            return f"{counted(self.rows, 'row')} with {counted(self.features, 'feature')}"
        return counted(self.rows, "number")

    def population(self, table: Array) -> Population:
        """The population whose rows are those of `table`, agent by agent."""
        if self.dimensions:
            return Population(table)
        owner, item = np.divmod(np.arange(self.length), self.items or self.rows)
        if self.items:
            return Population(table[:, 0], owner=owner, item=item)
        return Population(table[:, 0], table[:, 1:], owner if self.rows > 1 else None)


def first_mechanism(rule: Any) -> Mechanism:
    """`rule` as a mechanism. A function that has no default for its advice is given one."""
    if isinstance(rule, Game):
        raise ValueError(
            "give the mechanism itself, not a Game: labels and reports always lie in [0, 1] here"
        )
    unbound = callable(rule) and not hasattr(rule, "fit") and takes_advice(rule)
    try:
        return as_mechanism(rule)
    except ValueError:
        if not unbound:
            raise
        return with_advice(rule, None)


class Instances:
    """The games and populations of one `shape` under one rule.

    A vector holds the table of rows, and then what decides the advice. Labels lie in [0, 1] and
    features in [−1, 1]. Optimal advice has one entry, which picks among equally good fits.
    """

    def __init__(
        self,
        rule: Any,
        shape: Shape,
        advice: str | None = None,
        q: float | None = None,
        benchmark: str | None = None,
    ) -> None:
        if not (advice is None or (isinstance(advice, str) and advice in ("optimal", "any"))):
            raise ValueError(f'advice must be "optimal", "any" or None, not {advice!r}')
        mechanism = first_mechanism(rule)
        if advice and not takes_advice(mechanism):
            raise ValueError(f"{mechanism!r} takes no advice: give it a parameter called advice")
        if (
            not advice
            and mechanism is not rule
            and getattr(advised_part(mechanism), "advice", 0) is None
        ):
            raise ValueError(f'{mechanism!r} needs advice: give advice="optimal" or "any"')
        self.shape, self.advice, self._rule = shape, advice, mechanism
        if isinstance(mechanism, LFA) and shape.features != 1:
            raise ValueError(f"{self.name} fits a slope, so it needs features=1")
        played = for_points(mechanism) if shape.dimensions else mechanism
        self._classes = None if played.choices is None else np.array(played.choices, dtype=float)
        least, most = played.domain
        if least > 0 or most < 1 or not set(played.choices or ()) <= {0, 1}:
            raise ValueError(f"{mechanism!r} does not take labels from 0 to 1, so rescale it")
        self._cells = shape.length * shape.width
        columns = np.arange(self._cells) % shape.width
        self._own_form = isinstance(mechanism, Advised)
        self._sloped = isinstance(mechanism, LFA) or (shape.features > 0 and not self._own_form)
        parts = {None: 0, "optimal": 1, "any": self._advice_size()}[advice]
        steep = self._sloped and advice == "any"
        features = columns >= (shape.dimensions or 1)
        self.lo = np.append(-1.0 * features, np.full(parts, -_STEEPEST if steep else 0.0))
        self.hi = np.append(np.ones(self._cells), np.full(parts, _STEEPEST if steep else 1.0))
        #: Entries of one sort are in the same units, so that one may be copied to another.
        self.sorts: Indices = np.append(columns, np.full(parts, -1))
        if advice == "any" and not steep:
            self.sorts[self._cells :] = np.arange(parts) if shape.dimensions else 0
        #: Whether an entry is in the labels' units.
        self.labels = (self.sorts >= 0) & (self.sorts < (shape.dimensions or 1))
        self._game = Game(played, (0, 1), benchmark=benchmark)
        if benchmark is None and self._yardstick(q).benchmark is None:
            self._game = self._game.against("linear" if shape.features else "constant")
        #: The exponent of the risk, or None for the rule's deviance.
        self.q = exponent(self._game, q)
        measured = self._yardstick(q)
        #: The risk, and the models that its least value ranges over, in words.
        self.risk, self.benchmark = risk_words(measured.risk_name), measured.benchmark or ""
        #: False if those models all pass through the origin.
        self.intercept = measured.intercept
        if advice == "optimal" and self._sloped and not self._own_form and self.q == math.inf:
            raise ValueError("optimal advice for a regression needs a finite q")

    def _advice_size(self) -> int:
        shape = self.shape
        return 1 if self._own_form else shape.dimensions or shape.items or shape.features + 1

    def _yardstick(self, q: float | None) -> Yardstick:
        people = self.people(self.draw(np.random.default_rng(0)))
        return yardstick(self._game, Match(self._game, people).setting, q)

    def table(self, values: Array) -> Array:
        """A view of the rows in `values`."""
        return values[: self._cells].reshape(self.shape.length, self.shape.width)

    def allowed(self, values: Array) -> Array:
        """The nearest vector that stands for an instance."""
        values = values.clip(self.lo, self.hi).round(DECIMALS)
        values += 0.0  # no negative zero
        if self._classes is not None:
            values[self.labels] = _nearest(values[self.labels], self._classes)
        return values

    def draw(self, rng: np.random.Generator, steps: int | None = None) -> Array:
        """A uniform vector, or one on a grid of that many `steps`, on which ties are common."""
        size = len(self.lo)
        shares = rng.random(size) if steps is None else rng.integers(steps + 1, size=size) / steps
        return self.allowed(self.lo + shares * (self.hi - self.lo))

    def people(self, values: Array) -> Population:
        """The population that `values` stand for."""
        return self.shape.population(self.table(values))

    def build(self, values: Array) -> tuple[Game, Population]:
        """The game, with its advice, and the population that `values` stand for."""
        people = self.people(values)
        if self.advice is None:
            return self._game, people
        rest = values[self._cells :]
        advice = self._given(rest) if self.advice == "any" else self._optimal(people, rest[0])
        game = self._game.under(with_advice(self._rule, advice))
        return game.on_points() if people.dimensions else game, people

    def _given(self, parts: Array) -> Any:
        if self._own_form:
            if isinstance(allowed := getattr(self._rule, "values", None), Interval):
                return float(parts[0].clip(allowed.lo, allowed.hi))
            return float(_nearest(parts, np.array(allowed))[0] if allowed else parts[0])
        if self._sloped:
            return LinearModel(parts[:-1], float(parts[-1]))
        return frozen(parts.copy()) if self.shape.dimensions or self.shape.items else parts.item()

    def _optimal(self, people: Population, share: float) -> Any:
        q = self.q or 2.0
        if isinstance(self._rule, Advised) and q == 1:
            return self._rule.advised(people.x, people.y, people.owner, below=share < 0.5).advice
        if self._sloped:
            line = LpRegression(q, fit_intercept=not self._own_form).fit(people.x, people.y)
            return float(line.weights[0]) if self._own_form else line
        if (self.shape.dimensions or 1) > 1:
            return self._given(best_point(people.y, q))
        marks = people.y.reshape(-1, self.shape.items or 1)
        if q == 1:  # all between the two middle values are optimal
            low, high = np.sort(marks, axis=0)[[(len(marks) - 1) // 2, len(marks) // 2]]
            best = low + share * (high - low)
        else:
            best = np.concatenate([best_point(column[:, None], q) for column in marks.T])
        return self._given(best if self._classes is None else _nearest(best, self._classes))

    @cached_property
    def name(self) -> str:
        """The rule's name, without the advice that is replaced."""
        if self.advice is None:
            return repr(self._rule)
        rule = advised_part(self._rule)
        if function := getattr(getattr(rule, "func", rule), "__name__", None):
            return str(function)
        return without_advice(repr(self._rule))

    def about(self, agents: str) -> list[tuple[str, str]]:
        """The rule, the populations of so many `agents`, and the bounds, for a `Printout`."""
        return [
            ("rule", self.name if self.advice else self._rule.words),
            ("population", f"{agents}, each of which holds {self.shape.holding}"),
            ("bounds", "labels and reports lie in [0, 1]"),
        ]


def without_advice(name: str) -> str:
    """A rule's repr, less its argument `advice`."""
    value = r"advice=(\([^()]*\)|[^,()]*)"
    return re.sub(rf", {value}|{value}(, )?", "", name)


def advice_of(game: Game) -> Any:
    """The advice that a game's rule holds, or None."""
    return getattr(advised_part(game.mechanism), "advice", None)


def _nearest(values: Array, options: Array) -> Array:
    return np.asarray(options[np.abs(values[:, None] - options).argmin(axis=1)])
