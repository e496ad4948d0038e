"""A legend below its plot, where it covers no data, and the room that it needs there."""

import math
import re
import textwrap
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: The most characters of a name in a legend.
LONGEST_NAME = 120
_LEGEND_FONT = 9
#: In points: what one line of ticks and an axis's name take, and what a legend leaves a plot.
_AXIS_DEPTH, _LEAST_HEIGHT = 32, 200


def add_legend(
    ax: "Axes", entries: Sequence[tuple[Any, str]], points: float = _LEGEND_FONT
) -> None:
    """Add (artist, name) pairs to the legend, which stands below the axes and covers no data."""
    from matplotlib.transforms import offset_copy

    if not _is_laid_out(ax) and _is_plain_grid(ax):
        ax.figure.figure.set_layout_engine("tight")  # which makes room for the plot's notes too
    named: dict[str, Any] = {}
    measure_in_silence(__name__)
    if earlier := ax.get_legend():
        names = [text.get_label() or text.get_text() for text in earlier.get_texts()]
        named = dict(zip(map(str, names), earlier.legend_handles, strict=True))
    named |= {name: artist for artist, name in entries}
    for artist, name in entries:
        artist.set_label(name)
    if not named:
        return
    _make_room(ax, -legend_depth(ax))
    texts, columns = _in_columns([*named], 1.05 * _points(ax, ax.bbox.width), points)
    axis = ax.xaxis.get_tightbbox() if ax.axison else None
    drop = max(_points(ax, ax.bbox.y0 - axis.y0), _AXIS_DEPTH) if axis else 0
    # Names are set afterwards, since Matplotlib drops one that starts with an underscore.
    legend = ax.legend(
        named.values(),
        ["-"] * len(named),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=offset_copy(ax.transAxes, ax.figure.figure, y=-drop, units="points"),
        ncols=columns,
        frameon=False,
        fontsize=points,
        columnspacing=1.2,
    )
    legend.set_gid("below")
    for text, name, written in zip(legend.get_texts(), named, texts, strict=True):
        text.set(text=written, label=name, parse_math=False)
    for key in legend.get_lines():
        key.set(alpha=1, markersize=min(max(key.get_markersize(), 5), 11))
        key.set_linewidth(min(key.get_linewidth(), 6))
    depth = legend_depth(ax)
    _grow_figure(ax, depth)
    _make_room(ax, depth)


def _in_columns(names: list[str], room: float, points: float) -> tuple[list[str], int]:
    """The names, wrapped to a width of `room` points, and how many columns of them fit in it."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font, key = FontProperties(size=points), 4 * points  # a key, with its spaces
    widths = [text_to_path.get_text_width_height_descent(n, font, False)[0] for n in names]
    texts = [
        name if key + width <= room else textwrap.fill(name, max(int(len(name) * share), 12))
        for name, width in zip(names, widths, strict=True)
        for share in [0.95 * (room - key) / max(width, 1)]
    ]
    for lines in range(1, len(names)):
        columns = np.array_split(widths, math.ceil(len(names) / lines))
        if sum(key + column.max() for column in columns) <= room:
            return texts, len(columns)
    return texts, 1


def _points(ax: "Axes", pixels: float) -> float:
    return pixels * 72 / ax.figure.dpi


def legend_depth(ax: "Axes") -> float:
    """How many points a legend of ours adds below an ordinary axis."""
    if (legend := ax.get_legend()) is None or legend.get_gid() != "below":
        return 0
    return _points(ax, ax.bbox.y0 - legend.get_window_extent().y0) - _AXIS_DEPTH * ax.axison + 4


def _is_laid_out(ax: "Axes") -> bool:
    """Whether the figure moves its axes to make room for what is around them."""
    from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine

    engine = ax.figure.figure.get_layout_engine()
    return isinstance(engine, ConstrainedLayoutEngine | TightLayoutEngine)


def _is_plain_grid(ax: "Axes") -> bool:
    """Whether nobody has placed or spaced the figure's axes by hand."""
    figure = ax.figure.figure
    grids: list[Any] = [
        (cell := other.get_subplotspec()) and cell.get_topmost_subplotspec().get_gridspec()
        for other in figure.axes
    ]
    plain = all(grid and not grid.locally_modified_subplot_params() for grid in grids)
    return plain and not figure.subfigs


def _grow_figure(ax: "Axes", depth: float) -> None:
    """Make the figure taller if a legend `depth` points deep would squash the plot."""
    height = _points(ax, ax.bbox.height)
    wanted = depth + min(_LEAST_HEIGHT, 0.7 * height)
    if wanted > height:
        figure = ax.figure.figure
        figure.set_figheight(figure.get_figheight() * wanted / height)


def _make_room(ax: "Axes", depth: float) -> None:
    """Raise the foot of the axes by so many points, unless their figure will see to that."""
    if not _is_laid_out(ax):
        box, share = ax.get_position(original=True), depth / _points(ax, ax.figure.bbox.height)
        ax.set_position((box.x0, box.y0 + share, box.width, box.height - share))
        ax.set_in_layout(True)  # so that a tight `savefig` still counts them


def measure_in_silence(module: str) -> None:
    """Let `module` measure text with no warning that Matplotlib's font lacks some of its letters.

    Other code, and so whatever draws that text, is still warned. `catch_warnings` would not do:
    in threads, it can leave the user's own warnings off.
    """
    lacking = "Glyph .* missing|Matplotlib currently does not support"
    warnings.filterwarnings("ignore", lacking, module=re.escape(module))
