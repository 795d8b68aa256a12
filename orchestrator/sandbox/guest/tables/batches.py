"""A very large delimited file, read a batch of rows at a time so that it need not fit in memory."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from . import delimited, sources, tidy, totals
from .reading import Reading

LARGE_FILE = 100_000_000  # bytes
BATCH_BYTES = 16 << 20
_FIGURES = re.compile(r"[-+]?\d+")


class Irregular(Exception):
    """Its batches do not read alike, or a row may add up others. Only a reading of all of it at once can tell."""


def suits(file: Path) -> bool:
    return file.stat().st_size > LARGE_FILE and sources.kind_of(file) == "delimited"


def frames(file: Path, reading: Reading) -> Iterator[Any]:
    """The rows that `read_table` gives, in parts. Raises Irregular, even after the last."""
    habits: dict[str, tuple[str, str]] = {}
    notes: dict[str, tuple[str, bool]] = {}
    sums = totals.RunningCheck()
    for cells in _records(file, reading):
        frame, noted = tidy.typed(cells, reading)
        for name in (name for name in frame if frame[name].count()):
            habit = _habit(frame[name], noted[name][0] if name in noted else "")
            if habits.setdefault(name, habit) != habit:
                raise Irregular
        notes = noted | notes
        sums.add(frame)
        yield frame
    if sums.may_hold_totals():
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
            held.append(cells if held else tidy.without_units(cells, reading))
            if len(held) > 2:
                yield held.pop(0).reset_index(drop=True)
    except ValueError as error:
        raise Irregular from error
    if not held:
        raise Irregular
    yield tidy.without_notes(pd.concat(held), reading).reset_index(drop=True)


def _habit(values: Any, note: str) -> tuple[str, str]:
    """How a column was read. Whole numbers and others are one kind, and a note's example does not matter."""
    kind = "number" if fits_float(values) else str(values.dtype)
    return kind, "" if values.dtype.kind == "O" else _FIGURES.sub("0", note)
