"""The catalogue as the author of a query is shown it."""

from collections.abc import Sequence
from typing import Any

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.sql.values import stored_values_in
from orchestrator.data.tables import Column, Table
from orchestrator.data.views import MOST_COLUMNS, MOST_JOINS, MOST_UNREAD, nearest_tables
from orchestrator.models.relevance import Picker
from orchestrator.text import one_line

MOST_MATCHES = 6
_VALUES_ROOM = 110  # characters for one column's values


def schema_view(catalogue: Catalogue, question: str, earlier: str, room: int, picker: Picker) -> dict[str, Any]:
    """The tables nearest to the question, in about `room` characters. It blocks."""
    tables = catalogue.tables
    matches = list(stored_values_in(tables, question))
    size = sum(map(_size_of, tables))
    if size > room:
        count = max(2, len(tables) * room // size)
        picked = nearest_tables(tables, f"{question}\n{earlier}", (count * 2 + 2) // 3, picker)
        picked += [table for table, _, _ in matches[:2]]
        kept = _with_joined(picked, catalogue)[:count]
        tables = [table for table in tables if table in kept]

    joins = []
    for join in catalogue.joins:
        if join.table in tables and join.target in tables:
            joins.append(f"{_path(join.table, join.column, tables)} = {_path(join.target, join.key, tables)}")
    equations = []
    for table, column, value in matches:
        if table in tables:
            equations.append(f"{_path(table, column.name, tables)} = {literal(value)}")
    return {
        "tables": [*map(_table, tables)],
        "more_tables": len(catalogue.tables) - len(tables),
        "joins": joins[:MOST_JOINS],
        "matches": equations[:MOST_MATCHES],
        "unread": [f"{source}: {why}" for source, why in catalogue.unread[:MOST_UNREAD]],
    }


def _size_of(table: Table) -> int:
    """About how many characters it takes in a prompt."""
    return (
        30 + len(table.meaning) + sum(len(column.name + column.meaning) + 22 for column in table.columns[:MOST_COLUMNS])
    )


def _with_joined(tables: list[Table], catalogue: Catalogue) -> list[Table]:
    """These, then those that they refer to, then those that refer to any of them."""
    referred_to = [join.target for join in catalogue.joins if join.table in tables]
    tables = tables + referred_to
    referring = [join.table for join in catalogue.joins if join.target in tables]
    return list(dict.fromkeys(tables + referring))


def _table(table: Table) -> dict[str, Any]:
    return {
        "name": ".".join(map(_name, table.name.split("."))),
        "source": one_line(table.source, 100),
        "rows": table.rows,
        "comment": table.meaning or one_line(table.comment, 200),
        "columns": [_column(table, column) for column in table.columns[:MOST_COLUMNS]],
        "more_columns": max(0, len(table.columns) - MOST_COLUMNS),
    }


def _column(table: Table, column: Column) -> dict[str, Any]:
    return {
        "name": _name(column.name),
        "type": _type_of(column),
        "has_gaps": column.missing > 0,
        "values": _categories(table, column),
        "range": list(column.range),
        "scale": column.scale,
        "example": literal(one_line(column.example, 30)) if column.example else "",
        "comment": _comment(table, column),
    }


def _comment(table: Table, column: Column) -> str:
    computed = table.sql_of(column)
    if computed and not (column.description or column.is_private):
        return f"= {one_line(computed, 200)}"
    return column.meaning or one_line(column.comment, 120)


def _type_of(column: Column) -> str:
    has_no_time = column.range and len(str(column.range[-1:])) < 16
    if column.type == "datetime" and has_no_time:
        return "date"
    return column.type


def _categories(table: Table, column: Column) -> list[str]:
    """All of its values, or none."""
    if column.type != "text" or (table.is_key(column) and table.rows > 5):
        return []
    values = [literal(value) for value in column.values or column.seen]
    if sum(map(len, values)) > _VALUES_ROOM:
        return []
    return values


def _path(table: Table, column: str, shown: Sequence[Table]) -> str:
    """With its database's name only where another table has the same short one."""
    words = table.name.split(".")
    if sum(other.name.rpartition(".")[2] == words[-1] for other in shown) == 1:
        words = words[-1:]
    return ".".join(map(_name, [*words, column]))


def _name(name: str) -> str:
    is_plain = name.isidentifier() and name.lower() not in DuckDB.Generator.RESERVED_KEYWORDS
    return exp.to_identifier(" ".join(name.split()), quoted=not is_plain).sql("duckdb")


def literal(value: Any) -> str:
    """On one line, so that a cell cannot pass for a part of the prompt."""
    return exp.Literal.string(" ".join(str(value).splitlines())).sql("duckdb")
