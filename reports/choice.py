"""Which plots suit a result."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..scenarios import Results
from ..scenarios.sweeps.rows import holds_games
from ..sim import Played
from ..sim.results.profile import Profile
from .fit import plot_fit
from .learning import plot_shares
from .play import phases_of, plot_gap, plot_orbit, plot_reports
from .sweeps import plot_advice_error, plot_sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: What is plotted of a sweep of games.
GAME_MEASURES = ("ratio", "moves", "honest_loss", "strategic_gain")
_ADVICE_ERROR = "game.advice.error"
_MOST_PLOTS = 12


def fitting_plots(result: Profile) -> dict[str, Callable[..., "Axes"]]:
    """By name, the plots that have something to show for a `Run` or `Solution`."""
    plots: dict[str, Callable[..., Axes]] = {"fit": plot_fit}
    if isinstance(result, Played) and result.moves:
        plots |= {"reports": plot_reports, "gap": plot_gap}
        if any(phase.cycle for phase in phases_of(result)):
            plots["orbit"] = plot_orbit
        if any(phase.shares.nunique().max() > 1 for phase in phases_of(result)):
            plots["shares"] = plot_shares
    return plots


def sweep_measures(results: Results) -> list[str]:
    """The measures worth showing: the main ones of games, or else all of a user's own."""
    summary = results.summary
    names = GAME_MEASURES if holds_games(results.runs) else map(str, summary)
    return [name for name in names if f"{name}_low" in summary and summary[name].notna().any()]


def sweep_plots(
    results: Results, axes: Callable[[], "Axes"]
) -> tuple[dict[str, "Axes"], list[str]]:
    """By name, a plot of each measure that is not all zero; and notes on any that are refused."""
    summary = results.summary

    def suits(key: str) -> tuple[bool, bool, int]:
        values = summary[key].nunique()
        return key == _ADVICE_ERROR, summary[key].dtype.kind in "if" and values > 1, values

    plots: dict[str, Axes] = {}
    refused: dict[str, list[str]] = {}
    for measure in sweep_measures(results) if results.axes else ():
        if not summary[measure].fillna(0).any():
            continue
        x = max(results.axes, key=suits)
        try:
            if len(plots) == _MOST_PLOTS:
                raise ValueError(f"there is room for {_MOST_PLOTS}")
            if measure == "ratio" and x == _ADVICE_ERROR:
                plots[measure] = plot_advice_error(summary, x, ax=axes())
            else:
                plots[measure] = plot_sweep(summary, x, measure, ax=axes())
        except ValueError as error:
            refused.setdefault(str(error), []).append(measure)
    notes = [f"No plot of {', '.join(names)} was drawn: {why}." for why, names in refused.items()]
    return plots, notes
