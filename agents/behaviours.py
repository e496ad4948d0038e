"""Strategies of agents who are not tireless, fully informed, lone best responders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..support.checks import as_tuple, require_callable, require_number, whole_number
from .columns import same_kind
from .learners import MAX_LEVELS
from .preferences import fitting, number_or_point
from .strategy import AnyStrategy, BestResponse, Honest, Strategy, View, declared, strategy_name

if TYPE_CHECKING:
    import networkx as nx

_COPYING = "imitating now"


@dataclass(frozen=True)
class Damped(Strategy):
    """Goes part of the way to its best response.

    Args:
        step: The share of the way, above 0. Above 1, up to 2, it overshoots.
    """

    step: float = 0.5
    deterministic = elementwise = True

    def __post_init__(self) -> None:
        require_number(self.step, "step", 0, 2, open_=True)

    @property
    def converges(self) -> bool:  # type: ignore[override]
        return self.step <= 1

    def __call__(self, view: View) -> Any:
        return view.allowed(view.report + self.step * (view.best_response() - view.report))


@dataclass(frozen=True)
class Noisy(Strategy):
    """Adds normal noise to another strategy's report. It is strategic if that one is.

    Args:
        sd: The standard deviation, in the labels' units.
        base: The other strategy.
    """

    sd: float
    base: AnyStrategy = field(default=BestResponse())

    def __post_init__(self) -> None:
        require_number(self.sd, "sd", 0)
        require_callable(self.base, "base", "Honest()")

    @property
    def strategic(self) -> bool:  # type: ignore[override]
        return bool(declared(self.base, "strategic"))

    @property
    def elementwise(self) -> bool:  # type: ignore[override]
        return bool(declared(self.base, "elementwise") and declared(self.base, "deterministic"))

    def __call__(self, view: View) -> Any:
        noise = view.rng_if(lambda: self.sd > 0).normal(0.0, self.sd, np.shape(view.report))
        return view.allowed(self.base(view) + noise)

    def defers_to(self, memory: Mapping[Any, Any]) -> AnyStrategy | None:
        return None if self.sd else self.base


@dataclass(frozen=True)
class TruthBiased(Strategy):
    """Best-responds, but tells the truth whenever that is as good."""

    deterministic = elementwise = True

    def __call__(self, view: View) -> Any:
        best = view.best_response()
        as_good = view.cost(view.label) <= view.cost(best) * (1 + 1e-12)
        return np.where(as_good, view.label, best)[()]


@dataclass(frozen=True)
class Cautious(Strategy):
    """Best-responds, but stays put while all its predictions are near enough to their peaks.

    Args:
        radius: How near that is, in the labels' units.
    """

    radius: float
    deterministic = elementwise = True

    def __post_init__(self) -> None:
        require_number(self.radius, "radius", 0)

    def __call__(self, view: View) -> Any:
        return view.best_response(only_if=abs(view.prediction - view.peak) >= self.radius)


@dataclass(frozen=True)
class Exaggerate(Strategy):
    """Always reports `centre` + `factor` · (label − `centre`) + `shift`, as far as is allowed.

    Like `Honest` it is a fixed habit, so certificates do not count it.

    Args:
        factor: By how much it stretches its label's distance from `centre`.
        shift: What it adds, in the labels' units. For an agent with a point, it may be a point.
        centre: The label that `factor` leaves as it is. It may be a point too.
    """

    factor: float = 1.0
    shift: float | tuple[float, ...] = 0.0
    centre: float | tuple[float, ...] = 0.0
    strategic = False
    deterministic = elementwise = True

    def __post_init__(self) -> None:
        require_number(self.factor, "factor")
        for name in ("shift", "centre"):
            object.__setattr__(self, name, number_or_point(getattr(self, name), name))

    def __call__(self, view: View) -> Any:
        label = view.label
        centre, shift = fitting(self.centre, "centre", label), fitting(self.shift, "shift", label)
        return view.allowed(centre + self.factor * (label - centre) + shift)


@dataclass(frozen=True)
class Learner(Strategy):
    """An ε-greedy bandit that sees only the cost of the report that it made.

    It tries each of its options once. After that it mostly picks the one whose running mean cost
    is least.

    Args:
        levels: Its options are the truth, and this many even steps from there to each bound, or
            for a point or a ballot to each corner. An open end counts as one range of the labels
            away. At most 10,000.
        explore: The chance on each turn that it picks an option at random instead.
        rate: The weight of the latest cost in a running mean. Above 0, and at most 1.
    """

    levels: int = 4
    explore: float = 0.1
    rate: float = 0.5

    def __post_init__(self) -> None:
        whole_number(self.levels, "levels", 1, MAX_LEVELS)
        require_number(self.explore, "explore", 0, 1)
        require_number(self.rate, "rate", 0, 1, open_=True)

    def __call__(self, view: View) -> Any:
        costs = view.memory.setdefault("costs", {})
        if (last := view.memory.get("level")) is not None:
            seen = view.cost()
            costs[last] = self.rate * seen + (1 - self.rate) * costs.get(last, seen)
        if view.total:
            ballots, lines = view.options(self.levels + 1), view.dimensions or 1
            return ballots[self._choose(view, range(len(ballots)), lines)]
        # The options lie on lines through the truth, each between two opposite corners.
        lines = 2 ** ((view.dimensions or 1) - 1)
        if lines * self.levels > MAX_LEVELS:
            raise ValueError(
                f"a Learner with {self.levels:,} levels towards each corner of {view.dimensions}"
                f" dimensions has over {2 * MAX_LEVELS:,} options: use Hedge"
            )
        level = self._choose(view, range(-lines * self.levels, lines * self.levels + 1), lines)
        nearer, line = divmod(abs(level) - 1, lines)
        flipped = line >> np.arange(np.size(view.label)) & 1 if lines > 1 else 0
        steps = (nearer + 1) * np.sign(level) * (1 - 2 * flipped)
        room = abs(np.where(steps > 0, view.bounds[1], view.bounds[0]) - view.label)
        room = np.where(np.isfinite(room), room, view.scale)
        return view.allowed(view.label + room * steps / self.levels)

    def _choose(self, view: View, levels: range, lines: int) -> int:
        """One of `levels`. The truth is 0, and each further step from it has `lines` of them."""
        costs: dict[int, float] = view.memory["costs"]
        untried = [level for level in levels if level not in costs]
        if untried or view.rng_if(lambda: self.explore > 0).random() < self.explore:
            options = untried or levels
            level = options[view.rng.integers(len(options))]
        else:
            level = min(costs, key=lambda option: (costs[option], (abs(option) - 1) // lines))
        view.memory["level"] = level
        return level


@dataclass(frozen=True, repr=False)
class Imitator(Strategy):
    """Plays `start` until it meets a better-off neighbour, and then that neighbour's strategy.

    Each turn it compares its cost with that of one random neighbour in `graph`, whose nodes are
    the agents' names. The strategy in use is `run.memory[name]["strategy"]`.

    Args:
        graph: A NetworkX graph.
        start: Its first strategy.
        mutation: The chance on each turn that it copies nobody, and draws one of `mutants`.
        mutants: The strategies that a mutation draws among evenly, the one in use not excepted.
    """

    graph: "nx.Graph[Any]"
    start: AnyStrategy = field(default=Honest())
    mutation: float = 0.0
    mutants: Sequence[AnyStrategy] = (Honest(), BestResponse())

    def __post_init__(self) -> None:
        if not hasattr(self.graph, "__contains__"):
            raise ValueError(f"graph must be a NetworkX graph, not {self.graph!r}")
        require_callable(self.start, "start", "Honest()")
        require_number(self.mutation, "mutation", 0, 1)
        object.__setattr__(self, "mutants", as_tuple(self.mutants, "mutants"))
        if not self.mutants:
            raise ValueError("mutants is empty: a mutation needs at least one strategy to draw")
        for mutant in self.mutants:
            require_callable(mutant, "each of mutants", "Honest()")

    def __call__(self, view: View) -> Any:
        if view.name not in self.graph:
            raise ValueError(f"agent {view.name!r} imitates, but is not a node of the graph")
        memory = view.memory
        if _COPYING in memory:  # the strategy that it took up wraps an imitator in turn
            return self.start(view)
        peers = [near for name in self.graph[view.name] if (near := view.peer(name))]
        using = self.defers_to(memory)

        def tempts(peer: View) -> bool:
            return not same_kind(_on_show(peer), using) and peer.cost() < view.cost()

        if self.mutation and view.rng.random() < self.mutation:
            using = self.mutants[int(view.rng.integers(len(self.mutants)))]
        elif peers:
            met = peers[view.rng_if(lambda: any(map(tempts, peers))).integers(len(peers))]
            using = _on_show(met) if tempts(met) else using
        memory["strategy"], memory[_COPYING] = using, True
        try:
            return using(view)
        finally:
            del memory[_COPYING]

    def defers_to(self, memory: Mapping[Any, Any]) -> AnyStrategy:
        using: AnyStrategy = memory.get("strategy", self.start)
        return using

    def __repr__(self) -> str:
        mutation = f", mutation={self.mutation:g}" if self.mutation else ""
        return f"Imitator(start={strategy_name(self.start)}{mutation})"


def imitator_in(strategy: AnyStrategy) -> Imitator | None:
    """The imitator that `strategy` is, or adds noise to."""
    while isinstance(strategy, Noisy):
        strategy = strategy.base
    return strategy if isinstance(strategy, Imitator) else None


def strategy_on_show(strategy: AnyStrategy, memory: Mapping[Any, Any]) -> AnyStrategy:
    """What an imitator copies from an agent: its strategy or, if it imitates, what it took up."""
    imitator = imitator_in(strategy)
    return imitator.defers_to(memory) if imitator else strategy


def _on_show(view: View) -> AnyStrategy:
    strategy = view.strategy  # asking for an agent's memory would give it one
    return strategy_on_show(strategy, view.memory) if imitator_in(strategy) else strategy


@dataclass(frozen=True)
class Coalition(Strategy):
    """Agents who hold an equal `Coalition` are one player. It moves on its first member's turn.

    It lowers the mean cost over its members' rows. A certificate tests the coalition in place of
    its members.

    Args:
        name: What tells one coalition from another.
        transfers: Whether members can pay each other. If not, no move may leave a member worse off
            than it is now.
    """

    name: str = "coalition"
    transfers: bool = False
    deterministic = True
    joint = True

    __call__ = BestResponse.__call__
