"""The catalogue as the author of a query is shown it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.tables import Column, Table
from orchestrator.data.views import MOST_COLUMNS, MOST_JOINS, MOST_UNREAD, nearest_tables
from orchestrator.models.relevance import Picker
from orchestrator.text import one_line

MOST_MATCHES = 6
_VALUES_ROOM = 110  # characters for one column's values
_ENDING = 2  # letters that a word may add to a stored value, as a plural does


def schema_view(catalogue: Catalogue, question: str, earlier: str, room: int, picker: Picker) -> dict[str, Any]:
    """The tables nearest to the question, in about `room` characters. It blocks."""
    tables, matches = catalogue.tables, list(_matches(catalogue.tables, question))
    size = sum(30 + sum(len(column.name) + 22 for column in table.columns[:MOST_COLUMNS]) for table in tables)
    if size > room:
        count = max(2, len(tables) * room // size)
        picked = nearest_tables(tables, f"{question}\n{earlier}", (count * 2 + 2) // 3, picker)
        picked += (table for table, _, _ in matches[:2])
        picked += [table for join in catalogue.joins if join.table in picked for table in (join.target,)]
        picked += [join.table for join in catalogue.joins if join.target in picked]
        kept = list(dict.fromkeys(picked))[:count]
        tables = [table for table in tables if table in kept]
    joins = [join for join in catalogue.joins if join.table in tables and join.target in tables][:MOST_JOINS]
    return {
        "tables": [*map(_table, tables)],
        "more_tables": len(catalogue.tables) - len(tables),
        "joins": [" = ".join(_path(*end) for end in join.ends) for join in joins],
        "matches": [f"{_path(t, column.name)} = {_literal(value)}" for t, column, value in matches if t in tables][
            :MOST_MATCHES
        ],
        "unread": [f"{source}: {why}" for source, why in catalogue.unread[:MOST_UNREAD]],
    }


def _table(table: Table) -> dict[str, Any]:
    return {
        "name": ".".join(map(_name, table.name.split("."))),
        "source": one_line(table.source, 100),
        "rows": table.rows,
        "comment": one_line(table.comment, 200),
        "columns": [_column(table, column) for column in table.columns[:MOST_COLUMNS]],
        "more_columns": max(0, len(table.columns) - MOST_COLUMNS),
    }


def _column(table: Table, column: Column) -> dict[str, Any]:
    values = [_literal(value) for value in column.values or column.seen] if column.type == "text" else []
    is_category = not table.is_key(column) or table.rows <= 5
    return {
        "name": _name(column.name),
        "type": "date"
        if column.type == "datetime" and len(str(column.range[-1:])) < 16 and column.range
        else column.type,
        "has_gaps": column.missing > 0,
        "values": values if is_category and sum(map(len, values)) <= _VALUES_ROOM else [],
        "range": list(column.range),
        "scale": column.scale,
        "example": _literal(one_line(column.example, 30)) if column.example else "",
        "comment": one_line(column.comment, 120),
    }


def _matches(tables: Sequence[Table], question: str) -> Iterator[tuple[Table, Column, str]]:
    """Stored values that the question spells out, the longest first."""
    text = question.casefold()
    found = [
        (table, column, value)
        for table in tables
        for column in table.columns
        for value in (column.sketch or column.seen if column.type == "text" else ())
        if len(value) > 2 and value.casefold() in text
    ]
    taken: list[tuple[int, int]] = []
    for table, column, value in sorted(found, key=lambda match: -len(match[2])):
        pattern = rf"(?<!\w){re.escape(value.casefold())}\w{{0,{_ENDING if len(value) > 3 else 0}}}(?!\w)"
        spans = [mention.span() for mention in re.finditer(pattern, text)]
        # "York" is not meant where the question says "New York", and that is stored too.
        if free := [(a, b) for a, b in spans if not any(c <= a and b <= d and (a, b) != (c, d) for c, d in taken)]:
            taken += free
            yield table, column, value


def _path(table: Table, column: str) -> str:
    return f"{_name(table.name.rpartition('.')[2])}.{_name(column)}"


def _name(name: str) -> str:
    is_plain = name.isidentifier() and name.lower() not in DuckDB.Generator.RESERVED_KEYWORDS
    return exp.to_identifier(" ".join(name.split()), quoted=not is_plain).sql("duckdb")


def _literal(value: Any) -> str:
    """On one line, so that a cell cannot pass for a part of the prompt."""
    return exp.Literal.string(" ".join(str(value).splitlines())).sql("duckdb")
