"""Tables that are grids of cells: the sheets of a workbook, and the tables of a web page."""

import functools
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from ..files import Refused, check_zip, has, need, text_of
from . import layout, tidy
from .reading import Parts, Reading

MOST_CELLS = 50_000_000  # in the rectangle from A1 to a sheet's last value

Merged = Sequence[tuple[tuple[int, int], tuple[int, int]]]  # the first and last cell of each range, as row and column

_read_excel = pd.read_excel
_WIDE_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{2,3})\d+"[^>]*[^/]>')
_FORMULA_WITHOUT_VALUE = re.compile(rb"f>(?:<v ?/>|<v></v>)?</c>")


def in_workbook(file: Path) -> Parts:
    """Visible sheets that hold a table come first. Empty ones are left out."""
    if not has("python_calamine"):
        if file.suffix.lower() not in (".xlsx", ".xlsm") and not has("xlrd"):
            need("python_calamine", "python-calamine")
        grids = _read_excel(file, None, header=None, dtype=object, keep_default_na=False)
        ordered = sorted(grids, key=lambda name: min(grids[name].shape) < 2)
        return {name: functools.partial(_table, grids[name], ()) for name in ordered if not grids[name].empty}

    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_blank_formulas = zipfile.is_zipfile(file) and _inspect(file)
    with file.open("rb") as data, CalamineWorkbook.from_filelike(data) as book:
        listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        hidden = {sheet.name for sheet in listed if sheet.visible != SheetVisibleEnum.Visible}
        sheets = {sheet.name: book.get_sheet_by_name(sheet.name) for sheet in listed}

    def read(name: str, reading: Reading) -> Any:
        sheet = sheets[name]
        _check_size(sheet.total_height, sheet.total_width)
        if name in hidden:
            reading.note(f"the sheet {name!r} is hidden")
        if has_blank_formulas:
            reading.note("some formulas have no stored value, and read as gaps. Open and save it in a spreadsheet")
        nrows = None if reading.nrows is None else reading.nrows + layout.SAMPLED_ROWS
        grid = pd.DataFrame(sheet.to_python(skip_empty_area=False, nrows=nrows), dtype=object)
        return _table(grid, sheet.merged_cell_ranges or (), reading)

    ordered = sorted(sheets, key=lambda name: (name in hidden, min(sheets[name].height, sheets[name].width) < 2))
    return {name: functools.partial(read, name) for name in ordered if sheets[name].start}


def in_page(file: Path, encoding: str | None) -> Parts:
    """By caption or id, or else by number. Tables that only lay out other tables are passed over."""
    need("lxml", "lxml")
    from lxml import html

    text = file.read_text(encoding) if encoding else text_of(file.read_bytes())
    page = html.document_fromstring(text.encode(), html.HTMLParser(encoding="utf-8"))
    tables = page.xpath("//table[not(.//table) and .//tr[normalize-space()]]")
    titles = [table.xpath("normalize-space(caption)") or table.get("id") for table in tables]
    names = layout.distinct([title or f"table {number}" for number, title in enumerate(titles, 1)])
    return {name: functools.partial(_page_table, table) for name, table in zip(names, tables, strict=True)}


def _page_table(table: Any, reading: Reading) -> Any:
    for element in table.iter("th", "thead"):  # so that pandas leaves the header to us
        element.tag = "td" if element.tag == "th" else "tbody"
    source = ElementTree.tostring(table, "unicode", method="html")
    read = functools.partial(pd.read_html, flavor="lxml", keep_default_na=False, thousands=None)
    columns = read(io.StringIO(source))[0].columns
    reading.is_unusual = True
    return _table(read(io.StringIO(source), converters=dict.fromkeys(columns, str))[0].astype(object), (), reading)


def _table(grid: Any, merged: Merged, reading: Reading) -> Any:
    top = grid.head(layout.SAMPLED_ROWS).fillna("").map(tidy.as_text).to_numpy().tolist()
    rows = [row[:1] if len(row) > 2 and len(set(row)) == 1 else row for row in top]  # a title that spans the table
    header = layout.header_of(rows, reading)
    if header.start:
        reading.note(f"the table starts on row {header.start + 1}")
    cells = grid.to_numpy(copy=True)
    downwards = [(first, last) for first, last in merged if header.end <= first[0] < min(last[0], len(cells) - 1)]
    for (row, column), (last_row, _) in downwards:
        if column < cells.shape[1]:
            cells[row : last_row + 1, column] = cells[row, column]
    if downwards:
        reading.note("a cell that is merged over several rows gives its value to each of them")
    body = pd.DataFrame(cells[header.end :][: reading.nrows], dtype=object)
    frame = tidy.table(body, [*header.names, *[""] * (body.shape[1] - len(header.names))], reading)
    if header.end - header.start == 1:  # a heading that is a number or a date keeps its type, as in pandas
        own = {tidy.as_text(cell): cell for cell in cells[header.start] if not isinstance(cell, str)}
        frame = frame.rename(columns={name: _whole(cell) for name, cell in own.items()})
    return frame


def _whole(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _inspect(file: Path) -> bool:
    """Refuse a sheet that the parser could not hold. Returns whether any formula has no stored value."""
    has_blank_formulas = False
    with zipfile.ZipFile(file) as archive:
        check_zip(archive)
        for name in archive.namelist():
            if "sheet" in name.lower() and name.endswith(".xml"):
                xml = archive.read(name)
                has_blank_formulas |= bool(_FORMULA_WITHOUT_VALUE.search(xml))
                last_row = re.search(rb'r="[A-Z]+(\d+)"', xml[max(xml.rfind(b"<c ", 0, xml.rfind(b"</c>")), 0) :][:200])
                if last_row and int(last_row[1]) * 16_384 > MOST_CELLS:
                    widest = max(_WIDE_CELL.findall(xml), key=lambda letters: (len(letters), letters), default=b"A")
                    _check_size(int(last_row[1]), functools.reduce(lambda n, letter: n * 26 + letter - 64, widest, 0))
    return has_blank_formulas


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise Refused(
            f"a sheet spans {rows:,} rows and {columns:,} columns, and the limit is {MOST_CELLS:,} cells. "
            "Delete any stray cell far from the table, or save it as CSV"
        )
