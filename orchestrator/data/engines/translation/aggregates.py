"""Counts, sums, means and extremes."""

from sqlglot import exp

from orchestrator.data.engines.translation.values import (
    NUMBERS,
    Context,
    Untranslatable,
    Value,
    as_float,
    as_number,
    form,
    only,
)

AGGREGATES = (exp.Count, exp.Sum, exp.Avg, exp.Min, exp.Max, exp.Filter)


def aggregate(context: Context, node: exp.Expr, window: str = "") -> Value:
    """`window` is its OVER clause."""
    call = node.this if isinstance(node, exp.Filter) else node
    if not isinstance(call, AGGREGATES):
        raise Untranslatable(call)
    only(call, "this", "big_int")
    subject, distinct = call.this, ""
    if isinstance(subject, exp.Distinct) and len(subject.expressions) == 1 and not window:
        subject, distinct = subject.expressions[0], "DISTINCT "
    read = context.value if window else context.of_rows
    if isinstance(call, exp.Count) and (subject is None or isinstance(subject, exp.Star)) and not distinct:
        value = Value("*" if call is node else "1", "int")
    else:
        value = read(subject)
    if isinstance(node, exp.Filter):
        test = read(node.expression.this)
        if test.kind != "bool":
            raise Untranslatable(node)
        value = Value(f"(CASE WHEN {test.sql} THEN {value.sql} END)", value.kind)

    if value.kind == "null" or (value.kind == "other" and (distinct or not isinstance(call, exp.Count))):
        raise Untranslatable(call)
    count = f"COUNT({distinct}{value.sql}){window}"
    if isinstance(call, exp.Count):
        return Value(count, "int")
    if isinstance(call, exp.Min | exp.Max):
        if value.kind == "bool":
            return Value(form(context, f"{call.key} of bool", value.sql) + window, "bool")
        return Value(f"{call.key.upper()}({value.sql}){window}", value.kind)
    if isinstance(call, exp.Sum):
        value = as_number(context, value)
    if value.kind not in NUMBERS:
        raise Untranslatable(call)
    total = Value(f"SUM({distinct}{value.sql}){window}", value.kind)
    if isinstance(call, exp.Sum):
        return total
    # MySQL's own mean has four decimal places.
    return Value(f"({as_float(context, total)} / NULLIF({count}, 0))", "float")
