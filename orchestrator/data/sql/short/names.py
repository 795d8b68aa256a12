"""The catalogue under names that need no quotes, and the columns that each table reaches through its keys."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlglot.dialects.duckdb import DuckDB

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.joins import Join
from orchestrator.data.tables import SAMPLE, Column, Table

LONGEST_PATH = 3  # joins
_LONGEST_NAME = 40  # characters
_SIGNS = {"%": " percent ", "#": " number "}

Path = tuple[Join, ...]


@dataclass(frozen=True)
class Names:
    catalogue: Catalogue

    def of_table(self, table: Table) -> str:
        return self._tables[table]

    def of_column(self, table: Table, column: Column | str) -> str:
        name = column if isinstance(column, str) else column.name
        return self._columns[table][name]

    def table(self, name: str) -> Table | None:
        """By its short name or its real one."""
        for table, short in self._tables.items():
            if name.lower() == table.name:
                return table
            if name.lower() == short:
                return table
        return None

    def column(self, table: Table, name: str) -> Column | None:
        """By its real name or its short one."""
        exact = table.column(name)
        if exact:
            return exact
        for column in table.columns:
            if self._columns[table][column.name] == name.lower():
                return column
        return None

    def lookups(self, table: Table) -> list[Join]:
        """The joins that give each of its rows at most one row of another table."""
        return [join for join in self._lookups if join.table is table]

    def reach(self, start: Table) -> dict[Table, Path]:
        """Each table that one shortest path of lookups leads to, the nearest first. With two paths it is left out."""
        reached: dict[Table, Path] = {start: ()}
        seen, frontier = {start}, [start]
        for _ in range(LONGEST_PATH):
            found: dict[Table, list[Path]] = {}
            for table in frontier:
                for join in self.lookups(table):
                    if join.target not in seen:
                        found.setdefault(join.target, []).append((*reached[table], join))
            seen.update(found)
            frontier = [table for table, paths in found.items() if len(paths) == 1]
            reached.update((table, found[table][0]) for table in frontier)
        return reached

    @cached_property
    def _lookups(self) -> list[Join]:
        joins = []
        for join in self.catalogue.joins:
            if _is_unique(join.target, join.key):
                joins.append(join)
            if _is_unique(join.table, join.column):
                joins.append(Join(join.target, join.key, join.table, join.column))
        return joins

    @cached_property
    def _tables(self) -> dict[Table, str]:
        tables = self.catalogue.tables
        return dict(zip(tables, _distinct([table.name for table in tables]), strict=True))

    @cached_property
    def _columns(self) -> dict[Table, dict[str, str]]:
        names = {table: [column.name for column in table.columns] for table in self.catalogue.tables}
        return {table: dict(zip(own, _distinct(own), strict=True)) for table, own in names.items()}


def plain(name: str) -> str:
    """Lower case and underscores. It is never a number or a keyword."""
    text = unicodedata.normalize("NFC", name).lower()
    for sign, word in _SIGNS.items():
        text = text.replace(sign, word)
    text = "_".join(re.findall(r"[^\W_]+", text))[:_LONGEST_NAME] or "unnamed"
    if text[0].isdigit():
        return f"c_{text}"
    if text in DuckDB.Generator.RESERVED_KEYWORDS:
        return f"{text}_"
    return text


def _distinct(names: list[str]) -> Iterator[str]:
    """A name that is plain already keeps itself, so that no short name is another column's real one."""
    taken = {name.lower() for name in names if plain(name) == name.lower()}
    for name in names:
        short = plain(name)
        if short != name.lower():
            count = 1
            while short in taken:
                count += 1
                short = f"{plain(name)}_{count}"
            taken.add(short)
        yield short


def _is_unique(table: Table, name: str) -> bool:
    column = table.column(name)
    if column is None:
        return False
    counted = column.distinct + column.missing
    return counted == table.rows or table.rows == 0 or (table.is_sampled and counted >= SAMPLE)
