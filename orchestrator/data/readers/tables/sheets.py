"""Tables that are grids of cells: the sheets of a workbook, and the tables of a web page."""

import functools
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from ..files import Refused, check_zip, has, need, text_of
from . import columns, layout, markup, merged, ods, tidy, xls, xlsb
from .markup import Markup
from .merged import Merged
from .reading import Doubt, OtherReading, Parts, Reading

MOST_CELLS = 50_000_000  # in the rectangle from A1 to a sheet's last value

_read_excel = pd.read_excel
_TAG = "\ue000[0-9]+\ue000"  # a character of no script sets it apart
_WIDE_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{2,3})\d+"[^>]*[^/]>')


def in_workbook(file: Path) -> Parts:
    """Visible sheets that hold a table come first. Empty ones are left out."""
    if not has("python_calamine"):
        is_xlsx = file.suffix.lower() in (".xlsx", ".xlsm")
        if not is_xlsx and not has("xlrd"):
            need("python_calamine", "python-calamine")
        engine = "openpyxl" if is_xlsx and zipfile.is_zipfile(file) else None
        grids = _read_excel(file, None, engine=engine, header=None, dtype=object, keep_default_na=False)
        ordered = sorted(grids, key=lambda name: min(grids[name].shape) < 2)
        filled = [name for name in ordered if not grids[name].empty]
        return {name: functools.partial(_sheet_table, file, name, grids[name], ()) for name in filled}

    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if zipfile.is_zipfile(file):
        _inspect(file)
    with file.open("rb") as data, CalamineWorkbook.from_filelike(data) as book:
        listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        hidden = {sheet.name for sheet in listed if sheet.visible != SheetVisibleEnum.Visible}
        sheets = {sheet.name: book.get_sheet_by_name(sheet.name) for sheet in listed}

    def read(name: str, reading: Reading) -> Any:
        sheet = sheets[name]
        _check_size(sheet.total_height, sheet.total_width)
        if name in hidden:
            reading.note(f"the sheet {name!r} is hidden")
        nrows = None if reading.nrows is None else reading.nrows + layout.SAMPLED_ROWS
        grid = pd.DataFrame(sheet.to_python(skip_empty_area=False, nrows=nrows), dtype=object)
        return _sheet_table(file, name, grid, sheet.merged_cell_ranges or (), reading)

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
    for number, cell in enumerate(table.xpath(".//td[@rowspan > 1]")):
        cell.text = f"\ue000{number}\ue000{cell.text or ''}"
    source = ElementTree.tostring(table, "unicode", method="html")
    read = functools.partial(pd.read_html, flavor="lxml", keep_default_na=False, thousands=None)
    labels = read(io.StringIO(source))[0].columns
    reading.is_unusual = True
    grid = read(io.StringIO(source), converters=dict.fromkeys(labels, str))[0].astype(object)
    return _table(*_with_spans(grid), Markup(), reading)


def _with_spans(grid: Any) -> tuple[Any, Merged]:
    """pandas repeats a cell that spans rows, so its repeats are known by the tag that it was given."""
    ranges = []
    for column, (_, values) in enumerate(grid.items()):
        tags = values.astype(str).str.extract(f"({_TAG})")[0]
        ranges += [((rows[0], column), (rows[-1], column)) for rows in tags.groupby(tags).indices.values()]
    return grid.replace(rf"{_TAG}\s*", "", regex=True), ranges


def _sheet_table(file: Path, name: str, grid: Any, ranges: Merged, reading: Reading) -> Any:
    if ods.is_ods(file):
        return _table(grid, *ods.of_sheet(file, name, len(grid)), reading)
    if xlsb.is_xlsb(file):
        return _table(grid, *xlsb.of_sheet(file, name), reading)
    marks = xls.of_sheet(file, name) if xls.is_xls(file) else markup.of_sheet(file, name)
    return _table(grid, ranges, marks, reading)


def _table(grid: Any, ranges: Merged, marks: Markup, reading: Reading) -> Any:
    top = grid.head(layout.SAMPLED_ROWS + (reading.header_line or 0)).fillna("").map(tidy.as_text).to_numpy().tolist()
    rows = [row[:1] if len(row) > 2 and len(set(row)) == 1 else row for row in top]  # a title that spans the table
    reading.separator = ""  # a grid has none
    header = layout.header_of(rows, reading)
    if header.start and not reading.header_line:
        reading.note(f"the table starts on row {header.start + 1}")
    cells = grid.to_numpy(copy=True)
    headings = [*header.names, *[""] * (cells.shape[1] - len(header.names))]
    names = layout.distinct(headings)
    cells = _as_shown(cells, marks, header.end)
    merged.spread(cells, ranges, header.end, names, reading)
    _settle_hidden_rows(cells, marks, header.end, reading)
    _note_percentages(cells, marks, header.end, names, reading)
    body = pd.DataFrame(cells[header.end :][: reading.nrows], dtype=object)
    frame = tidy.table(body, headings, reading, [row - header.end for row in marks.summed_rows])
    if header.end - header.start == 1:  # a heading that is a number or a date keeps its type, as in pandas
        own = {tidy.as_text(cell): cell for cell in cells[header.start] if not isinstance(cell, str)}
        frame = frame.rename(columns={name: _whole(cell) for name, cell in own.items()})
    return frame


def _as_shown(cells: Any, marks: Markup, start: int) -> Any:
    height, width = cells.shape
    for (row, column), code in marks.paddings.items():
        number = _whole(cells[row, column]) if start <= row < height and column < width else None
        if type(number) is int and number >= 0:
            cells[row, column] = markup.padded(number, code)
    # The parser's grid ends at the last stored value, and rows of formulas may follow it.
    places = [(row, column) for row, column in marks.uncalculated if row >= start and column < width]
    needed = max((row + 1 for row, _ in places), default=0)
    if needed > height:
        _check_size(needed, width)
        cells = np.vstack([cells, np.full((needed - height, width), "", dtype=object)])
    for place in places:
        cells[place] = columns.Uncalculated()
    return cells


def _settle_hidden_rows(cells: Any, marks: Markup, start: int, reading: Reading) -> None:
    hidden = [row for row in marks.hidden_rows if start <= row < len(cells) and (cells[row] != "").any()]
    if hidden and reading.keep_hidden is None:
        why = f"the sheet has hidden or filtered rows, from row {hidden[0] + 1}, and they are counted"
        reading.doubts.append(Doubt(why, others=[OtherReading("without the hidden rows", {"keep_hidden": False})]))
    elif hidden and not reading.keep_hidden:
        cells[hidden] = ""


def _note_percentages(cells: Any, marks: Markup, start: int, names: Sequence[str], reading: Reading) -> None:
    for column in {column for _, column in marks.percentages if column < len(names)}:
        rows = [row for row in range(start, len(cells)) if type(cells[row, column]) in (int, float)]
        plain = [row for row in rows if (row, column) not in marks.percentages]
        if len(plain) < len(rows) and all(abs(cells[row, column]) < 1 for row in plain):
            reading.units[names[column]] = "fraction"
            reading.note(f"column {names[column]!r} holds percentages as fractions, so that 15% is 0.15")
        elif len(plain) < len(rows):
            reading.note(f"column {names[column]!r} shows some cells as percentages, and there 15% is 0.15")


def _whole(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _inspect(file: Path) -> None:
    """Refuse a sheet that the parser could not hold."""
    with zipfile.ZipFile(file) as archive:
        check_zip(archive)
        for name in archive.namelist():
            if "sheet" in name.lower() and name.endswith(".xml"):
                xml = archive.read(name)
                last_row = re.search(rb'r="[A-Z]+(\d+)"', xml[max(xml.rfind(b"<c ", 0, xml.rfind(b"</c>")), 0) :][:200])
                if last_row and int(last_row[1]) * 16_384 > MOST_CELLS:
                    widest = max(_WIDE_CELL.findall(xml), key=lambda letters: (len(letters), letters), default=b"A")
                    _check_size(int(last_row[1]), functools.reduce(lambda n, letter: n * 26 + letter - 64, widest, 0))


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MOST_CELLS:
        raise Refused(
            f"a sheet spans {rows:,} rows and {columns:,} columns, and the limit is {MOST_CELLS:,} cells. "
            "Delete any stray cell far from the table, or save it as CSV"
        )
