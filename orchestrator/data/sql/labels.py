"""Headings for a query's unnamed columns, from its parse tree, and how each column's numbers are to be written.

A label is short and true, and leaves the details to `how`.
"""

import re
from dataclasses import replace

from sqlglot import exp

from orchestrator.core.events.outcome import Form, ResultTable
from orchestrator.core.headings import as_words, in_sentence, names_a_code
from orchestrator.data.sql.query import Field, Query
from orchestrator.data.sql.words import Unsayable, bare, condition, counts_rows
from orchestrator.data.tables import Table

_PLAIN = "Result"
_LONGEST = 60  # characters
_YEARS = range(1800, 2101)
_AGGREGATES: dict[type, str] = {
    exp.Sum: "Total",
    exp.Avg: "Average",
    exp.Max: "Highest",
    exp.Min: "Lowest",
    exp.Median: "Median",
    exp.Mode: "Most common",
    exp.Stddev: "Standard deviation of",
    exp.StddevSamp: "Standard deviation of",
    exp.StddevPop: "Standard deviation of",
    exp.Variance: "Variance of",
}
_OF_DATES: dict[type, str] = {exp.Max: "Latest", exp.Min: "Earliest"}
_OF_TEXT: dict[type, str] = {exp.Max: "Last", exp.Min: "First"}
_DATE_PARTS: dict[type, str] = {
    exp.Year: "Year",
    exp.Quarter: "Quarter",
    exp.Month: "Month",
    exp.Week: "Week",
    exp.WeekOfYear: "Week",
    exp.Day: "Day",
    exp.DayOfMonth: "Day",
    exp.DayOfWeek: "Weekday",
    exp.DayOfWeekIso: "Weekday",
    exp.Date: "Date",
}
# By the function's name, the part that is extracted, or the format.
_NAMED_PARTS = {
    **{part: part.capitalize() for part in ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE")},
    **dict.fromkeys(("DAYNAME", "DOW", "ISODOW", "WEEKDAY", "%A", "%a", "%w", "%u"), "Weekday"),
    **dict.fromkeys(("MONTHNAME", "%Y-%m", "%m", "%B", "%b", "%B %Y", "%b %Y"), "Month"),
    **dict.fromkeys(("%Y-%W", "%Y-W%W", "%G-W%V", "%W", "%V"), "Week"),
    "%Y": "Year",
    "%Y-%m-%d": "Date",
    "%d": "Day",
    "%H": "Hour",
}
_KEEP_MEANING = (exp.Round, exp.Cast, exp.Nullif, exp.Lower, exp.Upper, exp.Trim, exp.AnyValue, exp.Coalesce)


def described(query: Query, table: ResultTable) -> ResultTable:
    tree = query.tree
    table = replace(table, is_ordered=tree.find(exp.Order) is not None or not isinstance(tree, exp.Select))
    selects = tree.selects
    if len(selects) != len(table.columns):
        return table
    labels = []
    for select, name in zip(selects, table.columns, strict=True):
        if name in query.aliases or isinstance(bare(select), exp.Column) or _is_shared_key(select, name):
            labels.append("")
        elif isinstance(tree, exp.Select):
            labels.append(_label(query, select))
        else:  # the queries of a UNION may each mean something else
            labels.append(_PLAIN)
    return replace(table, labels=_told_apart(labels), forms=tuple(_form(query, select) for select in selects))


def _is_shared_key(select: exp.Expr, name: str) -> bool:
    """The parse tree has a column of `USING` as the COALESCE of each table's own."""
    node = select.unalias()
    if not isinstance(node, exp.Coalesce):
        return False
    return all(isinstance(each, exp.Column) and each.name == name.lower() for each in node.iter_expressions())


def _told_apart(labels: list[str]) -> tuple[str, ...]:
    numbered = []
    for place, label in enumerate(labels):
        is_repeated = label and labels.count(label) > 1
        numbered.append(f"{label} {labels[: place + 1].count(label)}" if is_repeated else label)
    return tuple(numbered)


def _label(query: Query, node: exp.Expr) -> str:
    label = _words(query, node)
    return label if 0 < len(label) <= _LONGEST else _PLAIN


def _words(query: Query, node: exp.Expr) -> str:
    """Empty if there are none."""
    part = _date_part(bare(node))
    if part:
        return part
    node = _core(node)
    if type(node) in _AGGREGATES:
        return _aggregate(query, node)
    match node:
        case exp.Column():
            field = query.field(node)
            return as_words(field.column.name if field else node.name)
        case exp.Count():
            return _count(query, node)
        case exp.Filter():
            return _where(query, _words(query, node.this), node.expression.this)
        case exp.Subquery() if isinstance(node.this, exp.Select):
            return _words(query, node.this.selects[0])
        case exp.Mul() | exp.Div():
            return _ratio(query, node) or _calculation(query, node)
        case exp.Add() | exp.Sub():
            return _calculation(query, node)
        case exp.DateDiff() if node.text("unit"):
            return f"{node.text('unit').capitalize().removesuffix('s')}s between"
        case exp.Corr():
            return "Correlation"
    return _date_part(node)


def _core(node: exp.Expr) -> exp.Expr:
    """Without what only rounds, converts or tidies it."""
    node = bare(node)
    while isinstance(node, _KEEP_MEANING) and not _date_part(node):
        if isinstance(node, exp.Coalesce) and not all(isinstance(each, exp.Literal) for each in node.expressions):
            break
        node = bare(node.this)
    return node


def _date_part(node: exp.Expr) -> str:
    if type(node) in _DATE_PARTS:
        return _DATE_PARTS[type(node)]
    match node:
        case exp.TimeToStr():
            return _NAMED_PARTS.get(node.text("format"), "Date")
        case exp.TimestampTrunc() | exp.DateTrunc():
            return _NAMED_PARTS.get(node.text("unit").upper(), "Date")
        case exp.Extract() | exp.Anonymous():
            return _NAMED_PARTS.get(node.name.upper(), "")
        case exp.Cast() if node.to.this == exp.DataType.Type.DATE and isinstance(bare(node.this), exp.Column):
            return "Date"
        case exp.Func():
            return _NAMED_PARTS.get(node.sql_name(), "")
    return ""


def _aggregate(query: Query, node: exp.Expr) -> str:
    field = query.field(_core(node.this))
    by_type = {"datetime": _OF_DATES, "text": _OF_TEXT}.get(field.column.type if field else "", {})
    word = by_type.get(type(node)) or _AGGREGATES[type(node)]
    inner = _words(query, node.this)
    if not inner:
        return word.removesuffix(" of")
    if isinstance(node, exp.Sum) and inner.split()[0] == word:  # not "Total total"
        return inner
    return f"{word} {in_sentence(inner)}"


def _count(query: Query, node: exp.Count) -> str:
    if counts_rows(node):
        things = _things_counted(query, node)
        return f"Number of {things}" if things else "Count"
    if isinstance(node.this, exp.Distinct):
        inner = _words(query, node.this.expressions[0]) if len(node.this.expressions) == 1 else ""
        return f"Number of different {in_sentence(inner)} values" if inner else "Count"
    field = query.field(node.this)
    if field and field.table.is_key(field.column) and len(query.tables) == 1 and _plural(field.table):
        return f"Number of {_plural(field.table)}"
    return f"Count of {in_sentence(as_words(field.column.name))}" if field else "Count"


def _things_counted(query: Query, node: exp.Expr) -> str:
    """What each row is, if a table's name says so. A table that the others only look things up in does not count."""
    for scope in query.scopes:
        if scope.expression is not node.parent_select:
            continue
        tables = list(query.tables_in(scope).values())
        if len(tables) < len(scope.selected_sources):
            return ""
        looked_up = [join.target for join in query.catalogue.joins if all(table in tables for table, _ in join.ends)]
        counted = [table for table in tables if table not in looked_up]
        if len(counted) == 1 and len(looked_up) >= len(tables) - 1:
            return _plural(counted[0])
    return ""


def _plural(table: Table) -> str:
    """Its name, if that is a plural, and no column such as `order_id` shows that one order has several rows."""
    name = " ".join(word for word in in_sentence(as_words(table.name)).split() if not word.isdigit())
    if not re.search(r"[^su]s$", name):
        return ""
    for column in table.columns:
        thing = as_words(column.name).lower().rpartition(" ")[0]
        if f"{thing}s" == name and names_a_code(column.name) and not (table.is_sampled or table.is_key(column)):
            return ""
    return name


def _where(query: Query, label: str, test: exp.Expr) -> str:
    try:
        said = f"{label} where {condition(query, test)}"
    except Unsayable:
        said = ""
    if label and not 0 < len(said) <= _LONGEST:
        return f"{label} (filtered)"
    return said if label else ""


def _ratio(query: Query, node: exp.Expr) -> str:
    """A percentage, or one total per another."""
    above, below = _factors(node)
    hundreds = [each for each in above if each.is_number and float(each.to_py()) == 100]
    above = [each for each in above if not (each.is_number and float(each.to_py()) in (1, 100))]
    if len(above) != 1 or len(below) > 1 or len(hundreds) > 1:
        return ""
    if not below:
        return "Percentage" if hundreds and above[0].find(exp.Case, exp.Predicate) else ""
    part, whole = _unfiltered(query, above[0]), _unfiltered(query, below[0])
    if hundreds:
        if part and part == whole and part != "Count":
            return f"Percentage of {_without_unit(in_sentence(part.removeprefix('Number of ')))}"
        return "Percentage"
    if below[0].is_number:
        return ""
    return "Ratio" if part == whole else ""


def _factors(node: exp.Expr) -> tuple[list[exp.Expr], list[exp.Expr]]:
    """Those above the line, and those below."""
    node = _core(node)
    if not isinstance(node, exp.Mul | exp.Div):
        return [node], []
    above, below = _factors(node.left)
    more_above, more_below = _factors(node.right)
    if isinstance(node, exp.Div):
        more_above, more_below = more_below, more_above
    return above + more_above, below + more_below


def _unfiltered(query: Query, node: exp.Expr) -> str:
    """What is measured, whichever rows it is measured on."""
    if isinstance(node, exp.Window):
        node = bare(node.this)
        if isinstance(node, exp.Sum) and isinstance(bare(node.this), exp.AggFunc):
            node = node.this
    return _words(query, node.this if isinstance(node, exp.Filter) else node)


def _calculation(query: Query, node: exp.Binary) -> str:
    sides = []
    for side in (node.left, node.right):
        side = _core(side)
        words = side.sql() if side.is_number else _words(query, side)
        is_nested = isinstance(side, exp.Binary) and words
        sides.append(f"({in_sentence(words)})" if is_nested else words)
    left, right = sides
    if isinstance(node, exp.Sub) and (node.find(exp.AggFunc) or not (left and right)):
        measures = {_unfiltered(query, _core(side)) for side in (node.left, node.right)}
        return f"Difference in {in_sentence(measures.pop())}" if len(measures) == 1 and left else "Difference"
    if not (left and right):
        return ""
    sign = {exp.Add: "+", exp.Sub: "-", exp.Mul: "\u00d7", exp.Div: "/"}[type(node)]
    return f"{left} {sign} {in_sentence(right)}"


def _without_unit(label: str) -> str:
    return re.sub(r" [(\[][^()\[\]]*[)\]]$", "", label)


def _form(query: Query, select: exp.Expr) -> Form:
    node = bare(select)
    if isinstance(node, exp.Round):
        return "exact"
    node = _core(node)
    while isinstance(node, exp.Max | exp.Min | exp.Mode):
        node = _core(node.this)
    if _date_part(node):
        return "code"
    field = query.field(node)
    if field:
        return "code" if _is_code(query, field) else "exact"
    if isinstance(node, exp.Avg | exp.Median) and _label(query, node.this) == "Year":
        return "code"
    return "amount" if node.find(exp.Count, exp.Sum, exp.Avg) else ""


def _is_code(query: Query, field: Field) -> bool:
    table, column = field.table, field.column
    if column.unit:
        return False
    if names_a_code(column.name) or any((table, column.name) in join.ends for join in query.catalogue.joins):
        return True
    if column.type != "int":
        return False
    is_first_key = column is table.columns[0] and table.is_key(column) and len(table.columns) > 1
    return is_first_key or (bool(column.range) and all(end in _YEARS for end in column.range))
