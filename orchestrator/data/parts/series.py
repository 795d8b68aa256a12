"""Which tables may be parts of one, by their files' names and their columns. Their rows decide later."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from orchestrator.core.events.table_rule import TableRule
from orchestrator.core.mentions import is_named
from orchestrator.data.folder_file import NAME, FolderFile
from orchestrator.data.readers.parts.names import (
    column_key,
    have_columns_of_one_table,
    matches,
    name_of,
    shared_words,
)
from orchestrator.data.tables import Table, is_table

_PATTERN = re.compile(r"""(?<![^\s"'`(])[^\s"'`(*]{0,200}\*[^\s"'`]{0,200}\.\w+""")
_MOST_WORDS = 3

Place = tuple[str, str]  # a table's file, and its sheet there


@dataclass(frozen=True, slots=True)
class Series:
    places: Sequence[Place]
    roles: Sequence[str]  # of each place, as `readers.comparing` takes them
    words: Sequence[str]  # what its table may be named after, the most telling last
    absent: Sequence[str] = ()  # files that belong by their names, and hold no such table that could be read
    is_declared: bool = False  # by ORCHESTRATOR.yaml. Then its one word is its name
    comparison: Mapping[str, Any] = field(default_factory=dict)  # what `readers.comparing` found

    @property
    def files(self) -> list[str]:
        return [file for file, _ in self.places]

    def compared(self, comparison: Mapping[str, Any]) -> "Series":
        return replace(self, comparison=comparison)


def declared_in(file: FolderFile, rules: Sequence[TableRule]) -> dict[str, Sequence[Place]]:
    """The tables that have `files` in ORCHESTRATOR.yaml."""
    with_files = {entry.name for entry in file.tables if entry.files}
    return {rule.table: rule.places for rule in rules if rule.table in with_files}


def has_series(files: Sequence[str]) -> bool:
    """Whether a table may be combined from some of these, by their names or by declaration."""
    kinds = [name_of(file).series for file in files if is_table(file)]
    return len(set(kinds)) < len(kinds) or NAME in files


def of_series_named(files: Sequence[str], text: str) -> list[str]:
    """The files that `text` names all at once, by what their names share. They must be read, however large."""
    alike = defaultdict(list)
    for file in filter(is_table, files):
        alike[name_of(file).series].append(file)
    named = []
    for group in alike.values():
        for word in shared_words(group)[-1:] if len(group) > 1 else ():
            if any(is_named(spelling, text) for spelling in (word, f"{word}_all", word.replace("_", " "))):
                named += group
    return named


def patterns_named(text: str, files: Sequence[str]) -> list[str]:
    """The patterns in `text`, such as `orders_*.csv`, that match some of `files`."""
    named = []
    for found in _PATTERN.finditer(text):
        # A name may hold spaces, so the words before the pattern are tried with it.
        words = [*text[: found.start()].rpartition("\n")[2].split()[-_MOST_WORDS:], found[0]]
        spellings = [" ".join(words[start:]).lstrip("\"'`(") for start in range(len(words))]
        for pattern in [*spellings, f"**/{found[0]}"]:
            if any(matches(file, pattern) for file in files):
                named.append(pattern)
                break
    return list(dict.fromkeys(named))


def series_among(
    tables: Sequence[Table], unread: Collection[str], declared: Mapping[str, Sequence[Place]]
) -> list[Series]:
    """`unread` are the files that gave no table for a reason. `declared` is by the name of each table."""
    by_file: dict[str, list[Table]] = defaultdict(list)
    for table in tables:
        by_file[table.source].append(table)
    files = sorted({*by_file, *filter(is_table, unread)})

    found: list[Series] = []
    settled: set[str] = set()
    for name, places in declared.items():
        settled.update(file for file, _ in places)
        found += _declared(name, places, by_file, unread)

    alike = defaultdict(list)
    for file in files:
        if file not in settled and not any(table.is_in_database for table in by_file[file]):
            alike[name_of(file).series].append(file)
    for group in alike.values():
        if len(group) > 1:
            found += _found(group, by_file)
    return found


def _declared(
    name: str, places: Sequence[Place], by_file: Mapping[str, list[Table]], unread: Collection[str]
) -> Iterator[Series]:
    present, absent = [], []
    for file, sheet in places:
        tables = [table for table in by_file[file] if sheet in (table.part, "")]
        if tables:
            present.append((file, tables[0].part))
        elif file in unread:
            absent.append(file)
    if present:
        yield Series(present, ["part"] * len(present), [name], absent, is_declared=True)


def _found(files: Sequence[str], by_file: Mapping[str, list[Table]]) -> Iterator[Series]:
    is_dated = name_of(files[0]).is_dated
    groups = _with_like_columns([by_file[file] for file in files], may_differ=is_dated)
    groups = [group for group in groups if len(group) > 1]
    for group in groups:
        words = shared_words([table.source for table in group])
        if len(groups) > 1 and all(len(by_file[table.source]) > 1 for table in group):
            words.append(group[0].part)
        series = _with_roles(group, words)
        if is_dated:
            periods = {name_of(table.source).tokens for table in group}
            others = [file for file in files if name_of(file).tokens not in periods]
            series = replace(series, absent=others)
        yield series


def _with_like_columns(files: Sequence[list[Table]], *, may_differ: bool) -> list[list[Table]]:
    """Where one workbook has sheets with like columns, such as Budget and Actual, their names must agree too."""

    def fit(one: Table, other: Table) -> bool:
        if may_differ:
            return have_columns_of_one_table(_headings(one), _headings(other))
        return _headings(one) == _headings(other)

    twins: set[Table] = set()
    for tables in files:
        twins.update(one for one in tables if any(one is not other and fit(one, other) for other in tables))
    groups: list[list[Table]] = []
    for tables in files:
        for table in tables:
            for group in groups:
                last = group[-1]
                is_other_sheet = (table in twins or last in twins) and table.part.casefold() != last.part.casefold()
                if last.source != table.source and not is_other_sheet and fit(last, table):
                    group.append(table)
                    break
            else:
                groups.append([table])
    return groups


def _headings(table: Table) -> set[str]:
    return {column_key(column.name) for column in table.columns}


def _with_roles(tables: Sequence[Table], words: Sequence[str]) -> Series:
    """For each period, the file with the plainest name comes first."""
    names = {table: name_of(table.source) for table in tables}
    ordered = sorted(tables, key=lambda table: (names[table].is_version, names[table].is_download))
    periods: set[object] = set()
    roles = []
    for table in ordered:
        name = names[table]
        if name.tokens in periods:
            roles.append("download" if name.is_download and not name.is_version else "rival")
        elif periods and (name.is_version or name.is_download):
            roles.append("version")
        else:
            roles.append("part")
        periods.add(name.tokens)
    return Series([(table.source, table.part) for table in ordered], roles, words)
