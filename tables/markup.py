"""What calamine does not tell: a sheet's size in advance, lost results, merged cells in .ods."""

import re
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from .cells import UNCALCULATED, Cell

_FILLED = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*><[fvi]')


class Area(NamedTuple):
    """A rectangle of cells, counted from 0, that all hold `value`, or else what the first holds."""

    top: int
    left: int
    bottom: int
    right: int
    value: Cell = ""


def _sheet_part(archive: ZipFile, sheet: str) -> str:
    """The name of an .xlsx sheet's XML in the archive."""
    book, links = (
        [_attributes(element) for element in fromstring(archive.read(part)).iter()]
        for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels")
    )
    link = next(tag["id"] for tag in book if tag.get("name") == sheet and "id" in tag)
    target = next(tag["Target"] for tag in links if tag.get("Id") == link)
    return target[1:] if target.startswith("/") else f"xl/{target}"


def xlsx_extent(archive: ZipFile, sheet: str) -> tuple[int, int]:
    """The last row and column with a value. Calamine takes memory for every cell up to them."""
    letters, row = {b""}, b"0"
    for cell in _FILLED.finditer(archive.read(_sheet_part(archive, sheet))):
        letters.add(cell[1])
        row = cell[2]
    return int(row), max(_column_number(column.decode()) for column in letters)


def uncalculated_cells(archive: ZipFile, sheet: str) -> list[Area]:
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
    return [Area(i, j, i, j, UNCALCULATED) for i, j in lost]


def ods_areas(archive: ZipFile, sheet: str) -> list[Area]:
    """The merged cells of an .ods sheet, and its formulas that failed or have no result."""
    if not re.search(rb"-spanned=|:formula=", archive.read("content.xml")):
        return []
    areas: list[Area] = []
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
                areas.append(Area(i, j, i + down - 1, j + across - 1, value))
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
