"""`read_table`: from a file or DataFrame to a population."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeAlias

from .table import Table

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
        keep: Values that are real, though they repeat far outside the rest as such codes do.
        encoding: A text file's encoding, such as "cp1251". By default UTF-8, UTF-16 with a
            byte-order mark, or else Windows-1252.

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
    from .selection import select  # these two load Arrow
    from .sources import read_grid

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
    return select(grid, given, features is None and item is None, decimal, drop_incomplete)


def _names(option: object) -> list[str]:
    """An option's names or values, as text. A single one need not be in a list."""
    if option is None:
        return []
    many = isinstance(option, Iterable) and not isinstance(option, str)
    return [str(name) for name in option] if many else [str(option)]  # type: ignore[attr-defined]
