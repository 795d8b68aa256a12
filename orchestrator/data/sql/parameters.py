"""A query's `$name` parameters. Each is bound as a literal, so every engine and check sees a plain value."""

import itertools
from collections.abc import Mapping

import sqlglot
from sqlglot import TokenType, exp

from orchestrator.data.sql.query import parse_select
from orchestrator.errors import StepError

Value = str | int | float | bool

_LONGEST_LINE = 110  # characters

# Directly under one of these, a literal would be read as a name, a file or a column's position.
_NAMING = (exp.Table, exp.Column, exp.Dot, exp.TableAlias, exp.Ordered, exp.Order, exp.Group, exp.Columns)


def parameters_in(text: str) -> list[str]:
    """Raises StepError unless `text` is one SELECT with each parameter in a value's place."""
    return [node.name for node in _placeholders(parse_select(text))]


def bound(text: str, values: Mapping[str, Value]) -> str:
    """With a quoted literal for each parameter's tokens, and the rest as it was written. Raises StepError."""
    names = parameters_in(text)
    for name in names:
        if name not in values:
            raise StepError(f"The query uses ${name}, which has no value.")
    pairs = list(itertools.pairwise(sqlglot.tokenize(text, "duckdb")))
    for sign, word in reversed(pairs):
        if sign.token_type == TokenType.PARAMETER and word.text in names:
            text = text[: sign.start] + _literal(values[word.text]).sql("duckdb") + text[word.end + 1 :]
    return text


def is_value(node: exp.Expr) -> bool:
    """Whether a literal in this node's place stands for itself."""
    while isinstance(node.parent, exp.Paren):
        node = node.parent
    if isinstance(node.parent, exp.Alias):
        return node.arg_key == "this"
    return not isinstance(node.parent, _NAMING) and node.find_ancestor(exp.DataType) is None


def _placeholders(tree: exp.Expr) -> list[exp.Placeholder]:
    found = list(tree.find_all(exp.Placeholder))
    for node in found:
        if not node.name.isidentifier():
            raise StepError("Give each parameter of the query a name, as in $month.")
        if not is_value(node):
            raise StepError(f"${node.name} stands where a table or a column is named, but a parameter is a value.")
    return found


def _literal(value: Value) -> exp.Expr:
    if isinstance(value, str):
        return exp.Literal.string(value)
    if isinstance(value, bool):
        return exp.Boolean(this=value)
    number = exp.Literal.number(value)
    return exp.Paren(this=number) if value < 0 else number


def literals_in(text: str) -> list[Value]:
    """Those that a parameter could replace. Raises StepError."""
    return [_value_of(node) for node in _literals(parse_select(text))]


def parameterised(text: str, name: str, spelling: str, default: Value) -> str:
    """With `$name` for each text that is `spelling`, and each number that is `default`. Raises StepError."""
    tree = parse_select(text)
    before = tree.copy()
    for node in _literals(tree):
        value, parent = _value_of(node), node.parent
        parameter: exp.Expr = exp.Placeholder(this=name)
        if value == spelling and not isinstance(default, str):
            parameter = exp.cast(parameter, "text")
        if value in (spelling, default):
            node.replace(exp.Paren(this=parameter) if isinstance(parent, exp.Interval) else parameter)
        elif value == f"{spelling}%" and _is_plain_prefix(parent, spelling):
            text_parameter = parameter if isinstance(default, str) else exp.cast(parameter, "text")
            assert parent is not None
            parent.replace(exp.StartsWith(this=parent.this, expression=text_parameter))
    if tree == before:
        return text
    written = tree.sql("duckdb")
    return written if len(written) <= _LONGEST_LINE else tree.sql("duckdb", pretty=True)


def _is_plain_prefix(test: exp.Expr | None, prefix: str) -> bool:
    """Whether it is a LIKE that asks only how a text starts."""
    if not isinstance(test, exp.Like) or test.args.get("negate") or isinstance(test.parent, exp.Escape):
        return False
    return set(prefix).isdisjoint("%_")


def _literals(tree: exp.Expr) -> list[exp.Expr]:
    found = []
    for literal in tree.find_all(exp.Literal, bfs=False):
        node: exp.Expr = literal
        if literal.is_number and isinstance(literal.parent, exp.Neg):
            node = literal.parent
        if is_value(node):
            found.append(node)
    return found


def _value_of(node: exp.Expr) -> Value:
    value = node.to_py()
    return value if isinstance(value, str | int) else float(value)
