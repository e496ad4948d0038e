"""Excel workbooks (.xlsx)."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from .cells import UNCALCULATED, Cell, as_cell, quoted_list
from .grid import Grid, collect
from .header import HEAD, find_header, resolve
from .limits import check_limit


def read_workbook(path: Path, asked: Sequence[str], sheet: str | None) -> Grid:
    """Read `sheet`, or else the one visible sheet that has the columns asked for."""
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # of styles and such, never of values
        with _damage(path):
            size = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
        check_limit(size, "bytes", "the unpacked workbook", "Save the sheet as CSV.")
        load = cache(lambda saved: load_workbook(file, read_only=True, data_only=saved))

        def records(name: str) -> Iterator[list[Cell]]:
            with _damage(path):
                yield from _records(load, name)

        with _damage(path):
            states = {page.title: page.sheet_state for page in load(False).worksheets}
            names = [name for name in states if states[name] == "visible"] or [next(iter(states))]
        if sheet is not None:
            names = [resolve(sheet, list(states), "sheet", "sheet")]
        headers = {name: find_header(list(islice(records(name), HEAD)), asked) for name in names}
        name = max(headers, key=headers.__getitem__)
        rivals = [other for other in names if headers[other][:2] == (headers[name].found, True)]
        if len(rivals) > 1:
            raise ValueError(
                f"the sheets {quoted_list(rivals)} each have a column {asked[0]!r}. "
                "Choose one with the option `sheet`."
            )
        columns, rows = collect(records(name), -headers[name].above, text=False)
    return Grid(columns, rows, sheet=name if len(states) > 1 else None)


def _records(load: Any, name: str) -> Iterator[list[Cell]]:
    """The sheet's rows. Saved results take a second pass, made only as far as formulas go."""

    def rows(saved: bool) -> Iterator[tuple[int, Any]]:
        page = load(saved)[name]
        page.reset_dimensions()  # some programs state a wrong size, which would cut the table
        yield from enumerate(page.iter_rows())

    results = rows(saved=True)
    for i, row in rows(saved=False):
        values = [cell.value for cell in row]
        if formulas := [j for j, cell in enumerate(row) if cell.data_type == "f"]:
            saved = next(other for k, other in results if k == i)
            for j in formulas:
                lost = saved[j].value is None and saved[j].data_type == "n"
                values[j] = UNCALCULATED if lost else saved[j].value
        yield [as_cell(value) for value in values]


@contextmanager
def _damage(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl has no exception of its own for a damaged file
        raise ValueError(
            f"{path} is damaged, or is not an .xlsx workbook ({error}). "
            "Open it in a spreadsheet and save it as .xlsx or CSV."
        ) from None
