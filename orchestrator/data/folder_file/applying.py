"""Put what ORCHESTRATOR.yaml says into the catalogue's tables and joins. The readers have already shaped the files'."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from orchestrator.core.events.table_rule import TableRule
from orchestrator.data.folder_file.entries import FolderFile, TableEntry, folded
from orchestrator.data.joins import Join
from orchestrator.data.tables import Column, Table
from orchestrator.errors import did_you_mean


def tables_named(name: str, tables: Sequence[Table]) -> list[Table]:
    """A database's table may be named without its database or schema."""
    exact = [table for table in tables if table.name == folded(name)]
    return exact or [table for table in tables if table.name.endswith(f".{folded(name)}")]


def with_entries(tables: list[Table], file: FolderFile, rules: Sequence[TableRule]) -> list[Table]:
    own: dict[Table, list[TableRule]] = {}
    for rule in rules:
        for table in tables_under(rule, tables):
            own.setdefault(table, []).append(rule)
    return [_with_rules(table, file, own[table]) if table in own else table for table in tables]


def tables_under(rule: TableRule, tables: Sequence[Table]) -> list[Table]:
    if not rule.places:
        return tables_named(rule.table, [table for table in tables if "." in table.name])
    places = set(rule.places)
    return [table for table in tables if any(place in places or (place[0], "") in places for place in table.places)]


def _with_rules(table: Table, file: FolderFile, rules: list[TableRule]) -> Table:
    table = replace(table, rules=tuple(rules))
    for rule in rules:
        if not table.path:
            table = _on_server(table, rule)
        entry = file.table(rule.table)
        if entry:
            table = _described(table, entry)
    return table


def _described(table: Table, entry: TableEntry) -> Table:
    given = {folded(column.name): column.description.strip() for column in entry.columns}
    columns = []
    for column in table.columns:
        description = given.get(folded(column.name))
        columns.append(replace(column, description=description) if description else column)
    return replace(table, columns=columns, description=entry.description or table.description)


def _on_server(table: Table, rule: TableRule) -> Table:
    """No reader has seen it, so its computed columns are known only by their SQL."""
    from orchestrator.data.folder_file.expressions import type_of  # sqlglot is slow to import

    private = set(map(folded, rule.private))
    columns = list(table.columns)
    for name, text in rule.computed:
        columns.append(Column(name, type_of(text, columns), missing=0, distinct=0, declared=""))
    for index, column in enumerate(columns):
        if folded(column.name) in private:
            columns[index] = replace(column, is_private=True, example="", values=(), range=(), sketch=(), seen=())
    is_sampled = table.is_sampled or bool(rule.where or rule.computed)
    return replace(table, columns=columns, first_rows="" if private else table.first_rows, is_sampled=is_sampled)


def with_joins(found: list[Join], tables: Sequence[Table], file: FolderFile) -> list[Join]:
    """The file's joins come first, and replace those that were guessed for their columns."""
    declared = list(_declared(tables, file))
    starts = {join.ends[0] for join in declared}
    pairs = {frozenset(join.ends) for join in declared}
    return [*declared, *(join for join in found if join.ends[0] not in starts and frozenset(join.ends) not in pairs)]


def _declared(tables: Sequence[Table], file: FolderFile) -> Iterator[Join]:
    for entry in file.joins:
        ends = []
        for name, column_name in entry.ends:
            for table in tables_named(name, tables)[:1]:
                ends += [(table, column) for column in table.columns if folded(column.name) == folded(column_name)][:1]
        if len(ends) == 2:
            (table, column), (target, key) = ends
            if table.is_key(column) and not target.is_key(key):  # an equation may be written either way round
                (target, key), (table, column) = ends
            yield Join(table, column.name, target, key.name)


def check_names(file: FolderFile, rules: Sequence[TableRule], tables: Sequence[Table], *, is_whole: bool) -> None:
    """Raises TeamError for a table or column that does not exist. Unless `is_whole`, some tables are not known."""
    for rule in rules:
        entry = file.table(rule.table) or TableEntry(rule.table)
        if rule.places:
            own = tables_under(rule, tables)
        else:
            own = _one_named(file, entry.place, entry.name, tables, is_whole=is_whole)
            if own and rule.read:
                file.fail((*entry.place, "read"), "A database's table has no options of reading. Remove them.")
        for column in entry.columns:
            _check_column(file, (*entry.place, "columns", column.name), column.name, own)
        if own and not own[0].path:
            _check_server_sql(file, entry, own[0])
    for index, join in enumerate(file.joins):
        for name, column_name in join.ends:
            own = _one_named(file, ("joins", index), name, tables, is_whole=is_whole)
            _check_column(file, ("joins", index), column_name, own)


def _one_named(
    file: FolderFile, place: Sequence[str | int], name: str, tables: Sequence[Table], *, is_whole: bool
) -> list[Table]:
    found = tables_named(name, tables)
    if len(found) > 1:
        file.fail(place, f"{name} may be {' or '.join(table.name for table in found[:5])}. Name one in full.")
    entry = file.table(name)
    if not found and is_whole and not (entry and entry.files):
        hint = did_you_mean(name, [table.name for table in tables])
        file.fail(place, f"There is no table {name}.{hint} Correct the name, or remove the entry.")
    return found


def _check_column(file: FolderFile, place: Sequence[str | int], name: str, tables: Sequence[Table]) -> None:
    known = []
    for table in tables:
        known += [*(column.name for column in table.columns), *table.withheld]
    if tables and folded(name) not in map(folded, known):
        hint = did_you_mean(name, known) or f" It has: {', '.join(list(dict.fromkeys(known))[:40])}."
        file.fail(place, f"{tables[0].place} has no column {name!r}.{hint}")


def _check_server_sql(file: FolderFile, entry: TableEntry, table: Table) -> None:
    from orchestrator.data.folder_file.expressions import columns_in

    texts = [([*entry.place, "columns", column.name, "sql"], column.sql) for column in entry.columns]
    for place, text in [*texts, ([*entry.place, "where"], entry.where)]:
        for name in columns_in(text) if text else ():
            _check_column(file, place, name, [replace(table, withheld=())])
    for column in entry.columns:
        if sum(folded(column.name) == folded(other.name) for other in table.columns) > 1:
            file.fail((*entry.place, "columns", column.name), f"{table.name} has a column of this name. Use another.")
