"""A table that has been read: its population, and an account of what was left out."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ..agents import Population
from ..games import Game, NoFit
from ..support import printout
from ..support.arrays import Indices
from ..support.figures import clipped, counted, first_few
from .cells import quoted_list

V = TypeVar("V")
#: A printout shows this many rows and features.
_ROWS_SHOWN, _FEATURES_SHOWN = 5, 6


class FrozenDict(Mapping[str, V]):
    """A read-only mapping that, unlike `MappingProxyType`, can be sent to another process."""

    def __init__(self, values: Mapping[str, V]) -> None:
        self._values = dict(values)

    def __getitem__(self, name: str) -> V:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


@dataclass(frozen=True, eq=False)
class Table(printout.Printable):
    """A table that has been read: its population, and an account of what was left out.

    Print it, or show it in a notebook, to see that account and the first rows as they were read.

    Attributes:
        people: The `Population`.
        label, agent, item: The names of those columns, as the table spells them. The last two may
            be None. Where a wide table has no such column, a word such as "mark" stands in.
        weight: The name of the column of weights, or None.
        columns: The columns of a wide table's marks, or of its projects. Otherwise none.
        total: What each ballot adds up to, as in `Simplex(table.total)`. None if there are none.
        features: The names of the columns of `people.x`. An indicator is named "column=category".
        rows: Each kept row's number as a spreadsheet shows it. In a frame it is the position from
            0, and in Parquet, Stata and JSON the position from 1. In a wide table, each mark's.
        left_out: How many rows were left out for blanks.
        left_out_by_column: How many blanks each column has, if it is used and has any.
        unused: For each column that is neither the label nor a feature, the reason.
        baselines: For each column of categories, the category that has no indicator.
        fingerprint: A SHA-256 hash of the labels, features, agents, items and weights. Saving the
            same values in another form does not change it.
    """

    people: Population = field(repr=False)
    label: str
    features: tuple[str, ...]
    agent: str | None
    item: str | None
    rows: Indices = field(repr=False)
    left_out: int
    left_out_by_column: Mapping[str, int]
    unused: Mapping[str, str]
    baselines: Mapping[str, str]
    fingerprint: str = field(repr=False)
    weight: str | None = None
    columns: tuple[str, ...] = ()
    total: float | None = None
    _remarks: tuple[str, ...] = field(default=(), repr=False)

    def check(self, game: Game) -> None:
        """Refuse a game that does not suit the table, naming its own columns and row numbers.

        Args:
            game: The `Game` to be played on `people`.
        """
        if self.baselines and not getattr(game.mechanism, "fit_intercept", True):
            raise ValueError(
                "a fit with no intercept cannot use the categories of"
                f" {next(iter(self.baselines))!r}: the intercept stands for the first."
                " Keep it, or take that column out of `features`."
            )
        if self.total is not None:  # the game itself checks ballots against its bounds
            return
        y, (least, most) = self.people.y, game.mechanism.domain
        if (outside := (y < least) | (y > most)).any():
            raise ValueError(
                f"{game.mechanism!r} takes labels from {least:g} to {most:g}, but {self.label!r} is"
                f" {y[outside][0]:g} in row {self.rows[outside][0]}"
            )
        if game.bounds is None or callable(game.bounds) or any(map(np.ndim, game.bounds)):
            return
        lo, hi = map(np.asarray, game.bounds)
        if (outside := (y < lo) | (y > hi)).any():
            raise ValueError(
                f"bounds [{lo:g}, {hi:g}] exclude the true value {y[outside][0]:g} in row"
                f" {self.rows[outside][0]}; {self.label!r} runs from {y.min():g} to {y.max():g}"
            )

    @contextmanager
    def naming_causes(self) -> Iterator[None]:
        """Add to a `NoFit` the table's own names for the positions that it gives."""
        try:
            yield
        except NoFit as error:
            if error.columns:
                names = quoted_list([self.features[k] for k in error.columns], 20)
                error.add_note(f"In the table, those columns are {names}.")
            if error.rows:
                numbers = first_few(self.rows[list(error.rows)], 5)
                error.add_note(f"As the table numbers its rows, those are {numbers}.")
            raise

    def notes(self) -> list[str]:
        """What was used and what was left out, as a list of sentences."""
        roles = {"label": self.label, "agent": self.agent, "item": self.item, "weight": self.weight}
        people, columns = self.people, quoted_list(self.columns)
        if self.total is not None:
            notes = [
                f"Read {counted(len(people), 'ballot')} that divide {self.total:,.10g} among"
                f" {len(self.columns):,} projects.",
                f"Projects: {columns}.",
            ]
        elif self.columns and people.items is not None:
            marks, agents = counted(len(self.rows), "mark"), counted(len(people), "agent")
            items = counted(len(people.items), "item")
            notes = [f"Read {marks} by {agents} on {items}.", f"Marks: {columns}."]
        else:
            named = ", ".join(f"{role} {name!r}" for role, name in roles.items() if name)
            notes = [f"Read {counted(len(self.rows), 'row')}, with {named}."]
        if self.columns and self.weight:
            notes.append(f"Weights: {self.weight!r}.")
        if self.features:
            notes.append(f"Features ({len(self.features)}): {quoted_list(self.features, 30)}.")
        elif not (self.item or self.columns):
            notes.append("There are no features.")
        reasons: dict[str, list[str]] = {}
        for name, why in self.unused.items():
            if why not in roles:
                reasons.setdefault(why, []).append(name)
        if reasons:
            groups = "; ".join(f"{quoted_list(names)} ({why})" for why, names in reasons.items())
            notes.append(f"Columns not used: {groups}.")
        if self.left_out:
            counts = self.left_out_by_column
            causes = ", ".join(
                f"{name!r} is blank" + (f" in {count:,}" if len(counts) > 1 else "")
                for name, count in counts.items()
            )
            verb = "was" if self.left_out == 1 else "were"
            notes.append(f"{counted(self.left_out, 'row')} {verb} left out because {causes}.")
        notes += [f"The baseline of {c!r} is {level!r}." for c, level in self.baselines.items()]
        return [*notes, *self._remarks]

    def _printout(self) -> printout.Printout:
        title, *notes = self.notes()
        people, first = self.people, slice(_ROWS_SHOWN)
        columns: list[tuple[str, np.ndarray]] = [("row", self.rows[first])]
        by_row = "row" if self.columns else None  # which has its column already
        if self.agent and self.agent != by_row:
            columns.append((self.agent, people.names[people.owner[first]]))
        if self.item and self.item != by_row and people.items is not None:
            columns.append((self.item, people.items[people.x[first, 0].astype(int)]))
        names = len(columns)
        if self.weight:
            columns.append((self.weight, people.weight[first]))
        if self.total is None:
            columns.append((self.label, people.y[first]))
        kind, more, values = "features", self.features, people.x[first]
        if self.total is not None:
            kind, more, values = "projects", self.columns, people.y[first]
        columns += zip(more[:_FEATURES_SHOWN], values.T, strict=False)
        cells = [[_shown(value) for value in column.tolist()] for _, column in columns]
        rows = printout.Table(
            [_shown(name) for name, _ in columns],
            [*zip(*cells, strict=True)],
            right=[0, *range(names, len(columns))],
        )
        heading = "The first rows" if len(self.rows) > _ROWS_SHOWN else "The rows"
        if len(more) > _FEATURES_SHOWN:
            heading += f" and the first {_FEATURES_SHOWN} {kind}"
        parts = printout.Bullets(notes), printout.Heading(f"{heading}, as read"), rows
        about = [("label", self.label), ("population", people.shape_text)]
        finding = title + f" {self.left_out:,} more had blanks." * bool(self.left_out)
        return printout.Printout(title, parts, wrap=True, finding=finding, about=about)


def _shown(value: object) -> str:
    return clipped(f"{value:.12g}" if isinstance(value, float) else str(value), 30)
