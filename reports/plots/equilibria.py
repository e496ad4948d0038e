"""Where play ends, over many starts."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ...sim import Equilibria
from ...sim.analysis.equilibria import MOST_LISTED
from .legend import add_legend
from .style import BLUE, GREEN, GREY, RED, axes_or_new, describe, shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_equilibria(found: Equilibria, ax: "Axes | None" = None) -> "Axes":
    """Draw the share of the starts that end at each outcome, against its risk.

    Of more than eight outcomes, it draws the share that end at each risk or a greater one.

    Args:
        found: What `equilibria` returned.
        ax: The axes to draw on. By default, those of a new pyplot figure.

    Returns:
        The axes.
    """
    from matplotlib.ticker import PercentFormatter

    if not isinstance(found, Equilibria):
        raise ValueError(f"found must be what equilibria returned, not {shown(found)}")
    if not found.found:
        raise ValueError("no equilibrium was found")
    ax, table, honest = axes_or_new(ax), found.table, found.from_truth.honest
    entries: list[tuple[Any, str]]
    if len(table) > MOST_LISTED:
        what, worse = "starts that end at this risk or more", table["share"][::-1].cumsum()[::-1]
        entries = [(ax.step(table["risk"], worse, where="pre", color=BLUE)[0], "equilibria found")]
    else:
        what, share = "starts that end there", table["share"]
        errors = np.abs(table[["share_low", "share_high"]].to_numpy().T - share.to_numpy())
        marks = ax.errorbar(table["risk"], share, errors, fmt="o", color=BLUE, clip_on=False)
        entries = [(marks.lines[0], "equilibrium" + ", with its 95% interval" * bool(errors.any()))]
    for name, risks, colour, dashes in (
        ("all honest", [honest.risk], GREY, ":"),
        ("from the truth", table["risk"][table["from_truth"] & (not found.unique)], GREEN, "--"),
        ("firm", table["risk"][table["firm"] & (not found.unique)], RED, "-."),
    ):
        entries += [(ax.axvline(risk, color=colour, linestyle=dashes), name) for risk in risks]
    ax.set_ylim(0, 1.04)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    notes = [f"Bounds: {found.from_truth.bounds_words.line}.", *found.notes]
    describe(ax, found.headline.capitalize(), honest.risk_words, what, notes)
    add_legend(ax, entries)
    return ax
