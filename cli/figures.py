"""The figures that suit a sweep."""

from collections.abc import Sequence
from pathlib import Path

from ..scenarios import Results

_MEASURES = ("ratio", "moves", "honest_loss", "strategic_gain")
_ADVICE_ERROR = "game.advice.error"


def sweep_figures(axes: Sequence[str]) -> list[str]:
    """The files that `draw_sweep` may write."""
    return [f"{measure}.png" for measure in _MEASURES if axes]


def draw_sweep(results: Results, folder: Path) -> list[str]:
    """Plot each measure that has something to show. Returns a note if the grid is too rich."""
    from ..reports import new_axes, plot_advice_error, plot_sweep

    summary = results.summary
    if not results.axes or "ratio" not in summary:
        return []

    def suits(key: str) -> tuple[bool, bool, int]:
        values = summary[key].nunique()
        return key == _ADVICE_ERROR, summary[key].dtype.kind in "if" and values > 1, values

    x = max(results.axes, key=suits)
    for measure in _MEASURES:
        if not summary[measure].fillna(0).any():
            continue
        try:
            if measure == "ratio" and x == _ADVICE_ERROR:
                ax = plot_advice_error(summary, x, ax=new_axes())
            else:
                ax = plot_sweep(summary, x, measure, ax=new_axes())
        except ValueError as error:
            return [f"No plots were drawn: {error}."]
        ax.figure.savefig(folder / f"{measure}.png")  # type: ignore[union-attr]
    return []
