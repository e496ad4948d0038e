"""Workbooks: .xlsx, .xls and .ods."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice, repeat

import python_calamine as calamine

from .cells import Cell, as_cell, quoted_list
from .grid import Grid, collect
from .header import HEAD, find_header, resolve
from .limits import check_limit
from .markup import Area, ods_areas, uncalculated_cells, xlsx_extent
from .problems import readable


def read_workbook(data: bytes, path: str, asked: Sequence[str], sheet: str | None) -> Grid:
    """Read `sheet`, or else the one visible sheet that has the columns asked for."""
    with readable(path, "a workbook"):
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
    parts = {part.filename: part.file_size for part in archive.infolist()} if archive else {}
    check_limit(sum(parts.values()), "bytes", "the unpacked workbook", "Save the sheet as CSV.")
    ods = "content.xml" in parts
    with readable(path, "a workbook"):
        book = calamine.load_workbook(io.BytesIO(data))
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        visible = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        names = visible or [sheets[0].name]
    if sheet is not None:
        names = [resolve(sheet, [s.name for s in sheets], "sheet", "sheet")]

    @lru_cache(1)
    def load(name: str) -> tuple[calamine.CalamineSheet, list[Area]]:
        subject, fix = (
            f"the sheet {name!r}",
            "Delete any stray cell far from the table, or keep fewer rows.",
        )
        with readable(path, "a workbook"):
            height, width = xlsx_extent(archive, name) if archive and not ods else (0, 0)
        check_limit(
            height * width, "cells", f"{subject}, to row {height:,} and column {width:,},", fix
        )
        with readable(path, "a workbook"):
            page = book.get_sheet_by_name(name, load_merged_cells=not ods)
            areas = [] if ods else [Area(*a, *b) for a, b in page.merged_cell_ranges]
            if archive:
                areas[:0] = (ods_areas if ods else uncalculated_cells)(archive, name)
        check_limit(_height(page, areas) * page.width, "cells", subject, fix)
        return page, areas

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
    grid = collect(next(records, []), records, at + 2, text=False)
    grid.remarks += [f"The table is on the sheet {name!r}."] * (len(sheets) > 1)
    return grid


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
