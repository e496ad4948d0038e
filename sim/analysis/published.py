"""One number that a rule publishes, and how it follows the reports."""

from collections.abc import Hashable
from functools import cached_property

import numpy as np

from ...games import (
    Board,
    ByItem,
    Impartial,
    LinearMap,
    LpRegression,
    MeanPoint,
    Mechanism,
    Regression,
    TrimmedMean,
)
from ...games.ballots.mean import MeanBallot
from ...games.board import expected
from ...games.items import is_panel, items_of
from ...games.models import possible_models, weighing
from ...games.points.centres import PointRule
from ...games.ranked.item_values import MiddleRule
from ...games.regression.mechanism import is_least_squares
from ...games.regression.penalties import elastic_weights
from ...support.arrays import ALL, EPS, Array, Indices, Mask
from ...support.checks import whole_number
from ...support.claims import is_built_in
from ...support.figures import counted, quoted
from ..core.match import Match


def is_mean(rule: Mechanism) -> bool:
    """Whether `rule` is the plain mean of each item or coordinate."""
    if type(rule) is ByItem:
        return is_mean(rule.mechanism) or rule.mechanism == LpRegression(2)
    untrimmed = type(rule) in (TrimmedMean, MeanPoint) and not rule.many_equilibria
    return untrimmed or type(rule) is MeanBallot


def is_ranked(rule: Mechanism) -> bool:
    """Whether `rule` is a built-in `monotone` one. Those treat the marks on an item alike."""
    if type(rule) is ByItem:
        return is_ranked(rule.mechanism)
    return rule.monotone and isinstance(rule, MiddleRule | PointRule) and is_built_in(rule, "fit")


def is_monotone(match: Match) -> bool:
    """Whether the rule is `monotone`. A user's claim counts only where it is spot-checked."""
    rule, setting = match.game.mechanism, match.setting
    return rule.monotone and not setting.total and (setting.choices is None or is_ranked(rule))


def _is_linear(rule: Mechanism) -> bool:
    if isinstance(rule, Regression) and is_least_squares(rule):
        penalty = elastic_weights(rule.regularizer)
        return penalty is not None and not penalty[0]
    return is_mean(rule) or type(rule) is LinearMap


class Published:
    """A `feature`'s coefficient, or else the mean by weight of the predictions on some rows.

    `words` names it. Work on it takes at most `fits` fits at a time.
    """

    def __init__(
        self,
        match: Match,
        fits: int,
        row: int | None,
        item: Hashable | None,
        feature: int | None,
        coordinate: int | str | None,
    ) -> None:
        self.match, self.fits, setting = match, fits, match.setting
        asked = {"row": row, "item": item, "feature": feature, "coordinate": coordinate}
        if len(given := [name for name, value in asked.items() if value is not None]) > 1:
            raise ValueError(f"give one of row, item, feature and coordinate, not {given}")
        if (setting.dimensions or 1) > 1 and coordinate is None:
            raise ValueError(f"agents hold points: give a coordinate below {setting.dimensions}")
        self.feature, self.words = feature, "the mean prediction"
        self.monotone = is_monotone(match) and feature is None
        #: The rows whose predictions are averaged.
        self.rows: Mask = np.ones(len(setting.y), dtype=bool)
        if row is not None:
            self.rows = np.arange(len(setting.y)) == _position(row, "row", len(setting.y))
            self.words = f"the prediction for row {row}"
        elif item is not None:
            self.rows = np.asarray(setting.x)[:, :1].ravel() == self._item(item)
            self.words = f"the value of item {quoted(item)}"
        elif feature is not None:
            _position(feature, "feature", 0 if is_panel(setting.x) else setting.x.shape[1])
            self.words = f"the coefficient of feature {feature}"
        elif coordinate is not None:
            self._take_coordinate(coordinate)

    def _take_coordinate(self, given: int | str) -> None:
        setting, names = self.match.setting, [*(self.match.population.coordinates or ())]
        place = names.index(given) if given in names else given
        place = _position(place, "coordinate", setting.dimensions or 0)
        self.rows, name = items_of(setting).codes == place, quoted(names[place]) if names else place
        self.words = f"the share of project {name}" if setting.total else f"coordinate {name}"

    def _item(self, name: Hashable) -> int:
        people = self.match.population
        if people.items is None:
            raise ValueError(f"item {name!r} is unknown: this population marks no items")
        if name not in (marked := item_names(self.match)):
            raise ValueError(f"no item called {name!r} has a mark; the first is {marked[0]!r}")
        return int(items_of(self.match.setting).positions[marked.index(name)])

    @cached_property
    def shares(self) -> Array:
        """How much each row's prediction counts."""
        weights = self.rows * self.match.by_row.weight
        return np.asarray(weights / weights.sum())

    @cached_property
    def honest(self) -> float:
        """Its value when all tell the truth."""
        y = self.match.setting.y
        if self.feature is not None and self.linear:  # which saves factorising the features again
            return float(self.slopes @ y)
        return self.value(y)

    def value(self, reports: Array) -> float:
        """Its expected value, from a fresh fit to `reports`."""
        if self.feature is not None:
            return self._coefficient(reports, self.feature)
        if self._one_item:
            board, rows = self._one_item
            predictions = expected(board.prospect(rows, reports[rows]))
        else:
            predictions, rows = self.match.board(reports).predictions(), ALL
        origin = predictions[self.rows[rows].argmax()]  # so that equal ones keep every digit
        return float(origin + self.shares[rows] @ (predictions - origin))

    @cached_property
    def _one_item(self) -> tuple[Board, Indices | slice] | None:
        """The honest board and the item's rows, if `ByItem` can refit just that item."""
        setting, codes = self.match.setting, items_of(self.match.setting).codes
        if type(self.match.game.mechanism) is not ByItem or np.ptp(codes[self.rows]):
            return None
        return self.match.board(setting.y), np.flatnonzero(codes == codes[self.rows.argmax()])

    def _coefficient(self, reports: Array, feature: int) -> float:
        rule, setting, total = self.match.game.mechanism, self.match.setting, 0.0
        weights = weighing(setting.sample_weight)
        fitted = rule.fit(x=setting.x, y=reports, owner=setting.owner, **weights)
        for chance, model in possible_models(fitted):
            coefficients = np.ravel(getattr(model, "weights", getattr(model, "coef_", ())))
            if len(coefficients) != setting.x.shape[1] or coefficients.dtype.kind != "f":
                raise ValueError(f"{rule!r} publishes no coefficient for feature {feature}")
            total += chance * float(coefficients[feature])
        return total

    @cached_property
    def linear(self) -> bool:
        """Whether it is known to be `slopes` · reports."""
        rule, setting = self.match.game.mechanism, self.match.setting
        if self.feature is not None:
            return _is_linear(rule) and is_least_squares(rule)
        if type(rule) is Impartial:  # its slopes take a fit for each row
            return _is_linear(rule.mechanism) and len(setting.y) <= self.fits and not setting.total
        return _is_linear(rule)

    @cached_property
    def slopes(self) -> Array:
        """How far it moves for a unit of each report.

        Unless it is `linear`, these are a guess: those of least squares, or of each item's mean.
        """
        setting, rule = self.match.setting, self.match.game.mechanism
        if self.linear and not is_mean(rule):
            slopes = self._exact_slopes()  # so that rounding makes a liar of nobody
            return np.where(abs(slopes) > 16 * EPS * abs(slopes).max(), slopes, 0.0)
        weight = self.match.by_row.weight
        if is_mean(rule) or self.monotone or is_panel(setting.x) or not setting.x.shape[1]:
            codes = items_of(setting).codes
            by_item = np.bincount(codes, self.shares) / np.bincount(codes, weight)
            return np.asarray(weight * by_item[codes])
        intercept = np.full(len(weight), float(getattr(rule, "fit_intercept", True)))
        design, root = np.column_stack([setting.x, intercept]), np.sqrt(weight)
        aim = self.shares @ design if self.feature is None else np.eye(len(design.T))[self.feature]
        return np.asarray(root * np.linalg.lstsq(design.T * root, aim)[0])

    def _exact_slopes(self) -> Array:
        y, step = self.match.setting.y, self.match.setting.scale
        rows = np.arange(len(y))
        if not (board := self.match.board(y).linear):
            moved = np.array([self.value(y + step * (rows == row)) for row in rows])
            return np.asarray((moved - self.value(y)) / step)
        left, right = board.derivative(rows)
        aim = self.shares @ left if self.feature is None else board.basis.to_weights[self.feature]
        return np.asarray(aim @ right)


def item_names(match: Match) -> list[Hashable]:
    """The names of a panel's items that have marks, in order."""
    assert match.population.items is not None
    return list(match.population.items[items_of(match.setting).positions].tolist())


def _position(value: object, name: str, count: int) -> int:
    if isinstance(value, int | np.integer) and value in range(count):
        return whole_number(value, name, 0)
    raise ValueError(
        f"{name} {value!r} is unknown: there {'is' if count == 1 else 'are'}"
        f" {counted(count, name)}, known by position from 0"
    )
