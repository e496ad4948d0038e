"""The plots that suit a result, and writing them to a folder."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ..sim import Played
from ..sim.profile import Profile
from .fit import plot_fit
from .learning import plot_shares
from .play import phases_of, plot_gap, plot_orbit, plot_reports
from .style import new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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


def save_run_plots(run: Profile, folder: str | os.PathLike[str]) -> list[Path]:
    """Write fit.png to `folder` and, where they apply, reports, gap, orbit and shares.png."""
    paths, folder = [], Path(os.path.expanduser(folder))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, plot in fitting_plots(run).items():
            paths.append(folder / f"{name}.png")
            plot(run, new_axes()).figure.savefig(paths[-1])  # type: ignore[union-attr]
    except OSError as error:
        raise ValueError(f"cannot write plots to {folder}: {error.strerror or error}.") from None
    return paths
