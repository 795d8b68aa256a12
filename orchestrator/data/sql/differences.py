"""How one query differs from another, in one line. Where that line could mislead, there is none."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from sqlglot import exp

from orchestrator.data.sql.query import Query, conjuncts, group_keys, limit_of, unaliased
from orchestrator.data.sql.words import Unsayable, condition, listed, value

_LONGEST = 200  # characters
_COMPARED = {"expressions", "from_", "joins", "where", "group", "having", "order", "limit", "distinct"}

# The parts of one clause. Each is known by its SQL with every column's table, and shown in words where there are any.
Parts = dict[str, str]
Say = Callable[[Query, exp.Expr], str]


@dataclass(frozen=True, slots=True)
class _Clauses:
    tables: Parts
    joins: set[str]
    columns: Parts
    conditions: Parts
    groups: Parts
    order: Parts
    limit: int | None
    is_distinct: bool


def difference(rival: Query, chosen: Query) -> str:
    """A sentence about `rival`."""
    theirs, ours = _clauses_of(rival), _clauses_of(chosen)
    if theirs is None or ours is None:
        return ""
    changes = [
        _change(theirs.tables, ours.tables, "reads", "does not read"),
        _change(theirs.columns, ours.columns, "gives", "does not give"),
        _change(theirs.conditions, ours.conditions, "requires", "does not require"),
        _change(theirs.groups, ours.groups, "groups by", "does not group by"),
        _change(theirs.order, ours.order, "sorts by", "does not sort by"),
    ]
    if theirs.tables == ours.tables and theirs.joins != ours.joins:
        changes.append("joins the tables differently")
    if theirs.limit != ours.limit:
        changes.append(_kept(theirs.limit))
    if theirs.is_distinct != ours.is_distinct:
        changes.append("drops repeated rows" if theirs.is_distinct else "keeps repeated rows")
    said = "; ".join(filter(None, changes))
    return f"It {said}." if 0 < len(said) <= _LONGEST and "\n" not in said else ""


def _change(theirs: Parts, ours: Parts, does: str, does_not: str) -> str:
    added = {key: text for key, text in theirs.items() if key not in ours}
    dropped = {key: text for key, text in ours.items() if key not in theirs}
    if set(added.values()) & set(dropped.values()):  # they differ only in their columns' tables
        return f"{does} {listed(added)}, not {listed(dropped, 'or')}"
    if added and dropped:
        return f"{does} {listed(added.values())}, not {listed(dropped.values(), 'or')}"
    if added:
        return f"{'also ' if ours else ''}{does} {listed(added.values())}"
    if dropped:
        return f"{does_not} {listed(dropped.values(), 'or')}"
    return ""


def _kept(limit: int | None) -> str:
    if limit is None:
        return "keeps every row"
    return "keeps the first row" if limit == 1 else f"keeps the first {limit:,} rows"


def _clauses_of(query: Query) -> _Clauses | None:
    select = query.tree
    if not (isinstance(select, exp.Select) and _is_plain(query, select)):
        return None
    conditions = []
    for clause in (select.args.get("where"), select.args.get("having")):
        if clause:
            conditions += conjuncts(clause.this)
    joins = set()
    for join in select.args.get("joins") or ():
        on = join.args.get("on")
        joins.add(f"{join.side} {join.kind} {_text(query, on, with_tables=True) if on else ''}")
    return _Clauses(
        tables={table.name: table.place for table in query.tables.values()},
        joins=joins,
        columns=_parts(query, [column.unalias() for column in select.selects]),
        conditions=_parts(query, conditions, _requirement),
        groups=_parts(query, group_keys(select)),
        order=_order(query, select),
        limit=limit_of(select),
        is_distinct=bool(select.args.get("distinct")),
    )


def _is_plain(query: Query, select: exp.Select) -> bool:
    """Whether it is one SELECT that names each table once, and has only the clauses that are compared."""
    clauses = {name for name, value in select.args.items() if value}
    if len(query.scopes) > 1 or not clauses <= _COMPARED:
        return False
    if len(list(select.find_all(exp.Table))) != len(query.tables) or select.find(exp.Values, exp.Pivot):
        return False
    if select.find(exp.Rollup, exp.Cube, exp.GroupingSets) or ("limit" in clauses and limit_of(select) is None):
        return False
    return not ("distinct" in clauses and select.args["distinct"].args.get("on"))


def _order(query: Query, select: exp.Select) -> Parts:
    """One part for all of its keys, since their sequence matters."""
    order = select.args.get("order")
    if not order:
        return {}
    full, short = [], []
    for key in order.expressions:
        measure = unaliased(select, key.this)
        direction = "descending" if key.args.get("desc") else "ascending"
        gaps = " with gaps first" if key.args.get("nulls_first") else ""
        full.append(f"{_text(query, measure, with_tables=True)} {direction}{gaps}")
        short.append(f"{_said(query, measure, value)} {direction}{gaps}")
    return {" then ".join(full): " then ".join(short)}


def _parts(query: Query, nodes: Iterable[exp.Expr], say: Say = value) -> Parts:
    return {_text(query, node, with_tables=True): _said(query, node, say) for node in nodes}


def _requirement(query: Query, node: exp.Expr) -> str:
    words = condition(query, node)
    return f"that ({words})" if isinstance(node.unnest(), exp.Or) else f"that {words}"


def _said(query: Query, node: exp.Expr, say: Say) -> str:
    try:
        return say(query, node)
    except Unsayable:
        return _text(query, node, with_tables=False)


def _text(query: Query, node: exp.Expr, *, with_tables: bool) -> str:
    holder = exp.Paren(this=node.copy())  # so that a lone column can be replaced too
    copies = list(holder.this.find_all(exp.Column))
    for column, copy in zip(node.find_all(exp.Column), copies, strict=True):
        field = query.field(column)
        if field is None:
            copy.replace(exp.var(column.name or "*"))
        else:
            copy.replace(exp.var(str(field) if with_tables else field.column.name))
    return str(holder.this.sql("duckdb", normalize_functions="lower"))
