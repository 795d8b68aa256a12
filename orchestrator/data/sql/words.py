"""A query's expressions in plain words, so that someone who reads no SQL can catch a wrong reading.

Only what is listed here is put into words, and two expressions that differ in meaning never get the same ones.
"""

import re
from collections.abc import Iterable

from sqlglot import exp

from orchestrator.data.sql.query import Field, Query, unaliased
from orchestrator.text import counted


class Unsayable(Exception):
    """There are no exact words for this part of a query."""


_COMPARISONS: dict[type, str] = {
    exp.EQ: "is",
    exp.NEQ: "is not",
    exp.GT: "is above",
    exp.GTE: "is at least",
    exp.LT: "is below",
    exp.LTE: "is at most",
}
_ARITHMETIC: dict[type, str] = {exp.Add: "plus", exp.Sub: "minus", exp.Mul: "times", exp.Div: "divided by"}
_OF_ONE: dict[type, str] = {
    exp.Sum: "the total of {}",
    exp.Avg: "the average of {}",
    exp.Min: "the lowest {}",
    exp.Max: "the highest {}",
    exp.Median: "the median of {}",
    exp.Year: "the year of {}",
    exp.Quarter: "the quarter number of {}",
    exp.Month: "the month number of {}",
    exp.Day: "the day number of {}",
    exp.DayOfWeek: "the weekday (0 is Sunday) of {}",
    exp.DayOfWeekIso: "the weekday (1 is Monday) of {}",
    exp.Abs: "the absolute value of {}",
    exp.Lower: "the lower case of {}",
    exp.Upper: "the upper case of {}",
    exp.Neg: "-{}",
}
_DATE_PARTS: dict[str, type] = {"YEAR": exp.Year, "QUARTER": exp.Quarter, "MONTH": exp.Month, "DAY": exp.Day}
_DATE_FORMATS = {"%Y-%m": "the month of {}", "%Y": "the year (as text) of {}", "%Y-%m-%d": "the date (as text) of {}"}
_PERIODS = ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR")
# By whether the pattern begins and ends with a wildcard: the verb, and its negation.
_PATTERNS = {
    (True, True): ("contains", "does not contain"),
    (False, True): ("starts with", "does not start with"),
    (True, False): ("ends with", "does not end with"),
}
# A name or a value that holds one of these is quoted, or it would read as a part of the sentence.
_OWN_WORDS = {"and", "or", "not", "is", "the", "of", "if", "where", "plus", "minus", "times", "empty", "true", "false"}
_NEED_BRACKETS = (*_ARITHMETIC, exp.Round, exp.Filter, exp.Case)


def only(node: exp.Expr, *known: str) -> None:
    """Raises Unsayable if `node` has any other argument."""
    if any(value and key not in known for key, value in node.args.items()):
        raise Unsayable


def value(query: Query, node: exp.Expr) -> str:
    node = bare(node)
    if type(node) in _OF_ONE:
        only(node, "this")
        return _OF_ONE[type(node)].format(_operand(query, node.this))
    if type(node) in _ARITHMETIC:
        only(node, "this", "expression")
        return f"{_operand(query, node.this)} {_ARITHMETIC[type(node)]} {_operand(query, node.expression)}"
    match node:
        case exp.Column():
            return _column(query, node)
        case exp.Literal():
            return _text(query, node.name) if node.is_string else node.name
        case exp.Boolean():
            return "true" if node.this else "false"
        case exp.Count():
            return _count(query, node)
        case exp.Filter():
            only(node, "this", "expression")
            return f"{value(query, node.this)} (only where {condition(query, node.expression.this)})"
        case exp.Round():
            return _rounded(query, node)
        case exp.Case():
            return _case(query, node)
    return _date(query, node)


def condition(query: Query, node: exp.Expr) -> str:
    node = bare(node)
    if type(node) in _COMPARISONS:
        only(node, "this", "expression")
        return f"{value(query, node.this)} {_COMPARISONS[type(node)]} {value(query, node.expression)}"
    if isinstance(node, exp.And | exp.Or):
        sides = [_side(query, side, node) for side in (node.left, node.right)]
        return f" {node.key} ".join(sides)
    if not isinstance(node, exp.Not):
        return _test(query, node, is_negated=False)
    inner = bare(node.this)
    if isinstance(inner, (*_COMPARISONS, exp.And, exp.Or, exp.Not)):
        return f"not ({condition(query, inner)})"
    return _test(query, inner, is_negated=True)


def name_of(query: Query, field: Field) -> str:
    """With its table's name, if another of the query's tables has such a column."""
    name = field.column.name
    words = name.lower().split(" ")
    if not re.fullmatch(r"[^\W\d][\w ]*", name) or _OWN_WORDS.intersection(words):
        name = exp.to_identifier(" ".join(name.split()), quoted=True).sql("duckdb")
    holders = [table for table in query.tables.values() if table.column(field.column.name)]
    return f"{field.table.name}.{name}" if len(holders) > 1 else name


def bare(node: exp.Expr) -> exp.Expr:
    """Without its brackets and its name."""
    while type(node) in (exp.Paren, exp.Alias):
        node = node.this
    return node


def counts_rows(node: exp.Expr) -> bool:
    if not isinstance(node, exp.Count) or node.expressions:
        return False
    return node.this in (None, exp.Star(), exp.Literal.number(1))


def listed(parts: Iterable[str], last: str = "and") -> str:
    *others, final = parts
    return f"{', '.join(others)} {last} {final}" if others else final


def _operand(query: Query, node: exp.Expr) -> str:
    said = value(query, node)
    return f"({said})" if isinstance(_meant(bare(node)), _NEED_BRACKETS) else said


def _meant(node: exp.Expr) -> exp.Expr:
    select = node.parent_select
    return bare(unaliased(select, node)) if select else node


def _column(query: Query, node: exp.Column) -> str:
    only(node, "this", "table")
    if field := query.field(node):
        return name_of(query, field)
    if not node.find_ancestor(exp.Order, exp.Having):
        raise Unsayable
    meant = _meant(node)
    if meant is node:
        raise Unsayable
    return value(query, meant)


def _text(query: Query, text: str) -> str:
    if not text.isprintable():
        raise Unsayable
    is_word = re.fullmatch(r"[^\W\d][\w-]*", text) and text.lower() not in _OWN_WORDS
    is_column = any(table.column(text) for table in query.tables.values())
    return text if is_word and not is_column else exp.Literal.string(text).sql("duckdb")


def _count(query: Query, node: exp.Count) -> str:
    only(node, "this", "big_int")
    if counts_rows(node):
        return "the number of rows"
    if not isinstance(node.this, exp.Distinct):
        return f"the number of values of {_operand(query, node.this)}"
    only(node.this, "expressions")
    if len(node.this.expressions) != 1:
        raise Unsayable
    return f"the number of different {_operand(query, node.this.expressions[0])}"


def _rounded(query: Query, node: exp.Round) -> str:
    only(node, "this", "decimals")
    decimals = node.args.get("decimals") or exp.Literal.number(0)
    return f"{_operand(query, node.this)} rounded to {counted(whole_number(decimals), 'decimal')}"


def whole_number(node: exp.Expr) -> int:
    if not (isinstance(node, exp.Literal) and node.is_int):
        raise Unsayable
    return int(node.name)


def _case(query: Query, node: exp.Case) -> str:
    only(node, "ifs", "default")
    branches = []
    for branch in node.args["ifs"]:
        branches.append(f"{_operand(query, branch.args['true'])} if {condition(query, branch.this)}")
    default = node.args.get("default")
    branches.append(_operand(query, default) if default else "empty")
    return ", else ".join(branches)


def _date(query: Query, node: exp.Expr) -> str:
    if type(node) is exp.Cast and node.to.this == exp.DataType.Type.DATE:
        only(node, "this", "to")
        if node.this.is_string and re.fullmatch(r"\d{4}-\d\d-\d\d", node.name):
            return node.name
        return f"the date of {_operand(query, node.this)}"
    if isinstance(node, exp.Extract) and node.name.upper() in _DATE_PARTS:
        only(node, "this", "expression")
        return _OF_ONE[_DATE_PARTS[node.name.upper()]].format(_operand(query, node.expression))
    if isinstance(node, exp.TimeToStr) and node.text("format") in _DATE_FORMATS:
        only(node, "this", "format")
        return _DATE_FORMATS[node.text("format")].format(_operand(query, node.this))
    if isinstance(node, exp.TimestampTrunc | exp.DateTrunc) and node.text("unit").upper() in _PERIODS:
        only(node, "this", "unit", "input_type_preserved")
        return f"the start of the {node.text('unit').lower()} of {_operand(query, node.this)}"
    raise Unsayable


def _side(query: Query, side: exp.Expr, whole: exp.Expr) -> str:
    inner = bare(side)
    said = condition(query, inner)
    is_mixed = isinstance(inner, exp.And | exp.Or) and type(inner) is not type(whole)
    return f"({said})" if is_mixed else said


def _test(query: Query, node: exp.Expr, is_negated: bool) -> str:
    if node.args.get("negate"):
        is_negated = not is_negated
    is_ = "is not" if is_negated else "is"
    match node:
        case exp.Is(expression=exp.Null()):
            only(node, "this", "expression", "negate")
            return f"{value(query, node.this)} {is_} empty"
        case exp.Between():
            only(node, "this", "low", "high")
            low, high = _operand(query, node.args["low"]), _operand(query, node.args["high"])
            return f"{value(query, node.this)} {is_} from {low} to {high}"
        case exp.In() if node.expressions:
            only(node, "this", "expressions")
            choices = ", ".join(_operand(query, each) for each in node.expressions)
            return f"{value(query, node.this)} {is_} one of ({choices})"
        case exp.Like() | exp.ILike():
            return _like(query, node, is_negated)
        case exp.Column():
            field = query.field(node)
            if field and field.column.type == "bool":
                return f"{name_of(query, field)} is {'false' if is_negated else 'true'}"
    raise Unsayable


def _like(query: Query, node: exp.Expr, is_negated: bool) -> str:
    only(node, "this", "expression", "negate")
    pattern = node.expression
    found = re.fullmatch(r"(%?)([^%_\\]+)(%?)", pattern.name) if pattern.is_string else None
    if not found:
        raise Unsayable
    before, text, after = found.groups()
    verb, negation = _PATTERNS.get((bool(before), bool(after)), ("is", "is not"))
    said = f"{value(query, node.this)} {negation if is_negated else verb} {_text(query, text)}"
    return f"{said} (in upper or lower case)" if isinstance(node, exp.ILike) else said
