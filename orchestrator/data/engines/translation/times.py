"""Dates and times. The days of a `zoned` column are counted in the server's zone, here and in DuckDB."""

import re
import time
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from orchestrator.data.engines.translation.values import (
    TIMES,
    Context,
    Untranslatable,
    Value,
    argument,
    as_timestamp,
    form,
    only,
    text_value,
    time_literal,
)

_PARTS: dict[type, str] = {
    exp.Year: "year",
    exp.Quarter: "quarter",
    exp.Month: "month",
    exp.Week: "week",
    exp.WeekOfYear: "week",
    exp.Day: "day",
    exp.DayOfMonth: "day",
    exp.DayOfYear: "doy",
    exp.DayOfWeek: "dow",
    exp.DayOfWeekIso: "isodow",
    exp.Hour: "hour",
    exp.Minute: "minute",
}
_PERIODS = ("year", "quarter", "month", "week", "day")
_NAMES: dict[type, str] = {exp.Dayname: "%A", exp.Monthname: "%B"}
_PATTERN = r"%[YmdHMSAB]([-/:., ]+%[YmdHMSAB])*"


def shifted(context: Context, node: exp.Binary) -> Value:
    """By an interval."""
    count, unit = node.expression.this, node.expression.text("unit").lower().removesuffix("s")
    is_plain = isinstance(count, exp.Literal) and re.fullmatch(r"[0-9]{1,6}", count.name)
    if not is_plain or isinstance(node, exp.Mul) or unit not in ("year", "month", "week", "day", "hour", "minute"):
        raise Untranslatable(node)
    start = as_timestamp(context, argument(context, node, TIMES))
    sign = "-" if isinstance(node, exp.Sub) else ""
    return Value(form(context, "later", start.sql, sign + count.name, unit.upper()), start.kind)


def as_date(context: Context, node: exp.Cast | exp.Date) -> Value:
    only(node, "this", "to")
    if node.this is None:
        raise Untranslatable(node)
    if node.this.is_string:
        return time_literal(node, node.this.name, "date")
    return Value(form(context, "date", argument(context, node, TIMES).sql), "date")


def as_moment(context: Context, node: exp.Cast) -> Value:
    if node.this.is_string:
        return time_literal(node, node.this.name, "timestamp")
    return Value(form(context, "timestamp", argument(context, node, TIMES).sql), "timestamp")


def _part_of(context: Context, part: str, value: Value) -> str:
    if part in ("hour", "minute"):
        value = as_timestamp(context, value)
    return form(context, "int", form(context, part, value.sql))


def _part(context: Context, node: exp.Func) -> Value:
    only(node, "this", "zero_based")
    return Value(_part_of(context, _PARTS[type(node)], argument(context, node, TIMES)), "int")


def _extract(context: Context, node: exp.Extract | exp.Anonymous) -> Value:
    if isinstance(node, exp.Extract):
        part, subject = node.this, node.expression
    elif node.name.lower() in ("date_part", "datepart") and len(node.expressions) == 2:
        part, subject = node.expressions
    else:
        raise Untranslatable(node)
    value = context.value(subject)
    if isinstance(part, exp.Var | exp.Literal) and part.name.lower() in _PARTS.values() and value.kind in TIMES:
        return Value(_part_of(context, part.name.lower(), value), "int")
    raise Untranslatable(node)


def _start_of_period(context: Context, node: exp.TimestampTrunc | exp.DateTrunc) -> Value:
    only(node, "this", "unit", "input_type_preserved")
    period = node.text("unit").lower()
    if period not in _PERIODS:
        raise Untranslatable(node)
    value = as_timestamp(context, argument(context, node, TIMES))
    return Value(form(context, f"start of {period}", value.sql), value.kind)


def _difference(context: Context, node: exp.DateDiff) -> Value:
    """DuckDB counts the boundaries that lie between the two."""
    only(node, "this", "expression", "unit", "date_part_boundary")
    end = argument(context, node, ["date", "timestamp"])
    start = argument(context, node, ["date", "timestamp"], "expression")
    unit = node.text("unit").lower()
    if unit == "day":
        days = [form(context, "date", value.sql) for value in (start, end)]
        return Value(form(context, "days between", *days), "int")
    years = f"({_part_of(context, 'year', end)} - {_part_of(context, 'year', start)})"
    if unit == "year":
        return Value(years, "int")
    if unit == "month":
        return Value(f"({years} * 12 + {_part_of(context, 'month', end)} - {_part_of(context, 'month', start)})", "int")
    raise Untranslatable(node)


def _formatted(context: Context, node: exp.TimeToStr | exp.Dayname | exp.Monthname) -> Value:
    only(node, "this", "format")
    pattern = _NAMES.get(type(node)) or context.value(node.args["format"]).literal or ""
    if not re.fullmatch(_PATTERN, pattern):
        raise Untranslatable(node)
    spelled = re.sub("%.", lambda code: form(context, code[0]), pattern)
    value = as_timestamp(context, argument(context, node, TIMES))
    return text_value(context, form(context, "format", value.sql, context.dialect.text(spelled)))


def _today(context: Context, node: exp.CurrentDate) -> Value:
    """DuckDB takes the zone of a query's columns, and else that of this machine."""
    only(node)
    if context.has_zones:
        return Value("CURRENT_DATE", "date")
    now = form(context, "later", form(context, "utc now"), str(time.localtime().tm_gmtoff), "SECOND")
    return Value(form(context, "date", now), "date")


RULES: dict[type, Callable[[Context, Any], Value]] = {
    **dict.fromkeys(_PARTS, _part),
    **dict.fromkeys(_NAMES, _formatted),
    exp.Extract: _extract,
    exp.Anonymous: _extract,
    exp.Date: as_date,
    exp.TimestampTrunc: _start_of_period,
    exp.DateTrunc: _start_of_period,
    exp.DateDiff: _difference,
    exp.TimeToStr: _formatted,
    exp.CurrentDate: _today,
}
