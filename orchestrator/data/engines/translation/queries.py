"""From a query on the catalogue's tables to one on a server's."""

from collections.abc import Mapping
from dataclasses import replace

import sqlglot
from sqlglot import exp

from orchestrator.data.engines import Statement
from orchestrator.data.engines.servers import Dialect, StoredTable
from orchestrator.data.engines.translation.selects import Scope, Translation
from orchestrator.data.engines.translation.values import Untranslatable
from orchestrator.data.tables import Table


def tree_of(statement: Statement) -> exp.Expr:
    """A check is written from its query's tree, so its columns are qualified too."""
    if statement.text == statement.query.text:
        return statement.query.tree
    return sqlglot.parse_one(statement.text, read="duckdb")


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
