"""A server's tables, described from its own records and each table's first rows."""

import csv
import io
from collections.abc import Mapping, Sequence
from typing import Any

from orchestrator.data.engines.servers import Link, ServerError, StoredColumn, StoredTable, TimedOut, place_of
from orchestrator.data.readers.cells import as_json
from orchestrator.data.readers.server_rows import typed
from orchestrator.data.readers.withholding import SAMPLED_VALUES, holds_secrets, is_unhidden
from orchestrator.data.tables import SAMPLE

PROFILE_SECONDS = 5  # for each statement
MOST_COUNTED = 2_000_000  # rows; above this, the server's own estimate is given
FEW_VALUES = 20
SKETCH = 256

_TYPES = {
    "int": "int",
    "float": "float",
    "decimal": "float",
    "bool": "bool",
    "date": "datetime",
    "timestamp": "datetime",
    "zoned": "datetime",
}
_Parts = Mapping[tuple[str, str], str]  # what we call each table, by its schema and name


def describe(link: Link, stored: Sequence[StoredTable], database: str, unhide: Sequence[str]) -> dict[str, Any]:
    """In the form that files are described in."""
    parts = {(table.schema, table.name): table.part for table in stored}
    tables, unread = [], []
    for table in stored:
        if not table.may_read:
            unread.append(f"this role may not read {table.part}")
            continue
        try:
            tables.append(_table(link, table, parts, f"{database}.{table.part}", unhide))
        except ServerError as error:
            unread.append(f"{table.part} gave an error: {error}")
    return {"kind": "database", "tables": tables, "text": "", "unread": unread}


def _table(link: Link, table: StoredTable, parts: _Parts, origin: str, unhide: Sequence[str]) -> dict[str, Any]:
    notes = []
    try:
        sample = _first_rows(link, table)
    except TimedOut:  # a view may be too slow to look into, and can be queried all the same
        sample = []
        notes.append("it is too slow to describe, so its rows are not counted")
    rows = len(sample)
    is_sampled = rows > SAMPLE or bool(notes)
    if rows > SAMPLE:
        rows = _count(link, table)
        if not rows:
            rows = max(len(sample), round(table.estimate))
            notes.append("its number of rows is the server's estimate")
        notes.append(f"gaps and distinct values are counted in its first {SAMPLE:,} rows")

    described, withheld = [], []
    shown = {}
    for place, column in enumerate(table.columns):
        cells = typed([row[place] for row in sample], column.kind)
        present = [cell for cell in cells if cell is not None]
        if holds_secrets(column.name, present[:SAMPLED_VALUES]) and not is_unhidden(unhide, origin, column.name):
            withheld.append(column.name)
            continue
        shown[column.name] = cells[:3]
        facts = _column(column, present, is_sampled) | {"missing": len(cells) - len(present)}
        if table.key == [column.name]:
            facts["distinct"] = rows
            if is_sampled and column.kind == "int":
                facts["range"] = _range(link, table, column)
        if column.references:
            schema, name, key = column.references
            facts["references"] = [parts.get((schema, name), f"{schema}.{name}"), key]
        described.append(facts)
    return {
        "part": table.part,
        "path": "",
        "comment": table.comment,
        "rows": rows,
        "columns": described,
        "first_rows": _as_csv(shown),
        "notes": notes,
        "is_sampled": is_sampled,
        "withheld": withheld,
    }


def _first_rows(link: Link, table: StoredTable) -> list[Sequence[Any]]:
    readings = [column.reading.format(link.dialect.name(column.name)) for column in table.columns]
    return link.rows(f"SELECT {', '.join(readings) or 1} FROM {place_of(table, link.dialect)} LIMIT {SAMPLE + 1}")


def _count(link: Link, table: StoredTable) -> int:
    """0 if it would take too long."""
    if table.estimate > MOST_COUNTED:
        return 0
    try:
        return int(link.rows(f"SELECT count(*) FROM {place_of(table, link.dialect)}")[0][0])
    except TimedOut:
        return 0


def _range(link: Link, table: StoredTable, key: StoredColumn) -> list[int]:
    """A key's index gives it at once, and it shows which numbers in a file may refer to the table."""
    name = link.dialect.name(key.name)
    ends = [key.reading.format(f"{end}({name})") for end in ("MIN", "MAX")]
    try:
        (found,) = link.rows(f"SELECT {', '.join(ends)} FROM {place_of(table, link.dialect)}")
    except TimedOut:
        return []
    return [int(end) for end in found if end is not None]


def _as_csv(columns: Mapping[str, list[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    for row in zip(*columns.values(), strict=True):
        writer.writerow([str(cell)[:40] for cell in row])
    return text.getvalue().strip()


def _column(stored: StoredColumn, present: list[Any], is_sampled: bool) -> dict[str, Any]:
    kind = _TYPES.get(stored.kind, "text")
    values = {str(cell)[:80] for cell in present} if kind == "text" else set(present)
    distinct = sorted(value for value in values if value == value)  # NaN has no place in an order
    column: dict[str, Any] = {
        "name": stored.name,
        "type": kind,
        "declared": stored.declared,
        "comment": stored.comment,
        "distinct": len(distinct),
        "example": str(present[0])[:80] if present else "",
    }
    if kind in ("int", "text"):  # even a sample's values can show what it joins
        column["sketch"] = distinct[:SKETCH]
    if is_sampled:
        if kind == "text" and len(distinct) <= FEW_VALUES:
            column["seen"] = distinct
        return column
    if distinct and kind in ("int", "float", "datetime"):
        column["range"] = as_json([distinct[0], distinct[-1]])
    if len(distinct) <= FEW_VALUES:
        column["values"] = as_json(distinct)
    return column
