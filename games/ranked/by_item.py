"""Any rule for one number, applied to each item of a panel."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import ALL, EPS, Array, Indices, Mask, Rows, Values, frozen
from ...support.claims import is_built_in
from ..adapters import Wrapper
from ..board import Board, NoFit, Prospect, Reply
from ..costs import CostTable, CostTerms
from ..items import Items, items_of
from ..mechanism import Guarantee, LeastRisk, Mechanism, fit_data
from ..models import Model, couple, possible_models, weighing
from ..monotone import MonotoneBoard
from ..owners import Owners
from ..setting import Setting
from .item_values import MiddleRule, least_constant_risk, model_of


@dataclass(frozen=True, init=False, eq=False, repr=False)
class ByItem(Wrapper):
    """Any rule, fitted to each item of a panel by itself, with no features.

    Its model is an `ItemValues`, or a lottery over them if the rule draws lots. Best responses,
    direct equilibria and the benchmark are those of the rule, item by item.

    Args:
        mechanism: Anything that `Game` takes. A function of (x, y) returns one number.

    Example:
        >>> from bestreply import Population
        >>> from bestreply.games import ByItem
        >>> people = Population([1, 2, 6, 4, 5], item=list("aaabb"))
        >>> midrange = ByItem(lambda x, y: (y.min() + y.max()) / 2)
        >>> midrange.fit(people.x, people.y)
        <ItemValues: item 'a' is 3.5, item 'b' is 4.5>
    """

    separable = True

    @property
    def words(self) -> str:
        return f"{self.mechanism.words}, item by item"

    @property
    def _by_item_already(self) -> bool:
        """Whether the rule takes a whole panel, and gives it the same fit."""
        return isinstance(self.mechanism, MiddleRule) and is_built_in(self.mechanism, "fit")

    @property
    def monotone(self) -> bool:  # type: ignore[override]
        return self.mechanism.monotone

    @property
    def many_equilibria(self) -> bool:  # type: ignore[override]
        return self.mechanism.many_equilibria

    def fit(
        self,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Model:
        _, marks, weight = fit_data(self, x, y, owner, sample_weight)
        items = Items(x, len(marks))
        numbers = Owners.named(owner, len(marks)).owner
        owners = numbers if owner is None else np.asarray(owner)
        lotteries = []
        if weight is not None:
            self.check_weights()
        for item, rows in enumerate(np.split(items.grouped, items.starts[1:])):
            bare, own = np.empty((len(rows), 0)), weighing(None if weight is None else weight[rows])
            try:
                fitted = self.mechanism.fit(x=bare, y=marks[rows], owner=owners[rows], **own)
            except NoFit as error:
                raise NoFit(f"on {items.name(item)}, {error}", rows.tolist()) from error
            options = [(p, np.ravel(model.predict(bare))) for p, model in possible_models(fitted)]
            if any(np.ptp(z) > 1e-9 * np.abs(z).max() for _, z in options):
                raise ValueError(
                    f"{self!r} needs one value for {items.name(item)}, but got several"
                )
            lotteries.append([(p, z[0]) for p, z in options])
        return couple(lotteries, lambda values: model_of(np.array(values, dtype=float), items))

    def board(self, setting: Setting, reports: Array) -> Board:
        if self._by_item_already:
            return self.mechanism.board(setting, reports)
        # A first fit names any item to which the rule does not give one value.
        given = setting.x, reports, setting.owner, setting.weight
        setting.remember((self, "fits"), lambda: self.fit(*given))
        return ByItemBoard(self, setting, reports)

    def equilibrium(self, setting: Setting, strategic: Mask) -> Array | None:
        if self._by_item_already:
            return self.mechanism.equilibrium(setting, strategic)
        if items_of(setting).most_by_one_agent(setting.owner, strategic) > 1:
            return None
        reports = setting.y.copy()
        for rows, alone in _parts(setting):
            if not strategic[rows].any():
                continue
            board = self.monotone and _item_board(self.mechanism, setting, rows, alone, alone.y)
            if isinstance(board, MonotoneBoard):
                found = board.firm(strategic[rows])
            else:
                found = self.mechanism.equilibrium(alone, strategic[rows])
            if found is None:
                return None
            reports[rows] = found
        return reports

    def guarantees(self, setting: Setting) -> tuple[Guarantee, ...]:
        return self.mechanism.guarantees(setting) if self._by_item_already else ()

    def least_risk(self, setting: Setting, q: Any) -> float | None:
        if self._by_item_already:
            return self.mechanism.least_risk(setting, q)
        parts = _parts(setting)
        first = self.mechanism.least_risk(parts[0].setting, q)
        if first is None or (q is not None and getattr(first, "over", None) == "constant"):
            return None if q is None else least_constant_risk(setting, q)
        risks = np.array([self.mechanism.least_risk(part.setting, q) for part in parts], float)
        totals = np.bincount(items_of(setting).codes, setting.weight)
        least = risks.max() if q == np.inf else np.average(risks, weights=totals)
        if isinstance(first, LeastRisk):
            return LeastRisk(least, first.over + " for each item" * items_of(setting).named)
        return float(least)


class _Part(NamedTuple):
    """The `rows` of one item, and the game on them alone."""

    rows: Indices
    setting: Setting


def _parts(setting: Setting) -> list[_Part]:
    def alone(rows: Indices) -> _Part:
        owner, costs = Owners.named(setting.owner[rows], len(rows)), setting.cost_table
        agents = setting.owner[rows[owner.order[owner.starts]]]
        own: dict[str, Any] = {
            name: frozen(values[rows])
            for name in ("y", "lo", "hi", "choices", "peaks", "weight")
            if (values := getattr(setting, name)) is not None
        }
        own.update(owner=owner.owner, costs=CostTable(costs.terms, costs.kinds[agents]))
        return _Part(rows, replace(setting, x=np.empty((len(rows), 0)), **own))

    items = items_of(setting)
    return setting.remember(
        "parts", lambda: [*map(alone, np.split(items.grouped, items.starts[1:]))]
    )


def _item_board(
    rule: Mechanism, panel: Setting, rows: Indices, alone: Setting, reports: Array
) -> Board:
    """The rule's board on one item. If that calls `fit`, agents go by the panel's numbers."""
    board = rule.board(alone, reports)
    if type(board) in (Board, MonotoneBoard):
        return type(board)(rule, replace(alone, owner=panel.owner[rows]), reports)
    return board


class ByItemBoard(Board):
    """Holds the rule's own board for each item, and asks only those that a change concerns."""

    def __init__(self, rule: ByItem, setting: Setting, reports: Array) -> None:
        self._rule, self._items = rule.mechanism, items_of(setting)
        #: Each row's position on its item's board.
        self._position = self._items.ranks(self._items.grouped)
        super().__init__(rule, setting, reports)
        self.tol = max(board.tol for board in self._boards)
        self.noise = max(board.noise for board in self._boards)

    def reset(self, reports: Array) -> None:
        super().reset(reports)
        self._boards = [
            _item_board(self._rule, self.setting, rows, alone, self.reports[rows])
            for rows, alone in _parts(self.setting)
        ]

    @property
    def needs_bounds(self) -> bool:
        return any(board.needs_bounds for board in self._boards)

    def _shares(self, rows: Rows) -> list[tuple[Board, Any, Rows]]:
        """For each item that `rows` mark: its board, which of them do, and their rows there."""
        numbers = np.arange(len(self.reports))[rows] if isinstance(rows, slice) else rows
        numbers = np.atleast_1d(numbers)
        shares: list[tuple[Board, Any, Rows]] = []
        for item, places in self._items.split(numbers).items():
            own = self._position[numbers[places]]
            which, there = (places, own) if len(places) > 1 else (places[0], own.item())
            shares.append((self._boards[item], which, there))
        return shares

    def move(self, rows: Rows, report: Values) -> None:
        super().move(rows, report)
        made = np.atleast_1d(self.reports[rows])
        for board, places, own in self._shares(rows):
            if np.any(made[places] != board.reports[own]):
                board.move(own, made[places])

    def prospect(self, rows: Rows = ALL, report: Values | None = None) -> Prospect:
        shares, made = self._shares(rows), np.array(self.reports[rows], ndmin=1)
        if report is not None:
            made[:] = report
        prospects = []
        for board, places, own in shares:
            changed = report is not None and np.any(made[places] != board.reports[own])
            prospects.append(board.prospect(own, made[places] if changed else None))

        def joined(values: list[Values]) -> Any:
            predictions = np.empty(len(made))
            for (_, places, _), value in zip(shares, values, strict=True):
                predictions[places] = value
            return predictions[0] if isinstance(rows, int) else predictions

        return possible_models(couple(prospects, joined))

    def best_response(self, rows: Rows, terms: CostTerms) -> Reply | None:
        report, gaps = np.array(self.reports[rows], ndmin=1), []
        for board, places, own in self._shares(rows):
            if (reply := _reply_on_one_item(board, own, terms)) is None:
                return None
            if reply.unique or surely_gains(board, own, terms, reply.report):
                report[places] = reply.report
                gaps.append(reply.gap)
        gap = None if None in gaps else max(filter(None, gaps), default=0.0)
        return Reply(report[0] if isinstance(rows, int) else report, unique=True, gap=gap)


def _reply_on_one_item(board: Board, rows: Rows, terms: CostTerms) -> Reply | None:
    free = not terms.lie_cost and board.setting.choices is None
    if not (free and isinstance(rows, int) and board.direction is not None):
        return board.best_response(rows, terms)
    gap = float(board.gaps(rows))
    aimed = board.aim(rows) if gap > board.setting.rounding / 2 else None
    return Reply(board.reports[rows], True, 0.0) if aimed is None else Reply(aimed, True, gap)


def surely_gains(board: Board, rows: Rows, terms: CostTerms, report: Values) -> bool:
    """Whether `report` lowers the cost on `rows` by more than rounding error could."""
    peaks, labels = board.setting.peaks[rows], board.setting.y[rows]

    def cost(prospect: Prospect, made: Values, error: float) -> float:
        costs = [
            p * terms.cost(z - peaks + np.copysign(error, z - peaks), made - labels)
            for p, z in prospect
        ]
        return float(np.sum(costs))

    after = cost(board.prospect(rows, report), report, 4 * board.setting.rounding)
    return after < (1 - 64 * EPS) * cost(board.prospect(rows), board.reports[rows], 0.0)
