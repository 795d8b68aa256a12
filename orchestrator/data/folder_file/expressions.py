"""Check the SQL of a table's entry, and work out what its computed columns rest on."""

import datetime
import graphlib
from collections.abc import Iterable, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types

from orchestrator.core.events.table_rule import TableRule
from orchestrator.data.folder_file.entries import FolderFile, TableEntry, folded
from orchestrator.data.tables import Column
from orchestrator.data.yaml_file import Place

LONGEST = 5000  # characters
_BEYOND_THE_ROW = (exp.Query, exp.Table, exp.AggFunc, exp.Window, exp.Unnest, exp.Explode)
_UNNAMED = (exp.Star, exp.Columns, exp.PositionalColumn, exp.Placeholder, exp.Parameter)
_SQL_TYPES = {"int": "bigint", "float": "double", "bool": "boolean", "datetime": "timestamp", "text": "text"}
_CLOCKS = {"current_date", "current_timestamp", "now", "today", "localtimestamp", "get_current_timestamp", "age"}


def rule_of(file: FolderFile, entry: TableEntry) -> TableRule:
    """It has no places yet. Raises TeamError."""
    trees = {}
    for column in entry.columns:
        if column.sql:
            trees[column.name] = _parsed(file, (*entry.place, "columns", column.name, "sql"), column.sql)
    order = _in_order(file, entry, trees)
    private = [column.name for column in entry.columns if column.private]
    for name in order:
        if name not in private and names_in(trees[name]) & set(map(folded, private)):
            private.append(name)
    if entry.where:
        _parsed(file, (*entry.place, "where"), entry.where)
    written = {column.name: column.sql for column in entry.columns}
    asks_for_day = any(_asks_for_day(text) for text in (entry.where, *written.values()))
    return TableRule(
        entry.name,
        read={name: value for name, value in entry.read.items() if name != "sheet"},
        where=entry.where,
        computed=tuple((name, written[name]) for name in order),
        private=tuple(private),
        day=datetime.date.today().isoformat() if asks_for_day else "",
    )


def names_in(tree: exp.Expr) -> set[str]:
    """Every name that may be a column's, since `email.upper()` names one without being one."""
    return {folded(node.name) for node in tree.find_all(exp.Identifier, exp.Var)}


def without_private_values(text: str, private: Iterable[str]) -> str:
    """The owner's SQL as a model may see it. What it holds against a `private` column may be one of its values."""
    names = set(map(folded, private))
    if not names:
        return text
    tree = sqlglot.parse_one(text, read="duckdb")
    values = [literal for literal in tree.find_all(exp.Literal) if names & names_in(_term_around(literal))]
    for literal in values:
        literal.replace(exp.Literal.string("(private)"))
    return tree.sql("duckdb", comments=False) if values else text


def _term_around(node: exp.Expr) -> exp.Expr:
    while node.parent and not isinstance(node.parent, exp.Connector | exp.Select):
        node = node.parent
    return node


def _parsed(file: FolderFile, place: Place, text: str) -> exp.Expr:
    if len(text) > LONGEST:
        file.fail(place, f"It has {len(text):,} characters, and the limit is {LONGEST:,}. Split it into columns.")
    try:
        tree = sqlglot.parse_one(text, read="duckdb")
        sqlglot.parse_one(f"SELECT 1 WHERE (\n{text}\n)", read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        file.fail(place, "It is not one SQL expression. Put text in single quotes, and a name with spaces in double.")
    if tree.find(*_BEYOND_THE_ROW) or not isinstance(tree, exp.Condition | exp.Interval | exp.AtTimeZone):
        file.fail(place, "It must be worked out from one row alone, with no SELECT, aggregate, window or AS.")
    if tree.find(*_UNNAMED):
        file.fail(place, "Name each column that it uses.")
    return tree


def _in_order(file: FolderFile, entry: TableEntry, trees: dict[str, exp.Expr]) -> list[str]:
    """As they are written, but each after those that it uses."""
    needs = {}
    for name, tree in trees.items():
        needs[name] = [other for other in trees if folded(other) in names_in(tree)]
    try:
        graphlib.TopologicalSorter(needs).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        problem = f"It is computed from itself: {' uses '.join(circle)}. Give it a name that no column has."
        file.fail((*entry.place, "columns", circle[0], "sql"), problem)
    order: list[str] = []
    while len(order) < len(needs):
        order.append(next(name for name in needs if name not in order and set(needs[name]) <= set(order)))
    return order


def _asks_for_day(text: str) -> bool:
    return any(token.text.lower() in _CLOCKS for token in sqlglot.tokenize(text, read="duckdb"))


def spelled_out(text: str, meanings: dict[str, exp.Expr]) -> exp.Expr:
    def meaning_of(node: exp.Expr) -> exp.Expr:
        return meanings.get(folded(node.name), node).copy() if isinstance(node, exp.Column) else node

    return sqlglot.parse_one(text, read="duckdb").transform(meaning_of)


def columns_in(text: str) -> list[str]:
    return [node.name for node in sqlglot.parse_one(text, read="duckdb").find_all(exp.Column)]


def type_of(text: str, columns: Sequence[Column]) -> str:
    """As the catalogue calls it."""
    typed: dict[str, exp.Expr] = {folded(each.name): exp.cast(exp.null(), _SQL_TYPES[each.type]) for each in columns}
    tree = annotate_types(spelled_out(text, typed), dialect="duckdb")
    kinds = {
        "int": exp.DataType.INTEGER_TYPES,
        "bool": {exp.DataType.Type.BOOLEAN},
        "datetime": exp.DataType.TEMPORAL_TYPES,
        "text": exp.DataType.TEXT_TYPES,
    }
    return next((kind for kind, types in kinds.items() if tree.is_type(*types)), "float")
