"""How far a few liars can move one number."""

from typing import TYPE_CHECKING, Any

from ...sim import Influence
from .legend import add_legend
from .style import GREY, axes_or_new, describe, series, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_influence(found: Influence, ax: "Axes | None" = None) -> "Axes":
    """Draw the highest and the lowest value that each number of liars can bring about.

    Args:
        found: What `influence` returned.
        ax: The axes to draw on. By default, those of a new pyplot figure.

    Returns:
        The axes.
    """
    from matplotlib.ticker import MaxNLocator

    if not isinstance(found, Influence):
        raise ValueError(f"found must be what influence returned, not {shown(found)}")
    ax, table = axes_or_new(ax), found.table
    searched = ~table["exact"]
    entries: list[tuple[Any, str]] = []
    for k, direction in enumerate(("up", "down")):
        values, look = found.honest + table[direction], series(k)
        (line,) = ax.plot([0, *table["agents"]], [found.honest, *values], **look)
        look |= {"linestyle": "", "markerfacecolor": "white"}
        ax.plot(table["agents"][searched], values[searched], **look)
        entries.append((line, f"pushed {direction}"))
    entries.append((ax.axhline(found.honest, color=GREY, linestyle=":"), "all honest"))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    notes = [f"Bounds: {found.bounds_words.line}."]
    notes += ["Hollow marks come from a search, so liars may do more."] * bool(searched.any())
    describe(ax, f"How far liars can move {found.words}", "liars", found.words, notes)
    add_legend(ax, entries)
    return ax
