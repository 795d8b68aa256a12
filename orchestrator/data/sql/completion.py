"""Complete the names in a query that could not run as it is written. One that could is left alone."""

from collections.abc import Mapping

from sqlglot import exp

from orchestrator.data.tables import Table


def complete_names(written: exp.Query, tables: Mapping[str, Table]) -> bool:
    """Whether it changed anything."""
    is_changed = _respell_columns(written, tables)
    for select in written.find_all(exp.Select):
        is_changed |= _qualify_shared_keys(select, tables)
    return is_changed


def _respell_columns(written: exp.Query, tables: Mapping[str, Table]) -> bool:
    """A heading may hold a line break or a double space, which nobody can be expected to type."""
    names: set[str] = set()
    for table in tables.values():
        names.update(column.name for column in table.columns)
    taken = {name.lower() for name in names} | {"rowid", "generate_series", "range"} | _own_names(written)
    is_changed = False
    for node in list(written.find_all(exp.Column)):
        alike = [name for name in names if _unspaced(name) == _unspaced(node.name)]
        if node.name.lower() not in taken and len(alike) == 1:
            node.set("this", exp.to_identifier(alike[0], quoted=True))
            is_changed = True
    return is_changed


def _own_names(written: exp.Query) -> set[str]:
    """Whatever the query itself names: a result, a table, a subquery's column, a function's parameter."""
    names = set()
    for node in written.find_all(exp.Identifier):
        if not isinstance(node.parent, exp.Column):
            names.add(node.name.lower())
    return names


def _unspaced(name: str) -> str:
    return "".join(name.lower().replace("_", " ").split())


def _qualify_shared_keys(select: exp.Select, tables: Mapping[str, Table]) -> bool:
    """A bare name that two tables share is an error, though if they are joined on it, either will do."""
    joins = select.args.get("joins") or []
    if not joins or not all(map(_is_inner_on, joins)):
        return False
    by_alias = {}
    for clause in [select.args["from_"], *joins]:
        source = clause.this
        if not isinstance(source, exp.Table) or source.name not in tables:
            return False
        by_alias[source.alias_or_name.lower()] = tables[source.name]
    results = {each.alias.lower() for each in select.selects}
    is_changed = False
    for column in select.find_all(exp.Column):
        if column.table or column.parent_select is not select or column.name.lower() in results:
            continue
        holders = [alias for alias, table in by_alias.items() if table.column(column.name)]
        if len(holders) == 2 and any(_equates(join.args["on"], column.name, holders) for join in joins):
            column.set("table", exp.to_identifier(holders[0]))
            is_changed = True
    return is_changed


def _is_inner_on(join: exp.Join) -> bool:
    return bool(join.args.get("on")) and not (join.side or join.method) and join.kind in ("", "INNER")


def _equates(condition: exp.Expr, name: str, aliases: list[str]) -> bool:
    """Whether it holds only where the two tables have the same value under that name."""
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        return _equates(condition.left, name, aliases) or _equates(condition.right, name, aliases)
    if not isinstance(condition, exp.EQ):
        return False
    compared = set()
    for side in (condition.left, condition.right):
        if isinstance(side, exp.Column):
            compared.add((side.table.lower(), side.name.lower()))
    return compared == {(alias, name.lower()) for alias in aliases}
