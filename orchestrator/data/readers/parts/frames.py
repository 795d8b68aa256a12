"""`read_table` for a pattern: the files that match, one after another, unless they are versions of each other."""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from . import names
from .overlaps import Comparison, hashed
from .values import as_text, kind_of


def matching(pattern: str) -> list[str]:
    """Raises FileNotFoundError if there are none."""
    pattern = pattern.removeprefix("./")
    start = names.fixed_folder(pattern)
    found = []
    for folder, below, files in os.walk(start or "."):
        within = Path(folder).as_posix() + "/" if folder != "." else ""
        is_deep_enough = "**" not in pattern and within.count("/") >= pattern.count("/")
        below[:] = [] if is_deep_enough else [name for name in below if not name.startswith(".")]
        paths = [within + name for name in files if not name.startswith((".", "~$"))]
        found += [path for path in paths if names.matches(path, pattern)]
    if not found:
        raise FileNotFoundError(f"No file matches {pattern!r}.")
    return sorted(found)


def read_all(pattern: str, read: Callable[[str], Any]) -> tuple[Any, list[str]]:
    """The table, and notes on it."""
    files = matching(pattern)
    frames = [read(file) for file in files]
    if not all(isinstance(frame, pd.DataFrame) for frame in frames):
        raise ValueError(f"These options do not give one table for each file of {pattern}. Read the files one by one.")
    notes = check(pattern, files, frames)
    table, remarks = _stacked(files, frames)
    return table, [f"{pattern}: {note}." for note in (*notes, *remarks)]


def with_new_files(read: Callable[..., Any], pattern: str, sheet: str, *parts: Any) -> tuple[Any, ...]:
    """For a script: a combined table's entry of `SOURCES`, with the files that match today."""
    sheets = {file: own for file, _, own in parts}
    files = matching(pattern)
    today = [(file, file, sheets.get(file, sheet)) for file in files]
    if not sheets.keys() >= set(files):
        frames = [read(file, own or None) for file, _, own in today]
        for doubt in check(pattern, files, frames, known=sheets):
            print(f"Warning: {doubt}.", file=sys.stderr)
    return (pattern, sheet, *today)


def check(pattern: str, files: Sequence[str], frames: Sequence[Any], known: Collection[str] = ()) -> list[str]:
    """Raises ValueError unless they are parts of one table, as those in `known` are. Returns what is in doubt."""
    advice = "Use a narrower pattern, or read the files one by one."
    filled = [(file, frame) for file, frame in zip(files, frames, strict=True) if len(frame)]
    for file, frame in filled[1:]:
        if file not in known and not names.have_columns_of_one_table(filled[0][1].columns, frame.columns):
            raise ValueError(f"{pattern} is not one table: {file} has other columns than {filled[0][0]}. {advice}")
    hashes = hashed(len(frames), frames.__getitem__)
    doubts = []
    for overlap in Comparison(dict(enumerate(hashes)), "_".join(names.shared_words(files))).overlaps():
        words = overlap.words(files)
        if overlap.is_sure and not (files[overlap.first] in known and files[overlap.second] in known):
            raise ValueError(f"{pattern} is not one table: {words}, which would be counted twice. {advice}")
        doubts.append(f"{words}, which may be counted twice")
    return doubts[:3]


def _stacked(files: Sequence[str], frames: Sequence[Any]) -> tuple[Any, list[str]]:
    by_key: dict[str, dict[int, Any]] = defaultdict(dict)  # each column's values, by the number of their file
    for number, frame in enumerate(frames):
        for name, values in frame.items():
            by_key[names.column_key(name)][number] = values

    notes = []
    columns: list[dict[Any, Any]] = [{} for _ in frames]
    headings = []
    for found in by_key.values():
        name = next(iter(found.values())).name
        headings.append(name)
        filled = {number: values for number, values in found.items() if kind_of(values)}
        kinds = set(map(kind_of, filled.values()))
        if len(kinds) > 1:
            filled = {number: as_text(values) for number, values in filled.items()}
            notes.append(f"column {name!r} is of another type in some files, so it is read as text")
        elif kinds == {"time"}:
            filled = _in_one_zone(filled)
        lacking = [file for number, file in enumerate(files) if number not in found and len(frames[number])]
        if lacking:
            notes.append(f"{len(lacking)} of the files, such as {lacking[0]}, have no column {name!r}")
        for number, values in filled.items():
            columns[number][name] = values

    added = names.file_column([str(name) for name in headings])
    pieces = []
    for file, frame, own in zip(files, frames, columns, strict=True):
        if len(frame):
            pieces.append(pd.DataFrame(own | {added: file}, index=frame.index))
    is_numbered = all(frame.index.name is None for frame in frames)
    table = pd.concat(pieces or [pd.DataFrame()], ignore_index=is_numbered)
    return table.reindex(columns=[*headings, added]), notes


def _in_one_zone(columns: dict[int, Any]) -> dict[int, Any]:
    zones = [values.dt.tz for values in columns.values() if values.dt.tz]
    if not zones:
        return columns
    converted = {}
    for number, values in columns.items():
        converted[number] = values.dt.tz_convert(zones[0]) if values.dt.tz else values.dt.tz_localize(zones[0])
    return converted
