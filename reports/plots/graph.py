"""A drawing of a small game's improvement graph."""

from collections import Counter
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from ...sim import ImprovementGraph
from .legend import add_legend
from .style import BLUE, COLOURS, GREY, INK, PALE, RED, axes_or_new, describe, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NODES = 64
#: Profiles are labelled if no layer holds more than this many.
MOST_LABELLED = 9


def plot_improvement_graph(improvements: ImprovementGraph, ax: "Axes | None" = None) -> "Axes":
    """Draw a small game: a node for each profile, and an arrow for each move that gains.

    Equilibria, and the cycles that play cannot leave, are at the bottom. A large graph is cut down
    to the 64 profiles nearest them.

    Args:
        improvements: What `improvement_graph` returned.
        ax: The axes to draw on. By default, those of a new pyplot figure.

    Returns:
        The axes.
    """
    import networkx as nx
    from matplotlib.lines import Line2D
    from matplotlib.patches import FancyArrowPatch

    if not isinstance(improvements, ImprovementGraph):
        raise ValueError(f"improvements must be an ImprovementGraph, not {shown(improvements)}")
    ax, graph = axes_or_new(ax), improvements.graph
    stable = set(improvements.equilibria)
    trapped = [node for sink in sorted(improvements.sinks, key=len) for node in sorted(sink)]
    layers = nx.bfs_layers(graph.reverse(copy=False), trapped)
    ranked = (
        (node, height)
        for height, layer in enumerate(layers)
        for node in (sorted(layer) if height else trapped)
    )
    heights = dict(islice(ranked, MOST_NODES))
    places, few = _places(heights), max(Counter(heights.values()).values()) <= MOST_LABELLED
    edges = [(a, b, move["agent"]) for a, b, move in graph.subgraph(heights).edges(data=True)]
    movers = sorted({agent for _, _, agent in edges}, key=str)
    colours = dict(zip(movers, COLOURS[2:], strict=False)) if len(movers) <= 5 else {}
    for here, there, agent in edges:
        arrow = FancyArrowPatch(
            places[here],
            places[there],
            arrowstyle="-|>",
            connectionstyle="arc3,rad=0.12",
            mutation_scale=11 if few else 7,
            shrinkA=7,
            shrinkB=7,
            linewidth=1 if few else 0.5,
            color=colours.get(agent, PALE),
        )
        ax.add_patch(arrow)
    cycling = set(trapped) - stable
    entries: list[tuple[Any, str]] = []
    for name, nodes, marker, colour in (
        ("equilibrium", stable, "s", BLUE),
        ("in a cycle with no exit", cycling, "D", RED),
        ("other profile", heights.keys() - stable - cycling, "o", GREY),
    ):
        if points := [place for node, place in places.items() if node in nodes]:
            drawn = ax.plot(*np.transpose(points), marker, color=colour, markersize=8 if few else 5)
            entries.append((drawn[0], name))
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5}
    ends = trapped if len(trapped) <= MOST_LABELLED else ()
    for node in places if few else ends:
        text = shown(", ".join(f"{report:.3g}" for report in node), 22)
        look: dict[str, Any] = {"ha": "center", "fontsize": 7.5, "color": INK, "bbox": box}
        ax.annotate(text, places[node], (0, -14), textcoords="offset points", **look)
    for agent, colour in colours.items():
        entries.append((Line2D([], [], color=colour), f"move by agent {shown(agent, 20)}"))
    notes = [f"Profiles: {len(graph):,}. Pure equilibria: {len(stable):,}."]
    if len(heights) < len(graph):
        notes.append(f"Only the {len(heights)} profiles nearest the end of play are drawn.")
    ax.set_axis_off()
    ax.margins(0.12)
    describe(ax, "Who gains by changing a report", "", "", notes)
    add_legend(ax, entries)
    return ax


def _places(heights: dict[Any, int]) -> dict[Any, tuple[float, float]]:
    """Layers, each sagging into an arc so that an arrow within one passes through no node."""
    places = {}
    for height in set(heights.values()):
        layer = [node for node in heights if heights[node] == height]
        for k, node in enumerate(layer):
            across = 2 * (k + 0.5) / len(layer) - 1
            places[node] = (across, height + 0.6 * across**2)
    return places
