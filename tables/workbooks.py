"""Workbooks: .xlsx, .xls and .ods. Their XML gives what calamine does not tell."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache, reduce
from itertools import chain, islice, repeat
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

import numpy as np
import python_calamine as calamine

from .cells import UNCALCULATED, Cell, as_cell, quoted_list, tidy
from .columns import Column, Grid, column_names, resolve
from .problems import check_limit, is_failure, readable
from .rows import HEAD, find_header

_FILLED = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[fvi]')


class _Area(NamedTuple):
    """A rectangle of cells, counted from 0, that all hold `value`, or else what the first holds."""

    top: int
    left: int
    bottom: int
    right: int
    value: Cell = ""


def read_workbook(data: bytes, path: str, asked: Sequence[str], sheet: str | None) -> Grid:
    """Read `sheet`, or else the one visible sheet that has the columns asked for."""
    with readable(path, "a workbook"):
        archive = ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        size = sum(part.file_size for part in archive.infolist()) if archive else 0
        check_limit(size, "bytes", "the unpacked workbook", "Save the sheet as CSV.")
        book = calamine.load_workbook(io.BytesIO(data))
        sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        visible = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        names = visible or [sheets[0].name]
    if sheet is not None:
        names = [resolve(sheet, [s.name for s in sheets], "sheet", "sheet")]

    @lru_cache(1)
    def load(name: str) -> tuple[calamine.CalamineSheet, list[_Area]]:
        with readable(path, "a workbook"):
            return _load(book, archive, name)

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
    book: calamine.CalamineWorkbook, archive: ZipFile | None, name: str
) -> tuple[calamine.CalamineSheet, list[_Area]]:
    """A sheet, and the areas to fill in it. An .xls file is not an archive."""
    subject = f"the sheet {name!r}"
    fix = "Delete any stray cell far from the table, or keep fewer rows."
    ods = archive is not None and "content.xml" in archive.namelist()
    if archive and not ods:
        height, width = _xlsx_extent(archive, name)
        extent = f"{subject}, to row {height:,} and column {width:,},"
        check_limit(height * width, "cells", extent, fix)
    page = book.get_sheet_by_name(name, load_merged_cells=not ods)
    areas = (_ods_areas if ods else _uncalculated_cells)(archive, name) if archive else []
    areas += [] if ods else [_Area(*a, *b) for a, b in page.merged_cell_ranges]
    check_limit(_height(page, areas) * page.width, "cells", subject, fix)
    return page, areas


def _height(page: calamine.CalamineSheet, areas: list[_Area]) -> int:
    """The number of the last row. To calamine, one of formulas with no results is empty."""
    return 1 + max([page.end[0] if page.end else -1, *(area.top for area in areas if area.value)])


def _records(page: calamine.CalamineSheet, areas: list[_Area]) -> Iterator[list[Cell]]:
    """The sheet's rows from A1, with every cell of each area filled."""
    if page.start is None:
        return
    waiting, active = sorted(areas, key=lambda area: area.top)[::-1], []
    rows = islice(chain(_values(page), repeat([""] * page.width)), _height(page, areas))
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


def _values(page: calamine.CalamineSheet) -> Iterator[Sequence[object]]:
    """The sheet's rows as calamine gives them. It converts dates and durations only now."""
    done = 0
    try:
        for row in page.iter_rows(preserve_errors=True):
            done += 1
            yield row
    except BaseException as error:
        if isinstance(error, MemoryError) or not is_failure(error):
            raise
        raise ValueError(
            f"row {done + 1} of the sheet {page.name!r} holds an impossible date or duration "
            f"({error}). Correct or empty that cell, or format it as a number."
        ) from None


def _sheet_part(archive: ZipFile, sheet: str) -> str:
    """The name of an .xlsx sheet's XML in the archive."""
    book, links = (
        [_attributes(element) for element in fromstring(archive.read(part)).iter()]
        for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    link = next(tag["id"] for tag in book if tag.get("name") == sheet and "id" in tag)
    target = next(tag["Target"] for tag in links if tag.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _xlsx_extent(archive: ZipFile, sheet: str) -> tuple[int, int]:
    """The last row and column with a value. Calamine takes memory for every cell up to them."""
    letters, row = {b""}, b"0"
    for cell in _FILLED.finditer(archive.read(_sheet_part(archive, sheet))):
        letters.add(cell[1])
        row = cell[2]
    return int(row), max(_column_number(column.decode()) for column in letters)


def _uncalculated_cells(archive: ZipFile, sheet: str) -> list[_Area]:
    """The formulas of an .xlsx sheet whose results were never worked out.

    A program that writes formulas saves no result for them, or saves 0 for each and asks for a
    calculation when the workbook is opened.
    """
    part = _sheet_part(archive, sheet)
    if not re.search(rb"[<:]f[ />]", archive.read(part)):
        return []
    pending = re.search(rb"fullCalcOnLoad=.(1|true)", archive.read("xl/workbook.xml"))
    lost, zeros, calculated, i = [], [], set(), -1
    for row in _elements(archive, part, "row"):
        i, j = int(row.get("r", i + 2)) - 1, -1
        for cell in row:
            j = (_column_number(cell.get("r", "").rstrip("0123456789")) or j + 2) - 1
            if cell.find("{*}f") is None:
                continue
            saved = cell.findtext("{*}v")
            if not saved and cell.get("t", "n") == "n":
                lost.append((i, j))
            elif pending and saved == "0":
                zeros.append((i, j))
            else:
                calculated.add(j)
    lost += [(i, j) for i, j in zeros if j not in calculated]
    return [_Area(i, j, i, j, UNCALCULATED) for i, j in lost]


def _ods_areas(archive: ZipFile, sheet: str) -> list[_Area]:
    """The merged cells of an .ods sheet, and its formulas that failed or have no result."""
    if not re.search(rb"-spanned=|:formula=", archive.read("content.xml")):
        return []
    areas: list[_Area] = []
    i = 0
    for row in _elements(archive, "content.xml", "table-row", "table"):
        if row.tag.endswith("}table"):
            if _attributes(row).get("name") == sheet:
                break
            areas, i = [], 0
            continue
        j = 0
        for cell in row:
            said, value = _attributes(cell), ""
            down, across = (int(said.get(f"number-{w}-spanned", 1)) for w in ("rows", "columns"))
            if "formula" in said and said.get("value-type", "error") == "error":
                value = "".join(cell.itertext()).strip() or UNCALCULATED
            if value or down * across > 1:
                areas.append(_Area(i, j, i + down - 1, j + across - 1, value))
            j += int(said.get("number-columns-repeated", 1))
        i += int(_attributes(row).get("number-rows-repeated", 1))
    return areas


def _elements(archive: ZipFile, part: str, *tags: str) -> Iterator[Element]:
    """Each element with one of the `tags`, as it ends. Only one is held in memory."""
    with archive.open(part) as file:
        for _, element in iterparse(file):
            if element.tag.rpartition("}")[2] in tags:
                yield element
                element.clear()


def _column_number(letters: str) -> int:
    return reduce(lambda number, letter: 26 * number + ord(letter) - 64, letters, 0)


def _attributes(element: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.items()}
