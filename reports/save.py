"""The one path from a result to its JSON, its page and its folder."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ..audits import Audit
from ..scenarios import Results, Scenario
from ..sim import Card, Run
from ..sim.results.profile import Profile
from ..support.figures import capitalised
from ..support.folder import Folder, refuse_other_file
from ..support.printout import Printable
from ..tables import Table, write_table
from ..tables.write import replacing
from .contents import contents_of
from .latex import latex_table
from .page import Picture, footer, page_text, picture, refuse_edited
from .plots.paper import write_figure
from .plots.style import new_axes
from .record import as_json, public_fields

#: A plot is drawn once: small enough for its text to be read on a phone, and finely for its file.
_INCHES, _DOTS_AN_INCH = (4.7, 4.3), 220


class Report:
    """A result as a reader gets it, under a `title` and with `notes`.

    `origin` is what only a run takes: its `table`, and its scenario's `seed` and `loss_q`.
    """

    def __init__(
        self, result: Printable, title: str | None = None, notes: Iterable[str] = (), **origin: Any
    ) -> None:
        kind = type(result).__name__
        if not isinstance(result, Printable) or isinstance(result, Scenario):
            raise ValueError(f"give a result, such as a Run or a sweep's Results, not a {kind}")
        self.result, self._contents = result, contents_of(result, **origin)
        self.name = self._contents.name or re.sub(r"(?<=.)(?=[A-Z])", "-", kind).lower()
        self._title = title or self._contents.title or self.name.replace("-", " ").capitalize()
        #: `draw` adds those on what is left out.
        self.notes = [notes] if isinstance(notes, str) else list(notes)

    def record(self) -> dict[str, Any]:
        """What `as_json` takes."""
        own, printout = self._contents.record, self.result._printout()
        record = own() if own else public_fields(self.result) | {"printout": printout.text()}
        opening = {"finding": printout.finding, "about": dict(printout.about.pairs)}
        return opening | record | {"notes": [*record.get("notes", ()), *self.notes]}

    def write_page(self, path: str | os.PathLike[str]) -> Path:
        """Write the page alone."""
        check_page(path, self.name)
        text = self._page(self.draw())
        with replacing(path) as file:
            file.write(text)
        return Path(path).expanduser()

    def save(self, path: str | os.PathLike[str], paper: bool = False) -> list[Path]:
        """Write every file to a folder, in place of those of the last such result."""
        # The folder in which a result stores its runs is its own, and no other is saved over it.
        stored_in = getattr(self.result, "_stored_in", None)
        at_home = stored_in and stored_in(Path(path).expanduser())
        folder = Folder(path, self.name if at_home else f"saved {self.name}")
        with folder.drafts(whole=True) as drafts:
            for name, table in self._contents.tables().items():
                write_table(table, drafts / f"{name}.csv")
            page = self._page(self.draw(drafts, paper))
            if paper and isinstance(self.result, Results):
                (drafts / "summary-table.tex").write_text(latex_table(self.result), "utf-8")
            for suffix, text in ("html", page), ("json", as_json(self.record()) + "\n"):
                with replacing(drafts / f"{self.name}.{suffix}") as file:
                    file.write(text)
        return folder.written

    def draw(self, folder: Path | None = None, paper: bool = False) -> dict[str, Picture]:
        """Draw each plot for the page, and save it to the `folder` too if one is given."""
        pictures, refused = {}, dict[str, list[str]]()
        for name, figure in self._contents.figures.items():
            try:
                ax = figure.draw(ax=new_axes(_INCHES))
            except ValueError as error:
                refused.setdefault(str(error), []).append(name)
                continue
            if folder:
                ax.figure.figure.savefig(folder / f"{name}.png", dpi=_DOTS_AN_INCH)
            pictures[name] = picture(ax, figure.caption)
            if folder and paper:  # afresh, since the page has taken the title
                ax = figure.draw(ax=new_axes(_INCHES))
                write_figure(ax, folder / f"{name}.pdf", notes=[figure.caption, *self._setting()])
        self.notes += self._contents.notes
        self.notes += [f"No plot of {', '.join(n)} was drawn: {why}." for why, n in refused.items()]
        return pictures

    def _setting(self) -> list[str]:
        """The rule, the population, the bounds and the notes, for a caption."""
        about, axes = self.result._printout().about.pairs, getattr(self.result, "axes", ())
        return [f"{capitalised(k)}: {text}." for k, text in about if k not in axes] + self.notes

    def _page(self, pictures: dict[str, Picture]) -> str:
        panels = self._contents.panels()
        content = {"title": self._title, "pictures": pictures, "notes": self.notes}
        return page_text(self.result._printout(), panels, footer=footer(self.name), **content)


def check_page(path: str | os.PathLike[str], kind: str) -> None:
    """Refuse a name that is not a page's, and a file that is not an earlier page of this `kind`."""
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"a page's name must end in .html, not {os.fspath(path)!r}")
    refuse_other_file(path, f"{kind} page", footer(kind), footer())
    refuse_edited(path)


def save_results(
    result: Printable,
    folder: str | os.PathLike[str],
    title: str | None = None,
    notes: Iterable[str] = (),
    *,
    table: Table | None = None,
    paper: bool = False,
) -> list[Path]:
    """Write a result's page, JSON, tables and plots to a folder, as `bestreply run --out` does.

    A second call with the same kind of result replaces the files of the first. No other file is
    replaced, and none that you have edited: `written-by-bestreply.txt` records whose each is.

    Args:
        result: Any result: of play, a direct solve, a sweep, a study, an audit or an analysis.
        folder: Where to write. It is made if need be. It may be the result's own `out`.
        title: The line above the page's finding. By default, the kind of result.
        notes: Sentences for the page, such as where the data came from.
        table: The `Table` that a run's population came from. The page then says what was left
            out of it, and `rows.csv` gives each row's number in the file.
        paper: Also write each plot as `save_for_paper` does, and a sweep's `latex_table` as
            `summary-table.tex`.

    Returns:
        The paths of the files written.

    Raises:
        ValueError: If a file that is needed belongs to you, or to other work. Nothing is then
            written.

    Example:
        >>> from bestreply import Scenario
        >>> from bestreply.reports import save_results
        >>> solution = Scenario({"n": 9, "d": 1}, play={"method": "direct"}).run()
        >>> [path.name for path in save_results(solution, "solved")]
        ['agents.csv', 'fit.png', 'rows.csv', 'run.html', 'run.json']
    """
    if table is None:
        return Report(result, title, notes).save(folder, paper)
    if not isinstance(result, Profile):
        raise ValueError("`table` is for one run. For other results, give notes=table.notes()")
    first = result.phases[0] if isinstance(result, Run) else result
    if not (isinstance(table, Table) and np.array_equal(table.people.y, first.people.y)):
        raise ValueError("`table` must be the Table that this run's population came from")
    report = Report(result, title, notes, table=table)
    report.notes += table.notes()
    return report.save(folder, paper)


def save_run_plots(run: Profile, folder: str | os.PathLike[str]) -> list[Path]:
    """Write the plots that suit a run, as PNG files.

    It writes `fit.png`; `reports.png` and `gap.png` if anyone moved; `orbit.png` if play cycled;
    and `shares.png` if imitators changed the strategies' shares.

    Args:
        run: A `Run` or a `Solution`.
        folder: Where to write. It is made if need be. Only an earlier call's plots are replaced.

    Returns:
        The paths of the files written.
    """
    report, out = Report(run), Folder(folder, "saved plots")
    with out.drafts(whole=True) as drafts:
        drawn = report.draw(drafts)
    return [out.path / f"{name}.png" for name in drawn]


def write_run_page(
    run: Profile, path: str | os.PathLike[str], title: str = "A run", notes: Iterable[str] = ()
) -> Path:
    """Write the page of a run: one HTML file that works offline, with a replay of the moves.

    Args:
        run: A `Run` or a `Solution`.
        path: Where to write it. The name must end in .html. Only a run's page is replaced.
        title: The line above the finding.
        notes: Sentences about its data.

    Returns:
        The page's path.
    """
    return Report(run, title, notes).write_page(path)


def write_sweep_page(
    results: Results,
    path: str | os.PathLike[str],
    title: str = "A sweep",
    notes: Iterable[str] = (),
) -> Path:
    """Write the page of a sweep: how its runs ended, its plots, and a row for each grid point.

    Args:
        results: What `sweep`, `compare` or `Results.load` returned.
        path: Where to write it. The name must end in .html. Only a sweep's page is replaced.
        title: The line above the finding.
        notes: Sentences about its data.

    Returns:
        The page's path.
    """
    return Report(results, title, notes).write_page(path)


def write_rule_page(card: Card, path: str | os.PathLike[str]) -> Path:
    """Write a rule's card as one HTML file, with every witness drawn.

    Args:
        card: What `examine` returns.
        path: Where to write it. The name must end in .html. Only a rule's page is replaced.

    Returns:
        The page's path.
    """
    return Report(card).write_page(path)


def write_audit_page(audit: Audit, path: str | os.PathLike[str], title: str = "Audit") -> Path:
    """Write an audit as one HTML page that works offline.

    The page has the findings, the rules compared, plots, a table of the agents to search and sort,
    and a replay of the lies. It holds every row's true value, so share it as you would the table.

    Args:
        audit: What `audit(...)` returned.
        path: Where to write it. The name must end in .html. Only an audit's page is replaced.
        title: The line above the finding.

    Returns:
        The page's path.

    Example:
        >>> import pandas as pd
        >>> from bestreply import audit
        >>> from bestreply.reports import write_audit_page
        >>> found = audit(pd.DataFrame({"sales": [40, 50]}), "sales", bounds=(0, 100))
        >>> write_audit_page(found, "audit.html", "Sales, first quarter").name
        'audit.html'
    """
    return Report(audit, title).write_page(path)
