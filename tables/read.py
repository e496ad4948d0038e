"""`read_table`: which columns and rows of a file or DataFrame make a population."""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..agents import Population
from ..support.arrays import Array, Indices, Mask
from ..support.figures import counted, joined
from .cells import UNCALCULATED, YES_NO, quoted_list
from .columns import Fault, Grid, Names, Numbers, faults_of, read_names, read_numbers, spelt
from .features import design, holds_categories, why_not_a_feature
from .problems import Problems, likewise
from .roles import WIDE, as_texts, asked_for, checked_options, find_roles
from .rows import by_column, check_codes, complete_rows, count_data_rows
from .table import FrozenDict, Table
from .wide import ballots, joint_names, refuse_a_mean, refuse_a_mean_mark, repeated_marks

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame

TableSource: TypeAlias = "str | os.PathLike[str] | IntoDataFrame"
Codes: TypeAlias = Iterable[str | float] | str | float | None
Columns: TypeAlias = Iterable[str] | str | None


def read_table(
    source: TableSource,
    label: str | None = None,
    features: Iterable[str] | None = None,
    agent: str | None = None,
    item: Columns = None,
    exclude: Iterable[str] | None = (),
    sheet: str | None = None,
    decimal: str | None = None,
    drop_incomplete: bool = False,
    *,
    weight: str | None = None,
    agent_columns: Columns = None,
    item_columns: Columns = None,
    ballot_columns: Columns = None,
    missing: Codes = (),
    keep: Codes = (),
    encoding: str | None = None,
) -> Table:
    """Read a population from a file or a DataFrame.

    Column names match whatever their padding and letter case. A wide table takes one of the three
    `_columns` options in place of `label`. Each is a list of names, or text with commas between
    them, and a name may be a pattern such as "Judge*".

    Args:
        source: A pandas, Polars or Arrow frame, or a local file: CSV or other text, a workbook
            (.xlsx, .xls, .ods), Parquet, Stata or JSON. The suffix says which, and whether the
            file is compressed (.gz, .bz2, .xz, .zip).
        label: The column that agents report.
        features: The columns to predict from; text becomes indicator columns. By default, every
            numeric column but row numbers, codes and identifiers. `[]` means none.
        agent: The column that says whose row it is. By default each row is an agent.
        item: The column of shared items, such as the dives that several judges mark. It is given
            instead of features. Several columns, such as "year,quarter", name an item together.
        exclude: Columns not to use as features.
        sheet: A workbook's sheet, by name. By default, the one visible sheet with the columns.
        decimal: "." or ",". By default, the mark that the table's own numbers show.
        drop_incomplete: Leave out rows with blanks even if that removes a whole agent, or more
            than a quarter of the table.
        weight: The column that says how much each row counts, such as a voter's stake.
        agent_columns: A column of marks for each agent. A blank is a mark not given. Without
            `item`, each row is an item.
        item_columns: A column of marks for each item, likewise.
        ballot_columns: A column for each project, where a row divides a total among them. A blank
            is a share of 0. A ballot that misses the total by under 0.5% is rescaled.
        missing: Numbers or words that stand for no value, such as -200 or "refused". An entry
            holds for the label and every feature, and one such as "age=99" for that column only.
        keep: Values that are real, though they lie far outside the rest as such codes do.
        encoding: A text file's encoding, such as "cp1252". By default the file must be in UTF-8,
            UTF-16 or UTF-32.

    Returns:
        A `Table`, with the population and an account of what was left out.

    Raises:
        ValueError: For whatever cannot be read with confidence, with each place and its fix.

    Example:
        >>> import pandas as pd
        >>> from bestreply import read_table
        >>> frame = pd.DataFrame({"temp": [5, 9, 14, 20], "gas": [2.5, -200, 3.5, 4.0]})
        >>> read_table(frame, "gas", missing=[-200]).people.y.tolist()
        [2.5, 3.5, 4.0]
    """
    from .files import read_grid  # which loads Arrow and calamine

    if decimal not in (None, ".", ","):
        raise ValueError(f"`decimal` must be '.' or ',', not {decimal!r}.")
    given = checked_options(
        {
            "label": label,
            "agent_columns": agent_columns,
            "item_columns": item_columns,
            "ballot_columns": ballot_columns,
            "agent": agent,
            "item": item,
            "weight": weight,
            "features": features,
            "exclude": exclude,
        }
    )
    grid = read_grid(source, asked_for(given), None if sheet is None else str(sheet), encoding)
    reading = _Reading(grid, given | {"missing": as_texts(missing), "keep": as_texts(keep)})
    reading.find_data(decimal)
    reading.choose_features(by_default=features is None and item is None and label is not None)
    reading.read_cells(drop_incomplete)
    return reading.table(drop_incomplete)


class _Reading:
    """The steps from a grid to its `Table`, which gather all its problems for one error.

    `given` holds the columns or values of each option that names any.
    """

    def __init__(self, grid: Grid, given: dict[str, list[str]]) -> None:
        self.grid, self.header = grid, list(grid.columns)
        self.problems, self.remarks = Problems(grid.problems), [*grid.remarks]
        self.roles = find_roles(self.header, given, self.problems)
        self.wide = self.roles.kind in WIDE
        self.missing = by_column(given["missing"], self.header, "missing")
        self.keep = {n: spelt(v) for n, v in by_column(given["keep"], self.header, "keep").items()}
        if not len(grid.rows):
            self.problems.refuse()
            raise ValueError("the table has a header but no rows of data below it.")

    def find_data(self, decimal: str | None) -> None:
        """Read every column as numbers, down to any totals or notes."""
        columns, rows, labels = read_numbers(self.grid, decimal), self.grid.rows, self.roles.labels
        figures = np.array([columns[name].without(self.missing[name]).values for name in labels])
        if (np.isnan(figures) | np.isin(figures, (0, 1))).all():
            columns |= {name: columns[name].reading(YES_NO) for name in labels}
        fullest = labels[np.isnan(figures).sum(axis=1).argmin()]
        with self.problems.noting(), np.errstate(over="ignore", invalid="ignore"):  # no total
            rows = rows[: count_data_rows(columns, rows, fullest)]
        if skipped := self.grid.rows[len(rows) :].tolist():
            where = quoted_list(skipped)
            self.remarks.append(f"Totals or notes below the data were skipped: row {where}.")
            columns = {name: read.first(len(rows)) for name, read in columns.items()}
        self.columns = {name: read.without(self.missing[name]) for name, read in columns.items()}
        self.rows = rows

    def choose_features(self, by_default: bool) -> None:
        """Settle the `features`, and why each other column is `unused`."""
        wanted = self.roles.features
        unused = {n: role for n, role in self.roles.besides_labels.items() if n not in wanted}
        others = [name for name in self.header if name not in self.roles.labels]
        for name in others:
            if name in self.roles.exclude:
                unused.setdefault(name, "excluded")
            elif name in unused or name in wanted:
                continue
            elif not by_default:
                unused[name] = "not named" if self.wide else "not named as a feature"
            elif why := why_not_a_feature(self.columns[name], name == self.header[0]):
                unused[name] = why
        self.features = [name for name in wanted or others if name not in unused]
        self.unused = {name: unused[name] for name in others if name in unused}

    def read_cells(self, drop_incomplete: bool) -> None:
        """Read each column in use as `numeric` or `named`, and see where it is `blank`."""
        roles = self.roles
        self.numeric: dict[str, Array] = {}
        self.named: dict[str, Names] = {}
        self.blank: dict[str, Mask] = {}
        for name in dict.fromkeys([*roles.labels, *roles.besides_labels, *self.features]):
            with self.problems.noting():
                self._read_column(name)
        optional = set(self.features) - {roles.weight}
        self.problems += faults_of([self.columns[n] for n in self.numeric], self.rows, optional)
        if roles.weight:
            weights = self.numeric[roles.weight]
            wrong = (weights <= 0) | (self.blank[roles.weight] & (not drop_incomplete))
            if len(at := np.flatnonzero(wrong)):
                value = "blank" if np.isnan(weights[at[0]]) else f"{weights[at[0]]:g}"
                self.problems.append(
                    f"row {self.rows[at[0]]}, column {roles.weight!r}: a weight must be above 0,"
                    f" not {value}. Correct it, or delete the row."
                    + likewise(self.rows[at].tolist())
                )
                self.blank[roles.weight] &= ~wrong
        with self.problems.noting():
            self._check_codes()

    def _read_column(self, name: str) -> None:
        read, roles = self.columns[name], self.roles
        if name in roles.names or (
            name not in (*roles.labels, roles.weight) and holds_categories(read)
        ):
            codes = [] if name in roles.names else self.missing[name]  # an agent may be 99
            self.named[name] = read_names(read.column, self.rows, codes)
            self.blank[name] = self.named[name].codes < 0
        elif name in roles.labels and not self.wide and (words := _only_words(read)):
            raise ValueError(
                f"the label {name!r} holds text, such as {quoted_list(words)}. It must hold"
                " numbers, or Yes and No. Name the column whose figures agents report, or"
                " write its values as plain numbers."
            )
        else:
            self.numeric[name] = read.values
            if points := [f"{word!r} is {code}" for word, code in read.column.scale.items()]:
                self.remarks.append(f"In {name!r}, {joined(points)}.")
            self.blank[name] = np.isnan(read.values) & (read.faults == Fault.NONE)

    def _check_codes(self) -> None:
        """Marks are judged together. Weights and shares may well lie far from the rest."""
        roles, agents = self.roles, self.named.get(self.roles.agent or "")
        if not self.wide:
            columns = {n: values for n, values in self.numeric.items() if n != roles.weight}
            check_codes(columns, self.keep, None if agents is None else agents.codes)
        elif roles.kind != "ballot_columns":
            marks = np.concatenate([self.numeric[name] for name in roles.labels])
            real = [value for name in roles.labels for value in self.keep[name]]
            if len(marks := marks[~np.isnan(marks)]):
                check_codes({"mark": marks}, {"mark": real}, None)

    def table(self, drop_incomplete: bool) -> Table:
        """The rows that are complete. In a wide table, one needs no label to be so."""
        roles, cells = self.roles, self.numeric | self.named
        needed = {n: at for n, at in self.blank.items() if not (self.wide and n in roles.labels)}
        with self.problems.noting():
            kept, blanks = np.arange(len(self.rows)), dict[str, int]()
            if needed:
                agents = self.named.get(roles.agent or "")
                kept, blanks = complete_rows(needed, agents, self.features, drop_incomplete)
            names, x, baselines = design({n: cells[n] for n in self.features if n in cells}, kept)
        self.problems.refuse()

        left_out = len(self.rows) - len(kept)
        called: dict[str, Any] = {"label": roles.labels[0], "agent": roles.agent}
        called["item"], changed = ", ".join(roles.items) or None, dict[str, Any]()
        if roles.kind == "label":
            y = self.numeric[roles.labels[0]][kept]
            refuse_a_mean(roles.labels[0], y, names, x)
            people = self._people(kept, y, x=x if names else None)
        elif roles.kind == "ballot_columns":
            people, changed = self._ballots(kept)
        else:
            people, changed, kept = self._marks(kept)
        rows = self.rows[kept]
        rows.flags.writeable = False
        return Table(
            people=people,
            **called | changed,
            features=tuple(names),
            weight=roles.weight,
            columns=tuple(roles.labels) * self.wide,
            rows=rows,
            left_out=left_out,
            left_out_by_column=FrozenDict(blanks),
            unused=FrozenDict(self.unused),
            baselines=FrozenDict(baselines),
            fingerprint=_fingerprint(people),
            _remarks=(*self.remarks, *repeated_marks(people)),
        )

    def _people(self, kept: Indices, y: ArrayLike, **given: Any) -> Population:
        """The population of the `kept` rows. What is not `given` comes from its column."""
        roles = self.roles
        if roles.agent:
            given.setdefault("owner", self.named[roles.agent].of(kept))
        if roles.items and "item" not in given:
            given["item"] = joint_names(*(self.named[name].of(kept) for name in roles.items))
        weight = self.numeric[roles.weight][kept] if roles.weight else None
        return Population(y, weight=weight, **given)

    def _labels(self, kept: Indices) -> Array:
        return np.column_stack([self.numeric[name][kept] for name in self.roles.labels])

    def _ballots(self, kept: Indices) -> tuple[Population, dict[str, Any]]:
        """A point for each row, and what else the `Table` says of them."""
        import pandas as pd

        rows, agents = self.rows[kept], self.named.get(self.roles.agent or "")
        if agents and (times := np.bincount(agents.codes[kept])).max() > 1:
            first, second = rows[agents.codes[kept] == times.argmax()][:2]
            raise ValueError(
                f"rows {first} and {second} are both ballots of {agents.levels[times.argmax()]!r}."
                " An agent casts one: keep it, and give a `weight` if it counts for more."
            )
        shares, total, missed = ballots(self._labels(kept), self.roles.labels, rows)
        if missed:
            count = counted(missed, "ballot")
            self.remarks.append(f"Rescaled {count} that missed the total by under 0.5%.")
        named = pd.DataFrame(shares, columns=self.roles.labels)
        return self._people(kept, named), {"label": "share", "total": total}

    def _marks(self, kept: Indices) -> tuple[Population, dict[str, Any], Indices]:
        """A row for each mark that was given, names for its roles, and the marks' positions."""
        roles, marks = self.roles, self._labels(kept)
        down, across = np.nonzero(~np.isnan(marks))
        if not len(down):
            raise ValueError(f"the columns {quoted_list(roles.labels)} hold no marks.")
        refuse_a_mean_mark(marks, roles.labels)
        at, headers = kept[down], [roles.labels[j] for j in across.tolist()]
        items = [self.named[name].of(at) for name in roles.items]
        if roles.kind == "agent_columns":
            owner, item = headers, joint_names(*items) if items else self.rows[at].tolist()
            called = {"agent": "agent", "item": ", ".join(roles.items) or "row"}
        else:
            owner = self.named[roles.agent].of(at) if roles.agent else self.rows[at].tolist()
            item = joint_names(*items, headers)
            called = {"agent": roles.agent or "row", "item": ", ".join([*roles.items, "item"])}
        people = self._people(at, marks[down, across], owner=owner, item=item)
        return people, called | {"label": "mark"}, at


def _only_words(numbers: Numbers) -> list[str]:
    """The first few cells that differ, if the column holds words and no number at all."""
    words = numbers.faults == Fault.WORD
    if not np.isnan(numbers.values).all() or (numbers.faults[~words] != Fault.NONE).any():
        return []
    return [cell for cell in dict.fromkeys(numbers.first_words()) if cell != UNCALCULATED][:3]


def _fingerprint(people: Population) -> str:
    owners = people.names[people.owner].tolist() if people.named else None
    x, items = np.asarray(people.x), None
    if people.items is not None:
        x, items = x[:, :0], people.items[x[:, 0].astype(int)].tolist()
    digest = hashlib.sha256(json.dumps([x.shape, owners, items]).encode())
    for values in (people.y, x, people.sample_weight):
        if values is not None:
            digest.update(np.ascontiguousarray(values, dtype="<f8").ravel().data)
    return digest.hexdigest()
