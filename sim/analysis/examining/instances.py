"""The small populations that searches try, each with its advice, as a vector that they vary."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ....agents import Population
from ....games import LFA, Game, Interval, LinearModel, LpRegression, SolverError
from ....games.adapters import Unrepeatable
from ....games.advice.mechanisms import Advised
from ....games.advice.replacing import advised_part, takes_advice, with_advice
from ....games.ballots.game import ballot_game, takes_ballots
from ....games.ballots.phantoms import utilitarian
from ....games.bounds_words import bounds_words
from ....games.game import as_game
from ....games.models import weighing
from ....games.points.centres import best_point
from ....games.simplex import NoDivision
from ....support.arrays import Array, Indices, frozen
from ....support.checks import whole_number
from ....support.figures import counted
from ...core.match import Match
from ...core.outcome import Yardstick, exponent, yardstick

#: Every entry has at most this many decimals, so that two are either equal or far above rounding.
DECIMALS = 6
#: The largest weight or intercept in searched advice for a regression.
_STEEPEST = 4.0


@dataclass(frozen=True)
class Shape:
    """The size and kind of a population. `dimensions` is None if its labels are numbers.

    Each row's weight is a whole number, from 1 to `max_weight`.
    """

    agents: int
    rows: int = 1
    features: int = 0
    dimensions: int | None = None
    items: int = 0
    max_weight: int = 1
    ballots: bool = False

    def __post_init__(self) -> None:
        for name, least in ("agents", 1), ("rows", 1), ("features", 0), ("items", 0):
            whole_number(getattr(self, name), name, least)
        whole_number(self.max_weight, "max_weight", 1)
        if self.dimensions is not None:
            whole_number(self.dimensions, "dimensions", 1 + self.ballots)
        if self.dimensions and (self.rows > 1 or self.features or self.items):
            raise ValueError(
                "each agent holds one point, so points take no rows, features or items"
            )
        if self.items and (self.rows > 1 or self.features):
            raise ValueError(
                "each agent marks each item once, so a panel takes no rows or features"
            )

    @classmethod
    def suiting(
        cls,
        game: Game,
        agents: int,
        rows: int,
        features: int | None,
        dimensions: int | None,
        items: int,
        max_weight: int,
    ) -> "Shape":
        """By default a rule for points gets points, a regression one feature, a fund 3 projects."""
        rule, ballots = game.mechanism, takes_ballots(game)
        if dimensions is None and ballots:
            dimensions = 3
        if dimensions is None and not (rows != 1 or features or items):
            dimensions = rule.dimensions
        if features is None:
            features = int(not (rule.takes_items or dimensions or items))
        return cls(agents, rows, features, dimensions, items, max_weight, ballots)

    @property
    def length(self) -> int:
        """The number of rows in all."""
        return self.agents * (self.items or self.rows)

    @property
    def width(self) -> int:
        """The numbers in a row: its label or point, then its features, then any weight."""
        return (self.dimensions or 1) + self.features + (self.max_weight > 1)

    @property
    def holding(self) -> str:
        """What each agent holds, in words."""
        weights = f", with weights from 1 to {self.max_weight:,}" * (self.max_weight > 1)
        return self._held + weights

    @property
    def _held(self) -> str:
        if self.ballots:
            return f"a ballot on {self.dimensions} projects"
        if self.dimensions:
            places = {1: "on a line", 2: "in the plane"}
            return f"a point {places.get(self.dimensions, f'in {self.dimensions} dimensions')}"
        if self.items:
            return f"a mark for each of {counted(self.items, 'item')}"
        if self.features:
            return f"{counted(self.rows, 'row')} with {counted(self.features, 'feature')}"
        return counted(self.rows, "number")

    @property
    def words(self) -> str:
        """The agents and what they hold."""
        return f"{counted(self.agents, 'agent')} that each hold {self.holding}"

    def population(self, table: Array) -> Population:
        """The population whose rows are those of `table`, agent by agent."""
        weight = np.rint(self.max_weight ** table[:, -1]) if self.max_weight > 1 else None
        if self.dimensions:
            return Population(table[:, : self.dimensions], weight=weight)
        owner, item = np.divmod(np.arange(self.length), self.items or self.rows)
        if self.items:
            return Population(table[:, 0], owner=owner, item=item, weight=weight)
        x = table[:, 1 : 1 + self.features]
        return Population(table[:, 0], x, owner if self.rows > 1 else None, weight=weight)


def game_of(rule: Any) -> Game:
    """As `as_game`, but a function that has no default for its advice is given one."""
    unbound = callable(rule) and not hasattr(rule, "fit") and takes_advice(rule)
    try:
        return as_game(rule)
    except ValueError:
        if not unbound:
            raise
        return Game(with_advice(rule, None))


def label_range(game: Game, dimensions: int | None) -> tuple[Array, Array]:
    """The ends to draw labels between: the game's fixed bounds, else its choices', else 0 and 1.

    An open end is closed 1 from the other.
    """
    rule, offered = game.mechanism, _offered(game)
    given: Any = (0, game.total or 1)
    if game.bounds is not None and not callable(game.bounds):
        given = game.bounds
    elif len(numbers := np.unique(offered[~np.isnan(offered)])) > 1:
        given = numbers[0], numbers[-1]
    elif rule.domain[0] > 0 or rule.domain[1] < 1:
        given = rule.domain
    low, high = (np.asarray(end, dtype=float) for end in given)
    if offered.ndim > 1 or not {low.shape, high.shape} <= {(), (dimensions,)}:
        raise ValueError(
            "the game has bounds or choices for each row, which drawn populations cannot follow:"
            " give all agents the same ones"
        )
    lo = np.where(np.isfinite(low), low, np.minimum(0.0, high - 1))
    return lo, np.where(np.isfinite(high), high, lo + 1)


def _offered(game: Game) -> Array:
    """The only reports allowed, with NaN for the truth. Where any will do, just that NaN."""
    classes = np.array(game.mechanism.choices or [np.nan], dtype=float)
    return game.choices if game.choices is not None and not game.mechanism.choices else classes


class Instances:
    """The populations of one `shape` in one game, whose rule may get "optimal" or "any" `advice`.

    A vector holds the table of rows, and then what decides the advice. In it, labels run from 0 to
    1 across the `label_range`, and features from −1 to 1. A weight is `max_weight` to a power from
    0 to 1, and a ballot is rescaled to its total. Optimal advice has one entry, which picks among
    equally good fits.
    """

    def __init__(self, game: Game, shape: Shape, advice: str | None = None) -> None:
        if not (advice is None or (isinstance(advice, str) and advice in ("optimal", "any"))):
            raise ValueError(f'advice must be "optimal", "any" or None, not {advice!r}')
        self.shape, self.advice, self._rule = shape, advice, game.mechanism
        if advice and not takes_advice(self._rule):
            raise ValueError(f"{self._rule!r} takes no advice: give it a parameter called advice")
        if isinstance(self._rule, LFA) and shape.features != 1:
            raise ValueError(f"{self.name} fits a slope, so it needs features=1")
        game = ballot_game(game) if shape.ballots else game
        self.game = game.on_points() if shape.dimensions else game
        if shape.max_weight > 1:
            self.game.mechanism.check_weights()
        #: The exponent of the risk, or None for the rule's deviance.
        self.q = exponent(self.game)
        self._own_form = isinstance(self._rule, Advised)
        self._sloped = isinstance(self._rule, LFA) or (shape.features > 0 and not self._own_form)
        if advice == "optimal" and self._sloped and not self._own_form and self.q == math.inf:
            raise ValueError("optimal advice for a regression needs a finite q")

        self._cells, coordinates = shape.length * shape.width, shape.dimensions or 1
        columns = np.arange(self._cells) % shape.width
        parts = {None: 0, "optimal": 1, "any": self._advice_size()}[advice]
        steep = self._sloped and advice == "any"
        feature = (coordinates <= columns) & (columns < coordinates + shape.features)
        self.lo = np.append(-1.0 * feature, np.full(parts, -_STEEPEST * steep))
        self.hi = np.append(np.ones(self._cells), np.full(parts, _STEEPEST if steep else 1.0))
        #: Entries of one sort are in the same units, so that one may be copied to another.
        self.sorts: Indices = np.append(columns, np.full(parts, -1))
        if advice == "any" and not steep:
            self.sorts[self._cells :] = np.arange(parts) if shape.dimensions else 0
        #: Whether an entry stands for a label, or for advice among the labels.
        self.labels = (self.sorts >= 0) & (self.sorts < coordinates)

        ends = label_range(self.game, shape.dimensions)
        self._low, self._high = (
            np.resize(end, coordinates)[self.sorts[self.labels]] for end in ends
        )
        #: The width of the labels' range.
        self.unit = float((self._high - self._low).max()) or 1.0
        offered = _offered(self.game)
        inside = (self._low.max() <= offered) & (offered <= self._high.min())
        self._classes = offered[inside] if inside.any() and not np.isnan(offered).any() else None

    def _advice_size(self) -> int:
        shape = self.shape
        return 1 if self._own_form else shape.dimensions or shape.items or shape.features + 1

    @cached_property
    def _sample(self) -> Match:
        return Match(self.game, self.people(self.draw(np.random.default_rng(0))))

    @cached_property
    def yardstick(self) -> Yardstick:
        """That of one population. Its risk and its benchmark are those of all."""
        return yardstick(self.game, self._sample.setting, None)

    def table(self, values: Array) -> Array:
        """A view of the rows in `values`."""
        return values[: self._cells].reshape(self.shape.length, self.shape.width)

    def allowed(self, values: Array) -> Array:
        """The nearest vector that stands for an instance."""
        values = values.clip(self.lo, self.hi).round(DECIMALS)
        values += 0.0  # no negative zero
        if self._classes is not None:
            values[self.labels] = (self._real(values)[self.labels] - self._low) / self.unit
        return values

    def _real(self, values: Array) -> Array:
        """`values`, with the labels in the game's own units."""
        labels = np.minimum(self._low + self.unit * values[self.labels], self._high)
        if self.game.total:
            ballots = labels.reshape(-1, self.shape.dimensions or 1)
            ballots[~ballots.any(axis=1)] = 1.0
            labels = (ballots / ballots.sum(axis=1, keepdims=True) * self.game.total).ravel()
        real = values.copy()
        real[self.labels] = labels if self._classes is None else _nearest(labels, self._classes)
        return real

    def draw(self, rng: np.random.Generator, steps: int | None = None) -> Array:
        """A uniform vector, or one on a grid of that many `steps`, on which ties are common."""
        size = len(self.lo)
        shares = rng.random(size) if steps is None else rng.integers(steps + 1, size=size) / steps
        if self.shape.ballots:  # the pieces between cuts, which are on the grid too
            ballots = self.table(shares)[:, : self.shape.dimensions]
            ballots[:] = np.diff(np.sort(ballots[:, 1:]), prepend=0, append=1)
        return self.allowed(self.lo + shares * (self.hi - self.lo))

    def people(self, values: Array) -> Population:
        """The population that `values` stand for."""
        return self.shape.population(self.table(self._real(values)))

    def build(self, values: Array) -> tuple[Game, Population]:
        """The game, with its advice, and the population that `values` stand for."""
        people = self.people(values)
        if self.advice is None:
            return self.game, people
        rest = self._real(values)[self._cells :]
        if self._sloped and self.advice == "any":  # weights, and then any intercept
            rest *= self.unit
            rest[self.shape.features :] += self._low[0]
        advice = self._given(rest) if self.advice == "any" else self._optimal(people, rest[0])
        game = self.game.under(with_advice(self._rule, advice))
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
        q, weight = self.q or 2.0, people.sample_weight
        if isinstance(self._rule, Advised) and q == 1:
            rows = people.x, people.y, people.owner
            return self._rule.advised(*rows, below=share < 0.5, **weighing(weight)).advice
        if self._sloped:
            rule = LpRegression(q, fit_intercept=not self._own_form)
            line = rule.fit(people.x, people.y, **weighing(weight))
            return float(line.weights[0]) if self._own_form else line
        if self.game.total:
            return self._given(utilitarian(people.y, weight, self.game.total))
        if (self.shape.dimensions or 1) > 1:
            return self._given(best_point(people.y, q, weight))
        marks, weights = (a.reshape(-1, self.shape.items or 1) for a in (people.y, people.weight))
        if q == 1:  # all between the two middle values are optimal
            low, high = (
                side * np.quantile(side * marks, 0.5, 0, method="inverted_cdf", weights=weights)
                for side in (1, -1)
            )
            best = low + share * (high - low)
        else:
            columns = zip(marks.T, weights.T, strict=True)
            best = np.concatenate([best_point(column[:, None], q, w) for column, w in columns])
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

    @property
    def bounds(self) -> str:
        """Where the labels and the reports lie, in a clause."""
        if self.game.total:
            return bounds_words(self.game, self._sample.setting).clause
        game, (lo, hi) = self.game, label_range(self.game, self.shape.dimensions)
        span = " × ".join(f"[{low:.12g}, {high:.12g}]" for low, high in np.broadcast(lo, hi))
        fixed = game.bounds is not None and not callable(game.bounds) and game.choices is None
        if fixed and np.isfinite([self._sample.setting.lo, self._sample.setting.hi]).all():
            return f"labels and reports lie in {span}"
        rule = bounds_words(game, self._sample.setting).rule
        return f"labels lie in {span} (bounds on reports: {rule})"

    def about(self, population: str) -> list[tuple[str, str]]:
        """The rule, the `population` and the bounds in words, for a `Printout`."""
        rule = self.name if self.advice else self._rule.words
        return [("rule", rule), ("population", population), ("bounds", self.bounds)]


class Failures:
    """Ends a `with` block in which the rule gives no fit, as it may on an odd population.

    It keeps the `count` of such errors, and the `first`.
    """

    def __init__(self) -> None:
        self.count = 0
        self.first: Exception | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        no_fit = ValueError, ArithmeticError, SolverError
        if not isinstance(error, no_fit) or isinstance(error, Unrepeatable | NoDivision):
            return False
        self.count, self.first = self.count + 1, self.first or error
        return True

    @property
    def message(self) -> str:
        """That of the first failure, if there was one."""
        return str(self.first or "")


def without_advice(name: str) -> str:
    """A rule's repr, less its argument `advice`."""
    value = r"advice=(\([^()]*\)|[^,()]*)"
    return re.sub(rf", {value}|{value}(, )?", "", name)


def advice_of(game: Game) -> Any:
    """The advice that a game's rule holds, or None."""
    return getattr(advised_part(game.mechanism), "advice", None)


def _nearest(values: Array, options: Array) -> Array:
    return np.asarray(options[np.abs(values[:, None] - options).argmin(axis=1)])
