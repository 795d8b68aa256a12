"""From the cells under a header to a table: leave out the rows that are not data, and give each column its type."""

import functools
import os
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from . import columns, dates, layout, margins, numbers, stacked, summaries, suspects
from .reading import Reading
from .text import LARGE, TRIAL, Note, joined, stripped

_ROWS_WORTH_THREADS = 200_000


def table(cells: Any, names: Sequence[str], reading: Reading, summed: Collection[int] = ()) -> Any:
    """For a file that people lay out, as opposed to a database. Formulas add up other rows in the rows `summed`."""
    cells, block_names = stacked.without_repeats(_filled(cells, names, reading), reading)
    cells = margins.without_units(margins.without_footer(cells, reading), reading)
    if block_names:
        cells = stacked.with_first_name(cells, reading)
    titles = np.flatnonzero(cells.index.isin([-1, *block_names])).tolist()
    formulas = np.flatnonzero(cells.index.isin(summed) & (cells.index >= 0)).tolist()
    cells = cells.reset_index(drop=True)
    if reading.stated_gaps:
        cells = cells.mask(cells.isin(reading.stated_gaps))
    frame, notes = typed(cells, reading)
    kept = summaries.without_summaries(cells, frame, reading, formulas, titles)
    if kept is not cells:
        frame, notes = typed(kept, reading)
    margins.doubt_last_row(kept, reading)
    frame = suspects.with_blank_labels_settled(frame, reading)
    suspects.doubt_stand_in_numbers(frame, reading)
    note_columns(notes, reading)
    if reading.keeps_text:
        reading.written = kept
    return frame


def typed_table(cells: Any, reading: Reading) -> Any:
    """For a file in which every row is a record."""
    frame, notes = typed(_stripped(cells), reading)
    note_columns(notes, reading)
    return frame


def records(cells: Any, names: Sequence[str], reading: Reading) -> Any:
    """The cells under their headings, without empty rows and repeats of the header.

    Raises ValueError for blocks that have names, which only `table` can give to their records.
    """
    cells, block_names = stacked.without_repeats(_filled(cells, names, reading), reading)
    if block_names:
        raise ValueError("its blocks have names")
    return cells


def _filled(cells: Any, names: Sequence[str], reading: Reading) -> Any:
    cells = _stripped(cells)
    cells.columns = layout.distinct(names)
    cells = cells[[label for label, name in zip(cells, names, strict=True) if name or cells[label].count()]]
    return margins.without_rules(_without_empty_rows(cells, reading), reading)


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
