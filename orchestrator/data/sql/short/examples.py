"""Pick columns and values for worked examples. Shown examples about other data, a small model copies their names.

Each pick fills in one example of prompts/sql/short.j2, and is None where the tables have nothing to suit it.
"""

import calendar
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.data.sql.short.names import Names
from orchestrator.data.tables import Column, Table
from orchestrator.text import one_line

_LONGEST_VALUE = 30  # characters
_YEARS = range(1800, 2200)
_MOSTLY_DISTINCT = 0.8

Pick = dict[str, Any] | None


@dataclass(frozen=True)
class Roles:
    """A table's columns, by what a question could do with them."""

    table: Table
    measures: list[Column]
    categories: list[Column]
    dates: list[Column]
    label: Column | None  # it tells the rows apart in words


class Examples:
    def __init__(self, names: Names, tables: Sequence[Table]) -> None:
        """`tables` begin with the one that most questions will be about."""
        self._names = names
        self._roles = [_roles_of(table, names) for table in tables]

    def picks(self) -> dict[str, Any]:
        return {
            "table": self._names.of_table(self._roles[0].table),
            "other_table": self._names.of_table(self._roles[min(1, len(self._roles) - 1)].table),
            "count": self._category(self._roles, 0),
            "top_row": self._top_row(),
            "dated": self._dated(),
            "through_key": self._through_key(),
            "group": self._category([roles for roles in self._roles if roles.measures], -1),
            "leader": self._leader(),
            "share": self._category(self._roles, -1),
            "unmatched": self._unmatched(),
            "having": self._category(self._roles[::-1], 0),
            "above_mean": self._above_mean(),
        }

    def _pick(self, roles: Roles, **columns: Column | None) -> dict[str, Any]:
        pick = {"table": self._names.of_table(roles.table)}
        for key, column in columns.items():
            pick[key] = self._names.of_column(roles.table, column) if column else ""
        return pick

    def _category(self, candidates: Sequence[Roles], end: int) -> Pick:
        """`end` says whether to take first or last columns and values, so that the examples differ."""
        for roles in candidates:
            if roles.categories:
                category = roles.categories[end]
                measure = roles.measures[-1 - end] if roles.measures else None
                pick = self._pick(roles, category=category, measure=measure)
                return pick | {"value": str(category.values[end]), "middle": _middle_of(measure)}
        return None

    def _top_row(self) -> Pick:
        for roles in reversed(self._roles):
            if roles.label and roles.measures:
                return self._pick(roles, label=roles.label, measure=roles.measures[0])
        return None

    def _dated(self) -> Pick:
        for roles in self._roles:
            if roles.dates:
                year, month, *_ = str(roles.dates[0].range[0]).split("-")
                pick = self._pick(roles, date=roles.dates[0], measure=_first(roles.measures))
                return pick | {"year": year, "month": int(month), "month_name": calendar.month_name[int(month)]}
        return None

    def _through_key(self) -> Pick:
        for roles, other in self._links():
            column = _first(other.categories) or other.label
            if column:
                value = column.values[-1] if column.values else column.example
                pick = self._pick(roles, measure=_first(roles.measures[::-1]))
                return pick | {"column": self._from(roles, other, column), "value": one_line(str(value), 80)}
        return None

    def _leader(self) -> Pick:
        for roles, other in self._links():
            if other.label:
                pick = self._pick(roles, measure=_first(roles.measures))
                pick["other"] = self._names.of_table(other.table)
                pick["label"] = self._from(roles, other, other.label)
                pick["factor"] = self._from(roles, other, other.measures[0]) if other.measures else ""
                return pick
        return None

    def _unmatched(self) -> Pick:
        for roles, other in self._links():
            join, *further = self._names.reach(roles.table)[other.table]
            pointer = roles.table.column(join.column)
            is_clean = pointer is not None and not pointer.missing  # NOT IN over a gap matches nothing
            if other.label and is_clean and not further and join in self._names.catalogue.joins:
                pick = self._pick(other, label=other.label, key=other.table.column(join.key))
                pick["other"] = self._names.of_table(roles.table)
                pick["pointer"] = self._names.of_column(roles.table, join.column)
                return pick
        return None

    def _above_mean(self) -> Pick:
        for roles in [*self._roles[1:], self._roles[0]]:
            if roles.measures:
                return self._pick(roles, measure=roles.measures[-1])
        return None

    def _links(self) -> Iterator[tuple[Roles, Roles]]:
        """Each table with each other that it reaches."""
        by_table = {roles.table: roles for roles in self._roles}
        for roles in self._roles:
            for table in self._names.reach(roles.table):
                if table is not roles.table and table in by_table:
                    yield roles, by_table[table]

    def _from(self, start: Roles, owner: Roles, column: Column) -> str:
        """How a query of `start` names the column: with its table, if another in reach has one of that name."""
        name = self._names.of_column(owner.table, column)
        for table in self._names.reach(start.table):
            if table is not owner.table and self._names.column(table, name):
                return f"{self._names.of_table(owner.table)}.{name}"
        return name


def _roles_of(table: Table, names: Names) -> Roles:
    columns = [column for column in table.columns if not _is_id(table, column, names)]
    measures = [column for column in columns if _is_measure(column)]
    measures.sort(key=lambda column: column.missing > 0)
    return Roles(
        table,
        measures,
        categories=[column for column in columns if _is_category(table, column)],
        dates=[column for column in columns if column.type == "datetime" and column.range],
        label=_first([column for column in columns if _is_label(table, column)]),
    )


def _is_id(table: Table, column: Column, names: Names) -> bool:
    if any((table, column.name) in join.ends for join in names.catalogue.joins):
        return True
    if column.type == "int" and table.is_key(column) and column is table.columns[0]:
        return True
    return names.of_column(table, column).rpartition("_")[2] == "id"


def _is_measure(column: Column) -> bool:
    if column.type not in ("int", "float") or column.distinct <= 2:
        return False
    if not column.range or any(isinstance(end, str) for end in column.range):  # an infinity is given as text
        return False
    return not all(end in _YEARS for end in column.range)


def _is_category(table: Table, column: Column) -> bool:
    if column.type != "text" or not 1 < len(column.values) < table.rows:
        return False
    return all(_is_short(str(value)) for value in column.values)


def _is_label(table: Table, column: Column) -> bool:
    return column.type == "text" and column.distinct > _MOSTLY_DISTINCT * table.rows and _is_short(column.example)


def _is_short(value: str) -> bool:
    return 0 < len(value) < _LONGEST_VALUE and value.isprintable()


def _middle_of(measure: Column | None) -> int:
    return round(sum(measure.range) / 2) if measure else 0


def _first(columns: Sequence[Column]) -> Column | None:
    return columns[0] if columns else None
