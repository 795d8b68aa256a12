"""A whole query in the short form, so that a small model is shown nothing that it is told not to write."""

import sqlglot
from sqlglot import exp

from orchestrator.data.joins import Join
from orchestrator.data.sql.short.names import Names
from orchestrator.data.tables import Table


def shortened(text: str, names: Names) -> str:
    """On one line, under plain names, and without the joins that `completed` would put back."""
    try:
        tree = sqlglot.parse_one(text, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return " ".join(text.split())
    for select in list(tree.find_all(exp.Select)):
        _shorten(select, names)
    return tree.sql("duckdb", comments=False)


def _shorten(select: exp.Select, names: Names) -> None:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    nodes = [clause.this for clause in clauses if clause]
    tables: dict[str, Table] = {}  # by alias
    for node in nodes:
        table = names.table(".".join(part.name for part in node.parts)) if isinstance(node, exp.Table) else None
        if table is None:
            return
        tables[node.alias_or_name.lower()] = table

    start = _start_of(select, tables, names)
    if start:
        select.set("joins", None)
        select.set("from_", exp.From(this=exp.to_table(names.of_table(start))))
    for node in list(select.find_all(exp.Column)):
        owners = [table for alias, table in tables.items() if node.table.lower() in ("", alias)]
        holders = [table for table in owners if table.column(node.name)]
        if holders and (node.table or node.parent_select is select):
            _rename(node, holders[0], start, names)


def _rename(node: exp.Column, table: Table, start: Table | None, names: Names) -> None:
    column = table.column(node.name)
    if column is None:
        return
    node.set("this", exp.to_identifier(names.of_column(table, column), quoted=False))
    if start is None:
        return
    is_clear = table is start or sum(1 for other in names.reach(start) if other.column(column.name)) == 1
    is_nested = node.parent_select is not None and node.parent_select.parent_select is not None
    if is_clear and not (is_nested and node.table):
        node.set("table", None)
    else:
        node.set("table", exp.to_identifier(names.of_table(table), quoted=False))


def _start_of(select: exp.Select, tables: dict[str, Table], names: Names) -> Table | None:
    """The table from which the keys lead to all the others, if the joins do no more than follow those keys."""
    if len(set(tables.values())) < len(tables):
        return None
    joins = select.args.get("joins") or ()
    if not all(_follows_a_key(join, tables, names) for join in joins):
        return None
    for table in tables.values():
        reached = names.reach(table)
        is_first = table is next(iter(tables.values()))
        if all(other in reached for other in tables.values()) and (is_first or not any(j.side for j in joins)):
            return table
    return None


def _follows_a_key(join: exp.Join, tables: dict[str, Table], names: Names) -> bool:
    condition = join.args.get("on")
    if join.side not in ("", "LEFT") or join.kind not in ("", "INNER", "OUTER"):
        return False
    if join.args.get("using"):
        return len(join.args["using"]) == 1
    if not isinstance(condition, exp.EQ):
        return False
    ends = set()
    for side in (condition.this, condition.expression):
        ends.add((tables.get(side.table.lower()), side.name.lower()) if isinstance(side, exp.Column) else None)
    return any(ends == _ends_of(known) for known in names.catalogue.joins)


def _ends_of(join: Join) -> set[tuple[Table, str]]:
    return {(table, column.lower()) for table, column in join.ends}
