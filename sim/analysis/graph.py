"""Small games with finite reports, solved by listing every profile."""

import itertools
import math
import os
import re
import textwrap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ...agents.population import People
from ...games.game import AnyGame
from ...support.arrays import Array
from ...support.figures import counted
from ...support.printout import Part, Printable, Printout, Table
from ...support.progress import Progress
from ..core.match import Match
from ..core.outcome import outcome_of

if TYPE_CHECKING:
    import networkx as nx

#: The reports on every row.
Node: TypeAlias = tuple[float, ...]

MAX_PROFILES = 50_000
#: The most pairs of profiles that differ in one agent's report, and so might be edges.
MAX_DEVIATIONS = 2_000_000
_MOST_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class ImprovementGraph(Printable):
    """Every profile of reports in a small game, and every move by which one agent gains.

    A profile is a tuple with the report on each row. `plot_improvement_graph` draws the graph.

    Attributes:
        graph: A NetworkX digraph whose nodes are the profiles. A node has the attributes `costs`
            (one for each strategic agent), `risk` and `ratio`. An edge is one agent's improving
            move, with `agent`, `gain`, and `best`, which says that it is a best response.
    """

    graph: "nx.DiGraph[Node]"
    _options: dict[str, list[Node]]
    _about: list[tuple[str, str]]

    @cached_property
    def equilibria(self) -> list[Node]:
        """All pure Nash equilibria."""
        return [node for node in self.graph if not self.graph.out_degree(node)]

    @cached_property
    def sinks(self) -> list[set[Node]]:
        """The sets of profiles that improving moves never leave. Those of one are equilibria."""
        import networkx as nx

        return list(nx.attracting_components(self.graph))

    def cycles(self, limit: int = 100) -> list[list[Node]]:
        """Cycles of improving moves, each as a list of profiles.

        Args:
            limit: The most to return, since there may be exponentially many.
        """
        import networkx as nx

        return list(itertools.islice(nx.simple_cycles(self.graph), limit))

    def _ratios(self) -> list[float]:
        ratios = (self.graph.nodes[node]["ratio"] for node in self.equilibria)
        return [ratio for ratio in ratios if ratio is not None]

    @property
    def price_of_anarchy(self) -> float | None:
        """The worst equilibrium's ratio. None if there is no equilibrium, or no ratio."""
        return max(self._ratios(), default=None)

    @property
    def price_of_stability(self) -> float | None:
        """The best equilibrium's ratio, or None."""
        return min(self._ratios(), default=None)

    def _measures(self) -> dict[str, float | None]:
        """For a row of a sweep."""
        prices = {key: getattr(self, key) for key in ("price_of_anarchy", "price_of_stability")}
        return prices | {"equilibria": len(self.equilibria)}

    def write_nfg(self, path: str | os.PathLike[str], title: str = "bestreply") -> None:
        """Export to Gambit's strategic-form format, with the negated costs as payoffs.

        Args:
            path: The file to write.
            title: The game's title in that file.
        """
        if not self._options:
            raise ValueError("a game with no strategic agent has no strategic form")
        shape = [len(options) for options in self._options.values()]
        costs = np.array([self.graph.nodes[node]["costs"] for node in self.graph])
        # Gambit lists profiles with the first player's strategy changing fastest.
        payoffs = 0.0 - costs[np.arange(len(costs)).reshape(shape).ravel(order="F")]
        strategies = [
            "{ " + " ".join(_quoted(",".join(map(repr, report))) for report in options) + " }"
            for options in self._options.values()
        ]
        lines = [
            f"NFG 1 R {_quoted(title)} {{ {' '.join(map(_quoted, self._options))} }}",
            f"{{ {' '.join(strategies)} }}",
            "",
            *(" ".join(np.format_float_positional(v, trim="-") for v in row) for row in payoffs),
        ]
        try:
            Path(path).expanduser().write_text("\n".join(lines) + "\n", encoding="utf-8")
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror or error}.") from None

    @property
    def headline(self) -> str:
        """The first line of the printout."""
        return (
            f"{len(self.graph):,} profiles, {len(self.equilibria):,} pure equilibria,"
            f" {sum(len(sink) > 1 for sink in self.sinks):,} sinks that cycle"
        )

    def _printout(self) -> Printout:
        rows = []
        for node in self.equilibria[:_MOST_SHOWN]:
            facts, reports = self.graph.nodes[node], ", ".join(f"{report:.8g}" for report in node)
            ratio = "none" if facts["ratio"] is None else f"{facts['ratio']:.6g}"
            rows.append([textwrap.shorten(reports, 60), f"{facts['risk']:.6g}", ratio])
        parts: list[Part] = [Table(["equilibrium", "risk", "ratio"], rows)] if rows else []
        if len(rows) < len(self.equilibria):
            parts.append(f"These are the first {len(rows)}. The list `equilibria` has all.")
        stable = {0: "none is", 1: "one is"}.get(len(self.equilibria))
        finding = f"Of {counted(len(self.graph), 'profile')} of reports, " + (
            f"{stable} an equilibrium" if stable else f"{len(self.equilibria):,} are equilibria"
        )
        if self.price_of_anarchy is not None:
            finding += f", and the price of anarchy is {self.price_of_anarchy:.4g}"
            parts.append(
                f"The price of stability is {self.price_of_stability:.6g}, and the price of anarchy"
                f" {self.price_of_anarchy:.6g}."
            )
        return Printout(self.headline, parts, finding=f"{finding}.", about=self._about)

    def __repr__(self) -> str:
        return f"<ImprovementGraph: {self.headline}>"


def _quoted(text: str) -> str:
    """`text` as Gambit will read it, or as near to it as Gambit can hold.

    It takes no control characters, and no spaces at the ends or in pairs. It has no escape for a
    backslash, and misreads one that is last, or before another or a quote. Those become slashes.
    """
    words = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split()
    return '"' + re.sub(r'\\(?=[\\"]|$)', "/", " ".join(words)).replace('"', '\\"') + '"'


def improvement_graph(game: AnyGame, people: People) -> ImprovementGraph:
    """Solve a small game with finite reports, by listing every profile.

    Args:
        game: A game with `choices`.
        people: Strategic agents who act alone, and honest ones, who stay at the truth.

    Returns:
        An `ImprovementGraph`, with all the `equilibria`.

    Raises:
        ValueError: The game has over 50,000 profiles, or 2,000,000 possible edges.

    Example:
        >>> from bestreply import Game, LpRegression, Population
        >>> from bestreply.sim import improvement_graph
        >>> game = Game(LpRegression(), choices=[0, "truth", 1])
        >>> improvement_graph(game, Population([0.4, 0.5])).equilibria
        [(0.0, 1.0), (0.4, 0.5), (1.0, 0.0)]
    """
    import networkx as nx

    match = Match(game, people)
    people = match.by_row
    players = np.flatnonzero(match.players.strategic).tolist()
    options = _options(match, players)
    board = match.board(people.y)
    graph: nx.DiGraph[Node] = nx.DiGraph()
    shape = [len(own) for own in options]
    nodes: list[Node] = []
    costs, floors = np.empty((2, math.prod(shape), len(players)))
    with Progress("profiles", len(costs)) as progress:
        for k, profile in enumerate(itertools.product(*options)):
            reports = people.y.copy()
            for player, report in zip(players, profile, strict=True):
                reports[people.rows(player)] = report
            board.reset(reports)
            costs[k] = [match.costs.of_player(board, player) for player in players]
            floors[k] = costs[k] - [
                4 * match.costs.uncertainty(board, player)[0] for player in players
            ]
            outcome = outcome_of(match, board)
            nodes.append(tuple(reports.tolist()))
            graph.add_node(nodes[k], risk=outcome.risk, ratio=outcome.ratio)
            progress.show(k)

    numbers = np.arange(len(nodes)).reshape(shape)
    names = people.names[players].tolist()
    for axis, name in enumerate(names):
        for line in np.moveaxis(numbers, axis, -1).reshape(-1, shape[axis]):
            # Costs that differ only by rounding become equal, so that ties are ties in an export.
            ranked = np.sort(costs[line, axis])
            own = costs[line, axis] = ranked[np.searchsorted(ranked, floors[line, axis])]
            best = own == own.min()
            for source, target in np.argwhere(own < own[:, None]):
                facts = {"gain": float(own[source] - own[target]), "best": bool(best[target])}
                graph.add_edge(nodes[line[source]], nodes[line[target]], agent=name, **facts)
    for node, own_costs in zip(nodes, costs.tolist(), strict=True):
        graph.nodes[node]["costs"] = tuple(own_costs)
    labels = [*map(str, names)] if len({*map(str, names)}) == len(names) else [*map(repr, names)]
    return ImprovementGraph(
        nx.freeze(graph), dict(zip(labels, options, strict=True)), match.about()
    )


def _options(match: Match, players: list[int]) -> list[list[Node]]:
    """Each player's possible reports, once the game is known to be small enough."""
    choices: Array | None = match.setting.choices
    if match.setting.total:
        raise ValueError("improvement_graph cannot take ballots, whose shares are continuous")
    if choices is None:
        raise ValueError('reports must be finite: give Game(..., choices=[0, "truth", 1])')
    if match.players.coalitions or not match.players.honest_or_strategic:
        raise ValueError("an improvement graph takes honest and lone strategic agents only")
    counts = 1 + (np.diff(np.sort(choices), axis=1) > 0).sum(axis=1)
    digits = np.bincount(match.by_row.owner, np.log10(counts))[players]
    if digits.sum() > math.log10(MAX_PROFILES + 0.5):
        raise ValueError(
            f"the game has about 10^{digits.sum():.1f} profiles, and the limit is {MAX_PROFILES:,}:"
            " use fewer strategic agents or choices, or play it with Simulator"
        )
    if 10 ** digits.sum() * (10**digits - 1).sum() / 2 > MAX_DEVIATIONS:
        raise ValueError(
            f"the profiles could have over {MAX_DEVIATIONS:,} edges: use fewer choices"
        )
    return [
        list(itertools.product(*(np.unique(own).tolist() for own in choices[match.by_row.rows(p)])))
        for p in players
    ]
