"""Make one table of a series whose rows do not overlap, with all that is known or doubted about its parts."""

import csv
import io
import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from orchestrator.data.parts.columns import merged
from orchestrator.data.parts.series import Place, Series
from orchestrator.data.readers.doubts import Doubt
from orchestrator.data.readers.parts.names import column_key, name_of, pattern_for
from orchestrator.data.tables import Column, Table
from orchestrator.text import counted, some

_MOST_OVERLAPS = 3


def combined(series: Series, tables: Mapping[Place, Table], profiles: Mapping[str, Any]) -> Table | None:
    """None if the files stay apart. The table has no name yet."""
    comparison = series.comparison
    numbers = comparison.get("members", range(len(series.places)))
    is_versions = any(overlap["is_sure"] for overlap in comparison.get("overlaps", ()))
    if not series.is_declared and (is_versions or "error" in comparison or len(numbers) < 2):
        return None

    parts = sorted((tables[series.places[number]] for number in numbers), key=lambda part: part.source)
    files = [part.source for part in parts]
    others = [file for file, profile in profiles.items() if any(profile[key] for key in ("tables", "unread", "text"))]
    pattern = pattern_for(files, set(others) - set(files))
    sheets = {part.part for part in parts}
    together = merged(parts, comparison.get("distinct", {}))
    doubts = [*_doubts_of_series(series, parts, profiles), *together.doubts, *_doubts_of_parts(parts, together.columns)]
    return Table(
        source=pattern,
        path=pattern,
        part=sheets.pop() if len(sheets) == 1 else "",
        rows=sum(part.rows for part in parts),
        columns=together.columns,
        first_rows=_first_rows(parts, together.columns),
        notes=[*together.notes, *_notes_on_copies(series), *_notes_of_parts(parts)],
        doubts=doubts,
        withheld=list(dict.fromkeys(itertools.chain.from_iterable(part.withheld for part in parts))),
        parts=parts,
    )


def why_apart(series: Series) -> dict[Place, str]:
    """A note for some of the tables of a series that is not combined."""
    comparison = series.comparison
    if "error" in comparison:
        why = f"it is not combined with the files of like names, which could not be compared: {comparison['error']}"
        return {series.places[0]: why.rstrip(".")}
    overlaps = [overlap for overlap in comparison["overlaps"] if overlap["is_sure"]]
    overlaps += [each["overlap"] for each in comparison["left_out"] if each["overlap"]]
    notes = {}
    for overlap in overlaps:
        notes[series.places[overlap["second"]]] = f"{_shared(overlap, series)}, so they are kept apart as versions"
    return notes


def _shared(overlap: Mapping[str, Any], series: Series) -> str:
    shared = counted(overlap["count"], "row")
    if overlap["key"]:
        shared = f"{counted(overlap['count'], 'value')} of {overlap['key']!r}"
    return f"the files {series.files[overlap['first']]} and {series.files[overlap['second']]} share {shared}"


def _is_copy(left_out: Mapping[str, Any]) -> bool:
    return bool(left_out["overlap"] and left_out["overlap"]["is_copy"])


def _notes_on_copies(series: Series) -> Iterator[str]:
    for each in filter(_is_copy, series.comparison.get("left_out", ())):
        yield f"the file {series.files[each['number']]} is left out, since the other files hold all of its rows"


def _doubts_of_series(series: Series, parts: Sequence[Table], profiles: Mapping[str, Any]) -> Iterator[Doubt]:
    """Rows that may be counted twice, and rows that may be missing."""
    comparison = series.comparison
    if "error" in comparison:
        yield Doubt(f"the files could not be compared, so rows may be counted twice: {comparison['error'].rstrip('.')}")
    for overlap in comparison.get("overlaps", ())[:_MOST_OVERLAPS]:
        yield Doubt(f"{_shared(overlap, series)}, which may be counted twice")
    for each in comparison.get("left_out", ()):
        if not _is_copy(each):
            file = series.files[each["number"]]
            rivals = [part.source for part in parts if name_of(part.source).tokens == name_of(file).tokens]
            rival = rivals[0] if rivals else series.files[each["overlap"]["first"]]
            yield Doubt(f"the file {file} is left out as another version of {rival}, though its rows are not the same")

    by_reason = defaultdict(list)
    for file in series.absent:
        profile = profiles[file]
        if profile["tables"]:
            by_reason["it has other columns"].append(file)
        elif profile["unread"] != ["it is empty"]:
            by_reason[profile["unread"][0]].append(file)
    for why, files in by_reason.items():
        yield Doubt(f"the rows of {some(files)} are left out: {why}")


def _notes_of_parts(parts: Sequence[Table]) -> Iterator[str]:
    """What several parts have in common is said once."""
    holders = defaultdict(list)
    for part in parts:
        for note in part.notes:
            holders[note].append(part.source)
    for note, files in holders.items():
        yield note if len(files) == len(parts) else f"in {some(files)}, {note}"


def _doubts_of_parts(parts: Sequence[Table], columns: Sequence[Column]) -> Iterator[Doubt]:
    """Each with the rows and headings of the whole. Its other readings are still those of its own file."""
    headings = {column_key(column.name): column.name for column in columns}
    start = 0
    for part in parts:
        for doubt in part.doubts:
            yield replace(
                doubt,
                columns=[headings.get(column_key(name), name) for name in doubt.columns],
                rows=[start + row for row in doubt.rows],
                file=part.source,
            )
        start += part.rows


def _first_rows(parts: Sequence[Table], columns: Sequence[Column]) -> str:
    part = next((part for part in parts if part.rows), parts[0])
    header, *rows = list(csv.reader(io.StringIO(part.first_rows, newline=""))) or [[]]
    keys = [column_key(name) for name in header]
    columns = [column for column in columns if not column.is_private]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column.name for column in columns)
    for row in rows:
        cells = dict(zip(keys, row, strict=False))
        writer.writerow([*(cells.get(column_key(column.name), "") for column in columns[:-1]), part.source])
    return text.getvalue().strip()
