"""Comparisons, logic and choices."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from orchestrator.data.engines.translation.values import (
    TIMES,
    Context,
    Untranslatable,
    Value,
    alike,
    argument,
    form,
    only,
)

_SIGNS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}


def condition(context: Context, node: exp.Expr) -> str:
    value = context.value(node)
    if value.kind != "bool":
        raise Untranslatable(node)
    return value.sql


def row_filter(context: Context, node: exp.Expr) -> str:
    """For WHERE and ON. No index knows a column's exact reading, so each part gets a looser twin that one can serve."""
    while isinstance(node, exp.Paren):
        node = node.this
    if isinstance(node, exp.And):
        return f"{row_filter(context, node.left)} AND {row_filter(context, node.right)}"
    exact = condition(context, node)
    loose = _as_stored(context, node)
    if loose and loose != exact:
        return f"{loose} AND {exact}"
    return exact


def _as_stored(context: Context, node: exp.Expr) -> str:
    """A condition that holds wherever `node` does, if there is one."""
    if not isinstance(node.this, exp.Column):
        return ""
    column = context.value(node.this)
    if isinstance(node, exp.In):
        others = node.expressions
    elif isinstance(node, exp.Between):
        others = [node.args["low"], node.args["high"]]
    else:
        others = [node.expression] if type(node) in _SIGNS else []
    is_ordered = column.family in (*TIMES, "int")
    if not (column.family and others and (is_ordered or isinstance(node, exp.EQ | exp.In))):
        return ""
    values, _ = alike(context, node, [column, *map(context.value, others)])
    parts = [_stored_beside(context, column, value) for value in values[1:]]
    if not all(parts):
        return ""
    if isinstance(node, exp.In):
        return f"({column.stored} IN ({', '.join(parts)}))"
    if isinstance(node, exp.Between):
        return f"({column.stored} BETWEEN {parts[0]} AND {parts[1]})"
    return f"({column.stored} {_SIGNS[type(node)]} {parts[0]})"


def _stored_beside(context: Context, column: Value, other: Value) -> str:
    if other.family == column.family:
        return other.stored
    if column.kind != "text":
        return other.sql
    # The column's character set may have no other letters.
    if column.family.startswith("text") and other.literal and other.literal.isascii() and "\\" not in other.literal:
        return context.dialect.text(other.literal)
    return ""


def _compared(context: Context, node: exp.Expr, others: list[exp.Expr]) -> list[str]:
    """`node.this` and `others`, as one kind."""
    if any(isinstance(part, exp.Predicate) for part in (node.this, *others)):  # DuckDB wants brackets in a chain
        raise Untranslatable(node)
    values = [context.value(other) for other in others]
    is_ascii = all(value.literal is not None and value.literal.isascii() for value in values)
    # Servers differ on the case of other letters, none of which can make a text equal to one in ASCII.
    if isinstance(node.this, exp.Lower | exp.Upper) and is_ascii and isinstance(node, exp.EQ | exp.NEQ | exp.In):
        first = _recased(context, node.this)
    else:
        first = context.value(node.this)
    return [value.sql for value in alike(context, node, [first, *values])[0]]


def _recased(context: Context, node: exp.Lower | exp.Upper) -> Value:
    return Value(form(context, node.key, argument(context, node, ["text"]).sql), "text")


def _comparison(context: Context, node: exp.Binary) -> Value:
    left, right = _compared(context, node, [node.expression])
    return Value(f"({left} {_SIGNS[type(node)]} {right})", "bool")


def _between(context: Context, node: exp.Between) -> Value:
    only(node, "this", "low", "high")
    middle, low, high = _compared(context, node, [node.args["low"], node.args["high"]])
    return Value(f"({middle} BETWEEN {low} AND {high})", "bool")


def _in(context: Context, node: exp.In) -> Value:
    only(node, "this", "expressions", "query")
    if node.expressions:
        first, *others = _compared(context, node, node.expressions)
        return Value(f"({first} IN ({', '.join(others)}))", "bool")
    query = node.args.get("query")
    if query is None or query.find(exp.Limit, exp.Offset):  # which MySQL does not take there
        raise Untranslatable(node)
    member, among = context.value(node.this), context.subquery(query)
    if member.kind != among.kind or member.kind == "other":
        raise Untranslatable(node)
    return Value(f"({member.sql} IN {among.sql})", "bool")


def _like(context: Context, node: exp.Like | exp.ILike) -> Value:
    """In DuckDB a pattern has no escape character."""
    only(node, "this", "expression", "negate")
    pattern = context.value(node.expression).literal
    if pattern is None:
        raise Untranslatable(node)
    if isinstance(node.this, exp.Lower | exp.Upper) and pattern.isascii():
        subject = _recased(context, node.this).sql
    else:
        subject = argument(context, node, ["text"]).sql
    if isinstance(node, exp.ILike):
        if not pattern.isascii():
            raise Untranslatable(node)
        subject, pattern = form(context, "lower", subject), pattern.lower()
    word = "NOT LIKE" if node.args.get("negate") else "LIKE"
    return Value(f"({subject} {word} {context.dialect.text(pattern.replace('!', '!!'))} ESCAPE '!')", "bool")


def _is(context: Context, node: exp.Is) -> Value:
    only(node, "this", "expression")
    if isinstance(node.expression, exp.Null):
        return Value(f"({context.value(node.this).sql} IS NULL)", "bool")
    if isinstance(node.expression, exp.Boolean):
        return Value(f"({condition(context, node.this)} IS {node.expression.sql()})", "bool")
    raise Untranslatable(node)


def _connective(context: Context, node: exp.And | exp.Or) -> Value:
    parts = [condition(context, part) for part in node.flatten()]
    return Value("(" + f" {node.key.upper()} ".join(parts) + ")", "bool")


def _not(context: Context, node: exp.Not) -> Value:
    return Value(f"(NOT {condition(context, node.this)})", "bool")


def _case(context: Context, node: exp.Case | exp.If) -> Value:
    if isinstance(node, exp.If):
        branches, otherwise = [node], node.args.get("false")
    else:
        branches, otherwise = node.args["ifs"], node.args.get("default")
    tests = [branch.this for branch in branches]
    if isinstance(node, exp.Case) and node.this:
        tests = [exp.EQ(this=node.this.copy(), expression=test.copy()) for test in tests]
    results = [*(branch.args["true"] for branch in branches), otherwise or exp.Null()]
    values, kind = alike(context, node, [context.value(result) for result in results])
    whens = [f"WHEN {condition(context, test)} THEN {value.sql}" for test, value in zip(tests, values, strict=False)]
    return Value(f"(CASE {' '.join(whens)} ELSE {values[-1].sql} END)", kind)


def _coalesce(context: Context, node: exp.Coalesce) -> Value:
    values, kind = alike(context, node, [context.value(part) for part in (node.this, *node.expressions)])
    return Value(f"COALESCE({', '.join(value.sql for value in values)})", kind)


def _null_if(context: Context, node: exp.Nullif) -> Value:
    first = context.value(node.this)
    (left, right), _ = alike(context, node, [first, context.value(node.expression)])
    if left != first:
        raise Untranslatable(node)
    return Value(f"NULLIF({left.sql}, {right.sql})", first.kind)


RULES: dict[type, Callable[[Context, Any], Value]] = {
    **dict.fromkeys(_SIGNS, _comparison),
    exp.Between: _between,
    exp.In: _in,
    exp.Like: _like,
    exp.ILike: _like,
    exp.Is: _is,
    exp.And: _connective,
    exp.Or: _connective,
    exp.Not: _not,
    exp.Case: _case,
    exp.If: _case,
    exp.Coalesce: _coalesce,
    exp.Nullif: _null_if,
}
