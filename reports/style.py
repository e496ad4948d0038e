"""What all plots share: axes, colours, and text that is never parsed as mathematics."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..games.arrays import Indices

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, which stays distinct under colour blindness, without its pale yellow.
BLUE, RED, GREEN = "#0072B2", "#D55E00", "#009E73"
PINK, ORANGE, SKY = "#CC79A7", "#E69F00", "#56B4E9"
INK, GREY, PALE = "#222222", "#666666", "#bbbbbb"
COLOURS = (BLUE, RED, GREEN, PINK, ORANGE, SKY, INK)
_MARKERS = "osD^vP<>"
_DASHES = ("-", "--", "-.", ":")
_SIZE = (6.4, 4.4)


def new_axes(size: tuple[float, float] = _SIZE) -> "Axes":
    """Axes on a figure of `size` inches that pyplot does not know: no window, nothing to close."""
    from matplotlib.figure import Figure

    return _dressed(Figure(figsize=size, dpi=150, layout="constrained").add_subplot())


def axes_or_new(ax: "Axes | None") -> "Axes":
    """`ax`, or axes on a new pyplot figure, which a notebook or `pyplot.show` displays."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return _dressed(pyplot.figure(figsize=_SIZE, layout="constrained").add_subplot())


def _dressed(ax: "Axes") -> "Axes":
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e8e8e8")
    ax.set_axisbelow(True)
    return ax


def series(k: int) -> dict[str, Any]:
    """The look of the `k`th curve. Curves differ in more than colour."""
    return {
        "color": COLOURS[k % len(COLOURS)],
        "marker": _MARKERS[k % len(_MARKERS)],
        "linestyle": _DASHES[k // len(COLOURS) % len(_DASHES)],
        "markersize": 4.5,
    }


def shown(value: object, most: int = 40) -> str:
    """A user's name or value on one line of at most `most` characters."""
    text = f"{value:g}" if isinstance(value, float) else str(value)
    text = "".join(c if c.isprintable() else " " for c in text[: most + 1])
    return text if len(text) <= most else text[: most - 1] + "…"


def describe(ax: "Axes", title: str, x: str, y: str, notes: Sequence[str] = ()) -> None:
    """Name the plot and its axes. `notes` go in small print under the title."""
    inches = ax.bbox.width / ax.figure.dpi
    lines = textwrap.wrap(" ".join(notes), max(int(inches * 16), 20))
    for earlier in [text for text in ax.texts if text.get_gid() == "notes"]:
        earlier.remove()
    if lines:
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        look: dict[str, Any] = {"fontsize": 8.5, "color": GREY, "va": "bottom", "gid": "notes"}
        ax.annotate("\n".join(lines), (0, 1), (0, 4), parse_math=False, **place, **look)
    title = textwrap.fill(title, max(int(inches * 13), 20))
    ax.set_title(title, loc="left", fontsize=11, pad=7 + 11 * len(lines), parse_math=False)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)


def add_legend(ax: "Axes", entries: Sequence[tuple[Any, str]]) -> None:
    """Add (artist, name) pairs to the legend: below the axes, if the figure makes room there."""
    from matplotlib.transforms import offset_copy

    named: dict[str, Any] = {}
    if earlier := ax.get_legend():
        names = [text.get_text() for text in earlier.get_texts()]
        named = dict(zip(names, earlier.legend_handles, strict=True))
    named |= {name: artist for artist, name in entries}
    for artist, name in entries:
        artist.set_label(name)
    if not named:
        return
    figure: Any = ax.figure
    place: dict[str, Any] = {"loc": "best"}
    if figure.get_layout_engine() is not None:
        fitting = int(ax.bbox.width / figure.dpi * 17 / (np.mean(sorted(map(len, named))[-2:]) + 6))
        lines = math.ceil(len(named) / max(fitting, 1))
        place = {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 0),
            "bbox_transform": offset_copy(ax.transAxes, figure, y=-32 * ax.axison, units="points"),
            "ncols": math.ceil(len(named) / lines),
            "frameon": False,
        }
    # Names are set afterwards, since Matplotlib drops one that starts with an underscore.
    legend = ax.legend(named.values(), ["-"] * len(named), fontsize=9, columnspacing=1.2, **place)
    for text, name in zip(legend.get_texts(), named, strict=True):
        text.set(text=name, parse_math=False)
    for key in legend.get_lines():
        key.set(alpha=1, markersize=min(max(key.get_markersize(), 5), 11))


def plain_ticks(ax: "Axes", which: str) -> None:
    """Write ticks in full on the axes named in `which`, with no offset to overlook."""
    for name in which:
        getattr(ax, f"{name}axis").set_major_formatter(_tick)


def _tick(value: float, _: object) -> str:
    return f"{value:,.10g}".replace("-", "−")


def sample(count: int, most: int) -> Indices:
    """At most `most` positions below `count`, ascending, and the same on every call."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def sampled(kept: int, count: int, things: str) -> list[str]:
    """The note that owns up to a sample, if it is one."""
    return [f"A random sample of {kept:,} of the {count:,} {things}."] * (kept < count)
