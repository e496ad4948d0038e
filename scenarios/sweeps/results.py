"""What a sweep returns."""

import os
import reprlib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...sim.core.outcome import risk_name
from ...sim.results.statistics import ERROR, STATUSES
from ...support.printout import Printable, Printout
from ..files.grid import label_of
from ..files.values import as_in_a_file
from .folder import STORE
from .printout import summary_parts
from .rows import DONE, FLAGS, holds_games
from .store import Launch, Store
from .summary import paired, summarise
from .work import Work

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 2000
_FORMAT_1 = (
    "These rows are from bestreply 0.1.0, which scored unsettled play by its last state, and each"
    " mechanism on its own scale. Run the sweep again to bring them up to date."
)


@dataclass(frozen=True, eq=False, repr=False)
class Results(Printable):
    """The runs of a sweep. Printed, or in a notebook, it shows the main means at each grid point.

    Attributes:
        computed: How many runs this call computed, since they were not yet stored.
        versions: Each set of library versions that computed some of the rows.
        notes: What a reader should know of rows that came from the store.
    """

    _launch: Launch
    computed: int
    versions: tuple[Mapping[str, str], ...]
    notes: tuple[str, ...]
    _runs: "pd.DataFrame"
    _work: Work | None = None

    @classmethod
    def load(cls, folder: str | os.PathLike[str], edition: int | None = None) -> "Results":
        """Read the runs that a sweep has stored, even while it is still writing.

        Args:
            folder: The sweep's `out`.
            edition: Which rows to read, from 1, if an upgrade made the sweep run them all again.
                By default the latest.

        Returns:
            The `Results`. They hold no code, so they cannot `replay`.
        """
        if not (path := Path(os.path.expanduser(folder)) / STORE).is_file():
            raise ValueError(f"{folder} holds no {STORE}: name the folder that a sweep wrote to")
        with closing(Store(path)) as store:
            if not (launches := store.launches()) or not launches[-1].replications:
                raise ValueError(f"{path} holds no runs: name a folder that was a sweep's `out`")
            latest = {launch.edition: launch for launch in launches}
            if edition is not None and edition not in latest:
                raise ValueError(f"{folder} holds the editions {[*latest]}, not {edition!r}")
            launch = launches[-1] if edition is None else latest[edition]
            versions, runs = tuple(store.versions(launch.edition)), stored_runs(store, launch)
        return cls(launch, 0, versions, (_FORMAT_1,) * (launch.context is None), runs)

    @property
    def axes(self) -> tuple[str, ...]:
        """The swept keys, which are the first columns of `runs` and `summary`."""
        return tuple(self._launch.axes)

    @property
    def runs(self) -> "pd.DataFrame":
        """A DataFrame with a row for each run, with its grid point, seed, status and measures."""
        return self._runs.copy()

    @property
    def summary(self) -> "pd.DataFrame":
        """A DataFrame with a row for each grid point, with its counts, means and quartiles."""
        return self._summary.copy()

    @cached_property
    def _summary(self) -> "pd.DataFrame":
        return summarise(self._runs, self.axes)

    @property
    def counts(self) -> dict[str, int]:
        """How many runs ended in each status."""
        return counts_of(self._runs)

    def differences(self, axis: str, baseline: Any) -> "pd.DataFrame":
        """Compare each value on an axis with a baseline, replication by replication.

        The two runs of a pair share their seed, so a difference is often much surer than either
        mean. A pair counts under the worse of its two statuses.

        Args:
            axis: A swept key, such as "game.mechanism".
            baseline: The value to subtract: the object that you passed in, or its name as `runs`
                shows it.

        Returns:
            A DataFrame like `summary`, of each run less its baseline run. A measure is blank where
            the two are on different scales.
        """
        if axis not in self.axes:
            raise ValueError(f"{axis!r} is not swept; the axes are {list(self.axes)}")
        pairs = paired(self._runs, self.axes, axis, self._label(axis, baseline))
        return summarise(pairs, self.axes, signed=True)

    def _label(self, axis: str, wanted: Any) -> Any:
        """The label on `axis` of a value, or of a label. An object comes before its equals."""
        labels = list(dict.fromkeys(self._runs[axis].tolist()))
        if isinstance(wanted, int | float | str | np.generic) and wanted in labels:
            return wanted
        if self._work:
            values = {point.labels[axis]: point.values[axis] for point in self._work.grid}
            found = [label for label, value in values.items() if value is wanted]
            found = found or [label for label, value in values.items() if _equal(value, wanted)]
        else:  # only labels were stored, and a label that is a bare name may hide parameters
            spelt = label_of(wanted) if isinstance(wanted, Mapping | list | tuple) else repr(wanted)
            found = [label for label in labels if str(label).partition(" #")[0] == spelt]
        if len(found) > 1:
            raise ValueError(
                f"{axis} has {reprlib.repr(wanted)} more than once: name one of {found}"
            )
        if not found:
            raise ValueError(f"{axis} takes the values {labels}, not {label_of(wanted)!r}")
        return found[0]

    def replay(self, row: int) -> Any:
        """Compute one run again, to see more of it than its row holds.

        Args:
            row: The run's position in `runs`, from 0.

        Returns:
            The whole `Run` with its trace, the `Solution`, or the dict that your function returns.
        """
        if self._work is None:
            raise ValueError("loaded results hold no code: run the sweep again, and replay that")
        if row not in range(len(self._runs)):
            raise ValueError(f"row must be from 0 to {len(self._runs) - 1}, not {row!r}")
        labels = [self._runs[key].iloc[row] for key in self.axes]
        return self._work.replay(labels, int(self._runs["replication"].iloc[row]))

    @property
    def headline(self) -> str:
        """How the runs ended, in one line."""
        return headline_of(self.counts)

    def __repr__(self) -> str:
        return f"<Results: {self.headline}>"

    def _printout(self) -> Printout:
        parts = [*summary_parts(self._summary, self.axes), *failure_lines(self._runs[ERROR])]
        if len(self.versions) > 1:
            parts.append(f"The rows come from {len(self.versions)} sets of library versions.")
        return Printout(self.headline, [*parts, *self.notes])


def _equal(one: Any, other: Any) -> bool:
    try:
        return bool(as_in_a_file(one) == as_in_a_file(other))
    except (TypeError, ValueError):  # they hold arrays
        return False


def counts_of(runs: "pd.DataFrame") -> dict[str, int]:
    """How many runs ended in each status."""
    found = runs["status"].value_counts()
    names = (*STATUSES, DONE) if DONE in found else STATUSES
    return {name: int(found.get(name, 0)) for name in names}


def headline_of(counts: Mapping[str, int]) -> str:
    """How the runs ended, in one line."""
    endings = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f"{sum(counts.values()):,} runs: {endings or 'none'}"


def failure_lines(errors: "pd.Series[Any]") -> list[str]:
    """The commonest causes in the column `error`, and how many runs had others."""
    causes = errors.value_counts()
    lines = [f"{count:,} failed with {text}" for text, count in causes.head(3).items()]
    if others := causes.iloc[3:].sum():
        lines.append(f"{others:,} more failed: the column `error` says why.")
    return lines


def stored_runs(store: Store, launch: Launch) -> "pd.DataFrame":
    """The table of a sweep's stored runs, in the order of its grid."""
    import pandas as pd

    parts, rows = [], []
    for point, (_, labels) in zip(launch.keys, launch.points, strict=True):
        at = dict(zip(launch.axes, labels, strict=True))
        for first in range(0, launch.replications, _ROWS_AT_ONCE):
            stop = min(first + _ROWS_AT_ONCE, launch.replications)
            rows += [at | row for row in store.rows(point, first, stop)]
            if len(rows) >= _ROWS_AT_ONCE:
                parts.append(pd.DataFrame(rows))
                rows = []
    if rows or not parts:
        parts.append(pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*launch.axes, "status"]))
    runs = pd.concat(parts, ignore_index=True)
    for name in runs.columns.difference([*launch.axes, "status", ERROR]):
        if runs[name].dtype == object:  # it has blanks in some parts
            known = pd.api.types.infer_dtype(runs[name].dropna())
            numbers = known in ("empty", "floating", "integer", "mixed-integer-float")
            if numbers or (known == "boolean" and name not in FLAGS):
                runs[name] = runs[name].astype(float)
    if holds_games(runs) and launch.context is None and "q" not in launch.axes:
        runs["risk_name"] = runs["q"].map(risk_name, na_action="ignore")
    elif holds_games(runs) and {"benchmark", "features"} <= {*runs} - {*launch.axes}:
        # With no features, the best linear fit is the best constant.
        flat = runs["features"].eq(0) & runs["benchmark"].eq("constant")
        for words in ("linear fit", "generalised linear fit"):
            alike = runs["risk_name"].isin(runs["risk_name"][runs["benchmark"].eq(words)])
            runs["benchmark"] = runs["benchmark"].mask(flat & alike, words)
    errors = runs.pop(ERROR) if ERROR in runs else pd.Series(None, runs.index)
    return runs.assign(error=errors.astype(object).where(errors.notna(), None))
