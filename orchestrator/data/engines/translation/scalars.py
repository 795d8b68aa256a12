"""Literals, arithmetic, text and casts."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from orchestrator.data.engines.translation import times
from orchestrator.data.engines.translation.values import (
    NUMBERS,
    Context,
    Untranslatable,
    Value,
    alike,
    argument,
    as_float,
    as_number,
    form,
    only,
    text_value,
    whole_number,
)

_SIGNS: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*"}
_MOST_PLACES = 12


def _literal(context: Context, node: exp.Literal) -> Value:
    text = node.name
    if node.is_string and "\0" not in text:
        return replace(text_value(context, context.dialect.text(text)), literal=text)
    if re.fullmatch(r"[0-9]{1,18}", text):
        return Value(text, "int")
    if re.fullmatch(r"[0-9]{1,18}\.[0-9]{1,12}", text):
        return Value(text, "decimal")
    if re.fullmatch(r"[0-9.]{1,18}[eE][+-]?[0-9]{1,2}", text):
        return Value(form(context, "float", text), "float")
    raise Untranslatable(node)


def _boolean(context: Context, node: exp.Boolean) -> Value:
    return Value(node.sql(), "bool")


def _null(context: Context, node: exp.Null) -> Value:
    return Value("NULL", "null")


def _brackets(context: Context, node: exp.Paren) -> Value:
    return context.value(node.this)


def _arithmetic(context: Context, node: exp.Add | exp.Sub | exp.Mul) -> Value:
    if isinstance(node.expression, exp.Interval):
        return times.shifted(context, node)
    left, right = context.value(node.left), context.value(node.right)
    if left.kind == right.kind == "date" and isinstance(node, exp.Sub):
        return Value(form(context, "days between", right.sql, left.sql), "int")
    if left.kind not in NUMBERS or right.kind not in NUMBERS:
        raise Untranslatable(node)
    (left, right), kind = alike(context, node, [left, right])
    first = form(context, "wide", left.sql) if kind == "int" else left.sql
    return Value(f"({first} {_SIGNS[type(node)]} {right.sql})", kind)


def _division(context: Context, node: exp.Div) -> Value:
    only(node, "this", "expression")
    left, right = argument(context, node, NUMBERS), argument(context, node, NUMBERS, "expression")
    if not (context.may_fail or (node.right.is_number and node.right.to_py())):
        raise Untranslatable(node)
    return Value(f"({as_float(context, left)} / {as_float(context, right)})", "float")


def _whole_division(context: Context, node: exp.IntDiv | exp.Mod) -> Value:
    left, divisor = argument(context, node, ["int"]), whole_number(node.expression)
    if not divisor:
        raise Untranslatable(node)
    if isinstance(node, exp.Mod):
        return Value(f"MOD({left.sql}, {divisor})", "int")
    return Value(form(context, "quotient", left.sql, str(divisor)), "int")


def _negative(context: Context, node: exp.Neg) -> Value:
    value = argument(context, node, NUMBERS)
    return Value(f"(-{value.sql})", value.kind)


def _absolute(context: Context, node: exp.Abs) -> Value:
    value = argument(context, node, NUMBERS)
    return Value(f"ABS({value.sql})", value.kind)


def _floor_or_ceiling(context: Context, node: exp.Floor | exp.Ceil) -> Value:
    only(node, "this")
    value = argument(context, node, ["decimal", "float"])
    return Value(f"{node.key.upper()}({value.sql})", value.kind)


def _round(context: Context, node: exp.Round) -> Value:
    only(node, "this", "decimals")
    value = argument(context, node, NUMBERS)
    places = whole_number(node.args.get("decimals", exp.Literal.number(0)))
    if places is None or not 0 <= places <= _MOST_PLACES:
        raise Untranslatable(node)
    if value.kind == "int":
        return Value(value.sql, "int")
    if value.kind == "decimal":
        return Value(f"ROUND({value.sql}, {places})", "decimal")
    return Value(_rounded_float(value.sql, 10**places), "float")


def _rounded_float(number: str, scale: int) -> str:
    """DuckDB rounds the exact binary value, and a half away from zero. A server rounds a product, and a half to even.

    The product may land on a half that the number is short of, as 2.675 * 100 does. So its distance from that half
    is added up from powers of two, in steps that lose no digit.
    """
    size = f"ABS({number})"
    below = f"FLOOR({size} * {scale})"
    distance = f"-({below} + 0.5)"
    rest = scale
    while rest:
        power = 2 ** round(math.log2(abs(rest)))
        term = power if rest > 0 else -power
        distance = f"({distance} + {size} * {term})"
        rest -= term
    rounded = f"SIGN({number}) * ({below} + CASE WHEN {distance} >= 0 THEN 1 ELSE 0 END) / {scale}"
    return f"(CASE WHEN {size} < {2**52 // scale} THEN {rounded} ELSE {number} END)"


def _cast(context: Context, node: exp.Cast) -> Value:
    only(node, "this", "to")
    if node.to.expressions:
        raise Untranslatable(node)
    if node.to.is_type("date"):
        return times.as_date(context, node)
    if node.to.is_type("timestamp", "timestampntz"):
        return times.as_moment(context, node)
    value = context.value(node.this)
    if node.to.is_type("double") and value.kind in NUMBERS:
        return Value(as_float(context, value), "float")
    if node.to.is_type("bigint") and value.kind == "int":
        return Value(value.sql, "int")
    if node.to.is_type("int", "bigint") and value.kind == "bool":
        return as_number(context, value)
    if node.to.is_type("text", "varchar"):
        return _as_text(context, node, value)
    raise Untranslatable(node)


def _as_text(context: Context, node: exp.Expr, value: Value) -> Value:
    if value.kind == "text":
        return Value(value.sql, "text")
    if value.kind in ("int", "date"):
        return text_value(context, form(context, "text", value.sql))
    raise Untranslatable(node)


def _joined(context: Context, node: exp.DPipe) -> Value:
    left, right = context.value(node.left), context.value(node.right)
    if "text" not in (left.kind, right.kind):
        raise Untranslatable(node)
    parts = [_as_text(context, node, side).sql for side in (left, right)]
    return Value(form(context, "join texts", *parts), "text")


def _length(context: Context, node: exp.Length) -> Value:
    only(node, "this")
    return Value(f"CHAR_LENGTH({argument(context, node, ['text']).sql})", "int")


def _substring(context: Context, node: exp.Substring) -> Value:
    only(node, "this", "start", "length")
    numbers = [whole_number(node.args[key]) or 0 for key in ("start", "length") if node.args.get(key)]
    if not numbers or min(numbers) < 1:
        raise Untranslatable(node)
    return Value(f"SUBSTR({argument(context, node, ['text']).sql}, {', '.join(map(str, numbers))})", "text")


RULES: dict[type, Callable[[Context, Any], Value]] = {
    **dict.fromkeys(_SIGNS, _arithmetic),
    exp.Literal: _literal,
    exp.Boolean: _boolean,
    exp.Null: _null,
    exp.Paren: _brackets,
    exp.Div: _division,
    exp.IntDiv: _whole_division,
    exp.Mod: _whole_division,
    exp.Neg: _negative,
    exp.Abs: _absolute,
    exp.Floor: _floor_or_ceiling,
    exp.Ceil: _floor_or_ceiling,
    exp.Round: _round,
    exp.Cast: _cast,
    exp.DPipe: _joined,
    exp.Length: _length,
    exp.Substring: _substring,
}
