"""A very large delimited file, read a batch of rows at a time so that it need not fit in memory."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from . import delimited, margins, settled, sources, summaries, tidy
from .reading import Reading
from .text import Note

LARGE_FILE = 100_000_000  # bytes
BATCH_BYTES = 16 << 20
_END_ROWS = 9000  # enough to show subtotals
_FIGURES = re.compile(r"[-+]?\d+")


class Irregular(Exception):
    """Its batches do not read alike, or a row may add up others. Only a reading of all of it at once can tell."""


class _Ends:
    """A table that is seen in parts, cut down to its two ends and one row with the sums of what lies between."""

    def __init__(self) -> None:
        self._kept: Any = None

    def add(self, frame: Any) -> None:
        rows = pd.concat([self._kept, frame], ignore_index=True)
        if len(rows) > 2 * _END_ROWS + 1:
            middle = rows.iloc[_END_ROWS:-_END_ROWS]
            sums = {name: values.astype(float).sum() for name, values in middle.select_dtypes("number").items()}
            between = middle.head(1).copy()
            for name, total in sums.items():
                between[name] = total
            rows = pd.concat([rows.head(_END_ROWS), between, rows.tail(_END_ROWS)], ignore_index=True)
        self._kept = rows

    def may_hold_totals(self) -> bool:
        return summaries.has_summaries(self._kept, self._kept)


def suits(file: Path) -> bool:
    return file.stat().st_size > LARGE_FILE and sources.kind_of(file) == "delimited"


def frames(file: Path, reading: Reading) -> Iterator[Any]:
    """The rows that `read_table` gives, in parts. Raises Irregular, even after the last."""
    settled.apply(file, "", reading)
    habits: dict[str, tuple[str, str]] = {}
    notes: dict[str, Note] = {}
    ends = _Ends()
    for cells in _records(file, reading):
        frame, noted = tidy.typed(cells, reading)
        for name in (name for name in frame if frame[name].count()):
            note = noted.get(name, Note())
            if any(doubt.rows for doubt in note.doubts):  # they would be counted from the start of the batch
                raise Irregular
            habit = _habit(frame[name], note)
            if habits.setdefault(name, habit) != habit:
                raise Irregular
        notes = noted | notes
        ends.add(frame)
        yield frame
    if ends.may_hold_totals():
        raise Irregular
    reading.notes[:] = dict.fromkeys(reading.notes)
    tidy.note_columns({name: notes[name] for name in frame if name in notes}, reading)


def fits_float(values: Any) -> bool:
    """Such a column may be whole numbers in one batch and floats in the next."""
    return bool(values.dtype.kind == "f" or (values.dtype.kind == "i" and values.abs().max() < 2**53))


def _records(file: Path, reading: Reading) -> Iterator[Any]:
    """Each batch's cells, without the rows that are not data. The last may be tiny, so it joins the one before."""
    held: list[Any] = []
    try:
        for cells, names in delimited.in_batches(file, reading, BATCH_BYTES):
            if not all(names):  # such a column is kept only if some row fills it
                raise Irregular
            cells = tidy.records(cells, names, reading)
            held.append(cells if held else margins.without_units(cells, reading))
            if len(held) > 2:
                yield held.pop(0).reset_index(drop=True)
    except ValueError as error:
        raise Irregular from error
    if not held:
        raise Irregular
    doubts = len(reading.doubts)
    last = margins.without_footer(pd.concat(held), reading)
    margins.doubt_last_row(last, reading)
    if len(reading.doubts) > doubts:  # its rows would be counted from the start of the batch
        raise Irregular
    yield last.reset_index(drop=True)


def _habit(values: Any, note: Note) -> tuple[str, str]:
    """How a column was read. Whole numbers and others are one kind, and a note's example does not matter."""
    if values.dtype.kind == "O":  # a doubt in only some batches may be settled by the others, or may not hold of all
        return str(values.dtype), str([doubt.others for doubt in note.doubts])
    kind = "number" if fits_float(values) else str(values.dtype)
    return kind, _FIGURES.sub("0", " ".join([note.text, *(doubt.why for doubt in note.doubts)]))
