"""Put the combined tables among those of single files, and choose which of them all a prompt shows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from orchestrator.core.mentions import files_named, is_named
from orchestrator.data.joins import Join
from orchestrator.data.naming import name_of_whole, plain, with_names
from orchestrator.data.parts.combining import combined, why_apart
from orchestrator.data.parts.series import Series
from orchestrator.data.tables import Table


def with_wholes(tables: list[Table], every: Sequence[Series], profiles: Mapping[str, Any]) -> list[Table]:
    """All with their names. Each combined table comes just before its first part."""
    declared = {plain(series.words[0]) for series in every if series.is_declared}
    by_place = {(table.source, table.part): table for table in with_names(tables, declared)}
    taken = declared | {table.name for table in by_place.values()}
    before: dict[Table, list[Table]] = {}
    for series in every:
        whole = combined(series, by_place, profiles)
        if whole is None:
            for place, note in why_apart(series).items():
                by_place[place] = replace(by_place[place], notes=[*by_place[place].notes, note])
            continue
        name = plain(series.words[0]) if series.is_declared else name_of_whole(series.words, taken)
        taken.add(name)
        before.setdefault(whole.parts[0], []).append(replace(whole, name=name))

    together = []
    for table in by_place.values():
        together += [*before.get(table, ()), table]
    return together


def without_parts(tables: Sequence[Table], kept: Collection[str] = ()) -> list[Table]:
    """But for those that `kept` names."""
    parts = {part.name for table in tables for part in table.parts}
    return [table for table in tables if table.name not in parts or table.name in kept]


def parts_named(tables: Sequence[Table], text: str) -> frozenset[str]:
    """The names of the parts that `text` names, by file or by table."""
    parts = [part for table in tables for part in table.parts]
    files = [part.source for part in parts]
    named = set()
    for file in files_named(text, files):
        # A name that several folders have means them all.
        is_shared = sum(other.endswith("/" + file.rpartition("/")[2]) for other in files) > 1
        if not is_shared or is_named(file, text):
            named.add(file)
    # A name such as `jan` or `2026` is more likely meant as a word.
    return frozenset(
        part.name for part in parts if part.source in named or ("_" in part.name and is_named(part.name, text))
    )


def joins_of_parts(joins: Sequence[Join], tables: Sequence[Table]) -> Iterator[Join]:
    """A part among `tables` joins as its whole does."""
    by_name = {table.name: table for table in tables}

    def ends_within(whole: Table, name: str) -> Iterator[tuple[Table, str]]:
        for part in whole.parts:
            column = part.column(name) if part.name in by_name else None
            if column:
                yield by_name[part.name], column.name

    for join in joins:
        for part, column in ends_within(join.table, join.column):
            yield Join(part, column, join.target, join.key)
        for part, key in ends_within(join.target, join.key):
            yield Join(join.table, join.column, part, key)
