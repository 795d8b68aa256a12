"""What is particular to PostgreSQL. A database is described from its own records and each table's first rows."""

import csv
import functools
import io
from collections.abc import Callable, Sequence
from typing import Any

from orchestrator.data.readers.cells import as_json
from orchestrator.data.readers.withholding import SAMPLED_VALUES, holds_secrets, is_unhidden

PROFILE_SECONDS = 5  # for each statement
SAMPLE = 2000  # rows
MOST_COUNTED = 2_000_000  # rows; above this, the server's own estimate is given
FEW_VALUES = 20
SKETCH = 256

_RELATIONS = """
SELECT n.nspname, c.relname, c.reltuples,
       has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname != 'information_schema' AND n.nspname !~ '^pg_'
ORDER BY 1, 2
"""
_TYPES = {
    "int": "int",
    "float": "float",
    "Decimal": "float",
    "bool": "bool",
    "date": "datetime",
    "datetime": "datetime",
}


def describe(connection: Any, database: str, unhide: Sequence[str]) -> dict[str, Any]:
    import psycopg
    import sqlalchemy
    from sqlalchemy.engine import ObjectKind

    server, inspector = connection.connection.driver_connection, sqlalchemy.inspect(connection)
    relations = server.execute(_RELATIONS).fetchall()

    def part(schema: str | None, name: str) -> str:
        return name if schema in (None, inspector.default_schema_name) else f"{schema}.{name}"

    facts: dict[str, dict[Any, Any]] = {"columns": {}, "pk_constraint": {}, "foreign_keys": {}, "table_comment": {}}
    for schema in dict.fromkeys(relation[0] for relation in relations):
        for what, found in facts.items():
            found.update(getattr(inspector, f"get_multi_{what}")(schema, kind=ObjectKind.ANY))

    tables, unread = [], []
    for schema, name, estimate, may_read in relations:
        if not may_read:
            unread.append(f"this role may not read {part(schema, name)}")
            continue
        own = {what: found[schema, name] for what, found in facts.items()}
        try:
            with server.transaction():
                shows = functools.partial(is_unhidden, unhide, f"{database}.{part(schema, name)}")
                table = _table(server, (schema, name), estimate, own, shows)
        except psycopg.Error as error:
            unread.append(f"{part(schema, name)} gave an error: {error.diag.message_primary}")
            continue
        for key in own["foreign_keys"]:
            targets = dict(zip(key["constrained_columns"], key["referred_columns"], strict=True))
            for column in table["columns"]:
                if column["name"] in targets:
                    referred = part(key["referred_schema"], key["referred_table"])
                    column["references"] = [referred, targets[column["name"]]]
        tables.append(table | {"part": part(schema, name), "comment": own["table_comment"]["text"] or "", "path": ""})
    return {"kind": "database", "tables": tables, "text": "", "unread": unread}


def fetch(server: Any, text: str, most: int) -> tuple[list[str], list[Any], int]:
    """The names of the columns, the first rows, and how many there are in all."""
    found = server.execute(f"SELECT * FROM ({text}) AS result LIMIT {most + 1}")
    columns = [column.name for column in found.description]
    rows = found.fetchall()
    total = len(rows)
    if total > most:
        total = server.execute(f"SELECT count(*) FROM ({text}) AS result").fetchone()[0]
    return columns, rows, total


def with_side_effects(server: Any, functions: Sequence[str]) -> list[str]:
    """A read-only transaction still lets a function end other sessions, or reach another server.

    `table_to_xml` and its kin read a table whole, secret columns included.
    """
    if not functions:
        return []
    query = """SELECT DISTINCT proname::text FROM pg_proc
        WHERE lower(proname) = ANY(%s) AND (provolatile = 'v' OR proname ~ '_to_xml')"""
    lowered = [name.lower() for name in functions]
    return [name for (name,) in server.execute(query, [lowered])]


def _table(
    server: Any, place: tuple[str, str], estimate: float, facts: dict[str, Any], shows: Callable[[str], bool]
) -> dict[str, Any]:
    import psycopg
    from psycopg import sql

    def first(query: str) -> list[Any]:
        """A view may be too slow to look into, and can be queried all the same."""
        try:
            with server.transaction():
                return list(server.execute(sql.SQL(query).format(sql.Identifier(*place))))
        except psycopg.errors.QueryCanceled:
            notes.append("it is too slow to describe, so its rows are not counted")
            return []

    notes: list[str] = []
    sample = first(f"SELECT * FROM {{}} LIMIT {SAMPLE + 1}")
    columns, sample, withheld = _without_secrets(facts["columns"], sample, shows)
    key = facts["pk_constraint"]
    rows, is_sampled = len(sample), len(sample) > SAMPLE or bool(notes)
    if len(sample) > SAMPLE:
        counted = first("SELECT count(*) FROM {}") if estimate <= MOST_COUNTED else []
        if counted:
            rows = counted[0][0]
        else:
            rows = max(rows, round(estimate))
            notes.append("its number of rows is the server's estimate")
        notes.append(f"gaps and distinct values are counted in its first {SAMPLE:,} rows")
    described = []
    for index, declared in enumerate(columns):
        column = _column(declared, [row[index] for row in sample], is_sampled)
        if key["constrained_columns"] == [column["name"]]:
            column["distinct"] = rows
        described.append(column)
    return {
        "rows": rows,
        "columns": described,
        "first_rows": _as_csv(columns, sample[:3]),
        "notes": notes,
        "is_sampled": is_sampled,
        "withheld": withheld,
    }


def _as_csv(columns: list[Any], rows: list[Any]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([column["name"] for column in columns])
    for row in rows:
        writer.writerow([str(cell)[:40] for cell in row])
    return text.getvalue().strip()


def _without_secrets(
    columns: list[Any], sample: list[Any], shows: Callable[[str], bool]
) -> tuple[list[Any], list[Any], list[str]]:
    """The other columns, their cells, and the names of the secret ones."""
    kept, withheld = [], []
    for place, column in enumerate(columns):
        values = [row[place] for row in sample if row[place] is not None][:SAMPLED_VALUES]
        if holds_secrets(column["name"], values) and not shows(column["name"]):
            withheld.append(column["name"])
        else:
            kept.append(place)
    rows = [[row[place] for place in kept] for row in sample]
    return [columns[place] for place in kept], rows, withheld


def _column(declared: Any, cells: list[Any], is_sampled: bool) -> dict[str, Any]:
    present = [cell for cell in cells if cell is not None]
    kind = _TYPES.get(type(present[0]).__name__, "text") if present else "text"
    distinct = sorted({str(cell)[:80] for cell in present} if kind == "text" else set(present))
    column = {
        "name": declared["name"],
        "type": kind,
        "declared": str(declared["type"]),
        "comment": declared["comment"] or "",
        "missing": len(cells) - len(present),
        "distinct": len(distinct),
        "example": str(present[0])[:80] if present else "",
    }
    if is_sampled:
        if kind == "text" and len(distinct) <= FEW_VALUES:
            column["seen"] = distinct
        return column
    if distinct and kind in ("int", "float", "datetime"):
        column["range"] = as_json([distinct[0], distinct[-1]])
    if len(distinct) <= FEW_VALUES:
        column["values"] = as_json(distinct)
    if kind in ("int", "text"):
        column["sketch"] = distinct[:SKETCH]
    return column
