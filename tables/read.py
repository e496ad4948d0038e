"""`read_table`: which columns and rows of a file or DataFrame make a population."""

import hashlib
import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..agents import Population
from ..support.arrays import Array
from ..support.figures import joined
from .cells import UNCALCULATED, YES_NO, quoted_list
from .columns import Fault, Grid, Names, Numbers, read_names, read_numbers, resolve, spelt
from .features import design, holds_categories, why_not_a_feature
from .problems import Problems
from .rows import by_column, check_codes, complete_rows, count_data_rows
from .table import FrozenDict, Table

if TYPE_CHECKING:
    from narwhals.typing import IntoDataFrame

TableSource: TypeAlias = "str | os.PathLike[str] | IntoDataFrame"
Codes: TypeAlias = Iterable[str | float] | str | float | None


def read_table(
    source: TableSource,
    label: str,
    features: Iterable[str] | None = None,
    agent: str | None = None,
    item: str | None = None,
    exclude: Iterable[str] | None = (),
    sheet: str | None = None,
    decimal: str | None = None,
    drop_incomplete: bool = False,
    *,
    missing: Codes = (),
    keep: Codes = (),
    encoding: str | None = None,
) -> Table:
    """Read a population from a file or a DataFrame.

    Column names match whatever their padding and letter case.

    Args:
        source: A pandas, Polars or Arrow frame, or a local file: CSV or other text, a workbook
            (.xlsx, .xls, .ods), Parquet, Stata or JSON. The suffix says which, and whether the
            file is compressed (.gz, .bz2, .xz, .zip).
        label: The column that agents report.
        features: The columns to predict from; text becomes indicator columns. By default, every
            numeric column but row numbers, codes and identifiers. `[]` means none.
        agent: The column that says whose row it is. By default each row is an agent.
        item: The column of shared items, such as the dives that several judges mark. It is given
            instead of features.
        exclude: Columns not to use as features.
        sheet: A workbook's sheet, by name. By default, the one visible sheet with the columns.
        decimal: "." or ",". By default, the mark that the table's own numbers show.
        drop_incomplete: Leave out rows with blanks even if that removes a whole agent, or more
            than a quarter of the table.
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
    if label is None:
        raise ValueError("`label` must name the column that agents report.")
    roles = {"label": label, "agent": agent, "item": item}
    for role, name in roles.items():
        if isinstance(name, Iterable) and not isinstance(name, str):
            kind = type(name).__name__
            raise ValueError(f"`{role}` must be the name of one column, as text, not {kind}.")
    given = {role: [] if name is None else [str(name)] for role, name in roles.items()}
    given |= {"features": _names(features), "exclude": _names(exclude)}
    if given["item"] and given["features"]:
        raise ValueError("give `item` or `features`, not both: shared items replace features.")
    asked = [name for names in given.values() for name in names]
    grid = read_grid(source, asked, None if sheet is None else str(sheet), encoding)
    given |= {"missing": _names(missing), "keep": _names(keep)}
    return _select(grid, given, features is None and item is None, decimal, drop_incomplete)


def _names(option: object) -> list[str]:
    """An option's names or values, as text. A single one need not be in a list."""
    if option is None:
        return []
    many = isinstance(option, Iterable) and not isinstance(option, str)
    return [str(name) for name in option] if many else [str(option)]  # type: ignore[attr-defined]


def _select(
    grid: Grid,
    given: dict[str, list[str]],
    choose: bool,
    decimal: str | None,
    drop_incomplete: bool,
) -> Table:
    """The table asked for, or one error with all its problems.

    `given` holds the columns or values of each option that names any. With `choose`, the features
    are the default ones.
    """
    problems, header = Problems(grid.problems), list(grid.columns)
    roles, wanted, unwanted = _find_columns(header, given, problems)
    label, agent, item = roles["label"], roles.get("agent"), roles.get("item")
    missing, real = (by_column(given[option], header, option) for option in ("missing", "keep"))
    keep = {name: spelt(values) for name, values in real.items()}
    if not len(grid.rows):
        problems.refuse()
        raise ValueError("the table has a header but no rows of data below it.")

    table, rows, remarks = read_numbers(grid, decimal), grid.rows, [*grid.remarks]
    figures = table[label].without(missing[label]).values
    if (np.isnan(figures) | np.isin(figures, (0, 1))).all():
        table[label] = table[label].reading(YES_NO)
    with problems.noting(), np.errstate(over="ignore", invalid="ignore"):  # an overflow is no total
        rows = rows[: count_data_rows(table, rows, label)]
    if skipped := grid.rows[len(rows) :].tolist():
        remarks.append(f"Totals or notes below the data were skipped: row {quoted_list(skipped)}.")
        table = {name: read.first(len(rows)) for name, read in table.items()}
    table = {name: read.without(missing[name]) for name, read in table.items()}

    unused = {name: role for role, name in roles.items() if name not in wanted}
    for name in header:
        if name in unwanted:
            unused.setdefault(name, "excluded")
        elif name in unused or name in wanted:
            continue
        elif not choose:
            unused[name] = "not named as a feature"
        elif why := why_not_a_feature(table[name], name == header[0]):
            unused[name] = why
    chosen = [name for name in dict.fromkeys(wanted or header) if name not in unused]

    numeric: dict[str, Array] = {}
    named: dict[str, Names] = {}
    blank = {}
    for name in dict.fromkeys([*roles.values(), *chosen]):
        read = table[name]
        with problems.noting():
            if name in (agent, item) or (name != label and holds_categories(read)):
                codes = [] if name in (agent, item) else missing[name]  # an agent may be 99
                named[name] = read_names(read.column, rows, codes)
                blank[name] = named[name].codes < 0
            elif name == label and (words := _only_words(read)):
                raise ValueError(
                    f"the label {label!r} holds text, such as {quoted_list(words)}. It must hold"
                    " numbers, or Yes and No. Name the column whose figures agents report, or"
                    " write its values as plain numbers."
                )
            else:
                or_else = " To do without the column, name it in the option `exclude`."
                problems += read.problems(rows, or_else * (name != label))
                numeric[name] = read.values
                if points := [f"{word!r} is {code}" for word, code in read.column.scale.items()]:
                    remarks.append(f"In {name!r}, {joined(points)}.")
                blank[name] = np.isnan(read.values) & (read.faults == Fault.NONE)
    agents = named.get(agent or "")
    with problems.noting():
        check_codes(numeric, keep, None if agents is None else agents.codes)
    with problems.noting():
        kept, blanks = complete_rows(blank, agents, chosen, drop_incomplete)
        read_well: dict[str, Array | Names] = {**numeric, **named}
        names, x, baselines = design({n: read_well[n] for n in chosen if n in read_well}, kept)
    problems.refuse()

    y, rows, left_out = numeric[label][kept], rows[kept], len(rows) - len(kept)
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
        left_out_by_column=FrozenDict(blanks),
        unused=FrozenDict({n: unused[n] for n in header if n in unused and n != label}),
        baselines=FrozenDict(baselines),
        fingerprint=_fingerprint(y, x, owners, items),
        _remarks=tuple(remarks),
    )


def _find_columns(
    header: list[str], given: dict[str, list[str]], problems: Problems
) -> tuple[dict[str, str], list[str], list[str]]:
    """The roles, the features and the columns to exclude, as the table spells them."""
    options = ("label", "agent", "item", "features", "exclude")
    found: dict[str, list[str]] = {option: [] for option in options}
    for option in options:
        for name in given[option]:
            with problems.noting():
                found[option].append(resolve(name, header, option))
    wanted, unwanted = found.pop("features"), found.pop("exclude")
    roles = {role: names[0] for role, names in found.items() if names}
    count = len(problems)
    if len(set(roles.values())) < len(roles):
        problems.append("`label`, `agent` and `item` must name different columns.")
    if (label := roles.get("label")) in wanted + unwanted:
        problems.append(f"{label!r} is the label, so it cannot be in `features` or `exclude`.")
    if len(problems) > count or any(given[role] and role not in roles for role in found):
        problems.refuse()  # without its roles, nothing can be said of the table's cells
    return roles, wanted, unwanted


def _only_words(numbers: Numbers) -> list[str]:
    """The first few cells that differ, if the column holds words and no number at all."""
    words = numbers.faults == Fault.WORD
    if not np.isnan(numbers.values).all() or (numbers.faults[~words] != Fault.NONE).any():
        return []
    return [cell for cell in dict.fromkeys(numbers.first_words()) if cell != UNCALCULATED][:3]


def _fingerprint(y: Array, x: Array, owners: list[str] | None, items: list[str] | None) -> str:
    digest = hashlib.sha256(json.dumps([x.shape, owners, items]).encode())
    for values in (y, x):
        digest.update(np.ascontiguousarray(values, dtype="<f8").ravel().data)
    return digest.hexdigest()
