"""From a query on the catalogue's tables to one on a server's."""

from collections.abc import Mapping
from dataclasses import replace

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify

from orchestrator.data.engines import Statement
from orchestrator.data.engines.servers import Dialect, StoredTable
from orchestrator.data.engines.translation.selects import Scope, Translation
from orchestrator.data.engines.translation.values import Untranslatable
from orchestrator.data.sql.query import quoted_name
from orchestrator.data.tables import Table


def tree_of(statement: Statement) -> exp.Expr:
    """With its columns qualified. Raises Untranslatable."""
    if statement.text == statement.query.text:
        return statement.query.tree
    schema: dict[str, object] = {}
    for name, table in statement.query.tables.items():
        schema[quoted_name(name)] = {quoted_name(column.name): "unknown" for column in table.columns}
    try:
        tree = sqlglot.parse_one(statement.text, read="duckdb")
        return qualify(tree, dialect="duckdb", schema=schema, validate_qualify_columns=False)
    except sqlglot.errors.SqlglotError:
        raise Untranslatable(statement.text) from None


def translated(
    tree: exp.Expr, tables: Mapping[str, Table], stored: Mapping[str, StoredTable], dialect: Dialect, *, may_fail: bool
) -> Translation:
    """Raises Untranslatable. A column that the catalogue leaves out, such as a secret one, cannot be reached."""
    named = {node.name.lower() for node in tree.find_all(exp.Column)}
    visible = {}
    has_zones = False
    for name, table in tables.items():
        if table.part not in stored:
            continue
        shown = {column.name for column in table.columns}
        columns = [column for column in stored[table.part].columns if column.name in shown]
        visible[name] = replace(stored[table.part], columns=columns)
        has_zones |= any(column.kind == "zoned" and column.name.lower() in named for column in columns)
    try:
        return Scope(dialect, visible, has_zones, may_fail).query(tree)
    except RecursionError:
        raise Untranslatable("an expression that is nested so deeply") from None
