"""What a row or a cell looks like, before any column has a type."""

import itertools
import re
from collections.abc import Sequence

from . import gaps

Row = Sequence[str]

_FIGURE = re.compile(r"\W{0,3}\d[\d.,/: \u00a0\u202f'T-]*\W{0,2}")
_WORDED_DATE = re.compile(r"\d\d?[ -][^\W\d]{3,9}\.?[ -]\d{2,4}|[^\W\d]{3,9}\.? \d\d?, \d{4}")
PERIOD = re.compile(r"(19|20)\d\d([-/](\d\d|(19|20)\d\d))?|\d\d?[-/.](19|20)\d\d")  # as headings are
_DATE = re.compile(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}\b.*")


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def extent(row: Row) -> int:
    """The width without trailing separators."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def padded(row: Row, width: int) -> list[str]:
    return [*(cell.strip() for cell in row), *[""] * (width - len(row))][:width]


def block_at(rows: Sequence[Row], start: int) -> list[Row]:
    return list(itertools.takewhile(filled, rows[start:]))


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell) or _WORDED_DATE.fullmatch(cell))


def is_gap(cell: str) -> bool:
    return cell in gaps.MARKS and not cell.isalpha()  # "x" and "missing" are headings too


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell) or _WORDED_DATE.fullmatch(cell))


def is_key(row: Row) -> bool:
    """As in "Account:, 5550001". A header may have a colon after every name."""
    has_colon = [cell.strip().endswith((":", "：")) for cell in row if cell.strip()]
    return len(has_colon) > 1 and has_colon[0] and not has_colon[1]


def is_header(row: Row) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    figures = [cell for cell in cells if is_figure(cell)]
    has_corner = len(cells) > 1 and not row[0].strip()  # over the labels of the rows
    is_worded = len(figures) < len(cells) or has_corner
    return is_worded and all(PERIOD.fullmatch(cell) or is_date(cell) for cell in figures)


def figure_columns(body: Sequence[Row], width: int) -> dict[int, list[str]]:
    columns = {}
    for column in range(width):
        cells = [row[column].strip() for row in body if column < len(row) and row[column].strip()]
        figures = [cell for cell in cells if is_figure(cell)]
        if figures and len(figures) >= 0.6 * len(cells):
            columns[column] = figures
    return columns
