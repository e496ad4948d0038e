"""A table that has been read: its population, and an account of what was left out."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from ..agents import Population
from ..games import Game, NoFit
from ..games.arrays import Indices, first_few
from ..games.printout import counted
from .cells import quoted_list

V = TypeVar("V")


class ByColumn(Mapping[str, V]):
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
class Table:
    """What `read_table` returns. Column names are spelt as in the table."""

    people: Population = field(repr=False)
    label: str
    #: The columns of `people.x`. An indicator is named `column=category`.
    features: tuple[str, ...]
    agent: str | None
    item: str | None
    #: Each kept row's number in a spreadsheet, or its position in a DataFrame.
    rows: Indices = field(repr=False)
    #: How many rows were left out for blanks, and how many blanks each column has.
    left_out: int
    left_out_by_column: Mapping[str, int]
    #: Why each column that is neither label nor feature was not used as a feature.
    unused: Mapping[str, str]
    #: For each column of categories, the one that has no indicator.
    baselines: Mapping[str, str]
    #: A SHA-256 hash of the labels, features, agents and items, however they were written.
    fingerprint: str = field(repr=False)
    _remarks: tuple[str, ...] = field(default=(), repr=False)

    def check(self, game: Game) -> None:
        """Refuse a game that does not suit the table, naming its own columns and row numbers."""
        if self.baselines and not getattr(game.mechanism, "fit_intercept", True):
            raise ValueError(
                "a fit with no intercept cannot use the categories of"
                f" {next(iter(self.baselines))!r}: the intercept stands for the first."
                " Keep it, or take that column out of `features`."
            )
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
        """A few plain sentences on what was used and what was left out."""
        roles = {"label": self.label, "agent": self.agent, "item": self.item}
        named = ", ".join(f"{role} {name!r}" for role, name in roles.items() if name)
        notes = [f"Read {counted(len(self.rows), 'row')}, with {named}."]
        if self.features:
            notes.append(f"Features ({len(self.features)}): {quoted_list(self.features, 30)}.")
        elif not self.item:
            notes.append("There are no features.")
        reasons: dict[str, list[str]] = {}
        for name, why in self.unused.items():
            if name not in roles.values():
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
