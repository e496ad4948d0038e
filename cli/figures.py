"""The figures of sweeps and studies."""

import re
from pathlib import Path

from ..scenarios import Results
from ..scenarios.studies import Chart

#: The files that `draw_sweep` may write.
SWEEP_FIGURES = ["ratio.png", "moves.png", "honest_loss.png", "strategic_gain.png", "sweep.html"]


def draw_sweep(results: Results, folder: Path, title: str, notes: list[str]) -> list[str]:
    """Write a sweep's page, with `notes`, and its plots. Returns notes on plots that it cannot."""
    from ..reports import new_axes, write_sweep_page
    from ..reports.save import sweep_plots

    plots, refusals = sweep_plots(results, new_axes)
    for measure, ax in plots.items():
        ax.figure.savefig(folder / f"{measure}.png")  # type: ignore[union-attr]
    write_sweep_page(results, folder / "sweep.html", title, notes)
    return refusals


def draw_chart(chart: Chart, path: Path) -> None:
    """Draw one figure of a study."""
    from ..reports import new_axes, plot_advice_error, plot_sweep
    from ..reports.style import describe
    from ..reports.sweeps import run_notes

    points = chart.points.rename(columns=lambda name: re.sub("^y", "ratio", name))
    plot = plot_advice_error if "bound" in points else plot_sweep
    ax = plot(points, "x", by="curve", ax=new_axes())
    notes = [chart.caption, *["Means, with 95% intervals."] * ("ratio_low" in points)]
    notes += run_notes(points)
    describe(ax, chart.title, chart.x, chart.y, notes)
    ax.figure.savefig(path)  # type: ignore[union-attr]
