"""Habits of a small model that a message does not cure, and that the parse tree shows."""

from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from orchestrator.data.sql.query import Field, Query, own_nodes
from orchestrator.data.tables import Table


def repaired(query: Query) -> str:
    """Empty if there is nothing to repair. Only a column that does not exist is, so no query that runs is changed."""
    written = sqlglot.parse_one(query.text, read="duckdb")
    if not isinstance(written, exp.Select) or written.args.get("joins") or written.ctes:
        return ""
    from_clause = written.args.get("from_")
    if not from_clause or not isinstance(from_clause.this, exp.Table):
        return ""
    source = from_clause.this
    table = query.tables.get(source.name.lower())
    if not table or source.alias_column_names:
        return ""
    before = written.copy()
    columns = [node for node in own_nodes(written) if isinstance(node, exp.Column)]
    for column in columns:
        if column.table.lower() in ("", source.alias_or_name.lower()):
            _drop_table_prefix(column, table)
    if written == before:
        return ""
    return written.sql("duckdb")


def _drop_table_prefix(column: exp.Column, table: Table) -> None:
    """It puts the table's name, or all but its last letter, before a column's: sale_date for the date in sales."""
    prefix, _, rest = column.name.lower().partition("_")
    own = table.column(rest)
    if own and prefix in (table.name, table.name[:-1]) and _is_unknown(column, table):
        column.set("this", exp.to_identifier(own.name, quoted=True))


def _is_unknown(column: exp.Column, table: Table) -> bool:
    is_alias = any(node.alias.lower() == column.name.lower() for node in column.root().find_all(exp.Alias))
    return not (table.column(column.name) or is_alias)


def lists_every_value(query: Query) -> bool:
    """Told that a column lacks the value that it filtered by, a small model lists all that the column does hold."""
    listed: dict[int, tuple[Field, set[str]]] = {}
    for field, values in _compared_texts(query):
        _, so_far = listed.setdefault(id(field.column), (field, set()))
        so_far.update(values)
    for field, values in listed.values():
        held = field.column.values
        if len(held) > 1 and values >= set(held):
            return True
    return False


def _compared_texts(query: Query) -> Iterator[tuple[Field, set[str]]]:
    """The column and the texts of each = and IN of a WHERE."""
    for where in query.tree.find_all(exp.Where):
        for node in own_nodes(where):
            if not isinstance(node, exp.EQ | exp.In):
                continue
            field = query.field(node.this)
            if field:
                yield field, {each.name for each in node.find_all(exp.Literal) if each.is_string}
