"""The game of strategies: two on a line, and three on a simplex."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...scenarios import Evolution
from ...scenarios.evolution.printout import caveats
from ...support.arrays import Array
from ...support.figures import quoted
from .legend import add_legend
from .style import BLUE, GREY, INK, ORANGE, PALE, RED, axes_or_new, describe, sample, series, shown

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

_CORNERS = np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
_VERDICTS: dict[str, dict[str, Any]] = {
    "unstable": {"marker": ".", "color": PALE, "markersize": 4},
    "undecided": {"marker": "o", "color": INK, "markerfacecolor": "white", "markersize": 7},
    "stable": {"marker": "o", "color": INK, "markersize": 8},
}
#: The height of the line of mixes, as a share of the axes' height.
_LINE = 0.06
_MOST_ARROWS, _MOST_SIMPLEX_ARROWS = 40, 300


def plot_evolution(evolution: Evolution, ax: "Axes | None" = None) -> "Axes":
    """Draw which mixes are stable, and where switching leads from the others.

    Two strategies are drawn on a line, under their costs. Three are drawn on a simplex, with the
    paths of imitation. Arrows are drawn at up to 40 mixes of a line, or 300 of a simplex.

    Args:
        evolution: What `evolve` returned, for two or three strategies.
        ax: The axes to draw on. By default, those of a new pyplot figure.

    Returns:
        The axes.
    """
    if not isinstance(evolution, Evolution):
        raise ValueError(f"plot_evolution draws what evolve returns, not {shown(evolution)}")
    if (count := len(evolution.names)) > 3:
        raise ValueError(f"only two or three strategies can be drawn, not {count}")
    ax, payoffs, counts = axes_or_new(ax), evolution.payoffs, evolution.counts
    fees = ", ".join(f"{fee:g} on {shown(name)}" for name, fee in evolution.fees.items() if fee)
    notes = [evolution.method, *[f"Fees: {fees}."] * bool(fees), *caveats(counts)]
    most = _MOST_ARROWS if count == 2 else _MOST_SIMPLEX_ARROWS
    notes += ["Arrows are drawn at only some of the mixes."] * (len(payoffs) > most)
    title = f"Which behaviour wins among {evolution.agents:,} agents"
    if count == 2:
        entries = _line(ax, evolution, payoffs)
        x = f"agents with the strategy {quoted(evolution.names[1])}"
        describe(ax, title, x, f"mean cost of a holder ({evolution.cost_name})", notes)
    else:
        entries = _simplex(ax, evolution, payoffs)
        describe(ax, title, "", "", notes)
    add_legend(ax, entries)
    if count == 3:
        ax.set_aspect("equal", adjustable="datalim")
    return ax


def _line(ax: "Axes", evolution: Evolution, payoffs: "pd.DataFrame") -> list[tuple[Any, str]]:
    second, entries = evolution.names[1], []
    x = payoffs[second].to_numpy()
    for k, name in enumerate(sorted(evolution.names, key=lambda name: name != evolution._honest)):
        cost, low, high = (payoffs[f"cost_{name}{end}"] for end in ("", "_low", "_high"))
        look = series(k)
        look["markevery"] = 1 + len(x) // _MOST_ARROWS
        entries.append((ax.plot(x, cost, **look)[0], shown(name)))
        ax.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)
    bottom, top = ax.get_ylim()
    ax.set_yticks([tick for tick in ax.get_yticks() if bottom <= tick <= top])
    ax.set_ylim(bottom - 0.14 * (top - bottom), top)
    ax.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    place: dict[str, Any] = {"transform": ax.get_xaxis_transform()}
    ax.plot([0, evolution.agents], [_LINE] * 2, color=PALE, linewidth=1, **place)
    for ends in evolution.brackets:
        look = {"color": ORANGE, "alpha": 0.5, "linewidth": 11, "solid_capstyle": "round"}
        entries.append((ax.plot(ends, [_LINE] * 2, **look, **place)[0], "holds a stable mix"))
    paying = evolution.switches.loc[lambda table: table["verdict"] == "pays"]
    paying = paying[paying[second].isin(x[:: 1 + (len(x) - 1) // _MOST_ARROWS])]
    for marker, rows in ((">", paying["to"] == second), ("<", paying["to"] != second)):
        if len(at := paying.loc[rows, second]):
            (arrows,) = ax.plot(at, [_LINE] * len(at), marker, color=GREY, markersize=5, **place)
            entries.append((arrows, f"switching to {shown(paying.loc[rows, 'to'].iloc[0])} pays"))
    points = np.column_stack([x, np.full(len(x), _LINE)])
    return entries + _marks(ax, payoffs, points, ("undecided", "stable"), place)


def _simplex(ax: "Axes", evolution: Evolution, payoffs: "pd.DataFrame") -> list[tuple[Any, str]]:
    from matplotlib.lines import Line2D

    names, entries = list(evolution.names), []
    ax.set_axis_off()
    ax.plot(*_CORNERS[[0, 1, 2, 0]].T, color=GREY, linewidth=1)
    ax.update_datalim([(-0.12, -0.07), (1.12, 0.92)])
    for name, corner, rise in zip(names, _CORNERS, (-15, -15, 12), strict=True):
        place: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center"}
        ax.annotate(f"all {shown(name, 20)}", tuple(corner), (0, rise), parse_math=False, **place)
    if not evolution.counts["error"]:
        starts = [(a, b, 6 - a - b) for a in range(1, 5) for b in range(1, 6 - a)]
        for start in np.array(starts) / 6:
            path = evolution.replicator(dict(zip(names, start, strict=True)), points=600)
            entries.append((_path(ax, path[names].to_numpy() @ _CORNERS), "path of imitation"))

    paying = evolution.switches.loc[lambda table: table["verdict"] == "pays"]
    best = paying.sort_values("change").drop_duplicates(names)
    best = best.iloc[sample(len(best), _MOST_SIMPLEX_ARROWS)]
    if len(best):
        old, new = (_CORNERS[[*map(names.index, best[key])]] for key in ("from", "to"))
        tails = best[names].to_numpy() / evolution.agents @ _CORNERS
        step = (new - old) * min(0.4 / np.sqrt(len(payoffs)), 0.08)
        look: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "width": 0.004}
        ax.quiver(*tails.T, *step.T, color=GREY, zorder=3, **look)
        key = Line2D([], [], color=GREY, marker=r"$\rightarrow$", linestyle="", markersize=11)
        entries.append((key, "the switch that pays most"))
    points = payoffs[names].to_numpy() / evolution.agents @ _CORNERS
    return entries + _marks(ax, payoffs, points, tuple(_VERDICTS), {})


def _path(ax: "Axes", points: Array) -> Any:
    """A curve with an arrowhead a little way along it."""
    (line,) = ax.plot(*points.T, color=BLUE, linewidth=1, alpha=0.7)
    travelled = np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()
    if travelled[-1] > 0.01:
        k = int(np.searchsorted(travelled, min(travelled[-1] / 2, 0.08)))
        head = {"arrowstyle": "-|>", "color": BLUE, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", tuple(points[k + 1]), tuple(points[k]), arrowprops=head)
    return line


def _marks(
    ax: "Axes", payoffs: "pd.DataFrame", points: Array, verdicts: tuple[str, ...], place: Any
) -> list[tuple[Any, str]]:
    """Mark the mixes by their verdict, and ring those at which runs did not settle."""
    kinds = {name: (payoffs["verdict"] == name, _VERDICTS[name]) for name in verdicts}
    ring = {"marker": "o", "color": RED, "markerfacecolor": "none", "markersize": 12}
    kinds["runs did not all settle"] = payoffs[["budget", "cycle", "error"]].any(axis=1), ring
    return [
        (ax.plot(*points[rows.to_numpy()].T, linestyle="", zorder=4, **look, **place)[0], name)
        for name, (rows, look) in kinds.items()
        if rows.any()
    ]
