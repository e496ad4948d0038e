"""What a study returns: tables, and the data of the figures that go with them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...sim.results.statistics import ERROR, STATUSES
from ...support.folder import Folder
from ...support.printout import Facts, Part, Printable, Printout
from ..files import Scenario
from ..sweeps import Results
from ..sweeps.grid import replication_seed
from ..sweeps.rows import DONE
from ..sweeps.sweep import carry_out, checked_jobs, write_tables
from ..sweeps.work import Work, function_work

if TYPE_CHECKING:
    import pandas as pd


class Chart(NamedTuple):
    """`points` has the columns `curve`, `x` and `y`, as in a summary, and perhaps `bound`."""

    points: "pd.DataFrame"
    title: str
    x: str
    y: str
    caption: str


class Study(NamedTuple):
    """A study's name; what it measures; and its rules, populations and bounds, in words."""

    name: str
    subject: str
    rule: str
    population: str
    bounds: str


def curves(lines: Mapping[str, tuple["pd.DataFrame", str, str]], bound: str = "") -> "pd.DataFrame":
    """A chart's points. Each named curve is a summary, with its columns for x and y."""
    import pandas as pd

    parts = []
    for name, (summary, x, y) in lines.items():
        columns = {x: "x", y: "y", f"{y}_low": "y_low", f"{y}_high": "y_high", bound: "bound"}
        columns |= {key: key for key in ("runs", *STATUSES, DONE)}
        part = summary[[key for key in columns if key in summary]].rename(columns=columns)
        parts.append(part.assign(curve=name))
    return pd.concat(parts, ignore_index=True)


@dataclass(frozen=True, eq=False)
class Findings(Printable):
    """What a study found.

    Attributes:
        tables: Its summaries, as DataFrames by name.
        charts: By name, each figure's `title`, `caption`, axis names `x` and `y`, and `points`: a
            DataFrame with the columns `curve`, `x` and `y`.
        sweeps: The `Results` behind the tables, by name.
        notes: Sentences on its data and runs.
    """

    tables: Mapping[str, "pd.DataFrame"] = field(repr=False)
    charts: Mapping[str, Chart] = field(repr=False)
    sweeps: Mapping[str, Results]
    notes: tuple[str, ...] = ()
    _study: Study = field(kw_only=True, repr=False)

    @property
    def errors(self) -> int:
        """How many runs failed."""
        return sum(results.counts[ERROR] for results in self.sweeps.values())

    def _stored_in(self, folder: Path) -> bool:
        """Whether that folder holds these sweeps."""
        return all(results._stored_in(folder / name) for name, results in self.sweeps.items())

    def _printout(self) -> Printout:
        endings, runs = [], sum(sum(results.counts.values()) for results in self.sweeps.values())
        for name, results in self.sweeps.items():
            endings += [(name, results.headline), *(("", note) for note in results.notes)]
        contents = [("tables", ", ".join(self.tables)), ("charts", ", ".join(self.charts))]
        parts: list[Part] = [Facts(endings), *self.notes, "It has:", Facts(contents)]
        failed = f", of which {self.errors:,} failed" * bool(self.errors)
        finding = f"This study measures {self._study.subject}, in {runs:,} runs{failed}."
        about = [(topic, getattr(self._study, topic)) for topic in ("rule", "population", "bounds")]
        return Printout("A study's sweeps", parts, finding=finding, about=about)


class Bench:
    """Runs a study's sweeps, each in a folder of its own below `out`."""

    def __init__(
        self,
        study: Study,
        quick: bool,
        tables: Sequence[str],
        out: str | os.PathLike[str] | None,
        jobs: int,
        cluster: Any,
    ) -> None:
        self._study, self._workers = study, (checked_jobs(jobs, cluster), cluster)
        self._sweeps: dict[str, Results] = {}
        files = [f"{name}.csv" for name in tables]
        self._folder = None if out is None else Folder(out, "study", files)
        if out is not None:  # this file keeps every other study out of the folder
            kind = f"{'quick ' * quick}study {study.name}"
            with Folder(out, kind, ["study.txt"]).drafts() as drafts:
                (drafts / "study.txt").write_text(f"This folder holds the {kind}.\n")

    def scenario(self, name: str, scenario: Scenario, small: bool = False) -> "pd.DataFrame":
        """Sweep, or resume, and summarise. A `small` sweep is over before workers would start."""
        return self._summary(name, scenario._work(), small)

    def function(
        self,
        name: str,
        function: Callable[..., Any],
        axes: Mapping[str, Any],
        replications: int,
        small: bool = False,
    ) -> "pd.DataFrame":
        """The same for a function, which gets a scenario's seeds."""
        work = function_work(function, axes, replications, 0, replication_seed)
        return self._summary(name, work, small)

    def _summary(self, name: str, work: Work, small: bool) -> "pd.DataFrame":
        out = self._folder.path / name if self._folder else None
        self._sweeps[name] = carry_out(work, out, *((1, None) if small else self._workers))
        return self._sweeps[name].summary

    def findings(
        self,
        tables: Mapping[str, "pd.DataFrame"],
        charts: Mapping[str, Chart],
        notes: Sequence[str] = (),
    ) -> Findings:
        """Write the tables."""
        write_tables(self._folder, [*tables], tables.__getitem__)
        return Findings(tables, charts, self._sweeps, tuple(notes), _study=self._study)
