"""A server's table under the filter and the computed columns of ORCHESTRATOR.yaml."""

from collections.abc import Mapping
from dataclasses import replace

from sqlglot import exp

from orchestrator.data.folder_file.entries import folded
from orchestrator.data.folder_file.expressions import spelled_out
from orchestrator.data.sql.pushdown import columns_used
from orchestrator.data.tables import Table
from orchestrator.errors import StepError


def is_shaped(table: Table) -> bool:
    return any(rule.where or rule.computed for rule in table.rules)


def under_rules(written: exp.Expr, tables: Mapping[str, Table], *, shows_private: bool) -> exp.Expr:
    """A copy of a query in which each table that needs it gives way to what may be seen of it."""
    tree = written.copy()
    for node in list(tree.find_all(exp.Table)):
        table = tables.get(node.name)
        if table is None:
            continue
        shown = [column for column in table.columns if shows_private or not column.is_private]
        if table.path:  # its reader has applied the rest
            table = replace(table, rules=())
        if len(shown) == len(table.columns) and not is_shaped(table):
            continue
        if not shown:
            raise StepError(f"All columns of {table.name} are private.")
        used = columns_used(written, replace(table, columns=shown))
        table = replace(table, columns=[column for column in shown if column.name in used])
        rows = _rows_of(exp.table_(table.name, quoted=True, alias="stored"), table)
        around = {key: node.args.get(key) for key in ("joins", "pivots", "sample")}
        alias = node.args.get("alias") or exp.TableAlias(this=node.this.copy())
        node.replace(exp.Subquery(this=rows, alias=alias, **around))
    return tree


def as_stored(table: Table) -> Table:
    """Without the columns that a server's table has only by its rules."""
    computed = {folded(name) for rule in table.rules for name, _ in rule.computed}
    if table.path or not computed:
        return table
    return replace(table, columns=[column for column in table.columns if folded(column.name) not in computed])


def _rows_of(source: exp.Table, table: Table) -> exp.Select:
    stored = {folded(column.name): exp.column(column.name, quoted=True) for column in table.columns}
    meanings: dict[str, exp.Expr] = dict(stored)
    conditions = []
    for rule in table.rules:
        for name, text in rule.computed:
            meanings[folded(name)] = exp.paren(spelled_out(text, meanings))
        if rule.where:
            conditions.append(spelled_out(rule.where, meanings))
    selects = []
    for column in table.columns:
        meaning = meanings[folded(column.name)]
        selects.append(meaning if isinstance(meaning, exp.Column) else meaning.as_(column.name, quoted=True))
    return exp.select(*selects).from_(source).where(*conditions)
