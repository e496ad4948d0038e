"""What all plots share: axes, colours, and text that is never parsed as mathematics."""

import re
import textwrap
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...support.arrays import Array, Indices
from ...support.figures import clipped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

# Okabe and Ito's palette, which stays distinct under colour blindness, without its pale yellow.
BLUE, RED, GREEN = "#0072B2", "#D55E00", "#009E73"
PINK, ORANGE, SKY = "#CC79A7", "#E69F00", "#56B4E9"
INK, GREY, PALE = "#222222", "#666666", "#bbbbbb"
COLOURS = (BLUE, RED, GREEN, PINK, ORANGE, SKY, INK)
_MARKERS = "osD^vP<>"
_DASHES = ("-", "--", "-.", ":")
_SIZE = (6.4, 4.4)
#: The least and the greatest area of a weighted mark, where that of a plain one is 1.
_LEAST_AREA, _MOST_AREA = 0.15, 12
#: The keys of a scenario and the measures of a sweep whose own names do not say what they are.
_WORDS = {
    "population.strategic": "strategic share",
    "population.n": "agents, n",
    "population.d": "features, d",
    "population.held_out": "share of rows held out",
    "population.preference.lie_cost": "cost of lying",
    "game.p": "exponent p",
    "game.gamma": "γ",
    "game.tau": "quantile τ",
    "game.max_lie": "largest lie allowed",
    "game.regularizer.l1": "lasso penalty",
    "game.regularizer.l2": "ridge penalty",
    "play.q": "exponent q of the risk",
    "play.tol": "tolerance",
    "honest_loss": "honest agents' loss",
    "strategic_gain": "strategic agents' gain",
    "honest_ratio": "ratio if all are honest",
    "held_out_risk": "held-out risk",
}
_SETTINGS_LOCK = threading.Lock()


class Figure(NamedTuple):
    """A plot that a result has: `draw(ax=...)` draws it, with its title, or raises a ValueError."""

    draw: Callable[..., "Axes"]
    caption: str = ""


def new_axes(size: tuple[float, float] = _SIZE) -> "Axes":
    """Make axes for a script or a server: they open no window, and need no closing.

    Pyplot does not know their figure. Save it with `ax.figure.savefig(path)`.

    Args:
        size: The figure's width and height, in inches. A long legend makes it taller.

    Returns:
        The axes.
    """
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
    return clipped(f"{value:g}" if isinstance(value, float) else str(value), most)


def in_words(key: object) -> str:
    """What to call a swept key or a measure. A name that is not spelt as code is left as it is."""
    if (name := str(key)) in _WORDS:
        return _WORDS[name]
    if re.fullmatch(r"[a-z]\w*([._]\w+)+", name):
        name = re.sub("[._]", " ", re.sub(r"^(population|game|play)\.", "", name))
    return shown(name)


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
    retitle(ax, title)
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)


def retitle(ax: "Axes", title: str) -> None:
    """Put a title above the plot's notes."""
    lines = sum(1 + text.get_text().count("\n") for text in ax.texts if text.get_gid() == "notes")
    title = textwrap.fill(title, max(int(ax.bbox.width / ax.figure.dpi * 13), 20))
    ax.set_title(title, loc="left", fontsize=11, pad=7 + 11 * lines, parse_math=False)


def save_with(ax: "Axes", settings: Mapping[Any, Any], file: Any, **options: Any) -> None:
    """Save a plot under `settings` that Matplotlib takes only globally, and then put them back."""
    from matplotlib import rcParams

    with _SETTINGS_LOCK:  # `rc_context` would use `catch_warnings`, which is not safe in threads
        before = {key: rcParams[key] for key in settings}
        rcParams.update(settings)
        try:
            ax.figure.figure.savefig(file, **options)
        finally:
            rcParams.update(before)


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


class Marks:
    """Which of `count` things are `kept` to be drawn, each one's area, and the `notes` on both.

    Without a `weight` there are no `areas`. With one, a sample never lacks the heaviest.
    """

    def __init__(self, count: int, most: int, things: str, weight: Array | None) -> None:
        self.kept = sample(count, most)
        self.notes = sampled(len(self.kept), count, things)
        self.areas: Array | None = None
        if weight is None:
            return
        if count > most:
            heaviest, others = np.split(np.argsort(-weight, kind="stable"), [most // 10])
            self.kept = np.union1d(heaviest, others[sample(len(others), most - len(heaviest))])
            self.notes = [
                f"The {len(heaviest):,} heaviest of the {count:,} {things}, and a random"
                f" {most - len(heaviest):,} more."
            ]
        areas = weight / max(weight.mean(), weight.max() / _MOST_AREA)
        tiny = ", but none is less than a speck" * bool(areas[self.kept].min() < _LEAST_AREA)
        self.notes.append(f"A mark's area shows its weight{tiny}.")
        self.areas = np.maximum(areas, _LEAST_AREA)

    def areas_of(self, which: Any) -> Array | None:
        """The areas of some of the things."""
        return None if self.areas is None else self.areas[which]


def draw_marks(ax: "Axes", places: Array, areas: Array | None, **look: Any) -> "Line2D":
    """Mark each of `places`, in the `look` of a line's markers. Returns a line, for the legend."""
    look.setdefault("linestyle", "")
    line = ax.plot(*places.T, **look)[0]
    if areas is not None:  # a line's markers all have one size
        ax.scatter(
            places[:, 0],
            places[:, 1],
            s=line.get_markersize() ** 2 * areas,
            marker=look["marker"],
            color=line.get_color(),
            alpha=look.get("alpha", 1) * 0.7,
            linewidths=line.get_markeredgewidth(),
            zorder=line.get_zorder(),
        )
        line.set_markersize(0)
    return line
