"""A table of the catalogue."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from orchestrator.core.events import Source
from orchestrator.core.events.table_rule import TableRule
from orchestrator.data.readers.doubts import Doubt, OtherReading
from orchestrator.data.readers.kinds import TABLE_SUFFIXES
from orchestrator.text import counted, one_line

LONGEST_DESCRIPTION = 500  # characters that a model is shown

SAMPLE = 2000  # the first rows of a server's table, from which it is described


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    type: str  # int, float, bool, datetime or text
    missing: int
    distinct: int
    example: str = ""
    values: Sequence[Any] = ()  # all of them, if they are few
    range: Sequence[Any] = ()
    sketch: Sequence[Any] = ()  # its smallest values in order, if it could be a key
    declared: str | None = None  # its type, in a database
    references: Sequence[str] = ()  # the table and column of a declared foreign key
    comment: str = ""
    seen: Sequence[str] = ()  # the few values of a sample, which may not be all
    unit: str = ""  # "%", "fraction" for a percentage that is held as one, a currency or a measure
    description: str = ""  # from ORCHESTRATOR.yaml
    is_private: bool = False  # no model may see its values, so none is held here

    @property
    def meaning(self) -> str:
        """What ORCHESTRATOR.yaml says of it, on one line for a model."""
        words = one_line(self.description, LONGEST_DESCRIPTION)
        return "; ".join(filter(None, [words, "private" if self.is_private else ""]))

    @property
    def offset(self) -> str:
        """That of its times from UTC, if they have one."""
        found = re.search(r"[-+]\d\d:\d\d$", self.example) if self.type == "datetime" else None
        return found[0] if found else ""

    @property
    def scale(self) -> str:
        """What its numbers mean, in words."""
        if self.unit == "%":
            return "in percent: 15 means 15%"
        if self.unit == "fraction":
            return "a fraction: 0.15 means 15%"
        return f"in {self.unit}" if self.unit else ""


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    source: str
    part: str  # its sheet or table there, as `read_table` takes it
    rows: int
    columns: Sequence[Column]
    first_rows: str  # as CSV
    notes: Sequence[str]
    name: str = ""
    comment: str = ""
    path: str = ""  # of its file, from the workspace; empty if it is on a server
    is_sampled: bool = False  # its columns are described from its first rows
    doubts: Sequence[Doubt] = ()
    withheld: Sequence[str] = ()  # the names of its secret columns, which are not among `columns`
    description: str = ""  # from ORCHESTRATOR.yaml
    rules: Sequence[TableRule] = ()  # the entries there that bear on it
    parts: Sequence["Table"] = ()  # if it combines the tables of several files. Its `path` is then their pattern
    held_in: str = ""  # the Arrow file of its rows, if the session made it. Its `path` is then not in the workspace

    @property
    def places(self) -> tuple[tuple[str, str], ...]:
        """Each file that its rows come from, with the sheet or table there."""
        if self.parts:
            return tuple((part.path, part.part) for part in self.parts)
        return ((self.path, self.part),) if self.path else ()

    @property
    def as_source(self) -> Source:
        if self.held_in and self.source == self.name:  # a step's result, which no file holds
            return Source(self.name)
        return Source(self.name, self.path, self.part, places=self.places if self.parts else ())

    def options_for(self, file: str, other: OtherReading) -> dict[str, Any]:
        """What has a query's engine read it, or its part from this file, in the other way."""
        return {self.name: {file: other.options} if self.parts else other.options}

    def holder_of(self, file: str) -> "Table":
        """Its part from this file, or else itself."""
        return next((part for part in self.parts if part.path == file), self)

    @property
    def meaning(self) -> str:
        """What ORCHESTRATOR.yaml says of it, on one line for a model."""
        return one_line(self.description, LONGEST_DESCRIPTION)

    @property
    def origin(self) -> str:
        """As `unhide` names it."""
        if not self.path:
            return f"{self.source}.{self.part}"
        return self.path if self.path == self.source else PurePath(self.path).name

    @property
    def place(self) -> str:
        """As a person would look for it."""
        if self.parts:
            return f"{self.source} ({counted(len(self.parts), 'file')})"
        if self.source != self.path:
            return self.name
        return f"{self.part} in {self.source}" if self.part else self.source

    def column(self, name: str) -> Column | None:
        return next((column for column in self.columns if column.name.lower() == name.lower()), None)

    @property
    def is_in_database(self) -> bool:
        return any(column.declared is not None for column in self.columns)

    def sql_of(self, column: Column) -> str:
        """It is empty unless the column is a computed one."""
        return next((text for rule in self.rules for name, text in rule.computed if name == column.name), "")

    def is_key(self, column: Column) -> bool:
        return column.distinct == self.rows > 0


def is_table(name: str) -> bool:
    """Whether a file of this name is expected to hold tables."""
    return name.lower().endswith(TABLE_SUFFIXES)


def table_from(found: Mapping[str, Any], source: str = "") -> Table:
    columns = [Column(**column) for column in found["columns"]]
    table = Table(source, found.get("part", ""), found["rows"], columns, found["first_rows"], found.get("notes", ()))
    more = {key: found[key] for key in ("comment", "is_sampled", "withheld") if key in found}
    doubts = [_doubt_from(doubt) for doubt in found.get("doubts", ())]
    return replace(table, path=found.get("path", source), doubts=doubts, **more)


def _doubt_from(found: Mapping[str, Any]) -> Doubt:
    others = [OtherReading(**other) for other in found["others"]]
    return replace(Doubt(**found), others=others)
