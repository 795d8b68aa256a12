"""What is particular to PostgreSQL."""

import contextlib
import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from orchestrator.data.engines.servers import DividedByZero, Kind, ServerError, StoredColumn, StoredTable, TimedOut
from orchestrator.data.readers.server_settings import begin_reading

_FORMS = {
    "exact": '({0} COLLATE "C")',
    "float": "CAST({0} AS DOUBLE PRECISION)",
    "int": "CAST({0} AS BIGINT)",
    "wide": "CAST({0} AS BIGINT)",
    "bool as int": "CAST({0} AS INTEGER)",
    "text": "CAST({0} AS TEXT)",
    "date": "CAST({0} AS DATE)",
    "timestamp": "CAST({0} AS TIMESTAMP)",
    "quotient": "DIV({0}, {1})",
    "join texts": "({0} || {1})",
    # Under "C" only ASCII changes case, and these are the other letters whose case is a letter of ASCII.
    "lower": "LOWER(TRANSLATE({0}, '\u0130\u212a', 'ik'))",
    "upper": "UPPER(TRANSLATE({0}, '\u0131\u017f', 'IS'))",
    "year": "EXTRACT(YEAR FROM {0})",
    "quarter": "EXTRACT(QUARTER FROM {0})",
    "month": "EXTRACT(MONTH FROM {0})",
    "week": "EXTRACT(WEEK FROM {0})",
    "day": "EXTRACT(DAY FROM {0})",
    "doy": "EXTRACT(DOY FROM {0})",
    "dow": "EXTRACT(DOW FROM {0})",
    "isodow": "EXTRACT(ISODOW FROM {0})",
    "hour": "EXTRACT(HOUR FROM {0})",
    "minute": "EXTRACT(MINUTE FROM {0})",
    "start of year": "DATE_TRUNC('year', {0})",
    "start of quarter": "DATE_TRUNC('quarter', {0})",
    "start of month": "DATE_TRUNC('month', {0})",
    "start of week": "DATE_TRUNC('week', {0})",
    "start of day": "DATE_TRUNC('day', {0})",
    "days between": "({1} - {0})",
    "later": "({0} + INTERVAL '{1} {2}')",
    "utc now": "(NOW() AT TIME ZONE 'UTC')",
    "format": "TO_CHAR({0}, {1})",
    "%Y": "YYYY",
    "%m": "MM",
    "%d": "DD",
    "%H": "HH24",
    "%M": "MI",
    "%S": "SS",
    "%A": "FMDay",
    "%B": "FMMonth",
    "gaps first": "{0} {1} NULLS FIRST",
    "gaps last": "{0} {1} NULLS LAST",
    "key of group": "{0}",
    "min of bool": "BOOL_AND({0})",
    "max of bool": "BOOL_OR({0})",
    "full join": "FULL JOIN",
}
_AS_TEXT = '(CAST({0} AS TEXT) COLLATE "C")'
_TYPES: dict[str, tuple[Kind, str]] = {
    "int2": ("int", "{0}"),
    "int4": ("int", "{0}"),
    "int8": ("int", "{0}"),
    "numeric": ("decimal", "{0}"),
    "money": ("decimal", "CAST({0} AS NUMERIC)"),
    "float4": ("float", "CAST(CAST({0} AS TEXT) AS DOUBLE PRECISION)"),  # or 0.1 becomes 0.10000000149
    "float8": ("float", "{0}"),
    "bool": ("bool", "{0}"),
    "date": ("date", "{0}"),
    "timestamp": ("timestamp", "{0}"),
    "timestamptz": ("zoned", "{0}"),
    "inet": ("text", '(ABBREV({0}) COLLATE "C")'),
    "time": ("other", "{0}"),
    "interval": ("other", "{0}"),
    "bytea": ("other", "{0}"),
    "_int2": ("other", "{0}"),
    "_int4": ("other", "{0}"),
    "_int8": ("other", "{0}"),
    "_float8": ("other", "{0}"),
    "_numeric": ("other", "{0}"),
}
_RELATIONS = """
SELECT c.oid, n.nspname, c.relname, n.nspname = current_schema(), c.reltuples, obj_description(c.oid, 'pg_class'),
       has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
  AND n.nspname != 'information_schema' AND n.nspname !~ '^pg_'
ORDER BY 2, 3
"""
_COLUMNS = """
WITH RECURSIVE bases (type, base) AS (
    SELECT oid, oid FROM pg_type WHERE typtype != 'd'
    UNION ALL SELECT t.oid, base FROM pg_type t JOIN bases ON t.typbasetype = type
)
SELECT a.attrelid, a.attname, format_type(a.atttypid, a.atttypmod), t.typname, col_description(a.attrelid, a.attnum),
       a.attcollation
FROM pg_attribute a JOIN bases ON type = a.atttypid JOIN pg_type t ON t.oid = base
WHERE a.attnum > 0 AND NOT a.attisdropped AND a.attrelid IN (SELECT oid FROM ({relations}) AS relations)
ORDER BY a.attrelid, a.attnum
"""
_KEYS = """
SELECT k.conrelid, a.attname, n.nspname, c.relname, b.attname
FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair (own, other, place)
JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, own)
LEFT JOIN pg_attribute b ON (b.attrelid, b.attnum) = (k.confrelid, other)
LEFT JOIN pg_class c ON c.oid = k.confrelid
LEFT JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE k.contype IN ('p', 'f') AND c.relispartition IS NOT TRUE
ORDER BY k.oid, place
"""


class Postgres:
    title = "PostgreSQL"
    advice = "Install the extra `postgres`, or run: pip install 'psycopg[binary]'"
    driver = "postgresql+psycopg"
    forms = _FORMS
    mixes_windows = True

    def name(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def text(self, text: str) -> str:
        quoted = "'" + text.replace("'", "''") + "'"
        if "\\" in text:
            return "E" + quoted.replace("\\", "\\\\")
        return quoted

    def settings(self, seconds: int) -> dict[str, Any]:
        """For the driver. `seconds` is the wait for a connection."""
        return {"connect_timeout": seconds, "prepare_threshold": None, "client_encoding": "utf8"}

    @contextlib.contextmanager
    def link(self, connection: Any, timeout: float) -> Iterator["PostgresLink"]:
        begin_reading(connection)
        link = PostgresLink(self, connection.connection.driver_connection)
        # So that a query ends when this process is killed. A server before 14, or on Windows, has no such setting.
        with contextlib.suppress(ServerError):
            link.rows("SELECT set_config('client_connection_check_interval', '500', true)")
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {max(1, round(timeout * 1000))}")
        yield link

    def close(self) -> None:
        """It holds nothing."""


class PostgresLink:
    def __init__(self, dialect: Postgres, connection: Any) -> None:
        self.dialect = dialect
        self.zone = str(connection.info.timezone)
        self._connection = connection

    def rows(self, statement: str) -> list[Sequence[Any]]:
        import psycopg

        try:
            with self._connection.transaction(), self._connection.cursor() as cursor:
                _allow_infinity(cursor)
                return list(cursor.execute(statement))
        except psycopg.errors.QueryCanceled as error:
            raise TimedOut(str(error)) from None
        except psycopg.errors.DivisionByZero as error:
            raise DividedByZero(str(error)) from None
        except psycopg.Error as error:
            raise ServerError(error.diag.message_primary or str(error)) from None

    def tables(self) -> list[StoredTable]:
        tables = {}
        for number, schema, name, is_default, estimate, comment, may_read in self.rows(_RELATIONS):
            tables[number] = StoredTable(schema, name, bool(is_default), estimate, comment or "", may_read)
        references = {}
        for number, name, *target in self.rows(_KEYS):
            if target[0]:
                references[number, name] = target
            elif number in tables:
                tables[number].key.append(name)
        for number, name, declared, base, comment, collation in self.rows(_COLUMNS.format(relations=_RELATIONS)):
            column = self._column(name, declared, base, collation)
            column = replace(column, comment=comment or "", references=references.get((number, name), ()))
            if number in tables:
                tables[number].columns.append(column)
        return list(tables.values())

    def cancel(self) -> None:
        self._connection.cancel_safe(timeout=2)

    def _column(self, name: str, declared: str, base: str, collation: int) -> StoredColumn:
        """Enums, JSON and the rest are the text that they would be in a file."""
        kind, reading = _TYPES.get(base, ("text", _AS_TEXT))
        family = ""
        if base in ("text", "varchar"):
            family = f"text {collation}"
        elif base == "uuid":
            family = "uuid"
        elif base.startswith("_") and base not in _TYPES:
            kind, reading = "other", "CAST({0} AS TEXT[])"
        if kind == "text" and self._connection.info.parameter_status("server_encoding") != "UTF8":
            kind = "other"  # its bytes are in another order than DuckDB's
        return StoredColumn(name, declared, kind, reading, family)


def _allow_infinity(cursor: Any) -> None:
    """Python has no date `infinity`, which often ends a period that is still open."""
    from psycopg.pq import Format

    for name in ("date", "timestamp", "timestamptz"):
        loader = cursor.adapters.get_loader(cursor.adapters.types[name].oid, Format.TEXT)
        cursor.adapters.register_loader(name, _bounded(loader, name))


def _bounded(loader: Any, name: str) -> type:
    from psycopg.adapt import Loader

    ends: dict[bytes, Any] = {b"infinity": datetime.date.max, b"-infinity": datetime.date.min}
    if name != "date":
        zone = datetime.UTC if name == "timestamptz" else None
        noon = datetime.time(12, tzinfo=zone)  # which is within Python's years in any zone
        ends = {word: datetime.datetime.combine(day, noon) for word, day in ends.items()}

    class Bounded(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = loader(oid, context)

        def load(self, data: Any) -> Any:
            return ends.get(bytes(data)) or self._usual.load(data)

    return Bounded
