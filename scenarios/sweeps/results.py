"""What a sweep returns."""

import os
import reprlib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...sim.core.outcome import risk_name
from ...sim.results.statistics import ERROR, STATUSES, share_interval
from ...support.figures import counted, first_few
from ...support.printout import Printable, Printout
from ..keys import as_in_a_file
from . import printout
from .grid import label_of
from .rows import ABOUT, DONE, FLAGS, GAME, POINT, RESULT
from .store import STORE, Launch, Store
from .summary import paired, summarise
from .work import Work

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_ONCE = 2000
_TOPICS = ["rule", "population", "bounds"]
_FORMAT_1 = (
    "These rows are from bestreply 0.1.0, which scored unsettled play by its last state, and each"
    " mechanism on its own scale. Run the sweep again to bring them up to date."
)


class Rows(NamedTuple):
    """A launch's stored rows. In place of the axes, the `table` has the column `POINT`."""

    table: "pd.DataFrame"
    kind: str
    #: By topic, such as "rule": the different things that the rows say of it.
    about: dict[str, list[str]]


@dataclass(frozen=True, eq=False, repr=False)
class Results(Printable):
    """The runs of a sweep. Printed, or in a notebook, it shows the main means at each grid point.

    Attributes:
        computed: How many runs this call computed, since they were not yet stored.
        versions: Each set of library versions that computed some of the rows.
        notes: How many rows came from the store, and what a reader should know of them.
    """

    _launch: Launch
    computed: int
    versions: tuple[Mapping[str, str], ...]
    notes: tuple[str, ...]
    _rows: Rows
    _work: Work | None = None

    @classmethod
    def load(cls, folder: str | os.PathLike[str], edition: int | None = None) -> "Results":
        """Read the runs that a sweep has stored, even while it is still writing.

        Args:
            folder: The sweep's `out`.
            edition: Which rows to read, from 1, if a change made the sweep run them all again.
                By default the latest.

        Returns:
            The `Results`. They hold no code, so they cannot `replay`.
        """
        if not (path := Path(os.path.expanduser(folder)) / STORE).is_file():
            raise ValueError(f"{folder} holds no {STORE}: name the folder that a sweep wrote to")
        with closing(Store(path.parent)) as store:
            if not (launches := store.launches()) or not launches[-1].replications:
                raise ValueError(f"{path} holds no runs: name a folder that was a sweep's `out`")
            latest = {launch.edition: launch for launch in launches}
            if edition is not None and edition not in latest:
                raise ValueError(f"{folder} holds the editions {[*latest]}, not {edition!r}")
            launch = launches[-1] if edition is None else latest[edition]
            versions, rows = tuple(store.versions(launch.edition)), stored_rows(store, launch)
        return cls(launch, 0, versions, (_FORMAT_1,) * (launch.format == 1), rows)

    def _stored_in(self, folder: Path) -> bool:
        """Whether that folder's store holds just these runs."""
        try:
            return Results.load(folder).runs.equals(self.runs)
        except ValueError:  # it has no store, or none with runs
            return False

    @property
    def axes(self) -> tuple[str, ...]:
        """The swept keys, which are the first columns of `runs` and `summary`."""
        return tuple(self._launch.axes)

    @property
    def runs(self) -> "pd.DataFrame":
        """A DataFrame with a row for each run, with its grid point, seed, status and measures."""
        return self._with_axes(self._rows.table)

    @property
    def summary(self) -> "pd.DataFrame":
        """A DataFrame with a row for each grid point, with its counts, means and quartiles."""
        return self._with_axes(self._summary)

    @cached_property
    def _summary(self) -> "pd.DataFrame":
        return summarise(self._rows.table, self._rows.kind)

    @property
    def _of_games(self) -> bool:
        """Whether the rows are of play or of direct solves."""
        return self._rows.kind == GAME

    @cached_property
    def _grid(self) -> "pd.DataFrame":
        """Each point's label on each axis."""
        import pandas as pd

        return pd.DataFrame([labels for _, labels in self._launch.points], columns=self.axes)

    def _labels(self, table: "pd.DataFrame") -> "pd.DataFrame":
        return self._grid.iloc[table[POINT].to_numpy(int)].reset_index(drop=True)

    def _with_axes(self, table: "pd.DataFrame") -> "pd.DataFrame":
        names = {name: printout.beside_axes(name, self.axes) for name in map(str, table)}
        return self._labels(table).join(table.drop(columns=POINT).rename(columns=names))

    @property
    def counts(self) -> dict[str, int]:
        """How many runs ended in each status."""
        return counts_of(self._rows.table)

    def share(self, *statuses: str) -> "pd.DataFrame":
        """The share of each grid point's runs that ended in some way.

        Args:
            *statuses: One or more, such as "cycle" and "budget".

        Returns:
            A DataFrame with the `runs`, the `count` that ended so, its `share`, and the exact 95%
            interval from `share_low` to `share_high`. `plot_sweep` draws it.
        """
        wanted, known = [*dict.fromkeys(statuses)], [*self.counts]
        if not wanted or not {*wanted} <= {*known}:
            raise ValueError(f"statuses must be among {', '.join(known)}; not {statuses!r}")
        count, total = self._summary[wanted].sum(axis=1), self._summary["runs"]
        low, high = np.reshape([*map(share_interval, count, total)], (-1, 2)).T
        columns = {"count": count, "share": count / total, "share_low": low, "share_high": high}
        return self._with_axes(self._summary[[POINT, "runs"]].assign(**columns))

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
            the two are on different scales. Its `attrs` name the baseline, for plots and tables.
        """
        if axis not in self.axes:
            raise ValueError(f"{axis!r} is not swept; the axes are {list(self.axes)}")
        k, label = self.axes.index(axis), self._label(axis, baseline)
        places = {tuple(labels): place for place, (_, labels) in enumerate(self._launch.points)}
        baselines = {
            place: places[*labels[:k], label, *labels[k + 1 :]]
            for labels, place in places.items()
            if labels[k] != label
        }
        table, kind, _ = self._rows
        found = self._with_axes(summarise(paired(table, baselines, kind), kind, unpaired=table))
        found.attrs["baseline"] = axis, str(label)
        return found

    def _label(self, axis: str, wanted: Any) -> Any:
        """The label on `axis` of a value, or of a label. An object comes before its equals."""
        labels = list(dict.fromkeys(self._grid[axis].tolist()))
        if isinstance(wanted, int | float | str | np.generic) and wanted in labels:
            return wanted
        if self._work:
            values = {at.labels[axis]: at.values[axis] for at, *_ in self._work.points}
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
            The whole `Run` with its trace, or whatever else your function returns.
        """
        if self._work is None:
            raise ValueError("loaded results hold no code: run the sweep again, and replay that")
        if row not in range(len(table := self._rows.table)):
            raise ValueError(f"row must be from 0 to {len(table) - 1}, not {row!r}")
        return self._work.replay(int(table[POINT].iloc[row]), int(table["replication"].iloc[row]))

    @property
    def headline(self) -> str:
        """How the runs ended, in one line."""
        return headline_of(self.counts)

    def __repr__(self) -> str:
        return f"<Results: {self.headline}>"

    def _measures(self) -> dict[str, Any]:
        """For a row of another sweep: the main means, each by its grid point if there are axes."""
        names = printout.shown_measures(self._summary, self._rows.kind)
        if not self.axes:
            return {name: self._summary[name].item() for name in names}
        places = self._labels(self._summary).astype(str).agg(", ".join, axis=1)
        return {name: dict(zip(places, self._summary[name], strict=True)) for name in names}

    def _printout(self) -> Printout:
        table, kind, about = self._rows
        described = self._summary, self._labels(self._summary), kind
        parts = printout.summary_parts(*described)
        for name in about.get("type", ()):
            parts.append(f"The figures come from `{name}`. For their conditions, `replay` a row.")
        parts += printout.other_equilibria(about.get("many equilibria", []))
        parts += failure_lines(table[ERROR])
        if len(self.versions) > 1:
            parts.append(f"The rows come from {len(self.versions)} sets of library versions.")
        parts += self.notes
        return Printout(
            self.headline, parts, finding=printout.finding(*described), about=self._about()
        )

    def _about(self) -> list[tuple[str, str]]:
        about, launch = self._rows.about, self._launch
        topics = [topic for topic in _TOPICS if topic in about]
        facts = [(topic, first_few(about[topic], 4, "; ")) for topic in topics]
        if "function" in launch.settings:
            facts.append(("function", launch.settings["function"]))
        facts += [(key, first_few(self._grid[key].unique().tolist(), 8)) for key in self.axes]
        each = " at each grid point" * bool(self.axes)
        return [*facts, ("runs", counted(launch.replications, "replication") + each)]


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
    return f"{counted(sum(counts.values()), 'run')}: {endings or 'none'}"


def failure_lines(errors: "pd.Series[Any]") -> list[str]:
    """The commonest causes in the column `error`, and how many runs had others."""
    causes = errors.value_counts()
    lines = [f"{count:,} failed with {text}" for text, count in causes.head(3).items()]
    if others := causes.iloc[3:].sum():
        lines.append(f"{others:,} more failed: the column `error` says why.")
    return lines


def stored_rows(store: Store, launch: Launch) -> Rows:
    """A sweep's stored runs, in the order of its grid."""
    import pandas as pd

    parts, rows, said = [], [], dict[tuple[str, str], None]()
    for place, point in enumerate(launch.keys):
        for first in range(0, launch.replications, _ROWS_AT_ONCE):
            for row in store.rows(point, first, min(first + _ROWS_AT_ONCE, launch.replications)):
                said |= dict.fromkeys(row.pop(ABOUT, {}).items())
                row[POINT] = place
                rows.append(row)
            if len(rows) >= _ROWS_AT_ONCE:
                parts.append(pd.DataFrame(rows))
                rows = []
    if rows or not parts:
        parts.append(pd.DataFrame(rows, columns=None if rows else [POINT, "replication", "status"]))
    runs = pd.concat(parts, ignore_index=True)
    for name in runs.columns.difference(["status", ERROR]):
        if runs[name].dtype == object:  # it has blanks in some parts
            known = pd.api.types.infer_dtype(runs[name].dropna())
            numbers = known in ("empty", "floating", "integer", "mixed-integer-float")
            if numbers or (known == "boolean" and name not in FLAGS):
                runs[name] = runs[name].astype(float if numbers else "boolean")
    about = {topic: [text for t, text in said if t == topic] for topic in {t for t, _ in said}}
    if launch.format < 3:
        about = _read_earlier_format(runs, launch)
    kind = next((kind for kind in (GAME, RESULT) if kind in about.get("kind", ())), "")
    if kind == GAME and "bounds" in runs:
        about["bounds"] = runs["bounds"].dropna().unique().tolist()
    if kind == GAME and {"benchmark", "features"} <= {*runs}:
        # With no features, the best linear fit is the best constant.
        flat = runs["features"].eq(0) & runs["benchmark"].eq("constant")
        for words in ("linear fit", "generalised linear fit"):
            alike = runs["risk_name"].isin(runs["risk_name"][runs["benchmark"].eq(words)])
            runs["benchmark"] = runs["benchmark"].mask(flat & alike, words)
    errors = runs.pop(ERROR) if ERROR in runs else pd.Series(None, runs.index)
    return Rows(runs.assign(error=errors.astype(object).where(errors.notna(), None)), kind, about)


def _read_earlier_format(runs: "pd.DataFrame", launch: Launch) -> dict[str, list[str]]:
    """What rows of formats 1 and 2 did not say of themselves. Format 1 gains `risk_name` too."""
    if not {"bounds_lo", "bounds", "honest_ratio", "exact"} <= {*runs}:
        return {}
    if launch.format == 1 and "q" in runs:
        runs["risk_name"] = runs["q"].map(risk_name, na_action="ignore")
    sizes = runs["agents"].dropna().unique() if "agents" in runs else ()
    people = [counted(int(size), "agent") for size in sizes] or ["not recorded"]
    return {"kind": [GAME], "rule": ["not recorded"], "population": people}
