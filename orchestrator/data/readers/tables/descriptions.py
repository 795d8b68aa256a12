"""The rows under a header that describe its columns, as survey programs write them."""

import re
from collections.abc import Sequence

from . import gaps
from .reading import Doubt, OtherReading, Reading
from .shapes import Row, extent, figure_columns, filled, is_figure, is_key, padded

_MOST_ROWS = 2
_COMPARED_ROWS = 50
_ANSWER_KINDS = ("Response", "Open-Ended Response")  # SurveyMonkey's second row


def count_in(rows: Sequence[Row], line: int, reading: Reading) -> int:
    """How many such rows follow the first of `rows`, which stands on `line`."""
    width = max(map(extent, rows[: _MOST_ROWS + 1]), default=0)
    if width < 2 or len(rows) < 3:
        return 0
    header, *below = (padded(row, width) for row in rows[:_COMPARED_ROWS])
    if any(map(is_figure, header)) or len(set(filter(None, header))) < 2:
        return 0
    count, is_sure = _descriptions(header, below)
    what = "the row under the header" if count == 1 else f"the {count} rows under the header"
    if count and is_sure:
        reading.note(f"what describes the columns, in {what}, is left out")
    elif count:
        other = OtherReading(f"with {what} among the records", {"header_line": line})
        why = f"the text in {what} is taken to describe the columns and is left out, but may be data"
        reading.doubts.append(Doubt(why, others=[other]))
        reading.is_unusual = True
    return count


def names(header: Row, description: Row) -> list[str]:
    """A question with several columns is named only above the first, and each of its choices below."""
    result = []
    question = ""
    for index, (name, choice) in enumerate(zip(header, description, strict=True)):
        question = name or question
        is_shared = not name or (index + 1 < len(header) and not header[index + 1] and description[index + 1])
        result.append(f"{question} {choice}" if is_shared and choice and choice not in _ANSWER_KINDS else name)
    return result


def _descriptions(header: Row, below: Sequence[Row]) -> tuple[int, bool]:
    """Their number, and whether that is sure."""
    for count in range(_MOST_ROWS, 0, -1):
        if _holds_import_ids(below[count - 1]):
            return count, True
    first = below[0]
    if not first[0] and below[1][0] and any(cell in _ANSWER_KINDS for cell in first):
        return 1, True
    if filled(header) < len(header) or is_key(header):
        return 0, True
    for count in range(_MOST_ROWS, 0, -1):
        records = below[count:]
        if len(records) > 1 and all(_is_wording(row, records) for row in below[:count]):
            if _restates(header, first) or _asks(first, records):
                return count, True
            if _has_phrases_over_figures(first, records) and not _has_phrases(header):
                return count, False
    return 0, True


def _holds_import_ids(row: Row) -> bool:
    """Qualtrics' third row."""
    return 2 * sum(bool(re.match(r"""\{["']ImportId["']""", cell)) for cell in row) > len(row)


def _is_wording(row: Row, records: Sequence[Row]) -> bool:
    """Whether it has a text of its own for every column, and stands above figures or asks questions."""
    if len(set(row)) < len(row) or any(
        not cell or cell[0].isdigit() or is_figure(cell) or cell in gaps.MARKS for cell in row
    ):
        return False
    for record in records:
        if any(cell == theirs for cell, theirs in zip(row, record, strict=True)):
            return False
    return bool(figure_columns(records, len(row))) or _asks(row, records)


def _restates(header: Row, row: Row) -> bool:
    """As "Start Date" does under StartDate. A plain repeat of the header is dealt with elsewhere."""
    same = sum(_letters(name) == _letters(cell) for name, cell in zip(header, row, strict=True))
    return header != row and (same > 1 or (same == 1 and _has_phrases(row)))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _asks(row: Row, records: Sequence[Row]) -> bool:
    asking = [column for column, cell in enumerate(row) if cell.endswith("?")]
    return len(asking) > 1 and not any(records[0][column].endswith("?") for column in asking)


def _has_phrases_over_figures(row: Row, records: Sequence[Row]) -> bool:
    over_figures = [row[column] for column in figure_columns(records, len(row))]
    return len(over_figures) > 1 and _has_phrases(row) and _has_phrases(over_figures)


def _has_phrases(cells: Row) -> bool:
    return 2 * sum(" " in cell for cell in cells) > len(cells)
