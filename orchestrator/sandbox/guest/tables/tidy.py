"""From the cells under a header to a table: leave out the rows that are not data, and give each column its type."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from . import columns, dates, layout, numbers, totals
from .reading import GAP_MARKS, Reading
from .text import LARGE, TRIAL, Note, joined, stripped

MOST_NOTE_ROWS = 30
_ROWS_WORTH_THREADS = 200_000


def table(cells: Any, names: Sequence[str], reading: Reading) -> Any:
    """For a file that people lay out, as opposed to a database."""
    cells = without_units(without_notes(records(cells, names, reading), reading), reading).reset_index(drop=True)
    frame, notes = typed(cells, reading)
    if reading.nrows is None and (summary_rows := totals.to_leave_out(frame, reading)):
        frame, notes = typed(cells.drop(index=summary_rows).reset_index(drop=True), reading)
    note_columns(notes, reading)
    return frame


def typed_table(cells: Any, reading: Reading) -> Any:
    """For a file in which every row is a record."""
    frame, notes = typed(_stripped(cells), reading)
    note_columns(notes, reading)
    return frame


def records(cells: Any, names: Sequence[str], reading: Reading) -> Any:
    """The cells under their headings, without empty rows and repeats of the header."""
    cells = _stripped(cells)
    cells.columns = layout.distinct(names)
    cells = cells[[label for label, name in zip(cells, names, strict=True) if name or cells[label].count()]]
    return _without_repeated_header(_without_empty_rows(cells, reading), reading)


def note_columns(notes: Mapping[str, Note], reading: Reading) -> None:
    for name, note in notes.items():
        reading.is_unusual |= note.changes_reading
        if note.text:
            reading.notes.append(f"column {name!r} {note.text}")
        if note.unit:
            reading.units[str(name)] = note.unit
        for doubt in note.doubts:
            reading.doubts.append(replace(doubt, why=f"column {name!r} {doubt.why}", columns=[str(name)]))


def as_text(cell: Any) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _stripped(cells: Any) -> Any:
    """So that blank cells count as empty. Most of a large column is left until its type is decided."""

    def strip(values: Any) -> Any:
        if values.dtype == object:
            values = values.mask(values.eq(""))
            if pd.api.types.infer_dtype(values) != "string":
                return values
            values = values.astype(str).where(values.notna())
        ends = [values.iloc[:TRIAL], values.iloc[-TRIAL:]] if len(values) > LARGE else [values]
        return values if all(not end.count() or stripped(end) is end for end in ends) else stripped(values)

    return _each_column(cells, strip)


def _each_column(cells: Any, change: Any) -> Any:
    """Arrow's kernels release the interpreter's lock, so large columns are done side by side."""
    threads = min(os.cpu_count() or 1, 4) if len(cells) > _ROWS_WORTH_THREADS else 1
    with ThreadPoolExecutor(threads) as pool:
        changed = (pool.map if threads > 1 else map)(change, [values for _, values in cells.items()])
        return pd.DataFrame(dict(zip(cells.columns, changed, strict=True)), index=cells.index, copy=False)


def typed(cells: Any, reading: Reading) -> tuple[Any, dict[str, Note]]:
    """The table, and what there is to say about its columns."""
    notes: dict[Any, Note | None] = {}
    decimal = functools.cache(lambda: reading.decimal or numbers.decimal_mark_in(cells))
    dayfirst = functools.cache(lambda: dates.day_order_in(cells) if reading.dayfirst is None else reading.dayfirst)
    habits = columns.Habits(reading.separator, decimal, dayfirst, reading.latest_year)

    def convert(values: Any) -> Any:
        converted, notes[values.name] = columns.typed(values, habits)
        return converted

    frame = _each_column(cells, convert)
    for name, doubt in dates.doubts_about_zones(frame).items():
        notes[name] = joined(notes[name], doubt)
    return frame, {name: note for name in cells if (note := notes[name])}


def _without_empty_rows(cells: Any, reading: Reading) -> Any:
    is_filled = np.zeros(len(cells), dtype=bool)
    for _, values in cells.items():
        if not is_filled.all():
            is_filled |= values.notna().to_numpy()
    if is_filled.all():
        return cells
    kept = np.flatnonzero(is_filled)
    if not len(kept) or kept[-1] == len(kept) - 1:
        return cells.iloc[: len(kept)]
    reading.note("empty rows are left out")
    return cells.iloc[kept]


def _without_repeated_header(cells: Any, reading: Reading) -> Any:
    """As at each page of a printed report, or where files were joined."""
    if cells.shape[1] < 2:
        return cells
    repeats = cells
    for name in cells.columns:
        if not (is_heading := repeats[name].eq(name).to_numpy(dtype=bool)).any():
            return cells
        repeats = repeats[is_heading]
    reading.note("rows that repeat the header are left out")
    return cells.drop(index=repeats.index)


def without_notes(cells: Any, reading: Reading) -> Any:
    """A closing row with one cell of text is a note if it is unlike its column. Otherwise it is a sparse record."""
    tail = cells.tail(MOST_NOTE_ROWS)
    end = len(cells)
    for count in tail.count(axis=1).tolist()[::-1]:
        if count != 1:
            break
        end -= 1
    if cells.shape[1] < 2 or end == 0:
        return cells
    above = cells.iloc[max(0, end - 200) : end]
    for position in range(end, len(cells)):
        ((name, text),) = cells.iloc[position].dropna().items()
        is_set_apart = cells.index[position] - cells.index[position - 1] > 1
        if isinstance(text, str) and _is_note(text, [as_text(cell) for cell in above[name].dropna()], is_set_apart):
            more = f", with the {len(cells) - position - 1} after it" if position < len(cells) - 1 else ""
            reading.note(f"the closing line {text[:60]!r} is left out{more}")
            return cells.iloc[:position]
    return cells


def _is_note(text: str, column: Sequence[str], is_set_apart: bool) -> bool:
    def has_letters(cell: str) -> bool:
        return cell not in GAP_MARKS and bool(re.search(r"[^\W\d_]{2}", cell))

    def is_marked(cell: str) -> bool:
        return bool(re.search(r"^[*#`(©†]|: |：", cell))

    is_long = len(text) > max(24, 2 * max(map(len, column), default=0))
    stands_among_figures = has_letters(text) and not any(map(has_letters, column)) and len(text) > 3
    is_apart = is_set_apart and (" " in text or len(text) > max(map(len, column), default=0))
    return is_long or stands_among_figures or is_apart or (is_marked(text) and not any(map(is_marked, column)))


def without_units(cells: Any, reading: Reading) -> Any:
    """Drop a first row that only has words or signs, each above a column of figures."""
    if len(cells) < 3:
        return cells
    first, below = cells.iloc[0].dropna(), cells.iloc[1:200]

    def is_unit(name: Any, cell: Any) -> bool:
        is_word = isinstance(cell, str) and cell not in GAP_MARKS and not re.match(r"\W*\d|(?i:inf|true|false)", cell)
        figures = below[name].dropna().astype(str)
        return is_word and len(figures) > 0 and bool(figures.str.match(r"[-+(]?[\d.]").all())

    if len(first) < 2 or not all(is_unit(name, cell) for name, cell in first.items()):
        return cells
    reading.note(f"the row under the header ({', '.join(first)[:60]}) is taken for units and left out")
    return cells.iloc[1:]
