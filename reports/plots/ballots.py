"""Divisions of a fund: among three projects on a triangle, and among any others as bars."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...agents import Population
from ...games import Game, MovingPhantoms
from ...games.ballots.game import takes_ballots
from ...games.models import weighing
from ...support.arrays import Array
from ...support.figures import percent
from .legend import add_legend, measure_in_silence
from .style import BLUE, GREEN, GREY, PALE, PINK, RED, describe, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: Where each project gets a whole of 1. Distances on this triangle are those between ballots.
CORNERS = np.sqrt(2) * np.array([[0, 0], [1, 0], [0.5, np.sqrt(3) / 2]])
MOST_BARS = 16
_BARS = {"honest division": BLUE, "strategic division": RED}
_MARKS: dict[str, dict[str, Any]] = {
    "best division": {"marker": "|", "color": GREEN, "ms": 13, "mew": 2},
    "truth of the liars": {"marker": "o", "color": GREY, "ms": 6, "mec": "white", "mew": 0.5},
    "their reports": {"marker": "x", "color": PINK, "ms": 7, "mew": 2},
}


def projects_of(game: Game, people: Population) -> list[str]:
    """The names of the projects, if the reports are ballots. Otherwise there are none."""
    if not takes_ballots(game):
        return []
    names = people.coordinates or [f"project {k}" for k in range(people.y.shape[1])]
    return [shown(name, 32) for name in names]


def best_division(people: Population) -> Array:
    """The division with the least mean L1 distance from the true ballots."""
    fit = MovingPhantoms("utilitarian").fit(y=people.y, **weighing(people.sample_weight))
    return np.asarray(fit.predict(people.x)[0])


def draw_triangle(ax: "Axes", projects: Sequence[str], total: float) -> list[str]:
    """Put the triangle of all ballots in place of the axes. Returns the note that it needs."""
    from matplotlib.patches import Polygon

    corners = total * CORNERS
    ax.add_patch(Polygon(corners, facecolor="#fafafa", edgecolor=PALE, zorder=0))
    places = ("left", "top", -12), ("right", "top", -12), ("center", "bottom", 12)
    for name, corner, (ha, va, rise) in zip(projects, corners, places, strict=True):
        look: dict[str, Any] = {"ha": ha, "va": va, "fontsize": 9.5, "parse_math": False}
        ax.annotate(shown(name, 20), corner, (0, rise), textcoords="offset points", **look)
    ax.set(xlim=(-0.1 * total, 1.52 * total), ylim=(-0.17 * total, 1.41 * total), aspect="equal")
    ax.set_axis_off()
    return ["At its corner, a project gets everything."]


def draw_bars(
    ax: "Axes", title: str, projects: Sequence[str], divisions: Mapping[str, Array]
) -> None:
    """Draw `divisions` by name, the honest one first. Of many projects, those that differ most."""
    shares = {name: 100 * values / values.sum() for name, values in divisions.items()}
    honest = shares["honest division"]
    bent = shares.get("strategic division", honest)
    told = shares.get("their reports", honest)
    order = np.lexsort((-honest, -np.abs(told - honest), -np.abs(bent - honest).round(6)))
    kept, rest = np.split(order, [MOST_BARS])
    kept, notes = kept[np.argsort(-honest[kept], kind="stable")], []
    if len(rest):
        before, after = (percent(values[rest].sum() / 100) for values in (honest, bent))
        notes.append(
            f"The {len(kept)} of {len(order):,} projects that change most. The rest get {after},"
            f" against {before} if all are honest."
            if np.abs(bent - honest).max() > 1e-6
            else f"The {len(kept)} largest of {len(order):,} projects. The rest get {after}."
        )
    entries: list[tuple[Any, str]] = []
    bars, heights = [name for name in _BARS if name in shares], np.arange(len(kept))
    for k, name in enumerate(bars):
        level = heights + 0.38 * (k - (len(bars) - 1) / 2)
        entries.append((ax.barh(level, shares[name][kept], 0.38, color=_BARS[name])[0], name))
        ax.plot(shares[name][kept], level, linestyle="", label=name)  # for a page to read out
    for name in filter(shares.__contains__, _MARKS):
        line = ax.plot(shares[name][kept], heights, ls="", clip_on=False, **_MARKS[name])[0]
        entries.append((line, name))
    ax.set_yticks(heights, [shown(projects[j], 24) for j in kept], fontsize=9, parse_math=False)
    ax.set(ylim=(len(kept) - 0.4, -0.6), xlim=(0, None))
    ax.grid(False, axis="y")
    measure_in_silence(__name__)
    ax.figure.figure.draw_without_rendering()  # notes and legend must fit what the names leave
    describe(ax, title, "share of the total (%)", "", notes)
    add_legend(ax, entries)
