"""The catalogue as a small model is shown it for a query: a line for each table, and what its examples are about."""

from collections.abc import Sequence
from typing import Any

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.sql.schema import literal
from orchestrator.data.sql.short.examples import Examples
from orchestrator.data.sql.short.names import Names
from orchestrator.data.sql.values import Match, stored_values_in
from orchestrator.data.tables import Column, Table
from orchestrator.data.views import MOST_COLUMNS, MOST_UNREAD, nearest_tables
from orchestrator.models.relevance import Picker
from orchestrator.text import one_line

_VALUES_ROOM = 90  # characters for one column's values
_LONGEST_EXAMPLE = 24  # characters
_FEW_ROWS = 4
_MOST_MATCHES = 3
_MOST_NEAREST = 3


def outline_of(catalogue: Catalogue, question: str, earlier: str, room: int, picker: Picker) -> dict[str, Any]:
    """In about `room` characters. It blocks.

    `tables` and `examples` do not depend on the question, so that the model reads them once. Where the folder has more
    tables than fit there, `more_tables` has those that this question seems to need.
    """
    unread = [f"{source}: {why}" for source, why in catalogue.unread[:MOST_UNREAD]]
    if not catalogue.tables:
        return {"tables": [], "unread": unread}
    names = Names(catalogue)
    lines = {table: _line(table, names, room) for table in catalogue.tables}
    ranked = sorted(catalogue.tables, key=lambda table: (-len(names.reach(table)), -table.rows))
    matches = list(stored_values_in(catalogue.tables, question))
    standing, added = ranked, []
    if sum(map(len, lines.values())) > room:
        standing = _first_that_fit(_with_lookups(ranked, names), lines, room // 2)
        wanted = nearest_tables(catalogue.tables, f"{question}\n{earlier}", _MOST_NEAREST, picker)
        wanted += [table for table, _, _ in matches[:2]]
        wanted = [table for table in _with_lookups(wanted, names) if table not in standing]
        added = _first_that_fit(wanted, lines, room // 2)

    shown = [*standing, *added]
    return {
        "tables": [lines[table] for table in catalogue.tables if table in standing],
        "examples": Examples(names, standing).picks(),
        "more_tables": [lines[table] for table in added],
        "names": _every_name(shown, names),
        "files": _by_file(shown, names),
        "matches": _hints([match for match in matches if match[0] in shown], names),
        "unread": unread,
    }


def _hints(matches: Sequence[Match], names: Names) -> list[str]:
    """One for each value. Shown a condition for each column that holds it, the model uses them all."""
    holders: dict[str, dict[str, None]] = {}
    for table, column, value in matches:
        holders.setdefault(value, {})[names.of_column(table, column)] = None
    hints = []
    for value, columns in holders.items():
        if len(columns) == 1:
            hints.append(f"{next(iter(columns))} = {literal(value)}")
        else:
            hints.append(f"{literal(value)} is a {' or a '.join(list(columns)[:_MOST_MATCHES])}")
    return hints[:_MOST_MATCHES]


def _with_lookups(tables: Sequence[Table], names: Names) -> list[Table]:
    every: list[Table] = []
    for table in tables:
        every += names.reach(table)
    return list(dict.fromkeys(every))


def _first_that_fit(tables: Sequence[Table], lines: dict[Table, str], room: int) -> list[Table]:
    kept: list[Table] = []
    for table in tables:
        if not kept or len(lines[table]) <= room:
            kept.append(table)
            room -= len(lines[table])
    return kept


def _line(table: Table, names: Names, room: int) -> str:
    """A table that is too wide for its columns' values gets their names alone."""
    columns = table.columns[:MOST_COLUMNS]
    described = ", ".join(names.of_column(table, column) + _facts(table, column, names) for column in columns)
    if len(described) > room:
        described = ", ".join(names.of_column(table, column) + _in_brackets(column.meaning) for column in columns)
    comment = _in_brackets(table.meaning or one_line(table.comment, 120))
    return f"{names.of_table(table)}{comment}: {described}"


def _in_brackets(text: str) -> str:
    return f" ({text})" if text else ""


def _facts(table: Table, column: Column, names: Names) -> str:
    for join in names.catalogue.joins:
        if join.ends[0] == (table, column.name):
            target = names.of_table(join.target)
            key = names.of_column(join.target, join.key)
            if key == names.of_column(table, column):
                return f" -> {target}{_in_brackets(column.meaning)}"
            return f" -> {target}.{key}{_in_brackets(column.meaning)}"
    facts = [_contents(table, column), column.scale, column.meaning or one_line(column.comment, 80)]
    return _in_brackets("; ".join(filter(None, facts)))


def _contents(table: Table, column: Column) -> str:
    if column.type == "bool":
        return "true or false"
    if column.type == "datetime":
        years = dict.fromkeys(str(end)[:4] for end in column.range)
        return f"date, {' to '.join(years)}".rstrip(", ")
    if column.type != "text" or not column.example:
        return ""
    values = ", ".join(literal(value) for value in column.values or column.seen)
    is_category = not table.is_key(column) or table.rows <= _FEW_ROWS
    if is_category and 0 < len(values) <= _VALUES_ROOM:
        return values
    return f"like {literal(column.example[:_LONGEST_EXAMPLE])}"


def _every_name(tables: Sequence[Table], names: Names) -> list[str]:
    every = {names.of_table(table) for table in tables}
    for table in tables:
        every.update(names.of_column(table, column) for column in table.columns[:MOST_COLUMNS])
    return sorted(every)


def _by_file(tables: Sequence[Table], names: Names) -> dict[str, str]:
    """What to call each file in a question. The model says that a name is missing if it was not shown it."""
    by_file: dict[str, list[str]] = {}
    for table in tables:
        if table.path:
            by_file.setdefault(table.source, []).append(names.of_table(table))
    return {file: own[0] if len(own) == 1 else "the tables" for file, own in by_file.items()}
