"""What is in the workspace: its tables with their columns, its documents, and what could not be read."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from orchestrator.core.events.table_rule import TableRule
from orchestrator.data.folder_file import FolderFile
from orchestrator.data.folder_file.applying import check_names, with_entries, with_joins
from orchestrator.data.joins import Join, find_joins
from orchestrator.data.naming import plain
from orchestrator.data.parts.offering import joins_of_parts, parts_named, with_wholes, without_parts
from orchestrator.data.parts.series import Place, Series, series_among
from orchestrator.data.readers.doubts import Doubt
from orchestrator.data.readers.withholding import why_withheld
from orchestrator.data.tables import Column, Table, table_from


@dataclass(frozen=True)
class Catalogue:
    """`profiles` has what the sandbox's `profile.describe` found, by file. `databases` has the same by name."""

    profiles: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    databases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    credentials: Mapping[str, str] = field(default_factory=dict)  # hidden files, with why. No prompt names them
    folder_file: FolderFile = field(default_factory=FolderFile)
    rules: Sequence[TableRule] = ()  # that file's tables, traced to their files
    series: Sequence[Series] = ()  # the files that may be parts of one table, once they have been compared
    shown_parts: frozenset[str] = frozenset()  # the names of those that are offered beside their combined table
    made: Sequence[Table] = ()  # by the session

    @cached_property
    def tables(self) -> list[Table]:
        """Those that are offered: a combined table stands for its parts."""
        return without_parts(self.every_table, self.shown_parts)

    def for_text(self, text: str) -> "Catalogue":
        """It also offers the parts that `text` names."""
        named = parts_named(self.every_table, text) if self.series else None
        return replace(self, shown_parts=named) if named else self

    def series_of(self, declared: Mapping[str, Sequence[Place]]) -> list[Series]:
        return series_among(self._of_files(), {source for source, _ in self.unread}, declared)

    def _of_files(self) -> list[Table]:
        tables = []
        for source, profile in self.profiles.items():
            tables += [table_from(found, source) for found in profile["tables"]]
        return tables

    @cached_property
    def every_table(self) -> list[Table]:
        """All that a query may name."""
        tables = with_wholes(self._of_files(), self.series, self.profiles)
        for database, profile in self.databases.items():
            for found in profile["tables"]:
                table = table_from(found, database)
                words = [database, *table.part.split(".")]
                tables.append(replace(table, name=".".join(map(plain, words))))
        return [*with_entries(tables, self.folder_file, self.rules), *self.made]

    @cached_property
    def joins(self) -> list[Join]:
        """What the session has made changes none of those among the user's own tables."""
        wholes = without_parts(self.every_table)
        found = find_joins([table for table in wholes if not table.held_in])
        joins = with_joins(found, self.every_table, self.folder_file)
        if self.made:
            joins = [*joins, *(join for join in find_joins(wholes) if join.table.held_in)]
        return [*joins, *joins_of_parts(joins, self.tables)]

    def check(self) -> None:
        """Raises TeamError if ORCHESTRATOR.yaml names what is not here. The databases must be here already."""
        is_down = any(profile.get("is_down") for profile in self.databases.values())
        check_names(self.folder_file, self.rules, self.every_table, is_whole=not is_down)

    @property
    def documents(self) -> list[str]:
        return [source for source, profile in self.profiles.items() if profile["text"]]

    @property
    def unread(self) -> list[tuple[str, str]]:
        """Each file with a sentence that says why."""
        unread = []
        for source, profile in (*self.databases.items(), *self.profiles.items()):
            unread += [(source, sentence(why)) for why in profile["unread"]]
        return unread

    @property
    def withheld(self) -> list[dict[str, Any]]:
        """Whole files, and then columns."""
        found: list[dict[str, Any]] = []
        for source, why in self.credentials.items():
            entry = json.dumps([source], ensure_ascii=False)
            advice = f"If that is a mistake, add `unhide: {entry}` to the team file."
            found.append({"source": source, "columns": [], "why": f"{sentence(why)} {advice}"})
        columns = {source: profile.get("withheld") for source, profile in self.profiles.items()}
        for table in self.tables:
            if table.source in self.databases:
                columns[table.origin] = [*(columns.get(table.origin) or ()), *table.withheld]
        for source, names in columns.items():
            if names:
                found.append({"source": source, "columns": names, "why": sentence(why_withheld(source, names))})
        return found

    def to_dict(self) -> dict[str, Any]:
        return {
            "tables": [_table_dict(table) for table in self.tables],
            "joins": [_ends_of(join) for join in self.joins],
            "documents": [{"source": source} for source in self.documents],
            "unread": [{"source": source, "why": why} for source, why in self.unread],
            "withheld": self.withheld,
        }


def sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def _ends_of(join: Join) -> list[str]:
    return [f"{join.table.name}.{join.column}", f"{join.target.name}.{join.key}"]


def _table_dict(table: Table) -> dict[str, Any]:
    described: dict[str, Any] = {"name": table.name, "source": table.source}
    if table.part:
        described["part"] = table.part
    if table.parts:
        described["files"] = [{"name": part.name, "source": part.source, "rows": part.rows} for part in table.parts]
    if table.comment:
        described["comment"] = table.comment
    if table.description:
        described["description"] = table.description
    conditions = [rule.where for rule in table.rules if rule.where]
    if conditions:
        described["where"] = conditions[0] if len(conditions) == 1 else " AND ".join(map("({})".format, conditions))
    reasons = [doubt.why_in_whole for doubt in table.doubts]
    return described | {
        "rows": table.rows,
        "notes": [sentence(note) for note in (*table.notes, *reasons)],
        "doubts": [_doubt_dict(doubt) for doubt in table.doubts],
        "columns": [_column_dict(table, column) for column in table.columns],
    }


def _doubt_dict(doubt: Doubt) -> dict[str, Any]:
    others = [{"how": sentence(f"read {other.words}"), "read": dict(other.options)} for other in doubt.others]
    return {
        "why": sentence(doubt.why_in_whole),
        "columns": list(doubt.columns),
        "rows": list(doubt.rows),
        "others": others,
    }


def _column_dict(table: Table, column: Column) -> dict[str, Any]:
    described: dict[str, Any] = {
        "name": column.name,
        "type": column.type,
        "missing": column.missing,
        "distinct": column.distinct,
    }
    if column.values:
        described["values"] = list(column.values)
    if column.range:
        described["range"] = list(column.range)
    if column.unit:
        described["unit"] = column.unit
        described["scale"] = column.scale
    if column.comment:
        described["comment"] = column.comment
    if column.description:
        described["description"] = column.description
    if column.is_private:
        described["private"] = True
    if table.sql_of(column):
        described["sql"] = table.sql_of(column)
    return described
