"""Reasons to doubt a query that ran. Each is a sentence with the facts, for the model and the user alike."""

import contextlib
import difflib
from collections.abc import AsyncIterator, Iterator
from typing import Any

from sqlglot import exp
from sqlglot.optimizer.scope import Scope

from orchestrator.core.answer import cell_text
from orchestrator.data.sql.mistaken import (
    constants_for_columns,
    constants_for_groups,
    lists_of_another_kind,
    outer_columns,
)
from orchestrator.data.sql.query import (
    Field,
    Query,
    as_written,
    conjuncts,
    equalities,
    limit_of,
    own_nodes,
    select_of,
    unaliased,
)
from orchestrator.data.sql.ranges import constants_out_of_range
from orchestrator.data.sql.repeats import multiplied_rows
from orchestrator.data.sql.runner import Runner
from orchestrator.data.tables import Table
from orchestrator.text import one_line

_MOST_COMPARED = 5000  # of a column's values, to find the nearest
_MOST_FILTERS = 12
_FEW_VALUES = 8


async def findings(runner: Runner, rows: list[list[Any]]) -> list[str]:
    query = runner.query
    found = list(constants_for_columns(query))
    for scope in query.scopes:
        for tree_check in TREE_CHECKS:
            found += tree_check(query, scope)
        for data_check in DATA_CHECKS:
            found += [finding async for finding in data_check(runner, scope)]
    if not found and all(cell is None for row in rows for cell in row):
        if rows:
            found.append("The result is null: no row has a value for it.")
        else:
            found.append("No row matches the query.")
    if runner.was_late:
        found.append("The checks ran out of time.")
    return list(dict.fromkeys(found))


def bad_joins(query: Query, scope: Scope) -> Iterator[str]:
    tables = query.tables_in(scope)
    for left, right in equalities(query, select_of(scope)):
        if not is_key(query, left, right):
            yield f"{left} = {right} is no known key.{_known_joins(query, left.table, right.table)}"
    linked = _linked_aliases(select_of(scope))
    several = {alias: table for alias, table in tables.items() if table.rows > 1}
    # Pairing a table with itself is how two of its rows are compared.
    if len(set(several.values())) > 1 and several.keys() - linked:
        names = " and ".join(dict.fromkeys(table.name for table in several.values()))
        keys = _known_joins(query, *several.values())
        yield f"{names} are joined on no key, which pairs every row with every other.{keys}"


def _linked_aliases(select: exp.Select) -> set[str]:
    """Those of the tables that some condition compares with another."""
    linked: set[str] = set()
    for node in own_nodes(select):
        if isinstance(node, exp.Predicate):
            aliases = {column.table for column in node.find_all(exp.Column)}
            if len(aliases) > 1:
                linked |= aliases
    return linked


def _unmatched_in_inner_join(query: Query, scope: Scope) -> Iterator[str]:
    select = select_of(scope)
    joins, where = select.args.get("joins"), select.args.get("where")
    if not (joins and where) or any(join.side or join.is_semi_or_anti_join for join in joins):
        return
    for test in conjuncts(where.this):
        if not isinstance(test, exp.Is):
            continue
        field = query.field(test.this)
        is_negated = test.args.get("negate") or isinstance(test.parent, exp.Not)
        is_whole = field and not (field.column.missing or field.table.is_sampled)
        if is_whole and isinstance(test.expression, exp.Null) and not is_negated:
            yield f"{field} is never null after a JOIN, which drops rows with no match. LEFT JOIN keeps them."


def is_key(query: Query, left: Field, right: Field) -> bool:
    """Whether the two columns hold the same kind of thing. Between small numbers, a match proves nothing."""

    def reach(field: Field) -> set[tuple[Table, str]]:
        end = field.table, field.column.name
        reached = {end}
        for join in query.catalogue.joins:
            if end in join.ends:
                reached.update(join.ends)
        return reached

    one, other = left.column, right.column
    if left.table is right.table or reach(left) & reach(right) or "datetime" in (one.type, other.type):
        return True
    if one.type == other.type == "text" and set(one.sketch) & set(other.sketch):
        return True
    has_known = any({join.table, join.target} == {left.table, right.table} for join in query.catalogue.joins)
    are_own_ids = left.table.is_key(one) and right.table.is_key(other) and one is left.table.columns[0]
    is_unknown = left.table.is_sampled or right.table.is_sampled
    return not has_known and (is_unknown or (one.name.lower() == other.name.lower() and not are_own_ids))


def _known_joins(query: Query, *tables: Table) -> str:
    touching = [join for join in query.catalogue.joins if join.table in tables or join.target in tables]
    if not touching:
        return ""
    between = [join for join in touching if join.table in tables and join.target in tables]
    keys = []
    for join in (between or touching)[:5]:
        keys.append(" = ".join(f"{table.name}.{column}" for table, column in join.ends))
    return f" The keys: {', '.join(keys)}."


def _multiplied_rows(runner: Runner, scope: Scope) -> AsyncIterator[str]:
    return multiplied_rows(runner, select_of(scope))


async def _absent_values(runner: Runner, scope: Scope) -> AsyncIterator[str]:
    query = runner.query
    for field, test, is_excluded in list(_filters(query, select_of(scope)))[:_MOST_FILTERS]:
        table = exp.table_(field.table.name, quoted=True, alias=exp.to_identifier(field.alias, quoted=True))
        if await runner.probe(exp.select("1").from_(table).where(test).limit(1)) != []:
            continue
        distinct = exp.select(test.this.copy()).distinct().from_(table).order_by("1").limit(_MOST_COMPARED)
        rows = await runner.probe(distinct, _MOST_COMPARED) or []
        values = [value for (value,) in rows if value is not None]
        literal = test.expression
        wanted = literal.name.strip("%").casefold()
        # To exclude what is not there does no harm, unless it is there in another spelling.
        if is_excluded and not any(str(value).strip().casefold() == wanted.strip() for value in values):
            continue
        if len(values) > _FEW_VALUES or literal.is_string:
            values.sort(key=lambda value: _distance(wanted, value))
        name = field if isinstance(test.this, exp.Column) else as_written(test.this)
        absent = f"{name} never holds {literal.sql('duckdb')}."
        hint = _holder(query, field, wanted) or _nearest(values)
        yield f"{absent} {hint}"


def _nearest(values: list[Any]) -> str:
    """`values` has the nearest first."""
    if len(values) > _FEW_VALUES:
        values = values[:4]
    shown = ", ".join(map(_shown_value, values)) or "none"
    return f"Its nearest values: {shown}."


def _shown_value(value: Any) -> str:
    if isinstance(value, str):
        return repr(one_line(value, 60))
    return str(value)


def _holder(query: Query, field: Field, wanted: str) -> str:
    """Where else the value is stored. Shown the column's own values too, a small model picks among those."""
    for table in query.catalogue.tables:
        for column in table.columns:
            if column.type != "text" or column is field.column:
                continue
            matches = [value for value in column.sketch if value.casefold() == wanted]
            if not matches:
                continue
            hint = f"{table.name}.{column.name} has {matches[0]!r}, so compare that column."
            if table in query.tables.values():
                return hint
            return hint + _known_joins(query, table, field.table)
    return ""


def _filters(query: Query, select: exp.Select) -> Iterator[tuple[Field, exp.Expr, bool]]:
    """For each value that a column, or a function of one, is compared with.

    Gives the condition that it has that value, and whether the query asks for the opposite.
    """
    divisors = _divisors(query, select)
    for node in own_nodes(select):
        if isinstance(node, exp.In):
            side, literals = node.this, node.expressions
        elif isinstance(node, exp.EQ | exp.NEQ | exp.Like | exp.ILike):
            side, *literals = sorted([node.left, node.right], key=lambda side: isinstance(side, exp.Literal))
        else:
            continue
        fields = query.fields(side)
        if len(fields) != 1 or side.find(exp.AggFunc, exp.Window):
            continue
        kind = type(node) if isinstance(node, exp.Like | exp.ILike) else exp.EQ
        for literal in literals:
            if not isinstance(literal, exp.Literal):
                continue
            guards_division = literal.is_number and literal.to_py() == 0 and fields[0] in divisors
            if not guards_division:
                yield fields[0], kind(this=side.copy(), expression=literal.copy()), _is_negated(node)


def _divisors(query: Query, select: exp.Select) -> list[Field]:
    fields = []
    for node in own_nodes(select):
        if isinstance(node, exp.Div | exp.IntDiv | exp.Mod):
            fields += query.fields(node.right)
    return fields


def _is_negated(test: exp.Expr) -> bool:
    is_negated = isinstance(test, exp.NEQ) or bool(test.args.get("negate"))
    holder = test.parent
    while isinstance(holder, exp.Not | exp.Paren | exp.Connector | exp.Escape):
        if isinstance(holder, exp.Not):
            is_negated = not is_negated
        holder = holder.parent
    return is_negated


def _distance(wanted: str, value: Any) -> tuple[bool, float]:
    with contextlib.suppress(TypeError, ValueError):
        return False, abs(value - float(wanted))
    text = str(value).casefold()[:200]
    return wanted not in text, -difflib.SequenceMatcher(None, wanted, text).ratio()


async def _gaps_under_not_in(runner: Runner, scope: Scope) -> AsyncIterator[str]:
    for node in own_nodes(select_of(scope)):
        if not (isinstance(node, exp.In) and node.args.get("query")):
            continue
        negation = node.find_ancestor(exp.Not)
        if negation and negation.this.unnest() is node:
            inner = node.args["query"].unnest()
            listed = exp.Subquery(
                this=inner.copy(),
                alias=exp.TableAlias(this=exp.to_identifier("listed"), columns=[exp.to_identifier("item")]),
            )
            gaps = exp.select("1").from_(listed).where("item IS NULL").limit(1)
            if await runner.probe(runner.query.standing_alone(gaps)):
                name = inner.selects[0].alias_or_name
                yield f"{name} has gaps, and NOT IN over a gap matches nothing. Add WHERE {name} IS NOT NULL inside."


async def _tie(runner: Runner, scope: Scope) -> AsyncIterator[str]:
    select = select_of(scope)
    order, limit = select.args.get("order"), limit_of(select)
    if not (order and limit) or limit > 1000:
        return
    keys = [unaliased(select, each.this).as_(f"key{n}") for n, each in enumerate(order.expressions)]
    longer = select.select(*keys).limit(limit + 5)
    rows = await runner.probe(runner.query.standing_alone(longer), limit + 5) or []
    from_last_kept = rows[limit - 1 :]
    width = len(keys)
    names: dict[str, None] = {}
    for row in from_last_kept:
        if row[-width:] == from_last_kept[0][-width:]:
            names[" ".join(map(cell_text, row[:-width]))] = None
    if len(names) > 1:
        yield f"LIMIT {limit} cuts through a tie between {one_line('; '.join(names), 300)}."


# Each check is given every SELECT of a query in turn, and yields what it finds.
TREE_CHECKS = (  # these run nothing
    bad_joins,
    _unmatched_in_inner_join,
    outer_columns,
    constants_for_groups,
    constants_out_of_range,
    lists_of_another_kind,
)
DATA_CHECKS = (_multiplied_rows, _absent_values, _gaps_under_not_in, _tie)  # which run smaller queries
