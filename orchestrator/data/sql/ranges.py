"""Comparisons of a column of numbers with a constant that is of another kind or scale."""

import re
from collections.abc import Iterator

from sqlglot import exp
from sqlglot.optimizer.scope import Scope

from orchestrator.data.sql.query import Field, Query, own_nodes, select_of

_FAR = 20  # times the size of the column's values
_FIRST_YEAR = 1900
_SERIALS = (20_000, 60_000)  # a spreadsheet's numbers for the days from 1954 to 2064
_WRITTEN_DATE = re.compile(r"(19|20)\d\d([-/]\d\d.*|\d\d\d\d)")


def constants_out_of_range(query: Query, scope: Scope) -> Iterator[str]:
    for side, literal in _comparisons(select_of(scope)):
        fields = query.fields(side)
        if len(fields) != 1 or not _has_known_range(fields[0]):
            continue
        field = fields[0]
        if _is_far_outside(field, side, literal) or _takes_serial_for_date(field, side, literal):
            low, high = field.column.range
            yield f"{field} runs from {low} to {high}, which is nothing like {literal.sql('duckdb')}.{_advice(field)}"


def _comparisons(select: exp.Select) -> Iterator[tuple[exp.Expr, exp.Literal]]:
    """Each constant that something is ordered against, with that something."""
    for node in own_nodes(select):
        if isinstance(node, exp.Between):
            pairs = [(node.this, node.args["low"]), (node.this, node.args["high"])]
        elif isinstance(node, exp.GT | exp.GTE | exp.LT | exp.LTE):
            pairs = [(node.left, node.right), (node.right, node.left)]
        else:
            continue
        for side, other in pairs:
            constant = other.this if isinstance(other, exp.Cast) else other
            if isinstance(constant, exp.Literal):
                yield side.unnest(), constant


def _has_known_range(field: Field) -> bool:
    column = field.column
    is_numeric = column.type in ("int", "float") and all(isinstance(end, int | float) for end in column.range)
    return is_numeric and bool(column.range) and not field.table.is_sampled


def _is_far_outside(field: Field, side: exp.Expr, literal: exp.Literal) -> bool:
    if not isinstance(side, exp.Column):
        return False
    try:
        constant = float(literal.name)
    except ValueError:
        return False
    low, high = field.column.range
    largest = max(abs(low), abs(high))
    is_far_above = 0 < largest * _FAR < constant
    # A small bound, as in `price > 0`, is an everyday guard. One that could be a year or a date is not.
    is_far_below = _FIRST_YEAR <= constant < low / _FAR
    return bool(is_far_above or is_far_below)


def _takes_serial_for_date(field: Field, side: exp.Expr, literal: exp.Literal) -> bool:
    """As text, or as seconds since 1970. To make a date of a serial takes an addition or a subtraction."""
    is_converted = side.find(exp.Add, exp.Sub, exp.DateAdd, exp.AggFunc)
    return _may_hold_serials(field) and bool(_WRITTEN_DATE.fullmatch(literal.name)) and not is_converted


def _may_hold_serials(field: Field) -> bool:
    return all(_SERIALS[0] <= end <= _SERIALS[1] for end in field.column.range)


def _advice(field: Field) -> str:
    if not _may_hold_serials(field):
        return ""
    name = exp.to_identifier(field.column.name).sql("duckdb")
    return f" If these are a spreadsheet's numbers for days, the date is DATE '1899-12-30' + floor({name})::INT."
