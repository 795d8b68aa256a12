"""A result table as CSV or Excel. Text that starts like a formula stays text."""

import csv
import datetime
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from orchestrator.core.elements import as_text
from orchestrator.core.events import ResultTable
from orchestrator.errors import UsageError
from orchestrator.transcript.checkpoints import CheckpointStore, open_regular

MOST_SHEET_ROWS, LONGEST_SHEET_CELL = 1_048_575, 32_767  # Excel's own limits
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")


def as_csv(table: ResultTable, session: Path) -> str:
    """With a byte order mark, without which Excel misreads UTF-8. An apostrophe keeps a cell from being a formula."""
    writer = csv.writer(text := io.StringIO())
    for row in _rows(table, session):
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_SIGNS) else cell for cell in row
        )
    return f"\ufeff{text.getvalue()}"


def as_workbook(table: ResultTable, session: Path) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if table.total_rows > MOST_SHEET_ROWS:
        raise UsageError(f"A sheet cannot hold {table.total_rows:,} rows. Save the table as CSV.")
    rows = _rows(table, session)
    if any(isinstance(value, str) and len(value) > LONGEST_SHEET_CELL for row in rows for value in row):
        raise UsageError(f"A sheet's cell cannot hold over {LONGEST_SHEET_CELL:,} characters. Save the table as CSV.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Result")

    def cell(value: Any) -> Any:
        is_long_number = isinstance(value, int) and abs(value) >= 10**15  # Excel would round it
        if not (isinstance(value, str) or is_long_number or getattr(value, "tzinfo", None)):
            return value
        written = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", str(value)))
        written.data_type = "s"
        return written

    for row in rows:
        sheet.append([*map(cell, row)])
    book.save(file := io.BytesIO())
    return file.getvalue()


def all_rows(table: ResultTable, session: Path) -> Sequence[Sequence[Any]]:
    """From the session's store if it has them. Raises UsageError if only some were kept."""
    import pyarrow.parquet

    rows: Sequence[Sequence[Any]] = table.rows
    try:
        with open_regular(CheckpointStore(session).path(table.stored)) as file:
            rows = list(zip(*(column.to_pylist() for column in pyarrow.parquet.read_table(file).columns), strict=True))
    except OSError:
        if len(rows) < table.total_rows:
            raise UsageError(f"Only {len(rows):,} of the {table.total_rows:,} rows were kept. Query fewer.") from None
    return [[*map(_plain, row)] for row in rows]


def _rows(table: ResultTable, session: Path) -> list[Sequence[Any]]:
    return [table.columns, *all_rows(table, session)]


def _plain(value: Any) -> Any:
    if isinstance(value, datetime.datetime) and not value.tzinfo and value.time() == datetime.time():
        return value.date()
    return as_text(value) if isinstance(value, list | dict | bytes) else value
