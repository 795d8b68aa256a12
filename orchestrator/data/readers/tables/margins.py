"""What stands around the records: a row of units under the header, and notes or another table at the foot."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import gaps, labels, layout, shapes
from .reading import Doubt, Reading

MOST_NOTE_ROWS = 30
_COMPARED_ROWS = 200
_MOST_ROWS_BELOW = 5000
_RULE = re.compile(r"[-=_*+:| ─═]+")
_UNIT = re.compile(r"[(\[].*[)\]]|(?i:in) .{1,20}|.{0,12}[%‰°/²³$€£¥].{0,12}")


def without_rules(cells: Any, reading: Reading) -> Any:
    """Drop the lines of dashes or stars that are drawn under a header and around a table's foot."""
    if cells.shape[1] < 2 or cells.empty:
        return cells
    places = sorted({0, *range(max(len(cells) - MOST_NOTE_ROWS, 0), len(cells))})
    rules = []
    for place, row in zip(places, _texts(cells.iloc[places]), strict=True):
        text = "".join(row)
        if _RULE.fullmatch(text) and any(len(cell) > 2 and cell not in gaps.MARKS for cell in row):
            rules.append(place)
    if not rules:
        return cells
    reading.note("lines of dashes or stars are left out")
    return cells.drop(index=cells.index[rules])


def without_units(cells: Any, reading: Reading) -> Any:
    """Drop a first row that only has words or signs, each above a column of figures."""
    if len(cells) < 3:
        return cells
    first, below = cells.iloc[0].dropna(), cells.iloc[1:_COMPARED_ROWS]
    first = first[~first.isin(gaps.MARKS)]  # a dash stands for no unit

    def is_unit(name: Any, cell: Any) -> bool:
        if not isinstance(cell, str) or re.match(r"\W*\d|(?i:inf|true|false)", cell):
            return False
        figures = below[name].dropna().astype(str)
        return len(figures) > 0 and bool(figures.str.match(r"[-+(]?[\d.]").all())

    if first.empty or not all(is_unit(name, cell) for name, cell in first.items()):
        return cells
    is_marked = any(_UNIT.fullmatch(cell) for cell in first)
    # Otherwise it may be a record whose figures are not known yet, or the heading of a group.
    lacks_name = cells.columns[0] not in first.index and bool(below.iloc[:, 0].notna().all())
    if not (is_marked or first.nunique() > 1 or (lacks_name and len(first) > 1)):
        return cells
    reading.note(f"the row under the header ({', '.join(first)[:60]}) is taken for units and left out")
    return cells.iloc[1:]


def without_footer(cells: Any, reading: Reading) -> Any:
    """The index of `cells` still skips the empty rows."""
    if cells.shape[1] < 2:
        return cells
    records = _without_notes(_without_blocks(cells, reading), reading)
    if len(records) == len(cells):
        return cells
    # A table or a note at the foot may have been the only thing in a column with no heading.
    unused = [name for name, values in records.items() if str(name).startswith("Unnamed: ") and not values.count()]
    return records.drop(columns=unused)


def _texts(cells: Any) -> list[list[str]]:
    return [[str(cell) for cell in row] for row in cells.astype(object).where(cells.notna(), "").to_numpy()]


def _without_blocks(cells: Any, reading: Reading) -> Any:
    """Below an empty row: another table, or lines such as "Closing balance:, 1204.50"."""
    starts = np.flatnonzero(np.diff(cells.index.to_numpy()) > 1) + 1
    for start in starts[starts >= len(cells) - _MOST_ROWS_BELOW][:MOST_NOTE_ROWS].tolist():
        above = _texts(cells.iloc[max(start - 50, 0) : start])
        below = _texts(cells.iloc[start : start + 50])
        header = next((row for row in below if shapes.filled(row) > 1), None)
        if header is None:
            break
        count = len(cells) - start
        words = repr(next(filter(None, header)))
        if _is_other_table(above, below[below.index(header) :]):
            if count > 4 and count * 3 > start:
                reading.doubts.append(Doubt(f"it holds another table below the first ({words}), which is not read"))
                reading.is_unusual = True
            else:
                reading.note(f"the small table at the foot ({words}) is left out")
            return cells.iloc[:start]
        are_totals = all(labels.label_of(next(filter(None, row), "")) for row in below)  # those are checked later
        if count <= MOST_NOTE_ROWS and not are_totals and _are_remarks(below, above):
            reading.note(f"the closing lines are left out ({words})")
            return cells.iloc[:start]
    return cells


def _is_other_table(above: list[list[str]], below: list[list[str]]) -> bool:
    if len(below) < 2 or not layout.starts_table([[], *below], 1):
        return False
    width = len(below[0])
    upper, lower = shapes.figure_columns(above, width), shapes.figure_columns(below[1:], width)
    headings = {below[0][column] for column in lower}
    return upper.keys() != lower.keys() or len(headings) > 1


def _are_remarks(below: list[list[str]], above: list[list[str]]) -> bool:
    """Beside a line that is plainly a note, those that are half empty are notes too."""
    if all(_is_remark(row, above) for row in below):
        return True
    has_note = any(shapes.filled(row) == 1 and re.search(r"\D[:：].", row[0]) for row in below)
    fewest = min(map(shapes.filled, above))
    return has_note and all(shapes.filled(row) * 2 <= fewest for row in below)


def _is_remark(row: list[str], above: list[list[str]]) -> bool:
    """Whether it is too unlike the records to be one."""
    if shapes.filled(row) == 1 or (row[0].endswith(":") and not above[-1][0].endswith(":")):
        return True
    is_sparse = shapes.filled(row) <= 2 and shapes.filled(row) < min(map(shapes.filled, above))
    figures = shapes.figure_columns(above, len(row))
    return is_sparse and any(_has_letters(row[column]) and not shapes.is_figure(row[column]) for column in figures)


def _without_notes(cells: Any, reading: Reading) -> Any:
    """A closing row with one cell of text is a note if it is unlike its column. Otherwise it is a sparse record."""
    end = len(cells)
    for row in reversed(_texts(cells.tail(MOST_NOTE_ROWS))):
        if shapes.filled(row) != 1 and not _is_split_note(row):
            break
        end -= 1
    if end == 0:
        return cells
    above = cells.iloc[max(0, end - _COMPARED_ROWS) : end]
    for position in range(end, len(cells)):
        name, text = next(cells.iloc[position].dropna().items())
        if not isinstance(text, str):
            continue
        column = [str(cell) for cell in above[name].dropna()]
        is_set_apart = cells.index[position] - cells.index[position - 1] > 1
        is_long = len(text) > max(24, 2 * max(map(len, column), default=0))
        if _is_note(text, column, is_set_apart) or (is_long and name == cells.columns[0] and text.count(" ") > 5):
            position = _start_of_notes(cells, end, position)
            text = str(cells.iloc[position].dropna().iloc[0])
            more = f", with the {len(cells) - position - 1} after it" if position < len(cells) - 1 else ""
            reading.note(f"the closing line {text[:60]!r} is left out{more}")
            cells = cells.iloc[:position]
            break
    return cells


def _start_of_notes(cells: Any, end: int, note: int) -> int:
    """Lone cells between an empty row and a note belong to the note. The full records stop at `end`."""
    for position in range(end, note):
        if cells.index[position] - cells.index[position - 1] > 1:
            return position
    return note


def _is_split_note(row: list[str]) -> bool:
    """A note whose commas were not quoted, as in "Source: the census, revised"."""
    if row[0].startswith("©"):
        return True
    return bool(re.match(r"\*+ ?\w|\w+: \w", row[0])) and " " in row[0] and not any(map(shapes.is_figure, row[1:]))


def doubt_last_row(cells: Any, reading: Reading) -> None:
    """For a closing line that was kept, and yet is much longer than anything above it."""
    if len(cells) < 3 or cells.shape[1] < 2 or cells.iloc[-1].count() != 1:
        return
    ((name, text),) = cells.iloc[-1].dropna().items()
    lengths = [len(str(cell)) for cell in cells[name].iloc[-_COMPARED_ROWS:-1].dropna()]
    if isinstance(text, str) and len(text) > max(24, 2 * max(lengths, default=0)):
        why = f"the last line {text[:60]!r} may be a note, and is counted as a record"
        reading.doubts.append(Doubt(why, rows=[len(cells) - 1]))


def _has_letters(cell: str) -> bool:
    return cell not in gaps.MARKS and bool(re.search(r"[^\W\d_]{2}", cell))


def _is_note(text: str, column: Sequence[str], is_set_apart: bool) -> bool:
    def is_marked(cell: str) -> bool:
        return bool(re.search(r"^[*#`(©†]|^[-_=]{3}|: |：|:$", cell))

    is_among_figures = _has_letters(text) and len(text) > 3 and all(map(shapes.is_figure, column))
    is_apart = is_set_apart and text.count(" ") > max((cell.count(" ") for cell in column), default=0)
    return is_among_figures or is_apart or (is_marked(text) and not any(map(is_marked, column)))
