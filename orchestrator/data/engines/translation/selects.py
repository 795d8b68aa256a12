"""Whole queries: their tables, groups and order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from orchestrator.data.engines.servers import Dialect, Kind, StoredTable, place_of
from orchestrator.data.engines.translation import conditions, scalars, times
from orchestrator.data.engines.translation.aggregates import AGGREGATES, aggregate
from orchestrator.data.engines.translation.clauses import (
    NO_LIMIT,
    has_other_window,
    keys_of_groups,
    row_count,
    selected,
)
from orchestrator.data.engines.translation.values import Untranslatable, Value, bounded, form, only

_RULES = {**conditions.RULES, **scalars.RULES, **times.RULES}
_RANKS: dict[type, str] = {exp.RowNumber: "ROW_NUMBER()", exp.Rank: "RANK()", exp.DenseRank: "DENSE_RANK()"}


@dataclass(frozen=True, slots=True)
class Translation:
    body: str  # without its LIMIT
    names: Sequence[str]
    kinds: Sequence[Kind]
    limit: int | None = None
    offset: int = 0

    @property
    def text(self) -> str:
        return self.first(NO_LIMIT) if self.offset or self.limit is not None else self.body

    def first(self, rows: int) -> str:
        """MariaDB drops the order of a subquery, so the limit cannot be put around it."""
        limit = rows if self.limit is None else min(rows, self.limit)
        return f"{self.body} LIMIT {limit}" + (f" OFFSET {self.offset}" if self.offset else "")


@dataclass(frozen=True, slots=True)
class Scope:
    """What an expression can see. Trees must have been through sqlglot's `qualify`."""

    dialect: Dialect
    tables: Mapping[str, StoredTable]  # by their names in the catalogue, with only the columns that may be read
    has_zones: bool
    may_fail: bool = True
    named: Mapping[str, tuple[str, Translation]] = field(default_factory=dict)  # by WITH, each with its name there
    sources: Mapping[str, Mapping[str, Value]] = field(default_factory=dict)  # the columns, by their table's alias
    outer: "Scope | None" = None
    keys: Sequence[exp.Expr] | None = None  # of the groups, once the rows have been grouped
    key_form: str = "{0}"

    def value(self, node: exp.Expr) -> Value:
        if self.keys is not None and node in self.keys:
            key = self.of_rows(node)
            return Value(self.key_form.format(key.sql), key.kind)
        if isinstance(node, exp.Column):
            return self._column(node)
        if isinstance(node, AGGREGATES) and self.keys is not None:
            return aggregate(self, node)
        if isinstance(node, exp.Window):
            return self._window(node)
        if isinstance(node, exp.Subquery):
            return self.subquery(node)
        if isinstance(node, exp.Exists):
            return Value(f"(EXISTS ({self._inner().query(node.this).text}))", "bool")
        if type(node) not in _RULES:
            raise Untranslatable(node)
        return bounded(node, _RULES[type(node)](self, node))

    def of_rows(self, node: exp.Expr) -> Value:
        return replace(self, keys=None).value(node)

    def subquery(self, node: exp.Expr) -> Value:
        inner = self._inner().query(node)
        if len(inner.kinds) != 1:
            raise Untranslatable(node)
        return Value(f"({inner.text})", inner.kinds[0])

    def query(self, node: exp.Expr) -> Translation:
        if isinstance(node, exp.Subquery):
            only(node, "this")
            return self.query(node.this)
        scope, prefix = self._with_named(node.args.get("with_"))
        if isinstance(node, exp.Select):
            found = scope._select(node)
        elif isinstance(node, exp.Union):
            found = scope._union(node)
        else:
            raise Untranslatable(node.key.upper())
        limit, offset = row_count(node.args.get("limit")), row_count(node.args.get("offset"))
        return replace(found, body=prefix + found.body, limit=limit, offset=offset or 0)

    def with_table(self, node: exp.Expr) -> tuple["Scope", str]:
        """With one more source, and the SQL for it."""
        only(node, "this", "alias")
        if node.alias_column_names or node.alias_or_name in self.sources:
            raise Untranslatable(node)
        alias = f"t{self._source_count() + 1}"
        columns: dict[str, Value] = {}
        if isinstance(node, exp.Table) and node.name in self.tables and node.name not in self.named:
            place = place_of(self.tables[node.name], self.dialect)
            for column in self.tables[node.name].columns:
                stored = f"{alias}.{self.dialect.name(column.name)}"
                value = Value(column.reading.format(stored), column.kind, None, stored, column.family)
                columns.setdefault(column.name.lower(), value)
        else:
            place, inner = self._derived(node)
            for number, (name, kind) in enumerate(zip(inner.names, inner.kinds, strict=True), 1):
                columns.setdefault(name.lower(), Value(f"{alias}.c{number}", kind))
        return replace(self, sources={**self.sources, node.alias_or_name: columns}), f"{place} AS {alias}"

    def _derived(self, node: exp.Expr) -> tuple[str, Translation]:
        if isinstance(node, exp.Table) and node.name in self.named:
            return self.named[node.name]
        if not isinstance(node, exp.Subquery):
            raise Untranslatable(node)
        inner = self._source(node.this)
        return f"({inner.text})", inner

    def _source(self, node: exp.Expr) -> Translation:
        """DuckDB keeps the order of a subquery's rows. MariaDB does so only if it has a LIMIT."""
        inner = self._apart().query(node)
        if node.unnest().args.get("order") and inner.limit is None:
            return replace(inner, limit=NO_LIMIT)
        return inner

    def _inner(self) -> "Scope":
        return replace(self._apart(), outer=self)

    def _apart(self) -> "Scope":
        """MariaDB lets no table in FROM refer to an outer query."""
        return Scope(self.dialect, self.tables, self.has_zones, self.may_fail, self.named)

    def _source_count(self) -> int:
        return len(self.sources) + (self.outer._source_count() if self.outer else 0)

    def _column(self, node: exp.Column) -> Value:
        if node.table not in self.sources and self.outer and self.outer.keys is None:
            return self.outer._column(node)
        value = self.sources.get(node.table, {}).get(node.name.lower())
        # MySQL would pick some row's value for a column that is not grouped, where DuckDB explains the mistake.
        if value is None or self.keys is not None:
            raise Untranslatable(node)
        return value

    def _with_named(self, clause: exp.Expr | None) -> tuple["Scope", str]:
        if clause is None:
            return self, ""
        if clause.args.get("recursive"):
            raise Untranslatable("WITH RECURSIVE")
        scope, parts = self, []
        for each in clause.expressions:
            only(each, "this", "alias", "materialized")
            if each.alias_column_names or each.alias in scope.named:
                raise Untranslatable(each)
            name, inner = f"w{len(scope.named) + 1}", scope._source(each.this)
            parts.append(f"{name} AS ({inner.text})")
            scope = replace(scope, named={**scope.named, each.alias: (name, inner)})
        return scope, f"WITH {', '.join(parts)} "

    def _select(self, node: exp.Select) -> Translation:
        clauses = ("with_", "distinct", "from_", "joins", "where", "group", "having", "order", "limit", "offset")
        only(node, "expressions", *clauses)
        rows, tail = self._rows(node)
        keys = keys_of_groups(node)
        scope = replace(rows, keys=keys)
        if keys:
            tail += " GROUP BY " + ", ".join(rows._key(key) for key in keys)
        if node.args.get("having"):
            having = replace(scope, key_form=self.dialect.forms["key of group"])
            tail += " HAVING " + conditions.condition(having, node.args["having"].this)
        values = [scope.value(each.unalias()) for each in node.selects]
        if node.args.get("order"):
            tail += " " + scope._order(node.args["order"], node)
        head = "SELECT"
        if node.args.get("distinct"):
            if node.args["distinct"].args.get("on") or any(value.kind == "other" for value in values):
                raise Untranslatable(node.args["distinct"])
            head = "SELECT DISTINCT"
        listed = ", ".join(f"{value.sql} AS c{number}" for number, value in enumerate(values, 1))
        return Translation(f"{head} {listed}{tail}", node.named_selects, [value.kind for value in values])

    def _rows(self, node: exp.Select) -> tuple["Scope", str]:
        """FROM, its joins, and WHERE."""
        scope, text = self, ""
        if node.args.get("from_"):
            scope, place = scope.with_table(node.args["from_"].this)
            text = f" FROM {place}"
        follows_comma = False  # which binds less tightly than the CROSS JOIN that stands for it
        for join in node.args.get("joins") or ():
            only(join, "this", "on", "side", "kind")
            test = join.args.get("on")
            if join.kind not in ("", "INNER", "OUTER", "CROSS"):
                raise Untranslatable(f"{join.kind} JOIN")
            if join.side == "FULL" and not isinstance(test, exp.EQ):  # PostgreSQL wants a plain key
                raise Untranslatable("FULL JOIN")
            if join.side and (test is None or (follows_comma and join.side != "LEFT")):
                raise Untranslatable(f"{join.side} JOIN")
            follows_comma |= test is None
            scope, place = scope.with_table(join.this)
            word = form(self, "full join") if join.side == "FULL" else f"{join.side or 'INNER'} JOIN"
            text += f" {word} {place} ON {conditions.row_filter(scope, test)}" if test else f" CROSS JOIN {place}"
        if node.args.get("where"):
            text += " WHERE " + conditions.row_filter(scope, node.args["where"].this)
        return scope, text

    def _union(self, node: exp.Union) -> Translation:
        only(node, "this", "expression", "distinct", "with_", "order", "limit", "offset")
        left, right = self._apart().query(node.left), self._apart().query(node.right)
        if list(left.kinds) != list(right.kinds) or {"other", "null"} & set(left.kinds):
            raise Untranslatable("a UNION of columns whose types differ")
        word = "UNION" if node.args.get("distinct") else "UNION ALL"
        body = f"SELECT * FROM (SELECT * FROM ({left.text}) AS a {word} SELECT * FROM ({right.text}) AS b) AS u"
        if node.args.get("order"):
            columns: dict[str, Value] = {}
            for number, (name, kind) in enumerate(zip(left.names, left.kinds, strict=True), 1):
                columns.setdefault(name.lower(), Value(f"u.c{number}", kind))
            body += " " + replace(self._apart(), sources={"": columns})._order(node.args["order"])
        return Translation(body, left.names, left.kinds)

    def _key(self, node: exp.Expr) -> str:
        """To group or sort by. A server takes a constant there for a column's number."""
        value = self.value(node)
        if value.kind in ("other", "null") or not node.find(exp.Column, exp.AggFunc, exp.Window):
            raise Untranslatable(node)
        return value.sql

    def _order(self, order: exp.Order, select: exp.Select | None = None) -> str:
        only(order, "expressions")
        parts = []
        for each in order.expressions:
            only(each, "this", "desc", "nulls_first")
            node = selected(select, each.this) if select else each.this
            if select and select.args.get("distinct") and node not in [shown.unalias() for shown in select.selects]:
                raise Untranslatable(order)
            gaps = "gaps first" if each.args.get("nulls_first") else "gaps last"
            parts.append(form(self, gaps, self._key(node), "DESC" if each.args.get("desc") else "ASC"))
        return "ORDER BY " + ", ".join(parts)

    def _window(self, node: exp.Window) -> Value:
        only(node, "this", "partition_by", "order", "over")
        if not self.dialect.mixes_windows and (self.keys is not None or has_other_window(node)):
            raise Untranslatable(node)
        parts = []
        if node.args.get("partition_by"):
            parts.append("PARTITION BY " + ", ".join(map(self._key, node.args["partition_by"])))
        if node.args.get("order"):
            parts.append(self._order(node.args["order"]))
        window = f" OVER ({' '.join(parts)})"
        if type(node.this) not in _RANKS:
            return aggregate(self, node.this, window)
        only(node.this)
        return Value(form(self, "int", _RANKS[type(node.this)] + window), "int")
