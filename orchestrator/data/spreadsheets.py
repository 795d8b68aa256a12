"""Result tables as CSV or Excel. Text that starts like a formula stays text."""

import csv
import datetime
import io
import itertools
import math
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

from orchestrator.core.cells import decimals_of, shown_rows
from orchestrator.core.elements import as_text
from orchestrator.core.events import ResultTable
from orchestrator.errors import UsageError
from orchestrator.text import harmless, well_formed
from orchestrator.transcript.checkpoints import CheckpointStore, open_regular

MOST_SHEET_ROWS, LONGEST_SHEET_CELL = 1_048_575, 32_767  # Excel's own limits
_LONGEST_NAME = 31
_NOT_IN_NAMES = re.compile(r"[\\/*?:\[\]'\ufffe-\U0010ffff]")  # Excel counts the last of these twice
_WIDEST = 60  # characters
_FORMULA_SIGNS = ("=", "+", "-", "@")
# What starts with a sign and still cannot run: signs alone, a number, and a telephone number with a space in it.
_NO_FORMULA = re.compile(r"[-+]+|[=@]|[-+][\d.,]+(?:[eE][-+]?\d+|%)?|[-+](?=.*[\d)] +[\d(])[\d ()./-]+")
_EXACT_BELOW = 1e16  # from here on, a float is written with an exponent


def as_csv(table: ResultTable, session: Path) -> str:
    """With a byte order mark, without which Excel misreads UTF-8. An apostrophe keeps a cell from being a formula."""
    return "".join(csv_pieces(table, session))


def csv_pieces(table: ResultTable, session: Path) -> Iterator[str]:
    """`as_csv` a few rows at a time. It raises at once if only some rows were kept."""
    batches = _batches(table, session)
    return itertools.chain(["\ufeff", _csv_lines([table.columns])], map(_csv_lines, batches))


def _csv_lines(rows: Sequence[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_csv_cell, row) for row in rows)
    return well_formed(text.getvalue())


def _csv_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        bare = cell.strip()
        could_run = bare.startswith(_FORMULA_SIGNS) and not _NO_FORMULA.fullmatch(bare)
        return f"'{cell}" if could_run else cell
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXACT_BELOW:
        return int(cell)
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return cell


@dataclass(frozen=True, slots=True)
class Sheet:
    table: ResultTable
    name: str = "Result"  # any text, of which a name is made that Excel takes
    note: str = ""  # a comment on its first cell


def as_workbook(table: ResultTable, session: Path) -> bytes:
    """Every row of a result as an .xlsx file. `session` is the session's folder."""
    return workbook_of([Sheet(table)], session)


def workbook_of(sheets: Sequence[Sheet], session: Path) -> bytes:
    """Raises UsageError if the first table does not fit. Any other that does not says so on its sheet."""
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    for sheet in sheets:
        name = _sheet_name(sheet.name, book.sheetnames)
        try:
            rows = _rows_for_sheet(sheet.table, session)
        except UsageError as error:
            if sheet is sheets[0]:
                raise
            book.create_sheet(name).append([f"This result is left out. {error}"])
        else:
            _fill(book.create_sheet(name), sheet, rows)
    book.save(file := io.BytesIO())
    return file.getvalue()


def _rows_for_sheet(table: ResultTable, session: Path) -> Sequence[Sequence[Any]]:
    if table.total_rows > MOST_SHEET_ROWS:
        raise UsageError(f"A sheet cannot hold {table.total_rows:,} rows. Save the table as CSV.")
    rows = all_rows(table, session)
    if any(isinstance(value, str) and len(value) > LONGEST_SHEET_CELL for row in rows for value in row):
        raise UsageError(f"A sheet's cell cannot hold over {LONGEST_SHEET_CELL:,} characters. Save the table as CSV.")
    return rows


def _sheet_name(text: str, taken: Sequence[str]) -> str:
    words = _NOT_IN_NAMES.sub(" ", harmless(text))
    stem = textwrap.wrap(" ".join(words.split()) or "Result", _LONGEST_NAME)[0]
    used = {"history", *(name.casefold() for name in taken)}  # Excel keeps that name for itself
    name, number = stem, 1
    while name.casefold() in used:
        number += 1
        ending = f" ({number})"
        name = stem[: _LONGEST_NAME - len(ending)] + ending
    return name


def _fill(page: Any, sheet: Sheet, rows: Sequence[Sequence[Any]]) -> None:
    from openpyxl.comments import Comment
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    table = sheet.table
    for number, texts in enumerate(zip(table.columns, *shown_rows(table, 100), strict=True), 1):
        page.column_dimensions[get_column_letter(number)].width = min(_WIDEST, max(8, *map(len, texts)) + 3)
    page.freeze_panes = "A2"
    headings = [_cell(page, name, None) for name in table.columns]
    for heading in headings:
        heading.font = Font(bold=True)
    if sheet.note and headings:
        headings[0].comment = Comment(harmless(sheet.note), "Orchestrator", height=160, width=420)
    page.append(headings)
    decimals = decimals_of(table)
    for row in rows:
        page.append([_cell(page, value, places) for value, places in zip(row, decimals, strict=True)])


def _cell(page: Any, value: Any, decimals: int | None) -> Any:
    """A number keeps all its digits, and is only shown with `decimals`."""
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    is_long_number = isinstance(value, int) and abs(value) >= 10**15  # Excel would round it
    if isinstance(value, str) or is_long_number or getattr(value, "tzinfo", None):
        cell = WriteOnlyCell(page, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        cell.data_type = "s"
        return cell
    if decimals is None or type(value) not in (int, float, Decimal):
        return value
    is_too_coarse = value != round(value, decimals) and (not decimals or abs(value) < 10**-decimals)
    if is_too_coarse:
        return value
    cell = WriteOnlyCell(page, value)
    cell.number_format = f"#,##0.{'0' * decimals}".rstrip(".")
    return cell


def all_rows(table: ResultTable, session: Path) -> Sequence[Sequence[Any]]:
    """From the session's store if it has them. Raises UsageError if only some were kept, or they are too many."""
    if table.total_rows > MOST_SHEET_ROWS:
        raise UsageError(f"{table.total_rows:,} rows are too many to work with. Query fewer, or save them as CSV.")
    return list(itertools.chain.from_iterable(_batches(table, session)))


def _batches(table: ResultTable, session: Path) -> Iterator[list[list[Any]]]:
    try:
        file = open_regular(CheckpointStore(session).path(table.stored))
    except OSError:
        kept = len(table.rows)
        if kept < table.total_rows:
            raise UsageError(f"Only {kept:,} of the {table.total_rows:,} rows were kept. Query fewer.") from None
        return iter([_plain_rows(table.rows)])
    return _stored_batches(file)


def _stored_batches(file: BinaryIO) -> Iterator[list[list[Any]]]:
    import pyarrow.parquet

    with file:
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches():
            yield _plain_rows(zip(*(column.to_pylist() for column in batch.columns), strict=True))


def _plain_rows(rows: Iterable[Sequence[Any]]) -> list[list[Any]]:
    return [[*map(_plain, row)] for row in rows]


def _plain(value: Any) -> Any:
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, datetime.datetime) and not value.tzinfo and value.time() == datetime.time():
        return value.date()
    return as_text(value) if isinstance(value, list | dict | bytes) else value
