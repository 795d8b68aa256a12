"""Complete a short query: give it real names, and the joins and group names that it leaves open."""

from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp

from orchestrator.data.joins import Join
from orchestrator.data.sql.query import own_nodes
from orchestrator.data.sql.short.names import Names, Path, plain
from orchestrator.data.tables import Column, Table


@dataclass
class _Sources:
    """What one SELECT reads from."""

    tables: dict[str, Table] = field(default_factory=dict)  # by alias
    others: set[str] = field(default_factory=set)  # the aliases of subqueries, whose columns are not known


@dataclass(frozen=True)
class _Wanted:
    """A column that none of a SELECT's own tables has."""

    node: exp.Column
    table: Table | None  # if the query names it


def completed(text: str, names: Names) -> str:
    """What cannot be completed is left as it is, for the database to object to."""
    try:
        tree = sqlglot.parse_one(text, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return text
    written = tree.copy()
    if isinstance(tree, exp.Select):
        _name_the_groups(tree)
    own_names = {named.alias.lower() for named in tree.find_all(exp.CTE)}
    known: dict[int, _Sources] = {}
    for select in list(tree.find_all(exp.Select)):  # the outer ones come first
        known[id(select)] = _sources_of(select, names, own_names)
        _complete(select, names, known)
    return text if tree == written else tree.sql("duckdb")


def _name_the_groups(select: exp.Select) -> None:
    """A list of totals is of no use if it does not say whose they are."""
    group = select.args.get("group")
    if not group or select.args.get("distinct") or select.args.get("limit"):
        return
    if not all(item.find(exp.AggFunc) for item in select.selects):
        return
    order = select.args.get("order")
    for key in order.expressions if order else ():
        if key.this.is_int:  # a position, which moves to the right
            key.set("this", exp.Literal.number(key.this.to_py() + len(group.expressions)))
    keys = [key.copy() for key in group.expressions]
    select.set("expressions", [*keys, *select.selects])


def _sources_of(select: exp.Select, names: Names, own_names: set[str]) -> _Sources:
    sources = _Sources()
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    for node in (clause.this for clause in clauses if clause):
        alias = node.alias_or_name.lower()
        table = None
        if isinstance(node, exp.Table) and node.name.lower() not in own_names:
            table = names.table(".".join(part.name for part in node.parts))
        if table is None:
            sources.others.add(alias)
            continue
        sources.tables[alias] = table
        if not node.db and node.name.lower() != table.name:
            node.replace(_table_node(table, alias))
    return sources


def _complete(select: exp.Select, names: Names, known: dict[int, _Sources]) -> None:
    sources = known[id(select)]
    labels = {item.alias.lower() for item in select.selects if item.alias}
    placed: list[tuple[exp.Column, str]] = []
    wanted: list[_Wanted] = []
    for node in [node for node in own_nodes(select) if isinstance(node, exp.Column) and not node.is_star]:
        holders = _holders(node, sources, names)
        if holders:
            _rename(node, holders[0][1])
            is_label = node.name.lower() in labels and node.find_ancestor(exp.Order)
            if len(holders) == 1 and not is_label:
                placed.append((node, holders[0][0]))
        elif not node.table and node.name.lower() in labels and not _is_in_own_label(node):
            continue
        elif not _is_outer(node, select, names, known) and not sources.others:
            keys = _keys_behind(node, sources, names)
            if len(keys) == 1:
                _rename(node, keys[0][1])
                placed.append((node, keys[0][0]))
            elif node.table.lower() in sources.tables:
                wanted.append(_Wanted(node, None))
            else:
                wanted.append(_Wanted(node, names.table(node.table)))
    if wanted and sources.tables and _join_for(wanted, select, sources, names):
        for node, alias in placed:
            node.set("table", exp.to_identifier(alias))


def _holders(node: exp.Column, sources: _Sources, names: Names) -> list[tuple[str, Column]]:
    holders = []
    for alias, table in sources.tables.items():
        column = names.column(table, node.name)
        if column and node.table.lower() in ("", alias):
            holders.append((alias, column))
    return holders


def _keys_behind(node: exp.Column, sources: _Sources, names: Names) -> list[tuple[str, Column]]:
    """The model may call a key by the name of the column that points to it. That table's rows are then not meant."""
    keys = []
    for alias, table in sources.tables.items():
        for join in names.catalogue.joins:
            pointer = names.column(join.table, node.name)
            key = table.column(join.key)
            is_named = pointer is not None and pointer.name == join.column and node.table.lower() in ("", alias)
            if join.target is table and is_named and key and (alias, key) not in keys:
                keys.append((alias, key))
    return keys


def _is_in_own_label(node: exp.Column) -> bool:
    """As in SUM(price) AS price, where the inner name cannot mean the outer."""
    label = node.find_ancestor(exp.Alias)
    return label is not None and label.alias.lower() == node.name.lower()


def _is_outer(node: exp.Column, select: exp.Select, names: Names, known: dict[int, _Sources]) -> bool:
    """Whether it names a column of a surrounding query, which is what it means as written."""
    if isinstance(select.parent, exp.CTE) or (select.parent and isinstance(select.parent.parent, exp.From | exp.Join)):
        return False
    outer = select.parent_select
    while outer is not None:
        holders = _holders(node, known[id(outer)], names)
        if holders:
            _rename(node, holders[0][1])
            return True
        outer = outer.parent_select
    return False


def _join_for(wanted: list[_Wanted], select: exp.Select, sources: _Sources, names: Names) -> bool:
    """Join what holds the wanted columns, from a table that the query names or from one that points to it."""
    starts = {table: alias for alias, table in reversed(sources.tables.items())}
    paths: dict[Table, Path] = {}
    for start in reversed(starts):
        for table, path in names.reach(start).items():
            if table not in paths or len(path) < len(paths[table]):
                paths[table] = path
    homes = _homes(wanted, paths, names)
    if homes is None and len(sources.tables) == 1:
        return _start_elsewhere(wanted, select, sources, names)
    if homes is None:
        return False
    _add_joins(select, [paths[home] for home in homes], starts, names)
    _place(wanted, homes, starts, names)
    sources.tables.update((alias, table) for table, alias in starts.items())
    return True


def _start_elsewhere(wanted: list[_Wanted], select: exp.Select, sources: _Sources, names: Names) -> bool:
    """The columns lie in a table that points to the named one, so that one's rows are meant."""
    ((alias, named),) = sources.tables.items()
    options = []
    for start in names.catalogue.tables:
        paths = names.reach(start)
        homes = _homes(wanted, paths, names) if named in paths else None
        if homes is not None:
            joins = {join for table in (named, *homes) for join in paths[table]}
            options.append((len(joins), start, paths, homes))
    options.sort(key=lambda option: option[0])
    if not options or (len(options) > 1 and options[0][0] == options[1][0]):
        return False

    _, start, paths, homes = options[0]
    aliases = {start: names.of_table(start)}
    select.args["from_"].set("this", _table_node(start, aliases[start]))
    for join in paths[named]:
        aliases[join.target] = alias if join.target is named else names.of_table(join.target)
        select.append("joins", _join_node(join, aliases, side=None))
    _add_joins(select, [paths[home] for home in homes], aliases, names)
    _place(wanted, homes, aliases, names)
    sources.tables.update((alias, table) for table, alias in aliases.items())
    return True


def _homes(wanted: list[_Wanted], paths: dict[Table, Path], names: Names) -> list[Table] | None:
    """For each column, the one nearest table that has it. None if any has no such table."""
    homes = []
    for column in wanted:
        if column.node.table and column.table is None and len(paths) == 1:
            return None
        holders = [table for table in paths if column.table in (None, table) and names.column(table, column.node.name)]
        holders.sort(key=lambda table: len(paths[table]))
        if not holders or (len(holders) > 1 and len(paths[holders[0]]) == len(paths[holders[1]])):
            return None
        homes.append(holders[0])
    return homes


def _add_joins(select: exp.Select, paths: list[Path], aliases: dict[Table, str], names: Names) -> None:
    """A LEFT JOIN to a key neither drops nor repeats a row."""
    for path in paths:
        for join in path:
            if join.target not in aliases:
                aliases[join.target] = names.of_table(join.target)
                select.append("joins", _join_node(join, aliases, side="LEFT"))


def _place(wanted: list[_Wanted], homes: list[Table], aliases: dict[Table, str], names: Names) -> None:
    for each, home in zip(wanted, homes, strict=True):
        column = names.column(home, each.node.name)
        assert column is not None
        _rename(each.node, column)
        each.node.set("table", exp.to_identifier(aliases[home]))


def _rename(node: exp.Column, column: Column) -> None:
    if node.name.lower() != column.name.lower():
        node.set("this", exp.to_identifier(column.name, quoted=True))


def _table_node(table: Table, alias: str) -> exp.Table:
    if alias == table.name:
        return exp.table_(table.name)
    return exp.table_(table.name, quoted=True, alias=alias)


def _join_node(join: Join, aliases: dict[Table, str], side: str | None) -> exp.Join:
    own = _column_node(aliases[join.table], join.column)
    key = _column_node(aliases[join.target], join.key)
    return exp.Join(this=_table_node(join.target, aliases[join.target]), on=own.eq(key), side=side)


def _column_node(alias: str, name: str) -> exp.Column:
    return exp.Column(this=exp.to_identifier(name, quoted=plain(name) != name.lower()), table=exp.to_identifier(alias))
