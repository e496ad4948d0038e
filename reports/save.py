"""Writing a result's tables, plots and page to a folder."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..scenarios import Evolution
from ..scenarios.evolution.evolve import TABLES as EVOLUTION_TABLES
from ..scenarios.evolution.evolve import write_tables as write_evolution_tables
from ..scenarios.sweeps import Results
from ..scenarios.sweeps.folder import Folder
from ..scenarios.sweeps.results import stored_runs
from ..scenarios.sweeps.sweep import TABLES, write_tables
from ..sim import Run, Solution
from ..sim.results.profile import Profile
from ..tables import Table, write_table
from .choice import GAME_MEASURES, fitting_plots, sweep_plots
from .evolution import plot_evolution
from .record import as_json, run_record
from .run_page import write_run_page
from .style import new_axes, save_figure
from .sweep_page import write_sweep_page

if TYPE_CHECKING:
    import pandas as pd

#: The files that may be written for a run, for a sweep of games, and for an evolution.
RUN_FILES = (
    *("run.json", "run.html", "rows.csv", "agents.csv", "trace.csv", "history.csv"),
    *("fit.png", "reports.png", "gap.png", "orbit.png", "shares.png"),
)
SWEEP_FILES = (*TABLES, "sweep.html", *(f"{measure}.png" for measure in GAME_MEASURES))
EVOLUTION_FILES = (*EVOLUTION_TABLES, "evolution.png")


def save_results(
    result: Run | Solution | Results | Evolution,
    folder: str | os.PathLike[str],
    title: str | None = None,
    notes: Iterable[str] = (),
    *,
    table: Table | None = None,
) -> list[Path]:
    """Write a result's tables, plots and page to a folder, as `bestreply run --out` does.

    A second call replaces the files of the first. A file that you wrote or edited is never
    replaced: the folder's `results.sqlite` records which files are bestreply's own.

    Args:
        result: A `Run`, a `Solution`, the `Results` of a sweep, or an `Evolution`. That last has
            no page, and so takes no `title`, `notes` or `table`.
        folder: Where to write. It is made if need be. It may be the result's own `out`.
        title: The line above the page's headline. By default "A run" or "A sweep".
        notes: Sentences for the page, such as where the data came from.
        table: The `Table` that a run's population came from. The page then says what was left
            out of it, and `rows.csv` gives each row's number in the file.

    Returns:
        The paths of the files written.

    Raises:
        ValueError: If the folder holds another sweep, a command's results, or a file of yours
            under a name that is needed. Nothing is then written.

    Example:
        >>> from bestreply import Scenario
        >>> from bestreply.reports import save_results
        >>> solution = Scenario({"n": 9, "d": 1}, play={"method": "direct"}).run()
        >>> [path.name for path in save_results(solution, "solved")]
        ['agents.csv', 'fit.png', 'rows.csv', 'run.html', 'run.json']
    """
    notes = [notes] if isinstance(notes, str) else list(notes)
    if isinstance(result, Results):
        if table is not None:
            raise ValueError("`table` is for one run. For a sweep, give notes=table.notes()")
        out = Folder(folder, SWEEP_FILES)
        out.claim_for_saving(
            lambda store: (
                store.ends_with(result._launch)
                and stored_runs(store, result._launch).equals(result.runs)
            )
        )
        write_sweep_files(result, out, title or "A sweep", notes)
    elif isinstance(result, Evolution):
        if title or notes or table is not None:
            raise ValueError("an Evolution has no page, so it takes no title, notes or table")
        out = Folder(folder, EVOLUTION_FILES)
        out.claim_for_saving(lambda store: store.ends_with(result._launch))
        write_evolution_files(result, out)
    elif isinstance(result, Run | Solution):
        first = result.phases[0] if isinstance(result, Run) else result
        if table is not None and not (
            isinstance(table, Table) and np.array_equal(table.people.y, first.people.y)
        ):
            raise ValueError("`table` must be the Table that this run's population came from")
        out = Folder(folder, RUN_FILES)
        out.claim_for_saving()
        write_run_files(result, out, title or "A run", run_record(result, notes, table), table)
    else:
        kinds = "a Run, a Solution, Results or an Evolution"
        raise ValueError(f"save_results takes {kinds}, not a {type(result).__name__}")
    return out.written


def write_run_files(
    result: Run | Solution, folder: Folder, title: str, record: dict[str, Any], table: Table | None
) -> None:
    """Fill a folder that has been claimed for a run. A trace that is cut short adds a note."""
    with folder.drafts(RUN_FILES) as drafts:
        rows = _rows(result, table)
        write_table(rows, drafts / "rows.csv")
        write_table(result.agents, drafts / "agents.csv")
        if isinstance(result, Run):
            write_table(result.trace, drafts / "trace.csv")
            write_table(result.history, drafts / "history.csv")
            if not result.trace_complete:
                record["notes"].append("The trace holds only the first moves of this long run.")
        (drafts / "run.json").write_text(as_json(record) + "\n")
        save_run_plots(result, drafts)
        write_run_page(result, drafts / "run.html", title, record["notes"])


def _rows(result: Run | Solution, table: Table | None) -> "pd.DataFrame":
    import pandas as pd

    people, (lo, hi) = result.people.split_points(), result.bounds
    columns = {
        "agent": people.names[people.owner],
        "label": people.y,
        "report": result.reports,
        "lo": lo,
        "hi": hi,
        "honest_prediction": result.honest.predictions,
        "prediction": result.outcome.predictions,
    }
    had_events = isinstance(result, Run) and len(result.phases) > 1  # which may renumber the rows
    if table and not had_events:
        columns["table_row"] = table.rows
    rows = pd.DataFrame({name: np.ravel(column) for name, column in columns.items()})
    if width := result.people.dimensions:
        rows.insert(1, "coordinate", rows.index % width)
        rows.index //= width
    return rows.rename_axis("row")


def write_sweep_files(results: Results, folder: Folder, title: str, notes: list[str]) -> list[str]:
    """Fill a folder that has been claimed for a sweep. Returns notes on any plots left out."""
    earlier_plots = {file.name for file in folder.path.glob("*.png")} - {*RUN_FILES}
    with folder.drafts(earlier_plots) as drafts:
        write_sweep_page(results, drafts / "sweep.html", title, notes)
        write_tables(results, drafts)
        plots, refusals = sweep_plots(results, new_axes)
        for k, (measure, ax) in enumerate(plots.items(), 1):
            name = re.sub(r"\W", "_", measure[:50], flags=re.ASCII).lower()
            if name != measure or f"{name}.png" in RUN_FILES or not name:
                name += f"-{k}"
            save_figure(ax, drafts / f"{name}.png")
    return refusals


def write_evolution_files(evolution: Evolution, folder: Folder) -> list[str]:
    """Fill a folder that has been claimed for an evolution. Returns a note if it has no plot."""
    with folder.drafts(EVOLUTION_FILES) as drafts:
        write_evolution_tables(evolution, drafts)
        try:
            ax = plot_evolution(evolution, new_axes((6.4, 5.4)))
        except ValueError as error:
            return [f"No plot was drawn: {error}."]
        save_figure(ax, drafts / "evolution.png")
    return []


def save_run_plots(run: Profile, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the plots that suit a run, as PNG files.

    It writes `fit.png`; `reports.png` and `gap.png` if anyone moved; `orbit.png` if play cycled;
    and `shares.png` if imitators changed the strategies' shares.

    Args:
        run: A `Run` or a `Solution`.
        folder: Where to write. It is made if need be, and files of those names are replaced.

    Returns:
        The paths of the files written.
    """
    paths, folder = [], Path(os.path.expanduser(folder))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, plot in fitting_plots(run).items():
            paths.append(folder / f"{name}.png")
            save_figure(plot(run, new_axes()), paths[-1])
    except OSError as error:
        raise ValueError(f"cannot write plots to {folder}: {error.strerror or error}.") from None
    return paths
