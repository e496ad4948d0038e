"""Workbooks: .xlsx, .xls and .ods."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, islice, repeat

import numpy as np
import python_calamine as calamine

from .cells import Cell, as_cell, quoted_list, tidy
from .grid import Column, Grid
from .header import HEAD, column_names, find_header, resolve
from .limits import check_limit
from .markup import Area, ods_areas, uncalculated_cells, xlsx_extent
from .problems import readable


def read_workbook(data: bytes, path: str, asked: Sequence[str], sheet: str | None) -> Grid:
    """Read `sheet`, or else the one visible sheet that has the columns asked for."""
    with readable(path, "a workbook"):
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        size = sum(part.file_size for part in archive.infolist()) if archive else 0
        check_limit(size, "bytes", "the unpacked workbook", "Save the sheet as CSV.")
        book = calamine.load_workbook(io.BytesIO(data))
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        visible = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        names = visible or [sheets[0].name]
    if sheet is not None:
        names = [resolve(sheet, [s.name for s in sheets], "sheet", "sheet")]

    load = lru_cache(1)(partial(_load, book, archive))
    with readable(path, "a workbook"):
        headers = {n: find_header(list(islice(_records(*load(n)), HEAD)), asked) for n in names}
    name = max(headers, key=headers.__getitem__)
    rivals = [other for other in names if headers[other][:2] == (headers[name].found, True)]
    if len(rivals) > 1:
        raise ValueError(
            f"the sheets {quoted_list(rivals)} each have a column {asked[0]!r}. "
            "Choose one with the option `sheet`."
        )
    at = -headers[name].above
    check_limit(_height(*load(name)) - at - 1, "rows", f"the sheet {name!r}")
    records = islice(_records(*load(name)), at, None)
    header = column_names(next(records, []))
    body = {i: row for i, row in enumerate(records, at + 2) if any(map(tidy, row[: len(header)]))}
    columns = {n: Column(n, [row[j] for row in body.values()]) for j, n in enumerate(header)}
    remarks = [f"The table is on the sheet {name!r}."] * (len(sheets) > 1)
    return Grid(columns, np.array(list(body), dtype=np.intp), remarks=remarks)


def _load(
    book: calamine.CalamineWorkbook, archive: zipfile.ZipFile | None, name: str
) -> tuple[calamine.CalamineSheet, list[Area]]:
    """A sheet, and the areas to fill in it. An .xls file is not an archive."""
    subject = f"the sheet {name!r}"
    fix = "Delete any stray cell far from the table, or keep fewer rows."
    ods = archive is not None and "content.xml" in archive.namelist()
    if archive and not ods:
        height, width = xlsx_extent(archive, name)
        extent = f"{subject}, to row {height:,} and column {width:,},"
        check_limit(height * width, "cells", extent, fix)
    page = book.get_sheet_by_name(name, load_merged_cells=not ods)
    areas = (ods_areas if ods else uncalculated_cells)(archive, name) if archive else []
    areas += [] if ods else [Area(*a, *b) for a, b in page.merged_cell_ranges]
    check_limit(_height(page, areas) * page.width, "cells", subject, fix)
    return page, areas


def _height(page: calamine.CalamineSheet, areas: list[Area]) -> int:
    """The number of the last row. To calamine, one of formulas with no results is empty."""
    return 1 + max([page.end[0] if page.end else -1, *(area.top for area in areas if area.value)])


def _records(page: calamine.CalamineSheet, areas: list[Area]) -> Iterator[list[Cell]]:
    """The sheet's rows from A1, with every cell of each area filled."""
    if page.start is None:
        return
    waiting, active = sorted(areas, key=lambda area: area.top)[::-1], []
    rows: Iterator[Sequence[object]] = page.iter_rows(preserve_errors=True)
    rows = islice(chain(rows, repeat([""] * page.width)), _height(page, areas))
    for i, values in enumerate(rows):
        row: list[Cell] = [""] * page.start[1]  # calamine leaves out empty columns, but not rows
        row += [v.value if isinstance(v, calamine.CellError) else as_cell(v) for v in values]
        while waiting and waiting[-1].top == i:
            if (area := waiting.pop()).left < len(row):
                row[area.left] = area.value or row[area.left]
                active.append(area._replace(value=row[area.left]))
        active = [area for area in active if area.bottom >= i]
        for area in active:
            row[area.left : area.right + 1] = [area.value] * len(row[area.left : area.right + 1])
        yield row
