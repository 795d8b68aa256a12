"""What a query needs of each table on a server: which columns, and which rows.

The query itself is never changed, and applies its own filters again to what was fetched. So a row too many does no
harm, and a filter is used only where the rows that fail it cannot bear on the result.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from orchestrator.data.sql.query import conjuncts, quoted_name
from orchestrator.data.tables import Table

ALIAS = "fetched"
_PLAIN_CLAUSES = {"expressions", "from_", "joins", "where", "with_"}
_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.Between, exp.In)
_KEEPS_NULL = (exp.Paren, exp.Cast, exp.Lower, exp.Upper, exp.Trim, exp.Year, exp.Month, exp.TimeToStr)

IsExact = Callable[[Table, exp.Expr], bool]


@dataclass(frozen=True, slots=True)
class Need:
    table: Table
    columns: tuple[str, ...]
    conditions: tuple[exp.Expr, ...]  # all must hold. They call the table ALIAS

    def covers(self, other: "Need") -> bool:
        has_columns = self.table.name == other.table.name and set(other.columns) <= set(self.columns)
        return has_columns and all(condition in other.conditions for condition in self.conditions)

    def select(self) -> exp.Select:
        """In DuckDB's dialect, and with the catalogue's name for the table."""
        columns = [exp.column(name.lower(), ALIAS, quoted=True) for name in self.columns]
        table = exp.table_(self.table.name, quoted=True, alias=exp.to_identifier(ALIAS, quoted=True))
        return exp.select(*columns).from_(table).where(*self.conditions)


def qualified(written: exp.Expr, tables: Mapping[str, Table]) -> exp.Expr:
    """A copy in which each column says whose it is. Raises SqlglotError."""
    schema: dict[str, object] = {}
    for name, table in tables.items():
        schema[quoted_name(name)] = {quoted_name(column.name): "unknown" for column in table.columns}
    return qualify(written.copy(), dialect="duckdb", schema=schema, validate_qualify_columns=False)


def needs_of(written: exp.Expr, tables: Mapping[str, Table], is_exact: IsExact) -> list[Need]:
    """`written` names `tables` by their full names. `is_exact` says whether a server can test a condition."""
    tree = qualified(written, tables)
    scopes = traverse_scope(tree)
    needs = []
    for table in tables.values():
        if table.path:
            continue
        if _numbers_rows(written, table):  # whole, as an index on some columns would give the rows in another order
            needs.append(Need(table, tuple(column.name for column in table.columns), ()))
            continue
        rows = _Rows(scopes, table, is_exact)
        uses = [rows.wanted_at(node) for node in tree.find_all(exp.Table) if node.name == table.name]
        needs.append(Need(table, columns_used(written, table), tuple(_any_of(uses))))
    return needs


def _numbers_rows(written: exp.Expr, table: Table) -> bool:
    """DuckDB's `rowid` counts the rows that were fetched."""
    return not table.column("rowid") and any(node.name.lower() == "rowid" for node in written.find_all(exp.Column))


def columns_used(written: exp.Expr, table: Table) -> tuple[str, ...]:
    """By name alone. A column that is wrongly left out is then an error, and never another result."""
    every = tuple(column.name for column in table.columns)
    if _may_use_unnamed_columns(written, table):
        return every
    named = {node.name.lower() for node in written.find_all(exp.Identifier)}
    return tuple(name for name in every if name.lower() in named) or every[:1]


def _may_use_unnamed_columns(written: exp.Expr, table: Table) -> bool:
    if written.find(exp.Columns, exp.Pivot, exp.PositionalColumn):
        return True
    if any(join.method == "NATURAL" for join in written.find_all(exp.Join)):
        return True
    aliases = list(written.find_all(exp.TableAlias))
    if any(alias.columns for alias in aliases):
        return True
    whole_rows = {alias.name.lower() for alias in aliases} | {table.name}
    if any(node.name.lower() in whole_rows and not node.table for node in written.find_all(exp.Column)):
        return True
    return any(_star_uses(star, table) for star in written.find_all(exp.Star))


def _star_uses(star: exp.Star, table: Table) -> bool:
    select = star.parent_select
    if isinstance(star.parent, exp.Count) or select is None:
        return False
    is_only_passed_on = isinstance(select.parent, exp.CTE | exp.Exists) or _is_in_from(select)
    if is_only_passed_on and _is_plain(select):
        return False
    if not isinstance(star.parent, exp.Column):
        return True
    # `other.*` does not reach this table, if `other` is plainly another.
    own_names = {named.alias.lower() for named in star.root().find_all(exp.CTE)} | {table.name}
    for source in select.find_all(exp.Table):
        if source.parent_select is select and source.alias_or_name.lower() == star.parent.table.lower():
            return source.name.lower() in own_names
    return True


def _is_in_from(select: exp.Select) -> bool:
    around = select.parent
    return (
        isinstance(around, exp.Subquery) and around.arg_key == "this" and isinstance(around.parent, exp.From | exp.Join)
    )


def _is_plain(select: exp.Expr) -> bool:
    """Whether each of its rows comes from one row of its sources, whatever other rows there are."""
    if not isinstance(select, exp.Select):
        return False
    if any(value and key not in _PLAIN_CLAUSES for key, value in select.args.items()):
        return False
    # An unknown function may be an aggregate.
    return not any(each.find(exp.AggFunc, exp.Window, exp.Anonymous) for each in select.selects)


@dataclass(frozen=True, slots=True)
class _Rows:
    """Finds the conditions on the rows of one table."""

    scopes: list[Scope]
    table: Table
    is_exact: IsExact

    def wanted_at(self, node: exp.Table) -> list[exp.Expr]:
        for scope in self.scopes:
            for alias, source in scope.sources.items():
                if source is node:
                    conditions = self._on_source(scope, alias, self._can_be_tested)
                    return [_renamed(condition) for condition in conditions]
        return []

    def _can_be_tested(self, condition: exp.Expr) -> bool:
        if not all(self.table.column(node.name) for node in condition.find_all(exp.Column)):
            return False
        return self.is_exact(self.table, _renamed(condition))

    def _on_source(self, scope: Scope, alias: str, accepts: Callable[[exp.Expr], bool]) -> list[exp.Expr]:
        """What each row of the source `alias` must pass, if it is to bear on the result."""
        select = scope.expression
        if not isinstance(select, exp.Select) or not _has_plain_joins(select):
            return []
        joins = select.args.get("joins") or []
        names = [source.alias_or_name for source in _sources_of(select)]
        if names.count(alias) != 1:
            return []
        place = names.index(alias)

        filters = []  # each with whether the source may have been replaced by gaps when it is applied
        for number, join in enumerate(joins, 1):
            is_inner = not join.side and join.kind not in ("SEMI", "ANTI")
            if not join.args.get("on"):
                continue
            if number == place and join.side in ("", "LEFT"):
                filters.append((join.args["on"], False))
            elif number > place and is_inner:
                filters.append((join.args["on"], _may_be_unmatched(joins[:number], place)))
        for condition in (*_where_of(select), *self._from_outside(scope)):
            filters.append((condition, _may_be_unmatched(joins, place)))

        found = []
        for condition, may_be_gaps in filters:
            for implied in _implied(condition, alias, accepts):
                if (not may_be_gaps or _fails_on_gaps(implied)) and implied not in found:
                    found.append(implied)
        return found

    def _from_outside(self, scope: Scope) -> list[exp.Expr]:
        """The filters of those who read a subquery, in terms of its own sources."""
        select = scope.expression
        if not (scope.is_cte or scope.is_derived_table) or not _is_plain(select):
            return []
        assert isinstance(select, exp.Select)
        if select.parent is None or select.parent.args.get("sample") or select.parent.args.get("pivots"):
            return []
        names = select.named_selects
        passed_on = {}
        for each in select.selects:
            if isinstance(each.unalias(), exp.Column) and names.count(each.alias_or_name) == 1:
                passed_on[each.alias_or_name] = each.unalias()

        def is_passed_on(condition: exp.Expr) -> bool:
            return all(node.name in passed_on for node in condition.find_all(exp.Column))

        def as_inside(node: exp.Expr) -> exp.Expr:
            return passed_on[node.name].copy() if isinstance(node, exp.Column) else node

        uses = []
        for reader, alias in self._readers_of(scope):
            uses.append([each.transform(as_inside) for each in self._on_source(reader, alias, is_passed_on)])
        if scope.is_cte and len(uses) != _times_named(select.parent):
            return []
        return _any_of(uses)

    def _readers_of(self, scope: Scope) -> Iterator[tuple[Scope, str]]:
        for reader in self.scopes:
            for alias, (_, source) in reader.selected_sources.items():
                if source is scope:
                    yield reader, alias


def _times_named(named: exp.Expr) -> int:
    return sum(node.name == named.alias for node in named.root().find_all(exp.Table))


def _sources_of(select: exp.Select) -> list[exp.Expr]:
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [clause.this for clause in clauses if clause]


def _where_of(select: exp.Select) -> list[exp.Expr]:
    where = select.args.get("where")
    return [where.this] if where else []


def _has_plain_joins(select: exp.Select) -> bool:
    """In an ASOF or POSITIONAL join, a sample or a pivot, what becomes of one row depends on the others."""
    if select.args.get("sample") or select.args.get("pivots"):
        return False
    if any(join.method or join.args.get("pivots") for join in select.args.get("joins") or ()):
        return False
    for source in _sources_of(select):
        if any(source.args.get(key) for key in ("sample", "pivots", "joins")):
            return False
        if isinstance(source, exp.Table) and source.alias_column_names:
            return False
    return True


def _may_be_unmatched(joins: list[exp.Join], place: int) -> bool:
    """Whether these joins can give rows in which the source at `place` is all gaps."""
    if place and joins[place - 1].side in ("LEFT", "FULL"):
        return True
    return any(join.side in ("RIGHT", "FULL") for join in joins[place:])


def _implied(condition: exp.Expr, alias: str, accepts: Callable[[exp.Expr], bool]) -> list[exp.Expr]:
    """Conditions on the columns of `alias` alone, which hold wherever `condition` does."""
    found = []
    for part in conjuncts(condition):
        if isinstance(part, exp.Or):
            found += _any_of([_implied(side, alias, accepts) for side in part.flatten()])
            continue
        owners = {node.table for node in part.find_all(exp.Column)}
        if owners == {alias} and not part.find(exp.Query, exp.Rand, exp.Anonymous) and accepts(part):
            found.append(part)
    return found


def _any_of(choices: list[list[exp.Expr]]) -> list[exp.Expr]:
    """Conditions that hold wherever all those of any one choice do."""
    if not choices or not all(choices):
        return []
    shared = [condition for condition in choices[0] if all(condition in choice for choice in choices)]
    rests = [[condition for condition in choice if condition not in shared] for choice in choices]
    if not all(rests):
        return shared
    return [*shared, exp.or_(*(exp.and_(*rest) for rest in rests))]


def _fails_on_gaps(condition: exp.Expr) -> bool:
    """Whether it is certain not to hold when all of its columns are NULL."""
    condition = condition.unnest()
    if isinstance(condition, exp.And):
        return any(map(_fails_on_gaps, condition.flatten()))
    if isinstance(condition, exp.Or):
        return all(map(_fails_on_gaps, condition.flatten()))
    if isinstance(condition, exp.Not):
        inner = condition.this.unnest()
        is_null_test = isinstance(inner, exp.Is) and isinstance(inner.expression, exp.Null)
        if is_null_test and not inner.args.get("negate"):
            return _is_null_on_gaps(inner.this)
        return _is_null_on_gaps(inner)
    return _is_null_on_gaps(condition)


def _is_null_on_gaps(node: exp.Expr) -> bool:
    if isinstance(node, exp.In) and not node.expressions:
        return False
    if isinstance(node, _COMPARISONS + _KEEPS_NULL):
        return _is_null_on_gaps(node.this)
    return isinstance(node, exp.Column)


def _renamed(condition: exp.Expr) -> exp.Expr:
    renamed = condition.copy()
    for node in renamed.find_all(exp.Column):
        node.set("table", exp.to_identifier(ALIAS, quoted=True))
    return renamed
