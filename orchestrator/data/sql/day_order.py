"""Dates whose day and month cannot be told apart are text, until the user says which comes first."""

import sqlglot
from sqlglot import exp

from orchestrator.data.folder_file.entries import NAME
from orchestrator.data.readers.doubts import Doubt, OtherReading
from orchestrator.data.sql.query import Query
from orchestrator.data.tables import Table


def is_day_order(other: OtherReading) -> bool:
    return "dayfirst" in other.options


def is_about_day_order(doubt: Doubt) -> bool:
    return any(map(is_day_order, doubt.others))


def how_to_settle(table: Table) -> str:
    return (
        f"To have them read as dates, give the table {table.name} `read: {{dayfirst: true}}` under `tables` "
        f"in {NAME}, or `false` if the month comes first."
    )


def without_parsing(query: Query, table: Table) -> str:
    """The query for when the table's columns are dates already, which `strptime` does not take."""
    names: set[str] = set()
    for doubt in filter(is_about_day_order, table.doubts):
        names.update(name.lower() for name in doubt.columns)
    tree = sqlglot.parse_one(query.text, read="duckdb")  # its own tree has every name spelt out
    has_changed = False
    for call in list(tree.find_all(exp.StrToTime, exp.Anonymous)):
        parsed = _parsed_by(call)
        if isinstance(parsed, exp.Column) and parsed.name.lower() in names:
            call.replace(parsed)
            has_changed = True
    return tree.sql("duckdb") if has_changed else query.text


def _parsed_by(call: exp.Expr) -> exp.Expr | None:
    if isinstance(call, exp.StrToTime):
        return call.args.get("this")
    if call.name.lower() == "try_strptime":
        return next(iter(call.expressions), None)
    return None
