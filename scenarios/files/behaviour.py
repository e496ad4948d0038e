"""Strategies, their graphs and preferences by name; and the `[evolution]` table."""

import reprlib
from collections.abc import Hashable, Mapping
from typing import Any

from ... import agents
from ...agents import Population
from ...support.checks import require_number, whole_number
from ..evolution.contest import Terms, by_strategy
from .kinds import Check, Family, list_of, recipe
from .values import Place, keyed

MAX_EDGES = 5_000_000
MAX_STRATEGIES = 8


def _graph(people: Population, edges: float, generator: str, *arguments: Any) -> Any:
    import networkx as nx

    if edges > MAX_EDGES:
        raise ValueError(f"a graph may have at most {MAX_EDGES:,} edges, not about {edges:,.0f}")
    try:
        graph = getattr(nx, generator)(len(people), *arguments)
    except nx.NetworkXError as error:
        raise ValueError(f"no such graph on {len(people)} agents: {error}") from None
    return nx.relabel_nodes(graph, dict(enumerate(people.names.tolist())))


def _complete(people: Population) -> Any:
    return _graph(people, len(people) ** 2 / 2, "complete_graph")


def _ring(people: Population) -> Any:
    return _graph(people, len(people), "cycle_graph")


def _erdos_renyi(people: Population, seed: int, p: float) -> Any:
    require_number(p, "p", 0, 1)
    return _graph(people, p * len(people) ** 2 / 2, "fast_gnp_random_graph", p, seed)


def _watts_strogatz(people: Population, seed: int, k: int = 4, p: float = 0.1) -> Any:
    require_number(k, "k", 2)
    require_number(p, "p", 0, 1)
    return _graph(people, k * len(people) / 2, "watts_strogatz_graph", k, p, seed)


def _barabasi_albert(people: Population, seed: int, m: int = 2) -> Any:
    return _graph(people, m * len(people), "barabasi_albert_graph", m, seed)


def _edges(people: Population, edges: list[list[Hashable]]) -> Any:
    import networkx as nx

    graph: nx.Graph[Any] = nx.empty_graph(people.names.tolist())
    for edge in edges:
        if len(edge) != 2:
            raise ValueError(f"an edge joins two agents, not {edge!r}")
        graph.add_edge(*(people.names.item(people.position(name)) for name in edge))
    return graph


GRAPHS = Family(
    "graph",
    {
        "complete": _complete,
        "ring": _ring,
        "erdos-renyi": _erdos_renyi,
        "watts-strogatz": _watts_strogatz,
        "barabasi-albert": _barabasi_albert,
        "edges": _edges,
    },
)

_PLACE = float | list[float]
_NESTED: dict[str, Any] = {"graph": GRAPHS, "shift": _PLACE, "centre": _PLACE}
STRATEGIES = Family(
    "strategy",
    {
        "honest": agents.Honest,
        "best-response": agents.BestResponse,
        "damped": agents.Damped,
        "noisy": agents.Noisy,
        "truth-biased": agents.TruthBiased,
        "cautious": agents.Cautious,
        "exaggerate": agents.Exaggerate,
        "learner": agents.Learner,
        "hedge": agents.Hedge,
        "fictitious-play": agents.FictitiousPlay,
        "gradient-play": agents.GradientPlay,
        "imitator": agents.Imitator,
        "coalition": agents.Coalition,
    },
    _NESTED,
)
_NESTED.update(base=STRATEGIES, start=STRATEGIES, mutation=float, mutants=list_of(STRATEGIES))

PREFERENCES = Family(
    "preference",
    {
        "squared": agents.Squared,
        "absolute": agents.Absolute,
        "asymmetric": agents.Asymmetric,
        "distance": agents.Distance,
    },
    {"shift": _PLACE},
)


def _strategies(value: Any, where: Place) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{where} must give each strategy under a name, not {reprlib.repr(value)}")
    if not 2 <= len(value) <= MAX_STRATEGIES:
        raise ValueError(
            f"{where} must hold from 2 to {MAX_STRATEGIES} strategies, not {len(value):,}"
        )
    for name in value:
        if not (isinstance(name, str) and name.strip()):
            raise ValueError(f"{where}: a strategy's name must be text, not {reprlib.repr(name)}")
    return {name: STRATEGIES.apply(kind, where / name) for name, kind in value.items()}


def checked_terms(value: Any, where: Place) -> Terms:
    """Check an `[evolution]` table."""
    types = {"strategies": Check(_strategies), "fees": Check(lambda value, where: value)}
    terms = Terms(**recipe(Terms, keyed(value, where), where, types, "[evolution]").given)
    if terms.fees is not None:
        by_strategy(terms.fees, [*terms.strategies], str(where / "fees"))
    if terms.steps is not None:
        whole_number(terms.steps, str(where / "steps"), 1)
    if terms.strength is not None:
        require_number(terms.strength, str(where / "strength"), 0)
    return terms
