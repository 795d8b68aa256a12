"""The queries that can be put into words: one SELECT over tables that are joined on equal columns."""

from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from orchestrator.data.sql.query import Field, Query, conjuncts, group_keys, own_nodes, unaliased
from orchestrator.data.sql.words import Unsayable, bare, condition, counts_rows, listed, only, value, whole_number
from orchestrator.data.tables import Table

_COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.In, exp.Between, exp.Like, exp.ILike)
_CLAUSES = ("expressions", "distinct", "from_", "joins", "where", "group", "having", "order", "limit")


@dataclass(frozen=True, slots=True)
class Link:
    """One join. Each pair has a column of the table that it starts from, and one of the table that it adds."""

    pairs: tuple[tuple[Field, Field], ...]
    keeps_unmatched: bool = False

    @property
    def start(self) -> Field:
        return self.pairs[0][0]

    @property
    def end(self) -> Field:
        return self.pairs[0][1]

    def reversed(self) -> "Link":
        return Link(tuple((end, start) for start, end in self.pairs))


@dataclass(frozen=True, slots=True)
class Shape:
    select: exp.Select
    tables: dict[str, Table]  # by alias, as the query orders them
    links: list[Link]
    opening: str  # what stands before the rows that it takes
    clauses: list[str]  # what stands after them


def shape_of(query: Query) -> Shape:
    """Raises Unsayable."""
    select = query.tree
    if not isinstance(select, exp.Select) or len(query.scopes) != 1 or not select.args.get("from_"):
        raise Unsayable
    only(select, *_CLAUSES)
    _require_clear_names(query)
    joins = select.args.get("joins") or []
    tables: dict[str, Table] = {}
    for clause in [select.args["from_"], *joins]:
        source = clause.this
        table = _table(query, source)
        if table in tables.values():
            raise Unsayable
        tables[source.alias] = table
    aliases = list(tables)
    links = [_link(query, join, aliases[:number]) for number, join in enumerate(joins, 1)]
    links = _as_filtered(query, select, links)
    _require_unmatched_kept(query, select, links)
    return Shape(select, tables, links, _opening(query, select), _clauses(query, select))


def _table(query: Query, source: exp.Expr) -> Table:
    if not (isinstance(source, exp.Table) and source.name in query.tables):
        raise Unsayable
    only(source, "this", "alias")
    only(source.args["alias"], "this")
    return query.tables[source.name]


def _link(query: Query, join: exp.Join, earlier: list[str]) -> Link:
    only(join, "this", "on", "side", "kind")
    if join.side not in ("", "LEFT") or join.kind not in ("", "INNER", "OUTER") or not join.args.get("on"):
        raise Unsayable
    pairs = []
    for test in conjuncts(join.args["on"]):
        if not isinstance(test, exp.EQ):
            raise Unsayable
        start, end = query.field(test.left), query.field(test.right)
        if start and start.alias == join.this.alias:
            start, end = end, start
        if not (start and end and start.alias in earlier and end.alias == join.this.alias):
            raise Unsayable
        pairs.append((start, end))
    if len({start.alias for start, _ in pairs}) > 1:
        raise Unsayable
    return Link(tuple(pairs), keeps_unmatched=join.side == "LEFT")


def _as_filtered(query: Query, select: exp.Select, links: list[Link]) -> list[Link]:
    """No comparison holds for a row with no match, so one on a LEFT JOIN's table makes it a plain join."""
    where = select.args.get("where")
    matched = set()
    for test in conjuncts(where.this) if where else ():
        field = query.field(test.this) if isinstance(test, _COMPARISONS) and not test.args.get("negate") else None
        if field:
            matched.add(field.alias)
    filtered = []
    for link in reversed(links):
        if link.end.alias in matched:
            matched.add(link.start.alias)
        filtered.append(Link(link.pairs) if link.end.alias in matched else link)
    return filtered[::-1]


def _require_unmatched_kept(query: Query, select: exp.Select, links: list[Link]) -> None:
    """A later join or filter on a LEFT JOIN's table can drop the very rows that it is said to keep."""
    optional = {link.end.alias for link in links if link.keeps_unmatched}
    if any(link.start.alias in optional and not link.keeps_unmatched for link in links):
        raise Unsayable
    where = select.args.get("where")
    if not where:
        return
    for test in conjuncts(where.this):
        seeks_gap = isinstance(test, exp.Is) and query.field(test.this) and not test.args.get("negate")
        if not seeks_gap and any(field.alias in optional for field in query.fields(test)):
            raise Unsayable


def _require_clear_names(query: Query) -> None:
    """Where a name is both a column's and a result's, the parser and the database may not take the same one."""
    written = sqlglot.parse_one(query.text, read="duckdb").unnest().assert_is(exp.Select)
    names = [each.output_name.lower() for each in written.selects]
    for each, name in zip(written.selects, names, strict=True):
        is_itself = isinstance(each.unalias(), exp.Column) and each.unalias().name.lower() == name
        is_shared = names.count(name) > 1 or any(table.column(name) for table in query.tables.values())
        if is_itself or not is_shared:
            continue
        for column in written.find_all(exp.Column):
            if column.table or column.name.lower() != name:
                continue
            is_sort_key = isinstance(column.parent, exp.Ordered) and each.alias and names.count(name) == 1
            place = column.find_ancestor(exp.AggFunc, exp.Group, exp.Having, exp.Order)
            if place and not isinstance(place, exp.AggFunc) and not is_sort_key:
                raise Unsayable
    if any(isinstance(key, exp.Literal) for key in group_keys(query.tree.assert_is(exp.Select))):
        raise Unsayable


def _opening(query: Query, select: exp.Select) -> str:
    shown = [bare(each) for each in select.selects]
    measures = [each for each in shown if each.find(exp.AggFunc)]
    distinct = select.args.get("distinct")
    if len(set(shown)) < len(shown):
        raise Unsayable
    if distinct:
        only(distinct)
    if not (measures or select.args.get("group")):
        if any(isinstance(node, exp.AggFunc) for node in own_nodes(select)):
            raise Unsayable
        if distinct:
            return f"Listed each different {_columns(query, shown)} from"
        return f"Listed {_columns(query, shown)} from"
    keys = [bare(key) for key in group_keys(select)]
    if distinct or any(each not in measures and each not in keys for each in shown):
        raise Unsayable
    if not measures:
        return "Grouped"
    if len(measures) == 1 and counts_rows(measures[0]):
        return "Counted"
    return f"Took {listed(value(query, each) for each in measures)} over"


def _columns(query: Query, shown: list[exp.Expr]) -> str:
    width = sum(len(table.columns) for table in query.tables.values())
    if len(shown) == width > 1 and all(map(query.field, shown)):
        return "every column"
    return listed(value(query, each) for each in shown)


def _clauses(query: Query, select: exp.Select) -> list[str]:
    """Which rows it takes, how it groups them, and which of the results it keeps."""
    found = []
    where = select.args.get("where")
    if where:
        found.append(f"where {condition(query, where.this)}")
    group = select.args.get("group")
    if group:
        only(group, "expressions", "all")
    keys = [_group_key(query, select, key) for key in group_keys(select)]
    if keys:
        found.append(f"for each {listed(keys)}")
    having = select.args.get("having")
    if having:
        found.append(f"keeping those where {condition(query, having.this)}")
    return found + _ranking(query, select)


def _group_key(query: Query, select: exp.Select, key: exp.Expr) -> str:
    said = value(query, key).removeprefix("the ")
    if any(bare(each) == bare(key) for each in select.selects):
        return said
    return f"{said} (not shown)"


def _ranking(query: Query, select: exp.Select) -> list[str]:
    count = None
    limit = select.args.get("limit")
    if limit:
        only(limit, "expression")
        count = whole_number(limit.expression)
    order = select.args.get("order")
    if not order:
        if count is None:
            return []
        return [f"keeping only the first {count}"]
    only(order, "expressions")
    (end, key), *later = [_sort_key(query, select, each) for each in order.expressions]
    if count is None:
        first = f"ordered by {key} ({end} first)"
    else:
        how_many = "one" if count == 1 else count
        first = f"keeping the {how_many} with the {end} {key.removeprefix('the ')}"
    clauses = [first]
    for end, key in later:
        clauses.append(f"then by {key} ({end} first)")
    return clauses


def _sort_key(query: Query, select: exp.Select, ordered: exp.Ordered) -> tuple[str, str]:
    only(ordered, "this", "desc")
    if not unaliased(select, ordered.this).find(exp.Column, exp.AggFunc):
        raise Unsayable
    end = "highest" if ordered.args.get("desc") else "lowest"
    return end, value(query, ordered.this)
