"""What a study returns: tables, and the data of the figures that go with them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ...sim.results.statistics import ERROR, STATUSES
from ...support.printout import Facts, Printable, Printout
from ...tables import write_table
from ..files import Scenario
from ..files.seeds import replication_seed
from ..sweeps import Results
from ..sweeps.folder import Folder
from ..sweeps.rows import DONE
from ..sweeps.store import Launch
from ..sweeps.sweep import carry_out, checked_jobs
from ..sweeps.work import Work, function_work, scenario_work

if TYPE_CHECKING:
    import pandas as pd


class Chart(NamedTuple):
    """`points` has the columns `curve`, `x` and `y`, as in a summary, and perhaps `bound`."""

    points: "pd.DataFrame"
    title: str
    x: str
    y: str
    caption: str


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

    @property
    def errors(self) -> int:
        """How many runs failed."""
        return sum(results.counts[ERROR] for results in self.sweeps.values())

    def _printout(self) -> Printout:
        endings = [(name, results.headline) for name, results in self.sweeps.items()]
        contents = [("tables", ", ".join(self.tables)), ("charts", ", ".join(self.charts))]
        return Printout(
            "A study's sweeps", [Facts(endings), *self.notes, "It has:", Facts(contents)]
        )


class Bench:
    """Runs a study's sweeps, each in a folder of its own below `out`."""

    def __init__(
        self,
        study: str,
        quick: bool,
        tables: Sequence[str],
        out: str | os.PathLike[str] | None,
        jobs: int,
        cluster: Any,
    ) -> None:
        self._workers = checked_jobs(jobs, cluster), cluster
        self._sweeps: dict[str, Results] = {}
        self._folder = None if out is None else Folder(out, [f"{name}.csv" for name in tables])
        if self._folder:
            record = {"study": study, "quick": quick}
            self._folder.claim(Launch(record, [], [(repr(record), [])], 0))

    def scenario(self, name: str, scenario: Scenario, small: bool = False) -> "pd.DataFrame":
        """Sweep, or resume, and summarise. A `small` sweep is over before workers would start."""
        return self._summary(name, scenario_work(scenario), small)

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
        if self._folder:
            with self._folder.drafts() as drafts:
                for name, table in tables.items():
                    write_table(table, drafts / f"{name}.csv")
        return Findings(tables, charts, self._sweeps, tuple(notes))
