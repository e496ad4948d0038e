"""The truth, the reports, and the fit to each."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..games.arrays import Array
from ..sim import Played, Status
from ..sim.profile import Profile
from .style import (
    BLUE,
    GREY,
    PALE,
    PINK,
    RED,
    add_legend,
    axes_or_new,
    describe,
    plain_ticks,
    sample,
    sampled,
    shown,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 1500


class Layout(NamedTuple):
    """The places `across` of the points to draw, from left to right, and that axis's name.

    `pick` takes a value per row to a value per point, and `notes` own up to what that leaves out.
    `straight` and `curve` say that a line can show the fit to the truth and to the reports, since
    it is a function of the place. `ranked` says that the places only number the points.
    """

    across: Array
    name: str
    pick: Callable[[Array], Array]
    notes: list[str]
    straight: bool
    curve: bool
    ranked: bool


def layout(result: Profile, most: int, features: Sequence[str] = ()) -> Layout:
    """Place rows by their one feature, else by their honest prediction, else by their label.

    The rows of a shared item make one point.
    """
    people, shared = result.people, result.people.items is not None
    things, width = ("items", 0) if shared else ("rows", people.x.shape[1])
    item = np.unique(people.x[:, 0], return_inverse=True)[1] if shared else None

    def pooled(values: Array) -> Array:
        return values if item is None else np.bincount(item, values) / np.bincount(item)

    truth, honest = pooled(people.y), pooled(result.honest.predictions)
    kept, ranked = sample(len(truth), most), False
    if width == 1:
        across, name = people.x[kept, 0], shown(features[0]) if features else "feature"
    elif width and np.ptp(honest) > 1e-9 * np.ptp(truth):
        across, name = honest[kept], f"prediction from the truth ({width} features)"
    else:
        across = np.argsort(np.lexsort((honest[kept], truth[kept]))) + 1.0
        ranked, name = True, f"{things}, from the lowest true value to the highest"
    order = np.argsort(across, kind="stable")
    notes = ["Each point is the mean for one item."] * shared + sampled(
        len(kept), len(truth), things
    )
    curve = width == 1 or shared or not (np.ptp(result.outcome.predictions) or np.ptp(honest))
    return Layout(
        across[order],
        name,
        lambda v: pooled(v)[kept[order]],
        notes,
        curve or not ranked,
        curve,
        ranked,
    )


def state_of(result: Profile) -> str:
    """What kind of state the result's reports are, in a few words."""
    if not isinstance(result, Played) or result.status is Status.EQUILIBRIUM:
        return "at equilibrium" if result.certificate.exact else "where search found no improvement"
    return {
        Status.CYCLE: "in the last state of a cycle",
        Status.REST: "at rest, which is no equilibrium",
        Status.BUDGET: "when play was stopped, unsettled",
    }[result.status]


def plot_fit(
    result: Profile, ax: "Axes | None" = None, *, label: str = "label", features: Sequence[str] = ()
) -> "Axes":
    """Draw the true labels and the reports of a `Run` or `Solution`, and the fit to each.

    With several features, rows are placed by their honest prediction, so that fit is the diagonal.
    `label` and `features` name the axes.
    """
    if not isinstance(result, Profile):
        raise ValueError(f"plot_fit draws a Run or a Solution, not a {type(result).__name__}")
    ax = axes_or_new(ax)
    across, name, pick, notes, straight, curve, ranked = layout(result, MOST_ROWS, features)
    truth, reports = pick(result.people.y), pick(result.reports)
    few = len(across) <= 60
    size = 6.0 if few else 3.5 if len(across) <= 500 else 2.5
    dots: dict[str, Any] = {"linestyle": "", "markersize": size, "alpha": 1 if few else 0.55}
    if few:
        ax.vlines(across, truth, reports, color=PALE, linewidth=0.8)
    entries = [
        (ax.plot(across, truth, marker="o", color=GREY, mew=0, **dots)[0], "truth"),
        (ax.plot(across, reports, marker="x", color=PINK, mew=0.9, **dots)[0], "report"),
    ]
    honest, bent = pick(result.honest.predictions), pick(result.outcome.predictions)
    scatter: dict[str, Any] = {"linestyle": "", "marker": "D", "markersize": size * 0.75, "mew": 0}
    line: dict[str, Any] = {"linewidth": 2, "marker": "" if np.ptp(across) else "_", "ms": 30}
    first = ax.plot(across, honest, color=BLUE, zorder=3, **line if straight else scatter)
    second = ax.plot(across, bent, color=RED, **line | {"ls": "--"} if curve else scatter)
    second[0].set_zorder(4 if curve else 2.5)
    entries += [(first[0], "fit to the truth"), (second[0], "fit to the reports")]
    describe(ax, f"Reports and fit {state_of(result)}", name, shown(label), notes)
    plain_ticks(ax, "xy")
    ax.locator_params(axis="x", nbins=5, integer=ranked)
    add_legend(ax, entries)
    return ax
