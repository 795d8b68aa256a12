"""Habits of a small model that a message does not cure, and that the parse tree shows."""

import sqlglot
from sqlglot import exp

from orchestrator.data.sql.query import Field, Query, own_nodes
from orchestrator.data.tables import Table


def repaired(query: Query) -> str:
    """Empty if there is nothing to repair. Only a column that does not exist is, so no query that runs is changed."""
    written = sqlglot.parse_one(query.text, read="duckdb")
    if not isinstance(written, exp.Select) or written.args.get("joins") or written.ctes:
        return ""
    source = written.args["from_"].this if written.args.get("from_") else None
    table = query.tables.get(source.name.lower()) if isinstance(source, exp.Table) else None
    if not (source and table) or source.alias_column_names:
        return ""
    before = written.copy()
    for column in [node for node in own_nodes(written) if isinstance(node, exp.Column)]:
        if column.table.lower() in ("", source.alias_or_name.lower()):
            _drop_table_prefix(column, table)
    return "" if written == before else written.sql("duckdb")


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
    for node in (node for where in query.tree.find_all(exp.Where) for node in own_nodes(where)):
        if isinstance(node, exp.EQ | exp.In) and (field := query.field(node.this)):
            values = (each.name for each in node.find_all(exp.Literal) if each.is_string)
            listed.setdefault(id(field.column), (field, set()))[1].update(values)
    return any(len(field.column.values) > 1 and values >= set(field.column.values) for field, values in listed.values())
