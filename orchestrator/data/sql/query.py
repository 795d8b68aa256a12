"""A query's parse tree, with every table and column tied to the catalogue."""

import difflib
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from orchestrator.data.catalogue import Catalogue
from orchestrator.data.sql.completion import complete_names
from orchestrator.data.sql.withheld import refuse_withheld
from orchestrator.data.tables import Column, Table
from orchestrator.errors import StepError, UnknownName
from orchestrator.text import one_line

LONGEST = 20_000  # characters
_WRITES = (exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Command, exp.Drop)

logging.getLogger("sqlglot").addHandler(logging.NullHandler())  # or its remarks reach the terminal


@dataclass(frozen=True, slots=True)
class Field:
    """A table's column, as one query refers to it."""

    alias: str
    table: Table
    column: Column

    @property
    def node(self) -> exp.Column:
        return exp.column(self.column.name.lower(), self.alias, quoted=True)

    def __str__(self) -> str:
        return f"{self.table.name}.{self.column.name}"


class Query:
    """Raises StepError unless `text` is one statement that only reads the catalogue's tables."""

    def __init__(self, text: str, catalogue: Catalogue) -> None:
        self.catalogue, self.text = catalogue, text.strip().rstrip(";").strip()
        self.tables: dict[str, Table] = {}
        self._written = parse_select(self.text)
        self._resolve_tables()
        refuse_withheld(self._written, self.tables.values())
        if complete_names(self._written, self.tables):
            self.text = self._written.sql("duckdb")
        schema: dict[str, Any] = {f'"{name}"': _untyped_columns(table) for name, table in self.tables.items()}
        try:
            self.tree = qualify(self._written.copy(), dialect="duckdb", schema=schema, validate_qualify_columns=False)
            self.scopes: list[Scope] = [s for s in traverse_scope(self.tree) if isinstance(s.expression, exp.Select)]
        except sqlglot.errors.SqlglotError as error:
            raise self.wrong_column() or StepError(f"{one_line(str(error), 300)}.") from None
        self._scope_of = {id(scope.expression): scope for scope in self.scopes}
        self._complete_grouping()

    @property
    def aliases(self) -> set[str]:
        """The names that it gives its columns itself."""
        return {select.alias for select in self._written.selects if select.alias}

    def labels(self, given: list[str]) -> list[str]:
        """The result's column names: as the query and the files spell them, and each used once."""
        selects = self._written.selects
        spelling = {}
        for table in self.tables.values():
            for column in table.columns:
                spelling[column.name.lower()] = column.name
        names = [spelling.get(name.lower(), name) for name in given]
        if len(selects) == len(given) and not any(select.is_star for select in selects):
            for place, select in enumerate(selects):
                if not isinstance(select, exp.Column):
                    names[place] = _label(select)
        return _with_repeats_numbered(names)

    def field(self, node: exp.Expr) -> Field | None:
        """None unless `node` is a column of one of the catalogue's tables."""
        if not isinstance(node, exp.Column):
            return None
        scope = self._scope_of.get(id(node.parent_select))
        while scope and node.table not in scope.sources:
            scope = scope.parent
        if scope is None:
            return None
        table = self.tables_in(scope).get(node.table)
        if table is None:
            return None
        column = table.column(node.name)
        if column is None:
            return None
        return Field(node.table, table, column)

    def fields(self, node: exp.Expr | None) -> list[Field]:
        """Those under `node`, but not in a query of its own."""
        return self._fields_among(own_nodes(node))

    def _fields_among(self, nodes: Iterable[exp.Expr]) -> list[Field]:
        return list(filter(None, map(self.field, nodes)))

    def tables_in(self, scope: Scope) -> dict[str, Table]:
        """By alias."""
        tables = {}
        for alias, (_, source) in scope.selected_sources.items():
            if isinstance(source, exp.Table) and source.name in self.tables:
                tables[alias] = self.tables[source.name]
        return tables

    def rows_of(self, select: exp.Select, *selects: exp.Expr | str) -> exp.Select:
        """A query for something else about the rows that `select` starts from."""
        kept = {key: select.args.get(key) for key in ("from_", "joins", "laterals", "where")}
        probe = exp.Select(**dict(_copied(kept))).select(*selects, dialect="duckdb")
        return self.standing_alone(probe)

    def standing_alone(self, select: exp.Select) -> exp.Select:
        """With the named subqueries that it may refer to."""
        named = self.tree.args.get("with_")
        if named:
            select.set("with_", named.copy())
        return select

    def wrong_column(self) -> StepError | None:
        """What the catalogue can say about the first column that the query gets wrong."""
        tree = self._written
        defined = {node.alias.lower() for node in tree.find_all(exp.Alias)} | {"rowid"}
        for alias in tree.find_all(exp.TableAlias):
            defined.update(column.name.lower() for column in alias.columns)
        by_alias = {node.alias_or_name.lower(): self.tables.get(node.name) for node in tree.find_all(exp.Table)}
        for node in tree.find_all(exp.Column):
            owner = by_alias.get(node.table.lower())
            looked_in = [owner] if owner else self.tables.values()
            is_defined = node.is_star or (not owner and node.name.lower() in defined)
            if is_defined or any(table.column(node.name) for table in looked_in):
                continue
            return self._no_such_column(node.name, looked_in)
        return None

    def _no_such_column(self, name: str, looked_in: Collection[Table]) -> StepError:
        listed = " ".join(map(_columns_listed, looked_in))
        holders = [table.name for table in self.catalogue.tables if table.column(name)]
        if not holders:
            return UnknownName(f"No table has a column {name}. {listed}")
        right = " and of ".join(holders[:3])
        wrong = " or ".join(table.name for table in looked_in)
        return StepError(f"{name} is a column of {right}, not of {wrong}. {listed}")

    def _complete_grouping(self) -> None:
        """Other databases let a query group by a table's key and list its other columns. DuckDB wants them named."""
        select = self.tree
        group = select.args.get("group")
        if not (group and isinstance(select, exp.Select) and isinstance(self._written, exp.Select)):
            return
        if group.find(exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple):
            return  # one more key would change which subtotals it gives
        keys = self._fields_among(unaliased(select, key).unnest() for key in group.expressions)
        fixed = list(keys)  # the columns that have one value in each group
        for left, right in equalities(self, select):
            if left in keys or right in keys:
                fixed += (left, right)
        settled = {field.alias for field in fixed if field.table.is_key(field.column)}
        shown = self._fields_among(each.unalias() for each in select.selects)
        added = [field.node for field in shown if field.alias in settled and field not in keys]
        if added:
            select.group_by(*(column.copy() for column in added), copy=False)
            self.text = self._written.group_by(*added, copy=False).sql("duckdb")

    def _resolve_tables(self) -> None:
        known = {table.name: table for table in self.catalogue.every_table}
        own = {named.alias.lower() for named in self._written.find_all(exp.CTE)}
        is_rewritten = False
        for node in self._written.find_all(exp.Table):
            name = ".".join(part.name for part in node.parts).lower()
            if isinstance(node.this, exp.GenerateSeries) or (name in own and name not in known):
                continue
            if not isinstance(node.this, exp.Identifier):
                raise StepError(f"{one_line(node.this.sql('duckdb'), 60)} is not allowed. Query the tables by name.")
            table = _table_named(name, known)
            self.tables[table.name] = table
            if "." in table.name:  # DuckDB is given it under one name, dots included
                is_rewritten = True
                alias = node.args.get("alias") or exp.TableAlias(this=exp.to_identifier(node.name))
                for key, value in {"catalog": None, "db": None, "alias": alias}.items():
                    node.set(key, value)
            node.set("this", exp.to_identifier(table.name, quoted=True))
        for column in self._written.find_all(exp.Column):
            column.set("db", None)
            column.set("catalog", None)
        if is_rewritten:
            self.text = self._written.sql("duckdb")


def names_database(text: str, catalogue: Catalogue) -> bool:
    """Whether a query is about a database's table, or is meant to be."""
    try:
        tree = sqlglot.parse_one(text, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return False
    local = {named.alias.lower() for named in tree.find_all(exp.CTE)}
    local.update(table.name for table in catalogue.every_table)
    remote = {table.name for table in catalogue.tables if table.source in catalogue.databases}
    databases = {name.lower() for name in catalogue.databases}
    for node in tree.find_all(exp.Table):
        name = ".".join(part.name for part in node.parts).lower()
        if "." in name and name.partition(".")[0] in databases:
            return True
        if name not in local and any(other.endswith(f".{name}") for other in remote):
            return True
    return False


def select_of(scope: Scope) -> exp.Select:
    """Of one of `Query.scopes`."""
    return scope.expression.assert_is(exp.Select)


def own_nodes(node: exp.Expr | None) -> Iterator[exp.Expr]:
    """`node` and all under it, but not what is inside a query of its own."""
    if node is not None:
        yield from node.walk(bfs=False, prune=lambda inner: inner is not node and isinstance(inner, exp.Query))


def equalities(query: Query, select: exp.Select) -> Iterator[tuple[Field, Field]]:
    """The pairs of columns by which it joins two of its tables."""
    for node in own_nodes(select):
        if not isinstance(node, exp.EQ):
            continue
        left, right = query.field(node.left), query.field(node.right)
        if left and right and left.alias != right.alias and node.find_ancestor(exp.Join, exp.Where):
            yield left, right


def conjuncts(node: exp.Expr) -> list[exp.Expr]:
    """The conditions that must all hold for `node` to."""
    while isinstance(node, exp.Paren):
        node = node.this
    if isinstance(node, exp.And):
        return conjuncts(node.left) + conjuncts(node.right)
    return [node]


def group_keys(select: exp.Select) -> list[exp.Expr]:
    group = select.args.get("group")
    if not group:
        return []
    if group.args.get("all"):
        return [each.unalias() for each in select.selects if each.find(exp.Column) and not each.find(exp.AggFunc)]
    return [unaliased(select, key) for key in group.expressions]


def unaliased(select: exp.Select, node: exp.Expr) -> exp.Expr:
    """What `node` stands for, if it is the name that `select` gives to one of its columns."""
    if isinstance(node, exp.Column) and not node.table:
        for each in select.selects:
            if each.alias == node.name:
                return each.unalias()
    return node


def as_written(node: exp.Expr) -> str:
    """Without its columns' tables and quotes."""
    bare = node.transform(lambda inner: exp.var(inner.name) if isinstance(inner, exp.Column) else inner)
    return bare.sql("duckdb", normalize_functions="lower")


def limit_of(select: exp.Expr) -> int | None:
    """None unless it is a plain number of rows."""
    limit = select.args.get("limit")
    if isinstance(limit, exp.Limit) and limit.expression.is_int and not limit.args.get("limit_options"):
        return int(limit.expression.to_py())
    return None


def parse_select(text: str) -> exp.Query:
    if len(text) > LONGEST:
        raise StepError(f"The query has {len(text):,} characters, and the limit is {LONGEST:,}.")
    try:
        parsed = sqlglot.parse(text, read="duckdb")
    except sqlglot.errors.ParseError as error:
        place = f" at `{error.errors[0]['highlight']}`" if error.errors else ""
        raise StepError(f"The query is not valid SQL{place}. Put a name with spaces in double quotes.") from None
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise StepError("The query is not valid SQL. Check its quotes and brackets.") from None
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1 or not isinstance(statements[0], exp.Query) or statements[0].find(*_WRITES):
        raise StepError("Only one SELECT statement can be run, and nothing can be changed.")
    return statements[0]


def _label(select: exp.Expr) -> str:
    if select.alias or isinstance(select, exp.Count):
        return select.alias or "count"
    text = as_written(select)
    return text if len(text) <= 30 else "result"


def _with_repeats_numbered(names: list[str]) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            name = f"{name}_{seen[name]}"
        numbered.append(name)
    return numbered


def _table_named(name: str, known: dict[str, Table]) -> Table:
    """The name may lack its database and schema, if only one table has it."""
    if name in known:
        return known[name]
    longer = [other for other in known if other.endswith(f".{name}")]
    if len(longer) == 1:
        return known[longer[0]]
    nearest = longer or difflib.get_close_matches(name, known, 8, 0)
    raise UnknownName(f"There is no table {name}. The nearest: {', '.join(nearest)}.")


def _columns_listed(table: Table) -> str:
    names = ", ".join(one_line(column.name, 80) for column in table.columns[:40])
    return f"{table.name} has {names}."


def _untyped_columns(table: Table) -> dict[str, str]:
    return {quoted_name(column.name): "unknown" for column in table.columns}


def quoted_name(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql("duckdb")


def _copied(arguments: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, value in arguments.items():
        if not value:
            continue
        if isinstance(value, list):
            yield key, [each.copy() for each in value]
        else:
            yield key, value.copy()
