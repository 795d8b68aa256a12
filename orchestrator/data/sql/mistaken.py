"""Queries that run, though a name in them does not stand for the column that was surely meant."""

from collections.abc import Iterator

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope

from orchestrator.data.sql.query import Query, group_keys, own_nodes, select_of
from orchestrator.data.tables import Column

_ARITHMETIC = (exp.Paren, exp.Neg, exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Cast, exp.Distinct)


def constants_for_columns(query: Query) -> Iterator[str]:
    """As in sum(2023), where a column is called 2023, or in GROUP BY 'region'."""
    for literal in sqlglot.parse_one(query.text, read="duckdb").find_all(exp.Literal):
        columns = (table.column(literal.name) for table in query.tables.values())
        column = next(filter(None, columns), None)
        if column and _stands_for_column(literal):
            kind = "a piece of text" if literal.is_string else "a number"
            quoted = exp.to_identifier(column.name, quoted=True).sql("duckdb")
            yield f"{literal.sql('duckdb')} is {kind} here, the same in every row. For the column, write {quoted}."


def _stands_for_column(literal: exp.Literal) -> bool:
    whole = _widened(literal)
    place = whole.parent
    if whole.find(exp.Column, exp.AggFunc):
        return _is_beside_its_like(literal)
    if isinstance(place, exp.AggFunc):
        return whole is place.this and not (literal.name == "1" and isinstance(place, exp.Count | exp.Sum))
    if isinstance(place, exp.Group | exp.Ordered):
        return literal.is_string or whole is not literal  # a lone number is a position
    if literal.is_string:
        return False
    if isinstance(place, exp.If | exp.Case) and whole is not place.this:
        case = place.parent if isinstance(place.parent, exp.Case) else place
        return isinstance(case.parent, exp.Sum | exp.Avg) and literal.name not in ("0", "1")  # those two count rows
    if isinstance(place, exp.Alias):
        return isinstance(whole, exp.Binary)  # a lone number with a name is a label
    if isinstance(place, exp.Select):
        return not isinstance(place.parent, exp.Exists | exp.SetOperation)
    return isinstance(place, exp.Predicate) and not place.find(exp.Column, exp.AggFunc) and literal.name != "1"


def _widened(literal: exp.Literal) -> exp.Expr:
    """The calculation that it is a part of."""
    node: exp.Expr = literal
    while parent := node.parent:
        if isinstance(parent, _ARITHMETIC) or (isinstance(parent, exp.Coalesce | exp.Round) and node is parent.this):
            node = parent
        else:
            break
    return node


def _is_beside_its_like(literal: exp.Literal) -> bool:
    """As in "2023" - 2022."""
    parent = literal.parent
    if literal.is_string or not isinstance(parent, exp.Add | exp.Sub | exp.Div):
        return False
    other = parent.left if literal is parent.right else parent.right
    return isinstance(other, exp.Column) and other.name.isdigit() and len(other.name) == len(literal.name) > 1


def constants_for_groups(query: Query, scope: Scope) -> Iterator[str]:
    """As in `SELECT 1, sum(x) ... GROUP BY 1`, which looks like a total for each of something."""
    select = select_of(scope)
    keys = group_keys(select)
    # The name of a real column has replaced its position by now. A constant's position stays.
    if keys and all(key.is_int and select.selects[key.to_py() - 1].unalias().is_number for key in keys):
        yield "The query groups by a fixed number, so all rows fall into one group."


def outer_columns(query: Query, scope: Scope) -> Iterator[str]:
    """A subquery that names a column which its own tables lack is given the outer row's, and so matches every row."""
    select = select_of(scope)
    if not (scope.is_subquery and scope.selected_sources) or isinstance(select.parent, exp.Exists):
        return
    for shown in select.selects:
        columns = [node for node in own_nodes(shown) if isinstance(node, exp.Column)]
        if columns and all(column.table and column.table not in scope.sources for column in columns):
            tables = query.tables_in(scope)
            inner = " or ".join(tables[alias].name if alias in tables else alias for alias in scope.selected_sources)
            name = query.field(columns[0]) or columns[0].name
            yield f"The subquery selects {name} of the outer query's row, and no column of {inner}."


def lists_of_another_kind(query: Query, scope: Scope) -> Iterator[str]:
    """As in `name NOT IN (SELECT code ...)`, which every row passes."""
    for test in own_nodes(select_of(scope)):
        inner = test.args["query"].unnest() if isinstance(test, exp.In) and test.args.get("query") else None
        if not isinstance(inner, exp.Select):
            continue
        sought = query.field(test.this)
        listed = query.field(inner.selects[0].unalias())
        if not (sought and listed) or sought.table.is_sampled or listed.table.is_sampled:
            continue
        if _share_no_value(sought.column, listed.column):
            yield f"{sought} and {listed} have no value in common."


def _share_no_value(one: Column, other: Column) -> bool:
    if not all(column.type == "text" and 0 < len(column.sketch) == column.distinct for column in (one, other)):
        return False
    return not set(one.sketch) & set(other.sketch)
