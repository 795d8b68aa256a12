"""A translated expression with its kind, and the rules by which DuckDB brings two kinds together."""

import contextlib
import datetime
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from sqlglot import exp

from orchestrator.data.engines.servers import Dialect, Kind
from orchestrator.text import one_line

NUMBERS: tuple[Kind, ...] = ("int", "decimal", "float")  # each takes in those before it
TIMES: tuple[Kind, ...] = ("date", "timestamp", "zoned")
_LONGEST = 100_000  # characters of one expression. Some forms repeat their argument, so nesting multiplies it.
_DAY = r"\d{4}-\d\d-\d\d"
_MOMENT = _DAY + r"([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?"


class Untranslatable(Exception):
    """Its text names the construct."""

    def __init__(self, construct: exp.Expr | str) -> None:
        if isinstance(construct, exp.Expr):
            bare = construct.transform(lambda node: exp.var(node.name) if isinstance(node, exp.Column) else node)
            construct = bare.sql("duckdb", normalize_functions="lower", comments=False)
        super().__init__(one_line(construct, 80))


@dataclass(frozen=True, slots=True)
class Value:
    sql: str  # which needs no brackets around it
    kind: Kind
    literal: str | None = None  # if it was written as a string, which DuckDB reads as the kind that it meets
    stored: str = ""  # a column as the server holds and indexes it
    family: str = ""


class Context(Protocol):
    """The place in a query where an expression stands."""

    @property
    def dialect(self) -> Dialect: ...

    @property
    def has_zones(self) -> bool:
        """Whether the query reads a `zoned` column."""

    @property
    def may_fail(self) -> bool:
        """Whether the query can be run elsewhere if the server meets a division by zero."""

    def value(self, node: exp.Expr) -> Value: ...

    def of_rows(self, node: exp.Expr) -> Value:
        """The argument of an aggregate."""

    def subquery(self, node: exp.Expr) -> Value:
        """One with a single column."""


def form(context: Context, purpose: str, *parts: str) -> str:
    template = context.dialect.forms.get(purpose)
    if template is None:
        raise Untranslatable(purpose)
    return template.format(*parts)


def bounded(node: exp.Expr, value: Value) -> Value:
    if len(value.sql) > _LONGEST:
        raise Untranslatable(node)
    return value


def only(node: exp.Expr, *known: str) -> None:
    """Any other part of `node` might change its meaning."""
    for key, part in node.args.items():
        if part and key not in known:
            raise Untranslatable(part if isinstance(part, exp.Expr) else node)


def argument(context: Context, node: exp.Expr, kinds: Collection[Kind], key: str = "this") -> Value:
    value = context.value(node.args[key])
    if value.kind not in kinds:
        raise Untranslatable(node)
    return value


def whole_number(node: exp.Expr | None) -> int | None:
    """None unless it is written as one."""
    if isinstance(node, exp.Literal | exp.Neg) and node.is_int:
        return int(node.to_py())
    return None


def text_value(context: Context, sql: str) -> Value:
    return Value(form(context, "exact", sql), "text")


def as_float(context: Context, value: Value) -> str:
    return value.sql if value.kind == "float" else form(context, "float", value.sql)


def as_timestamp(context: Context, value: Value) -> Value:
    if value.kind == "date":
        return Value(form(context, "timestamp", value.sql), "timestamp")
    return value


def time_literal(node: exp.Expr, text: str, kind: Kind) -> Value:
    if re.fullmatch(_DAY if kind == "date" else _MOMENT, text, re.ASCII):
        with contextlib.suppress(ValueError):
            moment = datetime.datetime.fromisoformat(text)
            if kind == "date":
                return Value(f"DATE '{text}'", "date")
            return Value(f"TIMESTAMP '{moment.isoformat(' ')}'", "timestamp")
    raise Untranslatable(node)


def alike(context: Context, node: exp.Expr, values: Sequence[Value]) -> tuple[list[Value], Kind]:
    """`values` as one kind, as when they are compared, or are the branches of a CASE."""
    kinds = {value.kind for value in values if value.literal is None} - {"null"}
    has_literal = any(value.literal is not None for value in values)
    if kinds and kinds <= set(TIMES):
        kind = max(kinds, key=TIMES.index)
        return [_as_time(node, value, kind) for value in values], kind
    if has_literal:
        kinds.add("text")
    if kinds and kinds <= set(NUMBERS):
        kind = max(kinds, key=NUMBERS.index)
        if kind == "float":
            values = [Value(as_float(context, value), kind) for value in values]
        return list(values), kind
    if kinds == {"bool", "int"}:
        return [as_number(context, value) for value in values], "int"
    if len(kinds) != 1 or kinds == {"other"}:
        raise Untranslatable(node)
    return list(values), kinds.pop()


def as_number(context: Context, value: Value) -> Value:
    if value.kind == "bool":
        return Value(form(context, "bool as int", value.sql), "int")
    return value


def _as_time(node: exp.Expr, value: Value, kind: Kind) -> Value:
    return value if value.literal is None else time_literal(node, value.literal, kind)
