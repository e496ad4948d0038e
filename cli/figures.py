"""The figures of sweeps and studies."""

import re
from pathlib import Path

from ..scenarios import Results
from ..scenarios.studies import Chart

_MEASURES = ("ratio", "moves", "honest_loss", "strategic_gain")
_ADVICE_ERROR = "game.advice.error"
#: The files that `draw_sweep` may write.
SWEEP_FIGURES = [f"{measure}.png" for measure in _MEASURES]


def draw_sweep(results: Results, folder: Path) -> list[str]:
    """Plot each measure that has something to show. Returns notes on those it cannot."""
    from ..reports import new_axes, plot_advice_error, plot_sweep

    summary = results.summary
    if not results.axes or "ratio" not in summary:
        return []

    def suits(key: str) -> tuple[bool, bool, int]:
        values = summary[key].nunique()
        return key == _ADVICE_ERROR, summary[key].dtype.kind in "if" and values > 1, values

    x = max(results.axes, key=suits)
    refused: dict[str, list[str]] = {}
    for measure in _MEASURES:
        if not summary[measure].fillna(0).any():
            continue
        try:
            if measure == "ratio" and x == _ADVICE_ERROR:
                ax = plot_advice_error(summary, x, ax=new_axes())
            else:
                ax = plot_sweep(summary, x, measure, ax=new_axes())
            ax.figure.savefig(folder / f"{measure}.png")  # type: ignore[union-attr]
        except ValueError as error:
            refused.setdefault(str(error), []).append(measure)
    return [f"No plot of {', '.join(names)} was drawn: {why}." for why, names in refused.items()]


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
