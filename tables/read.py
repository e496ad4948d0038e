"""`read_table`: from a file or DataFrame to a population."""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from ..agents import Population
from ..games.arrays import Array, Indices
from .blanks import complete_rows
from .cells import quoted_list
from .features import design, holds_dates, why_not_a_feature
from .grid import Request
from .header import resolve
from .names import Names, read_names
from .numeric import Numbers, read_numbers
from .sources import read_grid
from .table import ByColumn, Table
from .totals import count_data_rows

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    source: "str | os.PathLike[str] | pd.DataFrame",
    label: str,
    features: Iterable[str] | None = None,
    agent: str | None = None,
    item: str | None = None,
    exclude: Iterable[str] = (),
    sheet: str | None = None,
    decimal: str | None = None,
    drop_incomplete: bool = False,
) -> Table:
    """Read a population from a local CSV, TSV, text or .xlsx file, or from a DataFrame.

    Args:
        label: The column that agents report.
        features: The columns to predict from; text becomes indicator columns. By default, every
            numeric column but row numbers and identifiers. `[]` means none.
        agent: The column that says whose row it is. By default each row is an agent.
        item: The column of shared items, given instead of features.
        exclude: Columns not to use as features.
        sheet: A workbook's sheet, by name. By default, the one that has the columns.
        decimal: "." or ",". By default, the mark that the table's own numbers show.
        drop_incomplete: Leave out rows with blanks even if that removes a whole agent, or more
            than a quarter of the table.

    Whatever cannot be read with confidence is a ValueError that names the place and the fix.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"`decimal` must be '.' or ',', not {decimal!r}.")
    if label is None:
        raise ValueError("`label` must name the column that agents report.")
    given = {"label": label, "agent": agent, "item": item}
    given_roles = {role: str(name) for role, name in given.items() if name is not None}
    wanted, unwanted = _names(features), _names(exclude)
    if item is not None and wanted:
        raise ValueError("give `item` or `features`, not both: shared items replace features.")
    asked = [*given_roles.values(), *wanted, *unwanted]
    as_text = asked[1 : len(given_roles)]
    grid = read_grid(
        source, Request(asked, as_text, None if sheet is None else str(sheet), decimal)
    )

    header = list(grid.columns)
    roles = {role: resolve(name, header, role) for role, name in given_roles.items()}
    wanted = [resolve(name, header, "features") for name in wanted]
    unwanted = [resolve(name, header, "exclude") for name in unwanted]
    label, agent, item = roles["label"], roles.get("agent"), roles.get("item")
    if len(set(roles.values())) < len(roles):
        raise ValueError("`label`, `agent` and `item` must name different columns.")
    if label in wanted + unwanted:
        raise ValueError(f"{label!r} is the label, so it cannot be in `features` or `exclude`.")
    if not len(grid.rows):
        raise ValueError("the table has a header but no rows of data below it.")

    table = read_numbers(grid, decimal)
    with np.errstate(over="ignore", invalid="ignore"):  # a sum that overflows is no total
        rows = grid.rows[: count_data_rows(table, grid.rows, label)]
    table = {name: numbers.first(len(rows)) for name, numbers in table.items()}

    unused = {name: role for role, name in roles.items() if name not in wanted}
    for name in header:
        if name in unwanted:
            unused.setdefault(name, "excluded")
        elif features is not None or item is not None:
            if name not in wanted:
                unused.setdefault(name, "not named as a feature")
        elif name not in unused and (why := why_not_a_feature(table[name], name == header[0])):
            unused[name] = why
    chosen = [name for name in dict.fromkeys(wanted or header) if name not in unused]

    y = table[label].checked(rows)
    named = {name: read_names(grid.columns[name], rows) for name in (agent, item) if name}
    inputs = {name: named.get(name) or _feature(table[name], rows) for name in chosen}
    agents = named[agent] if agent else None
    kept, blanks = complete_rows({label: y, **named, **inputs}, agents, chosen, drop_incomplete)
    names, x, baselines = design(inputs, kept)

    remarks = [f"The table is on the sheet {grid.sheet!r}."] if grid.sheet else []
    if skipped := grid.rows[len(rows) :].tolist():
        remarks.append(f"Totals or notes below the data were skipped: row {quoted_list(skipped)}.")
    del grid, table, inputs  # the text of a large file, freed before the population is built

    y, rows, left_out = y[kept], rows[kept], len(rows) - len(kept)
    rows.flags.writeable = False
    owners, items = (named[name].of(kept) if name else None for name in (agent, item))
    return Table(
        people=Population(y=y, x=x if names else None, owner=owners, item=items),
        label=label,
        features=tuple(names),
        agent=agent,
        item=item,
        rows=rows,
        left_out=left_out,
        left_out_by_column=ByColumn(blanks),
        unused=ByColumn({n: unused[n] for n in header if n in unused and n != label}),
        baselines=ByColumn(baselines),
        fingerprint=_fingerprint(y, x, owners, items),
        _remarks=tuple(remarks),
    )


def _names(option: object) -> list[str]:
    """An option's column names. A single name need not be in a list."""
    if option is None:
        return []
    many = isinstance(option, Iterable) and not isinstance(option, str)
    return [str(name) for name in option] if many else [str(option)]  # type: ignore[attr-defined]


def _feature(numbers: Numbers, rows: Indices) -> Array | Names:
    if not (numbers.text or numbers.column.categorical):
        return numbers.checked(rows, " To do without the column, name it in the option `exclude`.")
    if holds_dates(numbers):
        raise ValueError(
            f"column {numbers.column.name!r} holds dates. Add a column of numbers for a trend "
            "(such as days since the start) or of names for seasons, and name that in `features`."
        )
    return read_names(numbers.column, rows)


def _fingerprint(y: Array, x: Array, owners: list[str] | None, items: list[str] | None) -> str:
    digest = hashlib.sha256(json.dumps([x.shape, owners, items]).encode())
    for values in (y, x):
        digest.update(np.ascontiguousarray(values, dtype="<f8").ravel().data)
    return digest.hexdigest()
