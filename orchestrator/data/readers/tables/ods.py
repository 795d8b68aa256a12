"""What the XML of an .ods file says about its cells, beyond their values."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from . import summed
from .markup import Markup, Place

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_KIND = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_MARKED = re.compile(rb'rows-spanned|:formula=|"percentage"|:visibility=')

Range = tuple[Place, Place]


def is_ods(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as archive:
        return "content.xml" in archive.namelist()


def of_sheet(file: Path, name: str, height: int) -> tuple[list[Range], Markup]:
    """Its merged ranges, and the rest. The sheet's values end within `height` rows."""
    with zipfile.ZipFile(file) as archive:
        xml = archive.read("content.xml")
    ranges: list[Range] = []
    marks = Markup()
    if not _MARKED.search(xml):
        return ranges, marks
    for row, element in _rows(ElementTree.fromstring(xml), name, height):
        if element.get(f"{_TABLE}visibility") in ("collapse", "filter"):
            marks.hidden_rows.append(row)
        for column, cell in _cells(element):
            spanned = int(cell.get(f"{_TABLE}number-rows-spanned", 1))
            if spanned > 1:
                ranges.append(((row, column), (row + spanned - 1, column)))
            _mark(marks, cell, row, column)
    return ranges, marks


def _rows(content: ElementTree.Element, name: str, height: int) -> Iterator[tuple[int, ElementTree.Element]]:
    for sheet in content.iter(f"{_TABLE}table"):
        if sheet.get(f"{_TABLE}name") != name:
            continue
        start = 0
        for element in sheet.iter(f"{_TABLE}table-row"):
            end = start + int(element.get(f"{_TABLE}number-rows-repeated", 1))
            for row in range(start, min(end, height)):
                yield row, element
            start = end


def _cells(row: ElementTree.Element) -> Iterator[tuple[int, ElementTree.Element]]:
    """Those that have a value or a formula."""
    start = 0
    for cell in row:
        end = start + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        if cell.get(_KIND) or cell.get(f"{_TABLE}formula"):
            for column in range(start, end):
                yield column, cell
        start = end


def _mark(marks: Markup, cell: ElementTree.Element, row: int, column: int) -> None:
    if cell.get(_KIND) == "percentage":
        marks.percentages.add((row, column))
    formula = cell.get(f"{_TABLE}formula")
    if not formula:
        return
    if not cell.get(_KIND) and not len(cell):
        marks.uncalculated.append((row, column))
    as_in_excel = re.sub(r"[\[\].$ ]", "", formula.partition("=")[2]).replace(";", ",").upper()
    if summed.adds_up_rows(as_in_excel, _letters(column), row + 1):
        marks.summed_rows.add(row)


def _letters(column: int) -> str:
    before = _letters(column // 26 - 1) if column >= 26 else ""
    return before + chr(ord("A") + column % 26)
