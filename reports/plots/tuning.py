"""The settings that `tune` tried, and its winner on fresh seeds."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...scenarios import Tuning
from .legend import add_legend
from .style import BLUE, GREY, RED, axes_or_new, describe, in_words, plain_ticks
from .sweeps import mark_irregular, numbers_in, places_of, scale_note, spans_decades

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_tuning(found: Tuning, x: str | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw each setting's mean in the search, and the winner's and the baseline's afresh.

    A setting is ringed if any of its runs did not settle, and is a cross on the axis if it could
    not win.

    Args:
        found: What `tune` returned.
        x: The key for the horizontal axis. By default the first of the space.
        ax: The axes to draw on. By default those of a new figure.

    Returns:
        The axes.
    """
    x = next(iter(found.best)) if x is None else x
    if x not in found.best:
        raise ValueError(f"{x!r} was not tuned; the keys are {[*found.best]}")
    trials, ax = found.trials, axes_or_new(ax)
    places, numeric = places_of(ax, trials[x])
    means = numbers_in(trials, found._column)
    (dots,) = ax.plot(places, means, "o", color=BLUE, markersize=4.5, gid="trials")
    entries: list[tuple[Any, str]] = [(dots, "tried, on the search's seeds")]

    place, (value, low, high) = places[trials[found._column].argmin()], found.estimate
    ax.vlines(place, low, high, color=RED, linewidth=1.5)
    (star,) = ax.plot(place, value, "*", color=RED, markersize=12, gid="winner")
    entries.append((star, "the winner, on fresh seeds"))
    if found.baseline and np.isfinite(found.baseline).all():
        line = ax.axhline(found.baseline.value, color=GREY, linestyle="--", gid="baseline")
        ax.axhspan(found.baseline.low, found.baseline.high, color=GREY, alpha=0.12, linewidth=0)
        entries.append((line, "as given, on fresh seeds"))
    unsettled = (trials["cycle"] + trials["budget"]).to_numpy() > 0
    entries += mark_irregular(ax, places, means, unsettled, BLUE, "mean")

    if spans_decades(np.append(means, low), 100):
        ax.set_yscale("log")
    if trials[x].dtype.kind == "i" and ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True)
    plain_ticks(ax, "xy" if numeric else "y")
    notes = scale_note(found.fresh.summary, found._column, [])
    notes.append("Means, with 95% intervals on fresh seeds.")
    notes += ["The other keys vary from dot to dot."] * (len(found.best) > 1)
    name = in_words(found.measure)
    describe(ax, f"The search for the least {name}", in_words(x), name, notes)
    add_legend(ax, entries)
    return ax
