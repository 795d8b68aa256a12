"""Habits of a small model that a message does not cure, and that the parse tree shows."""

from collections.abc import Iterator

import sqlglot
from sqlglot import exp

from orchestrator.data.sql.checks import is_key
from orchestrator.data.sql.query import Field, Query, own_nodes
from orchestrator.data.tables import Table


def repaired(query: Query) -> str:
    """Empty if there is nothing to repair."""
    written = sqlglot.parse_one(query.text, read="duckdb")
    before = written.copy()
    _drop_invented_joins(query, written)
    for select in list(written.find_all(exp.Select)):
        sources = (node for node in own_nodes(select) if isinstance(node, exp.Table))
        tables = {node.alias_or_name.lower(): query.tables.get(node.name.lower()) for node in sources}
        for column in [node for node in own_nodes(select) if isinstance(node, exp.Column)]:
            owners = [table for alias, table in tables.items() if table and column.table.lower() in ("", alias)]
            if len(tables) == len(owners) == 1 and select is written:
                _use_own_key(query, column, owners[0])
                _drop_table_prefix(column, owners[0])
            for owner in owners:
                _look_up_name(query, column, owner)
    return "" if written == before else written.sql("duckdb")


def _other_ends(query: Query, table: Table) -> Iterator[tuple[str, Table, str]]:
    """Each of its columns that joins another table, with that table and its column."""
    for join in query.catalogue.joins:
        for (one, own), (other, key) in (join.ends, join.ends[::-1]):
            if one is table and other is not table:
                yield own, other, key


def _use_own_key(query: Query, column: exp.Column, table: Table) -> None:
    """It calls a key by the name that it has in the other table."""
    keys = {own for own, _, key in _other_ends(query, table) if key.lower() == column.name.lower()}
    if len(keys) == 1 and _is_unknown(column, table):
        column.set("this", exp.to_identifier(keys.pop(), quoted=True))


def _drop_table_prefix(column: exp.Column, table: Table) -> None:
    """It puts the table's name, or all but its last letter, before a column's: sale_date for the date in sales."""
    prefix, _, rest = column.name.lower().partition("_")
    own = table.column(rest)
    if own and prefix in (table.name, table.name[:-1]) and _is_unknown(column, table):
        column.set("this", exp.to_identifier(own.name, quoted=True))


def _is_unknown(column: exp.Column, table: Table) -> bool:
    is_alias = any(node.alias.lower() == column.name.lower() for node in column.root().find_all(exp.Alias))
    return not (table.column(column.name) or is_alias)


def _look_up_name(query: Query, column: exp.Column, table: Table) -> None:
    """It compares a code with the name that the code stands for."""
    test, own = column.parent, table.column(column.name)
    if not (own and isinstance(test, exp.EQ) and test.left is column and test.right.is_string):
        return
    if test.right.name in own.sketch or own.distinct > len(own.sketch):
        return
    for name, other, key in _other_ends(query, table):
        holders = [each for each in other.columns if each.name != key and test.right.name in each.sketch]
        if name == own.name and len(holders) == 1 and other.path and "." not in other.name:
            named = exp.column(holders[0].name, quoted=True).eq(test.right.copy())
            codes = exp.select(exp.column(key, quoted=True)).from_(exp.table_(other.name, quoted=True)).where(named)
            test.replace(column.copy().isin(query=codes))
            return


def _drop_invented_joins(query: Query, written: exp.Expr) -> None:
    """Those on no known key, with a table that it takes nothing from."""
    select = query.tree
    joins: list[exp.Join] = select.args.get("joins") or []
    invented: dict[str, exp.Join] = {}
    for join in joins:
        tests = [node for node in own_nodes(join.args.get("on")) if isinstance(node, exp.EQ)]
        if isinstance(join.this, exp.Table) and tests and not any(_holds(query, test, invented) for test in tests):
            invented[join.alias_or_name] = join
    dropped = {id(join) for join in invented.values()}
    used = (column for column in select.find_all(exp.Column) if id(column.find_ancestor(exp.Join)) not in dropped)
    if invented and not any(column.table in invented for column in used):
        pairs = zip(written.args["joins"], joins, strict=True)
        written.set("joins", [own for own, join in pairs if id(join) not in dropped])


def _holds(query: Query, test: exp.EQ, invented: dict[str, exp.Join]) -> bool:
    """Whether it ties a table to the rest. An expression may well do so."""
    if not (isinstance(test.left, exp.Column) and isinstance(test.right, exp.Column)):
        return True
    left, right = query.field(test.left), query.field(test.right)
    return bool(left and right and is_key(query, left, right) and not {left.alias, right.alias} & invented.keys())


def lists_every_value(query: Query) -> bool:
    """Told that a column lacks the value that it filtered by, a small model lists all that the column does hold."""
    listed: dict[int, tuple[Field, set[str]]] = {}
    for node in (node for where in query.tree.find_all(exp.Where) for node in own_nodes(where)):
        if isinstance(node, exp.EQ | exp.In) and (field := query.field(node.this)):
            values = (each.name for each in node.find_all(exp.Literal) if each.is_string)
            listed.setdefault(id(field.column), (field, set()))[1].update(values)
    return any(len(field.column.values) > 1 and values >= set(field.column.values) for field, values in listed.values())
