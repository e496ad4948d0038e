"""The truth, the reports, and the fit to each."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...games import Impartial, LinkedModel
from ...sim import Status
from ...sim.results.profile import Profile
from ...support.arrays import Array, Indices
from .ballots import draw_bars, projects_of
from .legend import add_legend
from .plane import draw_plane
from .style import (
    BLUE,
    GREY,
    PALE,
    PINK,
    RED,
    Marks,
    axes_or_new,
    describe,
    draw_marks,
    plain_ticks,
    shown,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 1500
#: The places at which a curved fit is drawn.
_CURVE_POINTS = 121


class Layout(NamedTuple):
    """The places `across` of the points to draw, from left to right, and that axis's name.

    `pick` takes a value per row to a value per point, and `notes` own up to what that leaves out.
    `honest_line` and `fit_line` say that a line can show the fit to the truth and to the reports,
    since it is a function of the place. `ranked` says that the places only number the points.
    Fits are drawn at the places `along`: the points' own, or many more if the fit is `curved`.
    `rows` are the points' rows, or None for items, and `every_place` has a place for each row.
    The points have `areas` if the rows have weights.
    """

    across: Array
    name: str
    pick: Callable[[Array], Array]
    notes: list[str]
    honest_line: bool
    fit_line: bool
    ranked: bool
    along: Array
    curved: bool
    rows: Indices | None
    every_place: Array
    areas: Array | None

    def fit(self, result: Profile, reports: Array, predictions: Array) -> Array:
        """The fit to `reports` at the places `along`, given its `predictions` on the rows."""
        if not self.curved:
            return self.pick(predictions)
        return np.asarray(result.fit_to(reports).predict(self.along[:, None]))


def layout(result: Profile, most: int, features: Sequence[str] = ()) -> Layout:
    """Place rows by their one feature, else by their honest prediction, else by their label.

    The rows of a shared item make one point.
    """
    people, shared = result.people, result.people.items is not None
    things, width = ("items", 0) if shared else ("rows", people.x.shape[1])
    item = np.unique(people.x[:, 0], return_inverse=True)[1] if shared else None
    totals: Any = people.weight if item is None else np.bincount(item, people.weight)

    def pooled(values: Array) -> Array:
        return values if item is None else np.bincount(item, values * people.weight) / totals

    truth, honest = pooled(people.y), pooled(result.honest.predictions)
    marks = Marks(len(truth), most, things, None if people.sample_weight is None else totals)
    kept, ranked = marks.kept, False
    if width == 1:
        places, name = people.x[:, 0], shown(features[0]) if features else "feature"
    elif width and np.ptp(honest) > 1e-9 * np.ptp(truth):
        places, name = honest, f"prediction from the truth ({width} features)"
    else:
        places = np.argsort(np.lexsort((honest, truth))).astype(float) + 1
        ranked, name = True, f"{things}, from the lowest true value to the highest"
    across = places[kept]
    order = np.argsort(across, kind="stable")
    notes = ["Each point is the mean for one item."] * shared + marks.notes
    line = width == 1 or shared or not (np.ptp(result.outcome.predictions) or np.ptp(honest))
    honest_line = line or not ranked
    if isinstance(result.game.mechanism, Impartial):
        notes.append("Each agent has its own fit, to the others' rows.")
        line, honest_line = False, width > 1 and not ranked
    if shared:  # a line would join items that have nothing to do with each other
        line = honest_line = False
    across = across[order]
    curved = width == 1 and isinstance(result.model, LinkedModel)
    return Layout(
        across,
        name,
        lambda v: pooled(v)[kept[order]],
        notes,
        honest_line,
        line,
        ranked,
        np.linspace(across[0], across[-1], _CURVE_POINTS) if curved else across,
        curved,
        kept[order] if item is None else None,
        places if item is None else places[item],
        marks.areas_of(kept[order]),
    )


def state_of(result: Profile) -> str:
    """What kind of state the result's reports are, in a few words."""
    if result.status is Status.EQUILIBRIUM:
        return "at equilibrium" if result.certificate.exact else "where search found no improvement"
    return {
        Status.CYCLE: "in the last state of a cycle",
        Status.REST: "at rest, which is no equilibrium",
        Status.BUDGET: "when play was stopped, unsettled",
    }[result.status]


def plot_fit(
    result: Profile, ax: "Axes | None" = None, *, label: str = "label", features: Sequence[str] = ()
) -> "Axes":
    """Draw the true labels and the reports, and the fit to each.

    Rows are placed by their feature if there is one, and by their true label if there is none.
    With several features they are placed by their honest prediction, so the honest fit is the
    diagonal. A logistic or Poisson fit on one feature is drawn as its curve. Shared items get a
    point each, at the mean of their rows. Points are drawn in their plane. Ballots on three
    projects are drawn on a triangle, and others as bars of the two divisions. Of more than 1,500
    rows, a sample is drawn. A mark's area shows its weight.

    Args:
        result: A `Run` or a `Solution`.
        ax: The axes to draw on. By default those of a new figure.
        label: The name of the vertical axis.
        features: The features' names. If there is one feature, it names the horizontal axis.

    Returns:
        The axes.

    Example:
        >>> from bestreply import Scenario
        >>> from bestreply.reports import new_axes, plot_fit
        >>> ax = plot_fit(Scenario.load("tug-of-war").run(), new_axes(), label="sales")
        >>> ax.figure.savefig("fit.svg")
    """
    if not isinstance(result, Profile):
        raise ValueError(f"plot_fit draws a Run or a Solution, not a {type(result).__name__}")
    ax = axes_or_new(ax)
    if len(projects := projects_of(result.game, result.people)) not in (0, 3):
        honest, bent = result.honest.predictions[0], result.outcome.predictions[0]
        divisions = {"honest division": honest, "strategic division": bent}
        draw_bars(ax, f"The division {state_of(result)}", projects, divisions)
        return ax
    if result.people.dimensions:
        draw_plane(result, ax, f"Reports and outcome {state_of(result)}", MOST_ROWS)
        return ax
    placed = layout(result, MOST_ROWS, features)
    across, along = placed.across, placed.along
    truth, reports = placed.pick(result.people.y), placed.pick(result.reports)
    few = len(across) <= 60
    size = 6.0 if few else 3.5 if len(across) <= 500 else 2.5
    dots: dict[str, Any] = {"markersize": size, "alpha": 1 if few else 0.55}
    if few:
        ax.vlines(across, truth, reports, color=PALE, linewidth=0.8)
    true, told = np.column_stack([across, truth]), np.column_stack([across, reports])
    entries = [
        (draw_marks(ax, true, placed.areas, marker="o", color=GREY, mew=0, **dots), "truth"),
        (draw_marks(ax, told, placed.areas, marker="x", color=PINK, mew=0.9, **dots), "report"),
    ]
    honest = placed.fit(result, result.people.y, result.honest.predictions)
    bent = placed.fit(result, result.reports, result.outcome.predictions)
    scatter: dict[str, Any] = {"linestyle": "", "marker": "D", "markersize": size * 0.75, "mew": 0}
    line: dict[str, Any] = {"linewidth": 2, "marker": "" if np.ptp(across) else "_", "ms": 30}
    first = ax.plot(along, honest, color=BLUE, zorder=3, **line if placed.honest_line else scatter)
    second = ax.plot(along, bent, color=RED, **line | {"ls": "--"} if placed.fit_line else scatter)
    second[0].set_zorder(4 if placed.fit_line else 2.5)
    if not placed.honest_line:  # a ring, so that both fits show where they agree
        second[0].set(markersize=size * 1.3, markerfacecolor="none", markeredgewidth=size / 6)
    entries += [(first[0], "fit to the truth"), (second[0], "fit to the reports")]
    describe(ax, f"Reports and fit {state_of(result)}", placed.name, shown(label), placed.notes)
    plain_ticks(ax, "xy")
    ax.locator_params(axis="x", nbins=5, integer=placed.ranked)
    add_legend(ax, entries)
    return ax
