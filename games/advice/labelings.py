"""Binary labelings: of shared items, or all zeros against all ones."""

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...support.arrays import ALL, Array, Indices, Rows, Values, features, finite, frozen
from ...support.figures import brief
from ..costs import CostTerms
from ..mechanism import no_weights
from ..models import LinearModel, Model
from ..owners import Owners
from ..setting import Setting
from .exact import Exact, totals
from .space import Space, short_list

Table: TypeAlias = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, eq=False)
class Labeling:
    """A model that gives each shared item a label.

    Attributes:
        labels: A 0 or a 1 for each item, in the items' sorted order.
    """

    labels: Array
    _fitted_items: Indices = field(repr=False)

    def predict(self, x: ArrayLike | None = None) -> Array:
        """The label of each row's item.

        Args:
            x: Each row's item, from 0, in the first column. None stands for every item. With no
                columns, the rows are the items or the fitted rows, whichever are as many.
        """
        design = features(x, len(self.labels))
        if design.shape[1]:
            return self.labels[_item_numbers(design, len(self.labels))]
        if len(design) == len(self.labels):
            return self.labels.copy()
        if len(design) != len(self._fitted_items):
            raise ValueError("x must give each row's item in its first column")
        return self.labels[self._fitted_items]

    def __repr__(self) -> str:
        return f"Labeling({brief(self.labels)})"


def checked_labelings(labelings: Any) -> Table:
    """A list of labelings, as tuples."""
    try:
        given = [finite(labeling, "labelings") for labeling in labelings]
    except TypeError:
        given = []
    if not given or any(labeling.ndim != 1 or not len(labeling) for labeling in given):
        raise ValueError("labelings must be a list of lists, each with a 0 or 1 for every item")
    if len(lengths := sorted({len(labeling) for labeling in given})) > 1:
        raise ValueError(f"labelings must be of equal length, but have lengths {lengths}")
    for number, labeling in enumerate(given):
        if not np.isin(labeling, (0, 1)).all():
            raise ValueError(f"labelings must be binary, 0 or 1, but labeling {number} is not")
    return tuple(tuple(labeling.astype(int).tolist()) for labeling in given)


def _item_numbers(x: Array, count: int) -> Indices:
    column = x[:, 0]
    if (odd := (column % 1 != 0) | (column < 0) | (column >= count)).any():
        raise ValueError(
            f"the first column of x must number the {count} items from 0 to {count - 1},"
            f" but is {column[odd.argmax()]:g} in row {odd.argmax()}"
        )
    return column.astype(np.intp)


def _shared_items(x: Array, owners: Owners, weight: Array | None, count: int | None) -> Indices:
    """Each row's item, once it is known that every agent labelled each of `count` items once."""
    sizes, order = owners.sizes, owners.order
    if weight is not None and (odd := weight != weight[order[owners.starts]][owners.owner]).any():
        raise no_weights(
            "a choice among labelings",
            f"each agent needs one weight for all its rows, but row {odd.argmax()} has another",
        )
    each = int(sizes[0])
    if (odd := sizes != each).any():
        raise ValueError(
            f"agents labelled different items: the agent of row 0 has {each} rows, and the agent"
            f" of row {owners.rows(int(odd.argmax()))[0]} has {sizes[odd.argmax()]}"
        )
    if x.shape[1]:
        held = np.sort(x[order, 0].reshape(-1, each), axis=1)
        if (odd := (held != held[0]).any(axis=1)).any():
            raise ValueError(
                "agents labelled different items: compare the agents of rows 0 and"
                f" {owners.rows(int(odd.argmax()))[0]}"
            )
        if len(twice := held[0, 1:][np.diff(held[0]) == 0]):
            raise ValueError(f"each agent must label item {twice[0]:g} once, not several times")
    if count not in (None, each):
        raise ValueError(f"the labelings have {count} items, but each agent labelled {each}")
    if x.shape[1]:
        return _item_numbers(x, each)
    items = np.empty(len(order), dtype=np.intp)
    items[order] = np.arange(len(order)) % each
    return items


def last_least(counts: Any) -> Any:
    """Along the last axis, the last position of the minimum."""
    return counts.shape[-1] - 1 - counts[..., ::-1].argmin(axis=-1)


class Labelings(Space):
    """A finite set of labelings. With no `table`: all zeros and all ones, on any rows."""

    def __init__(
        self, owners: Owners, weight: Array | None, x: Array, table: Table | None = None
    ) -> None:
        self.owners, self.weight, self._shared = owners, weight, table is not None
        self.table = frozen(np.array(table or ((0,), (1,)), dtype=float))
        if table is None:
            self._items = np.zeros(len(x), dtype=np.intp)
            self.words = "constant among 0.0, 1.0"
        else:
            self._items = _shared_items(x, owners, weight, len(table[0]))
            spelt = sorted({"".join(map(str, labeling)) for labeling in table})
            self.words = f"labeling among {short_list(spelt)}"

    def mistakes(self, reports: Array) -> Exact:
        """Agents × labelings: the weight of the rows on which they differ."""
        owner, weights = self.owners.owner, self.row_weights.unrounded
        wrong = (weights * (row[self._items] != reports) for row in self.table)
        return np.column_stack([totals(owner, each, len(self.owners)) for each in wrong])

    def own_mistakes(self, agent: int, reports: Array) -> Exact:
        """`mistakes(reports)[agent]`."""
        rows = self.owners.rows(agent)
        wrong = self.table[:, self._items[rows]] != reports[rows]
        return np.asarray(wrong @ self.row_weights.unrounded[rows])

    def votes(self, reports: Array) -> Indices:
        return np.asarray(last_least(self.mistakes(reports)))

    def vote(self, agent: int, reports: Array) -> int:
        return int(last_least(self.own_mistakes(agent, reports)))

    def decisive(self, y: Array) -> bool:
        counts = self.mistakes(y)
        return bool((counts.argmin(axis=1) == last_least(counts)).all())

    def distance(self, choice: int, y: Array) -> float:
        """The share of items on which `choice` differs from the nearest optimum."""
        wrong = self.mistakes(y).sum(axis=0)
        return float((self.table[wrong == wrong.min()] != self.table[choice]).mean(axis=1).min())

    def away(self, y: Array, distance: float, below: bool) -> int:
        """Of two labelings, the better one if `distance` is 0, and else the other."""
        best = int(last_least(self.mistakes(y).sum(axis=0)))
        return 1 - best if distance else best

    def predict(self, choice: int, rows: Rows) -> Values:
        return self.table[choice][self._items[rows]]

    def model(self, choice: int) -> Model:
        if self._shared:
            return Labeling(self.table[choice], self._items)
        return LinearModel(np.empty(0), float(choice))

    def least_risk(self, y: Array, q: float) -> float:
        return _risk_of_mistakes(
            self.mistakes(y).sum(axis=0).min(), self.row_weights.unrounded.sum(), q
        )

    def candidates(self, setting: Setting, rows: Indices, terms: CostTerms) -> list[Array]:
        """The truth, and each labeling as far as it may be reported.

        Reporting a labeling gives it the largest lead that it can have over every rival at once.
        So if any report makes it win, this one does.
        """
        wanted = [self.predict(choice, rows) for choice in range(len(self.table))]
        return [setting.y[rows], *(setting.nearest_allowed(rows, report) for report in wanted)]


class EveryLabeling(Space):
    """All 2^m labelings of m shared items. A vote is the report itself."""

    words = "labeling"

    def __init__(self, owners: Owners, weight: Array | None, x: Array) -> None:
        self.owners, self.weight = owners, weight
        self._items = _shared_items(x, owners, weight, None)

    def votes(self, reports: Array) -> Array:
        table = np.empty((len(self.owners), self.owners.sizes[0]))
        table[self.owners.owner, self._items] = reports
        return table

    def vote(self, agent: int, reports: Array) -> Array:
        rows = self.owners.rows(agent)
        return reports[rows[self._items[rows].argsort()]]

    def decisive(self, y: Array) -> bool:
        return True

    def predict(self, choice: Array, rows: Rows = ALL) -> Values:
        return choice[self._items[rows]]

    def model(self, choice: Array) -> Labeling:
        return Labeling(frozen(np.array(choice, dtype=float)), self._items)

    def least_risk(self, y: Array, q: float) -> float:
        weights = self.weights.unrounded
        ones, total = weights @ (votes := self.votes(y) > 0), weights.sum()
        wrong = sum(np.minimum(ones, total - ones).tolist())
        return _risk_of_mistakes(wrong, votes.shape[1] * sum(weights.tolist()), q)

    def candidates(self, setting: Setting, rows: Indices, terms: CostTerms) -> list[Array]:
        """The label that the agent prefers, item by item."""
        peaks = setting.peaks[rows]
        ones = terms.cost(1 - peaks) <= terms.cost(-peaks)
        return [setting.nearest_allowed(rows, ones.astype(float))]


def _risk_of_mistakes(wrong: Any, total: Any, q: float) -> float:
    return float(wrong > 0 if q == np.inf else wrong / total)
