"""What the worker is told to make: a model's reply, checked against the table and completed."""

import re
from collections.abc import Sequence
from typing import Any

from orchestrator.plugin import BadReply, ResultTable, check_json, did_you_mean, in_sentence
from orchestrator.workers.chart.drawing import Chart, Column

Order = dict[str, Any]

KINDS = ("bar", "line", "scatter", "pie", "histogram", "file")
ENDINGS = (".csv", ".xlsx")
_TEXT = {"type": ["string", "null"]}
SCHEMA = {
    "type": "object",
    "properties": {
        "kind": {"enum": list(KINDS)},
        "x": _TEXT,
        "y": {"type": ["array", "string", "null"], "items": {"type": "string"}},
        "series": _TEXT,
        "title": _TEXT,
        "name": _TEXT,
    },
    "required": ["kind"],
}
_MOST_SERIES = 10
_LONGEST_NAME = 200  # bytes


def holds_numbers(table: ResultTable, index: int) -> bool:
    cells = [row[index] for row in table.rows if row[index] is not None]
    return bool(cells) and all(type(cell) in (int, float) for cell in cells)


def checked(reply: Order, table: ResultTable) -> Order:
    """With the table's own column names, and only the keys that count. Raises BadReply if it does not fit."""
    check_json(reply, SCHEMA)
    kind = reply["kind"]
    if kind == "file":
        if reply.get("name"):
            return {"kind": kind, "name": _file_name(reply["name"], ENDINGS)}
        return {"kind": kind, "ending": ".csv" if reply.get("ending") == ".csv" else ".xlsx"}
    x = _column(reply["x"], table) if reply.get("x") else ""
    named = reply.get("y") or []
    y = list(dict.fromkeys(_column(name, table) for name in ([named] if isinstance(named, str) else named)))
    if kind == "histogram":
        x, y = x or next(iter(y), ""), []
    _check_columns(kind, x, y, table)
    series = _column(reply["series"], table) if reply.get("series") else _series_in(table, x, y)
    if kind in ("pie", "histogram"):
        if reply.get("series") or len(y) > 1:
            raise BadReply(f"A {kind} shows one column of numbers, and no series.")
        series = ""
    order = {"kind": kind, "x": x, "y": y, "series": "" if series == x else series, "title": reply.get("title")}
    if reply.get("name"):
        order["name"] = _file_name(reply["name"], (".png",))
    return {key: value for key, value in order.items() if value}


def chart_of(order: Order, table: ResultTable) -> Chart:
    def column(name: str) -> Column:
        index = table.columns.index(name)
        return Column(index, table.headings[index], index in table.code_columns)

    x = column(order["x"]) if "x" in order else None
    y = tuple(map(column, order.get("y", ())))
    series = column(order["series"]) if "series" in order else None
    title = order.get("title") or subject_of(order["kind"], x, y, series)
    return Chart(order["kind"], title, x, y, series, table.is_ordered)


def subject_of(kind: str, x: Column | None, y: Sequence[Column], series: Column | None) -> str:
    """What the chart shows, from the labels alone."""
    measures = _joined([column.label for column in y]) or "Number of rows"
    if x is None:
        return measures
    if kind == "histogram":
        return f"Distribution of {in_sentence(x.label)}"
    if kind == "scatter":
        subject = f"{measures} against {in_sentence(x.label)}"
        return f"{subject}, by {in_sentence(series.label)}" if series else subject
    subject = f"{measures} by {in_sentence(x.label)}"
    return f"{subject} and {in_sentence(series.label)}" if series else subject


def _as_name(subject: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", subject.lower()))[:48].strip("-") or "result"


def file_name_of(order: Order, table: ResultTable) -> str:
    """The name that was asked for, or else one that says what the file holds."""
    if "name" in order:
        return str(order["name"])
    if order["kind"] != "file":
        return f"{_as_name(chart_of(order, table).title)}.png"
    if len(table.columns) == 2 and holds_numbers(table, 1):
        return f"{_as_name(f'{table.headings[1]} by {table.headings[0]}')}{order['ending']}"
    return f"result{order['ending']}"


def _joined(labels: Sequence[str]) -> str:
    if len(labels) < 2:
        return "".join(labels)
    first, *middle, last = labels
    return f"{', '.join([first, *map(in_sentence, middle)])} and {in_sentence(last)}"


def _column(name: str, table: ResultTable) -> str:
    """It may be named as it is shown, and in any case."""
    if name in table.columns:
        return name
    for column, heading in zip(table.columns, table.headings, strict=True):
        if name.casefold() in (column.casefold(), heading.casefold()):
            return column
    known = ", ".join(table.columns[:40])
    raise BadReply(f"The table has no column {name!r}.{did_you_mean(name, table.columns)} Its columns are: {known}.")


def _check_columns(kind: str, x: str, y: Sequence[str], table: ResultTable) -> None:
    compares_one_row = table.total_rows == 1 and y and kind in ("bar", "pie")
    if not (x or compares_one_row):
        raise BadReply("Name a column as `x`.")
    if kind == "scatter" and not y:
        raise BadReply("Name a column of numbers in `y`.")
    for name in [x] if kind == "histogram" else y:
        index = table.columns.index(name)
        is_empty = all(row[index] is None for row in table.rows)
        if not (is_empty or holds_numbers(table, index)):
            raise BadReply(f"The column {name!r} does not hold numbers, so it cannot be drawn as values.")


def _series_in(table: ResultTable, x: str, y: Sequence[str]) -> str:
    """In a long table, the column that tells apart the rows which share their `x`."""
    if not (x and y):
        return ""
    place = table.columns.index(x)
    if len({str(row[place]) for row in table.rows}) == len(table.rows):
        return ""
    for index, name in enumerate(table.columns):
        is_measure = holds_numbers(table, index) and index not in table.code_columns
        if name == x or name in y or is_measure:
            continue
        names = {str(row[index]) for row in table.rows}
        pairs = {(str(row[place]), str(row[index])) for row in table.rows}
        if len(pairs) == len(table.rows) > len(names) and len(names) <= _MOST_SERIES:
            return name
    return ""


def _file_name(name: str, endings: tuple[str, ...]) -> str:
    is_plain = name.isprintable() and not set(name) & set('/\\:*?"<>|') and not name.startswith((".", "~"))
    if not is_plain or len(name.encode()) > _LONGEST_NAME:
        raise BadReply(f"{name!r} is not a plain file name. Give one with no folder, such as result{endings[-1]}.")
    if not name.lower().endswith(endings):
        raise BadReply(f"{name!r} must end in {' or '.join(endings)}.")
    return name
