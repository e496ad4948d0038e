"""What a study returns: tables, and the data of the figures that go with them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ..sweeps import Results, sweep
from ..sweeps.folder import Folder
from ..sweeps.rows import DONE, ERROR
from ..sweeps.store import Study
from ..sweeps.sweep import checked_jobs
from ..tables import write_table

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
        columns = {x: "x", y: "y", f"{y}_low": "y_low", f"{y}_high": "y_high", "runs": "runs"}
        columns |= {bound: "bound"}
        part = summary[[key for key in columns if key in summary]].rename(columns=columns)
        counted = summary["equilibrium"] + summary.get(DONE, 0)
        parts.append(part.assign(curve=name, equilibrium=counted))
    return pd.concat(parts, ignore_index=True)


@dataclass(frozen=True, eq=False)
class Findings:
    """A study's summary `tables` and `charts`, and the `sweeps` behind them, each by name."""

    tables: Mapping[str, "pd.DataFrame"] = field(repr=False)
    charts: Mapping[str, Chart] = field(repr=False)
    sweeps: Mapping[str, Results]
    notes: tuple[str, ...] = ()

    @property
    def errors(self) -> int:
        """How many runs raised."""
        return sum(results.counts[ERROR] for results in self.sweeps.values())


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
        self._workers = {"jobs": checked_jobs(jobs, cluster), "cluster": cluster}
        self._sweeps: dict[str, Results] = {}
        self._folder = None if out is None else Folder(out, [f"{name}.csv" for name in tables])
        if self._folder:
            record = {"study": study, "quick": quick}
            self._folder.claim(Study(record, [], [(repr(record), [])], 0))

    def summary(self, name: str, *what: Any, small: bool = False) -> "pd.DataFrame":
        """Sweep, or resume. A `small` sweep is over sooner than workers would start."""
        out = self._folder.path / name if self._folder else None
        self._sweeps[name] = sweep(*what, out=out, **{} if small else self._workers)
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
