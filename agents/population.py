"""Agents, stored as columns so that a million of them cost a few arrays."""

from __future__ import annotations  # so that help shows `ArrayLike` by its name

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..games.items import item_column
from ..games.owners import Owners
from ..support.arrays import (
    Array,
    Indices,
    checked_weights,
    common_index,
    finite,
    frozen,
    pandas_index,
)
from ..support.checks import require_number, whole_number
from ..support.figures import counted, first_few, listed
from ..support.printout import Displayable, Facts, Printout, Table
from .agent import Agent, holds_agents, row_weights, rows_of
from .columns import Shared, number_names
from .preferences import Preference
from .strategy import AnyStrategy, BestResponse, conduct, is_honest, strategy_name

#: A notebook shows this many rows, and as many strategies and preferences.
_SHOWN = 8


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Population(Displayable):
    """Rows of data, and the agents that hold them. It never changes: its methods return copies.

    Rows are paired by position, so pandas columns must have equal indexes. Unequal ones are
    refused, as are NaN, NaT and masked values. `len(people)` counts the agents, and a loop gives
    each as an `Agent`. So does `people[k]`, by position, or by a name that is no whole number.

    Args:
        y: The true label of each row. An array of agents × coordinates gives each agent a point,
            and there are then no features or items. It may also be a list of `Agent`, alone.
        x: The public features, as rows × features. A vector is one feature, and None is none.
        owner: The name of each row's agent. By default each row is an agent, called by its number.
        strategy: One for all, or a list with one for each agent in order of first appearance.
        preference: One for all, or one for each agent. None is `Squared()` under a regression,
            `Absolute()` under a mechanism with advice, and `Distance()` for points.
        item: For a panel, in place of `x`: the name of the shared item that each row labels.
        weight: A number above 0 for each row or point. A row of weight 3 counts as three rows that
            report alike: in the fit, in the risk, and in its agent's cost. By default all are 1.

    Attributes:
        y: The labels, or the points.
        x: The features. For a panel, one column with each row's position in `items`.
        owner: The position of each row's agent, from 0.
        names: The agents' names, by position.
        items: The items' names in sorted order, or None.
        coordinates: The names of the points' coordinates, if `y` had columns named by text.
        sample_weight: The weights, or None if all are 1.

    Example:
        >>> from bestreply import Honest, Population
        >>> people = Population(y=[3, 5, 4], x=[10, 20, 30], owner=["a", "b", "a"])
        >>> people
        Population(2 agents, 3 rows, 1 feature)
        >>> people.replace(strategy=Honest())[0].y
        array([3., 4.])
    """

    y: NDArray[np.float64]
    x: NDArray[np.float64]
    owner: Indices
    names: NDArray[Any]
    items: NDArray[Any] | None
    coordinates: tuple[str, ...] | None
    sample_weight: NDArray[np.float64] | None
    #: False if the names are only the numbers that it gave its agents itself.
    named: bool
    strategies: Shared[AnyStrategy]
    preferences: Shared[Preference | None]

    def __init__(
        self,
        y: ArrayLike | Sequence[Agent],
        x: ArrayLike | None = None,
        owner: ArrayLike | None = None,
        strategy: AnyStrategy | Sequence[AnyStrategy] = BestResponse(),  # noqa: B008
        preference: Preference | Sequence[Preference | None] | None = None,
        *,
        item: ArrayLike | None = None,
        weight: ArrayLike | None = None,
    ) -> None:
        if holds_agents(y):
            if strategy != BestResponse() or any(
                a is not None for a in (x, owner, preference, item, weight)
            ):
                raise ValueError("give a list of Agent alone: each has its own x, name and traits")
            vars(self).update(vars(Population.of(y)))
            return
        index = common_index(y=y, x=x, owner=owner, item=item, weight=weight)
        labels = _column(y, "y")
        if labels.ndim not in (1, 2) or labels.shape[1:] == (0,):
            raise ValueError(
                f"y must hold one label for each row, or one point, not shape {labels.shape}"
            )
        if not (rows := len(labels)):
            raise ValueError("y is empty: a population needs at least one agent")
        items = None
        if item is not None:
            if x is not None:
                raise ValueError("give x or item, not both")
            numbers, items = number_names(item, "item", rows, sort=True)
            x = numbers
        design = _column(np.empty((rows, 0)) if x is None else x, "x")
        if design.ndim not in (1, 2):
            raise ValueError(f"x must be rows × features, not of shape {design.shape}")
        if len(design) != rows:
            raise ValueError(f"x has {len(design)} rows but y has {rows}")
        codes, names = number_names(owner, "owner", rows)
        if labels.ndim == 2:
            _check_points(labels.shape, design.size, names, codes)
        columns = tuple(getattr(y, "columns", ()))
        row_index = index if len(names) == rows else None
        for key, given in ("strategy", strategy), ("preference", preference):
            _check_order(given, key, None if owner is None else names, row_index)
        vars(self).update(
            y=labels,
            x=item_column(design[:, None] if design.ndim == 1 else design, items),
            owner=codes,
            names=names,
            items=items,
            coordinates=columns if {*map(type, columns)} == {str} else None,
            sample_weight=checked_weights(weight, rows, "weight"),
            named=owner is not None,
            strategies=_strategies(strategy, len(names)),
            preferences=_preferences(preference, len(names)),
        )

    @classmethod
    def of(cls, agents: Iterable[Agent]) -> Population:
        """Build a population an agent at a time.

        Args:
            agents: A list of `Agent`.
        """
        members = list(agents)
        if not members:
            raise ValueError("a population needs at least one agent")
        if strangers := [each for each in members if not isinstance(each, Agent)]:
            raise ValueError(f"each of agents must be an Agent, not {strangers[0]!r}")
        names = [k if agent.name is None else agent.name for k, agent in enumerate(members)]
        labels, designs, items, weights = zip(*map(rows_of, members, names), strict=True)
        if len(set(names)) < len(names):
            twice = Counter(names).most_common(1)[0][0]
            raise ValueError(f"each agent needs a name of its own, but two are called {twice!r}")
        if len({design.shape[1] for design in designs}) > 1:
            raise ValueError("x must have the same number of features for every agent")
        if len({y.shape[1:] for y in labels}) > 1:
            raise ValueError("y is ragged: every agent needs labels, or a point of one dimension")
        if any(items) and not all(items):
            raise ValueError(f"agent {names[items.index([])]!r} names no item, but others do")
        x = np.concatenate(designs)
        people = cls(
            np.concatenate(labels),
            x if x.size else None,
            [name for name, y in zip(names, labels, strict=True) for _ in y],  # type: ignore[arg-type]
            [agent.strategy for agent in members],
            [agent.preference for agent in members],
            item=[*chain(*items)] or None,
            weight=np.concatenate(weights),
        )
        return people._with(named=any(agent.name is not None for agent in members))

    def mix(self, shares: Mapping[Any, float], seed: int = 0) -> Population:
        """A copy with strategies dealt out at random, in exact counts.

        Shares are rounded by largest remainder. With two strategies and one seed, a larger share
        contains every agent of a smaller one.

        Args:
            shares: A dict from each strategy to its share of the agents. They must sum to 1.
            seed: For the deal.
        """
        if not hasattr(shares, "items"):
            raise ValueError(f"shares must be a dict such as {{Honest(): 1.0}}, not {shares!r}")
        for strategy, share in shares.items():
            require_number(share, f"the share of {strategy_name(strategy)}", 0, 1)
        if abs((total := sum(shares.values())) - 1) > 1e-9:
            raise ValueError(f"shares must sum to 1, not {total:g}")
        quotas = np.array(list(shares.values()), dtype=float) * len(self)
        counts = quotas.astype(np.intp)
        by_remainder = np.argsort((counts - quotas).round(9), kind="stable")
        counts[by_remainder[: len(self) - counts.sum()]] += 1
        codes = np.empty(len(self), dtype=np.intp)
        dealt = np.random.default_rng(whole_number(seed, "seed", 0)).permutation(len(self))
        codes[dealt] = np.repeat(np.arange(len(counts)), counts)
        kinds = _strategies(list(shares), len(shares)).kinds
        return self._with(strategies=Shared(kinds, codes).select(slice(None)))

    def replace(self, **changes: Any) -> Population:
        """A copy with other labels, weights, strategies or preferences.

        Args:
            **changes: Any of `y`, `weight`, `strategy` and `preference`, each given as to the
                constructor. A dict by agent's name changes those agents only.

        Example:
            >>> from bestreply import Honest, Population
            >>> people = Population([0.4, 0.5], owner=["north", "south"])
            >>> people.replace(y={"north": 0.1}, strategy={"south": Honest()}).y
            array([0.1, 0.5])
        """
        new: dict[str, Any] = {}
        for key, value in changes.items():
            by_name = isinstance(value, Mapping)
            if key in ("y", "weight"):
                self._check_names_in_order(key, value)
            if key == "y":
                labels = self._labels_with(value) if by_name else value
                new["y"] = Population(labels, np.empty((len(self.y), 0))).y
                if new["y"].shape != self.y.shape:
                    raise ValueError(f"y must keep the shape {self.y.shape}, not {new['y'].shape}")
            elif key == "weight":
                weight = self._weights_with(value) if by_name else value
                new["sample_weight"] = checked_weights(weight, len(self.y), "weight")
            elif key == "strategy":
                new["strategies"] = _strategies(self._traits(key, value), len(self))
            elif key == "preference":
                new["preferences"] = _preferences(self._traits(key, value), len(self))
            else:
                raise ValueError(f"replace takes y, weight, strategy or preference, not {key}")
        return self._with(**new)

    def _check_names_in_order(self, key: str, given: object) -> None:
        """Refuse a pandas column by agent's name, if its positions would pair it otherwise."""
        if not self.named or (index := pandas_index(given)) is None:
            return
        if set(index) == set(self.positions) and index.unique().tolist() != self.names.tolist():
            raise ValueError(
                f"{key} has a pandas index of the agents' names in another order: pass a dict to"
                " pair by name, or a list to pair by position"
            )

    def _weights_with(self, by_name: Mapping[Hashable, ArrayLike]) -> Array:
        weight = self.weight.copy()
        for name, given in by_name.items():
            rows = self.rows(self.position(name))
            weight[rows] = row_weights(given, len(rows), name)
        return weight

    def _labels_with(self, by_name: Mapping[Hashable, ArrayLike]) -> Array:
        labels = self.y.copy()
        for name, given in by_name.items():
            rows, new = self.rows(self.position(name)), finite(given, f"y of agent {name!r}")
            if new.size != labels[rows].size:
                raise ValueError(
                    f"y of agent {name!r} must keep its {counted(labels[rows].size, 'number')},"
                    f" not {new.size}"
                )
            labels[rows] = new.reshape(labels[rows].shape)
        return labels

    def _traits(self, key: str, given: Any) -> Any:
        """The strategies or preferences that `replace` was given, by position."""
        if not isinstance(given, Mapping):
            if self.named:
                _check_order(given, key, self.names, None)
            return given
        if any(map(callable, given)):
            raise ValueError(f"the keys of {key} must be agents' names; for shares use mix")
        traits = list(self.strategies if key == "strategy" else self.preferences)
        for name, trait in given.items():
            traits[self.position(name)] = trait
        return traits

    def take(self, rows: ArrayLike) -> Population:
        """The population of some rows. Agents keep their names, strategies and preferences.

        Args:
            rows: Their positions, or a mask.
        """
        try:
            chosen = np.arange(len(self.y))[np.asarray(rows)]
        except IndexError as error:
            raise ValueError(f"rows must be positions or a mask of the rows: {error}") from None
        part = Population(
            self.y[chosen], self.x[chosen], self.owner[chosen], weight=self.weight[chosen]
        )
        return part._with(
            names=self.names[part.names],
            items=self.items,
            coordinates=self.coordinates,
            named=self.named,
            strategies=self.strategies.select(part.names),
            preferences=self.preferences.select(part.names),
        )

    def joined(self, other: People) -> Population:
        """This population followed by another.

        Args:
            other: The newcomers. If they were given no names, they are numbered on. On a panel,
                they may mark any items.
        """
        other = as_population(other, "newcomers")
        if other.dimensions != self.dimensions:
            raise ValueError(f"newcomers hold {other._holding}, not {self._holding}")
        if self.coordinates and other.coordinates not in (None, self.coordinates):
            raise ValueError(f"newcomers have columns {other.coordinates}, not {self.coordinates}")
        if (other.items is None) != (self.items is None):
            raise ValueError("newcomers must mark items just when the others do")
        if other.x.shape[1] != self.x.shape[1]:
            raise ValueError(f"newcomers have {other.x.shape[1]} features, not {self.x.shape[1]}")
        names = other.names.tolist()
        if not other.named:
            first = max((name for name in self.positions if isinstance(name, int)), default=-1) + 1
            names = [*range(first, first + len(other))]
        if taken := [name for name in names if name in self.positions]:
            raise ValueError(f"a newcomer is called {taken[0]!r}, as is an agent already there")
        x, items = np.vstack([self.x, other.x]), None
        if self.items is not None and other.items is not None:
            both = [*self.items.tolist(), *other.items.tolist()]
            places, items = number_names(both, "item", len(both), sort=True)
            x[len(self.y) :] += len(self.items)
            x[:] = places[x.astype(np.intp)]
        return Population(
            np.concatenate([self.y, other.y]),
            x,
            self.names[self.owner].tolist() + [names[k] for k in other.owner],
            [*self.strategies, *other.strategies],
            [*self.preferences, *other.preferences],
            weight=np.concatenate([self.weight, other.weight]),
        )._with(items=items, coordinates=self.coordinates, named=self.named or other.named)

    def _with(self, **changes: Any) -> Population:
        copy = object.__new__(Population)
        vars(copy).update({f.name: getattr(self, f.name) for f in fields(self)} | changes)
        vars(copy)["x"] = item_column(copy.x, copy.items)
        return copy

    @property
    def weight(self) -> Array:
        """The weight of each row or point."""
        return frozen(np.ones(len(self.y))) if self.sample_weight is None else self.sample_weight

    @cached_property
    def agent_weights(self) -> Array:
        """The total weight of each agent's rows."""
        return frozen(np.bincount(self.owner, self.sample_weight).astype(float))

    def by_agent(self, values: Array) -> Array:
        """Each agent's mean over its rows, by their weights.

        Args:
            values: A number for each row.
        """
        weighed = values if self.sample_weight is None else values * self.sample_weight
        return np.asarray(np.bincount(self.owner, weighed) / self.agent_weights)

    @property
    def dimensions(self) -> int | None:
        """How many coordinates each agent's point has. None if the labels are numbers."""
        return self.y.shape[1] if self.y.ndim == 2 else None

    @property
    def _holding(self) -> str:
        return f"points of dimension {self.dimensions}" if self.dimensions else "numbers"

    def split_points(self) -> Population:
        """The same agents as play sees them: a point becomes a row for each coordinate."""
        if not self.dimensions:
            return self
        owner = self.owner.repeat(self.dimensions)
        owner.flags.writeable = False
        x, weight = frozen(np.empty((len(owner), 0))), self.sample_weight
        weight = None if weight is None else frozen(weight.repeat(self.dimensions))
        return self._with(y=self.y.ravel(), x=x, owner=owner, sample_weight=weight)

    @cached_property
    def _owners(self) -> Owners:
        return Owners(self.owner)

    @cached_property
    def sizes(self) -> Indices:
        """How many rows each agent holds."""
        self._owners.sizes.flags.writeable = False
        return self._owners.sizes

    def rows(self, agent: int) -> Indices:
        """The positions of an agent's rows.

        Args:
            agent: The agent's position.
        """
        return self._owners.rows(agent).copy()

    @cached_property
    def first_rows(self) -> Indices:
        """Each agent's first row."""
        if len(self) == len(self.y):
            return self.owner
        return self._owners.order[self._owners.starts]

    @cached_property
    def positions(self) -> Mapping[Hashable, int]:
        """Each agent's position, by name."""
        return {name: k for k, name in enumerate(self.names.tolist())}

    def position(self, name: Hashable) -> int:
        """An agent's position.

        Args:
            name: The agent's name.
        """
        if name not in self.positions:
            raise ValueError(f"no agent is called {name!r}; the first is {self.names.item(0)!r}")
        return self.positions[name]

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, key: Hashable) -> Agent:
        agent = range(len(self))[key] if isinstance(key, int | np.integer) else self.position(key)
        rows = self.rows(agent)
        traits = self.strategies[agent], self.preferences[agent]
        item = None if self.items is None else self.items[self.x[rows, 0].astype(np.intp)]
        weight = 1.0 if self.sample_weight is None else self.sample_weight[rows]
        return Agent(self.y[rows], self.x[rows], *traits, self.names.item(agent), item, weight)

    def __iter__(self) -> Iterator[Agent]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"Population({self.shape_text})"

    def _printout(self) -> Printout:
        def tally(column: Shared[Any], name: Callable[[Any], str]) -> str:
            kinds = zip(column.kinds[:_SHOWN], np.bincount(column.codes).tolist(), strict=False)
            more = ", ..." * (len(column.kinds) > _SHOWN)
            return ", ".join(f"{name(kind)} × {count:,}" for kind, count in kinds) + more

        facts = [
            ("strategies", tally(self.strategies, strategy_name)),
            (
                "preferences",
                tally(self.preferences, lambda p: "default" if p is None else strategy_name(p)),
            ),
        ]
        owners, x = self.owner[:_SHOWN].tolist(), self.x[:_SHOWN]
        columns = {
            "agent": [str(self.names.item(agent)) for agent in owners],
            "y": [listed(np.atleast_1d(label), 4) for label in self.y[:_SHOWN]],
        }
        if self.items is not None:
            columns["item"] = [str(self.items.item(int(place))) for place in x[:, 0]]
        elif x.size:
            columns["x"] = [listed(row, 4) for row in x]
        if self.sample_weight is not None:
            columns["weight"] = [f"{weight:.4g}" for weight in self.sample_weight[:_SHOWN]]
        columns["strategy"] = [strategy_name(self.strategies[agent]) for agent in owners]
        table = Table([*columns], [*zip(*columns.values(), strict=True)])
        rest = len(self.y) - _SHOWN
        more = [f"and {counted(rest, 'more row')}"] * (rest > 0)
        return Printout(f"Population of {self.shape_text}", [Facts(facts), table, *more])

    @property
    def words(self) -> str:
        """Who does what, as in "6 of 20 agents best-respond"."""
        counts = Counter[str]()
        for strategy, count in zip(
            self.strategies.kinds, np.bincount(self.strategies.codes).tolist(), strict=True
        ):
            counts[conduct(strategy, count == 1)] += count * (not is_honest(strategy))
        if not (liars := (+counts).most_common()):
            return f"{counted(len(self), 'agent')}, all honest"
        (first, count), *others = liars
        rest = [f"{count:,} {doing}" for doing, count in others]
        return first_few([f"{count:,} of {counted(len(self), 'agent')} {first}", *rest], 4)

    @property
    def shape_text(self) -> str:
        """Its size, in words."""
        weighted = ", weighted" * (self.sample_weight is not None)
        if self.dimensions:
            return f"{counted(len(self), 'agent')} with {self._holding}{weighted}"
        about = (self.x.shape[1], "feature") if self.items is None else (len(self.items), "item")
        sizes = (len(self), "agent"), (len(self.y), "row"), about
        return ", ".join(counted(*size) for size in sizes) + weighted


#: What stands for a population wherever one is wanted.
People: TypeAlias = Population | Sequence[Agent]


def is_people(given: object) -> TypeGuard[People]:
    """Whether `as_population` takes `given`."""
    return isinstance(given, Population) or holds_agents(given)


def as_population(given: object, name: str = "people") -> Population:
    """`given` if it is a `Population`, or the population of a list of `Agent`."""
    if isinstance(given, Population):
        return given
    if holds_agents(given):
        return Population.of(given)
    raise ValueError(
        f"{name} must be a Population or a list of Agent, not a {type(given).__name__}"
    )


def _column(values: Any, name: str) -> Array:
    return frozen(np.array(finite(values, name), order="C"))


def _check_points(
    shape: tuple[int, ...], features: int, names: NDArray[Any], owner: Indices
) -> None:
    meaning = f"y of shape {shape} is a point for each agent"
    if features:
        raise ValueError(
            f"{meaning}, and points take no x or item. The labels come first, as in"
            " Population(y, x), with one for each row"
            + (". For a column of labels, pass y.ravel()" * (shape[1] == 1))
        )
    if len(names) < len(owner):
        name = names.item(int(np.bincount(owner).argmax()))
        raise ValueError(f"{meaning}, but owner gives {name!r} several. Make them a Coalition")


def _check_order(given: object, key: str, names: NDArray[Any] | None, row_index: Any) -> None:
    """Refuse a pandas column with an entry per agent, if its index shows another order.

    `names` is None if no owners were given. `row_index` is the rows', if each is an agent.
    """
    index = pandas_index(given)
    if index is None or (names is not None and index.tolist() == names.tolist()):
        return
    if row_index is not None:
        in_order = index.equals(row_index)
    else:  # a RangeIndex is no more than positions
        in_order = names is None or hasattr(index, "step")
    if not in_order:
        raise ValueError(
            f"{key} has a pandas index that is neither the rows' nor the agents' names in order of"
            " first appearance: align it, or pass a list to pair by position"
        )


def _strategies(given: Any, agents: int) -> Shared[AnyStrategy]:
    shared: Shared[AnyStrategy] = Shared.of(given, agents, "strategy")
    for strategy in shared.kinds:
        if not callable(strategy):
            raise ValueError(f"a strategy is called with a view, as Honest() is: not {strategy!r}")
    return shared


def _preferences(given: Any, agents: int) -> Shared[Preference | None]:
    shared: Shared[Preference | None] = Shared.of(given, agents, "preference")
    for preference in shared.kinds:
        if preference is not None and not hasattr(preference, "cost"):
            raise ValueError(
                f"a preference has a cost method, as Squared() has: not {preference!r}"
            )
    return shared
