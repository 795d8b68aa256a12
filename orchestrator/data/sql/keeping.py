"""What the user should know of a query that is to be kept, and what it owes to the query before it."""

import re

import sqlglot
from sqlglot import exp

_DATE = re.compile(r"\d{4}-\d\d|(19|20)\d\d%?$|\d\d?[./]\d\d?[./]\d{4}")
_YEARS = range(1900, 2101)
_TIMES = (exp.Year, exp.Extract, exp.DateFromParts, exp.TimestampFromParts)


def fixed_dates(text: str) -> list[str]:
    """The dates and years that it spells out. They stay as they are, though "last month" moves on."""
    tree = _parsed(text)
    dates = [node.name for node in tree.find_all(exp.Literal, bfs=False) if _is_date(node)]
    return list(dict.fromkeys(dates))


def carried_over(text: str, earlier: str) -> set[str]:
    """The columns, values and aggregates that it shares with the `earlier` query, in lower case."""
    return _parts_of(text) & _parts_of(earlier)


def _is_date(node: exp.Literal) -> bool:
    if node.is_string:
        return bool(_DATE.match(node.name))
    test = node.find_ancestor(exp.Predicate, *_TIMES)
    if test is None or not node.is_int or int(node.name) not in _YEARS:
        return False
    names = [name.name.lower() for name in test.find_all(exp.Identifier, exp.Literal, exp.Var)]
    return test.find(*_TIMES) is not None or any("year" in name or "%y" in name for name in names)


def _parts_of(text: str) -> set[str]:
    tree = _parsed(text)
    parts = {node.name.lower() for node in tree.find_all(exp.Column) if not node.find_ancestor(exp.Join)}
    parts.update(node.name.lower() for node in tree.find_all(exp.Literal) if node.find_ancestor(exp.Predicate))
    if any(count.find(exp.Star) for count in tree.find_all(exp.Count)):
        parts.add("count")
    if tree.find(exp.AggFunc) is None:  # a list of rows, which "only the late ones" narrows
        parts.update(node.name.lower() for node in tree.find_all(exp.Table))
    return parts


def _parsed(text: str) -> exp.Expr:
    try:
        return sqlglot.parse_one(text, read="duckdb")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return exp.Null()
