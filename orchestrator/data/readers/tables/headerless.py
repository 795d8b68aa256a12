"""Whether the first row of a table is a record, so that it has no header."""

import itertools
import re
from collections.abc import Sequence
from typing import Literal

from .reading import Doubt, OtherReading, Reading
from .shapes import (
    PERIOD,
    Row,
    figure_columns,
    filled,
    is_date,
    is_figure,
    is_gap,
)

_ADDRESS = re.compile(r"\S+@\S+\.\w+")


def is_record(first: Row, body: Sequence[Row], line: int, reading: Reading) -> bool:
    """Whether the first row is data, so that there is no header."""
    kind = _first_row_kind(first, body)
    if kind == "record":
        reading.note(f"it has no header, so the columns are numbered. Pass header_line={line} if it has one")
    elif kind == "likely record":
        other = OtherReading("with its first row as the header", {"header_line": line})
        why = "it seems to have no header, so its first row is counted as a record"
        reading.doubts.append(Doubt(why, rows=[0], others=[other]))
        reading.is_unusual = True
    elif kind == "likely header":
        other = OtherReading("with its first row as a record", {"header_line": 0})
        why = "its first row is taken for the header, but may be a record"
        reading.doubts.append(Doubt(why, others=[other]))
    return kind.endswith("record")


def _first_row_kind(first: Row, body: Sequence[Row]) -> Literal["header", "likely header", "likely record", "record"]:
    columns = {index: below for index, below in figure_columns(body, len(first)).items() if first[index]}
    figures = [first[index] for index in columns if not is_gap(first[index])]
    if not figures:
        if _is_worded_like(first, body):
            return "likely record"
        return "header"
    if not all(map(is_figure, figures)):
        return "header"
    if any(is_date(first[index]) != is_date(below[0]) for index, below in columns.items()):
        return "header"
    if any(map(is_date, figures)):
        return "record"
    if all(map(PERIOD.fullmatch, figures)):
        cells_below = itertools.chain.from_iterable(columns.values())
        if all(map(PERIOD.fullmatch, cells_below)) and not _is_series(figures):
            return "likely record"
        return "header"
    if _is_worded_like(first, body):
        return "record"
    has_empty_corner = not first[0] and all(row[0] for row in body if filled(row))
    if _is_series(figures) or has_empty_corner:
        is_grid = len(columns) < len(first) or figures[0] == "0"  # as pandas numbers columns
        if is_grid and len(figures) > 2:
            return "header"
        return "likely header"
    has_decimals = not "".join(figures).isdecimal()
    if has_decimals and len(figures) < 3:
        return "record"
    return "likely record"


def _is_series(figures: Sequence[str]) -> bool:
    """As sizes, weeks or years are, across a header."""
    if len(figures) < 2 or not all(map(str.isdecimal, figures)):
        return False
    steps = {int(second) - int(first) for first, second in itertools.pairwise(figures)}
    return steps == {1} or (len(figures) > 2 and len(steps) == 1 and steps != {0})


def _is_worded_like(first: Row, body: Sequence[Row]) -> bool:
    """Whether a cell of text is an address or a code like those below it, or is itself repeated there."""
    records = [row for row in body if filled(row) > 1 and row != first]
    for index, cell in enumerate(first):
        below = [row[index] for row in records if row[index]]
        if len(below) < 2 or not cell or is_figure(cell):
            continue
        if below.count(cell) > 1 or all(map(_ADDRESS.fullmatch, [cell, *below])) or _is_code_like(cell, below):
            return True
    return False


def _is_code_like(cell: str, below: Sequence[str]) -> bool:
    """Whether it has a number in it, and differs from those below only in its digits."""
    if not re.search(r"\d\d", cell):
        return False
    forms = {re.sub(r"\d", "0", each) for each in [cell, *below]}
    return len(forms) == 1
